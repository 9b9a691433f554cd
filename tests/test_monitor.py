"""A monitor seldom raises a false alarm, soon raises a true one, and loses nothing."""

import copy
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import fourfold as ff
import numpy as np
import pytest
from checks import refused

from benchmarks.honesty import positives_until_alarm


def positives(found, missed):
    return ff.Counts(tp=found, fn=missed, fp=0, tn=0)


@pytest.mark.parametrize(("batch", "patience"), [(1, 100), (50, 5000), (1000, 2000)])
def test_false_alarms_are_at_least_the_patience_apart(batch, patience):
    assert positives_until_alarm(0.9, batch, patience=patience, runs=30).mean() > patience


@pytest.mark.parametrize("batch", [1, 100])
def test_a_fall_to_eight_in_ten_is_seen_within_700_positives(batch):
    assert np.quantile(positives_until_alarm(0.8, batch, runs=100, before=300), 0.9) <= 700


def test_a_long_good_past_does_not_hide_a_fall():
    watch = ff.Monitor("recall", at_least=0.9)
    assert not watch.update(positives(10**15, 0))
    assert watch.update(positives(400, 100))


@pytest.mark.parametrize("patience", [1, 50, 10**6])
def test_rows_without_a_fault_never_raise_the_alarm(patience):
    watch = ff.Monitor("fpr", at_most=1e-9, patience=patience)
    for rows in [1] * 200 + [10**6] * 50:
        assert not watch.update(ff.Counts(tp=0, fn=rows, fp=0, tn=rows))


@pytest.mark.parametrize(
    ("name", "bound", "rings"),
    [
        ("precision", {"at_least": 0.7}, True),
        ("precision", {"at_least": 0.6}, False),
        ("fpr", {"at_most": 0.05}, True),
        ("fpr", {"at_most": 0.1}, False),
        ("sensitivity", {"at_most": 0.6}, True),
        ("selection_rate", {"at_least": 0.1}, False),
    ],
)
def test_each_metric_counts_its_own_rows(name, bound, rings):
    assert ff.Monitor(name, **bound).update(ff.Counts(tp=600, fp=400, fn=200, tn=3600)) is rings


def test_the_alarm_stays_until_it_is_reset():
    watch = ff.Monitor("recall", at_least=0.9)
    fresh = pickle.dumps(watch)
    assert watch.update(positives(0, 10**290))
    assert watch.update(positives(10**290, 0))
    assert pickle.loads(pickle.dumps(watch)).alarm
    assert repr(watch) == "<Monitor of recall at least 0.9: alarm>"
    watch.reset()
    assert not watch.update(positives(0, 0))
    assert pickle.dumps(watch) == fresh


def test_a_pickle_goes_on_where_it_stopped_and_does_not_grow():
    watch = ff.Monitor("fnr", at_most=0.1, patience=1e4)
    size, steps = len(pickle.dumps(watch)), 0
    while not watch.alarm:
        twins, steps = [pickle.loads(pickle.dumps(watch)), copy.copy(watch)], steps + 1
        assert len({each.update(positives(8, 2)) for each in (*twins, watch)}) == 1
        assert len(pickle.dumps(watch)) == size
    assert steps > 5
    assert b"fourfold._" not in pickle.dumps(watch)


def test_threads_lose_no_update():
    shared, alone = (ff.Monitor("recall", at_least=0.9, patience=1e90) for _ in range(2))
    batches, interval = [positives(179, 21)] * 4000, sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda at: list(map(shared.update, batches[at::4])), range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert not any(map(alone.update, batches))
    assert pickle.dumps(shared) == pickle.dumps(alone)


def test_a_refused_update_changes_nothing():
    watch = ff.Monitor("recall", at_least=0.9)
    watch.update(positives(8, 2))
    before = pickle.dumps(watch)
    with refused(ValueError, "not observations"):
        watch.update(positives(0.0, 500.0))
    for wrong in None, 0.5, ff.count([1], [0], by=["a"]):
        with refused(TypeError, "counts=", "Counts"):
            watch.update(wrong)
    assert pickle.dumps(watch) == before


def test_bad_rules():
    for name in "f1", "roc_auc", "macro.recall", "tp":
        with refused(ValueError, name, "one count out of another"):
            ff.Monitor(name, at_least=0.5)
    for bounds in {}, {"at_least": 0.1, "at_most": 0.9}:
        with refused(TypeError, "at_least", "at_most"):
            ff.Monitor("recall", **bounds)
    for wrong in 0, 1, 90, math.nan, "0.9":
        with refused((TypeError, ValueError), "at_most"):
            ff.Monitor("recall", at_most=wrong)
    for wrong in 0, -1, math.inf, math.nan, None:
        with refused((TypeError, ValueError), "patience"):
            ff.Monitor("recall", at_least=0.9, patience=wrong)
