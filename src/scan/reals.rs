//! A side of scores, probabilities or weights: each row is a float within a range.

use std::ops::Range;

use super::marks::{INVALID, MISSING, Marks};
use super::{Rules, Scores, Side};
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::number::{Kind, Real, convert, with_numbers};
use crate::column::{Column, Reader, Values};

pub struct Reals<'a, F> {
    reader: Reader<'a>,
    marks: Marks,
    converted: Vec<F>,
    allowed: Range<F>,
}

impl<'a, F: Real> Reals<'a, F> {
    pub fn scores(column: &'a Column<'a>) -> Self {
        Self::new(column, Scores::Any.range())
    }

    pub fn weights(column: &'a Column<'a>) -> Self {
        Self::new(column, 0.0..f64::INFINITY)
    }

    pub fn probabilities(column: &'a Column<'a>) -> Self {
        Self::new(column, 0.0..F::from_f64(1.0).next_up().to_f64())
    }

    pub fn new(column: &'a Column<'a>, allowed: Range<f64>) -> Self {
        Self {
            reader: Reader::new(column),
            marks: Marks::default(),
            converted: Vec::new(),
            allowed: F::from_f64(allowed.start)..F::from_f64(allowed.end),
        }
    }

    pub fn values(&self) -> &[F] {
        floats(&self.reader, &self.converted)
    }

    pub fn may_have_absent(&self) -> bool {
        !self.reader.absent().is_empty()
    }
}

fn is_read_as<F: Real>(kind: Kind) -> bool {
    kind == F::KIND || (kind.is_narrow_float() && F::KIND == Kind::F32)
}

fn floats<'b, F: Real>(reader: &'b Reader, converted: &'b [F]) -> &'b [F] {
    match reader.values() {
        Values::Numbers(kind, bytes) if is_read_as::<F>(kind) => bytemuck::cast_slice(bytes),
        _ => converted,
    }
}

impl<F: Real> Reals<'_, F> {
    /// Loads a block without checking it.
    pub fn read(&mut self, rows: Range<usize>) -> Result<()> {
        self.reader.load(rows.clone())?;
        let Values::Numbers(kind, bytes) = self.reader.values() else {
            return Err(Error::Malformed("scores and weights must be numbers"));
        };
        if !is_read_as::<F>(kind) {
            self.converted.resize(rows.len(), F::default());
            let out = &mut self.converted[..];
            with_numbers!(kind, bytes, |values| vectorised!(convert(values, out)));
        }
        self.marks.seen = 0;
        Ok(())
    }

    pub fn check(&mut self) {
        let (values, absent) = (floats(&self.reader, &self.converted), self.reader.absent());
        let Range { start, end } = self.allowed;
        let is_valid = move |value: F| (value >= start) & (value < end);
        if !absent.is_empty() || !vectorised!(all(values, is_valid)) {
            vectorised!(self.marks.set(values, |value| match value {
                _ if is_valid(value) => 0,
                _ if value.is_missing() => MISSING,
                _ => INVALID,
            }));
            self.marks.set_absent(absent);
        }
    }
}

impl<F: Real> Side for Reals<'_, F> {
    fn load(&mut self, rows: Range<usize>, _: &Rules) -> Result<()> {
        self.read(rows)?;
        self.check();
        Ok(())
    }

    fn column(&self) -> &Column<'_> {
        self.reader.column()
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }
}

/// `Iterator::all` stops early, and so does not vectorise.
#[inline(always)]
fn all<F: Copy>(values: &[F], test: impl Fn(F) -> bool) -> bool {
    values.iter().fold(0u32, |failed, &value| failed | u32::from(!test(value))) == 0
}
