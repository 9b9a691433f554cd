//! Counts the pairs of a positive and a negative row by how their scores compare.

use std::ops::Sub;

use super::ByClass;
use crate::mass::{Mass, Sum};

/// A finished cell, whose products count pairs.
pub trait Amount: Copy + Default + Sub<Output = Self> + Send + Sync {
    type Pairs: Copy + Default + Send;

    fn add_product(pairs: &mut Self::Pairs, sides: ByClass<Self>, totals: ByClass<Self>);
    fn add(pairs: &mut Self::Pairs, other: Self::Pairs);
}

/// Whole counts give the exact number of pairs.
impl Amount for i64 {
    type Pairs = u128;

    #[inline(always)]
    fn add_product(pairs: &mut u128, sides: ByClass<Self>, _: ByClass<Self>) {
        *pairs = pairs.wrapping_add(u128::from(sides[0] as u64) * u128::from(sides[1] as u64));
    }
    fn add(pairs: &mut u128, other: u128) {
        *pairs += other;
    }
}

/// Weights give the share of all pairs, which cannot overflow.
impl Amount for f64 {
    type Pairs = Sum;

    #[inline(always)]
    fn add_product(pairs: &mut Sum, sides: ByClass<Self>, totals: ByClass<Self>) {
        pairs.add_row((sides[0] / totals[0]) * (sides[1] / totals[1]));
    }
    fn add(pairs: &mut Sum, other: Sum) {
        pairs.add(other);
    }
}

pub struct Area<A: Amount> {
    totals: ByClass<A>,
    flagged: ByClass<A>,
    /// Pairs in which the positive row scores higher, the same, and lower.
    pub pairs: [A::Pairs; 3],
}

impl<A: Amount> Area<A> {
    /// Starts at a threshold that has already flagged some rows.
    pub fn new(flagged: ByClass<A>, totals: ByClass<A>) -> Self {
        Self { totals, flagged, pairs: Default::default() }
    }

    /// Moves on to the next lower threshold.
    #[inline(always)]
    pub fn step_to(&mut self, flagged: ByClass<A>) {
        let negatives = flagged[0] - self.flagged[0];
        let above = self.flagged[1];
        let positives = [above, flagged[1] - above, self.totals[1] - flagged[1]];
        for (pairs, positives) in self.pairs.iter_mut().zip(positives) {
            A::add_product(pairs, [negatives, positives], self.totals);
        }
        self.flagged = flagged;
    }

    pub fn merge(&mut self, other: &Self) {
        for (pairs, other) in self.pairs.iter_mut().zip(other.pairs) {
            A::add(pairs, other);
        }
    }
}
