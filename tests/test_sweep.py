"""Exact sweeps against the reference: the curve, its summaries, `at` and `+`."""

import functools
import itertools
import math

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_curve, assert_metric_arrays, assert_metrics, cells, close, refused
from samples import FLOATS, INTEGERS, NUMBERS, TEXTS


def assert_sweep(truth, scores, weights=None):
    listed = None if weights is None else weights.tolist()
    found = reference.pairs(truth.tolist(), scores.tolist(), listed)
    curve = reference.exact_curve(found)
    summaries = {
        "roc_auc": reference.roc_auc(found),
        "average_precision": reference.average_precision(curve),
        "ks": reference.ks(curve),
    }
    s = ff.sweep(truth, scores, sample_weight=weights)
    # The summaries must not depend on whether the curve's arrays have been built yet.
    assert_metrics(s, summaries)
    assert_curve(s, curve)
    assert_metrics(s, summaries)
    return s


@functools.cache
def scored(n, levels):
    truth, scores = samples.scored(n, levels)
    scores = scores.astype("f4")
    curve = reference.exact_curve(reference.pairs(truth.tolist(), scores.tolist()))
    columns = np.array([(threshold, *point) for threshold, point in curve]).T
    return truth, scores, columns, reference.area_under(curve)


@pytest.mark.parametrize("levels", [None, 4], ids=["distinct", "tied"])
def test_every_length(levels, instruction_set, threads):
    for n, dtype in itertools.product([*samples.SHORT_LENGTHS[1:], 4095, 4097, 16384, 65537], "fd"):
        truth, scores, columns, area = scored(n, levels)
        s = ff.sweep(truth, scores.astype(dtype))
        assert close(s.roc_auc, area), (n, dtype)
        assert np.array_equal([s.thresholds, s.tp, s.fp, s.fn, s.tn], columns), (n, dtype)


@pytest.mark.parametrize("weighted", [False, True])
def test_summaries_by_comparing_all_pairs(weighted, threads):
    for n, levels, sign in itertools.product([1, 2, 3, 7, 20, 65], [None, 1, 4], [1, -1]):
        truth, scores = samples.scored(n, levels)
        assert_sweep(truth, sign * scores, samples.eighths(n) if weighted else None)


def test_many_weighted_rows(instruction_set, threads):
    assert_sweep(*samples.scored(5000, levels=8), samples.eighths(5000))


def test_unweighted_auc_is_rounded_once():
    for n in (37, 130, 257, 4097, 65537):
        truth, scores, _, area = scored(n, None)
        assert ff.sweep(truth, scores).roc_auc == float(area)


ORDERS = {
    "ascending": np.sort,
    "descending": lambda scores: np.sort(scores)[::-1],
    "up then down": lambda scores: np.append(np.sort(scores[::2]), -np.sort(-scores[1::2])),
    "one outlier": lambda scores: samples.with_value(1 + scores * 1e-9, 17, -1e300),
    "only the last bits differ": lambda scores: 1 + np.round(scores * 300) * 2.0**-52,
    "every exponent": lambda scores: np.sign(scores) * 10.0 ** (scores * 7919 % 600 - 300),
    "mostly one value": lambda scores: np.where(scores < 1, 0.5, scores),
}


@pytest.mark.parametrize("order", ORDERS)
def test_inputs_that_are_hard_to_sort(order, instruction_set, threads):
    truth, scores = samples.scored(20_000)
    scores = ORDERS[order](scores)
    distinct = np.unique(scores)[::-1]
    s = ff.sweep(truth, scores)
    assert np.array_equal(s.thresholds, distinct)
    for side, below in [(truth, s.fn), (~truth, s.tn)]:
        assert np.array_equal(below, np.searchsorted(np.sort(scores[side]), distinct))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_thresholds_keep_the_type_of_the_scores_and_give_the_same_counts(dtype, threads):
    if dtype in FLOATS:
        ends = np.finfo(dtype)
        values = [-np.inf, ends.min, -0.7, -0.0, 0.0, ends.smallest_subnormal, 0.1, 0.7, ends.max]
    elif dtype in INTEGERS:
        low, high = max(np.iinfo(dtype).min, 1 - 2**53), min(np.iinfo(dtype).max, 2**53 - 1)
        values = [low, low + 1, 0, 1, high // 2, high // 2 + 1, high - 1, high]
    else:
        values = [False, True]
    truth = samples.labels(150)[0]
    scores = np.random.default_rng(0).choice(np.array(values, dtype), 150)
    for weights in (None, samples.eighths(150)):
        s = assert_sweep(truth, scores, weights)
        assert s.thresholds.dtype == dtype
        for threshold in [*s.thresholds, 0.1, 0.7, -0.5, 0.5, math.inf, -math.inf]:
            expected = ff.count(truth, scores, threshold=threshold, sample_weight=weights)
            assert s.at(threshold) == expected, threshold
            assert ff.from_json(s.to_json()).at(threshold) == expected, threshold
        for point in (s.best("f1"), s.cheapest(fp=1, fn=2), s.cheapest(fp=1, fn=0)):
            found = ff.count(truth, scores, threshold=point.threshold, sample_weight=weights)
            assert found == point.counts


def test_truth_of_every_type():
    truth, scores = samples.scored(300, levels=8)
    curve = reference.exact_curve(reference.pairs(truth.tolist(), scores.tolist()))
    for dtype in [*NUMBERS, object]:
        assert_curve(ff.sweep(truth.astype(dtype), scores), curve)
        assert_curve(ff.sweep((~truth).astype(dtype), scores.tolist(), pos_label=0), curve)
    for make in TEXTS.values():
        words = make(samples.named(truth, ["ok", "fraud"]))
        assert_curve(ff.sweep(words, scores.astype(object), pos_label="fraud"), curve)


def test_ignored_and_missing_rows(instruction_set, threads):
    truth, scores = samples.scored(5000, levels=16)
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(5000) < 0.2, 255, truth.astype("u1"))
    scores = np.where(rng.random(5000) < 0.2, np.nan, scores + 9 * (truth == 255))
    found = reference.pairs(truth.tolist(), scores.tolist(), ignore_label=255)
    s = ff.sweep(truth, scores, ignore_label=255, missing="drop")
    assert_curve(s, reference.exact_curve(found))


def test_every_metric_is_an_array():
    truth, scores = samples.scored(60, levels=8)
    curve = reference.exact_curve(reference.pairs(truth.tolist(), scores.tolist()))
    s, rows = ff.sweep(truth, scores), [point for _, point in curve]
    assert_metric_arrays(s, rows)
    assert all(map(close, s.fbeta(0.5), (reference.fbeta(row, 0.5) for row in rows)))


def test_constant_scores_are_one_step():
    s = assert_sweep(np.array([1, 0, 0, 0]), np.array([0.0, -0.0, 0.0, -0.0]))
    assert (len(s.thresholds), s.roc_auc, s.average_precision, s.ks) == (1, 0.5, 0.25, 0)


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_no_auc(label):
    s = assert_sweep(np.full(3, label), np.array([0.2, 0.5, 0.9]))
    assert math.isnan(s.roc_auc)
    assert str(s)


def test_no_rows():
    s = assert_sweep(np.array([]), np.array([]))
    assert cells(s.at(0.5)) == (0, 0, 0, 0)
    assert str(s)


def test_a_row_of_no_weight_gives_no_threshold():
    s = ff.sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6], sample_weight=[0, 1, 2, 0])
    assert_curve(s, [(0.8, (0, 1, 2, 0)), (0.7, (2, 1, 0, 0))])
    assert math.isnan(ff.sweep([1, 0], [0.9, 0.8], sample_weight=[0, 1]).roc_auc)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_summaries_of_weights_of_any_scale(scale):
    truth, scores = samples.scored(50, levels=8)
    plain = assert_sweep(truth, scores)
    s = ff.sweep(truth, scores, sample_weight=np.full(50, scale))
    assert_metrics(
        s, {name: getattr(plain, name) for name in ("roc_auc", "average_precision", "ks")}
    )


def test_auc_of_huge_counts():
    s = once = assert_sweep(*samples.scored(100, levels=4))
    for _ in range(40):
        s += s
    assert s.roc_auc == once.roc_auc
    assert_metrics(s, {"ks": once.ks, "average_precision": once.average_precision})


def test_the_bounds_of_an_exact_sweep_are_its_auc():
    assert ff.sweep([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1]).roc_auc_bounds == (0.875, 0.875)


def test_at_needs_a_number():
    with refused(ValueError, "threshold"):
        ff.sweep([1, 0], [0.9, 0.1]).at(math.nan)
    with refused(TypeError, "threshold"):
        ff.sweep([1, 0], [0.9, 0.1]).at("0.5")


def test_a_sweep_does_not_follow_later_changes_to_its_input():
    truth, scores = np.array([True, False]), np.array([0.9, 0.1])
    s = ff.sweep(truth, scores)
    truth[:], scores[:] = False, 0.5
    assert_curve(s, [(0.9, (1, 0, 0, 1)), (0.1, (1, 1, 0, 0))])


def test_sweeps_of_different_types_add_by_value():
    single = float(np.float32(0.7))
    s = ff.sweep([1, 0], np.float32([0.7, 0.5])) + ff.sweep([0, 1], [0.7, 0.5]) + ff.sweep([1], [3])
    found = reference.pairs([1, 0, 0, 1, 1], [single, 0.5, 0.7, 0.5, 3])
    assert_curve(s, reference.exact_curve(found))
    assert close(s.roc_auc, reference.roc_auc(found))


def test_an_empty_batch_does_not_change_the_type_of_a_sweep():
    s = ff.sweep([1, 0], np.float32([0.7, 0.5]))
    assert (s + ff.sweep([], [])).at(0.7) == (ff.sweep([], []) + s).at(0.7) == s.at(0.7)
