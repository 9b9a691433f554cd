//! Places scores among edges whose low bits are all zero, by one look-up of a score's high bits.

use crate::base::cpu::vectorised;
use crate::base::memory;
use crate::base::number::Real;

/// The table may have this many slots for each edge and sign.
pub const SLOTS_AN_EDGE: u64 = 32;

pub struct Aligned {
    shift: u32,
    /// The slots of smaller and of larger magnitudes hold no edge, and so count as these two.
    ends: [u32; 2],
    /// The place of each slot: first for the scores from zero up, and then for those below zero.
    places: Vec<u16>,
}

/// The bits of a float without its sign.
pub fn magnitude<F: Real>(score: F) -> u64 {
    score.key() & (u64::MAX >> (65 - 8 * size_of::<F>()))
}

impl Aligned {
    /// `None` unless a small table will do. The edges descend, and 16 bits must count them.
    pub fn new<F: Real>(edges: &[F]) -> Option<Self> {
        let finite = edges.iter().filter(|edge| edge.to_f64().is_finite());
        let sizes = finite.map(|&edge| magnitude(edge)).filter(|&size| size != 0);
        let shift = sizes.clone().map(u64::trailing_zeros).min()?;
        let [low, high] = [(sizes.clone().min()? >> shift) - 1, sizes.max()? >> shift];
        let is_small = high - low <= SLOTS_AN_EDGE * edges.len() as u64;
        if !is_small || shift < 8 * size_of::<F>() as u32 - 32 || edges[0] == F::INFINITY {
            return None;
        }
        let mut places = memory::with_capacity(2 * (high - low + 1) as usize).ok()?;
        for (sign, past) in [(1.0, 0), (-1.0, 1)] {
            places.extend((low..=high).map(|slot| {
                let score = sign * F::from_bits(F::narrow((slot << shift) + past)).to_f64();
                edges.partition_point(|edge| edge.to_f64() > score) as u16
            }));
        }
        Some(Self { shift, ends: [low as u32, high as u32], places })
    }

    pub fn place<F: Real>(&self, scores: &[F], places: &mut [u32]) {
        let Self { shift, ends: [low, high], places: ref table } = *self;
        vectorised!(for (slot, &score) in places.iter_mut().zip(scores) {
            // A score that equals an edge lies above it, which below zero is the smaller magnitude.
            let is_below = score < F::default();
            let size = F::narrow(magnitude(score).wrapping_sub(is_below.into())).into();
            let own =
                if size_of::<F>() == 4 { size as u32 >> shift } else { (size >> shift) as u32 };
            *slot = own.max(low).min(high) - low + u32::from(is_below) * (high - low + 1);
        });
        let (eights, rest) = places.as_chunks_mut::<8>();
        let look_up = |slot: &mut u32| *slot = table[*slot as usize].into();
        eights.iter_mut().for_each(|slots| slots.iter_mut().for_each(look_up));
        rest.iter_mut().for_each(look_up);
    }
}
