//! An array of any shape, strides and width is refused, or read as index arithmetic reads it.

#![no_main]

mod reading;

use arbitrary::Arbitrary;
use fourfold::base::label::Label;
use fourfold::base::number::Kind;
use fourfold::column::{Column, Source, Strided, Text, Validity};
use reading::*;

const MOST_ROWS: usize = 600;

#[derive(Arbitrary, Debug)]
enum Item {
    Bool,
    Integer(u8),
    Half,
    Single,
    Double,
    Bytes(u8),
    Unicode(u8),
}

#[derive(Arbitrary, Debug)]
enum Axis {
    Short(u8, i8),
    Long(u8, i8),
    /// A multiple of the stride that carries on from the axis within.
    Nested(u8, i8),
    /// No memory bounds the length at a stride of zero, nor the stride at a length of one.
    Broadcast(usize),
    Single(isize),
    Any(usize, isize),
}

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    reading: Reading,
    item: Item,
    swapped: bool,
    unaligned: bool,
    one_byte_short: bool,
    /// From the inside out.
    axes: Vec<Axis>,
    pattern: &'a [u8],
}

impl Item {
    fn kind(&self) -> Option<Kind> {
        match self {
            Self::Bool => Some(Kind::Bool),
            Self::Integer(which) => Some(INTEGERS[usize::from(which % 8)]),
            Self::Half => Some(Kind::F16),
            Self::Single => Some(Kind::F32),
            Self::Double => Some(Kind::F64),
            Self::Bytes(_) | Self::Unicode(_) => None,
        }
    }

    fn width(&self) -> usize {
        match self {
            Self::Bytes(len) => usize::from(len % 40),
            Self::Unicode(len) => 4 * usize::from(len % 70),
            _ => self.kind().unwrap().width(),
        }
    }

    fn label(&self, item: &[u8], swapped: bool) -> Option<Label> {
        let bits = bits(item, swapped);
        Some(match self {
            Self::Bool => Label::Bool(bits != 0),
            Self::Integer(_) => Label::Int(integer(self.kind()?, bits)),
            Self::Half => Label::from_float(half::f16::from_bits(bits as u16).into()),
            Self::Single => Label::from_float(f32::from_bits(bits as u32).into()),
            Self::Double => Label::from_float(f64::from_bits(bits)),
            Self::Bytes(_) => padded_bytes(item),
            Self::Unicode(_) => padded_unicode(item, swapped)?,
        })
    }
}

fn shape_and_strides(axes: &[Axis], width: usize) -> (Vec<usize>, Vec<isize>) {
    let (mut inside_out, mut next) = (Vec::new(), width as isize);
    for axis in axes.iter().take(6) {
        let (len, stride) = match *axis {
            Axis::Short(len, stride) => (usize::from(len % 5), stride.into()),
            Axis::Long(len, stride) => (len.into(), stride.into()),
            Axis::Nested(len, times) => (len.into(), next.wrapping_mul((times % 3).into())),
            Axis::Broadcast(len) => (len, 0),
            Axis::Single(stride) => (1, stride),
            Axis::Any(len, stride) => (len, stride),
        };
        inside_out.push((len, stride));
        next = stride.wrapping_mul(len as isize);
    }
    inside_out.into_iter().rev().unzip()
}

fn check(case: Case) {
    let (Case { item, swapped, .. }, width) = (&case, case.item.width());
    let (shape, strides) = shape_and_strides(&case.axes, width);
    let axes = || shape.iter().zip(&strides).map(|(&len, &stride)| (len as i128, stride as i128));
    let reaches = || axes().map(|(len, stride)| (len - 1) * stride);
    let len = axes().fold(1i128, |all, (len, _)| all.saturating_mul(len));
    let span = reaches().map(i128::abs).fold(width as i128, i128::saturating_add);

    // The memory ends where the array does, so that the sanitizer sees a read past it.
    let size = (span.min(1 << 13) as usize).saturating_sub(case.one_byte_short.into());
    let skew = usize::from(case.unaligned);
    let memory: Box<[u8]> =
        case.pattern.iter().chain(&[0]).cycle().take(skew + size).copied().collect();
    let bytes = &memory[skew..];
    let fits = len == 0 || (span <= size as i128 && len <= usize::MAX as i128);
    let items = Strided::new(bytes, width, &shape, &strides);
    assert_eq!(items.is_ok(), fits);
    let Ok(items) = items else { return };

    let rows = len.min(MOST_ROWS as i128);
    let expected = Vec::from_iter((0..rows).map(|mut row| {
        let mut offset = -reaches().filter(|&reach| reach < 0).sum::<i128>();
        for (len, stride) in axes().rev() {
            offset += row % len * stride;
            row /= len;
        }
        Row::new(item.label(&bytes[offset as usize..][..width], *swapped))
    }));
    let source = match (item.kind(), item) {
        (Some(kind), _) => Source::Numbers { kind, swapped: *swapped, items },
        (None, Item::Bytes(_)) => Source::Text(Text::PaddedBytes(items)),
        (None, _) => Source::Text(Text::PaddedUnicode { items, swapped: *swapped }),
    };
    let mut column = Column::default();
    column.push(expected.len(), source, Validity::All).unwrap();
    case.reading.check(&column, &expected);
}

libfuzzer_sys::fuzz_target!(|case: Case| check(case));
