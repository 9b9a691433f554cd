//! Keeps the memory of NumPy arrays in place while Python code can run, or notices that it moved.
//!
//! A reference keeps an array alive, but not its memory: `resize` and `__setstate__` free that, and
//! so does closing the `mmap` under it. The first and the last are made to fail. Nothing stops
//! `__setstate__`, so whoever lets Python code run calls [`Pins::check`] before reading on.

use std::ops::Range;

use numpy::npyffi::NPY_ARRAY_OWNDATA;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyMemoryView, PyTuple, PyWeakrefReference};

use super::arrays::{self, Array};

type Object<'py> = Bound<'py, PyAny>;

/// Objects other than arrays can name each other as their base, in a circle.
const MOST_BASES: usize = 64;

#[derive(Default)]
pub struct Pins {
    arrays: Vec<(Py<PyUntypedArray>, State)>,
    /// Types and bases, whose addresses must not pass to other objects, and weak references.
    kept: Vec<Py<PyAny>>,
    /// An object that has exported its buffer refuses to close or to change its size.
    exports: Vec<PyUntypedBuffer>,
}

/// The addresses of an array's data, type and base, and its number of items.
type State = [usize; 4];

fn state(array: &Array) -> State {
    let fields = arrays::fields(array);
    [fields.data.addr(), fields.descr.addr(), fields.base.addr(), array.len()]
}

impl Pins {
    /// Pins the arrays among `sources`, and in their tuples. This can itself run Python code, so it
    /// comes before any look at them.
    pub fn of<'a, 'py: 'a>(
        py: Python<'py>,
        sources: impl IntoIterator<Item = &'a Object<'py>>,
    ) -> PyResult<Self> {
        let mut pins = Self::default();
        sources.into_iter().try_for_each(|source| pins.add(source))?;
        pins.check(py).map(|()| pins)
    }

    /// Whether a source can do without, in work that runs no Python code and stays attached.
    #[inline]
    pub fn spares(source: &Object) -> bool {
        source.cast::<PyUntypedArray>().is_ok_and(|array| {
            arrays::fields(array).flags & NPY_ARRAY_OWNDATA != 0
                || arrays::addresses(array).is_ok_and(|viewed| !may_dangle(array, &viewed))
        })
    }

    /// Fails if any array has other memory than when it was pinned. Runs no Python code.
    pub fn check(&self, py: Python) -> PyResult<()> {
        let is_unchanged = self.arrays.iter().all(|(array, was)| state(array.bind(py)) == *was);
        is_unchanged.then_some(()).ok_or_else(moved)
    }

    fn add(&mut self, source: &Object) -> PyResult<()> {
        if let Ok(parts) = source.cast::<PyTuple>() {
            return parts.iter().try_for_each(|part| self.add(&part));
        }
        let Ok(array) = source.cast::<PyUntypedArray>() else { return Ok(()) };
        let (viewed, mut holder) = (arrays::addresses(array)?, source.clone());
        for _ in 0..MOST_BASES {
            let (memory, base) = self.pin(&holder)?;
            // The owner may have been resized since the view was made.
            if !viewed.is_empty() && !memory.is_none_or(|all| holds(&all, &viewed)) {
                return Err(moved());
            }
            let Some(base) = base.filter(|base| !base.is_none()) else { break };
            self.kept.push(base.clone().unbind());
            holder = base;
        }
        Ok(())
    }

    /// Returns the memory that `holder` owns, if that is known, and the object that it views.
    fn pin<'py>(
        &mut self,
        holder: &Object<'py>,
    ) -> PyResult<(Option<Range<usize>>, Option<Object<'py>>)> {
        let py = holder.py();
        if let Ok(array) = holder.cast::<PyUntypedArray>() {
            self.arrays.push((array.clone().unbind(), state(array)));
            self.kept.push(array.dtype().into_any().unbind());
            if arrays::fields(array).flags & NPY_ARRAY_OWNDATA == 0 {
                return Ok((None, arrays::base(array)));
            }
            let memory = arrays::addresses(array)?;
            // NumPy does not resize an array that has a weak reference, even with `refcheck=False`.
            self.kept.push(PyWeakrefReference::new(holder)?.into_any().unbind());
            return Ok((Some(memory), None));
        }
        if !has_buffer(holder) {
            // NumPy's stride tricks keep their array in such an object.
            return Ok((None, holder.getattr_opt(intern!(py, "base"))?));
        }
        // Unlike `PyUntypedBuffer`, a memoryview takes buffers that leave their strides out.
        let view = PyMemoryView::from(holder).map_err(|_| moved())?;
        let export = PyUntypedBuffer::get(&view);
        let memory = export.ok().and_then(|export| {
            let (start, is_whole) = (export.buf_ptr().addr(), export.is_c_contiguous());
            let memory = start..start + export.len_bytes();
            self.exports.push(export);
            is_whole.then_some(memory)
        });
        let is_view = holder.is_instance_of::<PyMemoryView>();
        Ok((memory, is_view.then(|| holder.getattr(intern!(py, "obj"))).transpose()?))
    }
}

fn holds(all: &Range<usize>, viewed: &Range<usize>) -> bool {
    all.start <= viewed.start && viewed.end <= all.end
}

fn has_buffer(holder: &Object) -> bool {
    // SAFETY: this is a live object, and the thread is attached.
    unsafe { pyo3::ffi::PyObject_CheckBuffer(holder.as_ptr()) != 0 }
}

/// The addresses of a contiguous array, as every owner of memory is. Faster than `addresses`.
fn extent(array: &Array) -> Range<usize> {
    let start = arrays::fields(array).data.addr();
    start..start.saturating_add(array.len().saturating_mul(array.dtype().itemsize()))
}

/// Whether it views a buffer, which may be closed, or an array that no longer has those addresses.
fn may_dangle(array: &Array, viewed: &Range<usize>) -> bool {
    arrays::base(array).is_some_and(|base| match base.cast::<PyUntypedArray>() {
        Ok(base) => !holds(&extent(base), viewed) || may_dangle(base, viewed),
        Err(_) => has_buffer(&base),
    })
}

fn moved() -> PyErr {
    PyValueError::new_err(
        "an input's memory was resized, replaced or closed before its count was over; leave the \
         inputs alone until the call returns, or pass copies",
    )
}
