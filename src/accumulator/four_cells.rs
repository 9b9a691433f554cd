//! Sums one block of rows by their cell, in vector form.

use super::{Accumulator, Cells, Sum};
use crate::base::cpu::prefetch;
use crate::base::words::{STRETCH, from_margins, padded, sum_bytes};
use crate::scan::BLOCK;

/// The cell of a row that is not counted.
pub const SKIPPED: u8 = 4;

#[inline(always)]
pub fn count_cells(cells: &[u8]) -> Cells<i64> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let (words, rest) = cells.as_chunks();
    // The rows that are skipped, positive, predicted positive, and both.
    let mut sums = [0; 4];
    for words in words.chunks(STRETCH).chain([&[padded(rest)][..]]) {
        let mut bytes = [0; 4];
        for &word in words {
            let word = u64::from_ne_bytes(word);
            bytes[0] += word >> 2 & EACH_BYTE;
            bytes[1] += word >> 1 & EACH_BYTE;
            bytes[2] += word & EACH_BYTE;
            bytes[3] += word >> 1 & word & EACH_BYTE;
        }
        for (sum, bytes) in sums.iter_mut().zip(bytes) {
            *sum += sum_bytes(bytes);
        }
    }
    from_margins([sums[1], sums[2], sums[3]], cells.len() - sums[0] as usize)
}

/// Splits each weight into a coarse part, whose sums are exact, and a small remainder.
///
/// This keeps the accuracy of [`Sum`] without its chain of dependent additions.
#[inline(always)]
pub fn sum_weights(cells: &[u8], weights: &[f64]) -> Cells<Sum> {
    // Each cell has copies, so that a run of rows in one cell does not wait on its own last store.
    const LANES: usize = 8;
    let beyond_sum = near_heaviest(cells, weights) * (4 * BLOCK) as f64;
    let shift = if beyond_sum < f64::MAX / 2.0 { beyond_sum } else { 0.0 };
    let mut parts = [[[0.0; 2]; 8]; LANES];
    let mut add = |lane: usize, cell: u8, weight: f64| {
        let coarse = (weight + shift) - shift;
        let part = &mut parts[lane][usize::from(cell % 8)];
        *part = [part[0] + coarse, part[1] + (weight - coarse)];
    };
    let (cell_vectors, last_cells) = cells.as_chunks::<LANES>();
    let (weight_vectors, last_weights) = weights.as_chunks::<LANES>();
    for (cells, weights) in cell_vectors.iter().zip(weight_vectors) {
        // This block is in cache, so the memory is free to bring in the next.
        prefetch(weights.as_ptr().wrapping_add(BLOCK));
        for lane in 0..LANES {
            add(lane, cells[lane], weights[lane]);
        }
    }
    last_cells.iter().zip(last_weights).for_each(|(&cell, &weight)| add(0, cell, weight));
    let mut sums = Cells::<Sum>::default();
    for lane in parts {
        for (sum, [coarse, fine]) in sums.iter_mut().zip(lane) {
            sum.add_row(coarse);
            sum.add_row(fine);
        }
    }
    sums
}

/// The heaviest counted weight, to its first 20 bits.
#[inline(always)]
fn near_heaviest(cells: &[u8], weights: &[f64]) -> f64 {
    // The bits of floats order as the floats do, and the sign of -0.0 puts it last.
    let high_bits = cells.iter().zip(weights).fold(0, |heaviest, (&cell, weight)| {
        heaviest.max((weight.to_bits() >> 32) as i32 & -i32::from(cell != SKIPPED))
    });
    f64::from_bits((high_bits as u64) << 32)
}
