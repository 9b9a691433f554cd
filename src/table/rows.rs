//! Lists the checked rows in place of counting them, so that two models can be paired.

use crate::accumulator::whole_total;
use crate::axis::{Codes, GroupKeys, Groups, Predicts};
use crate::base::error::Result;
use crate::base::label::{DROPPED, Label};
use crate::base::memory;
use crate::base::threads::Output;
use crate::scan::marks::POSITIVE;
use crate::scan::{Inputs, Reals, Scan, Side};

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
    inputs.plan(0, Output::Table)?;
    let (rows, are_scores) = (inputs.rows(), matches!(predicts, Predicts::Grid(_)));
    let [mut truth, mut prediction] = predicts.axes(inputs)?;
    let (mut scan, mut scores) = (Scan::new(inputs, 0..rows), Reals::scores(inputs.prediction));
    let (mut out, mut groups, mut start) = (Listed::default(), Groups::default(), 0);
    while scan.advance(&mut *truth, if are_scores { &mut scores } else { &mut *prediction })? {
        let values = if are_scores { scores.values() } else { prediction.terms()[term % 4] };
        let sides = [&*truth as &dyn Side, &*prediction];
        for (at, side) in sides.into_iter().take(1 + usize::from(values.is_empty())).enumerate() {
            match side.codes() {
                Codes::Flags(flags) => {
                    append(&mut out.flags[at], flags.iter().map(|flag| flag & POSITIVE != 0), rows)
                }
                Codes::Numbers(codes) => append(&mut out.codes[at], codes.iter().copied(), rows),
            }?;
        }
        append(&mut out.values, values.iter().copied(), rows)?;
        append(&mut out.frequencies, scan.frequencies().iter().copied(), rows)?;
        append(&mut out.owners, groups.load(&scan.keys)?.0.iter().copied(), rows)?;
        if scan.skipped.contains(&1) {
            memory::resize(&mut out.skipped, rows, false)?;
            let pairs = out.skipped[start..].iter_mut().zip(&scan.skipped);
            pairs.for_each(|(out, &skipped)| *out = skipped != 0);
        }
        start += scan.block_rows();
    }
    let findings = scan.findings();
    whole_total(findings.repeats)?;
    groups.take_labels(scan.keys);
    let occurring = |end, lists: &[Vec<u32>]| {
        let mut occurs: Vec<bool> = memory::zeroed(end)?;
        for (row, &code) in lists.iter().flat_map(|codes| codes.iter().enumerate()) {
            occurs[code as usize] |= out.skipped.get(row) != Some(&true);
        }
        Result::Ok(occurs)
    };
    let renumber = |codes: &mut [u32], to: &[u32]| {
        codes.iter_mut().for_each(|code| *code = to.get(*code as usize).map_or(DROPPED, |&to| to));
    };
    let occurs = occurring(groups.end(), std::slice::from_ref(&out.owners))?;
    let (sorted, positions) = groups.sorted(&occurs)?;
    renumber(&mut out.owners, &positions);
    if let Some((mut labels, predicted)) = truth.into_labels().zip(prediction.into_labels()) {
        renumber(&mut out.codes[1], &labels.absorb(predicted)?);
        let occurs = occurring(labels.end(), &out.codes)?;
        let (classes, positions) = labels.sorted(&occurs)?;
        out.codes.iter_mut().for_each(|codes| renumber(codes, &positions));
        out.classes = Some(classes);
    }
    Ok(Listed { groups: sorted, negative: findings.negative, ..out })
}

fn append<T>(all: &mut Vec<T>, block: impl ExactSizeIterator<Item = T>, rows: usize) -> Result<()> {
    if all.is_empty() && block.len() > 0 {
        memory::reserve(all, rows)?;
    }
    all.extend(block);
    Ok(())
}
