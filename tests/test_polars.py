"""Polars columns and frames."""

import datetime
import uuid

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_confusion, assert_table, cells, refused
from columns import NAMES, assert_column_works

pl = pytest.importorskip("polars")


@pytest.mark.parametrize(
    ("dtype", "kind"),
    [
        (pl.Boolean, "bool"),
        *((dtype, "number") for dtype in (pl.Int8, pl.UInt32, pl.Int64, pl.Float32, pl.Float64)),
        (pl.String, "text"),
        (pl.Categorical, "text"),
        (pl.Enum(["unused", *NAMES["text"]]), "text"),
    ],
    ids=str,
)
def test_every_type_of_column(dtype, kind, threads):
    def series(values):
        return pl.Series(values, dtype=dtype, strict=False)

    def in_sliced_chunks(values):
        parts = [series(values[:3] + values[:70]), series(values[70:] + values[:5])]
        return pl.concat(parts, rechunk=False).slice(3, len(values))

    assert_column_works(series, kind, nullable=True)
    assert_column_works(in_sliced_chunks, kind, nullable=True)


def test_text_of_every_size(threads):
    truth, predicted = (samples.named(side) for side in samples.labels(17_000, len(samples.WORDS)))
    found = reference.pairs(truth, predicted)
    assert_confusion(ff.confusion(pl.Series(truth), pl.Series(predicted)), found)
    assert_confusion(ff.confusion(pl.Series(truth, dtype=pl.Categorical), predicted), found)


def test_null_and_nan_are_both_missing():
    scores = pl.Series([0.9, float("nan"), None, 0.1])
    with refused(ValueError, "y_score", row=1):
        ff.sweep([1, 1, 1, 0], scores)
    assert ff.sweep([1, 1, 1, 0], scores, missing="drop") == ff.sweep([1, 0], [0.9, 0.1])


def test_a_column_of_nothing_but_nulls():
    with refused(ValueError, "y_pred", row=0):
        ff.count([1, 0], pl.Series([None, None]))
    assert ff.count([1, 0], pl.Series([None, None]), missing="drop").total == 0


def test_an_enum_gives_its_order_to_the_labels_that_occur():
    heat = pl.Series(["hot", "warm"], dtype=pl.Enum(["cold", "warm", "hot"]))
    assert ff.confusion(heat, heat).labels == ("warm", "hot")
    assert ff.count([1, 0], [1, 1], by=heat).labels == ("warm", "hot")


def test_dates_as_groups():
    days = [datetime.date(2024, 3, 1), datetime.date(2023, 12, 31)]
    t = ff.count([1, 0], [1, 1], by=pl.Series(days))
    assert_table(t, {days[1]: (0, 1, 0, 0), days[0]: (1, 0, 0, 0)})


def test_the_columns_of_frames_are_the_labels():
    truth = pl.DataFrame({"sport": [1, 0], "news": [True, True]})
    predicted = pl.DataFrame({"sport": [1.0, 1.0], "news": [0, None]})
    t = ff.count(truth, predicted, axis=0, missing="drop")
    assert_table(t, {"sport": (1, 1, 0, 0), "news": (0, 0, 1, 0)})
    assert cells(ff.count(truth, predicted, missing="drop")) == (1, 1, 1, 0)
    with refused(ValueError, "columns"):
        ff.count(truth, truth.select("news", "sport"), axis=0)


def test_a_lazy_frame_is_refused():
    with refused((TypeError, ValueError), "y_pred"):
        ff.count([1], pl.LazyFrame({"a": [1]}))


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Boolean, pl.Float32, pl.Float64], ids=str)
@pytest.mark.parametrize("nest", [pl.List, lambda inner: pl.Array(inner, 2)], ids=["List", "Array"])
def test_a_null_row_of_a_nested_column_is_missing(nest, dtype):
    rows = pl.Series([[1, 1], None, [1, 0], [None, 0]]).cast(nest(dtype))
    for holed, row, expected in (rows[:3], (1, 0), (3, 0, 1, 0)), (rows[1:], (0, 0), (1, 0, 2, 0)):
        ones = np.ones((3, 2), int)
        with refused(ValueError, "y_pred", "missing", row=row):
            ff.count(ones, holed)
        assert cells(ff.count(ones, holed, missing="drop")) == expected
        assert cells(ff.count(ones, holed, threshold=0.5, missing="drop")) == expected


def test_values_under_a_null_row_are_not_counted():
    frame = pl.DataFrame({"rows": pl.Series([[1, 0], [1, 1]], dtype=pl.Array(pl.Int8, 2))})
    rows = frame.select(pl.when(pl.Series([True, False])).then("rows")).to_series()
    assert cells(ff.count(rows, np.ones((2, 2)), missing="drop")) == (1, 1, 0, 0)
    assert ff.count(rows[1:], np.ones((1, 2)), missing="drop").total == 0


def test_a_null_at_any_depth_is_missing():
    rows = pl.Series([[[1, 0], None], [[1, 1], [0, 0]]]).cast(pl.Array(pl.Int8, (2, 2)))
    with refused(ValueError, "y_true", "missing", row=(0, 1, 0)):
        ff.count(rows, np.ones((2, 2, 2)))
    assert cells(ff.count(rows, np.ones((2, 2, 2)), missing="drop")) == (3, 3, 0, 0)


def test_a_column_of_objects():
    low, high = uuid.UUID(int=1), uuid.UUID(int=2)
    ids = pl.Series([high, None, low], dtype=pl.Object)
    m = ff.confusion(ids, [high] * 3, missing="drop")
    assert (m.labels, m.matrix.tolist()) == ((low, high), [[0, 1], [0, 1]])
    assert ff.confusion(ids.to_frame(), ids, missing="drop").accuracy == 1


def test_an_enum_in_a_frame_keeps_its_order():
    heat = pl.DataFrame({"heat": pl.Series(["hot", "warm"], dtype=pl.Enum(["warm", "hot"]))})
    assert ff.confusion(heat, heat).labels == ("warm", "hot")


def test_a_categorical_declares_no_order():
    words = pl.Series(["b", "a"], dtype=pl.Categorical)
    assert ff.confusion(words, words).labels == ("a", "b")
