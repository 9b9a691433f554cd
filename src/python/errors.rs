//! Turns the kernels' errors into exceptions.

use pyo3::exceptions::{PyException, PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::error::Error;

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
            Error::Malformed(what) => {
                PyValueError::new_err(format!("the input is damaged: {what}"))
            }
            Error::Foreign(cause) => match cause.downcast::<Self>() {
                Ok(raised) => *raised,
                Err(other) => PyValueError::new_err(other.to_string()),
            },
            // `Request::run` words faults, so these arise only when the rows change meanwhile.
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
