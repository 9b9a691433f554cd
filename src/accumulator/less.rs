//! Takes rows out of a cell again, as a relabel does.

use super::{Accumulator, Losses, Sum, Value};

/// A merged result's sum was rounded, and its error stays while heavier rows are taken out. So this
/// share of what is left may be lacking.
const LACKING: f64 = 1e-8;
/// A rest of less than this share is such an error too. It is small, since a light row is as little.
const LEFT_OVER: f64 = 1e-12;

pub trait Less: Accumulator {
    /// What is left without the part. `None` if the cell cannot hold that part.
    fn less(self, part: Self) -> Option<Self>;
}

impl Less for i64 {
    fn less(self, part: Self) -> Option<Self> {
        Some(self - part).filter(|&rest| rest >= 0)
    }
}

impl Less for Sum {
    fn less(mut self, part: Self) -> Option<Self> {
        let (whole, taken) = (self.value(), part.value());
        self.add(Self::with_remainder(-taken, -part.remainder()));
        let rest = if self.value() > LEFT_OVER * whole { self } else { Self::default() };
        (taken <= whole * (1.0 + LACKING)).then_some(rest)
    }
}

impl<A: Less> Less for Losses<A> {
    fn less(self, part: Self) -> Option<Self> {
        let (mut rest, part) = (self.value().with_rows(self.rows.less(part.rows)?), part.value());
        for at in 0..4 {
            let [whole, taken] = [(rest.sums, rest.errors), (part.sums, part.errors)]
                .map(|(sums, errors)| Sum::with_remainder(sums[at], errors[at]));
            let left = whole.less(taken)?;
            (rest.sums[at], rest.errors[at]) = (left.value(), left.remainder());
        }
        let impossible = Sum::from_value(rest.impossible).less(Sum::from_value(part.impossible))?;
        rest.impossible = impossible.value();
        rest.squares = [0, 1].map(|at| (rest.squares[at] - part.squares[at]).max(0.0));
        // More positives than rows would be left if a negative was taken that was never there.
        let (rows, positives) = (rest.rows.value().to_f64(), rest.sums[1]);
        let fits = positives <= rows + LEFT_OVER * self.rows.value().to_f64();
        fits.then(|| if rest.rows.has_rows() { rest } else { Self::default() })
    }
}
