//! How many rows each row stands for: a whole number, 0 or more.

use std::ops::Range;

use super::marks::{IGNORED, INVALID, MISSING, Marks};
use super::{Rules, Side};
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::number::{Number, with_numbers};
use crate::column::{Column, Reader, Values};

pub struct Frequencies<'a> {
    reader: Reader<'a>,
    marks: Marks,
    pub values: Vec<i64>,
}

impl<'a> Frequencies<'a> {
    pub fn new(column: &'a Column<'a>) -> Self {
        Self { reader: Reader::new(column), marks: Marks::default(), values: Vec::new() }
    }
}

const NOT_A_COUNT: i64 = -1;
const ABSENT: i64 = -2;

impl Side for Frequencies<'_> {
    fn load(&mut self, rows: Range<usize>, _: &Rules) -> Result<()> {
        self.values.resize(rows.len(), 0);
        self.reader.load(rows)?;
        let Values::Numbers(kind, bytes) = self.reader.values() else {
            return Err(Error::Malformed("frequencies must be numbers"));
        };
        with_numbers!(kind, bytes, |values| vectorised!(convert(values, &mut self.values)));
        // A row that stands for none is not there, whatever else it holds.
        vectorised!(self.marks.set(&self.values, |frequency| match frequency {
            0 => IGNORED,
            ABSENT => MISSING,
            NOT_A_COUNT => INVALID,
            _ => 0,
        }));
        self.marks.set_absent(self.reader.absent());
        Ok(())
    }

    fn column(&self) -> &Column<'_> {
        self.reader.column()
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }
}

#[inline(always)]
fn convert<T: Number>(values: &[T], out: &mut [i64]) {
    for (out, &value) in out.iter_mut().zip(values) {
        *out = if value.is_missing() { ABSENT } else { value.to_count().unwrap_or(NOT_A_COUNT) };
    }
}
