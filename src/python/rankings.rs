//! An exact ranking, and the summaries of curves.

use std::ops::Range;

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::arrays::{collected, filled};
use super::cells::Cell;
use super::detach_if_long;
use crate::accumulator::{Accumulator, Cells, Repeats, Sum};
use crate::axis::{GroupKeys, Predicts};
use crate::base::error::{Error, Result};
use crate::base::label::Label;
use crate::base::memory;
use crate::base::number::Real;
use crate::column::Score;
use crate::ranking::{self, AveragePrecision, Group, Ranked, Summary, WALK_BYTES, each_ranking};
use crate::scan::{Amounts, Inputs};

type Object<'py> = Bound<'py, PyAny>;

/// A ranking of any type of score, accumulator and group. `Ranking` in `_core.pyi` describes it.
pub trait AnyRanking: Send + Sync {
    fn rows(&self) -> usize;
    fn extreme(&self) -> f64;
    fn starts(&self) -> Result<Vec<i64>>;
    fn summarise(&self, is_roc: bool) -> Result<Vec<f64>>;
    fn regrouped(
        &self,
        stretches: Range<usize>,
        places: &[u32],
        groups: usize,
    ) -> Result<Option<Box<dyn AnyRanking>>>;
    fn above<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
    /// One of the four cells, or else the thresholds.
    fn curves<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        cell: Option<usize>,
    ) -> PyResult<Object<'py>>;
}

/// One ranking, or one of as many rows for each class.
impl<F: Real + Element, A: Accumulator<Value: Cell>, G: Group> AnyRanking
    for Vec<ranking::Ranking<F, A, G>>
{
    fn rows(&self) -> usize {
        self.iter().map(|ranking| ranking.rows).sum()
    }

    fn extreme(&self) -> f64 {
        self.iter().map(ranking::Ranking::extreme).fold(0.0, f64::max)
    }

    fn starts(&self) -> Result<Vec<i64>> {
        let mut starts = vec![0];
        for own in each(self, |ranking| ranking.starts())? {
            let first = starts[starts.len() - 1];
            memory::reserve(&mut starts, own.len())?;
            starts.extend(own[1..].iter().map(|end| first + end));
        }
        Ok(starts)
    }

    fn summarise(&self, is_roc: bool) -> Result<Vec<f64>> {
        let summarise = |ranking: &ranking::Ranking<F, A, G>| match is_roc {
            true => ranking.summarise::<<A::Value as Ranked>::RocAuc>(),
            false => ranking.summarise::<AveragePrecision>(),
        };
        match &self[..] {
            [only] => summarise(only),
            _ => memory::collect(each(self, summarise)?.into_iter().flatten()),
        }
    }

    fn above<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let above = self.first().map_or(&[][..], |first| first.above());
        collected(py, &[above.len(), 2], above.iter().flatten().map(|rows| rows.value()))
    }

    fn regrouped(
        &self,
        stretches: Range<usize>,
        places: &[u32],
        groups: usize,
    ) -> Result<Option<Box<dyn AnyRanking>>> {
        let [only] = &self[..] else { return Ok(None) };
        Ok(Some(Box::new(vec![only.regrouped(stretches, places, groups)?])))
    }

    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let totals = self.iter().flat_map(|ranking| ranking.totals());
        collected(py, &[totals.clone().count(), 2], totals.flatten().map(|total| total.value()))
    }

    fn curves<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        cell: Option<usize>,
    ) -> PyResult<Object<'py>> {
        let bytes = self.rows() * WALK_BYTES;
        match cell {
            None => filled(py, &[len], |out| {
                detach_if_long(py, bytes, || write_curves(self, out, |score, _| score))
            }),
            Some(cell) => filled(py, &[len], |out| {
                detach_if_long(py, bytes, || {
                    write_curves(self, out, |_, cells| cells[cell % 4].value())
                })
            }),
        }
    }
}

fn each<F: Real, A: Accumulator, G: Group, R: Send>(
    rankings: &[ranking::Ranking<F, A, G>],
    work: impl Fn(&ranking::Ranking<F, A, G>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let bytes = rankings.first().map_or(0, |first| first.rows * WALK_BYTES);
    each_ranking(memory::collect(rankings)?, bytes, work)
}

fn write_curves<F: Real, A: Accumulator, G: Group, T: Send>(
    rankings: &[ranking::Ranking<F, A, G>],
    mut out: &mut [T],
    value: impl Fn(F, Cells<A>) -> T + Sync,
) -> Result<()> {
    for ranking in rankings {
        let share = out.split_off_mut(..ranking.points()?);
        ranking
            .write_curves(share.ok_or(Error::Malformed("a curve's array is too short"))?, &value)?;
    }
    Ok(())
}

type Outcome = (Box<dyn AnyRanking>, GroupKeys, Option<Label>);

pub fn rank(predicts: &Predicts, inputs: &Inputs) -> Result<Outcome> {
    fn of<F: Real + Element, A: Accumulator<Value: Cell>, G: Group>(
        inputs: &Inputs,
    ) -> Result<Outcome> {
        let (ranking, groups, negative) = ranking::Ranking::<F, A, G>::new(inputs)?;
        Ok((Box::new(vec![ranking]), groups, negative))
    }
    fn typed<F: Real + Score + Element, A: Accumulator<Value: Cell>>(
        predicts: &Predicts,
        inputs: &Inputs,
    ) -> Result<Outcome> {
        match predicts {
            Predicts::OneVsRest(..) => Ok((
                Box::new(ranking::one_vs_rest::<F, A>(predicts, inputs)?),
                GroupKeys::default(),
                None,
            )),
            _ if inputs.keys.is_empty() => of::<F, A, ()>(inputs),
            _ => of::<F, A, u32>(inputs),
        }
    }
    let rank = match (inputs.amounts, inputs.prediction.is_single_precision()) {
        (Amounts::Ones, true) => typed::<f32, i64>,
        (Amounts::Ones, false) => typed::<f64, i64>,
        (Amounts::Frequencies(_), true) => typed::<f32, Repeats>,
        (Amounts::Frequencies(_), false) => typed::<f64, Repeats>,
        (Amounts::Weights(_), true) => typed::<f32, Sum>,
        (Amounts::Weights(_), false) => typed::<f64, Sum>,
    };
    rank(predicts, inputs)
}

/// Every score in order. Arrays are built from it only when asked for.
#[pyclass(frozen, module = "fourfold._core")]
pub struct Ranking(pub Box<dyn AnyRanking>);

#[pymethods]
impl Ranking {
    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn above<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.above(py)
    }

    #[pyo3(signature = (places, groups, first = 0, end = usize::MAX))]
    fn regrouped(
        &self,
        places: PyReadonlyArray1<i64>,
        groups: usize,
        first: usize,
        end: usize,
    ) -> PyResult<Option<Self>> {
        let moves = memory::collect(places.as_slice()?.iter().map(|&place| place as u32))?;
        let bytes = self.0.rows() * WALK_BYTES;
        Ok(detach_if_long(places.py(), bytes, || self.0.regrouped(first..end, &moves, groups))?
            .map(Self))
    }

    fn extreme(&self) -> f64 {
        self.0.extreme()
    }

    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.totals(py)
    }

    fn starts<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let starts = detach_if_long(py, self.0.rows() * WALK_BYTES, || self.0.starts())?;
        collected(py, &[starts.len()], starts)
    }

    fn curves<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        cell: Option<usize>,
    ) -> PyResult<Object<'py>> {
        self.0.curves(py, len, cell)
    }

    fn summarise<'py>(&self, py: Python<'py>, summary: &str) -> PyResult<Object<'py>> {
        let is_roc = summary == "roc_auc";
        let values = detach_if_long(py, self.0.rows() * WALK_BYTES, || self.0.summarise(is_roc))?;
        collected(py, &[values.len()], values)
    }
}

/// As `Ranking.summarise`, from the arrays of curves.
#[pyfunction]
pub fn summarise<'py>(
    summary: &str,
    starts: PyReadonlyArray1<'py, i64>,
    cells: [Object<'py>; 3],
) -> PyResult<Object<'py>> {
    fn run<V: Cell>(is_roc: bool, starts: &[i64], cells: &[Object; 3]) -> PyResult<Vec<f64>> {
        let [fp, tp, totals] = cells
            .each_ref()
            .map(|array| PyResult::Ok(array.cast::<PyArrayDyn<V>>()?.try_readonly()?));
        let (fp, tp, totals) = (fp?, tp?, totals?);
        let (fp, tp, totals) = (fp.as_slice()?, tp.as_slice()?, totals.as_slice()?.as_chunks().0);
        let mut values = memory::with_capacity(totals.len())?;
        for (ends, &totals) in starts.windows(2).zip(totals) {
            let curve = ends[0] as usize..ends[1] as usize;
            let curve = fp.get(curve.clone()).zip(tp.get(curve));
            let (fp, tp) = curve.ok_or(Error::Malformed("a curve lies outside its arrays"))?;
            let flagged = fp.iter().zip(tp).map(|(&fp, &tp)| [fp, tp]);
            values.push(match is_roc {
                true => V::RocAuc::of_curve(flagged, totals),
                false => AveragePrecision::of_curve(flagged, totals),
            });
        }
        Ok(values)
    }
    let run = if cells[0].is_instance_of::<PyArrayDyn<f64>>() { run::<f64> } else { run::<i64> };
    let values = run(summary == "roc_auc", starts.as_slice()?, &cells)?;
    collected(starts.py(), &[values.len()], values)
}
