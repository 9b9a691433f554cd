//! Summarises buckets that are not sorted. Only the rows of one class, the pivots, need an order:
//! those of the other class are counted into the gaps between them.

use std::ops::Range;

use super::entry::{Entry, Group};
use super::pages::{Buckets, MOST_PAGE_ROWS};
use super::sort::{Keyed, Sorter};
use super::summary::Summary;
use crate::accumulator::{Accumulator, ByClass};
use crate::base::cpu::{prefetch_ahead, scatter, vectorised};
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;

/// Each row is compared with every pivot, in vector form, if their scores take at most this much.
const FEW_BYTES: usize = 64;

#[derive(Default)]
pub struct Pivots<E, A> {
    sorter: Sorter<E>,
    gaps: Gaps<A>,
}

#[derive(Default)]
struct Gaps<A> {
    /// The distinct keys of the pivots, without their class, and then two that no key reaches.
    keys: Vec<u64>,
    /// For each key: the other class's rows in the gap before it, those at it, and its own rows.
    rows: Vec<[A; 3]>,
    /// The keys fall into equal slots, and this counts those before each slot.
    starts: Vec<u32>,
}

impl<F: Real, A: Accumulator, G: Group> Pivots<Entry<F, A, G>, A> {
    /// `flagged` is the rows above this stretch.
    pub fn summarise<S: Summary<A::Value>>(
        &mut self,
        buckets: &Buckets<F, A, G>,
        stretch: Range<usize>,
        mut flagged: ByClass<A>,
        totals: &ByClass<A::Value>,
    ) -> Result<S> {
        let mut summary = S::default();
        for bucket in stretch {
            let piles = [0, 1].map(|class| buckets.pile(2 * bucket + class));
            let lengths: [usize; 2] = piles.clone().map(|pile| pile.map(<[_]>::len).sum());
            if lengths == [0; 2] {
                continue;
            }
            let class = usize::from(S::FOLLOWS_POSITIVES || lengths[1] < lengths[0]);
            self.gaps.open(self.sorter.sorted(piles[class].clone())?)?;
            self.gaps.fill(piles[1 - class].clone(), lengths[1 - class])?;
            let (mut other, mut own) = (flagged[1 - class], flagged[class]);
            let by_class = |other, own| if class == 1 { [other, own] } else { [own, other] };
            let values = |other, own| by_class(other, own).map(A::value);
            for &[between, tied, pivots] in &self.gaps.rows {
                let before = values(other, own);
                other.add(between);
                let passed = values(other, own);
                if !S::FOLLOWS_POSITIVES {
                    summary.step(before, passed, totals);
                }
                other.add(tied);
                own.add(pivots);
                summary.step(passed, values(other, own), totals);
            }
            flagged = by_class(other, own);
        }
        Ok(summary)
    }
}

impl<A: Accumulator> Gaps<A> {
    fn open<F: Real, G: Group>(&mut self, sorted: &[Entry<F, A, G>]) -> Result<()> {
        let later = sorted.get(1..).unwrap_or_default();
        let changes = sorted.iter().zip(later).filter(|(one, next)| one.key() != next.key());
        let distinct = changes.count() + sorted.len().min(1);
        self.keys.clear();
        self.rows.clear();
        memory::resize(&mut self.keys, distinct + 2, u64::MAX)?;
        memory::resize(&mut self.rows, distinct + 1, Default::default())?;
        let (mut at, mut last) = (0, sorted.first().map_or(0, |first| first.key()));
        for pivot in sorted {
            at += usize::from(std::mem::replace(&mut last, pivot.key()) != last);
            self.keys[at] = last >> 1;
            self.rows[at][2].add_row(pivot.amount);
        }
        Ok(())
    }

    /// Adds the `len` rows of the other class.
    fn fill<'e, F: Real, G: Group>(
        &mut self,
        pages: impl Iterator<Item = &'e [Entry<F, A, G>]>,
        len: usize,
    ) -> Result<()> {
        let (keys, distinct) = (&self.keys[..], self.keys.len() - 2);
        let mut pages = pages.peekable();
        let pages = std::iter::from_fn(|| {
            let page = pages.next();
            prefetch_ahead(pages.peek().copied().unwrap_or_default(), 0);
            page
        });
        if len == 0 {
            return Ok(());
        } else if A::COUNTS_ROWS && distinct * size_of::<F>() <= FEW_BYTES {
            let counts = &mut [[0; 2]; FEW_BYTES / 4][..distinct];
            for page in pages.take_while(|_| distinct > 0) {
                vectorised!(compare_with_each(page, keys, counts));
            }
            let mut passed = 0;
            for (rows, &[before, up_to]) in self.rows.iter_mut().zip(&*counts) {
                [rows[0], rows[1]] = [before - passed, up_to - before].map(A::from_count);
                passed = up_to;
            }
            self.rows[distinct][0] = A::from_count(len as i64 - passed);
            return Ok(());
        }
        let (lowest, range) = (keys[0], keys[distinct.max(1) - 1] - keys[0]);
        let slots = (4 * distinct.min(len)).max(len / 16).clamp(1, 1 << 18);
        let shift = u64::BITS - (range / slots as u64).leading_zeros();
        // No key has its top bit set, and signed numbers compare faster in vectors.
        let slot = move |key: u64| {
            ((key.wrapping_sub(lowest) as i64).max(0).min(range as i64) as u64 >> shift) as u32
        };
        self.starts.clear();
        memory::resize(&mut self.starts, (range >> shift) as usize + 2, 0)?;
        let starts = &mut self.starts[..];
        keys[..distinct].iter().for_each(|&key| starts[slot(key) as usize + 1] += 1);
        starts.iter_mut().fold(0, |before, start| {
            *start += before;
            *start
        });
        let mut slots = [0; MOST_PAGE_ROWS];
        for page in pages {
            let pairs = slots.iter_mut().zip(page);
            vectorised!(pairs.for_each(|(own, row)| *own = slot(row.key() >> 1)));
            add_page(page, &slots, starts, keys, &mut self.rows);
        }
        Ok(())
    }
}

/// Counts the rows before each key, and those up to it.
#[inline(always)]
fn compare_with_each<F: Real, A: Accumulator, G: Group>(
    page: &[Entry<F, A, G>],
    keys: &[u64],
    counts: &mut [[i64; 2]],
) {
    for (&key, counts) in keys.iter().zip(counts) {
        // Sums as wide as the keys fill the vectors.
        macro_rules! count {
            ($type:ty) => {{
                let (mut before, mut after): ($type, $type) = (0, 0);
                for own in page.iter().map(|row| (row.key() >> 1) as $type) {
                    before += <$type>::from(own < key as $type);
                    after += <$type>::from(own > key as $type);
                }
                (before as usize, after as usize)
            }};
        }
        let (before, after) = if size_of::<F>() == 4 { count!(i32) } else { count!(i64) };
        *counts = [counts[0] + before as i64, counts[1] + (page.len() - after) as i64];
    }
}

#[inline(never)]
fn add_page<F: Real, A: Accumulator, G: Group>(
    page: &[Entry<F, A, G>],
    slots: &[u32],
    starts: &[u32],
    keys: &[u64],
    rows: &mut [[A; 3]],
) {
    // Equal lengths let one check of a position serve both slices.
    let (keys, later) = (&keys[..rows.len()], &keys[1..=rows.len()]);
    scatter(
        slots,
        page,
        #[inline(always)]
        |slot, row| {
            let (key, slot) = (row.key() >> 1, slot as usize);
            let mut at = starts[slot] as usize;
            // Few slots have more than two keys, so two steps without a branch mostly do.
            at += usize::from(later[at] < key) + usize::from(keys[at] < key);
            if keys[at] < key {
                at = search(keys, at..starts[slot + 1] as usize, key);
            }
            3 * at + usize::from(keys[at] == key)
        },
        |row, place| rows.as_flattened_mut()[place].add_row(row.amount),
    );
}

#[cold]
fn search(keys: &[u64], among: Range<usize>, key: u64) -> usize {
    among.start + keys[among].partition_point(|&pivot| pivot < key)
}
