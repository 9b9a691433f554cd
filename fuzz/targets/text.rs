//! Chunks of text, bits and dictionaries, damaged ones too, are refused or read row for row.

#![no_main]

mod reading;

use arbitrary::Arbitrary;
use fourfold::base::label::Label;
use fourfold::column::{Bits, Column, Source, Strided, Text, Validity};
use reading::*;

/// Mostly small, so that most offsets and views are sound.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Number {
    Tiny(u8),
    Small(i8),
    Any(i64),
}

impl Number {
    fn value(self) -> i64 {
        match self {
            Self::Tiny(value) => (value % 20).into(),
            Self::Small(value) => value.into(),
            Self::Any(value) => value,
        }
    }
}

#[derive(Arbitrary, Debug)]
enum View {
    Inline(u8, [u8; 12]),
    Far(Number, u8, Number),
    Any([u8; 16]),
}

/// Each buffer is an allocation of its own, so that the sanitizer sees a read past it.
type Buffer = Box<[u8]>;

fn offsets<T: TryFrom<i64>>(input: &mut arbitrary::Unstructured) -> arbitrary::Result<Box<[T]>> {
    let mut end = 0i64;
    let ends = Vec::<Number>::arbitrary(input)?.into_iter().filter_map(|step| {
        end = end.wrapping_add(step.value());
        end.try_into().ok()
    });
    Ok(ends.collect())
}

fn views(input: &mut arbitrary::Unstructured) -> arbitrary::Result<Box<[[u8; 16]]>> {
    let views = Vec::<View>::arbitrary(input)?.into_iter().map(|view| match view {
        View::Inline(len, text) => [&[len % 13, 0, 0, 0], &text[..]].concat(),
        View::Far(len, buffer, start) => [len.value(), 0, (buffer % 3).into(), start.value()]
            .map(|word| (word as u32).to_le_bytes())
            .concat(),
        View::Any(view) => view.into(),
    });
    Ok(views.map(|view| view.try_into().unwrap()).collect())
}

#[derive(Arbitrary, Debug)]
enum Layout {
    Bytes { width: u8, items: Buffer },
    Unicode { width: u8, swapped: bool, items: Buffer },
    Offsets32(#[arbitrary(with = offsets)] Box<[i32]>, Buffer),
    Offsets64(#[arbitrary(with = offsets)] Box<[i64]>, Buffer),
    Views(#[arbitrary(with = views)] Box<[[u8; 16]]>, Vec<Buffer>),
    Bits { offset: u8, bytes: Buffer },
    Dictionary { kind: u8, indices: Buffer, entries: Box<Chunk> },
}

#[derive(Arbitrary, Debug)]
struct Chunk {
    /// Whether to claim a row more than the buffers hold.
    overlong: bool,
    /// The offset of the first bit, and the bits.
    present: Option<(u8, Buffer)>,
    layout: Layout,
}

fn naive_bits(offset: u8, bytes: &[u8]) -> Vec<bool> {
    (offset.into()..8 * bytes.len()).map(|at| bytes[at / 8] >> (at % 8) & 1 == 1).collect()
}

fn text_row(data: &[u8], start: i64, end: i64) -> Row {
    let inside = 0 <= start && start <= end && end <= data.len() as i64;
    Row::new(inside.then(|| Label::Text(data[start as usize..end as usize].into())))
}

fn view_row(view: &[u8; 16], buffers: &[Buffer]) -> Row {
    let word = |at: usize| bits(&view[4 * at..][..4], false) as i64;
    match buffers.get(word(2) as usize) {
        _ if word(0) <= 12 => text_row(view, 4, 4 + word(0)),
        Some(buffer) => text_row(buffer, word(3), word(3) + word(0)),
        None => Row::new(None),
    }
}

impl Layout {
    fn source(&self) -> (Source<'_>, Vec<Row>) {
        let binary = false;
        match self {
            Self::Bytes { width, items } => {
                let width = 1 + usize::from(width % 20);
                let rows = items.chunks_exact(width).map(|item| Row::new(Some(padded_bytes(item))));
                (Source::Text(Text::PaddedBytes(Strided::contiguous(items, width))), rows.collect())
            }
            &Self::Unicode { width, swapped, ref items } => {
                let width = 4 * (1 + usize::from(width % 20));
                let rows = items.chunks_exact(width).map(|item| padded_unicode(item, swapped));
                let text =
                    Text::PaddedUnicode { items: Strided::contiguous(items, width), swapped };
                (Source::Text(text), rows.map(Row::new).collect())
            }
            Self::Offsets32(offsets, data) => {
                let rows = offsets.windows(2).map(|at| text_row(data, at[0].into(), at[1].into()));
                (Source::Text(Text::Offsets32 { offsets, data, binary }), rows.collect())
            }
            Self::Offsets64(offsets, data) => {
                let rows = offsets.windows(2).map(|at| text_row(data, at[0], at[1]));
                (Source::Text(Text::Offsets64 { offsets, data, binary }), rows.collect())
            }
            Self::Views(views, buffers) => {
                let rows = views.iter().map(|view| view_row(view, buffers)).collect();
                let buffers = buffers.iter().map(|buffer| &buffer[..]).collect();
                (Source::Text(Text::Views { views, buffers, binary }), rows)
            }
            Self::Bits { offset, bytes } => {
                let rows = naive_bits(*offset, bytes).into_iter().map(Label::Bool).map(Some);
                (
                    Source::Bits(Bits { bytes, offset: (*offset).into() }),
                    rows.map(Row::new).collect(),
                )
            }
            Self::Dictionary { kind, indices, entries } => {
                let (kind, mut values) = (INTEGERS[usize::from(kind % 8)], Box::default());
                let entries = entries.append_to(&mut values);
                let rows = indices.chunks_exact(kind.width()).map(|index| {
                    match usize::try_from(integer(kind, bits(index, false))) {
                        Ok(index) => entries.get(index).cloned().unwrap_or(Row::new(None)),
                        Err(_) => Row::new(Some(Label::Missing)),
                    }
                });
                let indices = Strided::contiguous(indices, kind.width());
                (Source::Dictionary { kind, indices, values }, rows.collect())
            }
        }
    }
}

impl Chunk {
    /// Returns the rows that were appended.
    fn append_to<'a>(&'a self, column: &mut Column<'a>) -> Vec<Row> {
        let ((source, mut rows), mut validity) = (self.layout.source(), Validity::All);
        if let Some((offset, bytes)) = &self.present {
            let present = naive_bits(*offset, bytes);
            rows.truncate(present.len());
            for (row, _) in rows.iter_mut().zip(present).filter(|(_, bit)| !bit) {
                row.hides_damage |= row.label.replace(Label::Missing).is_none();
            }
            validity = Validity::Present(Bits { bytes, offset: (*offset).into() });
        }
        let outcome = column.push(rows.len() + usize::from(self.overlong), source, validity);
        assert_eq!(outcome.is_err(), self.overlong);
        if self.overlong { Vec::new() } else { rows }
    }
}

libfuzzer_sys::fuzz_target!(|case: (Reading, Vec<Chunk>)| {
    let mut column = Column::default();
    let expected = Vec::from_iter(case.1.iter().flat_map(|chunk| chunk.append_to(&mut column)));
    case.0.check(&column, &expected);
});
