//! Running out of memory is an error, never an abort.
//!
//! Allocations whose size follows the input go through this module, and can fail. The small ones
//! in between cannot, so the others fail unless they leave room for them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::error::{Error, Result};

/// The headroom is checked each time that this much has been allocated.
const LARGE: usize = 256 << 10;
const HEADROOM: usize = 3 << 20;

/// The system's allocator, except that a small allocation waits up to half a second for memory.
/// Another thread takes the headroom while it checks for it, or until it has failed and unwound.
struct Patient;

#[global_allocator]
static ALLOCATOR: Patient = Patient;

#[inline(always)]
fn patiently(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let (mut block, mut waits) = (allocate(), 0);
    while block.is_null() && bytes < LARGE && waits < 500 {
        std::thread::sleep(Duration::from_millis(1));
        (block, waits) = (allocate(), waits + 1);
    }
    block
}

// SAFETY: each method passes its caller's promises on to the system's allocator. A call that
// failed has changed nothing, so it can be made again.
unsafe impl GlobalAlloc for Patient {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        patiently(layout.size(), || unsafe { System.alloc(layout) })
    }
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        patiently(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: see above.
        patiently(bytes, || unsafe { System.realloc(block, layout, bytes) })
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Fails unless this many bytes could be allocated.
pub fn check_room(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve(bytes)?;
    std::hint::black_box(probe);
    Ok(())
}

#[inline]
fn allocated<T>(items: &mut Vec<T>) -> Result<()> {
    // Many small vectors can also take all there is. The sum need not be exact across threads.
    static UNCHECKED: AtomicUsize = AtomicUsize::new(0);
    let bytes = items.capacity().saturating_mul(size_of::<T>());
    let unchecked = UNCHECKED.load(Relaxed) + bytes.max(256);
    UNCHECKED.store(if unchecked < LARGE { unchecked } else { 0 }, Relaxed);
    if unchecked < LARGE {
        return Ok(());
    }
    // Huge pages spare most page faults, and scattered writes their wait on the TLB.
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 {
        let start = items.as_mut_ptr().cast::<u8>();
        let before = start.addr() % 4096;
        // SAFETY: this advice changes how pages are backed, never what they hold.
        unsafe {
            libc::madvise(start.wrapping_sub(before).cast(), bytes + before, libc::MADV_HUGEPAGE)
        };
    }
    check_room(HEADROOM)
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
    let (least, most) = source.size_hint();
    if most != Some(least) {
        return try_collect(source.map(Ok));
    }
    let mut items = with_capacity(least)?;
    items.extend(source);
    Ok(items)
}

pub fn try_collect<T>(source: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut items = with_capacity(source.size_hint().0)?;
    for item in source {
        push(&mut items, item?)?;
    }
    Ok(items)
}
