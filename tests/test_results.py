"""What every kind of result shares: `+`, `sum`, `==`, JSON, pickle, and never changing."""

import contextlib
import copy
import itertools
import json
import pickle

import fourfold as ff
import numpy as np
import pytest
import samples

ROWS = 60
TRUTH, SCORES = samples.scored(ROWS, levels=8)
SCORES[[3, 40]] = -np.inf
# Sorted, so that batches differ in their labels.
CLASSES, GUESSES = np.sort(samples.labels(ROWS, classes=6)[0]), samples.labels(ROWS, 6, seed=1)[0]
WORDS = np.array(['"', "1", "NaN", "não", "null", "猫"])
WEIGHTS = samples.eighths(ROWS)
GRID = [np.inf, 0.7, 0.1, -np.inf]

KINDS = {
    "counts": (ff.count, TRUTH, SCORES > 0, {}),
    "groups": (ff.count, TRUTH, SCORES > 0, {"by": WORDS[CLASSES]}),
    "columns": (ff.count, *samples.labels((ROWS, 3)), {"axis": 0}),
    "classes": (
        lambda *sides, **options: ff.confusion(*sides, **options).per_class,
        CLASSES,
        GUESSES,
        {"labels": [5, 4, 3, 2, 1, 0]},
    ),
    "confusion": (ff.confusion, CLASSES * 2**60 - 1, GUESSES * 2**60 - 1, {}),
    "confusion of text": (ff.confusion, WORDS[CLASSES], WORDS[GUESSES], {}),
    "confusion in a given order": (
        ff.confusion,
        CLASSES,
        GUESSES,
        {"labels": [9, 5, 0, 4, 1, 3, 2]},
    ),
    "exact sweep": (ff.sweep, TRUTH, SCORES / 3, {}),
    "exact sweep of float32": (ff.sweep, TRUTH, (SCORES / 3).astype("f4"), {}),
    "exact sweep of integers": (ff.sweep, TRUTH, GUESSES.astype("i2"), {}),
    "sweep on a grid": (ff.sweep, TRUTH, SCORES, {"thresholds": GRID}),
}


@pytest.fixture(
    params=itertools.product(KINDS, [False, True]),
    ids=lambda param: param[0] + ", weighted" * param[1],
)
def result_of(request):
    """`result_of(start, stop)` counts those rows."""
    kind, weighted = request.param
    function, truth, other, options = KINDS[kind]

    def result_of(start=0, stop=ROWS):
        rows = slice(start, stop)
        sliced = {"by": options["by"][rows]} if "by" in options else {}
        weights = WEIGHTS[rows] if weighted else None
        return function(truth[rows], other[rows], **options | sliced, sample_weight=weights)

    return result_of


def contents(result):
    """All that a user can see of the counts, types included, without relying on `==`."""
    names = ["labels", "thresholds", "matrix", "tp", "fp", "fn", "tn", "roc_auc_bounds"]
    values = [getattr(result, name) for name in names if hasattr(result, name)]
    shown = [(v.dtype, v.tolist()) if isinstance(v, np.ndarray) else v for v in values]
    return type(result), repr(shown)


def assert_same(left, right):
    assert contents(left) == contents(right)
    assert left == right


def test_batches_add_up_to_the_whole(result_of):
    for cut in (0, 1, 25, ROWS):
        first, second = result_of(0, cut), result_of(cut, ROWS)
        assert_same(first + second, result_of())
        assert_same(second + first, result_of())
    assert_same(sum(result_of(row, row + 6) for row in range(0, ROWS, 6)), result_of())


def test_adding_leaves_both_sides_alone(result_of):
    total = first = result_of(0, 25)
    second = result_of(25, ROWS)
    total += second
    assert_same(first, result_of(0, 25))
    assert_same(second, result_of(25, ROWS))


def test_other_things_are_unequal_and_do_not_add(result_of):
    result = result_of()
    assert (result == result_of(0, 30)) is False
    assert result != result + result
    others = [ff.count([1], [1]), ff.count([1], [1], by=[1]), ff.confusion([1], [1])]
    for other in [1, None, "text", ff.sweep([1], [1.0]), *others]:
        if type(other) is not type(result):
            assert result != other
            with pytest.raises(TypeError):
                result + other
            with pytest.raises(TypeError):
                other + result


def test_json_is_strict_and_gives_the_result_back(result_of):
    for result in (result_of(), result_of(0, 0)):
        text = result.to_json()
        document = json.loads(text, parse_constant=lambda bare: pytest.fail(f"bare {bare}"))
        assert document["format"] == 1
        assert_same(ff.from_json(text), result)
        assert_same(ff.from_json(json.dumps(document, indent=2, sort_keys=True)), result)
    stored = ff.from_json(result_of(0, 25).to_json())
    assert_same(stored + result_of(25, ROWS), result_of())


def test_pickle_and_copy_give_the_result_back(result_of):
    result = result_of()
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        stored = pickle.dumps(result, protocol)
        assert b"fourfold._" not in stored
        assert b"numpy" not in stored
        assert_same(pickle.loads(stored), result)
    assert_same(copy.deepcopy(result), result)


def test_nothing_handed_out_can_change_a_result(result_of):
    result = result_of()
    for name in ("thresholds", "matrix", "tp", "fp", "fn", "tn"):
        if hasattr(result, name):
            with pytest.raises(AttributeError):
                setattr(result, name, 0)
            if isinstance(array := getattr(result, name), np.ndarray):
                with contextlib.suppress(ValueError):
                    array[...] = 77
    assert_same(result, result_of())


@pytest.mark.parametrize("kind", KINDS)
def test_weighted_and_unweighted_results_add(kind):
    function, truth, other, options = KINDS[kind]
    plain = function(truth, other, **options)
    weighted = function(truth, other, **options, sample_weight=WEIGHTS)
    both = function(truth, other, **options, sample_weight=WEIGHTS + 1)
    assert_same(plain + weighted, both)
    assert_same(weighted + plain, both)


@pytest.mark.parametrize("kind", KINDS)
def test_counts_never_wrap_around(kind):
    function, truth, other, options = KINDS[kind]
    result = once = function(truth, other, **options)

    def cells(result):
        return np.asarray(result.matrix if hasattr(result, "matrix") else result.tn, object)

    with contextlib.suppress(OverflowError, ValueError):
        for doublings in range(1, 70):
            result += result
            assert np.array_equal(cells(result), cells(once) * 2**doublings)
    assert doublings > 50


def test_results_that_differ_only_in_their_labels_or_thresholds_are_unequal():
    assert ff.confusion(["a"], ["a"]) != ff.confusion(["b"], ["b"])
    assert ff.count([1], [1], by=["a"]) != ff.count([1], [1], by=["b"])
    assert ff.sweep([1], [0.5]) != ff.sweep([1], [0.6])
    assert ff.sweep([1], [0.5]) != ff.sweep([1], [0.5], thresholds=[0.5])
