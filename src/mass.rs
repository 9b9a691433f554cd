//! What a cell holds: a count of rows, or a sum of their weights.

use std::ops::Sub;

use bytemuck::Zeroable;

/// Cells are always in this order: twice the truth, plus the prediction.
pub type Cells<M> = [M; 4];

pub trait Mass: Copy + Default + Zeroable + Send + Sync + 'static {
    const WEIGHTED: bool;
    /// What one row brings.
    type Weight: Copy + Default + Send + Sync;
    /// The finished cell.
    type Value: Copy + Default + PartialOrd + Sub<Output = Self::Value> + Send + Sync;

    /// `weights` is empty, and not read, where there are none.
    fn weight(weights: &[f64], row: usize) -> Self::Weight;
    fn add_row(&mut self, weight: Self::Weight);
    /// Adds the row if `wanted`, without a branch.
    fn add_row_if(&mut self, wanted: bool, weight: Self::Weight);
    /// Adds rows that each weigh 1.
    fn add_count(&mut self, rows: u16);
    fn add(&mut self, other: Self);
    /// What is left when a part of this mass is taken away.
    fn without(self, part: Self) -> Self;
    fn has_rows(self) -> bool;
    fn value(self) -> Self::Value;
    fn from_value(value: Self::Value) -> Self;
}

impl Mass for i64 {
    const WEIGHTED: bool = false;
    type Weight = ();
    type Value = Self;

    #[inline(always)]
    fn weight(_: &[f64], _: usize) {}
    #[inline(always)]
    fn add_row(&mut self, (): ()) {
        *self += 1;
    }
    #[inline(always)]
    fn add_row_if(&mut self, wanted: bool, (): ()) {
        *self += Self::from(wanted);
    }
    #[inline(always)]
    fn add_count(&mut self, rows: u16) {
        *self += Self::from(rows);
    }
    #[inline(always)]
    fn add(&mut self, other: Self) {
        *self += other;
    }
    #[inline(always)]
    fn without(self, part: Self) -> Self {
        self - part
    }
    #[inline(always)]
    fn has_rows(self) -> bool {
        self != 0
    }
    #[inline(always)]
    fn value(self) -> Self {
        self
    }
    fn from_value(value: Self) -> Self {
        value
    }
}

/// A float sum that keeps its own rounding error, so that it is rounded once, at the end.
#[derive(Clone, Copy, Debug, Default, Zeroable)]
pub struct Sum {
    rounded: f64,
    error: f64,
    /// Tells a cell whose rows weigh nothing from an empty one.
    terms: u64,
}

impl Mass for Sum {
    const WEIGHTED: bool = true;
    type Weight = f64;
    type Value = f64;

    #[inline(always)]
    fn weight(weights: &[f64], row: usize) -> f64 {
        weights[row]
    }
    #[inline(always)]
    fn add_row(&mut self, weight: f64) {
        self.add_row_if(true, weight);
    }
    #[inline(always)]
    fn add_row_if(&mut self, wanted: bool, weight: f64) {
        let weight = f64::from_bits(weight.to_bits() & u64::from(wanted).wrapping_neg());
        // Knuth's two-sum: the exact error of one addition.
        let sum = self.rounded + weight;
        let taken = sum - self.rounded;
        self.error += (self.rounded - (sum - taken)) + (weight - taken);
        self.rounded = sum;
        self.terms += u64::from(wanted);
    }
    fn add_count(&mut self, rows: u16) {
        self.add_row_if(rows > 0, rows.into());
    }
    #[inline(always)]
    fn add(&mut self, other: Self) {
        let terms = self.terms + other.terms;
        self.add_row(other.rounded);
        self.error += other.error;
        self.terms = terms;
    }
    #[inline(always)]
    fn without(mut self, part: Self) -> Self {
        let terms = self.terms.saturating_sub(part.terms);
        self.add(Self { rounded: -part.rounded, error: -part.error, terms: 0 });
        if terms == 0 { Self::default() } else { Self { terms, ..self } }
    }
    #[inline(always)]
    fn has_rows(self) -> bool {
        self.terms != 0
    }
    /// NaN after an overflow, which `f64::max` would hide.
    #[inline(always)]
    fn value(self) -> f64 {
        let sum = self.rounded + self.error;
        if sum < 0.0 { 0.0 } else { sum }
    }
    fn from_value(value: f64) -> Self {
        Self { rounded: value, error: 0.0, terms: 1 }
    }
}

pub fn add_each<M: Mass, const N: usize>(cells: &mut [M; N], others: [M; N]) {
    for (cell, other) in cells.iter_mut().zip(others) {
        cell.add(other);
    }
}
