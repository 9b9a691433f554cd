//! Columns that come through the Arrow C interface, read in place.

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use super::arrow_lists;
use super::objects::{Kept, Objects};
use crate::base::error::{Error, Result};
use crate::base::label::Labels;
use crate::base::memory;
use crate::base::number::Kind;
use crate::column::{Bits, Column, Reader, Source, Strided, Text, Validity};

#[pyclass(frozen, module = "fourfold._core")]
#[derive(Default)]
pub struct Arrow {
    chunks: Vec<ArrayData>,
    /// The NumPy type that holds the values; object for text and dictionaries. `None` for a column
    /// that is not read in place, which then has no chunks.
    #[pyo3(get)]
    pub dtype: Option<&'static str>,
    /// The NumPy type of the numbers inside all its lists and dictionaries, if they are numbers.
    #[pyo3(get)]
    innermost: Option<&'static str>,
    /// The name and the metadata of each extension type, at any depth.
    #[pyo3(get)]
    extensions: Vec<(String, String)>,
    ordered: bool,
    /// Whether its bytes are bools, as in the extension type `bool8`.
    is_bool8: bool,
    /// For a column of lists, their one length. The chunks are then their items.
    #[pyo3(get)]
    width: Option<usize>,
}

#[pymethods]
impl Arrow {
    fn __len__(&self) -> usize {
        self.chunks.iter().map(ArrayData::len).sum()
    }

    /// Whether it holds an integer past 2**53, from where on floats skip integers.
    fn has_large_integers(&self) -> PyResult<bool> {
        fn any<T: bytemuck::Pod + Into<i128>>(chunk: &ArrayData) -> Result<bool> {
            let mut rows = items::<T>(chunk)?.iter().take(chunk.len()).enumerate();
            Ok(rows.any(|(row, &value)| value.into().abs() > 1 << 53 && chunk.is_valid(row)))
        }
        self.chunks.iter().try_fold(false, |found, chunk| match chunk.data_type() {
            DataType::Int64 => Ok(found || any::<i64>(chunk)?),
            DataType::UInt64 => Ok(found || any::<u64>(chunk)?),
            _ => Ok(found),
        })
    }

    /// The entries of an ordered dictionary, in their order; otherwise `None`.
    fn declared_order<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        if !self.ordered {
            return Ok(None);
        }
        let mut labels = Labels::default();
        for entries in self.chunks.chunk_by(share_dictionary).flat_map(|run| run[0].child_data()) {
            let mut column = Column::default();
            self.append(entries, &mut column)?;
            let mut reader = Reader::new(&column);
            for row in 0..column.rows() {
                labels.intern(reader.label(row)?)?;
            }
        }
        let labels = (1..labels.end() as u32).map(|code| labels.get(code));
        Objects::new(&py.None(), &Kept::default()).tuple(py, labels).map(Some)
    }
}

impl Arrow {
    /// Its rows, unless it has a declared order, or lacks the numbers that are needed.
    pub fn flat_rows(&self, needs_numbers: bool) -> Option<usize> {
        let is_plain = !self.ordered && self.extensions.is_empty();
        (self.dtype? != "O" || !needs_numbers).then(|| self.__len__()).filter(|_| is_plain)
    }

    pub fn append_to<'a>(&'a self, column: &mut Column<'a>) -> Result<()> {
        for run in self.chunks.chunk_by(share_dictionary) {
            self.append(&run[0], column)?;
            for chunk in &run[1..] {
                self.append(chunk, column)?;
                column.share_last_dictionary();
            }
        }
        Ok(())
    }

    fn append<'a>(&self, chunk: &'a ArrayData, column: &mut Column<'a>) -> Result<()> {
        use DataType::*;
        if chunk.is_empty() {
            return Ok(());
        }
        let binary = matches!(chunk.data_type(), Binary | LargeBinary | BinaryView);
        let source = match chunk.data_type() {
            Null => {
                // The narrowest float, so that beside other chunks it widens none.
                static NAN: [u8; 2] = half::f16::NAN.to_ne_bytes();
                let items = Strided::new(&NAN, 2, &[chunk.len()], &[0])?;
                Source::Numbers { kind: Kind::F16, swapped: false, items }
            }
            Boolean => Source::Bits(Bits { bytes: buffer(chunk, 0)?, offset: chunk.offset() }),
            Utf8 | Binary => Source::Text(Text::Offsets32 {
                offsets: items(chunk)?,
                data: buffer(chunk, 1)?,
                binary,
            }),
            LargeUtf8 | LargeBinary => Source::Text(Text::Offsets64 {
                offsets: items(chunk)?,
                data: buffer(chunk, 1)?,
                binary,
            }),
            Utf8View | BinaryView => {
                // A view into a buffer that is refused lies outside it.
                let buffers =
                    (1..chunk.buffers().len()).map(|at| buffer(chunk, at).unwrap_or_default());
                Source::Text(Text::Views {
                    views: items(chunk)?,
                    buffers: memory::collect(buffers)?,
                    binary,
                })
            }
            Dictionary(index_type, _) => {
                let (kind, indices) = numbers(chunk, index_type)?;
                let mut values = Box::<Column>::default();
                self.append(chunk.child_data().first().ok_or(SHORT)?, &mut values)?;
                Source::Dictionary { kind, indices, values }
            }
            other => {
                let (kind, items) = numbers(chunk, other)?;
                let kind = if self.is_bool8 && kind == Kind::I8 { Kind::Bool } else { kind };
                Source::Numbers { kind, swapped: false, items }
            }
        };
        let validity = match chunk.nulls() {
            Some(nulls) if nulls.null_count() > 0 => {
                Validity::Present(Bits { bytes: nulls.validity(), offset: nulls.offset() })
            }
            _ => Validity::All,
        };
        column.push(chunk.len(), source, validity)
    }
}

fn share_dictionary(first: &ArrayData, second: &ArrayData) -> bool {
    matches!((first.child_data(), second.child_data()), ([first], [second]) if first.ptr_eq(second))
}

/// Takes what `__arrow_c_stream__` or `__arrow_c_array__` returned. With `lists`, the only type
/// that is read in place is lists of numbers, all of one length.
#[pyfunction]
#[pyo3(signature = (exported, lists = false))]
pub fn read_arrow(exported: &Bound<PyAny>, lists: bool) -> PyResult<Arrow> {
    if let Ok(stream) = exported.cast::<PyCapsule>() {
        return read_stream(stream, lists);
    }
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = exported.extract()?;
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
    // SAFETY: the producer is trusted to put these structs in capsules of these names, which live
    // until this function returns. `import` refuses a schema that was already released.
    // `from_raw` leaves a released array behind, as the interface asks of a consumer.
    let (schema, array) = unsafe { (schema.as_ref(), FFI_ArrowArray::from_raw(array.as_ptr())) };
    let mut array = Some(array);
    import(schema, lists, || Ok(array.take().unwrap_or_else(FFI_ArrowArray::empty)))
}

fn read_stream(capsule: &Bound<PyCapsule>, lists: bool) -> PyResult<Arrow> {
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: the producer is trusted to put a stream in a capsule of this name. This moves it out.
    let mut stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    let (Some(_), Some(get_schema), Some(get_next)) =
        (stream.release(), stream.get_schema(), stream.get_next())
    else {
        return Err(Error::Malformed("an Arrow stream was already consumed").into());
    };
    let mut schema = FFI_ArrowSchema::empty();
    // SAFETY: the callback belongs to this stream, which is not released.
    let status = unsafe { get_schema(&mut stream, &mut schema) };
    check(status, &mut stream)?;
    import(&schema, lists, || {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: as above.
        let status = unsafe { get_next(&mut stream, &mut array) };
        check(status, &mut stream).map(|()| array)
    })
}

fn check(status: i32, stream: &mut FFI_ArrowArrayStream) -> PyResult<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the last call on this stream failed, so this gives null or a C string that lasts
    // until the next call.
    let cause = stream.get_last_error().and_then(|last_error| unsafe {
        let text = last_error(stream);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    });
    let cause = cause.unwrap_or_else(|| format!("error {status}"));
    Err(PyValueError::new_err(format!("the Arrow stream failed: {cause}")))
}

/// `next` gives a released array at the end.
fn import(
    schema: &FFI_ArrowSchema,
    lists: bool,
    mut next: impl FnMut() -> PyResult<FFI_ArrowArray>,
) -> PyResult<Arrow> {
    if schema.release().is_none() {
        return Err(Error::Malformed("an Arrow schema was already consumed").into());
    }
    let mut arrow = Arrow::default();
    describe(schema, &mut arrow);
    let Ok(data_type) = DataType::try_from(schema) else { return Ok(arrow) };
    arrow.is_bool8 = arrow.extensions.iter().any(|(name, _)| name == "arrow.bool8");
    let dtype = match lists {
        true => arrow_lists::item(&data_type).and_then(number).map(|(_, dtype)| dtype),
        false => dtype(&data_type),
    };
    let Some(dtype) = dtype else { return Ok(arrow) };
    let dtype = Some(if arrow.is_bool8 && dtype == "i1" { "?" } else { dtype });
    let mut chunks = Vec::new();
    loop {
        let array = next()?;
        if array.is_released() {
            if lists {
                let Some(items) = arrow_lists::flattened(&chunks)? else { return Ok(arrow) };
                (chunks, arrow.width) = (items.0, Some(items.1));
            }
            return Ok(Arrow { chunks, dtype, ordered: schema.dictionary_ordered(), ..arrow });
        }
        let chunk = match data_type {
            _ if array.is_empty() => continue,
            // Producers differ on the buffers of this type, and it needs none.
            DataType::Null => Ok(ArrayData::new_null(&data_type, array.len())),
            // SAFETY: the interface gives no buffer's size, so this rests on the producer: that the
            // array has this type, and that its buffers last until it is released and are as long
            // as its length, its last offset and its view buffers' sizes say. Every other offset
            // and index is checked against those sizes when `column` follows it.
            _ => unsafe { from_ffi_and_data_type(array, data_type.clone()) },
        };
        let chunk = chunk
            .map_err(|cause| PyValueError::new_err(format!("the input is damaged: {cause}")))?;
        memory::push(&mut chunks, chunk)?;
    }
}

/// Notes what Python's own values would lose: the extension types, and the width of the numbers.
fn describe(schema: &FFI_ArrowSchema, arrow: &mut Arrow) {
    let mut metadata = schema.metadata().unwrap_or_default();
    if let Some(name) = metadata.remove("ARROW:extension:name") {
        let details = metadata.remove("ARROW:extension:metadata");
        arrow.extensions.push((name, details.unwrap_or_default()));
    }
    // The values of a list, and of a run-end encoding, are its last child. A struct has no one.
    let values = schema.children().last().filter(|_| schema.format() != "+s");
    match schema.dictionary().or(values) {
        Some(inner) => describe(inner, arrow),
        None => {
            let numbers = DataType::try_from(schema).ok().and_then(|kind| number(&kind));
            arrow.innermost = numbers.map(|(_, dtype)| dtype);
        }
    }
}

fn number(data_type: &DataType) -> Option<(Kind, &'static str)> {
    Some(match data_type {
        DataType::Int8 => (Kind::I8, "i1"),
        DataType::Int16 => (Kind::I16, "i2"),
        DataType::Int32 => (Kind::I32, "i4"),
        DataType::Int64 => (Kind::I64, "i8"),
        DataType::UInt8 => (Kind::U8, "u1"),
        DataType::UInt16 => (Kind::U16, "u2"),
        DataType::UInt32 => (Kind::U32, "u4"),
        DataType::UInt64 => (Kind::U64, "u8"),
        DataType::Float16 => (Kind::F16, "f2"),
        DataType::Float32 => (Kind::F32, "f4"),
        DataType::Float64 => (Kind::F64, "f8"),
        _ => return None,
    })
}

fn dtype(data_type: &DataType) -> Option<&'static str> {
    use DataType::*;
    match data_type {
        Boolean => Some("?"),
        Null => Some("f8"),
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => Some("O"),
        Dictionary(_, values) => dtype(values).and(Some("O")),
        other => number(other).map(|(_, dtype)| dtype),
    }
}

pub const SHORT: Error = Error::Malformed("an Arrow buffer is missing, short or misaligned");

/// A buffer's items from the chunk's first row on.
pub fn items<T: bytemuck::Pod>(chunk: &ArrayData) -> Result<&[T]> {
    let bytes = from_first_row(chunk, size_of::<T>())?;
    bytemuck::try_cast_slice(&bytes[..bytes.len() - bytes.len() % size_of::<T>()]).or(Err(SHORT))
}

fn from_first_row(chunk: &ArrayData, width: usize) -> Result<&[u8]> {
    buffer(chunk, 0)?.get(chunk.offset().saturating_mul(width)..).ok_or(SHORT)
}

fn buffer(chunk: &ArrayData, index: usize) -> Result<&[u8]> {
    // The length of text is its last offset, which wraps around if it is negative.
    let buffer = chunk.buffers().get(index).filter(|buffer| isize::try_from(buffer.len()).is_ok());
    buffer.map(|buffer| buffer.as_slice()).ok_or(SHORT)
}

fn numbers<'a>(chunk: &'a ArrayData, data_type: &DataType) -> Result<(Kind, Strided<'a>)> {
    let (kind, _) = number(data_type).ok_or(Error::Malformed("an Arrow index is not a number"))?;
    Ok((kind, Strided::contiguous(from_first_row(chunk, kind.width())?, kind.width())))
}
