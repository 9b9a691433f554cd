"""No crash, hang or leak when the process around a count misbehaves."""

import gc
import os
import sys

import fourfold as ff
import numpy as np
import pytest
from checks import cells
from child import linux_only, run_child

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_import_brings_in_no_optional_library():
    loaded = run_child("""
        import sys

        ff.count([1, None], [1, 0], missing="drop").to_json()
        str(ff.confusion(["a"], ["b"]))
        print(*{name.split(".")[0] for name in sys.modules} - sys.stdlib_module_names)
    """)
    # NumPy's generators bring the modules of Cython's runtime.
    names = {name for name in loaded.split() if not name.startswith(("_", "cython_"))}
    assert names == {"fourfold", "numpy"}


def test_another_thread_rewrites_the_arrays_during_a_count():
    run_child("""
        import sys, threading, time
        from fourfold import _core

        sys.setswitchinterval(1e-4)
        ff.set_threads(2)
        _core.set_parallel_bytes(0)
        n = 200_000
        rng = np.random.default_rng(0)
        versions = {
            "flags": [np.zeros(n, bool), np.ones(n, bool)],
            "bits": [np.zeros(n, int), np.ones(n, int)],
            "strays": [np.zeros(n, int), np.where(np.arange(n) == n // 2, 200, 1)],
            "ids": [np.zeros(n, int), rng.choice([1, 200, -5, 2**40], n)],
            "scores": [rng.random(n), rng.choice([np.nan, -np.inf, 1e300, 0.5], n)],
            "words": [np.full(n, "a", "U3"), rng.choice(["bcd", "猫"], n)],
            "objects": [np.full(n, "ab"), np.full(n, "cd")],
        }
        live = {name: pair[0].copy() for name, pair in versions.items()}
        live["objects"] = live["objects"].astype(object)
        flags, bits, strays, ids, scores, words, objects = live.values()
        never_nan = np.count_nonzero(~np.isnan(versions["scores"][1]))

        def rewrite(name, stop):
            while not stop.is_set():
                for version in (1, 0):
                    live[name][:] = versions[name][version]

        drop = {"missing": "drop"}
        for name, call in [
            ("bits", lambda: ff.count(flags, bits)),
            ("strays", lambda: ff.count(flags, strays)),
            ("ids", lambda: ff.confusion(ids, ids)),
            ("ids", lambda: ff.count(flags, flags, by=ids)),
            ("words", lambda: ff.confusion(words, words)),
            ("objects", lambda: ff.confusion(objects, objects)),
            ("flags", lambda: ff.sweep(flags, scores).at(0.5)),
            ("scores", lambda: ff.sweep(flags, scores, **drop).at(0.5)),
            ("scores", lambda: ff.sweep(flags, scores, thresholds=[0, 1], **drop).at(1)),
        ]:
            stop = threading.Event()
            writer = threading.Thread(target=rewrite, args=(name, stop), daemon=True)
            writer.start()
            # Two versions give two results, so a third shows that a count met a write. Objects
            # are written under the GIL, all at once.
            results, enough = [], 2 if name == "objects" else 5
            deadline = time.monotonic() + 60
            while len(results) < enough:
                assert time.monotonic() < deadline, f"no count of {name} went through a write"
                try:
                    result = call()
                except ValueError as error:
                    stray = name == "strays" and f"y_pred has 200 at row {n // 2}" in str(error)
                    assert stray or "changed while" in str(error), (name, error)
                    continue
                total = np.sum(result.total)
                assert (never_nan if name == "scores" else n) <= total <= n, (name, total)
                if result not in results:
                    results.append(result)
            stop.set()
            writer.join()
    """)


def test_a_label_that_empties_its_own_list():
    errors = run_child("""
        class Vanishing:
            def __index__(self):
                rows.clear()
                return 1

            __float__ = __int__ = __hash__ = __index__

            def __eq__(self, other):
                return self.__index__() == other

        for function in (ff.count, ff.confusion, ff.sweep):
            rows = [Vanishing() for _ in range(10_000)]
            try:
                function(rows, [1] * 10_000)
            except ValueError as error:
                print(error)
    """)
    assert errors.count("changed while it was being counted") == 3


class Refusal(Exception):
    pass


def hostile(base, method):
    def refuse(*_):
        raise Refusal

    return type("Hostile", (base,), {"__hash__": base.__hash__, method: refuse})


def ways_to_count(labels, plain, tally):
    """Each gives 3 if the three labels are read as `plain`."""

    def added():
        for label in labels:
            tally.add(label, labels[0])
        return tally.snapshot().total

    return (
        lambda: ff.count(labels, np.array(labels, object), pos_label=plain).tp,
        lambda: ff.count([plain] * 3, [plain] * 3, pos_label=labels[0]).tp,
        lambda: ff.confusion(labels, labels)[plain].tp,
        lambda: ff.count([1] * 3, [1] * 3, by=labels).tp.sum(),
        added,
    )


@pytest.mark.parametrize("plain", ["1", 1], ids=repr)
@pytest.mark.parametrize("method", ["__eq__", "__hash__"])
def test_text_or_a_number_whose_comparison_raises_is_read_by_its_value(plain, method):
    kind = hostile(type(plain), method)
    ways = ways_to_count([kind(plain) for _ in range(3)], plain, ff.Tally.multiclass([plain]))
    assert [total() for total in ways] == [3] * 5


@pytest.mark.parametrize("method", ["__eq__", "__hash__"])
def test_an_object_whose_comparison_raises_fails_the_call_and_counts_nothing(method):
    kind, tally = hostile(object, method), ff.Tally.multiclass([1])
    for total in ways_to_count([kind() for _ in range(3)], 1, tally):
        # An object can be told from a number without being asked.
        with pytest.raises((Refusal, TypeError), match=r"^$|Hostile"):
            total()
    assert tally.snapshot().total == 0
    assert cells(ff.count([1, 0], [1, 1])) == (1, 1, 0, 0)


@pytest.mark.parametrize("container", [list, np.array])
@pytest.mark.parametrize("words", [("\ud800", "\ud801"), (b"\xfe", b"\xff")], ids=ascii)
def test_text_that_is_not_unicode_is_kept_apart(words, container):
    m = ff.confusion(container(words), container(words[::-1]))
    assert (m.labels, m.matrix.tolist()) == (words, [[0, 1], [1, 0]])


THREADED_WORK = """
        from fourfold import _core

        _core.set_parallel_bytes(0)
        truth, scores = np.arange(20_000) % 3 == 0, np.arange(20_000.0) % 977

        def work():
            return [
                ff.count(truth, scores, threshold=500, sample_weight=scores),
                ff.confusion(truth, scores > 500),
                ff.sweep(truth, scores),
                ff.sweep(truth, scores, thresholds=[100, 500]),
            ]

        ff.set_threads(1)
        expected = work()
        ff.set_threads(4)
"""


@linux_only
def test_threads_that_cannot_be_started():
    # No system grants a stack of this size.
    run_child(THREADED_WORK + "        assert work() == expected", RUST_MIN_STACK=str(2**60))


@needs_fork
def test_counting_after_a_fork():
    run_child(
        THREADED_WORK
        + """
        import os, signal

        assert work() == expected
        if (child := os.fork()) == 0:
            signal.alarm(30)
            os._exit(0 if work() == expected else 1)
        assert os.waitpid(child, 0)[1] == 0
        """
    )


def test_the_core_imports_nothing_on_first_use():
    # It would hold a lock meanwhile, and a child forked at that moment would hang.
    imported = run_child("""
        import builtins

        tally, real, imported = ff.Tally.scores([0.5]), builtins.__import__, []
        builtins.__import__ = lambda name, *rest: imported.append(name) or real(name, *rest)
        tally.add(True, np.float32(0.7))
        tally.update(np.ones(2), np.ones(2))
        tally.snapshot()
        print(imported)
    """)
    assert imported == "[]"


@needs_fork
def test_forking_while_a_tally_is_in_use():
    run_child("""
        import datetime, os, signal, sys, threading

        sys.setswitchinterval(1e-4)
        ones = np.ones(300_000, bool)
        tallies = [
            ff.Tally.binary(),
            ff.Tally.multiclass(range(200)),
            ff.Tally.scores(np.linspace(0, 1, 5000), window=datetime.timedelta(hours=1)),
        ]
        stop = threading.Event()

        def total(result):
            return result.at(1).total if isinstance(result, ff.Sweep) else result.total

        def use():
            while not stop.is_set():
                for tally in tallies:
                    tally.update(ones, ones)
                    tally.snapshot()

        users = [threading.Thread(target=use, daemon=True) for _ in range(2)]
        for user in users:
            user.start()
        for _ in range(25):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                for tally in tallies:
                    tally.add(1, 1)
                    tally.update(ones, ones)
                os._exit(any(total(tally.reset()) % len(ones) != 1 for tally in tallies))
            assert os.waitpid(child, 0)[1] == 0
        stop.set()
        for user in users:
            user.join()
    """)


def test_calls_keep_no_reference_to_their_arguments():
    label = "".join(["sp", "am"])
    numbers, weights, listed = np.array([0, 1, 2]), np.array([1.0, 1.0, -1.0]), [label, "b", None]
    objects = np.array(listed, object)
    tally = ff.Tally.binary(pos_label="a", neg_label="b")
    watched = [label, numbers, numbers.dtype, weights, listed, objects]
    # The last few calls' options are cached, but never their rows.
    ff.count([label], [label], pos_label=label)
    ff.count([label], [label], pos_label=label, missing="drop")
    gc.collect()
    before = [sys.getrefcount(value) for value in watched]
    for _ in range(50):
        ff.confusion(objects, listed, sample_weight=numbers, missing="drop")
        ff.count(listed, objects, pos_label=label, by=numbers, missing="drop")
        for call in (
            lambda: ff.count(numbers, numbers),
            lambda: ff.count(listed, objects, pos_label=label),
            lambda: ff.confusion(numbers, numbers, sample_weight=weights),
            lambda: ff.confusion(objects, numbers),
            lambda: ff.sweep(numbers, weights),
            lambda: tally.add(label, label),
            lambda: tally.update(listed, objects),
        ):
            with pytest.raises((TypeError, ValueError)):
                call()
    gc.collect()
    assert [sys.getrefcount(value) for value in watched] == before


@linux_only
def test_failing_calls_in_a_row_do_not_leak():
    run_child("""
        import gc, sys

        long = "x" * 2000
        numbers, words = np.array([0, 1, 2]), np.array(["a", "b", long])
        tally = ff.Tally.binary(pos_label="a", neg_label="b")
        calls = [
            lambda: ff.count(numbers, numbers),
            lambda: ff.count(words, words, pos_label="a"),
            lambda: ff.confusion([long, None], ["a", "b"]),
            lambda: ff.sweep([0, 1], [0.5, np.inf]),
            lambda: tally.add("a", long),
            lambda: ff.from_json('{"format": 1}'),
        ]

        def after_failing(times):
            failures = 0
            for call in calls * times:
                try:
                    call()
                except ValueError:
                    failures += 1
            assert failures == len(calls) * times
            # Python's cache of attributes keeps thousands of names alive.
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            gc.collect()
            return sys.getallocatedblocks(), megabytes("VmRSS")

        blocks, resident = after_failing(200)
        blocks_after, resident_after = after_failing(3000)
        assert blocks_after - blocks < 500, blocks_after - blocks
        assert resident_after - resident < 2, resident_after - resident
    """)


TOO_LARGE = {
    "an exact sweep": "ff.sweep(flags, scores).tp",
    "a weighted sweep": "ff.sweep(flags, scores, sample_weight=scores).tp",
    "an area": "ff.sweep(flags, scores).average_precision",
    "tied scores": "ff.sweep(flags, scores.astype('f2'), by=flags).ks",
    "a sum of sweeps": "(ff.sweep(flags, scores) + ff.sweep(flags, scores)).roc_auc",
    "a grid": "ff.sweep(flags[:9], scores[:9], thresholds=scores).tp",
    "classes": "ff.confusion(ids, ids).mcc",
    "text classes": "ff.confusion(words, words).mcc",
    "groups": "ff.count(flags, flags, by=ids).tp",
    "columns": "ff.count(flags[None], flags[None], axis=0).tp",
    "a tally": "ff.Tally.scores(scores).snapshot()",
}


@linux_only
@pytest.mark.parametrize("call", TOO_LARGE.values(), ids=TOO_LARGE)
def test_running_out_of_memory_is_a_memory_error(call):
    # Each limit runs out at another allocation, and the lowest leave no room for a thread's stack.
    outcomes = run_child(f"""
        from fourfold import _core

        _core.set_parallel_bytes(0)
        ids = np.arange(500_000) * 2**20
        flags, scores, words = ids % 3 == 0, ids / 2**40, ids.astype("S12")
        for threads in (1, 2):
            ff.set_threads(threads)
            for room in (1, 2, 3, 5, 8, 13, 21):
                try:
                    with room_for(room):
                        {call}
                except MemoryError:
                    print("MemoryError")
        assert ff.count(flags, flags).accuracy == 1
    """)
    assert "MemoryError" in outcomes


@linux_only
def test_a_thread_that_takes_the_last_memory_does_not_abort_another():
    outcomes = run_child("""
        from fourfold import _core

        _core.set_parallel_bytes(0)
        ff.set_threads(2)
        scores = np.arange(500_000) / 2**20
        flags = scores > 0.3
        ff.sweep(flags, scores, sample_weight=scores)
        for room in np.arange(8, 14, 0.05):
            try:
                with room_for(room):
                    ff.sweep(flags, scores, sample_weight=scores).tp
            except MemoryError:
                print("MemoryError")
    """)
    assert "MemoryError" in outcomes
