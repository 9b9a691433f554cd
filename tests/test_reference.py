"""The oracle itself, against values worked by hand and against scikit-learn."""

import math
from fractions import Fraction

import pytest
import reference
import samples
from checks import close


def test_metrics_worked_by_hand():
    values = reference.metrics(reference.Cells(tp=20, fp=80, fn=60, tn=840))
    assert values.pop("mcc") == pytest.approx(12_000 / math.sqrt(100 * 80 * 920 * 900))
    assert {name: str(value) for name, value in values.items()} == {
        "precision": "1/5",
        "recall": "1/4",
        "sensitivity": "1/4",
        "f1": "2/9",
        "specificity": "21/23",
        "npv": "14/15",
        "fpr": "2/23",
        "fnr": "3/4",
        "fdr": "4/5",
        "false_omission_rate": "1/15",
        "prevalence": "2/25",
        "accuracy": "43/50",
        "balanced_accuracy": "107/184",
        "kappa": "6/41",
        "jaccard": "1/8",
        "informedness": "15/92",
        "markedness": "2/15",
        "lr_plus": "23/8",
        "lr_minus": "23/28",
        "odds_ratio": "7/2",
    }


def test_scores_worked_by_hand():
    found = reference.pairs([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1])
    curve = reference.exact_curve(found)
    assert reference.roc_auc(found) == reference.area_under(curve) == Fraction(3, 4)
    assert reference.roc_auc_bounds(found, [0.55]) == (Fraction(1, 4), Fraction(3, 4))
    assert close(reference.average_precision(curve), Fraction(5, 6))
    assert reference.ks(curve) == Fraction(1, 2)
    assert reference.best(curve, "f1") == (0.5, (2, 1, 0, 1))
    assert reference.cheapest(curve, fp=3, fn=1) == (0.9, (1, 0, 1, 2))


def test_groups_worked_by_hand():
    by = {"a": ["y", None, "x", "y", "x"], "b": [1, 1, math.nan, 1, 2]}
    assert list(reference.groups(by).items()) == [(("x", 2), [4]), (("y", 1), [0, 3])]
    assert list(reference.groups(by, "keep")) == [("x", 2), ("x", None), ("y", 1), (None, 1)]
    table = reference.count_by([1, 1, 1, 0, 1], [1, 1, 1, 1, 0], by, frequency=[2, 1, 1, 3, 4])
    assert table == {("x", 2): (0, 0, 4, 0), ("y", 1): (2, 3, 0, 0)}
    assert reference.gap({"a": 0.75, "b": math.nan, "c": 0.25}) == (0.5, Fraction(1, 3), ("b",))


def test_classes_agree_with_scikit_learn():
    sk = pytest.importorskip("sklearn.metrics")
    truth, predicted = (side.tolist() for side in samples.labels(200, classes=4))
    weights = samples.eighths(200).tolist()
    found = reference.pairs(truth, predicted, weights)
    overall = reference.overall(found)
    averages = reference.averages([reference.against_the_rest(found, k) for k in range(4)])
    for ours, theirs, options in [
        (overall["mcc"], sk.matthews_corrcoef, {}),
        (overall["kappa"], sk.cohen_kappa_score, {}),
        (overall["balanced_accuracy"], sk.balanced_accuracy_score, {}),
        *((averages[kind]["f1"], sk.f1_score, {"average": kind}) for kind in averages),
    ]:
        assert close(theirs(truth, predicted, sample_weight=weights, **options), ours)


def test_scores_agree_with_scikit_learn():
    sk = pytest.importorskip("sklearn.metrics")
    truth, scores = (side.tolist() for side in samples.scored(200, levels=8))
    weights = samples.eighths(200).tolist()
    found = reference.pairs(truth, scores, weights)
    curve = reference.exact_curve(found)
    assert reference.roc_auc(found) == reference.area_under(curve)
    assert close(sk.roc_auc_score(truth, scores, sample_weight=weights), reference.roc_auc(found))
    assert close(
        sk.average_precision_score(truth, scores, sample_weight=weights),
        reference.average_precision(curve),
    )
