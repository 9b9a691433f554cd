//! Gives values their codes, building a label only when it is first met.

use super::keys::{Key, Keys, SHORT_TEXT, key_of, short_key};
use crate::base::cpu::{stream, vectorised};
use crate::base::error::Result;
use crate::base::label::{Label, Labels, Run};
use crate::base::number::{Kind, Number};

/// Whole numbers that lie close together need no hash: their labels are a [`Run`].
#[derive(Default)]
pub struct Encoder {
    pub labels: Labels,
    keys: Keys,
    /// Arrow views that hold their own text, as last met, and their codes. Empty until needed.
    pub views: Vec<([u64; 2], u32)>,
    /// A run may be as long as `short_run` whatever its gaps, and as `longest_run` if it has few.
    short_run: u32,
    longest_run: u32,
}

impl Encoder {
    pub fn new(rows: usize) -> Self {
        // A table with this many rows and columns costs no more than reading the input.
        let short_run = rows.isqrt().clamp(32, 2047) as u32;
        Self { short_run, longest_run: short_run, ..Self::default() }
    }

    /// Codes that make one axis of a table, and not two, can afford more gaps between their labels.
    pub fn allow_long_runs(&mut self, rows: usize) {
        self.longest_run = self.short_run.max(rows.min(Run::LIMIT as usize) as u32);
    }

    /// Labels keep their codes.
    pub fn forget_keys(&mut self) {
        self.keys = Keys::default();
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    #[inline(always)]
    pub fn keyed(&mut self, key: Key, label: impl FnOnce() -> Result<Label>) -> Result<u32> {
        match self.keys.find(key) {
            Some(code) => Ok(code),
            None => self.remember(key[0], key[1], label),
        }
    }

    /// Takes the key's halves apart, so that the caller's loop keeps them in registers.
    #[cold]
    #[inline(never)]
    fn remember(
        &mut self,
        low: u64,
        high: u64,
        label: impl FnOnce() -> Result<Label>,
    ) -> Result<u32> {
        let code = self.labels.intern(label()?)?;
        self.keys.insert([low, high], code).map(|()| code)
    }

    #[cold]
    #[inline(never)]
    fn remember_long(
        &mut self,
        text: &[u8],
        label: impl FnOnce(&[u8]) -> Result<Label>,
    ) -> Result<u32> {
        let code = self.labels.intern(label(text)?)?;
        self.keys.insert_long(text, code).map(|()| code)
    }

    /// `onwards` begins with `text`; where it goes on, one load takes in a short text.
    #[inline(always)]
    pub fn text(
        &mut self,
        text: &[u8],
        onwards: &[u8],
        label: impl FnOnce(&[u8]) -> Result<Label>,
    ) -> Result<u32> {
        if text.len() > SHORT_TEXT {
            return self.keys.find_long(text).map_or_else(|| self.remember_long(text, label), Ok);
        }
        let key = match onwards.first_chunk() {
            Some(&bytes) => short_key(bytes, text.len()),
            None => key_of(text),
        };
        self.keyed(key, move || label(text))
    }

    pub fn numbers<T: Number>(
        &mut self,
        kind: Kind,
        values: &[T],
        codes: &mut [u32],
    ) -> Result<()> {
        if self.longest_run > 0 && self.in_run(kind, values, codes)? {
            return Ok(());
        }
        self.longest_run = 0;
        // No text has this length in its key.
        let tag = u64::MAX << 8 | kind as u64;
        for (code, &value) in codes.iter_mut().zip(values) {
            *code = self.keyed([value.key(), tag], move || Ok(typed(kind, value.label())))?;
        }
        Ok(())
    }

    /// False if the labels' run cannot grow to hold these values.
    fn in_run<T: Number>(&mut self, kind: Kind, values: &[T], codes: &mut [u32]) -> Result<bool> {
        let Some(Run { mut lowest, len }) = self.labels.as_run() else { return Ok(false) };
        if len == 0 {
            let (low, high) = vectorised!(range(values));
            // Near the ends, `to_small` puts all other values.
            if low.unsigned_abs().max(high.unsigned_abs()) > Run::LIMIT / 2 {
                return Ok(false);
            }
            // Later rows may be a little lower, and numbering mostly starts near zero.
            let margin = (high - low) / 64;
            let is_near_zero = (0..self.short_run as i32 / 2 + margin).contains(&low);
            lowest = if is_near_zero { 0 } else { low - margin };
        }
        let furthest = vectorised!(offsets_from(lowest, 1, values, codes));
        let more = furthest.saturating_add(1).saturating_sub(len) as usize;
        if furthest >= self.longest_run
            || lowest.saturating_add_unsigned(furthest) > Run::LIMIT as i32
            || (more > self.short_run as usize && more > 4 * likely_distinct(codes))
        {
            return Ok(false);
        }
        self.labels.reserve(more)?;
        for value in (len..=furthest).map(|offset| i128::from(lowest) + i128::from(offset)) {
            let label =
                if kind.is_float() { Label::Float(value as f64) } else { Label::Int(value) };
            self.labels.intern(typed(kind, label))?;
        }
        Ok(true)
    }
}

/// Estimates from their repeats how many different values these were drawn among.
pub fn likely_distinct(codes: &[u32]) -> usize {
    let mut sorted = codes.to_vec();
    sorted.sort_unstable();
    let pairs: usize = sorted.chunk_by(u32::eq).map(|run| run.len() * (run.len() - 1)).sum();
    codes.len() * codes.len() / (pairs + 1)
}

/// Bools are read as bytes, but stay bools as labels.
fn typed(kind: Kind, label: Label) -> Label {
    match label {
        Label::Int(value @ (0 | 1)) if kind == Kind::Bool => Label::Bool(value == 1),
        other => other,
    }
}

#[inline(always)]
fn range<T: Number>(values: &[T]) -> (i32, i32) {
    let smalls = values.iter().map(|value| value.to_small());
    smalls.fold((i32::MAX, i32::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

/// Writes each value's code, `first` for `lowest`, and returns the largest distance from that.
#[inline(always)]
pub fn offsets_from<T: Number>(lowest: i32, first: u32, values: &[T], codes: &mut [u32]) -> u32 {
    let mut furthest = 0;
    stream(values, codes, |value, code| {
        let offset = value.to_small().wrapping_sub(lowest) as u32;
        furthest = furthest.max(offset);
        *code = offset.wrapping_add(first);
    });
    furthest
}
