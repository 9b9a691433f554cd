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
use crate::scan::Inputs;

pub struct Scanned<S> {
    pub part: S,
    /// For each code that the part gave a group, that group's position among all of them.
    pub positions: Vec<u32>,
}

/// `start` makes a part for that many rows. `add` gets some of them, with the codes of their groups.
pub fn scan_parts<F: Real, A: Accumulator, S: Send>(
    inputs: &Inputs,
    start: impl Fn(usize) -> Result<S> + Sync,
    add: impl Fn(&mut S, OfClass<F, A>, &[u32]) -> Result<()> + Sync,
) -> Result<Ranks<Vec<Scanned<S>>>> {
    let scan_part = |rows: Range<usize>| {
        let (mut part, mut end) = (start(rows.len())?, rows.start);
        let met =
            each_score(&Predicts::TwoClasses, inputs, rows, |block: OfClass<F, A>, groups, _| {
                end += block.scores.len();
                for (rows, batch) in block.batches() {
                    let later = (end + rows.start).min(inputs.rows());
                    prefetch_ahead(inputs.prediction.memory_of(later..later + rows.len()), 0);
                    add(&mut part, batch, groups.get(rows).unwrap_or_default())?;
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
