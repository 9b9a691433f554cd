//! A finished table, and the forms in which Python gets one.

use numpy::{
    PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::arrays::{collected, filled, positions};
use super::cells::{Cell, InArrays, LOSSES};
use super::detach_if_long;
use crate::accumulator::{Accumulator, Losses, Sum, Value};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::table::{Occupied, Shape};

type Object<'py> = Bound<'py, PyAny>;

pub enum Cells {
    Whole(Occupied<i64>),
    Weighted(Occupied<f64>),
}

macro_rules! either {
    ($table:expr, |$cells:ident| $body:expr) => {
        match &$table.cells {
            Cells::Whole($cells) => $body,
            Cells::Weighted($cells) => $body,
        }
    };
}

/// The occupied cells of three axes, of which the first is the groups.
#[pyclass(frozen, module = "fourfold._core")]
pub struct Table {
    cells: Cells,
    /// This many floats for each cell: see `cells`.
    width: usize,
    extras: Vec<f64>,
}

impl Table {
    pub fn plain<V: Cell>(cells: Occupied<V>) -> Self {
        Self { cells: V::wrapped(cells), width: 0, extras: Vec::new() }
    }

    /// With all that the cells hold, so that sums lose nothing on their way through Python.
    pub fn of<A: InArrays>(cells: &Occupied<A>) -> Result<Self> {
        let mut extras = memory::zeroed(cells.cells().len() * A::EXTRAS)?;
        let rows = cells.map(|at, cell| cell.split(&mut extras[at * A::EXTRAS..]))?;
        Value::checked_total(rows.cells().iter().map(|&(_, rows)| rows))?;
        Ok(Self { cells: Cell::wrapped(rows), width: A::EXTRAS, extras })
    }

    pub fn accumulators<A: InArrays>(&self) -> Result<Occupied<A>> {
        let joined = |at, rows| A::joined(rows, &self.extras[at * self.width..][..self.width]);
        match (&self.cells, A::Rows::OF_WEIGHT) {
            (Cells::Whole(cells), _) => cells.map(|at, rows| joined(at, Cell::of_whole(rows))),
            (Cells::Weighted(cells), Some(of)) => cells.map(|at, weight| joined(at, of(weight))),
            _ => Err(Error::Malformed("weights are no counts")),
        }
    }

    /// The sum of the rows, or of their weight, in plain floats.
    pub fn rough_total(&self) -> f64 {
        either!(self, |table| table.cells().iter().map(|(_, cell)| cell.to_f64()).sum())
    }
}

type Moves<'py> = Option<PyReadonlyArray1<'py, i64>>;

#[pymethods]
impl Table {
    /// From the cells at these positions along each axis, or else from a dense array.
    #[new]
    #[pyo3(signature = (shape, cells, positions, extras = None))]
    fn new(
        shape: Shape,
        cells: &Object,
        positions: Option<[PyReadonlyArray1<i64>; 3]>,
        extras: Option<PyReadonlyArray2<f64>>,
    ) -> PyResult<Self> {
        fn run<V: Cell>(
            shape: Shape,
            cells: &Object,
            positions: Option<[&[i64]; 3]>,
            extras: Option<PyReadonlyArray2<f64>>,
        ) -> PyResult<Table> {
            let cells = cells.cast::<PyArrayDyn<V>>()?.try_readonly()?;
            let lengths = positions
                .map_or([shape.into_iter().fold(1, usize::saturating_mul); 3], |axes| {
                    axes.map(<[_]>::len)
                });
            if lengths != [cells.len(); 3] || !cells.is_c_contiguous() {
                return Err(Error::Malformed("its arrays differ in length").into());
            }
            let index = |at: usize| match positions {
                Some(axes) => axes.map(|axis| axis[at].try_into().unwrap_or(u32::MAX)),
                None => [at / shape[2] / shape[1], at / shape[2] % shape[1], at % shape[2]]
                    .map(|position| position as u32),
            };
            let cells = cells.as_slice()?.iter().copied().enumerate();
            // A group whose rows weigh nothing is still there.
            let is_first = |at: usize| !V::IS_WHOLE && at.is_multiple_of(shape[1] * shape[2]);
            let cells = cells
                .filter(|&(at, cell)| positions.is_some() || cell != V::default() || is_first(at));
            let cells = memory::collect(cells.map(|(at, cell)| (index(at), cell)))?;
            if cells.iter().any(|(_, cell)| cell.to_f64() < 0.0 || cell.to_f64().is_nan()) {
                return Err(Error::Malformed("a cell is no count").into());
            }
            let Some(extras) = extras else {
                return Ok(Table::plain(Occupied::new(shape, cells)?));
            };
            let fits = extras.shape()[0] == cells.len() && extras.is_c_contiguous();
            if !fits || !cells.is_sorted_by_key(|&(index, _)| index) {
                return Err(Error::Malformed("its sums do not fit its cells").into());
            }
            let (width, extras) = (extras.shape()[1], memory::copied(extras.as_slice()?)?);
            Ok(Table { width, extras, ..Table::plain(Occupied::new(shape, cells)?) })
        }
        let run = if cells.is_instance_of::<PyArrayDyn<f64>>() { run::<f64> } else { run::<i64> };
        match &positions {
            Some([groups, rows, columns]) => run(
                shape,
                cells,
                Some([groups.as_slice()?, rows.as_slice()?, columns.as_slice()?]),
                extras,
            ),
            None => run(shape, cells, None, extras),
        }
    }

    /// The sum of tables, each with the new position of its groups and of its classes; -1 for none.
    #[staticmethod]
    fn sum(py: Python, shape: Shape, parts: Vec<(Bound<Self>, Moves, Moves)>) -> PyResult<Self> {
        fn run<A: InArrays + Accumulator>(
            shape: Shape,
            parts: &[(&Table, [Option<Vec<u32>>; 2])],
            add: impl Fn(&mut A, A),
        ) -> Result<Occupied<A>> {
            let tables = parts.iter().map(|(table, _)| table.accumulators::<A>());
            let tables = tables.collect::<Result<Vec<_>>>()?;
            let moves = parts.iter().map(|(_, [groups, classes])| [groups, classes, classes]);
            let moves = moves.map(|moves| moves.map(Option::as_deref));
            Occupied::sum(shape, tables.iter().zip(moves), add)
        }
        let narrowed = |moves: &Moves| moves.as_ref().map(positions).transpose();
        let mut moved = memory::with_capacity(parts.len())?;
        for (table, groups, classes) in &parts {
            moved.push((table.get(), [narrowed(groups)?, narrowed(classes)?]));
        }
        let tables = moved.iter().map(|&(table, _)| table);
        let are_losses = tables.clone().any(|table| table.width >= LOSSES);
        let is_weighted = tables.clone().any(Self::is_weighted);
        // Other weights add as Python adds them, whenever their sum is settled.
        let as_floats =
            |sum: &mut Sum, other: Sum| *sum = Sum::from_value(sum.value() + other.value());
        let bytes = 64 * tables.map(Self::__len__).sum::<usize>();
        Ok(detach_if_long(py, bytes, || match (are_losses, is_weighted) {
            (false, false) => Ok(Self::plain(run(shape, &moved, i64::add)?)),
            (false, true) => Ok(Self::plain(run(shape, &moved, as_floats)?.finished())),
            (true, false) => Self::of(&run(shape, &moved, Losses::<i64>::add)?),
            (true, true) => Self::of(&run(shape, &moved, Losses::<Sum>::add)?),
        })?)
    }

    /// These groups, in this order. It costs what their cells cost.
    fn picked(&self, groups: PyReadonlyArray1<i64>) -> PyResult<Self> {
        let (py, groups, width) = (groups.py(), positions(&groups)?, self.width);
        Ok(detach_if_long(py, 256 * groups.len(), || {
            either!(self, |table| {
                let spans = groups.iter().filter(|_| width > 0).map(|&at| table.span(at as usize));
                let extras =
                    spans.flat_map(|span| &self.extras[span.start * width..span.end * width]);
                let extras = memory::collect(extras.copied())?;
                Result::Ok(Self { width, extras, ..Self::plain(table.picked(&groups)?) })
            })
        })?)
    }

    #[getter]
    pub fn is_weighted(&self) -> bool {
        matches!(self.cells, Cells::Weighted(_))
    }

    fn __len__(&self) -> usize {
        either!(self, |table| table.cells().len())
    }

    #[getter]
    fn shape(&self) -> (usize, usize, usize) {
        either!(self, |table| table.shape().into())
    }

    fn total<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| {
            Value::checked_total(table.cells().iter().map(|&(_, cell)| cell))?.into_bound_py_any(py)
        })
    }

    /// The cells tn, fp, fn and tp of a table of one group and two classes.
    fn four<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| {
            if table.shape() != [1, 2, 2] {
                return Err(Error::Malformed("a table is not four cells").into());
            }
            let mut four = [Default::default(); 4];
            table.write_dense(&mut four);
            <(_, _, _, _)>::from(four).into_bound_py_any(py)
        })
    }

    /// A row for each group: the sum of each of the extras, and last that of the counts.
    fn sums<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let width = self.width;
        either!(self, |table| filled(py, &[table.shape()[0], width + 1], |out: &mut [f64]| {
            for (at, &([group, ..], rows)) in table.cells().iter().enumerate() {
                let values = self.extras[at * width..][..width].iter().copied();
                let sums = out[group as usize * (width + 1)..].iter_mut();
                sums.zip(values.chain([rows.to_f64()])).for_each(|(sum, value)| *sum += value);
            }
            Ok(())
        }))
    }

    /// What each cell holds beside its count, as a row of floats.
    fn extras<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        collected(py, &[self.__len__(), self.width], self.extras.iter().copied())
    }

    fn dense<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| filled(py, &table.shape(), |out| {
            table.write_dense(out);
            Ok(())
        }))
    }

    /// Each cell's position along the three axes, and its count, in row-major order.
    fn occupied<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| {
            let (cells, len) = (table.cells().iter(), &[table.cells().len()]);
            let axis = |axis| {
                collected(
                    py,
                    len,
                    cells.clone().map(|(index, _): &([u32; 3], _)| i64::from(index[axis as usize])),
                )
            };
            let counts = collected(py, len, cells.clone().map(|&(_, cell)| cell))?;
            (axis(0)?, axis(1)?, axis(2)?, counts).into_bound_py_any(py)
        })
    }

    /// The four cells of each class against the rest, a row for each class of each group.
    fn per_class<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| {
            let cells = table.per_class(true)?.cells;
            collected(py, &[cells.len(), 4], cells.into_flattened())
        })
    }

    /// The same for the classes that occur in each group: the rows, their classes and the starts.
    fn per_occurring_class<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| {
            let rows = table.per_class(false)?;
            let cells = collected(py, &[rows.cells.len(), 4], rows.cells.into_flattened())?;
            let classes = rows.classes.iter().map(|&class| i64::from(class));
            let classes = collected(py, &[classes.len()], classes)?;
            (cells, classes, collected(py, &[rows.starts.len()], rows.starts)?)
                .into_bound_py_any(py)
        })
    }
}
