//! Persistent indexes: from a key to the tasks that have it, from a task to a count, and sets of positions.

use crate::task::TaskId;

/// One ordered set, since a set for each key would cost a tree node for each. `None` sorts first, and serves only to
/// start a range.
#[derive(Clone)]
pub(crate) struct Index<K, V = TaskId>(taskyard_core::OrdSet<(K, Option<V>)>);

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self(taskyard_core::OrdSet::new())
    }
}

impl<K: Ord + Clone, V: Ord + Clone> Index<K, V> {
    /// Whether the pair is new.
    pub(crate) fn insert(&mut self, key: K, value: &V) -> bool {
        self.0.insert((key, Some(value.clone()))).is_none()
    }

    /// Whether the pair was there.
    pub(crate) fn remove(&mut self, key: K, value: &V) -> bool {
        self.0.remove(&(key, Some(value.clone()))).is_some()
    }

    /// Moves a value from its old keys to its new ones, touching nothing if they are the same.
    pub(crate) fn replace(&mut self, value: &V, old: Vec<K>, new: Vec<K>) {
        if old != new {
            old.into_iter().for_each(|key| _ = self.remove(key, value));
            self.0.extend(new.into_iter().map(|key| (key, Some(value.clone()))));
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)))
    }

    pub(crate) fn first_key(&self) -> Option<&K> {
        self.0.get_min().map(|(key, _)| key)
    }

    pub(crate) fn starting_at(&self, key: K) -> impl Iterator<Item = (&K, &V)> {
        self.0.range((key, None)..).filter_map(|(key, value)| Some((key, value.as_ref()?)))
    }

    pub(crate) fn get(&self, key: K) -> impl Iterator<Item = &V> {
        // Many indexes of most plans are empty, and a range takes some setting up.
        let onward = (!self.is_empty()).then(|| self.starting_at(key.clone())).into_iter().flatten();
        onward.take_while(move |(other, _)| **other == key).map(|(_, value)| value)
    }
}

/// A count for each task. It holds no zeros.
#[derive(Clone, Default)]
pub(crate) struct Counter(taskyard_core::HashMap<TaskId, usize>);

impl Counter {
    pub(crate) fn of(&self, id: &TaskId) -> usize {
        if self.0.is_empty() { 0 } else { self.0.get(id).copied().unwrap_or(0) }
    }

    pub(crate) fn set(&mut self, id: &TaskId, count: usize) {
        match count {
            _ if count == self.of(id) => None,
            0 => self.0.remove(id),
            _ => self.0.insert(id.clone(), count),
        };
    }

    pub(crate) fn add(&mut self, id: &TaskId, change: isize) {
        self.set(id, self.of(id).saturating_add_signed(change));
    }
}

/// A set of positions in a plan, 64 to a word. It holds no empty words.
#[derive(Clone, Default)]
pub(crate) struct Positions(taskyard_core::OrdMap<u64, u64>);

impl Positions {
    /// The bits of the positions from 64 times `number`.
    pub(crate) fn word(&self, number: u64) -> u64 {
        self.0.get(&number).copied().unwrap_or(0)
    }

    pub(crate) fn include(&mut self, position: u64, member: bool) {
        let (number, bit) = (position / 64, 1 << (position % 64));
        let old = self.word(number);
        match if member { old | bit } else { old & !bit } {
            new if new == old => None,
            0 => self.0.remove(&number),
            new => self.0.insert(number, new),
        };
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|(number, word)| set_bits(*word).map(move |bit| number * 64 + u64::from(bit)))
    }
}

/// From the lowest.
pub(crate) fn set_bits(word: u64) -> impl Iterator<Item = u32> {
    let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|rest| *rest != 0).map(u64::trailing_zeros)
}
