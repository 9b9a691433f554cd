//! The beta distribution, which gives the binomial's tails and its exact interval.

use cdflib::special::try_beta_inc;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The chances that a Beta(a, b) lies below `x` and above it, each accurate however small.
#[pyfunction]
pub fn beta_tails(a: f64, b: f64, x: f64) -> PyResult<(f64, f64)> {
    if !(a.is_finite() && b.is_finite() && x.is_finite()) {
        return Err(PyValueError::new_err("a, b and x must be finite"));
    }
    try_beta_inc(a, b, x, 1.0 - x).map_err(|error| PyValueError::new_err(error.to_string()))
}
