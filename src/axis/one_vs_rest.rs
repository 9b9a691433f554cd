//! Reads scores as columns of two classes: one column, or one for each class against the rest.

use std::ops::Range;

use super::{Codes, Met, Predicts, Softmax, TwoClasses};
use crate::accumulator::Accumulator;
use crate::base::error::{Error, Fault, Result};
use crate::base::number::Real;
use crate::column::Tiles;
use crate::scan::marks::POSITIVE;
use crate::scan::{Inputs, Reals, Scan, Scores};

/// This many rows at a time stay in the first cache between the passes over them.
const ROWS: usize = 256;

/// Some rows of one class against the rest.
pub struct OfClass<'b, F, A: Accumulator> {
    pub class: usize,
    pub scores: &'b [F],
    pub truth: &'b [u8],
    pub amounts: &'b [A::Amount],
    pub skipped: &'b [u8],
}

impl<F, A: Accumulator> OfClass<'_, F, A> {
    /// The same rows, a few at a time, with their positions.
    pub fn batches(&self) -> impl Iterator<Item = (Range<usize>, Self)> {
        (0..).step_by(ROWS).zip(self.scores.chunks(ROWS)).map(|(first, scores)| {
            let rows = first..first + scores.len();
            let (truth, amounts) = (&self.truth[rows.clone()], &self.amounts[rows.clone()]);
            let skipped = self.skipped.get(rows.clone()).unwrap_or_default();
            (rows, Self { class: self.class, scores, truth, amounts, skipped })
        })
    }
}

/// Does what [`each_class`] does, and also takes a single column of scores, as the class 0.
pub fn each_score<F: Real, A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    rows: Range<usize>,
    mut visit: impl FnMut(OfClass<F, A>, &[u32], usize) -> Result<()>,
) -> Result<Met> {
    if let Predicts::OneVsRest(..) = predicts {
        return each_class(predicts, inputs, rows, visit);
    }
    let (mut truth, mut given) = (TwoClasses::new(inputs.truth), Reals::scores(inputs.prediction));
    let (mut scan, mut met) = (Scan::new(inputs, rows), Met::new(None));
    while scan.advance(&mut truth, &mut given)? {
        let (scores, truth, amounts) = (given.values(), truth.flags(), A::amounts(&scan));
        let (codes, end) = met.load(&scan)?;
        visit(OfClass { class: 0, scores, truth, amounts, skipped: &scan.skipped }, codes, end)?;
    }
    met.ended(scan)
}

/// Visits some rows of one class at a time, with the code of each row's curve and one more than the
/// highest so far. Without keys there are no codes, and the curve is the class.
///
/// The rows are checked whole, so one that is missing is so for every class.
pub fn each_class<F: Real, A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    rows: Range<usize>,
    mut visit: impl FnMut(OfClass<F, A>, &[u32], usize) -> Result<()>,
) -> Result<Met> {
    let [mut truth, mut prediction] = predicts.axes(inputs)?;
    let mut tiles = Tiles::<F>::new(inputs.prediction.matrix(truth.end())?);
    let (mut start, mut scan) = (rows.start, Scan::new(inputs, rows));
    let (mut scores, mut flags, mut softmax) =
        ([F::default(); ROWS], [0; ROWS], Softmax::default());
    let (mut met, mut curves) = (Met::new(Some(truth.end())), Vec::new());
    while scan.advance(&mut *truth, &mut *prediction)? {
        let (groups, end) = met.load(&scan)?;
        let (Codes::Numbers(codes), mut done) = (truth.codes(), 0) else { break };
        while done < codes.len() {
            let tile = tiles.first_of(start + done..start + codes.len().min(done + ROWS))?;
            let part = done..done + tile.rows;
            done = part.end;
            let amounts = &A::amounts(&scan)[part.clone()];
            let skipped = scan.skipped.get(part.clone()).unwrap_or_default();
            let (scores, truth) = (&mut scores[..tile.rows], &mut flags[..tile.rows]);
            if inputs.rules.scores == Scores::Logits {
                softmax.load(tile);
            }
            for class in 0..tile.classes {
                (0..).zip(&mut *scores).for_each(|(row, score)| *score = tile.get(row, class));
                match inputs.rules.scores {
                    Scores::Logits => softmax.convert(scores),
                    Scores::Shares => check_shares(scores, skipped, start + part.start)?,
                    _ => {}
                }
                for (flag, &code) in truth.iter_mut().zip(&codes[part.clone()]) {
                    *flag = u8::from(code == class as u32) * POSITIVE;
                }
                let groups = groups.get(part.clone()).unwrap_or_default().iter();
                curves.clear();
                curves.extend(groups.map(|group| group * tile.classes as u32 + class as u32));
                visit(OfClass { class, scores, truth, amounts, skipped }, &curves, end)?;
            }
        }
        start += done;
    }
    met.ended(scan)
}

fn check_shares<F: Real>(scores: &[F], skipped: &[u8], first_row: usize) -> Result<()> {
    let is_outside = |&(at, score): &(usize, &F)| {
        !Scores::Shares.range().contains(&score.to_f64()) && skipped.get(at) != Some(&1)
    };
    let Some((at, score)) = scores.iter().enumerate().find(is_outside) else { return Ok(()) };
    let (row, value) = (first_row + at, score.label());
    Err(Error::Fault(Box::new(Fault { input: 1, row, value, negative: None })))
}
