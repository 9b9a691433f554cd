//! What a bin of probabilities holds: its rows, and the sums of what each of them brings.
//!
//! The sums keep their rounding errors even in a finished cell. So they round to the same floats
//! however the rows were split into groups, batches or threads.

use std::array::from_fn;

use bytemuck::Zeroable;

use super::{Accumulator, Value};
use crate::base::cpu::vectorised;
use crate::base::error::Result;
use crate::scan::Scan;

/// A row brings its probability, its outcome as 0 or 1, its log loss and its squared error.
pub type Terms<T = f64> = [T; 4];

/// In this order and alignment each array is one vector within a cache line. Otherwise the sums are
/// stored in pieces, for which the next row's load must wait.
#[derive(Clone, Copy, Debug, Default, Zeroable)]
#[repr(C, align(64))]
pub struct Losses<A> {
    /// The intervals of the two losses need the sums of their squares.
    pub squares: [f64; 2],
    pub rows: A,
    pub errors: Terms,
    /// The weight of the rows whose log loss is infinite, and so left out of the sums.
    pub impossible: f64,
    pub sums: Terms,
}

impl<A> Losses<A> {
    #[inline(always)]
    fn add_sums(&mut self, terms: Terms, errors: Terms, squares: [f64; 2]) {
        let own = self.sums;
        let sums: Terms = from_fn(|at| own[at] + terms[at]);
        self.errors = from_fn(|at| {
            let taken = sums[at] - own[at];
            self.errors[at] + ((own[at] - (sums[at] - taken)) + (terms[at] - taken) + errors[at])
        });
        self.sums = sums;
        self.squares = from_fn(|at| self.squares[at] + squares[at]);
    }

    pub fn with_rows<B>(self, rows: B) -> Losses<B> {
        Losses {
            sums: self.sums,
            errors: self.errors,
            squares: self.squares,
            impossible: self.impossible,
            rows,
        }
    }
}

impl<A: Accumulator> Losses<A> {
    #[cold]
    #[inline(never)]
    fn add_impossible(&mut self, wanted: bool, mut terms: Terms, amount: A::Amount) {
        (self.impossible, terms[2]) = (self.impossible + weight_of::<A>(wanted, amount), 0.0);
        self.add_row_if(wanted, (terms, amount));
    }
}

#[inline(always)]
fn weight_of<A: Accumulator>(wanted: bool, amount: A::Amount) -> f64 {
    let mut row = A::default();
    row.add_row_if(wanted, amount);
    row.value().to_f64()
}

impl<V: Value> Value for Losses<V> {
    type Total = Losses<V::Total>;

    fn to_f64(self) -> f64 {
        self.rows.to_f64()
    }
    /// Only the rows have a limit, so only they are summed.
    fn checked_total(cells: impl Iterator<Item = Self>) -> Result<Self> {
        Ok(Self { rows: V::checked_total(cells.map(|cell| cell.rows))?, ..Self::default() })
    }
}

impl<A: Accumulator> Accumulator for Losses<A> {
    type Amount = (Terms, A::Amount);
    type Value = Losses<A::Value>;

    /// The terms come from the prediction's axis, so only `amounts_with` has any amounts.
    fn amounts<'b>(_: &'b Scan) -> &'b [Self::Amount] {
        &[]
    }
    fn amounts_with<'b>(
        scan: &'b Scan,
        terms: Terms<&[f64]>,
        room: &'b mut Vec<Self::Amount>,
    ) -> &'b [Self::Amount] {
        room.resize(scan.block_rows(), Default::default());
        vectorised!(interleave(terms, A::amounts(scan), room));
        room
    }
    #[inline(always)]
    fn add_row_if(&mut self, wanted: bool, (terms, amount): Self::Amount) {
        if terms[2] == f64::INFINITY {
            return self.add_impossible(wanted, terms, amount);
        }
        self.rows.add_row_if(wanted, amount);
        let weight = weight_of::<A>(wanted, amount);
        let products = terms.map(|term| term * weight);
        // Adding -0.0 changes no number, so it costs nothing.
        let errors =
            from_fn(
                |at| if A::COUNTS_ROWS { -0.0 } else { terms[at].mul_add(weight, -products[at]) },
            );
        self.add_sums(products, errors, from_fn(|at| products[at + 2] * terms[at + 2]));
    }
    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.rows.add(other.rows);
        self.impossible += other.impossible;
        self.add_sums(other.sums, other.errors, other.squares);
    }
    fn without(mut self, part: Self) -> Self {
        let negated = |sum: f64| -sum;
        self.impossible -= part.impossible;
        self.add_sums(part.sums.map(negated), part.errors.map(negated), part.squares.map(negated));
        self.with_rows(self.rows.without(part.rows))
    }
    #[inline(always)]
    fn has_rows(self) -> bool {
        self.rows.has_rows()
    }
    fn value(mut self) -> Self::Value {
        // A sum that overflowed has NaN for its error.
        for (sum, error) in self.sums.iter_mut().zip(&mut self.errors) {
            let rounded = *sum + *error;
            (*sum, *error) = if rounded.is_finite() {
                (rounded, *error - (rounded - *sum))
            } else {
                (*sum, 0.0)
            };
        }
        self.with_rows(self.rows.value())
    }
    fn from_value(value: Self::Value) -> Self {
        value.with_rows(A::from_value(value.rows))
    }
    fn from_count(rows: i64) -> Self {
        Self { rows: A::from_count(rows), ..Self::default() }
    }
}

#[inline(always)]
fn interleave<T: Copy>(terms: Terms<&[f64]>, amounts: &[T], out: &mut [(Terms, T)]) {
    let [first, second, third, fourth] = terms;
    let rows = first.iter().zip(second).zip(third).zip(fourth).zip(amounts);
    for (out, ((((&first, &second), &third), &fourth), &amount)) in out.iter_mut().zip(rows) {
        *out = ([first, second, third, fourth], amount);
    }
}
