//! An exact ranking, and the summaries of curves.

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::arrays::{collected, filled};
use super::detach_if_long;
use super::tables::Cell;
use crate::accumulator::{Accumulator, Repeats, Sum};
use crate::axis::GroupKeys;
use crate::base::error::{Error, Result};
use crate::base::label::Label;
use crate::base::memory;
use crate::base::number::Real;
use crate::ranking::{self, AveragePrecision, Group, Ranked, Summary, WALK_BYTES};
use crate::scan::{Amounts, Inputs};

type Object<'py> = Bound<'py, PyAny>;

/// A ranking of any type of score, accumulator and group. `Ranking` in `_core.pyi` describes it.
pub trait AnyRanking: Send + Sync {
    fn rows(&self) -> usize;
    fn extreme(&self) -> f64;
    fn starts(&self) -> Result<Vec<i64>>;
    fn summarise(&self, is_roc: bool) -> Result<Vec<f64>>;
    fn regrouped(&self, places: &[u32], groups: usize) -> Result<Box<dyn AnyRanking>>;
    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
    /// One of the four cells, or else the thresholds.
    fn curves<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        cell: Option<usize>,
    ) -> PyResult<Object<'py>>;
}

impl<F: Real + Element, A: Accumulator<Value: Cell>, G: Group> AnyRanking
    for ranking::Ranking<F, A, G>
{
    fn rows(&self) -> usize {
        self.rows
    }

    fn extreme(&self) -> f64 {
        self.extreme()
    }

    fn starts(&self) -> Result<Vec<i64>> {
        self.starts()
    }

    fn summarise(&self, is_roc: bool) -> Result<Vec<f64>> {
        match is_roc {
            true => self.summarise::<<A::Value as Ranked>::RocAuc>(),
            false => self.summarise::<AveragePrecision>(),
        }
    }

    fn regrouped(&self, places: &[u32], groups: usize) -> Result<Box<dyn AnyRanking>> {
        Ok(Box::new(self.regrouped(places, groups)?))
    }

    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let totals = self.totals();
        collected(py, &[totals.len(), 2], totals.iter().flatten().map(|total| total.value()))
    }

    fn curves<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        cell: Option<usize>,
    ) -> PyResult<Object<'py>> {
        let bytes = self.rows * WALK_BYTES;
        match cell {
            None => filled(py, &[len], |out| {
                detach_if_long(py, bytes, || self.write_curves(out, |score, _| score))
            }),
            Some(cell) => filled(py, &[len], |out| {
                detach_if_long(py, bytes, || {
                    self.write_curves(out, |_, cells| cells[cell % 4].value())
                })
            }),
        }
    }
}

type Outcome = (Box<dyn AnyRanking>, GroupKeys, Option<Label>);

pub fn rank(inputs: &Inputs) -> Result<Outcome> {
    fn of<F: Real + Element, A: Accumulator<Value: Cell>, G: Group>(
        inputs: &Inputs,
    ) -> Result<Outcome> {
        let (ranking, groups, negative) = ranking::Ranking::<F, A, G>::new(inputs)?;
        Ok((Box::new(ranking), groups, negative))
    }
    fn with<A: Accumulator<Value: Cell>>(inputs: &Inputs) -> Result<Outcome> {
        match (inputs.prediction.is_single_precision(), inputs.keys.is_empty()) {
            (true, true) => of::<f32, A, ()>(inputs),
            (false, true) => of::<f64, A, ()>(inputs),
            (true, false) => of::<f32, A, u32>(inputs),
            (false, false) => of::<f64, A, u32>(inputs),
        }
    }
    match inputs.amounts {
        Amounts::Ones => with::<i64>(inputs),
        Amounts::Frequencies(_) => with::<Repeats>(inputs),
        Amounts::Weights(_) => with::<Sum>(inputs),
    }
}

/// Every score in order. Arrays are built from it only when asked for.
#[pyclass(frozen, module = "fourfold._core")]
pub struct Ranking(pub Box<dyn AnyRanking>);

#[pymethods]
impl Ranking {
    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn regrouped(&self, places: PyReadonlyArray1<i64>, groups: usize) -> PyResult<Self> {
        let moves = memory::collect(places.as_slice()?.iter().map(|&place| place as u32))?;
        let bytes = self.0.rows() * WALK_BYTES;
        Ok(Self(detach_if_long(places.py(), bytes, || self.0.regrouped(&moves, groups))?))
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
