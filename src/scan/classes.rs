//! A side with two classes: each row is positive or negative.

use std::ops::Range;

use super::{
    FlagTable, IGNORED, INVALID, MISSING, Marks, POSITIVE, Rules, Side, TROUBLE, TwoClasses,
};
use crate::column::{Column, Reader, Values};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::label::Label;
use crate::number::{Number, with_numbers};

pub struct Classes<'a> {
    reader: Reader<'a>,
    marks: Marks,
    table: FlagTable,
    table_knows_negative: bool,
}

impl<'a> Classes<'a> {
    pub fn new(column: &'a Column<'a>) -> Self {
        Self {
            reader: Reader::new(column),
            marks: Marks::default(),
            table: FlagTable::default(),
            table_knows_negative: false,
        }
    }
}

impl TwoClasses for Classes<'_> {
    fn flags(&self) -> &[u8] {
        &self.marks.flags
    }
}

impl Side for Classes<'_> {
    const CAN_NAME_NEGATIVE: bool = true;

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

    fn reader(&self) -> &Reader<'_> {
        &self.reader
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

/// [`flag`] for numbers, in vector form.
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
    for (flag, &value) in flags.iter_mut().zip(values) {
        *flag = u8::from(value == positive);
        clean &= (value == positive) | (value == negative);
    }
    clean
}
