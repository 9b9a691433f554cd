//! A ranking of its own for each class against the rest, which mostly fits in cache.

use hashbrown::HashMap;

use super::pages::{Buckets, Order, Splitter};
use super::{Group, Ranking, Ranks, Sample, WALK_BYTES};
use crate::accumulator::{Accumulator, whole_total};
use crate::axis::{GroupKeys, Predicts, Softmax, each_class};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Real;
use crate::base::threads::{self, Output};
use crate::column::{Reader, Tiles};
use crate::scan::{Inputs, Scores};

pub fn rank_each_class<F: Real, A: Accumulator, G: Group>(
    predicts: &Predicts,
    inputs: &Inputs,
) -> Result<Ranks<Vec<Ranking<F, A, G>>>> {
    if !G::IS_ONE {
        return Err(Error::Malformed("a score for each class takes no keys"));
    }
    let matrix = inputs.prediction.matrix(predicts.listed().map_or(0, |all| all.end() - 1))?;
    let (mut reader, mut tiles) = (Reader::new(matrix.scores()), Tiles::<F>::new(matrix));
    // Each class samples the same rows.
    let mut softmaxes = HashMap::<usize, Softmax>::new();
    let floors = (0..matrix.classes()).map(|class| {
        let sample = Sample::new(matrix.rows(), |row| {
            let mut score = reader.label(matrix.position(row, class))?.as_float();
            if let (Some(logit), Scores::Logits) = (&mut score, inputs.rules.scores) {
                if !softmaxes.contains_key(&row) {
                    softmaxes.entry(row).or_default().load(tiles.first_of(row..row + 1)?);
                }
                softmaxes[&row].convert(std::slice::from_mut(logit));
            }
            Ok(score)
        })?;
        Ok(sample.floors::<F>())
    });
    let floors = memory::try_collect(floors)?;
    let (parts, findings) = inputs.plan(predicts.row_bytes(), Output::Table)?.fold(
        |rows| {
            let splitters = floors.iter().map(|floors| Splitter::new(floors, rows.len()));
            let (mut splitters, mut batch) = (memory::try_collect(splitters)?, Default::default());
            let met = each_class::<F, A>(predicts, inputs, rows, |rows, _, _| {
                splitters[rows.class].add(rows, &[], &mut batch);
                Ok(())
            })?;
            let parts = splitters.into_iter().map(|each| memory::collect([each.pages.finished()]));
            Ok((memory::try_collect(parts)?, met.findings))
        },
        |(parts, findings), (later, found)| {
            for (parts, mut later) in parts.iter_mut().zip(later) {
                memory::reserve(parts, later.len()).map(|()| parts.append(&mut later))?;
            }
            findings.merge(found)
        },
    )?;
    whole_total(findings.repeats)?;
    let classes = memory::collect(parts.into_iter().zip(floors))?;
    let bytes = if A::COUNTS_ROWS { 0 } else { inputs.rows() * WALK_BYTES };
    let rankings = each_ranking(classes, bytes, |(parts, floors)| {
        Ranking::of(Buckets { parts, floors, order: Order::ByClass }, inputs.rows(), 1)
    })?;
    Ok((rankings, GroupKeys::default(), None))
}

/// Does work that is as long as reading `bytes` on each item: side by side, unless each is long
/// enough for threads of its own.
pub fn each_ranking<T: Send, R: Send>(
    items: Vec<T>,
    bytes: usize,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = threads::worth(bytes.saturating_mul(items.len())) / threads::worth(bytes);
    let mut outputs = memory::collect(items.iter().map(|_| None))?;
    threads::for_each(threads, items.into_iter().zip(&mut outputs), |(), (item, output)| {
        work(item).map(|done| *output = Some(done))
    })?;
    memory::collect(outputs.into_iter().flatten())
}
