//! One key of the groups: each row gets its label's code.

use std::ops::Range;

use super::marks::{MISSING, Marks};
use super::{MissingKey, Rules, Side};
use crate::base::cpu::vectorised;
use crate::base::error::Result;
use crate::base::label::NO_LABEL;
use crate::column::{Column, Reader};

pub struct Key<'a> {
    pub reader: Reader<'a>,
    marks: Marks,
}

impl<'a> Key<'a> {
    pub fn new(column: &'a Column<'a>) -> Self {
        Self { reader: Reader::of_keys(column), marks: Marks::default() }
    }
}

impl Side for Key<'_> {
    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        self.reader.load_codes(rows)?;
        if rules.missing_key != MissingKey::Keep {
            let flag = |code| u8::from(code == NO_LABEL) * MISSING;
            vectorised!(self.marks.set(self.reader.codes(), flag));
        }
        Ok(())
    }

    fn column(&self) -> &Column<'_> {
        self.reader.column()
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }
}
