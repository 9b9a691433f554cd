"""What a metric's record states agrees with its formula, on cells of any shape."""

import itertools
import math

import fourfold as ff
import numpy as np
import pytest
from fourfold._results.attributes import Metrics
from fourfold._stats.averages import AVERAGES, averaged, of_matrix
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.metrics import ALIASES, MATRIX, MEASURES, METRICS, RATIOS, denominators


def test_every_ratio_has_a_typed_and_documented_attribute():
    assert set(Metrics.__annotations__) == {*RATIOS, *ALIASES}
    assert all(getattr(ff.Counts, name).__doc__ for name in RATIOS)


@pytest.mark.parametrize("name", RATIOS)
def test_range_and_direction(name):
    metric = METRICS[name]
    values = [of_numbers(metric, cells) for cells in itertools.product((0, 1), repeat=4)]
    # Lift has no upper limit, but is never infinite.
    highest = math.inf if name == "lift" else np.nanmax(values)
    assert (np.nanmin(values), highest) == metric.limits
    assert metric.undefined
    assert any(map(math.isnan, values))
    good, bad = of_numbers(metric, (9, 1, 1, 9)), of_numbers(metric, (1, 9, 9, 1))
    assert (good < bad) == metric.lower_is_better


@pytest.mark.parametrize("name", RATIOS)
@pytest.mark.parametrize("scale", [1, 2**59, 1e-200, 1e290])
@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 30, 9)])
def test_arrays_of_any_shape_give_what_numbers_give(name, scale, shape):
    metric = METRICS[name]
    cells = np.random.default_rng(0).integers(0, 4, (4, *shape)) * scale
    expected = [of_numbers(metric, each) for each in cells.reshape(4, -1).T.tolist()]
    with np.errstate(all="raise"):
        np.testing.assert_allclose(of_arrays(metric, tuple(cells)).ravel(), expected, atol=1e-15)


def test_each_spelling_has_one_record():
    assert MEASURES["macro.dice"] == ("macro.f1", "macro", METRICS["f1"], "confusion", "bootstrap")
    assert MEASURES["iou"] == ("jaccard", None, METRICS["jaccard"], "count", "wilson")
    assert [MEASURES[name].verb for name in ("macro.roc_auc", "brier")] == ["sweep", "calibration"]
    assert not {"macro.tp", "macro.brier", "macro.macro.f1"} & set(MEASURES)


@pytest.mark.parametrize("name", RATIOS)
def test_a_metric_is_undefined_without_rows_in_its_denominators(name):
    sets = denominators(METRICS[name])
    for marks in sets if name != "kappa" else [np.any(sets, axis=0)]:
        cells = tuple(int(not mark) for mark in marks)
        assert not math.isfinite(of_numbers(METRICS[name], cells))
    assert denominators(METRICS["fpr"]) == ((1, 1, 0, 0),)
    assert denominators(METRICS["markedness"]) == ((0, 1, 0, 1), (1, 0, 1, 0))


def test_the_last_axis_is_the_one_that_is_averaged():
    rng = np.random.default_rng(0)
    matrices = [ff.confusion(*rng.integers(0, 4, (2, n)), labels=range(4)) for n in (0, 3, 50)]
    cells = tuple(
        np.array([getattr(m.per_class, cell) for m in matrices])
        for cell in ("tn", "fp", "fn", "tp")
    )
    for kind, name in itertools.product(AVERAGES, RATIOS):
        expected = [getattr(getattr(m, kind), name) for m in matrices]
        np.testing.assert_array_equal(averaged(kind, METRICS[name], cells), expected)
    for name in MATRIX:
        expected = [getattr(m, name) for m in matrices]
        np.testing.assert_array_equal(of_matrix(METRICS[name], cells), expected)


def test_an_average_of_many_classes_keeps_its_last_digits():
    truth = np.arange(20_000).repeat(2)
    m = ff.confusion(truth, truth + np.resize([0, 1], 40_000), frequency=np.resize([8, 2], 40_000))
    assert m.macro.recall == pytest.approx(0.8, abs=1e-15)
