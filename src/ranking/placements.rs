//! Where each row stands among the rows of the other class, which is what DeLong's variance needs.

use std::hint::select_unpredictable;

use super::partition::{Splitter, bucket_ends};
use super::sort::{Keyed, Sorter};
use crate::axis::OfClass;
use crate::base::cpu::prefetch;
use crate::base::error::{Error, Result};
use crate::base::number::Kind;
use crate::column::{Column, Source, Strided, Validity};
use crate::scan::BLOCK;

/// Writes, for each row, twice the rows of the other class that score higher, and once those that
/// tie. With no `frequencies`, each row counts once.
pub fn placements(
    positive: &[bool],
    scores: &[f64],
    frequencies: &[i64],
    out: &mut [f64],
) -> Result<()> {
    let rows = u32::try_from(scores.len()).or(Err(Error::OutOfMemory))? as usize;
    if positive.len() != rows || out.len() != rows || ![0, rows].contains(&frequencies.len()) {
        return Err(Error::Malformed("the inputs differ in length"));
    }
    let (mut column, items) =
        (Column::default(), Strided::new(bytemuck::cast_slice(scores), 8, &[rows], &[8])?);
    column.push(rows, Source::Numbers { kind: Kind::F64, swapped: false, items }, Validity::All)?;
    let ends = bucket_ends::<f64>(&column, rows, |row| row)?;
    let (mut splitter, mut places) = (Splitter::<f64, i64, u32>::new(&ends, rows)?, Vec::new());
    let (mut positions, amounts) = (Vec::new(), &[(); BLOCK][..]);
    for (start, scores) in (0..).step_by(BLOCK).zip(scores.chunks(BLOCK)) {
        // A row's own position rides where its group would.
        positions.clear();
        positions.extend(start as u32..(start + scores.len()) as u32);
        let truth = bytemuck::cast_slice(&positive[start..]);
        let block = OfClass { class: 1, scores, truth, amounts, skipped: &[] };
        splitter.add(block, &positions, &mut places)?;
    }
    let (mut sorter, mut reached) = (Sorter::default(), [0.0; 2]);
    for mut bucket in splitter.buckets() {
        sorter.sort(&mut bucket.pieces)?;
        let sorted = &bucket.pieces[0];
        let mut later = sorted.iter().skip(24);
        for tie in sorted.chunk_by(|one, next| one.key() >> 1 == next.key() >> 1) {
            let above = reached;
            for row in tie {
                let repeats = frequencies.get(row.group as usize).map_or(1.0, |&rows| rows as f64);
                let positives = repeats * (row.key() & 1) as f64;
                reached = [reached[0] + (repeats - positives), reached[1] + positives];
            }
            for row in tie {
                if let Some(later) = later.next() {
                    prefetch(out.as_ptr().wrapping_add(later.group as usize));
                }
                let [negatives, positives] = [0, 1].map(|class| above[class] + reached[class]);
                let bits = [positives.to_bits(), negatives.to_bits()];
                let other = select_unpredictable(row.key() & 1 == 0, bits[0], bits[1]);
                out[row.group as usize] = f64::from_bits(other);
            }
        }
    }
    Ok(())
}
