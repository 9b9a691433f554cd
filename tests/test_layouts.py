"""Rows pair by position, however each side lies in memory."""

import itertools

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_confusion, assert_curve, assert_table, cells, refused
from samples import LAYOUTS, NUMBERS


def flat(*arrays):
    return [array.ravel().tolist() for array in arrays]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_type_in_every_layout(layout, instruction_set, threads):
    for n in (1, 65, 4099):
        truth, predicted = samples.labels(n)
        expected = reference.count(*flat(truth, predicted))
        for dtype in NUMBERS:
            left, right = (LAYOUTS[layout](side.astype(dtype)) for side in (truth, predicted))
            assert cells(ff.count(left, right)) == expected, (n, dtype)
            assert cells(ff.count(truth, right, threshold=0.5)) == expected, (n, dtype)


@pytest.mark.parametrize("shape", [(300,), (17, 17), (3, 1500), (1500, 3), (5, 1, 7, 9)], ids=str)
def test_every_pair_of_layouts(shape, threads):
    truth, predicted = samples.labels(shape)
    expected = reference.count(*flat(truth, predicted))
    found = reference.pairs(*flat(truth, predicted))
    for (first, second), (left, right) in itertools.product(
        itertools.product(LAYOUTS, repeat=2), [("?", "?"), ("i4", "f8")]
    ):
        sides = LAYOUTS[first](truth.astype(left)), LAYOUTS[second](predicted.astype(right))
        assert cells(ff.count(*sides)) == expected, (first, second)
        assert_confusion(ff.confusion(*sides), found)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_scores_weights_and_groups_in_every_layout(layout, threads):
    shape, lay = (30, 11), LAYOUTS[layout]
    truth, scores = (side.reshape(shape) for side in samples.scored(330, levels=8))
    weights, groups = samples.eighths(shape), samples.labels(shape, classes=5)[0]
    rows, (listed,) = flat(truth, scores), flat(weights)
    found = reference.pairs(*rows, listed)
    curve = reference.exact_curve(found)
    table = reference.count_by(*rows, *flat(groups), threshold=0.25, sample_weight=listed)
    for laid in range(5):
        y, s, w, by = (
            lay(array) if laid in (index, 4) else array
            for index, array in enumerate([truth, scores.astype("f4"), weights, groups])
        )
        assert_curve(ff.sweep(y, s, sample_weight=w), curve)
        grid = ff.sweep(y, s, sample_weight=w, thresholds=[0, 0.5])
        assert_curve(grid, reference.grid_curve(found, [0, 0.5]))
        assert_table(ff.count(y, s, threshold=0.25, sample_weight=w, by=by), table)


def test_axes_in_any_order():
    truth, predicted = samples.labels((4, 5, 6))
    expected = reference.count(*flat(truth, predicted))

    def stored_as(array, order):
        return array.transpose(order).copy().transpose(np.argsort(order))

    for first, second in itertools.product(itertools.permutations(range(3)), repeat=2):
        assert cells(ff.count(stored_as(truth, first), stored_as(predicted, second))) == expected


@pytest.mark.parametrize("dtype", ["U", "S", object, samples.STRINGS()], ids=str)
def test_text_in_two_dimensions(dtype):
    truth, predicted = (np.array(["a", "bb", "c"])[side] for side in samples.labels((9, 9), 3))
    m = ff.confusion(np.asfortranarray(truth.astype(dtype)), samples.strided(predicted))
    assert_confusion(m, reference.pairs(*flat(truth, predicted)))


def test_views_that_repeat_their_items(threads):
    truth, predicted = samples.labels((40, 130))
    for repeated in (
        np.broadcast_to(1, truth.shape),
        np.broadcast_to(truth[0], truth.shape),
        np.broadcast_to(truth[:, :1], truth.shape),
        np.lib.stride_tricks.sliding_window_view(truth.ravel()[:169], 130),
    ):
        assert cells(ff.count(repeated, predicted)) == reference.count(*flat(repeated, predicted))


def test_ranks_from_zero_to_the_most_numpy_allows():
    assert cells(ff.count(np.array(1), np.array(0))) == (0, 0, 1, 0)
    most = getattr(np, "MAXDIMS", 64)  # NumPy 1 allows fewer.
    deep = np.array([1, 0, 1, 1]).reshape((2,) + (1,) * (most - 2) + (2,))
    assert cells(ff.count(deep, deep.T)) == (2, 1, 1, 0)


def test_a_column_pairs_with_a_vector():
    truth, predicted = samples.labels(70)
    for function in (ff.count, ff.confusion, ff.sweep):
        expected = function(truth, predicted)
        assert function(truth[:, None], predicted) == expected
        assert function(truth, predicted[:, None]) == expected
        assert function(truth[:, None].tolist(), predicted.tolist()) == expected


@pytest.mark.parametrize("function", [ff.count, ff.confusion, ff.sweep])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3,), (4,)),
        ((3,), (1,)),
        ((0,), (1,)),
        ((3,), ()),
        ((1, 3), (3,)),
        ((1, 3), (3, 1)),
        ((2, 3), (3, 2)),
        ((2, 3), (6,)),
        ((3,), (3, 2)),
        ((3, 1), (3, 2)),
    ],
    ids=str,
)
def test_other_shapes_are_refused(function, left, right):
    with refused(ValueError, left, right):
        function(np.ones(left, bool), np.ones(right, bool))


@pytest.mark.parametrize("shape", [(6, 6), (5, 1000), (700, 3, 2)], ids=str)
def test_one_weight_and_group_for_each_index_of_the_first_axis(shape, threads):
    truth, predicted = samples.labels(shape)
    weights, groups = samples.eighths(shape[0]), np.arange(shape[0]) % 3
    each = truth[0].size
    rows, spread = flat(truth, predicted), np.repeat(weights, each).tolist()
    found = reference.pairs(*rows, spread)
    table = reference.count_by(*rows, np.repeat(groups, each).tolist(), sample_weight=spread)
    for lay in (np.ascontiguousarray, np.asfortranarray):
        sides = lay(truth), lay(predicted)
        assert cells(ff.count(*sides, sample_weight=weights)) == reference.against_the_rest(
            found, 1
        )
        assert_confusion(ff.confusion(*sides, sample_weight=weights), found)
        assert_curve(ff.sweep(*sides, sample_weight=weights), reference.exact_curve(found))
        assert_table(ff.count(*sides, sample_weight=weights, by=groups), table)


@pytest.mark.parametrize("argument", ["sample_weight", "by"])
@pytest.mark.parametrize("shape", [(3,), (6,), (3, 2), (1,), (1, 3)], ids=str)
def test_other_shapes_of_weights_and_groups_are_refused(argument, shape):
    with refused(ValueError, argument, shape, (2, 3)):
        ff.count(np.ones((2, 3)), np.ones((2, 3)), **{argument: np.ones(shape)})


def test_inputs_are_left_as_they_were(threads):
    truth, scores = samples.scored(5000)
    arrays = [truth, scores, samples.eighths(5000), np.array([0.5, -1.0, 0.0])]
    before = [array.tobytes() for array in arrays]
    ff.sweep(truth, scores)
    ff.sweep(truth, scores, sample_weight=arrays[2])
    ff.sweep(truth, scores, thresholds=arrays[3])
    assert [array.tobytes() for array in arrays] == before
    assert all(array.flags.writeable for array in arrays)
