"""`summary` gives every result's numbers as plain floats under flat keys."""

import json
import math
from operator import attrgetter

import fourfold as ff
import numpy as np
import pytest
from checks import refused
from fourfold._stats.metrics import MEASURES

RANDOM = np.random.default_rng(0)
Y, GROUP = RANDOM.integers(0, 3, 200), RANDOM.choice(["north", "south"], 200)
P = RANDOM.dirichlet([1, 1, 1], 200)
TAGS = np.eye(3, dtype=bool)[Y]
VERBS = {
    "count": lambda at, **by: ff.count(TAGS[at, 0], P[at, 0], threshold=0.4, **by),
    "confusion": lambda at, **by: ff.confusion(Y[at], P[at], class_axis=1, **by),
    "sweep": lambda at, **by: ff.sweep(TAGS[at, 0], P[at, 0], **by),
    "calibration": lambda at, **by: ff.calibration(Y[at], P[at], class_axis=1, **by),
}
ALL = slice(None)


@pytest.mark.parametrize("verb", VERBS)
def test_every_name_that_is_one_number_can_be_logged(verb):
    result = VERBS[verb](ALL)
    for name in [*MEASURES, "total"]:
        try:
            expected = attrgetter(name)(result)
        except AttributeError:
            expected = None
        if isinstance(expected, int | float):
            assert result.summary([name], prefix="val_") == {f"val_{name}": expected}
        else:
            with refused(ValueError, "summary", repr(name), "choose from"):
                result.summary([name])


@pytest.mark.parametrize("verb", VERBS)
def test_groups_give_the_whole_and_each_row(verb):
    expected = VERBS[verb](ALL).summary()
    for group in "north", "south":
        own = VERBS[verb](np.flatnonzero(group == GROUP)).summary()
        expected |= {f"{name}/{group}": value for name, value in own.items()}
    found = VERBS[verb](ALL, by=GROUP).summary()
    assert len(found) >= 9
    assert found == pytest.approx(expected, rel=1e-12)
    assert {type(value) for value in found.values()} == {float}
    assert json.loads(json.dumps(found)) == found


def test_classes_and_columns_give_each_row_and_averages():
    m, curves = VERBS["confusion"](ALL), ff.sweep(Y, P, class_axis=1)
    expected = {f"dice/{label}": m[label].f1 for label in m} | {"macro.f1": m.macro.f1}
    assert m.per_class.summary(["dice", "macro.f1"]) == expected
    assert curves.summary()["macro.roc_auc"] == curves.macro.roc_auc
    assert curves.summary("micro.ks") == {"micro.ks": curves.micro.ks}
    both = ff.sweep(Y, P, class_axis=1, by=GROUP)
    assert both.summary("ks") == {f"ks/{key}/{at}": both[key, at].ks for key, at in both}
    columns = ff.count(TAGS, P, threshold=0.4, axis=0)
    assert columns.summary("tp") == {f"tp/{at}": columns[at].tp for at in range(3)}


def test_undefined_replaces_nan_and_nothing_else():
    counts = ff.Counts(tp=0, fp=0, fn=2, tn=2)
    assert math.isnan(counts.summary()["precision"])
    assert counts.summary(["precision", "recall"], undefined=-1) == {"precision": -1, "recall": 0}
    assert ff.calibration([1], [0.0]).summary("log_loss", undefined=0) == {"log_loss": math.inf}
    table = ff.count([1, 0], [1, 0], by=["a", "b"])
    assert table.summary("recall", undefined=0) == {"recall": 1, "recall/a": 1, "recall/b": 0}


@pytest.mark.parametrize(
    ("by", "keys"),
    [
        ({"a": ["x", "x", "y"], "b": [1, 2, 1]}, ["x/1", "x/2", "y/1"]),
        (
            {"a": ["a/b", "a", "c"], "b": ["c", "b/c", "d"]},
            ["('a/b', 'c')", "('a', 'b/c')", "c/d"],
        ),
        ([1, "1", "a"], ["1", "'1'", "a"]),
        ([None, "None", "a"], ["None", "'None'", "a"]),
    ],
    ids=str,
)
def test_each_group_has_a_key_of_its_own(by, keys):
    table = ff.count([1, 1, 1], [1, 1, 1], by=by, frequency=[1, 2, 3], missing_key="keep")
    assert table.summary("tp") == {"tp": 6} | {f"tp/{key}": at + 1 for at, key in enumerate(keys)}


def test_labels_that_cannot_be_told_apart_are_refused():
    with refused(ValueError, "several rows", "'1'"):
        ff.count([1, 1, 1], [1, 1, 1], by=[1, "1", "'1'"]).summary()


def test_bad_arguments_are_named():
    counts = ff.Counts(tp=1, fp=1, fn=1, tn=1)
    for name, value in ("names", 5), ("names", [None]), ("prefix", None), ("undefined", "zero"):
        with refused(TypeError, name, repr(value).strip("[]")):
            counts.summary(**{name: value})
