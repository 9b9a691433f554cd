//! Running counts: for each group, a table for each step of time in which it had events.
//!
//! Nothing is removed while a caller could still fail. A reader first starts a new epoch, so that
//! later events land in tables of their own. Taking what it read is then one store, and tables
//! that were taken or have left the window are cleared away when their group is next used.

use std::collections::VecDeque;
use std::ops::Range;

use hashbrown::HashMap;

use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::table::{Index, Occupied, Shape, Store};

/// Its owner gives each group a number of its own, and never gives one twice.
pub type Id = u64;
/// Where a table's group belongs: the tally's group, and the step.
pub type Place = (Id, i64);

/// Which of a group's events are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Events {
    Held,
    /// The events that were taken or have left the window, which counters that never fall still need.
    Retired,
    /// The held and the retired events together.
    Ever,
    /// Events as they were before a relabel, which are in none of the others.
    Retracted,
}

struct Step<S> {
    step: i64,
    epoch: u64,
    cells: S,
}

#[derive(Default)]
struct Group<S> {
    /// The tables lie in the order of their steps, and then of their epochs.
    steps: VecDeque<Step<S>>,
    retired: S,
    retracted: S,
    first_epoch: u64,
}

/// Which tables are still held.
#[derive(Clone, Copy)]
struct Horizon {
    first_step: i64,
    first_epoch: u64,
}

impl<S: Store> Group<S> {
    fn holds(&self, table: &Step<S>, horizon: Horizon) -> bool {
        table.step >= horizon.first_step && table.epoch >= horizon.first_epoch.max(self.first_epoch)
    }

    #[inline]
    fn find(&self, step: i64, epoch: u64) -> std::result::Result<usize, usize> {
        match self.steps.back() {
            Some(last) if (last.step, last.epoch) == (step, epoch) => Ok(self.steps.len() - 1),
            _ => self.steps.binary_search_by_key(&(step, epoch), |each| (each.step, each.epoch)),
        }
    }

    /// The positions of one step's tables that are still held.
    fn of_step(&self, step: i64, horizon: Horizon) -> Range<usize> {
        let end = self.steps.partition_point(|each| each.step <= step);
        let before = self.steps.range(..end).rev();
        end - before.take_while(|each| each.step == step && self.holds(each, horizon)).count()..end
    }

    #[cold]
    fn open(&mut self, shape: Shape, step: i64, epoch: u64, horizon: Horizon) -> Result<usize> {
        while self.steps.front().is_some_and(|first| !self.holds(first, horizon)) {
            if S::IS_EXPORTED {
                self.retired.absorb(shape, &self.steps[0].cells)?;
            }
            self.steps.pop_front();
        }
        self.steps.try_reserve(1)?;
        let at = self.find(step, epoch).unwrap_or_else(|free| free);
        self.steps.insert(at, Step { step, epoch, cells: S::default() });
        Ok(at)
    }

    /// Retires the tables that are no longer held, and joins those of a step before this epoch.
    fn tidy(&mut self, shape: Shape, horizon: Horizon, epoch: u64) -> Result<()> {
        let (mut kept, mut outcome) = (0, Ok(()));
        for at in 0..self.steps.len() {
            let is_held = self.holds(&self.steps[at], horizon);
            let (earlier, rest) = self.steps.make_contiguous().split_at_mut(at);
            let Step { step, epoch: own_epoch, ref cells } = rest[0];
            let target = match earlier[..kept].last_mut() {
                _ if outcome.is_err() => None,
                _ if cells.is_empty() || !(is_held || S::IS_EXPORTED) => continue,
                _ if !is_held => Some(&mut self.retired),
                Some(last) if last.step == step && own_epoch < epoch => Some(&mut last.cells),
                _ => None,
            };
            match target.map(|target| target.absorb(shape, cells)) {
                Some(Ok(())) => continue,
                Some(failure) => outcome = failure,
                None => {}
            }
            self.steps.swap(kept, at);
            kept += 1;
        }
        self.steps.truncate(kept);
        if self.steps.capacity() > 4 * kept {
            self.steps.shrink_to(kept);
        }
        outcome
    }
}

/// A read in progress. Other threads may add events between its parts, and it sees none of them.
pub struct Reading<C> {
    events: Events,
    steps: Range<i64>,
    /// The steps that are summed into one group of the table. `None` sums them all.
    period: Option<i64>,
    horizon: Horizon,
    epoch: u64,
    /// The groups still to be read, the last first.
    left: Vec<Id>,
    places: Vec<Place>,
    cells: Vec<(Index, C)>,
    shape: Shape,
}

impl<C: Copy> Reading<C> {
    /// The table, and the place of each of its groups.
    pub fn finish(self) -> (Vec<Place>, Occupied<C>) {
        let shape = [self.places.len(), self.shape[1], self.shape[2]];
        (self.places, Occupied::sorted(shape, self.cells))
    }

    fn push<S: Store<Cell = C>>(&mut self, place: Place, tables: &[&S]) -> Result<usize> {
        let mut sum = S::default();
        for table in tables {
            sum.absorb(self.shape, table)?;
        }
        let (group, before) = (self.places.len() as u32, self.cells.len());
        sum.list(group, &mut self.cells)?;
        if self.cells.len() > before || self.events != Events::Held {
            memory::push(&mut self.places, place)?;
        }
        Ok(tables.iter().map(|table| table.len() + 8).sum())
    }
}

/// Every method either succeeds or leaves the counts as they were.
pub struct Tally<S> {
    shape: Shape,
    groups: HashMap<Id, Group<S>>,
    /// The steps in the window, which ends with the newest.
    window: i64,
    newest: i64,
    epoch: u64,
    first_epoch: u64,
    /// A read in progress still needs the steps from this one on.
    pinned: i64,
}

impl<S: Store> Tally<S> {
    /// About this many cells are read between two chances for other threads.
    const CELLS_A_PART: usize = 50_000;

    pub fn new([truths, predictions]: [usize; 2], window: i64) -> Self {
        Self {
            shape: [1, truths, predictions],
            groups: HashMap::new(),
            window,
            newest: i64::MIN,
            epoch: 0,
            first_epoch: 0,
            pinned: i64::MAX,
        }
    }

    /// Moves the window on, if this step lies past it.
    #[inline]
    pub fn advance(&mut self, step: i64) {
        self.newest = self.newest.max(step);
    }

    pub fn newest(&self) -> i64 {
        self.newest
    }

    /// The first step of the window that ends with this one.
    pub fn first_step(&self, newest: i64) -> i64 {
        newest.saturating_sub(self.window - 1)
    }

    #[inline]
    fn horizon(&self) -> Horizon {
        let first_step = self.first_step(self.newest).min(self.pinned);
        Horizon { first_step, first_epoch: self.first_epoch }
    }

    /// Makes those of these groups that are new.
    pub fn admit(&mut self, ids: &[Id]) -> Result<()> {
        self.groups.try_reserve(ids.len())?;
        ids.iter().for_each(|&id| _ = self.groups.entry(id).or_default());
        Ok(())
    }

    /// The table for new events, with room for that many more cells. `None` without such a group.
    #[inline]
    fn room(&mut self, (id, step): Place, cells: usize) -> Result<Option<&mut S>> {
        let (shape, epoch, horizon) = (self.shape, self.epoch, self.horizon());
        let Some(group) = self.groups.get_mut(&id) else { return Ok(None) };
        let at = group.find(step, epoch).or_else(|_| group.open(shape, step, epoch, horizon))?;
        let table = &mut group.steps[at].cells;
        table.reserve(shape, cells).map(|()| Some(table))
    }

    /// False if there is no such group.
    #[inline]
    pub fn add(&mut self, place: Place, index: Index, cell: S::Cell) -> Result<bool> {
        let Some(table) = self.room(place, 1)? else { return Ok(false) };
        table.add(index, cell);
        self.advance(place.1);
        Ok(true)
    }

    fn check_fit(&self, places: &[Place], table: &Occupied<S::Cell>) -> Result<()> {
        let fits = table.shape() == [places.len(), self.shape[1], self.shape[2]];
        fits.then_some(()).ok_or(Error::Malformed("a table does not fit its tally"))
    }

    /// Adds a table whose groups belong at these distinct places. False if a group is not there.
    pub fn merge(&mut self, places: &[Place], table: &Occupied<S::Cell>) -> Result<bool> {
        self.check_fit(places, table)?;
        let parts = || places.iter().zip(table.groups()).filter(|(_, cells)| !cells.is_empty());
        // All the room comes first, so that the additions cannot fail.
        for (&place, cells) in parts() {
            if self.room(place, cells.len())?.is_none() {
                return Ok(false);
            }
        }
        for (&(id, step), cells) in parts() {
            if let Some(group) = self.groups.get_mut(&id)
                && let Ok(at) = group.find(step, self.epoch)
            {
                let table = &mut group.steps[at].cells;
                cells.iter().for_each(|&(index, cell)| table.add(index, cell));
            }
            self.advance(step);
        }
        Ok(true)
    }

    /// Puts the new cells in place of the old, while no read is in progress. If some old cells are
    /// not held, this changes nothing and returns the position of their group.
    pub fn relabel(
        &mut self,
        places: &[Place],
        [old, new]: [&Occupied<S::Cell>; 2],
    ) -> Result<Option<usize>> {
        self.check_fit(places, old).and(self.check_fit(places, new))?;
        self.pinned = i64::MAX;
        let (shape, horizon, mut retracted) = (self.shape, self.horizon(), HashMap::new());
        let mut changes = memory::with_capacity(places.len())?;
        retracted.try_reserve(places.len())?;
        // The changes are made on copies, with room for all else, so that the rest cannot fail.
        for (at, (old, new)) in old.groups().zip(new.groups()).enumerate() {
            let (id, step) = places[at];
            let Some(group) = self.groups.get_mut(&id) else { return Ok(Some(at)) };
            let (tables, mut copy) = (group.of_step(step, horizon), S::default());
            for table in group.steps.range(tables.clone()) {
                copy.absorb(shape, &table.cells)?;
            }
            if old.is_empty() && new.is_empty() {
                continue;
            } else if copy.is_empty() || !copy.remove(shape, old)? {
                return Ok(Some(at));
            }
            copy.reserve(shape, new.len())?;
            new.iter().for_each(|&(index, cell)| copy.add(index, cell));
            let old = if S::IS_EXPORTED { old } else { &[] };
            let room: &mut usize = retracted.entry(id).or_default();
            *room += old.len();
            group.retracted.reserve(shape, *room)?;
            changes.push((id, tables, copy, old));
        }
        for (id, tables, mut copy, old) in changes {
            let Some(group) = self.groups.get_mut(&id) else { continue };
            for table in group.steps.range_mut(tables).rev() {
                table.cells = std::mem::take(&mut copy);
            }
            old.iter().for_each(|&(index, cell)| group.retracted.add(index, cell));
        }
        Ok(None)
    }

    /// Adds events that are no longer held, as a restored tally must.
    pub fn restore(&mut self, ids: &[Id], table: &Occupied<S::Cell>, events: Events) -> Result<()> {
        self.check_fit(&memory::repeated((0, 0), ids.len())?, table)?;
        for (id, cells) in ids.iter().zip(table.groups()) {
            let Some(group) = self.groups.get_mut(id) else { continue };
            let store =
                if events == Events::Retracted { &mut group.retracted } else { &mut group.retired };
            store.reserve(self.shape, cells.len())?;
            cells.iter().for_each(|&(index, cell)| store.add(index, cell));
        }
        Ok(())
    }

    /// Starts to read these groups, or all. Only one read may be in progress.
    pub fn reading(
        &mut self,
        ids: Option<Vec<Id>>,
        events: Events,
        steps: Range<i64>,
        period: Option<i64>,
    ) -> Result<Reading<S::Cell>> {
        let mut left = ids.map_or_else(|| memory::collect(self.groups.keys().copied()), Ok)?;
        left.sort_unstable_by_key(|&id| std::cmp::Reverse(id));
        self.pinned = i64::MAX;
        let (horizon, shape, places, cells) = (self.horizon(), self.shape, Vec::new(), Vec::new());
        let epoch = self.epoch + 1;
        Ok(Reading { events, steps, period, horizon, epoch, left, places, cells, shape })
    }

    /// Keeps later events apart from those that this read sees.
    pub fn seal(&mut self, reading: &Reading<S::Cell>) {
        (self.epoch, self.pinned) = (reading.epoch, reading.horizon.first_step);
    }

    /// Reads some more groups. True once all are read.
    pub fn read_on(&mut self, reading: &mut Reading<S::Cell>) -> Result<bool> {
        let Reading { events, horizon, epoch, period, .. } = *reading;
        let mut work = 0;
        while work < Self::CELLS_A_PART {
            let Some(id) = reading.left.pop() else {
                self.pinned = i64::MAX;
                return Ok(true);
            };
            let Some(group) = self.groups.get_mut(&id) else { continue };
            group.tidy(self.shape, horizon, epoch)?;
            let is_wanted = |each: &&Step<S>| {
                matches!(events, Events::Held | Events::Ever)
                    && each.epoch < epoch
                    && reading.steps.contains(&each.step)
            };
            let held = memory::collect(group.steps.iter().filter(is_wanted))?;
            let start =
                |each: &Step<S>| period.map_or(0, |steps| each.step.div_euclid(steps) * steps);
            if events != Events::Held {
                let past =
                    if events == Events::Retracted { &group.retracted } else { &group.retired };
                let all = held.iter().map(|each| &each.cells).chain([past]);
                work += reading.push((id, 0), &memory::collect(all)?)?;
                continue;
            }
            for run in held.chunk_by(|one, next| start(one) == start(next)) {
                let tables = memory::collect(run.iter().map(|each| &each.cells))?;
                work += reading.push((id, start(run[0])), &tables)?;
            }
        }
        self.seal(reading);
        Ok(false)
    }

    /// Retires what the last sealed read saw, of these groups or of all. This cannot fail.
    pub fn take(&mut self, ids: Option<&[Id]>) {
        let Some(ids) = ids else { return self.first_epoch = self.epoch };
        for id in ids {
            self.groups.get_mut(id).into_iter().for_each(|group| group.first_epoch = self.epoch);
        }
    }

    /// Changes whenever a group may have become empty.
    pub fn age(&self) -> (i64, u64) {
        (self.newest, self.epoch)
    }

    /// The groups that will hold no event once the window ends with this step.
    pub fn expiring(&self, newest: i64) -> Result<Vec<Id>> {
        let first = self.first_step(newest);
        let is_old = |group: &Group<S>| group.steps.back().is_none_or(|last| last.step < first);
        memory::collect(self.groups.iter().filter(|(_, group)| is_old(group)).map(|(&id, _)| id))
    }

    /// Removes those of these groups that hold no event, and returns their retired events.
    pub fn evict(&mut self, among: Vec<Id>) -> Result<(Vec<Place>, Occupied<S::Cell>)> {
        let mut reading = self.reading(Some(Vec::new()), Events::Retired, 0..0, None)?;
        for id in among {
            let Some(group) = self.groups.get_mut(&id) else {
                reading.push::<S>((id, 0), &[])?;
                continue;
            };
            group.tidy(self.shape, reading.horizon, reading.epoch)?;
            if group.steps.is_empty() {
                reading.push((id, 0), &[&group.retired])?;
            }
        }
        reading.places.iter().for_each(|(id, _)| drop(self.groups.remove(id)));
        Ok(reading.finish())
    }
}
