//! A ranking of its own for each class against the rest, which mostly fits in cache.

use hashbrown::HashMap;

use super::partition::{Splitter, bucket_ends, join};
use super::{Group, Ranking, Ranks, SORT_BYTES};
use crate::accumulator::{Accumulator, whole_total};
use crate::axis::{GroupKeys, Predicts, Softmax, each_class};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Real;
use crate::base::threads::{self, Output};
use crate::column::{Reader, Score, Tiles};
use crate::scan::{Inputs, Scores};

pub fn rank<F: Real + Score, A: Accumulator, G: Group>(
    predicts: &Predicts,
    inputs: &Inputs,
) -> Result<Ranks<F, A, G>> {
    if !G::IS_ONE {
        return Err(Error::Malformed("a score for each class takes no keys"));
    }
    let matrix = inputs.prediction.matrix(predicts.listed().map_or(0, |all| all.end() - 1))?;
    let (mut reader, mut tiles) = (Reader::new(matrix.scores()), Tiles::<F>::new(matrix));
    // Each class samples the same rows.
    let mut softmaxes = HashMap::<usize, Softmax>::new();
    let ends = (0..matrix.classes()).map(|class| {
        bucket_ends::<F>(matrix.rows(), |row| {
            let mut score = reader.label(matrix.position(row, class))?.as_float();
            if let (Some(logit), Scores::Logits) = (&mut score, inputs.rules.scores) {
                if !softmaxes.contains_key(&row) {
                    softmaxes.entry(row).or_default().load(tiles.first_of(row..row + 1)?);
                }
                softmaxes[&row].convert(std::slice::from_mut(logit));
            }
            Ok(score.filter(|score| !score.is_nan()))
        })
    });
    let ends = ends.collect::<Result<Vec<_>>>()?;
    let (buckets, findings) = inputs.plan(predicts.row_bytes(), Output::Table)?.fold(
        |rows| {
            let splitters = ends.iter().map(|ends| Splitter::new(ends, rows.len()));
            let (mut splitters, mut places) = (splitters.collect::<Result<Vec<_>>>()?, Vec::new());
            let met = each_class::<F, A>(predicts, inputs, rows, |rows, _, _| {
                splitters[rows.class].add(rows, &[], &mut places)
            })?;
            Ok((memory::collect(splitters.into_iter().map(Splitter::buckets))?, met.findings))
        },
        |(buckets, findings), (later, found)| {
            buckets.iter_mut().zip(later).for_each(|(buckets, later)| join(buckets, later));
            findings.merge(found)
        },
    )?;
    whole_total(findings.repeats)?;
    let rankings = each_ranking(buckets, inputs.rows().saturating_mul(SORT_BYTES), |buckets| {
        Ranking::of(buckets, inputs.rows(), 1, |sorter, pieces| sorter.sort(pieces))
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
