//! Arrow's booleans against the like, counted where they lie.

use crate::accumulator::Cells;
use crate::base::cpu::vectorised;
use crate::base::words::{Sums, from_margins, padded};
use crate::column::Bits;

/// `None` unless both start at the same bit of a byte.
pub fn count(truth: &Bits, prediction: &Bits, rows: usize) -> Option<Cells<i64>> {
    let first = Some(truth.offset % 8).filter(|&first| first == prediction.offset % 8)?;
    let len = (first + rows).div_ceil(8);
    let [truth, prediction] = [truth, prediction].map(|bits| &bits.bytes[bits.offset / 8..][..len]);
    let mut sums = vectorised!(sum_all(truth, prediction));
    // The first and the last byte may hold other rows too.
    for (at, others) in [(0, !(!0 << first)), (len.checked_sub(1)?, !1 << ((first + rows - 1) % 8))]
    {
        let others = sum_all(&[truth[at] & others], &[prediction[at] & others]);
        sums = [0, 1, 2].map(|kind| sums[kind] - others[kind]);
    }
    Some(from_margins(sums, rows))
}

#[inline(always)]
fn sum_all(truth: &[u8], prediction: &[u8]) -> Sums {
    let ((truth, truth_rest), (prediction, rest)) = (truth.as_chunks(), prediction.as_chunks());
    let mut sums = Sums::default();
    let mut add = |truth, prediction| {
        let (truth, prediction) = (u64::from_ne_bytes(truth), u64::from_ne_bytes(prediction));
        sums[0] += i64::from(truth.count_ones());
        sums[1] += i64::from(prediction.count_ones());
        sums[2] += i64::from((truth & prediction).count_ones());
    };
    for (&truth, &prediction) in truth.iter().zip(prediction) {
        add(truth, prediction);
    }
    add(padded(truth_rest), padded(rest));
    sums
}
