use fastrand::Rng;
use fourfold::base::number::Kind::{self, *};
use fourfold::fast::{Labels, Numbers};

use crate::settings::{in_each_setting, with_each_instruction_set};
use crate::support::*;

fn layouts() -> impl Iterator<Item = (Kind, bool)> {
    [U8, U16, U32, U64].into_iter().flat_map(|kind| [(kind, false), (kind, true)])
}

fn both<'a>(
    truth: &'a [u8],
    prediction: &'a [u8],
    kind: Kind,
    swapped: bool,
) -> Option<Labels<'a>> {
    let side = |bytes| Numbers { kind, swapped, bytes };
    Labels::new(side(truth), side(prediction))
}

fn naive(truth: &[i64], prediction: &[i64], columns: usize) -> Vec<[i64; 4]> {
    let mut cells = vec![[0; 4]; columns];
    for (item, (truth, prediction)) in truth.iter().zip(prediction).enumerate() {
        cells[item % columns][(2 * truth + prediction) as usize] += 1;
    }
    cells
}

fn check((kind, swapped): (Kind, bool), truth: &[i64], prediction: &[i64], columns: usize) {
    // One side is off its alignment.
    let left = [vec![9], encoded(kind, swapped, truth)].concat();
    let right = encoded(kind, swapped, prediction);
    let labels = both(&left[1..], &right, kind, swapped).unwrap();
    let case = format!("{kind:?}, swapped {swapped}, {} items in {columns} columns", truth.len());
    assert_eq!(labels.count(), Some(naive(truth, prediction, 1)[0]), "{case}");
    assert_eq!(labels.count_columns(columns), Some(naive(truth, prediction, columns)), "{case}");
}

#[test]
fn counts_each_width_byte_order_and_length() {
    in_each_setting(|| {
        let rng = &mut Rng::with_seed(1);
        for layout in layouts() {
            let stretch = STRETCH_BYTES / layout.0.width();
            for len in lengths().chain(around([stretch, 2 * stretch])) {
                check(layout, &zeros_and_ones(rng, len), &zeros_and_ones(rng, len), 1);
            }
        }
    });
}

#[test]
fn counts_columns_narrower_and_wider_than_a_line() {
    in_each_setting(|| {
        let rng = &mut Rng::with_seed(2);
        for layout in layouts() {
            let line = 1024 / layout.0.width();
            for columns in around([2, 8, line / 2, line]) {
                for rows in [0, 1, 2, line / columns + 1, 2 * line / columns + 3] {
                    let len = rows * columns;
                    check(layout, &zeros_and_ones(rng, len), &zeros_and_ones(rng, len), columns);
                }
            }
        }
    });
}

#[test]
fn all_ones_overflow_no_byte() {
    in_each_setting(|| {
        for layout in layouts() {
            for words in around([224, 256, 448, 512]) {
                let ones = vec![1; words * 8 / layout.0.width()];
                check(layout, &ones, &ones, 1);
                check(layout, &ones[1..], &vec![0; ones.len() - 1], 1);
            }
        }
    });
}

#[test]
fn all_ones_overflow_no_byte_of_a_column() {
    with_each_instruction_set(|| {
        for (kind, swapped) in layouts() {
            let (columns, one) = (600 / kind.width(), encoded(kind, swapped, &[1]));
            for rows in around([224, 256, 448]) {
                let ones = one.repeat(rows * columns);
                let labels = both(&ones, &ones, kind, swapped).unwrap();
                let expected = vec![[0, 0, 0, rows as i64]; columns];
                assert_eq!(labels.count_columns(columns), Some(expected), "{kind:?}, {rows} rows");
            }
        }
    });
}

/// Sets a bit that neither 0 nor 1 has in every `step`th byte in turn, on each side.
fn check_bad_bytes(items: usize, step: usize) {
    for (kind, swapped) in layouts() {
        let (width, one) = (kind.width(), encoded(kind, swapped, &[1]));
        let items = (items / width).next_multiple_of(3);
        let good = encoded(kind, swapped, &zeros_and_ones(&mut Rng::with_seed(3), items));
        let mut bad = good.clone();
        for at in (0..good.len()).rev().step_by(step) {
            bad[at] |= if one[at % width] == 1 { 2 << (at % 7) } else { 1 << (at / 8 % 8) };
            for (truth, prediction) in [(&good, &bad), (&bad, &good)] {
                let labels = both(truth, prediction, kind, swapped).unwrap();
                assert_eq!(labels.count(), None, "{kind:?}, swapped {swapped}, byte {at}");
                assert_eq!(labels.count_columns(3), None, "{kind:?}, swapped {swapped}, byte {at}");
            }
            bad[at] = good[at];
        }
    }
}

#[test]
fn gives_up_at_a_bad_value_in_any_position() {
    with_each_instruction_set(|| {
        (1..40).for_each(|bytes| check_bad_bytes(bytes, 1));
        check_bad_bytes(STRETCH_BYTES + 77, 1);
    });
}

#[test]
fn gives_up_at_a_bad_value_in_any_part_or_stretch() {
    in_each_setting(|| check_bad_bytes(500_000, 99_991));
}

#[test]
fn refuses_buffers_that_do_not_match() {
    assert!(both(&[0; 8], &[0; 4], U32, false).is_none());
    assert!(both(&[0; 6], &[0; 6], U32, false).is_none());
    let side = |kind, swapped| Numbers { kind, swapped, bytes: &[0; 48] };
    for other in [side(U16, false), side(U32, true), side(F32, false)] {
        assert!(Labels::new(side(U32, false), other).is_none());
        assert!(Labels::new(other, side(U32, false)).is_none());
    }
    let labels = both(&[0; 8], &[0; 8], U16, false).unwrap();
    assert_eq!(labels.count_columns(0), None);
    assert_eq!(labels.count_columns(usize::MAX), None);
}
