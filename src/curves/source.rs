//! What results read off curves, whether those are listed or still a ranking of their rows.

use std::any::Any;
use std::ops::Range;

use super::{Curves, Point, tied};
use crate::accumulator::{Accumulator, ByClass, Cells, Value};
use crate::axis::Predicts;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Real;
use crate::ranking::{
    AveragePrecision, Group, ROW_BYTES, Ranked, Ranking, Ranks, Sample, Summary, WALK_BYTES,
    each_ranking, rank_each_class,
};
use crate::scan::Inputs;

#[derive(Clone, Copy)]
pub enum Area {
    RocAuc,
    AveragePrecision,
}

/// Each vector has an entry for each group, and each array one for each point of each group.
pub trait Source<V>: Any + Send + Sync {
    /// The rows or the points that are held.
    fn size(&self) -> usize;
    fn totals(&self) -> Result<Vec<ByClass<V>>>;
    /// Where each group's points start, and last their end.
    fn starts(&self) -> Result<Vec<i64>>;
    fn area(&self, area: Area) -> Result<Vec<f64>>;
    fn at(&self, threshold: f64) -> Result<Vec<Cells<V>>>;
    fn write_thresholds(&self, out: &mut [f64]) -> Result<()>;
    fn write_cell(&self, cell: usize, out: &mut [V]) -> Result<()>;
    fn listed(&self) -> Result<Curves<V>>;

    /// The rows above each stretch of a single ranking, and last its totals.
    fn above(&self) -> Result<Vec<ByClass<V>>> {
        Ok(Vec::new())
    }

    /// Does what [`Ranking::regrouped`] does, if this is a single ranking.
    fn regrouped(&self, _: Range<usize>, _: &[u32], _: usize) -> Result<Option<Boxed<V>>> {
        Ok(None)
    }

    /// The sum of these parts, if all are rankings like this one, with their groups in place.
    fn sum_like(&self, _parts: &[&dyn Source<V>]) -> Result<Option<Boxed<V>>> {
        Ok(None)
    }
}

type Boxed<V> = Box<dyn Source<V>>;

/// The curves that have a point at each distinct score.
pub fn exact<A: Accumulator<Value: Ranked>>(
    predicts: &Predicts,
    inputs: &Inputs,
) -> Result<Ranks<Boxed<A::Value>>> {
    fn of<F: Real, A: Accumulator<Value: Ranked>, G: Group>(
        predicts: &Predicts,
        inputs: &Inputs,
    ) -> Result<Ranks<Boxed<A::Value>>> {
        if let Predicts::OneVsRest(..) = predicts {
            let (rankings, groups, negative) = rank_each_class::<F, A, G>(predicts, inputs)?;
            return Ok((Box::new(rankings), groups, negative));
        }
        let sample = Sample::of_column(inputs.prediction)?;
        if let Some((curves, groups, negative)) = tied::count::<F, A, G>(inputs, &sample)? {
            return Ok((Box::new(curves), groups, negative));
        }
        let (ranking, groups, negative) = Ranking::<F, A, G>::new(inputs, &sample)?;
        Ok((Box::new(vec![ranking]), groups, negative))
    }
    match (inputs.has_single_precision_scores(), inputs.keys.is_empty()) {
        (true, true) => of::<f32, A, ()>(predicts, inputs),
        (true, false) => of::<f32, A, u32>(predicts, inputs),
        (false, true) => of::<f64, A, ()>(predicts, inputs),
        (false, false) => of::<f64, A, u32>(predicts, inputs),
    }
}

impl<V: Ranked> Source<V> for Curves<V> {
    fn size(&self) -> usize {
        self.points.len()
    }

    fn totals(&self) -> Result<Vec<ByClass<V>>> {
        memory::copied(&self.totals)
    }

    fn starts(&self) -> Result<Vec<i64>> {
        memory::collect(self.starts.iter().map(|&start| start as i64))
    }

    fn area(&self, area: Area) -> Result<Vec<f64>> {
        memory::collect(self.each().map(|curve| {
            let flagged = curve.points.iter().map(|point| [point.cells[1], point.cells[3]]);
            match area {
                Area::RocAuc => V::RocAuc::of_curve(flagged, curve.totals),
                Area::AveragePrecision => AveragePrecision::of_curve(flagged, curve.totals),
            }
        }))
    }

    fn at(&self, threshold: f64) -> Result<Vec<Cells<V>>> {
        memory::collect(self.each().map(|curve| curve.at(threshold)))
    }

    fn write_thresholds(&self, out: &mut [f64]) -> Result<()> {
        out.iter_mut().zip(&self.points).for_each(|(out, point)| *out = point.threshold);
        Ok(())
    }

    fn write_cell(&self, cell: usize, out: &mut [V]) -> Result<()> {
        out.iter_mut().zip(&self.points).for_each(|(out, point)| *out = point.cells[cell % 4]);
        Ok(())
    }

    fn listed(&self) -> Result<Self> {
        self.map(|cell| cell)
    }
}

/// One ranking, or one of as many rows for each class.
impl<F: Real, A: Accumulator<Value: Ranked>, G: Group> Source<A::Value> for Vec<Ranking<F, A, G>> {
    fn size(&self) -> usize {
        self.iter().map(|ranking| ranking.rows).sum()
    }

    fn totals(&self) -> Result<Vec<ByClass<A::Value>>> {
        memory::collect(self.iter().flat_map(Ranking::totals).map(|totals| totals.map(A::value)))
    }

    fn starts(&self) -> Result<Vec<i64>> {
        let mut end = 0;
        let ends = joined(self, Ranking::lengths)?.into_iter().map(|points| {
            end += points as i64;
            end
        });
        memory::collect([0].into_iter().chain(ends))
    }

    fn area(&self, area: Area) -> Result<Vec<f64>> {
        joined(self, |ranking| match area {
            Area::RocAuc => ranking.summarise::<<A::Value as Ranked>::RocAuc>(),
            Area::AveragePrecision => ranking.summarise::<AveragePrecision>(),
        })
    }

    fn at(&self, threshold: f64) -> Result<Vec<Cells<A::Value>>> {
        joined(self, |ranking| ranking.at(threshold))
    }

    fn write_thresholds(&self, out: &mut [f64]) -> Result<()> {
        write(self, out, |score, _| score.to_f64())
    }

    fn write_cell(&self, cell: usize, out: &mut [A::Value]) -> Result<()> {
        write(self, out, |_, cells| cells[cell % 4].value())
    }

    fn listed(&self) -> Result<Curves<A::Value>> {
        let starts = memory::collect(self.starts()?.into_iter().map(|start| start as usize))?;
        let mut points = memory::repeated(Point::default(), starts[starts.len() - 1])?;
        write(self, &mut points, |score, cells| Point::new(score.to_f64(), cells.map(A::value)))?;
        Curves::new(self.totals()?, starts, points)
    }

    fn above(&self) -> Result<Vec<ByClass<A::Value>>> {
        let above = if let [only] = &self[..] { only.above() } else { &[] };
        memory::collect(above.iter().map(|rows| rows.map(A::value)))
    }

    fn regrouped(
        &self,
        stretches: Range<usize>,
        places: &[u32],
        groups: usize,
    ) -> Result<Option<Boxed<A::Value>>> {
        let [only] = &self[..] else { return Ok(None) };
        Ok(Some(Box::new(vec![only.regrouped(stretches, places, groups)?])))
    }

    fn sum_like(&self, parts: &[&dyn Source<A::Value>]) -> Result<Option<Boxed<A::Value>>> {
        let alike = parts.iter().map_while(|&part| (part as &dyn Any).downcast_ref::<Self>());
        let alike = memory::collect(alike.filter(|part| part.len() == self.len()))?;
        if !G::IS_ONE || alike.len() < parts.len() {
            return Ok(None);
        }
        let mut bytes = 0;
        for class in 0..self.len() {
            let totals = alike.iter().flat_map(|part| part[class].totals()[0]);
            A::Value::checked_total(totals.map(A::value))?;
            bytes = alike.iter().map(|part| part[class].rows * ROW_BYTES).sum();
        }
        let sums = each_ranking(memory::collect(0..self.len())?, bytes, |class| {
            Ranking::joined(&memory::collect(alike.iter().map(|part| &part[class]))?)
        })?;
        let sums = memory::collect(sums.into_iter().flatten())?;
        Ok((sums.len() == self.len()).then(|| Box::new(sums) as Boxed<_>))
    }
}

/// What `work` gives for each ranking, end to end.
fn joined<F: Real, A: Accumulator, G: Group, T: Send>(
    rankings: &[Ranking<F, A, G>],
    work: impl Fn(&Ranking<F, A, G>) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    if let [only] = rankings {
        return work(only);
    }
    let bytes = rankings.first().map_or(0, |first| first.rows * WALK_BYTES);
    memory::collect(each_ranking(memory::collect(rankings)?, bytes, work)?.into_iter().flatten())
}

fn write<F: Real, A: Accumulator, G: Group, T: Send>(
    rankings: &[Ranking<F, A, G>],
    mut out: &mut [T],
    value: impl Fn(F, Cells<A>) -> T + Sync,
) -> Result<()> {
    for ranking in rankings {
        let share = out.split_off_mut(..ranking.points()?);
        let share = share.ok_or(Error::Malformed("a curve's array is too short"))?;
        ranking.write_curves(share, &value)?;
    }
    Ok(())
}
