"""`other=`, and `labels` as a mapping."""

import pickle

import fourfold as ff
import numpy as np
import pandas as pd
import polars as pl
import pytest

TRUTH, ANSWERS = ["yes", "yes", "no", "no", "no"], ["yes", "Yes!", "no", None, "invalid"]
OPTIONS = {"labels": ["yes", "no"], "other": "invalid"}


@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize("missing", ["raise", "drop"])
def test_any_other_prediction_is_a_mistake_of_its_own_class(container, missing):
    matrix = ff.confusion(TRUTH, container(ANSWERS), **OPTIONS, missing=missing)
    assert matrix.labels == ("yes", "no", "invalid")
    assert matrix.matrix.tolist() == [[1, 0, 1], [0, 1, 2], [0, 0, 0]]
    assert (matrix.accuracy, matrix.macro.precision, matrix.micro.precision) == (0.4, 1, 1)
    assert matrix.macro.f1 == pytest.approx((2 / 3 + 1 / 2) / 2)
    for same in ff.from_json(matrix.to_json()), matrix + matrix, matrix.per_class:
        assert same.macro.f1 == matrix.macro.f1


def test_numbers_may_have_a_text_as_their_other():
    predicted = np.ma.array([0, 7, -1, 1], mask=[0, 0, 0, 1])
    table = ff.confusion([0, 1, 1, 1], predicted, labels=range(2), other="?", by=list("aabb"))
    assert (table + table).overall.matrix.tolist() == [[2, 0, 0], [0, 0, 6], [0, 0, 0]]
    assert table.macro.recall.tolist() == [0.5, 0]


def test_a_tally_takes_other():
    tally = ff.Tally.multiclass(**OPTIONS)
    for event in zip(TRUTH, ANSWERS, strict=True):
        tally.add(*event)
    tally.update(TRUTH, ANSWERS)
    tally.merge(once := ff.confusion(TRUTH, ANSWERS, **OPTIONS))
    held = pickle.loads(pickle.dumps(tally)).snapshot()
    assert (held, held.macro.f1) == (once + once + once, once.macro.f1)


@pytest.mark.parametrize(
    ("truth", "options", "words"),
    [
        (["invalid"], OPTIONS, "y_true has 'invalid'"),
        (["yes"], {"other": "invalid"}, "pass the classes as labels="),
        (["yes"], OPTIONS | {"other": "no"}, "one of the labels"),
        (["yes"], {"labels": {"yes": "a", "no": "a"}}, "more than once"),
        ([0], {"labels": {1: "a", 0: "b"}, "class_axis": 1}, "sorted"),
    ],
)
def test_what_is_refused(truth, options, words):
    with pytest.raises(ValueError, match=words):
        ff.confusion(truth, ["yes"], **options)


def test_the_inputs_hold_the_keys_and_the_result_shows_the_values():
    names = {2: "void", 1: "positive", 0: "negative"}
    matrix = ff.confusion([0, 1, 2, 1], [0, 0, 1, 1], labels=names, ignore_label=2)
    assert matrix.labels == ("void", "positive", "negative")
    assert (matrix["positive"].recall, matrix.macro.recall) == (0.5, 0.75)
    tally = ff.Tally.multiclass(names, ignore_label=2)
    tally.update([0, 1, 2], [0, 0, 1])
    tally = pickle.loads(pickle.dumps(tally))
    tally.add(1, 1)
    assert tally.snapshot() == matrix
    # The names are not part of what is cached.
    assert ff.confusion([0], [0], labels={2: "a", 1: "b", 0: "c"}).labels == ("a", "b", "c")


@pytest.mark.parametrize("verb", [ff.confusion, ff.sweep])
def test_scores_may_be_named_by_the_keys_or_the_values(verb):
    options = {"labels": {0: "cat", 1: "dog"}, "class_axis": 1}
    scores = pd.DataFrame({"cat": [0.9, 0.2], "dog": [0.1, 0.8]})
    assert verb([0, 1], scores, **options) == verb(["cat", "dog"], scores, class_axis=1)
    with pytest.raises(ValueError, match="in another order"):
        verb([0, 1], scores[["dog", "cat"]], **options)


@pytest.mark.parametrize("kind", [int, str])
def test_a_listed_class_may_be_predicted_though_its_truth_is_ignored(kind):
    truth, predicted, labels = (
        np.array(each, kind) for each in ([0, 1, 1, 2], [1, 0, 1, 2], [0, 1, 2])
    )
    matrix = ff.confusion(truth, predicted, labels=labels, ignore_label=kind(0))
    assert matrix.matrix.tolist() == [[0, 0, 0], [1, 1, 0], [0, 0, 1]]
    assert matrix.macro.jaccard == 0.75


@pytest.mark.parametrize("axis", [(1, 2), (-1, -2), (1,)])
def test_a_tally_keeps_no_axis_along_which_its_batches_follow_each_other(axis):
    with pytest.raises(ValueError, match=r"keeps the first axis.*by="):
        ff.Tally.binary(axis=axis)
    ff.Tally.binary(axis=(-3, 2)).update(np.ones((2, 3, 4)), np.ones((2, 3, 4)))
