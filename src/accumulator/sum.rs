//! A float sum that keeps its own rounding error, so that it is rounded once, at the end.

use bytemuck::Zeroable;

use super::{Accumulator, Cells, four_cells};
use crate::base::cpu::vectorised;
use crate::scan::Scan;

#[derive(Clone, Copy, Debug, Default, Zeroable)]
pub struct Sum {
    rounded: f64,
    error: f64,
    /// Tells a cell whose rows weigh nothing from an empty one.
    terms: u64,
}

impl Sum {
    /// What [`Accumulator::value`] rounds away.
    pub fn remainder(self) -> f64 {
        self.error - (self.value() - self.rounded)
    }

    pub fn with_remainder(value: f64, remainder: f64) -> Self {
        Self { error: remainder, ..Self::from_value(value) }
    }
}

impl Accumulator for Sum {
    type Amount = f64;
    type Value = f64;

    fn amounts<'b>(scan: &'b Scan) -> &'b [f64] {
        scan.weights()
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
    /// The value is NaN after an overflow, which `f64::max` would hide.
    #[inline(always)]
    fn value(self) -> f64 {
        let sum = self.rounded + self.error;
        if sum < 0.0 { 0.0 } else { sum }
    }
    fn from_value(value: f64) -> Self {
        Self { rounded: value, error: 0.0, terms: 1 }
    }
    fn from_count(rows: i64) -> Self {
        Self { rounded: rows as f64, error: 0.0, terms: rows as u64 }
    }
    fn sum_cells(cells: &[u8], weights: &[f64]) -> Cells<Self> {
        vectorised!(four_cells::sum_weights(cells, weights))
    }
}
