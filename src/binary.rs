//! Counts the four cells of two classes, in all or for each group.

use std::ops::Range;

use crate::cpu::vectorised;
use crate::error::Result;
use crate::label::{Label, Labels, NO_LABEL};
use crate::mass::{Mass, Sum, add_each};
use crate::memory;
use crate::number::Real;
use crate::pairs::Pairs;
use crate::plain::Cells;
use crate::scan::{BLOCK, Classes, Inputs, POSITIVE, Reals, Scan, Side, merge_negatives, redirect};
use crate::threads::Output;

/// The cost of counting a row, as the bytes of plain memory that take as long.
pub const ROW_BYTES: usize = 2;
pub const GROUPED_ROW_BYTES: usize = 16;

/// The cell of a row that is not counted.
const SKIPPED: u8 = 4;

pub struct Total<M> {
    pub cells: Cells<M>,
    pub negative: Option<Label>,
}

pub struct Grouped<M> {
    /// Sorted by label.
    pub groups: Vec<(Label, Cells<M>)>,
    pub negative: Option<Label>,
}

/// With a threshold the predictions are scores. It must already be rounded to their type.
pub fn count<M: CellSums>(inputs: &Inputs, threshold: Option<f64>) -> Result<Total<M>> {
    let count_part = |rows| {
        let mut cells = Cells::<M>::default();
        let (negative, _) = scan(inputs, threshold, rows, &mut |block| {
            add_each(&mut cells, M::sum_cells(block.cells, block.weights));
            Ok(())
        })?;
        Ok(Total { cells, negative })
    };
    inputs.plan(ROW_BYTES, Output::Cells)?.fold(count_part, |total, other| {
        add_each(&mut total.cells, other.cells);
        merge_negatives(&mut total.negative, other.negative)
    })
}

/// Like [`count`], for each key of `inputs.groups` that has a counted row.
pub fn count_groups<M: Mass>(inputs: &Inputs, threshold: Option<f64>) -> Result<Grouped<M>> {
    let count_part = |rows: Range<usize>| {
        let mut pairs = Pairs::<M>::new(rows.len());
        let (negative, labels) = scan(inputs, threshold, rows, &mut |block| {
            pairs.reserve(block.groups_end, 4)?;
            pairs.add_rows(block.groups, block.cells, block.weights)
        })?;
        Ok((pairs, labels, negative))
    };
    let plan = inputs.plan(GROUPED_ROW_BYTES, Output::Table)?;
    let (pairs, labels, negative) = plan.fold(count_part, |(pairs, labels, negative), other| {
        let codes = labels.absorb(other.1)?;
        pairs.reserve(labels.end(), 4)?;
        other.0.try_each(|group, cell, mass| pairs.add(codes[group as usize], cell, mass))?;
        merge_negatives(negative, other.2)
    })?;
    let mut cells: Vec<Cells<M>> = memory::zeroed(labels.end())?;
    pairs.try_each(|group, cell, mass| {
        cells[group as usize][cell as usize] = mass;
        Ok(())
    })?;
    let mut groups = Vec::new();
    for (code, cells) in (0..).zip(cells) {
        if code != NO_LABEL && cells.iter().any(|cell| cell.has_rows()) {
            memory::push(&mut groups, (labels.get(code).try_clone()?, cells))?;
        }
    }
    groups.sort_unstable_by(|left, right| left.0.order(&right.0));
    Ok(Grouped { groups, negative })
}

struct Block<'b> {
    /// Each row's cell. A skipped row has [`SKIPPED`], or with groups the group [`NO_LABEL`].
    cells: &'b [u8],
    weights: &'b [f64],
    groups: &'b [u32],
    groups_end: usize,
}

type Visit<'v> = &'v mut dyn FnMut(Block) -> Result<()>;

/// Visits each block, and returns the negative label and the groups' labels.
fn scan(
    inputs: &Inputs,
    threshold: Option<f64>,
    rows: Range<usize>,
    visit: Visit,
) -> Result<(Option<Label>, Labels)> {
    let Some(threshold) = threshold else {
        return scan_with(
            inputs,
            rows,
            Classes::new(inputs.prediction),
            visit,
            |truth, labels, cells| {
                vectorised!(find_cells(truth, labels.flags(), |flags| flags & POSITIVE, cells));
            },
        );
    };
    match inputs.prediction.is_single_precision() {
        true => scan_scores(inputs, rows, threshold as f32, visit),
        false => scan_scores(inputs, rows, threshold, visit),
    }
}

fn scan_scores<F: Real>(
    inputs: &Inputs,
    rows: Range<usize>,
    threshold: F,
    visit: Visit,
) -> Result<(Option<Label>, Labels)> {
    scan_with(inputs, rows, Reals::<F>::scores(inputs.prediction), visit, |truth, scores, cells| {
        vectorised!(find_cells(
            truth,
            scores.values(),
            move |score| u8::from(score >= threshold),
            cells
        ));
    })
}

fn scan_with<'a, P: Side>(
    inputs: &'a Inputs<'a>,
    rows: Range<usize>,
    prediction: P,
    visit: Visit,
    find_cells: impl Fn(&[u8], &P, &mut [u8]),
) -> Result<(Option<Label>, Labels)> {
    let mut scan = Scan::new(inputs, rows, Classes::new(inputs.truth), prediction);
    let mut cells = Vec::new();
    while scan.advance()? {
        cells.resize(scan.truth.flags().len(), 0);
        find_cells(scan.truth.flags(), &scan.prediction, &mut cells);
        match &mut scan.groups {
            Some(groups) => groups.discard(&scan.skipped),
            None => redirect(&mut cells, &scan.skipped, SKIPPED),
        }
        let (groups, groups_end) =
            scan.groups.as_ref().map_or((&[][..], 0), |groups| (groups.codes(), groups.end()));
        visit(Block { cells: &cells, weights: scan.weights(), groups, groups_end })?;
    }
    let labels = scan.groups.map(|groups| groups.into_labels());
    Ok((scan.rules.negative, labels.unwrap_or_default()))
}

#[inline(always)]
fn find_cells<P: Copy>(
    truth: &[u8],
    prediction: &[P],
    flagged: impl Fn(P) -> u8,
    cells: &mut [u8],
) {
    for ((cell, &truth), &prediction) in cells.iter_mut().zip(truth).zip(prediction) {
        *cell = (2 * (truth & POSITIVE)) | flagged(prediction);
    }
}

/// Sums one block by cell, in vector form.
pub trait CellSums: Mass {
    fn sum_cells(cells: &[u8], weights: &[f64]) -> Cells<Self>;
}

impl CellSums for i64 {
    fn sum_cells(cells: &[u8], _: &[f64]) -> Cells<Self> {
        vectorised!(count_cells(cells))
    }
}

#[inline(always)]
fn count_cells(cells: &[u8]) -> Cells<i64> {
    const LANES: usize = 64;
    const { assert!(BLOCK / LANES <= u8::MAX as usize) };
    let (vectors, rest) = cells.as_chunks::<LANES>();
    let mut counts = [0; 4];
    for (cell, count) in (0..).zip(&mut counts) {
        let mut lanes = [0u8; LANES];
        for vector in vectors {
            for lane in 0..LANES {
                lanes[lane] += u8::from(vector[lane] == cell);
            }
        }
        let in_rest = rest.iter().fold(0u8, |count, &other| count + u8::from(other == cell));
        *count = i64::from(lanes.into_iter().map(u32::from).sum::<u32>()) + i64::from(in_rest);
    }
    counts
}

impl CellSums for Sum {
    fn sum_cells(cells: &[u8], weights: &[f64]) -> Cells<Self> {
        vectorised!(sum_weights(cells, weights))
    }
}

/// Splits each weight into a coarse part, whose sums are exact, and a small remainder.
///
/// This keeps the accuracy of [`Sum`] without its chain of dependent additions.
#[inline(always)]
fn sum_weights(cells: &[u8], weights: &[f64]) -> Cells<Sum> {
    const LANES: usize = 8;
    // The bits of floats without their sign order as the floats do.
    let heaviest = cells.iter().zip(weights).fold(0, |heaviest, (&cell, weight)| {
        heaviest.max(if cell == SKIPPED { 0 } else { weight.abs().to_bits() })
    });
    let beyond_sum = f64::from_bits(heaviest) * (2 * BLOCK) as f64;
    let shift = if beyond_sum < f64::MAX / 2.0 { beyond_sum } else { 0.0 };

    let (cell_vectors, last_cells) = cells.as_chunks::<LANES>();
    let (weight_vectors, last_weights) = weights.as_chunks::<LANES>();
    let mut sums = Cells::<Sum>::default();
    for (cell, sum) in (0..).zip(&mut sums) {
        let (mut coarse, mut fine) = ([0.0; LANES], [0.0; LANES]);
        for (cells, weights) in cell_vectors.iter().zip(weight_vectors) {
            for lane in 0..LANES {
                let wanted = u64::from(cells[lane] == cell).wrapping_neg();
                let weight = f64::from_bits(weights[lane].to_bits() & wanted);
                let rounded = (weight + shift) - shift;
                coarse[lane] += rounded;
                fine[lane] += weight - rounded;
            }
        }
        coarse.into_iter().chain(fine).for_each(|part| sum.add_row(part));
        for (&other, &weight) in last_cells.iter().zip(last_weights) {
            sum.add_row_if(other == cell, weight);
        }
    }
    sums
}
