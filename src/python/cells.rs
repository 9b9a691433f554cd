//! How a cell crosses to Python: as its rows, and a few floats for whatever else it holds.

use numpy::Element;
use pyo3::prelude::*;

use super::curves::{Held, Kind};
use super::tables::Cells;
use crate::accumulator::{Accumulator, Losses, Repeats, Sum, Terms};
use crate::curves::Binned;
use crate::ranking::Ranked;
use crate::table::Occupied;

/// The rows of a cell, or their weight.
pub trait Cell: Ranked + Element + for<'py> IntoPyObject<'py> + 'static {
    fn wrapped(cells: Occupied<Self>) -> Cells;
    fn held(curves: Held<Self>) -> Kind;
    fn of_whole(rows: i64) -> Self;
    /// `None` for whole cells.
    const OF_WEIGHT: Option<fn(f64) -> Self>;
}

impl Cell for i64 {
    fn wrapped(cells: Occupied<Self>) -> Cells {
        Cells::Whole(cells)
    }
    fn held(curves: Held<Self>) -> Kind {
        Kind::Whole(curves)
    }
    fn of_whole(rows: i64) -> Self {
        rows
    }
    const OF_WEIGHT: Option<fn(f64) -> Self> = None;
}

impl Cell for f64 {
    fn wrapped(cells: Occupied<Self>) -> Cells {
        Cells::Weighted(cells)
    }
    fn held(curves: Held<Self>) -> Kind {
        Kind::Weighted(curves)
    }
    fn of_whole(rows: i64) -> Self {
        rows as f64
    }
    const OF_WEIGHT: Option<fn(f64) -> Self> = Some(|weight| weight);
}

/// A cell that can cross to Python and back without losing anything.
pub trait InArrays: Copy + Send + Sync {
    type Rows: Cell;
    const EXTRAS: usize = 0;

    /// Writes the extras.
    fn split(self, extras: &mut [f64]) -> Self::Rows;
    /// Extras that are not there are 0.
    fn joined(rows: Self::Rows, extras: &[f64]) -> Self;
    /// The cell of one event.
    fn event(terms: Terms, weight: f64) -> Self;
}

/// An accumulator of rows alone: of their number, or of their weight.
pub trait Rows: InArrays + Accumulator<Value: Cell> {
    fn amount(_weight: f64) -> Self::Amount {
        Self::Amount::default()
    }
}

#[inline]
fn of_row<A: Accumulator>(amount: A::Amount) -> A {
    let mut cell = A::default();
    cell.add_row(amount);
    cell
}

macro_rules! whole {
    ($($type:ty),+) => {$(
        impl InArrays for $type {
            type Rows = i64;

            fn split(self, _: &mut [f64]) -> i64 {
                self.value()
            }
            fn joined(rows: i64, _: &[f64]) -> Self {
                Self::from_value(rows)
            }
            #[inline]
            fn event(_: Terms, _: f64) -> Self {
                Self::from_count(1)
            }
        }

        impl Rows for $type {}
    )+};
}
whole!(i64, Repeats);

impl InArrays for Sum {
    type Rows = f64;
    const EXTRAS: usize = 1;

    fn split(self, extras: &mut [f64]) -> f64 {
        extras[0] = self.remainder();
        self.value()
    }
    fn joined(weight: f64, extras: &[f64]) -> Self {
        Self::with_remainder(weight, extras.first().copied().unwrap_or_default())
    }
    #[inline]
    fn event(_: Terms, weight: f64) -> Self {
        of_row(weight)
    }
}

impl Rows for Sum {
    fn amount(weight: f64) -> f64 {
        weight
    }
}

/// The four sums, their remainders, the two sums of squares, and the impossible rows.
pub const LOSSES: usize = 11;

impl<A: Rows> InArrays for Losses<A> {
    type Rows = A::Rows;
    const EXTRAS: usize = LOSSES + A::EXTRAS;

    fn split(self, extras: &mut [f64]) -> A::Rows {
        let Losses { sums, errors, squares, impossible, .. } = self.value();
        let floats = sums.into_iter().chain(errors).chain(squares).chain([impossible]);
        extras.iter_mut().zip(floats).for_each(|(extra, float)| *extra = float);
        self.rows.split(&mut extras[LOSSES..])
    }
    fn joined(rows: A::Rows, extras: &[f64]) -> Self {
        let (&[a, b, c, d, ref errors @ .., e, f, impossible], rest) =
            extras.split_first_chunk().unwrap_or((&[0.0; LOSSES], &[]));
        Self {
            sums: [a, b, c, d],
            errors: *errors,
            squares: [e, f],
            impossible,
            rows: A::joined(rows, rest),
        }
    }
    #[inline]
    fn event(terms: Terms, weight: f64) -> Self {
        of_row((terms, A::amount(weight)))
    }
}

impl<A: Rows> InArrays for Binned<A> {
    type Rows = A::Rows;
    const EXTRAS: usize = 2 + A::EXTRAS;

    fn split(self, extras: &mut [f64]) -> A::Rows {
        extras[..2].copy_from_slice(&self.ends);
        self.rows.split(&mut extras[2..])
    }
    fn joined(rows: A::Rows, extras: &[f64]) -> Self {
        let (&ends, rest) = extras.split_first_chunk().unwrap_or((&[0.0; 2], &[]));
        Self { ends, rows: A::joined(rows, rest) }
    }
    /// Each of the terms is the score.
    #[inline]
    fn event(terms: Terms, weight: f64) -> Self {
        Self { ends: [terms[0]; 2], rows: A::event(terms, weight) }
    }
}
