//! Axes of any number of classes: those that the rows turn out to hold, or those of a list.

use std::ops::Range;

use super::flag_table::FlagTable;
use super::{Axis, Codes};
use crate::base::cpu::vectorised;
use crate::base::error::Result;
use crate::base::label::{Label, Labels, NO_LABEL, Run};
use crate::base::memory;
use crate::base::number::with_numbers;
use crate::column::{Column, Reader, Values, offsets_from};
use crate::scan::marks::{IGNORED, INVALID, Marks};
use crate::scan::{Rules, Side};

pub struct FoundClasses<'a> {
    reader: Reader<'a>,
    marks: Marks,
    table: FlagTable,
}

impl<'a> FoundClasses<'a> {
    pub fn new(column: &'a Column<'a>) -> Self {
        Self { reader: Reader::new(column), marks: Marks::default(), table: FlagTable::default() }
    }

    /// Marks the block that the reader holds as codes.
    fn mark(&mut self, rules: &Rules, is_class: impl Fn(&Label) -> bool) -> Result<()> {
        self.table.catch_up(self.reader.labels(), |label| {
            rules.exclusion(label).unwrap_or_else(|| if is_class(label) { 0 } else { INVALID })
        })?;
        let codes = self.reader.codes();
        if self.table.flags_only_missing() && vectorised!(lowest(codes)) != NO_LABEL {
            self.marks.seen = 0;
        } else {
            self.table.mark(codes, &mut self.marks);
        }
        Ok(())
    }
}

#[inline(always)]
fn lowest(codes: &[u32]) -> u32 {
    codes.iter().fold(u32::MAX, |lowest, &code| lowest.min(code))
}

impl Side for FoundClasses<'_> {
    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        self.reader.load_codes(rows)?;
        self.mark(rules, Label::can_be_class)
    }

    fn codes(&self) -> Codes<'_> {
        Codes::Numbers(self.reader.codes())
    }

    fn column(&self) -> &Column<'_> {
        self.reader.column()
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }
}

impl Axis for FoundClasses<'_> {
    fn end(&self) -> usize {
        self.reader.labels().end()
    }

    fn into_labels(self: Box<Self>) -> Option<Labels> {
        Some(self.reader.into_labels())
    }
}

/// A row's code is its class's position in the list. The length of the list costs nothing.
pub struct ListedClasses<'a> {
    found: FoundClasses<'a>,
    listed: &'a Labels,
    /// The position of each label that was found.
    positions: Vec<u32>,
    codes: Vec<u32>,
    /// Whether there is a class after the listed ones, for unlisted and missing predictions.
    has_other: bool,
    is_prediction: bool,
}

impl<'a> ListedClasses<'a> {
    pub fn new(
        column: &'a Column,
        listed: &'a Labels,
        has_other: bool,
        is_prediction: bool,
    ) -> Self {
        let (found, positions, codes) = (FoundClasses::new(column), Vec::new(), Vec::new());
        Self { found, listed, positions, codes, has_other, is_prediction }
    }

    /// Integers among consecutive classes need no look-up. `None` for any other block.
    fn subtract(&mut self, rules: &Rules) -> Option<()> {
        let FoundClasses { reader, marks, .. } = &mut self.found;
        let (Values::Numbers(kind, bytes), Run { lowest, len }) =
            (reader.values(), self.listed.as_run()?)
        else {
            return None;
        };
        let ignored = match rules.ignored.as_ref().and_then(Label::as_whole) {
            _ if kind.is_float() => return None,
            Some(whole) if whole.unsigned_abs() > Run::LIMIT.into() => return None,
            whole => whole.map(|whole| (whole as i32).wrapping_sub(lowest) as u32),
        };
        let codes = &mut self.codes[..];
        let furthest = with_numbers!(kind, bytes, |values| vectorised!(offsets_from(
            lowest, 0, values, codes
        )));
        marks.seen = 0;
        if furthest >= len || ignored.is_some() || !reader.absent().is_empty() {
            vectorised!(marks.set(codes, |code| match code {
                _ if Some(code) == ignored => IGNORED,
                _ => u8::from(code >= len) * INVALID,
            }));
            marks.set_absent(reader.absent());
        }
        Some(())
    }

    fn find(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        self.codes.resize(rows.len(), 0);
        self.found.reader.load(rows)?;
        if self.subtract(rules).is_some() {
            return Ok(());
        }
        self.found.reader.encode()?;
        self.found.mark(rules, |label| self.listed.find(label).is_some())?;
        let (labels, codes) = (self.found.reader.labels(), self.found.reader.codes());
        for code in self.positions.len()..labels.end() {
            let listed = self.listed.find(labels.get(code as u32)).unwrap_or(NO_LABEL);
            memory::push(&mut self.positions, listed.wrapping_sub(1))?;
        }
        for (position, &code) in self.codes.iter_mut().zip(codes) {
            *position = self.positions[code as usize];
        }
        Ok(())
    }
}

impl Side for ListedClasses<'_> {
    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        match self.is_prediction && rules.ignored.is_some() {
            // A listed class may be predicted, even if rows with that truth are ignored.
            true => self.find(rows, &Rules { ignored: None, ..rules.clone() })?,
            false => self.find(rows, rules)?,
        }
        let (marks, other) = (&mut self.found.marks, self.listed.end() as u32 - 1);
        if self.has_other && self.is_prediction && std::mem::take(&mut marks.seen) != 0 {
            for (code, &flags) in self.codes.iter_mut().zip(&marks.flags) {
                *code = if flags == 0 { *code } else { other };
            }
        }
        Ok(())
    }

    fn codes(&self) -> Codes<'_> {
        Codes::Numbers(&self.codes)
    }

    fn column(&self) -> &Column<'_> {
        self.found.column()
    }

    fn marks(&self) -> &Marks {
        self.found.marks()
    }
}

impl Axis for ListedClasses<'_> {
    fn end(&self) -> usize {
        self.listed.end() - usize::from(!self.has_other)
    }
}
