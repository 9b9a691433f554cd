//! Ranks every score, and reads each group's curve or its summary off that one ranking.
//!
//! One pass puts the rows into buckets of neighbouring scores. A stretch of buckets is then sorted
//! and walked on its own, by one thread, knowing the rows that each group has above it.

mod one_vs_rest;
mod partition;
mod placements;
mod sort;
mod summary;

use std::ops::Range;
use std::sync::OnceLock;

pub use one_vs_rest::each_ranking;
pub use partition::Group;
use partition::{Bucket, Entry, Partition, bucket_ends};
pub use placements::{placements, spreads};
use sort::Sorter;
pub use summary::{AveragePrecision, Ranked, Summary};

use crate::accumulator::{Accumulator, ByClass, Cells, Value, add_each, cells_at, whole_total};
use crate::axis::{GroupKeys, Predicts};
use crate::base::error::{Error, Result};
use crate::base::label::{DROPPED, Label};
use crate::base::memory;
use crate::base::number::Real;
use crate::base::threads::{self, Output};
use crate::column::{Reader, Score};
use crate::scan::Inputs;

/// The cost of a row, as the bytes of plain memory that take as long: to find its bucket, to sort
/// it, and to walk past it.
pub const ROW_BYTES: usize = 64;
const SORT_BYTES: usize = 96;
pub const WALK_BYTES: usize = 24;

pub struct Ranking<F: Real, A: Accumulator, G: Group> {
    buckets: Vec<Bucket<F, A, G>>,
    buckets_a_stretch: usize,
    /// For each stretch and then for the end: the rows that each group has above it.
    above: Vec<ByClass<A>>,
    /// For each stretch: how many distinct scores each group has in it.
    distinct: OnceLock<Vec<usize>>,
    groups: usize,
    pub rows: usize,
}

/// One ranking, or one for each class; the groups; and the negative label that was given or met.
pub type Ranks<F, A, G> = (Vec<Ranking<F, A, G>>, GroupKeys, Option<Label>);

pub fn rank<F: Real + Score, A: Accumulator, G: Group>(
    predicts: &Predicts,
    inputs: &Inputs,
) -> Result<Ranks<F, A, G>> {
    if let Predicts::OneVsRest(..) = predicts {
        return one_vs_rest::rank(predicts, inputs);
    }
    let (ranking, groups, negative) = Ranking::new(inputs)?;
    Ok((vec![ranking], groups, negative))
}

/// Where one group stands in a walk.
#[derive(Clone, Copy, Default)]
struct Cursor<F, A, S> {
    /// NaN before its first row.
    score: F,
    before: ByClass<A>,
    flagged: ByClass<A>,
    state: S,
}

impl<F: Real, A: Accumulator, G: Group> Ranking<F, A, G> {
    /// Also returns the groups, and the negative label that was given or met.
    pub fn new(inputs: &Inputs) -> Result<(Self, GroupKeys, Option<Label>)> {
        let plan = inputs.plan(ROW_BYTES, Output::Table)?;
        let mut reader = Reader::new(inputs.prediction);
        let ends = bucket_ends::<F>(inputs.rows(), |row| Ok(reader.label(row)?.as_float()))?;
        let Partition { buckets, groups, occurs, mut codes, findings } =
            plan.fold(|rows| Partition::<F, A, G>::new(inputs, rows, &ends), Partition::merge)?;
        whole_total(findings.repeats)?;
        let (keys, positions) = groups.sorted(&occurs)?;
        codes.iter_mut().flatten().for_each(|code| *code = positions[*code as usize]);
        let ranking = Self::of(buckets, inputs.rows(), keys.groups(), |sorter, pieces| {
            for (piece, codes) in pieces.iter_mut().zip([&positions].into_iter().chain(&codes)) {
                piece.iter_mut().for_each(|row| row.group = G::at(codes, row.group.position()));
            }
            sorter.sort(pieces)
        })?;
        Ok((ranking, keys, findings.negative))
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
        let (mut buckets, mut rows) = (Vec::new(), 0);
        let kept = self.buckets.chunks(self.buckets_a_stretch).take(stretches.end);
        for &Bucket { ref pieces, below_zero } in kept.skip(stretches.start).flatten() {
            let mut piece = memory::with_capacity(pieces.iter().map(Vec::len).sum())?;
            let moved =
                pieces.iter().flatten().map(|row| row.in_group(places[row.group.position()]));
            piece.extend(moved.filter(|row| { row.group } != DROPPED));
            piece.shrink_to_fit();
            rows += piece.len();
            buckets.push(Bucket { pieces: vec![piece], below_zero });
        }
        Ranking::of(buckets, rows, groups, |_, _| Ok(()))
    }

    /// `order` brings the pieces of one bucket into their final form.
    fn of(
        mut buckets: Vec<Bucket<F, A, G>>,
        rows: usize,
        groups: usize,
        order: impl Fn(&mut Sorter<Entry<F, A, G>>, &mut [Vec<Entry<F, A, G>>]) -> Result<()> + Sync,
    ) -> Result<Self> {
        // Each stretch has a place for every group, so many groups get few stretches.
        let stretches = (rows / 4).min(16_384.max(8 * groups)) / groups.max(1);
        let buckets_a_stretch = buckets.len().div_ceil(stretches.max(1)).max(1);
        let stretches = buckets.len().div_ceil(buckets_a_stretch);
        let mut above: Vec<ByClass<A>> = memory::zeroed((stretches + 1) * groups)?;
        threads::for_each(
            threads::worth(rows.saturating_mul(SORT_BYTES)).min(stretches),
            buckets.chunks_mut(buckets_a_stretch).zip(above.chunks_mut(groups.max(1)).skip(1)),
            |sorter: &mut Sorter<_>, (stretch, own)| {
                for Bucket { pieces, .. } in stretch {
                    order(sorter, pieces)?;
                    pieces.iter().for_each(|piece| add_rows(piece, own));
                }
                Ok(())
            },
        )?;
        for at in groups..above.len() {
            let own = above[at];
            above[at] = above[at - groups];
            add_each(&mut above[at], own);
        }
        let distinct = OnceLock::new();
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
        let mut stretches = self.buckets.chunks(self.buckets_a_stretch);
        let is_flagged = |stretch: &&[Bucket<F, A, G>]| {
            let lowest = stretch.iter().rev().find_map(|bucket| bucket.scores().next_back());
            lowest.is_none_or(|lowest| lowest.to_f64() >= threshold)
        };
        let passed = stretches.clone().take_while(is_flagged).count();
        let mut flagged = memory::copied(&self.above[passed * self.groups..][..self.groups])?;
        for Bucket { pieces, below_zero } in stretches.nth(passed).into_iter().flatten() {
            for piece in pieces {
                let end = piece.partition_point(|row| row.score(*below_zero).to_f64() >= threshold);
                add_rows(&piece[..end], &mut flagged);
            }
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
        let groups = self.groups.max(1);
        let stretches = self.buckets.chunks(self.buckets_a_stretch);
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
            // A local, which can stay in registers.
            let mut only = start(above[0], &mut states[0]);
            if G::IS_ONE {
                // It starts at its first score, which spares each row a test.
                let first = stretch.iter().find_map(|bucket| bucket.scores().next());
                only.score = first.unwrap_or(only.score);
            } else {
                states[0] = std::mem::take(&mut only.state);
                memory::reserve(cursors, groups)?;
                cursors.extend(
                    above.iter().zip(&mut *states).map(|(&above, state)| start(above, state)),
                );
            }
            for bucket in stretch {
                for piece in &bucket.pieces {
                    for &entry in piece {
                        let (score, group) =
                            (entry.score(bucket.below_zero), entry.group.position());
                        let cursor = if G::IS_ONE { &mut only } else { &mut cursors[group] };
                        // Bits compare faster, and both zeros have become one.
                        if score.key() != cursor.score.key() {
                            leave(cursor, group, G::IS_ONE);
                        }
                        cursor.score = score;
                        entry.add_to(&mut cursor.flagged);
                    }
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

    /// One number for each group.
    pub fn summarise<S: Summary<A::Value>>(&self) -> Result<Vec<f64>> {
        let mut parts: Vec<S> = self.states()?;
        let totals = memory::collect(self.totals().iter().map(|totals| totals.map(A::value)))?;
        let (each, only) = (&totals[..], totals.first().copied().unwrap_or_default());
        self.walk(&mut parts, move |part, group, _, before, after| {
            let totals = if G::IS_ONE { &only } else { &each[group] };
            part.step(before.map(A::value), after.map(A::value), totals);
        })?;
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

fn add_rows<F: Real, A: Accumulator, G: Group>(rows: &[Entry<F, A, G>], sums: &mut [ByClass<A>]) {
    let mut only = sums[0];
    for &row in rows {
        row.add_to(if G::IS_ONE { &mut only } else { &mut sums[row.group.position()] });
    }
    if G::IS_ONE {
        sums[0] = only;
    }
}
