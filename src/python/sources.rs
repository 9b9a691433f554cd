//! Turns the sources that the Python layer prepared into columns.

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::arrays::{self, Array};
use super::arrow::Arrow;
use super::errors::Fault;
use super::objects::{Objects, is_builtin};
use super::pins::Pins;
use super::sequences::Sequence;
use crate::base::error::{Error, Result};
use crate::column::{Column, Matrix, Source, Validity};
use crate::scan::{Amounts, Inputs, Rules};

type Object<'py> = Bound<'py, PyAny>;

/// Keeps alive whatever a column borrows. `Source` in `_core.pyi` lists the forms.
enum Held<'py, 'a> {
    Array(Array<'py>),
    Objects(Sequence<'a>, usize),
    Arrow(Bound<'py, Arrow>),
    Masked(Box<Self>, Array<'py>),
    Dictionary(Array<'py>, Box<Self>),
    Chain(Vec<Self>),
    Matrix(Box<Self>, [usize; 2]),
}

impl<'py, 'a> Held<'py, 'a> {
    fn new(source: &Object<'py>, objects: &'a Objects<'a>, pins: &'a Pins) -> PyResult<Self> {
        let sequence = |rows| Ok(Self::Objects(Sequence::new(source, objects, pins)?, rows));
        if let Ok(array) = source.cast::<PyUntypedArray>() {
            return match array.dtype().kind() {
                b'O' | b'T' => sequence(array.len()),
                _ => Ok(Self::Array(array.clone())),
            };
        }
        if let Ok(list) = source.cast::<PyList>() {
            return sequence(list.len());
        }
        if let Ok(arrow) = source.cast::<Arrow>() {
            return Ok(Self::Arrow(arrow.clone()));
        }
        let tagged = source.cast::<PyTuple>()?;
        let array = |index| PyResult::Ok(tagged.get_item(index)?.cast_into::<PyUntypedArray>()?);
        let inner = |index| Self::new(&tagged.get_item(index)?, objects, pins);
        match tagged.get_item(0)?.extract()? {
            "masked" => Ok(Self::Masked(Box::new(inner(1)?), array(2)?)),
            "dictionary" => Ok(Self::Dictionary(array(1)?, Box::new(inner(2)?))),
            "matrix" => Ok(Self::Matrix(Box::new(inner(1)?), tagged.get_item(2)?.extract()?)),
            "chain" => (1..tagged.len()).map(inner).collect::<PyResult<_>>().map(Self::Chain),
            other => Err(PyTypeError::new_err(format!("{other:?} is not a kind of source"))),
        }
    }

    fn column(&self) -> PyResult<Column<'_>> {
        if let &Self::Matrix(ref scores, [classes, inner]) = self {
            return Ok(Column::of_matrix(Matrix::new(scores.column()?, classes, inner)?));
        }
        let mut column = Column::default();
        self.append_to(&mut column, Validity::All)?;
        Ok(column)
    }

    fn append_to<'c>(&'c self, column: &mut Column<'c>, validity: Validity<'c>) -> PyResult<()> {
        match self {
            Self::Array(array) => column.push(array.len(), arrays::source(array)?, validity)?,
            Self::Objects(sequence, rows) => {
                column.push(*rows, Source::Foreign(sequence), validity)?
            }
            Self::Arrow(arrow) => arrow.get().append_to(column)?,
            Self::Masked(data, mask) => {
                data.append_to(column, Validity::Masked(arrays::items(mask)?))?
            }
            Self::Dictionary(codes, values) => {
                let Source::Numbers { kind, swapped: false, items } = arrays::source(codes)? else {
                    return Err(PyTypeError::new_err(
                        "a dictionary's indices must be native integers",
                    ));
                };
                let source =
                    Source::Dictionary { kind, indices: items, values: Box::new(values.column()?) };
                column.push(codes.len(), source, validity)?;
            }
            Self::Matrix(..) => return Err(PyTypeError::new_err("a matrix is a whole input")),
            Self::Chain(parts) => {
                parts.iter().try_for_each(|part| part.append_to(column, Validity::All))?
            }
        }
        Ok(())
    }
}

/// The rows of a container that is its own source. Any other needs the Python layer.
pub fn flat_rows(value: &Object, needs_numbers: bool) -> Option<usize> {
    // Subclasses, such as masked arrays, give their values another meaning.
    if let Ok(array) = value.cast_exact::<PyUntypedArray>() {
        let dtype = array.dtype();
        let has_labels = !needs_numbers && b"OSU".contains(&dtype.kind()) && dtype.itemsize() > 0;
        return (array.ndim() == 1 && (has_labels || arrays::kind(array).is_some()))
            .then(|| array.len());
    }
    if let Ok(list) = value.cast_exact::<PyList>() {
        return (!needs_numbers && is_builtin(&list.get_item(0).ok()?)).then(|| list.len());
    }
    value.cast_exact::<Arrow>().ok()?.get().flat_rows(needs_numbers)
}

/// The truth, the prediction, the weights, the frequencies and the keys.
#[derive(FromPyObject)]
pub struct Sources<'py>(
    Object<'py>,
    Object<'py>,
    Option<Object<'py>>,
    Option<Object<'py>>,
    Bound<'py, PyTuple>,
);

/// Calls a generic function with the accumulator that the sources need.
macro_rules! with_accumulator {
    ($sources:expr, $function:ident($($argument:expr),*)) => {
        match $sources.amounts() {
            (false, false) => $function::<i64>($($argument),*),
            (false, true) => $function::<$crate::accumulator::Repeats>($($argument),*),
            (true, _) => $function::<$crate::accumulator::Sum>($($argument),*),
        }
    };
}
pub(super) use with_accumulator;

impl<'py> Sources<'py> {
    /// Up to this many rows of arrays are read with no Python code running, and so need no pins.
    const BRIEF: usize = 2048;

    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    /// Whether there are weights, and whether frequencies.
    pub fn amounts(&self) -> (bool, bool) {
        (self.2.is_some(), self.3.is_some())
    }

    /// `kernel_bytes` is the cost of counting a row, as the bytes of memory that take as long.
    pub fn run<T: Send>(
        &self,
        (rules, objects): (&Rules, &Objects<'_>),
        kernel_bytes: usize,
        kernel: impl FnOnce(&Inputs) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (py, Self(truth, prediction, weights, frequencies, keys)) = (self.py(), self);
        let amounts = weights.as_ref().or(frequencies.as_ref());
        let all = || [truth, prediction].into_iter().chain(amounts).cloned().chain(keys);
        let is_brief = all().all(|source| {
            let array = source.cast::<PyUntypedArray>();
            array.is_ok_and(|array| array.len() <= Self::BRIEF && arrays::kind(array).is_some())
                && Pins::spares(&source)
        });
        let pins =
            if is_brief { Pins::default() } else { Pins::of(py, &all().collect::<Vec<_>>())? };
        let mut held = Vec::with_capacity(3 + keys.len());
        for source in all() {
            held.push(Held::new(&source, objects, &pins)?);
        }
        // From here on only a `Sequence` runs Python code, and it checks too.
        pins.check(py)?;
        let mut columns = Vec::with_capacity(held.len());
        for source in &held {
            columns.push(source.column()?);
        }
        let inputs = Inputs {
            truth: &columns[0],
            prediction: &columns[1],
            amounts: match self.amounts() {
                (false, false) => Amounts::Ones,
                (false, true) => Amounts::Frequencies(&columns[2]),
                (true, _) => Amounts::Weights(&columns[2]),
            },
            keys: &columns[columns.len() - keys.len()..],
            rules,
        };
        let bytes = match is_brief || inputs.is_foreign() {
            true => 0,
            false => inputs.rows().saturating_mul(inputs.row_bytes(kernel_bytes)),
        };
        match super::detach_if_long(py, bytes, || kernel(&inputs)) {
            Err(Error::Fault(fault)) => {
                let value = objects.object(py, &fault.value)?.unbind();
                let negative = objects.optional(py, &fault.negative)?.unbind();
                Err(Fault::new_err((fault.input, fault.row, value, negative)))
            }
            outcome => Ok(outcome?),
        }
    }
}
