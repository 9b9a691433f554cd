//! Holds the ranked rows in buckets of neighbouring scores.
//!
//! A bucket has a pile of rows for each class, and a pile is a chain of pages. The pages of one
//! part of the input share one allocation, which is large enough to get huge pages.

use std::ops::Range;

use super::batch::Batch;
use super::entry::{Entry, Group, key_of};
use super::sort::Sorter;
use crate::accumulator::Accumulator;
use crate::axis::{Edges, OfClass};
use crate::base::cpu::{prefetch, prefetch_to_write, scatter};
use crate::base::error::Result;
use crate::base::number::Real;
use crate::base::{memory, threads};

pub const MOST_PAGE_ROWS: usize = 512;
const NO_PAGE: usize = usize::MAX;

pub struct Pages<E> {
    pub entries: Vec<E>,
    /// This is a power of two.
    page_rows: usize,
    /// For each pile, the position after its last row, or 0 while it is empty.
    ends: Vec<usize>,
    /// The first page of each pile, and then the page that follows each page.
    links: Vec<usize>,
}

impl<E: Copy + bytemuck::Zeroable> Pages<E> {
    pub fn new(buckets: usize, rows: usize) -> Result<Self> {
        let piles = 2 * buckets;
        let page_rows = (rows / piles.max(1) / 4).next_power_of_two().clamp(64, MOST_PAGE_ROWS);
        let pages = rows / page_rows + piles.min(rows);
        let mut links = memory::with_capacity(piles + pages)?;
        links.resize(piles, NO_PAGE);
        let entries = memory::zeroed(pages * page_rows)?;
        Ok(Self { entries, page_rows, ends: memory::zeroed(piles)?, links })
    }

    /// Adds each row to its pile. All calls together must not bring more rows than `new` was told.
    #[inline(never)]
    pub fn extend(&mut self, piles: &[u32], rows: &[E]) {
        let (entries, ends, page_rows) =
            (&mut self.entries[..], &mut self.ends[..], self.page_rows);
        let (links, first) = (&mut self.links, entries.as_ptr());
        scatter(
            piles,
            rows,
            #[inline(always)]
            |pile, _| {
                let mut end = ends[pile as usize];
                if end & (page_rows - 1) == 0 {
                    end = page_rows * link_page(links, ends, pile as usize, page_rows);
                }
                // The CPU follows only a few streams of writes by itself. Each line is brought
                // into the second cache early, and into the first just in time.
                prefetch(first.wrapping_add(end).wrapping_byte_add(128));
                prefetch_to_write(first.wrapping_add(end).wrapping_byte_add(16));
                ends[pile as usize] = end + 1;
                end
            },
            #[inline(always)]
            |row, at| entries[at] = row,
        );
    }

    /// Gives back the pages that were not needed.
    pub fn finished(mut self) -> Self {
        self.entries.truncate(self.ends.iter().copied().max().unwrap_or(0));
        self.entries.shrink_to_fit();
        self
    }

    /// Where the pile's rows lie, a page at a time.
    fn spans(&self, pile: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        let follow = |link: usize| Some(self.links[link]).filter(|&page| page != NO_PAGE);
        let pages = std::iter::successors(follow(pile), move |page| follow(self.ends.len() + page));
        pages.map(move |page| {
            page * self.page_rows..self.ends[pile].min((page + 1) * self.page_rows)
        })
    }
}

/// Appends the next free page to a pile, and returns its number.
#[cold]
fn link_page(links: &mut Vec<usize>, ends: &[usize], pile: usize, page_rows: usize) -> usize {
    let page = links.len() - ends.len();
    links[ends[pile].checked_sub(1).map_or(pile, |last| ends.len() + last / page_rows)] = page;
    links.push(NO_PAGE);
    page
}

/// Puts the rows of one part into their piles.
pub struct Splitter<F: Real, A: Accumulator, G: Group> {
    edges: Edges<F>,
    pub pages: Pages<Entry<F, A, G>>,
}

impl<F: Real, A: Accumulator, G: Group> Splitter<F, A, G> {
    pub fn new(floors: &[F], rows: usize) -> Result<Self> {
        let edges = Edges::new(floors[..floors.len() - 1].iter().copied())?.prepared_for(rows);
        Ok(Self { edges, pages: Pages::new(floors.len(), rows)? })
    }

    /// Several splitters can share one `batch`.
    pub fn add(&mut self, rows: OfClass<F, A>, groups: &[u32], batch: &mut Batch<F, A, G>) {
        self.edges.place(rows.scores, &mut batch.places);
        let (piles, entries) = batch.piled(rows, groups, key_of);
        self.pages.extend(piles, entries);
    }
}

/// How the rows lie within each bucket.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// The first pile has the negative rows, and the second the positive ones.
    ByClass,
    Mixed,
    /// The scores descend, through both piles.
    Sorted,
}

pub struct Buckets<F: Real, A: Accumulator, G: Group> {
    pub parts: Vec<Pages<Entry<F, A, G>>>,
    /// The lowest score that each bucket can hold. They descend, and no bucket spans zero.
    pub floors: Vec<F>,
    pub order: Order,
}

impl<F: Real, A: Accumulator, G: Group> Buckets<F, A, G> {
    /// The buckets, this many at a time.
    pub fn stretches(
        &self,
        len: usize,
    ) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + use<F, A, G> {
        let end = self.floors.len();
        (0..end).step_by(len).map(move |start| start..end.min(start + len))
    }

    pub fn pile(&self, pile: usize) -> impl Iterator<Item = &[Entry<F, A, G>]> + Clone {
        self.parts.iter().flat_map(move |part| part.spans(pile).map(|span| &part.entries[span]))
    }

    /// Each page of these buckets, and whether its scores are below zero.
    pub fn pages(&self, buckets: Range<usize>) -> impl Iterator<Item = (&[Entry<F, A, G>], bool)> {
        (2 * buckets.start..2 * buckets.end).flat_map(|pile| {
            let below_zero = self.floors[pile / 2] < F::default();
            self.pile(pile).map(move |page| (page, below_zero))
        })
    }

    pub fn sort(&mut self, threads: usize) -> Result<()> {
        let mut piles = memory::collect((0..2 * self.floors.len()).map(|_| Vec::new()))?;
        for part in &mut self.parts {
            let mut owners = memory::repeated((0, 0), part.links.len() - part.ends.len())?;
            for pile in 0..part.ends.len() {
                for span in part.spans(pile) {
                    owners[span.start / part.page_rows] = (pile, span.len());
                }
            }
            for (page, (pile, len)) in part.entries.chunks_mut(part.page_rows).zip(owners) {
                memory::push(&mut piles[pile], &mut page[..len])?;
            }
        }
        // A sort that runs out of memory leaves some buckets sorted, and some not.
        self.order = Order::Mixed;
        threads::for_each(threads, piles.chunks_mut(2), |sorter: &mut Sorter<_>, bucket| {
            sorter.sort(bucket)
        })?;
        self.order = Order::Sorted;
        Ok(())
    }
}
