//! An axis of probabilities: a row's code is its bin, and it brings its losses along.

use std::ops::Range;

use super::softmax::OfClasses;
use super::{Axis, Codes, Edges};
use crate::accumulator::Terms;
use crate::base::cpu::vectorised;
use crate::base::elementary::{FINE, exp, ln, sigmoid};
use crate::base::error::Result;
use crate::base::label::{Label, Labels};
use crate::base::number::Kind;
use crate::column::Column;
use crate::scan::marks::Marks;
use crate::scan::{Reals, Rules, Side};

pub struct Probabilities {
    /// The edges between the bins, ascending. A bin holds its upper edge.
    pub edges: Vec<f64>,
    pub logits: bool,
    /// The classes are listed where each row has a score for each of them.
    pub classes: Option<Labels>,
}

impl Probabilities {
    /// With `classes`, each row has a score for that many.
    pub(super) fn axis<'a>(
        &self,
        column: &'a Column,
        classes: Option<usize>,
    ) -> Result<Box<dyn Axis + 'a>> {
        let logits = self.logits;
        let source = match classes.map(|classes| column.matrix(classes)) {
            Some(all) if column.is_single_precision() => {
                OfClasses::<f32>::boxed(column, all?, logits)
            }
            Some(all) => OfClasses::<f64>::boxed(column, all?, logits),
            None if logits => Box::new(OfPositive { scores: Reals::scores(column), logits }),
            None => Box::new(OfPositive { scores: Reals::probabilities(column), logits }),
        };
        let kind = self.rounding(column.kind());
        // The next float up lies above just those probabilities that do not pass the edge.
        let edges = Edges::new(self.edges.iter().rev().map(|&edge| kind.round(edge).next_up()))?;
        let ((truth, terms, codes), last) = (Default::default(), self.edges.len() as u32);
        Ok(Box::new(Bins { source, edges, last, truth, terms, codes }))
    }

    /// The bin and the terms of one row of two classes. `None` if its score breaks a rule.
    pub fn event(&self, is_positive: bool, score: f64, kind: Kind) -> Option<(u32, Terms)> {
        let terms = match self.logits {
            true => (score < f64::INFINITY).then(|| of_logit(is_positive, score)),
            false => (0.0..=1.0).contains(&score).then(|| of_probability(is_positive, score)),
        }?;
        let kind = self.rounding(kind);
        Some((self.edges.partition_point(|&edge| kind.round(edge) < terms[0]) as u32, terms))
    }

    /// The type that edges are rounded to. What logits become was never stored in theirs.
    fn rounding(&self, scores: Kind) -> Kind {
        if self.logits { Kind::F64 } else { scores }
    }
}

#[inline(always)]
fn of_probability(is_positive: bool, given: f64) -> Terms {
    let (hit, miss) = if is_positive { (given, 1.0 - given) } else { (1.0 - given, given) };
    [given, u8::from(is_positive).into(), -ln(hit, -miss), miss * miss]
}

#[inline(always)]
fn of_logit(is_positive: bool, logit: f64) -> Terms {
    let odds = exp::<FINE>(-logit.abs());
    let against = if is_positive { -logit } else { logit };
    let loss = ln(1.0 + odds, odds) + if against > 0.0 { against } else { 0.0 };
    [sigmoid(logit), u8::from(is_positive).into(), loss, sigmoid(against) * sigmoid(against)]
}

/// Scores that give each row its terms.
pub(super) trait TermSource {
    /// Reads these rows, whose truth has these codes.
    fn write_terms(
        &mut self,
        rows: Range<usize>,
        truth: &[u32],
        out: Terms<&mut [f64]>,
    ) -> Result<()>;
    fn column(&self) -> &Column<'_>;
    fn marks(&self) -> &Marks;

    /// What an error shows of a row.
    fn shown(&self, row: usize) -> Result<Label> {
        self.column().label(row)
    }
}

struct OfPositive<'a> {
    scores: Reals<'a, f64>,
    logits: bool,
}

impl TermSource for OfPositive<'_> {
    fn write_terms(
        &mut self,
        rows: Range<usize>,
        truth: &[u32],
        out: Terms<&mut [f64]>,
    ) -> Result<()> {
        self.scores.read(rows)?;
        self.scores.check();
        let rows = truth.iter().zip(self.scores.values());
        match self.logits {
            true => vectorised!(write(rows, of_logit, out)),
            false => vectorised!(write(rows, of_probability, out)),
        }
        Ok(())
    }

    fn column(&self) -> &Column<'_> {
        self.scores.column()
    }

    fn marks(&self) -> &Marks {
        self.scores.marks()
    }
}

#[inline(always)]
fn write<'r>(
    rows: impl Iterator<Item = (&'r u32, &'r f64)>,
    terms: impl Fn(bool, f64) -> Terms,
    [first, second, third, fourth]: Terms<&mut [f64]>,
) {
    let out = first.iter_mut().zip(second).zip(third).zip(fourth);
    for ((((first, second), third), fourth), (&truth, &score)) in out.zip(rows) {
        [*first, *second, *third, *fourth] = terms(truth != 0, score);
    }
}

struct Bins<'a> {
    source: Box<dyn TermSource + 'a>,
    edges: Edges<f64>,
    last: u32,
    truth: Vec<u32>,
    terms: Terms<Vec<f64>>,
    codes: Vec<u32>,
}

impl Side for Bins<'_> {
    fn meet(&mut self, truth: Codes) {
        self.truth.clear();
        truth.append_to(&mut self.truth);
    }

    fn load(&mut self, rows: Range<usize>, _: &Rules) -> Result<()> {
        self.terms.iter_mut().for_each(|term| term.resize(rows.len(), 0.0));
        self.source.write_terms(
            rows,
            &self.truth,
            self.terms.each_mut().map(|term| &mut term[..]),
        )?;
        self.edges.place(&self.terms[0], &mut self.codes);
        let last = self.last;
        vectorised!(self.codes.iter_mut().for_each(|code| *code = last - *code));
        Ok(())
    }

    fn codes(&self) -> Codes<'_> {
        Codes::Numbers(&self.codes)
    }

    fn column(&self) -> &Column<'_> {
        self.source.column()
    }

    fn marks(&self) -> &Marks {
        self.source.marks()
    }

    fn shown(&self, row: usize) -> Result<Label> {
        self.source.shown(row)
    }
}

impl Axis for Bins<'_> {
    fn end(&self) -> usize {
        self.last as usize + 1
    }

    fn terms(&self) -> Terms<&[f64]> {
        self.terms.each_ref().map(|term| &term[..])
    }
}
