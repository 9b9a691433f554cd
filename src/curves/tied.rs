//! Counts the rows at each score in a hash table, which beats any sort where few scores differ.

use bytemuck::Zeroable;

use super::{Curves, Point};
use crate::accumulator::{Accumulator, ByClass, Value, cells_at};
use crate::axis::OfClass;
use crate::base::cpu::{scatter, vectorised};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Real;
use crate::ranking::{Batch, Group, Ranked, Ranks, Sample, Scanned, scan_parts};
use crate::scan::Inputs;

/// The rows of one class at a score. The class is the lowest bit of the slot's position.
#[derive(Clone, Copy, Zeroable)]
struct Tie<A, G> {
    /// The score's bits are inverted, so that zero is a NaN, and can mark a free slot.
    key: u64,
    group: G,
    rows: A,
}

struct Ties<F: Real, A: Accumulator, G: Group> {
    slots: Vec<Tie<A, G>>,
    used: Vec<usize>,
    most: usize,
    batch: Batch<F, A, G>,
}

/// A home is two slots, one for each class.
const HOME_BITS: u32 = 18;

/// `None` if there are too many distinct scores.
pub fn count<F: Real, A: Accumulator<Value: Ranked>, G: Group>(
    inputs: &Inputs,
    sample: &Sample,
) -> Result<Option<Ranks<Curves<A::Value>>>> {
    let (distinct, most) = (sample.likely_distinct(), (inputs.rows() / 32).min(1 << 16));
    // Pooling groups of weights would round twice, which a ranking of their rows spares.
    if distinct >= most || !(G::IS_ONE || A::Value::IS_WHOLE) {
        return Ok(None);
    }
    let homes = (16 * distinct)
        .next_power_of_two()
        .clamp(most.next_power_of_two().min(1 << 15), 1 << HOME_BITS);
    let start = |_| {
        let (most, (used, batch)) = (homes.min(2 * most), Default::default());
        Ok(Ties::<F, A, G> { slots: memory::zeroed(2 * homes)?, used, most, batch })
    };
    let (parts, keys, negative) = match scan_parts(inputs, start, Ties::add) {
        Err(Error::OutOfMemory) => return Ok(None),
        outcome => outcome?,
    };
    let all = parts.iter().flat_map(|Scanned { part, positions }| {
        part.used.iter().map(|&slot| {
            let Tie { key, group, rows } = part.slots[slot];
            // Adding zero turns -0.0 into 0.0.
            let score = F::from_bits(F::narrow(!key)).to_f64() + 0.0;
            (G::at(positions, group.position()).position(), score, slot % 2, rows)
        })
    });
    let mut all = memory::collect(all)?;
    all.sort_unstable_by(|one, other| one.0.cmp(&other.0).then(other.1.total_cmp(&one.1)));
    let (mut curves, mut rest) = (Curves::empty(), &all[..]);
    for group in 0..keys.groups() {
        let own;
        (own, rest) = rest.split_at(rest.partition_point(|tie| tie.0 == group));
        let [mut totals, mut flagged] = [ByClass::<A>::default(); 2];
        own.iter().for_each(|&(.., class, rows)| totals[class].add(rows));
        for tied in own.chunk_by(|one, next| one.1 == next.1) {
            tied.iter().for_each(|&(.., class, rows)| flagged[class].add(rows));
            let (threshold, cells) = (tied[0].1, cells_at(flagged, totals));
            memory::push(&mut curves.points, Point::new(threshold, cells.map(A::value)))?;
        }
        curves.end_group(totals.map(A::value))?;
    }
    A::Value::checked_total(curves.totals.iter().flatten().copied())?;
    Ok(Some((curves, keys, negative)))
}

/// Only the bits that float16 lacks are scrambled, so half floats get neighbouring homes, which
/// never collide. The two signs lie half the table apart.
#[inline(always)]
fn home<F: Real>(score: F, group: usize, homes: u32) -> u32 {
    let (high, low, fine_bits) = match size_of::<F>() {
        4 => (score.key() as u32, 0, 13),
        _ => ((score.key() >> 32) as u32, score.key() as u32, 10),
    };
    let fine = (high & ((1 << fine_bits) - 1)) ^ low.rotate_left(13) ^ (group as u32) << 13;
    let scrambled = fine.wrapping_mul(0x9E37_79B9) >> (32 - HOME_BITS);
    ((high >> fine_bits) + scrambled + if high >> 31 == 0 { 0 } else { homes / 2 }) & (homes - 1)
}

#[inline(always)]
fn write_homes<F: Real, G: Group>(scores: &[F], groups: &[u32], homes: u32, places: &mut [u32]) {
    for (row, (place, &score)) in places.iter_mut().zip(scores).enumerate() {
        *place = home(score, G::at(groups, row).position(), homes);
    }
}

impl<F: Real, A: Accumulator, G: Group> Ties<F, A, G> {
    /// A table that is too full counts as being out of memory.
    #[inline(never)]
    fn add(&mut self, rows: OfClass<F, A>, groups: &[u32]) -> Result<()> {
        let Self { slots, used, most, batch } = self;
        let (homes, slots, mut is_full) = (slots.len() as u32 / 2, &mut slots[..], false);
        batch.places.resize(rows.scores.len(), 0);
        vectorised!(write_homes::<F, G>(rows.scores, groups, homes, &mut batch.places));
        let (piles, entries) = batch.piled(rows, groups, |score, _| F::narrow(!score.key()));
        scatter(
            piles,
            entries,
            |pile, _| pile as usize,
            #[inline(always)]
            |row, slot| {
                let (key, group, tie) = ({ row.key }.into(), row.group, &mut slots[slot]);
                if tie.key == key && tie.group == group {
                    tie.rows.add_row(row.amount);
                } else if let Some(tie) = find(slots, used, slot, key, group) {
                    tie.rows.add_row(row.amount);
                } else {
                    is_full = true;
                }
            },
        );
        if is_full || used.len() > *most { Err(Error::OutOfMemory) } else { Ok(()) }
    }
}

/// Takes a free slot if the score is new. `None` if the table is too full, or the memory.
#[cold]
fn find<'t, A, G: Group>(
    slots: &'t mut [Tie<A, G>],
    used: &mut Vec<usize>,
    first: usize,
    key: u64,
    group: G,
) -> Option<&'t mut Tie<A, G>> {
    // A long step leaves the runs of slots that half floats fill, and an even one keeps the class.
    let mut probes = (0..64).map(|probe| (first + probe * 2 * 0x4E37) & (slots.len() - 1));
    let slot = probes
        .find(|&at| slots[at].key == 0 || (slots[at].key, slots[at].group) == (key, group))?;
    if slots[slot].key == 0 {
        memory::push(used, slot).ok()?;
        (slots[slot].key, slots[slot].group) = (key, group);
    }
    Some(&mut slots[slot])
}
