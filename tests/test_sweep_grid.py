"""Sweeps on a grid of thresholds."""

import functools
import itertools
import math
import warnings

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_curve, assert_metrics, cell_rows, close, refused
from samples import FLOATS, LENGTHS, NUMBERS

UNEVEN = [-1.0, -0.25, 0.0, 0.03125, 0.0625, 0.5, 1.75]
GRIDS = {
    "one point": [0.5],
    "even": np.linspace(0, 1, 101),
    "even and wide": np.linspace(-60_000, 60_000, 33),
    "logarithmic": np.logspace(-30, 4, 60),
    "crowded at one": 1 - np.logspace(-16, 0, 40),
    "random": np.random.default_rng(0).normal(size=257),
    "neighbours": 0.7 + np.arange(-8, 9) * 2.0**-53,
    "the whole range": [-math.inf, -1.7e308, -1, -5e-324, 0, 5e-324, 1, 1.7e308, math.inf],
}


@functools.cache
def scored(n):
    truth, scores = samples.scored(n, levels=16)
    found = reference.pairs(truth.tolist(), scores.tolist())
    return truth, scores, reference.grid_curve(found, UNEVEN)


def test_every_length(instruction_set, threads):
    for n, dtype in itertools.product(LENGTHS, FLOATS):
        truth, scores, curve = scored(n)
        assert_curve(ff.sweep(truth, scores.astype(dtype), thresholds=UNEVEN), curve)


@functools.cache
def beside_the_points(name, dtype):
    with np.errstate(over="ignore"):
        on = np.array(GRIDS[name], "f8").astype(dtype)
        beside = [np.nextafter(on, on.dtype.type(to)) for to in (-np.inf, np.inf)]
    scores = np.concatenate([on, *beside, np.array([-np.inf, np.finfo(dtype).max], dtype)])
    scores = scores[scores < np.inf]
    truth = samples.labels(len(scores))[0]
    found = reference.pairs(truth.tolist(), scores.tolist())
    return truth, scores, reference.grid_curve(found, GRIDS[name], bits=8 * scores.itemsize)


@pytest.mark.parametrize("name", GRIDS)
def test_scores_on_and_beside_each_point(name, instruction_set):
    for dtype in FLOATS:
        truth, scores, curve = beside_the_points(name, dtype)
        assert_curve(ff.sweep(truth, scores, thresholds=GRIDS[name]), curve)
        # Enough rows for any look-up table to be worth building.
        many = ff.sweep(np.tile(truth, 200), np.tile(scores, 200), thresholds=GRIDS[name])
        assert cell_rows(many) == [tuple(200 * cell for cell in point) for _, point in curve]


def test_a_grid_of_more_points_than_sixteen_bits_can_number(threads):
    truth, scores = samples.scored(3000)
    grid = np.linspace(-2, 2, 70_000)
    s = ff.sweep(truth, scores, thresholds=grid)
    assert np.array_equal(s.fn, np.searchsorted(np.sort(scores[truth]), grid[::-1]))
    assert np.array_equal(s.tn, np.searchsorted(np.sort(scores[~truth]), grid[::-1]))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_each_point_equals_count(dtype):
    truth = samples.labels(200)[0]
    scores = (np.arange(200) % 31 / 10).astype(dtype)
    grid = [-1, 0, 0.1, 0.7, 1, 1.5, 2, 300]
    s = ff.sweep(truth, scores, thresholds=grid)
    for threshold in grid:
        assert s.at(threshold) == ff.count(truth, scores, threshold=threshold)
    point = s.best("f1")
    assert point.counts == ff.count(truth, scores, threshold=point.threshold)


def test_every_option(instruction_set, threads):
    truth, scores = samples.scored(4200, levels=16)
    rng = np.random.default_rng(0)
    words = np.where(rng.random(4200) < 0.2, "?", np.where(truth, "fraud", "ok"))
    scores = np.where(rng.random(4200) < 0.2, np.nan, scores)
    options = {"ignore_label": "?", "sample_weight": samples.eighths(4200).tolist()}
    s = ff.sweep(words, scores, thresholds=UNEVEN, pos_label="fraud", missing="drop", **options)
    found = reference.pairs(words.tolist(), scores.tolist(), **options)
    assert_curve(s, reference.grid_curve(found, UNEVEN, "fraud"))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_exact_auc_lies_within_the_bounds(weighted):
    for seed, grid in itertools.product(range(4), [[0.2], [9.0], [-9.0], UNEVEN]):
        truth, scores = (side.tolist() for side in samples.scored(40, levels=16, seed=seed))
        weights = samples.eighths(40).tolist() if weighted else None
        found = reference.pairs(truth, scores, weights)
        s = ff.sweep(truth, scores, thresholds=grid, sample_weight=weights)
        low, high = s.roc_auc_bounds
        assert all(map(close, (low, high), reference.roc_auc_bounds(found, grid)))
        assert low <= float(reference.roc_auc(found)) <= high
        with pytest.warns(UserWarning, match="thresholds"):
            assert low <= s.roc_auc <= high


SUMMARIES = ["roc_auc", "average_precision", "ks"]


@pytest.mark.parametrize("name", SUMMARIES)
def test_bounds_hold_the_exact_value_and_decide_the_warning(name):
    rng = np.random.default_rng(0)
    warned = set()
    for case in range(900):
        n, levels = rng.choice([2, 3, 5, 12, 60, 400]), rng.choice([3, 20, 10**6])
        scores = rng.integers(0, levels, n) / levels
        # Classes in runs reach the bounds, as random ones would not.
        truth = rng.random(n) < [0.5, scores, np.sin(scores * 20) > 0, 0.05][case % 4]
        truth[:2] = True, False
        weights = [None, rng.integers(1, 4, n) * 0.7, rng.lognormal(0, 3, n) * 1e200][case % 3]
        grid = int(rng.choice([2, 11, 1001])) if case % 5 else rng.random(3)
        exact = ff.sweep(truth, scores, sample_weight=weights)
        value = getattr(exact, name)
        assert getattr(exact, f"{name}_bounds") == (value, value)
        s = ff.sweep(truth, scores, sample_weight=weights, thresholds=grid)
        low, high = getattr(s, f"{name}_bounds")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert low <= getattr(s, name) <= high, case
        assert 0 <= low <= value <= high <= 1, case
        assert [each.filename for each in caught] == [__file__] * (high - low > 0.01)
        warned.add(bool(caught))
    assert warned == {True, False}


@pytest.mark.parametrize("name", SUMMARIES)
def test_bounds_of_one_bin_are_its_worst_and_best_order(name):
    one_bin = ff.sweep([0] * 4 + [1] * 3, [0.1] * 7, thresholds=[0.5])
    worst = {"roc_auc": 0, "average_precision": (1 / 5 + 2 / 6 + 3 / 7) / 3, "ks": 0}[name]
    assert getattr(one_bin, f"{name}_bounds") == pytest.approx((worst, 1), abs=0.002)


@pytest.mark.parametrize("name", SUMMARIES)
def test_bounds_work_on_many_curves_at_once(name):
    rng = np.random.default_rng(0)
    keys = rng.integers(0, 5, 90)
    table = ff.sweep((rng.random(90) < 0.5) & (keys > 0), rng.random(90), thresholds=9, by=keys)
    each = [getattr(table[key], f"{name}_bounds") for key in table]
    np.testing.assert_array_equal(np.transpose(getattr(table, f"{name}_bounds")), each)
    assert np.isnan(each[0]).all()


def test_rare_positives_warn_though_the_auc_is_close():
    s = ff.sweep([1] * 2 + [0] * 998, [0.999, 0.998] + [0.991] * 8 + [0.001] * 990, thresholds=101)
    assert s.roc_auc > 0.99
    with pytest.warns(UserWarning, match=r"0\.15\d to 1\.000 \(average_precision_bounds"):
        assert s.average_precision == 0.2


def test_a_whole_number_is_that_many_exact_decimals():
    decimals = [float(f"{i}e-2") for i in range(100, -1, -1)]
    truth = np.arange(101) % 2
    tally = ff.Tally.scores(101)
    tally.update(truth, decimals)
    for s in (ff.sweep(truth, decimals, thresholds=np.int8(101)), tally.snapshot()):
        assert s.thresholds.tolist() == decimals
        assert all(s.at(t) == ff.count(truth, decimals, threshold=t) for t in decimals)


def test_a_grid_that_separates_every_score_gives_the_exact_summaries():
    truth, scores = samples.scored(60)
    found = reference.pairs(truth.tolist(), scores.tolist())
    curve = reference.exact_curve(found)
    summaries = {
        "roc_auc": reference.roc_auc(found),
        "average_precision": reference.average_precision(curve),
        "ks": reference.ks(curve),
    }
    assert_metrics(ff.sweep(truth, scores, thresholds=[*scores, 99, -99]), summaries)


def test_rows_below_the_grid_still_count():
    s = ff.sweep([1, 0, 1], [0.9, 0.6, 0.1], thresholds=[0.8, 0.5])
    assert_metrics(s, {"roc_auc": 1 / 2, "average_precision": 1 / 2 + 1 / 2 * 2 / 3, "ks": 1 / 2})


def test_one_class_has_no_auc():
    s = ff.sweep([1, 1], [0.9, 0.1], thresholds=[0.5])
    assert all(map(math.isnan, [s.roc_auc, *s.roc_auc_bounds]))


def test_printing_a_coarse_grid_does_not_warn():
    assert str(ff.sweep(*samples.scored(50), thresholds=[0.5]))


def test_a_grid_is_sorted_and_has_no_repeats():
    for grid in ([0.0, 1, 0.5, 1.0, -0.0], (1, 0.5, 0), np.float32([0, 0.5, 1])):
        assert ff.sweep([1], [0.5], thresholds=grid).thresholds.tolist() == [1, 0.5, 0]


@pytest.mark.parametrize(
    "grid",
    [
        [0.5, math.nan],
        [],
        [[0.1, 0.2], [0.3, 0.4]],
        ["0.5"],
        101.0,
        True,
        np.True_,
        1,
        0,
        -5,
        10**12,
        2**70,
    ],
    ids=str,
)
def test_bad_grids_are_refused(grid):
    with refused((TypeError, ValueError), "thresholds"):
        ff.sweep([1], [0.5], thresholds=grid)


def test_at_takes_grid_points_only():
    grid = np.linspace(0, 1, 11)
    assert 0.7 not in grid
    s = ff.sweep([1, 1, 0], [0.75, 0.65, 0.75], thresholds=grid)
    assert s.at(grid[7]) == ff.Counts(tp=1, fp=1, fn=1, tn=0)
    with pytest.warns(UserWarning, match=r"0\.7000000000000001"):
        assert s.at(0.7) == s.at(grid[7])
    for off in (0.75, 0.7 + 1e-10, 1e-300, 2.0, -math.inf):
        with refused(ValueError, off):
            s.at(off)


def test_at_tells_close_grid_points_apart():
    grid = [0.5, np.nextafter(0.5, 1)]
    s = ff.sweep([1], [0.5], thresholds=grid)
    assert [s.at(point).tp for point in grid] == [1, 0]


def test_only_sweeps_on_the_same_grid_add():
    s = ff.sweep([1], [0.5], thresholds=[0.5, 0.2])
    assert (s + ff.sweep([0], np.float32([0.3]), thresholds=[0.2, 0.5])).fp.tolist() == [0, 1]
    for other in (ff.sweep([1], [0.5], thresholds=[0.5, 0.3]), ff.sweep([1, 0], [0.5, 0.2])):
        with pytest.raises(ValueError):
            s + other
        with pytest.raises(ValueError):
            other + s


def test_an_auto_curve_refuses_an_estimate_that_its_bins_cannot_tell():
    rng = np.random.default_rng(0)
    y, is_scattered = rng.random((2, 200_000)) < 0.2
    scores = np.where(is_scattered, rng.random(200_000), 0.3 + 1e-9 * rng.normal(y))
    table = ff.sweep(y, scores, thresholds="auto", by=y * 0)
    low, high = table[0].roc_auc_bounds
    assert low < ff.sweep(y, scores).roc_auc < high
    assert table[0].interval("roc_auc")[0] < low
    assert "ROC AUC" in str(table)
    assert "ROC AUC" in str(table[0])
    for result in table, table[0], table.macro:
        for name in SUMMARIES:
            with refused(ValueError, f"{name}_bounds", "thresholds=None"):
                getattr(result, name)
        with refused(ValueError, "partial_auc", "thresholds=None"):
            result.partial_auc(0.5)
