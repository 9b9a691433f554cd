"""Choosing a threshold: `best` and `cheapest`."""

import functools
import itertools
import math

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import cells, refused


@functools.cache
def small_sweeps():
    """Few rows, so that ties between thresholds are common."""
    sweeps = []
    for seed, n in itertools.product(range(4), [2, 6, 12, 20]):
        truth, scores = (side.tolist() for side in samples.scored(n, levels=8, seed=seed))
        weights = (samples.eighths(n, seed) + 0.5).tolist() if seed == 3 else None
        found = reference.pairs(truth, scores, weights)
        grid = [9, 8, 0.5, 0.4, 0.39, 0, -9]
        sweep = functools.partial(ff.sweep, truth, scores, sample_weight=weights)
        sweeps.append((sweep(), reference.exact_curve(found)))
        sweeps.append((sweep(thresholds=grid), reference.grid_curve(found, grid)))
    return sweeps


def assert_best(s, curve, name, **constraints):
    expected = reference.best(curve, name, **constraints)
    if expected is None:
        with pytest.raises(ValueError):
            s.best(name, **constraints)
    else:
        point = s.best(name, **constraints)
        assert (point.threshold, cells(point.counts)) == expected, (name, curve)


@pytest.mark.parametrize("name", [name for name in reference.METRICS if name != "prevalence"])
def test_best_of_every_metric(name):
    for s, curve in small_sweeps():
        assert_best(s, curve, name)


@pytest.mark.parametrize(
    ("name", "constraints"),
    [
        ("recall", {"at_least": {"precision": 0.6}}),
        ("precision", {"at_least": {"recall": 1}}),
        ("fpr", {"at_least": {"recall": 0.75}}),
        ("recall", {"at_most": {"fpr": 0.2}}),
        ("specificity", {"at_most": {"fdr": 1}}),
        ("f1", {"at_least": {"recall": 0.5, "specificity": 0.5}, "at_most": {"fdr": 0.4}}),
        ("f1", {"at_least": {"recall": 0.25}, "at_most": {"recall": 0.75}}),
        ("f1", {"at_least": {"informedness": 0.2, "balanced_accuracy": 0.6}}),
    ],
    ids=str,
)
def test_best_under_constraints(name, constraints):
    for s, curve in small_sweeps():
        assert_best(s, curve, name, **constraints)


@pytest.mark.parametrize(
    "name", ["informedness", "balanced_accuracy", "mcc", "kappa", "markedness"]
)
def test_rounding_does_not_break_a_tie(name):
    # A curve that mirrors itself: every point ties with its image, by different arithmetic.
    for seed in range(12):
        half = samples.labels(10 + seed, seed=seed)[0].tolist()
        truth = half + [1 - label for label in reversed(half)]
        scores = list(range(len(truth), 0, -1))
        curve = reference.exact_curve(reference.pairs(truth, scores))
        assert_best(ff.sweep(truth, scores), curve, name)


def test_a_bound_is_met_by_the_value_that_equals_it():
    s = ff.sweep([1] * 8 + [0, 1, 0, 0], np.arange(12.0)[::-1])
    assert cells(s.best("recall", at_least={"precision": 0.9}).counts) == (9, 1, 0, 2)
    assert cells(s.best("recall", at_most={"fdr": 0.1}).counts) == (9, 1, 0, 2)


def test_best_is_found_anywhere_on_a_long_curve():
    n = 140_000
    for positives in (1, 65_536, 65_537, n - 1):
        s = ff.sweep(np.arange(n) < positives, -np.arange(n))
        for point in (s.best("f1"), s.best("precision"), s.best("fnr"), s.cheapest(fp=1, fn=1)):
            assert cells(point.counts) == (positives, 0, 0, n - positives)


def test_constraints_that_nothing_meets_give_the_nearest_value():
    s = ff.sweep([0, 1, 1, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5])
    with pytest.raises(ValueError, match=r"precision.*0\.75"):
        s.best("recall", at_least={"precision": 0.9})
    with pytest.raises(ValueError, match=r"fpr.*0\.5"):
        s.best("recall", at_least={"recall": 0.3}, at_most={"fpr": 0.1})


def test_best_may_flag_nothing():
    scores = [0.9, 0.8, 0.7, 0.1]
    for grid in (None, [0.5], 11):
        point = ff.sweep([0, 0, 0, 1], scores, thresholds=grid).best("accuracy")
        assert (point.threshold, point.counts.accuracy) == (math.inf, 0.75)
        s = ff.sweep([0, 1, 1, 0], scores, thresholds=grid)
        point = s.best("recall", at_most={"fpr": 0.1})
        assert point == (math.inf, s.at(math.inf))


def test_rounding_does_not_miss_a_constraint():
    s = ff.sweep([1, 1, 1, 0, 1], [5, 4, 3, 2, 1], sample_weight=[0.7] * 5)
    assert s.best("precision", at_least={"recall": 0.75}).threshold == 3
    assert s.best("precision", at_least={"recall": 0.75 + 1e-9}).threshold == 1


def test_a_slight_miss_is_still_a_miss():
    s = ff.sweep([1, 0, 1], [3, 2, 1], sample_weight=[1, 1, 1e-13])
    assert s.best("precision", at_least={"recall": 1}).threshold == 1
    assert s.best("precision", at_most={"fnr": 0}).threshold == 1


def choices(s):
    def threshold(name, **constraints):
        try:
            return s.best(name, **constraints).threshold
        except ValueError:
            return None

    found = [s.cheapest(fp=fp, fn=fn).threshold for fp, fn in [(1, 1), (1, 3), (0.2, 0.1)]]
    for name in reference.METRICS:
        found.append(threshold(name))
        for bound in (0, 0.5, 1):
            found += [
                threshold("fp", at_least={name: bound}),
                threshold("tp", at_most={name: bound}),
            ]
    return found


@pytest.mark.parametrize("seed", range(12))
def test_scaling_all_weights_changes_no_choice(seed):
    rng = np.random.default_rng(seed)
    # Every row stands many times, so that long sums are rounded while ties stay common.
    times = rng.integers(1, 3, 12) * [1, 7, 3000][seed % 3]
    truth, scores = rng.integers(0, 2, 12), rng.integers(0, 6, 12) / 5
    rows = truth.repeat(times), scores.repeat(times)
    grid = 6 if seed % 2 else None
    expected = choices(ff.sweep(*rows, thresholds=grid))
    for scale in (0.7, 1 / 3, 1e-200, 1e200):
        each = np.full(times.sum(), scale)
        assert choices(ff.sweep(*rows, thresholds=grid, sample_weight=each)) == expected
        summed = ff.sweep(truth, scores, thresholds=grid, sample_weight=times * scale)
        assert choices(summed) == expected


def test_an_unknown_metric_is_refused_with_the_known_ones():
    s = ff.sweep([1, 0], [0.9, 0.1])
    with refused(ValueError, "f_one", "f1"):
        s.best("f_one")
    with refused(ValueError, "precison", "precision"):
        s.best("f1", at_least={"precison": 0.5})


def test_nothing_is_best_without_rows():
    with pytest.raises(ValueError):
        ff.sweep([], []).best("f1")


@pytest.mark.parametrize(("fp", "fn"), [(1, 1), (1, 20), (20, 1), (0.5, 1.5), (0, 1), (1, 0)])
def test_cheapest(fp, fn):
    for s, curve in small_sweeps():
        point = s.cheapest(fp=fp, fn=fn)
        assert (point.threshold, cells(point.counts)) == reference.cheapest(curve, fp, fn)


def test_the_unit_of_cost_does_not_break_a_tie():
    # Three false alarms cost what one miss costs, though 3 * 0.1 > 0.3 in floats.
    s = ff.sweep([0, 0, 0, 1], [4, 3, 2, 1])
    assert s.cheapest(fp=0.1, fn=0.3).threshold == s.cheapest(fp=1, fn=3).threshold == 1


def test_cheapest_may_flag_nothing():
    truth, scores = [0, 0, 1], np.uint8([255, 200, 100])
    point = ff.sweep(truth, scores).cheapest(fp=5, fn=1)
    assert (point.threshold, cells(point.counts)) == (math.inf, (0, 0, 1, 2))
    assert ff.count(truth, scores, threshold=point.threshold) == point.counts


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf])
def test_a_cost_is_finite_and_not_negative(bad):
    with refused(ValueError, "fn"):
        ff.sweep([1, 0], [0.9, 0.1]).cheapest(fp=1, fn=bad)


def test_a_best_threshold_that_no_probability_can_tell_is_refused():
    with pytest.raises(ValueError, match=r"log odds of 40.*logits=False"):
        ff.sweep([0, 0, 1, 1], [38.0, 39, 40, 50], logits=True).best("f1")
    curve = ff.sweep([0, 1, 1, 1], [-2.0, 0, 40, 50], logits=True)
    assert curve.best("f1") == (0.5, curve.at(0.5))
    assert curve.best("f1").counts.f1 == 1
