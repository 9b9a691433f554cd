//! One group's cells, which grow a few at a time, as those of a tally do.

use super::{Index, Shape, Table};
use crate::accumulator::{Accumulator, Less};
use crate::base::error::Result;
use crate::base::memory;

/// The group in each index is ignored.
pub trait Store: Default + Send {
    type Cell: Copy + Send;
    /// Whether it has fixed cells, whose counters need the events that it no longer holds.
    const IS_EXPORTED: bool = true;

    /// Makes room for that many more cells, so that adding them cannot fail.
    fn reserve(&mut self, shape: Shape, more: usize) -> Result<()>;
    fn add(&mut self, index: Index, cell: Self::Cell);
    /// False, with only some of them removed, if it does not hold these cells.
    fn remove(&mut self, shape: Shape, cells: &[(Index, Self::Cell)]) -> Result<bool>;
    /// At least the number of cells that have rows, and 0 only if there is none.
    fn len(&self) -> usize;
    /// A failure changes nothing.
    fn absorb(&mut self, shape: Shape, other: &Self) -> Result<()>;
    /// Appends the cells as those of this group.
    fn list(self, group: u32, out: &mut Vec<(Index, Self::Cell)>) -> Result<()>;

    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Most steps of most groups have a few cells, for which a table would be mostly zeros.
#[derive(Default)]
pub struct Growing<A> {
    few: Vec<([u32; 2], A)>,
    many: Option<Box<Table<A>>>,
    has_rows: bool,
}

impl<A: Accumulator> Growing<A> {
    const FEW: usize = 16;

    fn each(&self, mut visit: impl FnMut(Index, A)) {
        let few = self.few.iter().filter(|(_, cell)| cell.has_rows());
        few.for_each(|&([truth, predicted], cell)| visit([0, truth, predicted], cell));
        self.many.iter().for_each(|table| table.each(&mut visit));
    }

    /// A cell that there is room for.
    #[inline]
    fn cell(&mut self, [_, truth, predicted]: Index) -> &mut A {
        if let Some(table) = &mut self.many {
            return table.cell([0, truth, predicted]);
        }
        let known = self.few.iter().position(|(known, _)| *known == [truth, predicted]);
        let at = known.unwrap_or_else(|| {
            self.few.push(([truth, predicted], A::default()));
            self.few.len() - 1
        });
        &mut self.few[at].1
    }

    #[cold]
    fn become_table(&mut self, shape: Shape, more: usize) -> Result<()> {
        let mut table = Box::new(Table::new(0));
        table.reserve(shape, self.few.len() + more)?;
        self.each(|index, cell| *table.cell(index) = cell);
        (self.few, self.many) = (Vec::new(), Some(table));
        Ok(())
    }
}

impl<A: Less> Store for Growing<A> {
    type Cell = A;

    #[inline]
    fn reserve(&mut self, shape: Shape, more: usize) -> Result<()> {
        if let Some(table) = &mut self.many {
            return table.reserve(shape, more);
        }
        match (self.few.len() + more).min(shape[1].saturating_mul(shape[2])) {
            most if most > Self::FEW => self.become_table(shape, more),
            most => Ok(self.few.try_reserve(most.saturating_sub(self.few.len()))?),
        }
    }

    #[inline]
    fn add(&mut self, index: Index, cell: A) {
        self.has_rows = true;
        self.cell(index).add(cell);
    }

    fn remove(&mut self, shape: Shape, cells: &[(Index, A)]) -> Result<bool> {
        self.reserve(shape, cells.len())?;
        Ok(cells.iter().all(|&(index, part)| {
            let held = self.cell(index);
            held.less(part).map(|rest| *held = rest).is_some()
        }))
    }

    fn len(&self) -> usize {
        let table = self.many.as_deref().filter(|_| self.has_rows);
        table.map_or(self.few.len(), Table::most_cells)
    }

    fn absorb(&mut self, shape: Shape, other: &Self) -> Result<()> {
        self.reserve(shape, other.len())?;
        other.each(|index, cell| self.add(index, cell));
        Ok(())
    }

    fn list(self, group: u32, out: &mut Vec<(Index, A)>) -> Result<()> {
        let start = out.len();
        memory::reserve(out, self.len())?;
        self.each(|[_, truth, predicted], cell| out.push(([group, truth, predicted], cell)));
        out[start..].sort_unstable_by_key(|&(index, _)| index);
        Ok(())
    }
}
