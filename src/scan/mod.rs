//! Walks the inputs together, a block at a time, and applies the rules on which rows count.
//!
//! Each input is a [`Side`] that marks its rows with flags. A block without trouble, which is
//! nearly every block, goes straight on to a kernel.

mod frequencies;
mod inputs;
mod keys;
pub mod marks;
mod reals;

use std::ops::Range;

use frequencies::Frequencies;
pub use inputs::{Amounts, Inputs, MissingKey, Rules, Scores};
pub use keys::Key;
use marks::{IGNORED, INVALID, MISSING, Marks, POSITIVE, TROUBLE};
pub use reals::Reals;

use crate::base::cpu::vectorised;
use crate::base::error::{Error, Fault, Result};
use crate::base::label::Label;
use crate::column::Column;

/// A block has this many rows, so that it stays in cache between the passes over it.
pub const BLOCK: usize = 4096;

#[derive(Clone, Copy)]
pub enum Codes<'b> {
    /// With two classes, a row's code is the lowest bit of its byte.
    Flags(&'b [u8]),
    Numbers(&'b [u32]),
}

impl Codes<'_> {
    pub fn append_to(self, numbers: &mut Vec<u32>) {
        match self {
            Self::Flags(flags) => {
                vectorised!(numbers.extend(flags.iter().map(|flag| u32::from(flag & POSITIVE))))
            }
            Self::Numbers(codes) => numbers.extend_from_slice(codes),
        }
    }
}

pub trait Side {
    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()>;
    fn column(&self) -> &Column<'_>;
    fn marks(&self) -> &Marks;

    /// Each row's position along an axis. Those of skipped rows may be anything.
    fn codes(&self) -> Codes<'_> {
        Codes::Numbers(&[])
    }

    /// Tells the prediction the truth of the block that it is about to load.
    fn meet(&mut self, _truth: Codes) {}

    /// What an error shows of a row.
    fn shown(&self, row: usize) -> Result<Label> {
        self.column().label(row)
    }

    /// Whether a label of this side can become the negative one.
    fn can_name_negative(&self) -> bool {
        false
    }
}

/// What a scan learns of its rows as a whole.
#[derive(Default)]
pub struct Findings {
    pub negative: Option<Label>,
    /// The sum of the counted rows' frequencies.
    pub repeats: u128,
}

impl Findings {
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.repeats += other.repeats;
        match (&self.negative, other.negative) {
            (Some(first), Some(second)) if *first != second => return Err(Error::PartsDisagree),
            (None, other) => self.negative = other,
            _ => {}
        }
        Ok(())
    }
}

const TRUTH: usize = 0;
const PREDICTION: usize = 1;
const AMOUNTS: usize = 2;

pub struct Scan<'a> {
    /// No block has more rows. A kernel with much scratch space for each row may lower it.
    pub most_rows: usize,
    block_rows: usize,
    remaining: Range<usize>,
    rules: Rules,
    weights: Option<Box<Reals<'a, f64>>>,
    frequencies: Option<Box<Frequencies<'a>>>,
    repeats: u128,
    pub keys: Vec<Key<'a>>,
    /// A byte for each row, 1 where it is skipped. Empty if none is.
    pub skipped: Vec<u8>,
}

impl<'a> Scan<'a> {
    pub fn new(inputs: &Inputs<'a>, rows: Range<usize>) -> Self {
        let (mut weights, mut frequencies) = (None, None);
        match inputs.amounts {
            Amounts::Ones => {}
            Amounts::Weights(column) => weights = Some(Reals::weights(column).into()),
            Amounts::Frequencies(column) => frequencies = Some(Frequencies::new(column).into()),
        }
        Self {
            most_rows: BLOCK,
            block_rows: 0,
            remaining: rows,
            rules: inputs.rules.clone(),
            weights,
            frequencies,
            repeats: 0,
            keys: inputs.keys.iter().map(Key::new).collect(),
            skipped: Vec::new(),
        }
    }

    pub fn block_rows(&self) -> usize {
        self.block_rows
    }

    /// The rows of the next block, unless a column's chunk ends before them.
    pub fn upcoming(&self) -> Range<usize> {
        self.remaining.start..self.remaining.end.min(self.remaining.start + self.most_rows)
    }

    pub fn weights(&self) -> &[f64] {
        self.weights.as_deref().map_or(&[], Reals::values)
    }

    pub fn frequencies(&self) -> &[i64] {
        self.frequencies.as_ref().map_or(&[], |frequencies| &frequencies.values)
    }

    pub fn findings(&mut self) -> Findings {
        Findings { negative: self.rules.negative.take(), repeats: self.repeats }
    }

    /// Each input with its position.
    fn sides<'s>(
        &'s self,
        [truth, prediction]: [&'s dyn Side; 2],
    ) -> impl Iterator<Item = (usize, &'s dyn Side)> + Clone {
        let weights = self.weights.as_deref().map(|side| side as &dyn Side);
        let amounts = weights.or(self.frequencies.as_deref().map(|side| side as &dyn Side));
        let keys = (AMOUNTS + 1..).zip(self.keys.iter().map(|side| side as &dyn Side));
        let labels = [(TRUTH, truth), (PREDICTION, prediction)];
        labels.into_iter().chain(amounts.map(|side| (AMOUNTS, side))).chain(keys)
    }

    /// Loads and checks the next block. False at the end.
    pub fn advance(&mut self, truth: &mut dyn Side, prediction: &mut dyn Side) -> Result<bool> {
        if self.remaining.is_empty() {
            return Ok(false);
        }
        let start = self.remaining.start;
        let ends = self.sides([truth, prediction]).map(|(_, side)| side.column().chunk_end(start));
        let rows = start..ends.fold(self.remaining.end.min(start + self.most_rows), usize::min);
        (self.block_rows, self.remaining.start) = (rows.len(), rows.end);
        let rules = &self.rules;
        self.weights.iter_mut().try_for_each(|side| side.load(rows.clone(), rules))?;
        self.frequencies.iter_mut().try_for_each(|side| side.load(rows.clone(), rules))?;
        self.keys.iter_mut().try_for_each(|side| side.load(rows.clone(), rules))?;
        loop {
            truth.load(rows.clone(), &self.rules)?;
            prediction.meet(truth.codes());
            prediction.load(rows.clone(), &self.rules)?;
            let mut skipped = std::mem::take(&mut self.skipped);
            let negative = self.screen([truth, prediction], rows.clone(), &mut skipped)?;
            self.skipped = skipped;
            match negative {
                None => break,
                learnt => self.rules.negative = learnt,
            }
        }
        if let Some(frequencies) = &mut self.frequencies {
            redirect(&mut frequencies.values, &self.skipped, 0);
            self.repeats += frequencies.values.iter().map(|&rows| rows as u128).sum::<u128>();
        }
        Ok(true)
    }

    /// Decides which rows are skipped. The first kept row with trouble is a fault, unless it names
    /// the negative label, which is then returned.
    fn screen(
        &self,
        labels: [&dyn Side; 2],
        rows: Range<usize>,
        skipped: &mut Vec<u8>,
    ) -> Result<Option<Label>> {
        let troubled = self.sides(labels).filter(|(_, side)| side.marks().seen & TROUBLE != 0);
        skipped.clear();
        if troubled.clone().next().is_none() {
            return Ok(None);
        }
        skipped.resize(rows.len(), 0);
        let trouble = &mut vec![0; rows.len()];
        for (input, side) in troubled.clone() {
            let dropped = MISSING
                * u8::from(match input {
                    ..=AMOUNTS => self.rules.drop_missing,
                    _ => self.rules.missing_key == MissingKey::Drop,
                });
            let (flags, ignored) = (&side.marks().flags, u8::from(input != PREDICTION) * IGNORED);
            vectorised!(gather_trouble(flags, dropped | ignored, skipped, trouble));
        }
        if vectorised!(excuse_skipped(skipped, trouble)) == 0 {
            return Ok(None);
        }
        let at = trouble.iter().position(|&flags| flags != 0).unwrap_or_default();
        let mut in_row = troubled.map(|(input, side)| (input, side, side.marks().flags[at]));
        let (input, side, flags) =
            in_row.find(|(.., flags)| flags & TROUBLE != 0).ok_or(Error::PartsDisagree)?;
        let (row, rules) = (rows.start + at, &self.rules);
        let value = side.shown(row)?;
        let could_be_negative = value.can_be_class() && value.is_comparable_to(&rules.positive);
        match rules.negative.clone() {
            None if side.can_name_negative() && flags == INVALID && could_be_negative => {
                Ok(Some(value))
            }
            negative => Err(Error::Fault(Box::new(Fault { input, row, value, negative }))),
        }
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
