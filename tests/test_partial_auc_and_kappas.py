"""The partial AUC and the weighted kappas agree with scikit-learn, alone and in tables."""

import math

import fourfold as ff
import numpy as np
import pytest

sklearn = pytest.importorskip("sklearn.metrics")
KAPPAS = ("linear_kappa", "quadratic_kappa")


@pytest.mark.parametrize("max_fpr", [1e-9, 0.03, 0.25, 1])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_partial_auc(max_fpr, is_weighted):
    rng = np.random.default_rng(0)
    y, by = rng.random(600) < 0.3, rng.integers(0, 4, 600)
    score, weights = (y + rng.normal(size=600)).round(1), rng.random(600) if is_weighted else None
    table = ff.sweep(y, score, by=by, sample_weight=weights)
    expected = [
        sklearn.roc_auc_score(
            y[at], score[at], max_fpr=max_fpr, sample_weight=weights[at] if is_weighted else None
        )
        for at in by == np.arange(4)[:, None]
    ]
    assert table.partial_auc(max_fpr) == pytest.approx(expected, abs=1e-12)
    assert table[2].partial_auc(max_fpr) == pytest.approx(expected[2], abs=1e-12)
    assert table.macro.partial_auc(max_fpr) == pytest.approx(np.mean(expected))
    mean = np.average(expected, weights=table.positives)
    assert table.weighted.partial_auc(max_fpr) == pytest.approx(mean)


def test_partial_auc_at_the_edges():
    table = ff.sweep([1, 0, 1, 0], [0.9, 0.1, 0.5, 0.5], by=[0, 0, 1, 2])
    np.testing.assert_array_equal(table.partial_auc(0.1), [1, math.nan, math.nan])
    assert table.macro.partial_auc(0.1) == 1
    assert math.isnan(ff.sweep([], []).partial_auc(0.5))
    assert ff.sweep([1, 0], [3, 3]).partial_auc(0.2) == pytest.approx(0.5)
    with pytest.warns(UserWarning, match="partial_auc is a rough estimate.* 0.333 to 1"):
        assert ff.sweep([1, 0], [0.3, 0.2], thresholds=3).partial_auc(0.5) == pytest.approx(0.5)
    for wrong in 0, -1, 1.5, math.nan, "0.1", None:
        with pytest.raises((ValueError, TypeError), match="max_fpr"):
            table.partial_auc(wrong)


@pytest.mark.parametrize("name", KAPPAS)
@pytest.mark.parametrize("labels", [None, [4, 0, 9, 1, 2, 3, 5, 6]])
@pytest.mark.parametrize("scale", [None, 1e-200, 1e290])
def test_weighted_kappas(name, labels, scale):
    rng = np.random.default_rng(1)
    y, by, weights = rng.integers(0, 6, 200), rng.integers(0, 30, 200), rng.integers(0, 4, 200)
    predicted = (y + rng.integers(-2, 3, 200)).clip(0, 6)
    options = {"labels": labels, "sample_weight": scale and weights * scale}
    expected = sklearn.cohen_kappa_score(
        y, predicted, weights=name[:-6], labels=labels, sample_weight=scale and weights
    )
    assert getattr(ff.confusion(y, predicted, **options), name) == pytest.approx(expected)
    table = ff.confusion(y, predicted, by=by, **options)
    rows = [getattr(table[label], name) for label in table]
    np.testing.assert_allclose(table.to_dict()[name], rows, atol=1e-14)
    assert table.gap(name).difference == pytest.approx(np.nanmax(rows) - np.nanmin(rows))


@pytest.mark.parametrize("name", KAPPAS)
def test_weighted_kappas_at_the_edges(name):
    for m in ff.confusion([], []), ff.confusion([3, 3], [3, 3], labels=range(5)):
        assert np.isnan([getattr(m, name), *m.interval(name)]).all()
    two = ff.Confusion.from_matrix([[80, 20], [10, 40]])
    assert getattr(two, name) == pytest.approx(two.kappa)
    assert two.interval(name) == pytest.approx(two.interval("kappa"), abs=0.01)
    many = np.arange(200_000)
    expected = -0.5 if name == "linear_kappa" else -1
    assert getattr(ff.confusion(many, many[::-1]), name) == pytest.approx(expected)


@pytest.mark.parametrize("name", KAPPAS)
def test_intervals_of_weighted_kappas_hold(name):
    rng = np.random.default_rng(2)
    chances = 0.3 ** np.abs(np.arange(5) - np.arange(5)[:, None])
    value = getattr(ff.Confusion.from_matrix(chances), name)
    samples = rng.multinomial(100, chances.ravel() / chances.sum(), 300).reshape(-1, 5, 5)
    low, high = np.transpose(
        [ff.Confusion.from_matrix(each).interval(name, draws=400) for each in samples]
    )
    assert 0.92 <= np.mean((low <= value) & (value <= high)) <= 0.985
    y, predicted = rng.integers(0, 5, (2, 300))
    table = ff.confusion(y.repeat(9), predicted.repeat(9), by=np.arange(300).repeat(9))
    expected = ff.confusion(y, predicted).interval(name)
    assert table.clustered_interval(name) == pytest.approx(expected, abs=0.01)
