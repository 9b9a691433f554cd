//! Arrow's packed booleans, lowest bit first.

use std::ops::Range;

use crate::base::cpu::vectorised;

pub struct Bits<'a> {
    pub bytes: &'a [u8],
    /// The bit of the first row.
    pub offset: usize,
}

impl Bits<'_> {
    pub(super) fn holds(&self, rows: usize) -> bool {
        let end = self.offset.checked_add(rows);
        end.is_some_and(|end| end.div_ceil(8) <= self.bytes.len())
    }

    /// Writes one byte for each row, 1 where its bit is `wanted`, and returns where they are.
    pub(super) fn unpack(
        &self,
        rows: Range<usize>,
        wanted: bool,
        out: &mut Vec<u64>,
    ) -> Range<usize> {
        let first = self.offset + rows.start;
        let packed = &self.bytes[first / 8..(first + rows.len()).div_ceil(8)];
        out.resize(packed.len(), 0);
        let flip = if wanted { 0 } else { 0xFF };
        vectorised!(spread(packed, flip, out));
        first % 8..first % 8 + rows.len()
    }
}

#[inline(always)]
fn spread(packed: &[u8], flip: u8, out: &mut [u64]) {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    for (word, &byte) in out.iter_mut().zip(packed) {
        // Byte k keeps bit k; adding 0x7F carries any kept bit to the top of its byte.
        let kept = (u64::from(byte ^ flip) * EACH_BYTE) & 0x8040_2010_0804_0201;
        *word = (((kept + 0x7F * EACH_BYTE) >> 7) & EACH_BYTE).to_le();
    }
}
