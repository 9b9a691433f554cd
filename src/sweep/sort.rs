//! Sorts one bucket, which fits in cache, with a single radix pass over the range of its keys.

use crate::error::Result;
use crate::memory;

#[derive(Clone, Copy, Default)]
pub struct Entry<K, W> {
    /// The lowest bit is the class. The others order the scores.
    pub key: K,
    pub weight: W,
}

const MOST_BIN_BITS: u32 = 17;
/// A fuller bin goes to the standard sort, so that the insertion pass stays linear.
const MOST_IN_BIN: usize = 24;

#[derive(Default)]
pub struct Sorter<K, W> {
    sorted: Vec<Entry<K, W>>,
    ends: Vec<u32>,
}

impl<K: Copy + Default + Ord + Into<u64>, W: Copy + Default> Sorter<K, W> {
    /// Brings equal scores together in order, across the pieces as if they were one slice.
    pub fn sort(&mut self, pieces: &mut [Vec<Entry<K, W>>]) -> Result<()> {
        let (mut len, mut lowest, mut highest) = (0, u64::MAX, 0);
        for piece in pieces.iter() {
            len += piece.len();
            let (low, high) = crate::cpu::vectorised!(key_range(piece));
            (lowest, highest) = (lowest.min(low), highest.max(high));
        }
        if len == 0 || lowest >> 1 == highest >> 1 {
            return Ok(());
        }
        if self.sorted.len() < len {
            memory::resize(&mut self.sorted, len, Entry::default())?;
        }
        let sorted = &mut self.sorted[..len];
        if (64..u32::MAX as usize).contains(&len) {
            radix(pieces, lowest, highest, &mut self.ends, sorted)?;
        } else {
            sorted.iter_mut().zip(pieces.iter().flatten()).for_each(|(slot, &entry)| *slot = entry);
            sorted.sort_unstable_by_key(|entry| entry.key);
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
fn key_range<K: Copy + Into<u64>, W>(entries: &[Entry<K, W>]) -> (u64, u64) {
    entries.iter().fold((u64::MAX, 0), |(lowest, highest), entry| {
        (lowest.min(entry.key.into()), highest.max(entry.key.into()))
    })
}

fn radix<K: Copy + Ord + Into<u64>, W: Copy>(
    pieces: &[Vec<Entry<K, W>>],
    lowest: u64,
    highest: u64,
    ends: &mut Vec<u32>,
    sorted: &mut [Entry<K, W>],
) -> Result<()> {
    let bin_bits = (sorted.len().ilog2() + 2).min(MOST_BIN_BITS);
    let shift = ((highest - lowest).ilog2() + 1).saturating_sub(bin_bits);
    let bin = |key: u64| ((key - lowest) >> shift) as usize;
    ends.clear();
    memory::resize(ends, bin(highest) + 1, 0)?;
    let ends = &mut ends[..];
    for piece in pieces {
        piece.iter().for_each(|entry| ends[bin(entry.key.into())] += 1);
    }
    let (mut start, mut fullest) = (0, 0);
    for end in ends.iter_mut() {
        fullest = fullest.max(*end);
        start += std::mem::replace(end, start);
    }
    for piece in pieces {
        for &entry in piece {
            let end = &mut ends[bin(entry.key.into())];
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
                sorted[start..end].sort_unstable_by_key(|entry| entry.key);
            }
            start = end;
        }
    }
    insertion_sort(sorted);
    Ok(())
}

/// Most entries are in place or one off, so the last two are ordered without a branch.
fn insertion_sort<K: Copy + Ord, W: Copy>(entries: &mut [Entry<K, W>]) {
    use std::hint::select_unpredictable;
    let Some(mut last) = entries.first().copied() else { return };
    for index in 1..entries.len() {
        let next = entries[index];
        let in_order = last.key <= next.key;
        let lower = select_unpredictable(in_order, last, next);
        last = select_unpredictable(in_order, next, last);
        entries[index] = last;
        let mut place = index - 1;
        while place > 0 && entries[place - 1].key > lower.key {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = lower;
    }
}
