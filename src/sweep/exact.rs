//! Ranks every score, and reads the curve or its area off that ranking.
//!
//! One pass deals the rows into buckets of neighbouring scores, which are then sorted and walked
//! on their own, each by one thread. No index is sorted: the class rides in the key's lowest bit,
//! and there is room for it because a bucket never spans zero, so needs no sign.

use std::ops::Range;

use super::ladder::Ladder;
use super::sort::{Entry, Sorter};
use super::{Amount, Area, ByClass, ROW_BYTES, WALK_BYTES, cells};
use crate::column::Reader;
use crate::error::{Error, Result};
use crate::label::Label;
use crate::mass::{Cells, Mass, add_each};
use crate::memory;
use crate::number::Real;
use crate::scan::{Classes, Inputs, POSITIVE, Reals, Scan, TwoClasses, merge_negatives};
use crate::threads::{self, Output};

const ROWS_PER_BUCKET: usize = 16 << 10;
const MOST_BUCKETS: usize = 256;
const SAMPLES_PER_BUCKET: usize = 16;
/// The cost of sorting a row, in bytes of plain memory.
const SORT_BYTES: usize = 96;

type Piece<F, M> = Vec<Entry<<F as Real>::Bits, <M as Mass>::Weight>>;

struct Bucket<F: Real, M: Mass> {
    /// One piece from each part of the input.
    pieces: Vec<Piece<F, M>>,
    below_zero: bool,
    /// The rows of all higher buckets.
    above: ByClass<M>,
    own: ByClass<M>,
    distinct: usize,
}

pub struct Ranking<F: Real, M: Mass> {
    buckets: Vec<Bucket<F, M>>,
    pub rows: usize,
    pub totals: ByClass<M>,
    pub negative: Option<Label>,
}

/// Within one sign, keys ascend as scores descend. Both zeros get one key.
#[inline(always)]
fn key<F: Real>(score: F, flags: u8) -> F::Bits {
    let flip = u64::from(score >= F::default()).wrapping_neg();
    F::narrow((score.key() ^ flip) << 1 | u64::from(flags & POSITIVE))
}

#[inline(always)]
fn score<F: Real>(key: u64, below_zero: bool) -> F {
    let sign = 1 << (8 * size_of::<F>() - 1);
    F::from_bits(F::narrow((key >> 1) ^ if below_zero { sign } else { sign - 1 }))
}

/// The descending lower ends of all buckets but the last, from a sample. Zero is always one.
fn bucket_ends<F: Real>(inputs: &Inputs) -> Result<Vec<F>> {
    let rows = inputs.prediction.rows();
    let buckets = (rows / ROWS_PER_BUCKET).next_power_of_two().min(MOST_BUCKETS);
    let samples = buckets.saturating_sub(2) * SAMPLES_PER_BUCKET;
    let mut reader = Reader::new(inputs.prediction);
    let mut sample = Vec::with_capacity(samples);
    for index in 0..samples as u64 {
        // Steps of the golden ratio cover the rows evenly without falling in with a period.
        let share = index.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let row = (u128::from(share) * rows as u128) >> 64;
        sample.extend(reader.label(row as usize)?.as_float());
    }
    sample.sort_unstable_by(f64::total_cmp);
    let mut ends = vec![F::default()];
    for &end in sample.iter().skip(SAMPLES_PER_BUCKET / 2).step_by(SAMPLES_PER_BUCKET) {
        // A score so common that it comes up again gets a bucket of its own, which needs no sort.
        let end = F::from_f64(end);
        ends.push(if ends.contains(&end) { end.next_up() } else { end });
    }
    ends.sort_unstable_by(|left, right| right.to_f64().total_cmp(&left.to_f64()));
    ends.dedup();
    Ok(ends)
}

impl<F: Real, M: Mass> Ranking<F, M> {
    pub fn new(inputs: &Inputs) -> Result<Self> {
        let plan = inputs.plan(ROW_BYTES, Output::Table)?;
        let ends = bucket_ends::<F>(inputs)?;
        let ladder = Ladder::new(ends.iter().copied())?;
        let deal = |rows| Self::deal(inputs, rows, &ends, &ladder);
        let mut ranking = plan.fold(deal, |ranking, other| {
            for (bucket, other) in ranking.buckets.iter_mut().zip(other.buckets) {
                bucket.pieces.extend(other.pieces);
            }
            merge_negatives(&mut ranking.negative, other.negative)
        })?;
        let threads = ranking.threads(SORT_BYTES);
        threads::for_each(
            threads,
            ranking.buckets.iter_mut(),
            |sorter: &mut Sorter<_, _>, bucket| {
                sorter.sort(&mut bucket.pieces)?;
                let mut distinct = 0;
                bucket.own = bucket.walk(|_, _| distinct += 1);
                bucket.distinct = distinct;
                Ok(())
            },
        )?;
        for bucket in &mut ranking.buckets {
            bucket.above = ranking.totals;
            add_each(&mut ranking.totals, bucket.own);
        }
        Ok(ranking)
    }

    fn deal(inputs: &Inputs, rows: Range<usize>, ends: &[F], ladder: &Ladder<F>) -> Result<Self> {
        let mut pieces: Vec<Piece<F, M>> = vec![Vec::new(); ends.len() + 1];
        // Room that is never written costs no memory, and spares most buckets a move.
        let room = (rows.len() / ends.len()).saturating_mul(2).min(rows.len());
        let (truth, scores) = (Classes::new(inputs.truth), Reals::scores(inputs.prediction));
        let mut scan = Scan::new(inputs, rows, truth, scores);
        let (mut scores, mut places) = (Vec::new(), Vec::new());
        while scan.advance()? {
            // A copy, so that a score cannot change between finding its bucket and its key.
            scores.clear();
            scores.extend_from_slice(scan.prediction.values());
            ladder.place(&scores, &mut places);
            let (weights, skipped) = (scan.weights(), &scan.skipped[..]);
            let rows = places.iter().zip(&scores).zip(scan.truth.flags());
            for (row, ((&place, &score), &flags)) in rows.enumerate() {
                let weightless = M::WEIGHTED && weights[row] == 0.0;
                if weightless || skipped.get(row).is_some_and(|&skipped| skipped != 0) {
                    continue;
                }
                let piece = &mut pieces[place as usize];
                if piece.len() == piece.capacity() {
                    memory::reserve(piece, room.max(1))?;
                }
                piece.push(Entry { key: key(score, flags), weight: M::weight(weights, row) });
            }
        }
        let buckets = pieces.into_iter().enumerate().map(|(place, piece)| Bucket {
            pieces: vec![piece],
            below_zero: ends.get(place).is_none_or(|&end| end < F::default()),
            above: ByClass::default(),
            own: ByClass::default(),
            distinct: 0,
        });
        Ok(Self {
            buckets: memory::collect(buckets)?,
            rows: inputs.truth.rows(),
            totals: ByClass::default(),
            negative: scan.rules.negative,
        })
    }

    fn threads(&self, row_bytes: usize) -> usize {
        threads::worth(self.rows.saturating_mul(row_bytes)).min(self.buckets.len())
    }

    /// The number of distinct scores.
    pub fn distinct(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.distinct).sum()
    }

    /// The lowest and the highest score.
    pub fn range(&self) -> Option<(f64, f64)> {
        let mut scores = self.buckets.iter().flat_map(|bucket| {
            let entries = bucket.pieces.iter().flatten();
            entries.map(|entry| score::<F>(entry.key.into(), bucket.below_zero).to_f64())
        });
        let highest = scores.next()?;
        Some((scores.next_back().unwrap_or(highest), highest))
    }

    /// Writes one value for each distinct score, from the highest, given the cells there.
    pub fn fill<T: Send>(
        &self,
        mut out: &mut [T],
        value: impl Fn(F, Cells<M>) -> T + Sync,
    ) -> Result<()> {
        if out.len() != self.distinct() {
            return Err(Error::Malformed("a curve's array has the wrong length"));
        }
        let shares =
            self.buckets.iter().map(|bucket| (bucket, out.split_off_mut(..bucket.distinct)));
        threads::for_each(self.threads(WALK_BYTES), shares, |(), (bucket, share)| {
            let mut slots = share.unwrap_or_default().iter_mut();
            bucket.walk(|key, flagged| {
                if let Some(slot) = slots.next() {
                    *slot = value(score(key, bucket.below_zero), cells(flagged, self.totals));
                }
            });
            Ok(())
        })
    }

    pub fn area(&self) -> Result<Area<M::Value>>
    where
        M::Value: Amount,
    {
        let totals = self.totals.map(M::value);
        let start = |bucket: &Bucket<F, M>| Area::new(bucket.above.map(M::value), totals);
        let mut areas = memory::collect(self.buckets.iter().map(start))?;
        let shares = self.buckets.iter().zip(&mut areas);
        threads::for_each(self.threads(WALK_BYTES), shares, |(), (bucket, slot)| {
            let mut area = start(bucket);
            bucket.walk(|_, flagged| area.step_to(flagged.map(M::value)));
            *slot = area;
            Ok(())
        })?;
        let mut whole = Area::new(Default::default(), totals);
        areas.iter().for_each(|area| whole.merge(area));
        Ok(whole)
    }
}

impl<F: Real, M: Mass> Bucket<F, M> {
    /// Visits each distinct score with the rows at or above it, and returns the last of those.
    #[inline(always)]
    fn walk(&self, mut visit: impl FnMut(u64, ByClass<M>)) -> ByClass<M> {
        let [mut negatives, mut positives] = self.above;
        let Some(first) = self.pieces.iter().flatten().next() else { return self.above };
        let mut last: u64 = first.key.into();
        for piece in &self.pieces {
            for entry in piece {
                let key: u64 = entry.key.into();
                if key ^ last > 1 {
                    visit(last, [negatives, positives]);
                }
                last = key;
                negatives.add_row_if(key & 1 == 0, entry.weight);
                positives.add_row_if(key & 1 == 1, entry.weight);
            }
        }
        visit(last, [negatives, positives]);
        [negatives, positives]
    }
}
