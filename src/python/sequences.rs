//! Columns of Python objects: lists, and flat arrays of objects or of `StringDType`.

use std::ptr::null_mut;

use hashbrown::HashMap;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::arrays::{self, Array};
use super::objects::Objects;
use super::pins::Pins;
use crate::base::cpu::prefetch;
use crate::base::error::{Error, Result};
use crate::base::label::{Label, NO_LABEL};
use crate::base::memory;
use crate::column::{Encoder, Foreign};

type Object<'py> = Bound<'py, PyAny>;

pub struct Sequence<'a> {
    rows: Py<PyAny>,
    objects: &'a Objects<'a>,
    /// The pins of these rows are checked after each label, and those of the call after each block.
    own: Pins,
    all: &'a Pins,
}

impl<'a> Sequence<'a> {
    pub fn new(rows: &Object, objects: &'a Objects<'a>, all: &'a Pins) -> PyResult<Self> {
        Ok(Self { rows: rows.clone().unbind(), objects, own: Pins::of(rows.py(), [rows])?, all })
    }

    fn encode_block(
        &self,
        py: Python,
        start: usize,
        codes: &mut [u32],
        encoder: &mut Encoder,
    ) -> Result<()> {
        py.check_signals()?;
        let rows = self.rows.bind(py);
        let mut seen = Seen::new(codes.len(), self, encoder);
        self.own.check(py)?;
        match rows.cast::<PyUntypedArray>() {
            Ok(array) if array.dtype().kind() == b'O' => seen.encode_array(array, start, codes),
            Ok(array) => seen.encode_strings(array, start, codes),
            Err(_) => seen.encode_list(rows, start, codes),
        }
    }
}

impl Foreign for Sequence<'_> {
    fn encode(&self, start: usize, codes: &mut [u32], encoder: &mut Encoder) -> Result<()> {
        Python::attach(|py| {
            let outcome = self.encode_block(py, start, codes, encoder);
            // The check also follows an error, because a kernel answers some errors by reading again.
            self.all.check(py)?;
            outcome
        })
    }
}

#[repr(C, packed)]
struct Unaligned(*mut ffi::PyObject);

/// The objects of one block. Most rows repeat a few of them, and need only their address.
struct Seen<'py, 'a> {
    /// Holding each object keeps its address from passing to another.
    by_address: Vec<(Option<Object<'py>>, u32)>,
    by_value: Option<Bound<'py, PyDict>>,
    sequence: &'a Sequence<'a>,
    encoder: &'a mut Encoder,
}

impl<'py, 'a> Seen<'py, 'a> {
    fn new(rows: usize, sequence: &'a Sequence, encoder: &'a mut Encoder) -> Self {
        // A free slot has the null address, which an array of objects may hold for `None`.
        let by_address = vec![(None, NO_LABEL); (rows / 8).next_power_of_two().max(64)];
        Self { by_address, by_value: None, sequence, encoder }
    }

    fn encode_list(&mut self, list: &Object<'py>, start: usize, codes: &mut [u32]) -> Result<()> {
        let (py, list) = (list.py(), list.cast::<PyList>().map_err(PyErr::from)?);
        for (row, code) in (start..).zip(codes) {
            // SAFETY: this is a live list, the thread is attached, and the item is not followed.
            let item = unsafe { ffi::PyList_GetItem(list.as_ptr(), row as isize) };
            if item.is_null() {
                drop(PyErr::take(py));
                return Err(Error::PartsDisagree);
            }
            // Without a GIL, another thread may have shortened the list since.
            let value = || list.get_item(row).unwrap_or_else(|_| py.None().into_bound(py));
            *code = self.code(item, value)?;
        }
        Ok(())
    }

    fn encode_array(&mut self, array: &Array<'py>, start: usize, codes: &mut [u32]) -> Result<()> {
        let (py, rows) = (array.py(), start..start + codes.len());
        if rows.end > array.len() {
            return Err(Error::PartsDisagree);
        }
        arrays::items(array)?.try_each(
            rows,
            #[inline(always)]
            |row, item| {
                // Objects of their own lie anywhere, and each would be a wait for memory.
                if let Some(&later) =
                    item.get(16 * size_of::<usize>()..).and_then(<[_]>::first_chunk)
                {
                    prefetch(std::ptr::without_provenance::<u8>(usize::from_ne_bytes(later)));
                }
                // SAFETY: an item of an object array is a pointer's bytes, and `look_up_other` has checked
                // that the Python code of earlier rows left the array its memory and its type. The
                // read is volatile because that code may have replaced the item.
                let Unaligned(pointer) =
                    unsafe { item.as_ptr().cast::<Unaligned>().read_volatile() };
                // SAFETY: the array owns a reference, or holds null for `None`, and no Python code has
                // run since the read. Without a GIL, NumPy too leaves it to the caller not to write to
                // an object array that is being read.
                let value = || unsafe { Bound::from_borrowed_ptr_or_opt(py, pointer) };
                codes[row] =
                    self.code(pointer, || value().unwrap_or_else(|| py.None().into_bound(py)))?;
                Ok(())
            },
        )
    }

    /// Items of `StringDType` with the same bytes are the same text, and short text lies in its item.
    fn encode_strings(
        &mut self,
        array: &Array<'py>,
        start: usize,
        codes: &mut [u32],
    ) -> Result<()> {
        type Item = [u8; 2 * size_of::<usize>()];
        let (items, rows) = (arrays::items(array)?, start..start + codes.len());
        if rows.end > array.len() || items.width() != size_of::<Item>() {
            return Err(Error::PartsDisagree);
        }
        let mut by_item: HashMap<Item, u32> = HashMap::new();
        items.try_each(rows, |row, item| {
            let item: Item = bytemuck::pod_read_unaligned(&item[..size_of::<Item>()]);
            codes[row] = match by_item.get(&item) {
                Some(&code) => code,
                None => {
                    let code = self.look_up(0, array.get_item(start + row)?)?;
                    // Each long text has an item of its own, which is no use remembering.
                    if by_item.len() < self.by_address.len() {
                        by_item.insert(item, code);
                    }
                    code
                }
            };
            Ok(())
        })
    }

    #[inline(always)]
    fn code(
        &mut self,
        pointer: *mut ffi::PyObject,
        value: impl FnOnce() -> Object<'py>,
    ) -> Result<u32> {
        let hash = (pointer.addr() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48;
        let slot = hash as usize & (self.by_address.len() - 1);
        match &self.by_address[slot] {
            (known, code) if known.as_ref().map_or(null_mut(), Bound::as_ptr) == pointer => {
                Ok(*code)
            }
            _ => self.look_up(slot, value()),
        }
    }

    /// Text is found by its bytes, which runs no Python code.
    #[inline(always)]
    fn look_up(&mut self, slot: usize, value: Object<'py>) -> Result<u32> {
        let Some(text) = value.cast_exact::<PyString>().ok().and_then(|text| text.to_str().ok())
        else {
            return self.look_up_other(slot, value);
        };
        let label = |text: &[u8]| Ok(Label::Text(memory::copied(text)?));
        let code = self.encoder.text(text.as_bytes(), &[], label)?;
        if self.by_address[slot].0.is_none() {
            self.by_address[slot] = (Some(value), code);
        }
        Ok(code)
    }

    #[inline(never)]
    fn look_up_other(&mut self, slot: usize, value: Object<'py>) -> Result<u32> {
        let (py, Sequence { objects, own, .. }) = (value.py(), self.sequence);
        let by_value = self.by_value.get_or_insert_with(|| PyDict::new(py));
        // A value that cannot be hashed may still have a plain form; if not, `plain` raises.
        let code = match by_value.get_item(&value) {
            Ok(Some(code)) => code.extract()?,
            _ => {
                let plain = objects.plain(&value)?;
                let code = self.encoder.labels.intern(objects.label_of_plain(&plain)?)?;
                by_value.set_item(plain, code)?;
                code
            }
        };
        self.by_address[slot] = (Some(value), code);
        // Hashing, comparing and dropping an object all run its code.
        own.check(py)?;
        Ok(code)
    }
}
