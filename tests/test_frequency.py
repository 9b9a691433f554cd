"""`frequency=` equals repeating the rows, and a matrix of counts equals its rows."""

import collections
import math

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_confusion, assert_curve, assert_table, cells, refused
from reference import repeated
from verbs import VERBS, every_container, every_verb, keys

ROWS = 400
TIMES = np.random.default_rng(0).integers(0, 5, ROWS).tolist()
KEYS = keys(ROWS)


def assert_same(result, expected):
    # 2.0 equals 2, but is stored otherwise.
    assert (result, result.to_json()) == (expected, expected.to_json())


@every_verb
@every_container
def test_frequency_equals_repeating_the_rows(verb, make, threads):
    rows = verb.sample(ROWS)
    long = [repeated(side, TIMES) for side in rows]
    result = verb.call(*map(make, rows), frequency=make(TIMES))
    assert_same(result, verb.call(*long))
    table = verb.call(*map(make, rows), frequency=make(TIMES), by=KEYS)
    long_keys = {name: repeated(key, TIMES) for name, key in KEYS.items()}
    assert_same(table, verb.call(*long, by=long_keys))
    assert_same(table.overall, result)


@every_verb
@pytest.mark.parametrize("dtype", [*samples.INTEGERS, *samples.FLOATS])
def test_a_frequency_is_a_whole_number_of_any_type(verb, dtype):
    rows = verb.sample(ROWS)
    expected = verb.call(*(repeated(side, TIMES) for side in rows))
    assert_same(verb.call(*rows, frequency=np.array(TIMES, dtype)), expected)


def test_frequencies_agree_with_the_reference():
    truth, scores = VERBS["exact"].sample(ROWS)
    curve = reference.exact_curve(reference.pairs(truth, scores, frequency=TIMES))
    assert_curve(ff.sweep(truth, scores, frequency=TIMES), curve)
    options = {"threshold": 0.5, "frequency": TIMES}
    expected = reference.count_by(truth, scores, KEYS, **options)
    assert_table(ff.count(truth, scores, by=KEYS, **options), expected)
    rows = VERBS["confusion"].sample(ROWS)
    assert_confusion(ff.confusion(*rows, frequency=TIMES), reference.pairs(*rows, frequency=TIMES))


@pytest.mark.parametrize("name", [name for name in VERBS if VERBS[name].numbers])
def test_the_counts_of_a_group_by_have_the_interval_of_their_rows(name):
    verb = VERBS[name]
    rows, metric = verb.sample(ROWS), verb.numbers[0]
    counted = collections.Counter(zip(*rows, strict=True))
    result = verb.call(*zip(*counted, strict=True), frequency=list(counted.values()))
    assert result.interval(metric) == pytest.approx(verb.call(*rows).interval(metric), rel=1e-12)


@every_verb
def test_a_row_that_stands_for_none_brings_no_class_score_or_group(verb):
    truth, other = [0, 1, 1], [0, 1, 2 if verb.table != "CountsTable" else 0]
    table = verb.call(truth, other, by=["a", "a", "b"], frequency=[1, 1, 0])
    assert table == verb.call(truth[:2], other[:2], by=["a", "a"])


@every_verb
def test_ignored_and_missing_rows_count_for_nothing(verb):
    truth, other, times = [1, -100, 0, 1, None], [1, 1, 0, 0, 1], [2, 9, 3, None, 9]
    result = verb.call(truth, other, frequency=times, ignore_label=-100, missing="drop")
    assert result == verb.call([1, 1, 0, 0, 0], [1, 1, 0, 0, 0])


def test_cells_stay_exact_past_the_reach_of_a_float():
    large = 2**60 + 1
    rows, options = ([1, 1, 0], [1, 1, 0]), {"frequency": [large, 2, 1]}
    for counts in (
        ff.count(*rows, **options),
        ff.count(*rows, by=["a"] * 3, **options)["a"],
        ff.confusion(*rows, **options)[1],
        ff.sweep(*rows, **options).at(1),
        ff.sweep(*rows, thresholds=[1], **options).at(1),
    ):
        assert (cells(counts), type(counts.tp)) == ((large + 2, 0, 0, 1), int)


def test_areas_whose_pairs_pass_64_bits():
    s = ff.sweep([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], frequency=[2**50] * 4)
    assert (s.roc_auc, s.average_precision, s.ks) == pytest.approx((3 / 4, 5 / 6, 1 / 2))


@every_verb
@pytest.mark.parametrize("by", [None, [7] * 5], ids=["whole", "groups"])
@pytest.mark.parametrize("times", [[2**62] * 2 + [0] * 3, [2**62] * 5, [2**63] + [0] * 4])
def test_cells_that_would_pass_int64_are_refused(verb, by, times, threads):
    with refused((ValueError, OverflowError), "frequency"):
        verb.call([1] * 5, [1] * 5, by=by, frequency=np.array(times, np.uint64))


@every_verb
@pytest.mark.parametrize("make", [list, np.array])
@pytest.mark.parametrize("bad", [-1, 0.5, math.inf, math.nan, None])
def test_a_frequency_is_whole_and_not_negative(verb, make, bad):
    with refused(ValueError, "frequency", row=2):
        verb.call(*verb.sample(4), frequency=make([1, 0, bad, 1]))


@every_verb
def test_other_bad_frequencies(verb):
    rows = verb.sample(3)
    with refused(ValueError, "frequency", 2, 3):
        verb.call(*rows, frequency=[1, 1])
    with refused(TypeError, "frequency"):
        verb.call(*rows, frequency=["1", "1", "1"])
    with refused((TypeError, ValueError), "frequency", "sample_weight"):
        verb.call(*rows, frequency=[1, 1, 1], sample_weight=[1, 1, 1])


@pytest.mark.parametrize("dtype", [int, float, np.uint8])
def test_a_matrix_of_whole_cells_equals_its_rows(dtype):
    m = ff.confusion(*VERBS["confusion"].sample(ROWS))
    known = ff.Confusion.from_matrix(m.matrix.astype(dtype))
    assert (known, known.matrix.dtype) == (m, np.int64)


def test_a_matrix_has_the_truth_in_its_rows():
    m = ff.Confusion.from_matrix([[5, 1], [2, 0.5]], labels=["dog", "cat"])
    assert (m.labels, cells(m["dog"])) == (("dog", "cat"), (5, 2, 1, 0.5))


@pytest.mark.parametrize(
    "matrix", [[1, 2], [[1, 2]], [[1, -1], [0, 1]], [[math.nan]], [[math.inf]]]
)
def test_a_bad_matrix_is_refused(matrix):
    with refused(ValueError, "matrix"):
        ff.Confusion.from_matrix(matrix)


@pytest.mark.parametrize("labels", [["a"], ["a", "a"], ["a", "b", "c"]])
def test_a_matrix_needs_one_label_a_row(labels):
    with refused(ValueError, "labels"):
        ff.Confusion.from_matrix([[1, 0], [0, 1]], labels=labels)
