//! Where each row stands among the rows of the other class, which is what DeLong's variance needs.

use std::hint::select_unpredictable;

use super::entry::Entry;
use super::pages::{Buckets, Order, Splitter};
use super::sample::Sample;
use super::sort::{Keyed, Sorter};
use crate::axis::OfClass;
use crate::base::cpu::{prefetch_to_write, vectorised};
use crate::base::error::{Error, Result};
use crate::scan::BLOCK;

/// Writes, for each row, twice the rows of the other class that score higher, and once those that
/// tie. With no `frequencies`, each row counts once.
pub fn placements(
    positive: &[bool],
    scores: &[f64],
    frequencies: &[i64],
    out: &mut [f64],
) -> Result<()> {
    let rows = u32::try_from(scores.len()).or(Err(Error::OutOfMemory))? as usize;
    if positive.len() != rows || out.len() != rows || ![0, rows].contains(&frequencies.len()) {
        return Err(Error::Malformed("the inputs differ in length"));
    }
    let floors = Sample::new(rows, |row| Ok(Some(scores[row])))?.floors();
    let (mut splitter, mut batch) =
        (Splitter::<f64, i64, u32>::new(&floors, rows)?, Default::default());
    let (mut positions, amounts) = (Vec::new(), &[(); BLOCK][..]);
    for (start, scores) in (0..).step_by(BLOCK).zip(scores.chunks(BLOCK)) {
        // A row's own position rides where its group would.
        positions.clear();
        positions.extend(start as u32..(start + scores.len()) as u32);
        let truth = bytemuck::cast_slice(&positive[start..]);
        let block = OfClass { class: 1, scores, truth, amounts, skipped: &[] };
        splitter.add(block, &positions, &mut batch);
    }
    let (mut sorter, mut reached) = (Sorter::default(), [0i64; 2]);
    let buckets = Buckets { parts: vec![splitter.pages], floors, order: Order::ByClass };
    for bucket in 0..buckets.floors.len() {
        let sorted = sorter.sorted(buckets.pile(2 * bucket).chain(buckets.pile(2 * bucket + 1)))?;
        let (mut first, mut above) = (0, reached);
        for (at, row) in sorted.iter().enumerate() {
            if let Some(later) = sorted.get(at + 24) {
                prefetch_to_write(out.as_ptr().wrapping_add(later.group as usize));
            }
            let repeats = frequencies.get(row.group as usize).copied().unwrap_or(1);
            let positives = repeats * (row.key() & 1) as i64;
            reached = [reached[0] + (repeats - positives), reached[1] + positives];
            if sorted.get(at + 1).is_none_or(|next| next.key() >> 1 != row.key() >> 1) {
                let mut place = |row: &Entry<f64, i64, u32>| {
                    let other = |[negatives, positives]: [i64; 2]| {
                        select_unpredictable(row.key() & 1 == 0, positives, negatives) as f64
                    };
                    out[row.group as usize] = other(above) + other(reached);
                };
                place(row);
                if first < at {
                    sorted[first..at].iter().for_each(place);
                }
                (first, above) = (at + 1, reached);
            }
        }
    }
    Ok(())
}

/// Gives each class the sums of its rows' `first` and `second`, and the variance of their difference.
pub fn spreads(
    positive: &[bool],
    [first, second]: [&[f64]; 2],
    frequencies: &[i64],
) -> [[f64; 3]; 2] {
    let gap = |row: usize| first[row] - second.get(row).unwrap_or(&0.0);
    // The differences are measured from one that occurs, so equal ones have a variance of exactly 0.
    let origins =
        [false, true].map(|class| positive.iter().position(|&own| own == class).map_or(0.0, gap));
    let classes: &[u8] = bytemuck::cast_slice(positive);
    vectorised!(class_sums(classes, first, second, frequencies, origins)).map(|sums| {
        let [first, second, offsets, squares, rows]: [f64; 5] = sums.map(|sum| sum.iter().sum());
        [first, second, (squares / rows - (offsets / rows).powi(2)).max(0.0)]
    })
}

const LANES: usize = 8;

#[inline(always)]
fn class_sums(
    classes: &[u8],
    first: &[f64],
    second: &[f64],
    frequencies: &[i64],
    origins: [f64; 2],
) -> [[[f64; LANES]; 5]; 2] {
    let mut sums = [[[0.0; LANES]; 5]; 2];
    for start in (0..classes.len()).step_by(LANES) {
        // Past the end, a lane is of neither class.
        let (classes, repeats) = (lanes(classes, start, 2), lanes(frequencies, start, 1));
        let (first, second) = (lanes(first, start, 0.0), lanes(second, start, 0.0));
        for (class, sums) in sums.iter_mut().enumerate() {
            for lane in 0..LANES {
                let is_own = usize::from(classes[lane]) == class;
                let rows = select_unpredictable(is_own, repeats[lane] as f64, 0.0);
                let offset = first[lane] - second[lane] - origins[class];
                let terms = [first[lane], second[lane], offset, offset * offset, 1.0];
                (0..5).for_each(|at| sums[at][lane] += rows * terms[at]);
            }
        }
    }
    sums
}

#[inline(always)]
fn lanes<T: Copy>(values: &[T], start: usize, absent: T) -> [T; LANES] {
    let rest = values.get(start..).unwrap_or_default();
    match rest.first_chunk() {
        Some(&whole) => whole,
        None if rest.is_empty() => [absent; LANES],
        None => std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(absent)),
    }
}
