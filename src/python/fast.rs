//! The entry points for plain arrays and lists. Each gives `None` for input that needs the full rules.

use numpy::{Element, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyList, PyTuple};

use super::arrays::{self, Array, collected};
use super::pins::Pins;
use super::rankings::Ranking;
use super::tables::Table;
use super::{DETACH_BYTES, detach_if_long};
use crate::accumulator::Cells;
use crate::base::number::{Kind, Real};
use crate::fast::{self, Few, Numbers};
use crate::ranking;
use crate::table::Occupied;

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
    let of_any_type = || few(truth).filter(|_| threshold.is_none())?.count(&few(prediction)?);
    run(truth, prediction, |truth, prediction| fast::count(truth, prediction, threshold))
        .or_else(of_any_type)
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

/// The cells of each column of two row-major matrices.
#[pyfunction]
pub fn count_columns_fast<'py>(
    truth: &Object<'py>,
    prediction: &Object<'py>,
    thresholds: Vec<f64>,
) -> PyResult<Option<Object<'py>>> {
    let columns = paired(truth, prediction).and_then(|[truth, _]| match *truth.shape() {
        [_, columns] if truth.is_c_contiguous() => Some(columns),
        _ => None,
    });
    let cells = columns.and_then(|columns| {
        run(truth, prediction, |truth, prediction| {
            fast::count_columns(truth, prediction, columns, &thresholds)
        })
    });
    cells.map(|cells| of_cells(truth.py(), cells)).transpose()
}

fn of_cells(py: Python<'_>, cells: Vec<Cells<i64>>) -> PyResult<Object<'_>> {
    collected(py, &[cells.len(), 4], cells.into_flattened())
}

/// A short, flat array. Its callers run no Python code while they hold its bytes.
fn short<'a>(value: &'a Object) -> Option<Numbers<'a>> {
    let array = value.cast_exact::<PyUntypedArray>().ok()?;
    let is_short = matches!(array.shape(), [..=Few::ROWS]) && array.is_c_contiguous();
    (is_short && Pins::spares(value)).then(|| numbers(array))?
}

/// From a short array, or a short list of zeros and ones.
#[inline]
fn few(value: &Object) -> Option<Few> {
    let Ok(list) = value.cast_exact::<PyList>() else { return Few::new(short(value)?) };
    let py = list.py();
    // Python has one object for each of these, so an item's address tells it.
    let [zero, one] = [0, 1].map(|number| PyInt::new(py, number));
    let [no, yes] = [false, true].map(|truth| PyBool::new(py, truth).as_ptr());
    Few::written(list.len(), |codes| {
        let mut are_known = true;
        for (row, code) in (0..).zip(codes) {
            // SAFETY: this is a live list, the thread is attached, and the item is not followed.
            let item = unsafe { pyo3::ffi::PyList_GetItem(list.as_ptr(), row) };
            if item.is_null() {
                // Without a GIL, another thread may have shortened the list.
                return PyErr::take(py).and(None);
            }
            *code = u8::from((item == one.as_ptr()) | (item == yes));
            are_known &= (*code == 1) | (item == zero.as_ptr()) | (item == no);
        }
        are_known.then_some(1)
    })
}

/// Integers alone, since bools and floats would come back as such.
fn few_labels(value: &Object) -> Option<Few> {
    Few::new(short(value).filter(|Numbers { kind, .. }| *kind != Kind::Bool && !kind.is_float())?)
}

fn floats<'a, F: Real>(Numbers { kind, swapped, bytes }: Numbers<'a>) -> Option<&'a [F]> {
    bytemuck::try_cast_slice(bytes).ok().filter(|_| kind == F::KIND && !swapped)
}

#[pyfunction]
pub fn weigh_few(
    truth: &Object,
    prediction: &Object,
    weights: &Object,
) -> Option<(f64, f64, f64, f64)> {
    let (mut truth, prediction) = (few(truth)?, few(prediction)?);
    truth.weigh(&prediction, floats(short(weights)?)?).map(Into::into)
}

type Labelled<'py> = PyResult<Option<(Bound<'py, PyTuple>, Object<'py>)>>;

/// The keys, and an array of their cells.
#[pyfunction]
pub fn count_few_by<'py>(truth: &Object<'py>, prediction: &Object, keys: &Object) -> Labelled<'py> {
    let count = || few(truth)?.count_by(&few(prediction)?, &few_labels(keys)?);
    let (py, Some((keys, cells))) = (truth.py(), count()) else { return Ok(None) };
    Ok(Some((PyTuple::new(py, keys)?, of_cells(py, cells)?)))
}

/// The classes, and their `Table`.
#[pyfunction]
pub fn confuse_few<'py>(truth: &Object<'py>, prediction: &Object) -> Labelled<'py> {
    let count = || few_labels(truth)?.confusion(&few_labels(prediction)?);
    let (py, Some((classes, cells))) = (truth.py(), count()) else { return Ok(None) };
    let cells = Occupied::sorted([1, classes.len(), classes.len()], cells);
    Ok(Some((PyTuple::new(py, classes)?, Table::plain(cells).into_bound_py_any(py)?)))
}

#[pyfunction]
pub fn rank_few(truth: &Object, scores: &Object) -> Option<Ranking> {
    fn rank<F: Real + Element>(truth: &[u8], scores: Numbers) -> Option<Ranking> {
        // A copy, so that no score changes after its check.
        let scores = floats::<F>(scores).filter(|scores| scores.len() == truth.len())?.to_vec();
        scores.iter().fold(true, |all, &score| all & (score < F::INFINITY)).then_some(())?;
        Some(Ranking(Box::new(vec![ranking::Ranking::of_few(truth, &scores).ok()?])))
    }
    let truth = few(truth)?;
    let (truth, scores) = (truth.zeros_and_ones()?, short(scores)?);
    rank::<f64>(truth, scores).or_else(|| rank::<f32>(truth, scores))
}
