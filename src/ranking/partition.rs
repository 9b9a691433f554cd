//! The one pass over rows of scores, in which each thread fills something of its own.

use std::ops::Range;

use super::{ROW_BYTES, Ranks};
use crate::accumulator::{Accumulator, whole_total};
use crate::axis::{OfClass, Predicts, each_score};
use crate::base::cpu::prefetch_ahead;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;
use crate::base::threads::Output;
use crate::column::Score;
use crate::scan::Inputs;

/// This many rows at a time stay in the first cache between the passes over them.
const ROWS: usize = 256;

pub struct Scanned<S> {
    pub part: S,
    /// For each code that the part gave a group, that group's position among all of them.
    pub positions: Vec<u32>,
}

/// `start` makes a part for that many rows. `add` gets some of them, with the codes of their groups.
pub fn scan_parts<F: Real + Score, A: Accumulator, S: Send>(
    inputs: &Inputs,
    start: impl Fn(usize) -> Result<S> + Sync,
    add: impl Fn(&mut S, OfClass<F, A>, &[u32]) -> Result<()> + Sync,
) -> Result<Ranks<Vec<Scanned<S>>>> {
    let scan_part = |rows: Range<usize>| {
        let (mut part, mut end) = (start(rows.len())?, rows.start);
        let met =
            each_score(&Predicts::TwoClasses, inputs, rows, |block: OfClass<F, A>, groups, _| {
                let OfClass { class, scores, truth, amounts, skipped } = block;
                end += scores.len();
                for (first, own) in (0..).step_by(ROWS).zip(scores.chunks(ROWS)) {
                    let later = (end + first).min(inputs.rows());
                    prefetch_ahead(inputs.prediction.memory_of(later..later + ROWS), 0);
                    let rows = first..first + own.len();
                    let (truth, amounts) = (&truth[rows.clone()], &amounts[rows.clone()]);
                    let skipped = skipped.get(rows.clone()).unwrap_or_default();
                    let groups = groups.get(rows).unwrap_or_default();
                    add(
                        &mut part,
                        OfClass { class, scores: own, truth, amounts, skipped },
                        groups,
                    )?;
                }
                Ok(())
            })?;
        Ok((vec![Scanned { part, positions: memory::collect(0..met.end() as u32)? }], met))
    };
    let plan = inputs.plan(ROW_BYTES, Output::Table)?;
    let (mut parts, mut met) = plan.fold(scan_part, |(parts, met), (mut later, later_met)| {
        later[0].positions = met.merge(later_met)?;
        parts.append(&mut later);
        Ok(())
    })?;
    whole_total(met.findings.repeats)?;
    let negative = met.findings.negative.take();
    let (keys, positions) = met.sorted()?;
    let codes = parts.iter_mut().flat_map(|part| &mut part.positions);
    codes.for_each(|code| *code = positions[*code as usize]);
    Ok((parts, keys, negative))
}

/// The rows that are not skipped and weigh something, or `None` if that is all of them.
#[inline]
pub fn counted_rows<'r, A: Accumulator>(
    amounts: &[A::Amount],
    skipped: &[u8],
    rows: &'r mut Vec<usize>,
) -> Option<&'r [usize]> {
    let weighs = |&amount: &A::Amount| A::COUNTS_ROWS || amount != A::Amount::default();
    if skipped.is_empty() && amounts.iter().fold(true, |all, amount| all & weighs(amount)) {
        return None;
    }
    rows.resize(amounts.len(), 0);
    let mut len = 0;
    for (row, amount) in amounts.iter().enumerate() {
        rows[len] = row;
        len += usize::from(weighs(amount) & skipped.get(row).is_none_or(|&skipped| skipped == 0));
    }
    Some(&rows[..len])
}
