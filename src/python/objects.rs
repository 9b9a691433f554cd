//! Converts between Python objects and labels.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::label::Label;
use crate::memory;

/// Converts between objects and labels for the length of one call.
pub struct Objects {
    /// Gives the plain Python value of a NumPy scalar, `pd.NA` and the like.
    plain: Py<PyAny>,
    /// The objects that a `Label` cannot spell out, such as enum members, and their positions.
    kept: Py<PyList>,
    positions: Py<PyDict>,
}

fn is_builtin(value: &Bound<PyAny>) -> bool {
    value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyBytes>()
        || value.is_none()
}

impl Objects {
    pub fn new(plain: Bound<PyAny>) -> Self {
        let py = plain.py();
        Self {
            plain: plain.unbind(),
            kept: PyList::empty(py).unbind(),
            positions: PyDict::new(py).unbind(),
        }
    }

    pub fn clone_ref(&self, py: Python) -> Self {
        let Self { plain, kept, positions } = self;
        Self {
            plain: plain.clone_ref(py),
            kept: kept.clone_ref(py),
            positions: positions.clone_ref(py),
        }
    }

    pub fn plain<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if is_builtin(value) {
            Ok(value.clone())
        } else {
            self.plain.bind(value.py()).call1((value,))
        }
    }

    fn keep(&self, value: &Bound<PyAny>) -> PyResult<usize> {
        let (kept, positions) = (self.kept.bind(value.py()), self.positions.bind(value.py()));
        if let Some(position) = positions.get_item(value)? {
            return position.extract();
        }
        positions.set_item(value, kept.len())?;
        kept.append(value)?;
        Ok(kept.len() - 1)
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
        let kept = self.kept.bind(py);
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
            Label::Foreign(position) => return kept.get_item(*position),
        };
        // A member of an `IntEnum` or a `StrEnum` counts as its value, and comes back as itself.
        match self.positions.bind(py).get_item(&value)? {
            Some(position) => kept.get_item(position.extract()?),
            None => Ok(value),
        }
    }

    pub fn optional<'py>(
        &self,
        py: Python<'py>,
        label: &Option<Label>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.object(py, label.as_ref().unwrap_or(&Label::Missing))
    }

    pub fn list<'py, 'a>(
        &self,
        py: Python<'py>,
        labels: impl Iterator<Item = &'a Label>,
    ) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        for label in labels {
            list.append(self.object(py, label)?)?;
        }
        Ok(list)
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
