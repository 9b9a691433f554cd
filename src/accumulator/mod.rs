//! What a cell holds: a count of rows, or a sum of their frequencies, weights or losses.

mod four_cells;
mod less;
mod losses;
mod sum;

use bytemuck::Zeroable;
pub use four_cells::SKIPPED;
pub use less::Less;
pub use losses::{Losses, Terms};
pub use sum::Sum;

use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::scan::{BLOCK, Scan};

/// The cells of two classes are always in this order: twice the truth, plus the prediction.
pub type Cells<A> = [A; 4];
/// The negative rows, and the positive ones.
pub type ByClass<A> = [A; 2];

/// Leaves room for the sums that formulas make of float cells.
pub const MOST_WEIGHT: f64 = 1e300;

/// A finished cell.
pub trait Value: Copy + Default + Zeroable + Send + Sync + 'static {
    /// What adds such cells up.
    type Total: Accumulator<Value = Self>;

    fn to_f64(self) -> f64;
    /// Fails past the limit for a result's total.
    fn checked_total(cells: impl Iterator<Item = Self>) -> Result<Self>;
}

impl Value for i64 {
    type Total = Self;

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self as f64
    }
    fn checked_total(cells: impl Iterator<Item = Self>) -> Result<Self> {
        whole_total(cells.map(|cell| cell as u128).sum())
    }
}

pub fn whole_total(rows: u128) -> Result<i64> {
    rows.try_into().or(Err(Error::TooManyRows(rows)))
}

impl Value for f64 {
    type Total = Sum;

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }
    fn checked_total(cells: impl Iterator<Item = Self>) -> Result<Self> {
        let mut total = Sum::default();
        cells.for_each(|cell| total.add_row(cell));
        Some(total.value()).filter(|&total| total <= MOST_WEIGHT).ok_or(Error::TooMuchWeight)
    }
}

pub trait Accumulator: Copy + Default + Zeroable + Send + Sync + 'static {
    /// What one row brings.
    type Amount: Copy + Default + PartialEq + Zeroable + Send + Sync;
    type Value: Value;
    /// Whether each row brings just 1.
    const COUNTS_ROWS: bool = size_of::<Self::Amount>() == 0;

    /// The amount of each row of the scan's block. More may follow.
    fn amounts<'b>(scan: &'b Scan) -> &'b [Self::Amount];
    /// The amounts for an accumulator whose rows also bring these terms.
    fn amounts_with<'b>(
        scan: &'b Scan,
        _: Terms<&[f64]>,
        _room: &'b mut Vec<Self::Amount>,
    ) -> &'b [Self::Amount] {
        Self::amounts(scan)
    }
    /// Adds the row if `wanted`, without a branch.
    fn add_row_if(&mut self, wanted: bool, amount: Self::Amount);
    fn add(&mut self, other: Self);
    /// What is left when a part is taken away.
    fn without(self, part: Self) -> Self;
    fn has_rows(self) -> bool;
    fn value(self) -> Self::Value;
    fn from_value(value: Self::Value) -> Self;
    /// That many rows that each bring 1.
    fn from_count(rows: i64) -> Self;

    #[inline(always)]
    fn add_row(&mut self, amount: Self::Amount) {
        self.add_row_if(true, amount);
    }

    #[inline(always)]
    fn weighs(amount: Self::Amount) -> bool {
        Self::COUNTS_ROWS || amount != Self::Amount::default()
    }

    /// Sums a block by each row's one of four cells, or [`SKIPPED`].
    fn sum_cells(cells: &[u8], amounts: &[Self::Amount]) -> Cells<Self> {
        let mut sums = [Self::default(); 8];
        for (&cell, &amount) in cells.iter().zip(amounts) {
            sums[usize::from(cell % 8)].add_row(amount);
        }
        [sums[0], sums[1], sums[2], sums[3]]
    }
}

impl Accumulator for i64 {
    type Amount = ();
    type Value = Self;

    fn amounts<'b>(_: &'b Scan) -> &'b [()] {
        &[(); BLOCK]
    }
    #[inline(always)]
    fn add_row_if(&mut self, wanted: bool, (): ()) {
        *self += Self::from(wanted);
    }
    #[inline(always)]
    fn add(&mut self, other: Self) {
        *self = self.wrapping_add(other);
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
    fn from_count(rows: Self) -> Self {
        rows
    }
    fn sum_cells(cells: &[u8], _: &[()]) -> Cells<Self> {
        vectorised!(four_cells::count_cells(cells))
    }
}

/// A count of rows that each stand for several. The scan refuses a total that would overflow.
#[derive(Clone, Copy, Debug, Default, Zeroable)]
pub struct Repeats(i64);

impl Accumulator for Repeats {
    type Amount = i64;
    type Value = i64;

    fn amounts<'b>(scan: &'b Scan) -> &'b [i64] {
        scan.frequencies()
    }
    #[inline(always)]
    fn add_row_if(&mut self, wanted: bool, frequency: i64) {
        self.add(Self(frequency & -i64::from(wanted)));
    }
    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.0 = self.0.wrapping_add(other.0);
    }
    #[inline(always)]
    fn without(self, part: Self) -> Self {
        Self(self.0 - part.0)
    }
    #[inline(always)]
    fn has_rows(self) -> bool {
        self.0 != 0
    }
    #[inline(always)]
    fn value(self) -> i64 {
        self.0
    }
    fn from_value(value: i64) -> Self {
        Self(value)
    }
    fn from_count(rows: i64) -> Self {
        Self(rows)
    }
}

pub fn add_each<A: Accumulator, const N: usize>(cells: &mut [A; N], others: [A; N]) {
    for (cell, other) in cells.iter_mut().zip(others) {
        cell.add(other);
    }
}

/// The four cells at a threshold that flags these rows.
#[inline(always)]
pub fn cells_at<A: Accumulator>(flagged: ByClass<A>, totals: ByClass<A>) -> Cells<A> {
    [totals[0].without(flagged[0]), flagged[0], totals[1].without(flagged[1]), flagged[1]]
}
