//! Zeros and ones against floats and a threshold.

use std::ops::Range;

use crate::accumulator::{Cells, add_each};
use crate::base::cpu::vectorised;
use crate::base::error::Error;
use crate::base::memory;
use crate::base::number::{Number, Real};
use crate::base::threads::{Output, Plan};
use crate::base::words::{Sums, from_margins};

/// This many rows are checked at a time. Their sums fit in 32 bits, so a vector holds more.
const STRETCH: usize = 1 << 14;

/// `None` if a truth is neither 0 nor 1, or a score is NaN or infinity.
pub fn count<T: Number + Into<u64>, F: Real>(
    truth: &[T],
    scores: &[F],
    threshold: f64,
) -> Option<Cells<i64>> {
    if truth.len() != scores.len() || threshold.is_nan() {
        return None;
    }
    let threshold = F::from_f64(threshold);
    let count_part = |rows: Range<usize>| {
        let mut sums = Sums::default();
        for (truth, scores) in truth[rows.clone()].chunks(STRETCH).zip(scores[rows].chunks(STRETCH))
        {
            let stretch = vectorised!(sum_stretch(truth, scores, threshold));
            add_each(&mut sums, stretch.ok_or(Error::PartsDisagree)?);
        }
        Ok(sums)
    };
    let plan = Plan::new(truth.len(), size_of::<T>() + size_of::<F>(), Output::Cells);
    let sums = plan.fold_parts(count_part, |sums, other| {
        add_each(sums, other);
        Ok(())
    });
    Some(from_margins(sums.ok()?, truth.len()))
}

/// Does what [`count`] does for each column. The thresholds repeat along a row.
pub fn count_columns<T: Number + Into<u64>, F: Real>(
    truth: &[T],
    scores: &[F],
    columns: usize,
    thresholds: &[f64],
) -> Option<Vec<Cells<i64>>> {
    let rows = truth.len().checked_div(columns)?;
    if truth.len() != scores.len() || thresholds.iter().any(|threshold| threshold.is_nan()) {
        return None;
    }
    // Narrow rows are taken several at a time.
    let line = columns * (512 / columns).max(1);
    let thresholds = thresholds.iter().cycle().take(line).map(|&each| F::from_f64(each));
    let thresholds = memory::collect(thresholds).ok()?;
    let count_part = |rows: Range<usize>| {
        let part = rows.start * columns..rows.end * columns;
        let (mut sums, mut lanes) = (memory::zeroed::<Sums>(columns)?, memory::zeroed(line)?);
        let stretch = line.saturating_mul(MOST_IN_LANE as usize);
        for (truth, scores) in truth[part.clone()].chunks(stretch).zip(scores[part].chunks(stretch))
        {
            for (truth, scores) in truth.chunks(line).zip(scores.chunks(line)) {
                if !vectorised!(add_line(truth, scores, &thresholds, &mut lanes)) {
                    return Err(Error::PartsDisagree);
                }
            }
            for row in lanes.chunks_mut(columns) {
                for (sums, lane) in sums.iter_mut().zip(row.iter_mut().map(std::mem::take)) {
                    add_each(
                        sums,
                        [0, 10, 20].map(|shift| i64::from(lane >> shift & MOST_IN_LANE)),
                    );
                }
            }
        }
        Ok(sums)
    };
    let plan = Plan::new(rows, columns * (size_of::<T>() + size_of::<F>()), Output::Table);
    let sums = plan.fold_parts(count_part, |sums, other| {
        sums.iter_mut().zip(other).for_each(|(sums, other)| add_each(sums, other));
        Ok(())
    });
    memory::collect(sums.ok()?.into_iter().map(|sums| from_margins(sums, rows))).ok()
}

/// A lane holds its three sums in ten bits each.
const MOST_IN_LANE: u32 = 1023;

#[inline(always)]
fn add_line<T: Number + Into<u64>, F: Real>(
    truth: &[T],
    scores: &[F],
    thresholds: &[F],
    lanes: &mut [u32],
) -> bool {
    let mut good = 0u32;
    for (((&truth, &score), &threshold), lane) in
        truth.iter().zip(scores).zip(thresholds).zip(lanes)
    {
        let truth: u64 = truth.into();
        let (positive, flagged) = (u32::from(truth == 1), u32::from(score >= threshold));
        *lane += positive | flagged << 10 | (positive & flagged) << 20;
        good = good.wrapping_add(u32::from((truth <= 1) & (score < F::INFINITY)));
    }
    good as usize == truth.len()
}

#[inline(always)]
fn sum_stretch<T: Number + Into<u64>, F: Real>(
    truth: &[T],
    scores: &[F],
    threshold: F,
) -> Option<Sums> {
    let [mut positives, mut predicted, mut both, mut good] = [0u32; 4];
    for (&truth, &score) in truth.iter().zip(scores) {
        let truth: u64 = truth.into();
        let (positive, flagged) = (u32::from(truth == 1), u32::from(score >= threshold));
        positives += positive;
        predicted += flagged;
        both += positive & flagged;
        good += u32::from((truth <= 1) & (score < F::INFINITY));
    }
    (good as usize == truth.len()).then(|| [positives, predicted, both].map(i64::from))
}
