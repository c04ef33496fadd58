//! Plain arrays addressed by typed handles.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};

/// A typed handle: the index of an item in an `Arena<T>`.
pub struct Id<T>(u32, PhantomData<fn() -> T>);

impl<T> Id<T> {
    pub const fn new(index: usize) -> Self {
        Self(index as u32, PhantomData)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> Default for Id<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> std::fmt::Debug for Id<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "#{}", self.0)
    }
}

/// An array indexed by `Id<T>`. Items are never removed singly, so a handle stays valid until `clear`.
#[derive(Clone, Debug)]
pub struct Arena<T>(Vec<T>);

impl<T> Arena<T> {
    pub fn add(&mut self, item: T) -> Id<T> {
        self.0.push(item);
        Id::new(self.0.len() - 1)
    }

    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Reserves capacity for `count` items in total.
    pub fn reserve(&mut self, count: usize) {
        super::reserve(&mut self.0, count);
    }
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Arena<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Arena<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> Index<Id<T>> for Arena<T> {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.index()]
    }
}

impl<T> Index<Range<usize>> for Arena<T> {
    type Output = [T];

    fn index(&self, indices: Range<usize>) -> &[T] {
        &self.0[indices]
    }
}

impl<T> IndexMut<Id<T>> for Arena<T> {
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// For each of `names`, the index of the equal item in `others`, or `None` if there is none left. Duplicates
/// are paired in order: the second occurrence in `names` matches the second in `others`.
pub fn match_by_name<T: Ord>(names: &[T], others: &[T]) -> Vec<Option<usize>> {
    let mut indices_by_name: BTreeMap<&T, Vec<usize>> = BTreeMap::new();
    others
        .iter()
        .enumerate()
        .rev()
        .for_each(|(index, name)| indices_by_name.entry(name).or_default().push(index));
    names.iter().map(|name| indices_by_name.get_mut(name)?.pop()).collect()
}
