//! Converts between curves and a table whose axes are the group, the truth and the bin.

use super::{Curve, Curves, Point};
use crate::accumulator::{Accumulator, ByClass, cells_at};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::ranking::Ranked;
use crate::table::Occupied;

impl<V: Ranked> Curves<V> {
    /// A bin holds the rows from its threshold up to the one before, and the last bin the rest.
    pub fn of_grid<A: Accumulator<Value = V>>(table: &Occupied<A>, grid: &[f64]) -> Result<Self> {
        Self::of_table(table, |rows| rows, |bin, _| grid.get(bin).map(|&edge| [edge; 2]))
    }

    /// `ends` gives a bin's threshold and its highest score, or `None` below the last threshold.
    pub(super) fn of_table<C: Copy, A: Accumulator<Value = V>>(
        table: &Occupied<C>,
        rows: impl Fn(C) -> A,
        ends: impl Fn(usize, C) -> Option<[f64; 2]>,
    ) -> Result<Self> {
        V::checked_total(table.cells().iter().map(|&(_, cell)| rows(cell).value()))?;
        let mut curves = Self::empty();
        memory::reserve(&mut curves.points, table.cells().len())?;
        for cells in table.groups() {
            let (negatives, positives) = cells.split_at(cells.partition_point(|c| c.0[1] == 0));
            let (mut left, mut totals) = ([negatives, positives], ByClass::<A>::default());
            for &([_, class, _], cell) in cells {
                totals[class as usize % 2].add(rows(cell));
            }
            let mut flagged = ByClass::default();
            let mut before = cells_at(flagged, totals).map(A::value);
            loop {
                let next = left.map(|side| side.first().map_or(u32::MAX, |(index, _)| index[2]));
                let Some(&([.., bin], cell)) = left[usize::from(next[1] < next[0])].first() else {
                    break;
                };
                let Some([threshold, highest]) = ends(bin as usize, cell) else { break };
                for class in (0..2).filter(|&class| next[class] == bin) {
                    flagged[class].add(rows(left[class][0].1));
                    left[class] = &left[class][1..];
                }
                let cells = cells_at(flagged, totals).map(A::value);
                if cells != std::mem::replace(&mut before, cells) {
                    curves.points.push(Point { threshold, highest, cells });
                }
            }
            curves.end_group(totals.map(A::value))?;
        }
        Ok(curves)
    }

    /// The reverse of [`Self::of_grid`].
    pub fn to_grid(&self, grid: &[f64]) -> Result<Occupied<V>> {
        self.to_table(grid.len() + 1, |_, point, rows| {
            let find = |point: &Point<V>| grid.binary_search_by(|at| point.threshold.total_cmp(at));
            let bin = point.map_or(Ok(grid.len()), find);
            Ok((bin.or(Err(Error::Malformed("a threshold lies off its grid")))?, rows))
        })
    }

    /// `cell` gives the bin and the cell for one class's rows at a point, or below the last.
    pub(super) fn to_table<C: Copy>(
        &self,
        bins: usize,
        cell: impl Fn(usize, Option<&Point<V>>, V) -> Result<(usize, C)>,
    ) -> Result<Occupied<C>> {
        let mut cells = Vec::new();
        for (group, curve) in (0..).zip(self.each()) {
            // A group whose rows weigh nothing is still there.
            let is_weightless = !V::IS_WHOLE && curve.totals == ByClass::default();
            let nothing = is_weightless.then_some((0, (curve.points.len(), V::default())));
            for (class, (at, rows)) in curve.steps(0).chain(curve.steps(1)).chain(nothing) {
                let (bin, cell) = cell(at, curve.points.get(at), rows)?;
                memory::push(&mut cells, ([group, class, bin as u32], cell))?;
            }
        }
        Occupied::new([self.totals.len(), 2, bins], cells)
    }

    /// The same curves with a point at each threshold of the grid, even where no cell changes.
    pub fn on_grid(&self, grid: &[f64]) -> Result<Self> {
        let mut dense = Self::empty();
        memory::reserve(&mut dense.points, grid.len().saturating_mul(self.totals.len()))?;
        for curve in self.each() {
            let points = grid.iter().map(|&threshold| Point::new(threshold, curve.at(threshold)));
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
