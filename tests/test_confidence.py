"""A threshold that is picked with `confidence` keeps its constraints on new rows."""

import math
import re

import fourfold as ff
import numpy as np
import pytest
from checks import refused

from benchmarks.honesty import CURVES, RULES, constraints_held

# CMH-17-1G, tables 8.5.12 and 8.5.13: at 95%, these many rows first allow 0, 1, 2... mistakes.
PUBLISHED = (29, 46, 61, 76, 89)


def in_turns(each, **options):
    """The two classes take turns, so that every further mistake on one gains a row of the other."""
    return ff.sweep(np.arange(2 * each) % 2 == 0, np.arange(2 * each), **options)


@pytest.mark.parametrize(
    ("goal", "constraint", "cell"),
    [
        ("specificity", {"at_least": {"recall": 0.9}}, "fn"),
        ("fpr", {"at_most": {"fnr": 0.1}}, "fn"),
        ("recall", {"at_least": {"specificity": 0.9}}, "fp"),
        ("recall", {"at_most": {"fpr": 0.1}}, "fp"),
    ],
)
def test_published_ranks(goal, constraint, cell):
    for each in range(29, 100):
        point = in_turns(each).best(goal, **constraint, confidence=0.95)
        assert getattr(point.counts, cell) == sum(each >= rows for rows in PUBLISHED) - 1, each
    with refused(ValueError, "needs 29 ", "there are 28"):
        in_turns(28).best(goal, **constraint, confidence=0.95)


def test_many_rows_get_the_binomial_quantile():
    binom = pytest.importorskip("scipy.stats").binom
    s = in_turns(5000, frequency=np.full(10_000, 7))
    point = s.best("specificity", at_least={"recall": 0.8}, confidence=0.99)
    assert point.counts.fn == (binom.ppf(0.01, 35_000, 0.2) - 1) // 7 * 7
    huge = in_turns(5000, frequency=np.full(10_000, 10**12))
    assert 0.8 < huge.best("fpr", at_least={"recall": 0.8}, confidence=0.99).counts.recall < 0.801


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("rule", RULES)
def test_constraints_hold_as_often_as_asked(rule, curve):
    found = constraints_held(*RULES[rule], thresholds=CURVES[curve], confidence=0.8, samples=250)
    assert found["picked"] > 0.6
    assert found["held"] > 0.75
    if rule in ("recall", "specificity") and curve == "exact":
        assert found["held"] < 0.9


@pytest.mark.parametrize(("name", "prevalence"), [("precision", 0.7), ("npv", 0.3)])
def test_no_lucky_threshold_passes_where_all_fall_just_short(name, prevalence):
    options = {"prevalence": prevalence, "skill": 0, "rows": 500, "samples": 200}
    assert constraints_held("f1", {name: 0.701}, confidence=None, **options)["held"] < 0.3
    assert constraints_held("f1", {name: 0.701}, confidence=0.8, **options)["held"] > 0.8


@pytest.mark.parametrize("floors", [{"accuracy": 0.8}, {"jaccard": 0.5}, {"selection_rate": 0.4}])
def test_the_other_shares(floors):
    found = constraints_held("precision", floors, samples=100)
    assert found["picked"] == 1
    assert found["held"] >= 0.9


def test_a_complement_picks_the_same_threshold():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.4
    s = ff.sweep(y, rng.normal(2 * y))
    for goal, name, other in ("tp", "precision", "fdr"), ("tn", "npv", "false_omission_rate"):
        point = s.best(goal, at_least={name: 0.875}, confidence=0.9)
        assert point == s.best(goal, at_most={other: 0.125}, confidence=0.9)
        assert 0.89 < getattr(point.counts, name) < 0.92


def test_the_rows_that_an_error_asks_for_are_enough_and_not_many_more():
    y, scores = np.arange(100) % 50 < 24, np.arange(100) // 25

    def best(times):
        s = ff.sweep(y, -scores, frequency=np.full(100, times))
        return s.best("recall", at_least={"precision": 0.93}, confidence=0.95)

    with pytest.raises(ValueError, match="these 100 rows, that needs about") as error:
        best(1)
    needed = int(re.search(r"about ([\d,]+)", str(error.value))[1].replace(",", ""))
    assert best(math.ceil(needed / 100)).counts.precision == 0.96
    with refused(ValueError, "needs about"):
        best(int(needed / 125))


def test_each_row_of_a_table_gets_the_confidence():
    table = in_turns(90, by=np.arange(180) // 122)
    point = table.best("specificity", at_least={"recall": 0.9}, confidence=0.95)
    assert point.counts.fn.tolist() == [2, 0]
    with refused(ValueError, "for 1", "needs 44 positives"):
        table.best("specificity", at_least={"recall": 0.9}, confidence=0.99)


def test_what_cannot_be_promised_is_refused():
    s, floor = in_turns(200), {"recall": 0.5}
    for name in "f1", "mcc", "flagged":
        with refused(ValueError, name, "one count out of another"):
            s.best("recall", at_least={name: 0.1}, confidence=0.9)
    with refused(ValueError, "no number of rows"):
        s.best("fpr", at_least={"recall": 1}, confidence=0.9)
    with refused(ValueError, "at_least="):
        s.best("f1", confidence=0.9)
    for wrong in 0, 1, 95, math.nan, "0.9":
        with refused((ValueError, TypeError), "confidence"):
            s.best("f1", at_least=floor, confidence=wrong)
    with refused(ValueError, "not observations"):
        in_turns(200, sample_weight=np.ones(400)).best("f1", at_least=floor, confidence=0.9)
    assert s.best("f1", at_least={"recall": 0}, confidence=0.9) == s.best("f1")
