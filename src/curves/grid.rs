//! Converts between curves and the table of a grid, whose axes are the group, the truth and the bin.

use super::{Curve, Curves, Point};
use crate::accumulator::{Accumulator, ByClass, cells_at};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::ranking::Ranked;
use crate::table::Occupied;

impl<V: Ranked> Curves<V> {
    /// A bin holds the rows from its threshold up to the one before, and the last bin the rest.
    pub fn of_grid<A: Accumulator<Value = V>>(table: &Occupied<A>, grid: &[f64]) -> Result<Self> {
        table.total()?;
        let mut curves = Self::empty();
        memory::reserve(&mut curves.points, table.cells().len())?;
        for cells in table.groups() {
            let (negatives, positives) = cells.split_at(cells.partition_point(|c| c.0[1] == 0));
            let (mut left, mut totals) = ([negatives, positives], ByClass::<A>::default());
            cells.iter().for_each(|&([_, class, _], cell)| totals[class as usize % 2].add(cell));
            let mut flagged = ByClass::default();
            let mut before = cells_at(flagged, totals).map(A::value);
            loop {
                let next = left.map(|side| side.first().map_or(u32::MAX, |(index, _)| index[2]));
                let bin = next[0].min(next[1]);
                let Some(&threshold) = grid.get(bin as usize) else { break };
                for class in (0..2).filter(|&class| next[class] == bin) {
                    flagged[class].add(left[class][0].1);
                    left[class] = &left[class][1..];
                }
                let cells = cells_at(flagged, totals).map(A::value);
                if cells != std::mem::replace(&mut before, cells) {
                    curves.points.push(Point { threshold, cells });
                }
            }
            curves.end_group(totals.map(A::value))?;
        }
        Ok(curves)
    }

    /// The reverse of [`Self::of_grid`].
    pub fn to_grid(&self, grid: &[f64]) -> Result<Occupied<V>> {
        let mut cells = Vec::new();
        for (group, curve) in (0..).zip(self.each()) {
            // A group whose rows weigh nothing is still there.
            if !V::IS_WHOLE && curve.totals == ByClass::default() {
                memory::push(&mut cells, ([group, 0, 0], V::default()))?;
            }
            for (class, step) in [0, 1].into_iter().flat_map(|class| curve.steps(class)) {
                let bin = match curve.points.get(step.0) {
                    Some(point) => grid.binary_search_by(|edge| point.threshold.total_cmp(edge)),
                    None => Ok(grid.len()),
                };
                let bin = bin.or(Err(Error::Malformed("a threshold lies off its grid")))?;
                memory::push(&mut cells, ([group, class, bin as u32], step.1))?;
            }
        }
        Occupied::new([self.totals.len(), 2, grid.len() + 1], cells)
    }

    /// With a point at each threshold of the grid, also where the cells do not change.
    pub fn on_grid(&self, grid: &[f64]) -> Result<Self> {
        let mut dense = Self::empty();
        memory::reserve(&mut dense.points, grid.len().saturating_mul(self.totals.len()))?;
        for curve in self.each() {
            let points =
                grid.iter().map(|&threshold| Point { threshold, cells: curve.at(threshold) });
            dense.points.extend(points);
            dense.end_group(curve.totals)?;
        }
        Ok(dense)
    }
}

impl<V: Ranked> Curve<'_, V> {
    /// One class's rows at each point where it has any, and below the last point.
    fn steps(self, class: u32) -> impl Iterator<Item = (u32, (usize, V))> {
        let (left, reached, last) = (2 * class as usize, 2 * class as usize + 1, self.points.len());
        let steps = (0..=last).map(move |at| {
            let before = self.after(at);
            let Some(Point { cells: after, .. }) = self.points.get(at) else {
                return (at, before[left]);
            };
            // The difference of the smaller sums has lost the fewest digits.
            match before[left] < after[reached] {
                true => (at, before[left] - after[left]),
                false => (at, after[reached] - before[reached]),
            }
        });
        steps.filter(|&(_, rows)| rows > V::default()).map(move |step| (class, step))
    }
}
