//! Zeros and ones against the like, of one width and byte order.
//!
//! Every byte of such an array is 0 or 1 too, so one kernel on words serves each type.

use std::ops::Range;

use super::Numbers;
use crate::accumulator::{Cells, add_each};
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::threads::{Output, Plan};
use crate::base::words::{STRETCH, Sums, Word, from_margins, padded, sum_bytes};

/// Narrow rows are taken several at a time, to fill this many bytes.
const LINE_BYTES: usize = 1024;

/// Two arrays of bools, or of integers of one width and byte order.
pub struct Labels<'a> {
    truth: &'a [u8],
    prediction: &'a [u8],
    width: usize,
    /// A word of items that are all 1.
    ones: u64,
}

impl<'a> Labels<'a> {
    #[inline]
    pub fn new(truth: Numbers<'a>, prediction: Numbers<'a>) -> Option<Self> {
        let layout = |side: Numbers| (side.kind.width(), side.swapped, side.bytes.len());
        let (width, swapped, len) = layout(truth);
        if truth.kind.is_float()
            || prediction.kind.is_float()
            || layout(truth) != layout(prediction)
        {
            return None;
        }
        let ones = u64::MAX / (u64::MAX >> (64 - 8 * width));
        let ones = if swapped { ones.swap_bytes() } else { ones };
        let (truth, prediction) = (truth.bytes, prediction.bytes);
        len.is_multiple_of(width).then_some(Self { truth, prediction, width, ones })
    }

    /// `None` if an item is neither 0 nor 1.
    pub fn count(&self) -> Option<Cells<i64>> {
        let rows = self.truth.len() / self.width;
        let count_part = |rows| {
            let (truth, prediction) = self.part(rows, self.width);
            vectorised!(sum_all(truth, prediction, self.ones)).ok_or(Error::PartsDisagree)
        };
        let plan = Plan::new(rows, 2 * self.width, Output::Cells);
        let sums = plan.fold_parts(count_part, |sums, other| {
            add_each(sums, other);
            Ok(())
        });
        Some(from_margins(sums.ok()?, rows))
    }

    /// The cells of each column of row-major arrays. `None` if an item is neither 0 nor 1.
    pub fn count_columns(&self, columns: usize) -> Option<Vec<Cells<i64>>> {
        let row_bytes = columns.checked_mul(self.width)?;
        let rows = self.truth.len().checked_div(row_bytes)?;
        let plan = Plan::new(rows, 2 * row_bytes, Output::Table);
        let sums = plan.fold_parts(
            |rows| self.sum_columns(rows, columns),
            |sums, other| {
                sums.iter_mut().zip(other).for_each(|(sums, other)| add_each(sums, other));
                Ok(())
            },
        );
        memory::collect(sums.ok()?.into_iter().map(|sums| from_margins(sums, rows))).ok()
    }

    fn part(&self, rows: Range<usize>, row_bytes: usize) -> (&[u8], &[u8]) {
        let bytes = rows.start * row_bytes..rows.end * row_bytes;
        (&self.truth[bytes.clone()], &self.prediction[bytes])
    }

    fn sum_columns(&self, rows: Range<usize>, columns: usize) -> Result<Vec<Sums>> {
        let row_bytes = columns * self.width;
        let line_bytes = row_bytes * (LINE_BYTES / row_bytes).max(1);
        let (truth, prediction) = self.part(rows, row_bytes);
        let words = line_bytes.min(truth.len()).div_ceil(8);
        let mut sums: Vec<Sums> = memory::zeroed(columns)?;
        let mut lanes = [memory::zeroed(words)?, memory::zeroed(words)?, memory::zeroed(words)?];
        let stretch = line_bytes.saturating_mul(STRETCH);
        for (truth, prediction) in truth.chunks(stretch).zip(prediction.chunks(stretch)) {
            let mut seen = 0;
            for (truth, prediction) in truth.chunks(line_bytes).zip(prediction.chunks(line_bytes)) {
                let [positives, predicted, both] = &mut lanes;
                seen |= vectorised!(add_line(truth, prediction, positives, predicted, both));
            }
            if seen & !self.ones != 0 {
                return Err(Error::PartsDisagree);
            }
            let unit = self.ones.to_ne_bytes().iter().position(|&byte| byte == 1).unwrap_or(0);
            for (kind, lanes) in lanes.iter_mut().enumerate() {
                for row in bytemuck::cast_slice::<u64, u8>(lanes).chunks_exact(row_bytes) {
                    for (sums, item) in sums.iter_mut().zip(row.chunks_exact(self.width)) {
                        sums[kind] += i64::from(item[unit]);
                    }
                }
                lanes.fill(0);
            }
        }
        Ok(sums)
    }
}

/// Adds one word of each side to its three sums, and returns the bits that are set in either.
#[inline(always)]
fn add_word(truth: Word, prediction: Word, sums: [&mut u64; 3]) -> u64 {
    let (truth, prediction) = (u64::from_ne_bytes(truth), u64::from_ne_bytes(prediction));
    let [positives, predicted, both] = sums;
    *positives = positives.wrapping_add(truth);
    *predicted = predicted.wrapping_add(prediction);
    *both = both.wrapping_add(truth & prediction);
    truth | prediction
}

#[inline(always)]
fn add_line(
    truth: &[u8],
    prediction: &[u8],
    positives: &mut [u64],
    predicted: &mut [u64],
    both: &mut [u64],
) -> u64 {
    let ((truth, truth_rest), (prediction, rest)) = (truth.as_chunks(), prediction.as_chunks());
    let (len, mut seen) = (truth.len(), 0);
    if !rest.is_empty() {
        let sums = [&mut positives[len], &mut predicted[len], &mut both[len]];
        seen = add_word(padded(truth_rest), padded(rest), sums);
    }
    let sums = positives.iter_mut().zip(predicted).zip(both);
    for ((&truth, &prediction), ((positives, predicted), both)) in
        truth.iter().zip(prediction).zip(sums)
    {
        seen |= add_word(truth, prediction, [positives, predicted, both]);
    }
    seen
}

#[inline(always)]
fn sum_all(truth: &[u8], prediction: &[u8], ones: u64) -> Option<Sums> {
    let ((truth, truth_rest), (prediction, rest)) = (truth.as_chunks(), prediction.as_chunks());
    let mut sums = Sums::default();
    for (truth, prediction) in truth.chunks(STRETCH).zip(prediction.chunks(STRETCH)) {
        add_each(&mut sums, sum_stretch(truth, prediction, ones)?);
    }
    if !rest.is_empty() {
        add_each(&mut sums, sum_stretch(&[padded(truth_rest)], &[padded(rest)], ones)?);
    }
    Some(sums)
}

#[inline(always)]
fn sum_stretch(truth: &[Word], prediction: &[Word], ones: u64) -> Option<Sums> {
    let [mut positives, mut predicted, mut both, mut seen] = [0; 4];
    for (&truth, &prediction) in truth.iter().zip(prediction) {
        seen |= add_word(truth, prediction, [&mut positives, &mut predicted, &mut both]);
    }
    (seen & !ones == 0).then(|| [sum_bytes(positives), sum_bytes(predicted), sum_bytes(both)])
}
