"""Shapes and scores that could be misread give the right counts, or an error."""

from types import SimpleNamespace

import fourfold as ff
import numpy as np
import pytest
from checks import cells, refused

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

LARGE = 2**53
ONE_HOT = np.eye(3, dtype=int)[[0, 1, 2, 0]]


class Foreign:
    """An Arrow column of a library whose Python types fourfold does not know."""

    def __init__(self, array):
        self.__arrow_c_array__, self.to_pylist = array.__arrow_c_array__, array.to_pylist


@pytest.mark.parametrize("verb", [ff.confusion, ff.sweep, ff.calibration])
@pytest.mark.parametrize("labels", [None, [0]])
def test_one_column_is_no_score_for_each_class(verb, labels):
    with refused(ValueError, "threshold="):
        verb(np.zeros(3, int), np.ones((3, 1)), class_axis=1, labels=labels)


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        lambda rows: rows.astype(bool),
        lambda rows: rows.astype(float).tolist(),
        lambda rows: rows.reshape(2, 2, 3),
        lambda rows: rows.reshape(1, 2, 2, 3).transpose(0, 3, 1, 2),
        pd.DataFrame,
        lambda rows: pl.Series(rows.tolist()),
    ],
)
def test_one_hot_rows_on_both_sides(form):
    truth, predicted = form(ONE_HOT), form(ONE_HOT[::-1])
    for call in ff.confusion, ff.Tally.multiclass([0, 1]).update:
        with refused(ValueError, "one-hot", "class_axis=", "ravel()"):
            call(truth, predicted)


@pytest.mark.parametrize("last", [[0, 0, 0], [1, 1, 0], [0, 2, 0]])
def test_a_mask_with_two_axes_is_counted(last):
    mask = np.array([*ONE_HOT[:3], last])
    for pair in (mask, mask), (ONE_HOT, mask), (mask, ONE_HOT):
        assert ff.confusion(*pair) == ff.confusion(*(each.ravel() for each in pair))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("weights", [(4,), (4, 5, 6), (4, 1, 5, 6)])
def test_a_mask_may_keep_the_axis_of_the_classes(order, weights):
    rng = np.random.default_rng(0)
    mask, logits = rng.integers(0, 3, (4, 1, 5, 6)), rng.normal(size=(4, 3, 5, 6))
    mask, logits = mask.copy(order), logits.copy(order)
    given = rng.integers(0, 9, weights)
    plain = given[:, 0] if given.ndim == 4 else given
    expected = ff.confusion(mask[:, 0], logits.argmax(1), frequency=plain)
    assert ff.confusion(mask, logits, class_axis=1, frequency=given) == expected


@pytest.mark.parametrize("row", [list, np.float32])
def test_a_pandas_column_of_lists_is_a_matrix(row):
    scores = pd.Series([None, row([0.7, 0.3]), row([0.2, 0.8]), np.nan], index=[5, 6, 7, 8])
    for given in scores, scores.to_numpy():
        m = ff.confusion([0, 0, 1, 1], given, class_axis=1, missing="drop")
        assert m.matrix.tolist() == [[1, 0], [0, 1]]
    table = ff.count(np.ones((4, 2)), scores, threshold=0.7, axis=0, missing="drop")
    assert table.tp.tolist() == [1, 1]
    with refused(ValueError, "y_pred", "missing", row=0):
        ff.confusion([0, 0, 1, 1], scores, class_axis=1)
    with refused(ValueError, "different lengths"):
        ff.confusion([0, 1], pd.Series([row([1, 0]), row([1])]), class_axis=1)


def test_a_slice_of_a_polars_array_with_nulls():
    rows = pl.Series([[0.5, 0.5], [0.9, 0.1], [0.1, 0.9], None], dtype=pl.Array(pl.Float64, 2))
    m = ff.confusion([0, 1, 0], rows[1:], class_axis=1, missing="drop")
    assert m.matrix.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "form", [lambda array: array, lambda array: pa.chunked_array([array]), Foreign]
)
def test_arrow_tensors(form):
    def tensors(*shape, **options):
        kind = pa.fixed_shape_tensor(pa.float32(), shape, **options)
        storage = pa.array([[0, 0, 1, 0]], kind.storage_type)
        return form(pa.ExtensionArray.from_storage(kind, storage))

    assert ff.confusion([2], tensors(4), class_axis=1).accuracy == 1
    for given in tensors(2, 2), tensors(2, 2, permutation=[1, 0]):
        with refused(TypeError, "y_pred", "(2, 2)"):
            ff.confusion([2], given, class_axis=1)
        with refused(TypeError, "y_true", "(2, 2)"):
            ff.count(given, given)


def test_periods_are_keys_and_their_arrow_numbers_are_not():
    months = pd.Series(pd.period_range("2024-01", periods=2, freq="M"))
    assert ff.count([1, 0], [1, 0], by=months).labels == tuple(months)
    for given in pa.array(months), Foreign(pa.array(months)), pa.table({"month": months}):
        with refused(TypeError, "by", "periods"):
            ff.count([1, 0], [1, 0], by=given)


def test_float32_keeps_its_type_inside_the_lists_and_dictionaries_of_any_library():
    scores = pa.array([0.7, 0.1], pa.float32())
    lists = pa.ListArray.from_arrays([0, 2], scores)
    assert ff.count([[1, 0]], Foreign(lists), threshold=0.7).tp == 1
    assert ff.count([1, 0], Foreign(scores.dictionary_encode()), threshold=0.7).tp == 1


def test_an_array_that_is_sharded_over_several_devices():
    class Sharded:
        addressable_shards = ()

        def __init__(self, platform):
            self.devices = lambda: [SimpleNamespace(platform=platform)] * 2

        def __dlpack_device__(self):
            raise BufferError("__dlpack__ only supported for unsharded arrays.")

        def __array__(self, dtype=None, copy=None):
            return np.ones(2)

    assert ff.count(Sharded("cpu"), [1, 0]).tp == 1
    with refused(TypeError, "GPU"):
        ff.count(Sharded("gpu"), [1, 0])


INTEGERS = {
    "array": np.array,
    "unsigned": lambda rows: np.array(rows, "u8"),
    "list": list,
    "objects": lambda rows: np.array(rows, object),
    "pandas": pd.Series,
    "nullable": lambda rows: pd.Series(rows, dtype="Int64"),
    "categories": pd.Categorical,
    "polars": pl.Series,
    "arrow": lambda rows: pa.array([None, *rows])[1:],
}
RANKING = {
    "count": lambda s: ff.count([0, 1], s, threshold=float(LARGE)).accuracy,
    "exact": lambda s: ff.sweep(np.arange(2), s).roc_auc,
    "grid": lambda s: ff.sweep([0, 1], s, thresholds=[0, LARGE]).at(LARGE).accuracy,
    "compare": lambda s: ff.compare_auc([0, 1], [0, 1], s).b,
}


@pytest.mark.parametrize("form", INTEGERS.values(), ids=INTEGERS)
@pytest.mark.parametrize("call", RANKING.values(), ids=RANKING)
def test_integer_scores_are_exact_or_refused(form, call):
    assert call(form([LARGE - 1, LARGE])) == 1
    with refused(ValueError, "2**53"):
        call(form([LARGE, LARGE + 1]))


@pytest.mark.parametrize("form", INTEGERS.values(), ids=INTEGERS)
def test_large_integers_meet_a_small_threshold_exactly(form):
    assert cells(ff.count([0, 1], form([LARGE - 2, 2**62 + 1]), threshold=LARGE - 1)) == (
        1,
        0,
        0,
        1,
    )


@pytest.mark.parametrize(
    "scores",
    [
        np.array([[LARGE, LARGE + 1]]),
        np.array([[-LARGE - 1, -LARGE]]),
        [[float(LARGE), LARGE + 1]],
        pd.DataFrame({0: [float(LARGE)], 1: [LARGE + 1]}),
        pa.array([[LARGE, LARGE + 1]]),
    ],
)
def test_the_highest_of_large_integers(scores):
    with refused(ValueError, "y_pred", "2**53"):
        ff.confusion([1], scores, class_axis=1)


def test_large_integers_in_a_tally():
    for tally in ff.Tally.binary(threshold=2.0**60), ff.Tally.scores([0, 2.0**60]):
        with refused(ValueError, "2**53"):
            tally.add(0, 2**60 - 1)
        with refused(ValueError, "2**53"):
            tally.update(np.zeros(1, int), np.array([2**60 - 1]))
        tally.add(1, 2.0**60)


@pytest.mark.parametrize(
    "call",
    [
        lambda t: ff.count([1], [1.0], threshold=t),
        lambda t: ff.count([1], [1.0], threshold=np.int64(t)),
        lambda t: ff.count([[1, 1]], [[1.0, 1.0]], threshold=[0.5, t], axis=0),
        lambda t: ff.sweep([1], [1.0], thresholds=np.array([0, t])),
        lambda t: ff.sweep([1], [1.0]).at(t),
        lambda t: ff.Tally.binary(threshold=t),
    ],
)
def test_a_threshold_that_no_float_holds(call):
    call(LARGE)
    with refused(ValueError, LARGE + 1, "2**53"):
        call(LARGE + 1)
