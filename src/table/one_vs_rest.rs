//! Counts a score for each class into a table with a group for each class.

use super::{Block, Occupied, Table};
use crate::accumulator::{Accumulator, whole_total};
use crate::axis::{Codes, Edges, OfClass, Predicts, each_class};
use crate::base::error::Result;
use crate::base::number::Real;
use crate::base::threads::Output;
use crate::column::Score;
use crate::scan::{Inputs, Scores};

pub fn fill<F: Real + Score, A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    grid: &[f64],
) -> Result<Occupied<A>> {
    let classes = predicts.listed().map_or(0, |listed| listed.end() - 1);
    let shape = [classes, 2, grid.len() + 1];
    let kind =
        if inputs.rules.scores == Scores::Logits { F::KIND } else { inputs.prediction.kind() };
    let edges = Edges::<F>::rounded(grid, kind)?;
    let (table, findings) = inputs.plan(predicts.row_bytes(), Output::Table)?.fold(
        |rows| {
            let mut table = Table::<A>::new(rows.len().saturating_mul(classes));
            let (mut groups, mut bins) = (Vec::new(), Vec::new());
            let findings = each_class::<F, A>(predicts, inputs, rows, |rows| {
                let OfClass { class, scores, truth, amounts, skipped } = rows;
                edges.place(scores, &mut bins);
                groups.clear();
                groups.resize(scores.len(), class as u32);
                table.reserve(shape, scores.len())?;
                let (truth, prediction) = (Codes::Flags(truth), Codes::Numbers(&bins));
                let (groups, upcoming) = (&groups[..], Default::default());
                table.add_rows(Block { groups, truth, prediction, amounts, skipped, upcoming })
            })?;
            Ok((table, findings))
        },
        |(table, findings), (other, found)| {
            table.merge(shape, &other, [None; 3], A::add)?;
            findings.merge(found)
        },
    )?;
    whole_total(findings.repeats)?;
    Occupied::of_table(shape, &table)
}
