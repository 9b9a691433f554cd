//! Brings one block of a column at a time into the form that kernels take.

use std::ops::Range;

use super::encoder::Encoder;
use super::{Column, Source, Strided, Validity};
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::label::{Label, Labels, NO_LABEL};
use crate::base::memory;
use crate::base::number::{Kind, Number, with_numbers};

pub enum Values<'b> {
    /// The bytes are aligned and in native order, as `with_numbers!` needs them.
    Numbers(Kind, &'b [u8]),
    Codes(&'b [u32]),
}

/// A block's bytes: the caller's own where they will do, and otherwise a small copy.
#[derive(Default)]
struct Buffer<'a> {
    in_place: Option<&'a [u8]>,
    words: Vec<u64>,
    used: Range<usize>,
}

impl<'a> Buffer<'a> {
    fn bytes(&self) -> &[u8] {
        self.in_place.unwrap_or_else(|| &bytemuck::cast_slice(&self.words)[self.used.clone()])
    }

    fn writable<T: bytemuck::Pod>(&mut self, len: usize) -> &mut [T] {
        self.in_place = None;
        self.used = 0..len * size_of::<T>();
        self.words.resize(self.used.end.div_ceil(8), 0);
        &mut bytemuck::cast_slice_mut(&mut self.words)[..len]
    }

    fn fill(&mut self, items: &Strided<'a>, rows: Range<usize>, swapped: bool) {
        macro_rules! gather {
            ($type:ty) => {{
                let out = self.writable::<$type>(rows.len());
                items.gather(rows.start, out);
                if swapped {
                    vectorised!(out.iter_mut().for_each(|item| *item = item.swap_bytes()));
                }
            }};
        }
        match items.in_place(rows.clone()) {
            Some(bytes) if !swapped && bytes.as_ptr().addr() % items.width() == 0 => {
                self.in_place = Some(bytes)
            }
            _ => match items.width() {
                1 => gather!(u8),
                2 => gather!(u16),
                4 => gather!(u32),
                _ => gather!(u64),
            },
        }
    }

    fn unpack(&mut self, bits: &super::Bits, rows: Range<usize>, wanted: bool) {
        self.in_place = None;
        self.used = bits.unpack(rows, wanted, &mut self.words);
    }
}

const UNSEEN: u32 = u32::MAX;

pub struct Reader<'a> {
    column: &'a Column<'a>,
    /// The type of the block in `numbers`; `None` while `codes` holds it.
    kind: Option<Kind>,
    numbers: Buffer<'a>,
    raw: Buffer<'a>,
    absent: Buffer<'a>,
    codes: Vec<u32>,
    encoder: Encoder,
    /// The chunk of padded text that the encoder's keys come from, if they do.
    padded_chunk: Option<usize>,
    /// The code of each dictionary entry met so far.
    dictionary: Vec<u32>,
    dictionary_number: Option<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(column: &'a Column<'a>) -> Self {
        Self {
            column,
            kind: None,
            numbers: Buffer::default(),
            raw: Buffer::default(),
            absent: Buffer::default(),
            codes: Vec::new(),
            encoder: Encoder::new(column.rows()),
            padded_chunk: None,
            dictionary: Vec::new(),
            dictionary_number: None,
        }
    }

    /// A reader for the keys of groups, of which there may be nearly as many as rows.
    pub fn of_keys(column: &'a Column<'a>) -> Self {
        let mut reader = Self::new(column);
        reader.encoder.allow_long_runs(column.rows());
        reader
    }

    pub fn column(&self) -> &'a Column<'a> {
        self.column
    }

    /// Loads numbers as numbers, and everything else as codes.
    pub fn load(&mut self, rows: Range<usize>) -> Result<()> {
        let index = self.column.chunk_index(rows.start);
        let Some(chunk) = self.column.chunks.get(index).filter(|chunk| rows.end <= chunk.end)
        else {
            return Err(Error::Malformed("a row lies outside its column"));
        };
        let rows = rows.start - chunk.start..rows.end - chunk.start;
        match &chunk.validity {
            Validity::All => self.absent.in_place = Some(&[]),
            Validity::Present(bits) => self.absent.unpack(bits, rows.clone(), false),
            Validity::Masked(mask) => self.absent.fill(mask, rows.clone(), false),
        }
        match &chunk.source {
            Source::Numbers { kind, swapped, items } => {
                self.load_numbers(*kind, *swapped, items, rows);
                return Ok(());
            }
            Source::Bits(bits) => {
                self.kind = Some(Kind::Bool);
                self.numbers.unpack(bits, rows, true);
                return Ok(());
            }
            Source::Text(text) => {
                // In another layout or width, the same bytes can spell another text.
                let padded = text.is_padded().then_some(index);
                if std::mem::replace(&mut self.padded_chunk, padded) != padded {
                    self.encoder.forget_keys();
                }
                self.codes.resize(rows.len(), NO_LABEL);
                text.encode(rows.start, self.absent.bytes(), &mut self.codes, &mut self.encoder)?;
            }
            Source::Dictionary { kind, indices, values } => {
                if self.dictionary_number.replace(chunk.dictionary) != Some(chunk.dictionary) {
                    self.dictionary.clear();
                    memory::resize(&mut self.dictionary, values.rows(), UNSEEN)?;
                }
                self.codes.resize(rows.len(), NO_LABEL);
                self.raw.fill(indices, rows, false);
                self.look_up(*kind, values)?;
            }
            Source::Foreign(foreign) => {
                if self.padded_chunk.take().is_some() {
                    self.encoder.forget_keys();
                }
                self.codes.resize(rows.len(), NO_LABEL);
                foreign.encode(rows.start, &mut self.codes, &mut self.encoder)?;
            }
        }
        self.finish_codes();
        Ok(())
    }

    /// Loads any rows as codes.
    pub fn load_codes(&mut self, rows: Range<usize>) -> Result<()> {
        self.load(rows)?;
        self.encode()
    }

    /// Turns the block into codes, if it is numbers.
    pub fn encode(&mut self) -> Result<()> {
        if let Some(kind) = self.kind {
            with_numbers!(kind, self.numbers.bytes(), |values| {
                self.codes.resize(values.len(), NO_LABEL);
                self.encoder.numbers(kind, values, &mut self.codes)?;
            });
            self.finish_codes();
        }
        Ok(())
    }

    fn load_numbers(&mut self, kind: Kind, swapped: bool, items: &Strided<'a>, rows: Range<usize>) {
        self.kind = Some(kind);
        let len = rows.len();
        match kind {
            Kind::Bool => {
                self.raw.fill(items, rows, false);
                let (bytes, out) = (self.raw.bytes(), self.numbers.writable::<u8>(len));
                vectorised!(out.iter_mut().zip(bytes).for_each(|(out, &byte)| *out = byte.min(1)));
            }
            Kind::F16 | Kind::BF16 => {
                self.raw.fill(items, rows, swapped);
                let halves: &[u16] = bytemuck::cast_slice(self.raw.bytes());
                let pairs = self.numbers.writable::<u32>(len).iter_mut().zip(halves);
                match kind {
                    Kind::F16 => vectorised!(pairs.for_each(|(out, &half)| *out = widened(half))),
                    _ => vectorised!(pairs.for_each(|(out, &half)| *out = u32::from(half) << 16)),
                }
            }
            _ => self.numbers.fill(items, rows, swapped),
        }
    }

    /// Turns the dictionary indices in `raw` into codes.
    fn look_up(&mut self, kind: Kind, values: &Column) -> Result<()> {
        let (absent, codes) = (self.absent.bytes(), &mut self.codes[..]);
        with_numbers!(kind, self.raw.bytes(), |indices| {
            let pairs = codes.iter_mut().zip(indices);
            pairs.for_each(|(code, index)| *code = index.to_small() as u32);
        });
        let mut entries = None;
        for (row, code) in codes.iter_mut().enumerate() {
            *code = match self.dictionary.get_mut(*code as usize) {
                Some(known) if *known != UNSEEN => *known,
                Some(unseen) => {
                    let entries = entries.get_or_insert_with(|| Reader::new(values));
                    *unseen = self.encoder.labels.intern(entries.label(*code as usize)?)?;
                    *unseen
                }
                // The index of a null may be anything.
                None if (*code as i32) < 0 || absent.get(row).is_some_and(|&byte| byte != 0) => {
                    NO_LABEL
                }
                None => return Err(Error::Malformed("an index lies outside its dictionary")),
            };
        }
        Ok(())
    }

    fn finish_codes(&mut self) {
        self.kind = None;
        for (code, &absent) in self.codes.iter_mut().zip(self.absent.bytes()) {
            *code = if absent == 0 { *code } else { NO_LABEL };
        }
    }

    pub fn values(&self) -> Values<'_> {
        match self.kind {
            Some(kind) => Values::Numbers(kind, self.numbers.bytes()),
            None => Values::Codes(&self.codes),
        }
    }

    /// A byte for each row, not zero where it is null or masked. Empty if no row can be.
    pub fn absent(&self) -> &[u8] {
        self.absent.bytes()
    }

    /// The codes after [`Self::load_codes`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    pub fn labels(&self) -> &Labels {
        &self.encoder.labels
    }

    pub fn into_labels(self) -> Labels {
        self.encoder.labels
    }

    /// Loads one row, in place of the block.
    pub fn label(&mut self, row: usize) -> Result<Label> {
        self.load(row..row + 1)?;
        if self.absent().first().is_some_and(|&absent| absent != 0) {
            return Ok(Label::Missing);
        }
        match self.values() {
            Values::Numbers(Kind::Bool, bytes) => Ok(Label::Bool(bytes[0] != 0)),
            Values::Numbers(kind, bytes) => {
                Ok(with_numbers!(kind, bytes, |values| values[0].label()))
            }
            Values::Codes(codes) => self.labels().get(codes[0]).try_clone(),
        }
    }
}

/// The bits of a float16 as those of an `f32`. The `half` crate makes a call for each eight.
#[inline(always)]
fn widened(half: u16) -> u32 {
    const EXPONENT: u32 = 1 << 23;
    let size = u32::from(half & 0x7FFF) << 13;
    let subnormal = f32::from_bits(size + 113 * EXPONENT) - f32::from_bits(113 * EXPONENT);
    let bias = if size >= 31 * EXPONENT { 224 } else { 112 };
    let size = if size < EXPONENT { subnormal.to_bits() } else { size + bias * EXPONENT };
    u32::from(half & 0x8000) << 16 | size
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_float16_widens_as_the_half_crate_has_it() {
        for bits in 0..=u16::MAX {
            let (found, expected) = (super::widened(bits), half::f16::from_bits(bits).to_f32());
            assert!(
                found == expected.to_bits()
                    || (expected.is_nan() && f32::from_bits(found).is_nan())
            );
        }
    }
}
