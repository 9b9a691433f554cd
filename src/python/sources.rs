//! Turns the sources that the Python layer prepared into columns.

use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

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
fn plain_rows(value: &Object, needs_numbers: bool) -> Option<usize> {
    // Subclasses, such as masked arrays, give their values another meaning.
    if let Ok(array) = value.cast_exact::<PyUntypedArray>() {
        let dtype = array.dtype();
        let has_labels = !needs_numbers && b"OSU".contains(&dtype.kind()) && dtype.itemsize() > 0;
        return (array.ndim() == 1 && (has_labels || arrays::kind(array).is_some()))
            .then(|| array.len());
    }
    if let Ok(arrow) = value.cast::<Arrow>() {
        return arrow.get().flat_rows(needs_numbers);
    }
    let list = value.cast_exact::<PyList>().ok().filter(|_| !needs_numbers)?;
    is_builtin(&list.get_item(0).ok()?).then(|| list.len())
}

/// The shape of an array of scores that float64 holds exactly, in the machine's byte order.
fn plain_scores<'a>(value: &'a Object) -> Option<&'a [usize]> {
    let array = value.cast_exact::<PyUntypedArray>().ok()?;
    let is_exact = arrays::kind(array).is_some_and(|kind| kind.is_float() || kind.width() < 8);
    let is_in_order = array.ndim() == 1 || array.is_c_contiguous();
    (is_exact && is_in_order && !arrays::is_swapped(array)).then(|| array.shape())
}

pub struct Sources<'py> {
    pub truth: Object<'py>,
    pub prediction: Object<'py>,
    pub weights: Option<Object<'py>>,
    pub frequencies: Option<Object<'py>>,
    pub keys: Vec<Object<'py>>,
}

impl<'py> FromPyObject<'_, 'py> for Sources<'py> {
    type Error = PyErr;

    fn extract(tuple: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (truth, prediction, weights, frequencies, keys): (_, _, _, _, Bound<PyTuple>) =
            tuple.extract()?;
        Ok(Self { truth, prediction, weights, frequencies, keys: keys.iter().collect() })
    }
}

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
    const BRIEF: usize = 8192;

    pub fn py(&self) -> Python<'py> {
        self.truth.py()
    }

    /// These inputs with the keys in `by`, and the keys' names, if all are their own sources and of
    /// one length. With `classes`, the prediction is a matrix with that many columns.
    pub fn if_plain(
        mut self,
        by: Option<Object<'py>>,
        are_scores: bool,
        classes: Option<usize>,
    ) -> PyResult<Option<(Self, Option<Object<'py>>)>> {
        let (py, mut names) = (self.py(), None);
        match by.as_ref().map(|by| by.cast_exact::<PyDict>()) {
            Some(Ok(named)) => {
                let (given, keys): (Vec<_>, _) = named.iter().unzip();
                if given.is_empty()
                    || !given.iter().all(|name| name.is_exact_instance_of::<PyString>())
                {
                    return Ok(None);
                }
                (names, self.keys) = (Some(PyTuple::new(py, given)?.into_any()), keys);
            }
            _ => self.keys.extend(by),
        }
        let Some(rows) = plain_rows(&self.truth, false) else { return Ok(None) };
        let fits = |value, needs_numbers| plain_rows(value, needs_numbers) == Some(rows);
        let is_plain = match classes {
            Some(classes) => {
                classes > 1 && plain_scores(&self.prediction) == Some(&[rows, classes])
            }
            None if are_scores && self.arrow_floats().is_none() => {
                plain_scores(&self.prediction) == Some(&[rows])
            }
            None => fits(&self.prediction, false),
        } && self.amounts() != (true, true)
            && self.weights.iter().chain(&self.frequencies).all(|amounts| fits(amounts, true))
            && self.keys.iter().all(|key| fits(key, false));
        if let Some(classes) = classes.filter(|_| is_plain) {
            let matrix = (pyo3::intern!(py, "matrix"), self.prediction, (classes, 1));
            self.prediction = matrix.into_pyobject(py)?.into_any();
        }
        Ok(is_plain.then_some((self, names)))
    }

    /// The NumPy type of a prediction that is an Arrow column of floats.
    fn arrow_floats(&self) -> Option<&'static str> {
        let dtype = self.prediction.cast::<Arrow>().ok()?.get().dtype;
        dtype.filter(|name| name.starts_with('f'))
    }

    /// The type of scores that are a column, or a matrix of an array.
    pub fn score_type(&self) -> Option<Py<PyAny>> {
        if let Some(name) = self.arrow_floats() {
            return Some(PyArrayDescr::new(self.py(), name).ok()?.into_any().unbind());
        }
        let inner =
            self.prediction.cast::<PyTuple>().ok().and_then(|tagged| tagged.get_item(1).ok());
        let array = inner.as_ref().unwrap_or(&self.prediction).cast::<PyUntypedArray>().ok()?;
        Some(array.dtype().into_any().unbind())
    }

    /// The number of columns, if the only key is the same in each row of a matrix.
    pub fn columns(&self) -> Option<usize> {
        let [key] = &self.keys[..] else { return None };
        let key = key.cast::<PyUntypedArray>().ok()?;
        let (&[_, columns], &[0, step]) = (key.shape(), key.strides()) else { return None };
        (step != 0).then_some(columns)
    }

    /// Whether there are weights, and whether frequencies.
    pub fn amounts(&self) -> (bool, bool) {
        (self.weights.is_some(), self.frequencies.is_some())
    }

    fn is_brief(source: &Object) -> bool {
        if let Ok(tagged) = source.cast::<PyTuple>() {
            let is_matrix =
                tagged.get_item(0).is_ok_and(|tag| tag.is(pyo3::intern!(tag.py(), "matrix")));
            return is_matrix && tagged.get_item(1).is_ok_and(|scores| Self::is_brief(&scores));
        }
        let array = source.cast::<PyUntypedArray>();
        array.is_ok_and(|array| array.len() <= Self::BRIEF && arrays::kind(array).is_some())
            && Pins::spares(source)
    }

    /// `kernel_bytes` is the cost of counting a row, as the bytes of memory that take as long.
    pub fn run<T: Send>(
        &self,
        (rules, objects): (&Rules, &Objects<'_>),
        kernel_bytes: usize,
        kernel: impl FnOnce(&Inputs) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (py, Self { truth, prediction, weights, frequencies, keys }) = (self.py(), self);
        let amounts = weights.as_ref().or(frequencies.as_ref());
        let all = || [truth, prediction].into_iter().chain(amounts).chain(keys);
        let is_brief = all().all(Self::is_brief);
        let pins = if is_brief { Pins::default() } else { Pins::of(py, all())? };
        let mut held = Vec::with_capacity(3 + keys.len());
        for source in all() {
            held.push(Held::new(source, objects, &pins)?);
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
