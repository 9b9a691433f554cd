//! The entry points for plain NumPy arrays. Each gives `None` for input that needs the full rules.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{self, Array};
use super::counting::cell_arrays;
use super::detach_if_long;
use super::pins::Pins;
use crate::mass::Cells;
use crate::number::{Kind, Real};
use crate::plain::Plain;
use crate::plain_scores;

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

/// The width and the byte order of bools or integers.
fn whole_numbers(array: &Array) -> Option<(usize, bool)> {
    let kind = arrays::kind(array).filter(|kind| !kind.is_float())?;
    Some((kind.width(), arrays::is_swapped(array)))
}

fn on_labels<T: Send>(
    [truth, prediction]: [&Array; 2],
    count: impl FnOnce(&Plain) -> Option<T> + Send,
) -> Option<T> {
    let (width, swapped) =
        whole_numbers(truth).filter(|&own| whole_numbers(prediction) == Some(own))?;
    let plain =
        Plain::new(arrays::bytes(truth).ok()?, arrays::bytes(prediction).ok()?, width, swapped)?;
    detach_if_long(truth.py(), plain.bytes(), || count(&plain))
}

fn on_scores([truth, scores]: [&Array; 2], threshold: f64) -> Option<Cells<i64>> {
    fn count<F: Real>(
        truth: &[u8],
        width: usize,
        scores: &[u8],
        threshold: f64,
    ) -> Option<Cells<i64>> {
        use bytemuck::try_cast_slice as cast;
        let scores: &[F] = cast(scores).ok()?;
        match width {
            1 => plain_scores::count(truth, scores, threshold),
            8 => plain_scores::count::<u64, F>(cast(truth).ok()?, scores, threshold),
            _ => None,
        }
    }
    let ((width, false), false) = (whole_numbers(truth)?, arrays::is_swapped(scores)) else {
        return None;
    };
    let count = match arrays::kind(scores)? {
        Kind::F32 => count::<f32>,
        Kind::F64 => count::<f64>,
        _ => return None,
    };
    let (py, truth, scores) = (truth.py(), arrays::bytes(truth).ok()?, arrays::bytes(scores).ok()?);
    detach_if_long(py, truth.len() + scores.len(), || count(truth, width, scores, threshold))
}

/// The cells of zeros and ones against the like, or with a threshold against floats.
pub fn plain_cells(
    truth: &Object,
    prediction: &Object,
    threshold: Option<f64>,
) -> Option<Cells<i64>> {
    let _pins = Pins::if_long([truth, prediction]).ok()?;
    let sides = paired(truth, prediction)?;
    match threshold {
        None => on_labels(sides, |plain| plain.count()),
        Some(threshold) => on_scores(sides, threshold),
    }
}

#[pyfunction]
#[pyo3(signature = (truth, prediction, threshold = None, /))]
pub fn count_plain(
    truth: &Object,
    prediction: &Object,
    threshold: Option<f64>,
) -> Option<(i64, i64, i64, i64)> {
    plain_cells(truth, prediction, threshold).map(Into::into)
}

/// The cells of each column of two row-major matrices of zeros and ones.
#[pyfunction]
pub fn count_plain_columns<'py>(
    truth: &Object<'py>,
    prediction: &Object<'py>,
) -> PyResult<Option<Object<'py>>> {
    let _pins = Pins::if_long([truth, prediction])?;
    let cells = paired(truth, prediction).and_then(|sides| match *sides[0].shape() {
        [_, columns] if sides[0].is_c_contiguous() => {
            on_labels(sides, |plain| plain.count_columns(columns))
        }
        _ => None,
    });
    cells.map(|cells| cell_arrays(truth.py(), cells.len(), cells.iter().copied())).transpose()
}
