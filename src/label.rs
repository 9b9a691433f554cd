//! Labels, which compare by value across types, and their numbering.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::error::{Error, Result};
use crate::memory;

#[derive(Clone, Debug)]
pub enum Label {
    Missing,
    Bool(bool),
    Int(i128),
    /// Never NaN, which is `Missing`.
    Float(f64),
    /// UTF-8, or lone surrogates written the same way.
    Text(Vec<u8>),
    Bytes(Vec<u8>),
    /// Any other value, by the number its owner gave it.
    Foreign(usize),
}

/// A label without its type: `1`, `1.0` and `true` are one value.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Value<'a> {
    Missing,
    Whole(i128),
    OtherFloat(u64),
    Text(&'a [u8]),
    Foreign(usize),
}

impl Label {
    pub fn from_float(value: f64) -> Self {
        if value.is_nan() { Self::Missing } else { Self::Float(value) }
    }

    fn value(&self) -> Value<'_> {
        match self {
            Self::Missing => Value::Missing,
            Self::Bool(value) => Value::Whole(i128::from(*value)),
            Self::Int(value) => Value::Whole(*value),
            Self::Float(value) if value.fract() == 0.0 && value.abs() < i128::MAX as f64 => {
                Value::Whole(*value as i128)
            }
            Self::Float(value) => Value::OtherFloat(value.to_bits()),
            Self::Text(text) | Self::Bytes(text) => Value::Text(text),
            Self::Foreign(number) => Value::Foreign(*number),
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Missing)
    }

    /// A float with a fraction, or an infinite one, is a score that was passed as a label.
    pub fn can_be_class(&self) -> bool {
        match self {
            Self::Missing => false,
            Self::Float(value) => value.fract() == 0.0,
            _ => true,
        }
    }

    /// Whether both are numbers, both text, or both something else.
    pub fn is_comparable_to(&self, other: &Self) -> bool {
        let family = |label: &Self| match label {
            Self::Missing => 0,
            Self::Bool(_) | Self::Int(_) | Self::Float(_) => 1,
            Self::Text(_) | Self::Bytes(_) => 2,
            Self::Foreign(_) => 3,
        };
        family(self) == family(other)
    }

    pub fn as_whole(&self) -> Option<i128> {
        match self.value() {
            Value::Whole(value) => Some(value),
            _ => None,
        }
    }

    /// The nearest float to a number.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            _ => self.as_whole().map(|value| value as f64),
        }
    }

    /// Numbers by value, then text by code point, then the rest as first met.
    pub fn order(&self, other: &Self) -> Ordering {
        if let (Self::Int(left), Self::Int(right)) = (self, other) {
            return left.cmp(right);
        }
        let by_float = match (self.as_float(), other.as_float()) {
            (Some(left), Some(right)) => left.partial_cmp(&right),
            _ => None,
        };
        by_float.unwrap_or(Ordering::Equal).then_with(|| self.value().cmp(&other.value()))
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(match self {
            Self::Text(text) => Self::Text(memory::copied(text)?),
            Self::Bytes(text) => Self::Bytes(memory::copied(text)?),
            small => small.clone(),
        })
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl Eq for Label {}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value().hash(state);
    }
}

/// The code of [`Label::Missing`]. Tables also send the rows they skip there.
pub const NO_LABEL: u32 = 0;

/// Numbers labels in the order they are met, from 1.
#[derive(Default)]
pub struct Labels {
    labels: Vec<Label>,
    codes: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Labels {
    /// One more than the highest code.
    pub fn end(&self) -> usize {
        self.labels.len() + 1
    }

    pub fn get(&self, code: u32) -> &Label {
        let index = (code as usize).wrapping_sub(1);
        self.labels.get(index).unwrap_or(&Label::Missing)
    }

    pub fn find(&self, label: &Label) -> Option<u32> {
        if label.is_missing() {
            return Some(NO_LABEL);
        }
        let hash = self.hasher.hash_one(label);
        self.codes.find(hash, |&code| self.get(code) == label).copied()
    }

    pub fn intern(&mut self, label: Label) -> Result<u32> {
        if let Some(code) = self.find(&label) {
            return Ok(code);
        }
        // Codes leave their top bit free, so that no count of them overflows.
        let code = i32::try_from(self.end()).map_err(|_| Error::OutOfMemory)? as u32;
        let Self { labels, codes, hasher } = self;
        let hash = hasher.hash_one(&label);
        memory::reserve(labels, 1)?;
        let rehash = |&code: &u32| hasher.hash_one(&labels[code as usize - 1]);
        codes.try_reserve(1, rehash)?;
        codes.insert_unique(hash, code, rehash);
        labels.push(label);
        Ok(code)
    }

    /// The code here of each code of `other`.
    pub fn absorb(&mut self, other: Self) -> Result<Vec<u32>> {
        let mut codes = memory::with_capacity(other.end())?;
        codes.push(NO_LABEL);
        for label in other.labels {
            codes.push(self.intern(label)?);
        }
        Ok(codes)
    }
}
