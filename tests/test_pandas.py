"""pandas columns and frames."""

import fourfold as ff
import numpy as np
import pytest
import samples
from checks import assert_confusion, assert_table, cells, refused
from columns import assert_column_works

pd = pytest.importorskip("pandas")

HEAT = ["cold", "warm", "hot"]


@pytest.mark.parametrize(
    ("dtype", "kind", "nullable"),
    [
        ("bool", "bool", False),
        ("int64", "number", False),
        ("float32", "number", True),
        ("object", "bool", True),
        ("object", "number", True),
        ("object", "text", True),
        ("boolean", "bool", True),
        ("Int8", "number", True),
        ("UInt64", "number", True),
        ("Float64", "number", True),
        ("Sparse[float64]", "number", True),
        ("category", "bool", True),
        ("category", "number", True),
        ("category", "text", True),
        ("str", "text", True),
        ("string[python]", "text", True),
        ("string[pyarrow]", "text", True),
        ("large_string[pyarrow]", "text", True),
        ("bool[pyarrow]", "bool", True),
        ("int32[pyarrow]", "number", True),
        ("double[pyarrow]", "number", True),
    ],
)
def test_every_type_of_column(dtype, kind, nullable):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")

    def series(values):
        return pd.Series(values, dtype=dtype)

    def rearranged(values):
        return pd.concat([series(values[:99]), series(values[99:])], ignore_index=True)[::-1]

    assert_column_works(series, kind, nullable)
    assert_column_works(lambda values: series(values).array, kind, nullable)
    assert_column_works(lambda values: rearranged(values[::-1]), kind, nullable)


@pytest.mark.parametrize("kind", ["number", "text"])
def test_an_index_or_a_frame_of_one_column(kind):
    assert_column_works(pd.Index, kind, nullable=True)
    frame = pd.DataFrame({"only": ["a", "b"] if kind == "text" else [0, 1]})
    assert ff.confusion(frame, frame["only"]).accuracy == 1


@pytest.mark.parametrize("hole", [pd.NA, pd.NaT], ids=str)
def test_the_missing_values_of_pandas(hole):
    for holed in ([1, hole], np.array([1, hole], object), pd.Series([1, hole], dtype=object)):
        with refused(ValueError, "y_pred", row=1):
            ff.count([1, 1], holed)
        assert ff.count([1, 1], holed, missing="drop").total == 1


def test_large_ids_beside_a_hole_stay_exact():
    for dtype in ("Int64", pd.CategoricalDtype([2**60, 2**60 + 1])):
        ids = pd.Series(pd.array([2**60, None, 2**60 + 1], dtype="Int64")).astype(dtype)
        assert ff.confusion(ids, ids, missing="drop").labels == (2**60, 2**60 + 1)


def test_nullable_float32_scores_keep_their_type():
    scores = pd.Series([0.7, None], dtype="Float32")
    assert ff.count([1, 1], scores, threshold=0.7, missing="drop").tp == 1
    assert ff.sweep([1, 1], scores, missing="drop").thresholds.dtype == np.float32


def test_rows_are_named_by_position_and_not_by_index():
    with refused(ValueError, "y_true", row=1):
        ff.count(pd.Series([1, 5], index=[1, 0]), [1, 1])


def test_categoricals_match_by_value_whatever_their_codes():
    truth = pd.Categorical(["a", "b", "b"], categories=["unused", "b", "a"])
    predicted = pd.Categorical(["a", "b", "a"], categories=["a", "b"])
    assert_confusion(ff.confusion(truth, predicted), {("a", "a"): 1, ("b", "b"): 1, ("b", "a"): 1})
    assert cells(ff.count(truth, predicted, pos_label="a")) == (1, 1, 0, 1)


def test_numeric_categories_are_read_as_their_values():
    flipped = pd.Categorical([1, 1, 0], categories=[1, 0, 7])
    assert cells(ff.count(flipped, [1, 0, 0])) == (1, 0, 1, 1)
    scores = pd.Categorical([0.9, 0.6, 0.1], categories=[0.9, 0.1, 0.6])
    assert ff.sweep(flipped, scores).thresholds.tolist() == [0.9, 0.6, 0.1]


def test_more_categories_than_a_byte_can_number(threads):
    truth, predicted = samples.labels(3000, classes=400)
    m = ff.confusion(pd.Categorical(truth), pd.Categorical(predicted, range(399, -1, -1)))
    assert m == ff.confusion(truth, predicted)


def test_an_ordered_categorical_gives_its_order_to_the_labels_that_occur():
    heat = pd.Series(["hot", "warm"], dtype=pd.CategoricalDtype(HEAT, ordered=True))
    assert ff.confusion(heat, heat).labels == ("warm", "hot")
    assert ff.confusion(heat, ["cold", "hot"]).labels == ("cold", "warm", "hot")
    assert ff.confusion(["cold", "hot"], heat).labels == ("cold", "warm", "hot")
    assert ff.confusion(heat, heat, labels=["hot", "warm"]).labels == ("hot", "warm")
    assert_table(ff.count([1, 0], [1, 1], by=heat), {"warm": (0, 1, 0, 0), "hot": (1, 0, 0, 0)})


def test_a_label_outside_the_declared_order_is_kept():
    m = ff.confusion(pd.Categorical(["hot", "warm"], HEAT, ordered=True), ["boiling", "warm"])
    assert set(m.labels) == {"boiling", "hot", "warm"}
    assert m.most_confused(1) == [("hot", "boiling", 1)]


def test_dates_and_bins_as_groups():
    days = pd.Series(pd.to_datetime(["2024-03-01", "2023-12-31", "2024-03-01"]))
    t = ff.count([1, 0, 1], [1, 1, 0], by=days)
    assert [pd.Timestamp(label) for label in t.labels] == sorted(set(days))
    assert cells(t[days[0]]) == (1, 0, 1, 0)
    bins = pd.cut(pd.Series([70, 20, 80]), [0, 50, 100], labels=["young", "old"])
    assert ff.count([1, 0, 1], [1, 1, 0], by=bins).labels == ("young", "old")


def test_the_columns_of_frames_are_the_labels():
    truth = pd.DataFrame({"sport": [1, 0], "news": [True, True]})
    predicted = pd.DataFrame({"sport": [1.0, 1.0], "news": pd.array([0, None], dtype="Int8")})
    t = ff.count(truth, predicted, axis=0, missing="drop")
    assert_table(t, {"sport": (1, 1, 0, 0), "news": (0, 0, 1, 0)})
    assert (t + t).labels == ("sport", "news")
    assert ff.count(truth, np.ones((2, 2)), axis=0).labels == ("sport", "news")
    with refused(ValueError, "y_pred", row=(1, 1)):
        ff.count(truth, predicted, axis=0)


def test_columns_of_scores_compare_in_their_common_type_as_in_numpy():
    scores = pd.DataFrame({"single": np.float32([0.7]), "double": [0.7]})
    flagged = (scores.to_numpy() >= 0.7)[0].tolist()
    assert ff.count(np.ones((1, 2)), scores, axis=0, threshold=0.7).tp.tolist() == flagged


@pytest.mark.parametrize("options", [{"axis": 0}, {}], ids=str)
@pytest.mark.parametrize("columns", [["news", "sport"], ["sport", "arts"]], ids=str)
def test_frames_need_the_same_columns_in_the_same_order(columns, options):
    truth = pd.DataFrame([[1, 0]], columns=["sport", "news"])
    with refused(ValueError, "columns"):
        ff.count(truth, pd.DataFrame([[1, 0]], columns=columns), **options)
