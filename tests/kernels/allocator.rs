//! The reserve behind an allocator that has run out.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

use fourfold::allocator::Allocator;

/// Gives no block of more than 8 bytes.
struct Exhausted;

// SAFETY: what it does not refuse, it hands on to `System`.
unsafe impl GlobalAlloc for Exhausted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        if layout.size() > 8 { null_mut() } else { unsafe { System.alloc(layout) } }
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

fn grow_and_shrink(mark: u8) {
    let layout = |size| Layout::from_size_align(size, 64).unwrap();
    let allocator = Allocator(Exhausted);
    // SAFETY: each block is checked for null, and used with the size that it was given last.
    unsafe {
        assert!(allocator.alloc(layout(1 << 20)).is_null());
        let (mut block, mut size) = (allocator.alloc_zeroed(layout(100)), 100);
        assert!(!block.is_null() && std::slice::from_raw_parts(block, size) == [0; 100]);
        for next in [8, 24, 50_000, 4, 300] {
            block.write_bytes(mark, size);
            block = allocator.realloc(block, layout(size), next);
            assert!(!block.is_null() && block.addr().is_multiple_of(64));
            assert!(std::slice::from_raw_parts(block, size.min(next)).iter().all(|&b| b == mark));
            size = next;
        }
        allocator.dealloc(block, layout(size));
    }
}

#[test]
fn small_blocks_come_from_the_reserve_which_is_used_again() {
    // Together the rounds take more than the reserve holds.
    for _ in 0..50 {
        std::thread::scope(|scope| {
            for mark in 1..=4 {
                scope.spawn(move || grow_and_shrink(mark));
            }
        });
    }
    assert!(fourfold::memory::check_reserve().is_ok());
}
