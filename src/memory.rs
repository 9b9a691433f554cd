//! Running out of memory is an error, never an abort.
//!
//! Allocations whose size follows the input go through this module, and can fail. The small ones
//! in between cannot, so they have a reserve: once that is drawn on, the next of the first kind
//! fails.

use crate::allocator;
use crate::error::{Error, Result};

/// Fails if the reserve was drawn on, and memory is still short.
#[inline]
pub fn check_reserve() -> Result<()> {
    if allocator::is_short_of_memory() { Err(Error::OutOfMemory) } else { Ok(()) }
}

/// Makes room for `more` items.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more)?;
    check_reserve()
}

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, capacity)?;
    Ok(items)
}

pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let items = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)?;
    check_reserve().map(|()| items)
}

pub fn copied<T: Copy>(source: &[T]) -> Result<Vec<T>> {
    let mut items = with_capacity(source.len())?;
    items.extend_from_slice(source);
    Ok(items)
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    if items.len() == items.capacity() {
        reserve(items, 1)?;
    }
    items.push(item);
    Ok(())
}

pub fn resize<T: Clone>(items: &mut Vec<T>, len: usize, fill: T) -> Result<()> {
    reserve(items, len.saturating_sub(items.len()))?;
    items.resize(len, fill);
    Ok(())
}

pub fn collect<T>(source: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut items = with_capacity(source.size_hint().0)?;
    for item in source {
        push(&mut items, item)?;
    }
    Ok(items)
}
