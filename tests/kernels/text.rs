//! NumPy's and Arrow's text layouts.

use fastrand::Rng;
use fourfold::axis::Predicts;
use fourfold::base::label::Label;
use fourfold::column::{Bits, Column, Source, Strided, Text, Validity};
use fourfold::scan::BLOCK;

use crate::settings::with_each_instruction_set;
use crate::support::*;

/// Around a word, an inline view, a short key, its pieces, and the widest narrowed text.
fn text_lengths() -> impl Iterator<Item = usize> {
    around([1, 4, 8, 12, 15, 16, 32, 48, 64])
}

/// Texts of `len` characters that differ in one place each, and their neighbours in length.
fn near_twins(len: usize, odd: char) -> Vec<String> {
    let twin = |place| (0..len).map(|at| if at == place { odd } else { 'a' }).collect();
    let mut texts = Vec::from_iter((0..=len).map(twin));
    texts.extend([String::new(), "a".repeat(len.saturating_sub(1))]);
    texts
}

/// Each text twice, so that it is both entered and found again.
fn shuffled(texts: &[String]) -> Vec<String> {
    let mut rows = [texts, texts].concat();
    Rng::with_seed(1).shuffle(&mut rows);
    rows
}

fn text_column(rows: usize, text: Text) -> Column {
    one_chunk(rows, Source::Text(text), Validity::All)
}

fn labels(rows: &[String]) -> Vec<Label> {
    rows.iter().map(|row| Label::Text(row.clone().into())).collect()
}

fn padded<T: Clone + Default>(rows: impl Iterator<Item = Vec<T>>, width: usize) -> Vec<T> {
    let pad = |mut row: Vec<T>| {
        row.resize(width, T::default());
        row
    };
    rows.flat_map(pad).collect()
}

/// Reads the items forwards, and backwards, which is never in place.
fn check_padded<'a>(bytes: &'a [u8], rows: &[String], text: impl Fn(Strided<'a>) -> Text<'a>) {
    let (width, mut expected) = (bytes.len() / rows.len(), labels(rows));
    for stride in [width as isize, -(width as isize)] {
        let items = Strided::new(bytes, width, &[rows.len()], &[stride]).unwrap();
        assert_reads(&text_column(rows.len(), text(items)), &expected);
        expected.reverse();
    }
}

#[test]
fn reads_padded_bytes() {
    for len in text_lengths() {
        let rows = shuffled(&near_twins(len, 'b'));
        for width in [len, len + 1] {
            let bytes = padded(rows.iter().map(|row| row.clone().into_bytes()), width);
            check_padded(&bytes, &rows, Text::PaddedBytes);
        }
    }
}

fn check_unicode(rows: &[String], width: usize) {
    for swapped in [false, true] {
        let unit = |point: char| if swapped { u32::from(point).swap_bytes() } else { point.into() };
        let units = padded(rows.iter().map(|row| row.chars().map(unit).collect()), width);
        let bytes = bytemuck::cast_slice(&units);
        check_padded(bytes, rows, |items| Text::PaddedUnicode { items, swapped });
    }
}

#[test]
fn reads_padded_unicode_within_and_beyond_latin_1() {
    with_each_instruction_set(|| {
        for len in text_lengths() {
            // The low byte of the last three is that of the padding, or of 'a'.
            for odd in ['b', 'ÿ', '\u{100}', '\u{161}', '\u{1F661}'] {
                check_unicode(&shuffled(&near_twins(len, odd)), len);
            }
        }
    });
}

#[test]
fn a_text_has_one_code_in_narrow_and_wide_blocks() {
    let mut rows = vec!["é".to_owned(); 2 * BLOCK];
    rows[BLOCK + 1] = "猫".into();
    let units = Vec::from_iter(rows.iter().flat_map(|row| row.chars().map(u32::from)));
    let items = Strided::contiguous(bytemuck::cast_slice(&units), 4);
    let column = text_column(rows.len(), Text::PaddedUnicode { items, swapped: false });
    let table = inputs(&column, &column).fill::<i64>(&Predicts::Classes(None)).unwrap();
    assert_eq!(table.classes.unwrap(), labels(&rows[BLOCK..BLOCK + 2]));
}

#[test]
fn keeps_inner_zeros_and_lone_surrogates_and_refuses_what_is_not_unicode() {
    check_unicode(&["a\0b".into(), "\0a".into(), "a".into()], 3);
    let read_point = |point: u32| {
        let bytes = point.to_ne_bytes();
        let items = Strided::contiguous(&bytes, 4);
        read(&text_column(1, Text::PaddedUnicode { items, swapped: false }), 1)
    };
    assert_eq!(read_point(0xDC80).unwrap(), [Label::Text(vec![0xED, 0xB2, 0x80])]);
    assert!(is_malformed(read_point(0x11_0000)));
}

/// Every length at once, with texts that differ only in zeros at their end.
fn arrow_rows() -> Vec<String> {
    let mut texts = Vec::from_iter(text_lengths().flat_map(|len| near_twins(len, 'b')));
    texts.extend((0..34).map(|zeros| format!("é{}", "\0".repeat(zeros))));
    shuffled(&texts)
}

#[test]
fn reads_offsets() {
    check_offsets(&arrow_rows());
}

fn check_offsets(rows: &[String]) {
    let (mut data, mut long) = (b"skipped".to_vec(), vec![7]);
    for row in rows {
        data.extend(row.bytes());
        long.push(data.len() as i64);
    }
    let (data, short) = (&data[..], Vec::from_iter(long.iter().map(|&end| end as i32)));
    let layouts = [
        Text::Offsets32 { offsets: &short, data, binary: false },
        Text::Offsets64 { offsets: &long, data, binary: true },
    ];
    for text in layouts {
        assert_reads(&text_column(rows.len(), text), &labels(rows));
    }
}

#[test]
fn refuses_offsets_outside_their_data() {
    let text = |offsets| Text::Offsets64 { offsets, data: b"abc", binary: false };
    for offsets in [&[0, 4], &[4, 4], &[2, 1], &[-1, 1], &[0, -1], &[0, 1 << 32]] {
        assert!(is_malformed(read(&text_column(1, text(offsets)), 1)), "{offsets:?}");
    }
    let data = b"abababababababababababab";
    for last in [-1, 2, 25, 4 + (1 << 32), i64::MIN + 4] {
        let after_two_texts = Text::Offsets64 { offsets: &[0, 1, 2, 3, last], data, binary: false };
        assert!(is_malformed(read(&text_column(4, after_two_texts), 2)), "{last}");
    }
    assert!(is_malformed(Column::default().push(2, Source::Text(text(&[0, 1])), Validity::All)));
}

fn far_view(len: usize, buffer: usize, start: usize) -> [u8; 16] {
    bytemuck::cast([len, 0, buffer, start].map(|word| word as u32))
}

#[test]
fn reads_views_whatever_pads_them() {
    check_views(&arrow_rows(), &[0, b'a']);
}

fn check_views(rows: &[String], paddings: &[u8]) {
    let rng = &mut Rng::with_seed(2);
    let mut buffers = [Vec::new(), Vec::new()];
    let views = Vec::from_iter(rows.iter().map(|row| {
        if row.len() > 12 {
            let buffer = rng.usize(..2);
            buffers[buffer].extend(row.bytes());
            return far_view(row.len(), buffer, buffers[buffer].len() - row.len());
        }
        let mut view = far_view(row.len(), 0, 0);
        view[4..].fill(*rng.choice(paddings).unwrap());
        view[4..4 + row.len()].copy_from_slice(row.as_bytes());
        view
    }));
    let text =
        Text::Views { views: &views, buffers: vec![&buffers[0], &buffers[1]], binary: false };
    assert_reads(&text_column(rows.len(), text), &labels(rows));
}

#[test]
fn tells_a_late_third_text_from_the_first_two() {
    with_each_instruction_set(|| {
        for len in around([1, 4, 8, 12, 15]).filter(|&len| len > 0) {
            let (two, rng) = (["a".repeat(len), "c".repeat(len / 2)], &mut Rng::with_seed(3));
            for third in near_twins(len, 'b').into_iter().chain(["a".repeat(len + 1)]) {
                let mut rows = Vec::from_iter((0..120).map(|_| two[rng.usize(..2)].clone()));
                rows[rng.usize(60..120)] = third;
                let bytes = padded(rows.iter().map(|row| row.clone().into_bytes()), len + 1);
                check_padded(&bytes, &rows, Text::PaddedBytes);
                check_unicode(&rows, len + 1);
                check_offsets(&rows);
                check_views(&rows, &[0]);
            }
        }
    });
}

#[test]
fn refuses_a_view_outside_its_buffer_unless_the_row_is_null() {
    let most = u32::MAX as usize;
    for (len, buffer, start) in [(21, 0, 0), (13, 0, 8), (13, 1, 0), (13, 0, most), (most, 0, 1)] {
        let views = [far_view(len, buffer, start)];
        let text = || Text::Views { views: &views, buffers: vec![&[b'a'; 20]], binary: false };
        assert!(is_malformed(read(&text_column(1, text()), 1)), "{len} bytes at {start}");
        let null = Validity::Present(Bits { bytes: &[0], offset: 0 });
        assert_reads(&one_chunk(1, Source::Text(text()), null), &[Label::Missing]);
    }
}

#[test]
fn reads_a_dictionary_of_text_with_a_null_entry() {
    let entries = Text::Offsets32 { offsets: &[0, 3, 3, 6], data: b"catdog", binary: false };
    let validity = Validity::Present(Bits { bytes: &[0b101], offset: 0 });
    let values = Box::new(one_chunk(3, Source::Text(entries), validity));
    let (kind, indices) = (fourfold::base::number::Kind::U8, Strided::contiguous(&[2, 1, 0, 2], 1));
    let column = one_chunk(4, Source::Dictionary { kind, indices, values }, Validity::All);
    let [cat, dog] = [b"cat", b"dog"].map(|text| Label::Text(text.into()));
    assert_reads(&column, &[dog.clone(), Label::Missing, cat, dog]);
}

#[test]
fn the_same_bytes_are_another_text_in_a_chunk_of_another_layout() {
    let (wide, narrow) = ([0x161u32], [0x61u32, 1, 0, 0]);
    let bytes: &[u8] = &0x161u32.to_le_bytes();
    let unicode = |units| {
        let items = Strided::contiguous(bytemuck::cast_slice::<u32, u8>(units), size_of_val(units));
        Text::PaddedUnicode { items, swapped: false }
    };
    let chunks = [
        (Text::PaddedBytes(Strided::contiguous(bytes, 4)), "a\u{1}"),
        (Text::Offsets32 { offsets: &[0, 4], data: bytes, binary: false }, "a\u{1}\0\0"),
        (unicode(&wide[..]), "\u{161}"),
        (unicode(&narrow[..]), "a\u{1}"),
    ];
    let (mut column, mut rows) = (Column::default(), Vec::new());
    for (text, row) in chunks {
        column.push(1, Source::Text(text), Validity::All).unwrap();
        rows.push(row.to_owned());
    }
    assert_reads(&column, &labels(&rows));
}
