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

#[inline(always)]
fn four(cells: ArrayView1<i64>) -> [i64; 4] {
    [cells[0], cells[1], cells[2], cells[3]]
}

#[inline(always)]
fn ratio([tn, fp, fn_, tp]: [i64; 4], (a, b, c, d): Terms) -> f64 {
    let (tn, fp, fn_, tp) = (tn as f64, fp as f64, fn_ as f64, tp as f64);
    (a.0 * tn + b.0 * fp + c.0 * fn_ + d.0 * tp) / (a.1 * tn + b.1 * fp + c.1 * fn_ + d.1 * tp)
}

/// The metric of each column of four cells.
#[pyfunction]
pub fn ratios<'py>(cells: PyReadonlyArray2<'py, i64>, terms: Terms) -> PyResult<Bound<'py, PyAny>> {
    let (py, cells) = (cells.py(), cells.as_array());
    if cells.nrows() != 4 {
        return Err(NOT_FOUR.into());
    }
    collected(py, &[cells.ncols()], cells.columns().into_iter().map(|at| ratio(four(at), terms)))
}

/// The macro average over rows of four cells. It leaves out a 0/0 that has no true rows.
#[pyfunction]
pub fn mean_ratio(cells: PyReadonlyArray2<i64>, terms: Terms) -> PyResult<f64> {
    let (cells, mut sum, mut kept) = (cells.as_array(), 0.0, 0.0);
    if cells.ncols() != 4 {
        return Err(NOT_FOUR.into());
    }
    for row in cells.rows().into_iter().map(four) {
        let value = ratio(row, terms);
        if !value.is_nan() || row[2] > 0 || row[3] > 0 {
            (sum, kept) = (sum + value, kept + 1.0);
        }
    }
    Ok(sum / kept)
}

/// The point of a curve with the best ratio, among those whose other ratios lie within `limits`.
/// Each column of `cells` is a point, and the index -1 flags nothing. Ties go to more true positives.
#[pyfunction]
pub fn best_ratio(
    cells: PyReadonlyArray2<i64>,
    terms: Terms,
    lower_is_better: bool,
    limits: Vec<(Terms, f64, f64)>,
) -> PyResult<Option<isize>> {
    let (cells, sign) = (cells.as_array(), if lower_is_better { -1.0 } else { 1.0 });
    if cells.nrows() != 4 {
        return Err(NOT_FOUR.into());
    }
    let mut points = cells.columns().into_iter().map(four).peekable();
    let nothing = points.peek().map(|&[tn, fp, fn_, tp]| [tn + fp, 0, fn_ + tp, 0]);
    let mut best = ((f64::NEG_INFINITY, 0), None);
    for (index, point) in (-1..).zip(nothing.into_iter().chain(points)) {
        let merit = (sign * ratio(point, terms), point[3]);
        let meets = |&(terms, low, high): &_| (low..=high).contains(&ratio(point, terms));
        if merit > best.0 && limits.iter().all(meets) {
            best = (merit, Some(index));
        }
    }
    Ok(best.1)
}
