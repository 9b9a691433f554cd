//! Counts scores into the bins that they choose, and converts between such bins and curves.

use std::ops::Range;

use super::bins::{MOST_BINS, Span, coarsen, key};
use super::sketch::{Binned, Sketch};
use super::{Curves, Point};
use crate::accumulator::{Accumulator, whole_total};
use crate::axis::{Met, OfClass, Predicts, each_score};
use crate::base::error::Result;
use crate::base::label::DROPPED;
use crate::base::memory;
use crate::base::number::Real;
use crate::base::threads::Output;
use crate::ranking::{Batch, Ranked};
use crate::scan::Inputs;
use crate::table::{Filled, Occupied};

/// With `is_exact`, no two scores share a bin.
pub fn fill<A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    is_exact: bool,
) -> Result<Filled<Binned<A>>> {
    let count = match inputs.has_single_precision_scores() {
        true => count::<f32, A>,
        false => count::<f64, A>,
    };
    let (mut sketches, met) = inputs.plan(predicts.row_bytes(), Output::Table)?.fold(
        |rows| count(predicts, inputs, rows, is_exact),
        |(sketches, met), (others, later)| {
            let codes = met.merge(later)?;
            grow(sketches, met.end(), is_exact)?;
            let mut moved = others.into_iter().zip(codes);
            moved.try_for_each(|(other, code)| sketches[code as usize].add_all(&other))
        },
    )?;
    whole_total(met.findings.repeats)?;
    let (negative, (groups, positions)) = (met.findings.negative.clone(), met.sorted()?);
    let mut order = memory::collect(positions.into_iter().zip(0..sketches.len()))?;
    order.sort_unstable();
    let mut cells = Vec::new();
    for (group, code) in order.into_iter().filter(|&(group, _)| group != DROPPED) {
        std::mem::take(&mut sketches[code]).append_to(group, &mut cells)?;
    }
    let curves = groups.groups().max(if inputs.keys.is_empty() { sketches.len() } else { 0 });
    let cells = Occupied::sorted([curves, 2, MOST_BINS], cells);
    Ok(Filled { cells, groups, classes: None, negative })
}

fn grow<A: Accumulator>(sketches: &mut Vec<Sketch<A>>, len: usize, is_exact: bool) -> Result<()> {
    memory::reserve(sketches, len.saturating_sub(sketches.len()))?;
    sketches.resize_with(len.max(sketches.len()), || Sketch::new(is_exact));
    Ok(())
}

fn count<F: Real, A: Accumulator>(
    predicts: &Predicts,
    inputs: &Inputs,
    rows: Range<usize>,
    is_exact: bool,
) -> Result<(Vec<Sketch<A>>, Met)> {
    let (mut sketches, mut batch) = (Vec::new(), Batch::default());
    let met = each_score::<F, A>(predicts, inputs, rows, |block, codes, end| {
        grow(&mut sketches, end, is_exact)?;
        if codes.is_empty() {
            let only = &mut sketches[block.class];
            only.make_room(block.scores.len())?;
            block.batches().for_each(|(_, rows)| only.add_rows(rows, &mut batch));
            return Ok(());
        }
        let OfClass { scores, truth, amounts, skipped, .. } = block;
        for row in (0..codes.len()).filter(|&row| skipped.get(row).is_none_or(|&is| is == 0)) {
            let sketch = &mut sketches[codes[row] as usize];
            sketch.make_room(1)?;
            sketch.add_row(scores[row].to_f64(), truth[row], amounts[row]);
        }
        Ok(())
    })?;
    grow(&mut sketches, met.end(), is_exact)?;
    Ok((sketches, met))
}

impl<V: Copy> Span for Point<V> {
    fn ends(&self) -> [u64; 2] {
        [self.threshold, self.highest].map(key)
    }

    /// The cells at the lower threshold count the rows of both already.
    fn join(&mut self, higher: Self) {
        self.highest = self.highest.max(higher.highest);
    }
}

impl<V: Ranked> Curves<V> {
    pub fn of_bins<A: Accumulator<Value = V>>(table: &Occupied<Binned<A>>) -> Result<Self> {
        // A bin that weighs nothing changes no cell, and so gets no point.
        Self::of_table(table, |cell| cell.rows, |_, cell| Some(cell.ends))
    }

    /// The reverse of [`Self::of_bins`].
    pub fn to_bins<A: Accumulator<Value = V>>(&self) -> Result<Occupied<Binned<A>>> {
        self.to_table(MOST_BINS, |at, point, rows| {
            let ends = point.map_or([0.0; 2], |point| [point.threshold, point.highest]);
            Ok((at, Binned { ends, rows: A::from_value(rows) }))
        })
    }

    /// Turns a sum of "auto" curves, whose bins overlap, into the curves of all their rows.
    pub fn coarsened(mut self) -> Result<Self> {
        let (mut start, mut kept) = (0, 0);
        for end in &mut self.starts[1..] {
            let points = &mut self.points[start..*end];
            points.reverse();
            let len = coarsen(points, MOST_BINS)?;
            points[..len].reverse();
            self.points.copy_within(start..start + len, kept);
            (start, kept) = (*end, kept + len);
            *end = kept;
        }
        self.points.truncate(kept);
        self.points.shrink_to_fit();
        Ok(self)
    }
}
