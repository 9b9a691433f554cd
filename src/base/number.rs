//! The number types that columns hold.

use bytemuck::Pod;

use crate::base::label::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One byte, true unless it is zero.
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    /// The upper half of an `f32`.
    BF16,
    F32,
    F64,
}

impl Kind {
    pub fn width(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        self.is_narrow_float() || self == Self::F64
    }

    /// Whether it is a float type that a reader gives as `f32`.
    pub fn is_narrow_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32)
    }

    /// The type in which scores of these two meet a threshold, as NumPy promotes them.
    pub fn common(self, other: Self) -> Self {
        let float_bytes = |kind: Self| match kind {
            Self::BF16 => 4,
            _ if kind.is_float() => kind.width(),
            _ => 2 * kind.width(),
        };
        match float_bytes(self).max(float_bytes(other)) {
            _ if self == other => self,
            2 => Self::F16,
            4 => Self::F32,
            _ => Self::F64,
        }
    }

    /// A threshold as scores of this type meet it: a float type's nearest value, ties to even.
    #[inline]
    pub fn round(self, threshold: f64) -> f64 {
        match self {
            Self::F16 => half::f16::from_f32(rounded_to_odd(threshold)).into(),
            Self::BF16 => half::bf16::from_f32(rounded_to_odd(threshold)).into(),
            Self::F32 => (threshold as f32).into(),
            _ => threshold,
        }
    }
}

/// Cuts off the bits that do not fit, and sets the last bit if any was lost. Unlike the nearest
/// `f32`, this never makes a tie for a narrower type out of a value that was none.
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let is_too_far = f64::from(nearest).abs() > value.abs();
    let is_inexact = f64::from(nearest) != value;
    f32::from_bits((nearest.to_bits() - u32::from(is_too_far)) | u32::from(is_inexact))
}

/// Evaluates `$body` with `$values` bound to aligned, native bytes as a slice of their type.
///
/// A reader has already turned bools into 0 and 1, and half floats into `f32`.
macro_rules! with_numbers {
    ($kind:expr, $bytes:expr, |$values:ident| $body:expr) => {
        with_numbers!(@ $kind, $bytes, $values, $body,
            u8: Bool | U8, u16: U16, u32: U32, u64: U64, i8: I8, i16: I16, i32: I32, i64: I64,
            f32: F16 | BF16 | F32, f64: F64)
    };
    (@ $kind:expr, $bytes:expr, $values:ident, $body:expr, $($type:ty: $($name:ident)|+),+) => {
        match $kind {
            $($($crate::base::number::Kind::$name)|+ => {
                let $values: &[$type] = bytemuck::cast_slice($bytes);
                $body
            })+
        }
    };
}
pub(crate) use with_numbers;

pub trait Number: Pod + PartialOrd + Send + Sync {
    fn label(self) -> Label;
    /// The value of this type that equals the label, if there is one.
    fn from_label(label: &Label) -> Option<Self>;
    fn to_f64(self) -> f64;
    /// The value itself where it is a whole number that fits, and otherwise an end of the range.
    fn to_small(self) -> i32;
    /// The value, if it is a whole number from 0 to `i64::MAX`.
    fn to_count(self) -> Option<i64>;
    /// Different values of one type have different keys.
    fn key(self) -> u64;

    #[inline(always)]
    fn is_missing(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Number for $type {
            fn label(self) -> Label {
                Label::Int(self.into())
            }
            fn from_label(label: &Label) -> Option<Self> {
                label.as_whole()?.try_into().ok()
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn to_small(self) -> i32 {
                let lowest = Self::try_from(i32::MIN).unwrap_or(Self::MIN);
                let highest = Self::try_from(i32::MAX).unwrap_or(Self::MAX);
                self.max(lowest).min(highest) as i32
            }
            #[inline(always)]
            fn to_count(self) -> Option<i64> {
                Some(self as i64).filter(|&count| count >= 0)
            }
            #[inline(always)]
            fn key(self) -> u64 {
                self as u64
            }
        }
    )+};
}
integers!(i8, i16, i32, i64, u8, u16, u32, u64);

/// A float type that scores are stored in.
pub trait Float: Pod {
    const KIND: Kind;

    fn from_f64(value: f64) -> Self;
}

macro_rules! stored {
    ($($type:ty: $kind:ident, $nearest:expr);+) => {$(
        impl Float for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                $nearest(value)
            }
        }
    )+};
}
stored!(half::f16: F16, half::f16::from_f64; half::bf16: BF16, half::bf16::from_f64;
    f32: F32, |value| value as f32; f64: F64, |value| value);

#[inline(always)]
pub fn convert<F: Float>(values: &[impl Number], out: &mut [F]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out = F::from_f64(value.to_f64());
    }
}

/// The types that scores and weights are compared and added in.
pub trait Real: Float + Number + Default {
    const INFINITY: Self;
    type Bits: Pod + Default + Ord + Into<u64> + Send + Sync;

    fn next_up(self) -> Self;
    /// The low bits of `bits`.
    fn narrow(bits: u64) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;
}

macro_rules! floats {
    ($($type:ty: $bits:ty),+) => {$(
        impl Number for $type {
            fn label(self) -> Label {
                Label::from_float(self.into())
            }
            fn from_label(label: &Label) -> Option<Self> {
                let nearest = label.as_float()? as Self;
                (nearest.label() == *label).then_some(nearest)
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn to_small(self) -> i32 {
                // Adding this rounds to a whole number and leaves it in the low bits. Unlike a
                // cast, it vectorises.
                const SHIFT: f64 = (3u64 << 51) as f64;
                let small = (self.to_f64() + SHIFT).to_bits() as i32;
                if f64::from(small) == self.to_f64() { small } else { i32::MAX }
            }
            #[inline(always)]
            fn to_count(self) -> Option<i64> {
                let is_count = self >= 0.0 && self < i64::MAX as Self && self.fract() == 0.0;
                is_count.then_some(self as i64)
            }
            #[inline(always)]
            fn key(self) -> u64 {
                self.to_bits().into()
            }
        }

        impl Real for $type {
            const INFINITY: Self = Self::INFINITY;
            type Bits = $bits;

            fn next_up(self) -> Self {
                self.next_up()
            }
            #[inline(always)]
            fn narrow(bits: u64) -> $bits {
                bits as $bits
            }
            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                Self::from_bits(bits)
            }
        }
    )+};
}
floats!(f32: u32, f64: u64);

#[cfg(test)]
mod tests {
    use super::Kind;

    #[test]
    fn a_threshold_rounds_to_the_nearest_half_float() {
        let f16: fn(u16) -> f64 = |bits| half::f16::from_bits(bits).into();
        let bf16: fn(u16) -> f64 = |bits| half::bf16::from_bits(bits).into();
        for (kind, value, infinity) in [(Kind::F16, f16, 0x7C00), (Kind::BF16, bf16, 0x7F80)] {
            for bits in 0..infinity {
                let (low, high) = (value(bits), value(bits + 1));
                let step = if high.is_finite() { high - low } else { low - value(bits - 1) };
                let tie = low + step / 2.0;
                let even = if bits % 2 == 0 { low } else { high };
                for (given, nearest) in
                    [(low, low), (tie.next_down(), low), (tie, even), (tie.next_up(), high)]
                {
                    assert_eq!((kind.round(given), kind.round(-given)), (nearest, -nearest));
                }
            }
            assert_eq!([1e300, f64::INFINITY].map(|far| kind.round(far)), [f64::INFINITY; 2]);
        }
    }
}
