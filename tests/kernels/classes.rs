use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use fourfold::accumulator::{Repeats, Sum};
use fourfold::axis::Predicts;
use fourfold::base::label::Label;
use fourfold::base::number::Kind::{self, *};
use fourfold::column::{Bits, Validity};
use fourfold::scan::BLOCK;

use crate::settings::in_each_setting;
use crate::support::*;

const IGNORED: i64 = -7;
const FOUND: Predicts = Predicts::Classes(None);

/// Works out the naive table once, and returns the check against it.
fn checker<M: Measured>(rng: &mut Rng, truth: &[i64], predicted: &[i64]) -> impl Fn() + use<M> {
    let weights = M::weights(rng, truth.len());
    let (mut cells, mut labels) = (BTreeMap::new(), BTreeSet::new());
    for at in (0..truth.len()).filter(|&at| truth[at] != IGNORED) {
        *cells.entry((truth[at], predicted[at])).or_insert(0.0) += weights[at];
    }
    labels.extend(cells.keys().flat_map(|&(truth, predicted)| [truth, predicted]));
    let (cells, labels) = (Vec::from_iter(cells), Vec::from_iter(labels));
    let (truth, predicted) = (truth.to_vec(), predicted.to_vec());
    move || {
        let columns = (column(I64, &truth), column(I64, &predicted), column(F64, &weights));
        let mut inputs = inputs(&columns.0, &columns.1);
        inputs.amounts = Some(&columns.2);
        inputs.rules.ignored = truth.contains(&IGNORED).then_some(Label::Int(IGNORED.into()));
        let found = inputs.fill::<M>(&FOUND).unwrap();
        assert_rows(&found.classes.unwrap(), &Vec::from_iter(labels.iter().copied().map(int)));
        let found = Vec::from_iter(occupied(&found.cells).into_iter().map(
            |([_, truth, predicted], rows)| {
                ((labels[truth as usize], labels[predicted as usize]), rows)
            },
        ));
        assert_rows(&found, &cells);
    }
}

fn check_rows(truth: &[i64], predicted: &[i64]) {
    let rng = &mut Rng::with_seed(1);
    in_each_setting(checker::<i64>(rng, truth, predicted));
    in_each_setting(checker::<Sum>(rng, truth, predicted));
}

fn check_drawn(len: usize, mut label: impl FnMut() -> i64) {
    check_rows(&draw(len, &mut label), &draw(len, &mut label));
}

#[test]
fn counts_a_small_table_at_each_length() {
    let rng = &mut Rng::with_seed(2);
    lengths().for_each(|len| check_drawn(len, || rng.i64(0..5)));
}

/// Values in runs of up to twice this length.
fn in_runs(rng: &mut Rng, len: usize, run: usize, values: &[i64]) -> Vec<i64> {
    let runs =
        std::iter::repeat_with(|| vec![values[rng.usize(..values.len())]; rng.usize(..=2 * run)]);
    runs.flatten().take(len).collect()
}

#[test]
fn counts_rows_in_runs_of_any_length() {
    let rng = &mut Rng::with_seed(12);
    for (len, run) in
        around([9 * BLOCK, 20 * BLOCK]).chain([150 * BLOCK]).zip([3000, 200, 60, 200, 48, 9000, 55])
    {
        let truth = in_runs(rng, len, run, &[IGNORED, 0, 1, 2, 700]);
        let mut predicted = in_runs(rng, len, run, &[0, 1, 2, 3]);
        check_rows(&truth, &predicted);
        predicted[len / 8..len / 4].fill_with(|| rng.i64(0..9));
        check_rows(&truth, &predicted);
    }
}

#[test]
fn counts_runs_of_any_two_types_and_names_a_faulty_row_among_them() {
    let rng = &mut Rng::with_seed(13);
    let [truth, mut predicted] = [500, 150].map(|run| in_runs(rng, 10 * BLOCK + 3, run, &[0, 1]));
    let mut expected = BTreeMap::new();
    for (&truth, &predicted) in truth.iter().zip(&predicted) {
        *expected.entry([0, truth as u32, predicted as u32]).or_insert(0.0) += 1.0;
    }
    for (one, other) in KINDS.into_iter().zip(KINDS.into_iter().rev()) {
        let bytes = (encoded(one, false, &truth), encoded(other, false, &predicted));
        let columns = (column(one, &bytes.0), column(other, &bytes.1));
        in_each_setting(|| {
            let found = inputs(&columns.0, &columns.1).fill::<i64>(&FOUND).unwrap();
            assert_rows(&occupied(&found.cells), &Vec::from_iter(expected.clone()));
        });
    }
    predicted[9 * BLOCK + 5..].fill(2);
    let columns = (column(I64, &truth), column(I64, &predicted));
    in_each_setting(|| {
        let found = fault(inputs(&columns.0, &columns.1).fill::<i64>(&listed(&[0, 1])));
        assert_eq!(found, (Argument::Prediction, 9 * BLOCK + 5, int(2)));
    });
}

#[test]
fn counts_tables_on_each_side_of_a_power_of_two() {
    let rng = &mut Rng::with_seed(3);
    for classes in around([15, 31, 127]) {
        check_drawn(5 * BLOCK, || rng.i64(0..classes as i64));
    }
}

#[test]
fn counts_labels_that_are_not_class_numbers() {
    let rng = &mut Rng::with_seed(4);
    let ends = [i64::MIN, i32::MIN.into(), -1, 0, i32::MAX.into(), 1 << 31, 1 << 32, i64::MAX];
    check_drawn(BLOCK + 1, || rng.choice(ends).unwrap());
    for lowest in [-3, 1, 1000, (1 << 30) - 2, i64::from(i32::MAX) - 2] {
        check_drawn(BLOCK + 1, || lowest + rng.i64(0..5));
    }
}

#[test]
fn counts_past_255_in_a_large_table() {
    let rng = &mut Rng::with_seed(5);
    // Enough rows that each of three parts has a dense table, and counts it in single bytes.
    let mut pairs = draw(60_000, || (rng.i64(10..200), rng.i64(0..200)));
    for (class, rows) in (0..).zip([255, 256, 257, 511, 512, 513, 70_000]) {
        pairs.extend(vec![(class, class + 1); rows]);
    }
    rng.shuffle(&mut pairs);
    let (truth, predicted): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    check_rows(&truth, &predicted);
}

#[test]
fn counts_a_sparse_table() {
    let rng = &mut Rng::with_seed(6);
    check_drawn(2 * BLOCK + 1, || if rng.bool() { rng.i64(0..3) } else { rng.i64(0..1 << 40) });
}

#[test]
fn keeps_its_counts_as_a_table_grows_and_turns_sparse() {
    let rng = &mut Rng::with_seed(7);
    let mut side = || [2, 9, 100, 200, 3000].map(|end| draw(BLOCK, || rng.i64(0..end))).concat();
    let (mut truth, predicted) = (side(), side());
    check_rows(&truth, &predicted);
    truth.reverse();
    check_rows(&truth, &predicted);
}

#[test]
fn an_ignored_row_brings_no_label() {
    let rng = &mut Rng::with_seed(8);
    for len in lengths() {
        let truth = draw(len, || if rng.bool() { IGNORED } else { rng.i64(0..4) });
        let predicted = truth.iter().map(|&truth| if truth == IGNORED { 9 } else { rng.i64(0..4) });
        check_rows(&truth, &Vec::from_iter(predicted));
    }
}

#[test]
fn names_a_label_that_is_missing_fractional_or_not_allowed() {
    let cases = [(f64::NAN, FOUND), (0.5, FOUND), (f64::INFINITY, FOUND), (2.0, listed(&[3]))];
    in_each_setting(|| {
        for row in around([1, BLOCK]) {
            for &(value, ref classes) in &cases {
                let (good, mut bad) = (vec![3u8; BLOCK + 9], vec![3.0; BLOCK + 9]);
                bad[row..].fill(value);
                let (good, bad) = (column(U8, &good), column(F64, &bad));
                let expected = (Argument::Prediction, row, Label::from_float(value));
                assert_eq!(fault(inputs(&good, &bad).fill::<i64>(classes)), expected);
            }
        }
    });
}

/// Some truths are ignored, and some predictions are null, over a class that is not listed.
fn check_listed<M: Measured>(kind: Kind, classes: &[i64], ignored: Option<i64>, len: usize) {
    let rng = &mut Rng::with_seed(9);
    let kept = Vec::from_iter((0..classes.len()).filter(|&at| Some(classes[at]) != ignored));
    let pairs = draw(len, || [0; 2].map(|_| kept[rng.usize(..kept.len())]));
    let [mut truth, mut predicted] =
        [0, 1].map(|side| Vec::from_iter(pairs.iter().map(|pair| classes[pair[side]])));
    let (weights, mut present, mut expected) =
        (M::weights(rng, len), vec![true; len], BTreeMap::new());
    for (at, pair) in pairs.iter().enumerate() {
        match (rng.u8(..9), ignored) {
            (0, Some(ignored)) => (truth[at], predicted[at]) = (ignored, -99),
            (1, _) if len % 2 == 1 => (present[at], predicted[at]) = (false, -99),
            _ => *expected.entry([0, pair[0] as u32, pair[1] as u32]).or_insert(0.0) += weights[at],
        }
    }
    let bytes =
        (encoded(kind, false, &truth), encoded(kind, false, &predicted), packed(0, &present));
    let validity = match len % 2 {
        1 => Validity::Present(Bits { bytes: &bytes.2, offset: 0 }),
        _ => Validity::All,
    };
    let (truth, weights) = (column(kind, &bytes.0), column(F64, &weights));
    let predicted = one_chunk(len, numbers(kind, &bytes.1), validity);
    let mut inputs = Case { amounts: Some(&weights), ..inputs(&truth, &predicted) };
    (inputs.rules.ignored, inputs.rules.drop_missing) = (ignored.map(int), true);
    let (expected, predicts) = (Vec::from_iter(expected), listed(classes));
    in_each_setting(|| {
        let found = inputs.fill::<M>(&predicts).unwrap();
        assert_eq!(found.cells.shape(), [1, classes.len(), classes.len()]);
        assert_rows(&occupied(&found.cells), &expected);
    });
}

#[test]
fn counts_listed_classes_in_the_order_of_their_list() {
    let lists: [&[i64]; 5] = [&[0, 1, 2, 3], &[-2, -1, 0], &[100, 101], &[3, 2, 1], &[4, 5, 9, -3]];
    for classes in lists {
        for ignored in [None, Some(IGNORED), Some(classes[1])] {
            for (kind, len) in [(I8, 0), (I8, 67), (I32, 300), (F64, 301), (I64, BLOCK + 2)] {
                check_listed::<i64>(kind, classes, ignored, len);
                check_listed::<Repeats>(kind, classes, ignored, len);
                check_listed::<Sum>(kind, classes, ignored, len);
            }
        }
    }
    check_listed::<i64>(I64, &[0, 1, 2], Some(1 << 32), 300);
    check_listed::<i64>(I64, &[(1 << 30) - 1, 1 << 30, (1 << 30) + 1], Some(i64::MAX), 300);
}

#[test]
fn counts_a_sparse_table_of_100_000_listed_classes() {
    let mut classes = Vec::from_iter(0..100_000);
    for _ in 0..2 {
        check_listed::<i64>(I64, &classes, Some(IGNORED), 2 * BLOCK + 1);
        check_listed::<Sum>(I32, &classes, Some(5), 2 * BLOCK);
        classes.reverse();
    }
}

#[test]
fn names_a_class_beside_the_list_or_that_wraps_into_it() {
    in_each_setting(|| {
        for classes in [listed(&[1, 2, 3]), listed(&[3, 1, 2])] {
            for value in [0, 4, IGNORED, (1 << 32) + 2, i64::MIN + 2, i64::MAX] {
                let (good, mut bad) = (vec![2i64; BLOCK + 9], vec![2; BLOCK + 9]);
                bad[BLOCK + 1] = value;
                let (good, bad) = (column(I64, &good), column(I64, &bad));
                let mut inputs = inputs(&good, &bad);
                inputs.rules.ignored = Some(int(IGNORED));
                let expected = (Argument::Prediction, BLOCK + 1, int(value));
                assert_eq!(fault(inputs.fill::<i64>(&classes)), expected);
            }
        }
    });
}

#[test]
fn names_a_null_over_a_listed_class() {
    let validity = Validity::Present(Bits { bytes: &[0b101], offset: 0 });
    let truth = one_chunk(3, numbers(U8, &[1u8; 3]), validity);
    let found = fault(inputs(&truth, &truth).fill::<i64>(&listed(&[0, 1])));
    assert_eq!(found, (Argument::Truth, 1, Label::Missing));
}
