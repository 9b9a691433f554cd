//! Why a count stopped. These carry facts only; the Python layer words the messages.

use crate::base::label::Label;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    Fault(Box<Fault>),
    /// Two parts of the input each hold another negative label. A single pass finds the row.
    PartsDisagree,
    /// Buffers that contradict their own description.
    Malformed(&'static str),
    OutOfMemory,
    /// The cells add up to more than their type leaves room for.
    TooManyRows(u128),
    TooMuchWeight,
    /// Raised by the owner of a [`crate::column::Foreign`] column.
    Foreign(Box<dyn std::error::Error + Send + Sync>),
}

/// The first row that breaks a rule.
#[derive(Debug, PartialEq)]
pub struct Fault {
    /// The input's position: the truth, the prediction, the amounts, and then each key.
    pub input: usize,
    pub row: usize,
    pub value: Label,
    /// The negative label that was given, or met before this row.
    pub negative: Option<Label>,
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

impl From<hashbrown::TryReserveError> for Error {
    fn from(_: hashbrown::TryReserveError) -> Self {
        Self::OutOfMemory
    }
}
