"""Tallies that keep time by their events, and take late labels."""

import os
import pickle
import threading
import time
from datetime import UTC, date, datetime, timedelta, timezone
from functools import partial

import fourfold as ff
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
START = datetime(2024, 3, 4, tzinfo=UTC)
T0 = START.timestamp()


def two(rng, n):
    return rng.integers(0, 2, n)


def three(rng, n):
    return rng.integers(0, 3, n)


def columns(rng, n):
    return rng.integers(0, 2, (n, 3))


def shares(rng, n):
    return rng.integers(1, 64, n) / 64


def simplex(rng, n):
    return rng.multinomial(61, [1 / 3] * 3, n) / 64 + 1 / 64


# The tally, its verb, their options, and how to draw the truth and the prediction.
KINDS = {
    "binary": ("binary", ff.count, {"threshold": 0.5}, two, shares),
    "columns": ("binary", ff.count, {"axis": 0}, columns, columns),
    "multiclass": ("multiclass", ff.confusion, {"labels": range(3)}, three, three),
    "other": ("multiclass", ff.confusion, {"labels": [0, 1], "other": "?"}, two, three),
    "top": (
        "multiclass",
        ff.confusion,
        {"labels": range(3), "class_axis": 1, "top_k": 2},
        three,
        simplex,
    ),
    "grid": ("scores", ff.sweep, {"thresholds": 11}, two, shares),
    "auto": ("scores", ff.sweep, {"thresholds": "auto"}, two, shares),
    "classes": ("scores", ff.sweep, {"thresholds": "auto", "class_axis": 1}, three, simplex),
    "classes on a grid": ("scores", ff.sweep, {"thresholds": 5, "class_axis": 1}, three, simplex),
    "calibration": ("calibration", ff.calibration, {}, two, shares),
    "highest": ("calibration", ff.calibration, {"class_axis": 1}, three, simplex),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("keyed", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_snapshot_is_the_verb_on_the_window_with_its_final_truth(kind, keyed, weighted):
    maker, verb, options, draw_truth, draw_prediction = KINDS[kind]
    rng, n = np.random.default_rng([list(KINDS).index(kind), keyed, weighted]), 300
    truth, prediction = draw_truth(rng, n), draw_prediction(rng, n)
    at = T0 + np.linspace(0, 3600 * 60, n) + rng.normal(0, 3600 * 9, n)
    keys = {"model": rng.choice(["a", "b"], n), "shop": rng.integers(0, 3, n)} if keyed else None
    weights = rng.integers(1, 9, n) / 4 if weighted else None
    tally = getattr(ff.Tally, maker)(
        **options, by=keys and list(keys), weighted=weighted, window=DAY, step=HOUR
    )

    def others(rows):
        by = keys and {name: key[rows] for name, key in keys.items()}
        return {"by": by, "sample_weight": None if weights is None else weights[rows]}

    def expected(rows, **more):
        return verb(truth[rows], prediction[rows], **options, **others(rows) | more)

    seen, late = 0, 0
    while seen < n:
        step, action = at // 3600, rng.integers(6)
        if action < 3 or not seen:
            rows = seen if action == 0 else np.arange(seen, min(n, seen + rng.integers(1, 30)))
            count = tally.add if action == 0 else tally.update
            count(truth[rows], prediction[rows], at=at[rows], **others(rows))
            seen += np.size(rows)
        elif action < 5:
            rows = rng.integers(seen) if action == 3 else rng.permutation(seen)[:9]
            new = draw_truth(rng, n)[rows]
            tally.relabel(truth[rows], new, prediction[rows], at=at[rows], **others(rows))
            truth[rows] = new
        else:
            rows, tally = [], pickle.loads(pickle.dumps(tally))
        first = step[:seen].max() - 23
        late += np.count_nonzero(step[rows] < first)
        held = np.flatnonzero(step[:seen] >= first)
        assert (tally.snapshot(), tally.too_late) == (expected(held), late)
    assert late
    since, until = (first + 3) * 3600, datetime.fromtimestamp((first + 9) * 3600, UTC)
    assert tally.snapshot(since=since, until=until) == expected(
        np.flatnonzero((step >= first + 3) & (step < first + 9))
    )
    starts = [datetime.fromtimestamp(each, UTC) for each in at[held] // 21_600 * 21_600]
    history = tally.history(6 * HOUR)
    assert history == expected(held, by={"time": starts} | (others(held)["by"] or {}))
    assert history.rollup(*keys or ()) == tally.snapshot()


def hourly(**options):
    return ff.Tally.binary(**{"step": HOUR, "window": DAY} | options)


MOMENTS = [START + timedelta(minutes=minutes) for minutes in (0, 59, 60, 200)]
NAIVE = pd.Series(MOMENTS).dt.tz_localize(None)
TIMES = {
    "datetimes": MOMENTS,
    "another zone": [each.astimezone(timezone(timedelta(hours=5.5))) for each in MOMENTS],
    "floats": [each.timestamp() for each in MOMENTS],
    "integers": np.array([each.timestamp() for each in MOMENTS], np.int64),
    "unsigned": np.array([each.timestamp() for each in MOMENTS], np.uint32),
    **{unit: NAIVE.to_numpy().astype(f"M8[{unit}]") for unit in ("m", "s", "ms", "us", "ns")},
    "pandas": NAIVE,
    "pandas with a zone": pd.Series(MOMENTS).dt.tz_convert("Asia/Kolkata"),
    "an index": pd.DatetimeIndex(MOMENTS).tz_convert("America/Lima"),
    "pandas on arrow": pd.Series(MOMENTS, dtype="timestamp[ms, tz=Asia/Tokyo][pyarrow]"),
    "polars": pl.Series(MOMENTS).dt.convert_time_zone("Asia/Tokyo"),
    "arrow": pa.array(NAIVE),
    "arrow with a zone": pa.chunked_array([pa.array(MOMENTS, pa.timestamp("s", "Asia/Tokyo"))]),
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_every_kind_of_time_falls_in_its_step(times):
    together, singly = hourly(), hourly()
    together.update([1] * 4, [1] * 4, at=times)
    for each in times:
        singly.add(1, 1, at=each)
    for tally in together, singly:
        assert tally.history().labels == (START, START + HOUR, START + 3 * HOUR)
        assert tally.history().tp.tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    ("at", "error", "words"),
    [
        (T0 * 1000, ValueError, "milliseconds"),
        (time.time() + 2 * 86_400, ValueError, "ahead of this machine's clock"),
        (float("inf"), ValueError, "ahead"),
        (-1e15, ValueError, "before the year 2"),
        (10**400, ValueError, "ahead"),
        (float("nan"), ValueError, "missing"),
        (np.datetime64("NaT", "ns"), ValueError, "missing"),
        (pd.NaT, ValueError, "missing"),
        (datetime(2024, 3, 4), ValueError, "no time zone"),
        (date(2024, 3, 4), TypeError, "not a time"),
        ("2024-03-04", TypeError, "not a time"),
        (True, TypeError, "not a time"),
        (np.float32(T0), TypeError, "float32"),
    ],
    ids=lambda value: str(value)[:12] if type(value) is not float else "float",
)
def test_a_wrong_time_changes_nothing(at, error, words):
    tally = hourly()
    tally.add(1, 1, at=START)
    for call in (
        partial(tally.add, 1, 1, at=at),
        partial(tally.update, [1], [1], at=at),
        partial(tally.update, [1, 0], [1, 1], at=[at, at]),
        partial(tally.relabel, 1, 0, 1, at=at),
    ):
        with pytest.raises(error, match=words):
            call()
    assert (tally.snapshot(), tally.too_late) == (ff.Counts(tp=1, fp=0, fn=0, tn=0), 0)


def test_a_refused_batch_does_not_move_the_window():
    tally = hourly()
    tally.add(1, 1, at=START)
    with pytest.raises(ValueError, match="at row 1"):
        tally.update([1, 7], [1, 1], at=START + 9 * DAY)
    assert tally.snapshot().tp == 1


def test_rows_without_a_time_may_be_dropped():
    tally = hourly(missing="drop")
    tally.update([1, 1, 0], [1, 1, 1], at=pl.Series([START, None, START]))
    tally.update([1], [1], at=np.ma.array([T0], mask=True))
    tally.add(1, 1, at=float("nan"))
    assert (tally.snapshot().total, tally.too_late) == (2, 0)


def test_times_pair_with_rows_by_their_index():
    truth = pd.Series([1, 0], index=[5, 6])
    with pytest.raises(ValueError, match="index"):
        hourly().update(truth, truth, at=pd.Series(MOMENTS[:2], index=[6, 5]))


def test_now_is_the_default_and_the_window_waits_for_events():
    tally = hourly()
    tally.add(1, 1, at=START)
    assert tally.snapshot().total == 1
    tally.add(0, 1)
    tally.update([0], [0])
    tally.update([1, 1], [1, 1], at=START, frequency=[3, 4])
    assert (tally.snapshot(), tally.too_late) == (ff.Counts(tp=0, fp=1, fn=0, tn=1), 7)
    assert abs(tally.history().labels[-1] - datetime.now(UTC)) < 2 * HOUR


def test_a_key_that_leaves_the_window_makes_room():
    tally = hourly(by="shop", max_groups=1)
    tally.add(1, 1, by="old", at=START)
    tally.add(1, 1, by="too late", at=START - 2 * DAY)
    with pytest.raises(ValueError, match="max_groups"):
        tally.add(1, 1, by="new", at=START + HOUR)
    with pytest.raises(ValueError, match="max_groups"):
        tally.update([1, 1], [1, 1], by=["new", "old"], at=START + 2 * DAY)
    assert tally.snapshot().labels == ("old",)
    tally.add(1, 1, by="new", at=START + 2 * DAY)
    assert (tally.snapshot().labels, tally.too_late) == (("new",), 1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: hourly(step=timedelta(seconds=0.5)), "172,800 steps"),
        (lambda: hourly(step=7 * HOUR), "whole number of steps"),
        (lambda: hourly(step=timedelta(0)), "positive"),
        (lambda: hourly(step=None).add(1, 1, at=T0), "make it with a step"),
        (lambda: hourly(step=None).update([1], [1], at=[T0]), "make it with a step"),
        (lambda: hourly(step=None).relabel(1, 0, 1), "make it with a step"),
        (lambda: hourly(step=None).snapshot(since=T0), "make it with a step"),
        (lambda: hourly(step=None).history(), "make it with a step"),
        (lambda: hourly().snapshot(since=T0 + 60), "inside a step"),
        (lambda: hourly().snapshot(since=T0 + 3600, until=T0), "lies after"),
        (lambda: hourly().history(1.5 * HOUR), "whole number of steps"),
        (lambda: hourly(by="time").history(), "rename"),
        (lambda: hourly().update([1, 1], [1, 1], at=[T0] * 3), "at has the shape"),
    ],
)
def test_what_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize("maker", ["binary", "scores", "calibration"])
@pytest.mark.parametrize("weight", [None, 0.1])
def test_relabelling_what_is_not_held_changes_nothing(maker, weight):
    options = {"threshold": 0.5} if maker == "binary" else {}
    tally = getattr(ff.Tally, maker)(
        **options, by="shop", step=HOUR, weighted=bool(weight), ignore_label=-1
    )
    event = {"by": "a", "at": START, "sample_weight": weight}
    tally.add(0, 0.9, **event)
    tally.add(1, 0.2, **event)
    before, twice = tally.snapshot(), event | {"sample_weight": weight and [weight] * 2}
    for rows, more in [
        ((1, 0, 0.9), event),
        ((0, 1, 0.2), event),
        ((0, -1, 0.9), event),
        ((-1, 1, 0.9), event),
        ((0, 1, 0.9), event | {"by": "b"}),
        ((0, 1, 0.9), event | {"at": START + HOUR}),
        ((0, 1, [0.9, 0.9]), twice),
    ]:
        with pytest.raises(ValueError, match="nothing was changed"):
            tally.relabel(*rows, **more)
        assert tally.snapshot() == before
    tally.relabel(0, 1, 0.9, **event)
    with pytest.raises(ValueError, match="only once"):
        tally.relabel(0, 1, 0.9, **event)
    tally.reset()
    with pytest.raises(ValueError, match="nothing was changed"):
        tally.relabel(1, 0, 0.2, **event)


def test_a_tally_without_time_relabels_too():
    rng = np.random.default_rng(0)
    truth, scores, tally = np.zeros(40_000, bool), rng.random(40_000), ff.Tally.scores()
    tally.update(truth, scores)
    tally.relabel(False, True, scores[:20_000])
    tally.relabel(False, True, scores[-1])
    truth[:20_000] = truth[-1] = True
    assert tally.snapshot() == ff.sweep(truth, scores, thresholds="auto")


def test_a_result_merges_at_a_time():
    tally, counts = hourly(), ff.Counts(tp=1, fp=2, fn=3, tn=4)
    tally.merge(counts, at=START)
    with pytest.raises(ValueError, match="not in the window"):
        tally.merge(counts, at=START - DAY)
    assert tally.history()[START] == counts == tally.snapshot()


def test_nothing_is_lost_under_threads_and_forks():
    tally = ff.Tally.scores(by="thread", step=HOUR)

    def work(thread):
        for event in range(300):
            options = {"by": thread, "at": T0 + 3600 * (event % 7)}
            tally.add(False, event / 300, **options)
            if event % 3 == 0:
                tally.relabel(False, True, event / 300, **options)

    threads = [threading.Thread(target=work, args=(each,)) for each in range(4)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        pickle.loads(pickle.dumps(tally)).history()
        if (child := os.fork()) == 0:
            tally.add(True, 0.5, by="child", at=T0)
            tally.relabel(True, False, 0.5, by="child", at=T0)
            os._exit(tally.snapshot()["child"].at(0).fp)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    table = tally.snapshot()
    assert (table.positives.tolist(), table.negatives.tolist()) == ([100] * 4, [200] * 4)


def test_a_group_that_a_batch_moves_out_of_the_window_gives_up_its_place():
    tally = ff.Tally.binary(by="key", max_groups=1, step=HOUR, window=HOUR)
    tally.add(1, 1, by="a", at=T0)
    tally.add(1, 1, by="b", at=T0 + 3600)
    for each in tally, pickle.loads(pickle.dumps(tally)):
        with pytest.raises(ValueError, match="max_groups=1"):
            each.add(1, 1, by="a", at=T0 + 3600)
        assert each.snapshot().labels == ("b",)


def test_a_relabel_has_the_columns_in_the_order_of_their_thresholds():
    tally, truth = ff.Tally.binary(axis=0, threshold=[0.2, 0.8]), pd.DataFrame({"a": [0], "b": [0]})
    scores = pd.DataFrame({"a": [0.5], "b": [0.9]})
    tally.update(truth, scores)
    with pytest.raises(ValueError, match="same order"):
        tally.relabel(0, 1, scores[["b", "a"]])
    tally.relabel(0, 1, scores)
    assert tally.snapshot().tp.tolist() == [1, 1]


@pytest.mark.parametrize(("class_axis", "shape"), [(0, (3, 2)), (1, (2, 3, 4)), (-1, (2, 4, 3))])
def test_one_truth_stands_for_a_batch_of_any_shape(class_axis, shape):
    tally, scores = ff.Tally.multiclass(range(3), class_axis=class_axis), np.zeros(shape)
    tally.update(np.zeros(np.delete(shape, class_axis), int), scores)
    tally.relabel(0, 1, scores)
    tally.relabel([], [], [])
    assert tally.snapshot().matrix[:, 0].tolist() == [0, scores.size // 3, 0]


@pytest.mark.parametrize(
    "times",
    [
        pa.chunked_array([pa.array([T0, None]).dictionary_encode()]),
        np.ma.array(np.array([int(T0)] * 2, "M8[s]"), mask=[0, 1]),
    ],
)
def test_a_missing_time_is_never_another(times):
    with pytest.raises(ValueError, match="missing value at row 1"):
        ff.Tally.binary(step=HOUR).update([1, 1], [1, 1], at=times)
    tally = ff.Tally.binary(step=HOUR, missing="drop")
    tally.update([1, 1], [1, 1], at=times)
    tally.update([1], [1], at=pl.Series([None]))
    assert tally.snapshot().tp == 1


def test_frequencies_of_late_rows_may_be_missing_or_none():
    tally = ff.Tally.binary(step=HOUR, window=HOUR, missing="drop")
    tally.update([], [], frequency=[])
    tally.add(1, 1, at=np.array(T0))
    for times in [2, pd.NA], pd.array([2, None]):
        tally.update([1, 1], [1, 1], frequency=times, at=T0 - 3600)
    assert (tally.snapshot().tp, tally.too_late) == (1, 4)


@pytest.mark.parametrize("dtype", ["i1", "u1", "f2", "f4", "f8"])
def test_late_rows_are_counted_exactly_in_any_type_of_frequency(dtype):
    tally = hourly()
    tally.add(1, 1, at=START)
    rows = np.ones(300_001, bool)
    tally.update(rows, rows, frequency=np.full(len(rows), 101, dtype), at=START - 9 * DAY)
    assert tally.too_late == 30_300_101


def test_times_before_the_first_year_are_no_overflow():
    tally = ff.Tally.binary(step=DAY)
    tally.add(1, 1, at=-1)
    assert tally.history(10**6 * DAY).labels == (datetime(1, 1, 1, tzinfo=UTC),)
    with pytest.raises(ValueError, match="since="):
        tally.snapshot(since=-1e11 + 1)


def test_seconds_that_start_a_step_lie_in_it():
    tally, seconds = ff.Tally.binary(step=timedelta(milliseconds=100)), np.arange(100) / 10
    tally.update([1] * 100, [1] * 100, at=seconds)
    tally.add(1, 1, at=4.1)
    assert tally.history().total.tolist() == [1 + (each == 4.1) for each in seconds]
    assert tally.snapshot(since=4.1, until=4.2).total == 2


def test_merged_weights_are_relabelled_one_by_one():
    for weights in np.random.default_rng(0).integers(100, 100_000, (200, 2)) / [100, 1000]:
        tally = ff.Tally.binary(weighted=True)
        tally.merge(ff.count([0, 0], [1, 1], sample_weight=weights))
        for weight in weights.tolist():
            tally.relabel(0, 1, 1, sample_weight=weight)
        assert (tally.snapshot().fp, tally.snapshot().tp) == (0, pytest.approx(weights.sum()))
