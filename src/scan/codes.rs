//! A side with any number of labels: each row gets its label's code.

use std::ops::Range;

use super::{FlagTable, INVALID, MISSING, Marks, Rules, Side, redirect};
use crate::column::{Column, Reader};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::label::{Label, Labels, NO_LABEL};

pub struct Codes<'a> {
    reader: Reader<'a>,
    marks: Marks,
    table: FlagTable,
    flag: fn(&Label, &Rules) -> u8,
}

impl<'a> Codes<'a> {
    pub fn classes(column: &'a Column<'a>) -> Self {
        Self::new(column, |label, rules| {
            let allowed = rules.allowed.is_none_or(|allowed| allowed.find(label).is_some());
            let class = if allowed && label.can_be_class() { 0 } else { INVALID };
            rules.exclusion(label).unwrap_or(class)
        })
    }

    pub fn groups(column: &'a Column<'a>) -> Self {
        Self::new(column, |label, _| if label.is_missing() { MISSING } else { 0 })
    }

    fn new(column: &'a Column<'a>, flag: fn(&Label, &Rules) -> u8) -> Self {
        Self {
            reader: Reader::new(column),
            marks: Marks::default(),
            table: FlagTable::default(),
            flag,
        }
    }

    pub fn codes(&self) -> &[u32] {
        self.reader.codes()
    }

    /// One more than the highest code so far.
    pub fn end(&self) -> usize {
        self.reader.labels().end()
    }

    /// Gives the skipped rows the code that tables discard.
    pub fn discard(&mut self, skipped: &[u8]) {
        redirect(self.reader.codes_mut(), skipped, NO_LABEL);
    }

    pub fn into_labels(self) -> Labels {
        self.reader.into_labels()
    }
}

impl Side for Codes<'_> {
    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        self.reader.load_codes(rows)?;
        self.table.catch_up(self.reader.labels(), |label| (self.flag)(label, rules))?;
        let codes = self.reader.codes();
        if self.table.flags_only_missing() && vectorised!(lowest(codes)) != NO_LABEL {
            self.marks.seen = 0;
        } else {
            self.table.mark(codes, &mut self.marks);
        }
        Ok(())
    }

    fn reader(&self) -> &Reader<'_> {
        &self.reader
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }
}

#[inline(always)]
fn lowest(codes: &[u32]) -> u32 {
    codes.iter().fold(u32::MAX, |lowest, &code| lowest.min(code))
}
