//! The base class of `fourfold.Tally`: its counts, and the path that one event takes.
//!
//! The lock is held only while attached to the interpreter, and never across a call into it. So no
//! thread holds it when another forks, and a batch is counted before the lock is taken.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use numpy::{PyArrayDescrMethods, dtype};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt};

use super::cells::Crosses;
use super::sources::Sources;
use super::spec::Spec;
use super::tables::Table;
use super::{fast, tables};
use crate::accumulator::{Losses, MOST_WEIGHT, Sum, Terms};
use crate::axis::Predicts;
use crate::base::error::{Error, Result};
use crate::base::number::Kind;
use crate::base::threads::lock;
use crate::fast::Few;
use crate::table::{Index, Listed, Occupied, indexed, list_rows};
use crate::tally::{self, Events, Id, SLICES};

type Object<'py> = Bound<'py, PyAny>;

const REAL_CLOCK: u64 = u64::MAX;
/// Just short of the most that a result holds, to leave room for rounding.
const MOST: [f64; 2] = [9.2e18, MOST_WEIGHT * 0.999];

enum Rings {
    Whole(tally::Tally<i64>),
    Weighted(tally::Tally<Sum>),
    WholeLosses(tally::Tally<Losses<i64>>),
    WeightedLosses(tally::Tally<Losses<Sum>>),
}

macro_rules! any {
    ($rings:expr, |$each:ident| $body:expr) => {
        match &mut $rings {
            Rings::Whole($each) => $body,
            Rings::Weighted($each) => $body,
            Rings::WholeLosses($each) => $body,
            Rings::WeightedLosses($each) => $body,
        }
    };
}

struct Counts {
    rings: Rings,
    /// Of every event so far, so that no sum of them can pass a result's limit.
    total: f64,
    changes: u64,
}

#[pyclass(frozen, subclass, module = "fourfold._core")]
pub struct Tally {
    spec: Py<Spec>,
    counts: Mutex<Counts>,
    is_weighted: bool,
    /// The position of each label.
    labels: Py<PyDict>,
    /// The objects that most events hold, which are found by their address alone.
    usual: Vec<(Py<PyAny>, u32)>,
    /// The number of each group, unless all events are in the group 0.
    ids: Option<Py<PyDict>>,
    /// Zero without a window.
    slice_nanoseconds: u64,
    /// When the clock was started, and what it showed then.
    started: (Instant, u64),
    frozen_clock: AtomicU64,
}

impl Tally {
    fn clock(&self) -> u64 {
        match self.frozen_clock.load(Relaxed) {
            REAL_CLOCK => self.started.1.saturating_add(self.started.0.elapsed().as_nanos() as u64),
            frozen => frozen,
        }
    }

    fn slice(&self) -> u64 {
        std::num::NonZero::new(self.slice_nanoseconds).map_or(0, |each| self.clock() / each)
    }

    /// Runs `add`, which is false if it added nothing, unless that would pass the limit.
    #[inline]
    fn grow(&self, by: f64, add: impl FnOnce(&mut Rings) -> Result<bool>) -> Result<bool> {
        let counts = &mut *lock(&self.counts);
        let total = counts.total + by;
        if total > MOST[usize::from(self.is_weighted)] {
            return Err(if self.is_weighted {
                Error::TooMuchWeight
            } else {
                Error::TooManyRows(total as u128)
            });
        }
        let is_added = add(&mut counts.rings)?;
        if is_added {
            (counts.total, counts.changes) = (total, counts.changes + 1);
        }
        Ok(is_added)
    }

    /// Adds `len` cells with this many events in all. False unless the tally counts whole rows.
    fn add_whole(
        &self,
        cells: impl Iterator<Item = (Index, i64)>,
        len: usize,
        events: i64,
    ) -> Result<bool> {
        let now = self.slice();
        self.grow(events as f64, |rings| match rings {
            Rings::Whole(rings) => rings.add_each(now, cells, len).map(|()| true),
            _ => Ok(false),
        })
    }

    fn position(&self, label: &Object) -> Option<u32> {
        match self.usual.iter().find(|(usual, _)| usual.is(label)) {
            Some(&(_, position)) => Some(position),
            None => look_up(self.labels.bind(label.py()), label),
        }
    }

    /// `None` for any event that needs the full rules.
    fn cell(&self, truth: &Object, prediction: &Object) -> Option<(Index, Terms)> {
        let above = |thresholds: &[f64]| {
            let (score, kind) = score(prediction).filter(|&(score, _)| score < f64::INFINITY)?;
            Some(thresholds.partition_point(|&threshold| kind.round(threshold) > score) as u32)
        };
        let truth = self.position(truth)?;
        let predicted = match &self.spec.get().predicts {
            Predicts::TwoClasses | Predicts::Classes(_) => self.position(prediction)?,
            Predicts::Thresholds(only) if only.len() == 1 => 1 - above(only)?,
            Predicts::Grid(thresholds) => above(thresholds)?,
            Predicts::Probabilities(options) if options.classes.is_none() => {
                let (score, kind) = score(prediction)?;
                let (bin, terms) = options.event(truth == 1, score, kind)?;
                return Some(([0, 0, bin], terms));
            }
            _ => return None,
        };
        Some(([0, truth, predicted], Terms::default()))
    }

    fn id(&self, key: Option<&Object>) -> Option<Id> {
        match (&self.ids, key) {
            (None, None) => Some(0),
            (Some(ids), Some(key)) => look_up(ids.bind(key.py()), key),
            _ => None,
        }
    }

    fn weight(&self, weight: Option<&Object>) -> Option<f64> {
        let Some(weight) = weight else { return Some(1.0) };
        let (weight, _) = score(weight).filter(|_| self.is_weighted)?;
        (0.0..f64::INFINITY).contains(&weight).then_some(weight)
    }
}

/// A common kind of score, and its type, to which thresholds are rounded.
fn score(value: &Object) -> Option<(f64, Kind)> {
    if let Ok(float) = value.cast::<PyFloat>() {
        return Some((float.value(), Kind::F64));
    }
    let is_single = value.get_type().is(dtype::<f32>(value.py()).typeobj());
    let is_common = is_single || value.is_exact_instance_of::<PyInt>();
    let kind = if is_single { Kind::F32 } else { Kind::F64 };
    Some((is_common.then(|| value.extract().ok())??, kind))
}

fn look_up<T: TryFrom<u64>>(numbers: &Bound<PyDict>, key: &Object) -> Option<T> {
    numbers.get_item(key).ok()??.extract::<u64>().ok()?.try_into().ok()
}

fn add_event<A: Crosses>(
    rings: &mut tally::Tally<A>,
    (now, id): (u64, Id),
    (index, terms): (Index, Terms),
    weight: f64,
) -> Result<bool> {
    rings.add(now, id, index, A::event(terms, weight))
}

/// What was read under the lock, to be handed to Python once that is released.
enum Read {
    Whole(Occupied<i64>),
    Weighted(Occupied<Sum>),
    Losses(Table),
}

impl Read {
    fn for_python<'py>(
        self,
        py: Python<'py>,
        predicts: &Predicts,
        keyed: bool,
    ) -> PyResult<Object<'py>> {
        match self {
            Self::Whole(cells) => tables::read(py, predicts, cells, keyed),
            Self::Weighted(cells) => tables::read(py, predicts, cells, keyed),
            Self::Losses(table) => table.into_bound_py_any(py),
        }
    }
}

/// Evaluates `$body`, which gives something and a table, for whichever rings these are.
macro_rules! read {
    ($rings:expr, |$each:ident| $body:expr) => {
        match &mut $rings {
            Rings::Whole($each) => $body.map(|(more, cells)| (more, Read::Whole(cells))),
            Rings::Weighted($each) => $body.map(|(more, cells)| (more, Read::Weighted(cells))),
            Rings::WholeLosses($each) => {
                $body.and_then(|(more, cells)| Ok((more, Read::Losses(Table::of(&cells)?))))
            }
            Rings::WeightedLosses($each) => {
                $body.and_then(|(more, cells)| Ok((more, Read::Losses(Table::of(&cells)?))))
            }
        }
    };
}

#[pymethods]
impl Tally {
    #[new]
    fn new(
        spec: Py<Spec>,
        labels: Bound<PyDict>,
        ids: Option<Py<PyDict>>,
        is_weighted: bool,
        slice_nanoseconds: u64,
        clock: u64,
    ) -> PyResult<Self> {
        let predicts = &spec.get().predicts;
        let lengths = predicts.lengths().ok_or(Error::Malformed("a tally needs its classes"))?;
        let classes = predicts.listed().map_or(2, |listed| listed.end() - 1);
        if !labels.values().iter().all(|at| at.extract().is_ok_and(|at: usize| at < classes)) {
            return Err(Error::Malformed("a label lies outside its table").into());
        }
        let rings = match (matches!(predicts, Predicts::Probabilities(_)), is_weighted) {
            (false, false) => Rings::Whole(tally::Tally::new(lengths)),
            (false, true) => Rings::Weighted(tally::Tally::new(lengths)),
            (true, false) => Rings::WholeLosses(tally::Tally::new(lengths)),
            (true, true) => Rings::WeightedLosses(tally::Tally::new(lengths)),
        };
        let bools =
            [false, true].map(|truth| PyBool::new(labels.py(), truth).to_owned().into_any());
        let usual = bools.into_iter().chain(labels.keys().iter().take(2));
        let usual =
            usual.filter_map(|label| Some((label.clone().unbind(), look_up(&labels, &label)?)));
        Ok(Self {
            spec,
            counts: Mutex::new(Counts { rings, total: 0.0, changes: 0 }),
            is_weighted,
            usual: usual.collect(),
            labels: labels.unbind(),
            ids,
            slice_nanoseconds,
            started: (Instant::now(), clock),
            frozen_clock: AtomicU64::new(REAL_CLOCK),
        })
    }

    /// Count one event.
    ///
    /// Args:
    ///     truth: Its true class.
    ///     prediction: Its predicted class, its score, or its score for each class.
    ///     by: Its key, or a tuple with one for each of the tally's names.
    ///     sample_weight: Its weight, in a tally made with `weighted=True`.
    #[pyo3(signature = (truth, prediction, *, by = None, sample_weight = None))]
    fn add(
        this: &Bound<Self>,
        truth: &Object,
        prediction: &Object,
        by: Option<&Object>,
        sample_weight: Option<&Object>,
    ) -> PyResult<()> {
        let tally = this.get();
        if let Some(cell) = tally.cell(truth, prediction)
            && let (Some(id), Some(weight)) = (tally.id(by), tally.weight(sample_weight))
        {
            let at = (tally.slice(), id);
            if tally
                .grow(weight, |rings| any!(*rings, |rings| add_event(rings, at, cell, weight)))?
            {
                return Ok(());
            }
        }
        this.call_method1("_add_unusual", (truth, prediction, by, sample_weight)).map(drop)
    }

    /// For a tally with no groups. False for input that needs the full rules.
    fn _add_fast(&self, truth: &Object, prediction: &Object) -> PyResult<bool> {
        let Spec { predicts, rules, .. } = self.spec.get();
        let threshold = crate::fast::only_threshold(predicts);
        let threshold = threshold.filter(|_| rules.are_zero_and_one() && !self.is_weighted);
        let Some(cells) = threshold.and_then(|at| fast::cells(truth, prediction, at)) else {
            return Ok(false);
        };
        Ok(self.add_whole(indexed(cells), cells.len(), cells.iter().sum())?)
    }

    /// For a small batch of classes, in a tally with no groups. False for any other.
    fn _add_few(&self, sources: Sources) -> PyResult<bool> {
        let spec @ Spec { predicts, rules, .. } = self.spec.get();
        if self.is_weighted || !matches!(predicts, Predicts::Classes(_) | Predicts::Highest(..)) {
            return Ok(false);
        }
        let listed = sources.run((rules, &spec.objects()), predicts.row_bytes(), |inputs| {
            (inputs.rows() <= Few::ROWS).then(|| list_rows(predicts, inputs, 0)).transpose()
        })?;
        let Some(Listed { codes: [truth, predicted], skipped, .. }) = listed else {
            return Ok(false);
        };
        let kept = (0..truth.len()).filter(|&row| skipped.get(row) != Some(&true));
        let rows = kept.clone().count();
        let cells = kept.map(|row| ([0, truth[row], predicted[row]], 1));
        Ok(self.add_whole(cells, rows, rows as i64)?)
    }

    /// Adds a table whose groups have these numbers: now, or in this slice.
    #[pyo3(signature = (table, ids, slice = None))]
    fn _record(&self, table: &Table, ids: Vec<Id>, slice: Option<u64>) -> PyResult<()> {
        let now = slice.unwrap_or_else(|| self.slice());
        self.grow(table.rough_total(), |rings| {
            any!(*rings, |rings| rings.merge(now, &ids, &table.accumulators()?)).map(|()| true)
        })?;
        Ok(())
    }

    /// The "held", "taken" or "ever" counted events of these groups, or of the group 0. Also gives
    /// the positions of the groups that are in the table: with `is_sparse`, just those with events.
    fn _read<'py>(
        &self,
        py: Python<'py>,
        ids: Option<Vec<Id>>,
        events: &str,
        is_sparse: bool,
    ) -> PyResult<(Option<Vec<u32>>, Object<'py>)> {
        let events = match events {
            "held" => Events::Held,
            "taken" => Events::Taken,
            _ => Events::Ever,
        };
        let (now, wanted) = (self.slice(), ids.as_deref().unwrap_or(&[0]));
        let (kept, read) = read!(lock(&self.counts).rings, |rings| {
            rings.read(now, wanted, events).and_then(|mut cells| {
                Ok((is_sparse.then(|| cells.without_empty_groups()).transpose()?, cells))
            })
        })?;
        Ok((kept, read.for_python(py, &self.spec.get().predicts, ids.is_some())?))
    }

    /// Removes the empty groups, of these or of all. Gives their numbers, and all they ever held.
    fn _evict<'py>(
        &self,
        py: Python<'py>,
        among: Option<Vec<Id>>,
    ) -> PyResult<(Vec<Id>, Object<'py>)> {
        let now = self.slice();
        let (ids, read) = read!(lock(&self.counts).rings, |rings| rings.evict(now, among))?;
        Ok((ids, read.for_python(py, &self.spec.get().predicts, true)?))
    }

    /// The clock, these groups' retired events, and their events in each slice of the window.
    #[allow(clippy::type_complexity)]
    fn _slices(&self, ids: Vec<Id>) -> PyResult<(u64, Table, Vec<(u64, Table)>)> {
        let rings = &mut lock(&self.counts).rings;
        let clock = self.clock();
        let now = clock.checked_div(self.slice_nanoseconds).unwrap_or(0);
        let mut table = |events| any!(*rings, |rings| Table::of(&rings.read(now, &ids, events)?));
        let slices = now.saturating_sub(SLICES - 1)..=now;
        let slices = slices.map(|slice| Ok((slice, table(Events::OfSlice(slice))?)));
        let slices = slices.collect::<Result<_>>()?;
        Ok((clock, table(Events::Retired)?, slices))
    }

    /// Retires all that these groups hold, without moving their windows on.
    fn _retire(&self, ids: Vec<Id>) -> PyResult<()> {
        Ok(any!(lock(&self.counts).rings, |rings| rings.read(0, &ids, Events::Taken).map(drop))?)
    }

    /// Grows with each call that adds events.
    fn _changes(&self) -> u64 {
        lock(&self.counts).changes
    }

    /// For tests: stops the clock at this many seconds after the tally was made.
    fn _set_clock(&self, seconds: f64) {
        self.frozen_clock.store((seconds * 1e9).round() as u64, Relaxed);
    }
}
