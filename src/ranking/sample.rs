//! A sample of the scores, which tells where to cut them into buckets, and whether most of them tie.

use crate::axis::{SLOTS_AN_EDGE, magnitude};
use crate::base::cpu::prefetch;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::number::Real;
use crate::column::{Column, Reader};

/// A bucket of this many rows is sorted within the second cache.
const ROWS_PER_BUCKET: usize = 16 << 10;
/// Writes to more buckets than this are slower, so from here on the buckets first grow fourfold.
const QUICK_BUCKETS: usize = 256;
const MOST_BUCKETS: usize = 1024;
const SAMPLES_PER_BUCKET: usize = 16;

pub struct Sample {
    rows: usize,
    ascending: Vec<f64>,
}

impl Sample {
    /// How many scores to take from this many rows.
    pub fn size(rows: usize) -> usize {
        match rows / ROWS_PER_BUCKET {
            0 | 1 => 0,
            buckets => SAMPLES_PER_BUCKET * buckets.clamp(16, MOST_BUCKETS),
        }
    }

    pub fn of(rows: usize, mut scores: Vec<f64>) -> Self {
        scores.retain(|score| !score.is_nan());
        scores.sort_unstable_by(f64::total_cmp);
        Self { rows, ascending: scores }
    }

    pub fn new(
        rows: usize,
        mut score_at: impl FnMut(usize) -> Result<Option<f64>>,
    ) -> Result<Self> {
        let scores = sampled(rows).map(|row| Ok(score_at(row)?.unwrap_or(f64::NAN)));
        Ok(Self::of(rows, memory::try_collect(scores)?))
    }

    pub fn of_column(scores: &Column) -> Result<Self> {
        let (mut reader, mut later) = (Reader::new(scores), sampled(scores.rows()).skip(16));
        Self::new(scores.rows(), |row| {
            later.next().inspect(|&later| prefetch(scores.memory_of(later..later + 1).as_ptr()));
            Ok(reader.label(row)?.as_float())
        })
    }

    /// Estimates the distinct scores of all rows from those that were met once or twice (Chao1).
    pub fn likely_distinct(&self) -> usize {
        let mut met = [0; 4];
        self.ascending.chunk_by(f64::eq).for_each(|tied| met[tied.len().min(3)] += 1);
        match met {
            [_, 0, 0, 0] => self.rows,
            [_, once, twice, often] => once + twice + often + once * once / (2 * twice + 1),
        }
    }

    /// The lowest score of each bucket, from the highest bucket down. Zero is always among them.
    pub fn floors<F: Real>(&self) -> Vec<F> {
        let wanted = self.rows / ROWS_PER_BUCKET;
        let buckets = wanted.min(QUICK_BUCKETS).max(wanted / 4).clamp(1, MOST_BUCKETS);
        let step = self.ascending.len() / buckets + 1;
        let cuts = self.ascending.iter().step_by(step).skip(1);
        let mut floors = Vec::from_iter(cuts.map(|&cut| F::from_f64(cut)));
        if !align(&mut floors) {
            // A score so common that it comes up again gets a bucket of its own, which needs no sort.
            for same in floors.chunk_by_mut(F::eq) {
                same[1..].iter_mut().for_each(|floor| *floor = floor.next_up());
            }
        }
        floors.push(F::default());
        floors.push(F::from_f64(f64::NEG_INFINITY));
        floors.sort_unstable_by(|left, right| right.to_f64().total_cmp(&left.to_f64()));
        floors.dedup();
        floors
    }
}

/// Steps of the golden ratio cover the rows evenly without falling in with a period.
fn sampled(rows: usize) -> impl Iterator<Item = usize> {
    let shares = (0..Sample::size(rows) as u64).map(|at| at.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    shares.map(move |share| ((u128::from(share) * rows as u128) >> 64) as usize)
}

/// Clears the low bits of the floors, so that a look-up finds a score's bucket. Returns false, and
/// changes nothing, if the scores crowd so much that a bucket would become far too large.
fn align<F: Real>(floors: &mut [F]) -> bool {
    let sizes = floors.iter().map(|&floor| magnitude(floor)).filter(|&size| size != 0);
    let range = sizes.clone().max().unwrap_or(0) - sizes.min().unwrap_or(0);
    let slot = (range / (SLOTS_AN_EDGE / 4 * floors.len() as u64 + 1)).next_power_of_two();
    // The exponent stays whole.
    let slot = slot.min(magnitude(F::INFINITY) & magnitude(F::INFINITY).wrapping_neg());
    let cleared = |floor: F| F::from_bits(F::narrow(floor.key() & !(slot - 1)));
    let is_even = floors.windows(5).all(|near| cleared(near[0]) != cleared(near[4]));
    if is_even {
        floors.iter_mut().for_each(|floor| *floor = cleared(*floor));
    }
    is_even
}
