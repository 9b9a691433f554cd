//! A few rows of small whole numbers, of any type: so few that setting up a scan would take longer.

use super::Numbers;
use crate::accumulator::{Accumulator, Cells, Sum};
use crate::base::cpu::vectorised;
use crate::base::number::{Kind, Number, with_numbers};

/// A row's value is its code.
pub struct Few {
    codes: [u8; Self::ROWS],
    rows: usize,
    highest: u8,
}

impl Few {
    pub const ROWS: usize = 1024;
    const CODES: usize = 32;

    #[inline]
    pub fn new(Numbers { kind, swapped, bytes }: Numbers) -> Option<Self> {
        let is_half = matches!(kind, Kind::F16 | Kind::BF16);
        if swapped || is_half || bytes.as_ptr().addr() % kind.width() != 0 {
            return None;
        }
        let most = if kind == Kind::Bool { 1 } else { Self::CODES as u32 - 1 };
        Self::written(bytes.len() / kind.width(), |codes| {
            let highest = with_numbers!(kind, bytes, |values| vectorised!(narrow(values, codes)));
            (highest <= most).then_some(highest as u8)
        })
    }

    /// `write` gives the highest of the codes that it wrote.
    #[inline]
    pub fn written(rows: usize, write: impl FnOnce(&mut [u8]) -> Option<u8>) -> Option<Self> {
        let mut few = Self { codes: [0; Self::ROWS], rows, highest: 0 };
        few.highest = write(few.codes.get_mut(..rows).filter(|_| rows > 0)?)?;
        Some(few)
    }

    fn zeros_and_ones(&self) -> Option<&[u8]> {
        (self.highest <= 1).then_some(&self.codes[..self.rows])
    }

    /// Turns each truth into its cell.
    #[inline]
    fn find_cells(&mut self, prediction: &Self) -> Option<&[u8]> {
        let predicted = prediction.zeros_and_ones().filter(|rows| rows.len() == self.rows)?;
        self.zeros_and_ones()?;
        let cells = &mut self.codes[..self.rows];
        cells.iter_mut().zip(predicted).for_each(|(cell, predicted)| *cell = 2 * *cell + predicted);
        Some(cells)
    }

    pub fn count(&mut self, prediction: &Self) -> Option<Cells<i64>> {
        Some(i64::sum_cells(self.find_cells(prediction)?, &[]))
    }

    pub fn weigh(&mut self, prediction: &Self, weights: &[f64]) -> Option<Cells<Sum>> {
        let cells = self.find_cells(prediction).filter(|cells| cells.len() == weights.len())?;
        let is_bad = |weight: &f64| !(0.0..f64::INFINITY).contains(weight);
        (!vectorised!(weights.iter().fold(false, |any, weight| any | is_bad(weight))))
            .then_some(())?;
        Some(Sum::sum_cells(cells, weights))
    }

    /// The keys that occur, and the cells of each.
    pub fn count_by(
        &mut self,
        prediction: &Self,
        keys: &Self,
    ) -> Option<(Vec<u8>, Vec<Cells<i64>>)> {
        let cells = self.find_cells(prediction).filter(|cells| cells.len() == keys.rows)?;
        let mut table = [[0; 4]; Self::CODES];
        for (&cell, &key) in cells.iter().zip(&keys.codes) {
            table[usize::from(key) % Self::CODES][usize::from(cell % 4)] += 1;
        }
        Some((0..=keys.highest).zip(table).filter(|(_, cells)| *cells != [0; 4]).unzip())
    }
}

/// Returns the highest value, to which a negative one or a fraction is far above any code.
#[inline(always)]
fn narrow<T: Number>(values: &[T], codes: &mut [u8]) -> u32 {
    let mut highest = 0;
    for (code, value) in codes.iter_mut().zip(values) {
        let small = value.to_small() as u32;
        (*code, highest) = (small as u8, highest.max(small));
    }
    highest
}
