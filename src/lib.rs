//! The counting kernels of fourfold. Only the `python` module knows about Python.
//!
//! A [`column::Column`] describes a caller's buffer, a [`scan`] checks it block by block, and
//! [`binary`], [`confusion`] and [`sweep`] count the blocks. [`plain`] and [`plain_scores`] are
//! short cuts for the commonest arrays.

pub mod allocator;
pub mod binary;
pub mod cell_sums;
pub mod column;
pub mod confusion;
pub mod cpu;
pub mod error;
pub mod label;
pub mod mass;
pub mod memory;
pub mod number;
mod pairs;
pub mod plain;
pub mod plain_scores;
#[cfg(feature = "python")]
mod python;
pub mod scan;
pub mod sweep;
pub mod tally;
pub mod threads;
mod words;
