//! An axis of scores against one threshold: each row is flagged or not.

use std::ops::Range;

use super::{Axis, Codes};
use crate::base::cpu::vectorised;
use crate::base::error::Result;
use crate::base::number::Real;
use crate::column::Column;
use crate::scan::marks::{INVALID, Marks, POSITIVE, TROUBLE};
use crate::scan::{Reals, Rules, Side};

pub struct Threshold<'a, F> {
    scores: Reals<'a, F>,
    threshold: f64,
    flagged: Marks,
}

impl<'a, F: Real> Threshold<'a, F> {
    pub fn new(column: &'a Column<'a>, threshold: f64) -> Self {
        Self { scores: Reals::scores(column), threshold, flagged: Marks::default() }
    }
}

impl<F: Real> Side for Threshold<'_, F> {
    fn load(&mut self, rows: Range<usize>, _: &Rules) -> Result<()> {
        self.scores.read(rows)?;
        let threshold = F::from_f64(self.scores.kind().round(self.threshold));
        // One pass compares the scores, and sees whether they need their own, closer check.
        let flag = move |score: F| match score < F::INFINITY {
            true => u8::from(score >= threshold) * POSITIVE,
            false => INVALID,
        };
        vectorised!(self.flagged.set(self.scores.values(), flag));
        if self.flagged.seen & TROUBLE != 0 || self.scores.may_have_absent() {
            self.scores.check();
        }
        Ok(())
    }

    fn column(&self) -> &Column<'_> {
        self.scores.column()
    }

    fn marks(&self) -> &Marks {
        self.scores.marks()
    }
}

impl<F: Real> Axis for Threshold<'_, F> {
    fn codes(&self) -> Codes<'_> {
        Codes::Flags(&self.flagged.flags)
    }

    fn end(&self) -> usize {
        2
    }
}
