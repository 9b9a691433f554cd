//! Labels, which compare by value across types, and their numbering.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::base::error::{Error, Result};
use crate::base::memory;

#[derive(Clone, Debug)]
pub enum Label {
    Missing,
    Bool(bool),
    Int(i128),
    /// This is never NaN, since NaN is `Missing`.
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

    #[inline]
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

    #[inline]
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

/// The code of [`Label::Missing`].
pub const NO_LABEL: u32 = 0;
/// In a map from old codes to new ones, a code that has no place.
pub const DROPPED: u32 = u32::MAX;

/// Consecutive whole numbers, far from the ends of `i32`.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub lowest: i32,
    pub len: u32,
}

impl Run {
    pub const LIMIT: u32 = 1 << 30;
}

/// Numbers labels in the order they are met, from 1.
#[derive(Default)]
pub struct Labels {
    labels: Vec<Label>,
    /// The first labels, which need no hash.
    run: Run,
    codes: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Labels {
    /// The whole numbers from 0 up to this one.
    pub fn numbered(len: u32) -> Result<Self> {
        let len = Some(len).filter(|&len| len <= Run::LIMIT).ok_or(Error::OutOfMemory)?;
        let labels = memory::collect((0..len).map(|number| Label::Int(number.into())))?;
        Ok(Self { labels, run: Run { lowest: 0, len }, ..Self::default() })
    }

    /// One more than the highest code.
    pub fn end(&self) -> usize {
        self.labels.len() + 1
    }

    pub fn get(&self, code: u32) -> &Label {
        let index = (code as usize).wrapping_sub(1);
        self.labels.get(index).unwrap_or(&Label::Missing)
    }

    /// The labels as a run, if they are one.
    pub fn as_run(&self) -> Option<Run> {
        self.codes.is_empty().then_some(self.run)
    }

    pub fn find(&self, label: &Label) -> Option<u32> {
        let offset = label.as_whole().and_then(|whole| whole.checked_sub(self.run.lowest.into()));
        match offset.filter(|offset| (0..self.run.len.into()).contains(offset)) {
            Some(offset) => Some(offset as u32 + 1),
            None if label.is_missing() => Some(NO_LABEL),
            None if self.codes.is_empty() => None,
            None => {
                let hash = self.hasher.hash_one(label);
                self.codes.find(hash, |&code| self.get(code) == label).copied()
            }
        }
    }

    pub fn reserve(&mut self, more: usize) -> Result<()> {
        memory::reserve(&mut self.labels, more)
    }

    pub fn intern(&mut self, label: Label) -> Result<u32> {
        if let Some(code) = self.find(&label) {
            return Ok(code);
        }
        // Codes leave their top bit free, so that no count of them overflows.
        let code = i32::try_from(self.end()).map_err(|_| Error::OutOfMemory)? as u32;
        self.reserve(1)?;
        let Self { labels, run, codes, hasher } = self;
        let small = label.as_whole().filter(|whole| whole.unsigned_abs() <= Run::LIMIT.into());
        match small.filter(|_| codes.is_empty()).map(|whole| whole as i32) {
            Some(lowest) if run.len == 0 => *run = Run { lowest, len: 1 },
            Some(next) if next.wrapping_sub(run.lowest) as u32 == run.len => run.len += 1,
            _ => {
                let rehash = |&code: &u32| hasher.hash_one(&labels[code as usize - 1]);
                codes.try_reserve(1, rehash)?;
                codes.insert_unique(hasher.hash_one(&label), code, rehash);
            }
        }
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

    /// The labels whose code occurs, in order and the missing one last; and each code's position.
    pub fn sorted(mut self, occurs: &[bool]) -> Result<(Vec<Label>, Vec<u32>)> {
        let mut codes = memory::with_capacity(self.end())?;
        codes.extend((1..self.end() as u32).filter(|&code| occurs[code as usize]));
        if self.as_run().is_none() {
            codes.sort_unstable_by(|&left, &right| self.get(left).order(self.get(right)));
        }
        codes.extend(occurs[NO_LABEL as usize].then_some(NO_LABEL));
        let mut positions = memory::repeated(DROPPED, self.end())?;
        let sorted = (0..).zip(codes).map(|(position, code)| {
            positions[code as usize] = position;
            let label = self.labels.get_mut((code as usize).wrapping_sub(1));
            label.map_or(Label::Missing, |label| std::mem::replace(label, Label::Missing))
        });
        Ok((memory::collect(sorted)?, positions))
    }
}
