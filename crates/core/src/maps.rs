//! The persistent maps that all state is made of. A clone costs a pointer, and every other use [spends](spend) steps.

use std::{
    borrow::Borrow,
    ops::{Deref, DerefMut, RangeBounds},
};

use serde::{Deserialize, Serialize};

use crate::effort::spend;

const LOOK_UP: usize = 4;
const CHANGE: usize = 16;

pub type OrdMap<K, V> = Counted<imbl::OrdMap<K, V>>;
pub type OrdSet<T> = Counted<imbl::OrdSet<T>>;
pub type HashMap<K, V> = Counted<imbl::HashMap<K, V>>;
pub type HashSet<T> = Counted<imbl::HashSet<T>>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counted<C>(C);

impl<C> Deref for Counted<C> {
    type Target = C;

    fn deref(&self) -> &C {
        spend(LOOK_UP);
        &self.0
    }
}

impl<C> DerefMut for Counted<C> {
    fn deref_mut(&mut self) -> &mut C {
        spend(CHANGE);
        &mut self.0
    }
}

impl<C: Default> Counted<C> {
    pub fn new() -> Self {
        Self::default()
    }
}

impl<C> Counted<C> {
    pub fn iter<'a>(&'a self) -> Walk<<&'a C as IntoIterator>::IntoIter>
    where
        &'a C: IntoIterator,
    {
        Walk(self.deref().into_iter())
    }
}

impl<K: Ord, V> OrdMap<K, V> {
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> + ExactSizeIterator {
        Walk(self.deref().keys())
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> + ExactSizeIterator {
        Walk(self.deref().values())
    }

    pub fn range<R: RangeBounds<Q>, Q: Ord + ?Sized>(
        &self,
        range: R,
    ) -> Walk<imbl::ordmap::RangedIter<'_, K, V, Shared>>
    where
        K: Borrow<Q>,
    {
        Walk(self.deref().range(range))
    }
}

impl<T: Ord> OrdSet<T> {
    pub fn range<R: RangeBounds<Q>, Q: Ord + ?Sized>(&self, range: R) -> Walk<imbl::ordset::RangedIter<'_, T, Shared>>
    where
        T: Borrow<Q>,
    {
        Walk(self.deref().range(range))
    }
}

type Shared = imbl::shared_ptr::DefaultSharedPtr;

impl<K, V> HashMap<K, V> {
    pub fn keys(&self) -> impl Iterator<Item = &K> {
        Walk(self.deref().keys())
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        Walk(self.deref().values())
    }
}

macro_rules! walked {
    ($($map:ident<$($part:ident),+>),+) => {$(
        impl<'a, $($part),+> IntoIterator for &'a $map<$($part),+>
        where
            &'a imbl::$map<$($part),+>: IntoIterator,
        {
            type Item = <&'a imbl::$map<$($part),+> as IntoIterator>::Item;
            type IntoIter = Walk<<&'a imbl::$map<$($part),+> as IntoIterator>::IntoIter>;

            fn into_iter(self) -> Self::IntoIter {
                Walk(self.deref().into_iter())
            }
        }
    )+};
}

walked!(OrdMap<K, V>, OrdSet<T>, HashMap<K, V>, HashSet<T>);

impl<T, C: FromIterator<T>> FromIterator<T> for Counted<C> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().inspect(|_| spend(CHANGE)).collect())
    }
}

/// Spends a step on each item.
#[derive(Clone)]
pub struct Walk<I>(I);

impl<I: Iterator> Iterator for Walk<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        spend(1);
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Walk<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        spend(1);
        self.0.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Walk<I> {}
