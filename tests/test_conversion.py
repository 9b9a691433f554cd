"""Input that must be copied keeps its names, its missing values and its float type."""

from collections import deque
from decimal import Decimal

import fourfold as ff
import numpy as np
import pytest
from checks import cells, refused

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

TRUTH = pd.DataFrame({"a": [1, 1], "b": [0, 0]})
MASKED = np.ma.array([[1, 1], [0, 1]], mask=[[0, 1], [0, 0]])
NARROW = np.float32([0.7, 0.1, np.nan])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns, dtype=object),
        lambda columns: pd.DataFrame(columns, dtype="category"),
        lambda columns: pl.DataFrame(columns).cast(pl.Decimal(3, 2)),
        lambda columns: pa.table({k: pa.array(v).dictionary_encode() for k, v in columns.items()}),
    ],
)
def test_frames_keep_their_names_and_nulls(frame):
    right, swapped = frame({"a": [0.9, 0.2], "b": [0.1, 0.1]}), frame({"b": [0.1] * 2, "a": [1, 1]})
    table = ff.count(TRUTH.to_numpy(), right, threshold=0.5, axis=0)
    assert (table.labels, table.accuracy.tolist()) == (("a", "b"), [0.5, 1])
    with refused(ValueError, "y_score", "columns"):
        ff.sweep(TRUTH, swapped)
    with refused(ValueError, "sample_weight", "columns"):
        ff.count(TRUTH.to_numpy(), TRUTH, sample_weight=swapped)
    with refused(ValueError, "score_a", "score_b", "columns"):
        ff.compare_auc(TRUTH.to_numpy(), right, swapped)
    with refused(ValueError, "y_score", "missing", row=(1, 0)):
        ff.sweep(TRUTH, frame({"a": [0.9, None], "b": [0.1, 0.1]}))
    with refused(ValueError, "sample_weight", "missing", row=1):
        ff.count(TRUTH, TRUTH, sample_weight=frame({"w": [0.9, None]}))


def test_a_bad_entry_of_a_frame_is_named_by_row_and_column():
    with refused(TypeError, "y_score", "'high'", row=(0, 1)):
        ff.sweep(TRUTH, pd.DataFrame({"a": [0.9, 0.2], "b": ["high", 0.1]}))


class Wrapper:
    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    "rows",
    [
        Wrapper(),
        deque(MASKED),
        [[MASKED[0]], [MASKED[1]]],
        [pa.chunked_array([pa.array([1, None]).dictionary_encode()]), [0, 1]],
        [pd.Series([1, None], dtype="Int8"), pl.Series([0, 1])],
    ],
)
def test_masks_survive(rows):
    ones = np.ones((2, 1, 2) if isinstance(rows, list) and isinstance(rows[0], list) else (2, 2))
    assert cells(ff.count(rows, ones, missing="drop")) == (2, 1, 0, 0)
    assert cells(ff.count(ones, rows, threshold=1, missing="drop")) == (2, 0, 1, 0)


def test_rows_of_different_types_keep_their_values():
    with refused(ValueError, "y_true", "missing", row=1):
        ff.confusion([np.array(["a"]), np.array([np.nan])], [["a"], ["a"]])
    rows = [np.array([2**63 + 1], "u8"), np.array([1])]
    assert ff.confusion(rows, rows).labels == (1, 2**63 + 1)


def test_a_list_that_holds_itself_is_refused():
    rows = []
    rows += [rows, rows]
    with refused(ValueError, "y_true", "nested"):
        ff.count(rows, [1, 0])


def test_masked_thresholds_are_refused():
    with refused(ValueError, "thresholds", "masked", "position 1"):
        ff.sweep([1, 0], [0.7, 0.1], thresholds=np.ma.array([0.5, 0.2], mask=[0, 1]))


def test_dask_is_sent_to_its_own_module():
    lazy = pytest.importorskip("dask.array").ones(2)
    with refused(TypeError, "y_true", "fourfold.dask"):
        ff.count(lazy, [1, 1])


@pytest.mark.parametrize(
    "scores",
    [
        [*NARROW[:2], None],
        [*NARROW[:2], float("nan")],
        np.fromiter(NARROW, object),
        [np.array(score) for score in NARROW],
        pd.Series(NARROW).astype("category"),
        pa.array(NARROW, from_pandas=True).dictionary_encode(),
        pa.table({"a": pa.array(NARROW).dictionary_encode()}),
    ],
)
def test_float32_scores_stay_float32(scores):
    assert cells(ff.count([1, 0, 1], scores, threshold=0.7, missing="drop")) == (1, 0, 0, 1)


@pytest.mark.parametrize("score", [NARROW[0], np.array(NARROW[0])])
def test_one_float32_score_stays_float32(score):
    tally = ff.Tally.binary(threshold=0.7)
    tally.add(1, score)
    assert tally.snapshot().tp == 1


@pytest.mark.parametrize("last", [None, 0.5, 2**70, Decimal(1)])
def test_large_integers_are_refused_beside_anything(last):
    scores = [2**60 + 1, 2**60, last]
    with refused(ValueError, "y_score", "2**53"):
        ff.sweep([1, 0, 1], scores, missing="drop")
    with refused(ValueError, "score_b", "2**53"):
        ff.compare_auc([1, 0, 1], [1e300, -np.inf, 1], scores, missing="drop")


@pytest.mark.parametrize(
    "scores",
    [
        pd.Series([0.7, 0], dtype=pd.SparseDtype("float32", 0)),
        pd.Series([0.7, 0], dtype=pd.SparseDtype("float32")),
        list(pa.array([0.7, 0], pa.float32())),
        pl.Series([[0.7], [0.0]], dtype=pl.List(pl.Float32)),
    ],
    ids=["sparse", "sparse with NaN", "Arrow scalars", "Polars lists"],
)
def test_a_float32_score_at_the_threshold_is_flagged(scores):
    assert ff.count([1, 1], scores, threshold=0.7) == ff.Counts(tp=1, fp=0, fn=1, tn=0)


def test_a_polars_struct_is_not_paired_by_position():
    truth = pl.DataFrame({"a": [1, 1], "b": [0, 0]})
    with refused(TypeError, "y_true", row=0):
        ff.count(truth.to_struct(), truth.select("b", "a").to_struct())


def test_polars_lists_are_a_second_axis():
    table = ff.count(pl.Series([[1, 0], [1, 1]]), pl.Series([[1, 1], [0, 1]]), axis=0)
    assert (table.tp.tolist(), table.fp.tolist()) == ([1, 1], [0, 1])


def test_large_integers_stay_apart_beside_a_missing_value():
    large = 2**53
    pairs = [
        pl.Series([row], dtype=pl.Array(pl.Int64, 2)) for row in ([large + 1, None], [large, 1])
    ]
    assert ff.confusion(*pairs, missing="drop").accuracy == 0
    sparse = pd.arrays.SparseArray([large + 1, 0], fill_value=0)
    sparse.fill_value = np.nan
    assert ff.confusion(sparse, [large, 1], missing="drop").labels == (large, large + 1)
    keys = pd.MultiIndex.from_arrays([[large + 1, large, None], ["x", "x", "y"]])
    groups = ff.count([1, 1, 1], [1, 1, 1], by=keys, missing="drop").labels
    assert repr(groups) == repr(((large, "x"), (large + 1, "x")))


@pytest.mark.parametrize("absent", [np.ma.array(5, mask=True), Decimal("sNaN")], ids=repr)
def test_odd_missing_values_name_their_row(absent):
    with refused(ValueError, "sample_weight", "missing", row=1):
        ff.count([1, 0], [1, 0], sample_weight=[1, absent])
