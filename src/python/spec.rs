//! A call's options as the engine takes them, and the one way to count with them.

use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::arrays::moved;
use super::cells::Rows;
use super::counted::Counted;
use super::curves::Curves;
use super::few;
use super::objects::{Kept, Objects};
use super::sources::{Sources, with_accumulator};
use super::tables::Table;
use crate::accumulator::{Losses, Sum};
use crate::axis::{GroupKeys, Predicts, Probabilities};
use crate::base::label::{Label, Labels};
use crate::base::memory;
use crate::curves::{self, Binned};
use crate::scan::{Inputs, MissingKey, Rules, Scores};
use crate::table::{Filled, Listed, Occupied, fill, fill_columns, list_rows};

type Object<'py> = Bound<'py, PyAny>;

/// The attributes of the Python layer's `Spec` that the engine needs.
#[derive(FromPyObject)]
struct Given<'py> {
    verb: String,
    /// The thresholds, or the edges between the bins, as the scores meet them.
    cuts: Option<PyReadonlyArray1<'py, f64>>,
    grid: Option<PyReadonlyArray1<'py, f64>>,
    has_unit_grid: bool,
    is_auto: bool,
    pos_label: Option<Object<'py>>,
    neg_label: Option<Object<'py>>,
    labels: Option<Bound<'py, PyTuple>>,
    /// The classes as the result shows them. One more than the labels is that of any other.
    classes: Option<Bound<'py, PyTuple>>,
    ignore_label: Option<Object<'py>>,
    missing: String,
    missing_key: String,
    axis: Option<Object<'py>>,
    class_axis: Option<Object<'py>>,
    top_k: Option<usize>,
    logits: Option<bool>,
    is_tally: bool,
    options: Object<'py>,
}

#[pyclass(frozen, module = "fourfold._core")]
pub struct Spec {
    pub predicts: Predicts,
    pub rules: Rules,
    /// A sweep's thresholds as its result shows them. An exact sweep has none.
    grid: Option<Vec<f64>>,
    /// Whether a sweep's thresholds are its scores: all, or with `is_auto` those of its bins.
    keeps_scores: bool,
    pub is_auto: bool,
    by_columns: bool,
    /// Whether the core may read a plain matrix by itself, or a plain column; or neither.
    plain_axes: Option<usize>,
    /// A tally adds tables with all that their cells hold, and finishes them when it is read.
    is_tally: bool,
    classes: Option<Py<PyAny>>,
    options: Py<PyAny>,
    /// The Python layer's `plain` and `Groups`.
    plain: Py<PyAny>,
    groups: Py<PyAny>,
    kept: Kept,
}

/// What a count found out beside its cells.
struct Found<'a, 'py> {
    objects: &'a Objects<'a>,
    names: Option<Object<'py>>,
    groups: GroupKeys,
    classes: Option<Vec<Label>>,
    negative: Option<Label>,
}

impl Spec {
    fn objects(&self) -> Objects<'_> {
        Objects::new(&self.plain, &self.kept)
    }

    fn count_sources<'py>(
        &self,
        sources: &Sources<'py>,
        names: Option<Object<'py>>,
    ) -> PyResult<Counted> {
        fn of<'py, A: Rows>(
            spec: &Spec,
            sources: &Sources<'py>,
            names: Option<Object<'py>>,
        ) -> PyResult<Counted> {
            let (py, objects, predicts) = (sources.py(), &spec.objects(), &spec.predicts);
            let (rules, bytes) = ((&spec.rules, objects), predicts.row_bytes());
            if spec.keeps_scores {
                // A ranking has keys or classes, and bins that are never joined have both.
                let has_both = predicts.listed().is_some() && !sources.keys.is_empty();
                let mut counted = if spec.is_auto || has_both {
                    let fill = |inputs: &Inputs| curves::fill::<A>(predicts, inputs, !spec.is_auto);
                    let (bins, found) = split(sources.run(rules, bytes, fill)?, objects, names);
                    match spec.is_tally {
                        true => spec.counted(Table::of(&bins)?.into_bound_py_any(py)?, found)?,
                        false => spec.counted(of_bins(py, bins)?, found)?,
                    }
                } else {
                    let (curves, groups, negative) =
                        sources.run(rules, bytes, |inputs| curves::exact::<A>(predicts, inputs))?;
                    let found = Found { objects, names, groups, classes: None, negative };
                    spec.counted(Curves::ranked(curves).into_bound_py_any(py)?, found)?
                };
                counted.score_type =
                    sources.score_type().filter(|_| spec.rules.scores != Scores::Logits);
                return Ok(counted);
            }
            if let Predicts::Probabilities(_) = predicts {
                let filled =
                    sources.run(rules, bytes, |inputs| fill::<Losses<A>>(predicts, inputs))?;
                let (cells, found) = split(filled, objects, names);
                return spec.counted(Table::of(&cells)?.into_bound_py_any(py)?, found);
            }
            let columns = sources.columns().filter(|_| spec.by_columns);
            let filled = sources.run(rules, bytes, |inputs| {
                let plain = columns.and_then(|columns| fill_columns(predicts, inputs, columns));
                plain.unwrap_or_else(|| fill::<A>(predicts, inputs))
            })?;
            spec.of_filled(py, filled, objects, names)
        }
        if self.rules.are_zero_and_one() && self.rules.negative.is_some() {
            let (py, objects) = (sources.py(), &self.objects());
            if let Some(filled) = few::count(&self.predicts, sources) {
                return self.of_filled(py, filled, objects, names);
            } else if let Some(filled) = few::weigh(&self.predicts, sources) {
                return self.of_filled(py, filled, objects, names);
            }
        }
        with_accumulator!(sources, of(self, sources, names))
    }

    fn of_filled<'py, A: Rows>(
        &self,
        py: Python<'py>,
        filled: Filled<A>,
        objects: &Objects,
        names: Option<Object<'py>>,
    ) -> PyResult<Counted> {
        let (cells, found) = split(filled, objects, names);
        match self.is_tally && (A::EXTRAS > 0 || self.grid.is_some()) {
            true => self.counted(Table::of(&cells)?.into_bound_py_any(py)?, found),
            false => self.counted(self.finish(py, cells)?, found),
        }
    }

    /// A grid's table becomes its curves, and any other is rounded.
    fn finish<'py, A: Rows>(&self, py: Python<'py>, cells: Occupied<A>) -> PyResult<Object<'py>> {
        if let Some(grid) = &self.grid {
            let work = || curves::Curves::of_grid(&cells, grid);
            let curves = super::detach_if_long(py, 16 * cells.cells().len(), work)?;
            return Curves::listed(curves).into_bound_py_any(py);
        }
        if !A::COUNTS_ROWS {
            cells.total()?;
        }
        Table::plain(cells.finished()).into_bound_py_any(py)
    }

    fn counted(&self, cells: Object, found: Found) -> PyResult<Counted> {
        let (py, Found { objects, names, groups, classes, negative }) = (cells.py(), found);
        let are_alike = |labels: &[Label]| {
            let kinds = labels.iter().map(std::mem::discriminant);
            !matches!(labels, [Label::Foreign(_), ..])
                && kinds.clone().skip(1).zip(kinds).all(|(a, b)| a == b)
        };
        let mut lists = classes.iter().chain(groups.keys.iter().map(|(labels, _)| labels));
        let has_plain_labels = objects.are_builtin() && lists.all(|labels| are_alike(labels));
        let classes = match classes {
            Some(found) => Some(objects.tuple(py, &found)?.into_any().unbind()),
            None => self.classes.as_ref().map(|listed| listed.clone_ref(py)),
        };
        let names = || names.unwrap_or_else(|| PyTuple::empty(py).into_any());
        let groups = match (objects.keys(py, &groups)?, &self.predicts) {
            (None, Predicts::OneVsRest(..)) => Some(self.groups.call1(py, ("classes", &classes))?),
            (None, _) => None,
            (Some(labels), _) => Some(self.groups.call1(py, ("groups", labels, names()))?),
        };
        let met = negative.filter(|_| self.rules.negative.is_none());
        let negative = met.map(|label| objects.object(py, &label)).transpose()?;
        Ok(Counted {
            cells: cells.unbind(),
            options: self.options.clone_ref(py),
            groups,
            classes,
            negative: negative.map(Bound::unbind),
            score_type: None,
            has_plain_labels,
        })
    }
}

fn of_bins<A: Rows>(py: Python, bins: Occupied<Binned<A>>) -> PyResult<Object> {
    let curves =
        super::detach_if_long(py, 16 * bins.cells().len(), || curves::Curves::of_bins(&bins))?;
    Curves::listed(curves).into_bound_py_any(py)
}

fn split<'a, 'py, A>(
    Filled { cells, groups, classes, negative }: Filled<A>,
    objects: &'a Objects<'a>,
    names: Option<Object<'py>>,
) -> (Occupied<A>, Found<'a, 'py>) {
    (cells, Found { objects, names, groups, classes, negative })
}

#[pymethods]
impl Spec {
    #[new]
    fn new(given: Given, plain: Py<PyAny>, groups: Py<PyAny>) -> PyResult<Self> {
        let none = Kept::default();
        let objects = Objects::new(&plain, &none);
        let label = |value: Option<Object>| value.map(|value| objects.label(&value)).transpose();
        let copied = |array: &Option<PyReadonlyArray1<f64>>| {
            array
                .as_ref()
                .map(|array| memory::collect(array.as_array().iter().copied()))
                .transpose()
        };
        let mut classes = given.labels.as_ref().map(|_| Labels::default());
        if let (Some(listed), Some(labels)) = (&mut classes, &given.labels) {
            for class in labels {
                listed.intern(objects.label(&class)?)?;
            }
        }
        let (cuts, has_class_axis) = (copied(&given.cuts)?, given.class_axis.is_some());
        let keeps_scores = given.verb == "sweep" && cuts.is_none();
        let [listed, shown] =
            [&given.labels, &given.classes].map(|all| all.as_ref().map(|all| all.len()));
        let predicts = match (given.verb.as_str(), classes) {
            ("count", _) => cuts.map_or(Predicts::TwoClasses, Predicts::Thresholds),
            ("confusion", Some(classes)) if has_class_axis => {
                Predicts::Highest(classes, given.top_k.unwrap_or(1))
            }
            ("confusion", Some(classes)) if shown > listed => Predicts::ClassesOrOther(classes),
            ("confusion", classes) => Predicts::Classes(classes),
            ("sweep", None) => Predicts::Grid(cuts.unwrap_or_default()),
            ("sweep", Some(classes)) => Predicts::OneVsRest(classes, cuts.unwrap_or_default()),
            ("calibration", classes) => Predicts::Probabilities(Probabilities {
                edges: cuts.unwrap_or_default(),
                logits: given.logits == Some(true),
                classes,
            }),
            (verb, _) => return Err(PyValueError::new_err(format!("{verb:?} is no verb"))),
        };
        let mut rules = Rules {
            ignored: label(given.ignore_label)?,
            drop_missing: given.missing == "drop",
            missing_key: match given.missing_key.as_str() {
                "keep" => MissingKey::Keep,
                "drop" => MissingKey::Drop,
                _ => MissingKey::Raise,
            },
            scores: match (given.logits, matches!(predicts, Predicts::OneVsRest(..))) {
                (Some(true), true) => Scores::Logits,
                (None, true) => Scores::Probabilities,
                _ if given.has_unit_grid && given.logits != Some(true) => Scores::Shares,
                _ => Scores::Any,
            },
            ..Rules::default()
        };
        if let Some(positive) = label(given.pos_label)? {
            (rules.positive, rules.negative) = (positive, label(given.neg_label)?);
        }
        let plain_axes = match given.class_axis.map(|axis| axis.extract::<i64>()) {
            None if given.axis.is_none() => Some(1),
            Some(Ok(1 | -1)) if given.labels.is_some() => Some(2),
            _ => None,
        };
        Ok(Self {
            predicts,
            rules,
            grid: copied(&given.grid)?,
            keeps_scores,
            is_auto: given.is_auto,
            by_columns: given.axis.is_some(),
            plain_axes,
            is_tally: given.is_tally,
            classes: given.classes.map(|classes| classes.into_any().unbind()),
            options: given.options.unbind(),
            kept: objects.own,
            plain,
            groups,
        })
    }

    /// Counts sources that the Python layer has prepared, whose keys have these names.
    fn count<'py>(&self, sources: Sources<'py>, names: Object<'py>) -> PyResult<Counted> {
        self.count_sources(&sources, Some(names))
    }

    /// Counts inputs that are their own sources. `None`, with no row read, if any needs preparing.
    fn count_plain<'py>(
        &self,
        truth: Object<'py>,
        prediction: Object<'py>,
        weights: Option<Object<'py>>,
        frequencies: Option<Object<'py>>,
        by: Option<Object<'py>>,
    ) -> PyResult<Option<Counted>> {
        let are_scores = !matches!(
            self.predicts,
            Predicts::TwoClasses | Predicts::Classes(_) | Predicts::ClassesOrOther(_)
        );
        let classes = match self.plain_axes {
            None => return Ok(None),
            Some(1) => None,
            Some(_) => self.predicts.listed().map(|listed| listed.end() - 1),
        };
        let sources = Sources { truth, prediction, weights, frequencies, keys: Vec::new() };
        if by.is_some() && matches!(self.predicts, Predicts::OneVsRest(..)) {
            return Ok(None);
        }
        let plain = sources.if_plain(by, are_scores, classes)?;
        plain.map(|(sources, names)| self.count_sources(&sources, names)).transpose()
    }

    /// The cells of a result, from a table that a tally has read.
    fn finished<'py>(&self, table: Bound<'py, Table>) -> PyResult<Object<'py>> {
        let (py, cells) = (table.py(), table.get());
        match (&self.predicts, cells.is_weighted()) {
            (Predicts::Probabilities(_), _) => Ok(table.into_any()),
            (_, false) if self.is_auto => of_bins::<i64>(py, cells.accumulators()?),
            (_, true) if self.is_auto => of_bins::<Sum>(py, cells.accumulators()?),
            (_, false) if self.grid.is_none() => Ok(table.into_any()),
            (_, false) => self.finish(py, cells.accumulators::<i64>()?),
            (_, true) => self.finish(py, cells.accumulators::<Sum>()?),
        }
    }

    /// As `count`, with the rows themselves as the cells: `_Listed` in `_core.pyi`.
    fn rows<'py>(
        &self,
        sources: Sources<'py>,
        names: Object<'py>,
        term: usize,
    ) -> PyResult<Counted> {
        let (py, objects, predicts) = (sources.py(), &self.objects(), &self.predicts);
        let listed =
            sources.run((&self.rules, objects), 16, |inputs| list_rows(predicts, inputs, term))?;
        let Listed { flags: [positive, flagged], codes: [truth, predicted], values, .. } = listed;
        let truth = moved(py, positive).or(moved(py, truth));
        let predicted = moved(py, flagged).or(moved(py, predicted)).or(moved(py, values));
        let others =
            (moved(py, listed.frequencies), moved(py, listed.owners), moved(py, listed.skipped));
        let rows = (truth, predicted, others.0, others.1, others.2).into_bound_py_any(py)?;
        let Listed { groups, classes, negative, .. } = listed;
        self.counted(rows, Found { objects, names: Some(names), groups, classes, negative })
    }
}
