//! The mass of each pair of codes: a dense table while that is small, and then a hash map.

use hashbrown::HashMap;

use crate::cpu::vectorised;
use crate::error::Result;
use crate::mass::Mass;
use crate::memory;

const MOST_DENSE_BYTES: usize = 32 << 20;
/// A small table keeps several copies of each cell, so that a run of rows in one cell does not
/// wait on its own last store.
const LANES: usize = 4;
const MOST_BYTES_WITH_LANES: usize = 32 << 10;
/// A larger table of counts would miss the cache, so rows are first counted in single bytes.
const MOST_BYTES_COUNTED_DIRECTLY: usize = 256 << 10;

pub struct Pairs<M> {
    dense: Vec<M>,
    /// Rows that are not yet in `dense`. Empty for a small table.
    pending: Vec<u8>,
    height: usize,
    width: usize,
    lanes: usize,
    most_dense_cells: usize,
    sparse: Option<HashMap<u64, M>>,
    slots: Vec<u32>,
}

impl<M: Mass> Pairs<M> {
    /// A table for about this many rows.
    pub fn new(rows: usize) -> Self {
        Self {
            dense: Vec::new(),
            pending: Vec::new(),
            height: 0,
            width: 0,
            lanes: 1,
            most_dense_cells: rows
                .saturating_mul(4)
                .max(1024)
                .min(MOST_DENSE_BYTES / size_of::<M>()),
            sparse: None,
            slots: Vec::new(),
        }
    }

    /// Makes room for first codes below `height` and second codes below `width`.
    pub fn reserve(&mut self, height: usize, width: usize) -> Result<()> {
        if self.sparse.is_some() || (height <= self.height && width <= self.width) {
            return Ok(());
        }
        let mut grown = Self { most_dense_cells: self.most_dense_cells, ..Self::new(0) };
        grown.height = height.max(self.height).next_power_of_two();
        grown.width = width.max(self.width).next_power_of_two();
        let cells = grown.height.saturating_mul(grown.width);
        if cells > self.most_dense_cells {
            grown.sparse = Some(HashMap::new());
        } else {
            let with_lanes = cells * LANES;
            if with_lanes * size_of::<M>() <= MOST_BYTES_WITH_LANES
                && with_lanes < self.most_dense_cells / 16
            {
                grown.lanes = LANES;
            }
            grown.dense = memory::zeroed(cells * grown.lanes)?;
        }
        std::mem::replace(self, grown).try_each(|first, second, mass| self.add(first, second, mass))
    }

    /// Adds a block of rows, whose codes there is room for.
    pub fn add_rows<S>(&mut self, firsts: &[u32], seconds: &[S], weights: &[f64]) -> Result<()>
    where
        S: Copy + Into<u32>,
    {
        if let Some(sparse) = &mut self.sparse {
            sparse.try_reserve(firsts.len())?;
            for (row, (&first, &second)) in firsts.iter().zip(seconds).enumerate() {
                let cell = sparse.entry(key(first, second.into())).or_default();
                cell.add_row(M::weight(weights, row));
            }
            return Ok(());
        }
        self.slots.resize(firsts.len(), 0);
        let shifts = [self.width, self.lanes].map(usize::trailing_zeros);
        vectorised!(find_slots(firsts, seconds, shifts, &mut self.slots));
        let dense = &mut self.dense[..];
        // The length is a power of two, and the mask spares a check on every row.
        let Some(mask) = dense.len().checked_sub(1) else { return Ok(()) };
        if M::WEIGHTED || size_of_val(dense) <= MOST_BYTES_COUNTED_DIRECTLY {
            for (row, &slot) in self.slots.iter().enumerate() {
                dense[slot as usize & mask].add_row(M::weight(weights, row));
            }
            return Ok(());
        }
        memory::resize(&mut self.pending, dense.len(), 0)?;
        let pending = &mut self.pending[..dense.len()];
        for &slot in &self.slots {
            let slot = slot as usize & mask;
            pending[slot] = pending[slot].wrapping_add(1);
            if pending[slot] == 0 {
                dense[slot].add_count(256);
            }
        }
        Ok(())
    }

    fn settle(&mut self) {
        for (cell, rows) in self.dense.iter_mut().zip(std::mem::take(&mut self.pending)) {
            cell.add_count(rows.into());
        }
    }

    /// Adds to one pair, whose codes there is room for.
    #[inline]
    pub fn add(&mut self, first: u32, second: u32, mass: M) -> Result<()> {
        match &mut self.sparse {
            Some(sparse) => {
                sparse.try_reserve(1)?;
                sparse.entry(key(first, second)).or_default().add(mass);
            }
            None => {
                self.dense[(first as usize * self.width + second as usize) * self.lanes].add(mass)
            }
        }
        Ok(())
    }

    /// Visits each pair that has rows, in no set order.
    pub fn try_each(mut self, mut visit: impl FnMut(u32, u32, M) -> Result<()>) -> Result<()> {
        self.settle();
        for (&key, &mass) in self.sparse.iter().flatten() {
            visit((key >> 32) as u32, key as u32, mass)?;
        }
        let width_bits = self.width.trailing_zeros();
        const BATCH: usize = 64;
        for (batch, cells) in self.dense.chunks(BATCH * self.lanes).enumerate() {
            // Gathered first, because a branch on each cell of a half-full table is a coin toss.
            let (mut occupied, mut len) = ([(0, M::default()); BATCH], 0);
            for (cell, lanes) in (batch * BATCH..).zip(cells.chunks_exact(self.lanes)) {
                let mut mass = lanes[0];
                lanes[1..].iter().for_each(|&lane| mass.add(lane));
                occupied[len] = (cell, mass);
                len += usize::from(mass.has_rows());
            }
            for &(cell, mass) in &occupied[..len] {
                visit((cell >> width_bits) as u32, (cell & (self.width - 1)) as u32, mass)?;
            }
        }
        Ok(())
    }

    /// At least the number of pairs that have rows.
    pub fn capacity(&self) -> usize {
        self.sparse.as_ref().map_or(self.dense.len() / self.lanes, HashMap::len)
    }

    /// Adds a table whose codes stand for `firsts` and `seconds` here, which there is room for.
    pub fn absorb(&mut self, mut other: Self, firsts: &[u32], seconds: &[u32]) -> Result<()> {
        let unchanged = |codes: &[u32]| (0..).zip(codes).all(|(old, &new)| old == new);
        let layout =
            |table: &Self| (table.sparse.is_some(), table.height, table.width, table.lanes);
        if self.sparse.is_none()
            && layout(self) == layout(&other)
            && unchanged(firsts)
            && unchanged(seconds)
        {
            other.settle();
            self.dense.iter_mut().zip(&other.dense).for_each(|(cell, &mass)| cell.add(mass));
            return Ok(());
        }
        other.try_each(|first, second, mass| {
            self.add(firsts[first as usize], seconds[second as usize], mass)
        })
    }
}

#[inline(always)]
fn key(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

#[inline(always)]
fn find_slots<S: Copy + Into<u32>>(
    firsts: &[u32],
    seconds: &[S],
    shifts: [u32; 2],
    slots: &mut [u32],
) {
    let [width_bits, lane_bits] = shifts;
    let lane_mask = (1 << lane_bits) - 1;
    for (row, ((slot, &first), &second)) in slots.iter_mut().zip(firsts).zip(seconds).enumerate() {
        *slot = (first << width_bits | second.into()) << lane_bits | row as u32 & lane_mask;
    }
}
