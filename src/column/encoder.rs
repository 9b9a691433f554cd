//! Gives values their codes, building a label only when it is first met.

use super::keys::{Key, Keys, SHORT_TEXT, short_key};
use crate::cpu::vectorised;
use crate::error::Result;
use crate::label::{Label, Labels};
use crate::number::{Kind, Number};

/// Small whole numbers need no hash: while they are the only labels, `lowest` has code 1, the
/// next number code 2, and so on.
#[derive(Clone, Copy, Default)]
struct Window {
    lowest: i32,
    len: u32,
}

#[derive(Default)]
pub struct Encoder {
    pub labels: Labels,
    keys: Keys,
    window: Window,
    widest_window: u32,
}

impl Encoder {
    pub fn new(rows: usize) -> Self {
        // A table with this many rows and columns costs no more than reading the input.
        let widest_window = rows.isqrt().clamp(32, 2047) as u32;
        Self { widest_window, ..Self::default() }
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
            None => {
                let mut bytes = [0; 16];
                bytes[..text.len()].copy_from_slice(text);
                short_key(bytes, text.len())
            }
        };
        self.keyed(key, move || label(text))
    }

    pub fn numbers<T: Number>(
        &mut self,
        kind: Kind,
        values: &[T],
        codes: &mut [u32],
    ) -> Result<()> {
        if self.labels.end() == self.window.len as usize + 1
            && self.windowed(kind, values, codes)?
        {
            return Ok(());
        }
        self.widest_window = 0;
        // No text has this length in its key.
        let tag = u64::MAX << 8 | kind as u64;
        for (code, &value) in codes.iter_mut().zip(values) {
            *code = self.keyed([value.key(), tag], move || Ok(typed(kind, value.label())))?;
        }
        Ok(())
    }

    /// False if a value is outside the widest window.
    fn windowed<T: Number>(&mut self, kind: Kind, values: &[T], codes: &mut [u32]) -> Result<bool> {
        if self.widest_window == 0 {
            return Ok(false);
        }
        if self.window.len == 0 {
            let lowest = vectorised!(lowest(values));
            // Far from the ends of the range, where `to_small` puts all other values.
            if lowest.unsigned_abs() > 1 << 30 {
                return Ok(false);
            }
            // Class numbers mostly start near zero, whatever the first rows hold.
            let near_zero = (0..self.widest_window as i32 / 2).contains(&lowest);
            self.window.lowest = if near_zero { 0 } else { lowest };
        }
        let lowest = self.window.lowest;
        let furthest = vectorised!(offsets_from(lowest, values, codes));
        if furthest >= self.widest_window {
            return Ok(false);
        }
        while self.window.len <= furthest {
            let value = i128::from(lowest) + i128::from(self.window.len);
            let label =
                if kind.is_float() { Label::Float(value as f64) } else { Label::Int(value) };
            self.labels.intern(typed(kind, label))?;
            self.window.len += 1;
        }
        Ok(true)
    }
}

/// Bools are read as bytes, but stay bools as labels.
fn typed(kind: Kind, label: Label) -> Label {
    match label {
        Label::Int(value @ (0 | 1)) if kind == Kind::Bool => Label::Bool(value == 1),
        other => other,
    }
}

#[inline(always)]
fn lowest<T: Number>(values: &[T]) -> i32 {
    values.iter().fold(i32::MAX, |lowest, value| lowest.min(value.to_small()))
}

/// Writes each value's code in the window, and returns the largest distance from `lowest`.
#[inline(always)]
fn offsets_from<T: Number>(lowest: i32, values: &[T], codes: &mut [u32]) -> u32 {
    let mut furthest = 0;
    for (code, value) in codes.iter_mut().zip(values) {
        let offset = value.to_small().wrapping_sub(lowest) as u32;
        furthest = furthest.max(offset);
        *code = offset.wrapping_add(1);
    }
    furthest
}
