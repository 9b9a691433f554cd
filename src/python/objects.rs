//! Converts between Python objects and labels.

use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::axis::GroupKeys;
use crate::base::error::Error;
use crate::base::label::Label;
use crate::base::memory;

/// The objects that a `Label` cannot spell out, such as enum members: a list, and their positions.
#[derive(Default)]
pub struct Kept(OnceLock<(Py<PyList>, Py<PyDict>)>);

impl Kept {
    fn len(&self, py: Python) -> usize {
        self.0.get().map_or(0, |(list, _)| list.bind(py).len())
    }

    fn position(&self, value: &Bound<PyAny>) -> PyResult<Option<usize>> {
        let Some((_, positions)) = self.0.get() else { return Ok(None) };
        positions.bind(value.py()).get_item(value)?.map(|position| position.extract()).transpose()
    }
}

/// Converts between objects and labels for the length of one call.
pub struct Objects<'a> {
    /// Gives the plain Python value of a NumPy scalar, `pd.NA` and the like.
    plain: &'a Py<PyAny>,
    /// The objects of the call's options are numbered first, and then those of its rows.
    earlier: &'a Kept,
    pub own: Kept,
}

pub fn is_builtin(value: &Bound<PyAny>) -> bool {
    value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyBytes>()
        || value.is_none()
}

impl<'a> Objects<'a> {
    pub fn new(plain: &'a Py<PyAny>, earlier: &'a Kept) -> Self {
        Self { plain, earlier, own: Kept::default() }
    }

    /// Whether every label is a builtin value.
    pub fn are_builtin(&self) -> bool {
        self.earlier.0.get().or(self.own.0.get()).is_none()
    }

    pub fn plain<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if is_builtin(value) {
            Ok(value.clone())
        } else {
            self.plain.bind(value.py()).call1((value,))
        }
    }

    fn position(&self, value: &Bound<PyAny>) -> PyResult<Option<usize>> {
        let own = || Ok(self.own.position(value)?.map(|at| self.earlier.len(value.py()) + at));
        self.earlier.position(value)?.map_or_else(own, |position| Ok(Some(position)))
    }

    fn kept<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyAny>> {
        let later = position.checked_sub(self.earlier.len(py));
        let kept = if later.is_some() { &self.own } else { self.earlier };
        let (list, _) = kept.0.get().ok_or(Error::Malformed("a label is unknown"))?;
        list.bind(py).get_item(later.unwrap_or(position))
    }

    fn keep(&self, value: &Bound<PyAny>) -> PyResult<usize> {
        if let Some(position) = self.position(value)? {
            return Ok(position);
        }
        let py = value.py();
        let (list, positions) =
            self.own.0.get_or_init(|| (PyList::empty(py).unbind(), PyDict::new(py).unbind()));
        let position = self.own.len(py);
        positions.bind(py).set_item(value, position)?;
        list.bind(py).append(value)?;
        Ok(self.earlier.len(py) + position)
    }

    pub fn label(&self, value: &Bound<PyAny>) -> PyResult<Label> {
        self.label_of_plain(&self.plain(value)?)
    }

    pub fn label_of_plain(&self, value: &Bound<PyAny>) -> PyResult<Label> {
        if !is_builtin(value) {
            self.keep(value)?;
        }
        Ok(if value.is_none() {
            Label::Missing
        } else if let Ok(text) = value.cast::<PyString>() {
            Label::Text(match text.to_str() {
                Ok(text) => memory::copied(text.as_bytes())?,
                Err(_) => memory::copied(
                    text.call_method1("encode", ("utf-8", "surrogatepass"))?.extract()?,
                )?,
            })
        } else if let Ok(truth) = value.cast::<PyBool>() {
            Label::Bool(truth.is_true())
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Label::from_float(number.value())
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            Label::Bytes(memory::copied(bytes.as_bytes())?)
        } else if let Some(whole) = whole(value) {
            Label::Int(whole)
        } else {
            Label::Foreign(self.keep(value)?)
        })
    }

    pub fn object<'py>(&self, py: Python<'py>, label: &Label) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: this gets only what the two constructors below return: a new reference, or null
        // with an error set.
        // PyO3's own conversions would panic instead when memory runs out.
        let owned = |created| unsafe { Bound::from_owned_ptr_or_err(py, created) };
        let value = match label {
            Label::Missing => py.None().into_bound(py),
            Label::Bool(truth) => PyBool::new(py, *truth).to_owned().into_any(),
            Label::Int(whole) => match i64::try_from(*whole) {
                // SAFETY: `py` shows that this thread is attached.
                Ok(whole) => owned(unsafe { ffi::PyLong_FromLongLong(whole) })?,
                Err(_) => whole.into_pyobject(py)?.into_any(),
            },
            // SAFETY: as above.
            Label::Float(number) => owned(unsafe { ffi::PyFloat_FromDouble(*number) })?,
            Label::Text(text) => match PyString::from_bytes(py, text) {
                Ok(text) => text.into_any(),
                Err(_) => {
                    new_bytes(py, text)?.call_method1("decode", ("utf-8", "surrogatepass"))?
                }
            },
            Label::Bytes(bytes) => new_bytes(py, bytes)?,
            Label::Foreign(position) => return self.kept(py, *position),
        };
        // A member of an `IntEnum` or a `StrEnum` counts as its value, and comes back as itself.
        self.position(&value)?.map_or(Ok(value), |position| self.kept(py, position))
    }

    pub fn optional<'py>(
        &self,
        py: Python<'py>,
        label: &Option<Label>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.object(py, label.as_ref().unwrap_or(&Label::Missing))
    }

    pub fn tuple<'py, 'l>(
        &self,
        py: Python<'py>,
        labels: impl IntoIterator<Item = &'l Label>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let list = PyList::empty(py);
        for label in labels {
            list.append(self.object(py, label)?)?;
        }
        list.as_sequence().to_tuple()
    }

    /// Each group's key, or with several a tuple of them. `None` without keys.
    pub fn keys<'py>(
        &self,
        py: Python<'py>,
        GroupKeys { keys }: &GroupKeys,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let columns = match &keys[..] {
            [] => return Ok(None),
            [(labels, _)] => return Ok(Some(self.tuple(py, labels)?.into_any())),
            _ => keys.iter().map(|(labels, _)| self.tuple(py, labels)),
        };
        let (columns, list) = (columns.collect::<PyResult<Vec<_>>>()?, PyList::empty(py));
        let row = PyList::new(py, &columns)?;
        for group in 0..keys[0].1.len() {
            for (at, (column, (_, positions))) in columns.iter().zip(keys).enumerate() {
                row.set_item(at, column.get_borrowed_item(positions[group] as usize)?)?;
            }
            // Unlike `PyTuple::new`, this raises when memory runs out.
            list.append(row.as_sequence().to_tuple()?)?;
        }
        Ok(Some(list.as_sequence().to_tuple()?.into_any()))
    }
}

fn whole(value: &Bound<PyAny>) -> Option<i128> {
    let value = value.cast::<PyInt>().ok()?;
    value.extract::<i64>().map(i128::from).or_else(|_| value.extract()).ok()
}

fn new_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let copy = |out: &mut [u8]| {
        out.copy_from_slice(bytes);
        Ok(())
    };
    Ok(PyBytes::new_with(py, bytes.len(), copy)?.into_any())
}
