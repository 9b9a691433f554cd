//! A table: three axes (group, truth, prediction) times an accumulator.
//!
//! [`fill`] counts rows into one. What comes out is its [`Occupied`] cells, from which every
//! result is read.

mod class_rows;
mod fill;
mod occupied;
mod one_vs_rest;
mod rows;
mod store;

pub use fill::{Filled, fill, fill_columns};
use hashbrown::HashMap;
pub use occupied::{ClassCells, Occupied};
pub use rows::{Listed, list_rows};
pub use store::{Growing, Store};

use crate::accumulator::Accumulator;
use crate::axis::Codes;
use crate::base::cpu::{prefetch, scatter, vectorised};
use crate::base::error::{Error, Result};
use crate::base::label::DROPPED;
use crate::base::memory;
use crate::scan::marks::POSITIVE;
use crate::scan::redirect;

/// A cell's position along each axis.
pub type Index = [u32; 3];
pub type Shape = [usize; 3];
/// For each axis, the new position of each old one, or [`DROPPED`]. `None` moves nothing.
pub type Moves<'m> = [Option<&'m [u32]>; 3];

const MOST_DENSE_BYTES: usize = 32 << 20;
/// A small table keeps several copies of each cell, so that a run of rows in one cell does not
/// wait on its own last store.
const LANES: usize = 4;
const MOST_BYTES_WITH_LANES: usize = 32 << 10;
/// A larger table of counts would miss the cache, so rows are first counted in single bytes.
const MOST_BYTES_COUNTED_DIRECTLY: usize = 256 << 10;

/// A table is dense while that is small beside its rows, and then a hash map.
pub struct Table<A> {
    /// What there is room for: powers of two.
    room: Shape,
    lanes: usize,
    /// The last of these cells takes the skipped rows.
    dense: Vec<A>,
    /// Rows that are not yet in `dense`. Empty for a small table.
    pending: Vec<u8>,
    sparse: Option<HashMap<(u64, u32), A>>,
    rows: usize,
    slots: Vec<u32>,
}

/// A block of rows.
pub struct Block<'b, A: Accumulator> {
    /// Empty where all rows are one group.
    pub groups: &'b [u32],
    pub truth: Codes<'b>,
    pub prediction: Codes<'b>,
    pub amounts: &'b [A::Amount],
    pub skipped: &'b [u8],
    /// Memory that the next block will read.
    pub upcoming: [&'b [u8]; 3],
}

impl<A: Accumulator> Table<A> {
    /// A table for about this many rows.
    pub fn new(rows: usize) -> Self {
        let (dense, pending, slots) = (Vec::new(), Vec::new(), Vec::new());
        Self { room: [0; 3], lanes: 1, dense, pending, sparse: None, rows, slots }
    }

    /// Makes room for this shape, and for that many more cells. A failure changes nothing.
    #[inline]
    pub fn reserve(&mut self, shape: Shape, more: usize) -> Result<()> {
        if self.sparse.is_none() && (0..3).any(|axis| shape[axis] > self.room[axis]) {
            self.grow(shape)?;
        }
        self.sparse.as_mut().map_or(Ok(()), |sparse| Ok(sparse.try_reserve(more)?))
    }

    #[cold]
    fn grow(&mut self, shape: Shape) -> Result<()> {
        let mut grown = Self::new(self.rows);
        grown.room = [0, 1, 2].map(|axis| shape[axis].max(self.room[axis]).next_power_of_two());
        let cells = grown.room.into_iter().fold(1, usize::saturating_mul);
        // Few cells to a group cost less dense than sparse, however many the groups.
        let is_narrow = cells / grown.room[0] <= 4 && cells < 1 << 31;
        let most = self.rows.saturating_mul(4).clamp(1024, MOST_DENSE_BYTES / size_of::<A>());
        if cells > most && !is_narrow {
            grown.sparse = Some(HashMap::new());
        } else {
            let with_lanes = cells * LANES;
            if with_lanes * size_of::<A>() <= MOST_BYTES_WITH_LANES && with_lanes < most / 16 {
                grown.lanes = LANES;
            }
            grown.dense = memory::zeroed(cells * grown.lanes + 1)?;
        }
        grown.reserve(shape, self.most_cells())?;
        self.each(|index, cell| *grown.cell(index) = cell);
        *self = grown;
        Ok(())
    }

    /// A cell that there is room for.
    #[inline(always)]
    pub fn cell(&mut self, [group, truth, prediction]: Index) -> &mut A {
        match &mut self.sparse {
            Some(sparse) => entry(sparse, (u64::from(group) << 32 | u64::from(truth), prediction)),
            None => {
                let line = group as usize * self.room[1] + truth as usize;
                &mut self.dense[(line * self.room[2] + prediction as usize) * self.lanes]
            }
        }
    }

    /// Adds a block of rows that there is room for.
    fn add_rows(&mut self, block: Block<A>) -> Result<()> {
        let flag = |flags: u8| u32::from(flags & POSITIVE);
        match (block.truth, block.prediction) {
            (Codes::Flags(truth), Codes::Flags(prediction)) => {
                self.add_codes(&block, (truth, flag), (prediction, flag))
            }
            (Codes::Flags(truth), Codes::Numbers(prediction)) => {
                self.add_codes(&block, (truth, flag), (prediction, u32::from))
            }
            (Codes::Numbers(truth), Codes::Numbers(prediction)) => {
                self.add_codes(&block, (truth, u32::from), (prediction, u32::from))
            }
            _ => Err(Error::Malformed("many classes are predicted as two")),
        }
    }

    fn add_codes<T: Copy, P: Copy>(
        &mut self,
        &Block { groups, amounts, skipped, upcoming, .. }: &Block<A>,
        (truth, true_code): (&[T], impl Fn(T) -> u32 + Copy),
        (prediction, predicted_code): (&[P], impl Fn(P) -> u32 + Copy),
    ) -> Result<()> {
        let pairs = truth.iter().zip(prediction);
        let pairs =
            pairs.map(move |(&truth, &predicted)| (true_code(truth), predicted_code(predicted)));
        if self.sparse.is_some() {
            for (row, ((truth, predicted), &amount)) in pairs.zip(amounts).enumerate() {
                if skipped.get(row).is_none_or(|&skipped| skipped == 0) {
                    let group = groups.get(row).copied().unwrap_or(0);
                    self.cell([group, truth, predicted]).add_row(amount);
                }
            }
            return Ok(());
        }
        self.slots.resize(truth.len(), 0);
        let [height, width, lanes] = [self.room[1], self.room[2], self.lanes].map(usize::ilog2);
        let (slots, dense) = (&mut self.slots[..], &mut self.dense[..]);
        vectorised!(find_slots(pairs, width, lanes, slots));
        vectorised!(add_groups(groups, height + width + lanes, slots));
        redirect(slots, skipped, dense.len() as u32 - 1);
        if !A::COUNTS_ROWS || size_of_val(dense) <= MOST_BYTES_COUNTED_DIRECTLY {
            vectorised!(each_slot(
                slots,
                amounts,
                upcoming,
                #[inline(always)]
                |slot, amount| dense[slot].add_row(amount)
            ));
            return Ok(());
        }
        memory::resize(&mut self.pending, dense.len(), 0)?;
        let pending = &mut self.pending[..dense.len()];
        each_slot(
            slots,
            amounts,
            upcoming,
            #[inline(always)]
            |slot, _| {
                pending[slot] = pending[slot].wrapping_add(1);
                if pending[slot] == 0 {
                    dense[slot].add(A::from_count(256));
                }
            },
        );
        Ok(())
    }

    /// At least the number of cells that have rows.
    pub fn most_cells(&self) -> usize {
        self.sparse.as_ref().map_or(self.dense.len() / self.lanes, HashMap::len)
    }

    /// Visits each cell that has rows: in row-major order if the table is dense.
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(Index, A)) {
        for (&(line, prediction), &cell) in self.sparse.iter().flatten() {
            visit([(line >> 32) as u32, line as u32, prediction], cell);
        }
        match self.lanes {
            1 => self.each_dense::<1>(visit),
            _ => self.each_dense::<LANES>(visit),
        }
    }

    #[inline]
    fn each_dense<const N: usize>(&self, mut visit: impl FnMut(Index, A)) {
        const BATCH: usize = 32;
        let [height, width] = [self.room[1], self.room[2]].map(usize::trailing_zeros);
        let mut occupied = [(0, A::default()); BATCH];
        let dense = self.dense.split_last().map_or(&[][..], |(_, cells)| cells);
        for (batch, cells) in dense.as_chunks::<N>().0.chunks(BATCH).enumerate() {
            // The cells are gathered first, because a branch on each cell of a half-full table is a coin toss.
            let mut len = 0;
            for (slot, lanes) in (batch * BATCH..).zip(cells) {
                let mut cell = lanes[0];
                lanes[1..].iter().for_each(|&lane| cell.add(lane));
                if let Some(&rows) = self.pending.get(slot) {
                    cell.add(A::from_count(rows.into()));
                }
                occupied[len % BATCH] = (slot, cell);
                len += usize::from(cell.has_rows());
            }
            for &(slot, cell) in &occupied[..len] {
                let (line, prediction) = (slot >> width, slot & (self.room[2] - 1));
                let index = [line >> height, line & (self.room[1] - 1), prediction];
                visit(index.map(|position| position as u32), cell);
            }
        }
    }

    /// Adds another table's cells, each where `moves` puts it within `shape`.
    fn merge(&mut self, shape: Shape, other: &Self, moves: Moves) -> Result<()> {
        let stay = |moves: &&[u32]| (0..).zip(*moves).all(|(from, &to)| from == to);
        let is_alike =
            (self.room, self.lanes, self.dense.len()) == (other.room, 1, other.dense.len());
        if !is_alike || self.dense.is_empty() || !moves.iter().flatten().all(stay) {
            self.reserve(shape, other.most_cells())?;
            other.each(|index, cell| self.moved_cell(index, moves).map_or((), |own| own.add(cell)));
            return Ok(());
        }
        // Tables that are laid out alike add up in one sweep.
        for (slot, (cell, &more)) in self.dense.iter_mut().zip(&other.dense).enumerate() {
            cell.add(more);
            if let Some(&rows) = other.pending.get(slot) {
                cell.add(A::from_count(rows.into()));
            }
        }
        Ok(())
    }

    /// The cell that `moves` takes this position to. `None` if it is dropped.
    #[inline(always)]
    fn moved_cell(&mut self, index: Index, moves: Moves) -> Option<&mut A> {
        let to = |axis: usize| moves[axis].map_or(index[axis], |moves| moves[index[axis] as usize]);
        let to = [to(0), to(1), to(2)];
        (to[0].max(to[1]).max(to[2]) != DROPPED).then(|| self.cell(to))
    }

    /// Lists the cells that have rows.
    fn listed(&self) -> Result<Vec<(Index, A)>> {
        let mut cells = memory::with_capacity(self.most_cells())?;
        self.each(|index, cell| cells.push((index, cell)));
        Ok(cells)
    }
}

/// This stands apart from [`Table::cell`], which is then small enough to inline.
#[inline(never)]
fn entry<A: Default>(sparse: &mut HashMap<(u64, u32), A>, key: (u64, u32)) -> &mut A {
    sparse.entry(key).or_default()
}

#[inline(always)]
fn find_slots(pairs: impl Iterator<Item = (u32, u32)>, width: u32, lanes: u32, slots: &mut [u32]) {
    let lane_mask = (1 << lanes) - 1;
    for (row, (slot, (truth, predicted))) in slots.iter_mut().zip(pairs).enumerate() {
        *slot = (truth << width | predicted) << lanes | row as u32 & lane_mask;
    }
}

#[inline(always)]
fn add_groups(groups: &[u32], shift: u32, slots: &mut [u32]) {
    slots.iter_mut().zip(groups).for_each(|(slot, &group)| *slot |= group << shift);
}

/// This works on what is in cache, so the memory is free to bring in the next block meanwhile.
#[inline(always)]
fn each_slot<T: Copy>(
    slots: &[u32],
    amounts: &[T],
    upcoming: [&[u8]; 3],
    mut add: impl FnMut(usize, T),
) {
    let ((groups, rest), amounts) = (slots.as_chunks::<16>(), &amounts[..slots.len()]);
    for (at, (slots, amounts)) in groups.iter().zip(amounts.as_chunks::<16>().0).enumerate() {
        for bytes in upcoming.iter().filter_map(|bytes| bytes.get(128 * at)) {
            prefetch(bytes);
            prefetch(std::ptr::from_ref(bytes).wrapping_add(64));
        }
        scatter(
            slots,
            amounts,
            |slot, _| slot as usize,
            #[inline(always)]
            |amount, slot| add(slot, amount),
        );
    }
    for (&slot, &amount) in rest.iter().zip(amounts.as_chunks::<16>().1) {
        add(slot as usize, amount);
    }
}
