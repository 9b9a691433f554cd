//! Finds a value's code from its raw bytes.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use hashbrown::DefaultHashBuilder;

use crate::base::error::{self, Error};
use crate::base::memory;

/// A number with its type, or a short text with its length.
pub type Key = [u64; 2];

/// Text up to this length is its own key, with its length in the top byte.
pub const SHORT_TEXT: usize = 15;
/// The longest text that an Arrow view holds itself.
pub const MOST_INLINE: usize = 12;

/// The key of the first `len` of these bytes.
#[inline(always)]
pub fn short_key(bytes: [u8; 16], len: usize) -> Key {
    const MASKS: [Key; SHORT_TEXT + 1] = {
        let (mut masks, mut len) = ([[0; 2]; SHORT_TEXT + 1], 0);
        while len <= SHORT_TEXT {
            let mask = (1u128 << (8 * len)) - 1;
            masks[len] = [mask as u64, (mask >> 64) as u64];
            len += 1;
        }
        masks
    };
    let (words, mask) = (words(bytes), MASKS[len]);
    [words[0] & mask[0], words[1] & mask[1] | (len as u64) << 56]
}

/// The key of a short text that cannot be read past. It has no branch on the length to guess.
#[inline(always)]
pub fn key_of(text: &[u8]) -> Key {
    let Some(last) = text.len().checked_sub(1) else { return [0; 2] };
    // A text too short for a load reads zeros instead, and loads that overlap agree.
    let or_zeros = |bytes: usize| select_unpredictable(text.len() >= bytes, text, &[0; 8][..]);
    let (fours, eights) = (or_zeros(4), or_zeros(8));
    let four = |at: usize| fours[at..].first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
    let ones = [0, last.min(1), last.min(2)].map(|at| u64::from(text[at]) << (8 * at));
    let second = fours.len().min(8) - 4;
    let low =
        ones[0] | ones[1] | ones[2] | u64::from(four(0)) | u64::from(four(second)) << (8 * second);
    let end = eights.last_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
    [low, end >> 8 >> (8 * (SHORT_TEXT - eights.len())) | (text.len() as u64) << 56]
}

/// The key and the length of an Arrow view. Up to [`MOST_INLINE`] bytes, and whatever pads them,
/// keys are equal only if their texts are.
#[inline(always)]
pub fn inline_key(view: [u8; 16]) -> (Key, usize) {
    let [low, high] = words(view);
    let len = low & 0xFFFF_FFFF;
    ([low >> 32 | high << 32, high >> 32 | len << 56], len as usize)
}

#[inline(always)]
fn words(bytes: [u8; 16]) -> Key {
    let both = u128::from_le_bytes(bytes);
    [both as u64, (both >> 64) as u64]
}

#[inline(always)]
pub fn difference(left: Key, right: Key) -> u64 {
    (left[0] ^ right[0]) | (left[1] ^ right[1])
}

#[inline(always)]
fn hash(key: Key, seeds: Key) -> u64 {
    let product = u128::from(key[0] ^ seeds[0]) * u128::from(key[1] ^ seeds[1]);
    product as u64 ^ (product >> 64) as u64
}

/// A long text as pieces of 16 bytes, of which the last may overlap the one before.
#[inline(always)]
fn pieces(text: &[u8]) -> (&[[u8; 16]], Key) {
    let last = text.last_chunk().copied().unwrap_or_default();
    (text[..text.len().saturating_sub(1)].as_chunks().0, words(last))
}

#[derive(Clone, Copy, Default)]
struct Slot {
    key: Key,
    code: u32,
    /// This is zero in a free slot. For a long text it is one more than its position in `long`.
    text: u32,
}

/// A hash table with linear probing. While small it is nearly empty, so the first probe hits.
pub struct Keys {
    slots: Vec<Slot>,
    used: usize,
    long: Vec<Vec<u8>>,
    /// The seeds are random, so that no input is slow on every run.
    seeds: Key,
}

impl Default for Keys {
    fn default() -> Self {
        let random = DefaultHashBuilder::default();
        let seeds = [random.hash_one(0), random.hash_one(1)];
        Self { slots: Vec::new(), used: 0, long: Vec::new(), seeds }
    }
}

impl Keys {
    /// The slot for which `is_it` holds, or else the free one where it belongs.
    #[inline(always)]
    fn probe(&self, key: Key, is_it: impl Fn(&Slot) -> bool) -> Result<u32, usize> {
        // The product spreads evenly spaced numbers, which the hash alone can crowd.
        let mut index = (hash(key, self.seeds).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize;
        loop {
            index &= self.slots.len().wrapping_sub(1);
            match self.slots.get(index) {
                Some(slot) if slot.text == 0 => return Err(index),
                Some(slot) if difference(slot.key, key) == 0 && is_it(slot) => return Ok(slot.code),
                Some(_) => index += 1,
                None => return Err(0),
            }
        }
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<u32> {
        self.probe(key, |_| true).ok()
    }

    /// The keys with their codes, if there are just two, and both are texts within `longest` bytes.
    pub fn only_two(&self, longest: usize) -> Option<[(Key, u32); 2]> {
        let is_short = |slot: &&Slot| slot.text != 0 && (slot.key[1] >> 56) as usize <= longest;
        let mut entries = self.slots.iter().filter(is_short).map(|slot| (slot.key, slot.code));
        if self.used == 2 { Some([entries.next()?, entries.next()?]) } else { None }
    }

    pub fn insert(&mut self, key: Key, code: u32) -> error::Result<()> {
        self.add(Slot { key, code, text: 1 })
    }

    #[inline(always)]
    fn long_key(&self, text: &[u8]) -> Key {
        let (pieces, last) = pieces(text);
        let mut digest = hash(last, self.seeds);
        for &piece in pieces {
            digest = hash([words(piece)[0] ^ digest, words(piece)[1]], self.seeds);
        }
        [digest, (SHORT_TEXT as u64 + 1) << 56 | text.len() as u64]
    }

    /// Finds a text of more than [`SHORT_TEXT`] bytes.
    #[inline(always)]
    pub fn find_long(&self, text: &[u8]) -> Option<u32> {
        self.probe(self.long_key(text), |slot| self.long[slot.text as usize - 1] == text).ok()
    }

    pub fn insert_long(&mut self, text: &[u8], code: u32) -> error::Result<()> {
        memory::push(&mut self.long, memory::copied(text)?)?;
        let position = u32::try_from(self.long.len()).or(Err(Error::OutOfMemory))?;
        self.add(Slot { key: self.long_key(text), code, text: position })
    }

    fn add(&mut self, slot: Slot) -> error::Result<()> {
        self.used += 1;
        if self.slots.len() < (self.used * self.used * 8).min(2048).max(2 * self.used) {
            let mut grown = Vec::new();
            memory::resize(
                &mut grown,
                (4 * self.slots.len()).clamp(64, 2048).max(2 * self.slots.len()),
                Slot::default(),
            )?;
            for slot in std::mem::replace(&mut self.slots, grown) {
                self.place(slot);
            }
        }
        self.place(slot);
        Ok(())
    }

    fn place(&mut self, slot: Slot) {
        if slot.text != 0
            && let Err(free) = self.probe(slot.key, |_| false)
        {
            self.slots[free] = slot;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_text_has_one_key_whatever_follows_it() {
        let mut random = fastrand::Rng::with_seed(0);
        for len in (0..=super::SHORT_TEXT).cycle().take(1000) {
            let bytes = random.u128(..).to_le_bytes();
            assert_eq!(super::key_of(&bytes[..len]), super::short_key(bytes, len));
        }
    }
}
