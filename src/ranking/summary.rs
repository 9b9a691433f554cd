//! The numbers that sum a curve up, gathered a threshold at a time.

use std::ops::{Add, Sub};

use crate::accumulator::{Accumulator, ByClass, Sum, Value};

pub trait Summary<V>: Copy + Default + Send + Sync {
    /// Whether only the scores of positive rows add to it, and each needs a step of its own.
    /// Otherwise one step may pass any scores that hold a single class.
    const FOLLOWS_POSITIVES: bool = true;

    /// Moves from a threshold that flags `before` to the next lower, which flags `after`.
    fn step(&mut self, before: ByClass<V>, after: ByClass<V>, totals: &ByClass<V>);
    /// Adds what the next stretch of the curve gathered.
    fn merge(&mut self, other: Self);
    /// The value is NaN where a class that it needs has no rows.
    fn value(self, totals: ByClass<V>) -> f64;

    /// Summarises a listed curve. The rows below its last threshold count as tied.
    fn of_curve(flagged: impl Iterator<Item = ByClass<V>>, totals: ByClass<V>) -> f64
    where
        V: Value,
    {
        let (mut summary, mut before) = (Self::default(), ByClass::default());
        for after in flagged.chain([totals]) {
            summary.step(std::mem::replace(&mut before, after), after, &totals);
        }
        summary.value(totals)
    }
}

/// A type of cell, with the way in which it counts the pairs of a negative and a positive row.
pub trait Ranked: Value + PartialOrd + Add<Output = Self> + Sub<Output = Self> {
    type RocAuc: Summary<Self>;
    const IS_WHOLE: bool;
}

impl Ranked for i64 {
    type RocAuc = WholePairs;
    const IS_WHOLE: bool = true;
}

impl Ranked for f64 {
    type RocAuc = WeightedPairs;
    const IS_WHOLE: bool = false;
}

/// Twice the pairs whose positive row scores higher, and once those that tie: exact.
#[derive(Clone, Copy, Default)]
pub struct WholePairs(u128);

impl Summary<i64> for WholePairs {
    const FOLLOWS_POSITIVES: bool = false;

    #[inline(always)]
    fn step(&mut self, before: ByClass<i64>, after: ByClass<i64>, _: &ByClass<i64>) {
        let negatives = after[0].wrapping_sub(before[0]) as u64;
        let positives = (before[1] as u64).wrapping_add(after[1] as u64);
        self.0 = self.0.wrapping_add(u128::from(negatives) * u128::from(positives));
    }
    fn merge(&mut self, other: Self) {
        self.0 = self.0.wrapping_add(other.0);
    }
    fn value(self, [negatives, positives]: ByClass<i64>) -> f64 {
        self.0 as f64 / (2 * u128::from(negatives as u64) * u128::from(positives as u64)) as f64
    }
}

/// The pairs in the right and in the wrong order, as shares, which cannot overflow. With both, a
/// perfect order gives exactly 1.
#[derive(Clone, Copy, Default)]
pub struct WeightedPairs([Sum; 2]);

impl Summary<f64> for WeightedPairs {
    #[inline(always)]
    fn step(&mut self, before: ByClass<f64>, after: ByClass<f64>, totals: &ByClass<f64>) {
        let positives = (after[1] - before[1]) / totals[1];
        let below = (totals[0] - before[0]) + (totals[0] - after[0]);
        self.0[0].add_row(positives * (below / totals[0]));
        self.0[1].add_row(positives * ((before[0] + after[0]) / totals[0]));
    }
    fn merge(&mut self, other: Self) {
        crate::accumulator::add_each(&mut self.0, other.0);
    }
    fn value(self, _: ByClass<f64>) -> f64 {
        let [right, wrong] = self.0.map(Sum::value);
        right / (right + wrong)
    }
}

/// The area, and the positive weights summed as it is, so that a perfect order gives exactly 1.
#[derive(Clone, Copy, Default)]
pub struct AveragePrecision([Sum; 2]);

impl<V: Ranked> Summary<V> for AveragePrecision {
    #[inline(always)]
    fn step(&mut self, before: ByClass<V>, after: ByClass<V>, _: &ByClass<V>) {
        let (found, [fp, tp]) = ((after[1] - before[1]).to_f64(), after.map(V::to_f64));
        // With nothing flagged nothing is found, and the precision must only not be NaN.
        self.0[0].add_row(found * (tp / (tp + fp).max(f64::from_bits(1))));
        if !V::IS_WHOLE {
            self.0[1].add_row(found);
        }
    }
    fn merge(&mut self, other: Self) {
        crate::accumulator::add_each(&mut self.0, other.0);
    }
    fn value(self, [_, positives]: ByClass<V>) -> f64 {
        let area = self.0[0].value();
        let found = if V::IS_WHOLE { positives.to_f64() } else { self.0[1].value() };
        if area > found { 1.0 } else { area / found }
    }
}
