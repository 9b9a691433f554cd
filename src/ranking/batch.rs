//! Brings a few rows into the form in which they are scattered. Vector loops do all that they can,
//! which leaves the scattering loop a handful of instructions for each row.

use super::entry::{Entry, Group};
use crate::accumulator::Accumulator;
use crate::axis::OfClass;
use crate::base::cpu::vectorised;
use crate::base::number::Real;
use crate::scan::marks::POSITIVE;

#[derive(Default)]
pub struct Batch<F: Real, A: Accumulator, G: Group> {
    /// The caller first writes a place for each row's score.
    pub places: Vec<u32>,
    entries: Vec<Entry<F, A, G>>,
}

impl<F: Real, A: Accumulator, G: Group> Batch<F, A, G> {
    /// Gives the rows that count, each with its pile: twice its place, plus its class.
    pub fn piled<S: Real>(
        &mut self,
        OfClass { scores, truth, amounts, skipped, .. }: OfClass<S, A>,
        groups: &[u32],
        key: impl Fn(S, u8) -> F::Bits,
    ) -> (&[u32], &[Entry<F, A, G>]) {
        self.entries.resize(scores.len(), Entry::default());
        let (piles, entries) = (&mut self.places[..], &mut self.entries[..]);
        vectorised!(write(scores, truth, key, piles, entries));
        entries.iter_mut().zip(amounts).for_each(|(entry, &amount)| entry.amount = amount);
        (0..).zip(&mut *entries).for_each(|(row, entry)| entry.group = G::at(groups, row));
        let mut len = entries.len();
        if !(skipped.is_empty() && amounts.iter().fold(true, |all, &own| all & A::weighs(own))) {
            len = 0;
            for row in 0..entries.len() {
                (piles[len], entries[len]) = (piles[row], entries[row]);
                let is_kept = skipped.get(row).is_none_or(|&skipped| skipped == 0);
                len += usize::from(is_kept & A::weighs(amounts[row]));
            }
        }
        (&piles[..len], &entries[..len])
    }
}

#[inline(always)]
fn write<S: Real, F: Real, A: Accumulator, G: Group>(
    scores: &[S],
    truth: &[u8],
    key: impl Fn(S, u8) -> F::Bits,
    piles: &mut [u32],
    entries: &mut [Entry<F, A, G>],
) {
    for (((&score, &flags), pile), entry) in scores.iter().zip(truth).zip(piles).zip(entries) {
        (*pile, entry.key) = (2 * *pile + u32::from(flags & POSITIVE), key(score, flags));
    }
}
