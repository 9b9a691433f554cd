//! Reads a score for each class as that many columns of two classes.

use std::ops::Range;

use super::{Codes, Predicts, Softmax};
use crate::accumulator::Accumulator;
use crate::base::error::{Error, Fault, Result};
use crate::base::number::Real;
use crate::column::{Score, Tiles};
use crate::scan::marks::POSITIVE;
use crate::scan::{Findings, Inputs, Scan, Scores};

/// Few enough that the next class's scores are still in cache.
const ROWS: usize = 256;

/// Some rows of one class against the rest.
pub struct OfClass<'b, F, A: Accumulator> {
    pub class: usize,
    pub scores: &'b [F],
    pub truth: &'b [u8],
    pub amounts: &'b [A::Amount],
    pub skipped: &'b [u8],
}

/// Visits some rows of one class at a time.
///
/// The rows are checked whole, so one that is missing is so for every class.
pub fn each_class<F: Real + Score, A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    rows: Range<usize>,
    mut visit: impl FnMut(OfClass<F, A>) -> Result<()>,
) -> Result<Findings> {
    let [mut truth, mut prediction] = predicts.axes(inputs)?;
    let mut tiles = Tiles::<F>::new(inputs.prediction.matrix(truth.end())?);
    let (mut start, mut scan) = (rows.start, Scan::new(inputs, rows));
    let (mut scores, mut flags, mut softmax) =
        ([F::default(); ROWS], [0; ROWS], Softmax::default());
    while scan.advance(&mut *truth, &mut *prediction)? {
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
                visit(OfClass { class, scores, truth, amounts, skipped })?;
            }
        }
        start += done;
    }
    Ok(scan.findings())
}

fn check_shares<F: Real>(scores: &[F], skipped: &[u8], first_row: usize) -> Result<()> {
    let is_outside = |&(at, score): &(usize, &F)| {
        !Scores::Shares.range().contains(&score.to_f64()) && skipped.get(at) != Some(&1)
    };
    let Some((at, score)) = scores.iter().enumerate().find(is_outside) else { return Ok(()) };
    let (row, value) = (first_row + at, score.label());
    Err(Error::Fault(Box::new(Fault { input: 1, row, value, negative: None })))
}
