//! The terms of rows that have a probability or a logit for each class.
//!
//! Two sums over a row give them all. These leave out the true class, so that nothing cancels
//! where it has nearly all the probability.

use std::ops::Range;

use super::bins::TermSource;
use super::highest::{Ordered, find_highest};
use crate::accumulator::Terms;
use crate::base::cpu::vectorised;
use crate::base::elementary::{COARSE, FINE, exp, ln};
use crate::base::error::Result;
use crate::base::label::Label;
use crate::base::number::{Kind, Real};
use crate::column::{Column, Matrix, Tile, Tiles};
use crate::scan::marks::{INVALID, MISSING, Marks, TROUBLE};

/// A row's sum may lie this far from 1, which allows a little for rounding.
pub const SUM_TOLERANCE: f64 = 0.020_001;
/// The scores in a tile, which must stay in cache for a second pass.
const TILE_SCORES: usize = 64 << 10;

pub(super) struct OfClasses<'a, T: Ordered> {
    column: &'a Column<'a>,
    matrix: &'a Matrix<'a>,
    tiles: Tiles<'a, T>,
    logits: bool,
    keys: Vec<T::Key>,
    best: Vec<u32>,
    marks: Marks,
}

impl<'a, T: Ordered + Real> OfClasses<'a, T> {
    pub fn boxed(column: &'a Column, matrix: &'a Matrix, logits: bool) -> Box<dyn TermSource + 'a> {
        let (keys, best, marks) = Default::default();
        Box::new(Self { column, matrix, tiles: Tiles::new(matrix), logits, keys, best, marks })
    }
}

impl<T: Ordered + Real> TermSource for OfClasses<'_, T> {
    fn write_terms(
        &mut self,
        rows: Range<usize>,
        truth: &[u32],
        out: Terms<&mut [f64]>,
    ) -> Result<()> {
        // The terms first hold what they are made from.
        let [highest, own, others, squares] = out;
        self.keys.resize(rows.len(), Default::default());
        self.best.resize(rows.len(), 0);
        let (mut done, most) = (0, (TILE_SCORES / self.matrix.classes()).max(1));
        while done < rows.len() {
            let start = rows.start + done;
            let most = if self.matrix.run_from(start).is_some() { most.max(128) } else { most };
            let tile = self.tiles.first_of(start..rows.end.min(start + most))?;
            let part = done..done + tile.rows;
            done = part.end;
            find_highest(tile, None, &mut self.keys[part.clone()], &mut self.best[part.clone()]);
            for (row, at) in part.clone().enumerate() {
                highest[at] = tile.get(row, self.best[at] as usize).to_f64();
                own[at] = tile.get(row, (truth[at] as usize).min(tile.classes - 1)).to_f64();
            }
            let known = (&truth[part.clone()], &highest[part.clone()]);
            let sums = [&mut others[part.clone()], &mut squares[part]];
            match (self.logits, T::KIND) {
                (false, _) => vectorised!(sum(tile, known, sums, probability)),
                (true, Kind::F64) => vectorised!(sum(tile, known, sums, odds::<FINE>)),
                (true, _) => vectorised!(sum(tile, known, sums, odds::<COARSE>)),
            }
        }
        self.marks.flags.resize(rows.len(), 0);
        let (classes, flags) = ([truth, &self.best], &mut self.marks.flags);
        let rows = [highest, own, others, squares];
        self.marks.seen = match self.logits {
            true => vectorised!(finish(classes, rows, flags, of_logits)),
            false => vectorised!(finish(classes, rows, flags, of_probabilities)),
        };
        Ok(())
    }

    fn column(&self) -> &Column<'_> {
        self.column
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }

    /// An error shows a probability that is negative, or else the row's sum if that is wrong.
    fn shown(&self, row: usize) -> Result<Label> {
        let mut tiles = Tiles::<T>::new(self.matrix);
        let tile = tiles.first_of(row..row + 1)?;
        let scores = (0..tile.classes).map(|class| tile.get(0, class).to_f64());
        let (lowest, sum) = (scores.clone().fold(0.0, f64::min), scores.sum::<f64>());
        match self.column.label(row)? {
            highest if self.logits || highest.is_missing() => Ok(highest),
            highest if lowest == 0.0 && (sum - 1.0).abs() <= SUM_TOLERANCE => Ok(highest),
            _ => Ok(Label::from_float(if lowest < 0.0 { lowest } else { sum })),
        }
    }
}

/// A negative probability spoils its row's sum.
#[inline(always)]
fn probability(score: f64, _: f64) -> f64 {
    if score < 0.0 { f64::INFINITY } else { score }
}

#[inline(always)]
fn odds<const TERMS: usize>(score: f64, highest: f64) -> f64 {
    exp::<TERMS>(score - highest)
}

/// Writes each row's sum of the shares of the untrue classes, and that of their squares.
#[inline(always)]
fn sum<T: Real>(
    tile: Tile<T>,
    (truth, highest): (&[u32], &[f64]),
    [sums, squares]: [&mut [f64]; 2],
    share: impl Fn(f64, f64) -> f64,
) {
    const LANES: usize = 32;
    if !tile.is_by_rows() {
        sums.fill(0.0);
        squares.fill(0.0);
        for class in 0..tile.classes {
            let rows = tile.class(class).iter().zip(truth).zip(highest);
            for (((score, &truth), &highest), (sum, square)) in
                rows.zip(sums.iter_mut().zip(&mut *squares))
            {
                let share = share(score.to_f64(), highest);
                let share = if truth == class as u32 { 0.0 } else { share };
                (*sum, *square) = (*sum + share, *square + share * share);
            }
        }
        return;
    }
    for (at, (&truth, &highest)) in truth.iter().zip(highest).enumerate() {
        let (row, mut lanes) = (tile.row(at), [[0.0; LANES]; 2]);
        for first in (0..row.len()).step_by(LANES) {
            // The last vector overlaps the one before it.
            let start = first.min(row.len() - LANES);
            for (lane, score) in row[start..start + LANES].iter().enumerate() {
                let (class, share) = ((start + lane) as u32, share(score.to_f64(), highest));
                let share = if (class == truth) | (class < first as u32) { 0.0 } else { share };
                lanes[0][lane] += share;
                lanes[1][lane] += share * share;
            }
        }
        [sums[at], squares[at]] = lanes.map(|lanes| lanes.iter().sum());
    }
}

/// Turns the highest score, the true class's score and the two sums into the highest probability,
/// the log loss and the squared error. It also says whether the row is sound.
#[inline(always)]
fn of_probabilities([highest, own, others, squares]: Terms) -> ([f64; 3], bool) {
    let is_sound = (own >= 0.0) & (highest <= 1.0) & ((own + others - 1.0).abs() <= SUM_TOLERANCE);
    ([highest, -ln(own, own - 1.0), (1.0 - own) * (1.0 - own) + squares], is_sound)
}

#[inline(always)]
fn of_logits([highest, own, others, squares]: Terms) -> ([f64; 3], bool) {
    let share = exp::<FINE>(own - highest);
    let (total, inverse) = (share + others, 1.0 / (share + others));
    let loss = (highest - own) + ln(total, (share - 1.0) + others);
    ([inverse, loss, (others * others + squares) * (inverse * inverse)], highest.is_finite())
}

/// Turns what is known of each row into its terms and its flags, and returns all the flags.
#[inline(always)]
fn finish(
    [truth, best]: [&[u32]; 2],
    [first, second, third, fourth]: Terms<&mut [f64]>,
    flags: &mut [u8],
    terms: impl Fn(Terms) -> ([f64; 3], bool),
) -> u8 {
    let rows = first.iter_mut().zip(second).zip(third).zip(fourth).zip(truth.iter().zip(best));
    for (((((first, second), third), fourth), (truth, best)), flag) in rows.zip(&mut *flags) {
        let ([highest, loss, error], is_sound) = terms([*first, *second, *third, *fourth]);
        *flag = if first.is_nan() { MISSING } else { u8::from(!is_sound) * INVALID };
        [*first, *second, *third, *fourth] = [highest, u8::from(truth == best).into(), loss, error];
    }
    flags.iter().fold(0, |seen, flag| seen | flag) & TROUBLE
}
