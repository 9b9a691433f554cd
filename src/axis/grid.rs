//! An axis of scores against a grid: a row's code is the number of thresholds above its score.

use std::ops::Range;

use super::{Axis, Codes, Edges};
use crate::base::error::Result;
use crate::base::number::Real;
use crate::column::Column;
use crate::scan::marks::Marks;
use crate::scan::{Reals, Rules, Scores, Side};

pub struct Grid<'a, F> {
    scores: Reals<'a, F>,
    thresholds: usize,
    edges: Edges<F>,
    bins: Vec<u32>,
}

impl<'a, F: Real> Grid<'a, F> {
    pub fn new(column: &'a Column<'a>, descending: &[f64], allowed: Scores) -> Result<Self> {
        let scores = Reals::new(column, allowed.range());
        let edges = Edges::rounded(descending, column.kind())?;
        Ok(Self { scores, thresholds: descending.len(), edges, bins: Vec::new() })
    }
}

impl<F: Real> Side for Grid<'_, F> {
    fn load(&mut self, rows: Range<usize>, rules: &Rules) -> Result<()> {
        self.scores.load(rows, rules)?;
        self.edges.place(self.scores.values(), &mut self.bins);
        Ok(())
    }

    fn codes(&self) -> Codes<'_> {
        Codes::Numbers(&self.bins)
    }

    fn column(&self) -> &Column<'_> {
        self.scores.column()
    }

    fn marks(&self) -> &Marks {
        self.scores.marks()
    }
}

impl<F: Real> Axis for Grid<'_, F> {
    fn end(&self) -> usize {
        self.thresholds + 1
    }
}
