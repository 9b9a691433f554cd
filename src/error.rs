//! Why a count stopped. These carry facts only; the Python layer words the messages.

use crate::label::Label;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    Fault(Box<Fault>),
    /// Two parts of the input each hold another negative label. A single pass finds the row.
    PartsDisagree,
    /// Buffers that contradict their own description.
    Malformed(&'static str),
    OutOfMemory,
    /// Raised by the owner of a [`crate::column::Foreign`] column.
    Foreign(Box<dyn std::error::Error + Send + Sync>),
}

/// The first row that breaks a rule.
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub argument: Argument,
    pub row: usize,
    pub value: Label,
    /// The negative label that was given, or met before this row.
    pub negative: Option<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Truth,
    Prediction,
    Weights,
    Groups,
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
