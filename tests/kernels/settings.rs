//! The settings are process-wide, so the tests that depend on them take turns.

use std::sync::{Mutex, PoisonError};

use fourfold::base::cpu::InstructionSet;
use fourfold::base::threads;

/// The most threads, and the bytes from which work is split: never, finely, and coarsely.
const SPLITS: [(usize, usize); 3] = [(1, usize::MAX), (3, 256), (2, 64 << 10)];

pub fn in_each_setting(check: impl FnMut()) {
    with_splits(&SPLITS, check);
}

/// For code that starts no thread, or checks that run too often to start one each time.
pub fn with_each_instruction_set(check: impl FnMut()) {
    with_splits(&SPLITS[..1], check);
}

pub fn with_splits(splits: &[(usize, usize)], mut check: impl FnMut()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for set in InstructionSet::available() {
        assert!(set.choose());
        assert_eq!(InstructionSet::current(), set);
        for &(limit, bytes) in splits {
            threads::set_limit(limit);
            threads::set_parallel_bytes(bytes);
            // Shown only when the test fails, where the last line names the setting.
            println!("{}, {limit} threads from {bytes} bytes", set.name());
            check();
        }
    }
}
