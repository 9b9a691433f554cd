//! Running out of memory is an error, never an abort.
//!
//! Allocations whose size follows the input go through this module, and can fail. The small ones
//! in between cannot, so a reserve is kept for them: once it is spent, the next of the first kind
//! fails.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::*};

use crate::error::{Error, Result};

/// Never written, so it takes address space but no memory.
static RESERVE: AtomicPtr<u8> = AtomicPtr::new(null_mut());
const RESERVE_LAYOUT: Layout = Layout::new::<[u8; 4 << 20]>();
const MOST_FROM_RESERVE: usize = 256 << 10;

/// Fails if the reserve is spent and cannot be had again.
#[inline]
pub fn check_reserve() -> Result<()> {
    if RESERVE.load(Relaxed).is_null() { refill_reserve() } else { Ok(()) }
}

#[cold]
fn refill_reserve() -> Result<()> {
    // SAFETY: the layout's size is not zero.
    let block = unsafe { System.alloc(RESERVE_LAYOUT) };
    replace_reserve(block);
    if block.is_null() { Err(Error::OutOfMemory) } else { Ok(()) }
}

fn replace_reserve(block: *mut u8) {
    let old = RESERVE.swap(block, AcqRel);
    if !old.is_null() {
        // SAFETY: `refill_reserve` allocated it with this layout, and the swap made it ours alone.
        unsafe { System.dealloc(old, RESERVE_LAYOUT) }
    }
}

/// The system's allocator, with the reserve behind it.
pub struct Allocator;

#[inline]
fn allocate(size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let block = attempt();
    if !block.is_null() {
        ask_for_huge_pages(block, size);
    } else if size <= MOST_FROM_RESERVE {
        replace_reserve(null_mut());
        return attempt();
    }
    block
}

// SAFETY: each method hands its own contract on to `System`, where a failed call changes nothing
// and so can be repeated.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        allocate(layout.size(), || unsafe { System.alloc(layout) })
    }
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        allocate(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        allocate(size, || unsafe { System.realloc(block, layout, size) })
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// As NumPy does for its arrays. Scattered writes to a large table otherwise wait on the TLB.
#[inline]
fn ask_for_huge_pages(block: *mut u8, size: usize) {
    #[cfg(target_os = "linux")]
    if size >= 4 << 20 {
        let before = block.addr() % 4096;
        // SAFETY: this advice changes how pages are backed, never what they hold.
        unsafe {
            libc::madvise(block.wrapping_sub(before).cast(), size + before, libc::MADV_HUGEPAGE)
        };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (block, size);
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
