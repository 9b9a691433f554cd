//! Where each row stands among the rows of the other class, which is what DeLong's variance needs.

use super::partition::{Entry, bucket_ends};
use super::sort::{Keyed, Sorter};
use crate::axis::Edges;
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::number::Kind;
use crate::column::{Column, Source, Strided, Validity};
use crate::scan::BLOCK;

/// A row's own position rides where its group would.
type Row = Entry<f64, i64, u32>;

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
    let (edges, mut places) = (Edges::new(ends.iter().copied())?, Vec::new());
    let mut buckets: Vec<Vec<Row>> = vec![Vec::new(); ends.len() + 1];
    let room = 2 * rows / ends.len() + 1;
    for (start, block) in (0..).step_by(BLOCK).zip(scores.chunks(BLOCK)) {
        edges.place(block, &mut places);
        for (row, (&place, &score)) in (start..).zip(places.iter().zip(block)) {
            let bucket = &mut buckets[place as usize];
            if bucket.len() == bucket.capacity() {
                memory::reserve(bucket, room)?;
            }
            bucket.push(Row::new(score, positive[row].into(), (), row as u32));
        }
    }
    let (mut sorter, mut reached) = (Sorter::default(), [0.0; 2]);
    for mut bucket in buckets {
        sorter.sort(std::slice::from_mut(&mut bucket))?;
        for tie in bucket.chunk_by(|one, next| one.key() >> 1 == next.key() >> 1) {
            let above = reached;
            for row in tie {
                let repeats = frequencies.get(row.group as usize).map_or(1.0, |&rows| rows as f64);
                reached[(row.key() & 1) as usize] += repeats;
            }
            for row in tie {
                let other = (!row.key() & 1) as usize;
                out[row.group as usize] = above[other] + reached[other];
            }
        }
    }
    Ok(())
}
