//! Arrow's lists as one run of numbers, where each row holds a score for each class.

use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::arrow::{SHORT, items};
use crate::base::error::Result;
use crate::base::memory;

pub fn item(list: &DataType) -> Option<&DataType> {
    use DataType::*;
    let (List(item) | LargeList(item) | FixedSizeList(item, _)) = list else { return None };
    Some(item.data_type())
}

/// Where a row's items start.
fn start(chunk: &ArrayData, row: usize) -> Result<usize> {
    let start = match *chunk.data_type() {
        DataType::FixedSizeList(_, width) => (chunk.offset() + row).checked_mul(width as usize),
        DataType::List(_) => items::<i32>(chunk)?.get(row).map(|&start| start as usize),
        _ => items::<i64>(chunk)?.get(row).map(|&start| start as usize),
    };
    start.ok_or(SHORT)
}

/// The items, with as many nulls for a null row, and the rows' length. `None` if they have no one.
pub fn flattened(chunks: &[ArrayData]) -> Result<Option<(Vec<ArrayData>, usize)>> {
    let (mut runs, mut width) = (Vec::new(), None);
    for chunk in chunks {
        let mut first = 0;
        for row in 0..chunk.len() {
            let len = start(chunk, row + 1)?.wrapping_sub(start(chunk, row)?);
            if chunk.is_valid(row) && *width.get_or_insert(len) != len {
                return Ok(None);
            }
            if row + 1 == chunk.len() || chunk.is_valid(row + 1) != chunk.is_valid(row) {
                memory::push(&mut runs, (chunk, first..row + 1))?;
                first = row + 1;
            }
        }
    }
    let (Some(width), mut flat) = (width, memory::with_capacity(runs.len())?) else {
        return Ok(None);
    };
    for (chunk, rows) in runs {
        let len = rows.len().checked_mul(width).ok_or(SHORT)?;
        let (all, start) = (chunk.child_data().first().ok_or(SHORT)?, start(chunk, rows.start)?);
        flat.push(match chunk.is_valid(rows.start) {
            true if start.saturating_add(len) <= all.len() => all.slice(start, len),
            true => return Err(SHORT),
            false => ArrayData::new_null(&DataType::Null, len),
        });
    }
    Ok(Some((flat, width)))
}
