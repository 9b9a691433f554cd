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
