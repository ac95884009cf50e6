//! A set of workers, as a bit for each, since a problem may have thousands of both.

use std::iter;

const WORD: usize = u64::BITS as usize;

/// Its last word is never 0, so equal sets are equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Crew(Vec<u64>);

impl Crew {
    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, worker: usize) -> bool {
        self.0.get(worker / WORD).is_some_and(|word| word >> (worker % WORD) & 1 == 1)
    }

    pub(crate) fn insert(&mut self, worker: usize) {
        self.0.resize(self.0.len().max(worker / WORD + 1), 0);
        self.0[worker / WORD] |= 1 << (worker % WORD);
    }

    /// In rising order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(place, &word)| {
            let rests = iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|rest| *rest != 0).map(move |rest| place * WORD + rest.trailing_zeros() as usize)
        })
    }

    /// Keeps those that are in any of `others`.
    pub(crate) fn keep_within(&mut self, others: &[Option<&Self>]) {
        self.mask(|place| others.iter().flatten().filter_map(|other| other.0.get(place)).fold(0, |all, it| all | it));
    }

    pub(crate) fn remove_all(&mut self, other: &Self) {
        self.mask(|place| !other.0.get(place).copied().unwrap_or(0));
    }

    fn mask(&mut self, mask: impl Fn(usize) -> u64) {
        self.0.iter_mut().enumerate().for_each(|(place, word)| *word &= mask(place));
        while self.0.pop_if(|word| *word == 0).is_some() {}
    }
}

impl FromIterator<usize> for Crew {
    fn from_iter<T: IntoIterator<Item = usize>>(workers: T) -> Self {
        let mut crew = Self::default();
        workers.into_iter().for_each(|worker| crew.insert(worker));
        crew
    }
}
