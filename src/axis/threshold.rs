//! An axis of scores against a threshold: each row is flagged or not.

use std::ops::Range;

use super::{Axis, Codes};
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::{Kind, Real};
use crate::column::{Column, Reader, Values};
use crate::scan::marks::{INVALID, Marks, POSITIVE, TROUBLE};
use crate::scan::{Reals, Rules, Side};

pub struct Threshold<'a, F> {
    scores: Reals<'a, F>,
    thresholds: Vec<F>,
    /// Where there are several, the position of each row's own.
    positions: Option<Box<Reader<'a>>>,
    flagged: Marks,
}

impl<'a, F: Real> Threshold<'a, F> {
    pub fn new(column: &'a Column, thresholds: &[f64], keys: &'a [Column]) -> Result<Self> {
        let (scores, kind) = (Reals::scores(column), column.kind());
        let positions = keys.last().filter(|_| thresholds.len() > 1);
        let rounded = thresholds.iter().map(|&each| F::from_f64(kind.round(each)));
        Ok(Self {
            thresholds: memory::collect(rounded)?,
            positions: positions.map(|column| Reader::new(column).into()),
            scores,
            flagged: Marks::default(),
        })
    }

    fn flag_each(&mut self, rows: Range<usize>) -> Option<()> {
        let positions = self.positions.as_mut()?;
        positions.load(rows.clone()).ok()?;
        let Values::Numbers(Kind::I32, bytes) = positions.values() else { return None };
        self.flagged.flags.resize(rows.len(), 0);
        let pairs = self.scores.values().iter().zip(bytemuck::cast_slice::<_, u32>(bytes));
        for (flag, (score, &at)) in self.flagged.flags.iter_mut().zip(pairs) {
            *flag = u8::from(score >= self.thresholds.get(at as usize)?) * POSITIVE;
        }
        self.scores.check();
        Some(())
    }
}

impl<F: Real> Side for Threshold<'_, F> {
    fn load(&mut self, rows: Range<usize>, _: &Rules) -> Result<()> {
        self.scores.read(rows.clone())?;
        let &[threshold] = &self.thresholds[..] else {
            return self.flag_each(rows).ok_or(Error::Malformed("a column has no threshold"));
        };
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

    fn codes(&self) -> Codes<'_> {
        Codes::Flags(&self.flagged.flags)
    }

    fn column(&self) -> &Column<'_> {
        self.scores.column()
    }

    fn marks(&self) -> &Marks {
        self.scores.marks()
    }
}

impl<F: Real> Axis for Threshold<'_, F> {
    fn end(&self) -> usize {
        2
    }
}
