//! The one pass over the rows, which puts each into the bucket of its score.
//!
//! No index is sorted: the class rides in the key's lowest bit, and there is room for it because a
//! bucket never spans zero, so needs no sign.

use std::ops::Range;

use super::sort::Keyed;
use crate::accumulator::Accumulator;
use crate::axis::{Edges, Groups, TwoClasses};
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;
use crate::column::{Column, Reader};
use crate::scan::marks::POSITIVE;
use crate::scan::{Findings, Inputs, Reals, Scan};

const ROWS_PER_BUCKET: usize = 16 << 10;
const MOST_BUCKETS: usize = 256;
const SAMPLES_PER_BUCKET: usize = 16;

/// A row's group: `u32`, or nothing where all rows are one group.
pub trait Group: Copy + Default + Send + Sync + 'static {
    const IS_ONE: bool = size_of::<Self>() == 0;

    fn at(codes: &[u32], position: usize) -> Self;
    fn position(self) -> usize;
}

impl Group for () {
    fn at(_: &[u32], _: usize) {}
    fn position(self) -> usize {
        0
    }
}

impl Group for u32 {
    #[inline(always)]
    fn at(codes: &[u32], position: usize) -> Self {
        codes[position]
    }
    #[inline(always)]
    fn position(self) -> usize {
        self as usize
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Entry<F: Real, A: Accumulator, G: Group> {
    /// Within one sign, keys ascend as scores descend. Both zeros get one key.
    key: F::Bits,
    pub amount: A::Amount,
    pub group: G,
}

impl<F: Real, A: Accumulator, G: Group> Keyed for Entry<F, A, G> {
    #[inline(always)]
    fn key(self) -> u64 {
        { self.key }.into()
    }
}

impl<F: Real, A: Accumulator, G: Group> Entry<F, A, G> {
    #[inline(always)]
    fn new(score: F, flags: u8, amount: A::Amount, group: G) -> Self {
        let flip = u64::from(score >= F::default()).wrapping_neg();
        let key = F::narrow((score.key() ^ flip) << 1 | u64::from(flags & POSITIVE));
        Self { key, amount, group }
    }

    pub fn in_group(self, group: u32) -> Entry<F, A, u32> {
        Entry { key: self.key, amount: self.amount, group }
    }

    #[inline(always)]
    pub fn score(self, below_zero: bool) -> F {
        let sign = 1 << (8 * size_of::<F>() - 1);
        F::from_bits(F::narrow((self.key() >> 1) ^ if below_zero { sign } else { sign - 1 }))
    }

    #[inline(always)]
    pub fn add_to(self, [negatives, positives]: &mut [A; 2]) {
        negatives.add_row_if(self.key() & 1 == 0, self.amount);
        positives.add_row_if(self.key() & 1 == 1, self.amount);
    }
}

pub struct Bucket<F: Real, A: Accumulator, G: Group> {
    /// One piece from each part of the input.
    pub pieces: Vec<Vec<Entry<F, A, G>>>,
    pub below_zero: bool,
}

/// The descending lower ends of all buckets but the last, from a sample. Zero is always one.
pub fn bucket_ends<F: Real>(scores: &Column) -> Result<Vec<F>> {
    let buckets = (scores.rows() / ROWS_PER_BUCKET).next_power_of_two().min(MOST_BUCKETS);
    let mut ends = vec![F::default()];
    if buckets <= 2 {
        return Ok(ends);
    }
    let (mut reader, mut sample) = (Reader::new(scores), Vec::new());
    for index in 0..((buckets - 2) * SAMPLES_PER_BUCKET) as u64 {
        // Steps of the golden ratio cover the rows evenly without falling in with a period.
        let share = index.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let row = (u128::from(share) * scores.rows() as u128) >> 64;
        sample.extend(reader.label(row as usize)?.as_float());
    }
    sample.sort_unstable_by(f64::total_cmp);
    for &end in sample.iter().skip(SAMPLES_PER_BUCKET / 2).step_by(SAMPLES_PER_BUCKET) {
        // A score so common that it comes up again gets a bucket of its own, which needs no sort.
        let end = F::from_f64(end);
        ends.push(if ends.contains(&end) { end.next_up() } else { end });
    }
    ends.sort_unstable_by(|left, right| right.to_f64().total_cmp(&left.to_f64()));
    ends.dedup();
    Ok(ends)
}

pub struct Partition<F: Real, A: Accumulator, G: Group> {
    pub buckets: Vec<Bucket<F, A, G>>,
    pub groups: Groups,
    /// Whether each group has a counted row, even one that weighs nothing.
    pub occurs: Vec<bool>,
    /// For the pieces of each later part, the code here of each of its groups.
    pub codes: Vec<Vec<u32>>,
    pub findings: Findings,
}

impl<F: Real, A: Accumulator, G: Group> Partition<F, A, G> {
    pub fn new(inputs: &Inputs, rows: Range<usize>, ends: &[F]) -> Result<Self> {
        let edges = Edges::new(ends.iter().copied())?;
        let mut pieces = vec![Vec::new(); ends.len() + 1];
        // Room that is never written costs no memory, and spares most buckets a move.
        let room = (rows.len() / ends.len()).saturating_mul(2).clamp(1, rows.len().max(1));
        let (mut truth, mut given) =
            (TwoClasses::new(inputs.truth), Reals::scores(inputs.prediction));
        let (mut scan, mut groups) = (Scan::new(inputs, rows), Groups::default());
        let (mut scores, mut places, mut occurs) = (Vec::new(), Vec::new(), Vec::new());
        while scan.advance(&mut truth, &mut given)? {
            // A copy, so that a score cannot change between finding its bucket and its key.
            scores.clear();
            scores.extend_from_slice(given.values());
            edges.place(&scores, &mut places);
            let (codes, end) = groups.load(&scan.keys)?;
            memory::resize(&mut occurs, if G::IS_ONE { 0 } else { end }, false)?;
            let rows = places.iter().zip(&scores).zip(truth.flags()).zip(A::amounts(&scan));
            for (row, (((&place, &score), &flags), &amount)) in rows.enumerate() {
                if scan.skipped.get(row).is_some_and(|&skipped| skipped != 0) {
                    continue;
                }
                let group = G::at(codes, row);
                if !G::IS_ONE {
                    occurs[group.position()] = true;
                }
                if A::COUNTS_ROWS || amount != A::Amount::default() {
                    let piece = &mut pieces[place as usize];
                    if piece.len() == piece.capacity() {
                        memory::reserve(piece, room)?;
                    }
                    piece.push(Entry::new(score, flags, amount, group));
                }
            }
        }
        let buckets = pieces.into_iter().enumerate().map(|(place, piece)| Bucket {
            pieces: vec![piece],
            below_zero: ends.get(place).is_none_or(|&end| end < F::default()),
        });
        let findings = scan.findings();
        groups.take_labels(scan.keys);
        memory::resize(&mut occurs, if G::IS_ONE { 0 } else { groups.end() }, false)?;
        Ok(Self { buckets: buckets.collect(), groups, occurs, codes: Vec::new(), findings })
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        for (bucket, other) in self.buckets.iter_mut().zip(other.buckets) {
            bucket.pieces.extend(other.pieces);
        }
        let codes = self.groups.absorb(other.groups)?;
        memory::resize(&mut self.occurs, self.groups.end(), false)?;
        for (&code, occurs) in codes.iter().zip(other.occurs) {
            self.occurs[code as usize] |= occurs;
        }
        self.codes.push(codes);
        self.findings.merge(other.findings)
    }
}
