//! Running counts of numbered cells, over all time or over a recent window.

use std::collections::VecDeque;

use hashbrown::HashMap;

use crate::error::Result;

/// A window moves in this many steps, and never holds an event older than itself.
pub const SLICES: u64 = 60;

/// The count of each cell that has events.
pub type Cells = HashMap<u64, u64>;

/// Every method either succeeds or leaves the counts as they were.
#[derive(Default)]
pub struct Tally {
    /// The events of the window's slices, oldest first. Without a window, time stays at slice 0.
    recent: VecDeque<(u64, Cells)>,
    /// The events that aged out or were reset, which monotonic counters still need.
    retired: Cells,
}

impl Tally {
    /// Adds a count to each cell, in the slice `now`.
    #[inline]
    pub fn add(
        &mut self,
        now: u64,
        counts: impl ExactSizeIterator<Item = (u64, u64)>,
    ) -> Result<()> {
        if self.recent.back().is_none_or(|&(newest, _)| newest < now) {
            self.expire(now)?;
            self.recent.try_reserve(1)?;
            self.recent.push_back((now, Cells::new()));
        }
        self.recent.back_mut().map_or(Ok(()), |(_, cells)| add_to(cells, counts))
    }

    /// The events in the window that ends with the slice `now`.
    pub fn snapshot(&mut self, now: u64) -> Result<Cells> {
        self.expire(now)?;
        sum(self.recent.iter().map(|(_, cells)| cells))
    }

    /// Takes the snapshot, and starts again.
    pub fn reset(&mut self, now: u64) -> Result<Cells> {
        let held = self.snapshot(now)?;
        add_to(&mut self.retired, counts(&held))?;
        self.recent.clear();
        Ok(held)
    }

    /// Every event ever added.
    pub fn lifetime(&self) -> Result<Cells> {
        sum(self.recent.iter().map(|(_, cells)| cells).chain([&self.retired]))
    }

    fn expire(&mut self, now: u64) -> Result<()> {
        while let Some((slice, cells)) = self.recent.front()
            && now.saturating_sub(*slice) >= SLICES
        {
            add_to(&mut self.retired, counts(cells))?;
            self.recent.pop_front();
        }
        Ok(())
    }
}

fn counts(cells: &Cells) -> impl ExactSizeIterator<Item = (u64, u64)> {
    cells.iter().map(|(&cell, &count)| (cell, count))
}

#[inline]
fn add_to(cells: &mut Cells, counts: impl ExactSizeIterator<Item = (u64, u64)>) -> Result<()> {
    cells.try_reserve(counts.len())?;
    for (cell, count) in counts {
        *cells.entry(cell).or_default() += count;
    }
    Ok(())
}

fn sum<'a>(parts: impl Iterator<Item = &'a Cells>) -> Result<Cells> {
    let mut total = Cells::new();
    for part in parts {
        add_to(&mut total, counts(part))?;
    }
    Ok(total)
}
