//! The cells of a table that have rows, and the forms in which results read them.

use std::ops::Range;

use super::fill::indexed;
use super::{Index, Moves, Shape, Table};
use crate::accumulator::{Accumulator, ByClass, Cells, Value, add_each, cells_at};
use crate::base::error::{Error, Result};
use crate::base::memory;

/// Each cell once, within the shape, in row-major order.
pub struct Occupied<C> {
    shape: Shape,
    cells: Vec<(Index, C)>,
}

#[inline(always)]
fn rank([group, truth, prediction]: Index) -> u128 {
    u128::from(group) << 64 | u128::from(u64::from(truth) << 32 | u64::from(prediction))
}

impl<C: Copy> Occupied<C> {
    pub(crate) fn sorted(shape: Shape, mut cells: Vec<(Index, C)>) -> Self {
        cells.sort_unstable_by_key(|&(index, _)| rank(index));
        Self { shape, cells }
    }

    /// Gives each position its new one, along the axes that have any. Mostly that keeps the order.
    pub(super) fn renumbered(shape: Shape, mut cells: Vec<(Index, C)>, moves: [&[u32]; 3]) -> Self {
        let (mut last, mut is_sorted) = (0, true);
        for (index, _) in &mut cells {
            let to =
                |axis: usize| moves[axis].get(index[axis] as usize).map_or(index[axis], |&to| to);
            let moved = [to(0), to(1), to(2)];
            is_sorted &= last <= rank(moved);
            (*index, last) = (moved, rank(moved));
        }
        if is_sorted { Self { shape, cells } } else { Self::sorted(shape, cells) }
    }

    pub fn new(shape: Shape, cells: Vec<(Index, C)>) -> Result<Self> {
        let table = Self::sorted(shape, cells);
        let is_inside = |index: &Index| (0..3).all(|axis| (index[axis] as usize) < shape[axis]);
        if !table.cells.iter().all(|(index, _)| is_inside(index)) {
            return Err(Error::Malformed("a cell lies outside its labels"));
        }
        match table.cells.windows(2).all(|pair| pair[0].0 != pair[1].0) {
            true => Ok(table),
            false => Err(Error::Malformed("a cell is given twice")),
        }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn cells(&self) -> &[(Index, C)] {
        &self.cells
    }

    pub fn shrunk(mut self) -> Self {
        self.cells.shrink_to_fit();
        self
    }

    /// Leaves out the groups without cells, and returns the positions of the others.
    pub fn without_empty_groups(&mut self) -> Result<Vec<u32>> {
        let mut kept = Vec::new();
        for ([group, ..], _) in &mut self.cells {
            if kept.last() != Some(group) {
                memory::push(&mut kept, *group)?;
            }
            *group = kept.len() as u32 - 1;
        }
        self.shape[0] = kept.len();
        Ok(kept)
    }

    /// The positions of one group's cells.
    pub fn span(&self, group: usize) -> Range<usize> {
        let start = |group| self.cells.partition_point(|(index, _)| (index[0] as usize) < group);
        start(group)..start(group.saturating_add(1))
    }

    /// One group as a table of its own.
    pub fn group(&self, group: usize) -> Result<Self> {
        let cells = self.cells[self.span(group)].iter();
        let cells = cells.map(|&([_, row, column], cell)| ([0, row, column], cell));
        Ok(Self { shape: [1, self.shape[1], self.shape[2]], cells: memory::collect(cells)? })
    }

    /// The same table with another cell for each, given with its position among them.
    pub fn map<D>(&self, mut convert: impl FnMut(usize, C) -> D) -> Result<Occupied<D>> {
        let cells = self.cells.iter().enumerate();
        let cells = cells.map(|(at, &(index, cell))| (index, convert(at, cell)));
        Ok(Occupied { shape: self.shape, cells: memory::collect(cells)? })
    }

    /// The cells of each group in turn, also of those that have none.
    pub fn groups(&self) -> impl Iterator<Item = &[(Index, C)]> {
        let mut rest = &self.cells[..];
        (0..self.shape[0] as u32).map(move |group| {
            let len = match rest.last() {
                Some((last, _)) if last[0] == group => rest.len(),
                _ => rest.iter().take_while(|(index, _)| index[0] == group).count(),
            };
            rest.split_off(..len).unwrap_or_default()
        })
    }

    /// Writes the cells into zeros of the table's shape.
    pub fn write_dense(&self, zeros: &mut [C]) {
        for &(index, cell) in &self.cells {
            let [group, row, column] = index.map(|position| position as usize);
            zeros[(group * self.shape[1] + row) * self.shape[2] + column] = cell;
        }
    }
}

impl<A: Accumulator> Occupied<A> {
    pub fn of_four(cells: Cells<A>) -> Self {
        Self {
            shape: [1, 2, 2],
            cells: indexed(cells).filter(|(_, cell)| cell.has_rows()).collect(),
        }
    }

    pub fn of_table(shape: Shape, table: &Table<A>) -> Result<Self> {
        let mut cells = memory::with_capacity(table.most_cells())?;
        table.each(|index, cell| cells.push((index, cell)));
        Ok(Self::sorted(shape, cells))
    }

    /// The sum of tables, each moved into this shape.
    pub fn sum<'p, C: Copy + 'p>(
        shape: Shape,
        parts: impl Iterator<Item = (&'p Occupied<C>, Moves<'p>)> + Clone,
        add: impl Fn(&mut A, C),
    ) -> Result<Self> {
        let mut table = Table::<A>::new(parts.clone().map(|part| part.0.cells.len()).sum());
        for (part, moves) in parts {
            let fits = |axis: usize| match moves[axis] {
                None => part.shape[axis] <= shape[axis],
                Some(moves) => {
                    let is_inside = |to: &u32| to.wrapping_add(1) as usize <= shape[axis];
                    moves.len() == part.shape[axis] && moves.iter().all(is_inside)
                }
            };
            if !(0..3).all(fits) {
                return Err(Error::Malformed("a table lies outside their sum"));
            }
            table.merge(shape, part.cells(), moves, &add)?;
        }
        Self::of_table(shape, &table)
    }

    pub fn total(&self) -> Result<A::Value> {
        A::Value::checked_total(self.cells.iter().map(|(_, cell)| cell.value()))
    }

    pub fn finished(self) -> Occupied<A::Value> {
        // In place, since no value is larger than its accumulator.
        let cells = self.cells.into_iter().map(|(index, cell)| (index, cell.value()));
        let mut cells: Vec<_> = cells.collect();
        if cells.capacity() > 2 * cells.len().max(512) {
            cells.shrink_to_fit();
        }
        Occupied { shape: self.shape, cells }
    }

    /// For a table of bins: writes the four cells at each threshold, and last with every row
    /// flagged, in the shape (groups, 4, bins).
    pub fn write_curves(&self, out: &mut [A::Value]) -> Result<()> {
        let bins = self.shape[2];
        let mut steps: Vec<ByClass<A>> = memory::zeroed(bins)?;
        for (cells, out) in self.groups().zip(out.chunks_exact_mut(4 * bins)) {
            for &([_, class, bin], cell) in cells {
                steps[bin as usize][class as usize] = cell;
            }
            let (mut totals, mut flagged) = Default::default();
            steps.iter().for_each(|&step| add_each(&mut totals, step));
            for (bin, step) in steps.iter_mut().enumerate() {
                add_each(&mut flagged, std::mem::take(step));
                for (cell, rows) in cells_at(flagged, totals).into_iter().enumerate() {
                    out[cell * bins + bin] = rows.value();
                }
            }
        }
        Ok(())
    }
}

/// Each group's classes, one against the rest.
pub struct ClassCells<V> {
    /// Where each group's classes start, and last their end.
    pub starts: Vec<i64>,
    pub cells: Vec<Cells<V>>,
}

impl<V: Value> Occupied<V> {
    /// For every class of a table of classes, or for those that occur in each group.
    pub fn per_class(&self, every_class: bool) -> Result<ClassCells<V>> {
        let classes = self.shape[1].max(self.shape[2]);
        let mut sums: Vec<Cells<V::Total>> = memory::zeroed(classes)?;
        let mut out = ClassCells { starts: vec![0], cells: Vec::new() };
        let mut occurring = memory::collect(0..if every_class { classes as u32 } else { 0 })?;
        for cells in self.groups() {
            let mut total = V::Total::default();
            for row in cells.chunk_by(|one, next| one.0[1] == next.0[1]) {
                let (truth, mut missed) = (row[0].0[1], V::Total::default());
                for &([_, _, predicted], value) in row {
                    let rows = V::Total::from_value(value);
                    total.add(rows);
                    if truth == predicted {
                        sums[truth as usize][3].add(rows);
                    } else {
                        missed.add(rows);
                        sums[predicted as usize][1].add(rows);
                    }
                }
                sums[truth as usize][2] = missed;
            }
            if !every_class {
                occurring =
                    memory::collect(cells.iter().flat_map(|(index, _)| [index[1], index[2]]))?;
                occurring.sort_unstable();
                occurring.dedup();
            }
            memory::reserve(&mut out.cells, occurring.len())?;
            for &class in &occurring {
                let [_, fp, fn_, tp] = std::mem::take(&mut sums[class as usize]);
                let tn = total.without(tp).without(fn_).without(fp);
                out.cells.push([tn, fp, fn_, tp].map(Accumulator::value));
            }
            memory::push(&mut out.starts, out.cells.len() as i64)?;
        }
        Ok(out)
    }
}
