//! The counting engine of fourfold, in layers. Each uses only those before it.
//!
//! 0. [`base`] has labels, numbers, memory and threads. A [`column`] describes a caller's buffer.
//! 1. A [`scan`] checks the columns a block at a time. An [`axis`] gives each row a code, and an
//!    [`accumulator`] is what a cell holds.
//! 2. A [`table`] is axes times an accumulator. A [`ranking`] keeps every score instead, and
//!    [`fast`] has kernels for the commonest arrays. Sweeps of either kind end as [`curves`].
//! 3. A [`tally`] keeps a table for each group and each step of time.
//! 4. `python` is the binding, and the only code that knows Python.

pub mod accumulator;
pub mod axis;
pub mod base;
pub mod column;
pub mod curves;
pub mod fast;
#[cfg(feature = "python")]
mod python;
pub mod ranking;
pub mod scan;
pub mod table;
pub mod tally;
