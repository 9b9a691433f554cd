"""The short cuts for plain input give what the full rules give, and leave bad input to them."""

import pickle

import fourfold as ff
import numpy as np
import pytest
import samples
from checks import refused
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import METRICS


@pytest.mark.parametrize("truth_type", ["?", "i8"])
@pytest.mark.parametrize("score_type", ["f4", "f8"])
def test_a_bad_row_beside_a_threshold_is_found_anywhere(truth_type, score_type, instruction_set):
    truth, scores = samples.scored(16_500)
    truth, scores = truth.astype(truth_type), scores.astype(score_type)
    for row in (0, 31, 32, 16_383, 16_384, 16_499):
        for bad in (np.nan, np.inf):
            with refused(ValueError, "y_pred", row=row):
                ff.count(truth, samples.with_value(scores, row, bad), threshold=0.5)
        for bad in (2, -1, 2**32 + 1) if truth_type == "i8" else ():
            with refused(ValueError, "y_true", bad, row=row):
                ff.count(samples.with_value(truth, row, bad), scores, threshold=0.5)
    with refused(ValueError, "threshold", "nan"):
        ff.count(truth, scores, threshold=np.nan)


@pytest.mark.parametrize("score", [0.7, np.float32(0.7), np.float64(0.7), 1, 0, -np.inf], ids=repr)
def test_one_event_is_compared_in_its_own_type(score):
    grid = [1, 0.7 + 1e-9, 0.7, 0.7 - 1e-9, 0]
    single, batch = ff.Tally.scores(grid), ff.Tally.scores(grid)
    single.add(True, score)
    batch.update([True], np.array([score]))
    assert single.snapshot() == batch.snapshot()
    assert (
        single.snapshot().tp.tolist()
        == (score >= np.array(grid, np.result_type(np.array([score]), 0.5))).tolist()
    )


def test_a_batch_of_scores_is_counted_as_count_does():
    truth, scores = samples.scored(300)
    for options in ({}, {"pos_label": 0}, {"ignore_label": 0}):
        other = {"neg_label": 1} if "pos_label" in options else {}
        tally = ff.Tally.binary(threshold=0.25, **options, **other)
        tally.update(truth, scores)
        assert tally.snapshot() == ff.count(truth.tolist(), scores, threshold=0.25, **options)


def test_long_and_short_string_dtype_text_keeps_apart():
    words = ["", "a", "fifteen bytes..", "sixteen bytes...", "sixteen bytes..!", "x" * 300]
    truth, predicted = (samples.named(side, words) for side in samples.labels(9_000, len(words)))
    strings = (np.array(side, samples.STRINGS()) for side in (truth, predicted))
    assert ff.confusion(*strings) == ff.confusion(truth, predicted)


@pytest.mark.parametrize("rows", [1, 7, 128, 1024, 1025])
@pytest.mark.parametrize("second", ["?", "u1", "i4", "u8", "f2", "f4", "f8"])
def test_a_few_rows_give_what_the_full_path_does(rows, second, instruction_set):
    y, p = samples.labels(rows)
    weights, key = np.random.default_rng(0).random(rows), samples.labels(rows, 32)[0]
    many, guesses = samples.labels(rows, 32)
    scores = samples.scored(rows, levels=4)[1].astype("f4" if second == "f4" else "f8")
    for verb, sides, options in [
        (ff.count, (y, p.astype(second)), {}),
        (ff.count, (y.tolist(), p.astype(second).tolist()), {}),
        (ff.count, (y.astype(second), p), {"sample_weight": weights}),
        (ff.count, (y, p.astype(second)), {"by": key}),
        (ff.count, (y, p), {"by": key.astype(second)}),
        (ff.confusion, (many, guesses.astype(second)), {}),
        (ff.confusion, (many + 1, guesses - 1), {}),
        (ff.sweep, (y.astype(second), scores), {}),
    ]:
        # No short cut takes an ignore_label.
        full = verb(*sides, **options, ignore_label=99)
        assert verb(*sides, **options).to_json() == full.to_json()


def test_a_bad_row_among_a_few_is_found():
    y, ones = np.array([0, 1, 1]), np.ones(3)
    for bad in 2, -1, 256, 2**32 + 1, 0.5, np.nan:
        for rows in [0, bad, 1], np.array([0, bad, 1]):
            for options in {}, {"sample_weight": ones}, {"by": y}:
                with refused(ValueError, "y_pred", row=1):
                    ff.count(y.astype("i1"), rows, **options)
            with refused(ValueError, "y_true", row=1):
                ff.sweep(rows, ones)
    for bad in np.nan, np.inf:
        with refused(ValueError, "y_score", row=2):
            ff.sweep(y, samples.with_value(ones, 2, bad))
    for bad in np.nan, np.inf, -1:
        with refused(ValueError, "sample_weight", row=2):
            ff.count(y, y, sample_weight=samples.with_value(ones, 2, bad))
    with refused(ValueError, "1e+300"):
        ff.count(y, y, sample_weight=ones * 1e300)
    for call in (
        lambda: ff.count([0, 1], y),
        lambda: ff.count(y, y, by=y[1:]),
        lambda: ff.count(y, y, sample_weight=ones[1:]),
        lambda: ff.confusion(y, y[1:]),
        lambda: ff.sweep(y, ones[1:]),
        lambda: ff.count(np.eye(3, dtype=bool), np.eye(3), axis=0, threshold=[0.5]),
    ):
        with pytest.raises(ValueError, match=r"shape|each column"):
            call()


@pytest.mark.parametrize("levels", [None, 3, 500])
@pytest.mark.parametrize("kind", ["useful", "useless", "reversed", "one positive", "no positives"])
def test_the_best_threshold_of_a_long_curve_is_that_of_all_its_points(kind, levels):
    y, s = samples.scored(150_000, levels)
    y = {"useless": y[::-1], "reversed": ~y, "one positive": s == s[0], "no positives": y & ~y}.get(
        kind, y
    )
    ranked = ff.sweep(y, s)
    stored = pickle.loads(pickle.dumps(ranked))
    for name, metric in METRICS.items():
        if metric.is_monotone and (y.any() or name in ("f1", "accuracy")):
            assert ranked.best(name) == stored.best(name), name
    for costs in {"fp": 1, "fn": 4}, {"fp": 0, "fn": 1}, {"fp": 1, "fn": 0}:
        assert ranked.cheapest(**costs) == stored.cheapest(**costs)


def test_a_monotone_metric_is_one():
    for metric in (each for each in METRICS.values() if each.is_monotone):
        for negatives, positives in (7, 7), (2, 30), (30, 2):
            fp, tp = np.mgrid[: negatives + 1, : positives + 1]
            values = of_arrays(metric, (negatives - fp, fp, positives - tp, tp))
            assert not np.any(np.diff(values, axis=0) > 1e-15), metric.name
            assert not np.any(np.diff(values, axis=1) < -1e-15), metric.name
