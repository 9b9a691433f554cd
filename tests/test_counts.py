"""`Counts`: the value, and the metrics derived from it."""

import itertools
import math
import random
import re

import fourfold as ff
import numpy as np
import pytest
import reference
from checks import CELLS, assert_metrics, cells, close, refused

TEXTBOOK = ff.Counts(tp=20, fp=80, fn=60, tn=840)


def counts(values):
    return ff.Counts(**dict(zip(CELLS, values, strict=True)))


def assert_every_metric(values):
    c = counts(values)
    assert_metrics(c, reference.metrics(values))
    assert {type(getattr(c, name)) for name in reference.METRICS} == {float}
    for beta in (0.5, 1, 2):
        assert close(c.fbeta(beta), reference.fbeta(values, beta)), (values, beta)


@pytest.mark.parametrize("number", [int, float])
def test_every_pattern_of_empty_cells(number):
    for values in itertools.product([0, 1, 3], repeat=4):
        assert_every_metric([number(value) for value in values])


def test_cells_of_any_size():
    rng = random.Random(0)
    for _ in range(200):
        assert_every_metric([rng.randrange(10 ** rng.choice([1, 4, 10, 15, 18])) for _ in CELLS])


@pytest.mark.parametrize("scale", [1e-200, 1e-80, 1e-3, 1e80, 1e200])
def test_weighted_cells_of_any_scale(scale):
    assert_every_metric([value * scale for value in (2.5, 8.25, 6.0, 84.75)])


def test_numpy_integers_become_python_integers():
    c = counts(np.array([2**62, 2**62, 2**62, 1]))
    assert {type(cell) for cell in cells(c)} == {int}
    assert c.total == 3 * 2**62 + 1
    assert (c + c).tp == 2**63


def test_cells_are_given_by_keyword_and_do_not_unpack():
    with pytest.raises(TypeError):
        ff.Counts(20, 80, 60, 840)
    with pytest.raises(TypeError):
        iter(TEXTBOOK)


@pytest.mark.parametrize("bad", [-1, -0.5, math.nan, math.inf])
def test_a_cell_is_finite_and_not_negative(bad):
    with refused(ValueError, "fn"):
        ff.Counts(tp=1, fp=1, fn=bad, tn=1)


@pytest.mark.parametrize("bad", ["1", None, [1], 1j])
def test_a_cell_is_a_number(bad):
    with refused(TypeError, "fn"):
        ff.Counts(tp=1, fp=1, fn=bad, tn=1)


@pytest.mark.parametrize("name", ["tp", "total", "f1", "anything_else"])
def test_counts_are_immutable(name):
    with pytest.raises(AttributeError):
        setattr(counts([1, 2, 3, 4]), name, 1)


def test_equal_counts_hash_alike():
    same = [counts([1, 1, 0, 0]), counts([1.0, 1.0, 0.0, 0.0]), ff.count([1, 0], [1, 1])]
    assert len({*same, counts([1, 0, 1, 0])}) == 2


def test_matrix_has_truth_in_rows():
    assert np.asarray(TEXTBOOK.matrix).tolist() == [[840, 80], [60, 20]]


def test_to_dict_holds_the_cells_and_every_metric():
    found = TEXTBOOK.to_dict()
    assert set(found) >= {*CELLS, *reference.METRICS} - {"sensitivity"}
    assert found == {name: getattr(TEXTBOOK, name) for name in found}


def test_print_shows_the_cells_then_the_main_metrics():
    text = str(TEXTBOOK).lower()
    assert {"20", "80", "60", "840"} <= set(re.findall(r"[\d.]+", text))
    for name in ("precision", "recall", "f1", "specificity"):
        assert text.index(name) > text.index("840")


def test_repr_builds_an_equal_value():
    assert eval(repr(TEXTBOOK), {"Counts": ff.Counts}) == TEXTBOOK


def test_explain_speaks_in_hundreds():
    assert "Of every 100 predicted positive, 20 are." in TEXTBOOK.explain()


def test_explain_never_says_nan():
    for values in itertools.product([0, 1], repeat=4):
        assert not re.search(r"\b(nan|inf)\b", counts(values).explain())


@pytest.mark.parametrize("share", [0, 0.001, 0.08, 0.5, 1])
def test_at_prevalence(share):
    moved = TEXTBOOK.at_prevalence(share)
    expected = reference.at_prevalence(cells(TEXTBOOK), share)
    assert all(map(close, cells(moved), expected))
    assert {type(cell) for cell in cells(moved)} == {float}


@pytest.mark.parametrize("share", [-0.1, 1.5, math.nan])
def test_a_prevalence_is_a_share(share):
    with refused(ValueError, share):
        TEXTBOOK.at_prevalence(share)


def test_at_prevalence_needs_both_classes():
    with pytest.raises(ValueError):
        counts([3, 0, 1, 0]).at_prevalence(0.5)


@pytest.mark.parametrize("beta", [-1, math.nan])
def test_beta_is_not_negative(beta):
    with refused(ValueError, "beta"):
        TEXTBOOK.fbeta(beta)


def test_to_dict_keeps_the_released_columns_in_their_places():
    assert list(TEXTBOOK.to_dict())[3:5] == ["tn", "precision"]
