//! The entry points that give the checked rows back one by one, so that two models can be paired.

use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::inputs::Request;
use crate::memory;
use crate::scan::{Classes, Codes, POSITIVE, Reals, Scan, TwoClasses, redirect};
use crate::threads::Output;

type Object<'py> = Bound<'py, PyAny>;

/// The cost of writing a row out, in bytes of plain memory.
const ROW_BYTES: usize = 16;

/// The labels, and the position among them of each truth and prediction: 0 for a skipped row.
#[pyfunction]
pub fn class_rows(request: Request) -> PyResult<Object> {
    let py = request.py();
    let ((labels, truth, predicted), objects) = request.run(ROW_BYTES, |inputs| {
        inputs.plan(ROW_BYTES, Output::Table)?;
        let rows = inputs.truth.rows();
        let mut truth: Vec<u32> = memory::with_capacity(rows)?;
        let mut predicted: Vec<u32> = memory::with_capacity(rows)?;
        let sides = (Codes::classes(inputs.truth), Codes::classes(inputs.prediction));
        let mut scan = Scan::new(inputs, 0..rows, sides.0, sides.1);
        while scan.advance()? {
            scan.truth.discard(&scan.skipped);
            scan.prediction.discard(&scan.skipped);
            truth.extend_from_slice(scan.truth.codes());
            predicted.extend_from_slice(scan.prediction.codes());
        }
        let mut labels = scan.truth.into_labels();
        let shared = labels.absorb(scan.prediction.into_labels())?;
        predicted.iter_mut().for_each(|code| *code = shared[*code as usize]);
        Ok((labels, truth, predicted))
    })?;
    let labels = objects.list(py, (0..labels.end() as u32).map(|code| labels.get(code)))?;
    (labels, truth.into_pyarray(py), predicted.into_pyarray(py)).into_bound_py_any(py)
}

/// Whether each row is positive, and its score: NaN for a skipped row.
#[pyfunction]
pub fn scored_rows(request: Request) -> PyResult<Object> {
    let py = request.py();
    let ((positive, scores), _) = request.run(ROW_BYTES, |inputs| {
        inputs.plan(ROW_BYTES, Output::Table)?;
        let rows = inputs.truth.rows();
        let mut positive: Vec<bool> = memory::with_capacity(rows)?;
        let mut scores: Vec<f64> = memory::with_capacity(rows)?;
        let sides = (Classes::new(inputs.truth), Reals::<f64>::scores(inputs.prediction));
        let mut scan = Scan::new(inputs, 0..rows, sides.0, sides.1);
        while scan.advance()? {
            let start = scores.len();
            positive.extend(scan.truth.flags().iter().map(|flags| flags & POSITIVE != 0));
            scores.extend_from_slice(scan.prediction.values());
            redirect(&mut scores[start..], &scan.skipped, f64::NAN);
        }
        Ok((positive, scores))
    })?;
    (positive.into_pyarray(py), scores.into_pyarray(py)).into_bound_py_any(py)
}
