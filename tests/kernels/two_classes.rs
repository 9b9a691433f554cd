use std::collections::BTreeMap;

use fastrand::Rng;
use fourfold::accumulator::{Repeats, Sum};
use fourfold::axis::Predicts;
use fourfold::base::error::Result;
use fourfold::base::label::Label;
use fourfold::base::number::Kind::*;
use fourfold::column::{Bits, Column, Source, Strided, Text, Validity};
use fourfold::scan::{BLOCK, Rules};
use fourfold::table::Filled;

use crate::settings::{in_each_setting, with_each_instruction_set, with_splits};
use crate::support::*;

fn naive(rows: impl Iterator<Item = (bool, bool, f64)>) -> [f64; 4] {
    let mut cells = [0.0; 4];
    for (truth, prediction, weight) in rows {
        cells[2 * usize::from(truth) + usize::from(prediction)] += weight;
    }
    cells
}

fn count<M: Measured>(inputs: &Case, threshold: Option<f64>) -> Result<Filled<M>> {
    inputs.fill(&threshold.map_or(Predicts::TwoClasses, |only| Predicts::Thresholds(vec![only])))
}

/// A label to ignore, though it never occurs, rules the short cuts out.
fn without_short_cuts<'a>(inputs: &Case<'a>) -> Case<'a> {
    let mut inputs = inputs.clone();
    inputs.rules.ignored.get_or_insert(Label::Text(b"never".into()));
    inputs
}

fn counted<M: Measured>(inputs: &Case, threshold: Option<f64>) -> [f64; 4] {
    let cells = |inputs| four_cells(&count::<M>(inputs, threshold).unwrap().cells)[0];
    let long_way = without_short_cuts(inputs);
    assert_eq!(cells(inputs), cells(&long_way));
    cells(inputs)
}

#[test]
fn a_short_cut_gives_the_cells_and_the_negative_label_of_the_table() {
    let sides = [[0u8, 0], [0, 1], [1, 1]];
    for (truth, predicted) in sides.iter().flat_map(|truth| sides.map(|other| (truth, other))) {
        let scores = predicted.map(f64::from);
        let truth = column(U8, truth);
        for (predicted, threshold) in
            [(column(U8, &predicted), None), (column(F64, &scores), Some(0.5))]
        {
            for negative in [None, Some(int(0))] {
                let mut inputs = inputs(&truth, &predicted);
                inputs.rules.negative = negative;
                let [short, long] = [&inputs, &without_short_cuts(&inputs)]
                    .map(|inputs| count::<i64>(inputs, threshold).unwrap());
                assert_eq!(short.negative, long.negative);
                assert_eq!(short.cells.cells(), long.cells.cells());
            }
        }
    }
}

#[test]
fn counts_labels_of_each_type() {
    in_each_setting(|| {
        let rng = &mut Rng::with_seed(1);
        for (index, kind) in KINDS.into_iter().enumerate() {
            let other = KINDS[(index + 5) % KINDS.len()];
            for len in lengths() {
                let (truth, predicted) = (zeros_and_ones(rng, len), zeros_and_ones(rng, len));
                let bytes = (encoded(kind, false, &truth), encoded(other, false, &predicted));
                let columns = (column(kind, &bytes.0), column(other, &bytes.1));
                let expected = naive((0..len).map(|at| (truth[at] == 1, predicted[at] == 1, 1.0)));
                let found = counted::<i64>(&inputs(&columns.0, &columns.1), None);
                assert_eq!(found, expected, "{kind:?} and {other:?}, {len} rows");
            }
        }
    });
}

#[test]
fn rows_that_share_a_cell_overflow_no_byte() {
    in_each_setting(|| {
        for len in around([STRETCH_BYTES, 2048, BLOCK]) {
            for cell in 0..4 {
                let (truth, predicted) = (vec![cell / 2; len], vec![cell % 2; len]);
                let columns = (column::<u8>(U8, &truth), column::<u8>(U8, &predicted));
                let mut inputs = inputs(&columns.0, &columns.1);
                let mut expected = [0.0; 4];
                expected[usize::from(cell)] = len as f64;
                assert_eq!(counted::<i64>(&inputs, None), expected);
                inputs.rules.ignored = Some(Label::Int((cell / 2).into()));
                assert_eq!(counted::<i64>(&inputs, None), [0.0; 4]);
            }
        }
    });
}

#[test]
fn learns_the_negative_label_wherever_it_first_occurs() {
    in_each_setting(|| {
        for first in [0, 1, BLOCK - 1, BLOCK, 2 * BLOCK + 4] {
            let (truth, mut predicted) = (vec![b'y'; 2 * BLOCK + 5], vec![b'y'; 2 * BLOCK + 5]);
            predicted[first..].fill(b'n');
            let [truth, predicted] = [&truth, &predicted].map(|letters| {
                let text = Text::PaddedBytes(Strided::contiguous(letters, 1));
                one_chunk(letters.len(), Source::Text(text), Validity::All)
            });
            let positive = Label::Text(b"y".into());
            let rules = Rules { positive, negative: None, ..Rules::default() };
            let total = count::<i64>(&Case { rules, ..inputs(&truth, &predicted) }, None).unwrap();
            assert_eq!(
                four_cells(&total.cells),
                [[0, 0, truth.rows() - first, first].map(|rows| rows as f64)]
            );
            assert_eq!(total.negative, Some(Label::Text(b"n".into())));
        }
    });
}

#[test]
fn refuses_a_second_negative_label_that_another_part_meets() {
    in_each_setting(|| {
        let mut truth = vec![1i64; 3 * BLOCK];
        (truth[5], truth[3 * BLOCK - 5]) = (7, 8);
        let truth = column(I64, &truth);
        let mut inputs = inputs(&truth, &truth);
        inputs.rules.negative = None;
        let expected = (Argument::Truth, 3 * BLOCK - 5, Label::Int(8));
        assert_eq!(fault(count::<i64>(&inputs, None)), expected);
    });
}

#[test]
fn names_a_bad_label_in_any_position() {
    with_each_instruction_set(|| {
        for kind in &KINDS[1..] {
            let good = encoded(*kind, false, &[1; 131]);
            for row in 0..131 {
                let mut bad = [0; 131];
                bad[row] = 2;
                let bad = encoded(*kind, false, &bad);
                let (good, bad) = (column(*kind, &good), column(*kind, &bad));
                let found = fault(count::<i64>(&inputs(&good, &bad), None));
                assert_eq!(found, (Argument::Prediction, row, Label::Int(2)), "{kind:?}");
            }
        }
    });
}

#[test]
fn names_the_first_of_several_faults() {
    let len = 2 * BLOCK + 9;
    let bad_values = [
        (Argument::Truth, 0, 2.0),
        (Argument::Truth, 0, f64::NAN),
        (Argument::Prediction, 1, f64::INFINITY),
        (Argument::Prediction, 1, f64::NAN),
        (Argument::Amounts, 2, -0.5),
        (Argument::Amounts, 2, f64::INFINITY),
    ];
    in_each_setting(|| {
        for row in around([1, BLOCK, 2 * BLOCK]) {
            for (argument, side, value) in bad_values {
                let mut sides = [vec![1.0; len], vec![1.0; len], vec![1.0; len]];
                sides[0][row + 1..].fill(3.0);
                sides[side][row] = value;
                let [truth, scores, weights] = sides.each_ref().map(|side| column(F64, side));
                let inputs = Case { amounts: Some(&weights), ..inputs(&truth, &scores) };
                let expected = (argument, row, Label::from_float(value));
                assert_eq!(fault(count::<Sum>(&inputs, Some(0.5))), expected);
            }
        }
    });
}

#[test]
fn flags_scores_at_or_above_the_threshold() {
    let choices = [f32::NEG_INFINITY, -1.0, -0.0, 0.0, 0.3f32.next_down(), 0.3, 0.3f32.next_up()];
    in_each_setting(|| {
        let rng = &mut Rng::with_seed(2);
        for len in lengths() {
            let truth = zeros_and_ones(rng, len);
            let singles = draw(len, || rng.choice(choices).unwrap());
            let doubles: Vec<f64> = singles.iter().map(|&score| score.into()).collect();
            for threshold in [f64::NEG_INFINITY, 0.0, 0.3f32.into(), f64::INFINITY] {
                let rows = (0..len).map(|at| (truth[at] == 1, doubles[at] >= threshold, 1.0));
                let (expected, truth) = (naive(rows), column(I64, &truth));
                for scores in [column(F32, &singles), column(F64, &doubles)] {
                    let found = counted::<i64>(&inputs(&truth, &scores), Some(threshold));
                    assert_eq!(found, expected, "{len} rows at {threshold}");
                }
            }
        }
    });
}

/// Ignored truths, null predictions in uneven chunks, and groups that are sometimes NaN.
fn check_skipped_rows_and_groups<M: Measured>(rng: &mut Rng, len: usize, keys: i64) {
    let truth = draw(len, || if rng.u8(..9) == 0 { -100 } else { rng.i64(0..2) });
    let (predicted, present) = (zeros_and_ones(rng, len), draw(len, || rng.u8(..9) != 0));
    let groups = draw(len, || if rng.u8(..9) == 0 { f64::NAN } else { rng.i64(-2..keys) as f64 });
    let weights = M::weights(rng, len);
    let (bits, cut) = (packed(0, &present), rng.usize(..=len));
    let mut chunked = Column::default();
    for rows in [0..cut, cut..len] {
        let validity = Validity::Present(Bits { bytes: &bits, offset: rows.start });
        chunked.push(rows.len(), numbers(I64, &predicted[rows]), validity).unwrap();
    }
    let columns = (column(I64, &truth), column(F64, &weights), column(F64, &groups));
    let mut inputs = inputs(&columns.0, &chunked);
    inputs.amounts = Some(&columns.1);
    (inputs.rules.ignored, inputs.rules.drop_missing) = (Some(Label::Int(-100)), true);
    inputs.rules.missing_key = fourfold::scan::MissingKey::Drop;

    let kept = (0..len).filter(|&at| truth[at] != -100 && present[at]);
    let row = |at: usize| (truth[at] == 1, predicted[at] == 1, weights[at]);
    let mut by_key = BTreeMap::<i128, Vec<_>>::new();
    for at in kept.clone().filter(|&at| !groups[at].is_nan()) {
        by_key.entry(groups[at] as i128).or_default().push(row(at));
    }
    let by_key = by_key.into_iter().map(|(key, rows)| (Label::Int(key), naive(rows.into_iter())));
    let (expected, by_key) = (naive(kept.map(row)), Vec::from_iter(by_key));
    for threshold in [None, Some(0.5)] {
        inputs.keys = &[];
        assert_eq!(counted::<M>(&inputs, threshold), expected, "{len} rows");
        inputs.keys = std::slice::from_ref(&columns.2);
        let found = count::<M>(&inputs, threshold).unwrap();
        let keys = names(&found.groups).into_iter().flatten();
        assert_rows(&Vec::from_iter(keys.zip(four_cells(&found.cells))), &by_key);
    }
}

#[test]
fn skips_rows_and_counts_groups_with_and_without_weights() {
    in_each_setting(|| {
        let rng = &mut Rng::with_seed(3);
        let few_keys = lengths().map(|len| (len, 3));
        for (len, keys) in few_keys.chain([(600, 1 << 40), (20_000, 9000)]) {
            check_skipped_rows_and_groups::<i64>(rng, len, keys);
            check_skipped_rows_and_groups::<Sum>(rng, len, keys);
            check_skipped_rows_and_groups::<Repeats>(rng, len, keys);
        }
    });
}

#[test]
fn a_heavy_weight_swallows_no_light_ones() {
    in_each_setting(|| {
        for len in [3, 65, BLOCK + 1, 2 * BLOCK + 1] {
            let (ones, mut weights) = (vec![1u8; len], vec![1.0; len]);
            weights[len / 3] = (1u64 << 53) as f64;
            let (ones, weights) = (column(U8, &ones), column(F64, &weights));
            let mut inputs = Case { amounts: Some(&weights), ..inputs(&ones, &ones) };
            let expected = [0.0, 0.0, 0.0, ((1 << 53) + len as u64 - 1) as f64];
            assert_eq!(counted::<Sum>(&inputs, None), expected);
            inputs.keys = std::slice::from_ref(&ones);
            assert_eq!(four_cells(&count::<Sum>(&inputs, None).unwrap().cells), [expected]);
        }
    });
}

#[test]
fn weighted_sums_are_the_exact_sums_rounded_once() {
    let (rng, len) = (&mut Rng::with_seed(4), 5 * BLOCK + 3);
    let (truth, predicted) = (zeros_and_ones(rng, len), zeros_and_ones(rng, len));
    let whole = draw(len, || rng.u128(..1 << 53) << rng.u32(..40));
    let mut exact = [0u128; 4];
    (0..len).for_each(|at| exact[(2 * truth[at] + predicted[at]) as usize] += whole[at]);
    let scaled = |whole: u128| whole as f64 / (1u128 << 80) as f64;
    let weights = Vec::from_iter(whole.into_iter().map(scaled));
    let columns = (column(I64, &truth), column(I64, &predicted), column(F64, &weights));
    let inputs = Case { amounts: Some(&columns.2), ..inputs(&columns.0, &columns.1) };
    with_splits(&[(1, usize::MAX), (1, 4096), (2, 4096), (5, 4096)], || {
        assert_eq!(counted::<Sum>(&inputs, None), exact.map(scaled));
    });
}

#[test]
fn refuses_inputs_of_different_lengths() {
    let (short, long) = (column(U8, &[1u8; 2]), column(U8, &[1u8; 3]));
    assert!(is_malformed(count::<i64>(&inputs(&short, &long), None)));
}
