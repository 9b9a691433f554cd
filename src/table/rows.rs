//! Lists the checked rows in place of counting them, so that two models can be paired.

use std::ops::Range;

use crate::accumulator::whole_total;
use crate::axis::{Codes, GroupKeys, Groups, Predicts};
use crate::base::error::Result;
use crate::base::label::{DROPPED, Label, Labels};
use crate::base::memory;
use crate::base::threads::Output;
use crate::scan::marks::POSITIVE;
use crate::scan::{Findings, Inputs, Reals, Scan, Side};

/// Each vector has an entry for each row, or is empty where the rows have no such thing.
#[derive(Default)]
pub struct Listed {
    /// The truth and the prediction: of two classes, or as positions among `classes`.
    pub flags: [Vec<bool>; 2],
    pub codes: [Vec<u32>; 2],
    /// The scores, or one of the terms of probabilities.
    pub values: Vec<f64>,
    pub frequencies: Vec<i64>,
    pub owners: Vec<u32>,
    pub skipped: Vec<bool>,
    pub groups: GroupKeys,
    pub classes: Option<Vec<Label>>,
    pub negative: Option<Label>,
}

pub fn list_rows(predicts: &Predicts, inputs: &Inputs, term: usize) -> Result<Listed> {
    let plan = inputs.plan(0, Output::Table)?;
    plan.fold(|rows| Part::list(predicts, inputs, rows, term), Part::merge)?
        .finish()
        .and_then(|listed| super::class_rows::with_class_scores(listed, predicts, inputs))
}

struct Part {
    out: Listed,
    rows: usize,
    groups: Groups,
    classes: Option<Labels>,
    findings: Findings,
}

impl Part {
    fn list(predicts: &Predicts, inputs: &Inputs, rows: Range<usize>, term: usize) -> Result<Self> {
        // The first part takes in the others.
        let room = if rows.start == 0 { inputs.rows() } else { rows.len() };
        let ([mut truth, mut prediction], are_scores) =
            (predicts.axes(inputs)?, matches!(predicts, Predicts::Grid(_)));
        let (mut scan, mut scores) = (Scan::new(inputs, rows), Reals::scores(inputs.prediction));
        let (mut out, mut groups, mut rows) = (Listed::default(), Groups::default(), 0);
        while scan.advance(&mut *truth, if are_scores { &mut scores } else { &mut *prediction })? {
            let values = if are_scores { scores.values() } else { prediction.terms()[term % 4] };
            let sides = [&*truth as &dyn Side, &*prediction];
            for (at, side) in sides.iter().take(1 + usize::from(values.is_empty())).enumerate() {
                match side.codes() {
                    Codes::Flags(flags) => {
                        append(&mut out.flags[at], flags.iter().map(|f| f & POSITIVE != 0), room)
                    }
                    Codes::Numbers(codes) => {
                        append(&mut out.codes[at], codes.iter().copied(), room)
                    }
                }?;
            }
            append(&mut out.values, values.iter().copied(), room)?;
            append(&mut out.frequencies, scan.frequencies().iter().copied(), room)?;
            append(&mut out.owners, groups.load(&scan.keys)?.0.iter().copied(), room)?;
            if scan.skipped.contains(&1) {
                memory::resize(&mut out.skipped, rows, false)?;
                append(&mut out.skipped, scan.skipped.iter().map(|&skipped| skipped != 0), 0)?;
            }
            rows += scan.block_rows();
        }
        let (findings, mut classes) = (scan.findings(), None);
        groups.take_labels(scan.keys);
        if let Some((mut labels, predicted)) = truth.into_labels().zip(prediction.into_labels()) {
            renumber(&mut out.codes[1], &labels.absorb(predicted)?);
            classes = Some(labels);
        }
        Ok(Self { out, rows, groups, classes, findings })
    }

    fn merge(&mut self, later: Self) -> Result<()> {
        let (out, mut other) = (&mut self.out, later.out);
        renumber(&mut other.owners, &self.groups.absorb(later.groups)?);
        if let Some((classes, others)) = self.classes.as_mut().zip(later.classes) {
            let codes = classes.absorb(others)?;
            other.codes.iter_mut().for_each(|listed| renumber(listed, &codes));
        }
        for (side, (flags, codes)) in other.flags.into_iter().zip(other.codes).enumerate() {
            append(&mut out.flags[side], flags.into_iter(), 0)?;
            append(&mut out.codes[side], codes.into_iter(), 0)?;
        }
        append(&mut out.values, other.values.into_iter(), 0)?;
        append(&mut out.frequencies, other.frequencies.into_iter(), 0)?;
        append(&mut out.owners, other.owners.into_iter(), 0)?;
        if !other.skipped.is_empty() {
            memory::resize(&mut out.skipped, self.rows, false)?;
            append(&mut out.skipped, other.skipped.into_iter(), 0)?;
        }
        self.rows += later.rows;
        self.findings.merge(later.findings)
    }

    fn finish(self) -> Result<Listed> {
        let Self { mut out, rows, groups, classes, findings } = self;
        whole_total(findings.repeats)?;
        if !out.skipped.is_empty() {
            memory::resize(&mut out.skipped, rows, false)?;
        }
        let occurring = |end, lists: &[Vec<u32>]| {
            let mut occurs: Vec<bool> = memory::zeroed(end)?;
            for (row, &code) in lists.iter().flat_map(|codes| codes.iter().enumerate()) {
                occurs[code as usize] |= out.skipped.get(row) != Some(&true);
            }
            Result::Ok(occurs)
        };
        let occurs = occurring(groups.end(), std::slice::from_ref(&out.owners))?;
        let (sorted, positions) = groups.sorted(&occurs)?;
        renumber(&mut out.owners, &positions);
        if let Some(labels) = classes {
            let occurs = occurring(labels.end(), &out.codes)?;
            let (classes, positions) = labels.sorted(&occurs)?;
            out.codes.iter_mut().for_each(|codes| renumber(codes, &positions));
            out.classes = Some(classes);
        }
        Ok(Listed { groups: sorted, negative: findings.negative, ..out })
    }
}

fn renumber(codes: &mut [u32], to: &[u32]) {
    codes.iter_mut().for_each(|code| *code = to.get(*code as usize).map_or(DROPPED, |&to| to));
}

/// The first block makes `room` for all.
fn append<T>(all: &mut Vec<T>, block: impl ExactSizeIterator<Item = T>, room: usize) -> Result<()> {
    let is_first = all.is_empty() && block.len() > 0;
    memory::reserve(all, block.len().max(if is_first { room } else { 0 }))?;
    all.extend(block);
    Ok(())
}
