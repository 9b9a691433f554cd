"""Long inputs take other paths through the core than short ones, and must give the same results."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import fourfold as ff
import ml_dtypes
import numpy as np
import pytest
from sklearn import metrics

ROWS = 80_000
SCORES = {
    "distinct": lambda s: s,
    "float32": lambda s: s.astype(np.float32),
    "two decimals": lambda s: s.round(2),
    "bfloat16": lambda s: s.astype(ml_dtypes.bfloat16),
    "float16 near 1": lambda s: (1 - s / 8).astype(np.float16),
    "log odds": lambda s: np.log(s / (1 - s)) + 4,
    "mostly zero": lambda s: np.where(s < 0.03, 0, s),
}


def drawn(positive, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(ROWS) < positive
    return y, 1 / (1 + np.exp(4 - 2 * y - rng.standard_normal(ROWS))), rng.random(ROWS)


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("positive", "weighted"), [(0.001, False), (0.3, True), (0.999, False)])
def test_the_areas_are_those_of_the_curve(kind, positive, weighted):
    y, s, w = drawn(positive)
    s, w = SCORES[kind](s), w if weighted else None
    curve, wide = ff.sweep(y, s, sample_weight=w), s.astype(np.float64)
    areas = curve.roc_auc, curve.average_precision
    functions = metrics.roc_auc_score, metrics.average_precision_score
    assert areas == pytest.approx([each(y, wide, sample_weight=w) for each in functions], rel=1e-11)
    assert np.array_equal(curve.thresholds, np.unique(wide)[::-1])
    listed = ff.sweep(y, s, sample_weight=w, by=np.zeros(ROWS, int))[0]
    assert (listed.roc_auc, listed.average_precision) == areas


@pytest.mark.parametrize("kind", ["distinct", "two decimals"])
def test_a_sum_of_sweeps_is_the_sweep_of_all_rows(kind):
    y, s, _ = drawn(0.05)
    s = SCORES[kind](s)
    parts = [ff.sweep(y[start::7], s[start::7]) for start in range(7)]
    assert sum(parts[1:], parts[0]) == ff.sweep(y, s)
    assert parts[0] + parts[0] == ff.sweep(np.tile(y[::7], 2), np.tile(s[::7], 2))


def test_threads_may_read_a_sweep_while_another_sorts_it():
    y, s, _ = drawn(0.3)
    expected = ff.sweep(y, s)
    reads = [lambda c: c.roc_auc, lambda c: c.tp.sum(), lambda c: c.at(0.02).f1]
    reads += [lambda c: (c + c).average_precision]
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            found = pool.map(lambda read, curve: read(curve), reads, [ff.sweep(y, s)] * 4)
            assert list(found) == [read(expected) for read in reads]


@pytest.mark.parametrize(
    "options",
    [{}, {"ignore_label": 255}, {"labels": [2, 0, 1], "ignore_label": 255}, {"missing": "drop"}],
)
def test_pixels_in_runs_count_as_the_same_pixels_shuffled(options):
    rng = np.random.default_rng(1)
    y = rng.choice([0, 1, 2, 255], 900).repeat(rng.geometric(1 / 200, 900))[:ROWS].astype(np.uint8)
    p = rng.choice([0, 1, 2, np.nan if "missing" in options else 0], 900).repeat(170)[:ROWS]
    order = rng.permutation(ROWS)
    assert ff.confusion(y, p, **options) == ff.confusion(y[order], p[order], **options)


@pytest.mark.parametrize("kind", ["distinct", "float32", "log odds"])
def test_an_auto_curve_leaves_out_rows_that_are_skipped_or_weigh_nothing(kind):
    y, s, w = drawn(0.3)
    y, s, w = np.where(w < 0.1, -1, y), SCORES[kind](s), np.floor(4 * w[::-1])
    kept = (y >= 0) & (w > 0)
    whole = ff.sweep(y, s, sample_weight=w, ignore_label=-1, thresholds="auto")
    rest = ff.sweep(y[kept][::-1], s[kept][::-1], sample_weight=w[kept][::-1], thresholds="auto")
    for name in ("thresholds", "tp", "fp"):
        assert np.array_equal(getattr(whole, name), getattr(rest, name))


@pytest.mark.parametrize("year", ["1700", "1969", "2020"])
def test_the_last_nanosecond_of_a_step_stays_in_it(year):
    starts = np.datetime64(year, "ns") + np.arange(5000) * np.timedelta64(1, "s")
    tally, ones = ff.Tally.binary(step=timedelta(seconds=1)), np.ones(len(starts), bool)
    tally.update(ones, ones, at=starts)
    tally.update(ones, ~ones, at=starts + (10**9 - 1))
    history = tally.history()
    assert history.tp.tolist() == history.fn.tolist() == [1] * len(starts)
