"""Curves with `thresholds="auto"`."""

import json
import math
import pickle

import fourfold as ff
import numpy as np
import pytest
import reference
from fourfold import _core

MOST = 16_384


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def scored(kind, rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < (0.001 if kind == "rare" else 0.5)
    z = rng.normal(size=rows) + 2 * truth - 1
    outliers = np.where(rng.random(rows) < 0.01, rng.random(rows), 0.3137 + 1e-7 * z)
    scores = {
        "balanced": lambda: sigmoid(z),
        "rare": lambda: sigmoid(z - 7),
        "near one": lambda: sigmoid(z + 12),
        "overconfident": lambda: sigmoid(15 * z),
        "narrow": lambda: 0.5 + 1e-4 * z,
        "logits": lambda: 3 * z,
        "points": lambda: 600 + 40 * z,
        "float32": lambda: sigmoid(z).astype(np.float32),
        "outliers": lambda: outliers,
        "tied": lambda: np.round(sigmoid(z), 5),
        "wide": lambda: np.sinh(100 * z),
    }[kind]()
    return truth, scores


KINDS = ["balanced", "rare", "near one", "overconfident", "narrow", "logits", "points", "float32"]
KINDS += ["outliers", "tied", "wide"]


def auto(*rows, **options):
    return ff.sweep(*rows, thresholds="auto", **options)


@pytest.mark.parametrize("kind", KINDS)
def test_a_million_scores_give_tight_bounds(kind):
    rows = scored(kind, 1_000_000)
    curve, exact = auto(*rows), ff.sweep(*rows)
    assert len(curve.thresholds) <= MOST
    low, high = curve.roc_auc_bounds
    assert high - low <= 0.002
    assert abs(curve.roc_auc - exact.roc_auc) < 0.0001
    assert abs(curve.average_precision - exact.average_precision) < 0.003
    for name in "roc_auc", "average_precision", "ks":
        low, high = getattr(curve, f"{name}_bounds")
        assert low <= getattr(exact, name) <= high
    # Each threshold is a score, with the exact sweep's counts there.
    at = len(exact.thresholds) - 1 - np.searchsorted(exact.thresholds[::-1], curve.thresholds)
    for name in "thresholds", "tp", "fp":
        assert np.array_equal(getattr(exact, name)[at], getattr(curve, name))
    assert curve.thresholds.dtype == rows[1].dtype


@pytest.mark.parametrize("kind", KINDS)
def test_any_split_in_any_order_sums_to_the_whole(kind):
    truth, scores = scored(kind, 90_000, seed=1)
    rng, whole = np.random.default_rng(2), auto(truth, scores)
    for order in rng.permutation(len(truth)), np.argsort(scores), np.argsort(-np.abs(scores)):
        parts = np.split(order, np.sort(rng.integers(0, len(order), 4)))
        curves, tally = [auto(truth[part], scores[part]) for part in parts], ff.Tally.scores()
        assert sum(curves) == whole
        # Storing a sum settles it, so its bins are joined at every step.
        running = curves[0]
        for curve in curves[1:]:
            running = pickle.loads(pickle.dumps(curve + running))
        assert running == whole
        tally.merge(curves[0])
        for part in parts[1:]:
            tally.update(truth[part], scores[part])
        assert tally.snapshot() == whole


@pytest.mark.parametrize("kind", ["overconfident", "logits", "outliers"])
def test_the_bins_are_those_of_the_reference(kind):
    truth, scores = scored(kind, 25_000, seed=3)
    lowest = [low for low, _ in reference.auto_bins(scores.tolist())]
    assert auto(truth, scores).thresholds.tolist() == lowest[::-1]


def test_neither_threads_nor_single_events_change_it():
    truth, scores = scored("overconfident", 60_000)
    whole, tally = auto(truth, scores), ff.Tally.scores()
    for event in zip(truth.tolist(), scores.tolist(), strict=True):
        tally.add(*event)
    assert tally.snapshot() == whole == pickle.loads(pickle.dumps(tally)).snapshot()
    before = _core.set_parallel_bytes(1024)
    try:
        assert auto(truth, scores) == whole
    finally:
        _core.set_parallel_bytes(before)


@pytest.mark.parametrize("seed", range(12))
def test_with_few_distinct_scores_every_number_is_exact(seed):
    rng = np.random.default_rng(seed)
    odd = [0.0, -0.0, 1.0, 0.5, -math.inf, 5e-324, 1.7e308, math.nextafter(1, 0)]
    scores = rng.choice(np.append(odd, rng.normal(size=990) * 10.0 ** rng.integers(-9, 9)), 9000)
    truth, amounts = rng.random(9000) < 0.3, rng.integers(0, 4, 9000)
    options = [{}, {"frequency": amounts}, {"sample_weight": amounts / 4}][seed % 3]
    curve, exact = auto(truth, scores, **options), ff.sweep(truth, scores, **options)
    for name, column in exact.to_dict().items():
        np.testing.assert_array_equal(curve.to_dict()[name], column)
    for name in "roc_auc", "average_precision", "ks":
        assert getattr(curve, name) == pytest.approx(getattr(exact, name), abs=1e-15)
        assert getattr(curve, f"{name}_bounds") == (getattr(curve, name),) * 2
    assert (curve.best("f1"), curve.at(0.123)) == (exact.best("f1"), exact.at(0.123))


def test_at_is_exact_or_names_the_thresholds_on_either_side():
    truth, scores = scored("float32", 200_000)
    curve, refused = auto(truth, scores), 0
    for threshold in [*np.linspace(-0.1, 1.1, 40).tolist(), 0.5, *curve.thresholds[::999]]:
        try:
            assert curve.at(threshold) == ff.count(truth, scores, threshold=threshold)
        except ValueError as error:
            above = np.count_nonzero(curve.thresholds > threshold)
            sides = curve.thresholds[[above, above - 1]].tolist()
            assert f"thresholds {sides[0]!r} and {sides[1]!r}" in str(error)  # noqa: PT017
            refused += 1
    assert 0 < refused < 40


def test_groups_classes_and_columns_each_get_the_curve_of_their_rows():
    truth, scores = scored("logits", 60_000)
    keys = np.random.default_rng(0).choice(["a", "b", "c"], len(truth), p=[0.6, 0.39, 0.01])
    table = auto(truth, scores, by=keys)
    assert all(table[key] == auto(truth[keys == key], scores[keys == key]) for key in "abc")
    assert table.overall == auto(truth, scores) == ff.from_json(table.to_json()).overall
    matrix = np.column_stack([-scores, scores])
    classes = auto(truth.astype(int), matrix, class_axis=1, logits=False)
    columns = auto(np.column_stack([~truth, truth]), matrix, axis=0)
    assert classes[1] == columns[1] == auto(truth, scores)
    assert classes[0] == columns[0] == auto(~truth, -scores)


def test_logits_are_ranked_as_they_are_and_shown_as_probabilities():
    truth, logits = scored("logits", 50_000)
    curve = auto(truth, 20 * logits, logits=True)
    assert curve.roc_auc == auto(truth, 20 * logits).roc_auc
    assert 0 <= curve.thresholds.min() < curve.thresholds.max() <= 1
    for at in range(0, len(curve.thresholds), 500):
        assert curve.at(curve.thresholds[at]).tp == curve.tp[at]
    assert ff.from_json(curve.to_json()) == curve


def test_a_tally_rounds_a_threshold_to_the_type_of_its_scores():
    for count in ("add", True, np.float32(0.7)), ("update", [True], np.float32([0.7])):
        tally = ff.Tally.scores()
        getattr(tally, count[0])(*count[1:])
        assert (
            tally.snapshot().at(0.7).tp
            == pickle.loads(pickle.dumps(tally)).snapshot().at(0.7).tp
            == 1
        )


def test_a_group_whose_rows_weigh_nothing_is_still_there():
    rows, options = ([1, 0], [0.3, 0.6]), {"by": {"k": ["a", "b"]}, "sample_weight": [0.0, 2.0]}
    tally, merged = (ff.Tally.scores(by="k", weighted=True) for _ in range(2))
    tally.update(*rows, **options)
    merged.merge(tally.snapshot())
    assert tally.snapshot() == merged.snapshot() == auto(*rows, **options)
    assert tally.snapshot().labels == ("a", "b")


@pytest.mark.parametrize("other", [None, 11])
def test_it_adds_only_to_its_own_kind(other):
    rows = [1, 0], [0.3, 0.6]
    with pytest.raises(ValueError, match='"auto" and one without'):
        auto(*rows) + ff.sweep(*rows, thresholds=other)
    assert auto(*rows) != ff.sweep(*rows, thresholds=other)


@pytest.mark.parametrize("highest", [[0.6], [0.5, 0.3], [0.6, 0.6], ["inf", 0.3]])
def test_stored_bins_that_overlap_are_refused(highest):
    stored = json.loads(auto([1, 0], [0.3, 0.6]).to_json()) | {"highest": highest}
    with pytest.raises(ValueError, match="not a whole fourfold result"):
        ff.from_json(json.dumps(stored))


def test_it_prints_both_areas():
    curve = auto(*scored("balanced", 100_000))
    assert "auto Sweep" in repr(curve)
    assert "average precision" in str(curve).lower()
