//! Numbers at any strides, bits, validity, dictionaries and chunks.

use fastrand::Rng;
use fourfold::base::label::Label;
use fourfold::base::number::Kind::{self, *};
use fourfold::column::{Bits, Column, Reader, Source, Strided, Validity};
use fourfold::scan::BLOCK;

use crate::settings::with_each_instruction_set;
use crate::support::*;

fn whole(values: &[i64]) -> Vec<Label> {
    values.iter().map(|&value| Label::Int(value.into())).collect()
}

/// Each item's distance from the lowest one, in row-major order.
fn naive_offsets(shape: &[usize], strides: &[isize]) -> Vec<usize> {
    let mut offsets = vec![0];
    for (&len, &stride) in shape.iter().zip(strides) {
        let line = |start| (0..len as isize).map(move |index| start + index * stride);
        offsets = offsets.into_iter().flat_map(line).collect();
    }
    let lowest = offsets.iter().copied().min().unwrap_or(0);
    offsets.into_iter().map(|offset| offset.abs_diff(lowest)).collect()
}

fn check_view(rng: &mut Rng, kind: Kind, shape: &[usize], strides: &[isize]) {
    let (width, swapped, skew) = (kind.width(), rng.bool(), rng.usize(..2));
    let offsets = naive_offsets(shape, strides);
    let span = offsets.iter().max().map_or(0, |last| last + width);
    // Exactly the span, so that a memory checker sees a read past its end.
    let memory = draw(skew + span, || rng.u8(..)).into_boxed_slice();
    let bytes = &memory[skew..];
    let expected = Vec::from_iter(offsets.iter().map(|&offset| {
        let mut item = bytes[offset..offset + width].to_vec();
        if swapped != cfg!(target_endian = "little") {
            item.reverse();
        }
        Label::Int(item.into_iter().fold(0, |value, byte| value << 8 | i128::from(byte)))
    }));
    let items = Strided::new(bytes, width, shape, strides).unwrap();
    let source = Source::Numbers { kind, swapped, items };
    assert_reads(&one_chunk(offsets.len(), source, Validity::All), &expected);
    if let Some((_, short)) = bytes.split_last() {
        assert!(is_malformed(Strided::new(short, width, shape, strides)));
    }
}

#[test]
fn reads_lines_at_each_stride() {
    with_each_instruction_set(|| {
        let rng = &mut Rng::with_seed(1);
        for kind in [U8, U16, U32, U64] {
            let width = kind.width() as isize;
            for stride in [width, -width, 0, 1, 3 * width, -2 * width - 1] {
                for len in around([1, 32, 64]).chain([BLOCK + 1]) {
                    check_view(rng, kind, &[len], &[stride]);
                }
            }
        }
    });
}

#[test]
fn reads_arrays_of_several_axes_in_row_major_order() {
    with_each_instruction_set(|| {
        let rng = &mut Rng::with_seed(2);
        for _ in 0..400 {
            let kind = rng.choice([U8, U16, U32, U64]).unwrap();
            let mut shape = draw(rng.usize(..5), || rng.usize(1..5));
            if let Some(axis) = rng.choice(&mut shape) {
                *axis = rng.choice([0, 2, 3, 5, 33]).unwrap();
            }
            // Mostly the stride that carries on from the axis within, which merges the two.
            let (mut strides, mut next) = (Vec::new(), kind.width() as isize);
            for &len in shape.iter().rev() {
                strides.insert(0, rng.choice([next, next, -next, 0, next + 1, -7]).unwrap());
                next = strides[0] * len as isize;
            }
            check_view(rng, kind, &shape, &strides);
        }
    });
}

#[test]
fn refuses_shapes_and_strides_that_overflow() {
    let views: [(&[usize], &[isize]); 5] = [
        (&[2], &[isize::MIN]),
        (&[3], &[isize::MAX]),
        (&[(1 << 62) + 1], &[4]),
        (&[1 << 32, 1 << 32], &[0, 0]),
        (&[2, 2], &[1]),
    ];
    for (shape, strides) in views {
        assert!(is_malformed(Strided::new(&[0; 64], 1, shape, strides)), "{shape:?} {strides:?}");
    }
}

#[test]
fn reads_each_type_in_each_byte_order() {
    with_each_instruction_set(|| {
        let rng = &mut Rng::with_seed(3);
        for (kind, swapped) in KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
            for (len, end) in [(67, 5), (67, 120), (BLOCK + 1, 40)] {
                let lowest = if matches!(kind, U8 | U16 | U32 | U64) { 0 } else { -end };
                let mut values = draw(len, || rng.i64(lowest..end));
                let bytes = encoded(kind, swapped, &values);
                if kind == Bool {
                    values.iter_mut().for_each(|value| *value = i64::from(*value != 0));
                }
                let items = Strided::contiguous(&bytes, kind.width());
                let column =
                    one_chunk(len, Source::Numbers { kind, swapped, items }, Validity::All);
                assert_reads(&column, &whole(&values));
            }
        }
    });
}

#[test]
fn tells_floats_from_the_whole_numbers_beside_them() {
    let wraps = [(1u64 << 32) as f64, (1u64 << 52) as f64 + 1.0];
    let others = [-0.0, 0.5, 1f64.next_up(), 5e-324, f64::MAX, f64::NEG_INFINITY, f64::NAN];
    with_each_instruction_set(|| {
        for value in others.into_iter().chain(wraps) {
            let values = [0.0, 1.0, value, 1.0, value];
            assert_reads(&column(F64, &values), &values.map(Label::from_float));
        }
    });
}

#[test]
fn reads_bits_and_their_validity_from_each_offset() {
    with_each_instruction_set(|| {
        let rng = &mut Rng::with_seed(4);
        for offset in 0..10 {
            for len in around([1, 8, 64, 512]).chain([BLOCK + 1]) {
                let (values, present) = (draw(len, || rng.bool()), draw(len, || rng.u8(..4) != 0));
                let bytes = (packed(offset, &values), packed(9 - offset, &present));
                let source = Source::Bits(Bits { bytes: &bytes.0, offset });
                let validity = Validity::Present(Bits { bytes: &bytes.1, offset: 9 - offset });
                let label = |at| if present[at] { Label::Bool(values[at]) } else { Label::Missing };
                let expected = Vec::from_iter((0..len).map(label));
                assert_reads(&one_chunk(len, source, validity), &expected);
            }
        }
    });
}

#[test]
fn reads_chunks_of_different_types_and_validity_as_one_column() {
    let (small, wide, floats) = ([0u8, 1, 255], [-1i64, 255, 1], [1.0f32, 0.5, f32::NAN]);
    let mask = Strided::new(&[7, 9, 0, 9, 0], 1, &[3], &[-2]).unwrap();
    let mut column = Column::default();
    column.push(3, numbers(U8, &small), Validity::Masked(mask)).unwrap();
    column.push(0, numbers(U8, &small), Validity::All).unwrap();
    column.push(3, numbers(U8, &small), Validity::All).unwrap();
    column.push(3, numbers(I8, &small), Validity::All).unwrap();
    column.push(2, numbers(I64, &wide), Validity::All).unwrap();
    column.push(3, numbers(F32, &floats), Validity::All).unwrap();
    let nan = f64::NAN;
    let expected = [0., 1., nan, 0., 1., 255., 0., 1., -1., -1., 255., 1., 0.5, nan];
    with_each_instruction_set(|| assert_reads(&column, &expected.map(Label::from_float)));
    assert!(is_malformed(Reader::new(&column).load(2..4)));
    assert!(is_malformed(column.label(expected.len())));
}

fn dictionary<'a>(kind: Kind, indices: &'a [u8], entries: &'a [f64]) -> Source<'a> {
    let indices = Strided::contiguous(indices, kind.width());
    Source::Dictionary { kind, indices, values: Box::new(column(F64, entries)) }
}

#[test]
fn reads_each_chunk_by_its_own_dictionary() {
    let entries = [[5.0, f64::NAN, 7.0, 5.0], [7.0, 8.0, 5.0, 6.0]];
    with_each_instruction_set(|| {
        let rng = &mut Rng::with_seed(5);
        for kind in [I8, I16, I32, I64, U8, U16, U32, U64] {
            let lowest = if matches!(kind, I8 | I16 | I32 | I64) { -1 } else { 0 };
            let indices = draw(BLOCK + 1, || rng.i64(lowest..4));
            let bytes = encoded(kind, false, &indices);
            let (mut column, mut expected) = (Column::default(), Vec::new());
            for entries in &entries {
                let source = dictionary(kind, &bytes, entries);
                column.push(indices.len(), source, Validity::All).unwrap();
                let entry = |&index: &i64| entries.get(index as usize).copied().unwrap_or(f64::NAN);
                expected.extend(indices.iter().map(entry).map(Label::from_float));
            }
            assert_reads(&column, &expected);
        }
    });
}

#[test]
fn reads_a_shared_dictionary_and_then_another() {
    let mut column = Column::default();
    column.push(1, dictionary(U8, &[1], &[4.0, 5.0]), Validity::All).unwrap();
    column.push(2, dictionary(U8, &[0, 1], &[4.0, 5.0]), Validity::All).unwrap();
    column.share_last_dictionary();
    column.push(2, dictionary(U8, &[0, 1], &[6.0, 4.0]), Validity::All).unwrap();
    assert_reads(&column, &whole(&[5, 4, 5, 6, 4]));
}

#[test]
fn refuses_an_index_past_its_dictionary_unless_the_row_is_null() {
    for (kind, index) in [(I8, 2), (U8, 255), (U32, 1 << 31), (I64, 1 << 32), (U64, -1)] {
        let bytes = encoded(kind, false, &[1, index]);
        let with = |validity| one_chunk(2, dictionary(kind, &bytes, &[4.0, 5.0]), validity);
        assert!(is_malformed(read(&with(Validity::All), BLOCK)), "{kind:?}");
        let null = Validity::Present(Bits { bytes: &[0b01], offset: 0 });
        assert_reads(&with(null), &[Label::Int(5), Label::Missing]);
    }
}

#[test]
fn refuses_a_buffer_that_is_shorter_than_its_rows() {
    let (bytes, bits) = ([0u8; 9], |offset| Bits { bytes: &[0, 0], offset });
    let chunks = [
        (numbers(U8, &bytes[1..]), Validity::All),
        (numbers(U16, &bytes), Validity::All),
        (dictionary(U8, &bytes[1..], &[1.0]), Validity::All),
        (Source::Bits(bits(8)), Validity::All),
        (Source::Bits(bits(usize::MAX)), Validity::All),
        (numbers(U8, &bytes), Validity::Present(bits(8))),
        (numbers(U8, &bytes), Validity::Masked(Strided::contiguous(&bytes[1..], 1))),
    ];
    for (case, (source, validity)) in chunks.into_iter().enumerate() {
        assert!(is_malformed(Column::default().push(9, source, validity)), "case {case}");
    }
}
