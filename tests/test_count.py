"""`count` against the reference: types, lengths, and which rows are positive."""

import functools
import itertools
import math

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import cells, refused
from samples import FLOATS, INTEGERS, LENGTHS, NUMBERS, TEXTS


@functools.cache
def labelled(n):
    truth, predicted = samples.labels(n)
    return truth, predicted, reference.count(truth.tolist(), predicted.tolist())


@functools.cache
def scored(n):
    truth, scores = samples.scored(n, levels=16)
    return truth, scores, reference.count(truth.tolist(), scores.tolist(), threshold=0.25)


@pytest.mark.usefixtures("instruction_set", "threads")
class TestEveryKernel:
    def test_labels_of_every_length(self):
        for n, dtype in itertools.product(LENGTHS, NUMBERS):
            truth, predicted, expected = labelled(n)
            found = ff.count(truth.astype(dtype), predicted.astype(dtype))
            assert cells(found) == expected, (n, dtype)

    def test_scores_of_every_length(self):
        for n, left, right in itertools.product(LENGTHS, ["?", "i8"], FLOATS):
            truth, scores, expected = scored(n)
            found = ff.count(truth.astype(left), scores.astype(right), threshold=0.25)
            assert cells(found) == expected, (n, left, right)

    def test_every_pair_of_types(self):
        for n, left, right in itertools.product([67, 4097], NUMBERS, NUMBERS):
            truth, predicted, expected = labelled(n)
            found = ff.count(truth.astype(left), predicted.astype(right))
            assert cells(found) == expected, (n, left, right)

    def test_every_offset_into_a_vector(self):
        truth, predicted, _ = labelled(400)
        for start in range(66):
            left, right = slice(start, start + 200), slice(2 * start, 2 * start + 200)
            expected = reference.count(truth[left].tolist(), predicted[right].tolist())
            for dtype in ("?", "i2", "f4", "i8"):
                found = ff.count(truth.astype(dtype)[left], predicted.astype(dtype)[right])
                assert cells(found) == expected, (start, dtype)

    def test_long_runs_do_not_wrap_a_narrow_counter(self):
        n = 64 * 65536 + 70
        for dtype in ("?", "u1", "i2"):
            ones, zeros = np.ones(n, dtype), np.zeros(n, dtype)
            assert cells(ff.count(ones, ones)) == (n, 0, 0, 0)
            assert cells(ff.count(zeros, ones)) == (0, n, 0, 0)
            assert cells(ff.count(ones, zeros)) == (0, 0, n, 0)

    def test_any_bool_byte_but_zero_is_true(self):
        truth, predicted, expected = labelled(4097)
        noise = np.random.default_rng(0).integers(1, 256, (2, 4097))
        left, right = (noise * [truth, predicted]).astype("u1").view(bool)
        assert cells(ff.count(left, right)) == expected
        assert cells(ff.count(left, predicted)) == expected
        assert cells(ff.count(left, right, pos_label=True)) == expected
        assert cells(ff.count(left, right, threshold=1)) == expected
        assert cells(ff.count(left, right, sample_weight=np.ones(4097))) == expected
        assert ff.confusion(left, right) == ff.confusion(truth == 1, predicted == 1)
        assert ff.sweep(left, right) == ff.sweep(truth == 1, predicted == 1)
        assert ff.count(truth, predicted, by=left) == ff.count(truth, predicted, by=truth == 1)

    def test_pos_label_in_every_type(self):
        for n, dtype in itertools.product([1, 63, 130, 4097], [*INTEGERS, *FLOATS]):
            truth, predicted, expected = labelled(n)
            ends = np.iinfo(dtype) if dtype in INTEGERS else None
            for names in ([7, 3], [1, 0], [ends.min, ends.max] if ends else [2048, -1]):
                values = np.array(names, dtype)
                found = ff.count(values[truth], values[predicted], pos_label=names[1])
                assert cells(found) == expected, (n, dtype, names)

    def test_ignored_and_missing_rows_with_every_option(self):
        for n in [*range(60, 70), 257, 4097]:
            truth, predicted = samples.labels(n)
            rng = np.random.default_rng(n)
            truth = np.where(rng.random(n) < 0.2, 255, truth)
            holed = np.where(rng.random(n) < 0.2, np.nan, predicted)
            for (left, right), extra, weights in itertools.product(
                [
                    (truth.astype("u1"), predicted.astype("u1")),
                    (truth, predicted == 1),
                    (np.where(rng.random(n) < 0.2, np.nan, truth), holed.astype("f4")),
                ],
                [{}, {"pos_label": 0}, {"threshold": 0.5}],
                [None, samples.eighths(n).tolist()],
            ):
                options = {"ignore_label": 255, "sample_weight": weights, **extra}
                expected = reference.count(left.tolist(), right.tolist(), **options)
                assert cells(ff.count(left, right, missing="drop", **options)) == expected, n


def test_unweighted_cells_are_python_integers():
    assert {type(cell) for cell in cells(ff.count(*samples.labels(50)))} == {int}


@pytest.mark.parametrize("left", TEXTS)
def test_every_pair_of_text_types(left, threads):
    truth, predicted, expected = labelled(257)
    for right, names in itertools.product(TEXTS, [("sim", "não"), ("spam", "spa"), ("🐈", "")]):
        found = ff.count(
            TEXTS[left](samples.named(truth, names)),
            TEXTS[right](samples.named(predicted, names)),
            pos_label=names[1],
        )
        assert cells(found) == expected, (right, names)


@pytest.mark.parametrize("kind", ["U", "S", "StringDType", "object", "list"])
def test_text_of_every_length(kind, threads):
    for n in [*range(1, 131), 4095, 4096, 4097, 16385]:
        truth, predicted, expected = labelled(n)
        sides = (TEXTS[kind](samples.named(side, ["ham", "spam"])) for side in (truth, predicted))
        assert cells(ff.count(*sides, pos_label="spam")) == expected, n


def test_text_truth_against_scores():
    truth, scores, expected = scored(257)
    for make in TEXTS.values():
        words = make(samples.named(truth, ["ok", "fraud"]))
        assert cells(ff.count(words, scores, pos_label="fraud", threshold=0.25)) == expected


@pytest.mark.parametrize("make", [list, tuple, lambda values: np.array(values, dtype=object)])
def test_python_and_numpy_numbers_mix_in_one_sequence(make):
    truth = [1, True, 1.0, np.int8(1), np.True_, np.float32(1), 0, False, -0.0, np.uint64(0)]
    assert cells(ff.count(make(truth), make([1] * 4 + [0] * 5 + [1]))) == (4, 1, 2, 3)


@pytest.mark.parametrize("pos_label", [1, 1.0, True, np.uint8(1), np.float32(1), np.True_])
def test_pos_label_compares_by_value(pos_label):
    truth, predicted, expected = labelled(70)
    for dtype in NUMBERS:
        assert cells(ff.count(truth.astype(dtype), predicted, pos_label=pos_label)) == expected


def test_negative_zero_is_zero(instruction_set):
    for dtype in FLOATS:
        zeros = np.array([-0.0, 0.0] * 50, dtype)
        assert ff.count(zeros, zeros[::-1].copy()).tn == 100
        assert ff.count(zeros, zeros[::-1].copy(), pos_label=0).tp == 100
        assert ff.count(zeros, zeros, threshold=0.0).fp == 100


@pytest.mark.parametrize(
    ("value", "dtype", "lookalike"),
    [
        (-(2**63), "i8", 2**63),
        (2**63, "u8", -(2**63)),
        (255, "u1", -1),
        (1, "u1", 257),
        (True, "?", 2),
        (2**53, "f8", 2**53 + 1),
        (2**53 + 1, "i8", 2.0**53),
        (2**24, "f4", 2**24 + 1),
        (2048, "f2", 2049),
        ("spa", "U3", "spam"),
        ("spa", "S3", "spam"),
    ],
)
def test_pos_label_is_not_squeezed_into_the_type_of_the_input(value, dtype, lookalike):
    same = np.full(100, value, dtype)
    assert cells(ff.count(same, same, pos_label=lookalike)) == (0, 0, 0, 100)


def test_equal_bits_in_two_types_are_two_labels():
    found = ff.count(np.full(70, 2**63, "u8"), np.full(70, -(2**63), "i8"), pos_label=2**63)
    assert cells(found) == (0, 0, 70, 0)


def test_large_integers_in_a_list_stay_exact():
    truth = [2**63 + 1, -1, 2**63 + 1]
    assert cells(ff.count(truth, [-1, -1, 2**63 + 1], pos_label=2**63 + 1)) == (1, 0, 1, 1)
    assert cells(ff.count([2**53 + 1, 2.0**53], [2**53] * 2, pos_label=2**53)) == (1, 1, 0, 0)


def test_the_negative_label_may_first_appear_late_on_either_side(threads):
    plain = np.full(70_000, 5)
    late = samples.with_value(plain, 69_999, -3)
    assert cells(ff.count(plain, late, pos_label=5)) == (69_999, 0, 1, 0)
    assert cells(ff.count(late, plain, pos_label=5)) == (69_999, 1, 0, 0)


def test_bytes_and_text_are_one_label():
    assert cells(ff.count([b"n\xc3\xa3o", b"sim"], ["não"] * 2, pos_label="não")) == (1, 1, 0, 0)
    assert cells(ff.count(["a", "b"], ["a", "a"], pos_label=b"a")) == (1, 1, 0, 0)


def test_text_can_be_ignored():
    for make in TEXTS.values():
        truth, predicted = make(["a", "?", "b", "?"]), make(["a", "anything", "a", "?"])
        assert cells(ff.count(truth, predicted, pos_label="a", ignore_label="?")) == (1, 1, 0, 0)


def test_an_ignore_label_that_the_type_cannot_hold_skips_nothing():
    assert ff.count(np.uint8([1, 0]), np.uint8([1, 0]), ignore_label=256).total == 2
    with refused(ValueError, 255, row=1):
        ff.count(np.uint8([1, 255]), np.uint8([1, 0]), ignore_label=-1)


def test_zero_or_one_can_be_ignored(instruction_set):
    truth, predicted = np.tile([1, 0, 0], 50), np.tile([1, 1, 0], 50)
    for dtype in NUMBERS:
        assert cells(ff.count(truth.astype(dtype), predicted, ignore_label=0)) == (50, 0, 0, 0)


THRESHOLDS = [0.1, 0.7, 1 / 3, 0.0, -0.0, 1, -2.5, 1e-8, 1e-50, 65519.0, 1e5, 1e300, -1e300]


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_threshold_is_rounded_to_the_type_of_the_scores(dtype, instruction_set):
    ends = np.finfo(dtype)
    with np.errstate(over="ignore"):
        near = np.array(THRESHOLDS).astype(dtype)
        near = np.concatenate([near, *(np.nextafter(near, near.dtype.type(to)) for to in (-9, 9))])
    scores = np.tile(np.append(near[near < np.inf], np.array([ends.max, -np.inf], dtype)), 3)
    truth = np.arange(len(scores)) % 2
    for threshold in [*THRESHOLDS, math.inf, -math.inf]:
        expected = reference.count(
            truth.tolist(), scores.tolist(), threshold=threshold, bits=ends.bits
        )
        with np.errstate(over="ignore"):
            assert expected.tp + expected.fp == np.sum(scores >= scores.dtype.type(threshold))
        for given in (threshold, np.float64(threshold)):
            assert cells(ff.count(truth, scores, threshold=given)) == expected, threshold


def test_every_float16_is_read_right(instruction_set):
    scores = np.arange(65536, dtype="u2").view("f2")
    scores = scores[scores < np.inf]
    for threshold in (-1000.3, -6e-8, 0, 6e-8, 6.1e-5, 0.7, 65504):
        found = ff.count(np.ones(len(scores), bool), scores, threshold=threshold)
        assert found.tp == np.sum(scores >= scores.dtype.type(threshold))


@pytest.mark.parametrize("dtype", ["?", *INTEGERS])
def test_integer_scores(dtype, instruction_set):
    low, high = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    scores = np.array([low, low + 1, 0, 1, high // 2, high - 1, high] * 19, dtype)
    truth = np.arange(len(scores)) % 2
    for threshold in (low, high, high - 0.5, high + 1, low - 1, 0, 0.5, -0.5, 1e30, -math.inf):
        if high > 2**53 and 2**53 <= abs(threshold) < math.inf:
            with refused(ValueError, "2**53"):
                ff.count(truth, scores, threshold=threshold)
            continue
        expected = reference.count(truth.tolist(), scores.tolist(), threshold=threshold)
        assert cells(ff.count(truth, scores, threshold=threshold)) == expected, threshold


def test_scores_are_never_transformed():
    assert cells(ff.count([1, 0, 1], [3.2, 0.3, -4.0], threshold=0.5)) == (1, 0, 1, 1)


@pytest.mark.parametrize(
    "empty", [[], (), np.empty(0, bool), np.empty((0, 3)), np.empty(0, object), np.empty(0, "U1")]
)
def test_empty_input_gives_zero_counts(empty):
    for options in ({}, {"pos_label": "spam"}, {"pos_label": 3}):
        assert cells(ff.count(empty, empty, **options)) == (0, 0, 0, 0)
    assert ff.confusion(empty, empty).labels == ()


def test_options_are_given_by_keyword():
    for function in (ff.count, ff.confusion, ff.sweep):
        with pytest.raises(TypeError):
            function([1], [1], 1)
    assert ff.count(y_pred=[1], y_true=[0]).fp == 1
