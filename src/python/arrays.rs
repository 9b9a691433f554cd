//! Views of NumPy arrays, and new arrays for results.

use numpy::{
    Element, PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::column::{Source, Strided, Text};
use crate::error::{Error, Result};
use crate::number::Kind;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

pub fn kind(array: &Array) -> Option<Kind> {
    let dtype = array.dtype();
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
        // Other libraries register floats of these sizes, such as bfloat16.
        (b'f', 2) if dtype.char() == b'e' => Kind::F16,
        (b'f', 4) => Kind::F32,
        (b'f', 8) => Kind::F64,
        _ => return None,
    })
}

pub fn is_swapped(array: &Array) -> bool {
    array.dtype().is_native_byteorder() == Some(false)
}

/// All the bytes from the array's lowest address to its highest.
pub fn bytes<'a>(array: &'a Array) -> Result<&'a [u8]> {
    if array.is_empty() {
        return Ok(&[]);
    }
    let span = Strided::span(array.dtype().itemsize(), array.shape(), array.strides());
    let (before, all) = span.ok_or(Error::Malformed("an array spans more than all memory"))?;
    // SAFETY: NumPy keeps every item of an array in one buffer, so the span between its outermost
    // items lies in that buffer, which the borrowed reference keeps alive and unmoved. A write
    // from another thread is a data race, accepted as in NumPy: see the `column` module.
    unsafe {
        let first =
            (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast::<u8>();
        Ok(std::slice::from_raw_parts(first.sub(before), all))
    }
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

/// A new array, written by `fill`. NumPy allocates it, so failure is a `MemoryError`.
pub fn filled<'py, T: Element>(
    py: Python<'py>,
    len: usize,
    fill: impl FnOnce(&mut [T]) -> Result<()>,
) -> PyResult<Bound<'py, PyAny>> {
    static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = ZEROS.import(py, "numpy", "zeros")?.call1((len, T::get_dtype(py)))?;
    fill(array.cast::<PyArray1<T>>()?.try_readwrite()?.as_slice_mut()?)?;
    Ok(array)
}

pub fn collected<'py, T: Element>(
    py: Python<'py>,
    len: usize,
    values: impl Iterator<Item = T>,
) -> PyResult<Bound<'py, PyAny>> {
    filled(py, len, |out| {
        out.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        Ok(())
    })
}
