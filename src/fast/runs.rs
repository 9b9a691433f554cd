//! Shortens rows that come in runs, as the pixels of a mask do, to one row for each run.

use std::ops::Range;

use super::Numbers;
use crate::base::cpu::{AHEAD, prefetch_ahead, vectorised};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Kind;
use crate::column::{Column, Source, Strided, Validity};
use crate::scan::{Amounts, Inputs};

/// Runs that are shorter than this on average are quicker to count row by row.
const SHORTEST: usize = 20;
const STRETCH: usize = 1024;
/// This bounds the memory, however many rows there are.
const RUNS_A_BATCH: usize = 16 << 10;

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
        let (mut lasts, mut start, mut runs) = (Vec::new(), rows.start, 0);
        for first in rows.clone().step_by(STRETCH) {
            let end = rows.end.min(first + STRETCH);
            let before = lasts.len();
            memory::reserve(&mut lasts, STRETCH)?;
            for (row, mut word) in (first..).step_by(8).zip(self.ends(first..end)) {
                while word != 0 {
                    lasts.push(row + word.trailing_zeros() as usize / 8);
                    word &= word - 1;
                }
            }
            runs += lasts.len() - before;
            if runs > STRETCH + (end - rows.start) / SHORTEST {
                return Err(Error::PartsDisagree);
            }
            if end == rows.end || lasts.len() >= RUNS_A_BATCH {
                self.visit_batch(start, &lasts, &mut visit)?;
                start = end;
                lasts.clear();
            }
        }
        Ok(())
    }

    /// A byte for each row, which is 1 for the last row and for each that differs from the next.
    fn ends(&self, rows: Range<usize>) -> [u64; STRETCH / 8] {
        let mut words = [0; STRETCH / 8];
        let ends: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        for Numbers { kind, bytes, .. } in self.sides {
            let bytes = &bytes[rows.start * kind.width()..rows.end * kind.width()];
            prefetch_ahead(bytes, AHEAD);
            match kind.width() {
                1 => vectorised!(mark_changes::<1>(bytes, ends)),
                2 => vectorised!(mark_changes::<2>(bytes, ends)),
                4 => vectorised!(mark_changes::<4>(bytes, ends)),
                _ => vectorised!(mark_changes::<8>(bytes, ends)),
            }
        }
        ends[rows.len() - 1] = 1;
        words.map(u64::from_le)
    }

    fn visit_batch(
        &self,
        mut start: usize,
        lasts: &[usize],
        visit: impl FnOnce(&Inputs) -> Result<()>,
    ) -> Result<()> {
        let length = |&last: &usize| last + 1 - std::mem::replace(&mut start, last + 1);
        let lengths = memory::collect(lasts.iter().map(length).map(|rows| rows as u64))?;
        let values = |Numbers { kind, bytes, .. }: Numbers| {
            let mut values = memory::with_capacity(lasts.len() * kind.width())?;
            let width = kind.width();
            lasts
                .iter()
                .for_each(|last| values.extend(bytes[last * width..][..width].iter().copied()));
            Result::Ok(values)
        };
        let [truth, prediction] = self.sides;
        let (truths, predictions) = (values(truth)?, values(prediction)?);
        let lengths =
            Numbers { kind: Kind::U64, swapped: false, bytes: bytemuck::cast_slice(&lengths) };
        visit(&Inputs {
            truth: &column(Numbers { bytes: &truths, ..truth })?,
            prediction: &column(Numbers { bytes: &predictions, ..prediction })?,
            amounts: Amounts::Frequencies(&column(lengths)?),
            keys: &[],
            rules: self.inputs.rules,
        })
    }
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
