//! Counts rows into a table: each thread a part of its own, which are merged in the rows' order.

use std::ops::Range;

use super::{Block, Index, Occupied, Table, one_vs_rest};
use crate::accumulator::{Accumulator, Cells, Repeats, SKIPPED, whole_total};
use crate::axis::{Codes, GroupKeys, Groups, Predicts};
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::label::{Label, Labels};
use crate::base::memory;
use crate::base::threads::{Output, Plan};
use crate::column::{Column, Reader, likely_distinct};
use crate::fast;
use crate::scan::marks::POSITIVE;
use crate::scan::{BLOCK, Findings, Inputs, Scan, redirect};

/// What a key adds to the cost of a row, as the bytes of plain memory that take as long.
const KEY_BYTES: usize = 16;

pub struct Filled<A> {
    pub cells: Occupied<A>,
    pub groups: GroupKeys,
    /// The sorted classes of both axes, if they were found in the rows.
    pub classes: Option<Vec<Label>>,
    /// With two classes, the negative label that was given or met.
    pub negative: Option<Label>,
}

impl<A> Filled<A> {
    /// Cells whose axes need no labels.
    pub fn of(cells: Occupied<A>) -> Self {
        Self { cells, groups: GroupKeys::default(), classes: None, negative: None }
    }
}

/// The columns of two row-major matrices as groups, if a plain kernel takes them.
pub fn fill_columns<A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    columns: usize,
) -> Option<Result<Filled<A>>> {
    let cells = fast::cells_of_columns(predicts, inputs, columns)?;
    Some(Occupied::of_fours(cells).and_then(|cells| {
        let labels = memory::collect((0..columns).map(|column| Label::Int(column as i128)))?;
        let cells = cells.map(|_, rows| A::from_count(rows))?;
        Ok(Filled { groups: GroupKeys::of_one(labels), ..Filled::of(cells) })
    }))
}

pub fn fill<A: Accumulator>(predicts: &Predicts, inputs: &Inputs) -> Result<Filled<A>> {
    if let Some(counts) = fast::four_cells(predicts, inputs) {
        // A score below the threshold is no label.
        let with_zero = if matches!(predicts, Predicts::TwoClasses) { 3 } else { 2 };
        let met = counts[..with_zero].iter().any(|&rows| rows != 0).then_some(Label::Int(0));
        let negative = inputs.rules.negative.clone().or(met);
        return Ok(Filled { negative, ..Filled::of(Occupied::of_four(counts.map(A::from_count))) });
    }
    if let Predicts::OneVsRest(_, grid) = predicts {
        return match inputs.has_single_precision_scores() {
            true => one_vs_rest::fill::<f32, A>(predicts, inputs, grid),
            false => one_vs_rest::fill::<f64, A>(predicts, inputs, grid),
        };
    }
    if let Some(filled) = fill_runs(predicts, inputs)? {
        let Filled { cells, groups, classes, negative } = filled;
        let cells = cells.map(|_, rows| A::from_count(rows.value()))?;
        return Ok(Filled { cells, groups, classes, negative });
    }
    let row_bytes = predicts.row_bytes() + KEY_BYTES * inputs.keys.len();
    let mut plan = inputs.plan(row_bytes, Output::Table)?;
    if plan.may_split() && inputs.rows() > 0 {
        let sampled = || likely_labels(inputs.truth).map(|labels| [labels; 2]);
        let [height, width] = predicts.lengths().map_or_else(sampled, Ok)?;
        plan = match predicts {
            _ if inputs.keys.is_empty() && height.saturating_mul(width) <= 1024 => {
                inputs.plan(row_bytes, Output::Cells)?
            }
            Predicts::Probabilities(_) => inputs.plan(row_bytes, Output::WeightedTable)?,
            // Each thread would find every label again, which costs more than it saves.
            Predicts::Classes(None) if height > 20_000 => Plan::serial(inputs.rows()),
            _ => plan,
        };
    }
    plan.fold(|rows| Part::count(predicts, inputs, rows), Part::merge)?.finish()
}

/// `None` unless the rows are labels in runs. It is also left to the scan to name a faulty row.
fn fill_runs(predicts: &Predicts, inputs: &Inputs) -> Result<Option<Filled<Repeats>>> {
    let has_labels = matches!(predicts, Predicts::Classes(_) | Predicts::ClassesOrOther(_));
    let Some(runs) = has_labels.then(|| fast::Runs::new(inputs)).flatten() else { return Ok(None) };
    let count = |rows| {
        let mut sum = None::<Part<Repeats>>;
        runs.each(rows, |batch| {
            let part = Part::count(predicts, batch, 0..batch.rows())?;
            match &mut sum {
                Some(sum) => sum.merge(part)?,
                None => sum = Some(part),
            }
            Ok(())
        })?;
        sum.ok_or(Error::PartsDisagree)
    };
    match inputs.plan(2, Output::Table)?.fold_parts(count, Part::merge) {
        Err(Error::Fault(_) | Error::PartsDisagree) => Ok(None),
        sum => sum?.finish().map(Some),
    }
}

/// Estimates the labels from rows at the start and further on, since the rows may be sorted.
fn likely_labels(column: &Column) -> Result<usize> {
    let mut reader = Reader::new(column);
    reader.load_codes(0..column.chunk_end(0).min(1024))?;
    let at_first = likely_distinct(reader.codes());
    let later = (0..64).map(|step| reader.label(column.rows() / 64 * step));
    let mut labels = Labels::default();
    for label in later {
        labels.intern(label?)?;
    }
    Ok(at_first.max(labels.end() - 1))
}

struct Part<A> {
    table: Table<A>,
    groups: Groups,
    /// The lengths of the truth's and the prediction's axis, and their labels if they were found.
    lengths: [usize; 2],
    classes: Option<[Labels; 2]>,
    findings: Findings,
}

impl<A: Accumulator> Part<A> {
    fn count(predicts: &Predicts, inputs: &Inputs, rows: Range<usize>) -> Result<Self> {
        let (mut table, mut groups) = (Table::<A>::new(rows.len()), Groups::default());
        let [mut truth, mut prediction] = predicts.axes(inputs)?;
        let (mut scan, mut cells, mut room) = (Scan::new(inputs, rows), Vec::new(), Vec::new());
        // With probabilities the outcome is one of a cell's sums, so the truth splits no cell.
        let splits = !matches!(predicts, Predicts::Probabilities(_));
        // The terms of a whole block of probabilities would not fit the first cache.
        scan.most_rows = if splits { BLOCK } else { BLOCK / 8 };
        let lengths = |truth, prediction| [if splits { truth } else { 1 }, prediction];
        while scan.advance(&mut *truth, &mut *prediction)? {
            let (codes, end) = groups.load(&scan.keys)?;
            let amounts = A::amounts_with(&scan, prediction.terms(), &mut room);
            let ([height, width], skipped) =
                (lengths(truth.end(), prediction.end()), &scan.skipped);
            table.reserve([end, height, width], scan.block_rows())?;
            let alike = Codes::Flags(&[0; BLOCK][..scan.block_rows()]);
            match (if splits { truth.codes() } else { alike }, prediction.codes()) {
                (Codes::Flags(truth), Codes::Flags(prediction)) if codes.is_empty() => {
                    cells.resize(truth.len(), 0);
                    vectorised!(find_cells(truth, prediction, &mut cells));
                    redirect(&mut cells, skipped, SKIPPED);
                    for (index, cell) in indexed(A::sum_cells(&cells, amounts)) {
                        table.cell(index).add(cell);
                    }
                }
                (truth, prediction) => {
                    let columns =
                        [Some(inputs.truth), Some(inputs.prediction), inputs.keys.first()];
                    let upcoming = columns.map(|each| {
                        each.map_or(&[][..], |column| column.memory_of(scan.upcoming()))
                    });
                    table.add_rows(Block {
                        groups: codes,
                        truth,
                        prediction,
                        amounts,
                        skipped,
                        upcoming,
                    })?
                }
            }
        }
        let (findings, lengths) = (scan.findings(), lengths(truth.end(), prediction.end()));
        groups.take_labels(scan.keys);
        let classes = truth.into_labels().zip(prediction.into_labels()).map(Into::into);
        Ok(Self { table, groups, lengths, classes, findings })
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        let groups = self.groups.absorb(other.groups)?;
        let mut classes = [None, None];
        if let (Some(own), Some(others)) = (&mut self.classes, other.classes) {
            for (axis, others) in others.into_iter().enumerate() {
                classes[axis] = Some(own[axis].absorb(others)?);
                self.lengths[axis] = own[axis].end();
            }
        }
        let shape = [self.groups.end(), self.lengths[0], self.lengths[1]];
        let moves = [Some(&groups[..]), classes[0].as_deref(), classes[1].as_deref()];
        self.table.merge(shape, &other.table, moves)?;
        self.findings.merge(other.findings)
    }

    /// Keeps the groups and the classes that have rows, and sorts them.
    fn finish(self) -> Result<Filled<A>> {
        whole_total(self.findings.repeats)?;
        let mut cells = memory::with_capacity(self.table.most_cells())?;
        let found = self.classes.as_ref().map_or([0; 2], |all| all.each_ref().map(Labels::end));
        let keyed = if self.groups.has_keys() { self.groups.end() } else { 0 };
        let mut occurs: [Vec<bool>; 3] =
            [memory::zeroed(keyed)?, memory::zeroed(found[0])?, memory::zeroed(found[1])?];
        self.table.each(|index, cell| {
            cells.push((index, cell));
            for (occurs, position) in occurs.iter_mut().zip(index) {
                occurs.get_mut(position as usize).into_iter().for_each(|occurs| *occurs = true);
            }
        });
        drop(self.table);
        let [of_groups, mut of_classes, of_predictions] = occurs;
        let (mut groups, mut moves) = (GroupKeys::default(), [None, None, None]);
        if self.groups.has_keys() {
            let (sorted, positions) = self.groups.sorted(&of_groups)?;
            (groups, moves[0]) = (sorted, Some(positions));
        }
        let (mut lengths, mut classes) = (self.lengths, None);
        if let Some([mut labels, predicted]) = self.classes {
            let mut shared = labels.absorb(predicted)?;
            memory::resize(&mut of_classes, labels.end(), false)?;
            for (&code, occurs) in shared.iter().zip(of_predictions) {
                of_classes[code as usize] |= occurs;
            }
            let (sorted, positions) = labels.sorted(&of_classes)?;
            shared.iter_mut().for_each(|code| *code = positions[*code as usize]);
            (moves[1], moves[2]) = (Some(positions), Some(shared));
            (lengths, classes) = ([sorted.len(); 2], Some(sorted));
        }
        let shape = [groups.groups(), lengths[0], lengths[1]];
        let moves = moves.each_ref().map(|moves| moves.as_deref().unwrap_or_default());
        let cells = Occupied::renumbered(shape, cells, moves);
        Ok(Filled { cells, groups, classes, negative: self.findings.negative })
    }
}

pub(super) fn indexed<A>(cells: Cells<A>) -> impl Iterator<Item = (Index, A)> {
    [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1]].into_iter().zip(cells)
}

#[inline(always)]
fn find_cells(truth: &[u8], prediction: &[u8], cells: &mut [u8]) {
    for ((cell, &truth), &prediction) in cells.iter_mut().zip(truth).zip(prediction) {
        *cell = (2 * (truth & POSITIVE)) | (prediction & POSITIVE);
    }
}
