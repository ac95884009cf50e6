//! A persistent index from a key to the tasks that have it.

use super::TaskId;

/// One ordered set, since a set for each key would cost a tree node for each. `None` sorts first, and serves only to
/// start a range.
#[derive(Clone)]
pub(super) struct Index<K>(imbl::OrdSet<(K, Option<TaskId>)>);

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self(imbl::OrdSet::new())
    }
}

impl<K: Ord + Clone> Index<K> {
    /// Whether the pair is new.
    pub fn insert(&mut self, key: K, id: &TaskId) -> bool {
        self.0.insert((key, Some(id.clone()))).is_none()
    }

    pub fn remove(&mut self, key: K, id: &TaskId) {
        self.0.remove(&(key, Some(id.clone())));
    }

    /// Moves a task from its old keys to its new ones, touching nothing if they are the same.
    pub fn replace(&mut self, id: &TaskId, old: Vec<K>, new: Vec<K>) {
        if old != new {
            old.into_iter().for_each(|key| self.remove(key, id));
            self.0.extend(new.into_iter().map(|key| (key, Some(id.clone()))));
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &TaskId)> {
        self.0.iter().filter_map(|(key, id)| Some((key, id.as_ref()?)))
    }

    pub fn starting_at(&self, key: K) -> impl Iterator<Item = (&K, &TaskId)> {
        self.0.range((key, None)..).filter_map(|(key, id)| Some((key, id.as_ref()?)))
    }

    pub fn get(&self, key: K) -> impl Iterator<Item = &TaskId> {
        self.starting_at(key.clone()).take_while(move |(other, _)| **other == key).map(|(_, id)| id)
    }
}
