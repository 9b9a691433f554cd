//! Walks the inputs together, a block at a time, and applies the rules on which rows count.
//!
//! Each input is a [`Side`] that marks its rows with flags. A block without trouble, which is
//! nearly every block, goes straight on to a kernel.

mod classes;
mod codes;
mod flag_table;
mod flagged;
mod reals;

use std::ops::Range;

pub use classes::Classes;
pub use codes::Codes;
use flag_table::FlagTable;
pub use flagged::Flagged;
pub use reals::Reals;

use crate::column::{Column, Reader};
use crate::cpu::vectorised;
use crate::error::{Argument, Error, Fault, Result};
use crate::label::{Label, Labels};
use crate::memory;
use crate::threads::{Output, Plan};

/// Rows in a block: few enough to stay in cache between the passes over it.
pub const BLOCK: usize = 4096;

pub const POSITIVE: u8 = 1;
const MISSING: u8 = 2;
const IGNORED: u8 = 4;
const INVALID: u8 = 8;
const TROUBLE: u8 = MISSING | IGNORED | INVALID;

pub struct Inputs<'a> {
    pub truth: &'a Column<'a>,
    pub prediction: &'a Column<'a>,
    pub weights: Option<&'a Column<'a>>,
    pub groups: Option<&'a Column<'a>>,
    pub rules: Rules<'a>,
}

#[derive(Clone)]
pub struct Rules<'a> {
    pub positive: Label,
    /// If `None`, the first other label of the same family becomes the negative.
    pub negative: Option<Label>,
    /// With many classes, the only labels allowed.
    pub allowed: Option<&'a Labels>,
    pub ignored: Option<Label>,
    pub drop_missing: bool,
}

impl Default for Rules<'_> {
    fn default() -> Self {
        Self {
            positive: Label::Int(1),
            negative: Some(Label::Int(0)),
            allowed: None,
            ignored: None,
            drop_missing: false,
        }
    }
}

impl Rules<'_> {
    /// The flag that a label has whatever is being counted.
    fn exclusion(&self, label: &Label) -> Option<u8> {
        if label.is_missing() {
            Some(MISSING)
        } else {
            (self.ignored.as_ref() == Some(label)).then_some(IGNORED)
        }
    }

    fn can_learn(&self, label: &Label) -> bool {
        self.negative.is_none() && label.can_be_class() && label.is_comparable_to(&self.positive)
    }
}

/// Joins the negative labels that two parts have met.
pub fn merge_negatives(negative: &mut Option<Label>, other: Option<Label>) -> Result<()> {
    match (&negative, other) {
        (Some(first), Some(second)) if *first != second => return Err(Error::PartsDisagree),
        (None, other) => *negative = other,
        _ => {}
    }
    Ok(())
}

impl<'a> Inputs<'a> {
    fn columns(&self) -> impl Iterator<Item = &'a Column<'a>> {
        [Some(self.truth), Some(self.prediction), self.weights, self.groups].into_iter().flatten()
    }

    pub fn is_foreign(&self) -> bool {
        self.columns().any(Column::is_foreign)
    }

    /// The time a row takes, as bytes of plain memory, with `kernel_bytes` for counting it.
    pub fn row_bytes(&self, kernel_bytes: usize) -> usize {
        self.columns().map(Column::row_bytes).sum::<usize>() + kernel_bytes
    }

    pub(crate) fn plan(&self, kernel_bytes: usize, output: Output) -> Result<Plan> {
        let rows = self.truth.rows();
        if self.columns().any(|column| column.rows() != rows) {
            return Err(Error::Malformed("the inputs differ in length"));
        }
        let output = match output {
            Output::Table if self.weights.is_some() => Output::WeightedTable,
            other => other,
        };
        Ok(match self.is_foreign() {
            true => Plan::serial(rows),
            false => Plan::new(rows, self.row_bytes(kernel_bytes), output),
        })
    }
}

/// The flags of a block's rows.
#[derive(Default)]
pub struct Marks {
    /// Sides without a positive class fill these only where `seen` has trouble.
    flags: Vec<u8>,
    /// Every flag of the block, or-ed together.
    seen: u8,
}

impl Marks {
    #[inline(always)]
    fn set<T: Copy>(&mut self, values: &[T], flag: impl Fn(T) -> u8) {
        self.flags.resize(values.len(), 0);
        let mut seen = 0;
        for (slot, &value) in self.flags.iter_mut().zip(values) {
            *slot = flag(value);
            seen |= *slot;
        }
        self.seen = seen;
    }

    /// Whatever lies under a null or a mask, the row is missing.
    fn set_absent(&mut self, absent: &[u8]) {
        if !absent.is_empty() {
            self.seen = vectorised!(override_absent(&mut self.flags, absent));
        }
    }
}

#[inline(always)]
fn override_absent(flags: &mut [u8], absent: &[u8]) -> u8 {
    let mut seen = 0;
    for (flag, &absent) in flags.iter_mut().zip(absent) {
        *flag = if absent == 0 { *flag } else { MISSING };
        seen |= *flag;
    }
    seen
}

pub trait Side {
    /// Whether a label of this side can become the negative one.
    const CAN_NAME_NEGATIVE: bool = false;

    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()>;
    fn reader(&self) -> &Reader<'_>;
    fn marks(&self) -> &Marks;
}

pub trait TwoClasses: Side {
    /// A byte for each row, whose lowest bit is [`POSITIVE`].
    fn flags(&self) -> &[u8];
}

pub struct Scan<'a, T, P> {
    inputs: &'a Inputs<'a>,
    remaining: Range<usize>,
    pub rules: Rules<'a>,
    pub truth: T,
    pub prediction: P,
    weights: Option<Reals<'a, f64>>,
    pub groups: Option<Codes<'a>>,
    /// A byte for each row, 1 where it is skipped. Empty if none is.
    pub skipped: Vec<u8>,
    trouble: Vec<u8>,
}

impl<'a, T: Side, P: Side> Scan<'a, T, P> {
    pub fn new(inputs: &'a Inputs<'a>, rows: Range<usize>, truth: T, prediction: P) -> Self {
        Self {
            inputs,
            remaining: rows,
            rules: inputs.rules.clone(),
            truth,
            prediction,
            weights: inputs.weights.map(Reals::weights),
            groups: inputs.groups.map(Codes::groups),
            skipped: Vec::new(),
            trouble: Vec::new(),
        }
    }

    /// The block's weights; empty if there are none.
    pub fn weights(&self) -> &[f64] {
        self.weights.as_ref().map_or(&[], Reals::values)
    }

    /// Loads and checks the next block. False at the end.
    pub fn advance(&mut self) -> Result<bool> {
        if self.remaining.is_empty() {
            return Ok(false);
        }
        memory::check_reserve()?;
        let start = self.remaining.start;
        let readers = [
            Some(self.truth.reader()),
            Some(self.prediction.reader()),
            self.weights.as_ref().map(Side::reader),
            self.groups.as_ref().map(Side::reader),
        ];
        let ends = readers.into_iter().flatten().map(|reader| reader.chunk_end(start));
        let end = ends.fold(self.remaining.end.min(start + BLOCK), usize::min);
        self.remaining.start = end;
        if let Some(weights) = &mut self.weights {
            weights.load(start..end, &self.rules)?;
        }
        if let Some(groups) = &mut self.groups {
            groups.load(start..end, &self.rules)?;
        }
        loop {
            self.truth.load(start..end, &self.rules)?;
            self.prediction.load(start..end, &self.rules)?;
            match self.screen(end - start) {
                None => return Ok(true),
                Some((argument, row, flags)) => self.learn_or_fail(argument, start + row, flags)?,
            }
        }
    }

    /// Decides which rows are skipped, and finds the first kept row with trouble.
    fn screen(&mut self, len: usize) -> Option<(Argument, usize, u8)> {
        let sides = [
            (Argument::Truth, Some(self.truth.marks())),
            (Argument::Prediction, Some(self.prediction.marks())),
            (Argument::Weights, self.weights.as_ref().map(Side::marks)),
            (Argument::Groups, self.groups.as_ref().map(Side::marks)),
        ];
        let troubled = sides.into_iter().filter_map(|(argument, marks)| {
            let marks = marks.filter(|marks| marks.seen & TROUBLE != 0)?;
            Some((argument, &marks.flags[..]))
        });
        self.skipped.clear();
        troubled.clone().next()?;
        self.skipped.resize(len, 0);
        self.trouble.clear();
        self.trouble.resize(len, 0);
        let (skipped, trouble) = (&mut self.skipped[..], &mut self.trouble[..]);
        let dropped = if self.rules.drop_missing { MISSING } else { 0 };
        for (argument, flags) in troubled.clone() {
            let skipping = dropped | if argument == Argument::Truth { IGNORED } else { 0 };
            vectorised!(gather_trouble(flags, skipping, skipped, trouble));
        }
        if vectorised!(excuse_skipped(skipped, trouble)) == 0 {
            return None;
        }
        let row = trouble.iter().position(|&flags| flags != 0)?;
        let mut in_row = troubled.map(|(argument, flags)| (argument, row, flags[row] & TROUBLE));
        in_row.find(|&(_, _, flags)| flags != 0)
    }

    #[cold]
    fn learn_or_fail(&mut self, argument: Argument, row: usize, flags: u8) -> Result<()> {
        let (column, can_name_negative) = match argument {
            Argument::Truth => (Some(self.inputs.truth), T::CAN_NAME_NEGATIVE),
            Argument::Prediction => (Some(self.inputs.prediction), P::CAN_NAME_NEGATIVE),
            Argument::Weights => (self.inputs.weights, false),
            Argument::Groups => (self.inputs.groups, false),
        };
        let value = column.map_or(Ok(Label::Missing), |column| column.label(row))?;
        if can_name_negative && flags == INVALID && self.rules.can_learn(&value) {
            self.rules.negative = Some(value);
            return Ok(());
        }
        let negative = self.rules.negative.take();
        Err(Error::Fault(Box::new(Fault { argument, row, value, negative })))
    }
}

#[inline(always)]
fn gather_trouble(flags: &[u8], skipping: u8, skipped: &mut [u8], trouble: &mut [u8]) {
    for ((&flags, skipped), trouble) in flags.iter().zip(skipped).zip(trouble) {
        *skipped |= u8::from(flags & skipping != 0);
        *trouble |= flags & TROUBLE;
    }
}

/// Clears the trouble of skipped rows, and returns what is left.
#[inline(always)]
fn excuse_skipped(skipped: &[u8], trouble: &mut [u8]) -> u8 {
    let mut left = 0;
    for (&skipped, trouble) in skipped.iter().zip(trouble) {
        *trouble = if skipped == 0 { *trouble } else { 0 };
        left |= *trouble;
    }
    left
}

/// Gives each skipped row the value `discard`.
pub fn redirect<T: Copy>(values: &mut [T], skipped: &[u8], discard: T) {
    vectorised!(replace_skipped(values, skipped, discard));
}

#[inline(always)]
fn replace_skipped<T: Copy>(values: &mut [T], skipped: &[u8], discard: T) {
    for (value, &skipped) in values.iter_mut().zip(skipped) {
        let kept = *value;
        *value = if skipped == 0 { kept } else { discard };
    }
}
