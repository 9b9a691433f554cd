//! Counts at many thresholds: at every distinct score, or on a grid.

mod area;
mod exact;
mod grid;
mod ladder;
mod sort;

pub use area::{Amount, Area};
pub use exact::Ranking;
pub use grid::{Grid, count_on_grid};

use crate::mass::{Cells, Mass};

/// The cost of placing a row among the thresholds, as the bytes of memory that take as long.
pub const ROW_BYTES: usize = 64;
/// Likewise, of walking past a row that is already ranked.
pub const WALK_BYTES: usize = 24;

/// The mass of the negative rows, and of the positive ones.
pub type ByClass<M> = [M; 2];

#[inline(always)]
fn cells<M: Mass>(flagged: ByClass<M>, totals: ByClass<M>) -> Cells<M> {
    [totals[0].without(flagged[0]), flagged[0], totals[1].without(flagged[1]), flagged[1]]
}
