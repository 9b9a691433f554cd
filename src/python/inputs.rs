//! Unpacks a request from the Python layer, and runs a kernel on it.

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::arrays::{self, Array};
use super::arrow::Arrow;
use super::errors::Fault;
use super::objects::Objects;
use super::pins::Pins;
use super::sequences::Sequence;
use crate::column::{Column, Source, Validity};
use crate::error::{Error, Result};
use crate::label::Labels;
use crate::scan::{Inputs, Rules};

type Object<'py> = Bound<'py, PyAny>;

/// Keeps alive whatever a column borrows. `Source` in `_core.pyi` lists the forms.
enum Held<'py, 'a> {
    Array(Array<'py>),
    Objects(Sequence<'a>, usize),
    Arrow(Bound<'py, Arrow>),
    Masked(Box<Self>, Array<'py>),
    Dictionary(Array<'py>, Box<Self>),
    Chain(Vec<Self>),
}

impl<'py, 'a> Held<'py, 'a> {
    fn new(source: &Object<'py>, objects: &'a Objects, pins: &'a Pins) -> PyResult<Self> {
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
            "chain" => (1..tagged.len()).map(inner).collect::<PyResult<_>>().map(Self::Chain),
            other => Err(PyTypeError::new_err(format!("{other:?} is not a kind of source"))),
        }
    }

    fn column(&self) -> PyResult<Column<'_>> {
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
            Self::Chain(parts) => {
                parts.iter().try_for_each(|part| part.append_to(column, Validity::All))?
            }
        }
        Ok(())
    }
}

/// `Request` in `_core.pyi`.
#[derive(FromPyObject)]
pub struct Request<'py>(Sources<'py>, Options<'py>, Object<'py>);

#[derive(FromPyObject)]
struct Sources<'py>(Object<'py>, Object<'py>, Option<Object<'py>>, Option<Object<'py>>);

/// The positive, negative, allowed and ignored labels, and whether to drop missing rows.
#[derive(FromPyObject)]
struct Options<'py>(
    Option<Object<'py>>,
    Option<Object<'py>>,
    Option<Bound<'py, PyTuple>>,
    Option<Object<'py>>,
    bool,
);

impl<'py> Request<'py> {
    pub fn py(&self) -> Python<'py> {
        self.2.py()
    }

    pub fn is_weighted(&self) -> bool {
        self.0.2.is_some()
    }

    /// Returns the kernel's output, and the means to turn its labels into objects.
    pub fn run<T: Send>(
        &self,
        kernel_bytes: usize,
        kernel: impl FnOnce(&Inputs) -> Result<T> + Send,
    ) -> PyResult<(T, Objects)> {
        let Self(Sources(truth, prediction, weights, groups), options, plain) = self;
        let (py, objects) = (self.py(), Objects::new(plain.clone()));
        let pins = Pins::of(py, [truth, prediction].into_iter().chain(weights).chain(groups))?;
        let hold = |source| Held::new(source, &objects, &pins);
        let (truth, prediction) = (hold(truth)?, hold(prediction)?);
        let (weights, groups) =
            (weights.as_ref().map(hold).transpose()?, groups.as_ref().map(hold).transpose()?);
        let allowed = options.allowed(&objects)?;
        let rules = options.rules(&objects, allowed.as_ref())?;
        // The labels above ran Python code. From here on only a `Sequence` does, and it checks too.
        pins.check(py)?;
        let (truth, prediction) = (truth.column()?, prediction.column()?);
        let weights = weights.as_ref().map(Held::column).transpose()?;
        let groups = groups.as_ref().map(Held::column).transpose()?;
        let inputs = Inputs {
            truth: &truth,
            prediction: &prediction,
            weights: weights.as_ref(),
            groups: groups.as_ref(),
            rules,
        };
        let bytes = match inputs.is_foreign() {
            true => 0,
            false => truth.rows().saturating_mul(inputs.row_bytes(kernel_bytes)),
        };
        let output = match super::detach_if_long(py, bytes, || kernel(&inputs)) {
            Err(Error::Fault(fault)) => {
                let value = objects.object(py, &fault.value)?.unbind();
                let negative = objects.optional(py, &fault.negative)?.unbind();
                return Err(Fault::new_err((fault.argument as u8, fault.row, value, negative)));
            }
            outcome => outcome?,
        };
        Ok((output, objects.clone_ref(py)))
    }
}

impl Options<'_> {
    fn allowed(&self, objects: &Objects) -> PyResult<Option<Labels>> {
        let Some(allowed) = &self.2 else { return Ok(None) };
        let mut labels = Labels::default();
        for label in allowed {
            labels.intern(objects.label(&label)?)?;
        }
        Ok(Some(labels))
    }

    fn rules<'a>(&self, objects: &Objects, allowed: Option<&'a Labels>) -> PyResult<Rules<'a>> {
        let Self(positive, negative, _, ignored, drop_missing) = self;
        let label =
            |value: &Option<Object>| value.as_ref().map(|value| objects.label(value)).transpose();
        let mut rules = Rules {
            allowed,
            ignored: label(ignored)?,
            drop_missing: *drop_missing,
            ..Rules::default()
        };
        if let Some(positive) = label(positive)? {
            (rules.positive, rules.negative) = (positive, label(negative)?);
        }
        Ok(rules)
    }
}
