"""The benchmark harness refuses wrong answers and judges targets. No test depends on a time."""

import importlib
import math
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return lambda name: importlib.import_module(f"benchmarks.{name}")


@pytest.fixture
def harness(load):
    return load("harness")


@pytest.fixture
def tables(load):
    return load("tables")


def giving(value):
    return lambda: lambda: value


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (0.5, 0.5 + 1e-8),
        (0.0, 1e-12),
        (math.nan, math.nan),
        ([1, 2], [2, 1]),
        ([1, 1], 1),
        ([], [1]),
    ],
)
def test_a_peer_that_disagrees_is_refused(harness, ours, theirs):
    peers = [harness.Peer("rival", giving(theirs))]
    with pytest.raises(harness.Disagreement, match="rival gives"):
        harness.run(harness.Race(lambda: ours, peers, rounds=1))


def test_a_wrong_answer_is_refused_without_a_peer(harness):
    with pytest.raises(harness.Disagreement, match="known answer gives 2"):
        harness.run(harness.Race(lambda: 1, [], expected=2, rounds=1))


def test_exact_totals_allow_no_difference(harness):
    with pytest.raises(harness.Disagreement):
        harness.require_agreement("NumPy", [10**9], [10**9 + 1])


def test_each_peer_gets_a_time_or_a_reason(harness):
    peers = [
        harness.Peer("rounds", giving(0.5 + 1e-13)),
        harness.Peer("converted", giving("0.5"), answer=float),
        harness.Peer("other work", giving(7), answer=None),
        harness.Peer("slow", giving(7), slow=True),
        harness.Peer("missing", lambda: importlib.import_module("no_such_peer.metrics")),
    ]
    times = harness.run(harness.Race(lambda: 0.5, peers, rounds=2), skip_slow=True)
    assert [type(seconds) for seconds in times.peers[:3]] == [float] * 3
    assert times.peers[3:] == ["skipped", "absent: no_such_peer"]


def test_a_missing_part_of_fourfold_is_not_an_absent_peer(harness):
    with pytest.raises(ModuleNotFoundError):
        harness.absence(ModuleNotFoundError(name="fourfold.metrics"))


@pytest.mark.parametrize(
    ("theirs", "target", "cells"),
    [
        (6.0, 3, ["6.00 s", "3.00x", "3x", "met"]),
        (5.999, 3, ["6.00 s", "3.00x", "3x", "missed"]),
        (1.5, 1 / 1.5, ["1.50 s", "0.750x", "0.67x", "met"]),
        (0.002, 1000, ["2.00 ms", "0.00100x", "1,000x", "missed"]),
        (1.0, None, ["1.00 s", "0.500x", "", ""]),
        ("absent: scors", 4, ["absent: scors", "", "4x", "not judged"]),
        ("skipped", None, ["skipped", "", "", ""]),
    ],
)
def test_speed_targets(tables, theirs, target, cells):
    assert tables.compare(2.0, theirs, target) == cells


def test_limits_are_judged_printed_and_counted(tables, capsys):
    def row(value, limit):
        return lambda: [tables.Reading("peak", value, tables.megabytes, limit)]

    rows = {
        "at": row(8e6, 8e6),
        "over": row(9e6, 8e6),
        "shown": row(9e6, None),
        "missing": lambda: importlib.import_module("no_such_peer"),
    }
    table = tables.limit_table("Memory", rows)
    assert tables.print_tables([table]) == {"met": 1, "missed": 1, "not judged": 1}
    assert capsys.readouterr().out.splitlines()[-4:] == [
        "| at | peak | 8.0 MB | 8.0 MB | met |",
        "| over | peak | 9.0 MB | 8.0 MB | missed |",
        "| shown | peak | 9.0 MB |  |  |",
        "| missing | absent: no_such_peer |  |  | not judged |",
    ]
    assert list(table.only("OVER").rows) == ["over"]
    assert list(table.only("memory").rows) == list(rows)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_peak_counts_freed_memory_but_not_an_earlier_peak(load):
    extra_peak = load("resident").extra_peak
    assert extra_peak(lambda: np.ones(50_000_000, np.uint8).sum()) > 40e6
    assert extra_peak(lambda: None) < 10e6
