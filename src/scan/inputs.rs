//! The columns of one call, and the rules on which of their rows count.

use std::ops::Range;

use super::marks::{IGNORED, MISSING};
use crate::base::error::{Error, Result};
use crate::base::label::Label;
use crate::base::threads::{Output, Plan};
use crate::column::Column;

#[derive(Clone, Copy)]
pub enum Amounts<'a> {
    Ones,
    Frequencies(&'a Column<'a>),
    Weights(&'a Column<'a>),
}

pub struct Inputs<'a> {
    pub truth: &'a Column<'a>,
    pub prediction: &'a Column<'a>,
    pub amounts: Amounts<'a>,
    /// Together these name each row's group.
    pub keys: &'a [Column<'a>],
    pub rules: &'a Rules,
}

#[derive(Clone)]
pub struct Rules {
    pub positive: Label,
    /// If `None`, the first other label of the same family becomes the negative.
    pub negative: Option<Label>,
    pub ignored: Option<Label>,
    pub drop_missing: bool,
    pub missing_key: MissingKey,
    pub scores: Scores,
}

/// What the scores of a sweep must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scores {
    Any,
    /// Each lies from 0 to 1, as an even grid expects.
    Shares,
    /// One for each class, which add up to 1.
    Probabilities,
    /// One for each class, which are ranked by their softmax.
    Logits,
}

impl Scores {
    pub fn range(self) -> Range<f64> {
        match self {
            // A sigmoid in a narrow float may overshoot a little, and a grid counts that rightly.
            Self::Shares => -0.01..1.01,
            _ => f64::NEG_INFINITY..f64::INFINITY,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    Raise,
    Drop,
    /// It is a key like any other.
    Keep,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            positive: Label::Int(1),
            negative: Some(Label::Int(0)),
            ignored: None,
            drop_missing: false,
            missing_key: MissingKey::Raise,
            scores: Scores::Any,
        }
    }
}

impl Rules {
    /// The flag that a label has whatever is being counted.
    pub(crate) fn exclusion(&self, label: &Label) -> Option<u8> {
        if label.is_missing() {
            Some(MISSING)
        } else {
            (self.ignored.as_ref() == Some(label)).then_some(IGNORED)
        }
    }

    /// Whether each 1 is a positive row, and each 0 a negative one.
    pub fn are_zero_and_one(&self) -> bool {
        self.ignored.is_none()
            && self.positive.as_whole() == Some(1)
            && self.negative.as_ref().is_none_or(|negative| negative.as_whole() == Some(0))
    }
}

impl<'a> Inputs<'a> {
    fn columns(&self) -> impl Iterator<Item = &'a Column<'a>> {
        let amounts = match self.amounts {
            Amounts::Ones => None,
            Amounts::Frequencies(column) | Amounts::Weights(column) => Some(column),
        };
        [self.truth, self.prediction].into_iter().chain(amounts).chain(self.keys)
    }

    pub fn rows(&self) -> usize {
        self.truth.rows()
    }

    /// Log odds are computed, so they have more digits than the logits that they come from.
    pub fn has_single_precision_scores(&self) -> bool {
        self.prediction.is_single_precision() && self.rules.scores != Scores::Logits
    }

    pub fn is_foreign(&self) -> bool {
        self.columns().any(Column::is_foreign)
    }

    /// The time a row takes, as bytes of plain memory, with `kernel_bytes` for counting it.
    pub fn row_bytes(&self, kernel_bytes: usize) -> usize {
        self.columns().map(Column::row_bytes).sum::<usize>() + kernel_bytes
    }

    pub(crate) fn plan(&self, kernel_bytes: usize, output: Output) -> Result<Plan> {
        if self.columns().any(|column| column.rows() != self.rows()) {
            return Err(Error::Malformed("the inputs differ in length"));
        }
        let output = match (output, self.amounts) {
            (Output::Table, Amounts::Weights(_)) => Output::WeightedTable,
            _ => output,
        };
        Ok(match self.is_foreign() {
            true => Plan::serial(self.rows()),
            false => Plan::new(self.rows(), self.row_bytes(kernel_bytes), output),
        })
    }
}
