//! Counts a score for each class into a table with a group for each class of each group.

use super::{Block, Filled, Occupied, Table};
use crate::accumulator::{Accumulator, whole_total};
use crate::axis::{Codes, Edges, OfClass, Predicts, each_class};
use crate::base::error::Result;
use crate::base::number::Real;
use crate::base::threads::Output;
use crate::scan::{Inputs, Scores};

pub fn fill<F: Real, A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    grid: &[f64],
) -> Result<Filled<A>> {
    let classes = predicts.listed().map_or(0, |listed| listed.end() - 1);
    let shape = |curves| [curves, 2, grid.len() + 1];
    let kind =
        if inputs.rules.scores == Scores::Logits { F::KIND } else { inputs.prediction.kind() };
    let edges = Edges::<F>::rounded(grid, kind)?;
    let (table, met) = inputs.plan(predicts.row_bytes(), Output::Table)?.fold(
        |rows| {
            let mut table = Table::<A>::new(rows.len().saturating_mul(classes));
            let (mut alike, mut bins) = (Vec::new(), Vec::new());
            let met = each_class::<F, A>(predicts, inputs, rows, |rows, curves, end| {
                let OfClass { class, scores, truth, amounts, skipped } = rows;
                edges.place(scores, &mut bins);
                alike.clear();
                alike.resize(scores.len(), class as u32);
                table.reserve(shape(end), scores.len())?;
                let (truth, prediction) = (Codes::Flags(truth), Codes::Numbers(&bins));
                let groups = if curves.is_empty() { &alike } else { curves };
                let upcoming = Default::default();
                table.add_rows(Block { groups, truth, prediction, amounts, skipped, upcoming })
            })?;
            Ok((table, met))
        },
        |(table, met), (other, later)| {
            let codes = met.merge(later)?;
            table.merge(shape(met.end()), &other, [Some(&codes), None, None])
        },
    )?;
    whole_total(met.findings.repeats)?;
    let (groups, positions) = met.sorted()?;
    let curves = if inputs.keys.is_empty() { classes } else { groups.groups() };
    let cells = Occupied::renumbered(shape(curves), table.listed()?, [&positions, &[], &[]]);
    Ok(Filled { groups, ..Filled::of(cells) })
}
