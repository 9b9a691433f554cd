//! The short cut for the commonest call: two contiguous arrays of one type, holding 0 and 1.
//!
//! It counts and checks in one loop. Where it meets any other value it gives up, and the general
//! path finds the row.

use std::ops::{Add, BitAnd, BitOr};

use crate::cpu::vectorised;
use crate::error::Error;
use crate::mass::add_each;
use crate::threads::{Output, Plan};

/// Cells are always in this order: twice the truth, plus the prediction.
pub type Cells<M> = [M; 4];

pub trait Word:
    Copy
    + Default
    + Ord
    + From<u8>
    + Into<u64>
    + Sync
    + Add<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
{
}
impl Word for u8 {}
impl Word for u16 {}
impl Word for u32 {}
impl Word for u64 {}

/// Counts integers of any sign. `None` if one is neither 0 nor 1.
pub fn count_integers<T: Word>(truth: &[T], prediction: &[T]) -> Option<Cells<i64>> {
    count(truth, prediction, |value| value)
}

/// Counts NumPy's bools: a byte that is not zero is true.
pub fn count_bools(truth: &[u8], prediction: &[u8]) -> Option<Cells<i64>> {
    count(truth, prediction, |byte| byte.min(1))
}

fn count<T: Word>(
    truth: &[T],
    prediction: &[T],
    read: impl Fn(T) -> T + Copy + Sync,
) -> Option<Cells<i64>> {
    if truth.len() != prediction.len() {
        return None;
    }
    let count_part = |rows: std::ops::Range<usize>| {
        let (truth, prediction) = (&truth[rows.clone()], &prediction[rows]);
        vectorised!(count_checked(truth, prediction, read)).ok_or(Error::PartsDisagree)
    };
    let merge = |cells: &mut Cells<i64>, other| {
        add_each(cells, other);
        Ok(())
    };
    let plan = Plan::new(truth.len(), 2 * size_of::<T>(), Output::Cells);
    plan.fold_parts(count_part, merge).ok()
}

/// Counts on the calling thread. `read` turns an item into the value to count.
#[inline(always)]
fn count_checked<T: Word>(
    truth: &[T],
    prediction: &[T],
    read: impl Fn(T) -> T + Copy,
) -> Option<Cells<i64>> {
    match size_of::<T>() {
        1 => count_lanes::<T, 64>(truth, prediction, read),
        2 => count_lanes::<T, 32>(truth, prediction, read),
        4 => count_lanes::<T, 16>(truth, prediction, read),
        _ => count_lanes::<T, 8>(truth, prediction, read),
    }
}

/// Each lane sums in the items' own width, so a stretch ends before a byte could overflow.
const STRETCH: usize = 255;

#[inline(always)]
fn count_lanes<T: Word, const LANES: usize>(
    truth: &[T],
    prediction: &[T],
    read: impl Fn(T) -> T + Copy,
) -> Option<Cells<i64>> {
    let (truth_vectors, truth_rest) = truth.as_chunks::<LANES>();
    let (predicted_vectors, predicted_rest) = prediction.as_chunks::<LANES>();
    let mut sums = [0u64; 3];
    for (truth, prediction) in truth_vectors.chunks(STRETCH).zip(predicted_vectors.chunks(STRETCH))
    {
        add_stretch(truth, prediction, read, &mut sums)?;
    }
    if !truth_rest.is_empty() {
        // Padding with zeros adds only true negatives, which are not summed.
        let mut padded = [[[T::default(); LANES]]; 2];
        padded[0][0][..truth_rest.len()].copy_from_slice(truth_rest);
        padded[1][0][..predicted_rest.len()].copy_from_slice(predicted_rest);
        add_stretch(&padded[0], &padded[1], read, &mut sums)?;
    }
    let [positives, predicted, tp] = sums.map(|sum| sum as i64);
    Some([truth.len() as i64 - positives - predicted + tp, predicted - tp, positives - tp, tp])
}

#[inline(always)]
fn add_stretch<T: Word, const LANES: usize>(
    truth: &[[T; LANES]],
    prediction: &[[T; LANES]],
    read: impl Fn(T) -> T,
    sums: &mut [u64; 3],
) -> Option<()> {
    let [mut positives, mut predicted, mut both, mut seen] = [[T::default(); LANES]; 4];
    let one = T::from(1);
    for (truth, prediction) in truth.iter().zip(prediction) {
        for lane in 0..LANES {
            let (truth, prediction) = (read(truth[lane]), read(prediction[lane]));
            seen[lane] = seen[lane] | truth | prediction;
            let (truth, prediction) = (truth & one, prediction & one);
            positives[lane] = positives[lane] + truth;
            predicted[lane] = predicted[lane] + prediction;
            both[lane] = both[lane] + (truth & prediction);
        }
    }
    for (sum, lanes) in sums.iter_mut().zip([positives, predicted, both]) {
        *sum += lanes.into_iter().map(Into::into).sum::<u64>();
    }
    (seen.into_iter().fold(one, BitOr::bitor) == one).then_some(())
}
