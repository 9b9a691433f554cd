//! Reads NumPy's and Arrow's text layouts into label codes.

use super::encoder::Encoder;
use super::keys::{MOST_INLINE, SHORT_TEXT, difference, inline_key};
use super::{Strided, two_texts};
use crate::base::cpu::{prefetch_past, vectorised};
use crate::base::error::{Error, Result};
use crate::base::label::{Label, NO_LABEL};
use crate::base::memory;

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

const MOST_NARROWED: usize = 64;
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

    pub(super) fn is_padded(&self) -> bool {
        matches!(self, Self::PaddedBytes(_) | Self::PaddedUnicode { .. })
    }

    /// Writes the code of each row from `start` on. `absent` is empty where no row is.
    pub(super) fn encode(
        &self,
        start: usize,
        absent: &[u8],
        codes: &mut [u32],
        encoder: &mut Encoder,
    ) -> Result<()> {
        match self {
            Self::PaddedBytes(items) => {
                encode_padded(items, start, codes, encoder, |item| label(unpadded(item), true))
            }
            Self::PaddedUnicode { items, swapped } => {
                encode_unicode(items, *swapped, start, codes, encoder)
            }
            Self::Offsets32 { offsets, data, binary } => {
                encode_offsets(&offsets[start..], data, *binary, codes, encoder)
            }
            Self::Offsets64 { offsets, data, binary } => {
                encode_offsets(&offsets[start..], data, *binary, codes, encoder)
            }
            Self::Views { views, buffers, binary } => {
                encode_views(&views[start..], buffers, *binary, absent, codes, encoder)
            }
        }
    }
}

fn encode_unicode(
    items: &Strided,
    swapped: bool,
    start: usize,
    codes: &mut [u32],
    encoder: &mut Encoder,
) -> Result<()> {
    let characters = items.width() / 4;
    // Most text has one byte of each four in use, and that byte alone is quicker to look up.
    if !swapped
        && (1..=MOST_NARROWED).contains(&characters)
        && let Some(wide) = items.in_place(start..start + codes.len())
    {
        // There is room to spare, so that one load takes in even the last text.
        let mut narrow = vec![0; wide.len() / 4 + SHORT_TEXT];
        if vectorised!(narrowed(wide.as_chunks().0, &mut narrow)) {
            let label = |item: &[u8]| from_code_points(item, u32::from);
            return encode_padded(
                &Strided::contiguous(&narrow, characters),
                0,
                codes,
                encoder,
                label,
            );
        }
    }
    let point = move |unit| {
        if swapped { u32::from_ne_bytes(unit).swap_bytes() } else { u32::from_ne_bytes(unit) }
    };
    encode_padded(items, start, codes, encoder, move |item| {
        from_code_points(item.as_chunks().0, point)
    })
}

/// False if a code point needs more than a byte.
#[inline(always)]
fn narrowed(units: &[[u8; 4]], out: &mut [u8]) -> bool {
    let mut seen = 0;
    for (byte, &unit) in out.iter_mut().zip(units) {
        let point = u32::from_ne_bytes(unit);
        seen |= point;
        *byte = point as u8;
    }
    seen <= 0xFF
}

// Each loop is a function of its own, which keeps its variables in registers.
#[inline(never)]
fn encode_padded(
    items: &Strided,
    start: usize,
    codes: &mut [u32],
    encoder: &mut Encoder,
    label: impl Fn(&[u8]) -> Result<Label> + Copy,
) -> Result<()> {
    if two_texts::padded(encoder.keys(), items, start, codes) {
        return Ok(());
    }
    let width = items.width();
    items.try_each(
        start..start + codes.len(),
        #[inline(always)]
        |row, onwards| {
            codes[row] = encoder.text(&onwards[..width], onwards, label)?;
            Ok(())
        },
    )
}

#[inline(never)]
fn encode_offsets<Offset: Copy + Into<i64>>(
    offsets: &[Offset],
    data: &[u8],
    binary: bool,
    codes: &mut [u32],
    encoder: &mut Encoder,
) -> Result<()> {
    if two_texts::offsets(encoder.keys(), offsets, data, codes) {
        return Ok(());
    }
    for (code, ends) in codes.iter_mut().zip(offsets.windows(2)) {
        let (start, end) = (ends[0].into() as usize, ends[1].into() as usize);
        let Some(text) = data.get(start..end) else { return Err(OUTSIDE) };
        *code = encoder.text(text, &data[start..], move |text| label(text, binary))?;
    }
    Ok(())
}

#[inline(never)]
fn encode_views(
    views: &[[u8; 16]],
    buffers: &[&[u8]],
    binary: bool,
    absent: &[u8],
    codes: &mut [u32],
    encoder: &mut Encoder,
) -> Result<()> {
    if absent.is_empty() && two_texts::views(encoder.keys(), views, codes) {
        return Ok(());
    }
    let has_memory = absent.is_empty() && codes.len() >= RECENT_VIEWS;
    if has_memory {
        encoder.views.resize(RECENT_VIEWS, ([u64::MAX; 2], NO_LABEL));
    }
    let mut row = 0;
    loop {
        if let Some(recent) = encoder.views.first_chunk().filter(|_| has_memory) {
            row += recent_views(recent, &views[row..], &mut codes[row..]);
        }
        let (Some(code), Some(&view)) = (codes.get_mut(row), views.get(row)) else { return Ok(()) };
        row += 1;
        // The view of a null may point anywhere.
        if absent.get(row - 1).is_some_and(|&absent| absent != 0) {
            continue;
        }
        let [len, _, buffer, start] = bytemuck::cast::<_, [u32; 4]>(view).map(|word| word as usize);
        *code = if len <= MOST_INLINE {
            encoder.keyed(inline_key(view).0, move || label(&view[4..4 + len], binary))?
        } else {
            let onwards = buffers.get(buffer).and_then(|buffer| buffer.get(start..));
            let Some(onwards) = onwards.filter(|onwards| len <= onwards.len()) else {
                return Err(OUTSIDE);
            };
            encoder.text(&onwards[..len], onwards, move |text| label(text, binary))?
        };
        if has_memory && len <= MOST_INLINE {
            encoder.views[place(bytemuck::cast(view))] = (bytemuck::cast(view), *code);
        }
    }
}

const RECENT_VIEWS: usize = 1024;

#[inline(always)]
fn place([low, high]: [u64; 2]) -> usize {
    let mixed = (low ^ high.rotate_left(8)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed >> (64 - RECENT_VIEWS.ilog2())) as usize
}

/// Writes codes up to the first view that is not in its place, and returns how many.
#[inline(always)]
fn recent_views(
    recent: &[([u64; 2], u32); RECENT_VIEWS],
    views: &[[u8; 16]],
    codes: &mut [u32],
) -> usize {
    for (row, (code, view)) in codes.iter_mut().zip(views).enumerate() {
        prefetch_past(view);
        let words = bytemuck::cast(*view);
        let (known, its_code) = recent[place(words)];
        if difference(known, words) != 0 {
            return row;
        }
        *code = its_code;
    }
    codes.len().min(views.len())
}

fn label(text: &[u8], binary: bool) -> Result<Label> {
    let text = memory::copied(text)?;
    Ok(if binary { Label::Bytes(text) } else { Label::Text(text) })
}

fn unpadded<T: Default + PartialEq>(item: &[T]) -> &[T] {
    let last = item.iter().rposition(|unit| *unit != T::default());
    &item[..last.map_or(0, |last| last + 1)]
}

fn from_code_points<T: Copy + Default + PartialEq>(
    item: &[T],
    point: impl Fn(T) -> u32,
) -> Result<Label> {
    let units = unpadded(item);
    let mut text = memory::with_capacity(4 * units.len())?;
    for &unit in units {
        let point = point(unit);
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
