"""Every kind of tally, with every option, holds what its verb gives on the same rows."""

import copy
import os
import pickle
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import fourfold as ff
import numpy as np
import pytest
from checks import refused
from child import run_child

ROWS = 240
RNG = np.random.default_rng(14)
FLAGS, CODES = RNG.integers(0, 2, (2, ROWS)), RNG.integers(0, 4, (2, ROWS))
WORDS, ANIMALS = np.array(["ham", "spam"])[FLAGS], ["owl", "cat", "dog", "eel"]
SCORES, MATRIX = RNG.random(ROWS), RNG.normal(size=(ROWS, 4))
TAGS, WEIGHTS = RNG.integers(0, 2, (ROWS, 4)), RNG.random(ROWS) * 3
KEYS = {"model": RNG.choice(["v1", "v2"], ROWS), "shop": RNG.integers(0, 4, ROWS)}
WINDOW = timedelta(seconds=60)


class Kind(NamedTuple):
    tally: Callable
    verb: Callable
    truth: np.ndarray
    prediction: np.ndarray
    options: dict
    takes_keys: bool = True


def binary(**options):
    return ff.Tally.binary(neg_label="ham" if "pos_label" in options else None, **options)


T = ff.Tally
KINDS = {
    "labels": Kind(binary, ff.count, *FLAGS, {}),
    "text": Kind(binary, ff.count, *WORDS, {"pos_label": "spam"}),
    "threshold": Kind(binary, ff.count, FLAGS[0], SCORES, {"threshold": 0.4}),
    "columns": Kind(binary, ff.count, TAGS, MATRIX, {"threshold": [0, 1, 0, 2], "axis": 0}, False),
    "classes": Kind(T.multiclass, ff.confusion, *np.array(ANIMALS)[CODES], {"labels": ANIMALS}),
    "top 2": Kind(
        T.multiclass,
        ff.confusion,
        np.where(SCORES < 0.1, -100, CODES[0]),
        MATRIX,
        {"labels": range(4), "class_axis": 1, "top_k": 2, "ignore_label": -100},
    ),
    "grid": Kind(T.scores, ff.sweep, FLAGS[0], SCORES.astype("f4"), {"thresholds": 11}),
    "column grids": Kind(
        T.scores, ff.sweep, TAGS, MATRIX, {"thresholds": 5, "axis": 0, "logits": True}, False
    ),
    "class grids": Kind(
        T.scores,
        ff.sweep,
        CODES[0],
        MATRIX,
        {"thresholds": 5, "class_axis": -1, "logits": True},
        False,
    ),
    "probabilities": Kind(T.calibration, ff.calibration, FLAGS[0], SCORES, {"bins": 4}),
    "logits": Kind(
        T.calibration, ff.calibration, CODES[0], MATRIX, {"class_axis": 1, "logits": True}
    ),
}


class Case(NamedTuple):
    kind: Kind
    names: tuple
    weighted: bool

    def tally(self, **more):
        own = {"by": self.names or None, "weighted": self.weighted}
        return self.kind.tally(**self.kind.options, **own, **more)

    def inputs(self, rows):
        by = {name: KEYS[name][rows] for name in self.names} or None
        more = {"by": by, "sample_weight": WEIGHTS[rows] if self.weighted else None}
        return (self.kind.truth[rows], self.kind.prediction[rows]), more

    def result(self, rows):
        sides, more = self.inputs(rows)
        return self.kind.verb(*sides, **more, **self.kind.options)

    def feed(self, tally, start, end, seed=0):
        """As single events and as batches of any size, in any order."""
        rng = np.random.default_rng(seed)
        cuts = np.sort(rng.integers(0, end - start, 9))
        for number, rows in enumerate(np.split(rng.permutation(np.arange(start, end)), cuts)):
            if number % 2:
                sides, more = self.inputs(rows)
                tally.update(*sides, **more)
                continue
            for row in rows:
                sides, more = self.inputs(row)
                key = tuple((more["by"] or {}).values()) or None
                key = key[0] if len(self.names) == 1 else key
                tally.add(*sides, by=key, sample_weight=more["sample_weight"])


CASES = {
    f"{name}, {len(names)} keys{', weighted' * weighted}": Case(kind, names, weighted)
    for name, kind in KINDS.items()
    for names in ([(), ("shop",), ("model", "shop")] if kind.takes_keys else [()])
    for weighted in (False, True)
}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@every_case
@pytest.mark.parametrize("window", [None, WINDOW], ids=["all time", "window"])
def test_a_snapshot_is_the_verb_on_the_same_rows(case, window):
    tally = case.tally(window=window)
    tally._set_clock(0)
    case.feed(tally, 0, 100)
    tally._set_clock(30)
    case.feed(tally, 100, ROWS)
    assert tally.snapshot() == case.result(slice(None))
    tally._set_clock(70)
    held = case.result(slice(100 if window else 0, None))
    assert tally.snapshot() == tally.reset() == held
    case.feed(tally, 0, 30)
    assert tally.snapshot() == case.result(slice(30))


@every_case
def test_a_copy_counts_on_its_own(case):
    tally = case.tally()
    case.feed(tally, 0, 100)
    for twin in copy.copy(tally), copy.deepcopy(tally), pickle.loads(pickle.dumps(tally)):
        case.feed(twin, 100, ROWS)
        assert twin.snapshot() == case.result(slice(None))
    assert tally.snapshot() == case.result(slice(100))


@pytest.mark.parametrize("name", [name for name in CASES if "weighted" not in name])
def test_merging_a_checkpoint_is_counting_its_rows(name):
    case = CASES[name]
    tally = case.tally(window=WINDOW)
    tally.merge(case.tally().snapshot())
    tally.merge(ff.from_json(case.result(slice(100)).to_json()))
    case.feed(tally, 100, ROWS)
    assert tally.snapshot() == case.result(slice(None))


@pytest.mark.filterwarnings("ignore:.*rough estimate")
@pytest.mark.parametrize("name", [name for name in CASES if "weighted" in name])
def test_weights_merge_too(name):
    tally, result = CASES[name].tally(), CASES[name].result(slice(None))
    tally.merge(result)
    for found, expected in zip(*(each.to_dict().values() for each in (tally.snapshot(), result))):  # noqa: B905
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found, expected, 1e-9, 1e-12)


def test_merge_refuses_what_the_tally_could_not_have_made():
    by_shop = {"by": {"shop": [1]}}
    for tally, result, fact in [
        (T.binary(), ff.confusion([1], [1]), "Counts"),
        (T.binary(), T.binary(), "snapshot()"),
        (T.binary(), ff.count([1], [1], sample_weight=[2]), "weighted=True"),
        (T.binary(by="model"), ff.count([1], [1], **by_shop), "shop"),
        (T.binary(by="shop"), ff.count([1], [1], by={"shop": [None]}, missing_key="keep"), "keep"),
        (T.multiclass([0, 1]), ff.confusion([0, 2], [0, 2]), "labels="),
        (
            T.scores(3, class_axis=1, labels=[0, 1]),
            ff.sweep([0], [[1.0, 0.0, 0.0]], class_axis=1, thresholds=3),
            "labels=",
        ),
        (T.binary(axis=0, threshold=[0, 1]), ff.count([[1]], [[1]], axis=0), "2 thresholds"),
        (T.scores(11), ff.sweep([1], [0.5]), "thresholds="),
        (T.scores(11), ff.sweep([1], [0.5], thresholds=3), "thresholds="),
        (T.calibration(), ff.calibration([1], [0.5], bins=3), "bins="),
        (T.calibration(), ff.calibration([1], [[0.5, 0.5]], class_axis=1), "class_axis"),
    ]:
        before = tally.snapshot()
        with refused((TypeError, ValueError), fact):
            tally.merge(result)
        assert tally.snapshot() == before


def test_a_merged_table_keeps_its_order_and_its_groups_of_no_weight():
    sizes = pytest.importorskip("pandas").Categorical(["lo", "hi"], ["lo", "hi"], ordered=True)
    result = ff.count([1, 1], [1, 0], by={"size": sizes}, sample_weight=[0, 1])
    tally = T.binary(by="size", weighted=True)
    tally.merge(result)
    assert tally.snapshot() == result


def test_a_threshold_stays_with_its_column():
    pandas = pytest.importorskip("pandas")
    scores, tally = pandas.DataFrame({"a": [0.5], "b": [0.5]}), T.binary(axis=0, threshold=[0, 1])
    tally.update(scores > 0, scores)
    with refused(ValueError, "same order"):
        tally.update(scores[["b", "a"]] > 0, scores[["b", "a"]])
    named = pandas.Series({"b": 0.2, "a": 0.8})
    assert ff.count(scores > 0, scores, axis=0, threshold=named).tp.tolist() == [0, 1]
    with refused(ValueError, "threshold", "to_numpy()"):
        T.binary(axis=0, threshold=named)


def test_a_window_keeps_its_ages_in_a_copy():
    tally = T.binary(window=WINDOW, by="shop")
    for second in 0, 40:
        tally._set_clock(second)
        tally.add(1, 1, by=second)
    twin = pickle.loads(pickle.dumps(tally))
    assert twin.snapshot().labels == (0, 40)
    twin._set_clock(61)
    assert twin.snapshot().labels == (40,)


def test_one_key_stands_for_every_row():
    tally = T.binary(by=("model", "shop"))
    tally.update([1, 0], [1, 1], by={"shop": ["a", "b"], "model": "v2"})
    tally.update([1, 1], [0, 0], by=("v2", "a"))
    assert tally.snapshot().labels == (("v2", "a"), ("v2", "b"))
    assert tally.pop(("v2", "a")) == ff.Counts(tp=1, fp=0, fn=2, tn=0)
    assert tally.snapshot().labels == (("v2", "b"),)
    with refused(KeyError, "v2"):
        tally.pop(("v2", "a"))
    for by in None, "v2", ("v2", "a", 1), {"model": "v2"}:
        with refused(ValueError, "by", "model", "shop"):
            tally.add(1, 1, by=by)
    for rows in [("v1", "a"), ("v2", "b")], (("v1", "a"), ("v2", "b")):
        with refused(ValueError, "by name"):
            tally.update([1, 0], [1, 1], by=rows)
    with refused(ValueError, "missing_key"):
        tally.add(1, 1, by=("v2", None))
    with refused(ValueError, "weighted=True"):
        tally.add(1, 1, by=("v2", "b"), sample_weight=2)


def test_a_full_tally_refuses_a_new_key_and_loses_nothing():
    tally = T.binary(by="shop", max_groups=2, window=WINDOW)
    tally._set_clock(0)
    tally.update([1, 1], [1, 0], by=["a", "b"])
    before = tally.snapshot()
    for call in (
        lambda: tally.add(1, 1, by="c"),
        lambda: tally.update([1, 1], [1, 1], by=["a", "c"]),
        lambda: tally.merge(ff.count([1, 1], [1, 1], by={"shop": ["a", "c"]})),
    ):
        with refused(ValueError, "max_groups=2", "'c'", "pop()"):
            call()
        assert tally.snapshot() == before
    tally.pop("b")
    with refused(ValueError, "truth"):
        tally.add(7, 1, by="bad event")
    tally._set_clock(30)
    tally.add(0, 0, by="c")
    tally._set_clock(65)
    tally.add(0, 1, by="d")
    assert tally.snapshot().labels == ("c", "d")


def test_no_event_is_lost_among_threads_that_add_pop_and_reset():
    tally, taken = T.binary(by=("shop", "kind")), []

    def work(seed):
        rng = np.random.default_rng(seed)
        for step, shop in enumerate(rng.integers(0, 5, 1500).tolist()):
            tally.add(1, 1, by=(shop, "x"))
            if step % 50 == 0:
                tally.update([1] * 3, [1] * 3, by={"shop": [shop, 8, 9], "kind": "x"})
                taken.append(int(tally.reset().tp.sum()))
            elif step % 7 == 0:
                try:
                    taken.append(tally.pop((shop, "x")).tp)
                except KeyError:
                    taken.append(0)

    workers = [threading.Thread(target=work, args=[seed]) for seed in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, workers))
    assert sum(taken) + tally.snapshot().tp.sum() == 4 * (1500 + 30 * 3)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_groups_change_can_count():
    run_child("""
        import os, signal, sys, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        sys.setswitchinterval(1e-5)
        tally, done = ff.Tally.binary(by="shop"), threading.Event()
        tally.add(1, 1, by="kept")

        def churn():
            while not done.is_set():
                tally.add(1, 1, by="new")
                tally.pop("new")

        threading.Thread(target=churn).start()
        statuses = []
        for _ in range(30):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                tally.update([1, 1], [1, 1], by=["kept", "own"])
                os._exit(tally.snapshot()["kept"].tp)
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        done.set()
        assert statuses == [2] * 30, statuses
    """)
