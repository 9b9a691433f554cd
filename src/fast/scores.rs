//! Zeros and ones against floats and a threshold.

use std::ops::Range;

use crate::accumulator::{Cells, add_each};
use crate::base::cpu::vectorised;
use crate::base::error::Error;
use crate::base::number::{Number, Real};
use crate::base::threads::{Output, Plan};
use crate::base::words::{Sums, from_margins};

/// Rows between checks. Their sums fit in 32 bits, which doubles the rows in a vector.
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
