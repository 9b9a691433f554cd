//! The entry points that count at many thresholds.

use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::filled;
use super::counting::{by_mass, cell_arrays};
use super::detach_if_long;
use super::inputs::Request;
use super::pins::Pins;
use crate::label::Label;
use crate::mass::Mass;
use crate::number::Real;
use crate::scan::Inputs;
use crate::sweep::{self, Amount, Area, ROW_BYTES, WALK_BYTES};

type Object<'py> = Bound<'py, PyAny>;

/// A cell's type as Python gets it.
trait Cell:
    Amount + Element + for<'py> IntoPyObject<'py> + for<'a, 'py> FromPyObject<'a, 'py, Error = PyErr>
{
    fn pairs<'py>(py: Python<'py>, area: &Area<Self>) -> PyResult<Object<'py>>;
}

impl Cell for i64 {
    fn pairs<'py>(py: Python<'py>, area: &Area<Self>) -> PyResult<Object<'py>> {
        <(_, _, _)>::from(area.pairs).into_bound_py_any(py)
    }
}

impl Cell for f64 {
    fn pairs<'py>(py: Python<'py>, area: &Area<Self>) -> PyResult<Object<'py>> {
        <(_, _, _)>::from(area.pairs.map(Mass::value)).into_bound_py_any(py)
    }
}

/// A ranking of any score type and mass.
trait AnyRanking: Send + Sync {
    fn negative(&self) -> &Option<Label>;
    fn range(&self) -> Option<(f64, f64)>;
    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
    fn thresholds<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
    fn cell<'py>(&self, py: Python<'py>, cell: usize) -> PyResult<Object<'py>>;
    fn pairs<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
}

impl<F: Real + Element, M: Mass<Value: Cell>> AnyRanking for sweep::Ranking<F, M> {
    fn negative(&self) -> &Option<Label> {
        &self.negative
    }

    fn range(&self) -> Option<(f64, f64)> {
        self.range()
    }

    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        <(_, _)>::from(self.totals.map(M::value)).into_bound_py_any(py)
    }

    fn thresholds<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        filled(py, self.distinct(), |out| {
            detach_if_long(py, self.rows * WALK_BYTES, || self.fill(out, |score, _| score))
        })
    }

    fn cell<'py>(&self, py: Python<'py>, cell: usize) -> PyResult<Object<'py>> {
        filled(py, self.distinct(), |out| {
            detach_if_long(py, self.rows * WALK_BYTES, || {
                self.fill(out, |_, cells| cells[cell % 4].value())
            })
        })
    }

    fn pairs<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Cell::pairs(py, &detach_if_long(py, self.rows * WALK_BYTES, || self.area())?)
    }
}

/// Every score in order. Arrays are built from it only when asked for.
#[pyclass(frozen, module = "fourfold._core")]
pub struct Ranking(Box<dyn AnyRanking>);

#[pymethods]
impl Ranking {
    fn score_range(&self) -> Option<(f64, f64)> {
        self.0.range()
    }

    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.totals(py)
    }

    fn thresholds<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.thresholds(py)
    }

    fn cell<'py>(&self, py: Python<'py>, cell: usize) -> PyResult<Object<'py>> {
        self.0.cell(py, cell)
    }

    fn pairs_by_order<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.pairs(py)
    }
}

#[pyfunction]
pub fn rank(request: Request) -> PyResult<(Ranking, Object)> {
    fn run<M: Mass<Value: Cell>>(inputs: &Inputs) -> crate::error::Result<Box<dyn AnyRanking>> {
        Ok(match inputs.prediction.is_single_precision() {
            true => Box::new(sweep::Ranking::<f32, M>::new(inputs)?),
            false => Box::new(sweep::Ranking::<f64, M>::new(inputs)?),
        })
    }
    let kernel = if request.is_weighted() { run::<crate::mass::Sum> } else { run::<i64> };
    let (ranking, objects) = request.run(ROW_BYTES, kernel)?;
    let negative = objects.optional(request.py(), ranking.negative())?;
    Ok((Ranking(ranking), negative))
}

#[pyfunction]
pub fn count_on_grid<'py>(
    request: Request<'py>,
    thresholds: PyReadonlyArray1<f64>,
) -> PyResult<Object<'py>> {
    fn run<'py, M: Mass<Value: Element>>(
        request: &Request<'py>,
        thresholds: &[f64],
    ) -> PyResult<Object<'py>> {
        let py = request.py();
        let (grid, objects) =
            request.run(ROW_BYTES, |inputs| sweep::count_on_grid::<M>(inputs, thresholds))?;
        let cells = cell_arrays(py, grid.steps.len(), grid.cells())?;
        (cells, objects.optional(py, &grid.negative)?).into_bound_py_any(py)
    }
    by_mass!(request, run(&request, thresholds.as_slice()?))
}

/// As `Ranking.pairs_by_order`, from a curve. The rows below its last threshold count as tied.
#[pyfunction]
pub fn pairs_by_order<'py>(
    fp: &Object<'py>,
    tp: &Object<'py>,
    totals: &Object<'py>,
) -> PyResult<Object<'py>> {
    fn run<'py, A: Cell>(
        fp: &Object<'py>,
        tp: &Object<'py>,
        totals: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let (py, totals) = (fp.py(), totals.extract::<[A; 2]>()?);
        let _pins = Pins::of(py, [fp, tp])?;
        let (fp, tp) =
            (fp.cast::<PyArray1<A>>()?.try_readonly()?, tp.cast::<PyArray1<A>>()?.try_readonly()?);
        let (fp, tp) = (fp.as_slice()?, tp.as_slice()?);
        if fp.len() != tp.len() {
            return Err(PyValueError::new_err("a curve's arrays differ in length"));
        }
        let area = detach_if_long(py, fp.len() * WALK_BYTES, || {
            let mut area = Area::new(Default::default(), totals);
            fp.iter().zip(tp).for_each(|(&fp, &tp)| area.step_to([fp, tp]));
            area.step_to(totals);
            area
        });
        A::pairs(py, &area)
    }
    let run = if tp.is_instance_of::<PyArray1<f64>>() { run::<f64> } else { run::<i64> };
    run(fp, tp, totals)
}
