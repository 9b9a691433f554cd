//! Allocations whose size follows the input. Rust's own would abort the process on failure.

use crate::error::{Error, Result};

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity)?;
    Ok(items)
}

pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)
}

pub fn copied<T: Copy>(source: &[T]) -> Result<Vec<T>> {
    let mut items = with_capacity(source.len())?;
    items.extend_from_slice(source);
    Ok(items)
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    if items.len() == items.capacity() {
        items.try_reserve(1)?;
    }
    items.push(item);
    Ok(())
}

pub fn resize<T: Clone>(items: &mut Vec<T>, len: usize, fill: T) -> Result<()> {
    items.try_reserve(len.saturating_sub(items.len()))?;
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
