//! What every layer uses.

pub mod cpu;
pub mod elementary;
pub mod error;
pub mod label;
pub mod memory;
pub mod number;
pub mod threads;
pub(crate) mod words;
