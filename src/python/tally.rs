//! The base class of `fourfold.Tally`: its counts, and the path that one event takes.
//!
//! The lock is held only while attached to the interpreter, and never across a call into it. So no
//! thread holds it when another forks, and a batch is counted before the lock is taken.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use numpy::{PyArrayDescrMethods, PyReadonlyArray1, dtype};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt};

use super::arrays::collected;
use super::short_cuts::plain_cells;
use crate::error::Result;
use crate::memory;
use crate::number::Kind;
use crate::tally::Cells;
use crate::threads::lock;

type Object<'py> = Bound<'py, PyAny>;

const REAL_CLOCK: u64 = u64::MAX;

/// An event's cell is its truth's position times `width`, plus its prediction's position.
#[pyclass(frozen, subclass, module = "fourfold._core")]
pub struct Tally {
    counts: Mutex<crate::tally::Tally>,
    /// The position of each label.
    labels: Py<PyDict>,
    /// The objects that most events hold, which are found by their address alone.
    usual: Vec<(Py<PyAny>, u64)>,
    /// Descending. With these a prediction is a score, and its position is the number it reaches.
    thresholds: Option<Vec<f64>>,
    width: u64,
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

    fn record(&self, counts: impl ExactSizeIterator<Item = (u64, u64)>) -> Result<()> {
        let now = self.slice();
        lock(&self.counts).add(now, counts)
    }

    fn position(&self, label: &Object) -> Option<u64> {
        match self.usual.iter().find(|(usual, _)| usual.is(label)) {
            Some(&(_, position)) => Some(position),
            None => position_in(self.labels.bind(label.py()), label),
        }
    }

    /// `None` for any event that needs the full rules.
    fn cell(&self, truth: &Object, prediction: &Object) -> Option<u64> {
        let column = match &self.thresholds {
            None => self.position(prediction)?,
            Some(thresholds) => {
                let (score, kind) = score(prediction)?;
                let above = thresholds.partition_point(|&threshold| kind.round(threshold) > score);
                (score < f64::INFINITY).then_some((thresholds.len() - above) as u64)?
            }
        };
        Some(self.position(truth)? * self.width + column)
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

fn position_in(labels: &Bound<PyDict>, label: &Object) -> Option<u64> {
    labels.get_item(label).ok()??.extract().ok()
}

fn cells_and_counts<'py>(
    py: Python<'py>,
    held: Result<Cells>,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let held = held?;
    let cells = collected(py, held.len(), held.keys().map(|&cell| cell as i64))?;
    Ok((cells, collected(py, held.len(), held.values().map(|&count| count as i64))?))
}

#[pymethods]
impl Tally {
    #[new]
    fn new(
        labels: Bound<PyDict>,
        thresholds: Option<PyReadonlyArray1<f64>>,
        width: u64,
        slice_nanoseconds: u64,
    ) -> PyResult<Self> {
        let thresholds = match thresholds {
            Some(thresholds) => Some(memory::copied(thresholds.as_slice()?)?),
            None => None,
        };
        let bools =
            [false, true].map(|truth| PyBool::new(labels.py(), truth).to_owned().into_any());
        let usual = bools.into_iter().chain(labels.keys().iter().take(2));
        let usual =
            usual.filter_map(|label| Some((label.clone().unbind(), position_in(&labels, &label)?)));
        Ok(Self {
            counts: Mutex::default(),
            usual: usual.collect(),
            labels: labels.unbind(),
            thresholds,
            width,
            slice_nanoseconds,
            started: Instant::now(),
            frozen_clock: AtomicU64::new(REAL_CLOCK),
        })
    }

    /// Count one event.
    fn add(this: &Bound<Self>, truth: &Object, prediction: &Object) -> PyResult<()> {
        let tally = this.get();
        match tally.cell(truth, prediction) {
            Some(cell) => Ok(tally.record([(cell, 1)].into_iter())?),
            None => this.call_method1("_add_unusual", (truth, prediction)).map(drop),
        }
    }

    /// Counts plain arrays into cells 0 to 3. False for input that needs the full rules.
    fn _add_plain(&self, truth: &Object, prediction: &Object) -> PyResult<bool> {
        let threshold = self.thresholds.as_ref().and_then(|thresholds| thresholds.first().copied());
        let Some(counts) = plain_cells(truth, prediction, threshold) else { return Ok(false) };
        self._add_four(counts.map(|count| count as u64).into())?;
        Ok(true)
    }

    fn _add_four(&self, counts: (u64, u64, u64, u64)) -> PyResult<()> {
        Ok(self.record((0..4u32).map(u64::from).zip(<[u64; 4]>::from(counts)))?)
    }

    fn _add_cells(
        &self,
        cells: PyReadonlyArray1<i64>,
        counts: PyReadonlyArray1<i64>,
    ) -> PyResult<()> {
        let pairs = cells.as_slice()?.iter().zip(counts.as_slice()?);
        Ok(self.record(pairs.map(|(&cell, &count)| (cell as u64, count as u64)))?)
    }

    fn _held_cells<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, Object<'py>)> {
        let held = lock(&self.counts).snapshot(self.slice());
        cells_and_counts(py, held)
    }

    fn _take_cells<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, Object<'py>)> {
        let held = lock(&self.counts).reset(self.slice());
        cells_and_counts(py, held)
    }

    fn _lifetime_cells<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, Object<'py>)> {
        let held = lock(&self.counts).lifetime();
        cells_and_counts(py, held)
    }

    /// For tests: stops the clock at this many seconds after the tally was made.
    fn _set_clock(&self, seconds: f64) {
        self.frozen_clock.store((seconds * 1e9).round() as u64, Relaxed);
    }
}
