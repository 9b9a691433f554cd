//! The base class of `fourfold.Tally`: its counts, and the path that one event takes.
//!
//! The lock is held only while attached to the interpreter, and never across a call into it. So no
//! thread holds it when another forks, and a batch is counted before the lock is taken.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use numpy::{PyArrayDescrMethods, dtype};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt};

use super::sources::Sources;
use super::spec::Spec;
use super::{fast, tables};
use crate::axis::Predicts;
use crate::base::error::{Error, Result};
use crate::base::number::Kind;
use crate::base::threads::lock;
use crate::table::{Index, Occupied};

type Object<'py> = Bound<'py, PyAny>;

const REAL_CLOCK: u64 = u64::MAX;

#[pyclass(frozen, subclass, module = "fourfold._core")]
pub struct Tally {
    spec: Py<Spec>,
    counts: Mutex<crate::tally::Tally<i64>>,
    /// The position of each label.
    labels: Py<PyDict>,
    /// The objects that most events hold, which are found by their address alone.
    usual: Vec<(Py<PyAny>, u32)>,
    /// Zero without a window.
    slice_nanoseconds: u64,
    started: Instant,
    frozen_clock: AtomicU64,
}

impl Tally {
    fn slice(&self) -> u64 {
        if self.slice_nanoseconds == 0 {
            return 0;
        }
        let now = match self.frozen_clock.load(Relaxed) {
            REAL_CLOCK => self.started.elapsed().as_nanos() as u64,
            frozen => frozen,
        };
        now / self.slice_nanoseconds
    }

    fn record(&self, cells: Occupied<i64>) -> Result<()> {
        lock(&self.counts).merge(self.slice(), &cells)
    }

    fn read<'py>(&self, py: Python<'py>, cells: Result<Occupied<i64>>) -> PyResult<Object<'py>> {
        tables::read(py, &self.spec.get().predicts, cells?, false)
    }

    fn position(&self, label: &Object) -> Option<u32> {
        match self.usual.iter().find(|(usual, _)| usual.is(label)) {
            Some(&(_, position)) => Some(position),
            None => position_in(self.labels.bind(label.py()), label),
        }
    }

    /// `None` for any event that needs the full rules.
    fn cell(&self, truth: &Object, prediction: &Object) -> Option<Index> {
        let above = |thresholds: &[f64]| {
            let (score, kind) = score(prediction).filter(|&(score, _)| score < f64::INFINITY)?;
            Some(thresholds.partition_point(|&threshold| kind.round(threshold) > score) as u32)
        };
        let predicted = match &self.spec.get().predicts {
            &Predicts::Threshold(threshold) => 1 - above(&[threshold])?,
            Predicts::Grid(thresholds) => above(thresholds)?,
            _ => self.position(prediction)?,
        };
        Some([0, self.position(truth)?, predicted])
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

fn position_in(labels: &Bound<PyDict>, label: &Object) -> Option<u32> {
    labels.get_item(label).ok()??.extract().ok()
}

#[pymethods]
impl Tally {
    #[new]
    fn new(spec: Py<Spec>, labels: Bound<PyDict>, slice_nanoseconds: u64) -> PyResult<Self> {
        let lengths = spec.get().predicts.lengths();
        let [truths, predictions] = lengths.ok_or(Error::Malformed("a tally needs its classes"))?;
        let bools =
            [false, true].map(|truth| PyBool::new(labels.py(), truth).to_owned().into_any());
        let usual = bools.into_iter().chain(labels.keys().iter().take(2));
        let usual =
            usual.filter_map(|label| Some((label.clone().unbind(), position_in(&labels, &label)?)));
        Ok(Self {
            spec,
            counts: Mutex::new(crate::tally::Tally::new([1, truths, predictions])),
            usual: usual.collect(),
            labels: labels.unbind(),
            slice_nanoseconds,
            started: Instant::now(),
            frozen_clock: AtomicU64::new(REAL_CLOCK),
        })
    }

    /// Count one event.
    fn add(this: &Bound<Self>, truth: &Object, prediction: &Object) -> PyResult<()> {
        let tally = this.get();
        match tally.cell(truth, prediction) {
            Some(cell) => Ok(lock(&tally.counts).add(tally.slice(), cell, ())?),
            None => this.call_method1("_add_unusual", (truth, prediction)).map(drop),
        }
    }

    /// False for input that needs the full rules.
    fn _add_fast(&self, truth: &Object, prediction: &Object) -> PyResult<bool> {
        let Spec { predicts, rules, .. } = self.spec.get();
        let cells = match *predicts {
            _ if !rules.are_zero_and_one() => None,
            Predicts::TwoClasses => fast::cells(truth, prediction, None),
            Predicts::Threshold(threshold) => fast::cells(truth, prediction, Some(threshold)),
            _ => None,
        };
        Ok(cells.map(|cells| self.record(Occupied::of_four(cells))).transpose()?.is_some())
    }

    fn _add_rows(&self, sources: Sources) -> PyResult<()> {
        let spec = self.spec.get();
        Ok(self.record(spec.fill(&sources, &spec.objects())?.cells)?)
    }

    fn _held<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let held = lock(&self.counts).snapshot(self.slice());
        self.read(py, held)
    }

    fn _taken<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let held = lock(&self.counts).reset(self.slice());
        self.read(py, held)
    }

    fn _ever<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let held = lock(&self.counts).lifetime();
        self.read(py, held)
    }

    /// For tests: stops the clock at this many seconds after the tally was made.
    fn _set_clock(&self, seconds: f64) {
        self.frozen_clock.store((seconds * 1e9).round() as u64, Relaxed);
    }
}
