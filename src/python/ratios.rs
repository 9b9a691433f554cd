//! Evaluates the metrics that are one sum of whole cells over another, such as recall or F1.
//!
//! Python derives the terms from each metric's formula. NumPy would need a call for each of them.

use numpy::PyReadonlyArray2;
use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;

use super::arrays::collected;
use crate::base::error::Error;

/// What tn, fp, fn and tp each add to the numerator and to the denominator.
type Terms = ((f64, f64), (f64, f64), (f64, f64), (f64, f64));

const NOT_FOUR: Error = Error::Malformed("a metric takes four cells");

fn ratio(cells: ArrayView1<i64>, terms: Terms) -> f64 {
    let (mut numerator, mut denominator) = (0.0, 0.0);
    for (at, (above, below)) in <[_; 4]>::from(terms).into_iter().enumerate() {
        numerator += above * cells[at] as f64;
        denominator += below * cells[at] as f64;
    }
    numerator / denominator
}

/// The metric of each column of four cells.
#[pyfunction]
pub fn ratios<'py>(cells: PyReadonlyArray2<'py, i64>, terms: Terms) -> PyResult<Bound<'py, PyAny>> {
    let (py, cells) = (cells.py(), cells.as_array());
    if cells.nrows() != 4 {
        return Err(NOT_FOUR.into());
    }
    collected(py, &[cells.ncols()], cells.columns().into_iter().map(|four| ratio(four, terms)))
}

/// The macro average over rows of four cells. It leaves out a 0/0 that has no true rows.
#[pyfunction]
pub fn mean_ratio(cells: PyReadonlyArray2<i64>, terms: Terms) -> PyResult<f64> {
    let (cells, mut sum, mut kept) = (cells.as_array(), 0.0, 0.0);
    if cells.ncols() != 4 {
        return Err(NOT_FOUR.into());
    }
    for four in cells.rows() {
        let value = ratio(four, terms);
        if !value.is_nan() || four[2] > 0 || four[3] > 0 {
            (sum, kept) = (sum + value, kept + 1.0);
        }
    }
    Ok(sum / kept)
}
