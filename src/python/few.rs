//! Counts a few rows of zeros and ones, for which setting up a scan would take longer than the count.
//!
//! Each function gives `None` for any other input, and the scan then applies the rules.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyList};

use super::arrays;
use super::pins::Pins;
use super::sources::Sources;
use crate::accumulator::Sum;
use crate::axis::{GroupKeys, Predicts};
use crate::base::label::Label;
use crate::base::number::Kind;
use crate::fast::{self, Few, Numbers};
use crate::table::{Filled, Occupied};

type Object<'py> = Bound<'py, PyAny>;

pub fn count(predicts: &Predicts, sources: &Sources) -> Option<Filled<i64>> {
    let Sources { truth, prediction, weights: None, frequencies: None, keys } = sources else {
        return None;
    };
    let (cells, labels) = match (fast::only_threshold(predicts)?, &keys[..]) {
        (threshold, []) => {
            let of_one_type = || fast::count(short(truth)?, short(prediction)?, threshold);
            let of_any_type =
                || few(truth).filter(|_| threshold.is_none())?.count(&few(prediction)?);
            (vec![of_one_type().or_else(of_any_type)?], None)
        }
        (None, [key]) => {
            // Bools and floats would come back as integers.
            let key = short(key).filter(|key| key.kind != Kind::Bool && !key.kind.is_float());
            let (keys, cells) = few(truth)?.count_by(&few(prediction)?, &Few::new(key?)?)?;
            (cells, Some(keys.into_iter().map(|key| Label::Int(key.into())).collect()))
        }
        _ => return None,
    };
    let groups = labels.map_or_else(GroupKeys::default, GroupKeys::of_one);
    Some(Filled { groups, ..Filled::of(Occupied::of_fours(cells).ok()?) })
}

pub fn weigh(predicts: &Predicts, sources: &Sources) -> Option<Filled<Sum>> {
    let (Predicts::TwoClasses, Some(weights), []) = (predicts, &sources.weights, &sources.keys[..])
    else {
        return None;
    };
    let weights = short(weights).filter(|weights| weights.kind == Kind::F64 && !weights.swapped)?;
    let weights = bytemuck::try_cast_slice(weights.bytes).ok()?;
    let cells = few(&sources.truth)?.weigh(&few(&sources.prediction)?, weights)?;
    Some(Filled::of(Occupied::of_four(cells)))
}

/// A short, flat array. Its callers run no Python code while they hold its bytes.
#[inline]
fn short<'a>(value: &'a Object) -> Option<Numbers<'a>> {
    let array = value.cast_exact::<PyUntypedArray>().ok()?;
    let is_short = matches!(array.shape(), [..=Few::ROWS]) && array.is_c_contiguous();
    let kind = (is_short && Pins::spares(value)).then(|| arrays::kind(array))??;
    Some(Numbers { kind, swapped: arrays::is_swapped(array), bytes: arrays::bytes(array).ok()? })
}

/// Reads a short array, or a short list of zeros and ones.
#[inline]
fn few(value: &Object) -> Option<Few> {
    let Ok(list) = value.cast_exact::<PyList>() else { return Few::new(short(value)?) };
    let py = list.py();
    // Python has one object for each of these, so an item's address tells it.
    let [zero, one] = [0, 1].map(|number| PyInt::new(py, number));
    let [no, yes] = [false, true].map(|truth| PyBool::new(py, truth).as_ptr());
    Few::written(list.len(), |codes| {
        for (row, code) in (0..).zip(codes) {
            // SAFETY: this is a live list, the thread is attached, and the item is not followed.
            let item = unsafe { pyo3::ffi::PyList_GetItem(list.as_ptr(), row) };
            *code = u8::from((item == one.as_ptr()) | (item == yes));
            if !((*code == 1) | (item == zero.as_ptr()) | (item == no)) {
                // Without a GIL, another thread may have shortened the list, which sets an error.
                return PyErr::take(py).and(None);
            }
        }
        Some(1)
    })
}
