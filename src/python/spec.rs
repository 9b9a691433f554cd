//! A call's options as the engine takes them, and the two ways to count with them.

use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyTuple};

use super::arrays::collected;
use super::objects::{Kept, Objects};
use super::rankings::{self, Ranking};
use super::sources::{Sources, flat_rows, with_accumulator};
use super::tables::{self, Cell};
use crate::accumulator::Accumulator;
use crate::axis::{GroupKeys, Predicts};
use crate::base::label::{Label, Labels};
use crate::base::memory;
use crate::scan::{MissingKey, Rules};
use crate::table::{Filled, fill};

type Object<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "fourfold._core")]
pub struct Spec {
    pub predicts: Predicts,
    pub rules: Rules,
    plain: Py<PyAny>,
    kept: Kept,
}

impl Spec {
    pub fn objects(&self) -> Objects<'_> {
        Objects::new(&self.plain, &self.kept)
    }

    pub fn fill<A: Accumulator>(
        &self,
        sources: &Sources,
        objects: &Objects,
    ) -> PyResult<Filled<A>> {
        let row_bytes = self.predicts.row_bytes();
        sources.run((&self.rules, objects), row_bytes, |inputs| fill(&self.predicts, inputs))
    }
}

#[pymethods]
impl Spec {
    /// The predictions are `classes` (a tuple, or `True` for any), or scores with `thresholds` (one,
    /// or a grid), or else two classes.
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        plain: Py<PyAny>,
        classes: Option<Object>,
        thresholds: Option<Object>,
        positive: Option<Object>,
        negative: Option<Object>,
        ignored: Option<Object>,
        drop_missing: bool,
        missing_key: &str,
    ) -> PyResult<Self> {
        let none = Kept::default();
        let objects = Objects::new(&plain, &none);
        let label = |value: Option<Object>| value.map(|value| objects.label(&value)).transpose();
        let predicts = match (classes.map(Bound::cast_into::<PyTuple>), thresholds) {
            (Some(Ok(classes)), _) => {
                let mut listed = Labels::default();
                for class in classes {
                    listed.intern(objects.label(&class)?)?;
                }
                Predicts::Classes(Some(listed))
            }
            (Some(Err(_)), _) => Predicts::Classes(None),
            (None, None) => Predicts::TwoClasses,
            (None, Some(one)) if one.is_instance_of::<PyFloat>() => {
                Predicts::Threshold(one.extract()?)
            }
            (None, Some(grid)) => Predicts::Grid(memory::copied(
                grid.extract::<PyReadonlyArray1<f64>>()?.as_slice()?,
            )?),
        };
        let ignored = label(ignored)?;
        let missing_key = match missing_key {
            "keep" => MissingKey::Keep,
            "drop" => MissingKey::Drop,
            _ => MissingKey::Raise,
        };
        let mut rules = Rules { ignored, drop_missing, missing_key, ..Rules::default() };
        if let Some(positive) = label(positive)? {
            (rules.positive, rules.negative) = (positive, label(negative)?);
        }
        let kept = objects.own;
        Ok(Self { predicts, rules, plain, kept })
    }

    /// Whether these containers are their own sources, and of one length.
    fn are_flat(
        &self,
        truth: &Object,
        prediction: &Object,
        weights: Option<&Object>,
        frequencies: Option<&Object>,
        key: Option<&Object>,
    ) -> bool {
        let are_scores = matches!(self.predicts, Predicts::Threshold(_) | Predicts::Grid(_));
        let rows = flat_rows(truth, false);
        rows.is_some()
            && flat_rows(prediction, are_scores) == rows
            && weights.and(frequencies).is_none()
            && weights.or(frequencies).is_none_or(|amounts| flat_rows(amounts, true) == rows)
            && key.is_none_or(|key| flat_rows(key, false) == rows)
    }

    /// The table of these rows. `_Counted` in `_core.pyi` gives the output.
    fn count<'py>(&self, sources: Sources<'py>) -> PyResult<Object<'py>> {
        fn run<'py, A: Accumulator<Value: Cell>>(
            spec: &Spec,
            sources: &Sources<'py>,
        ) -> PyResult<Object<'py>> {
            let (py, objects) = (sources.py(), spec.objects());
            let Filled { cells, groups, classes, negative } = spec.fill::<A>(sources, &objects)?;
            let cells = tables::read(py, &spec.predicts, cells, !groups.keys.is_empty())?;
            with_labels(cells, &objects, classes, groups, negative)
        }
        with_accumulator!(sources, run(self, &sources))
    }

    /// As `count`, with the ranking of these rows in place of their table.
    fn rank<'py>(&self, sources: Sources<'py>) -> PyResult<Object<'py>> {
        let (py, objects) = (sources.py(), self.objects());
        let (ranking, groups, negative) =
            sources.run((&self.rules, &objects), crate::ranking::ROW_BYTES, rankings::rank)?;
        with_labels(Ranking(ranking).into_bound_py_any(py)?, &objects, None, groups, negative)
    }
}

fn with_labels<'py>(
    cells: Object<'py>,
    objects: &Objects,
    classes: Option<Vec<Label>>,
    GroupKeys { keys }: GroupKeys,
    negative: Option<Label>,
) -> PyResult<Object<'py>> {
    let py = cells.py();
    let are_alike = |labels: &[Label]| {
        labels
            .windows(2)
            .all(|pair| std::mem::discriminant(&pair[0]) == std::mem::discriminant(&pair[1]))
    };
    let mut lists = classes.iter().chain(keys.iter().map(|(labels, _)| labels));
    let are_simple = objects.are_builtin()
        && lists.all(|labels| are_alike(labels) && !matches!(labels[..], [Label::Foreign(_), ..]));
    let classes = classes.map(|classes| objects.tuple(py, &classes)).transpose()?;
    let several = keys.len() > 1;
    let key = |(labels, positions): (Vec<Label>, Vec<u32>)| {
        let array = || collected(py, &[positions.len()], positions.iter().map(|&at| i64::from(at)));
        PyResult::Ok((objects.tuple(py, &labels)?, several.then(array).transpose()?))
    };
    let keys = PyTuple::new(py, keys.into_iter().map(key).collect::<PyResult<Vec<_>>>()?)?;
    (cells, classes, keys, objects.optional(py, &negative)?, are_simple).into_bound_py_any(py)
}
