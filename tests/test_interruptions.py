"""A call that raises changes nothing, whichever line Ctrl-C or a lack of memory stops it at."""

import itertools
import pickle
import sys
import threading
import warnings
from collections import namedtuple

import fourfold as ff
import numpy as np
import pytest
from checks import refused
from child import linux_only, run_child


def interrupted(call, line):
    """Whether the call was still running at that many lines, where it then got a Ctrl-C."""
    lines = itertools.count()

    def trace(frame, event, _):
        # A trace comes before a lock's exit, which is C code that Ctrl-C cannot stop.
        is_ours = "fourfold" in frame.f_code.co_filename and event == "line"
        is_lock = is_ours and frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 1] == b"d"
        if is_ours and not is_lock and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


CALLS = {
    "reset": lambda tally: tally.reset(),
    "pop": lambda tally: tally.pop("a"),
    "update": lambda tally: tally.update([1, 0], [0.2, 0.9], by=["a", "new"]),
    "add": lambda tally: tally.add(1, 0.5, by="new"),
    "merge": lambda tally: tally.merge(ff.sweep([1], [0.5], thresholds=5, by={"k": ["new"]})),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_ctrl_c_at_any_line_changes_nothing(call):
    def filled():
        tally = ff.Tally.scores(5, by="k", max_groups=3)
        tally.update([1, 0, 1], [0.7, 0.2, 0.1], by=["a", "b", "done"])
        tally.pop("done")
        return tally

    before, finished = filled().snapshot(), filled()
    call(finished)
    for line in itertools.count():
        tally = filled()
        if not interrupted(lambda: call(tally), line):  # noqa: B023
            break
        assert tally.snapshot() == before, line
        call(tally)
        for each in tally, (twin := pickle.loads(pickle.dumps(finished))):
            each.add(1, 1.0, by="a")
        assert tally.snapshot() == twin.snapshot(), line
    assert line > 20


@linux_only
@pytest.mark.parametrize("call", ["tally.reset()", "tally.pop(0)"])
def test_running_out_of_memory_takes_nothing(call):
    code = f"""
        rng, tally = np.random.default_rng(0), ff.Tally.scores(1_000_001, by="k")
        truth, scores = rng.random((2, 600_000))
        tally.update(truth < 0.5, scores, by=np.arange(600_000) // 500_000)
        before, failures = tally.snapshot(), 0
        for room in range(0, 400, 6):
            try:
                with room_for(room):
                    {call}
                break
            except MemoryError:
                failures += 1
                assert tally.snapshot() == before
        assert failures
        assert tally.snapshot() != before
    """
    # Freed blocks then go back to the system, and cannot serve the call.
    run_child(code, MALLOC_MMAP_THRESHOLD_="65536")


def test_events_that_come_during_a_long_reset_go_to_the_next():
    keys, tally, done = (
        np.arange(30_000),
        ff.Tally.binary(by="k", max_groups=30_000),
        threading.Event(),
    )
    batches = 0

    def feed():
        nonlocal batches
        while not done.is_set():
            tally.update(keys >= 0, keys >= 0, by=keys)
            batches += 1

    feeder = threading.Thread(target=feed)
    feeder.start()
    reads = [read() for _ in range(4) for read in (tally.snapshot, tally.reset)]
    done.set()
    feeder.join()
    assert all(len(each) in (0, len(keys)) and len(set(each.tp)) <= 1 for each in reads)
    assert sum(each.tp.sum() for each in [*reads[1::2], tally.snapshot()]) == batches * len(keys)


def test_no_call_imports_anything():
    run_child("""
        import pickle, sys
        from datetime import timedelta
        y, scores, loaded = [1, 0, 1, 0] * 10, np.linspace(0, 1, 40), set(sys.modules)
        tally = ff.Tally.scores(5, by="k")
        tally.update(y, scores, by=y)
        results = [ff.count(y, y), ff.confusion(y, y)]
        results += [ff.sweep(y, scores), ff.calibration(y, scores)]
        for result, metric in zip(results, ["mcc", "macro.f1", "roc_auc", "ece"]):
            result.interval(metric), result.to_dict()
        for result in *results, pickle.loads(pickle.dumps(tally)).reset(), ff.confusion(y, y, by=y):
            str(result), result._repr_html_(), ff.from_json(result.to_json()) + result
        results[0].explain(), results[2].best("f1")
        ff.count(y, y, by=range(40)).clustered_interval("f1")
        for metric in "accuracy", "macro.f1", "roc_auc", "average_precision":
            ff.compare(y, y, y[::-1], metric, cluster=range(40)).interval()
        grades, matrix = np.arange(40) % 3, np.random.default_rng(0).dirichlet([1] * 3, 40)
        table = ff.confusion(grades, y, by=y, ignore_label=2)
        table[0].quadratic_kappa, table.linear_kappa, table.clustered_interval("macro.f1")
        ff.confusion(grades, grades, labels=range(3), ignore_label=2).interval("macro.f1")
        for metric in "brier", "macro.average_precision":
            ff.compare(grades, matrix, matrix[::-1], metric, class_axis=1)
        timed = ff.Tally.scores(step=timedelta(hours=1), by="k")
        timed.update(y, scores, by=y, at=scores)
        timed.relabel(y, y[::-1], scores, by=y, at=scores)
        timed.history().rollup("time"), timed.pop(1), timed.pop(0)
        sparse = ff.sweep("y", "s", by="s", thresholds=5001, data={"y": y, "s": scores})
        ff.from_json(sparse.to_json())
        assert set(sys.modules) == loaded, set(sys.modules) - loaded
    """)


def test_printing_touches_no_global_state(monkeypatch):
    table = ff.sweep([1, 0], [0.5, 0.5], thresholds=2, by=["a", "a"])
    monkeypatch.delattr(warnings, "catch_warnings")
    assert "may be off by up to 1" in str(table)


def test_a_tuple_means_the_same_in_add_and_update():
    single, batch = ff.Tally.binary(by="route"), ff.Tally.binary(by="route")
    for key in ("GET", "/a"), ("GET",):
        single.add(1, 1, by=key)
        single.add(0, 0, by=key)
        batch.update([1, 0], [1, 0], by=key)
    assert single.snapshot() == batch.snapshot()
    assert batch.snapshot().labels == (("GET",), ("GET", "/a"))


def test_keys_with_names_of_their_own_are_matched_by_them():
    frame = pytest.importorskip("pandas").DataFrame({"b": ["y"], "a": ["x"]})
    tally = ff.Tally.binary(by=("a", "b"))
    tally.add(1, 1, by=("y", "x"))
    for key in namedtuple("Key", "b a")("y", "x"), frame.iloc[0]:
        tally.add(1, 1, by=key)
    with refused(ValueError, "'b'", "by name"):
        tally.update([1], [1], by=(frame["b"], frame["a"]))
    assert (tally.snapshot().labels, tally.snapshot().tp.tolist()) == (
        (("x", "y"), ("y", "x")),
        [2, 1],
    )
