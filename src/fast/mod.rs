//! Kernels for the commonest call: contiguous zeros and ones, against the like or against floats.
//! Each counts and checks in one loop, and gives up at any other value; the scan then applies the
//! rules. A [`Few`] rows may be of any type.

mod bits;
mod few;
mod labels;
mod runs;
mod scores;

pub use few::Few;
pub use labels::Labels;
pub use runs::Runs;

use crate::accumulator::Cells;
use crate::axis::Predicts;
use crate::base::number::Kind;
use crate::column::{Column, Source};
use crate::scan::{Amounts, Inputs};

/// Numbers of one type that lie side by side in memory.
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

/// Evaluates `$body` for bytes or 64-bit integers against floats. Other types give `None`.
macro_rules! with_scores {
    (|$truth:ident, $scores:ident| $body:expr) => {
        with_scores!($truth, $scores, $body, 1 F32: u8 f32, 1 F64: u8 f64, 8 F32: u64 f32, 8 F64: u64 f64)
    };
    ($truth:ident, $scores:ident, $body:expr, $($width:literal $kind:ident: $t:ident $f:ident),+) => {
        match ($truth.kind.width(), $scores.kind) {
            _ if $truth.kind.is_float() || $truth.swapped || $scores.swapped => None,
            $(($width, Kind::$kind) => {
                let $truth: &[$t] = bytemuck::try_cast_slice($truth.bytes).ok()?;
                let $scores: &[$f] = bytemuck::try_cast_slice($scores.bytes).ok()?;
                $body
            })+
            _ => None,
        }
    };
}

#[inline]
pub fn count(truth: Numbers, prediction: Numbers, threshold: Option<f64>) -> Option<Cells<i64>> {
    match threshold {
        None => Labels::new(truth, prediction)?.count(),
        Some(at) => with_scores!(|truth, prediction| scores::count(truth, prediction, at)),
    }
}

pub fn cells_of_columns(
    predicts: &Predicts,
    inputs: &Inputs,
    columns: usize,
) -> Option<Vec<Cells<i64>>> {
    let thresholds = match predicts {
        Predicts::TwoClasses => &[][..],
        Predicts::Thresholds(each) => each,
        _ => return None,
    };
    let Inputs { truth, prediction, amounts: Amounts::Ones, rules, .. } = inputs else {
        return None;
    };
    let is_plain = rules.are_zero_and_one() && truth.rows() == prediction.rows();
    let truth = Numbers::of(truth).filter(|_| is_plain && rules.negative.is_some())?;
    count_columns(truth, Numbers::of(prediction)?, columns, thresholds)
}

/// The cells of each column of row-major matrices, given no threshold, one, or one for each.
pub fn count_columns(
    truth: Numbers,
    prediction: Numbers,
    columns: usize,
    thresholds: &[f64],
) -> Option<Vec<Cells<i64>>> {
    match thresholds.len() {
        0 => Labels::new(truth, prediction)?.count_columns(columns),
        len if len != 1 && len != columns => None,
        _ => with_scores!(|truth, prediction| {
            scores::count_columns(truth, prediction, columns, thresholds)
        }),
    }
}
