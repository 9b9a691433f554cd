//! Short cuts for the commonest call: contiguous zeros and ones, against the like or against
//! floats. Each counts and checks in one loop, and gives up at any other value; the table then
//! finds the row.

mod bits;
mod labels;
mod scores;

pub use labels::Labels;

use crate::accumulator::Cells;
use crate::axis::Predicts;
use crate::base::number::{Kind, Real};
use crate::column::{Column, Source};
use crate::scan::{Amounts, Inputs};

/// Contiguous numbers.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    pub kind: Kind,
    pub swapped: bool,
    pub bytes: &'a [u8],
}

impl<'a> Numbers<'a> {
    fn of(column: &Column<'a>) -> Option<Self> {
        let &Source::Numbers { kind, swapped, ref items } = column.whole()? else { return None };
        Some(Self { kind, swapped, bytes: items.in_place(0..column.rows())? })
    }
}

/// `None` unless the predictions are two classes, or scores with one threshold.
pub fn only_threshold(predicts: &Predicts) -> Option<Option<f64>> {
    match predicts {
        Predicts::TwoClasses => Some(None),
        Predicts::Thresholds(only) if only.len() == 1 => Some(Some(only[0])),
        _ => None,
    }
}

pub fn four_cells(predicts: &Predicts, inputs: &Inputs) -> Option<Cells<i64>> {
    let threshold = only_threshold(predicts)?;
    let Inputs { truth, prediction, amounts: Amounts::Ones, keys: [], rules } = inputs else {
        return None;
    };
    if !rules.are_zero_and_one() || truth.rows() != prediction.rows() {
        return None;
    }
    match (truth.whole()?, prediction.whole()?, threshold) {
        (Source::Bits(left), Source::Bits(right), None) => bits::count(left, right, truth.rows()),
        _ => count(Numbers::of(truth)?, Numbers::of(prediction)?, threshold),
    }
}

#[inline]
pub fn count(truth: Numbers, prediction: Numbers, threshold: Option<f64>) -> Option<Cells<i64>> {
    fn scored<F: Real>(truth: Numbers, scores: &[u8], threshold: f64) -> Option<Cells<i64>> {
        use bytemuck::try_cast_slice as cast;
        let scores: &[F] = cast(scores).ok()?;
        match truth.kind.width() {
            1 => scores::count(truth.bytes, scores, threshold),
            8 => scores::count::<u64, F>(cast(truth.bytes).ok()?, scores, threshold),
            _ => None,
        }
    }
    match (threshold, prediction.kind) {
        (None, _) => Labels::new(truth, prediction)?.count(),
        _ if truth.kind.is_float() || truth.swapped || prediction.swapped => None,
        (Some(threshold), Kind::F32) => scored::<f32>(truth, prediction.bytes, threshold),
        (Some(threshold), Kind::F64) => scored::<f64>(truth, prediction.bytes, threshold),
        _ => None,
    }
}
