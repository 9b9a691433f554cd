//! A short cut while only two short texts have been met: their keys need no hash.
//!
//! Each function writes a block's codes, and is false if it cannot vouch for them all.

use std::hint::select_unpredictable;

use super::Strided;
use super::keys::{Key, Keys, MOST_INLINE, SHORT_TEXT, difference, inline_key, short_key};
use crate::base::cpu::vectorised;

type Two = [(Key, u32); 2];

const NEITHER: u32 = u32::MAX;

#[inline(never)]
pub fn padded(keys: &Keys, items: &Strided, start: usize, codes: &mut [u32]) -> bool {
    let Some(two) = keys.only_two(SHORT_TEXT) else { return false };
    let width = items.width();
    let walked = items.try_each(
        start..start + codes.len(),
        #[inline(always)]
        |row, onwards| {
            codes[row] = code_of_text(two, onwards, width);
            Ok(())
        },
    );
    walked.is_ok() && all_found(codes)
}

#[inline(never)]
pub fn offsets<Offset: Copy + Into<i64>>(
    keys: &Keys,
    offsets: &[Offset],
    data: &[u8],
    codes: &mut [u32],
) -> bool {
    let Some(two) = keys.only_two(SHORT_TEXT) else { return false };
    for (code, ends) in codes.iter_mut().zip(offsets.windows(2)) {
        let (start, end) = (ends[0].into() as usize, ends[1].into() as usize);
        *code = code_of_text(two, data.get(start..).unwrap_or_default(), end.wrapping_sub(start));
    }
    all_found(codes)
}

pub fn views(keys: &Keys, views: &[[u8; 16]], codes: &mut [u32]) -> bool {
    let Some(two) = keys.only_two(MOST_INLINE) else { return false };
    vectorised!(codes_of_views(two, views, codes));
    all_found(codes)
}

#[inline(always)]
fn codes_of_views(two: Two, views: &[[u8; 16]], codes: &mut [u32]) {
    for (code, &view) in codes.iter_mut().zip(views) {
        let (key, len) = inline_key(view);
        *code = select_unpredictable(len <= MOST_INLINE, code_of(two, key), NEITHER);
    }
}

/// The text is the first `len` bytes of `onwards`, if one load can take them in.
#[inline(always)]
fn code_of_text(two: Two, onwards: &[u8], len: usize) -> u32 {
    match onwards.first_chunk() {
        Some(&bytes) if len <= SHORT_TEXT => code_of(two, short_key(bytes, len)),
        _ => NEITHER,
    }
}

#[inline(always)]
fn code_of([first, second]: Two, key: Key) -> u32 {
    let otherwise = select_unpredictable(difference(second.0, key) == 0, second.1, NEITHER);
    select_unpredictable(difference(first.0, key) == 0, first.1, otherwise)
}

fn all_found(codes: &[u32]) -> bool {
    vectorised!(codes.iter().fold(true, |all, &code| all & (code != NEITHER)))
}
