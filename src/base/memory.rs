//! Running out of memory is an error, never an abort.
//!
//! Allocations whose size follows the input go through this module, and can fail. The small ones
//! in between cannot, so a large one fails unless it leaves room for them.

use super::error::{Error, Result};

const LARGE: usize = 256 << 10;
/// Also enough for the C library to start a thread, which aborts if it cannot.
const HEADROOM: usize = 3 << 20;

pub fn check_headroom() -> Result<()> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve(HEADROOM)?;
    std::hint::black_box(probe);
    Ok(())
}

#[inline]
fn allocated<T>(items: &mut Vec<T>) -> Result<()> {
    let bytes = items.capacity().saturating_mul(size_of::<T>());
    if bytes < LARGE {
        return Ok(());
    }
    // As NumPy does for its arrays. Scattered writes to a large table otherwise wait on the TLB.
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 {
        let start = items.as_mut_ptr().cast::<u8>();
        let before = start.addr() % 4096;
        // SAFETY: this advice changes how pages are backed, never what they hold.
        unsafe {
            libc::madvise(start.wrapping_sub(before).cast(), bytes + before, libc::MADV_HUGEPAGE)
        };
    }
    check_headroom()
}

/// Makes room for `more` items.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    items.try_reserve(more)?;
    allocated(items)
}

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, capacity)?;
    Ok(items)
}

pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut items = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)?;
    allocated(&mut items).map(|()| items)
}

pub fn repeated<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    resize(&mut items, len, item).map(|()| items)
}

pub fn copied<T: Copy>(source: &[T]) -> Result<Vec<T>> {
    let mut items = with_capacity(source.len())?;
    items.extend_from_slice(source);
    Ok(items)
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1)?;
    items.push(item);
    Ok(())
}

pub fn resize<T: Clone>(items: &mut Vec<T>, len: usize, fill: T) -> Result<()> {
    reserve(items, len.saturating_sub(items.len()))?;
    items.resize(len, fill);
    Ok(())
}

pub fn collect<T>(source: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let source = source.into_iter();
    let mut items = with_capacity(source.size_hint().0)?;
    for item in source {
        push(&mut items, item)?;
    }
    Ok(items)
}
