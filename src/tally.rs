//! Running counts over all time or over a recent window: a ring of tables for each group.

use std::collections::VecDeque;

use hashbrown::HashMap;

use crate::accumulator::Accumulator;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::table::{Addend, Index, Occupied, Shape, Table};

/// A window moves in this many steps, and never holds an event older than itself.
pub const SLICES: u64 = 60;

/// Its owner gives each group a number of its own, and never gives one twice.
pub type Id = u64;

/// Which of a group's events are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Events {
    Held,
    /// Those held, which are then retired.
    Taken,
    Ever,
    Retired,
    OfSlice(u64),
}

/// One group's events. Without a window, time stays at slice 0.
struct Ring<A> {
    slice: u64,
    current: Option<Table<A>>,
    /// The window's earlier slices that have events, oldest first.
    earlier: VecDeque<(u64, Occupied<A>)>,
    /// The events that aged out or were taken, which monotonic counters still need.
    retired: Table<A>,
}

impl<A: Accumulator> Ring<A> {
    fn new() -> Self {
        Self { slice: 0, current: None, earlier: VecDeque::new(), retired: Table::new(0) }
    }

    fn is_empty(&self) -> bool {
        self.current.is_none() && self.earlier.is_empty()
    }

    #[cold]
    fn advance(&mut self, shape: Shape, now: u64) -> Result<()> {
        if let Some(current) = self.current.as_ref().filter(|_| self.slice < now) {
            self.earlier.try_reserve(1)?;
            self.earlier.push_back((self.slice, Occupied::of_table(shape, current)?.shrunk()));
            self.current = None;
        }
        self.slice = self.slice.max(now);
        while let Some((slice, cells)) = self.earlier.front()
            && self.slice - slice >= SLICES
        {
            self.retired.merge(shape, cells.cells(), [None; 3], A::add)?;
            self.earlier.pop_front();
        }
        Ok(())
    }

    /// The table of the slice `now`, with room for this many more cells.
    #[inline]
    fn room(&mut self, shape: Shape, now: u64, cells: usize) -> Result<&mut Table<A>> {
        if self.slice < now {
            self.advance(shape, now)?;
        }
        let table = self.current.get_or_insert_with(|| Table::new(0));
        table.reserve(shape, cells).map(|()| table)
    }

    fn sum(&self, shape: Shape, events: Events) -> Result<Table<A>> {
        let is_wanted = |slice| match events {
            Events::OfSlice(wanted) => slice == wanted,
            _ => events != Events::Retired,
        };
        let mut total = Table::new(0);
        for (_, cells) in self.earlier.iter().filter(|(slice, _)| is_wanted(*slice)) {
            total.merge(shape, cells.cells(), [None; 3], A::add)?;
        }
        let retired = matches!(events, Events::Ever | Events::Retired).then_some(&self.retired);
        for table in self.current.iter().filter(|_| is_wanted(self.slice)).chain(retired) {
            total.merge(shape, table, [None; 3], A::add)?;
        }
        Ok(total)
    }
}

/// Every method either succeeds or leaves the counts as they were.
pub struct Tally<A> {
    shape: Shape,
    groups: HashMap<Id, Ring<A>>,
    /// A slice in which no group was found empty, so that a full tally refuses at once.
    full_at: Option<u64>,
}

impl<A: Accumulator> Tally<A> {
    pub fn new([truths, predictions]: [usize; 2]) -> Self {
        Self { shape: [1, truths, predictions], groups: HashMap::new(), full_at: None }
    }

    /// False if there is no such group.
    #[inline]
    pub fn add(&mut self, now: u64, id: Id, index: Index, amount: A::Amount) -> Result<bool> {
        let Some(ring) = self.groups.get_mut(&id) else { return Ok(false) };
        ring.room(self.shape, now, 1)?.cell(index).add_row(amount);
        Ok(true)
    }

    /// Adds that many events to each of these cells of the group 0, with no table in between.
    pub fn add_each(
        &mut self,
        now: u64,
        cells: impl Iterator<Item = (Index, i64)>,
        most: usize,
    ) -> Result<()> {
        self.groups.try_reserve(1)?;
        let table = self.groups.entry(0).or_insert_with(Ring::new).room(self.shape, now, most)?;
        cells.for_each(|(index, events)| table.cell(index).add(A::from_count(events)));
        Ok(())
    }

    /// Adds a table whose groups have these numbers. Those that are new are made.
    pub fn merge(&mut self, now: u64, ids: &[Id], cells: &Occupied<A>) -> Result<()> {
        if cells.shape() != [ids.len(), self.shape[1], self.shape[2]] {
            return Err(Error::Malformed("a table does not fit its tally"));
        }
        self.groups.try_reserve(ids.len())?;
        // All the room first, so that the additions cannot fail.
        for (&id, cells) in ids.iter().zip(cells.groups()).filter(|(_, cells)| !cells.is_empty()) {
            self.groups.entry(id).or_insert_with(Ring::new).room(self.shape, now, cells.len())?;
        }
        for (id, cells) in ids.iter().zip(cells.groups()) {
            if let Some(table) = self.groups.get_mut(id).and_then(|ring| ring.current.as_mut()) {
                cells.each(|[_, truth, predicted], cell| {
                    table.cell([0, truth, predicted]).add(cell)
                });
            }
        }
        Ok(())
    }

    /// A table of these groups, in the window that ends with the slice `now`.
    pub fn read(&mut self, now: u64, ids: &[Id], events: Events) -> Result<Occupied<A>> {
        let (shape, mut cells) = (self.shape, Vec::new());
        for (position, id) in (0..).zip(ids) {
            let Some(ring) = self.groups.get_mut(id) else { continue };
            ring.advance(shape, now)?;
            let table = ring.sum(shape, events)?;
            memory::reserve(&mut cells, table.most_cells())?;
            table.each(|[_, truth, predicted], cell| {
                cells.push(([position, truth, predicted], cell))
            });
            if events == Events::Taken {
                ring.retired.reserve(shape, table.most_cells())?;
            }
        }
        let table = Occupied::sorted([ids.len(), shape[1], shape[2]], cells);
        for (id, cells) in ids.iter().zip(table.groups()).filter(|_| events == Events::Taken) {
            let Some(ring) = self.groups.get_mut(id) else { continue };
            cells.each(|[_, truth, predicted], cell| {
                ring.retired.cell([0, truth, predicted]).add(cell)
            });
            (ring.current, ring.earlier, self.full_at) = (None, VecDeque::new(), None);
        }
        Ok(table)
    }

    /// Removes the groups that hold no event, of these or of all, and returns their retired events.
    pub fn evict(&mut self, now: u64, among: Option<Vec<Id>>) -> Result<(Vec<Id>, Occupied<A>)> {
        let (is_whole, mut empty) = (among.is_none(), Vec::new());
        let all = self.groups.keys().copied();
        let all = all.take(if self.full_at == Some(now) { 0 } else { usize::MAX });
        for id in among.map_or_else(|| memory::collect(all), Ok)? {
            if let Some(ring) = self.groups.get_mut(&id) {
                ring.advance(self.shape, now)?;
            }
            if self.groups.get(&id).is_none_or(Ring::is_empty) {
                memory::push(&mut empty, id)?;
            }
        }
        let retired = self.read(now, &empty, Events::Retired)?;
        empty.iter().for_each(|id| drop(self.groups.remove(id)));
        self.full_at = if is_whole { Some(now) } else { self.full_at };
        Ok((empty, retired))
    }
}
