//! Finds each score's bin among descending edges, however they are spaced.

use std::hint::select_unpredictable;
use std::sync::OnceLock;

use super::aligned::Aligned;
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::{Kind, Real};

pub struct Edges<F> {
    /// Minus infinity pads the edges to twice the `span`.
    edges: Vec<F>,
    /// The power of two above the number of edges.
    span: usize,
    guide: OnceLock<Option<Guide>>,
    aligned: Option<Aligned>,
}

impl<F: Real> Edges<F> {
    pub fn new(descending: impl ExactSizeIterator<Item = F>) -> Result<Self> {
        if descending.len() >= i32::MAX as usize {
            return Err(Error::OutOfMemory);
        }
        let span = (descending.len() + 1).next_power_of_two();
        let mut edges = memory::with_capacity(2 * span)?;
        edges.extend(descending);
        edges.resize(2 * span, F::from_f64(f64::NEG_INFINITY));
        Ok(Self { edges, span, guide: OnceLock::new(), aligned: None })
    }

    /// Spends time on a table or a guide now, if placing this many scores repays it.
    pub fn prepared_for(mut self, scores: usize) -> Self {
        if (4..=1 << 14).contains(&self.span) {
            self.aligned = Aligned::new(&self.edges[..self.span]);
        }
        if self.aligned.is_none() {
            self.make_guide(scores);
        }
        self
    }

    /// Thresholds as scores of this type meet them.
    pub fn rounded(descending: &[f64], scores: Kind) -> Result<Self> {
        Self::new(descending.iter().map(|&edge| F::from_f64(scores.round(edge))))
    }

    /// Writes, for each score, how many edges lie above it.
    pub fn place(&self, scores: &[F], places: &mut Vec<u32>) {
        // Several searches at once hide the wait for each one's next load.
        const TOGETHER: usize = 8;
        places.resize(scores.len(), 0);
        if let Some(aligned) = &self.aligned {
            return aligned.place(scores, places);
        }
        // A few edges are all compared, in vector form.
        if let (2, &[edge, ..]) = (self.span, &self.edges[..]) {
            return vectorised!(count_above([edge], scores, places));
        } else if let (16, Some(&edges)) = (self.span, self.edges.first_chunk::<15>()) {
            return vectorised!(count_above(edges, scores, places));
        }
        self.make_guide(scores.len());
        let span = match self.guide.get().and_then(Option::as_ref) {
            Some(guide) => guide.start(scores, places),
            None => {
                places.fill(0);
                self.span
            }
        };
        let (groups, rest) = scores.as_chunks::<TOGETHER>();
        let (group_places, rest_places) = places.as_chunks_mut::<TOGETHER>();
        for (places, scores) in group_places.iter_mut().zip(groups) {
            *places = self.search(*scores, *places, span);
        }
        for (place, &score) in rest_places.iter_mut().zip(rest) {
            [*place] = self.search([score], [*place], span);
        }
    }

    /// Makes a guide, if this many scores repay it and its 16 bits can count the edges.
    fn make_guide(&self, scores: usize) {
        if scores >= 2048 && (32..=1 << 14).contains(&self.span) {
            self.guide.get_or_init(|| {
                let guide = |by_bits| Guide::new(&self.edges[..self.span], by_bits);
                [false, true].into_iter().filter_map(guide).min_by_key(|guide| guide.span)
            });
        }
    }

    /// Each answer lies less than `span` past its start.
    #[inline(always)]
    fn search<const N: usize>(&self, scores: [F; N], starts: [u32; N], span: usize) -> [u32; N] {
        let (mut places, mut step) = (starts.map(|start| start as usize), span / 2);
        while step > 0 {
            for (place, &score) in places.iter_mut().zip(&scores) {
                // SAFETY: a start counts edges among the first `self.span`, and the steps add up to
                // less than `span`, which a guide keeps within `self.span`. The length is twice that.
                let edge = unsafe { *self.edges.get_unchecked(*place + step - 1) };
                *place = select_unpredictable(edge > score, *place + step, *place);
            }
            step /= 2;
        }
        places.map(|place| place as u32)
    }
}

/// Spares a search its first steps. Scores fall into equal slots, of which each has few edges.
struct Guide {
    /// Slots that are equal in a float's bits suit scores that crowd near zero.
    by_bits: bool,
    top: f64,
    scale: f64,
    /// For each slot, the edges in earlier ones, which all lie above its scores.
    starts: Vec<u16>,
    span: usize,
}

impl Guide {
    /// `None` unless it saves steps.
    fn new<F: Real>(edges: &[F], by_bits: bool) -> Option<Self> {
        let edges = edges.iter().map(|edge| edge.to_f64()).filter(|&edge| edge > f64::NEG_INFINITY);
        let inner = edges.clone().filter(|&edge| edge.is_finite() && (edge > 0.0 || !by_bits));
        let mut spread = inner.map(|edge| spread(edge, by_bits));
        let (top, bottom, slots) = (spread.next()?, spread.next_back()?, 8 * edges.clone().count());
        let scale = Some(slots as f64 / (top - bottom)).filter(|scale| scale.is_normal())?;
        let starts = memory::zeroed(slots + 2).ok()?;
        let mut guide = Self { by_bits, top, scale, starts, span: 0 };
        for edge in edges {
            let slot = guide.slot(edge);
            guide.starts[slot as usize] += 1;
        }
        guide.span = (*guide.starts.iter().max()? as usize + 1).next_power_of_two();
        guide.starts.iter_mut().fold(0, |above, start| above + std::mem::replace(start, above));
        (32 * guide.span <= slots).then_some(guide)
    }

    /// A higher score never gets a higher slot.
    #[inline(always)]
    fn slot(&self, score: f64) -> u32 {
        let last = (self.starts.len() - 1) as f64;
        let slot = (self.top - spread(score, self.by_bits)) * self.scale;
        let slot = if slot > 0.0 { slot } else { 0.0 };
        // Adding this rounds to a whole number and leaves it in the low bits.
        ((if slot < last { slot } else { last }) + (1u64 << 52) as f64).to_bits() as u32
    }

    /// Writes where each search starts, and returns their span.
    fn start<F: Real>(&self, scores: &[F], places: &mut [u32]) -> usize {
        vectorised!(for (place, score) in places.iter_mut().zip(scores) {
            *place = self.slot(score.to_f64());
        });
        let (starts, (eights, rest)) = (&self.starts[..], places.as_chunks_mut::<8>());
        let start = |slot: u32| u32::from(starts[slot as usize]);
        eights.iter_mut().for_each(|places| *places = places.map(start));
        rest.iter_mut().for_each(|place| *place = start(*place));
        self.span
    }
}

#[inline(always)]
fn spread(score: f64, by_bits: bool) -> f64 {
    let bits = if score > 0.0 { score.to_bits() >> 12 } else { 0 };
    if by_bits { f64::from_bits(bits | 1f64.to_bits()) } else { score }
}

#[inline(always)]
fn count_above<F: Real, const N: usize>(edges: [F; N], scores: &[F], places: &mut [u32]) {
    for (place, &score) in places.iter_mut().zip(scores) {
        // The count is a float, so that its vectors have as many lanes as those of the scores.
        let mut count = F::from_f64(0.0);
        for (above, edge) in (1..).zip(edges) {
            count = if edge > score { F::from_f64(f64::from(above)) } else { count };
        }
        *place = (count.to_f64() + (1u64 << 52) as f64).to_bits() as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::Edges;

    #[test]
    fn a_guide_changes_no_place() {
        let mut random = fastrand::Rng::with_seed(0);
        let shapes: [fn(f64) -> f64; 5] =
            [|x| x, |x| x.powi(40), |x| 1e308 * (x - 0.5), |x| (x * 9.0).round(), |x| -1.0 / x];
        let mut guided = 0;
        for (shape, len) in shapes.into_iter().flat_map(|shape| [31, 101, 999].map(|n| (shape, n)))
        {
            let mut edges: Vec<f64> = (0..len - 3).map(|_| shape(random.f64())).collect();
            edges.extend([0.0, f64::INFINITY, f64::NEG_INFINITY]);
            edges.sort_by(|left, right| right.total_cmp(left));
            let near =
                edges.iter().flat_map(|edge| [*edge, edge.next_up(), edge.next_down(), -edge]);
            let scores: Vec<f64> = near.chain((0..3000).map(|_| shape(random.f64()))).collect();
            let (finder, mut places) = (Edges::new(edges.iter().copied()).unwrap(), Vec::new());
            finder.place(&scores, &mut places);
            guided += usize::from(matches!(finder.guide.get(), Some(Some(_))));
            for (score, place) in scores.iter().zip(places) {
                assert_eq!(place as usize, edges.partition_point(|edge| edge > score), "{score}");
            }
        }
        assert!(guided >= 6);
    }

    #[test]
    fn aligned_edges_place_as_any_do() {
        fn check<F: crate::base::number::Real>(edges: &[f64], below: fn(F) -> F) {
            let edges = Vec::from_iter(edges.iter().map(|&edge| F::from_f64(edge)));
            let finder = Edges::new(edges.iter().copied()).unwrap().prepared_for(1 << 20);
            assert!(finder.aligned.is_some());
            let some =
                (-400..400).map(|at| f64::from(at) / 32.0).chain([1e-40, 1e30, f64::INFINITY]);
            let some = some.flat_map(|score| [score, -score].map(F::from_f64));
            let scores = Vec::from_iter(some.flat_map(|own| [below(own), own, own.next_up()]));
            let mut places = Vec::new();
            finder.place(&scores, &mut places);
            for (score, place) in scores.iter().zip(places) {
                assert_eq!(place as usize, edges.partition_point(|edge| edge > score));
            }
        }
        for edges in [&[8.0, 3.0, 2.5, 0.0][..], &[0.75, 0.0, -0.5, -0.75, -6.0], &[-1.0, -2.0]] {
            check::<f32>(edges, f32::next_down);
            check::<f64>(edges, f64::next_down);
        }
    }
}
