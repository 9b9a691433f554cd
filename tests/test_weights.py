"""Weighted sums: exact where they can be, and the same to the last bit on any threads."""

import functools
import itertools
import math

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import cell_rows, cells, refused
from samples import NUMBERS

FUNCTIONS = [ff.count, ff.confusion, ff.sweep, functools.partial(ff.sweep, thresholds=[0.5])]


@functools.cache
def weighted(n):
    truth, predicted = samples.labels(n)
    weights = np.random.default_rng(n).lognormal(0, 2, n)
    exact = reference.count(truth.tolist(), predicted.tolist(), sample_weight=weights.tolist())
    return truth, predicted, weights, tuple(map(float, exact))


def test_sums_are_correctly_rounded_at_every_length(instruction_set, threads):
    lengths = [*samples.SHORT_LENGTHS, 4095, 4096, 4097, 16383, 16385, 65537]
    for n, dtype in itertools.product(lengths, ["?", "i8"]):
        truth, predicted, weights, expected = weighted(n)
        found = ff.count(truth.astype(dtype), predicted.astype(dtype), sample_weight=weights)
        assert cells(found) == expected, (n, dtype)
        assert {type(cell) for cell in cells(found)} == {float}


@pytest.mark.parametrize("dtype", [*NUMBERS, object])
def test_weights_of_every_type(dtype):
    truth, predicted = samples.labels(4097)
    weights = (samples.eighths(4097) * 8).astype(dtype)
    found = ff.count(truth, predicted, sample_weight=weights)
    assert cells(found) == reference.count(
        truth.tolist(), predicted.tolist(), sample_weight=weights.tolist()
    )
    assert type(found.tp) is float


@pytest.mark.parametrize("spread", [1, 25], ids=["ordinary weights", "weights of every size"])
def test_sums_do_not_depend_on_the_threads(spread, on_threads):
    n = 150_001
    truth, scores = samples.scored(n, levels=50)
    classes = samples.labels(n, classes=7)
    weights = np.random.default_rng(0).lognormal(0, spread, n)

    def every_sum():
        options = {"sample_weight": weights}
        exact = ff.sweep(truth, scores, **options)
        columns = truth[1:].reshape(-1, 3), scores[1:].reshape(-1, 3)
        return [
            cells(ff.count(truth, scores, threshold=0.2, **options)),
            cell_rows(ff.count(truth, scores, threshold=0.2, by=classes[0], **options)),
            cell_rows(ff.count(*columns, threshold=0.2, axis=0, sample_weight=weights[1::3])),
            ff.confusion(*classes, **options).matrix.tolist(),
            cell_rows(ff.sweep(truth, scores, thresholds=[-0.3, 0.1, 0.8], **options)),
            (cell_rows(exact), exact.roc_auc, exact.average_precision),
        ]

    # Weights that span 50 powers of ten round by the parts, which the rows alone decide.
    with on_threads(1 if spread == 1 else 2):
        ff.set_threads(1)
        expected = every_sum()
    for count in (2, 3, 8):
        with on_threads(count):
            assert every_sum() == expected, count


def test_a_light_cell_is_not_lost_beside_a_heavy_one():
    truth, predicted, weights = [1, 0, 1, 0], [1, 1, 0, 0], [1e20, 1.0, 2.0, 3.0]
    options = {"sample_weight": weights}
    for found in (
        ff.count(truth, predicted, **options),
        ff.count(truth, predicted, by=[0] * 4, **options)[0],
        ff.confusion(truth, predicted, **options)[1],
        ff.sweep(truth, predicted, **options).at(1),
        ff.sweep(truth, predicted, thresholds=[1], **options).at(1),
    ):
        assert cells(found) == tuple(weights)


def test_a_cell_without_rows_is_exactly_zero():
    weights = np.random.default_rng(0).random(999)
    truth = np.arange(999) % 3
    m = ff.confusion(truth, np.zeros(999, int), sample_weight=weights)
    assert (m[0].fn, m[0].tn, m[1].fp) == (0, 0, 0)
    s = ff.sweep(truth == 0, weights[::-1], sample_weight=weights)
    assert (s.fn[-1], s.tn[-1], s.recall[-1], s.fpr[-1]) == (0, 0, 1, 1)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_whole_weights_repeat_rows(function):
    truth, predicted = samples.labels(100)
    times = np.arange(100) % 4
    repeated = np.repeat(truth, times), np.repeat(predicted, times)
    found = function(truth, predicted, sample_weight=times)
    assert found == function(*repeated, sample_weight=np.ones(times.sum()))


@pytest.mark.parametrize("bad", [-1.0, -5e-324, math.inf, -math.inf, math.nan])
def test_a_weight_is_finite_and_not_negative(bad, instruction_set, threads):
    truth, predicted = samples.labels(5000)
    for function, row in itertools.product(FUNCTIONS, [0, 63, 4096, 4999]):
        weights = samples.with_value(np.ones(5000), [row, 4999], bad)
        with refused(ValueError, "sample_weight", row=row):
            function(truth == 1, predicted == 1, sample_weight=weights)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_missing_weight_drops_its_row(function):
    for hole in (math.nan, None):
        found = function([1, 0, 1], [1, 0, 0], sample_weight=[2, 3, hole], missing="drop")
        assert found == function([1, 0], [1, 0], sample_weight=[2, 3])


def test_negative_zero_is_a_weight(instruction_set):
    assert cells(ff.count([1] * 99, [1] * 99, sample_weight=np.full(99, -0.0))) == (0, 0, 0, 0)


def test_a_row_of_no_weight_is_still_checked():
    with refused(ValueError, "y_true", 2, row=1):
        ff.count([1, 2], [1, 1], sample_weight=[1, 0])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_weights_whose_sum_overflows_are_refused(function):
    with pytest.raises(ValueError):
        function([1, 1, 0], [1, 1, 0], sample_weight=[1e308] * 3)
