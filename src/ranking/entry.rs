//! One ranked row.
//!
//! No index is sorted: the class rides in the key's lowest bit. There is room for it because a
//! bucket never spans zero, and so needs no sign.

use bytemuck::Zeroable;

use super::sort::Keyed;
use crate::accumulator::Accumulator;
use crate::base::number::Real;
use crate::scan::marks::POSITIVE;

/// A row's group: `u32`, or nothing where all rows are one group.
pub trait Group: Copy + Default + PartialEq + Zeroable + Send + Sync + 'static {
    const IS_ONE: bool = size_of::<Self>() == 0;

    fn at(codes: &[u32], position: usize) -> Self;
    fn position(self) -> usize;
}

impl Group for () {
    fn at(_: &[u32], _: usize) {}
    fn position(self) -> usize {
        0
    }
}

impl Group for u32 {
    #[inline(always)]
    fn at(codes: &[u32], position: usize) -> Self {
        codes[position]
    }
    #[inline(always)]
    fn position(self) -> usize {
        self as usize
    }
}

#[inline(always)]
pub fn key_of<F: Real>(score: F, flags: u8) -> F::Bits {
    let flip = u64::from(score >= F::default()).wrapping_neg();
    F::narrow((score.key() ^ flip) << 1 | u64::from(flags & POSITIVE))
}

#[derive(Clone, Copy, Default, Zeroable)]
#[zeroable(bound = "")]
#[repr(C, packed(4))]
pub struct Entry<F, A, G>
where
    F: Real,
    A: Accumulator,
    G: Group,
{
    /// Within one sign, keys ascend as scores descend. Both zeros get one key.
    pub key: F::Bits,
    pub amount: A::Amount,
    pub group: G,
}

impl<F: Real, A: Accumulator, G: Group> Keyed for Entry<F, A, G> {
    #[inline(always)]
    fn key(self) -> u64 {
        { self.key }.into()
    }
}

impl<F: Real, A: Accumulator, G: Group> Entry<F, A, G> {
    pub fn in_group(self, group: u32) -> Entry<F, A, u32> {
        Entry { key: self.key, amount: self.amount, group }
    }

    #[inline(always)]
    pub fn score(self, below_zero: bool) -> F {
        let sign = 1 << (8 * size_of::<F>() - 1);
        F::from_bits(F::narrow((self.key() >> 1) ^ if below_zero { sign } else { sign - 1 }))
    }

    #[inline(always)]
    pub fn add_to(self, [negatives, positives]: &mut [A; 2]) {
        negatives.add_row_if(self.key() & 1 == 0, self.amount);
        positives.add_row_if(self.key() & 1 == 1, self.amount);
    }
}
