//! A finished table, and the forms in which Python gets one.

use numpy::{
    PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::arrays::{collected, filled};
use super::cells::{Cell, Crosses, LOSSES};
use crate::accumulator::{Accumulator, Losses, Sum, Value};
use crate::axis::Predicts;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::table::{Occupied, Shape};

type Object<'py> = Bound<'py, PyAny>;

/// Two classes give their four cells, a grid its curves, and many classes the table itself.
pub fn read<'py, A: Crosses<Value: Cell>>(
    py: Python<'py>,
    predicts: &Predicts,
    cells: Occupied<A>,
    has_groups: bool,
) -> PyResult<Object<'py>> {
    if !A::COUNTS_ROWS {
        cells.total()?;
    }
    let [groups, _, bins] = cells.shape();
    match predicts {
        Predicts::Grid(_) | Predicts::OneVsRest(..) => {
            filled(py, &[groups, 4, bins], |out| cells.write_curves(out))
        }
        Predicts::Classes(_) | Predicts::Highest(..) => {
            Table::plain(cells.finished()).into_bound_py_any(py)
        }
        _ if has_groups => dense(py, &[groups, 4], &cells.finished()),
        _ => {
            let mut four = [A::Value::default(); 4];
            cells.finished().write_dense(&mut four);
            <(_, _, _, _)>::from(four).into_bound_py_any(py)
        }
    }
}

fn dense<'py, V: Cell>(
    py: Python<'py>,
    shape: &[usize],
    table: &Occupied<V>,
) -> PyResult<Object<'py>> {
    filled(py, shape, |out| {
        table.write_dense(out);
        Ok(())
    })
}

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
    pub fn of<A: Crosses>(cells: &Occupied<A>) -> Result<Self> {
        let mut extras = memory::zeroed(cells.cells().len() * A::EXTRAS)?;
        let rows = cells.map(|at, cell| cell.split(&mut extras[at * A::EXTRAS..]))?;
        Value::checked_total(rows.cells().iter().map(|&(_, rows)| rows))?;
        Ok(Self { cells: Cell::wrapped(rows), width: A::EXTRAS, extras })
    }

    pub fn accumulators<A: Crosses>(&self) -> Result<Occupied<A>> {
        let joined = |at, rows| A::joined(rows, &self.extras[at * self.width..][..self.width]);
        match (&self.cells, A::Rows::OF_WEIGHT) {
            (Cells::Whole(cells), _) => cells.map(|at, rows| joined(at, Cell::of_whole(rows))),
            (Cells::Weighted(cells), Some(of)) => cells.map(|at, weight| joined(at, of(weight))),
            _ => Err(Error::Malformed("weights are no counts")),
        }
    }

    /// Of the rows, or of their weight.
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
    fn sum(shape: Shape, parts: Vec<(Bound<Self>, Moves, Moves)>) -> PyResult<Self> {
        fn run<A: Crosses>(
            shape: Shape,
            parts: &[(Bound<Table>, Moves, Moves)],
            moves: &[[Option<Vec<u32>>; 2]],
            add: impl Fn(&mut A, A),
        ) -> Result<Occupied<A>> {
            let tables = parts.iter().map(|(table, ..)| table.get().accumulators::<A>());
            let tables = tables.collect::<Result<Vec<_>>>()?;
            let moves = moves.iter().map(|[groups, classes]| [groups, classes, classes]);
            let moves = moves.map(|moves| moves.map(Option::as_deref));
            Occupied::sum(shape, tables.iter().zip(moves), add)
        }
        let narrowed = |moves: &Moves| -> PyResult<_> {
            let Some(moves) = moves else { return Ok(None) };
            Ok(Some(memory::collect(moves.as_slice()?.iter().map(|&to| to as u32))?))
        };
        let mut moves = memory::with_capacity(parts.len())?;
        for (_, groups, classes) in &parts {
            moves.push([narrowed(groups)?, narrowed(classes)?]);
        }
        let mut tables = parts.iter().map(|(table, ..)| table.get());
        let are_losses = tables.clone().any(|table| table.width >= LOSSES);
        let are_whole = tables.all(|table| matches!(table.cells, Cells::Whole(_)));
        // Other weights add as Python adds them, whenever their sum is settled.
        let as_floats =
            |sum: &mut Sum, other: Sum| *sum = Sum::from_value(sum.value() + other.value());
        Ok(match (are_losses, are_whole) {
            (false, true) => Self::plain(run(shape, &parts, &moves, i64::add)?),
            (false, false) => Self::plain(run(shape, &parts, &moves, as_floats)?.finished()),
            (true, true) => Self::of(&run(shape, &parts, &moves, Losses::<i64>::add)?)?,
            (true, false) => Self::of(&run(shape, &parts, &moves, Losses::<Sum>::add)?)?,
        })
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

    fn group(&self, position: usize) -> PyResult<Self> {
        either!(self, |table| {
            let (span, width) = (table.span(position), self.width);
            let extras = memory::copied(&self.extras[span.start * width..span.end * width])?;
            Ok(Self { width, extras, ..Self::plain(table.group(position)?) })
        })
    }

    /// What each cell holds beside its count, as a row of floats.
    fn extras<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        collected(py, &[self.__len__(), self.width], self.extras.iter().copied())
    }

    fn dense<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| dense(py, &table.shape(), table))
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

    /// The same for the classes that occur in each group: those rows, and where each group starts.
    fn per_occurring_class<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        either!(self, |table| {
            let rows = table.per_class(false)?;
            let cells = collected(py, &[rows.cells.len(), 4], rows.cells.into_flattened())?;
            (cells, collected(py, &[rows.starts.len()], rows.starts)?).into_bound_py_any(py)
        })
    }
}
