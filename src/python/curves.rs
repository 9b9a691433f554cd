//! The curves of a sweep, and the forms in which Python gets them.

use std::any::Any;
use std::sync::OnceLock;

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{collected, filled, positions};
use super::cells::Cell;
use super::detach_if_long;
use super::tables::Table;
use crate::accumulator::{Sum, Value};
use crate::base::elementary::sigmoid;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::curves::{self, Area, Point, Source};
use crate::ranking::WALK_BYTES;
use crate::table::Occupied;

type Object<'py> = Bound<'py, PyAny>;

pub struct Held<V> {
    ranking: Option<Box<dyn Source<V>>>,
    /// Without a ranking this is set from the start, and with one as soon as a group is picked.
    listed: OnceLock<curves::Curves<V>>,
}

impl<V: Cell> Held<V> {
    fn source(&self) -> &dyn Source<V> {
        let listed = self.listed.get().map(|listed| listed as &dyn Source<V>);
        self.ranking.as_deref().or(listed).expect("each constructor sets one of the two")
    }

    fn listed(&self) -> Result<&curves::Curves<V>> {
        if let Some(listed) = self.listed.get() {
            return Ok(listed);
        }
        let listed = self.source().listed()?;
        Ok(self.listed.get_or_init(|| listed))
    }

    /// Runs `work`, letting other Python threads run meanwhile if the curves are long.
    fn read<T: Send>(&self, py: Python, work: impl FnOnce(&dyn Source<V>) -> T + Send) -> T {
        detach_if_long(py, self.source().size() * WALK_BYTES, || work(self.source()))
    }

    fn points(&self, py: Python) -> Result<usize> {
        Ok(self.read(py, |source| source.starts())?.last().map_or(0, |&end| end as usize))
    }
}

pub enum Kind {
    Whole(Held<i64>),
    Weighted(Held<f64>),
}

macro_rules! either {
    ($curves:expr, |$held:ident| $body:expr) => {
        match &$curves.0 {
            Kind::Whole($held) => $body,
            Kind::Weighted($held) => $body,
        }
    };
}

/// `Curves` in `_core.pyi` describes the methods. A ranking builds arrays only when asked for them.
#[pyclass(frozen, module = "fourfold._core")]
pub struct Curves(Kind);

impl Curves {
    pub fn ranked<V: Cell>(ranking: Box<dyn Source<V>>) -> Self {
        Self(V::held(Held { ranking: Some(ranking), listed: OnceLock::new() }))
    }

    pub fn listed<V: Cell>(curves: curves::Curves<V>) -> Self {
        Self(V::held(Held { ranking: None, listed: curves.into() }))
    }

    /// `None` unless all parts are rankings like the first, whose groups stay in their places.
    fn sum_of_rankings<V: Cell>(
        first: &Held<V>,
        groups: usize,
        parts: &[(&Self, Option<Vec<u32>>)],
    ) -> Result<Option<Self>> {
        let rankings = parts.iter().map_while(|(part, places)| {
            let stay = places.as_ref().is_none_or(|to| to.iter().copied().eq(0..groups as u32));
            let held = either!(part, |held| held as &dyn Any).downcast_ref::<Held<V>>();
            held.filter(|_| stay)?.ranking.as_deref()
        });
        let rankings = memory::collect(rankings)?;
        if rankings.len() < parts.len() || first.source().totals()?.len() != groups {
            return Ok(None);
        }
        Ok(first.source().sum_like(&rankings)?.map(Self::ranked))
    }

    /// The listed curves of any part, as cells of this type, without keeping a ranking's.
    fn sum_as<V: Cell>(
        groups: usize,
        parts: &[(&Self, Option<Vec<u32>>)],
        is_auto: bool,
        listed: impl Fn(&Self) -> Result<curves::Curves<V>>,
    ) -> Result<Self> {
        let listed = parts.iter().map(|(part, _)| listed(part)).collect::<Result<Vec<_>>>()?;
        let moved = listed.iter().zip(parts).flat_map(|(curves, (_, places))| {
            let place =
                move |at: u32| places.as_ref().map_or(Some(at), |to| to.get(at as usize).copied());
            (0..).map_while(place).zip(curves.each())
        });
        let sum = curves::Curves::sum(groups, moved)?;
        if is_auto { sum.coarsened() } else { Ok(sum) }.map(Self::listed)
    }
}

#[pymethods]
impl Curves {
    #[new]
    fn new(
        totals: &Object,
        starts: PyReadonlyArray1<i64>,
        ends: [PyReadonlyArray1<f64>; 2],
        cells: &Object,
    ) -> PyResult<Self> {
        fn run<V: Cell>(
            [totals, cells]: [&Object; 2],
            starts: &[i64],
            [thresholds, highest]: [&[f64]; 2],
        ) -> PyResult<Curves> {
            let totals = totals.cast::<PyArray2<V>>()?.try_readonly()?;
            let cells = cells.cast::<PyArray2<V>>()?.try_readonly()?;
            let totals = memory::copied(totals.as_slice()?.as_chunks().0)?;
            let points = thresholds.iter().zip(highest).zip(cells.as_slice()?.as_chunks().0);
            let points =
                points.map(|((&threshold, &highest), &cells)| Point { threshold, highest, cells });
            let starts = memory::collect(starts.iter().map(|&start| start as usize))?;
            Ok(Curves::listed(curves::Curves::new(totals, starts, memory::collect(points)?)?))
        }
        let run = if cells.is_instance_of::<PyArray2<f64>>() { run::<f64> } else { run::<i64> };
        run([totals, cells], starts.as_slice()?, [ends[0].as_slice()?, ends[1].as_slice()?])
    }

    #[staticmethod]
    fn sum(
        py: Python,
        groups: usize,
        parts: Vec<(Bound<Self>, Option<PyReadonlyArray1<i64>>)>,
        is_auto: bool,
    ) -> PyResult<Self> {
        let mut moved = memory::with_capacity(parts.len())?;
        for (part, places) in &parts {
            moved.push((part.get(), places.as_ref().map(positions).transpose()?));
        }
        let size: usize = moved.iter().map(|(part, _)| part.__len__()).sum();
        Ok(detach_if_long(py, size * WALK_BYTES, || {
            if let [(only, Some(places))] = &moved[..]
                && let Some(regrouped) = either!(only, |held| {
                    held.source().regrouped(0..usize::MAX, places, groups)?.map(Self::ranked)
                })
            {
                return Ok(regrouped);
            }
            if let Some((first, _)) = moved.first()
                && let Some(sum) =
                    either!(first, |held| Self::sum_of_rankings(held, groups, &moved)?)
            {
                return Ok(sum);
            }
            let whole = |part: &Self| match &part.0 {
                Kind::Whole(held) => held.source().listed(),
                Kind::Weighted(_) => Err(Error::Malformed("weights are no counts")),
            };
            let weighted = |part: &Self| match &part.0 {
                Kind::Whole(held) => held.source().listed()?.map(Value::to_f64),
                Kind::Weighted(held) => held.source().listed(),
            };
            match moved.iter().any(|(part, _)| part.is_weighted()) {
                true => Self::sum_as(groups, &moved, is_auto, weighted),
                false => Self::sum_as(groups, &moved, is_auto, whole),
            }
        })?)
    }

    fn picked(&self, groups: PyReadonlyArray1<i64>) -> PyResult<Self> {
        let (py, groups) = (groups.py(), positions(&groups)?);
        either!(self, |held| {
            let work = held.listed.get().map_or(held.source().size(), |_| groups.len());
            let picked = detach_if_long(py, work * WALK_BYTES, || held.listed()?.picked(&groups));
            Ok(Self::listed(picked?))
        })
    }

    fn __len__(&self) -> usize {
        either!(self, |held| held.source().size())
    }

    #[getter]
    fn is_weighted(&self) -> bool {
        matches!(self.0, Kind::Weighted(_))
    }

    fn total<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |held| {
            Value::checked_total(held.source().totals()?.into_iter().flatten())?
                .into_bound_py_any(py)
        })
    }

    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |held| {
            let totals = held.source().totals()?;
            collected(py, &[totals.len(), 2], totals.into_flattened())
        })
    }

    fn starts<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let starts = either!(self, |held| held.read(py, |source| source.starts()))?;
        collected(py, &[starts.len()], starts)
    }

    fn thresholds<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |held| {
            filled(py, &[held.points(py)?], |out| held.read(py, |all| all.write_thresholds(out)))
        })
    }

    fn highest<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |held| {
            let points = held.listed()?.points();
            collected(py, &[points.len()], points.iter().map(|point| point.highest))
        })
    }

    fn cell<'py>(&self, py: Python<'py>, cell: usize) -> PyResult<Object<'py>> {
        either!(self, |held| {
            filled(py, &[held.points(py)?], |out| held.read(py, |all| all.write_cell(cell, out)))
        })
    }

    fn cells<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |held| {
            let points = held.listed()?.points();
            let cells = (0..4).flat_map(|cell| points.iter().map(move |point| point.cells[cell]));
            collected(py, &[4, points.len()], cells)
        })
    }

    fn area<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let area = match name {
            "roc_auc" => Area::RocAuc,
            "average_precision" => Area::AveragePrecision,
            _ => return Err(PyValueError::new_err(format!("{name:?} is no area of a curve"))),
        };
        let values = either!(self, |held| held.read(py, |source| source.area(area)))?;
        collected(py, &[values.len()], values)
    }

    fn at(&self, threshold: f64) -> PyResult<Table> {
        either!(self, |held| Ok(Table::plain(Occupied::of_fours(held.source().at(threshold)?)?)))
    }

    fn on_grid(&self, grid: PyReadonlyArray1<f64>) -> PyResult<Self> {
        either!(self, |held| Ok(Self::listed(held.listed()?.on_grid(grid.as_slice()?)?)))
    }

    fn to_table(&self, grid: Option<PyReadonlyArray1<f64>>) -> PyResult<Table> {
        Ok(match (&self.0, grid) {
            (Kind::Whole(held), None) => Table::of(&held.listed()?.to_bins::<i64>()?)?,
            (Kind::Weighted(held), None) => Table::of(&held.listed()?.to_bins::<Sum>()?)?,
            (_, Some(grid)) => {
                either!(self, |held| Table::plain(held.listed()?.to_grid(grid.as_slice()?)?))
            }
        })
    }

    fn as_probabilities(&self, py: Python) -> PyResult<Self> {
        either!(self, |held| {
            Ok(Self::listed(held.read(py, |source| source.listed()?.rescaled(sigmoid))?))
        })
    }

    fn above<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |held| {
            let above = held.source().above()?;
            collected(py, &[above.len(), 2], above.into_flattened())
        })
    }

    fn stretches(&self, py: Python, first: usize, end: usize) -> PyResult<Option<Self>> {
        either!(self, |held| {
            Ok(held.read(py, |source| source.regrouped(first..end, &[0], 1))?.map(Self::ranked))
        })
    }
}
