"""`confusion` and `Confusion` against the reference."""

import enum
import functools
import itertools
import math

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import (
    as_text,
    assert_averages,
    assert_confusion,
    assert_metric_arrays,
    assert_metrics,
    assert_table,
    cells,
    refused,
)
from samples import FLOATS, INTEGERS, LENGTHS, NUMBERS, TEXTS, WORDS


@functools.cache
def labelled(n, classes):
    truth, predicted = samples.labels(n, classes)
    return truth, predicted, reference.pairs(truth.tolist(), predicted.tolist())


def occupied(m):
    """{(truth, prediction): count}, without building the dense matrix."""
    right = [(label, label, tp) for label, tp in zip(m.labels, m.per_class.tp, strict=True) if tp]
    return {as_text(pair): n for *pair, n in right + m.most_confused(10**9)}


@pytest.mark.usefixtures("instruction_set", "threads")
class TestEveryKernel:
    def test_every_length(self):
        for n, dtype in itertools.product(LENGTHS, ["u1", "i4", "i8", "f8"]):
            truth, predicted, found = labelled(n, 5)
            assert_confusion(ff.confusion(truth.astype(dtype), predicted.astype(dtype)), found)

    def test_every_pair_of_types(self):
        for left, right in itertools.product(NUMBERS, NUMBERS):
            truth, predicted, found = labelled(4097, 2 if "?" in (left, right) else 5)
            assert_confusion(ff.confusion(truth.astype(left), predicted.astype(right)), found)

    def test_labels_at_the_ends_of_each_type(self):
        truth, predicted, _ = labelled(300, 5)
        for dtype in [*INTEGERS, *FLOATS]:
            ends = np.iinfo(dtype) if dtype in INTEGERS else None
            low, high = (ends.min, ends.max) if ends else (-2048, 2048)
            for names in (
                [low, low + 1, 5, high - 1, high],
                range(low, low + 5),
                range(high - 4, high + 1),
            ):
                sides = [np.array(names, dtype)[side] for side in (truth, predicted)]
                found = reference.pairs(*(side.tolist() for side in sides))
                assert_confusion(ff.confusion(*sides), found)

    def test_a_label_far_from_the_rest_may_come_at_any_row(self):
        truth, predicted, found = labelled(65537, 5)
        for row, far in zip(samples.EDGE_ROWS, itertools.cycle([-1, 5, 256, 2**32 + 1, -(2**63)])):
            expected = {**found, (truth[row].item(), far): 1}
            expected[truth[row], predicted[row]] -= 1
            assert_confusion(ff.confusion(truth, samples.with_value(predicted, row, far)), expected)

    def test_long_runs_of_one_cell(self):
        for dtype in ("u1", "i8"):
            ordered = np.repeat(np.array([2, 0, 1], dtype), [140_000, 70_000, 1])
            found = {(0, 0): 70_000, (1, 1): 1, (2, 2): 140_000}
            assert_confusion(ff.confusion(ordered, ordered), found)


@pytest.mark.parametrize("classes", [1, 3, 16, 17, 64, 65, 255, 256, 257, 1000, 1025, 5000])
def test_any_number_of_classes(classes, threads):
    truth, predicted, found = labelled(10_000, classes)
    for scale, shift in [(1, 0), (-1, 2), (2**32, -(2**40))]:
        expected = {(t * scale + shift, p * scale + shift): n for (t, p), n in found.items()}
        m = ff.confusion(truth * scale + shift, predicted * scale + shift)
        assert m.labels == tuple(reference.labels_of(expected))
        assert occupied(m) == expected


def test_classes_that_keep_appearing(threads):
    truth = np.arange(70_000) // 20
    predicted = samples.with_value(truth, slice(None, None, 7), 3)
    found = reference.pairs(truth.tolist(), predicted.tolist())
    assert occupied(ff.confusion(truth, predicted)) == found


@pytest.mark.parametrize("left", TEXTS)
def test_every_pair_of_text_types(left, threads):
    truth, predicted = (samples.named(side) for side in samples.labels(500, len(WORDS)))
    found = reference.pairs(truth, predicted)
    for right in TEXTS:
        m = ff.confusion(TEXTS[left](truth), TEXTS[right](predicted))
        assert_confusion(m, found)
        assert {type(label) for label in m.labels} == {bytes if left == "S" else str}


@pytest.mark.parametrize("kind", ["U", "S", "StringDType", "fresh objects", "list"])
def test_many_text_classes(kind, threads):
    words = [f"class {number}" for number in range(2000)]
    truth, predicted = (samples.named(side, words) for side in samples.labels(17_000, 2000))
    m = ff.confusion(TEXTS[kind](truth), TEXTS[kind](predicted))
    assert occupied(m) == reference.pairs(truth, predicted)


def test_a_nul_inside_text_is_part_of_it():
    for make in TEXTS.values():
        words = make(["a\0b", "a\0c", "a"])
        assert as_text(ff.confusion(words, words).labels) == ("a", "a\0b", "a\0c")
    assert ff.confusion(["a\0"], ["a"]).labels == ("a", "a\0")


def test_labels_are_plain_python_values():
    for dtype, plain in [("?", bool), ("u1", int), ("i8", int)]:
        m = ff.confusion(np.array([0, 1], dtype), np.array([1, 1], dtype))
        assert [type(label) for label in m.labels] == [plain, plain]


def test_numbers_match_by_value_across_types():
    m = ff.confusion(np.array([2**63, 2**53 + 1, 5], "u8"), np.array([-(2**63), 2**53, 5], "f8"))
    assert occupied(m) == {(2**63, -(2**63)): 1, (2**53 + 1, 2**53): 1, (5, 5): 1}
    m = ff.confusion(np.array([2**64 - 1], "u8"), np.array([-1], "i8"))
    assert m.labels == (-1, 2**64 - 1)
    assert ff.confusion([2**63 + 1, -1], [2**63, -1]).labels == (-1, 2**63, 2**63 + 1)
    assert ff.confusion([-0.0], [0.0]).accuracy == 1


def test_members_of_an_integer_enum_are_their_numbers():
    level = enum.IntEnum("level", ["low", "high"])
    m = ff.confusion([level.low, level.high], [2, 2])
    assert_confusion(m, {(1, 2): 1, (2, 2): 1})


@pytest.mark.parametrize("weighted", [False, True])
def test_every_metric_and_average(weighted):
    # Few rows, so that classes are often never true, never predicted or never right.
    for seed, (n, classes) in itertools.product(range(8), [(1, 2), (4, 3), (9, 5), (200, 4)]):
        truth, predicted = (side.tolist() for side in samples.labels(n, classes, seed))
        weights = samples.eighths(n, seed).tolist() if weighted else None
        labels = list(range(classes))
        found = reference.pairs(truth, predicted, weights)
        rows = {label: reference.against_the_rest(found, label) for label in labels}
        m = ff.confusion(truth, predicted, labels=labels, sample_weight=weights)
        assert_confusion(m, found, labels)
        assert_table(m.per_class, rows)
        assert [cells(m[label]) for label in labels] == list(rows.values())
        assert_metric_arrays(m.per_class, list(rows.values()))
        assert_averages(m, list(rows.values()))
        assert_metrics(m, reference.overall(found))


def test_metrics_of_huge_counts():
    truth, predicted, found = labelled(200, 4)
    m = ff.confusion(truth, predicted)
    for _ in range(45):
        m += m
    assert m.total == 200 * 2**45
    assert_metrics(m, reference.overall(found))
    assert_averages(m, [reference.against_the_rest(found, label) for label in range(4)])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_metrics_of_weights_of_any_scale(scale):
    truth, predicted, found = labelled(200, 4)
    m = ff.confusion(truth, predicted, sample_weight=np.full(200, scale))
    assert_metrics(m, reference.overall(found))
    assert_averages(m, [reference.against_the_rest(found, label) for label in range(4)])


def test_no_rows_give_nan_and_still_print():
    for m in (ff.confusion([], []), ff.confusion([], [], labels=["a", "b"])):
        values = [m.accuracy, m.balanced_accuracy, m.mcc, m.kappa, m.macro.f1, m.weighted.f1]
        assert all(map(math.isnan, values))
        assert (m.total, m.most_confused(3)) == (0, [])
        assert str(m)


def test_ignored_missing_and_weighted_rows(threads):
    truth, predicted = samples.labels(5000, classes=6)
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(5000) < 0.2, -100, truth)
    predicted = np.where(truth == -100, 77, np.where(rng.random(5000) < 0.1, np.nan, predicted))
    for weights in (None, samples.eighths(5000).tolist()):
        options = {"ignore_label": -100, "sample_weight": weights}
        m = ff.confusion(truth, predicted, missing="drop", **options)
        assert_confusion(m, reference.pairs(truth.tolist(), predicted.tolist(), **options))


def test_a_void_class_in_masks(instruction_set, threads):
    truth, predicted = (side.astype("u1") for side in samples.labels((3, 50, 60), classes=21))
    truth[:, 10:20] = predicted[:, 10:15] = 255
    found = reference.pairs(truth.ravel().tolist(), predicted.ravel().tolist(), ignore_label=255)
    assert_confusion(ff.confusion(truth, predicted, ignore_label=255), found)


def test_a_row_of_no_weight_keeps_its_class():
    m = ff.confusion(["a", "b"], ["a", "c"], sample_weight=[2, 0])
    assert_confusion(m, {("a", "a"): 2}, ["a", "b", "c"])
    assert m.most_confused(5) == []


@pytest.mark.parametrize("make", [list, tuple, np.array])
def test_labels_fix_the_set_and_the_order(make):
    truth, predicted, found = labelled(100, 3)
    assert_confusion(ff.confusion(truth, predicted, labels=make([2, 9, 0, 1])), found, [2, 9, 0, 1])
    m = ff.confusion(["a"], ["b"], labels=make(["c", "b", "a"]))
    assert_confusion(m, {("a", "b"): 1}, ["c", "b", "a"])
    assert {type(label) for label in m.labels} == {str}


def test_a_row_outside_the_labels_is_an_error():
    for options in ({}, {"missing": "drop"}, {"sample_weight": [1, 1, 0]}):
        with refused(ValueError, "y_pred", "bird", "labels", row=2):
            ff.confusion(["cat"] * 3, ["cat", "dog", "bird"], labels=["cat", "dog"], **options)
    with refused(ValueError, "y_true", 1, row=1):
        ff.confusion([0, 1, 2], [0, 0, 2], labels=[0, 2])


@pytest.mark.parametrize("labels", [[0, 1, 1], [0, 1, True], [0, 1, None], [0, 1, math.nan], []])
def test_bad_labels_are_refused(labels):
    with refused((TypeError, ValueError), "labels"):
        ff.confusion([0, 1], [0, 1], labels=labels)


def test_text_labels_against_numbers():
    with pytest.raises(TypeError):
        ff.confusion([0, 1], [0, 1], labels=["0", "1"])


def test_a_class_is_found_by_label_and_not_by_position():
    m = ff.confusion([5, 5, 1], [5, 1, 1])
    assert cells(m[1]) == cells(m[1.0]) == cells(m[np.int8(1)]) == (1, 1, 0, 1)
    with refused(KeyError, 0):
        m[0]


def test_most_confused():
    rows = [("a", "a")] * 9 + [("a", "b")] * 2 + [("b", "a")] * 5 + [("c", "b")] * 3
    m = ff.confusion(*zip(*rows, strict=True))
    assert m.most_confused(2) == [("b", "a", 5), ("c", "b", 3)]
    assert m.most_confused(50) == [("b", "a", 5), ("c", "b", 3), ("a", "b", 2)]
    assert m.most_confused(0) == []
    assert type(m.most_confused(1)[0][2]) is int
    with pytest.raises(ValueError):
        m.most_confused(-1)


def test_adding_lines_classes_up_by_label():
    first = ff.confusion(["z", "b"], ["z", "z"], labels=["z", "b"])
    assert (first + first).labels == ("z", "b")
    assert (first + ff.confusion(["b"], ["z"])).labels == ("b", "z")
    both = first + ff.confusion(["b", "a"], ["z", "b"])
    assert_confusion(both, {("z", "z"): 1, ("b", "z"): 2, ("a", "b"): 1})
    assert cells(both["a"]) == (0, 0, 1, 3)


def test_text_and_number_classes_do_not_add():
    with pytest.raises(TypeError):
        ff.confusion(["1"], ["1"]) + ff.confusion([1], [1])


def test_the_report_shows_each_class_with_specificity():
    text = str(ff.confusion(["cat", "dog", "猫"], ["cat", "dog", "猫"])).lower()
    for word in ("cat", "dog", "猫", "precision", "recall", "f1", "specificity", "macro"):
        assert word in text


def test_the_report_names_the_class_that_makes_an_average_nan():
    m = ff.confusion(["cat", "cat", "lynx"], ["cat", "cat", "cat"])
    assert math.isnan(m.macro.precision)
    assert math.isnan(m.weighted.precision)
    assert str(m).count("lynx") > str(ff.confusion(["cat", "lynx"], ["cat", "lynx"])).count("lynx")


def test_a_matrix_too_large_is_refused_and_the_rest_still_works():
    ids = np.arange(100_000)
    m = ff.confusion(ids, samples.with_value(ids, 5, 6))
    with refused((ValueError, MemoryError), 100_000):
        _ = m.matrix
    assert (m + m).most_confused(3) == [(5, 6, 2)]
    assert cells(m[6]) == (1, 1, 0, 99_998)
