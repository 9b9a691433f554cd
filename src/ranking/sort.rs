//! Sorts one bucket, which fits in cache, with a single radix pass over the range of its keys.

use std::hint::select_unpredictable;

use crate::base::cpu::{InstructionSet, prefetch_to_write, scatter, vectorised};
use crate::base::error::Result;
use crate::base::memory;

pub trait Keyed: Copy + Default + 'static {
    /// The lowest bit is the class. The others order the scores.
    fn key(self) -> u64;
}

const MOST_BIN_BITS: u32 = 17;
/// A fuller bin goes to the standard sort, so that the last pass stays linear.
const MOST_IN_BIN: usize = 24;

#[derive(Default)]
pub struct Sorter<E> {
    sorted: Vec<E>,
    ends: Vec<u32>,
}

impl<E: Keyed> Sorter<E> {
    /// Sorts the entries across the pages of these piles, as if they were one slice.
    pub fn sort(&mut self, piles: &mut [Vec<&mut [E]>]) -> Result<()> {
        let pages = piles.iter().flatten().map(|page| &**page);
        // A bucket of one score can be very large, and is in order as it is.
        let mut scores = pages.clone().flatten().map(|entry| entry.key() >> 1);
        if scores.next().is_none_or(|first| scores.all(|score| score == first)) {
            return Ok(());
        }
        let mut rest = self.sorted(pages)?;
        for page in piles.iter_mut().flatten() {
            let (entries, later) = rest.split_at(page.len());
            page.copy_from_slice(entries);
            rest = later;
        }
        Ok(())
    }

    /// A sorted copy of the entries.
    pub fn sorted<'e>(&mut self, pages: impl Iterator<Item = &'e [E]> + Clone) -> Result<&[E]> {
        let (mut len, mut lowest, mut highest) = (0, u64::MAX, 0);
        for page in pages.clone() {
            len += page.len();
            let (low, high) = vectorised!(key_range(page));
            (lowest, highest) = (lowest.min(low), highest.max(high));
        }
        if self.sorted.len() < len {
            memory::resize(&mut self.sorted, len, E::default())?;
        }
        let sorted = &mut self.sorted[..len];
        if (32..u32::MAX as usize).contains(&len) && lowest < highest {
            radix(pages, lowest, highest, &mut self.ends, sorted)?;
        } else {
            sorted.iter_mut().zip(pages.flatten()).for_each(|(slot, &entry)| *slot = entry);
            sorted.sort_unstable_by_key(|entry| entry.key());
        }
        Ok(sorted)
    }
}

#[inline(always)]
fn key_range<E: Keyed>(entries: &[E]) -> (u64, u64) {
    entries.iter().fold((u64::MAX, 0), |(lowest, highest), entry| {
        (lowest.min(entry.key()), highest.max(entry.key()))
    })
}

fn radix<'e, E: Keyed>(
    pages: impl Iterator<Item = &'e [E]> + Clone,
    lowest: u64,
    highest: u64,
    ends: &mut Vec<u32>,
    sorted: &mut [E],
) -> Result<()> {
    // Exchanges pay where a vector holds eight entries, and then mind fuller bins less.
    // The constant keeps wide entries' exchanges out of the library.
    let by_exchange = const { size_of::<E>() <= 8 }
        && 8 * size_of::<E>() <= InstructionSet::current().vector_bytes();
    let bin_bits = (sorted.len().ilog2() + u32::from(!by_exchange)).min(MOST_BIN_BITS);
    let shift = ((highest - lowest).ilog2() + 1).saturating_sub(bin_bits);
    let bin = |key: u64| ((key - lowest) >> shift) as usize;
    ends.clear();
    memory::resize(ends, bin(highest) + 1, 0)?;
    let ends = &mut ends[..];
    for page in pages.clone() {
        scatter(page, page, |_, entry| bin(entry.key()), |_, bin| ends[bin] += 1);
    }
    let (mut start, fullest) = (0, vectorised!(ends.iter().fold(0, |most, &len| len.max(most))));
    for end in ends.iter_mut() {
        start += std::mem::replace(end, start);
    }
    for page in pages {
        let first = sorted.as_ptr();
        let claim = |_, entry: E| {
            let end = &mut ends[bin(entry.key())];
            prefetch_to_write(first.wrapping_add(*end as usize));
            std::mem::replace(end, *end + 1) as usize
        };
        scatter(page, page, claim, |entry, at| sorted[at] = entry);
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
    match by_exchange {
        true => vectorised!(exchange_sort(sorted)),
        false => insertion_sort(sorted),
    }
    Ok(())
}

#[inline(always)]
fn ordered<E: Keyed>([left, right]: [E; 2]) -> [E; 2] {
    let in_order = left.key() <= right.key();
    [select_unpredictable(in_order, left, right), select_unpredictable(in_order, right, left)]
}

/// Orders even and odd neighbours in turn. Parts overlap, so that each bin lies whole in one.
#[inline(always)]
fn exchange_sort<E: Keyed>(entries: &mut [E]) {
    const PART: usize = 256;
    for start in (0..entries.len()).step_by(PART) {
        let end = entries.len().min(start + PART);
        let part = &mut entries[start.saturating_sub(MOST_IN_BIN)..end];
        let mut is_sorted = false;
        while !is_sorted {
            for first in [0, 1] {
                for pair in part[first..].as_chunks_mut().0 {
                    *pair = ordered(*pair);
                }
            }
            is_sorted = true;
            for (left, right) in part.iter().zip(&part[1..]) {
                is_sorted &= left.key() <= right.key();
            }
        }
    }
}

/// Most entries are in place or one off, so the last two are ordered without a branch.
fn insertion_sort<E: Keyed>(entries: &mut [E]) {
    let Some(mut last) = entries.first().copied() else { return };
    for index in 1..entries.len() {
        let lower;
        [lower, last] = ordered([last, entries[index]]);
        entries[index] = last;
        let mut place = index - 1;
        while place > 0 && entries[place - 1].key() > lower.key() {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = lower;
    }
}
