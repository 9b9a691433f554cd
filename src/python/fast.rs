//! The entry points for plain NumPy arrays. Each gives `None` for input that needs the full rules.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{self, Array, collected};
use super::pins::Pins;
use super::{DETACH_BYTES, detach_if_long};
use crate::accumulator::Cells;
use crate::fast::{self, Labels, Numbers};

type Object<'py> = Bound<'py, PyAny>;

/// Two arrays whose rows pair up in the order of their memory.
fn paired<'a, 'py>(
    truth: &'a Object<'py>,
    prediction: &'a Object<'py>,
) -> Option<[&'a Array<'py>; 2]> {
    // Subclasses, such as masked arrays, give their values another meaning.
    let truth = truth.cast_exact::<PyUntypedArray>().ok()?;
    let prediction = prediction.cast_exact::<PyUntypedArray>().ok()?;
    let same_order = (truth.is_c_contiguous() && prediction.is_c_contiguous())
        || (truth.is_fortran_contiguous() && prediction.is_fortran_contiguous());
    (same_order && truth.shape() == prediction.shape()).then_some([truth, prediction])
}

fn numbers<'a>(array: &'a Array) -> Option<Numbers<'a>> {
    let (kind, swapped) = (arrays::kind(array)?, arrays::is_swapped(array));
    Some(Numbers { kind, swapped, bytes: arrays::bytes(array).ok()? })
}

fn run<T: Send>(
    truth: &Object,
    prediction: &Object,
    count: impl FnOnce(Numbers, Numbers) -> Option<T> + Send,
) -> Option<T> {
    let (py, [left, right]) = (truth.py(), paired(truth, prediction)?);
    // No number is wider than 8 bytes.
    if left.len() < DETACH_BYTES / 16 && Pins::spares(truth) && Pins::spares(prediction) {
        return count(numbers(left)?, numbers(right)?);
    }
    let _pins = Pins::of(py, [truth, prediction]).ok()?;
    let [left, right] = paired(truth, prediction)?;
    let (left, right) = (numbers(left)?, numbers(right)?);
    detach_if_long(py, left.bytes.len() + right.bytes.len(), || count(left, right))
}

/// The cells of zeros and ones against the like, or with a threshold against floats.
pub fn cells(truth: &Object, prediction: &Object, threshold: Option<f64>) -> Option<Cells<i64>> {
    run(truth, prediction, |truth, prediction| fast::count(truth, prediction, threshold))
}

#[pyfunction]
#[pyo3(signature = (truth, prediction, threshold = None, /))]
pub fn count_fast(
    truth: &Object,
    prediction: &Object,
    threshold: Option<f64>,
) -> Option<(i64, i64, i64, i64)> {
    cells(truth, prediction, threshold).map(Into::into)
}

/// The cells of each column of two row-major matrices of zeros and ones.
#[pyfunction]
pub fn count_columns_fast<'py>(
    truth: &Object<'py>,
    prediction: &Object<'py>,
) -> PyResult<Option<Object<'py>>> {
    let columns = paired(truth, prediction).and_then(|[truth, _]| match *truth.shape() {
        [_, columns] if truth.is_c_contiguous() => Some(columns),
        _ => None,
    });
    let cells = columns.and_then(|columns| {
        run(truth, prediction, |truth, prediction| {
            Labels::new(truth, prediction)?.count_columns(columns)
        })
    });
    let array =
        |cells: Vec<Cells<i64>>| collected(truth.py(), &[cells.len(), 4], cells.into_flattened());
    cells.map(array).transpose()
}
