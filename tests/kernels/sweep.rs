use fastrand::Rng;
use fourfold::error::Argument;
use fourfold::label::Label;
use fourfold::mass::{Mass, Sum};
use fourfold::number::Kind::*;
use fourfold::number::Real;
use fourfold::scan::{BLOCK, Inputs};
use fourfold::sweep::{Ranking, count_on_grid};

use crate::settings::in_each_setting;
use crate::support::*;

const IGNORED: i64 = -1;
/// Enough rows that the scores are sampled, and dealt into several buckets.
const MANY: usize = 50_000;

/// Spread out, tied, mostly one value, crowded beside outliers, neighbouring floats, and extremes.
const SHAPES: [fn(&mut Rng) -> f64; 6] = [
    |rng| rng.f64() * 2.0 - 1.0,
    |rng| f64::from(rng.i8(-5..5)) / 4.0,
    |rng| if rng.u8(..5) == 0 { rng.f64() } else { 0.5 },
    |rng| if rng.u8(..50) == 0 { 1e30 * rng.f64() } else { 1.0 + rng.f64() / 1e4 },
    |rng| -f64::from_bits(1f64.to_bits() + rng.u64(..40)),
    |rng| {
        let sizes = [0.0, 5e-324, 1e-45, 1.0, f32::MAX.into()];
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        if rng.u8(..9) == 0 { f64::NEG_INFINITY } else { sign * rng.choice(sizes).unwrap() }
    },
];

struct Rows<F> {
    truth: Vec<i64>,
    scores: Vec<F>,
    weights: Vec<f64>,
}

impl<F: Real> Rows<F> {
    fn draw<M: Measured>(rng: &mut Rng, len: usize, shape: fn(&mut Rng) -> f64) -> Self {
        let skips = rng.bool();
        Self {
            truth: draw(len, || if skips && rng.u8(..9) == 0 { IGNORED } else { rng.i64(0..2) }),
            scores: draw(len, || F::from_f64(shape(rng))),
            weights: M::weights(rng, len),
        }
    }

    fn with_inputs<M: Mass, T>(&self, run: impl FnOnce(&Inputs) -> T) -> T {
        let (truth, scores) = (column(I64, &self.truth), column(F::KIND, &self.scores));
        let weights = column(F64, &self.weights);
        let mut inputs = inputs(&truth, &scores);
        inputs.weights = M::WEIGHTED.then_some(&weights);
        inputs.rules.ignored = Some(Label::Int(IGNORED.into()));
        run(&inputs)
    }

    /// The score, class and weight of each row that counts.
    fn counted(&self) -> Vec<(f64, usize, f64)> {
        let kept = (0..self.truth.len())
            .filter(|&at| self.truth[at] != IGNORED && self.weights[at] != 0.0);
        kept.map(|at| (self.scores[at].to_f64(), self.truth[at] as usize, self.weights[at]))
            .collect()
    }
}

fn cells_at(rows: &[(f64, usize, f64)], threshold: f64) -> [f64; 4] {
    let mut cells = [0.0; 4];
    for &(score, class, weight) in rows {
        cells[2 * class + usize::from(score >= threshold)] += weight;
    }
    cells
}

/// The cells at each distinct score, from the highest.
fn naive_curve(mut rows: Vec<(f64, usize, f64)>) -> Vec<(f64, [f64; 4])> {
    rows.sort_by(|left, right| right.0.partial_cmp(&left.0).unwrap());
    let mut cells = cells_at(&rows, f64::INFINITY);
    let points = rows.chunk_by(|left, right| left.0 == right.0).map(|tied| {
        for &(_, class, weight) in tied {
            cells[2 * class] -= weight;
            cells[2 * class + 1] += weight;
        }
        (tied[0].0, cells)
    });
    points.collect()
}

/// The weight of the pairs whose positive row scores higher, the same, and lower.
fn naive_pairs(rows: &[(f64, usize, f64)]) -> [f64; 3] {
    let mut positives = Vec::from_iter(rows.iter().filter(|row| row.1 == 1));
    positives.sort_by(|left, right| left.0.total_cmp(&right.0));
    let mut below = vec![0.0];
    positives.iter().for_each(|row| below.push(below[below.len() - 1] + row.2));
    let mut pairs = [0.0; 3];
    for &(score, _, weight) in rows.iter().filter(|row| row.1 == 0) {
        let lower = below[positives.partition_point(|row| row.0 < score)];
        let not_higher = below[positives.partition_point(|row| row.0 <= score)];
        pairs[0] += weight * (below[positives.len()] - not_higher);
        pairs[1] += weight * (not_higher - lower);
        pairs[2] += weight * lower;
    }
    pairs
}

fn check_rankings<F: Real, M: Measured>(check_area: impl Fn(&Ranking<F, M>, [f64; 3])) {
    let rng = &mut Rng::with_seed(1);
    let short = lengths().zip(SHAPES.into_iter().cycle());
    let each_shape = SHAPES.into_iter().flat_map(|shape| [(300, shape), (MANY, shape)]);
    for (len, shape) in short.chain(each_shape) {
        let rows = Rows::<F>::draw::<M>(rng, len, shape);
        let (curve, pairs) = (naive_curve(rows.counted()), naive_pairs(&rows.counted()));
        in_each_setting(|| {
            let ranking = rows.with_inputs::<M, _>(Ranking::<F, M>::new).unwrap();
            let mut found = vec![(f64::NAN, [0.0; 4]); ranking.distinct()];
            ranking.fill(&mut found, |score, cells| (score.to_f64(), M::floats(cells))).unwrap();
            assert_rows(&found, &curve);
            let range = curve.last().map(|lowest| (lowest.0, curve[0].0));
            assert_eq!(ranking.range(), range, "{len} rows");
            check_area(&ranking, pairs);
        });
    }
}

fn check_counted_area<F: Real>(ranking: &Ranking<F, i64>, pairs: [f64; 3]) {
    assert_eq!(ranking.area().unwrap().pairs, pairs.map(|pairs| pairs as u128));
}

fn check_weighted_area<F: Real>(ranking: &Ranking<F, Sum>, pairs: [f64; 3]) {
    let all: f64 = pairs.iter().sum();
    // Without both classes there is no pair to take a share of.
    if all > 0.0 {
        for (found, pairs) in Sum::floats(ranking.area().unwrap().pairs).into_iter().zip(pairs) {
            assert!((found - pairs / all).abs() < 1e-15, "{found} is not {pairs} / {all}");
        }
    }
}

#[test]
fn ranks_singles() {
    check_rankings::<f32, _>(check_counted_area);
}

#[test]
fn ranks_doubles() {
    check_rankings::<f64, _>(check_counted_area);
}

#[test]
fn ranks_weighted_singles() {
    check_rankings::<f32, _>(check_weighted_area);
}

#[test]
fn ranks_weighted_doubles() {
    check_rankings::<f64, _>(check_weighted_area);
}

fn check_grids<F: Real, M: Measured>() {
    let rng = &mut Rng::with_seed(2);
    let sizes = Vec::from_iter(around([1, 4, 8, 16])).into_iter().cycle();
    // The last two tables are sparse, and large enough to be counted in single bytes.
    let cases = lengths().zip(sizes).chain([(100, 3000), (20_000, 20_000)]);
    for ((len, size), shape) in cases.zip(SHAPES.into_iter().cycle()) {
        let shape = if size > 1000 { SHAPES[2] } else { shape };
        let rows = Rows::<F>::draw::<M>(rng, len, shape);
        // Drawn as the scores are, so that some thresholds equal a score.
        let mut grid = draw(size, || F::from_f64(shape(rng)).to_f64());
        grid.extend(draw(size, || F::from_f64(rng.f64()).to_f64()).into_iter().skip(100));
        grid.sort_by(|left, right| right.total_cmp(left));
        grid.dedup();
        let (curve, none) = (naive_curve(rows.counted()), cells_at(&rows.counted(), f64::INFINITY));
        let expected = Vec::from_iter(grid.iter().chain([&f64::NEG_INFINITY]).map(|&threshold| {
            let reached = curve.partition_point(|point| point.0 >= threshold);
            curve[..reached].last().map_or(none, |point| point.1)
        }));
        in_each_setting(|| {
            let found = rows.with_inputs::<M, _>(|inputs| count_on_grid::<M>(inputs, &grid));
            assert_rows(&Vec::from_iter(found.unwrap().cells().map(M::floats)), &expected);
        });
    }
}

#[test]
fn counts_on_a_grid() {
    check_grids::<f32, i64>();
    check_grids::<f64, i64>();
}

#[test]
fn sums_weights_on_a_grid() {
    check_grids::<f32, Sum>();
    check_grids::<f64, Sum>();
}

#[test]
fn names_a_score_that_is_missing_or_infinite() {
    in_each_setting(|| {
        for (row, score) in [(0, f64::NAN), (BLOCK, f64::INFINITY), (MANY / 2, f64::NAN)] {
            let (truth, mut scores) = (vec![1u8; MANY], vec![0.5; MANY]);
            scores[row..].fill(score);
            let (truth, scores) = (column(U8, &truth), column(F64, &scores));
            let inputs = inputs(&truth, &scores);
            let expected = (Argument::Prediction, row, Label::from_float(score));
            assert_eq!(fault(Ranking::<f64, i64>::new(&inputs)), expected);
            assert_eq!(fault(count_on_grid::<i64>(&inputs, &[0.5])), expected);
        }
    });
}

#[test]
fn refuses_to_fill_an_array_of_another_length() {
    let (truth, scores) = (column(U8, &[0u8, 1]), column(F64, &[0.25, 0.5]));
    let ranking = Ranking::<f64, i64>::new(&inputs(&truth, &scores)).unwrap();
    assert!(is_malformed(ranking.fill(&mut [0.0; 3], |score, _| score)));
}
