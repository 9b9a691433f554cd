"""`rollup` and `where`, and keys beside classes and columns."""

import pickle
from datetime import UTC, date, datetime
from functools import partial

import fourfold as ff
import numpy as np
import pandas as pd
import pytest
from fourfold import _core

RNG = np.random.default_rng(0)
N = 400
KEYS = {
    "shop": RNG.choice(["north", "south", "west"], N),
    "day": RNG.integers(1, 5, N),
    "model": pd.Categorical(RNG.choice(["old", "new"], N), ["old", "new"], ordered=True),
}
TWO, THREE, MANY = (RNG.integers(0, n, N) for n in (2, 3, 40))
SCORES, MATRIX = RNG.random(N), RNG.dirichlet([1, 1, 1], N)
CLASSES = {"class_axis": 1, "labels": {0: "z", 1: "a", 2: "m"}}
CALLS = {
    "count": (partial(ff.count, threshold=0.5), TWO, SCORES),
    "confusion": (ff.confusion, MANY, MANY[::-1]),
    "exact": (ff.sweep, TWO, SCORES),
    "auto": (partial(ff.sweep, thresholds="auto"), TWO, SCORES),
    "calibration": (ff.calibration, TWO, SCORES),
    "columns": (partial(ff.count, axis=0, threshold=[0.2, 0.3, 0.4]), MATRIX[::-1] > 0.3, MATRIX),
    "swept columns": (partial(ff.sweep, axis=0), MATRIX[::-1] > 0.3, MATRIX),
    "classes": (partial(ff.sweep, **CLASSES), THREE, MATRIX),
    "classes of logits": (partial(ff.sweep, **CLASSES, logits=True), THREE, MATRIX),
    "classes on a grid": (partial(ff.sweep, **CLASSES, thresholds=11), THREE, MATRIX),
    "auto classes": (partial(ff.sweep, **CLASSES, thresholds="auto"), THREE, MATRIX),
}


@pytest.fixture(params=CALLS)
def of(request):
    """The verb's result on some rows, by some keys."""
    verb, truth, prediction = CALLS[request.param]
    return lambda *names, rows=slice(None): verb(
        truth[rows], prediction[rows], by={name: KEYS[name][rows] for name in names} or None
    )


@pytest.mark.parametrize("names", [(), ("model",), ("day", "shop"), ("model", "day", "shop")])
def test_rollup_is_the_verb_by_fewer_keys(of, names):
    assert of(*KEYS).rollup(*names) == of(*names)


def test_where_is_the_verb_on_the_matching_rows(of):
    table, north = of(*KEYS), KEYS["shop"] == "north"
    assert table.where() == table
    assert table.where(shop="north") == of("day", "model", rows=north)
    rows = north & np.isin(KEYS["day"], [1, 3])
    assert table.where(day=[3, 1, 9], shop="north") == of("day", "model", rows=rows)
    rows = north & (KEYS["day"] == 2) & (KEYS["model"] == "new")
    assert table.where(shop="north", day=np.int8(2), model="new") == of(rows=rows)
    assert len(table.where(shop="east")) == 0


def test_a_table_by_keys_adds_is_stored_and_prints(of):
    table = of("model", "shop")
    assert sum(of("model", "shop", rows=part) for part in np.split(np.arange(N), [2, 99])) == table
    assert ff.from_json(table.to_json()) == pickle.loads(pickle.dumps(table)) == table
    assert table.overall == of()
    assert "north" in str(table)
    before = _core.set_parallel_bytes(64)
    try:
        assert of("model", "shop") == table
    finally:
        _core.set_parallel_bytes(before)


def test_the_class_is_the_last_key():
    table = ff.sweep(THREE, MATRIX, **CLASSES, by=KEYS["shop"])
    assert table.names == ("group", "class")
    assert table.labels[:4] == (("north", "z"), ("north", "a"), ("north", "m"), ("south", "z"))
    of_a = ff.sweep(THREE == 1, MATRIX[:, 1], by={"group": KEYS["shop"]})
    assert table.where(**{"class": "a"}) == of_a
    assert table["west", "a"] == of_a["west"]


def test_a_tally_counts_keys_and_not_their_classes():
    tally = ff.Tally.scores(**CLASSES, by="shop", max_groups=3)
    tally.update(THREE, MATRIX, by=KEYS["shop"])
    with pytest.raises(ValueError, match=r"1 new keys .* 3 of max_groups=3"):
        tally.add(0, MATRIX[0], by="east")
    west = KEYS["shop"] == "west"
    assert tally.pop("west") == ff.sweep(THREE[west], MATRIX[west], **CLASSES, thresholds="auto")
    tally.add(0, MATRIX[0], by="east")
    assert tally.snapshot().rollup("shop").labels[0] == ("east", "z")


def test_what_names_no_key_or_could_match_none_is_refused():
    table = ff.count([1], [1], by={"day": [datetime(2024, 3, 4, tzinfo=UTC)], "shop": ["7"]})
    for call, error, words in [
        (lambda: table.rollup("region"), ValueError, "its keys are 'day', 'shop'"),
        (lambda: table.rollup("day", "day"), ValueError, "twice"),
        (lambda: table.where(shop=7), TypeError, "can never equal"),
        (lambda: table.where(day=[date(2024, 3, 4)]), TypeError, "can never equal"),
        (lambda: ff.count([1], [1], by=["a"]).where(shop="a"), ValueError, "name them"),
        (lambda: ff.sweep([0], [[1.0, 0]], class_axis=1, by={"class": [1]}), ValueError, "share"),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [(0, 2, 3), (0, 1, 2), (-1, 1, 2), [3, 2, 0]])
def test_all_axes_but_one_give_a_row_for_each_channel(axis, order):
    truth, scores = (np.asarray(RNG.random((2, 3, 4, 5)), order=order) for _ in range(2))
    (kept,) = {0, 1, 2, 3} - {at % 4 for at in axis}
    thresholds = np.linspace(0.3, 0.7, truth.shape[kept])
    table = ff.count(truth > 0.5, scores, threshold=thresholds, axis=axis)
    curves = ff.sweep(truth > 0.5, scores, axis=axis)
    if kept:
        tally = ff.Tally.scores(axis=axis)
        tally.update(truth > 0.5, scores)
        assert all(tally.snapshot().at(each) == curves.at(each) for each in thresholds)
    for at, threshold in enumerate(thresholds):
        channel = (truth > 0.5).take(at, kept), scores.take(at, kept)
        assert table[at] == ff.count(*channel, threshold=threshold) == curves[at].at(threshold)


@pytest.mark.parametrize("axis", [(0, 2), (0, 0, 2), (0, 1, 4), (0, 1, 2, 3), (), 1, (0.0, 1, 2)])
def test_other_axes_are_refused(axis):
    with pytest.raises(ValueError, match="axis="):
        ff.count(np.ones((2, 3, 4, 5), bool), np.ones((2, 3, 4, 5), bool), axis=axis)
