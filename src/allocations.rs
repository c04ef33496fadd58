//! The global allocator of test builds. It counts each thread's allocations, so that tests can prove that a
//! step makes none.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
    static COUNT: Cell<u64> = const { Cell::new(0) };
}

/// Forwards to the system allocator, and records the calling thread's allocation count and largest size.
struct CountingAllocator;

// SAFETY: both methods forward their arguments unchanged to the system allocator. The default `realloc` and
// `alloc_zeroed` are built on them.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        LARGEST.set(LARGEST.get().max(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// The number of allocations that the calling thread has made since it started.
pub fn allocations_so_far() -> u64 {
    COUNT.get()
}

/// Runs `work`, and returns how many allocations it made on the calling thread.
pub fn count_allocations(work: impl FnOnce()) -> u64 {
    let before = COUNT.get();
    work();
    COUNT.get() - before
}

/// Runs `work`, and returns the size of its largest allocation on the calling thread, in bytes.
pub fn largest_allocation(work: impl FnOnce()) -> usize {
    LARGEST.set(0);
    work();
    LARGEST.get()
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(count_allocations(|| drop(std::hint::black_box(Box::new(1)))), 1);
}
