//! The entry points that count labels.

use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::arrays::collected;
use super::inputs::Request;
use crate::binary;
use crate::cell_sums::CellSums;
use crate::mass::{Cells, Mass, Sum};

type Object<'py> = Bound<'py, PyAny>;

/// Calls a generic function with the mass that a request needs.
macro_rules! by_mass {
    ($request:expr, $function:ident($($argument:expr),*)) => {
        if $request.is_weighted() {
            $function::<$crate::mass::Sum>($($argument),*)
        } else {
            $function::<i64>($($argument),*)
        }
    };
}
pub(super) use by_mass;

#[pyfunction]
pub fn count<'py>(request: Request<'py>, threshold: Option<f64>) -> PyResult<Object<'py>> {
    fn run<'py, M: CellSums<Value: IntoPyObject<'py>>>(
        request: &Request<'py>,
        threshold: Option<f64>,
    ) -> PyResult<Object<'py>> {
        let py = request.py();
        let (total, objects) =
            request.run(binary::ROW_BYTES, |inputs| binary::count::<M>(inputs, threshold))?;
        let cells: (_, _, _, _) = total.cells.map(M::value).into();
        (cells, objects.optional(py, &total.negative)?).into_bound_py_any(py)
    }
    by_mass!(request, run(&request, threshold))
}

/// One array for each of the four cells.
pub fn cell_arrays<'py, M: Mass<Value: Element>>(
    py: Python<'py>,
    len: usize,
    rows: impl Iterator<Item = Cells<M>> + Clone,
) -> PyResult<Object<'py>> {
    let array = |cell: usize| collected(py, len, rows.clone().map(|cells| cells[cell].value()));
    (array(0)?, array(1)?, array(2)?, array(3)?).into_bound_py_any(py)
}

#[pyfunction]
pub fn count_groups<'py>(request: Request<'py>, threshold: Option<f64>) -> PyResult<Object<'py>> {
    fn run<'py, M: Mass<Value: Element>>(
        request: &Request<'py>,
        threshold: Option<f64>,
    ) -> PyResult<Object<'py>> {
        let py = request.py();
        let (grouped, objects) = request.run(binary::GROUPED_ROW_BYTES, |inputs| {
            binary::count_groups::<M>(inputs, threshold)
        })?;
        let groups = grouped.groups.iter();
        let labels = objects.list(py, groups.clone().map(|group| &group.0))?;
        let cells = cell_arrays(py, groups.len(), groups.map(|group| group.1))?;
        (labels, cells, objects.optional(py, &grouped.negative)?).into_bound_py_any(py)
    }
    by_mass!(request, run(&request, threshold))
}

#[pyfunction]
pub fn confusion(request: Request) -> PyResult<Object> {
    fn run<'py, M: Mass<Value: Element>>(request: &Request<'py>) -> PyResult<Object<'py>> {
        let py = request.py();
        let (matrix, objects) =
            request.run(crate::confusion::ROW_BYTES, crate::confusion::count::<M>)?;
        let labels = objects.list(py, matrix.labels.iter())?;
        let [truth, predicted] = [matrix.truth, matrix.predicted].map(|side| side.into_pyarray(py));
        (labels, truth, predicted, matrix.counts.into_pyarray(py)).into_bound_py_any(py)
    }
    by_mass!(request, run(&request))
}

#[pyfunction]
pub fn per_class<'py>(
    classes: usize,
    truth: PyReadonlyArray1<i64>,
    predicted: PyReadonlyArray1<i64>,
    counts: &Object<'py>,
) -> PyResult<Object<'py>> {
    fn run<'py, M: Mass<Value: Element>>(
        classes: usize,
        truth: &[i64],
        predicted: &[i64],
        counts: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let values = counts.cast::<PyArray1<M::Value>>()?.try_readonly()?;
        let pairs = truth.iter().zip(predicted).zip(values.as_slice()?);
        let pairs = pairs.map(|((&truth, &predicted), &count)| {
            (truth as usize, predicted as usize, M::from_value(count))
        });
        let cells = crate::confusion::per_class(classes, pairs)?;
        cell_arrays(counts.py(), classes, cells.iter().copied())
    }
    let run = if counts.is_instance_of::<PyArray1<f64>>() { run::<Sum> } else { run::<i64> };
    run(classes, truth.as_slice()?, predicted.as_slice()?, counts)
}
