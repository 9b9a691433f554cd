//! A call's options as the engine takes them, and the ways to count with them.

use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyTuple};

use super::arrays::{collected, moved};
use super::cells::{Cell, Crosses};
use super::objects::{Kept, Objects};
use super::rankings::{self, Ranking};
use super::sources::{Sources, flat_rows, with_accumulator};
use super::tables::{self, Table};
use crate::accumulator::Losses;
use crate::axis::{GroupKeys, Predicts, Probabilities};
use crate::base::label::{Label, Labels};
use crate::base::memory;
use crate::scan::{MissingKey, Rules};
use crate::table::{Filled, Listed, fill, list_rows};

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

    /// Counts the rows, and gives `read` their cells and whether they have keys.
    fn fill<'py, A: Crosses>(
        &self,
        sources: &Sources<'py>,
        read: impl FnOnce(crate::table::Occupied<A>, bool) -> PyResult<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let (objects, predicts) = (self.objects(), &self.predicts);
        let Filled { cells, groups, classes, negative } =
            sources.run((&self.rules, &objects), predicts.row_bytes(), |inputs| {
                fill(predicts, inputs)
            })?;
        with_labels(read(cells, !groups.keys.is_empty())?, &objects, classes, groups, negative)
    }
}

#[pymethods]
impl Spec {
    /// `Spec` in `_core.pyi` gives the kinds of prediction, and what each needs.
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        plain: Py<PyAny>,
        predicts: (String, Option<Object>, Option<Object>, usize),
        positive: Option<Object>,
        negative: Option<Object>,
        ignored: Option<Object>,
        drop_missing: bool,
        missing_key: &str,
    ) -> PyResult<Self> {
        let ((kind, classes, numbers, top), none) = (predicts, Kept::default());
        let objects = Objects::new(&plain, &none);
        let label = |value: Option<Object>| value.map(|value| objects.label(&value)).transpose();
        let classes = classes.map(|classes| {
            let Ok(classes) = classes.cast::<PyTuple>() else {
                return Ok(Labels::numbered(classes.extract()?)?);
            };
            let mut listed = Labels::default();
            for class in classes {
                listed.intern(objects.label(&class)?)?;
            }
            PyResult::Ok(listed)
        });
        let numbers = match numbers {
            None => Vec::new(),
            Some(one) if one.is_instance_of::<PyFloat>() => vec![one.extract()?],
            Some(many) => memory::collect(
                many.extract::<PyReadonlyArray1<f64>>()?.as_array().iter().copied(),
            )?,
        };
        let predicts = match (kind.as_str(), classes.transpose()?) {
            ("thresholds", _) => Predicts::Thresholds(numbers),
            ("grid", None) => Predicts::Grid(numbers),
            ("grid", Some(classes)) => Predicts::OneVsRest(classes, numbers),
            ("highest", Some(classes)) => Predicts::Highest(classes, top),
            ("classes" | "highest", classes) => Predicts::Classes(classes),
            ("probabilities" | "logits", classes) => Predicts::Probabilities(Probabilities {
                edges: numbers,
                logits: kind == "logits",
                classes,
            }),
            _ => Predicts::TwoClasses,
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

    /// Whether these containers are their own sources, and of one length. A matrix is taken to be.
    fn are_flat(
        &self,
        truth: &Object,
        prediction: &Object,
        weights: Option<&Object>,
        frequencies: Option<&Object>,
        key: Option<&Object>,
    ) -> bool {
        let are_scores = !matches!(self.predicts, Predicts::TwoClasses | Predicts::Classes(_));
        let (rows, is_matrix) =
            (flat_rows(truth, false), are_scores && self.predicts.listed().is_some());
        rows.is_some()
            && (is_matrix || flat_rows(prediction, are_scores) == rows)
            && weights.and(frequencies).is_none()
            && weights.or(frequencies).is_none_or(|amounts| flat_rows(amounts, true) == rows)
            && key.is_none_or(|key| flat_rows(key, false) == rows)
    }

    /// The table of these rows. `_Counted` in `_core.pyi` gives the output.
    fn count<'py>(&self, sources: Sources<'py>) -> PyResult<Object<'py>> {
        fn run<'py, A: Crosses<Value: Cell>>(
            spec: &Spec,
            sources: &Sources<'py>,
        ) -> PyResult<Object<'py>> {
            let (py, predicts) = (sources.py(), &spec.predicts);
            spec.fill::<A>(sources, |cells, keyed| tables::read(py, predicts, cells, keyed))
        }
        match self.predicts {
            Predicts::Probabilities(_) => self.cells(sources),
            _ => with_accumulator!(sources, run(self, &sources)),
        }
    }

    /// As `count`, always with a `Table`, which holds all that its cells do.
    fn cells<'py>(&self, sources: Sources<'py>) -> PyResult<Object<'py>> {
        fn run<'py, A: Crosses>(spec: &Spec, sources: &Sources<'py>) -> PyResult<Object<'py>> {
            let py = sources.py();
            match spec.predicts {
                Predicts::Probabilities(_) => spec.fill::<Losses<A>>(sources, |cells, _| {
                    Table::of(&cells)?.into_bound_py_any(py)
                }),
                _ => spec.fill::<A>(sources, |cells, _| Table::of(&cells)?.into_bound_py_any(py)),
            }
        }
        with_accumulator!(sources, run(self, &sources))
    }

    /// As `count`, with the ranking of these rows in place of their table.
    fn rank<'py>(&self, sources: Sources<'py>) -> PyResult<Object<'py>> {
        let (py, objects, predicts) = (sources.py(), self.objects(), &self.predicts);
        let (ranking, groups, negative) =
            sources.run((&self.rules, &objects), predicts.row_bytes(), |inputs| {
                rankings::rank(predicts, inputs)
            })?;
        with_labels(Ranking(ranking).into_bound_py_any(py)?, &objects, None, groups, negative)
    }

    /// As `count`, with the rows themselves: `_Listed` in `_core.pyi`.
    fn rows<'py>(&self, sources: Sources<'py>, term: usize) -> PyResult<Object<'py>> {
        let (py, objects, predicts) = (sources.py(), self.objects(), &self.predicts);
        let listed =
            sources.run((&self.rules, &objects), 16, |inputs| list_rows(predicts, inputs, term))?;
        let Listed { flags: [positive, flagged], codes: [truth, predicted], values, .. } = listed;
        let truth = moved(py, positive).or(moved(py, truth));
        let predicted = moved(py, flagged).or(moved(py, predicted)).or(moved(py, values));
        let others =
            (moved(py, listed.frequencies), moved(py, listed.owners), moved(py, listed.skipped));
        let rows = (truth, predicted, others.0, others.1, others.2).into_bound_py_any(py)?;
        with_labels(rows, &objects, listed.classes, listed.groups, listed.negative)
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
