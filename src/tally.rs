//! Running counts over all time or over a recent window: a ring of tables.

use std::collections::VecDeque;

use crate::accumulator::Accumulator;
use crate::base::error::Result;
use crate::table::{Addend, Index, Occupied, Shape, Table};

/// A window moves in this many steps, and never holds an event older than itself.
pub const SLICES: u64 = 60;

/// Every method either succeeds or leaves the counts as they were.
pub struct Tally<A> {
    shape: Shape,
    /// The events of the window's slices, oldest first. Without a window, time stays at slice 0.
    recent: VecDeque<(u64, Table<A>)>,
    /// The events that aged out or were reset, which monotonic counters still need.
    retired: Table<A>,
}

impl<A: Accumulator> Tally<A> {
    pub fn new(shape: Shape) -> Self {
        Self { shape, recent: VecDeque::new(), retired: Table::new(0) }
    }

    /// The table of the slice `now`.
    #[inline]
    fn current(&mut self, now: u64) -> Result<&mut Table<A>> {
        if self.recent.back().is_none_or(|&(newest, _)| newest < now) {
            self.expire(now)?;
            self.recent.try_reserve(1)?;
            self.recent.push_back((now, Table::new(0)));
        }
        let newest = self.recent.len() - 1;
        Ok(&mut self.recent[newest].1)
    }

    #[inline]
    pub fn add(&mut self, now: u64, index: Index, amount: A::Amount) -> Result<()> {
        let shape = self.shape;
        let table = self.current(now)?;
        table.reserve(shape, 1)?;
        table.cell(index).add_row(amount);
        Ok(())
    }

    pub fn merge(&mut self, now: u64, cells: &impl Addend<A>) -> Result<()> {
        let shape = self.shape;
        self.current(now)?.merge(shape, cells, [None; 3])
    }

    /// The events in the window that ends with the slice `now`.
    pub fn snapshot(&mut self, now: u64) -> Result<Occupied<A>> {
        self.expire(now)?;
        Occupied::of_table(self.shape, &self.sum(None)?)
    }

    /// Takes the snapshot, and starts again.
    pub fn reset(&mut self, now: u64) -> Result<Occupied<A>> {
        self.expire(now)?;
        let held = self.sum(None)?;
        let snapshot = Occupied::of_table(self.shape, &held)?;
        self.retired.merge(self.shape, &held, [None; 3])?;
        self.recent.clear();
        Ok(snapshot)
    }

    /// Every event ever added.
    pub fn lifetime(&self) -> Result<Occupied<A>> {
        Occupied::of_table(self.shape, &self.sum(Some(&self.retired))?)
    }

    fn expire(&mut self, now: u64) -> Result<()> {
        while let Some((slice, table)) = self.recent.front()
            && now.saturating_sub(*slice) >= SLICES
        {
            self.retired.merge(self.shape, table, [None; 3])?;
            self.recent.pop_front();
        }
        Ok(())
    }

    fn sum(&self, also: Option<&Table<A>>) -> Result<Table<A>> {
        let mut total = Table::new(0);
        for table in self.recent.iter().map(|(_, table)| table).chain(also) {
            total.merge(self.shape, table, [None; 3])?;
        }
        Ok(total)
    }
}
