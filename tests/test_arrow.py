"""PyArrow arrays: bit-packed booleans, nulls, offsets, chunks, text and dictionaries."""

import datetime as dt
import functools
import gc
import itertools
from decimal import Decimal

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_confusion, assert_curve, assert_table, cell_rows, cells, refused
from columns import assert_column_works, needs, with_holes

pa = pytest.importorskip("pyarrow")

TEXT_TYPES = [
    pa.string(),
    pa.large_string(),
    *([pa.string_view()] if hasattr(pa, "string_view") else []),
    pa.binary(),
    pa.dictionary(pa.int8(), pa.string()),
    pa.dictionary(pa.uint32(), pa.large_string()),
]
TYPES = [
    (pa.bool_(), "bool"),
    *((pa.from_numpy_dtype(np.dtype(dtype)), "number") for dtype in samples.NUMBERS[1:]),
    (pa.dictionary(pa.int16(), pa.int64()), "number"),
    *((text, "text") for text in TEXT_TYPES),
]


def array(values, type):
    """Older versions build these two types only by way of another."""
    if type == pa.float16():
        return pa.array(np.array(values, float).astype(np.float16), from_pandas=True)
    if pa.types.is_dictionary(type):
        return pa.array(values, type.value_type).dictionary_encode().cast(type)
    return pa.array(values, type)


def chunked(values, type, cuts):
    """Chunks that each start at an offset into their buffers, and have their own dictionary."""
    edges = itertools.pairwise([0, *cuts, len(values)])
    padding = values[-3:]
    chunks = [array(padding + values[start:end], type)[len(padding) :] for start, end in edges]
    return pa.chunked_array(chunks, type)


@pytest.mark.parametrize(("type", "kind"), TYPES, ids=[str(type) for type, _ in TYPES])
def test_every_type_of_array(type, kind):
    cuts = itertools.cycle([[0, 1, 64, 64, 200], [13, 299, 300], [150]])
    assert_column_works(lambda values: array(values, type), kind, nullable=True)
    assert_column_works(lambda values: chunked(values, type, next(cuts)), kind, nullable=True)


@functools.cache
def bit_slices(holes):
    truth, predicted = ((side == 1).tolist() for side in samples.labels(4300))
    if holes:
        truth, predicted = with_holes(truth, 2), with_holes(predicted, 5)
    left, right = pa.array(truth), pa.array(predicted)
    spans = [(n % 9, n % 67, n) for n in [*samples.SHORT_LENGTHS, 4095, 4096, 4097]]
    spans += [(first, second, 200) for first in range(9) for second in (0, 3, 8, 64)]
    return [
        (left[a : a + n], right[b : b + n], reference.count(truth[a : a + n], predicted[b : b + n]))
        for a, b, n in spans
    ]


@pytest.mark.parametrize("holes", [False, True], ids=["whole", "with nulls"])
def test_bits_at_every_offset_and_length(holes, instruction_set, threads):
    for truth, predicted, expected in bit_slices(holes):
        found = ff.count(truth, predicted, missing="drop" if holes else "raise")
        assert cells(found) == expected, (truth.offset, predicted.offset, len(truth))


def test_four_columns_whose_chunks_do_not_line_up(threads):
    n, rng = 20_000, np.random.default_rng(0)
    truth, scores = (with_holes(side.tolist(), 3) for side in samples.scored(n, levels=8))
    weights = with_holes(samples.eighths(n).tolist(), 4)
    groups = with_holes(samples.named(rng.integers(0, len(samples.WORDS), n)), 5)
    y, s, w, by = (
        chunked(values, type, sorted(rng.integers(0, n, 9).tolist()))
        for values, type in [
            (truth, pa.bool_()),
            (scores, pa.float32()),
            (weights, pa.float64()),
            (groups, pa.dictionary(pa.int32(), pa.string())),
        ]
    )
    options = {"sample_weight": w, "missing": "drop"}
    expected = reference.count_by(truth, scores, groups, threshold=0.25, sample_weight=weights)
    assert_table(ff.count(y, s, threshold=0.25, by=by, **options), expected)
    curve = reference.exact_curve(reference.pairs(truth, scores, weights))
    assert_curve(ff.sweep(y, s, **options), curve)


def test_every_pair_of_text_types(threads):
    truth, predicted = (samples.named(side) for side in samples.labels(600, len(samples.WORDS)))
    found = reference.pairs(truth, predicted)
    for left, right in itertools.product(TEXT_TYPES, repeat=2):
        m = ff.confusion(chunked(truth, left, [77, 400]), chunked(predicted, right, [300]))
        assert_confusion(m, found)


def test_a_bad_row_is_numbered_across_chunks(threads):
    for row in (0, 4999, 5000, 16_384, 19_999):
        values = [1] * row + [7] * (20_000 - row)
        with refused(ValueError, "y_pred", 7, row=row):
            ff.count(np.ones(20_000, bool), chunked(values, pa.int8(), [0, 5000, 5000, 17_000]))


def test_what_lies_under_a_null_is_not_read():
    truth = pa.array(np.array([1, 99, 255]), mask=np.array([False, True, True]))
    assert ff.count(truth, [1, 1, 1], missing="drop").total == 1
    assert ff.confusion(truth, [1, 5, 6], missing="drop").labels == (1,)
    with refused(ValueError, "y_true", row=0):
        ff.count(truth[2:], [1], ignore_label=255)
    codes = pa.array(np.int8([0, 99]), mask=np.array([False, True]))
    words = pa.DictionaryArray.from_arrays(codes, ["a"])
    assert ff.confusion(words, words, missing="drop").total == 1


def test_a_dictionary_may_hold_repeats_nulls_and_unused_values():
    values = pa.array(["cut off", "a", "unused", None, "b", "a"])[1:]
    words = pa.DictionaryArray.from_arrays([0, 4, 2, 3], values)
    with refused(ValueError, "y_true", row=2):
        ff.confusion(words, ["a"] * 4)
    assert_confusion(ff.confusion(words, ["a"] * 4, missing="drop"), {("a", "a"): 2, ("b", "a"): 1})
    assert cells(ff.count(words, ["a"] * 4, pos_label="a", missing="drop")) == (2, 1, 0, 0)


def test_an_ordered_dictionary_gives_its_order():
    heat = pa.DictionaryArray.from_arrays([2, 1, 0], ["cold", "warm", "hot"], ordered=True)
    assert ff.confusion(heat, heat).labels == ("cold", "warm", "hot")


def test_a_code_outside_its_dictionary_is_refused():
    for code in (2, 100, -1):
        words = pa.DictionaryArray.from_arrays(
            pa.array([0, code], pa.int8()), ["a", "b"], safe=False
        )
        with pytest.raises((TypeError, ValueError)):
            ff.confusion(words, ["a", "a"])


def test_an_unaligned_buffer():
    data = pa.py_buffer(b"x" + np.int64([1, 0, 1]).tobytes())[1:]
    truth = pa.Array.from_buffers(pa.int64(), 3, [None, data])
    assert cells(ff.count(truth, [1, 0, 0])) == (1, 0, 1, 1)


def test_arrays_without_rows():
    for type in (pa.bool_(), pa.int64(), pa.null(), *TEXT_TYPES):
        for empty in (array([], type), pa.chunked_array([], type)):
            assert ff.count(empty, empty).total == ff.confusion(empty, empty).total == 0


def test_anything_that_exports_an_arrow_stream_or_array():
    needs(pa, (16, 0), "export of a chunked array")

    class Stream:
        def __init__(self, values):
            self.__arrow_c_stream__ = pa.chunked_array([values]).__arrow_c_stream__

    class Array:
        def __init__(self, values):
            self.__arrow_c_array__ = pa.array(values).__arrow_c_array__

    assert_column_works(Stream, "text", nullable=True)
    assert_column_works(Array, "number", nullable=True)


def test_the_columns_of_tables_are_the_labels():
    truth = pa.table({"sport": [1, 0], "news": [True, True]})
    t = ff.count(truth, pa.table({"sport": [1, 1], "news": [0, 1]}), axis=0)
    assert t.labels == ("sport", "news")
    assert cell_rows(t) == [(1, 1, 0, 0), (1, 0, 1, 0)]


@pytest.mark.parametrize(
    "bad",
    [
        pa.array([1, 0], pa.timestamp("s")),
        pa.array([[1, 1], [0]]),
        pa.array([{"a": 1, "b": 1}] * 2),
    ],
    ids=lambda bad: str(bad.type),
)
def test_other_types_are_not_read_as_their_storage(bad):
    with refused((TypeError, ValueError), "y_pred"):
        ff.count([1, 0], bad)


def test_buffers_are_given_back_after_a_count_and_after_an_error():
    gc.collect()
    before = pa.total_allocated_bytes()
    words = pa.chunked_array([["a", "b"] * 500, ["c"]])
    assert pa.total_allocated_bytes() > before
    assert ff.confusion(words, words).total == 1001
    with pytest.raises(ValueError):
        ff.count(words, words, pos_label="a")
    del words
    gc.collect()
    assert pa.total_allocated_bytes() == before


def test_chunks_keep_their_own_dictionaries_and_may_share_one(threads):
    shared, other = pa.array(["warm", "cold", "hot"]), pa.array(["hot", "warm", "cold"])
    chunks = [
        pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), values, ordered=True)
        for indices, values in [([0, 1], shared), ([2], shared), ([0, 1], other), ([0], shared)]
    ]
    column = pa.chunked_array(chunks)
    m = ff.confusion(column, column.to_pylist())
    assert (m.labels, m.matrix.diagonal().tolist()) == (("warm", "cold", "hot"), [3, 1, 2])


@pytest.mark.parametrize("type", [pa.int8(), pa.bool_(), pa.float32()], ids=str)
@pytest.mark.parametrize(
    "nest",
    [pa.list_, pa.large_list, lambda type: pa.list_(type, 2)],
    ids=["list", "large", "fixed"],
)
def test_a_null_row_of_a_nested_column_is_missing(nest, type):
    yes, no = (True, False) if type == pa.bool_() else (1, 0)
    rows = pa.array([[no, no], None, [yes, no], [None, yes]], nest(type))[1:]
    for holed in rows, pa.chunked_array([rows[:1], rows[1:]]):
        with refused(ValueError, "y_pred", "missing", row=(0, 0)):
            ff.count(np.ones((3, 2)), holed)
        for options in {}, {"threshold": 0.5}:
            assert cells(ff.count(np.ones((3, 2)), holed, missing="drop", **options)) == (
                2,
                0,
                1,
                0,
            )


def test_rows_of_a_fixed_size_keep_it_when_all_are_null():
    rows = pa.array([None] * 3, pa.list_(pa.int8(), 2))
    assert ff.count(rows, np.ones((3, 2)), missing="drop").total == 0


def test_bool8():
    needs(pa, (18, 0), "bool8")

    def make(values):
        # Any byte but zero is true.
        stored = pa.array([None if value is None else -7 * value for value in values], pa.int8())
        return pa.ExtensionArray.from_storage(pa.bool8(), stored)

    assert_column_works(make, "bool", True)
    assert repr(ff.confusion(make([0, 1]), make([1, 1])).labels) == "(False, True)"


@pytest.mark.parametrize(
    "entries",
    [
        [dt.date(2024, 3, 1), dt.date(2023, 1, 1), dt.date(2025, 1, 1)],
        [dt.datetime(2024, 1, day, tzinfo=dt.UTC) for day in (2, 1, 3)],
        [dt.timedelta(2), dt.timedelta(1), dt.timedelta(3)],
        [dt.time(2), dt.time(1), dt.time(3)],
        [Decimal(2), Decimal(1), Decimal(3)],
    ],
    ids=lambda entries: type(entries[0]).__name__,
)
def test_an_ordered_dictionary_of_any_type_gives_its_order(entries):
    codes = pa.array([2, 1, None, 0], pa.int8())
    column = pa.DictionaryArray.from_arrays(codes, pa.array(entries), ordered=True)
    for keys in column, pa.chunked_array([column[:1], column[1:]]), pa.table({"key": column}):
        assert ff.confusion(keys, keys, missing="drop").labels == tuple(entries)
        assert ff.count([1] * 4, [1] * 4, by=keys, missing="drop").labels == tuple(entries)
