//! One group's bins of an "auto" curve, while rows are still being added to them.

use std::hint::select_unpredictable;

use super::bins::{MOST_BINS, Span, coarsen, key, octave, score, width};
use crate::accumulator::{Accumulator, ByClass, Less, Value, add_each};
use crate::axis::OfClass;
use crate::base::cpu::vectorised;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;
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

    /// Whether a key, whose octave is this wide, starts as both ends do. It then lies in this bin's
    /// node of the tree.
    #[inline(always)]
    fn takes(&self, key: u64, width: u64) -> bool {
        let (apart, spread) = (key ^ self.low, self.low ^ self.high);
        (apart < width) & (apart & !spread <= spread)
    }
}

#[inline(always)]
fn weighs<A: Accumulator>(amount: A::Amount) -> bool {
    A::COUNTS_ROWS || amount != A::Amount::default()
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

    /// Adds rows that there is room for. Each pass is a loop of its own, so that no row waits for
    /// the bin of the one before.
    pub fn add_rows<F: Real>(&mut self, rows: OfClass<F, A>) {
        const ROWS: usize = 256;
        let OfClass { scores, truth, amounts, skipped, .. } = rows;
        let (mut keys, mut octaves, mut found) = ([0; ROWS], [0; ROWS], [(u32::MAX, 0); ROWS]);
        for (start, scores) in (0..).step_by(ROWS).zip(scores.chunks(ROWS)) {
            if let Some(guide) = &self.guide {
                vectorised!(for ((own, in_octave), score) in
                    keys.iter_mut().zip(&mut octaves).zip(scores)
                {
                    *own = key(score.to_f64());
                    *in_octave = octave(*own);
                });
                for ((found, &key), &octave) in found.iter_mut().zip(&keys).zip(&octaves) {
                    *found =
                        guide.find(key, octave).map_or((u32::MAX, 0), |(at, width)| (at[0], width));
                }
            }
            let (mut missed, mut misses) = ([0; ROWS], 0);
            let (bins, skipped) = (&mut self.bins[..], skipped.get(start..).unwrap_or_default());
            let rows = keys.iter().zip(&found).zip(&truth[start..]).zip(&amounts[start..]);
            for (row, (((&key, &(at, width)), &flags), &amount)) in
                rows.take(scores.len()).enumerate()
            {
                if skipped.get(row).is_some_and(|&skipped| skipped != 0) {
                    continue;
                }
                match bins.get_mut(at as usize) {
                    Some(bin) if bin.takes(key, width) && weighs::<A>(amount) => {
                        (bin.low, bin.high) = (bin.low.min(key), bin.high.max(key));
                        bin.rows[usize::from(flags & POSITIVE)].add_row(amount);
                    }
                    _ => (missed[misses % ROWS], misses) = (row, misses + 1),
                }
            }
            for &row in &missed[..misses] {
                self.add_row(scores[row].to_f64(), truth[start + row], amounts[start + row]);
            }
        }
    }

    /// Adds a row that there is room for.
    #[inline]
    pub fn add_row(&mut self, score: f64, flags: u8, amount: A::Amount) {
        self.is_used = true;
        if weighs::<A>(amount) {
            let mut rows = A::default();
            rows.add_row(amount);
            self.add_bin(Bin::of((flags & POSITIVE).into(), Binned { ends: [score; 2], rows }));
        }
    }

    #[inline]
    fn add_bin(&mut self, new: Bin<A>) {
        match self.holder(new) {
            Some(bin) => add_each(&mut bin.rows, new.rows),
            None => self.pending.push(new),
        }
    }

    /// The bin that spans all of this one.
    #[inline]
    fn holder(&mut self, part: Bin<A>) -> Option<&mut Bin<A>> {
        let [first, last] = match &self.guide {
            Some(guide) => guide.find(part.low, octave(part.low))?.0.map(|at| at as usize),
            None => [0, self.bins.len()],
        };
        let at = first + self.bins.get(first..last)?.partition_point(|bin| bin.high < part.low);
        self.bins.get_mut(at).filter(|bin| bin.low <= part.low && part.high <= bin.high)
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
            let held =
                self.holder(Bin::of(class, cell)).map(|bin| &mut bin.rows[class as usize % 2]);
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

/// Finds a score's bin in a few steps. Each octave is cut into equal slots, a few for each bin.
struct Guide {
    first_octave: u32,
    octaves: Vec<Slots>,
    /// For each slot, the first bin that reaches it.
    starts: Vec<u16>,
}

#[derive(Clone, Copy, Default)]
struct Slots {
    /// The first slot's keys, shifted.
    first: u64,
    /// The keys in the octave. It is 0 for an octave without bins.
    width: u64,
    start: u32,
    last: u32,
    shift: u32,
}

impl Guide {
    fn new<A>(bins: &[Bin<A>]) -> Result<Self> {
        let [first_octave, last_octave] = [0, bins.len() - 1].map(|at| octave(bins[at].high));
        let len = last_octave.saturating_sub(first_octave) as usize + 1;
        let mut octaves = memory::repeated(Slots::default(), len)?;
        let (mut starts, mut at) = (memory::with_capacity(4 * bins.len())?, 0u16);
        let mut rest = bins;
        while let Some(own) = rest.first().map(|first| octave(first.high)) {
            let len = rest.partition_point(|bin| octave(bin.high) <= own).max(1);
            let (run, top) =
                (rest.split_off(..len).unwrap_or_default(), bins[bins.len() - rest.len() - 1].high);
            let bottom = run[0].low.max(top & !(width(own) - 1)).min(top);
            let shift = ((top - bottom) / (2 * run.len() as u64) + 1).ilog2();
            let (first, last) = (bottom >> shift, ((top >> shift) - (bottom >> shift)) as u32);
            if let Some(slots) = octaves.get_mut(own.wrapping_sub(first_octave) as usize) {
                *slots =
                    Slots { first, width: width(own), start: starts.len() as u32, last, shift };
            }
            // Each bin marks the slot after its highest score, and the marks then spread upwards.
            let start = starts.len();
            memory::resize(&mut starts, start + last as usize + 2, at)?;
            for bin in run {
                at += 1;
                starts[start
                    + ((bin.high >> shift).wrapping_sub(first).min(last.into())) as usize
                    + 1] = at;
            }
            starts[start..].iter_mut().fold(0, |reached, slot| {
                *slot = reached.max(*slot);
                *slot
            });
        }
        Ok(Self { first_octave, octaves, starts })
    }

    /// The first and the last bin that could hold the key, and the width of its octave.
    #[inline(always)]
    fn find(&self, key: u64, octave: u32) -> Option<([u32; 2], u64)> {
        let slots = self.octaves.get(octave.wrapping_sub(self.first_octave) as usize)?;
        let slot = (key >> slots.shift).wrapping_sub(slots.first).min(slots.last.into());
        let starts = self.starts.get(slots.start as usize + slot as usize..)?.first_chunk::<2>()?;
        Some(([starts[0].into(), starts[1].into()], slots.width))
    }
}
