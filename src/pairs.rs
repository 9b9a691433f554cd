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

pub struct Pairs<M> {
    dense: Vec<M>,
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
        self.try_each(|first, second, mass| grown.add(first, second, mass))?;
        *self = grown;
        Ok(())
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
        for (row, &slot) in self.slots.iter().enumerate() {
            dense[slot as usize & mask].add_row(M::weight(weights, row));
        }
        Ok(())
    }

    /// Adds to one pair, whose codes there is room for.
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
    pub fn try_each(&self, mut visit: impl FnMut(u32, u32, M) -> Result<()>) -> Result<()> {
        for (&key, &mass) in self.sparse.iter().flatten() {
            visit((key >> 32) as u32, key as u32, mass)?;
        }
        let width_bits = self.width.trailing_zeros();
        for (cell, lanes) in self.dense.chunks_exact(self.lanes).enumerate() {
            let mut mass = lanes[0];
            lanes[1..].iter().for_each(|&lane| mass.add(lane));
            if mass.has_rows() {
                visit((cell >> width_bits) as u32, (cell & (self.width - 1)) as u32, mass)?;
            }
        }
        Ok(())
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
