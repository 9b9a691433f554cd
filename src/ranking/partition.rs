//! The one pass over the rows, which puts each into the bucket of its score.
//!
//! No index is sorted: the class rides in the key's lowest bit, and there is room for it because a
//! bucket never spans zero, so needs no sign.

use std::ops::Range;

use super::sort::Keyed;
use crate::accumulator::Accumulator;
use crate::axis::{Edges, Groups, OfClass, TwoClasses};
use crate::base::cpu::prefetch_to_write;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;
use crate::scan::marks::POSITIVE;
use crate::scan::{Findings, Inputs, Reals, Scan};

const ROWS_PER_BUCKET: usize = 8 << 10;
const MOST_BUCKETS: usize = 1024;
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
    pub(super) fn new(score: F, flags: u8, amount: A::Amount, group: G) -> Self {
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

impl<F: Real, A: Accumulator, G: Group> Bucket<F, A, G> {
    pub fn scores(&self) -> impl DoubleEndedIterator<Item = F> {
        self.pieces.iter().flatten().map(|entry| entry.score(self.below_zero))
    }
}

/// The descending lower ends of all buckets but the last, from a sample. Zero is always one.
pub fn bucket_ends<F: Real>(
    rows: usize,
    mut score_at: impl FnMut(usize) -> Result<Option<f64>>,
) -> Result<Vec<F>> {
    let buckets = (rows / ROWS_PER_BUCKET).next_power_of_two().min(MOST_BUCKETS);
    let mut ends = vec![F::default()];
    if buckets <= 2 {
        return Ok(ends);
    }
    let mut sample = Vec::new();
    for index in 0..((buckets - 2) * SAMPLES_PER_BUCKET) as u64 {
        // Steps of the golden ratio cover the rows evenly without falling in with a period.
        let share = index.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let row = (u128::from(share) * rows as u128) >> 64;
        sample.extend(score_at(row as usize)?);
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

/// Puts the rows of one part into their buckets.
pub struct Splitter<'e, F: Real, A: Accumulator, G: Group> {
    ends: &'e [F],
    edges: Edges<F>,
    pieces: Vec<Vec<Entry<F, A, G>>>,
    room: usize,
}

impl<'e, F: Real, A: Accumulator, G: Group> Splitter<'e, F, A, G> {
    pub fn new(ends: &'e [F], rows: usize) -> Result<Self> {
        // Room that is never written costs no memory, and spares most buckets a move.
        let room = (rows / ends.len()).saturating_mul(2).clamp(1, rows.max(1));
        let pieces = memory::repeated(Vec::new(), ends.len() + 1)?;
        Ok(Self { ends, edges: Edges::new(ends.iter().copied())?, pieces, room })
    }

    /// The scores must be a copy, so that none changes between finding its bucket and its key.
    pub fn add(
        &mut self,
        rows: OfClass<F, A>,
        groups: &[u32],
        places: &mut Vec<u32>,
    ) -> Result<()> {
        let OfClass { scores, truth, amounts, skipped, .. } = rows;
        self.edges.place(scores, places);
        let (pieces, rows) = (&mut self.pieces[..], places.iter().zip(scores).zip(truth));
        for (row, (((&place, &score), &flags), &amount)) in rows.zip(amounts).enumerate() {
            if skipped.get(row).is_none_or(|&skipped| skipped == 0)
                && (A::COUNTS_ROWS || amount != A::Amount::default())
            {
                let piece = &mut pieces[place as usize];
                if piece.len() == piece.capacity() {
                    memory::reserve(piece, self.room)?;
                }
                // The CPU follows only a few streams of writes by itself.
                prefetch_to_write(piece.as_ptr_range().end.wrapping_add(2));
                piece.push(Entry::new(score, flags, amount, G::at(groups, row)));
            }
        }
        Ok(())
    }

    pub fn buckets(self) -> Vec<Bucket<F, A, G>> {
        let buckets = self.pieces.into_iter().enumerate().map(|(place, piece)| Bucket {
            pieces: vec![piece],
            below_zero: self.ends.get(place).is_none_or(|&end| end < F::default()),
        });
        buckets.collect()
    }
}

pub fn join<F: Real, A: Accumulator, G: Group>(
    buckets: &mut [Bucket<F, A, G>],
    later: Vec<Bucket<F, A, G>>,
) {
    buckets.iter_mut().zip(later).for_each(|(bucket, later)| bucket.pieces.extend(later.pieces));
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
        let mut splitter = Splitter::new(ends, rows.len())?;
        let (mut truth, mut given) =
            (TwoClasses::new(inputs.truth), Reals::scores(inputs.prediction));
        let (mut scan, mut groups) = (Scan::new(inputs, rows), Groups::default());
        let (mut scores, mut places, mut occurs) = (Vec::new(), Vec::new(), Vec::new());
        while scan.advance(&mut truth, &mut given)? {
            scores.clear();
            scores.extend_from_slice(given.values());
            let ((codes, end), skipped) = (groups.load(&scan.keys)?, &scan.skipped[..]);
            memory::resize(&mut occurs, if G::IS_ONE { 0 } else { end }, false)?;
            for (row, &code) in codes.iter().enumerate() {
                if skipped.get(row).is_none_or(|&skipped| skipped == 0) {
                    occurs[code as usize] = true;
                }
            }
            let (scores, truth, amounts) = (&scores[..], truth.flags(), A::amounts(&scan));
            splitter.add(
                OfClass { class: 1, scores, truth, amounts, skipped },
                codes,
                &mut places,
            )?;
        }
        let findings = scan.findings();
        groups.take_labels(scan.keys);
        memory::resize(&mut occurs, if G::IS_ONE { 0 } else { groups.end() }, false)?;
        Ok(Self { buckets: splitter.buckets(), groups, occurs, codes: Vec::new(), findings })
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        join(&mut self.buckets, other.buckets);
        let codes = self.groups.absorb(other.groups)?;
        memory::resize(&mut self.occurs, self.groups.end(), false)?;
        for (&code, occurs) in codes.iter().zip(other.occurs) {
            self.occurs[code as usize] |= occurs;
        }
        self.codes.push(codes);
        self.findings.merge(other.findings)
    }
}
