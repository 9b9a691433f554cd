//! Counts the four cells of two classes, in all or for each group.

use std::ops::Range;

use crate::cell_sums::{CellSums, SKIPPED};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::label::{Label, Labels, NO_LABEL};
use crate::mass::{Cells, Mass, add_each};
use crate::memory;
use crate::pairs::Pairs;
use crate::scan::{
    Classes, Flagged, Inputs, POSITIVE, Scan, TwoClasses, merge_negatives, redirect,
};
use crate::threads::Output;

/// The cost of counting a row, as the bytes of plain memory that take as long.
pub const ROW_BYTES: usize = 2;
pub const GROUPED_ROW_BYTES: usize = 16;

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
        pairs.absorb(other.0, &codes, &[0, 1, 2, 3])?;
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
    let predicted = inputs.prediction;
    match threshold {
        None => scan_with(inputs, rows, Classes::new(predicted), visit),
        Some(threshold) if predicted.is_single_precision() => {
            scan_with(inputs, rows, Flagged::new(predicted, threshold as f32), visit)
        }
        Some(threshold) => scan_with(inputs, rows, Flagged::new(predicted, threshold), visit),
    }
}

fn scan_with<'a>(
    inputs: &'a Inputs<'a>,
    rows: Range<usize>,
    prediction: impl TwoClasses,
    visit: Visit,
) -> Result<(Option<Label>, Labels)> {
    let mut scan = Scan::new(inputs, rows, Classes::new(inputs.truth), prediction);
    let mut cells = Vec::new();
    while scan.advance()? {
        cells.resize(scan.truth.flags().len(), 0);
        vectorised!(find_cells(scan.truth.flags(), scan.prediction.flags(), &mut cells));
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
fn find_cells(truth: &[u8], prediction: &[u8], cells: &mut [u8]) {
    for ((cell, &truth), &prediction) in cells.iter_mut().zip(truth).zip(prediction) {
        *cell = (2 * (truth & POSITIVE)) | (prediction & POSITIVE);
    }
}
