//! A few rows of small whole numbers, of any type: so few that setting up a scan would take longer.

use super::Numbers;
use crate::accumulator::{Accumulator, Cells, Sum, Value};
use crate::base::cpu::vectorised;
use crate::base::number::{Kind, Number, with_numbers};

/// A cell's position in a table of one group, and its rows.
type Entry = ([u32; 3], i64);

/// A row's value is its code.
pub struct Few {
    codes: [u8; Self::ROWS],
    rows: usize,
    highest: u8,
}

impl Few {
    pub const ROWS: usize = 1024;
    /// As many as an `u32` has bits.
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

    pub fn zeros_and_ones(&self) -> Option<&[u8]> {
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

    pub fn weigh(&mut self, prediction: &Self, weights: &[f64]) -> Option<Cells<f64>> {
        let cells = self.find_cells(prediction).filter(|cells| cells.len() == weights.len())?;
        let is_bad = |weight: &f64| !(0.0..f64::INFINITY).contains(weight);
        (!vectorised!(weights.iter().fold(false, |any, weight| any | is_bad(weight))))
            .then_some(())?;
        let sums = Sum::sum_cells(cells, weights).map(Sum::value);
        f64::checked_total(sums.into_iter()).ok().map(|_| sums)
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

    /// The classes that occur, and the occupied cells of their matrix.
    pub fn confusion(&self, prediction: &Self) -> Option<(Vec<u8>, Vec<Entry>)> {
        let rows = Some(self.rows).filter(|&rows| rows == prediction.rows)?;
        // For each truth, a bit for each prediction that it has.
        let (mut table, mut seen) = ([[0u16; Self::CODES]; Self::CODES], [0u32; Self::CODES]);
        for (&truth, &predicted) in self.codes[..rows].iter().zip(&prediction.codes) {
            let [truth, predicted] = [truth, predicted].map(|code| usize::from(code) % Self::CODES);
            table[truth][predicted] += 1;
            seen[truth] |= 1 << predicted;
        }
        let all =
            (0..).zip(seen).fold(0, |all, (at, bits)| all | bits | u32::from(bits != 0) << at);
        let (classes, mut positions) = (Vec::from_iter(ones(all)), [0; Self::CODES]);
        (0..).zip(&classes).for_each(|(position, &class)| positions[usize::from(class)] = position);
        let mut cells = Vec::with_capacity(rows);
        for truth in classes.iter().map(|&class| usize::from(class)) {
            cells.extend(ones(seen[truth]).map(usize::from).map(|predicted| {
                ([0, positions[truth], positions[predicted]], i64::from(table[truth][predicted]))
            }));
        }
        Some((classes, cells))
    }
}

/// The positions of the bits that are set, from the lowest.
fn ones(mut bits: u32) -> impl Iterator<Item = u8> {
    (0..bits.count_ones()).map(move |_| {
        let lowest = bits.trailing_zeros();
        bits &= bits - 1;
        lowest as u8
    })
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
