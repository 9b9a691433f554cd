//! A finished table, and the forms in which Python gets one.

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::arrays::{collected, filled};
use crate::accumulator::{Accumulator, Value};
use crate::axis::Predicts;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::ranking::Ranked;
use crate::table::{Occupied, Shape};

type Object<'py> = Bound<'py, PyAny>;

/// A cell's type as Python gets it.
pub trait Cell: Ranked + Element + for<'py> IntoPyObject<'py> + 'static {
    fn table(cells: Occupied<Self>) -> Table;
}

impl Cell for i64 {
    fn table(cells: Occupied<Self>) -> Table {
        Table(Cells::Whole(cells))
    }
}

impl Cell for f64 {
    fn table(cells: Occupied<Self>) -> Table {
        Table(Cells::Weighted(cells))
    }
}

/// Two classes give their four cells, a grid its curves, and many classes the table itself.
pub fn read<'py, A: Accumulator<Value: Cell>>(
    py: Python<'py>,
    predicts: &Predicts,
    cells: Occupied<A>,
    has_groups: bool,
) -> PyResult<Object<'py>> {
    cells.total()?;
    let [groups, _, bins] = cells.shape();
    match predicts {
        Predicts::Grid(_) => filled(py, &[groups, 4, bins], |out| cells.write_curves(out)),
        Predicts::Classes(_) => Cell::table(cells.finished()).into_bound_py_any(py),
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

enum Cells {
    Whole(Occupied<i64>),
    Weighted(Occupied<f64>),
}

macro_rules! either {
    ($table:expr, |$cells:ident| $body:expr) => {
        match &$table.0 {
            Cells::Whole($cells) => $body,
            Cells::Weighted($cells) => $body,
        }
    };
}

/// The occupied cells of three axes, of which the first is the groups.
#[pyclass(frozen, module = "fourfold._core")]
pub struct Table(Cells);

impl Table {
    pub fn whole(&self) -> Option<&Occupied<i64>> {
        if let Cells::Whole(cells) = &self.0 { Some(cells) } else { None }
    }
}

type Moves<'py> = Option<PyReadonlyArray1<'py, i64>>;

#[pymethods]
impl Table {
    /// From the cells at these positions along each axis, or else from a dense array.
    #[new]
    fn new(
        shape: Shape,
        cells: &Object,
        positions: Option<[PyReadonlyArray1<i64>; 3]>,
    ) -> PyResult<Self> {
        fn run<V: Cell>(
            shape: Shape,
            cells: &Object,
            positions: Option<[&[i64]; 3]>,
        ) -> PyResult<Table> {
            let cells = cells.cast::<PyArrayDyn<V>>()?.try_readonly()?;
            let lengths =
                positions.map_or([shape.iter().product(); 3], |axes| axes.map(<[_]>::len));
            if lengths != [cells.len(); 3] || !cells.is_c_contiguous() {
                return Err(Error::Malformed("its arrays differ in length").into());
            }
            let index = |at: usize| match positions {
                Some(axes) => axes.map(|axis| axis[at].try_into().unwrap_or(u32::MAX)),
                None => [at / shape[2] / shape[1], at / shape[2] % shape[1], at % shape[2]]
                    .map(|position| position as u32),
            };
            let cells = cells.as_slice()?.iter().copied().enumerate();
            let cells = cells.filter(|&(_, cell)| positions.is_some() || cell != V::default());
            Ok(V::table(Occupied::new(
                shape,
                memory::collect(cells.map(|(at, cell)| (index(at), cell)))?,
            )?))
        }
        let run = if cells.is_instance_of::<PyArrayDyn<f64>>() { run::<f64> } else { run::<i64> };
        match &positions {
            Some([groups, rows, columns]) => {
                run(shape, cells, Some([groups.as_slice()?, rows.as_slice()?, columns.as_slice()?]))
            }
            None => run(shape, cells, None),
        }
    }

    /// The sum of tables, each with the new position of its groups and of its classes; -1 for none.
    #[staticmethod]
    fn sum(shape: Shape, parts: Vec<(Bound<Self>, Moves, Moves)>) -> PyResult<Self> {
        fn run<V: Cell>(
            shape: Shape,
            tables: &[&Occupied<V>],
            moves: &[[Option<Vec<u32>>; 2]],
        ) -> Result<Table> {
            let moves = moves
                .iter()
                .map(|[groups, classes]| [groups, classes, classes].map(Option::as_deref));
            Occupied::sum(shape, tables.iter().copied().zip(moves)).map(V::table)
        }
        let narrowed = |moves: &Moves| -> PyResult<_> {
            let Some(moves) = moves else { return Ok(None) };
            Ok(Some(memory::collect(moves.as_slice()?.iter().map(|&to| to as u32))?))
        };
        let mut moves = memory::with_capacity(parts.len())?;
        for (_, groups, classes) in &parts {
            moves.push([narrowed(groups)?, narrowed(classes)?]);
        }
        let tables = parts.iter().map(|(table, ..)| table.get());
        if let Some(whole) = tables.clone().map(Self::whole).collect::<Option<Vec<_>>>() {
            return Ok(run(shape, &whole, &moves)?);
        }
        let weighted = tables.map(|table| {
            either!(table, |cells| {
                let floats = cells.cells().iter().map(|&(index, cell)| (index, cell.to_f64()));
                Occupied::new(cells.shape(), memory::collect(floats)?)
            })
        });
        let weighted = weighted.collect::<Result<Vec<_>>>()?;
        Ok(run(shape, &weighted.iter().collect::<Vec<_>>(), &moves)?)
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
        Ok(either!(self, |table| Cell::table(table.group(position)?)))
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
