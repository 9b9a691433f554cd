//! Counts each pair of a true and a predicted label, finding the labels on the way.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::label::{Label, Labels, NO_LABEL};
use crate::mass::Mass;
use crate::memory;
use crate::pairs::Pairs;
use crate::plain::Cells;
use crate::scan::{Codes, Inputs, Scan};
use crate::threads::Output;

/// The cost of counting a row, as the bytes of plain memory that take as long.
pub const ROW_BYTES: usize = 16;

/// The occupied cells of a confusion matrix.
pub struct Confusion<M> {
    /// The labels that occur, sorted.
    pub labels: Vec<Label>,
    /// Positions in `labels` of the truth and the prediction, and their mass. In no set order.
    pub pairs: Vec<(u32, u32, M)>,
}

struct Part<M> {
    truth: Labels,
    predicted: Labels,
    pairs: Pairs<M>,
}

pub fn count<M: Mass>(inputs: &Inputs) -> Result<Confusion<M>> {
    let plan = inputs.plan(ROW_BYTES, Output::Table)?;
    plan.fold(|rows| Part::count(inputs, rows), Part::merge)?.finish()
}

impl<M: Mass> Part<M> {
    fn count(inputs: &Inputs, rows: Range<usize>) -> Result<Self> {
        let mut pairs = Pairs::new(rows.len());
        let (truth, prediction) = (Codes::classes(inputs.truth), Codes::classes(inputs.prediction));
        let mut scan = Scan::new(inputs, rows, truth, prediction);
        while scan.advance()? {
            scan.truth.discard(&scan.skipped);
            scan.prediction.discard(&scan.skipped);
            pairs.reserve(scan.truth.end(), scan.prediction.end())?;
            pairs.add_rows(scan.truth.codes(), scan.prediction.codes(), scan.weights())?;
        }
        Ok(Self {
            truth: scan.truth.into_labels(),
            predicted: scan.prediction.into_labels(),
            pairs,
        })
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        let rows = self.truth.absorb(other.truth)?;
        let columns = self.predicted.absorb(other.predicted)?;
        self.pairs.reserve(self.truth.end(), self.predicted.end())?;
        other.pairs.try_each(|row, column, mass| {
            self.pairs.add(rows[row as usize], columns[column as usize], mass)
        })
    }

    /// Puts both sides on one sorted list of the labels that have rows.
    fn finish(self) -> Result<Confusion<M>> {
        let mut labels = self.truth;
        let columns = labels.absorb(self.predicted)?;
        let mut pairs = Vec::new();
        let mut positions: Vec<u32> = memory::zeroed(labels.end())?;
        self.pairs.try_each(|row, column, mass| {
            let column = columns[column as usize];
            if row == NO_LABEL {
                return Ok(());
            }
            positions[row as usize] = 1;
            positions[column as usize] = 1;
            memory::push(&mut pairs, (row, column, mass))
        })?;
        let mut codes =
            memory::collect((0..).zip(&positions).filter(|used| *used.1 != 0).map(|used| used.0))?;
        codes.sort_unstable_by(|&left, &right| labels.get(left).order(labels.get(right)));
        let mut sorted = memory::with_capacity(codes.len())?;
        for (position, code) in (0..).zip(codes) {
            positions[code as usize] = position;
            sorted.push(labels.get(code).try_clone()?);
        }
        for (row, column, _) in &mut pairs {
            (*row, *column) = (positions[*row as usize], positions[*column as usize]);
        }
        Ok(Confusion { labels: sorted, pairs })
    }
}

/// The four cells of each class against the rest.
pub fn per_class<M: Mass>(
    classes: usize,
    pairs: impl Iterator<Item = (usize, usize, M)>,
) -> Result<Vec<Cells<M>>> {
    let mut cells: Vec<Cells<M>> = memory::zeroed(classes)?;
    let mut total = M::default();
    for (truth, predicted, mass) in pairs {
        if truth.max(predicted) >= classes {
            return Err(Error::Malformed("a pair lies outside its matrix"));
        }
        total.add(mass);
        if truth == predicted {
            cells[truth][3].add(mass);
        } else {
            cells[truth][2].add(mass);
            cells[predicted][1].add(mass);
        }
    }
    for [tn, fp, fn_, tp] in &mut cells {
        *tn = total.without(*tp).without(*fn_).without(*fp);
    }
    Ok(cells)
}
