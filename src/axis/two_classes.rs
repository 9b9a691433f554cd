//! An axis of two classes: each row is positive or negative.

use std::ops::Range;

use super::flag_table::FlagTable;
use super::{Axis, Codes};
use crate::base::cpu::{stream, vectorised};
use crate::base::error::Result;
use crate::base::label::Label;
use crate::base::number::{Number, with_numbers};
use crate::column::{Column, Reader, Values};
use crate::scan::marks::{IGNORED, INVALID, MISSING, Marks, POSITIVE, TROUBLE};
use crate::scan::{Rules, Side};

pub struct TwoClasses<'a> {
    reader: Reader<'a>,
    marks: Marks,
    table: FlagTable,
    table_knows_negative: bool,
}

impl<'a> TwoClasses<'a> {
    pub fn new(column: &'a Column<'a>) -> Self {
        Self {
            reader: Reader::new(column),
            marks: Marks::default(),
            table: FlagTable::default(),
            table_knows_negative: false,
        }
    }

    /// A byte for each row, whose lowest bit is [`POSITIVE`].
    pub fn flags(&self) -> &[u8] {
        &self.marks.flags
    }
}

impl Axis for TwoClasses<'_> {
    fn end(&self) -> usize {
        2
    }
}

impl Side for TwoClasses<'_> {
    fn can_name_negative(&self) -> bool {
        true
    }

    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        self.reader.load(rows)?;
        match self.reader.values() {
            Values::Numbers(kind, bytes) => {
                with_numbers!(kind, bytes, |values| mark_numbers(values, rules, &mut self.marks));
                self.marks.set_absent(self.reader.absent());
            }
            Values::Codes(codes) => {
                if self.table_knows_negative != rules.negative.is_some() {
                    self.table_knows_negative = rules.negative.is_some();
                    self.table = FlagTable::default();
                }
                self.table.catch_up(self.reader.labels(), |label| flag(label, rules))?;
                self.table.mark(codes, &mut self.marks);
            }
        }
        Ok(())
    }

    fn codes(&self) -> Codes<'_> {
        Codes::Flags(self.flags())
    }

    fn column(&self) -> &Column<'_> {
        self.reader.column()
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }
}

fn flag(label: &Label, rules: &Rules) -> u8 {
    rules.exclusion(label).unwrap_or_else(|| match label {
        _ if *label == rules.positive => POSITIVE,
        _ if rules.negative.as_ref() == Some(label) => 0,
        _ => INVALID,
    })
}

/// Does what [`flag`] does for a block of numbers, in vector form.
fn mark_numbers<T: Number>(values: &[T], rules: &Rules, marks: &mut Marks) {
    let positive = T::from_label(&rules.positive);
    let negative = rules.negative.as_ref().and_then(T::from_label);
    let ignored = rules.ignored.as_ref().and_then(T::from_label);
    if let (Some(positive), Some(negative)) = (positive, negative)
        && ignored.is_none_or(|ignored| ignored != positive && ignored != negative)
        && marks.seen & TROUBLE == 0
    {
        // Two comparisons do for a clean block, and the last block predicts this one.
        marks.flags.resize(values.len(), 0);
        if vectorised!(mark_clean(values, positive, negative, &mut marks.flags)) {
            return;
        }
    }
    let [positive, negative, ignored] = [positive, negative, ignored]
        .map(|value| (u8::from(value.is_some()), value.unwrap_or_else(T::zeroed)));
    vectorised!(marks.set(
        values,
        #[inline(always)]
        move |value| {
            let is = |(exists, label): (u8, T)| exists & u8::from(value == label);
            let excluded = (u8::from(value.is_missing()) * MISSING) | (is(ignored) * IGNORED);
            let class = is(positive) | (((is(positive) | is(negative)) ^ 1) * INVALID);
            if excluded == 0 { class } else { excluded }
        }
    ));
}

#[inline(always)]
fn mark_clean<T: Number>(values: &[T], positive: T, negative: T, flags: &mut [u8]) -> bool {
    let mut clean = true;
    stream(values, flags, |value, flag| {
        *flag = u8::from(value == positive);
        clean &= (value == positive) | (value == negative);
    });
    clean
}
