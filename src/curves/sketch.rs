//! One group's bins of an "auto" curve, while rows are still being added to them.

use super::bins::{MOST_BINS, Span, coarsen, key, octave, score, width};
use crate::accumulator::{Accumulator, ByClass, Less, Value, add_each};
use crate::base::error::Result;
use crate::base::memory;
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
        let mut sides = [&self.bins[..], &self.pending[..]];
        while let [[old, ..], [new, ..]] = sides {
            let side = &mut sides[usize::from(new.low < old.low)];
            all.push(side[0]);
            *side = &side[1..];
        }
        sides.iter().for_each(|rest| all.extend_from_slice(rest));
        let len = coarsen(&mut all, if self.is_exact { usize::MAX } else { MOST_BINS })?;
        all.truncate(len);
        all.shrink_to_fit();
        (self.bins, self.pending, self.guide) = (all, Vec::new(), None);
        Ok(())
    }

    #[inline(always)]
    pub fn add_row(&mut self, score: f64, class: u32, amount: A::Amount) {
        self.is_used = true;
        if !A::COUNTS_ROWS && amount == A::Amount::default() {
            return;
        }
        let key = key(score);
        if let Some(([at, _], width)) = self.guide.as_ref().and_then(|guide| guide.find(key))
            && let Some(bin) = self.bins.get_mut(at)
        {
            // A key that starts as both ends of a bin do lies in that bin's node of the tree.
            let (apart, spread) = (key ^ bin.low, bin.low ^ bin.high);
            if (apart < width) & (apart & !spread <= spread) {
                (bin.low, bin.high) = (bin.low.min(key), bin.high.max(key));
                return bin.rows[class as usize % 2].add_row(amount);
            }
        }
        self.add_unguided(score, class, amount);
    }

    #[inline(never)]
    fn add_unguided(&mut self, score: f64, class: u32, amount: A::Amount) {
        let mut rows = A::default();
        rows.add_row(amount);
        self.add_bin(Bin::of(class, Binned { ends: [score; 2], rows }));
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
            Some(guide) => guide.find(part.low)?.0,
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
        let (mut starts, mut at) = (memory::with_capacity(4 * bins.len() + 2)?, 0);
        for run in bins.chunk_by(|one, next| octave(one.high) == octave(next.high)) {
            let (own, top) = (octave(run[0].high), run[run.len() - 1].high);
            let bottom = run[0].low.max(top & !(width(own) - 1)).min(top);
            let shift = ((top - bottom) / (2 * run.len() as u64) + 1).ilog2();
            let (first, last) = (bottom >> shift, ((top >> shift) - (bottom >> shift)) as u32);
            if let Some(slots) = octaves.get_mut(own.wrapping_sub(first_octave) as usize) {
                *slots =
                    Slots { first, width: width(own), start: starts.len() as u32, last, shift };
            }
            memory::reserve(&mut starts, last as usize + 3)?;
            for slot in first..=first + u64::from(last) {
                at += bins[at..].iter().take_while(|bin| bin.high >> shift < slot).count();
                starts.push(at as u16);
            }
        }
        starts.extend([bins.len() as u16; 2]);
        Ok(Self { first_octave, octaves, starts })
    }

    /// The first and the last bin that could hold the key, and the width of its octave.
    #[inline(always)]
    fn find(&self, key: u64) -> Option<([usize; 2], u64)> {
        let slots = self.octaves.get(octave(key).wrapping_sub(self.first_octave) as usize)?;
        let slot = (key >> slots.shift).wrapping_sub(slots.first).min(slots.last.into());
        let starts = self.starts.get(slots.start as usize + slot as usize..)?.first_chunk()?;
        Some((starts.map(usize::from), slots.width))
    }
}
