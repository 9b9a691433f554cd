use std::collections::BTreeMap;

use fastrand::Rng;
use fourfold::accumulator::{Repeats, Sum, Value};
use fourfold::axis::Predicts;
use fourfold::base::label::Label;
use fourfold::base::number::Kind::*;
use fourfold::base::number::Real;
use fourfold::curves::{Area, Curves, Source, exact};
use fourfold::ranking::Group;
use fourfold::scan::BLOCK;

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

type Row = (f64, usize, f64);

struct Rows<F> {
    truth: Vec<i64>,
    scores: Vec<F>,
    weights: Vec<f64>,
    /// Empty where all rows are one group.
    keys: Vec<i64>,
}

impl<F: Real> Rows<F> {
    fn draw<M: Measured>(rng: &mut Rng, len: usize, shape: fn(&mut Rng) -> f64) -> Self {
        let (skips, positive) = (rng.bool(), rng.choice([0.002, 0.3, 0.5, 0.998]).unwrap());
        Self {
            truth: draw(len, || {
                if skips && rng.u8(..9) == 0 { IGNORED } else { (rng.f64() < positive).into() }
            }),
            scores: draw(len, || F::from_f64(shape(rng))),
            weights: M::weights(rng, len),
            keys: Vec::new(),
        }
    }

    fn with_inputs<T>(&self, run: impl FnOnce(&Case) -> T) -> T {
        let (truth, scores) = (column(I64, &self.truth), column(F::KIND, &self.scores));
        let (weights, keys) = (column(F64, &self.weights), [column(I64, &self.keys)]);
        let keys = &keys[..self.keys.len().min(1)];
        let mut inputs = Case { amounts: Some(&weights), keys, ..inputs(&truth, &scores) };
        inputs.rules.ignored = Some(Label::Int(IGNORED.into()));
        run(&inputs)
    }

    /// Each group's labels, and the score, class and weight of each of its rows that counts.
    fn counted(&self) -> (Vec<Vec<Label>>, Vec<Vec<Row>>) {
        let mut groups = BTreeMap::from_iter(self.keys.is_empty().then_some((None, Vec::new())));
        for at in (0..self.truth.len()).filter(|&at| self.truth[at] != IGNORED) {
            let row = (self.scores[at].to_f64(), self.truth[at] as usize, self.weights[at]);
            groups
                .entry(self.keys.get(at).copied())
                .or_default()
                .extend((row.2 != 0.0).then_some(row));
        }
        groups.into_iter().map(|(key, rows)| (Vec::from_iter(key.map(int)), rows)).unzip()
    }
}

fn cells_at(rows: &[Row], threshold: f64) -> [f64; 4] {
    let mut cells = [0.0; 4];
    for &(score, class, weight) in rows {
        cells[2 * class + usize::from(score >= threshold)] += weight;
    }
    cells
}

/// The cells at each distinct score, from the highest.
fn naive_curve(mut rows: Vec<Row>) -> Vec<(f64, [f64; 4])> {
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
fn naive_pairs(rows: &[Row]) -> [f64; 3] {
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

fn naive_average_precision(curve: &[(f64, [f64; 4])]) -> f64 {
    let (mut area, mut found) = (0.0, 0.0);
    for &(_, [_, fp, _, tp]) in curve {
        area += (tp - found) * tp / (tp + fp);
        found = tp;
    }
    area / found
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        let is_near = (found - expected).abs() <= tolerance;
        assert!(is_near || (found.is_nan() && expected.is_nan()), "{found} is not {expected}");
    }
}

/// Holds everything that can be read off curves to the rows of each group.
struct Expected {
    groups: Vec<Vec<Row>>,
    curves: Vec<Vec<(f64, [f64; 4])>>,
    areas: [Vec<f64>; 2],
}

impl Expected {
    fn of(groups: Vec<Vec<Row>>) -> Self {
        let curves = Vec::from_iter(groups.iter().cloned().map(naive_curve));
        let areas = Vec::from_iter(groups.iter().map(|rows| {
            let [higher, tied, lower] = naive_pairs(rows);
            (higher + tied / 2.0) / (higher + tied + lower)
        }));
        let precisions = Vec::from_iter(curves.iter().map(|curve| naive_average_precision(curve)));
        Self { groups, curves, areas: [areas, precisions] }
    }

    fn check<V: Value>(&self, source: &dyn Source<V>, roc_tolerance: f64) {
        let areas =
            || [Area::RocAuc, Area::AveragePrecision].map(|area| source.area(area).unwrap());
        let points = self.curves.concat();
        let check_cells = || {
            let some = points.iter().step_by(points.len() / 2 + 1).map(|point| point.0);
            for threshold in some.chain([0.0, f64::NEG_INFINITY]) {
                let found = source.at(threshold).unwrap().into_iter().map(|at| at.map(V::to_f64));
                let expected = self.groups.iter().map(|rows| cells_at(rows, threshold));
                assert_rows(&Vec::from_iter(found), &Vec::from_iter(expected));
            }
        };
        // Up to here nothing has asked for a curve, so a single group is not yet sorted.
        let unsorted = areas();
        check_cells();
        assert_near(&unsorted[0], &self.areas[0], roc_tolerance);
        assert_near(&unsorted[1], &self.areas[1], 1e-12);
        let starts = source.starts().unwrap();
        let lengths = Vec::from_iter(starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize));
        assert_rows(&lengths, &Vec::from_iter(self.curves.iter().map(Vec::len)));
        let mut thresholds = vec![f64::NAN; points.len()];
        source.write_thresholds(&mut thresholds).unwrap();
        assert!(thresholds.iter().all(|threshold| threshold.to_bits() != (-0f64).to_bits()));
        let cells = [0, 1, 2, 3].map(|cell| {
            let mut values = vec![V::default(); points.len()];
            source.write_cell(cell, &mut values).map(|()| values).unwrap()
        });
        let point = |at: usize| (thresholds[at], cells.each_ref().map(|cell| cell[at].to_f64()));
        assert_rows(&Vec::from_iter((0..points.len()).map(point)), &points);
        check_cells();
        areas().iter().zip(&unsorted).for_each(|(sorted, before)| assert_near(sorted, before, 0.0));
    }
}

fn check_ranking<F: Real, M: Measured, G: Group>(rows: &Rows<F>, roc_tolerance: f64) {
    let (labels, groups) = rows.counted();
    let expected = Expected::of(groups);
    in_each_setting(|| {
        let (ranking, keys, _) = rows.with_inputs(rank::<F, M, G>).unwrap();
        assert_rows(&names(&keys), &labels);
        expected.check(&vec![ranking], roc_tolerance);
    });
}

/// Returns whether the scores were counted, and not ranked.
fn check_exact<F: Real, M: Measured>(rows: &Rows<F>, roc_tolerance: f64) -> bool {
    let (labels, groups) = rows.counted();
    let (expected, mut is_counted) = (Expected::of(groups), false);
    in_each_setting(|| {
        let predicts = Predicts::Grid(Vec::new());
        let found = rows.with_inputs(|inputs| exact::<M>(&predicts, &inputs.of::<M>()));
        let (source, keys, _) = found.unwrap();
        assert_rows(&names(&keys), &labels);
        expected.check(&*source, roc_tolerance);
        is_counted = source.size() < rows.truth.len();
    });
    is_counted
}

#[test]
fn counts_scores_of_which_few_differ() {
    let rng = &mut Rng::with_seed(6);
    let halves: fn(&mut Rng) -> f64 = |rng| {
        let sign = if rng.bool() { 0x8000 } else { 0 };
        half::f16::from_bits(sign | rng.u16(0x3800..0x3900)).into()
    };
    for shape in [SHAPES[1], SHAPES[4], SHAPES[5], halves] {
        assert!(check_exact::<f32, i64>(&Rows::draw::<i64>(rng, MANY, shape), 0.0));
        assert!(check_exact::<f64, Sum>(&Rows::draw::<Sum>(rng, MANY, shape), 1e-15));
        let mut rows = Rows::draw::<Repeats>(rng, MANY, shape);
        rows.keys = Vec::from_iter((0..MANY as i64).map(|row| -row / 30_000));
        assert!(check_exact::<f64, Repeats>(&rows, 0.0));
    }
}

#[test]
fn ranks_scores_that_tie_less_than_their_sample_suggests() {
    let rng = &mut Rng::with_seed(7);
    let mut rows = Rows::<f64>::draw::<i64>(rng, MANY, SHAPES[1]);
    rows.scores[MANY - 2000..].fill_with(|| rng.f64());
    assert!(!check_exact::<f64, i64>(&rows, 0.0));
    rows.keys = draw(MANY, || rng.i64(0..900));
    rows.scores.fill_with(|| SHAPES[1](rng));
    assert!(!check_exact::<f64, i64>(&rows, 0.0));
}

fn check_sums<F: Real, M: Measured>(roc_tolerance: f64) {
    let rng = &mut Rng::with_seed(8);
    let cases = [(0, SHAPES[0]), (100, SHAPES[5]), (MANY, SHAPES[0]), (MANY, SHAPES[1])];
    for (at, (len, shape)) in cases.into_iter().enumerate() {
        let parts = [len, len / 3, 1].map(|len| Rows::<F>::draw::<M>(rng, len, shape));
        let expected =
            Expected::of(vec![parts.iter().flat_map(|part| part.counted().1.concat()).collect()]);
        in_each_setting(|| {
            let ranked =
                parts.each_ref().map(|part| vec![part.with_inputs(rank::<F, M, ()>).unwrap().0]);
            // One part is sorted by now, and the others are not.
            ranked[1].starts().unwrap();
            let sum = ranked[0].sum_like(&ranked.each_ref().map(|part| part as _)).unwrap();
            assert_eq!(sum.is_none(), at == 3, "only many tied rows are left to their curves");
            sum.inspect(|sum| expected.check(&**sum, roc_tolerance));
        });
    }
}

#[test]
fn a_sum_of_rankings_ranks_all_their_rows() {
    check_sums::<f32, i64>(0.0);
    check_sums::<f64, Sum>(1e-15);
}

#[test]
fn pools_and_drops_groups_before_and_after_they_are_sorted() {
    let rng = &mut Rng::with_seed(9);
    let mut rows = Rows::<f64>::draw::<Sum>(rng, MANY, SHAPES[2]);
    rows.keys = draw(MANY, || rng.i64(0..4));
    let groups = rows.counted().1;
    let expected = Expected::of(vec![groups[1].clone(), [&groups[0][..], &groups[3]].concat()]);
    in_each_setting(|| {
        let ranking = vec![rows.with_inputs(rank::<f64, Sum, u32>).unwrap().0];
        for _ in 0..2 {
            let pooled = ranking.regrouped(0..usize::MAX, &[1, 0, u32::MAX, 1], 2).unwrap();
            expected.check(&*pooled.unwrap(), 1e-15);
            ranking.starts().unwrap();
        }
    });
}

fn check_rankings<F: Real, M: Measured>(roc_tolerance: f64) {
    let rng = &mut Rng::with_seed(1);
    let short = lengths().zip(SHAPES.into_iter().cycle());
    let each_shape = SHAPES.into_iter().flat_map(|shape| [(300, shape), (MANY, shape)]);
    for (len, shape) in short.chain(each_shape) {
        check_ranking::<F, M, ()>(&Rows::draw::<M>(rng, len, shape), roc_tolerance);
    }
}

#[test]
fn ranks_singles() {
    check_rankings::<f32, i64>(0.0);
}

#[test]
fn ranks_doubles() {
    check_rankings::<f64, i64>(0.0);
}

#[test]
fn ranks_weighted_singles() {
    check_rankings::<f32, Sum>(1e-15);
}

#[test]
fn ranks_weighted_doubles() {
    check_rankings::<f64, Sum>(1e-15);
}

#[test]
fn ranks_scores_that_are_all_minus_infinity() {
    let rows = Rows::draw::<i64>(&mut Rng::with_seed(5), 20, |_| f64::NEG_INFINITY);
    check_ranking::<f64, i64, ()>(&rows, 0.0);
}

fn check_grouped_rankings<F: Real, M: Measured>(roc_tolerance: f64) {
    let rng = &mut Rng::with_seed(3);
    let short =
        SHAPES.into_iter().flat_map(|shape| [(1, 1, shape), (300, 4, shape), (300, 900, shape)]);
    let long = [(MANY, 3, SHAPES[0]), (MANY, 5000, SHAPES[1]), (MANY, 40_000, SHAPES[5])];
    for (len, groups, shape) in short.chain(long) {
        let mut rows = Rows::draw::<M>(rng, len, shape);
        rows.keys = draw(len, || rng.i64(0..groups) - 2);
        // Each part then meets other groups, in another order than their own.
        if rng.bool() {
            rows.keys.sort_by(|left, right| right.cmp(left));
        }
        check_ranking::<F, M, u32>(&rows, roc_tolerance);
    }
}

#[test]
fn ranks_each_of_few_or_very_many_groups() {
    check_grouped_rankings::<f32, i64>(0.0);
    check_grouped_rankings::<f64, Repeats>(0.0);
    check_grouped_rankings::<f64, Sum>(1e-15);
}

#[test]
fn ranks_no_group_where_every_row_is_ignored() {
    let rows = Rows {
        truth: vec![IGNORED; 99],
        scores: vec![0.5; 99],
        weights: vec![1.0; 99],
        keys: vec![7; 99],
    };
    check_ranking::<f32, i64, u32>(&rows, 0.0);
}

fn check_grid<F: Real, M: Measured>(rows: &Rows<F>, grid: Vec<f64>) {
    let (labels, groups) = rows.counted();
    let mut expected = Vec::new();
    for rows in groups {
        let (none, curve) = (cells_at(&rows, f64::INFINITY), naive_curve(rows));
        expected.extend(grid.iter().map(|&threshold| {
            let reached = curve.partition_point(|point| point.0 >= threshold);
            curve[..reached].last().map_or(none, |point| point.1)
        }));
    }
    let predicts = Predicts::Grid(grid.clone());
    in_each_setting(|| {
        let filled = rows.with_inputs(|inputs| inputs.fill::<M>(&predicts)).unwrap();
        assert_rows(&names(&filled.groups), &labels);
        let curves = Curves::of_grid(&filled.cells, &grid).unwrap().on_grid(&grid).unwrap();
        let found = curves.points().iter().map(|point| point.cells.map(Value::to_f64));
        assert_rows(&Vec::from_iter(found), &expected);
    });
}

#[test]
fn counts_each_group_on_a_grid() {
    let rng = &mut Rng::with_seed(4);
    for (len, groups, size) in
        [(1, 1, 0), (300, 3, 1), (3 * BLOCK, 5, 9), (BLOCK + 1, 900, 40), (MANY, 300, 33)]
    {
        let grid = Vec::from_iter((0..size).map(|at| 1.0 - f64::from(at) / 16.0));
        let keys = draw(len, || rng.i64(0..groups) * 3 - 4);
        let rows = Rows { keys: keys.clone(), ..Rows::draw::<i64>(rng, len, SHAPES[1]) };
        check_grid::<f32, i64>(&rows, grid.clone());
        let rows = Rows { keys, ..Rows::draw::<Sum>(rng, len, SHAPES[0]) };
        check_grid::<f64, Sum>(&rows, grid);
    }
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
        check_grid::<F, M>(&rows, grid);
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
            assert_eq!(fault(rank::<f64, i64, ()>(&inputs)), expected);
            assert_eq!(fault(inputs.fill::<i64>(&Predicts::Grid(vec![0.5]))), expected);
        }
    });
}

#[test]
fn refuses_to_fill_an_array_of_another_length() {
    let (truth, scores) = (column(U8, &[0u8, 1]), column(F64, &[0.25, 0.5]));
    let (ranking, ..) = rank::<f64, i64, ()>(&inputs(&truth, &scores)).unwrap();
    for len in [1, 3] {
        assert!(is_malformed(ranking.write_curves(&mut vec![0.0; len], |score, _| score)));
    }
}
