//! Finds a score's bin of an "auto" curve in a few steps.
//!
//! Each octave is cut into equal slots, a few for each of its bins. A score outside all bins may
//! get any slot, so the caller must check the bin.

use super::bins::{Span, key, octave, width};
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;

pub struct Guide {
    first_octave: u32,
    /// For each octave, a key's slot is the key shifted by the low half, plus the high half.
    octaves: Vec<u64>,
    /// For each slot this has the first bin that reaches it, and last the number of bins.
    pub starts: Vec<u16>,
}

impl Guide {
    /// There must be at least one bin.
    pub fn new(bins: &[impl Span]) -> Result<Self> {
        let top_of = |at: usize| bins[at].ends()[1];
        let [first_octave, last_octave] = [0, bins.len() - 1].map(|at| octave(top_of(at)));
        let mut octaves = memory::zeroed(last_octave.saturating_sub(first_octave) as usize + 1)?;
        let (mut starts, mut at) = (memory::with_capacity(4 * bins.len())?, 0);
        while at < bins.len() {
            let own = octave(top_of(at));
            let len = bins[at..].partition_point(|bin| octave(bin.ends()[1]) <= own).max(1);
            let top = top_of(at + len - 1);
            let bottom = bins[at].ends()[0].max(top & !(width(own) - 1)).min(top);
            let shift = ((top - bottom) / (2 * len as u64) + 1).ilog2();
            let (start, first, last) = (starts.len(), bottom >> shift, top >> shift);
            if let Some(slots) = octaves.get_mut(own.wrapping_sub(first_octave) as usize) {
                *slots = (start as u64).wrapping_sub(first) << 32 | u64::from(shift);
            }
            // Each bin counts in the slot after its highest score, and so in all later ones.
            memory::resize(&mut starts, start + (last - first) as usize + 2, 0)?;
            for passed in at..at + len {
                let slot = (top_of(passed) >> shift).clamp(first, last) - first;
                starts[start + slot as usize + 1] += 1;
            }
            at += len;
        }
        starts.iter_mut().fold(0, |before, start| {
            *start += before;
            *start
        });
        Ok(Self { first_octave, octaves, starts })
    }

    /// This is never the last position of `starts`.
    #[inline(always)]
    pub fn slot(&self, key: u64) -> u32 {
        let slots = self.octaves[self.position(key) as usize];
        slot(key, slots, self.starts.len() as u32 - 2)
    }

    #[inline(always)]
    fn position(&self, key: u64) -> u32 {
        octave(key).wrapping_sub(self.first_octave).min(self.octaves.len() as u32 - 1)
    }

    /// Only the look-up of each octave does not vectorise, so it has a loop of its own.
    #[inline(always)]
    pub fn write_slots<F: Real>(&self, scores: &[F], out: &mut [u32]) {
        const ROWS: usize = 256;
        let (octaves, last) = (&self.octaves[..], self.starts.len() as u32 - 2);
        for (scores, out) in scores.chunks(ROWS).zip(out.chunks_mut(ROWS)) {
            let (mut keys, mut found) = ([0; ROWS], [0; ROWS]);
            for ((own, found), score) in keys.iter_mut().zip(&mut found).zip(scores) {
                *own = key(score.to_f64());
                *found = u64::from(self.position(*own));
            }
            for eight in found.as_chunks_mut::<8>().0 {
                eight.iter_mut().for_each(|found| *found = octaves[*found as usize]);
            }
            for ((out, &key), &slots) in out.iter_mut().zip(&keys).zip(&found) {
                *out = slot(key, slots, last);
            }
        }
    }
}

#[inline(always)]
fn slot(key: u64, slots: u64, last: u32) -> u32 {
    ((key >> (slots % 64)) as u32).wrapping_add((slots >> 32) as u32).min(last)
}
