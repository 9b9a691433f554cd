//! The base class of `fourfold.Tally`: its counts, and the path that one event takes.
//!
//! The lock is held only while attached to the interpreter, and never across a call into it. So no
//! thread holds it when another forks, and a batch is counted before the lock is taken.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use numpy::{PyArrayDescrMethods, PyReadonlyArray1, PyReadwriteArray1, dtype};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyTuple};

use super::arrays::collected;
use super::cells::InArrays;
use super::clock::{Clock, NO_STEP, of_nanoseconds};
use super::detach_if_long;
use super::spec::Spec;
use super::tables::Table;
use crate::accumulator::{Losses, MOST_WEIGHT, Sum, Terms};
use crate::axis::Predicts;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Kind;
use crate::base::threads::lock;
use crate::curves::{MOST_BINS, Sketch};
use crate::scan::Scores;
use crate::table::{Growing, Index, Occupied, Store};
use crate::tally::{self, Events, Id, Place};

type Object<'py> = Bound<'py, PyAny>;
/// The number of each of a table's groups, the first step of each, and the table.
type Read<'py> = (Object<'py>, Object<'py>, Table);

/// Just short of the most that a result holds, to leave room for rounding.
const MOST: [f64; 2] = [9.2e18, MOST_WEIGHT * 0.999];

struct Counts<S> {
    tally: tally::Tally<S>,
    /// This sums every event so far, so that no part of them can pass a result's limit.
    total: f64,
    changes: u64,
    too_late: u64,
}

impl<S: Store> Counts<S> {
    /// Runs `add`, which is false if it added nothing, unless that would pass the limit.
    #[inline]
    fn grow(
        &mut self,
        (by, is_weighted): (f64, bool),
        add: impl FnOnce(&mut tally::Tally<S>) -> Result<bool>,
    ) -> Result<bool> {
        let total = self.total + by;
        if total > MOST[usize::from(is_weighted)] {
            return Err(match is_weighted {
                true => Error::TooMuchWeight,
                false => Error::TooManyRows(total as u128),
            });
        }
        let is_added = add(&mut self.tally)?;
        if is_added {
            (self.total, self.changes) = (total, self.changes + 1);
        }
        Ok(is_added)
    }
}

enum AnyCounts {
    Whole(Mutex<Counts<Growing<i64>>>),
    Weighted(Mutex<Counts<Growing<Sum>>>),
    WholeLosses(Mutex<Counts<Growing<Losses<i64>>>>),
    WeightedLosses(Mutex<Counts<Growing<Losses<Sum>>>>),
    WholeBins(Mutex<Counts<Sketch<i64>>>),
    WeightedBins(Mutex<Counts<Sketch<Sum>>>),
}

macro_rules! any {
    ($tally:expr, |$counts:ident| $body:expr) => {
        match &$tally.counts {
            AnyCounts::Whole($counts) => $body,
            AnyCounts::Weighted($counts) => $body,
            AnyCounts::WholeLosses($counts) => $body,
            AnyCounts::WeightedLosses($counts) => $body,
            AnyCounts::WholeBins($counts) => $body,
            AnyCounts::WeightedBins($counts) => $body,
        }
    };
}

#[pyclass(frozen, subclass, module = "fourfold._core")]
pub struct Tally {
    spec: Py<Spec>,
    counts: AnyCounts,
    is_weighted: bool,
    /// The position of each label.
    labels: Py<PyDict>,
    /// The objects that most events hold, which are found by their address alone.
    usual: Vec<(Py<PyAny>, u32)>,
    /// The number of each group, unless all events are in the group 0.
    ids: Option<Py<PyDict>>,
    clock: Clock,
    /// Whether `add` has taken a score of double precision, and one of single.
    precisions: [AtomicBool; 2],
}

impl FromPyObject<'_, '_> for Events {
    type Error = PyErr;

    fn extract(name: Borrowed<PyAny>) -> PyResult<Self> {
        Ok(match name.extract()? {
            "held" => Self::Held,
            "retired" => Self::Retired,
            "ever" => Self::Ever,
            "retracted" => Self::Retracted,
            _ => return Err(Error::Malformed("a tally has no such events").into()),
        })
    }
}

/// The groups, their events, their steps, and the steps that are summed.
type Wanted = (Option<Vec<Id>>, Events, [i64; 2], Option<i64>);
const EVERY_STEP: [i64; 2] = [i64::MIN, i64::MAX];

impl Tally {
    /// Time passes by itself only in a window that goes by arrival.
    fn present(&self) -> i64 {
        if self.clock.goes_by_events() { NO_STEP } else { self.clock.now() }
    }

    /// `None` for a time that needs the full rules.
    fn step(&self, at: Option<&Object>) -> Option<i64> {
        let clock = &self.clock;
        let Some(at) = at else { return Some(clock.now()) };
        let microseconds = match at.cast::<PyFloat>() {
            _ if !clock.goes_by_events() => return None,
            Ok(seconds) => seconds.value() * 1e6,
            _ if at.is_exact_instance_of::<PyInt>() => at.extract::<i64>().ok()? as f64 * 1e6,
            _ => return None,
        };
        Some(clock.step_of(microseconds)).filter(|&step| step != NO_STEP)
    }

    fn places(&self, ids: &[Id], steps: Option<PyReadonlyArray1<i64>>) -> PyResult<Vec<Place>> {
        let steps = steps.as_ref().map_or(Ok(&[][..]), |steps| steps.as_slice())?;
        let steps = steps.iter().copied().chain(std::iter::repeat(self.clock.now()));
        Ok(memory::collect(ids.iter().copied().zip(steps))?)
    }

    fn position(&self, label: &Object) -> Option<u32> {
        match self.usual.iter().find(|(usual, _)| usual.is(label)) {
            Some(&(_, position)) => Some(position),
            None => look_up(self.labels.bind(label.py()), label),
        }
    }

    /// `None` for any event that needs the full rules.
    fn cell(&self, truth: &Object, prediction: &Object) -> Option<(Index, Terms)> {
        let Spec { predicts, rules, is_auto, .. } = self.spec.get();
        let above = |thresholds: &[f64], scores: Scores| {
            let (score, kind) = score(prediction)?;
            let above = thresholds.partition_point(|&threshold| kind.round(threshold) > score);
            scores.range().contains(&score).then_some(above as u32)
        };
        let truth = self.position(truth)?;
        let predicted = match predicts {
            Predicts::TwoClasses | Predicts::Classes(_) => self.position(prediction)?,
            Predicts::ClassesOrOther(_) => self.position(prediction)?,
            Predicts::Grid(_) if *is_auto => {
                let (score, _) = score(prediction).filter(|&(score, _)| score < f64::INFINITY)?;
                return Some(([0, truth, 0], [score; 4]));
            }
            Predicts::Thresholds(only) if only.len() == 1 => 1 - above(only, Scores::Any)?,
            Predicts::Grid(thresholds) => above(thresholds, rules.scores)?,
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
            // A named tuple equals a plain one, but its own names decide which key is which.
            (_, Some(key))
                if key.is_instance_of::<PyTuple>() && !key.is_exact_instance_of::<PyTuple>() =>
            {
                None
            }
            (Some(ids), Some(key)) => look_up(ids.bind(key.py()), key),
            _ => None,
        }
    }

    fn weight(&self, weight: Option<&Object>) -> Option<f64> {
        let Some(weight) = weight else { return Some(1.0) };
        let (weight, _) = score(weight).filter(|_| self.is_weighted)?;
        (0.0..f64::INFINITY).contains(&weight).then_some(weight)
    }

    fn read<'py, S: Store<Cell: InArrays>>(
        &self,
        py: Python<'py>,
        counts: &Mutex<Counts<S>>,
        (ids, events, [first, end], period): Wanted,
        is_taken: bool,
    ) -> PyResult<Read<'py>> {
        let mut held = lock(counts);
        held.tally.advance(self.present());
        let mut reading = held.tally.reading(ids, events, first..end, period)?;
        if is_taken {
            held.tally.seal(&reading);
        }
        while !held.tally.read_on(&mut reading)? {
            drop(held);
            // A thread that waits for the GIL needs a moment to wake and take it.
            py.detach(|| std::thread::sleep(Duration::from_micros(50)));
            held = lock(counts);
        }
        drop(held);
        let (places, cells) = reading.finish();
        for_python(py, &places, &cells)
    }
}

fn for_python<'py, A: InArrays>(
    py: Python<'py>,
    places: &[Place],
    cells: &Occupied<A>,
) -> PyResult<Read<'py>> {
    let ids = collected(py, &[places.len()], places.iter().map(|&(id, _)| id as i64))?;
    let steps = collected(py, &[places.len()], places.iter().map(|&(_, step)| step))?;
    Ok((ids, steps, detach_if_long(py, size_of_val(cells.cells()), || Table::of(cells))?))
}

/// A common kind of score, and its type, to which thresholds are rounded.
fn score(value: &Object) -> Option<(f64, Kind)> {
    if let Ok(float) = value.cast::<PyFloat>() {
        return Some((float.value(), Kind::F64));
    }
    if value.is_exact_instance_of::<PyInt>() {
        return Some((value.extract::<i32>().ok()?.into(), Kind::F64));
    }
    let is_single = value.get_type().is(dtype::<f32>(value.py()).typeobj());
    Some((is_single.then(|| value.extract().ok())??, Kind::F32))
}

fn look_up<T: TryFrom<u64>>(numbers: &Bound<PyDict>, key: &Object) -> Option<T> {
    numbers.get_item(key).ok()??.extract::<u64>().ok()?.try_into().ok()
}

#[pymethods]
impl Tally {
    #[new]
    fn new(
        spec: Py<Spec>,
        labels: Bound<PyDict>,
        ids: Option<Py<PyDict>>,
        is_weighted: bool,
        step_nanoseconds: u64,
        window: i64,
        clock: Option<u64>,
    ) -> PyResult<Self> {
        fn counts<S: Store>(lengths: [usize; 2], window: i64) -> Mutex<Counts<S>> {
            let tally = tally::Tally::new(lengths, window);
            Mutex::new(Counts { tally, total: 0.0, changes: 0, too_late: 0 })
        }
        let (predicts, window) = (&spec.get().predicts, window.max(1));
        let lengths = predicts.lengths().ok_or(Error::Malformed("a tally needs its classes"))?;
        let classes = predicts.listed().map_or(2, |listed| listed.end() - 1);
        if !labels.values().iter().all(|at| at.extract().is_ok_and(|at: usize| at < classes)) {
            return Err(Error::Malformed("a label lies outside its table").into());
        }
        let counts = match (matches!(predicts, Predicts::Probabilities(_)), is_weighted) {
            (_, false) if spec.get().is_auto => {
                AnyCounts::WholeBins(counts([2, MOST_BINS], window))
            }
            (_, true) if spec.get().is_auto => {
                AnyCounts::WeightedBins(counts([2, MOST_BINS], window))
            }
            (false, false) => AnyCounts::Whole(counts(lengths, window)),
            (false, true) => AnyCounts::Weighted(counts(lengths, window)),
            (true, false) => AnyCounts::WholeLosses(counts(lengths, window)),
            (true, true) => AnyCounts::WeightedLosses(counts(lengths, window)),
        };
        let bools =
            [false, true].map(|truth| PyBool::new(labels.py(), truth).to_owned().into_any());
        let usual = bools.into_iter().chain(labels.keys().iter().take(2));
        let usual =
            usual.filter_map(|label| Some((label.clone().unbind(), look_up(&labels, &label)?)));
        Ok(Self {
            spec,
            counts,
            is_weighted,
            usual: usual.collect(),
            labels: labels.unbind(),
            ids,
            clock: Clock::new(step_nanoseconds, clock),
            precisions: Default::default(),
        })
    }

    /// Count one event.
    ///
    /// Args:
    ///     truth: Its true class.
    ///     prediction: Its predicted class, its score, or its score for each class.
    ///     by: Its key, or a tuple with one for each of the tally's names.
    ///     sample_weight: Its weight, in a tally made with `weighted=True`.
    ///     at: Its time, in a tally made with `step`. By default it is now.
    #[pyo3(signature = (truth, prediction, *, by = None, sample_weight = None, at = None))]
    fn add(
        this: &Bound<Self>,
        truth: &Object,
        prediction: &Object,
        by: Option<&Object>,
        sample_weight: Option<&Object>,
        at: Option<&Object>,
    ) -> PyResult<()> {
        let tally = this.get();
        let step = match (tally.step(at), at) {
            (None, Some(at)) => {
                this.call_method1(intern!(at.py(), "_step_of"), (at,))?.extract()?
            }
            (step, _) => step.unwrap_or(NO_STEP),
        };
        if let Some((index, terms)) = tally.cell(truth, prediction)
            && let (Some(id), Some(weight)) = (tally.id(by), tally.weight(sample_weight))
            && any!(tally, |counts| lock(counts).grow((weight, tally.is_weighted), |all| {
                Ok(step != NO_STEP
                    && (step >= all.first_step(all.newest()) || !tally.clock.goes_by_events())
                    && all.add((id, step), index, InArrays::event(terms, weight))?)
            }))?
        {
            if tally.spec.get().is_auto {
                let is_single = score(prediction).is_some_and(|(_, kind)| kind == Kind::F32);
                tally.precisions[usize::from(is_single)].store(true, Relaxed);
            }
            return Ok(());
        }
        this.call_method1("_add_as_batch", (truth, prediction, by, sample_weight, at)).map(drop)
    }

    fn _step(&self, microseconds: f64) -> i64 {
        self.clock.step_of(microseconds)
    }

    fn _steps(
        &self,
        times: &Object,
        nanoseconds: i64,
        mut steps: PyReadwriteArray1<i64>,
    ) -> PyResult<bool> {
        let (clock, tick, out) = (&self.clock, (nanoseconds / 1000) as f64, steps.as_slice_mut()?);
        if let Ok(floats) = times.extract::<PyReadonlyArray1<f64>>() {
            return Ok(clock.write_steps(floats.as_slice()?, move |time| time * tick, out)?);
        }
        let ticks = times.extract::<PyReadonlyArray1<i64>>()?;
        Ok(match nanoseconds {
            1 => clock.write_steps(ticks.as_slice()?, of_nanoseconds, out),
            _ => clock.write_steps(ticks.as_slice()?, move |time| time as f64 * tick, out),
        }?)
    }

    fn _admit(&self, ids: Vec<Id>) -> PyResult<()> {
        Ok(any!(self, |counts| lock(counts).tally.admit(&ids))?)
    }

    #[pyo3(signature = (table, ids = None, steps = None, too_late = 0))]
    fn _record(
        &self,
        py: Python,
        table: &Table,
        ids: Option<Vec<Id>>,
        steps: Option<PyReadonlyArray1<i64>>,
        too_late: u64,
    ) -> PyResult<bool> {
        let places = self.places(ids.as_deref().unwrap_or(&[0]), steps)?;
        let by = (table.rough_total(), self.is_weighted);
        any!(self, |counts| {
            let cells = table.accumulators()?;
            // Ctrl-C during the count is raised here, while nothing has changed.
            py.check_signals()?;
            let mut counts = lock(counts);
            let is_added = counts.grow(by, |tally| tally.merge(&places, &cells))?;
            counts.too_late = counts.too_late.saturating_add(u64::from(is_added) * too_late);
            Ok(is_added)
        })
    }

    fn _relabel(
        &self,
        py: Python,
        old: &Table,
        new: &Table,
        ids: Vec<Id>,
        steps: Option<PyReadonlyArray1<i64>>,
        too_late: u64,
    ) -> PyResult<Option<usize>> {
        let (places, mut absent) = (self.places(&ids, steps)?, None);
        let by = (new.rough_total(), self.is_weighted);
        any!(self, |counts| {
            let (old, new) = (old.accumulators()?, new.accumulators()?);
            py.check_signals()?;
            let mut counts = lock(counts);
            let is_done = counts.grow(by, |tally| {
                absent = tally.relabel(&places, [&old, &new])?;
                Ok(absent.is_none())
            })?;
            counts.too_late = counts.too_late.saturating_add(u64::from(is_done) * too_late);
            Ok(absent)
        })
    }

    fn _restore(&self, table: &Table, ids: Vec<Id>, events: Events) -> PyResult<bool> {
        let by = (table.rough_total(), self.is_weighted);
        Ok(any!(self, |counts| {
            let cells = table.accumulators()?;
            lock(counts).grow(by, |tally| tally.restore(&ids, &cells, events).map(|()| true))
        })?)
    }

    fn _resume(&self, newest: i64, too_late: u64) {
        any!(self, |counts| {
            let mut counts = lock(counts);
            counts.tally.advance(newest);
            counts.too_late = too_late;
        })
    }

    #[pyo3(signature = (events, ids = None, steps = EVERY_STEP, period = None))]
    fn _read<'py>(
        &self,
        py: Python<'py>,
        events: Events,
        ids: Option<Vec<Id>>,
        steps: [i64; 2],
        period: Option<i64>,
    ) -> PyResult<Read<'py>> {
        let wanted = (ids, events, steps, period.filter(|&steps| steps > 0));
        any!(self, |counts| self.read(py, counts, wanted, false))
    }

    /// Any Python code that ran after the events were taken could be interrupted, and lose them.
    /// So this takes them last, and also releases the readers' lock itself.
    fn _take<'py>(
        &self,
        readers: &Object<'py>,
        ids: Option<Vec<Id>>,
        result_of: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let (py, release) = (readers.py(), readers.getattr("release")?);
        readers.call_method0("acquire")?;
        let wanted = (ids.clone(), Events::Held, EVERY_STEP, None);
        let result = any!(self, |counts| self.read(py, counts, wanted, true))
            .and_then(|read| result_of.call1(read))
            .and_then(|result| py.check_signals().map(|()| result));
        if result.is_ok() {
            any!(self, |counts| lock(counts).tally.take(ids.as_deref()));
        }
        release.call0().and(result)
    }

    fn _evict<'py>(&self, py: Python<'py>, among: Vec<Id>) -> PyResult<Read<'py>> {
        any!(self, |counts| {
            let (places, cells) = {
                let tally = &mut lock(counts).tally;
                tally.advance(self.present());
                tally.evict(among)?
            };
            for_python(py, &places, &cells)
        })
    }

    fn _expiring(&self, newest: i64) -> PyResult<Vec<Id>> {
        Ok(any!(self, |counts| lock(counts).tally.expiring(newest))?)
    }

    fn _age(&self) -> (i64, i64, u64) {
        let (newest, epoch) = any!(self, |counts| lock(counts).tally.age());
        (newest, self.present(), epoch)
    }

    fn _changes(&self) -> u64 {
        any!(self, |counts| lock(counts).changes)
    }

    /// How many events and relabels came for a time that had left the window already.
    #[getter]
    fn too_late(&self) -> u64 {
        any!(self, |counts| lock(counts).too_late)
    }

    fn _precisions(&self) -> [bool; 2] {
        self.precisions.each_ref().map(|seen| seen.load(Relaxed))
    }

    fn _clock(&self) -> u64 {
        self.clock.shown()
    }

    /// For tests: stops the clock at this many seconds after the tally was made.
    fn _set_clock(&self, seconds: f64) {
        self.clock.freeze((seconds * 1e9).round() as u64);
    }
}
