"""Memory does not follow the rows: each count runs with far less room than a copy would need."""

import pytest
from child import linux_only, run_child

pytestmark = linux_only


def test_no_layout_is_copied():
    run_child("""
        ff.set_threads(1)
        n = 8_000_000
        # Pages of zeros that nobody writes to take address space but no memory.
        flags = np.zeros(n, bool)
        layouts = [
            np.zeros(2 * n, bool)[::2],
            np.zeros(n, "i8")[::-1],
            np.zeros(n, ">i4"),
            np.zeros(4 * n + 1, "u1")[1:].view("f4"),
            np.zeros(n, "f2"),
            np.ma.array(np.zeros(n, "u1"), mask=np.zeros(n, bool)),
        ]
        rows, columns = flags.reshape(-1, 100), np.zeros((n // 100, 100), "i2", order="F")
        weights = np.ones(n // 100, "f4")
        with room_for(6):
            for other in layouts:
                assert ff.count(flags, other).tn == n
            assert ff.count(flags, layouts[3], threshold=0.5, sample_weight=layouts[2]).total == 0
            assert ff.count(flags, flags, by=layouts[1]).tn.tolist() == [n]
            assert ff.confusion(layouts[0], layouts[2]).total == n
            assert ff.count(rows, columns, sample_weight=weights).tn == n
            assert ff.count(rows, columns, axis=0).tn.sum() == n
    """)


def test_text_in_an_array_is_not_copied():
    run_child("""
        ff.set_threads(1)
        words = np.full(2_000_000, "spam")
        with room_for(6):
            assert ff.count(words, words, pos_label="spam").tp == len(words)
            assert ff.confusion(words, words).total == len(words)
    """)


def test_arrow_columns_are_read_in_place():
    pytest.importorskip("pyarrow")
    # Arrow's allocator reserves address space ahead, so this reads the peak of resident memory.
    run_child("""
        import pyarrow as pa

        bits = pa.chunked_array([pa.repeat(True, 1_000_000)] * 40)
        words = pa.chunked_array([pa.repeat("spam", 100_000)] * 40)
        before = megabytes("VmHWM")
        assert ff.count(bits, bits).tp == 40_000_000
        assert ff.confusion(words, words).total == 4_000_000
        assert megabytes("VmHWM") - before < 16
    """)


def test_many_classes_do_not_take_their_square():
    run_child("""
        ff.set_threads(1)
        ids = np.arange(100_000)
        with room_for(100):
            assert ff.confusion(ids, ids).mcc == 1
    """)


def test_a_grid_does_not_take_rows_times_thresholds():
    run_child("""
        ff.set_threads(1)
        truth, scores = np.zeros(10_000_000, bool), np.zeros(10_000_000)
        with room_for(8):
            s = ff.sweep(truth, scores, thresholds=np.linspace(0, 1, 1000))
            assert s.fp.tolist() == [0] * 999 + [10_000_000]
    """)


def test_a_score_for_each_class_is_not_copied():
    run_child("""
        ff.set_threads(1)
        ff.calibration([0], [[1.0, 0.0]], class_axis=1)
        for shape, dtype, order in [
            ((1_000_000, 10), "f4", "C"),
            ((100_000, 100), "f2", "F"),
            ((300, 32_000), ">f4", "C"),
            ((4, 19, 256, 512), "f8", "C"),
        ]:
            truth, scores = np.zeros((shape[0], *shape[2:]), "i1"), np.zeros(shape, dtype, order)
            with room_for(8):
                assert ff.confusion(truth, scores, class_axis=1, top_k=2).accuracy == 1
                assert ff.calibration(truth, scores, class_axis=1, logits=True).total == truth.size
    """)


NEEDS_MEMORY = {
    "curves by group": "ff.sweep(y, s, by=ids).roc_auc",
    "three keys": "ff.confusion(y, y, by={'a': ids, 'b': ids[::-1], 'c': y}).accuracy",
    "bins by group": "ff.calibration(y, s, by=ids).ece",
    "each class": "ff.sweep(y, np.broadcast_to(s[:, None], (n, 4)), class_axis=1, logits=False)",
    "each class on a grid": (
        "ff.sweep([0], [np.arange(3000.0)], class_axis=1, thresholds=1001, logits=True)[0].tp"
    ),
    "compare": "ff.compare(y, s, s[::-1], 'roc_auc', cluster=ids)",
    "auto curves": "ff.sweep(y, s, by=ids % 50, thresholds='auto').overall.roc_auc",
    "auto classes": "ff.sweep(y, np.c_[s, s], class_axis=1, logits=True, thresholds='auto', by=y)",
    "rollup": "ff.count(y, y, by={'a': ids, 'b': y}).rollup('a').where(a=[7])",
    "time": (
        "t = ff.Tally.scores(step=timedelta(seconds=1)); at = ids // 7000; t.update(y, s, at=at); "
        "t.relabel(y, 1 - y, s, at=at); t.history().roc_auc"
    ),
    "compare cells": "ff.compare(ids, ids, ids[::-1], 'accuracy')",
    "tally": "ff.Tally.calibration(by='id', max_groups=n).update(y[::9], s[::9], by=ids[::9])",
}


@pytest.mark.parametrize("call", NEEDS_MEMORY.values(), ids=NEEDS_MEMORY)
def test_too_little_memory_is_an_error_and_never_an_abort(call):
    outcomes = run_child(f"""
        from datetime import timedelta
        n = 400_000
        ids, s = np.arange(n) * 7, np.random.default_rng(0).random(n)
        y = ids % 2
        for room in 1, 3, 6, 10, 16, 25, 40, 2000:
            try:
                with room_for(room):
                    {call}
                print("done")
            except MemoryError:
                print("refused")
    """).split()
    assert (outcomes[0], outcomes[-1]) == ("refused", "done")
