"""An input that names its rows, columns or axes is matched by those names, or refused."""

from collections import namedtuple

import fourfold as ff
import numpy as np
import pytest
from checks import cells, refused
from fourfold import metrics

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

ROWS = np.array([1, 1, 0])
Scores = namedtuple("Scores", "spam ham")


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


def indexed(index):
    return pd.Series(ROWS, index=index)


CALLS = {
    "y_true and y_pred": ff.count,
    "y_true and y_score": ff.sweep,
    "y_true and y_prob": ff.calibration,
    "y_pred and sample_weight": lambda a, b: ff.confusion(ROWS, a, sample_weight=b),
    "frequency and by": lambda a, b: ff.count(pd.Series(ROWS), ROWS, frequency=a, by=b),
    "y_true and by['key']": lambda a, b: ff.count(a, ROWS, by=b.to_frame("key")),
    "y_true and by['a']": lambda a, b: ff.Tally.binary(by="a").update(a, ROWS, by=b),
    "pred_a and pred_b": lambda a, b: ff.compare_accuracy(ROWS, a, b),
    "by and cluster": lambda a, b: ff.compare(ROWS, ROWS, ROWS, "f1", by=a, cluster=b),
}


@pytest.mark.parametrize("other", [[9, 8, 7], [7, 8, 10], [7, 7, 8], list("abc")], ids=str)
@pytest.mark.parametrize(("pair", "call"), CALLS.items(), ids=CALLS)
def test_any_two_indexes_that_differ_are_refused(pair, call, other):
    with refused(ValueError, "indexes", pair, "reindex"):
        call(indexed([7, 8, 9]), indexed(other))


@pytest.mark.parametrize(
    "keys", [[2, 0, 1], [0, 2, 1], [1.0, 0.0, 2.0], pd.RangeIndex(2, -1, -1)], ids=str
)
def test_a_default_index_is_refused_beside_its_own_shuffle(keys):
    for pair in (None, keys), (keys, [0, 1, 2]):
        with refused(ValueError, "indexes"):
            ff.count(*map(indexed, pair))


@pytest.mark.parametrize(
    "keys",
    [[9, 2, 5], [0, 2, 2], list("cab"), [0, "a", 2], pd.MultiIndex.from_arrays([ROWS, ROWS])],
    ids=str,
)
def test_a_default_index_pairs_with_other_keys(keys):
    for pair in (None, keys), (keys, [0, 1, 2]), (keys, keys):
        assert cells(ff.count(*map(indexed, pair))) == (2, 0, 0, 1)


def test_equal_keys_of_different_types_pair():
    days = pd.date_range("2024-01-01", periods=3, tz="UTC")
    for pair in ([7, 8, 9], pd.Index([7, 8, 9], "Int64")), (days, days.tz_convert("Asia/Tokyo")):
        assert ff.count(*map(indexed, pair)).accuracy == 1


def test_rows_dropped_from_each_column_on_its_own():
    frame = pd.DataFrame({"y": [1, None, 0, 1], "p": [1, 0, None, 1]})
    with refused(ValueError, "position 1", "2", "1"):
        ff.count(frame.y.dropna(), frame.p.dropna())


def test_the_index_of_a_frame_of_scores():
    scores = pd.DataFrame(np.eye(2)[ROWS], index=[9, 8, 7])
    for given, axis in (scores, 1), (scores.T, 0):
        assert ff.confusion(indexed([9, 8, 7]), given, class_axis=axis).accuracy == 1
        with refused(ValueError, "indexes"):
            ff.confusion(indexed([7, 8, 9]), given, class_axis=axis)


def test_the_functions_of_scikit_learn_pair_by_position():
    truth, other = indexed([7, 8, 9]), indexed([1, 5, 3])
    assert metrics.f1_score(truth, other, sample_weight=indexed([4, 5, 6])) == 1
    assert metrics.roc_auc_score(truth, other) == 1
    assert metrics.top_k_accuracy_score(truth, other, k=1) == 1


def test_a_list_of_series_keeps_their_names():
    first, turned = pd.Series({"a": 1, "b": 0}), pd.Series({"b": 0, "a": 1})
    assert ff.count([first, first], np.ones((2, 2)), axis=0).labels == ("a", "b")
    for truth, predicted in ([first, turned], [first, first]), ([first], [turned]):
        with refused(ValueError, "'a'", "'b'"):
            ff.count(truth, predicted, axis=0)


def test_xarray_dimensions_and_coordinates(xr):
    values = np.triu(np.ones((3, 3), int), 1)
    plain = xr.DataArray(values)
    image = xr.DataArray(values, coords={"y": [10, 20, 30], "x": [0, 1, 2]})
    tagged = plain.assign_coords(id=("dim_0", list("abc")))
    for truth, predicted, said in [
        (plain, plain.T, "dimensions"),
        (image, image.T, "dimensions"),
        (image, image[::-1], "indexes"),
        (image, image[:, ::-1], "indexes"),
        (image, image.to_pandas()[::-1], "indexes"),
        (tagged, tagged[::-1], "coordinate"),
    ]:
        with refused(ValueError, said):
            ff.count(truth, predicted)
        assert ff.count(truth, truth.copy()).jaccard == 1
    assert ff.count(image, image.rename(x="column")).jaccard == 1
    assert ff.count(image, image, by=image.y).labels == (10, 20, 30)
    with refused(ValueError, "y_true", "sample_weight", "dimensions"):
        ff.count(image, image, sample_weight=image.x)


def test_xarray_scores_for_each_class(xr):
    values = np.random.default_rng(0).normal(size=(3, 3, 3))
    scores = xr.DataArray(values, dims=("y", "class", "x"), coords={"class": ["c", "a", "b"]})
    truth, numbered = scores.idxmax("class"), scores.argmax("class")
    for labels in None, ["a", "b", "c"]:
        found = ff.confusion(truth, scores, class_axis=1, labels=labels)
        assert (found.accuracy, found.labels) == (1, tuple(labels or "cab"))
    assert ff.confusion(numbered, scores, class_axis=1).accuracy == 1
    plain = xr.DataArray(values)
    assert ff.confusion(plain.argmax("dim_1"), plain, class_axis=1).accuracy == 1
    for given, axis in (truth.T, 1), (truth, 2):
        with refused(ValueError, "'x'"):
            ff.confusion(given, scores, class_axis=axis)


def test_a_tensor_that_names_its_axes():
    class Named:
        def __init__(self, *names):
            self.names = names

        def __array__(self, dtype=None, copy=None):
            return np.ones((2, 2))

    assert ff.count(Named("H", "W"), Named(None, "W")).tp == 4
    with refused(ValueError, "dimensions"):
        ff.count(Named("H", "W"), Named("W", None))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("columns", "labels", "is_positional"),
    [
        (sorted(map(str, range(11))), range(11), False),
        (["Dog", "Cat"], ["cat", "dog"], False),
        (["p_dog", "p_cat"], ["cat", "dog"], False),
        (["dog", "other"], ["cat", "dog"], False),
        (["1.0", "0.0"], [0, 1], False),
        (["True", "False"], [False, True], False),
        (["Cat", "Dog"], ["cat", "dog"], True),
        (["not_spam", "spam"], ["ham", "spam"], True),
        (["p0", "p1"], [1, 0], True),
        (["column_0", "column_1"], [1, 0], True),
    ],
)
def test_columns_that_spell_the_labels(frame, columns, labels, is_positional):
    scores = frame(dict(zip(columns, np.eye(len(columns)), strict=True)))
    if is_positional:
        assert ff.confusion(list(labels), scores, class_axis=1, labels=labels).accuracy == 1
        return
    for verb in ff.confusion, ff.sweep, ff.calibration:
        with refused(ValueError, "another order"):
            verb(list(labels), scores, class_axis=1, labels=labels)


@pytest.mark.parametrize("event", [pd.Series, dict, lambda scores: Scores(**scores)])
def test_an_event_whose_scores_have_names(event):
    scores = event({"spam": 0.8, "ham": 0.2})
    tally = ff.Tally.multiclass(["ham", "spam"], class_axis=1)
    tally.add("spam", scores)
    tally.update(["spam"], [scores])
    assert tally.snapshot().matrix.tolist() == [[0, 0], [0, 2]]


def test_mappings_as_rows():
    rows = [{"spam": 0.8, "ham": 0.2}, {"ham": 0.9, "spam": 0.1}]
    assert ff.confusion(["spam", "ham"], rows, class_axis=1).accuracy == 1
    with refused(ValueError, "y_pred", "same names", row=1):
        ff.confusion(["spam", "ham"], [rows[0], {"ham": 0.9, "eggs": 0.1}], class_axis=1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_as_by_is_always_named_keys(frame):
    keys, labels = {"region": list("nnss"), "device": list("abab")}, np.ones((4, 2))
    table = ff.count(labels, labels, by=frame(keys))
    assert table.labels == (("n", "a"), ("n", "b"), ("s", "a"), ("s", "b"))
    table = ff.count(labels, labels, by=frame({"region": keys["region"]}))
    assert (table.names, table.labels, table.tp.tolist()) == (("region",), ("n", "s"), [4, 4])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("named", [pd.Series, dict, lambda given: Scores(**given)])
def test_thresholds_that_name_their_columns(frame, named):
    scores, threshold = frame({"ham": [0.5], "spam": [0.5]}), named({"spam": 0.9, "ham": 0.1})
    assert ff.count([[1, 1]], scores, threshold=threshold, axis=0).tp.tolist() == [1, 0]
    with refused(ValueError, "threshold", "'spam'"):
        ff.count([[1, 1]], [[0.5, 0.5]], threshold=threshold, axis=0)


def test_thresholds_with_coordinates(xr):
    scores = xr.DataArray([[0.5, 0.5]], coords={"tag": ["ham", "spam"]}, dims=("row", "tag"))
    threshold = xr.DataArray([0.9, 0.1], coords={"tag": ["spam", "ham"]})
    table = ff.count([[1, 1]], scores, threshold=threshold, axis=0)
    assert (table.labels, table.tp.tolist()) == (("ham", "spam"), [1, 0])


@pytest.mark.parametrize("index", [None, [0, 1]])
@pytest.mark.parametrize("columns", [[1, 0], ["1", "0"]])
def test_a_matrix_whose_columns_have_another_order(index, columns):
    m = ff.Confusion.from_matrix(pd.DataFrame([[1, 3], [4, 0]], index, columns))
    assert (m.labels, m.matrix.tolist()) == ((0, 1), [[3, 1], [0, 4]])


@pytest.mark.parametrize("predicted", [[0, 1, 3], [0, 0, 1], [2, 1, 0]])
@pytest.mark.parametrize("labels", [None, [3, 1, 0, 2]])
def test_a_crosstab_is_read_by_its_names(predicted, labels):
    table = pd.crosstab(np.arange(3), np.array(predicted))
    expected = ff.confusion([0, 1, 2], predicted, labels=labels)
    assert ff.Confusion.from_matrix(table, labels) == expected


def test_a_matrix_with_names_on_one_side_or_none():
    counts = [[1, 2], [3, 4]]
    for matrix, labels, expected in [
        (pd.DataFrame(counts, columns=["b", "a"]), None, ("b", "a")),
        (pd.DataFrame(counts, index=["b", "a"]), None, ("b", "a")),
        (pd.DataFrame(counts, columns=[1, 2]), None, (1, 2)),
        (pd.DataFrame(counts), [1, 0], (1, 0)),
        (pl.DataFrame(counts, orient="row"), ["b", "a"], ("b", "a")),
        (pd.DataFrame(counts, [0, 1], [0, 1]), ["b", "a"], ("b", "a")),
    ]:
        m = ff.Confusion.from_matrix(matrix, labels)
        assert (m.labels, m.matrix.tolist()) == (expected, counts)
    m = ff.Confusion.from_matrix(pl.DataFrame(counts, ["b", "a"], orient="row"), ["a", "b"])
    assert m.matrix.tolist() == [[4, 3], [2, 1]]


@pytest.mark.parametrize(
    "options",
    [{}, {"margins_name": "Total"}, {"normalize": "all"}, {"normalize": "index"}],
    ids=str,
)
@pytest.mark.parametrize("labels", [list("aab"), [0, 0, 1]])
def test_margins_are_no_class(labels, options):
    table = pd.crosstab(np.array(labels), np.array(labels[::-1]), margins=True, **options)
    with refused(ValueError, "margins"):
        ff.Confusion.from_matrix(table)


def test_a_matrix_whose_names_do_not_match():
    with refused(ValueError, "'true a'", "'said a'"):
        ff.Confusion.from_matrix(
            pd.DataFrame(np.eye(2), ["true a", "true b"], ["said a", "said b"])
        )
    with refused(ValueError, "labels", "same names"):
        ff.Confusion.from_matrix(pd.crosstab(ROWS, ROWS), [1, 2])


@pytest.mark.parametrize("labels", [[1, 0], [True, False], ["1", "0"]])
def test_scores_that_are_numbered_as_the_labels_are_matched_or_refused(labels):
    pd = pytest.importorskip("pandas")
    tally = ff.Tally.multiclass(labels, class_axis=1)
    for scores in {0: 0.1, 1: 0.9}, {1: 0.9, 0: 0.1}, pd.Series([0.1, 0.9], pd.Index([0, 1])):
        try:
            tally.add(labels[0], scores)
        except ValueError:
            assert isinstance(scores.index, pd.RangeIndex)
    assert tally.snapshot().accuracy == 1
    with pytest.raises(ValueError, match="another order"):
        tally.update(labels[:1], pd.DataFrame([[0.1, 0.9]]))
    assert ff.confusion([1], pd.DataFrame([[0.9, 0.1]]), class_axis=1, labels=[1, 2]).accuracy == 1


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (["not_spam", "spam"], ["p_not_spam", "p_spam"]),
        (["Iris-setosa", "Iris-virginica"], ["prob_Iris-setosa", "prob_Iris-virginica"]),
        (["big cat", "dog"], ["big_cat_score", "dog_score"]),
        (["cat", "dog"], ["probCat", "probDog"]),
        ([-1, 1], ["p_-1", "p_1"]),
        ([0, 1], ["p_0.0", "p_1.0"]),
        ([0, 1], ["p_0", "p_1"]),
        ([0, 1], ["p0", "p1"]),
    ],
)
def test_a_label_is_known_inside_the_name_of_its_column(labels, columns):
    frame = pytest.importorskip("pandas").DataFrame(np.eye(2), columns=columns)
    assert ff.confusion(labels, frame, class_axis=1, labels=labels).accuracy == 1
    with pytest.raises(ValueError, match="another order"):
        ff.confusion(labels, frame[columns[::-1]], class_axis=1, labels=labels)


def test_named_thresholds_go_with_the_axis_that_is_kept():
    pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    scores = xr.DataArray(np.full((1, 2, 3), 0.5), {"channel": [1, 0]}, ("n", "channel", "x"))
    for threshold in {0: 0.1, 1: 0.9}, pd.Series([0.1, 0.9]):
        table = ff.count(scores > 0, scores, axis=(0, 2), threshold=threshold)
        assert (table[0].tp, table[1].tp) == (3, 0)
    assert ff.count([[1, 1]], [[0.5, 0.5]], axis=0, threshold={0: 0.1, 1: 0.9})[1].fn == 1
    frame = pd.DataFrame(np.full((2, 2), 0.5), columns=["a", "b"])
    with pytest.raises(ValueError, match="threshold has the index"):
        ff.count(frame > 0, frame, axis=(1,), threshold={"a": 0.1, "b": 0.9})


def test_a_stream_of_one_column_is_read_and_a_lazy_frame_is_sent_to_data():
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    stream = pa.table({"y": [1, 0]}).to_reader()
    assert ff.compare(stream, [1, 0], [1, 1], "accuracy").difference == 0.5
    with pytest.raises(TypeError, match="data="):
        ff.count(pl.LazyFrame({"y": [1]}), [1])
