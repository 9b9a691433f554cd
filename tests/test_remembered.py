"""A result remembers what decided its cells, and refuses to add to what measures something else."""

import datetime as dt
import enum
import json
import operator
import pickle

import fourfold as ff
import numpy as np
import pytest
from checks import refused

Y, SCORES = [1, 0, 1], [0.9, 0.4, 0.35]
MATRIX = np.array([[0.2, 0.7, 0.1], [0.3, 0.4, 0.3], [0.5, 0.1, 0.4]])
WAYS = {
    "as it is": lambda result: result,
    "JSON": lambda result: ff.from_json(result.to_json()),
    "pickle": lambda result: pickle.loads(pickle.dumps(result)),
    "sum": lambda result: result + result,
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


def forgotten(result):
    """As version 0.2.0 stored it."""
    return ff.from_json(json.dumps(json.loads(result.to_json()) | {"options": {}}))


@every_way
@pytest.mark.parametrize(
    ("tally", "result", "option"),
    [
        ({"threshold": 0.5}, ff.count(Y, SCORES, threshold=0.3), "threshold"),
        ({"threshold": 0.5}, ff.sweep(Y, SCORES).at(0.3), "threshold"),
        ({"threshold": 0.5}, ff.count(Y, SCORES, threshold=0.3, by=list("aab"))["a"], "threshold"),
        (
            {"threshold": 0.5},
            sum(ff.count(Y, SCORES, threshold=t) for t in (0.5, 0.3)),
            "threshold",
        ),
        (
            {"threshold": 0.5, "by": "k"},
            ff.count(Y, SCORES, threshold=0.3, by={"k": Y}),
            "threshold",
        ),
        ({}, ff.count(Y, Y, pos_label=0), "pos_label"),
        ({"pos_label": 0, "neg_label": 1}, ff.count(Y, Y), "pos_label"),
    ],
)
def test_a_tally_refuses_another_threshold_or_positive_class(way, tally, result, option):
    tally, result = ff.Tally.binary(**tally), way(result)
    empty = tally.snapshot()
    with refused(ValueError, option):
        tally.merge(result)
    assert tally.snapshot() == empty
    tally.merge(forgotten(result))
    assert tally.snapshot() == result


@every_way
def test_another_top_k_or_number_of_classes_does_not_add(way):
    def both(verb, first, second):
        return way(verb(Y, first.pop("scores", MATRIX), class_axis=1, **first)), verb(
            Y, MATRIX, class_axis=1, **second
        )

    two = np.full((3, 2), 0.5)
    for (first, second), fact in [
        (both(ff.confusion, {"top_k": 2}, {}), "top_k"),
        (both(ff.confusion, {"top_k": 2, "by": Y}, {"top_k": 3, "by": Y}), "top_k"),
        (both(ff.confusion, {"scores": two}, {}), "classes"),
        (both(ff.calibration, {"scores": two}, {}), "classes"),
        ((way(ff.confusion(Y, Y)), ff.confusion(Y, MATRIX, class_axis=1, top_k=2)), "top_k"),
    ]:
        with refused(ValueError, fact):
            first + second
        assert np.sum((forgotten(first) + second).total) == np.sum(first.total) + 3
    with refused(ValueError, "top_k"):
        ff.Tally.multiclass(range(3), class_axis=1).merge(
            way(ff.confusion(Y, MATRIX, class_axis=1, top_k=2))
        )


def test_a_tally_keeps_the_number_of_classes_of_its_first_batch():
    tally = ff.Tally.calibration(class_axis=1)
    tally.update(Y, MATRIX)
    for each in tally, pickle.loads(pickle.dumps(tally)):
        with refused(ValueError, "classes"):
            each.update([0], [[0.5, 0.5]])
        assert each.snapshot().total == 3


def test_folds_with_thresholds_of_their_own_pool_and_options_are_no_part_of_equality():
    folds = [ff.count(Y, SCORES, threshold=threshold) for threshold in (0.5, 0.6)]
    assert folds[0] == folds[1] == ff.Counts(tp=1, fp=0, fn=1, tn=1)
    assert sum(folds) == ff.Counts(tp=2, fp=0, fn=2, tn=2)


def test_a_positive_class_that_json_cannot_keep_does_not_stop_storing():
    kind = enum.Enum("Local", "YES NO")
    counts = ff.count([kind.YES], [kind.NO], pos_label=kind.YES)
    assert ff.from_json(counts.to_json()) == pickle.loads(pickle.dumps(counts)) == counts


@every_way
def test_a_sum_keeps_a_declared_order(way):
    sizes = pytest.importorskip("pandas").Categorical(list("LSM"), list("SML"), ordered=True)
    first, second = (
        ff.confusion(part, part, by={"a": part, "b": part}) for part in (sizes[:1], sizes[1:])
    )
    total = way(first) + way(second)
    assert (total.classes, total.labels) == (tuple("SML"), tuple(zip("SML", "SML", strict=True)))


@pytest.mark.parametrize(
    ("key", "twin"), [(7, "7"), (7, b"7"), (True, "True"), (dt.date(2024, 2, 29), "2024-02-29")]
)
def test_keys_that_print_alike_do_not_become_two_groups(key, twin):
    first, other, second = (
        ff.count([1], [1], by={"a": [0], "b": [each]}) for each in (key, "x", twin)
    )
    assert len(first + other) == 2
    with refused(ValueError, "print alike", "one type"):
        sum([first, other, other, second])
    tally = ff.Tally.binary(by=("a", "b"))
    tally.merge(first + other)
    for call in lambda: tally.add(1, 1, by=(1, twin)), lambda: tally.merge(second):
        with refused(ValueError, "print alike"):
            call()
    assert tally.snapshot() == first + other


def test_options_that_only_look_alike_get_a_spec_each():
    for labels in [0, 1], [0.0, 1.0], [False, True], np.array([0, 1]), np.array([0.0, 1.0]):
        found = ff.confusion(Y, Y, labels=labels).labels
        assert list(map(type, found)) == list(map(type, np.array(labels).tolist()))
    labels = [0, 1]
    assert ff.confusion(Y, Y, labels=labels).labels == (0, 1)
    labels.reverse()
    assert ff.confusion(Y, Y, labels=labels).labels == (1, 0)
    threshold = np.array(0.5)
    assert ff.count(Y, SCORES, threshold=threshold).flagged == 1
    threshold[()] = 0
    assert ff.count(Y, SCORES, threshold=threshold).flagged == 3


@pytest.mark.parametrize("metric", ["macro.f1", "macro.precision", "micro.precision", "micro.f1"])
def test_an_interval_leaves_out_the_ignored_class_as_its_average_does(metric):
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(0, 4, 20_000), rng.random((20_000, 4))
    scores[np.arange(20_000), truth] += 0.5
    matrix = ff.confusion(truth, scores, class_axis=1, ignore_label=0)
    table = ff.confusion(truth, scores, class_axis=1, ignore_label=0, by=np.arange(20_000) % 200)
    value = operator.attrgetter(metric)(matrix)
    for low, high in matrix.interval(metric), table.clustered_interval(metric):
        assert (low + high) / 2 == pytest.approx(value, abs=0.005)
        assert 0.005 < high - low < 0.03


def test_a_row_of_a_table_knows_its_class_and_its_threshold():
    tally = ff.Tally.binary(pos_label="spam", neg_label="ham")
    matrix = ff.confusion(["spam", "ham", "ham"], ["spam", "ham", "spam"])
    tally.merge(matrix["spam"])
    with pytest.raises(ValueError, match="pos_label='ham'"):
        tally.merge(matrix["ham"])
    tally, truth, scores = ff.Tally.binary(threshold=0.5), [[1, 0], [0, 1]], [[0.5, 0], [0, 0.4]]
    best = ff.sweep(truth, scores, axis=0).best("f1").counts
    for table in ff.count(truth, scores, threshold=[0.5, 0.4], axis=0), best:
        tally.merge(table[0])
        with pytest.raises(ValueError, match=r"threshold=0\.4"):
            tally.merge(table[1])


def test_pooled_columns_never_get_an_interval():
    micro = ff.sweep([[1, 1], [0, 0]], [[0.9, 0.8], [0.1, 0.2]], axis=0).micro
    for each in (
        micro,
        micro + micro,
        ff.from_json(micro.to_json()),
        pickle.loads(pickle.dumps(micro)),
    ):
        counts = each.at(0.5), each.best("f1").counts, ff.from_json(each.at(0.5).to_json())
        for result, metric in (each, "roc_auc"), *((one, "recall") for one in counts):
            with pytest.raises(ValueError, match="too sure"):
                result.interval(metric)
            with pytest.raises(ValueError, match="too sure"):
                result.versus(result, metric)
