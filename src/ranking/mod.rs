//! Ranks every score, and reads each group's curve or its summary off that one ranking.
//!
//! One pass puts the rows into buckets of neighbouring scores. A stretch of buckets is then walked
//! on its own, by one thread, knowing the rows that each group has above it. The buckets are sorted
//! only when that is needed, and the summary of a single group does not need it.

mod batch;
mod entry;
mod one_vs_rest;
mod pages;
mod partition;
mod pivots;
mod placements;
mod sample;
mod sort;
mod summary;

use std::ops::Range;
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard};

pub use batch::Batch;
use entry::Entry;
pub use entry::Group;
pub use one_vs_rest::{each_ranking, rank_each_class};
use pages::{Buckets, Order, Pages, Splitter};
pub use partition::{Scanned, scan_parts};
use pivots::Pivots;
pub use placements::{placements, spreads};
pub use sample::Sample;
use sort::Keyed;
pub use summary::{AveragePrecision, Ranked, Summary};

use crate::accumulator::{Accumulator, ByClass, Cells, Value, add_each, cells_at};
use crate::axis::{GroupKeys, OfClass};
use crate::base::error::{Error, Result};
use crate::base::label::{DROPPED, Label};
use crate::base::number::Real;
use crate::base::{memory, threads};
use crate::scan::Inputs;

/// The cost of a row, as the bytes of plain memory that take as long: to find its bucket, to sort
/// it, and to walk past it.
pub const ROW_BYTES: usize = 64;
const SORT_BYTES: usize = 96;
pub const WALK_BYTES: usize = 24;

pub struct Ranking<F: Real, A: Accumulator, G: Group> {
    /// Only the sort writes to them, and that happens once.
    buckets: RwLock<Buckets<F, A, G>>,
    buckets_a_stretch: usize,
    /// The rows that each group has above each stretch, and last its totals.
    above: Vec<ByClass<A>>,
    /// The number of distinct scores that each group has in each stretch.
    distinct: OnceLock<Vec<usize>>,
    groups: usize,
    pub rows: usize,
}

/// A ranking or its curves, with the groups and the negative label that was given or met.
pub type Ranks<T> = (T, GroupKeys, Option<Label>);

/// Where one group stands in a walk.
#[derive(Clone, Copy, Default)]
struct Cursor<F, A, S> {
    /// The score is NaN until the group has had a row.
    score: F,
    before: ByClass<A>,
    flagged: ByClass<A>,
    state: S,
}

impl<F: Real, A: Accumulator, G: Group> Ranking<F, A, G> {
    pub fn new(inputs: &Inputs, sample: &Sample) -> Result<Ranks<Self>> {
        let floors = sample.floors::<F>();
        let (parts, keys, negative) = scan_parts(
            inputs,
            |rows| Ok((Splitter::new(&floors, rows)?, Batch::default())),
            |(splitter, batch), rows, groups| {
                splitter.add(rows, groups, batch);
                Ok(())
            },
        )?;
        let regroup =
            |Scanned { part: (splitter, _), positions }: Scanned<(Splitter<F, A, G>, _)>| {
                let mut pages = splitter.pages.finished();
                for row in &mut pages.entries {
                    row.group = G::at(&positions, row.group.position());
                }
                Ok(pages)
            };
        let bytes = inputs.rows() / parts.len() * size_of::<G>();
        let buckets =
            Buckets { parts: each_ranking(parts, bytes, regroup)?, floors, order: Order::ByClass };
        Ok((Self::of(buckets, inputs.rows(), keys.groups())?, keys, negative))
    }

    /// One ranking of the rows of several, which have one group each. `None` if so many scores tie
    /// that their curve takes less memory than their rows.
    pub fn joined(rankings: &[&Self]) -> Result<Option<Self>> {
        let rows = rankings.iter().map(|ranking| ranking.rows).sum();
        let (mut sampled, mut skip) = (memory::with_capacity(Sample::size(rows) + 1)?, 0);
        if let Some(step) = rows.checked_div(Sample::size(rows)) {
            for buckets in rankings.iter().map(|ranking| ranking.buckets()) {
                for (page, below_zero) in buckets.pages(0..buckets.floors.len()) {
                    while let Some(row) = page.get(skip) {
                        memory::push(&mut sampled, row.score(below_zero).to_f64())?;
                        skip += step;
                    }
                    skip -= page.len();
                }
            }
        }
        let sample = Sample::of(rows, sampled);
        if sample.likely_distinct() < rows / 32 {
            return Ok(None);
        }
        let floors = sample.floors::<F>();
        let mut splitter = Splitter::new(&floors, rows)?;
        let (mut scores, mut truth, mut amounts, mut batch) =
            (vec![], vec![], vec![], Batch::default());
        for buckets in rankings.iter().map(|ranking| ranking.buckets()) {
            for (page, below_zero) in buckets.pages(0..buckets.floors.len()) {
                scores.splice(.., page.iter().map(|row| row.score(below_zero)));
                truth.splice(.., page.iter().map(|row| row.key() as u8));
                amounts.splice(.., page.iter().map(|row| row.amount));
                let (scores, truth, amounts) = (&scores[..], &truth[..], &amounts[..]);
                let page = OfClass { class: 1, scores, truth, amounts, skipped: &[] };
                splitter.add(page, &[], &mut batch);
            }
        }
        let parts = vec![splitter.pages.finished()];
        Self::of(Buckets { parts, floors, order: Order::ByClass }, rows, 1).map(Some)
    }

    fn buckets(&self) -> RwLockReadGuard<'_, Buckets<F, A, G>> {
        self.buckets.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn sorted(&self) -> Result<RwLockReadGuard<'_, Buckets<F, A, G>>> {
        if self.buckets().order != Order::Sorted {
            let mut buckets = self.buckets.write().unwrap_or_else(PoisonError::into_inner);
            if buckets.order != Order::Sorted {
                let threads = threads::worth(self.rows.saturating_mul(SORT_BYTES));
                let threads = threads.min(buckets.floors.len());
                buckets.sort(threads)?;
            }
        }
        Ok(self.buckets())
    }

    /// The rows that each group has above each stretch, and last its totals.
    pub fn above(&self) -> &[ByClass<A>] {
        &self.above
    }

    /// The rows of these stretches, with each group in its new place among this many, or dropped.
    pub fn regrouped(
        &self,
        stretches: Range<usize>,
        places: &[u32],
        groups: usize,
    ) -> Result<Ranking<F, A, u32>> {
        let is_inside = |&place: &u32| place == DROPPED || (place as usize) < groups;
        if places.len() != self.groups || !places.iter().all(is_inside) {
            return Err(Error::Malformed("a group lies outside its table"));
        }
        let buckets = self.buckets();
        let [start, end] = [stretches.start, stretches.end]
            .map(|at| at.saturating_mul(self.buckets_a_stretch).min(buckets.floors.len()));
        let floors = memory::copied(&buckets.floors[start..end.max(start)])?;
        let most = buckets.pages(start..end).map(|(page, _)| page.len()).sum();
        let mut pages = Pages::new(floors.len(), most)?;
        let (mut kept, mut piles) = (Vec::new(), Vec::new());
        for bucket in start..end {
            for (page, _) in buckets.pages(bucket..bucket + 1) {
                let moved = page.iter().map(|row| row.in_group(places[row.group.position()]));
                kept.clear();
                kept.extend(moved.filter(|row| { row.group } != DROPPED));
                piles.clear();
                piles.resize(kept.len(), 2 * (bucket - start) as u32);
                pages.extend(&piles, &kept);
            }
        }
        let order = if buckets.order == Order::Sorted { Order::Sorted } else { Order::Mixed };
        let buckets = Buckets { parts: vec![pages.finished()], floors, order };
        let rows = buckets.pages(0..buckets.floors.len()).map(|(page, _)| page.len()).sum();
        Ranking::of(buckets, rows, groups)
    }

    fn of(buckets: Buckets<F, A, G>, rows: usize, groups: usize) -> Result<Self> {
        // Each stretch has a place for every group, so many groups get few stretches.
        let stretches = (rows / 4).min(16_384.max(8 * groups)) / groups.max(1);
        let buckets_a_stretch = buckets.floors.len().div_ceil(stretches.max(1)).max(1);
        let stretches = buckets.stretches(buckets_a_stretch);
        let mut above: Vec<ByClass<A>> = memory::zeroed((stretches.len() + 1) * groups)?;
        // Rows that each count once need not be read, since each page holds one class.
        let is_counted = G::IS_ONE && A::COUNTS_ROWS;
        threads::for_each(
            threads::worth(if is_counted { 0 } else { rows * WALK_BYTES }).min(stretches.len()),
            stretches.zip(above.chunks_mut(groups.max(1)).skip(1)),
            |(), (stretch, own)| {
                for pile in 2 * stretch.start..2 * stretch.end {
                    buckets.pile(pile).for_each(|page| match is_counted {
                        true => own[0][pile % 2].add(A::from_count(page.len() as i64)),
                        false => add_rows(page.iter().copied(), own),
                    });
                }
                Ok(())
            },
        )?;
        for at in groups..above.len() {
            let own = above[at];
            above[at] = above[at - groups];
            add_each(&mut above[at], own);
        }
        let (buckets, distinct) = (RwLock::new(buckets), OnceLock::new());
        let ranking = Self { buckets, buckets_a_stretch, above, distinct, groups, rows };
        A::Value::checked_total(ranking.totals().iter().flatten().map(|total| total.value()))?;
        Ok(ranking)
    }

    /// The negative and the positive rows of each group.
    pub fn totals(&self) -> &[ByClass<A>] {
        &self.above[self.above.len() - self.groups..]
    }

    /// Each group's cells at this threshold, for which one stretch is walked.
    pub fn at(&self, threshold: f64) -> Result<Vec<Cells<A::Value>>> {
        let buckets = self.buckets();
        let stretches = buckets.stretches(self.buckets_a_stretch);
        let is_flagged =
            |stretch: &Range<usize>| buckets.floors[stretch.end - 1].to_f64() >= threshold;
        let passed = stretches.clone().take_while(is_flagged).count();
        let mut flagged = memory::copied(&self.above[passed * self.groups..][..self.groups])?;
        for (page, below_zero) in stretches.skip(passed).take(1).flat_map(|own| buckets.pages(own))
        {
            let rows = page.iter().filter(|row| row.score(below_zero).to_f64() >= threshold);
            add_rows(rows.copied(), &mut flagged);
        }
        let cells = flagged.into_iter().zip(self.totals());
        memory::collect(cells.map(|(flagged, &totals)| cells_at(flagged, totals).map(A::value)))
    }

    /// Visits each distinct score of each group: with its state for that stretch, its position, the
    /// score, and its rows above the score and from the score up.
    fn walk<S: Default + Send>(
        &self,
        states: &mut [S],
        visit: impl Fn(&mut S, usize, F, ByClass<A>, ByClass<A>) + Sync,
    ) -> Result<()> {
        let (groups, buckets) = (self.groups.max(1), &*self.sorted()?);
        let stretches = buckets.stretches(self.buckets_a_stretch);
        let threads = threads::worth(self.rows.saturating_mul(WALK_BYTES)).min(stretches.len());
        let work = stretches.zip(self.above.chunks(groups)).zip(states.chunks_mut(groups));
        threads::for_each(threads, work, |cursors: &mut Vec<_>, ((stretch, above), states)| {
            let start = |above, state: &mut S| Cursor {
                score: F::from_f64(f64::NAN),
                before: above,
                flagged: above,
                state: std::mem::take(state),
            };
            let leave = |cursor: &mut Cursor<F, A, S>, group, has_rows: bool| {
                if has_rows || cursor.score.key() != F::from_f64(f64::NAN).key() {
                    visit(&mut cursor.state, group, cursor.score, cursor.before, cursor.flagged);
                    cursor.before = cursor.flagged;
                }
            };
            // The cursor of a single group is a local, so that it can stay in registers.
            let mut only = start(above[0], &mut states[0]);
            if G::IS_ONE {
                // It starts at its first score, which spares each row a test.
                let first = buckets.pages(stretch.clone()).next();
                only.score =
                    first.map_or(only.score, |(page, below_zero)| page[0].score(below_zero));
            } else {
                states[0] = std::mem::take(&mut only.state);
                memory::reserve(cursors, groups)?;
                cursors.extend(
                    above.iter().zip(&mut *states).map(|(&above, state)| start(above, state)),
                );
            }
            for (page, below_zero) in buckets.pages(stretch) {
                for &entry in page {
                    let (score, group) = (entry.score(below_zero), entry.group.position());
                    let cursor = if G::IS_ONE { &mut only } else { &mut cursors[group] };
                    // Bits compare faster, and both zeros have become one.
                    if score.key() != cursor.score.key() {
                        leave(cursor, group, G::IS_ONE);
                    }
                    cursor.score = score;
                    entry.add_to(&mut cursor.flagged);
                }
            }
            let ended = cursors.drain(..).chain(G::IS_ONE.then_some(only));
            for (group, (mut cursor, state)) in ended.zip(states).enumerate() {
                leave(&mut cursor, group, false);
                *state = cursor.state;
            }
            Ok(())
        })
    }

    fn states<S: Default>(&self) -> Result<Vec<S>> {
        memory::collect((self.groups..self.above.len()).map(|_| S::default()))
    }

    /// The positions among the states that belong to one group, from its highest scores down.
    fn of_group(&self, group: usize) -> impl Iterator<Item = usize> {
        (group..self.above.len() - self.groups).step_by(self.groups)
    }

    /// Sums each group's curve up in one number.
    pub fn summarise<S: Summary<A::Value>>(&self) -> Result<Vec<f64>> {
        let mut parts: Vec<S> = self.states()?;
        let totals = memory::collect(self.totals().iter().map(|totals| totals.map(A::value)))?;
        let each = &totals[..];
        if let Some(buckets) =
            Some(self.buckets()).filter(|all| G::IS_ONE && all.order == Order::ByClass)
        {
            let stretches = buckets.stretches(self.buckets_a_stretch);
            let threads = threads::worth(self.rows * WALK_BYTES).min(stretches.len());
            let (buckets, work) = (&*buckets, stretches.zip(&self.above).zip(&mut parts));
            threads::for_each(
                threads,
                work,
                |pivots: &mut Pivots<_, _>, ((stretch, &above), part)| {
                    pivots
                        .summarise(buckets, stretch, above, &each[0])
                        .map(|summary| *part = summary)
                },
            )?;
        } else {
            self.walk(&mut parts, |part, group, _, before, after| {
                part.step(before.map(A::value), after.map(A::value), &each[group]);
            })?;
        }
        memory::collect(totals.iter().enumerate().map(|(group, &totals)| {
            let mut whole = S::default();
            self.of_group(group).for_each(|at| whole.merge(parts[at]));
            whole.value(totals)
        }))
    }

    fn distinct(&self) -> Result<&[usize]> {
        if self.distinct.get().is_none() {
            let mut distinct = self.states()?;
            self.walk(&mut distinct, |distinct, _, _, _, _| *distinct += 1)?;
            return Ok(self.distinct.get_or_init(|| distinct));
        }
        Ok(self.distinct.get().map_or(&[], Vec::as_slice))
    }

    /// The distinct scores of all groups.
    pub fn points(&self) -> Result<usize> {
        Ok(self.distinct()?.iter().sum())
    }

    /// The distinct scores of each group.
    pub fn lengths(&self) -> Result<Vec<usize>> {
        let distinct = self.distinct()?;
        memory::collect(
            (0..self.groups).map(|group| self.of_group(group).map(|at| distinct[at]).sum()),
        )
    }

    /// Writes one value for each distinct score of each group, given the cells there.
    pub fn write_curves<T: Send>(
        &self,
        mut out: &mut [T],
        value: impl Fn(F, Cells<A>) -> T + Sync,
    ) -> Result<()> {
        let (distinct, totals) = (self.distinct()?, self.totals());
        let mut shares: Vec<std::slice::IterMut<T>> = self.states()?;
        for at in (0..self.groups).flat_map(|group| self.of_group(group)) {
            let share = out.split_off_mut(..distinct[at]);
            shares[at] = share.ok_or(Error::Malformed("a curve's array is too short"))?.iter_mut();
        }
        if !out.is_empty() {
            return Err(Error::Malformed("a curve's array is too long"));
        }
        self.walk(&mut shares, |share, group, score, _, flagged| {
            if let Some(slot) = share.next() {
                *slot = value(score, cells_at(flagged, totals[group]));
            }
        })
    }
}

fn add_rows<F: Real, A: Accumulator, G: Group>(
    rows: impl Iterator<Item = Entry<F, A, G>>,
    sums: &mut [ByClass<A>],
) {
    let mut only = sums[0];
    for row in rows {
        row.add_to(if G::IS_ONE { &mut only } else { &mut sums[row.group.position()] });
    }
    if G::IS_ONE {
        sums[0] = only;
    }
}
