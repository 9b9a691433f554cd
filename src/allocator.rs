//! The system's allocator, with a reserve for the small blocks whose failure would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};

const RESERVE_BYTES: usize = 4 << 20;
const MOST_FROM_RESERVE: usize = 256 << 10;
const ONE_BLOCK: u64 = 1 << 32;

/// Hands out its bytes in order, and starts again when every block is back. Memory that was
/// returned to the system instead could go to another thread, or stay in the C library's heap.
struct Reserve {
    /// Until written, these take address space but no memory.
    bytes: UnsafeCell<[u8; RESERVE_BYTES]>,
    /// The blocks that are out times [`ONE_BLOCK`], plus the bytes that are spent.
    state: AtomicU64,
}

// SAFETY: `state` gives each byte to one owner at a time.
unsafe impl Sync for Reserve {}

static RESERVE: Reserve =
    Reserve { bytes: UnsafeCell::new([0; RESERVE_BYTES]), state: AtomicU64::new(0) };
static WAS_DRAWN_ON: AtomicBool = AtomicBool::new(false);

impl Reserve {
    /// A zeroed block, or null.
    #[cold]
    fn take(&self, layout: Layout) -> *mut u8 {
        let (first, mut start) = (self.bytes.get().cast::<u8>(), 0);
        let taken = self.state.fetch_update(AcqRel, Acquire, |state| {
            let spent = (state % ONE_BLOCK) as usize;
            start = (first.addr() + spent).checked_next_multiple_of(layout.align())? - first.addr();
            let end = start.checked_add(layout.size())?;
            (layout.size() <= MOST_FROM_RESERVE && end <= RESERVE_BYTES)
                .then(|| state + ONE_BLOCK + (end - spent) as u64)
        });
        if taken.is_err() {
            return null_mut();
        }
        WAS_DRAWN_ON.store(true, Relaxed);
        let block = first.wrapping_add(start);
        // SAFETY: the block ends within `bytes`, and the update made it ours alone.
        unsafe { block.write_bytes(0, layout.size()) };
        block
    }

    #[cold]
    fn give_back(&self) {
        let fewer = |state| Some(if state < 2 * ONE_BLOCK { 0 } else { state - ONE_BLOCK });
        let _always_updated = self.state.fetch_update(AcqRel, Acquire, fewer);
    }

    #[inline]
    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.bytes.get().addr()) < RESERVE_BYTES
    }
}

/// Whether the reserve was drawn on, and the system still has little to give.
#[inline]
pub fn is_short_of_memory() -> bool {
    WAS_DRAWN_ON.load(Relaxed) && is_still_short()
}

#[cold]
fn is_still_short() -> bool {
    let mut probe = Vec::<u8>::new();
    let is_short = probe.try_reserve(RESERVE_BYTES).is_err();
    std::hint::black_box(probe);
    WAS_DRAWN_ON.store(is_short, Relaxed);
    is_short
}

/// Tests put an allocator that fails in the system's place.
pub struct Allocator<A = System>(pub A);

#[inline]
fn or_from_reserve(block: *mut u8, layout: Layout) -> *mut u8 {
    if block.is_null() {
        return RESERVE.take(layout);
    }
    ask_for_huge_pages(block, layout.size());
    block
}

// SAFETY: a block comes from the inner allocator or from the reserve, and its address tells which
// of them gets it back. Each call to the inner one hands on the caller's own contract.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_from_reserve(unsafe { self.0.alloc(layout) }, layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_from_reserve(unsafe { self.0.alloc_zeroed(layout) }, layout)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Ok(wanted) = Layout::from_size_align(size, layout.align()) else { return null_mut() };
        // SAFETY: as above. A failed `realloc` leaves the old block whole, and the new one is
        // apart from it and at least as long as what is copied.
        unsafe {
            let moved = if RESERVE.holds(block) {
                self.alloc(wanted)
            } else {
                let resized = self.0.realloc(block, layout, size);
                if !resized.is_null() {
                    ask_for_huge_pages(resized, size);
                    return resized;
                }
                RESERVE.take(wanted)
            };
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if RESERVE.holds(block) {
            return RESERVE.give_back();
        }
        // SAFETY: as above.
        unsafe { self.0.dealloc(block, layout) }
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
