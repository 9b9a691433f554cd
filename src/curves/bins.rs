//! The rule that chooses an "auto" curve's bins from its scores.
//!
//! The scores are the leaves of a binary tree over their bits, and the root may have [`MOST_BINS`].
//! A node gives each side half of its bins, and whatever the other side has no use for. A node with
//! one bin is that bin. More rows never give a node more bins, so each bin of a part lies within one
//! bin of the whole, and the whole is the same however it was split.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::memory;

pub const MOST_BINS: usize = 16_384;

/// The octaves of zero and of one half. From one half up to 1, an octave halves the distance to 1.
const ZERO: u32 = 2048;
const HALF: u32 = ZERO + 1022;
const NEAR_ONE: u32 = 52;

/// Keys ascend as scores do, and both zeros have one.
#[inline(always)]
pub fn key(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[inline(always)]
pub fn score(key: u64) -> f64 {
    f64::from_bits(key ^ ((!key as i64 >> 63) as u64 | 1 << 63))
}

/// Octaves ascend as scores do. They make the tree as fine near 1 as floats are near 0.
#[inline(always)]
pub fn octave(key: u64) -> u32 {
    let gap = (1f64.next_down() - score(key)).to_bits() >> 32;
    (key >> 52) as u32 + (1021 - (gap as i32 >> 20)).clamp(0, NEAR_ONE as i32) as u32
}

/// How many keys the octave has.
pub fn width(octave: u32) -> u64 {
    let halvings = if (HALF..=HALF + NEAR_ONE).contains(&octave) { octave - HALF + 1 } else { 0 };
    1 << 52u32.saturating_sub(halvings)
}

/// The way from the root to a leaf. The first turns part the negative scores, those below one half,
/// those below 1, and the rest.
fn path(key: u64) -> u128 {
    let turns = match octave(key) {
        octave if octave < ZERO => octave,
        octave if octave < HALF => 0b100 << 11 | (octave - ZERO),
        octave if octave <= HALF + NEAR_ONE => 0b101 << 11 | (octave - HALF),
        octave => 0b110 << 11 | (octave - ZERO - NEAR_ONE),
    };
    u128::from(turns) << 64 | u128::from(key)
}

/// A bin, whatever it holds.
pub trait Span: Copy {
    /// The keys of its lowest and its highest score.
    fn ends(&self) -> [u64; 2];
    /// Takes in a bin whose lowest score is no lower.
    fn join(&mut self, higher: Self);
}

/// Joins bins that ascend by their lowest scores, until they are those of a curve with at most
/// `most`. Returns how many are left at the front.
pub fn coarsen<T: Span>(bins: &mut [T], most: usize) -> Result<usize> {
    let mut len = bins.len().min(1);
    for at in 1..bins.len() {
        let next = bins[at];
        if next.ends()[0] <= bins[len - 1].ends()[1] {
            bins[len - 1].join(next);
        } else {
            (bins[len], len) = (next, len + 1);
        }
    }
    let is_spread = |bin: &T| bin.ends()[0] != bin.ends()[1];
    if len <= most && !bins[..len].iter().any(is_spread) {
        return Ok(len);
    }
    let mut spread = memory::zeroed(len + 1)?;
    (0..len).for_each(|at| spread[at + 1] = spread[at] + u32::from(is_spread(&bins[at])));
    let mut tree = Tree { bins, spread, kept: 0 };
    tree.share(0..len, most);
    Ok(tree.kept)
}

struct Tree<'b, T> {
    bins: &'b mut [T],
    /// For each bin, how many of those before it hold several scores.
    spread: Vec<u32>,
    kept: usize,
}

impl<T: Span> Tree<'_, T> {
    /// A node whose scores were ever joined has more of them than it will ever have bins.
    fn scores(&self, node: &Range<usize>) -> usize {
        if self.spread[node.end] > self.spread[node.start] { usize::MAX } else { node.len() }
    }

    fn share(&mut self, node: Range<usize>, bins: usize) {
        if node.len() == 1 || self.scores(&node) <= bins {
            self.bins.copy_within(node.clone(), self.kept);
            self.kept += node.len();
            return;
        }
        let own = &self.bins[node.clone()];
        let (first, last) = (path(own[0].ends()[0]), path(own[own.len() - 1].ends()[1]));
        let turn = (first ^ last).checked_ilog2().unwrap_or_default();
        // Within one octave the keys alone decide, which is quicker.
        let split = match turn < 64 {
            true => own.partition_point(|bin| bin.ends()[0] >> turn & 1 == 0),
            false => own.partition_point(|bin| path(bin.ends()[0]) >> turn & 1 == 0),
        };
        if bins == 1 || split == 0 || split == own.len() {
            let mut whole = own[0];
            own[1..].iter().for_each(|&higher| whole.join(higher));
            (self.bins[self.kept], self.kept) = (whole, self.kept + 1);
            return;
        }
        let (lower, upper) = (node.start..node.start + split, node.start + split..node.end);
        let unused = [&upper, &lower].map(|other| bins.saturating_sub(self.scores(other)));
        self.share(lower, unused[0].max(bins / 2));
        self.share(upper, unused[1].max(bins - bins / 2));
    }
}
