"""Two results of different rows are compared through their own intervals."""

import json
import math
import pickle
from functools import partial
from operator import attrgetter

import fourfold as ff
import numpy as np
import pytest
import samples
from checks import refused

from benchmarks.honesty import in_clusters, versus_rates


def out_of(hits, rows):
    return ff.Counts(tp=hits, fn=rows - hits, fp=3, tn=4)


@pytest.mark.parametrize(
    ("a", "b", "ends"),
    [
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((9, 10), (3, 10), (0.1705, 0.8090)),
        ((5, 56), (0, 29), (-0.0381, 0.1926)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
        ((10, 10), (0, 20), (0.6791, 1)),
    ],
)
def test_newcombes_published_intervals(a, b, ends):
    r = out_of(*a).versus(out_of(*b), "recall")
    assert (r.a, r.b, r.difference) == (a[0] / a[1], b[0] / b[1], a[0] / a[1] - b[0] / b[1])
    assert r.interval() == pytest.approx(ends, abs=5e-5)
    assert (r.p_value < 0.05) == (ends[0] > 0)


def test_any_level_agrees_with_statsmodels():
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    r = out_of(56, 70).versus(out_of(48, 80), "recall")
    for level in 0.01, 0.5, 0.9, 0.99, 1 - 1e-9:
        expected = proportion.confint_proportions_2indep(56, 70, 48, 80, "newcomb", alpha=1 - level)
        assert r.interval(level=level) == pytest.approx(expected, abs=5e-5)
    assert r.interval(level=1 - r.p_value)[0] == pytest.approx(0, abs=1e-9)


def results(seed, rows=400):
    rng = np.random.default_rng(seed)
    y, grades = rng.random(rows) < 0.4, rng.integers(0, 4, rows)
    p = 1 / (1 + np.exp(-rng.normal(2 * y - 1)))
    m = ff.confusion(grades, (grades + (rng.random(rows) < 0.3)) % 4)
    c, s, k = ff.count(y, p > 0.5), ff.sweep(y, p), ff.calibration(y, p)
    return [
        *((c, name) for name in ("dice", "mcc", "lr_plus")),
        *((m, name) for name in ("accuracy", "macro.f1", "micro.fpr", "quadratic_kappa")),
        *((each, "f1") for each in (m.macro, m.per_class.weighted)),
        (ff.count(y, p > 0.5, by=grades).macro, "recall"),
        *((s, name) for name in ("roc_auc", "average_precision")),
        *((k, name) for name in ("log_loss", "brier", "ece", "mce")),
    ]


def test_every_result_that_has_intervals():
    for (a, name), (b, _) in zip(results(0), results(1), strict=True):
        r, back = a.versus(b, name, draws=400), b.versus(a, name, draws=400)
        (low, high), own = r.interval(), [each.interval(name, draws=400) for each in (a, b)]
        assert (r.a, r.b) == (attrgetter(name)(a), attrgetter(name)(b))
        assert own[0][0] - own[1][1] - 1e-9 <= low < r.difference < high, name
        assert high <= own[0][1] - own[1][0] + 1e-9, name
        assert high - low > max(np.diff(own).ravel()), name
        assert (back.interval(), back.p_value) == ((-high, -low), r.p_value)
        assert a.versus(a, name, draws=400).p_value == 1
        assert pickle.loads(pickle.dumps(r)) == r != back


def test_tables_compare_the_rows_that_both_have():
    y, p = samples.labels(300)
    chances = np.where(p, 0.8, 0.3)
    for verb, given, name in [
        (ff.count, p, "recall"),
        (ff.confusion, p, "accuracy"),
        (ff.sweep, chances, "roc_auc"),
        (ff.calibration, chances, "brier"),
    ]:
        a, b = verb(y, given, by=np.arange(300) % 3), verb(y, given, by=np.arange(300) // 75 + 1)
        assert a.versus(b, name) == {key: a[key].versus(b[key], name) for key in (1, 2)}
    a, b = ff.confusion(y, p, by=y * 0), ff.confusion(y, y, by=y * 0)
    assert a.macro.versus(b.macro, "f1", draws=99) == a.versus(b, "macro.f1", draws=99)
    with refused(ValueError, "'shop'", "names"):
        a.versus(ff.confusion(y, p, by={"shop": y}), "accuracy")


def test_the_bounds_of_two_grids_add_in_full():
    y, scores = samples.scored(200)
    many = {"thresholds": [0.5], "frequency": np.full(200, 10**6)}
    a, b = ff.sweep(y, scores, **many), ff.sweep(y, scores + 1, **many)
    with pytest.warns(UserWarning, match="rough"):
        r = a.versus(b, "roc_auc")
    (a_low, a_high), (b_low, b_high) = a.roc_auc_bounds, b.roc_auc_bounds
    assert r.interval() == pytest.approx((a_low - b_high, a_high - b_low), abs=1e-3)
    assert r.p_value == 1


def test_undefined_and_unbounded_values():
    some = ff.Counts(tp=5, fp=1, fn=2, tn=9)
    for other, name in (out_of(0, 0), "recall"), (ff.Counts(tp=5, fp=0, fn=1, tn=9), "lr_plus"):
        r = some.versus(other, name)
        assert np.isnan([r.p_value, *r.interval()]).all()
        assert r == some.versus(other, name)
    lone = ff.calibration([1], [0.5]).versus(ff.calibration([1, 0], [0.5, 0.2]), "log_loss")
    assert (lone.interval()[1], lone.p_value) == (math.inf, 1)


@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
def test_the_level_holds(metric):
    design = partial(in_clusters, clusters=10, are_dependent=False)
    found = versus_rates(design, metric, samples=100, scale=500)
    assert found["called different"] <= 0.1
    assert found["difference held"] >= 0.9


def test_what_does_not_compare_is_refused():
    c, m = out_of(5, 9), ff.confusion([0, 1], [0, 1])
    with refused(TypeError, "other=", "Counts"):
        c.versus(m, "accuracy")
    with refused(ValueError, "not observations"):
        c.versus(c.at_prevalence(0.5), "recall")
    with refused(ValueError, "'roc_auc'"):
        c.versus(c, "roc_auc")
    with refused(ValueError, ".macro"):
        m.macro.versus(m.micro, "f1")
    with refused(ValueError, "level=0.999", "draws"):
        c.versus(c, "mcc", draws=100).interval(level=0.999)


def test_comparisons_are_values():
    y, a = samples.labels(200)
    scores = samples.scored(200)[1]
    made = [
        partial(ff.compare, y, a, y, "f1", draws=50),
        partial(ff.compare, y, a, y, "f1", draws=50, seed=1),
        partial(ff.compare_accuracy, y, a, y),
        partial(ff.compare_auc, y, scores, -scores),
        partial(ff.compare, y, scores, -scores, "average_precision"),
        partial(out_of(5, 9).versus, out_of(1, 9), "recall"),
    ]
    assert len({make() for make in made * 2}) == len(made)
    for r in (make() for make in made):
        assert r == pickle.loads(pickle.dumps(r)) != r.difference
        names = "a", "b", "difference", "p_value", "method"
        expected = {name: getattr(r, name) for name in names}
        expected["low"], expected["high"] = r.interval()
        assert json.loads(json.dumps(r.to_dict())) == expected
