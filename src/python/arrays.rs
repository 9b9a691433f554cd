//! Views of NumPy arrays, and new arrays for results.

use std::ops::Range;

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, PyArrayObject_fields};
use numpy::{
    Element, IntoPyArray, PY_ARRAY_API, PyArrayDescr, PyArrayDescrMethods, PyArrayDyn,
    PyArrayMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyFloat;

use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Kind;
use crate::column::{Source, Strided, Text};

pub type Array<'py> = Bound<'py, PyUntypedArray>;

pub fn kind(array: &Array) -> Option<Kind> {
    kind_of(&array.dtype())
}

fn kind_of(dtype: &Bound<PyArrayDescr>) -> Option<Kind> {
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', 1) => Kind::Bool,
        (b'i', 1) => Kind::I8,
        (b'i', 2) => Kind::I16,
        (b'i', 4) => Kind::I32,
        (b'i', 8) => Kind::I64,
        (b'u', 1) => Kind::U8,
        (b'u', 2) => Kind::U16,
        (b'u', 4) => Kind::U32,
        (b'u', 8) => Kind::U64,
        // Other libraries register floats of this size.
        (b'f', 2) if dtype.char() == b'e' => Kind::F16,
        // NumPy has no bfloat16, so the Python layer views one as a record with this one field.
        (b'V', 2) if dtype.names().is_some_and(|names| names == ["bfloat16"]) => Kind::BF16,
        (b'f', 4) => Kind::F32,
        (b'f', 8) => Kind::F64,
        _ => return None,
    })
}

pub fn is_swapped(array: &Array) -> bool {
    array.dtype().is_native_byteorder() == Some(false)
}

/// A copy of the array's header.
pub fn fields(array: &Array) -> PyArrayObject_fields {
    // SAFETY: this is a live array, and the thread is attached. The header is plain data.
    unsafe { _PyArray_GET_ITEM_DATA(array.as_array_ptr()).read() }
}

/// The object whose memory the array views. A subclass cannot override this, as it can `base`.
pub fn base<'py>(array: &Array<'py>) -> Option<Bound<'py, PyAny>> {
    // SAFETY: the field is null, or a reference that the array owns.
    unsafe { Bound::from_borrowed_ptr_or_opt(array.py(), fields(array).base) }
}

/// The addresses from the start of the array's lowest item to the end of its highest.
pub fn addresses(array: &Array) -> Result<Range<usize>> {
    if array.is_empty() {
        return Ok(0..0);
    }
    let span = Strided::span(array.dtype().itemsize(), array.shape(), array.strides());
    let addresses = span.and_then(|(before, all)| {
        let start = fields(array).data.addr().checked_sub(before).filter(|&start| start != 0)?;
        Some(start..start.checked_add(all)?)
    });
    addresses.ok_or(Error::Malformed("an array spans more than all memory"))
}

/// The bytes at those addresses. Python code can free them, whatever the lifetime says: see `pins`.
pub fn bytes<'a>(array: &'a Array) -> Result<&'a [u8]> {
    let addresses = addresses(array)?;
    if addresses.is_empty() {
        return Ok(&[]);
    }
    let lowest = fields(array).data.cast::<u8>().with_addr(addresses.start);
    // SAFETY: an array that NumPy itself can read has all its items in one buffer, and so the span
    // between the outermost too. The buffer stays while no Python code runs; a caller that runs
    // any, or detaches, holds `Pins`. Two races are not ruled out, here as in NumPy: another
    // thread's write (see `column`), and its freeing the buffer in a way that no pin can refuse.
    Ok(unsafe { std::slice::from_raw_parts(lowest, addresses.len()) })
}

pub fn items<'a>(array: &'a Array) -> Result<Strided<'a>> {
    Strided::new(bytes(array)?, array.dtype().itemsize(), array.shape(), array.strides())
}

/// The rows of an array of numbers or of fixed-width text.
pub fn source<'a>(array: &'a Array) -> PyResult<Source<'a>> {
    let (items, swapped) = (items(array)?, is_swapped(array));
    Ok(match (kind(array), array.dtype().kind()) {
        (Some(kind), _) => Source::Numbers { kind, swapped, items },
        (None, b'S') => Source::Text(Text::PaddedBytes(items)),
        (None, b'U') => Source::Text(Text::PaddedUnicode { items, swapped }),
        _ => {
            return Err(PyTypeError::new_err(format!(
                "cannot count an array of {}",
                array.dtype()
            )));
        }
    })
}

/// A threshold, or a new array of them, rounded for scores of this type.
#[pyfunction]
pub fn rounded<'py>(
    thresholds: &Bound<'py, PyAny>,
    scores: &Bound<PyArrayDescr>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, kind) = (thresholds.py(), kind_of(scores).unwrap_or(Kind::F64));
    if let Ok(threshold) = thresholds.cast::<PyFloat>() {
        return Ok(PyFloat::new(py, kind.round(threshold.value())).into_any());
    }
    let grid = memory::copied(thresholds.extract::<PyReadonlyArray1<f64>>()?.as_slice()?)?;
    collected(py, &[grid.len()], grid.iter().map(|&threshold| kind.round(threshold)))
}

/// A new array of up to three axes, written by `fill`. NumPy allocates it, so failure is a `MemoryError`.
pub fn filled<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [T]) -> Result<()>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut lengths = [0; 3];
    lengths.iter_mut().zip(shape).for_each(|(length, &axis)| *length = axis as isize);
    let (axes, dtype) = (shape.len().min(3) as i32, T::get_dtype(py).into_dtype_ptr());
    // SAFETY: NumPy reads `axes` lengths, takes the reference to the type, and gives a new array of
    // it, or null with an error set. rust-numpy's own `zeros` would panic then.
    let array = unsafe {
        let made = PY_ARRAY_API.PyArray_Zeros(py, axes, lengths.as_mut_ptr(), dtype, 0);
        Bound::from_owned_ptr_or_err(py, made)?.cast_into_unchecked::<PyArrayDyn<T>>()
    };
    // SAFETY: nothing else refers to the array yet.
    fill(unsafe { array.as_slice_mut() }?)?;
    Ok(array.into_any())
}

/// The vector as an array, unless it is empty.
pub fn moved<T: Element>(py: Python<'_>, items: Vec<T>) -> Option<Bound<'_, PyAny>> {
    (!items.is_empty()).then(|| items.into_pyarray(py).into_any())
}

pub fn collected<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> PyResult<Bound<'py, PyAny>> {
    filled(py, shape, |out| {
        out.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        Ok(())
    })
}

/// Positions as the engine takes them, to which -1 is [`crate::base::label::DROPPED`].
pub fn positions(array: &PyReadonlyArray1<i64>) -> Result<Vec<u32>> {
    memory::collect(array.as_array().iter().map(|&position| position as u32))
}
