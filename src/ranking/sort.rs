//! Sorts one bucket, which fits in cache, with a single radix pass over the range of its keys.

use crate::base::error::Result;
use crate::base::memory;

pub trait Keyed: Copy + Default {
    /// The lowest bit is the class. The others order the scores.
    fn key(self) -> u64;
}

const MOST_BIN_BITS: u32 = 17;
/// A fuller bin goes to the standard sort, so that the insertion pass stays linear.
const MOST_IN_BIN: usize = 24;

#[derive(Default)]
pub struct Sorter<E> {
    sorted: Vec<E>,
    ends: Vec<u32>,
}

impl<E: Keyed> Sorter<E> {
    /// Brings equal scores together in order, across the pieces as if they were one slice.
    pub fn sort(&mut self, pieces: &mut [Vec<E>]) -> Result<()> {
        let (mut len, mut lowest, mut highest) = (0, u64::MAX, 0);
        for piece in pieces.iter() {
            len += piece.len();
            let (low, high) = crate::base::cpu::vectorised!(key_range(piece));
            (lowest, highest) = (lowest.min(low), highest.max(high));
        }
        if len == 0 || lowest >> 1 == highest >> 1 {
            return Ok(());
        }
        if self.sorted.len() < len {
            memory::resize(&mut self.sorted, len, E::default())?;
        }
        let sorted = &mut self.sorted[..len];
        if (64..u32::MAX as usize).contains(&len) {
            radix(pieces, lowest, highest, &mut self.ends, sorted)?;
        } else {
            sorted.iter_mut().zip(pieces.iter().flatten()).for_each(|(slot, &entry)| *slot = entry);
            sorted.sort_unstable_by_key(|entry| entry.key());
        }
        let mut rest = &*sorted;
        for piece in pieces {
            let (entries, later) = rest.split_at(piece.len());
            piece.copy_from_slice(entries);
            rest = later;
        }
        Ok(())
    }
}

#[inline(always)]
fn key_range<E: Keyed>(entries: &[E]) -> (u64, u64) {
    entries.iter().fold((u64::MAX, 0), |(lowest, highest), entry| {
        (lowest.min(entry.key()), highest.max(entry.key()))
    })
}

fn radix<E: Keyed>(
    pieces: &[Vec<E>],
    lowest: u64,
    highest: u64,
    ends: &mut Vec<u32>,
    sorted: &mut [E],
) -> Result<()> {
    let bin_bits = (sorted.len().ilog2() + 1).min(MOST_BIN_BITS);
    let shift = ((highest - lowest).ilog2() + 1).saturating_sub(bin_bits);
    let bin = |key: u64| ((key - lowest) >> shift) as usize;
    ends.clear();
    memory::resize(ends, bin(highest) + 1, 0)?;
    let ends = &mut ends[..];
    for piece in pieces {
        piece.iter().for_each(|entry| ends[bin(entry.key())] += 1);
    }
    let (mut start, mut fullest) = (0, 0);
    for end in ends.iter_mut() {
        fullest = fullest.max(*end);
        start += std::mem::replace(end, start);
    }
    for piece in pieces {
        for &entry in piece {
            let end = &mut ends[bin(entry.key())];
            sorted[*end as usize] = entry;
            *end += 1;
        }
    }
    if shift == 0 {
        return Ok(());
    }
    if fullest as usize > MOST_IN_BIN {
        let mut start = 0;
        for end in ends.iter().map(|&end| end as usize) {
            if end - start > MOST_IN_BIN {
                sorted[start..end].sort_unstable_by_key(|entry| entry.key());
            }
            start = end;
        }
    }
    insertion_sort(sorted);
    Ok(())
}

/// Most entries are in place or one off, so the last two are ordered without a branch.
fn insertion_sort<E: Keyed>(entries: &mut [E]) {
    use std::hint::select_unpredictable;
    let Some(mut last) = entries.first().copied() else { return };
    for index in 1..entries.len() {
        let next = entries[index];
        let in_order = last.key() <= next.key();
        let lower = select_unpredictable(in_order, last, next);
        last = select_unpredictable(in_order, next, last);
        entries[index] = last;
        let mut place = index - 1;
        while place > 0 && entries[place - 1].key() > lower.key() {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = lower;
    }
}
