use fastrand::Rng;
use fourfold::accumulator::{Accumulator, Repeats};
use fourfold::axis::Predicts;
use fourfold::base::error::Error;
use fourfold::base::label::Label;
use fourfold::base::number::Kind::*;
use fourfold::column::{Bits, Validity};
use fourfold::scan::BLOCK;

use crate::settings::in_each_setting;
use crate::support::*;

fn each_table() -> [Predicts; 5] {
    let grid = Predicts::Grid(vec![1.0, 0.5]);
    [
        Predicts::TwoClasses,
        Predicts::Thresholds(vec![0.5]),
        grid,
        Predicts::Classes(None),
        listed(&[1, 0]),
    ]
}

#[test]
fn equal_repeated_rows_whatever_a_row_of_none_holds() {
    let rng = &mut Rng::with_seed(1);
    for (kind, len) in KINDS.into_iter().zip([0, 1, 67, 300, BLOCK + 1].into_iter().cycle()) {
        let times = draw(len, || rng.i64(0..if kind == Bool { 2 } else { 4 }));
        let sides = [2, 2, 5].map(|end| {
            let value = |&times: &i64| match times {
                0 => rng.choice([f64::NAN, f64::INFINITY, 77.0]).unwrap(),
                _ => rng.u8(..end).into(),
            };
            Vec::from_iter(times.iter().map(value))
        });
        let repeated = sides.each_ref().map(|side| {
            let rows = side.iter().zip(&times);
            Vec::from_iter(rows.flat_map(|(&value, &times)| vec![value; times as usize]))
        });
        let times = encoded(kind, false, &times);
        let times = column(kind, &times);
        let [short, long] =
            [&sides, &repeated].map(|sides| sides.each_ref().map(|side| column(F64, side)));
        in_each_setting(|| {
            for (predicts, end) in each_table().iter().flat_map(|table| [(table, 2), (table, 3)]) {
                let short = Case {
                    amounts: Some(&times),
                    keys: &short[2..end],
                    ..inputs(&short[0], &short[1])
                };
                let long = Case { keys: &long[2..end], ..inputs(&long[0], &long[1]) };
                let (found, expected) =
                    (short.fill::<Repeats>(predicts).unwrap(), long.fill::<i64>(predicts).unwrap());
                assert_eq!(occupied(&found.cells), occupied(&expected.cells), "{kind:?}");
                assert_eq!(found.classes, expected.classes);
                assert_eq!(names(&found.groups), names(&expected.groups));
            }
        });
    }
}

#[test]
fn names_a_frequency_that_is_no_count() {
    let ones = vec![1u8; BLOCK + 9];
    let ones = column(U8, &ones);
    let floats = [-1.0, -2.0, 0.5, f64::NAN, f64::INFINITY, 2f64.powi(63)];
    let floats = floats.map(|bad| (F64, 1f64.to_bits(), bad.to_bits(), Label::from_float(bad)));
    let signed = [-1, -2, i64::MIN].map(|bad| (I64, 1, bad as u64, int(bad)));
    let unsigned = [1 << 63, u64::MAX - 1].map(|bad| (U64, 1, bad, Label::Int(bad.into())));
    in_each_setting(|| {
        for (kind, good, bad, label) in floats.iter().chain(&signed).chain(&unsigned).cloned() {
            let mut times = vec![good; BLOCK + 9];
            times[BLOCK + 1..].fill(bad);
            let times = column(kind, &times);
            let mut inputs = Case { amounts: Some(&times), ..inputs(&ones, &ones) };
            inputs.rules.drop_missing = !label.is_missing();
            let found = fault(inputs.fill::<Repeats>(&Predicts::TwoClasses));
            assert_eq!(found, (Argument::Amounts, BLOCK + 1, label));
        }
    });
}

#[test]
fn a_null_frequency_is_missing_whatever_lies_under_it() {
    let ones = column(U8, &[1u8; 4]);
    let validity = Validity::Present(Bits { bytes: &[0b0001], offset: 0 });
    let times = one_chunk(4, numbers(I64, &[3, 0, -5, i64::MAX]), validity);
    let mut inputs = Case { amounts: Some(&times), ..inputs(&ones, &ones) };
    let found = fault(inputs.fill::<Repeats>(&Predicts::TwoClasses));
    assert_eq!(found, (Argument::Amounts, 1, Label::Missing));
    inputs.rules.drop_missing = true;
    let found = inputs.fill::<Repeats>(&Predicts::TwoClasses).unwrap();
    assert_eq!(occupied(&found.cells), [([0, 1, 1], 3.0)]);
}

#[test]
fn refuses_a_total_past_i64_even_if_it_wraps_to_zero() {
    let (ones, most) = (column(U8, &[1u8; 99]), i64::MAX);
    in_each_setting(|| {
        for large in [[most - 1, 0, 1], [most, 0, 1], [most, most, 2]] {
            let mut times = [0; 99];
            [times[0], times[50], times[98]] = large;
            let times = column(I64, &times);
            let inputs = Case { amounts: Some(&times), ..inputs(&ones, &ones) };
            let total: u128 = large.iter().map(|&rows| rows as u128).sum();
            let tables = each_table().map(|table| inputs.fill::<Repeats>(&table)?.cells.total());
            let ranked = rank::<f64, Repeats, ()>(&inputs);
            let ranked = ranked.map(|(ranking, ..)| ranking.totals()[0][1]).map(Repeats::value);
            for outcome in tables.into_iter().chain([ranked]) {
                match outcome {
                    Err(Error::TooManyRows(rows)) => assert!(rows == total && total > most as u128),
                    outcome => assert_eq!(outcome.unwrap() as u128, total),
                }
            }
        }
    });
}
