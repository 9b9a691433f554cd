"""Bad input is refused, with the argument, the value, the first bad row and the way out."""

import functools
import itertools
import math
import pickle

import fourfold as ff
import numpy as np
import pytest
from checks import cells, refused
from samples import EDGE_ROWS, FLOATS, INTEGERS, LAYOUTS, STRINGS, TEXTS, with_value

on_grid = functools.partial(ff.sweep, thresholds=[0.5])


def by_group(y_true, other, **options):
    return ff.count(y_true, other, by=np.zeros(len(y_true), int), **options)


EVERY_FUNCTION = {
    "count": (ff.count, "y_pred"),
    "count at a threshold": (functools.partial(ff.count, threshold=0.5), "y_pred"),
    "count by group": (by_group, "y_pred"),
    "confusion": (ff.confusion, "y_pred"),
    "sweep": (ff.sweep, "y_score"),
    "sweep on a grid": (on_grid, "y_score"),
}
every_function = pytest.mark.parametrize(
    ("function", "second"), EVERY_FUNCTION.values(), ids=EVERY_FUNCTION
)


@pytest.mark.usefixtures("instruction_set", "threads")
class TestEveryKernel:
    def test_one_bad_row_is_found_wherever_it_is(self):
        for dtype in [*INTEGERS, *FLOATS]:
            good = (np.arange(131) % 2).astype(dtype)
            for row in range(131):
                sides = [good, good]
                sides[row % 2] = with_value(good, row, 2)
                with pytest.raises(ValueError) as caught:
                    ff.count(*sides)
                fault = caught.value.fault
                assert (fault.argument, fault.row) == (["y_true", "y_pred"][row % 2], row)

    def test_no_bit_of_a_label_goes_unread(self):
        for dtype in [*INTEGERS, *FLOATS]:
            size = np.dtype(dtype).itemsize
            good = np.ones(200, dtype)
            for bit in range(8 * size):
                bad = good.copy()
                bad.view(f"u{size}")[77:78] ^= 1 << bit
                if bad[77] != 0:
                    with refused(ValueError, row=77):
                        ff.count(good, bad)
                    with refused(ValueError, row=77):
                        ff.count(with_value(good, 0, 0), bad, pos_label=1)

    def test_the_first_of_many_bad_rows_is_named(self):
        good = np.arange(70_000) % 2.0
        for (function, second), row in itertools.product(EVERY_FUNCTION.values(), EDGE_ROWS):
            # The other side goes bad one row later, and stays bad in every later part.
            first, later = (with_value(good, slice(at, None), np.nan) for at in (row, row + 1))
            with refused(ValueError, "y_true", row=row):
                function(first, later)
            with refused(ValueError, second, row=row):
                function(later, first)

    def test_a_third_label_is_found_when_each_part_holds_only_two(self):
        for row in EDGE_ROWS[2:]:
            sides = np.ones(70_000, int)
            sides[1], sides[row:] = 5, 6
            for function in (ff.count, by_group, ff.sweep, on_grid):
                with refused(ValueError, 1, 5, 6, row=row):
                    function(sides, np.ones_like(sides), pos_label=1)

    def test_nan_and_plus_infinity_are_not_scores(self):
        truth = np.arange(200) % 2 == 0
        for dtype, bad, row in itertools.product(FLOATS, [np.inf, np.nan, -np.nan], [0, 77, 199]):
            scores = with_value(np.zeros(200, dtype), row, bad)
            with refused(ValueError, "y_pred", row=row):
                ff.count(truth, scores, threshold=0.5)
            for function in (ff.sweep, on_grid):
                with refused(ValueError, "y_score", row=row):
                    function(truth, scores)


@pytest.mark.parametrize("count", [2, 4, 7])
def test_the_first_bad_row_is_the_same_on_any_number_of_threads(count, on_threads):
    good = np.arange(300_000) % 2
    with on_threads(count):
        for row in (3, 149_999, 150_000, 299_998):
            with refused(ValueError, "y_pred", 7, row=row):
                ff.count(with_value(good, -1, 9), with_value(good, row, 7))
            with refused(ValueError, "y_pred", 7, row=row):
                ff.confusion(with_value(good, -1, 9), with_value(good, row, 7), labels=[0, 1])


@pytest.mark.parametrize(
    ("bad", "way_out"),
    [(2, "pos_label="), (2, "ff.confusion"), (-1, "pos_label="), (0.7, "threshold=")],
)
def test_only_zero_and_one_need_no_pos_label(bad, way_out):
    with refused(ValueError, "y_pred", bad, way_out, row=3) as caught:
        ff.count([0, 1, 1, 0], [0, 1, 0, bad])
    fault = caught.value.fault
    assert (fault.argument, fault.row, fault.value) == ("y_pred", 3, bad)


def test_an_error_crosses_processes():
    with pytest.raises(ValueError) as caught:
        ff.count([0, 2], [0, 1])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("kind", TEXTS)
class TestText:
    def test_text_needs_a_pos_label(self, kind):
        for words in (["spam", "ham"], ["1", "0"]):
            with refused(ValueError, "y_true", words[0], "pos_label=", row=0):
                ff.count(TEXTS[kind](words), TEXTS[kind](words))

    def test_a_third_label_is_listed_with_the_others(self, kind):
        truth, predicted = ["spam", "ham", "ham"], ["spam", "ham", "Spam"]
        with refused(ValueError, "spam", "ham", "Spam", "ff.confusion", row=2):
            ff.count(TEXTS[kind](truth), TEXTS[kind](predicted), pos_label="spam")

    def test_a_mistyped_pos_label_is_a_third_label(self, kind):
        words = TEXTS[kind](["spam", "ham"])
        with refused(ValueError, "spam", "ham", "Spam"):
            ff.count(words, words, pos_label="Spam")

    def test_text_against_numbers(self, kind):
        words, numbers = TEXTS[kind](["1", "0"]), np.array([1, 0])
        for call in (
            lambda: ff.count(words, numbers, pos_label="1"),
            lambda: ff.count(numbers, words, pos_label=1),
            lambda: ff.count(words, words, pos_label=1),
            lambda: ff.count(numbers, numbers, pos_label="1"),
            lambda: ff.count(numbers, numbers, ignore_label="1"),
            lambda: ff.count(numbers, words, threshold=0.5),
            lambda: ff.count(numbers, numbers, sample_weight=words),
            lambda: ff.confusion(words, numbers),
            lambda: ff.sweep(numbers, words),
            lambda: ff.sweep(words, numbers, pos_label=1),
        ):
            with pytest.raises(TypeError):
                call()


def test_each_side_cannot_have_its_own_negative():
    with refused(ValueError, -1, 0, 1):
        ff.count([1, -1], [1, 0], pos_label=1)
    with refused(ValueError, False, True, 2):
        ff.count([True, False], [True, False], pos_label=2)


def test_numbers_among_text_do_not_become_text():
    for mixed in (["1", 1], [1, "1"], np.array(["1", 1], dtype=object)):
        with pytest.raises(TypeError):
            ff.confusion(mixed, ["1", "1"])


def test_a_fraction_is_not_a_label():
    with refused(ValueError, "y_pred", 0.7, "threshold=", row=1):
        ff.count([1, 1], [1.0, 0.7], pos_label=1)
    with refused(ValueError, "y_pred", 0.7, "threshold=", row=1):
        ff.confusion([1, 1], [1.0, 0.7])
    with refused(ValueError, "y_true", 0.7, row=1):
        ff.sweep([1.0, 0.7], [0, 1])


@pytest.mark.parametrize("bad", [math.inf, -math.inf])
def test_infinity_is_not_a_label(bad):
    with refused(ValueError, "y_true", row=1):
        ff.confusion([1.0, bad], [1, 1])
    with refused(ValueError, "y_true", row=1):
        ff.count([1.0, bad], [1, 1], pos_label=1, missing="drop")


def test_dropping_missing_rows_excuses_nothing_else():
    with refused(ValueError, "y_pred", "inf", row=2):
        ff.count([1, None, 0], [0.5, 0.5, math.inf], threshold=0.5, missing="drop")
    with refused(ValueError, "y_true", 3, row=2):
        ff.count([1, None, 3], [1, 1, 1], missing="drop")


@every_function
@pytest.mark.parametrize("hole", [None, math.nan, np.float32("nan")], ids=repr)
@pytest.mark.parametrize("make", [list, lambda values: np.array(values, object)], ids=["list", "O"])
def test_missing_values(function, second, hole, make):
    whole, holed = make([1, 0, 1, 0]), make([1, 0, hole, 0])
    with refused(ValueError, "y_true", "missing=", row=2):
        function(holed, whole)
    with refused(ValueError, second, "missing=", row=2):
        function(whole, holed)
    kept = function([1, 0, 0], [1, 0, 0])
    assert function(holed, whole, missing="drop") == kept
    assert function(whole, holed, missing="drop") == kept


@pytest.mark.parametrize("hole", [None, np.nan])
def test_missing_text(hole):
    words = ["a", hole, "b"]
    strings = np.array(words, STRINGS(na_object=hole))
    for holed in (words, tuple(words), np.array(words, object), strings):
        with refused(ValueError, "y_pred", row=1):
            ff.count(["a", "a", "a"], holed, pos_label="a")
        assert ff.confusion(holed, ["a", "z", "b"], missing="drop").labels == ("a", "b")


def test_text_that_spells_a_missing_value_is_text():
    words = ["", "NA", "None", "nan"]
    assert ff.confusion(words, np.array(words)).labels == tuple(words)


@every_function
def test_an_ignored_row_is_not_checked(function, second):
    truth, other = [1, 255, 255, 255, 255, 0], [1, 255, math.nan, math.inf, 0.5, 0]
    found = function(
        truth, other, ignore_label=255, sample_weight=[1, -1, math.nan, math.inf, 1, 1]
    )
    assert found == function([1, 0], [1, 0], sample_weight=[1, 1])


def test_the_ignored_label_cannot_be_predicted(threads):
    truth, predicted = np.uint8([1, 255, 1]), np.uint8([1, 255, 255])
    for function in (ff.count, functools.partial(ff.count, pos_label=1), ff.confusion):
        with refused(ValueError, "y_pred", 255, row=2):
            function(truth, predicted, ignore_label=255)
    with refused(ValueError, "y_pred", row=1):
        ff.count([True, True], [True, False], ignore_label=0)


def test_a_score_may_equal_the_ignored_label():
    truth, scores = np.uint8([1, 255]), np.uint8([255, 0])
    assert cells(ff.count(truth, scores, threshold=128, ignore_label=255)) == (1, 0, 0, 0)
    assert ff.sweep(truth, scores, ignore_label=255).thresholds.tolist() == [255]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_are_named_by_position_and_not_by_memory_order(layout, threads):
    good = np.zeros((3, 4), "i4")
    bad = with_value(good, (1, 2), 7)
    for function in (ff.count, functools.partial(ff.confusion, labels=[0]), ff.sweep):
        with refused(ValueError, "y_true", 7, row=(1, 2)):
            function(LAYOUTS[layout](bad), LAYOUTS[layout](good))


@every_function
@pytest.mark.parametrize(
    "bad",
    [
        np.array([1, 0], complex),
        np.array([1, 0], "M8[D]"),
        np.array([1, 0], "m8[s]"),
        np.zeros(2, [("a", "u1")]),
        [{}, {}],
        [object(), object()],
        [[1], [1, 0]],
        {0, 1},
        {0: 1, 1: 0},
        None,
        "10",
    ],
    ids=lambda bad: f"{type(bad).__name__} {getattr(bad, 'dtype', '')}",
)
def test_what_is_not_a_column_of_labels_is_refused(function, second, bad):
    with refused((TypeError, ValueError), second):
        function([1, 0], bad)


@pytest.mark.skipif(np.finfo(np.longdouble).bits == 64, reason="longdouble is float64 here")
def test_longdouble_is_refused():
    with refused(TypeError, "y_score"):
        ff.sweep([1, 0], np.array([1, 0], np.longdouble))


@every_function
def test_missing_takes_two_values(function, second):
    with refused(ValueError, "missing", "skip", "raise", "drop"):
        function([1], [1], missing="skip")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ValueError, {"threshold": math.nan}),
        (TypeError, {"threshold": "0.5"}),
        (TypeError, {"threshold": [0.5, 0.6]}),
        (ValueError, {"pos_label": math.nan}),
        (ValueError, {"pos_label": 0.5}),
        (TypeError, {"pos_label": [1]}),
        (ValueError, {"ignore_label": math.nan}),
        (ValueError, {"ignore_label": 1, "pos_label": True}),
    ],
    ids=str,
)
def test_bad_options_are_named(kind, options):
    with refused(kind, *options):
        ff.count([1, 1], [1, 1], **options)
