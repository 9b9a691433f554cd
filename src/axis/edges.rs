//! Finds each score's bin among descending edges, however they are spaced.

use std::hint::select_unpredictable;

use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::{Kind, Real};

pub struct Edges<F> {
    /// Padded with minus infinity to a power of two, with at least one pad.
    edges: Vec<F>,
}

impl<F: Real> Edges<F> {
    pub fn new(descending: impl ExactSizeIterator<Item = F>) -> Result<Self> {
        if descending.len() >= i32::MAX as usize {
            return Err(Error::OutOfMemory);
        }
        let len = (descending.len() + 1).next_power_of_two();
        let mut edges = memory::with_capacity(len)?;
        edges.extend(descending);
        edges.resize(len, F::from_f64(f64::NEG_INFINITY));
        Ok(Self { edges })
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
        // A few edges are all compared, in vector form.
        if let &[edge, _] = &self.edges[..] {
            return vectorised!(count_above([edge], scores, places));
        } else if let Ok([edges @ .., _]) = <[F; 16]>::try_from(&self.edges[..]) {
            return vectorised!(count_above(edges, scores, places));
        }
        let (groups, rest) = scores.as_chunks::<TOGETHER>();
        let (group_places, rest_places) = places.as_chunks_mut::<TOGETHER>();
        for (places, scores) in group_places.iter_mut().zip(groups) {
            *places = self.search(*scores);
        }
        for (place, &score) in rest_places.iter_mut().zip(rest) {
            [*place] = self.search([score]);
        }
    }

    #[inline(always)]
    fn search<const N: usize>(&self, scores: [F; N]) -> [u32; N] {
        let mut places = [0; N];
        let mut step = self.edges.len() / 2;
        while step > 0 {
            for (place, &score) in places.iter_mut().zip(&scores) {
                // SAFETY: `place` is a sum of distinct earlier steps, so `place + step` is at
                // most the sum of all steps, one less than the length, whatever the values are.
                let edge = unsafe { *self.edges.get_unchecked(*place + step - 1) };
                *place = select_unpredictable(edge > score, *place + step, *place);
            }
            step /= 2;
        }
        places.map(|place| place as u32)
    }
}

#[inline(always)]
fn count_above<F: Real, const N: usize>(edges: [F; N], scores: &[F], places: &mut [u32]) {
    for (place, &score) in places.iter_mut().zip(scores) {
        *place = 0;
        for edge in edges {
            *place += u32::from(edge > score);
        }
    }
}
