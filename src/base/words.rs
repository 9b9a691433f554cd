//! Counts bytes that are 0 or 1, eight at a time: adding words adds their bytes.
//!
//! A loop that sums words is a plain reduction, which compilers vectorise for every target.

/// No byte overflows in a sum of this many words, and they fill whole turns of every vector loop.
pub const STRETCH: usize = 224;

pub type Word = [u8; 8];
/// The positive rows, the predicted ones, and those that are both.
pub type Sums = [i64; 3];

/// The four cells: twice the truth, plus the prediction.
pub fn from_margins([positives, predicted, tp]: Sums, rows: usize) -> [i64; 4] {
    [rows as i64 - positives - predicted + tp, predicted - tp, positives - tp, tp]
}

/// Padding with zeros adds only true negatives, which are not summed.
#[inline(always)]
pub fn padded(bytes: &[u8]) -> Word {
    let mut padded = Word::default();
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}

#[inline(always)]
pub fn sum_bytes(word: u64) -> i64 {
    const EVEN_BYTES: u64 = 0x00FF_00FF_00FF_00FF;
    let pairs = (word & EVEN_BYTES) + (word >> 8 & EVEN_BYTES);
    // The product gathers the four 16-bit sums in the top one.
    (pairs.wrapping_mul(0x0001_0001_0001_0001) >> 48) as i64
}
