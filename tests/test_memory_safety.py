"""Python code that runs during a count cannot make the core read freed memory.

Arrays are large enough for the allocator to give their pages back, so a stale read would crash.
"""

import fourfold as ff
import numpy as np
import pytest
from child import run_child

SETUP = """
import mmap, numbers

ROWS = 140_000
armed, strikes = [], []


def strike():
    strikes.append(True)
    armed[-1]()


class Hashes:
    def __hash__(self):
        strike()
        return 1


class Compares:
    def __hash__(self):
        return 1

    def __eq__(self, other):
        strike()
        return self is other


class Converts(numbers.Number):
    def __hash__(self):
        return 1

    def __int__(self):
        return 0

    def __float__(self):
        strike()
        return 0.5

    def __eq__(self, other):
        return other is self or other == 0.5


class Indexes(int):
    def __int__(self):
        strike()
        return 1

    __index__ = __int__


class Unwraps:
    def as_py(self):
        strike()
        return 1


def keys(kind):
    rows = np.full(ROWS, 1000, object)
    rows[:2] = kind(), kind()
    return rows


def resize(array):
    return lambda: array.resize(0, refcheck=False)


def replace(array):
    state = np.zeros(1, array.dtype).__reduce__()[2]
    return lambda: array.size > 1 and array.__setstate__(state)


def outcome(call, attack):
    armed.append(attack)
    strikes.clear()
    try:
        call()
    except (BufferError, RuntimeError, ValueError):
        assert strikes, "the label's code never ran"
        return "refused"
    return "counted"
"""


def outcomes(code):
    return run_child(SETUP + code, MALLOC_MMAP_THRESHOLD_="65536").split()


def test_a_label_frees_its_own_rows():
    found = outcomes("""
ones = np.ones(ROWS, bool)
for kind in Hashes, Compares, Converts, Indexes, Unwraps:
    for attack in resize, replace:
        for view in (lambda rows: rows), (lambda rows: rows[:]), (lambda rows: rows[:, None]):
            rows = keys(kind)
            print(outcome(lambda: ff.count(ones, ones, by=view(rows)), attack(rows)))
    rows = list(keys(kind))
    print(outcome(lambda: ff.count(ones, ones, by=rows), rows.clear))
""")
    assert found == ["refused"] * 35


@pytest.mark.parametrize("attack", ["resize", "replace"])
def test_a_label_frees_another_input(attack):
    found = outcomes(f"""
as_strided = np.lib.stride_tricks.as_strided
calls = [
    lambda labels, other: ff.confusion(labels, other),
    lambda labels, other: ff.confusion(other, labels),
    lambda labels, other: ff.confusion(labels, other[::-1]),
    lambda labels, other: ff.confusion(labels, as_strided(other)),
    lambda labels, other: ff.confusion(labels, np.asarray(memoryview(other))),
    lambda labels, other: ff.confusion(labels, labels, sample_weight=other),
    lambda labels, other: ff.count(other, other, by=labels),
    lambda labels, other: ff.count(other, other, by=labels, threshold=0.5),
    lambda labels, other: ff.confusion(labels, np.ma.array(np.ones(ROWS), mask=other.view(bool))),
]
for call in calls:
    other = np.zeros(ROWS, np.uint8)
    print(outcome(lambda: call(keys(Hashes), other), {attack}(other)))
""")
    assert found == ["refused"] * 9


def test_a_score_or_an_option_frees_an_input_before_the_count():
    found = outcomes("""
scores = keys(Converts)[:20_000]
ROWS = len(scores)
calls = [
    lambda truth: ff.sweep(truth, scores),
    lambda truth: ff.count(truth, truth, sample_weight=scores),
    lambda truth: ff.count(truth, np.ones(ROWS), threshold=Converts()),
    lambda truth: ff.count(truth, np.ones(ROWS), pos_label=Unwraps()),
    lambda truth: ff.Tally.binary(threshold=0.5).update(truth, scores),
]
for attack in resize, replace:
    for call in calls:
        truth = np.ones(ROWS, np.int64)
        view = truth[:]
        print(outcome(lambda: call(view), attack(truth)))
""")
    assert found == ["refused"] * 10


def test_a_label_closes_the_buffer_under_an_input(tmp_path):
    found = outcomes(f"""
for view in (lambda memory: np.ndarray(ROWS, bool, memory)), np.ctypeslib.as_array:
    mapped, grown = mmap.mmap(-1, ROWS), bytearray(ROWS)
    for memory, attack in (mapped, mapped.close), (grown, grown.clear):
        other = view(memory)
        print(outcome(lambda: ff.confusion(keys(Hashes), other), attack))
other = np.memmap({str(tmp_path / "rows")!r}, bool, "w+", shape=ROWS)
print(outcome(lambda: ff.confusion(keys(Hashes), other), other._mmap.close))
""")
    assert found == ["refused"] * 5


def test_memory_that_was_freed_before_the_call():
    found = outcomes("""
for rows in 128, 5_000_000:
    mapped, owner = mmap.mmap(-1, rows), np.zeros(5_000_000, bool)
    closed = np.ndarray(rows, bool, mapped)
    views = closed, closed[1:], owner[-rows:]
    mapped.close()
    owner.resize(0, refcheck=False)
    for view in views:
        for call in ff.count, ff.confusion, ff.sweep, ff.Tally.binary().update:
            try:
                call(view, view)
            except ValueError as error:
                print("closed" in str(error))
""")
    assert found == ["True"] * 24


def test_another_thread_cannot_resize_an_array_under_a_count():
    found = outcomes("""
import sys, threading, weakref

rows = np.ones(20_000_000, bool)
refusals = []


def attack():
    while not refusals:
        if weakref.getweakrefcount(rows):
            try:
                rows.resize(0, refcheck=False)
            except ValueError:
                refusals.append(True)


sys.setswitchinterval(0.05)
thread = threading.Thread(target=attack, daemon=True)
thread.start()
for _ in range(200):
    if refusals:
        break
    assert ff.count(rows, rows).tp == 20_000_000
print(refusals)
""")
    assert found == ["[True]"]


def test_an_array_can_be_resized_once_its_count_is_over():
    rows = np.ones(3, bool)
    ff.confusion(rows, rows)
    rows.resize(5, refcheck=False)
    assert len(rows) == 5
