//! Shortens rows that come in runs, as the pixels of a mask do, to one row for each run.

use std::ops::Range;

use super::Numbers;
use crate::base::cpu::{AHEAD, prefetch_ahead, vectorised};
use crate::base::error::{Error, Result};
use crate::base::number::Kind;
use crate::column::{Column, Source, Strided, Validity};
use crate::scan::{Amounts, Inputs};

/// Runs that are shorter than this on average are quicker to count row by row.
const SHORTEST: usize = 20;
const STRETCH: usize = 1024;
/// This bounds the memory, however many rows there are.
const RUNS_A_BATCH: usize = 4 << 10;

/// Calls a function that takes the width of the items as a constant.
macro_rules! with_width {
    ($kind:expr, $function:ident($($argument:expr),*)) => {
        match $kind.width() {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            4 => $function::<4>($($argument),*),
            _ => $function::<8>($($argument),*),
        }
    };
}

pub struct Runs<'a> {
    inputs: &'a Inputs<'a>,
    sides: [Numbers<'a>; 2],
}

impl<'a> Runs<'a> {
    /// `None` unless the inputs are two long, contiguous arrays of numbers that begin with runs.
    pub fn new(inputs: &'a Inputs) -> Option<Self> {
        let Inputs { truth, prediction, amounts: Amounts::Ones, keys: [], .. } = inputs else {
            return None;
        };
        if truth.rows() < 32 * STRETCH || truth.rows() != prediction.rows() {
            return None;
        }
        let runs = Self { inputs, sides: [Numbers::of(truth)?, Numbers::of(prediction)?] };
        let ends = runs.ends(0..STRETCH).into_iter().map(|word| word.count_ones() as usize);
        (ends.sum::<usize>() <= STRETCH / SHORTEST).then_some(runs)
    }

    /// Visits batches of runs, whose lengths are their frequencies. Fails if they are too short.
    pub fn each(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(&Inputs) -> Result<()>,
    ) -> Result<()> {
        let (mut values, mut lengths) = ([Vec::new(), Vec::new()], Vec::new());
        let (mut room, mut start, mut runs) = ([0; STRETCH + 2], rows.start, 0);
        for first in rows.clone().step_by(STRETCH) {
            let end = rows.end.min(first + STRETCH);
            let lasts = set_bits(self.ends(first..end), first, &mut room);
            runs += lasts.len();
            if runs > STRETCH + (end - rows.start) / SHORTEST {
                return Err(Error::PartsDisagree);
            }
            let length = |&last: &usize| last + 1 - std::mem::replace(&mut start, last + 1);
            lengths.extend(lasts.iter().map(length).map(|rows| rows as u64));
            for (Numbers { kind, bytes, .. }, values) in self.sides.into_iter().zip(&mut values) {
                with_width!(kind, gather(bytes, lasts, values));
            }
            if end == rows.end || lengths.len() >= RUNS_A_BATCH {
                let side = |at: usize| column(Numbers { bytes: &values[at], ..self.sides[at] });
                let bytes = bytemuck::cast_slice(&lengths);
                let frequencies = column(Numbers { kind: Kind::U64, swapped: false, bytes })?;
                let (truth, prediction) = (&side(0)?, &side(1)?);
                let amounts = Amounts::Frequencies(&frequencies);
                visit(&Inputs { truth, prediction, amounts, keys: &[], rules: self.inputs.rules })?;
                values.iter_mut().for_each(Vec::clear);
                lengths.clear();
            }
        }
        Ok(())
    }

    /// A bit for each row, which is set for the last row and for each that differs from the next.
    fn ends(&self, rows: Range<usize>) -> [u64; STRETCH / 64] {
        let mut ends = [0; STRETCH];
        for Numbers { kind, bytes, .. } in self.sides {
            let bytes = &bytes[rows.start * kind.width()..rows.end * kind.width()];
            prefetch_ahead(bytes, AHEAD);
            vectorised!(with_width!(kind, mark_changes(bytes, &mut ends)));
        }
        ends[rows.len() - 1] = 1;
        // The product gathers the lowest bit of each of eight bytes in the top one.
        let bits =
            |bytes| (u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        let packed: [u8; STRETCH / 8] = std::array::from_fn(|at| bits(ends.as_chunks().0[at]));
        std::array::from_fn(|at| u64::from_le_bytes(packed.as_chunks().0[at]))
    }
}

fn gather<const WIDTH: usize>(bytes: &[u8], rows: &[usize], out: &mut Vec<u8>) {
    out.extend(rows.iter().flat_map(|&row| bytes.as_chunks::<WIDTH>().0[row]));
}

/// Lists the positions of the set bits, counted from `first`.
fn set_bits(words: [u64; STRETCH / 64], first: usize, room: &mut [usize]) -> &[usize] {
    let mut len = 0;
    for (start, mut word) in (first..).step_by(64).zip(words) {
        // Few words have more than two, so the first two are written without a branch.
        loop {
            for _ in 0..2 {
                room[len] = start + word.trailing_zeros() as usize;
                (len, word) = (len + usize::from(word != 0), word & word.wrapping_sub(1));
            }
            if word == 0 {
                break;
            }
        }
    }
    &room[..len]
}

fn column(Numbers { kind, swapped, bytes }: Numbers) -> Result<Column> {
    let (mut column, items) = (Column::default(), Strided::contiguous(bytes, kind.width()));
    column.push(
        bytes.len() / kind.width(),
        Source::Numbers { kind, swapped, items },
        Validity::All,
    )?;
    Ok(column)
}

#[inline(always)]
fn mark_changes<const WIDTH: usize>(bytes: &[u8], ends: &mut [u8]) {
    let items = bytes.as_chunks::<WIDTH>().0;
    for ((end, own), next) in ends.iter_mut().zip(items).zip(&items[1..]) {
        *end |= u8::from(own != next);
    }
}
