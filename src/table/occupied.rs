//! The cells of a table that have rows, and the forms in which results read them.

use std::ops::Range;

use super::fill::indexed;
use super::{Index, Moves, Shape, Table};
use crate::accumulator::{Accumulator, Cells, Value};
use crate::base::cpu::prefetch_past;
use crate::base::error::{Error, Result};
use crate::base::memory;

/// Each cell is listed once, lies within the shape, and comes in row-major order.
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
        // A batch's few cells sort several times as fast as single words that end in their position.
        const POSITION_BITS: u32 = 10;
        let fits = |index: &Index| index[0] == 0 && (index[1] | index[2]) < 1 << 27;
        if (32..=1 << POSITION_BITS).contains(&cells.len()) && cells.iter().all(|c| fits(&c.0)) {
            let mut order =
                Vec::from_iter((0..).zip(&cells).map(|(at, &([_, row, column], _))| {
                    (u64::from(row) << 27 | u64::from(column)) << POSITION_BITS | at
                }));
            order.sort_unstable();
            cells = order.iter().map(|&word| cells[word as usize % (1 << POSITION_BITS)]).collect();
        } else {
            cells.sort_unstable_by_key(|&(index, _)| rank(index));
        }
        Self { shape, cells }
    }

    /// Gives each position its new one, along the axes that have any. Mostly that keeps the order.
    pub(super) fn renumbered(shape: Shape, mut cells: Vec<(Index, C)>, moves: [&[u32]; 3]) -> Self {
        let (mut last, mut is_sorted) = (0, true);
        for (index, _) in &mut cells {
            prefetch_past(index);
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

    /// The positions of one group's cells.
    pub fn span(&self, group: usize) -> Range<usize> {
        let start = |group| self.cells.partition_point(|(index, _)| (index[0] as usize) < group);
        start(group)..start(group.saturating_add(1))
    }

    /// These groups, in this order.
    pub fn picked(&self, groups: &[u32]) -> Result<Self> {
        let mut cells = Vec::new();
        for (to, &from) in (0..).zip(groups) {
            let own = &self.cells[self.span(from as usize)];
            memory::reserve(&mut cells, own.len())?;
            cells.extend(own.iter().map(|&([_, row, column], cell)| ([to, row, column], cell)));
        }
        Ok(Self { shape: [groups.len(), self.shape[1], self.shape[2]], cells })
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
            table.reserve(shape, part.cells.len())?;
            for &(index, cell) in &part.cells {
                table.moved_cell(index, moves).into_iter().for_each(|own| add(own, cell));
            }
        }
        Ok(Self::sorted(shape, table.listed()?))
    }

    pub fn total(&self) -> Result<A::Value> {
        A::Value::checked_total(self.cells.iter().map(|(_, cell)| cell.value()))
    }

    pub fn finished(self) -> Occupied<A::Value> {
        // This collects in place, since no value is larger than its accumulator.
        let cells = self.cells.into_iter().map(|(index, cell)| (index, cell.value()));
        let mut cells: Vec<_> = cells.collect();
        if cells.capacity() > 2 * cells.len().max(512) {
            cells.shrink_to_fit();
        }
        Occupied { shape: self.shape, cells }
    }
}

/// Each group's classes, one against the rest.
pub struct ClassCells<V> {
    /// Where each group's classes start, and last their end.
    pub starts: Vec<i64>,
    /// The class of each row of cells, unless every group has every class.
    pub classes: Vec<u32>,
    pub cells: Vec<Cells<V>>,
}

impl<V: Value> Occupied<V> {
    /// A table of two classes, from the four cells of each group.
    pub fn of_fours(groups: Vec<Cells<V>>) -> Result<Self> {
        let mut cells = memory::with_capacity(4 * groups.len())?;
        for (group, four) in (0..).zip(&groups) {
            let occupied = indexed(*four).filter(|(_, cell)| cell.to_f64() != 0.0);
            cells.extend(occupied.map(|([_, row, column], cell)| ([group, row, column], cell)));
        }
        Ok(Self { shape: [groups.len(), 2, 2], cells })
    }

    /// Gives the four cells of every class, or only of those that occur in each group.
    pub fn per_class(&self, every_class: bool) -> Result<ClassCells<V>> {
        let classes = self.shape[1].max(self.shape[2]);
        let mut sums: Vec<Cells<V::Total>> = memory::zeroed(classes)?;
        let mut out = ClassCells { starts: vec![0], classes: Vec::new(), cells: Vec::new() };
        let mut occurring = memory::collect(0..if every_class { classes as u32 } else { 0 })?;
        for cells in self.groups() {
            let mut total = V::Total::default();
            for row in cells.chunk_by(|one, next| {
                prefetch_past(next);
                one.0[1] == next.0[1]
            }) {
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
                memory::reserve(&mut out.classes, occurring.len())?;
                out.classes.extend(&occurring);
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
