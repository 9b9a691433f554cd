//! Counts the rows at each score in a hash table, which beats any sort where few scores differ.

use bytemuck::Zeroable;

use super::{Curves, Point};
use crate::accumulator::{Accumulator, ByClass, Value, add_each, cells_at};
use crate::axis::OfClass;
use crate::base::cpu::{scatter, vectorised};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Real;
use crate::column::Score;
use crate::ranking::{Group, Ranked, Ranks, Sample, Scanned, counted_rows, scan_parts};
use crate::scan::Inputs;
use crate::scan::marks::POSITIVE;

#[derive(Clone, Copy, Zeroable)]
struct Tie<A, G> {
    /// The score's bits, inverted so that zero is a NaN, and can mark a free slot.
    key: u64,
    group: G,
    rows: ByClass<A>,
}

struct Ties<A, G> {
    slots: Vec<Tie<A, G>>,
    used: Vec<usize>,
    most: usize,
    /// These two are scratch space for the rows in hand.
    homes: Vec<u32>,
    counted: Vec<usize>,
}

const SLOT_BITS: u32 = 18;

/// `None` if there are too many distinct scores.
pub fn count<F: Real + Score, A: Accumulator<Value: Ranked>, G: Group>(
    inputs: &Inputs,
    sample: &Sample,
) -> Result<Option<Ranks<Curves<A::Value>>>> {
    let (distinct, most) = (sample.likely_distinct(), (inputs.rows() / 32).min(1 << 16));
    // Pooling groups of weights would round twice, which a ranking of their rows spares.
    if distinct >= most || !(G::IS_ONE || A::Value::IS_WHOLE) {
        return Ok(None);
    }
    let slots = (16 * distinct)
        .next_power_of_two()
        .clamp(most.next_power_of_two().min(1 << 15), 1 << SLOT_BITS);
    let start = |_| {
        let (most, (used, homes, counted)) = (most.min(slots / 2), Default::default());
        Ok(Ties::<A, G> { slots: memory::zeroed(slots)?, used, most, homes, counted })
    };
    let (parts, keys, negative) = match scan_parts(inputs, start, Ties::add::<F>) {
        Err(Error::OutOfMemory) => return Ok(None),
        outcome => outcome?,
    };
    let all = parts.iter().flat_map(|Scanned { part, positions }| {
        part.used.iter().map(|&slot| {
            let Tie { key, group, rows } = &part.slots[slot];
            // Adding zero turns -0.0 into 0.0.
            let score = F::from_bits(F::narrow(!key)).to_f64() + 0.0;
            (G::at(positions, group.position()).position(), score, rows)
        })
    });
    let mut all = memory::collect(all)?;
    all.sort_unstable_by(|one, other| one.0.cmp(&other.0).then(other.1.total_cmp(&one.1)));
    let (mut curves, mut rest) = (Curves::empty(), &all[..]);
    for group in 0..keys.groups() {
        let own;
        (own, rest) = rest.split_at(rest.partition_point(|tie| tie.0 == group));
        let [mut totals, mut flagged] = [ByClass::<A>::default(); 2];
        own.iter().for_each(|tie| add_each(&mut totals, *tie.2));
        for tied in own.chunk_by(|one, next| one.1 == next.1) {
            tied.iter().for_each(|tie| add_each(&mut flagged, *tie.2));
            let (threshold, cells) = (tied[0].1, cells_at(flagged, totals));
            memory::push(&mut curves.points, Point::new(threshold, cells.map(A::value)))?;
        }
        curves.end_group(totals.map(A::value))?;
    }
    A::Value::checked_total(curves.totals.iter().flatten().copied())?;
    Ok(Some((curves, keys, negative)))
}

/// Only the bits that float16 lacks are scrambled, so half floats get neighbouring slots, which
/// never collide. The two signs lie half the table apart.
#[inline(always)]
fn home<F: Real>(score: F, group: usize, slots: u32) -> u32 {
    let (high, low, fine_bits) = match size_of::<F>() {
        4 => (score.key() as u32, 0, 13),
        _ => ((score.key() >> 32) as u32, score.key() as u32, 10),
    };
    let fine = (high & ((1 << fine_bits) - 1)) ^ low.rotate_left(13) ^ (group as u32) << 13;
    let scrambled = fine.wrapping_mul(0x9E37_79B9) >> (32 - SLOT_BITS);
    ((high >> fine_bits) + scrambled + if high >> 31 == 0 { 0 } else { slots / 2 }) & (slots - 1)
}

impl<A: Accumulator, G: Group> Ties<A, G> {
    /// A table that is too full counts as being out of memory.
    #[inline(never)]
    fn add<F: Real>(&mut self, rows: OfClass<F, A>, groups: &[u32]) -> Result<()> {
        let OfClass { scores, truth, amounts, skipped, .. } = rows;
        let Self { slots, used, most, homes, counted } = self;
        let (slots, len, mut is_full) = (&mut slots[..], scores.len(), false);
        let room = slots.len() as u32;
        homes.resize(len, 0);
        vectorised!(for (row, (own, &score)) in homes.iter_mut().zip(scores).enumerate() {
            *own = home(score, G::at(groups, row).position(), room);
        });
        let (homes, truth, amounts) = (&homes[..len], &truth[..len], &amounts[..len]);
        let locate = |row: usize| (homes[row] as usize, usize::from(truth[row] & POSITIVE));
        let mut add = std::convert::identity(
            #[inline(always)]
            |row: usize, (home, class): (usize, usize)| {
                let (key, group, tie) = (!scores[row].key(), G::at(groups, row), &mut slots[home]);
                if tie.key == key && tie.group == group {
                    tie.rows[class].add_row(amounts[row]);
                } else if let Some(tie) = find(slots, used, home, key, group) {
                    tie.rows[class].add_row(amounts[row]);
                } else {
                    is_full = true;
                }
            },
        );
        match counted_rows::<A>(amounts, skipped, counted) {
            None => scatter(
                homes,
                |row, _| locate(row),
                #[inline(always)]
                |row, _, place| add(row, place),
            ),
            Some(rows) => rows.iter().for_each(|&row| add(row, locate(row))),
        }
        if is_full || used.len() > *most { Err(Error::OutOfMemory) } else { Ok(()) }
    }
}

/// Takes a free slot if the score is new. `None` if the table is too full, or the memory.
#[cold]
fn find<'t, A, G: Group>(
    slots: &'t mut [Tie<A, G>],
    used: &mut Vec<usize>,
    home: usize,
    key: u64,
    group: G,
) -> Option<&'t mut Tie<A, G>> {
    // A long step leaves the runs of slots that half floats fill.
    let mut probes = (0..64).map(|probe| (home + probe * 0x4E37) & (slots.len() - 1));
    let slot = probes
        .find(|&at| slots[at].key == 0 || (slots[at].key, slots[at].group) == (key, group))?;
    if slots[slot].key == 0 {
        memory::push(used, slot).ok()?;
        (slots[slot].key, slots[slot].group) = (key, group);
    }
    Some(&mut slots[slot])
}
