//! Turns the kernels' errors into exceptions.

use pyo3::exceptions::{PyException, PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::accumulator::{Value, whole_total};
use crate::base::error::Error;

pyo3::create_exception!(
    fourfold._core,
    Fault,
    PyException,
    "A row breaks a rule. Holds the input's position, the row, its value and the negative label."
);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory => PyMemoryError::new_err(
                "there is not enough memory for this count; count in batches and add the results, \
                 or give a sweep thresholds=",
            ),
            Error::TooManyRows(rows) => PyValueError::new_err(format!(
                "a total of {rows} rows is past the limit of 2**63 - 1; count them in parts, or pass \
                 frequency as sample_weight"
            )),
            Error::TooMuchWeight => PyValueError::new_err(
                "the weights add up to more than 1e+300; divide sample_weight by a constant, which \
                 changes no metric",
            ),
            Error::Malformed(what) => {
                PyValueError::new_err(format!("the input is damaged: {what}"))
            }
            Error::Foreign(cause) => match cause.downcast::<Self>() {
                Ok(raised) => *raised,
                Err(other) => PyValueError::new_err(other.to_string()),
            },
            // `Sources::run` words faults, so these arise only when the rows change meanwhile.
            Error::Fault(_) | Error::PartsDisagree => {
                PyValueError::new_err("the input changed while it was being counted")
            }
        }
    }
}

impl From<PyErr> for Error {
    fn from(raised: PyErr) -> Self {
        Self::Foreign(Box::new(raised))
    }
}

/// Refuses a number of rows, or their weight, that a result cannot hold.
#[pyfunction]
pub fn check_total(total: &Bound<PyAny>) -> PyResult<()> {
    match total.cast::<pyo3::types::PyFloat>() {
        Ok(weight) => f64::checked_total([weight.value()].into_iter()).map(drop)?,
        Err(_) => whole_total(total.extract().unwrap_or(u128::MAX)).map(drop)?,
    }
    Ok(())
}
