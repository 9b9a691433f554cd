//! Splits rows across scoped threads. There is no pool, because a pool hangs after `fork`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::base::error::{Error, Result};
use crate::base::memory;

/// Zero stands for the default, which is looked up on first use.
static LIMIT: AtomicUsize = AtomicUsize::new(0);
static PARALLEL_BYTES: AtomicUsize = AtomicUsize::new(10 << 20);

/// The most threads one call may use.
pub fn limit() -> usize {
    match LIMIT.load(Relaxed) {
        0 => {
            let cpus = thread::available_parallelism().map_or(1, usize::from);
            LIMIT
                .compare_exchange(0, cpus, Relaxed, Relaxed)
                .map_or_else(|set_meanwhile| set_meanwhile, |_| cpus)
        }
        threads => threads,
    }
}

/// Zero restores the default: the CPUs this process may use.
pub fn set_limit(threads: usize) {
    LIMIT.store(threads, Relaxed);
}

/// Sets the work from which threads are used, and returns the previous value.
pub fn set_parallel_bytes(bytes: usize) -> usize {
    PARALLEL_BYTES.swap(bytes, Relaxed)
}

/// The threads that pay for a job as long as reading `bytes` of memory.
pub fn worth(bytes: usize) -> usize {
    match shares(bytes) {
        0 | 1 => 1,
        shares => shares.min(limit()),
    }
}

fn shares(bytes: usize) -> usize {
    bytes / (PARALLEL_BYTES.load(Relaxed) / 2).max(1)
}

/// What each part builds, which decides how many parts there should be.
#[derive(Clone, Copy)]
pub enum Output {
    /// A few cells. Many parts keep the threads evenly busy.
    Cells,
    /// A table that costs memory and time to merge: one part for each thread.
    Table,
    /// A table of float sums. Its parts must not depend on the threads, or rounding would.
    WeightedTable,
}

const MOST_TABLES: usize = 8;

pub struct Plan {
    rows: usize,
    parts: usize,
    threads: usize,
    is_large: bool,
    takes_memory: bool,
}

impl Plan {
    pub fn serial(rows: usize) -> Self {
        Self { rows, parts: 1, threads: 1, is_large: false, takes_memory: false }
    }

    /// A plan for rows that each cost as much as reading `row_bytes` of memory.
    pub fn new(rows: usize, row_bytes: usize, output: Output) -> Self {
        let bytes = rows.saturating_mul(row_bytes);
        let parallel_bytes = PARALLEL_BYTES.load(Relaxed);
        if bytes < parallel_bytes {
            return Self::serial(rows);
        }
        let threads = worth(bytes);
        let parts = match output {
            Output::Cells => {
                // Each part must find its labels anew, so costly rows get no smaller parts.
                let small = rows.saturating_mul(row_bytes.min(16)) / (parallel_bytes / 8).max(1);
                small.min(256).max(shares(bytes).min(16))
            }
            Output::Table => threads.min(MOST_TABLES),
            Output::WeightedTable if bytes / 16 < parallel_bytes => 2,
            Output::WeightedTable => MOST_TABLES,
        };
        let parts = parts.min(rows).max(1);
        let takes_memory = !matches!(output, Output::Cells);
        Self { rows, parts, threads: threads.min(parts), is_large: true, takes_memory }
    }

    /// Whether the rows are enough to split, whatever the number of threads.
    pub fn may_split(&self) -> bool {
        self.is_large
    }

    /// Runs `work` on each part, and merges the outputs in the order of their rows.
    ///
    /// A fault is always the one that a single pass over all rows meets first.
    pub fn fold<S: Send>(
        &self,
        work: impl Fn(Range<usize>) -> Result<S> + Sync,
        merge: impl Fn(&mut S, S) -> Result<()> + Sync,
    ) -> Result<S> {
        if self.parts > 1 {
            match self.fold_parts(&work, &merge) {
                Err(Error::Fault(_) | Error::PartsDisagree) => {}
                outcome => return outcome,
            }
        }
        work(0..self.rows)
    }

    /// Like [`Self::fold`], but an error may come from any part.
    pub fn fold_parts<S: Send>(
        &self,
        work: impl Fn(Range<usize>) -> Result<S> + Sync,
        merge: impl Fn(&mut S, S) -> Result<()> + Sync,
    ) -> Result<S> {
        if self.parts == 1 {
            return work(0..self.rows);
        }
        let edge = |part| (self.rows as u128 * part as u128 / self.parts as u128) as usize;
        let progress = Mutex::new((None, 0, BTreeMap::new()));
        share(self.threads, self.takes_memory, 0..self.parts, |(), part| {
            let output = work(edge(part)..edge(part + 1))?;
            let (merged, next, waiting) = &mut *lock(&progress);
            waiting.insert(part, output);
            while let Some(output) = waiting.remove(next) {
                *next += 1;
                match merged {
                    Some(merged) => merge(merged, output)?,
                    None => *merged = Some(output),
                }
            }
            Ok(())
        })?;
        let merged = lock(&progress).0.take();
        merged.ok_or(Error::Malformed("a count had no parts"))
    }
}

/// Hands the items to up to `threads` threads, each with a scratch value, until one fails.
pub fn for_each<Scratch: Default, T>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut Scratch, T) -> Result<()> + Sync,
) -> Result<()> {
    share(threads, true, items, work)
}

fn share<Scratch: Default, T>(
    threads: usize,
    takes_memory: bool,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut Scratch, T) -> Result<()> + Sync,
) -> Result<()> {
    if threads <= 1 {
        let mut scratch = Scratch::default();
        return items.into_iter().try_for_each(|item| work(&mut scratch, item));
    }
    let items = Mutex::new(items);
    let failed = AtomicBool::new(false);
    let outcome = Mutex::new(Ok(()));
    on_threads(threads, takes_memory, &|| {
        let mut scratch = Scratch::default();
        while !failed.load(Relaxed) {
            let Some(item) = lock(&items).next() else { break };
            if let Err(error) = work(&mut scratch, item) {
                failed.store(true, Relaxed);
                *lock(&outcome) = Err(error);
            }
        }
    });
    outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// The C library aborts if memory runs out while a thread starts. So a thread needs ample room,
/// and work that could take all of that waits until every thread runs.
fn on_threads(threads: usize, takes_memory: bool, worker: &(dyn Fn() + Sync)) {
    const ROOM: usize = 8 << 20;
    let starting = AtomicUsize::new(1);
    let run = || {
        starting.fetch_sub(1, Relaxed);
        while takes_memory && starting.load(Relaxed) > 0 {
            thread::yield_now();
        }
        worker();
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            starting.fetch_add(1, Relaxed);
            // Where no thread can be started, this one does all the work.
            if memory::check_room(ROOM).is_err()
                || thread::Builder::new().spawn_scoped(scope, run).is_err()
            {
                starting.fetch_sub(1, Relaxed);
                break;
            }
        }
        run();
    });
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
