//! Counts each pair of a true and a predicted label, finding the labels on the way.

use std::ops::Range;

use crate::column::{Column, Reader};
use crate::error::{Error, Result};
use crate::label::{Label, Labels, NO_LABEL};
use crate::mass::{Cells, Mass};
use crate::memory;
use crate::pairs::Pairs;
use crate::scan::{Codes, Inputs, Scan};
use crate::threads::{Output, Plan};

/// The cost of counting a row, as the bytes of plain memory that take as long.
pub const ROW_BYTES: usize = 16;

/// The occupied cells of a confusion matrix.
pub struct Confusion<M: Mass> {
    /// The labels that occur, sorted.
    pub labels: Vec<Label>,
    /// For each cell, in no set order: the positions of its labels, and its mass.
    pub truth: Vec<i64>,
    pub predicted: Vec<i64>,
    pub counts: Vec<M::Value>,
}

struct Part<M> {
    truth: Labels,
    predicted: Labels,
    pairs: Pairs<M>,
}

pub fn count<M: Mass>(inputs: &Inputs) -> Result<Confusion<M>> {
    let mut plan = inputs.plan(ROW_BYTES, Output::Table)?;
    if plan.is_split() && has_very_many_labels(inputs.truth)? {
        plan = Plan::serial(inputs.truth.rows());
    }
    plan.fold(|rows| Part::count(inputs, rows), Part::merge)?.finish()
}

/// Each thread would then find every label again, which costs more time and memory than it saves.
fn has_very_many_labels(column: &Column) -> Result<bool> {
    const SAMPLE: usize = 1024;
    let mut reader = Reader::new(column);
    reader.load_codes(0..reader.chunk_end(0).min(SAMPLE))?;
    // So few repeats take about 20,000 labels. Small numbers get codes without occurring.
    Ok(reader.labels().end() > SAMPLE - 25 && {
        reader.codes_mut().sort_unstable();
        reader.codes().chunk_by(u32::eq).count() > SAMPLE - 25
    })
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
        self.pairs.absorb(other.pairs, &rows, &columns)
    }

    /// Puts both sides on one sorted list of the labels that have rows.
    fn finish(self) -> Result<Confusion<M>> {
        let mut labels = self.truth;
        let columns = labels.absorb(self.predicted)?;
        let room = self.pairs.capacity();
        let (mut truth, mut predicted) =
            (memory::with_capacity(room)?, memory::with_capacity(room)?);
        let mut counts = memory::with_capacity(room)?;
        let mut occurs: Vec<bool> = memory::zeroed(labels.end())?;
        self.pairs.try_each(
            #[inline(always)]
            |row, column, mass| {
                if row != NO_LABEL {
                    let column = columns[column as usize];
                    (occurs[row as usize], occurs[column as usize]) = (true, true);
                    truth.push(i64::from(row) - 1);
                    predicted.push(i64::from(column) - 1);
                    counts.push(mass.value());
                }
                Ok(())
            },
        )?;
        let mut codes =
            memory::collect((1..labels.end() as u32).filter(|&code| occurs[code as usize]))?;
        codes.sort_unstable_by(|&left, &right| labels.get(left).order(labels.get(right)));
        // Class numbers from zero up are already in place.
        if !codes.iter().copied().eq(1..=codes.len() as u32) {
            let mut positions: Vec<i64> = memory::zeroed(labels.end())?;
            (0..).zip(&codes).for_each(|(position, &code)| positions[code as usize - 1] = position);
            truth.iter_mut().chain(&mut predicted).for_each(|at| *at = positions[*at as usize]);
        }
        let mut sorted = memory::with_capacity(codes.len())?;
        for code in codes {
            sorted.push(labels.get(code).try_clone()?);
        }
        truth.shrink_to_fit();
        predicted.shrink_to_fit();
        counts.shrink_to_fit();
        Ok(Confusion { labels: sorted, truth, predicted, counts })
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
