use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use fourfold::confusion::{count, per_class};
use fourfold::error::Argument;
use fourfold::label::{Label, Labels};
use fourfold::mass::{Mass, Sum};
use fourfold::number::Kind::*;
use fourfold::scan::BLOCK;

use crate::settings::in_each_setting;
use crate::support::*;

const IGNORED: i64 = -7;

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
        inputs.weights = M::WEIGHTED.then_some(&columns.2);
        inputs.rules.ignored = truth.contains(&IGNORED).then_some(Label::Int(IGNORED.into()));
        let found = count::<M>(&inputs).unwrap();
        assert_rows(&found.labels, &Vec::from_iter(labels.iter().map(|&at| Label::Int(at.into()))));
        let mut found = Vec::from_iter((0..found.counts.len()).map(|cell| {
            let pair = (labels[found.truth[cell] as usize], labels[found.predicted[cell] as usize]);
            (pair, M::float(found.counts[cell]))
        }));
        found.sort_by_key(|&(pair, _)| pair);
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
    let mut allowed = Labels::default();
    allowed.intern(Label::Int(3)).unwrap();
    let cases = [(f64::NAN, None), (0.5, None), (f64::INFINITY, None), (2.0, Some(&allowed))];
    in_each_setting(|| {
        for row in around([1, BLOCK]) {
            for (value, allowed) in cases {
                let (good, mut bad) = (vec![3u8; BLOCK + 9], vec![3.0; BLOCK + 9]);
                bad[row..].fill(value);
                let (good, bad) = (column(U8, &good), column(F64, &bad));
                let mut inputs = inputs(&good, &bad);
                inputs.rules.allowed = allowed;
                let expected = (Argument::Prediction, row, Label::from_float(value));
                assert_eq!(fault(count::<i64>(&inputs)), expected);
            }
        }
    });
}

#[test]
fn per_class_counts_each_class_against_the_rest() {
    let rng = &mut Rng::with_seed(9);
    for classes in 1..12 {
        let pairs = draw(30, || (rng.usize(..classes), rng.usize(..classes), rng.i64(0..1000)));
        let mut expected = vec![[0.0; 4]; classes];
        for (class, cells) in expected.iter_mut().enumerate() {
            for &(truth, predicted, mass) in &pairs {
                cells[2 * usize::from(truth == class) + usize::from(predicted == class)] +=
                    mass as f64;
            }
        }
        let counts = per_class(classes, pairs.iter().copied()).unwrap();
        assert_eq!(Vec::from_iter(counts.into_iter().map(i64::floats)), expected);
        let weighted = pairs.iter().map(|&(row, at, mass)| (row, at, Sum::from_value(mass as f64)));
        let sums = per_class(classes, weighted).unwrap();
        assert_eq!(Vec::from_iter(sums.into_iter().map(Sum::floats)), expected);
    }
}

#[test]
fn per_class_keeps_light_true_negatives_beside_a_heavy_class() {
    let pairs = [(0, 0, Sum::from_value(1e30)), (1, 1, Sum::from_value(0.1))];
    assert_eq!(Sum::floats(per_class(2, pairs.into_iter()).unwrap()[0]), [0.1, 0.0, 0.0, 1e30]);
}

#[test]
fn per_class_refuses_a_pair_outside_the_matrix() {
    assert!(is_malformed(per_class(2, [(0, 2, 1i64)].into_iter())));
    assert!(is_malformed(per_class(2, [(2, 0, 1i64)].into_iter())));
}
