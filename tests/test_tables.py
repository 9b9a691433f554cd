"""`CountsTable`: one row a group (`by=`) or a column (`axis=0`)."""

import datetime
import functools
import itertools
import math

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import (
    CELLS,
    assert_averages,
    assert_metric_arrays,
    assert_table,
    cell_rows,
    cells,
    close,
    refused,
)
from samples import LAYOUTS, NUMBERS, TEXTS, WORDS


@functools.cache
def grouped(n, groups):
    truth, predicted = samples.labels(n)
    by = np.random.default_rng(n).integers(0, groups, n)
    return truth, predicted, by, reference.count_by(truth.tolist(), predicted.tolist(), by.tolist())


@functools.cache
def multilabel(shape):
    truth, predicted = samples.labels(shape)
    rows = reference.count_columns(truth.tolist(), predicted.tolist())
    return truth, predicted, dict(enumerate(rows))


def test_groups_of_every_length(instruction_set, threads):
    for n in [*samples.SHORT_LENGTHS, 4095, 4096, 4097, 16385, 65537]:
        truth, predicted, by, expected = grouped(n, 4)
        assert_table(ff.count(truth == 1, predicted, by=by), expected)


@pytest.mark.parametrize("groups", [1, 255, 257, 3000])
def test_any_number_of_groups(groups, threads):
    truth, predicted, by, expected = grouped(10_000, groups)
    assert_table(ff.count(truth, predicted, by=by), expected)
    far_apart = {key * 2**40 - 2**50: row for key, row in expected.items()}
    assert_table(ff.count(truth, predicted, by=by * 2**40 - 2**50), far_apart)


def test_keys_of_every_type(threads):
    for dtype in [*NUMBERS, object]:
        truth, predicted, by, expected = grouped(300, 2 if dtype == "?" else 9)
        assert_table(ff.count(truth, predicted, by=by.astype(dtype)), expected)
    truth, predicted, by, _ = grouped(300, len(WORDS))
    expected = reference.count_by(truth.tolist(), predicted.tolist(), samples.named(by))
    for make in TEXTS.values():
        assert_table(ff.count(truth, predicted, by=make(samples.named(by))), expected)


def test_keys_may_be_fractions_or_dates():
    rows = [(0, 1, 0, 0), (1, 0, 1, 0)]
    days = [datetime.date(2024, 3, 1), datetime.date(2023, 12, 31), datetime.date(2024, 3, 1)]
    for keys, by in [([0.5, -0.25, 0.5], None), (days, None), (days, np.array(days, "M8[D]"))]:
        t = ff.count([1, 0, 1], [1, 1, 0], by=keys if by is None else by)
        assert_table(t, dict(zip(sorted(set(keys)), rows, strict=True)))
        assert cells(t[keys[0]]) == rows[1]
        assert ff.from_json(t.to_json()).labels == t.labels


def test_groups_with_every_option(threads):
    truth, scores = samples.scored(5000, levels=8)
    rng = np.random.default_rng(0)
    words = np.where(rng.random(5000) < 0.1, "?", np.where(truth, "fraud", "ok"))
    scores = np.where(rng.random(5000) < 0.1, np.nan, scores)
    by = [[None, "north", "south", "east"][code] for code in rng.integers(0, 4, 5000)]
    weights = samples.eighths(5000).tolist()
    options = {
        "pos_label": "fraud",
        "threshold": 0.25,
        "ignore_label": "?",
        "sample_weight": weights,
    }
    expected = reference.count_by(words.tolist(), scores.tolist(), by, **options)
    assert_table(ff.count(words, scores, by=by, missing="drop", **options), expected)


@pytest.mark.parametrize(
    "by",
    [["a", None, "a"], [1.0, math.nan, 1.0], np.array(["2024", "NaT", "2024"], "M8[D]")],
    ids=str,
)
def test_a_missing_key_is_a_missing_value(by):
    with refused(ValueError, "by", row=1):
        ff.count([1, 1, 0], [1, 1, 0], by=by)
    assert cell_rows(ff.count([1, 1, 0], [1, 1, 0], by=by, missing="drop")) == [(1, 0, 0, 1)]


def test_the_ignored_label_is_an_ordinary_key():
    t = ff.count([1, 255, 0], [1, 1, 1], by=[255, 255, 255], ignore_label=255)
    assert_table(t, {255: (1, 1, 0, 0)})


def test_groups_and_columns_share_one_negative_label():
    with refused(ValueError, "ham", "Ham"):
        ff.count(["ham", "Ham"], ["spam", "spam"], pos_label="spam", by=[1, 2])
    with refused(ValueError, "ham", "Ham"):
        ff.count([["ham", "Ham"]], [["spam", "spam"]], pos_label="spam", axis=0)


SHAPES = [(1, 1), (1, 70), (70, 1), (257, 3), (300, 63), (300, 64), (300, 65), (3, 4100), (9000, 2)]


def test_columns_of_every_shape(instruction_set, threads):
    for shape, dtype, order in itertools.product(SHAPES, ["?", "i8", "f4"], "CF"):
        truth, predicted, expected = multilabel(shape)
        sides = truth.astype(dtype, order), predicted.astype(dtype, order)
        assert_table(ff.count(*sides, axis=0), expected)


def test_columns_in_every_pair_of_layouts():
    truth, predicted, expected = multilabel((19, 19))
    for first, second in itertools.product(LAYOUTS.values(), repeat=2):
        assert_table(ff.count(first(truth == 1), second(predicted), axis=0), expected)


def test_long_columns_do_not_wrap_a_narrow_counter(instruction_set):
    ones = np.ones((70_000, 64), bool)
    assert cell_rows(ff.count(ones, ones, axis=0)) == [(70_000, 0, 0, 0)] * 64


def test_columns_with_every_option(threads):
    truth, scores = (side.reshape(900, 5) for side in samples.scored(4500, levels=8))
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(truth.shape) < 0.1, -100, np.where(truth, 4, 2))
    scores = np.where(rng.random(truth.shape) < 0.1, np.nan, scores)
    for weights in (None, samples.eighths(900).tolist()):
        options = {
            "pos_label": 4,
            "threshold": 0.25,
            "ignore_label": -100,
            "sample_weight": weights,
        }
        expected = reference.count_columns(truth.tolist(), scores.tolist(), **options)
        assert cell_rows(ff.count(truth, scores, axis=0, missing="drop", **options)) == expected


def test_one_weight_for_each_cell_of_the_columns():
    t = ff.count([[1, 0], [1, 1]], [[1, 1], [0, 1]], axis=0, sample_weight=[[1, 2], [4, 8]])
    assert cell_rows(t) == [(1, 0, 4, 0), (8, 2, 0, 0)]


def test_columns_without_rows_are_kept():
    assert cell_rows(ff.count(np.empty((0, 3)), np.empty((0, 3)), axis=0)) == [(0, 0, 0, 0)] * 3
    t = ff.count([[1, 9]], [[1, 1]], axis=0, ignore_label=9)
    assert cell_rows(t) == [(1, 0, 0, 0), (0, 0, 0, 0)]


def test_a_bad_value_in_a_column_is_named_by_row_and_column(threads):
    for order in "CF":
        with refused(ValueError, "y_pred", 7, row=(1, 2)):
            ff.count(
                np.ones((3, 3), int, order),
                np.array([[1, 1, 1], [1, 1, 7], [1, 1, 1]], order=order),
                axis=0,
            )


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 2), {"axis": 1}),
        ((2, 2), {"axis": -1}),
        ((2,), {"axis": 0}),
        ((2, 2, 2), {"axis": 0}),
    ],
    ids=str,
)
def test_axis_is_zero_on_two_dimensions(shape, options):
    with refused(ValueError, *options):
        ff.count(np.ones(shape), np.ones(shape), **options)


def test_every_metric_and_average():
    for n, groups in [(3, 2), (12, 4), (13, 4), (40, 20), (60, 3), (500, 4)]:
        truth, predicted, by, expected = grouped(n, groups)
        t, rows = ff.count(truth, predicted, by=by), list(expected.values())
        assert_metric_arrays(t, rows)
        assert_averages(t, rows)
        assert t.total.tolist() == [sum(row) for row in rows]
        assert all(map(close, t.fbeta(2), (reference.fbeta(row, 2) for row in rows)))
        assert [cells(t[key]) for key in expected] == rows
        assert {type(cell) for key in expected for cell in cells(t[key])} == {int}


def test_an_unknown_group_is_a_key_error():
    with refused(KeyError, "west"):
        ff.count([1], [1], by=["north"])["west"]


def test_to_dict_starts_with_the_labels():
    t = ff.count([1, 0, 1], [1, 1, 0], by=["b", "a", "b"])
    columns = t.to_dict()
    assert list(columns) == ["label", *t["a"].to_dict()]
    assert list(columns["label"]) == ["a", "b"]
    for name in (*CELLS, "f1"):
        assert list(columns[name]) == getattr(t, name).tolist()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_to_dict_makes_a_data_frame(library):
    t = ff.count([1, 0, 1], [1, 1, 0], by=["b", "a", "b"])
    frame = pytest.importorskip(library).DataFrame(t.to_dict())
    assert frame["label"].to_list() == ["a", "b"]
    assert frame["precision"].to_list() == [0, 1]


def test_print_shows_each_group():
    text = str(ff.count([1, 0], [1, 1], by=["north", "south"]))
    assert all(word in text for word in ("north", "south", "precision", "specificity"))


def test_groups_add_across_different_labels():
    both = ff.count([1, 0], [1, 1], by=["c", "b"]) + ff.count([1, 0], [0, 0], by=["c", "a"])
    assert_table(both, {"a": (0, 0, 0, 1), "b": (0, 1, 0, 0), "c": (1, 0, 1, 0)})


def test_classes_add_only_across_equal_labels():
    first, second = ff.confusion([0, 1], [0, 0]), ff.confusion([1, 2], [1, 2])
    assert first.per_class + first.per_class == (first + first).per_class
    stored = ff.from_json(second.per_class.to_json())
    for other in (second.per_class, stored):
        with refused(ValueError, "Confusion"):
            first.per_class + other
    with pytest.raises(ValueError):
        ff.count([1], [1], by=[7]) + first.per_class


def test_columns_add_only_across_equal_labels():
    with pytest.raises(ValueError):
        ff.count([[1, 1]], [[1, 1]], axis=0) + ff.count([[1, 1, 1]], [[1, 1, 1]], axis=0)
