"""`Tally`: events and batches, windows, bad input, and many threads."""

import functools
import math
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_confusion, assert_curve, cells, refused

GRID = [-0.5, 0.0, 0.25, 0.7]
PETS = ["dog", "cat", "猫"]
SPAM = {"pos_label": "spam", "neg_label": "ham"}

TRUTH, SCORES = samples.scored(200, levels=16)
FLAGS = SCORES > 0.3
MAIL, FILED = (np.where(side, "spam", "ham") for side in (TRUTH, FLAGS))
ANIMALS, GUESSES = (np.array(PETS)[side] for side in samples.labels(200, classes=3))

# How to make the tally, the function it must agree with, its rows, and a truth it must refuse.
KINDS = {
    "binary": (ff.Tally.binary, ff.count, TRUTH, FLAGS, 2),
    "binary with text": (
        functools.partial(ff.Tally.binary, **SPAM),
        functools.partial(ff.count, pos_label="spam"),
        MAIL,
        FILED,
        "Ham",
    ),
    "binary with numbers": (
        functools.partial(ff.Tally.binary, pos_label=-1, neg_label=1),
        functools.partial(ff.count, pos_label=-1),
        1 - 2 * TRUTH,
        1.0 - 2 * FLAGS,
        0,
    ),
    "binary at a threshold": (
        functools.partial(ff.Tally.binary, threshold=0.25),
        functools.partial(ff.count, threshold=0.25),
        TRUTH.astype("u1"),
        SCORES.astype("f4"),
        0.5,
    ),
    "multiclass": (
        functools.partial(ff.Tally.multiclass, PETS),
        functools.partial(ff.confusion, labels=PETS),
        ANIMALS,
        GUESSES,
        "cow",
    ),
    "scores": (
        functools.partial(ff.Tally.scores, GRID, **SPAM),
        functools.partial(ff.sweep, thresholds=GRID, pos_label="spam"),
        MAIL,
        SCORES,
        "Spam",
    ),
}
every_kind = pytest.mark.parametrize(
    ("make", "function", "truth", "other", "bad"), KINDS.values(), ids=KINDS
)


@every_kind
class TestEveryKind:
    def test_events_and_batches_give_what_the_function_gives(
        self, make, function, truth, other, bad
    ):
        tally = make()
        assert tally.snapshot() == function([], [])
        for event in zip(truth[:40], other[:40], strict=True):
            tally.add(*event)
        for event in zip(truth[40:80].tolist(), other[40:80].tolist(), strict=True):
            tally.add(*event)
        tally.update(truth[80:120].tolist(), other[80:120].tolist())
        tally.update([], [])
        tally.update(truth[120:].reshape(8, 10), np.asfortranarray(other[120:].reshape(8, 10)))
        assert tally.snapshot() == function(truth, other)

    def test_a_large_batch(self, make, function, truth, other, bad, threads):
        tally, batch = make(), (np.tile(truth, 350), np.tile(other, 350))
        tally.update(*batch)
        assert tally.snapshot() == function(*batch)

    def test_reset_returns_what_it_held(self, make, function, truth, other, bad):
        tally = make()
        tally.update(truth, other)
        snapshot, held = tally.snapshot(), tally.reset()
        assert tally.snapshot() == function([], [])
        tally.update(truth[:9], other[:9])
        assert snapshot == held == function(truth, other)
        assert tally.snapshot() == function(truth[:9], other[:9])
        assert tally._lifetime() == held + tally.snapshot()

    def test_a_window_holds_the_recent_events(self, make, function, truth, other, bad):
        tally = make(window=timedelta(minutes=1))
        # Pauses within a slice, across slices, and longer than the window.
        times = np.cumsum(np.random.default_rng(0).choice([0.25, 0.25, 1, 7.5, 59.75, 200], 200))
        for row, now in enumerate(times):
            tally._set_clock(now)
            if row % 2:
                tally.add(truth[row], other[row])
            else:
                tally.update(truth[row : row + 1], other[row : row + 1])
            recent = slice(np.searchsorted(times, math.floor(now) - 59), row + 1)
            assert tally.snapshot() == function(truth[recent], other[recent])
        tally._set_clock(times[-1] + 60)
        assert tally.reset() == function([], [])
        assert tally._lifetime() == function(truth, other)

    def test_a_bad_event_changes_nothing(self, make, function, truth, other, bad):
        tally = make()
        tally.update(truth, other)
        with refused(ValueError, bad):
            tally.add(bad, other[0])
        for hole in (None, math.nan):
            with refused(ValueError, "missing="):
                tally.add(hole, other[0])
            with refused(ValueError, "missing="):
                tally.add(truth[0], hole)
        for wrong in (math.inf, "text", [other[0]], other[:2], object(), 1j):
            with pytest.raises((TypeError, ValueError)):
                tally.add(truth[0], wrong)
        assert tally.snapshot() == function(truth, other)

    def test_a_bad_batch_changes_nothing(self, make, function, truth, other, bad, threads):
        tally = make()
        tally.update(truth, other)
        with refused(ValueError, "y_true", bad, row=40_000):
            tally.update(
                np.append(np.tile(truth, 200), bad), np.append(np.tile(other, 200), other[0])
            )
        with refused(ValueError, "y_true", bad, row=0):
            tally.update([bad], other[:1])
        with refused(ValueError, (200,), (199,)):
            tally.update(truth, other[1:])
        assert tally.snapshot() == function(truth, other)

    def test_ignored_and_missing_events(self, make, function, truth, other, bad):
        ignored = "?" if truth.dtype.kind == "U" else 255
        tally = make(ignore_label=ignored, missing="drop")
        events = [(ignored, math.inf), (None, other[0]), (truth[0], math.nan), (truth[1], other[1])]
        for event in events:
            tally.add(*event)
        tally.update(*zip(*events[1:], (ignored, other[0]), strict=True))
        assert tally.snapshot() == function(truth[[1, 1]], other[[1, 1]])

    def test_no_event_is_lost_or_counted_twice(self, make, function, truth, other, bad):
        tally, rounds, copies = make(), 15, 100
        events = list(zip(truth.tolist(), other.tolist(), strict=True))
        large = np.tile(truth, copies), np.tile(other, copies)

        def add():
            for event in events * rounds:
                tally.add(*event)

        def update():
            for _ in range(rounds):
                tally.update(truth, other)
                tally.update(*large)

        def fail():
            for _ in range(rounds):
                with pytest.raises(ValueError):
                    tally.update([*truth, bad], [*other, other[0]])

        taken = concurrently([add, add, update, update, fail], [tally.reset, tally.reset])
        expected = sum([function(truth, other)] * (2 * rounds * (2 + copies) // 10))
        assert sum(taken) + tally.snapshot() == sum([expected] * 10) == tally._lifetime()


def concurrently(writers, readers):
    """Runs each writer once and the readers over and over, and gives all that the readers saw."""
    start, done = threading.Barrier(len(writers) + len(readers)), threading.Event()

    def write(writer):
        start.wait()
        writer()

    def read(reader):
        start.wait()
        seen = [reader()]
        while not done.wait(1e-4):
            seen.append(reader())
        return seen

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(start.parties) as pool:
        reading = [pool.submit(read, reader) for reader in readers]
        try:
            list(pool.map(write, writers))
        finally:
            done.set()
            sys.setswitchinterval(interval)
    return [value for future in reading for value in future.result()]


def test_a_snapshot_never_holds_part_of_a_batch(threads):
    tally = ff.Tally.binary()
    batch = np.repeat([1, 0, 1, 0], 100_000), np.repeat([1, 1, 0, 0], 100_000)

    def update():
        for _ in range(20):
            tally.update(*batch)

    for seen in concurrently([update, update], [tally.snapshot]):
        assert cells(seen) == (seen.tp // 100_000 * 100_000,) * 4
    assert cells(tally.snapshot()) == (4_000_000,) * 4


@pytest.mark.parametrize("added", [0, 0.001, 2.5, 4.999])
def test_an_event_stays_for_59_of_60_parts_of_the_window_and_never_longer(added):
    tally = ff.Tally.binary(window=timedelta(minutes=5))
    tally._set_clock(added)
    tally.add(1, 1)
    tally._set_clock(added + 295)
    assert tally.snapshot().total == 1
    tally._set_clock(added + 300)
    assert tally.snapshot().total == 0


def test_a_window_moves_on_the_real_clock():
    tally = ff.Tally.binary(window=timedelta(milliseconds=10))
    tally.add(1, 1)
    time.sleep(0.02)
    assert (tally.snapshot().total, tally._lifetime().total) == (0, 1)


def test_no_event_is_lost_while_a_window_moves_under_threads():
    tally = ff.Tally.binary(window=timedelta(microseconds=600))

    def write():
        for _ in range(5000):
            tally.add(1, 1)
            tally.update([0, 0], [0, 1])

    concurrently([write, write, write], [tally.snapshot, tally.reset])
    assert tally._lifetime() == ff.Counts(tp=15_000, fp=15_000, fn=0, tn=15_000)


def test_bad_windows():
    with refused(TypeError, "window", "timedelta"):
        ff.Tally.binary(window=300)
    for window in timedelta(0), timedelta(seconds=-1):
        with refused(ValueError, "window"):
            ff.Tally.binary(window=window)


def test_snapshots_agree_with_the_reference():
    classes, scores = ff.Tally.multiclass(PETS), ff.Tally.scores(GRID)
    for event in zip(ANIMALS, GUESSES, strict=True):
        classes.add(*event)
    for event in zip(TRUTH, SCORES, strict=True):
        scores.add(*event)
    assert_confusion(classes.snapshot(), reference.pairs(ANIMALS.tolist(), GUESSES.tolist()), PETS)
    found = reference.pairs(TRUTH.tolist(), SCORES.tolist())
    assert_curve(scores.snapshot(), reference.grid_curve(found, GRID))


@pytest.mark.parametrize("number", [bool, int, float, np.bool_, np.uint8, np.int64, np.float16])
def test_an_event_of_any_number_type(number):
    binary, classes = ff.Tally.binary(), ff.Tally.multiclass([1, 0])
    for tally in (binary, classes):
        tally.add(number(1), number(0))
    assert cells(binary.snapshot()) == cells(classes.snapshot()[1]) == (0, 0, 1, 0)


@pytest.mark.parametrize("dtype", samples.FLOATS)
def test_an_event_meets_a_threshold_as_a_batch_does(dtype):
    for threshold in (0.1, 0.7, 0.9):
        score = np.dtype(dtype).type(threshold)
        for tally in (ff.Tally.binary(threshold=threshold), ff.Tally.scores([threshold])):
            tally.add(1, score)
            tally.update([1], np.array([score]))
            assert np.sum(tally.snapshot().tp) == 2


def test_large_labels_stay_exact():
    labels = [2**63, -(2**63), 2**53, 2**53 + 1]
    tally = ff.Tally.multiclass(labels)
    tally.add(np.uint64(2**63), -(2**63))
    tally.add(2**53 + 1, 2.0**53)
    assert_confusion(tally.snapshot(), {(2**63, -(2**63)): 1, (2**53 + 1, 2**53): 1}, labels)


def test_text_against_numbers():
    with pytest.raises(TypeError):
        ff.Tally.binary(**SPAM).add(1, 0)
    with pytest.raises(TypeError):
        ff.Tally.multiclass([0, 1]).add("0", "1")
    with pytest.raises(TypeError):
        ff.Tally.scores([0.5]).add(1, "0.7")


def test_the_ignored_label_cannot_be_predicted():
    for tally in (ff.Tally.binary(ignore_label=255), ff.Tally.multiclass([0, 1], ignore_label=255)):
        with refused(ValueError, 255):
            tally.add(1, 255)


@pytest.mark.parametrize("make", [ff.Tally.binary, functools.partial(ff.Tally.scores, GRID)])
@pytest.mark.parametrize(
    "options",
    [
        {"pos_label": "spam"},
        {"neg_label": "ham"},
        {"pos_label": 1, "neg_label": True},
        {"pos_label": "spam", "neg_label": 0},
        {"ignore_label": "spam", **SPAM},
        {"missing": "skip"},
    ],
    ids=str,
)
def test_bad_options_are_refused_at_once(make, options):
    with refused((TypeError, ValueError), next(iter(options))):
        make(**options)


def test_bad_labels_and_grids_are_refused_at_once():
    for labels in ([], ["a", "a"], ["a", 1], [None], [0.5], "abc"):
        with refused((TypeError, ValueError), "labels"):
            ff.Tally.multiclass(labels)
    for grid in ([], [math.nan], None):
        with refused((TypeError, ValueError), "thresholds"):
            ff.Tally.scores(grid)
    with refused(ValueError, "threshold"):
        ff.Tally.binary(threshold=math.nan)
