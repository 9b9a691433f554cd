//! Counts at given thresholds in one pass, with memory that follows the grid alone.

use std::ops::Range;

use super::ladder::Ladder;
use super::{ByClass, ROW_BYTES, cells};
use crate::error::Result;
use crate::label::Label;
use crate::mass::{Cells, Mass, add_each};
use crate::memory;
use crate::number::Real;
use crate::pairs::Pairs;
use crate::scan::{Classes, Inputs, POSITIVE, Reals, Scan, TwoClasses, merge_negatives, redirect};
use crate::threads::Output;

pub struct Grid<M> {
    /// The rows that each threshold is the first to flag, and last those that none flags.
    pub steps: Vec<ByClass<M>>,
    pub negative: Option<Label>,
}

impl<M: Mass> Grid<M> {
    /// The cells at each threshold, and last with every row flagged.
    pub fn cells(&self) -> impl Iterator<Item = Cells<M>> + Clone {
        let mut totals = ByClass::default();
        self.steps.iter().for_each(|&step| add_each(&mut totals, step));
        let mut flagged = ByClass::default();
        self.steps.iter().map(move |&step| {
            add_each(&mut flagged, step);
            cells(flagged, totals)
        })
    }
}

/// The thresholds descend, and are already rounded to the scores' type.
pub fn count_on_grid<M: Mass>(inputs: &Inputs, thresholds: &[f64]) -> Result<Grid<M>> {
    match inputs.prediction.is_single_precision() {
        true => count::<f32, M>(inputs, thresholds),
        false => count::<f64, M>(inputs, thresholds),
    }
}

fn count<F: Real, M: Mass>(inputs: &Inputs, thresholds: &[f64]) -> Result<Grid<M>> {
    let ladder = Ladder::new(thresholds.iter().map(|&threshold| F::from_f64(threshold)))?;
    let discarded = thresholds.len() + 1;
    let count_part = |rows: Range<usize>| {
        let mut pairs = Pairs::<M>::new(rows.len());
        pairs.reserve(discarded + 1, 2)?;
        let (truth, scores) = (Classes::new(inputs.truth), Reals::scores(inputs.prediction));
        let mut scan = Scan::new(inputs, rows, truth, scores);
        let (mut places, mut classes) = (Vec::new(), Vec::new());
        while scan.advance()? {
            ladder.place(scan.prediction.values(), &mut places);
            redirect(&mut places, &scan.skipped, discarded as u32);
            classes.clear();
            classes.extend(scan.truth.flags().iter().map(|flags| flags & POSITIVE));
            pairs.add_rows(&places, &classes, scan.weights())?;
        }
        Ok((pairs, scan.rules.negative))
    };
    let plan = inputs.plan(ROW_BYTES, Output::Table)?;
    let (pairs, negative) = plan.fold(count_part, |(pairs, negative), other| {
        other.0.try_each(|place, class, mass| pairs.add(place, class, mass))?;
        merge_negatives(negative, other.1)
    })?;
    let mut steps: Vec<ByClass<M>> = memory::zeroed(discarded + 1)?;
    pairs.try_each(|place, class, mass| {
        steps[place as usize][class as usize] = mass;
        Ok(())
    })?;
    steps.pop();
    Ok(Grid { steps, negative })
}
