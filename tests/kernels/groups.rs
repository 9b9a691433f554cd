use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use fourfold::accumulator::Sum;
use fourfold::axis::Predicts;
use fourfold::base::label::Label;
use fourfold::base::number::Kind::*;
use fourfold::column::{Bits, Column, Source, Strided, Text, Validity};
use fourfold::scan::BLOCK;
use fourfold::scan::MissingKey;

use crate::settings::in_each_setting;
use crate::support::*;

const IGNORED: i64 = -1;
/// Sorts last, as a missing key does.
const NULL: i64 = i64::MAX;
const TEXT: usize = 0;

/// A row's key: the first is read as text. Then few, ascending, descending, in a long run, with
/// gaps, negative, far apart, and in a run that a late outlier ends.
const PATTERNS: [fn(&mut Rng, i64) -> i64; 9] = [
    |rng, _| rng.i64(0..12),
    |rng, _| rng.i64(0..3),
    |_, row| 1000 + row / 3,
    |_, row| 2000 - row / 2,
    |rng, _| rng.i64(0..3000),
    |rng, _| 7 * rng.i64(0..300),
    |rng, _| rng.i64(-40..-3),
    |rng, _| rng.i64(-4..4) << 40,
    |rng, row| if row == 5000 { -1 << 20 } else { rng.i64(500..900) },
];

fn text(key: i64) -> Vec<u8> {
    format!("k{key:02}").into()
}

struct Key {
    pattern: usize,
    values: Vec<i64>,
    bytes: Vec<u8>,
    present: Vec<u8>,
}

impl Key {
    fn draw(rng: &mut Rng, pattern: usize, len: usize) -> Self {
        let mut values = Vec::from_iter((0..len as i64).map(|row| PATTERNS[pattern](rng, row)));
        let bytes = match pattern {
            TEXT => values.iter().copied().flat_map(text).collect(),
            _ => encoded(I64, false, &values),
        };
        let has_nulls = rng.bool();
        let present = draw(len, || !has_nulls || rng.u8(..9) != 0);
        (0..len).filter(|&at| !present[at]).for_each(|at| values[at] = NULL);
        Self { pattern, values, bytes, present: packed(0, &present) }
    }

    fn column(&self) -> Column<'_> {
        let source = match self.pattern {
            TEXT => Source::Text(Text::PaddedBytes(Strided::contiguous(&self.bytes, 3))),
            _ => numbers(I64, &self.bytes),
        };
        let validity = Validity::Present(Bits { bytes: &self.present, offset: 0 });
        one_chunk(self.values.len(), source, validity)
    }

    fn label(&self, value: i64) -> Label {
        match value {
            NULL => Label::Missing,
            _ if self.pattern == TEXT => Label::Text(text(value)),
            _ => int(value),
        }
    }
}

fn check<M: Measured>(rng: &mut Rng, patterns: &[usize], len: usize) {
    let keys = Vec::from_iter(patterns.iter().map(|&pattern| Key::draw(rng, pattern, len)));
    let truth = draw(len, || if rng.u8(..9) == 0 { IGNORED } else { rng.i64(0..2) });
    let (predicted, weights, keeps) = (zeros_and_ones(rng, len), M::weights(rng, len), rng.bool());
    let mut groups = BTreeMap::new();
    for at in (0..len).filter(|&at| truth[at] != IGNORED) {
        let name = Vec::from_iter(keys.iter().map(|key| key.values[at]));
        if keeps || !name.contains(&NULL) {
            let cell = (2 * truth[at] + predicted[at]) as usize;
            groups.entry(name).or_insert([0.0; 4])[cell] += weights[at];
        }
    }
    let expected_keys = Vec::from_iter(keys.iter().enumerate().map(|(at, key)| {
        let values = Vec::from_iter(BTreeSet::from_iter(groups.keys().map(|name| name[at])));
        let each = groups.keys().map(|name| values.binary_search(&name[at]).unwrap() as u32);
        (Vec::from_iter(values.iter().map(|&value| key.label(value))), Vec::from_iter(each))
    }));
    let cells = Vec::from_iter(groups.into_values());
    let totals = Vec::from_iter(cells.iter().map(|[tn, fp, fn_, tp]| [tn + fp, fn_ + tp]));

    let columns = [column(I64, &truth), column(I64, &predicted), column(F64, &weights)];
    let keys = Vec::from_iter(keys.iter().map(Key::column));
    let mut inputs =
        Case { amounts: Some(&columns[2]), keys: &keys, ..inputs(&columns[0], &columns[1]) };
    inputs.rules.ignored = Some(int(IGNORED));
    inputs.rules.drop_missing = true;
    inputs.rules.missing_key = if keeps { MissingKey::Keep } else { MissingKey::Drop };
    in_each_setting(|| {
        println!("patterns {patterns:?}, {len} rows");
        // The rows of a short input may not hold both classes.
        let found = (len > 99).then_some(Predicts::Classes(None));
        for predicts in found.into_iter().chain([Predicts::TwoClasses]) {
            let found = inputs.fill::<M>(&predicts).unwrap();
            assert!(found.groups.keys == expected_keys);
            assert_rows(&four_cells(&found.cells), &cells);
        }
        let (ranking, groups, _) = rank::<f64, M, u32>(&inputs).unwrap();
        assert!(groups.keys == expected_keys);
        assert_rows(&Vec::from_iter(ranking.totals().iter().copied().map(M::floats)), &totals);
    });
}

#[test]
fn one_key_gives_the_groups_that_have_rows_in_order() {
    let rng = &mut Rng::with_seed(1);
    for pattern in 0..PATTERNS.len() {
        for len in [0, 1, 300, 3 * BLOCK + 1] {
            check::<i64>(rng, &[pattern], len);
        }
        check::<Sum>(rng, &[pattern], 2 * BLOCK);
    }
}

#[test]
fn several_keys_give_the_combinations_that_have_rows_in_order() {
    let rng = &mut Rng::with_seed(2);
    for keys in 2..=4 {
        for first in 0..PATTERNS.len() {
            for len in [first % 3, 300, 2 * BLOCK + 1] {
                let mut patterns = draw(keys, || rng.usize(..PATTERNS.len()));
                patterns[0] = first;
                [check::<i64>, check::<Sum>][first % 2](rng, &patterns, len);
            }
        }
        check::<i64>(rng, &[1, TEXT, 7, 1][..keys], 3 * BLOCK);
    }
}

#[test]
fn names_the_key_that_is_missing() {
    let (ones, mut key) = (vec![1u8; BLOCK + 9], vec![0.5; BLOCK + 9]);
    key[BLOCK + 1] = f64::NAN;
    let keys = [column(U8, &ones), column(F64, &key)];
    let inputs = Case { keys: &keys, ..inputs(&keys[0], &keys[0]) };
    in_each_setting(|| {
        let found = fault(inputs.fill::<i64>(&Predicts::TwoClasses));
        assert_eq!(found, (Argument::Key(1), BLOCK + 1, Label::Missing));
    });
}
