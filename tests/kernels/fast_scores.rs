use fastrand::Rng;
use fourfold::base::number::{Kind, Number, Real};
use fourfold::fast::{self, Numbers};

use crate::settings::{in_each_setting, with_each_instruction_set};
use crate::support::*;

const STRETCH: usize = 1 << 14;

fn count<T: Number, F: Real>(truth: &[T], scores: &[F], threshold: f64) -> Option<[i64; 4]> {
    let kind = if size_of::<T>() == 1 { Kind::U8 } else { Kind::U64 };
    let truth = Numbers { kind, swapped: false, bytes: bytemuck::cast_slice(truth) };
    let scores = Numbers { kind: F::KIND, swapped: false, bytes: bytemuck::cast_slice(scores) };
    fast::count(truth, scores, Some(threshold))
}

fn check_counts<T: Number + From<bool> + Into<u64>, F: Real>() {
    let rng = &mut Rng::with_seed(1);
    let choices = [f64::NEG_INFINITY, -1.0, -0.0, 0.0, 0.29, 0.3, 0.31].map(F::from_f64);
    for len in lengths().chain(around([STRETCH])) {
        let truth = draw(len, || T::from(rng.bool()));
        let scores = draw(len, || rng.choice(choices).unwrap());
        for threshold in [f64::NEG_INFINITY, 0.0, 0.3, f64::INFINITY] {
            let mut cells = [0; 4];
            for (&truth, &score) in truth.iter().zip(&scores) {
                let truth: u64 = truth.into();
                cells[2 * truth as usize + usize::from(score >= F::from_f64(threshold))] += 1;
            }
            assert_eq!(count(&truth, &scores, threshold), Some(cells), "{len} at {threshold}");
        }
    }
}

#[test]
fn counts_each_width_against_each_float() {
    in_each_setting(|| {
        check_counts::<u8, f32>();
        check_counts::<u8, f64>();
        check_counts::<u64, f32>();
        check_counts::<u64, f64>();
    });
}

fn check_bad_row(len: usize, row: usize) {
    for (bad_truth, bad_score) in [(2, 0.5), (1 << 32, 0.5), (1, f32::NAN), (1, f32::INFINITY)] {
        let (mut truth, mut scores) = (vec![1u64; len], vec![0.5; len]);
        (truth[row], scores[row]) = (bad_truth, bad_score);
        assert_eq!(count(&truth, &scores, 0.5), None, "{bad_truth}, {bad_score} at row {row}");
    }
}

#[test]
fn gives_up_at_a_bad_value_in_any_position() {
    with_each_instruction_set(|| (0..131).for_each(|row| check_bad_row(131, row)));
    in_each_setting(|| around([STRETCH]).for_each(|row| check_bad_row(STRETCH + 2, row)));
}

#[test]
fn gives_up_at_different_lengths_or_a_threshold_of_nan() {
    assert_eq!(count(&[1u8, 0], &[0.5f64], 0.5), None);
    assert_eq!(count(&[1u8], &[0.5f64], f64::NAN), None);
}
