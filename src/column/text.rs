//! Reads NumPy's and Arrow's text layouts into label codes.

use super::Strided;
use super::encoder::{Encoder, SHORT_TEXT};
use crate::error::{Error, Result};
use crate::label::{Label, NO_LABEL};
use crate::memory;

pub enum Text<'a> {
    /// NumPy's `S`: bytes, padded with zeros.
    PaddedBytes(Strided<'a>),
    /// NumPy's `U`: 32-bit code points, padded with zeros.
    PaddedUnicode {
        items: Strided<'a>,
        swapped: bool,
    },
    Offsets32 {
        offsets: &'a [i32],
        data: &'a [u8],
        binary: bool,
    },
    Offsets64 {
        offsets: &'a [i64],
        data: &'a [u8],
        binary: bool,
    },
    /// Arrow's views: a length, then up to 12 bytes or their place in a buffer.
    Views {
        views: &'a [[u8; 16]],
        buffers: Vec<&'a [u8]>,
        binary: bool,
    },
}

const OUTSIDE: Error = Error::Malformed("a text value lies outside its buffer");

impl Text<'_> {
    pub(super) fn holds(&self, rows: usize) -> bool {
        match self {
            Self::PaddedBytes(items) | Self::PaddedUnicode { items, .. } => {
                items.holds(rows, items.width())
            }
            Self::Offsets32 { offsets, .. } => rows < offsets.len(),
            Self::Offsets64 { offsets, .. } => rows < offsets.len(),
            Self::Views { views, .. } => rows <= views.len(),
        }
    }

    /// Writes the code of each row from `start` on. `absent` is empty where no row is.
    pub(super) fn encode(
        &self,
        start: usize,
        absent: &[u8],
        codes: &mut [u32],
        encoder: &mut Encoder,
    ) -> Result<()> {
        let rows = start..start + codes.len();
        match self {
            Self::PaddedBytes(items) => items.try_each(rows, |row, item| {
                codes[row] = encoder.text(item, item, |item| label(unpadded(item), true))?;
                Ok(())
            }),
            Self::PaddedUnicode { items, swapped } => items.try_each(rows, |row, item| {
                codes[row] = encoder.text(item, item, |item| from_code_points(item, *swapped))?;
                Ok(())
            }),
            Self::Offsets32 { offsets, data, binary } => {
                encode_offsets(&offsets[start..], data, *binary, codes, encoder)
            }
            Self::Offsets64 { offsets, data, binary } => {
                encode_offsets(&offsets[start..], data, *binary, codes, encoder)
            }
            Self::Views { views, buffers, binary } => {
                for (row, (code, &view)) in codes.iter_mut().zip(&views[rows]).enumerate() {
                    // The view of a null may point anywhere.
                    *code = match absent.get(row) {
                        None | Some(0) => encode_view(view, buffers, *binary, encoder)?,
                        Some(_) => NO_LABEL,
                    };
                }
                Ok(())
            }
        }
    }
}

fn encode_offsets<Offset: Copy + TryInto<usize>>(
    offsets: &[Offset],
    data: &[u8],
    binary: bool,
    codes: &mut [u32],
    encoder: &mut Encoder,
) -> Result<()> {
    for (code, ends) in codes.iter_mut().zip(offsets.windows(2)) {
        let [start, end] = [ends[0], ends[1]].map(|end| end.try_into().unwrap_or(usize::MAX));
        let Some(text) = data.get(start..end) else { return Err(OUTSIDE) };
        *code = encoder.text(text, &data[start..], |text| label(text, binary))?;
    }
    Ok(())
}

#[inline(always)]
fn encode_view(
    view: [u8; 16],
    buffers: &[&[u8]],
    binary: bool,
    encoder: &mut Encoder,
) -> Result<u32> {
    let [len, _, buffer, start] = bytemuck::cast::<_, [u32; 4]>(view).map(|word| word as usize);
    if len <= 12 {
        let key = u128::from_le_bytes(view) >> 32 | (len as u128) << (8 * SHORT_TEXT);
        return encoder.keyed(key, || label(&view[4..4 + len], binary));
    }
    let onwards = buffers.get(buffer).and_then(|buffer| buffer.get(start..));
    match onwards {
        Some(onwards) if len <= onwards.len() => {
            encoder.text(&onwards[..len], onwards, |text| label(text, binary))
        }
        _ => Err(OUTSIDE),
    }
}

fn label(text: &[u8], binary: bool) -> Result<Label> {
    let text = memory::copied(text)?;
    Ok(if binary { Label::Bytes(text) } else { Label::Text(text) })
}

fn unpadded<T: Default + PartialEq>(item: &[T]) -> &[T] {
    let last = item.iter().rposition(|unit| *unit != T::default());
    &item[..last.map_or(0, |last| last + 1)]
}

fn from_code_points(item: &[u8], swapped: bool) -> Result<Label> {
    let units = unpadded(item.as_chunks::<4>().0);
    let mut text = memory::with_capacity(4 * units.len())?;
    for &unit in units {
        let point = u32::from_ne_bytes(unit);
        let point = if swapped { point.swap_bytes() } else { point };
        match char::from_u32(point) {
            Some(character) => text.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            // Python strings may hold lone surrogates, which are not `char`s.
            None if point <= 0xFFFF => text.extend([
                0xE0 | (point >> 12) as u8,
                0x80 | (point >> 6) as u8 & 0x3F,
                0x80 | point as u8 & 0x3F,
            ]),
            None => return Err(Error::Malformed("a text value is not Unicode")),
        }
    }
    Ok(Label::Text(text))
}
