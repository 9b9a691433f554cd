//! A side of scores against one threshold: each row is flagged or not.

use std::ops::Range;

use super::{INVALID, Marks, POSITIVE, Reals, Rules, Side, TROUBLE, TwoClasses};
use crate::column::{Column, Reader};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::number::Real;

pub struct Flagged<'a, F> {
    scores: Reals<'a, F>,
    threshold: F,
    marks: Marks,
}

impl<'a, F: Real> Flagged<'a, F> {
    pub fn new(column: &'a Column<'a>, threshold: F) -> Self {
        Self { scores: Reals::scores(column), threshold, marks: Marks::default() }
    }
}

impl<F: Real> Side for Flagged<'_, F> {
    fn load(&mut self, rows: Range<usize>, _: &Rules) -> Result<()> {
        self.scores.read(rows)?;
        let threshold = self.threshold;
        // One pass compares the scores, and sees whether they need their own, closer check.
        let flag = move |score: F| match score < F::INFINITY {
            true => u8::from(score >= threshold) * POSITIVE,
            false => INVALID,
        };
        vectorised!(self.marks.set(self.scores.values(), flag));
        if self.marks.seen & TROUBLE != 0 || !self.scores.reader().absent().is_empty() {
            self.scores.check();
        }
        Ok(())
    }

    fn reader(&self) -> &Reader<'_> {
        self.scores.reader()
    }

    fn marks(&self) -> &Marks {
        self.scores.marks()
    }
}

impl<F: Real> TwoClasses for Flagged<'_, F> {
    fn flags(&self) -> &[u8] {
        &self.marks.flags
    }
}
