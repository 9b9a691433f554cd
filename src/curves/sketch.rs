//! One group's bins of an "auto" curve, while rows are still being added to them.

use std::hint::select_unpredictable;

use super::bins::{MOST_BINS, Span, coarsen, key, octave, score, width};
use super::guide::Guide;
use crate::accumulator::{Accumulator, ByClass, Less, Value, add_each};
use crate::axis::OfClass;
use crate::base::cpu::{scatter, vectorised};
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;
use crate::ranking::Batch;
use crate::scan::marks::POSITIVE;
use crate::table::{Index, Shape, Store};

/// The rows of one class in a bin, with the lowest and the highest score of that bin.
#[derive(Clone, Copy, Default)]
pub struct Binned<A> {
    pub ends: [f64; 2],
    pub rows: A,
}

#[derive(Clone, Copy, Default)]
struct Bin<A> {
    low: u64,
    high: u64,
    rows: ByClass<A>,
}

impl<A: Accumulator> Span for Bin<A> {
    #[inline(always)]
    fn ends(&self) -> [u64; 2] {
        [self.low, self.high]
    }

    #[inline(always)]
    fn join(&mut self, higher: Self) {
        self.high = self.high.max(higher.high);
        add_each(&mut self.rows, higher.rows);
    }
}

impl<A: Accumulator> Bin<A> {
    #[inline(always)]
    fn of(class: u32, Binned { ends, rows }: Binned<A>) -> Self {
        let ([one, other], mut both) = (ends.map(key), ByClass::default());
        both[class as usize % 2] = rows;
        Self { low: one.min(other), high: one.max(other), rows: both }
    }

    #[inline(always)]
    fn of_row(key: u64, class: usize, amount: A::Amount) -> Self {
        let mut rows = ByClass::<A>::default();
        rows[class % 2].add_row(amount);
        Self { low: key, high: key, rows }
    }

    #[inline(always)]
    fn spans(&self, part: Self) -> bool {
        self.low <= part.low && part.high <= self.high
    }

    /// Whether a key starts as both ends do. It then lies in this bin's node of the tree.
    #[inline(always)]
    fn takes(&self, key: u64) -> bool {
        let (apart, spread) = (key ^ self.low, self.low ^ self.high);
        apart & !spread <= spread && apart < width(octave(key))
    }
}

#[cold]
fn wait<A: Accumulator>(pending: &mut Vec<Bin<A>>, key: u64, class: usize, amount: A::Amount) {
    pending.push(Bin::of_row(key, class, amount));
}

#[derive(Default)]
pub struct Sketch<A> {
    /// These ascend, and follow the rule of [`coarsen`].
    bins: Vec<Bin<A>>,
    /// Rows that fell into none of the bins wait here, so that many are sorted in at once.
    pending: Vec<Bin<A>>,
    guide: Option<Box<Guide>>,
    /// The rows that room was made for, which tells whether a guide would pay.
    traffic: usize,
    /// Rows that weigh nothing have no bin, but their group is still there.
    is_used: bool,
    /// Whether each score keeps a bin of its own, however many there are.
    is_exact: bool,
}

impl<A: Accumulator> Sketch<A> {
    pub fn new(is_exact: bool) -> Self {
        Self { is_exact, ..Self::default() }
    }

    /// Makes room for that many more rows or bins, so that adding them cannot fail.
    #[inline]
    pub fn make_room(&mut self, more: usize) -> Result<()> {
        self.traffic = self.traffic.saturating_add(more);
        if !self.is_exact && self.pending.len() >= self.bins.len().max(64) {
            self.settle()?;
        }
        if self.traffic >= 4096 && self.guide.is_none() && !self.bins.is_empty() && !self.is_exact {
            self.guide = Some(Box::new(Guide::new(&self.bins)?));
        }
        memory::reserve(&mut self.pending, more)
    }

    /// Sorts the pending rows in. A failure loses none.
    #[cold]
    fn settle(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.pending.sort_unstable_by_key(|bin| bin.low);
        let mut all = memory::with_capacity(self.bins.len() + self.pending.len())?;
        let (mut old, mut new) = (&self.bins[..], &self.pending[..]);
        while let ([one, ..], [other, ..]) = (old, new) {
            let is_new = other.low < one.low;
            all.push(*select_unpredictable(is_new, other, one));
            (old, new) = (&old[usize::from(!is_new)..], &new[usize::from(is_new)..]);
        }
        [old, new].iter().for_each(|rest| all.extend_from_slice(rest));
        let len = coarsen(&mut all, if self.is_exact { usize::MAX } else { MOST_BINS })?;
        all.truncate(len);
        all.shrink_to_fit();
        (self.bins, self.pending, self.guide) = (all, Vec::new(), None);
        Ok(())
    }

    /// Adds rows that there is room for. Most lie within the bin that the guide names first.
    #[inline(never)]
    pub fn add_rows<F: Real>(&mut self, rows: OfClass<F, A>, batch: &mut Batch<f64, A, ()>) {
        self.is_used |= rows.skipped.is_empty() || rows.skipped.contains(&0);
        batch.places.clear();
        batch.places.resize(rows.scores.len(), 0);
        if let Some(guide) = &self.guide {
            vectorised!(guide.write_slots(rows.scores, &mut batch.places));
        }
        let (piles, entries) = batch.piled(rows, &[], |score, _| key(score.to_f64()));
        let starts = self.guide.as_ref().map_or(&[0][..], |guide| &guide.starts);
        let (bins, pending) = (&mut self.bins[..], &mut self.pending);
        let waiting = pending.len();
        scatter(
            piles,
            entries,
            |pile, _| (usize::from(starts[pile as usize / 2]), pile as usize % 2),
            #[inline(always)]
            |row, (at, class)| match bins.get_mut(at) {
                Some(bin) if bin.low <= row.key && bin.high >= row.key => {
                    bin.rows[class].add_row(row.amount);
                }
                _ => wait(pending, row.key, class, row.amount),
            },
        );
        let mut kept = waiting;
        for at in waiting..self.pending.len() {
            self.pending[kept] = self.pending[at];
            kept += usize::from(!self.joins(self.pending[at]));
        }
        self.pending.truncate(kept);
    }

    /// Adds a row that there is room for.
    #[inline]
    pub fn add_row(&mut self, score: f64, flags: u8, amount: A::Amount) {
        self.is_used = true;
        if A::weighs(amount) {
            self.add_bin(Bin::of_row(key(score), (flags & POSITIVE).into(), amount));
        }
    }

    #[inline]
    fn add_bin(&mut self, new: Bin<A>) {
        if !self.joins(new) {
            self.pending.push(new);
        }
    }

    /// False unless one of the bins spans the new one, or takes its only score.
    #[inline]
    fn joins(&mut self, new: Bin<A>) -> bool {
        let Some(at) = self.position(new.low) else { return false };
        let fits = |bin: &Bin<A>| bin.spans(new) || (new.low == new.high && bin.takes(new.low));
        let near = [at, at.wrapping_sub(1)];
        let Some(at) = near.into_iter().find(|&at| self.bins.get(at).is_some_and(fits)) else {
            return false;
        };
        let bin = &mut self.bins[at];
        bin.low = bin.low.min(new.low);
        bin.join(new);
        true
    }

    /// Counts the bins below the key. `None` if the guide does not know where it lies.
    #[inline]
    fn position(&self, key: u64) -> Option<usize> {
        let [first, end] = self.guide.as_ref().map_or([0, self.bins.len()], |guide| {
            let slot = guide.slot(key) as usize;
            [slot, slot + 1].map(|slot| guide.starts[slot].into())
        });
        let is_below = |bin: &Bin<A>| bin.high < key;
        let at = first + self.bins[first..end].partition_point(is_below);
        let (earlier, later) = self.bins.split_at(at);
        (earlier.last().is_none_or(is_below) && !later.first().is_some_and(is_below)).then_some(at)
    }

    /// A failure changes nothing.
    pub fn add_all(&mut self, other: &Self) -> Result<()> {
        self.make_room(other.bins.len() + other.pending.len())?;
        other.bins.iter().chain(&other.pending).for_each(|&bin| self.add_bin(bin));
        self.is_used |= other.is_used;
        Ok(())
    }

    /// Appends the cells as those of this group, whose bins count from the highest scores down.
    pub fn append_to(mut self, group: u32, out: &mut Vec<(Index, Binned<A>)>) -> Result<()> {
        self.settle()?;
        if self.is_used && self.bins.is_empty() {
            let rows = A::from_value(A::Value::default());
            return memory::push(out, ([group, 0, 0], Binned { rows, ..Binned::default() }));
        }
        for class in 0..2 {
            for (at, bin) in (0..).zip(self.bins.iter().rev()) {
                let (ends, rows) = (bin.ends().map(score), bin.rows[class as usize]);
                if rows.has_rows() {
                    memory::push(out, ([group, class, at], Binned { ends, rows }))?;
                }
            }
        }
        Ok(())
    }
}

impl<A: Less> Store for Sketch<A> {
    type Cell = Binned<A>;
    const IS_EXPORTED: bool = false;

    #[inline]
    fn reserve(&mut self, _: Shape, more: usize) -> Result<()> {
        self.make_room(more)
    }

    #[inline]
    fn add(&mut self, [_, class, _]: Index, cell: Binned<A>) {
        self.is_used = true;
        if cell.rows.value().to_f64() > 0.0 {
            self.add_bin(Bin::of(class, cell));
        }
    }

    fn remove(&mut self, _: Shape, cells: &[(Index, Binned<A>)]) -> Result<bool> {
        self.settle()?;
        self.guide = None;
        let mut weighing = cells.iter().filter(|(_, cell)| cell.rows.value().to_f64() > 0.0);
        Ok(weighing.all(|&([_, class, _], cell)| {
            let part = Bin::of(class, cell);
            let bin = self.position(part.low).and_then(|at| self.bins.get_mut(at));
            let held =
                bin.filter(|bin| bin.spans(part)).map(|bin| &mut bin.rows[class as usize % 2]);
            held.is_some_and(|held| held.less(cell.rows).map(|rest| *held = rest).is_some())
        }))
    }

    fn len(&self) -> usize {
        (self.bins.len() + self.pending.len()).max(self.is_used.into())
    }

    fn absorb(&mut self, _: Shape, other: &Self) -> Result<()> {
        self.add_all(other)
    }

    fn list(self, group: u32, out: &mut Vec<(Index, Binned<A>)>) -> Result<()> {
        self.append_to(group, out)
    }
}
