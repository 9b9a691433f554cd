//! An axis of scores against a grid: a row's code is the number of thresholds above its score.

use std::ops::Range;

use super::{Axis, Codes, Edges};
use crate::base::error::Result;
use crate::base::number::{Kind, Real};
use crate::column::Column;
use crate::scan::marks::Marks;
use crate::scan::{Reals, Rules, Side};

pub struct Grid<'a, F> {
    scores: Reals<'a, F>,
    descending: &'a [f64],
    /// The thresholds, rounded for the type of the last block.
    edges: Option<(Kind, Edges<F>)>,
    bins: Vec<u32>,
}

impl<'a, F: Real> Grid<'a, F> {
    pub fn new(column: &'a Column<'a>, descending: &'a [f64]) -> Self {
        Self { scores: Reals::scores(column), descending, edges: None, bins: Vec::new() }
    }
}

impl<F: Real> Side for Grid<'_, F> {
    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        self.scores.load(rows, rules)?;
        let kind = self.scores.kind();
        let edges = match self.edges.take() {
            Some((rounded_for, edges)) if rounded_for == kind => edges,
            _ => Edges::new(self.descending.iter().map(|&edge| F::from_f64(kind.round(edge))))?,
        };
        edges.place(self.scores.values(), &mut self.bins);
        self.edges = Some((kind, edges));
        Ok(())
    }

    fn column(&self) -> &Column<'_> {
        self.scores.column()
    }

    fn marks(&self) -> &Marks {
        self.scores.marks()
    }
}

impl<F: Real> Axis for Grid<'_, F> {
    fn codes(&self) -> Codes<'_> {
        Codes::Numbers(&self.bins)
    }

    fn end(&self) -> usize {
        self.descending.len() + 1
    }
}
