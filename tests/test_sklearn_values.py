"""Known values of `fourfold.metrics`, and each place where it departs from scikit-learn."""

import csv
import enum
from datetime import date

import fourfold as ff
import numpy as np
import pytest
from fourfold import metrics

Y = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1]])
P = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1], [0, 0, 1]])


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_class_that_is_never_predicted_counts_as_zero_and_warns():
    with pytest.warns(UserWarning, match="precision is 0/0 for 2 of 3 labels") as caught:
        value = metrics.precision_score([0] * 90 + [1] * 5 + [2] * 5, [0] * 100, average="macro")
    assert value == pytest.approx(0.3)
    assert caught[0].category.__name__ == "UndefinedMetricWarning"


def test_average_precision_without_positives_is_zero_and_warns():
    with pytest.warns(UserWarning, match="no positive rows"):
        assert metrics.average_precision_score([0, 0, 0], [0.2, 0.5, 0.9]) == 0


def test_published_values_of_four_classes(shared_data):
    rows = [row for row in read(shared_data / "hpc_cv.csv") if row["Resample"] == "Fold01"]
    y, p = ([row[column] for row in rows] for column in ("obs", "pred"))
    shares = [[float(row[label]) for label in sorted(set(y))] for row in rows]
    rates = "precision", "recall", "f1", "specificity"
    values = [
        metrics.accuracy_score(y, p),
        metrics.cohen_kappa_score(y, p),
        metrics.matthews_corrcoef(y, p),
        *(getattr(metrics, f"{rate}_score")(y, p, average="macro") for rate in rates),
        metrics.roc_auc_score(y, shares, multi_class="ovo"),
    ]
    published = [0.726, 0.533, 0.542, 0.637, 0.548, 0.563, 0.886, 0.813]
    assert [round(value, 3) for value in values] == published


def test_published_values_of_two_classes(shared_data):
    rows = read(shared_data / "pathology.csv")
    y, p = ([row[column] for row in rows] for column in ("pathology", "scan"))
    assert metrics.specificity_score(y, p, pos_label="abnorm") == 54 / 86
    assert metrics.npv_score(y, p, pos_label="abnorm") == 2 / 3
    rows = read(shared_data / "asah.csv")
    y, s = [row["outcome"] for row in rows], [float(row["s100b"]) for row in rows]
    assert metrics.roc_auc_score(y, s) == pytest.approx(0.731368563685637, rel=1e-14)


@pytest.mark.parametrize("average", [None, "micro", "macro", "samples"])
def test_specificity_and_npv_are_recall_and_precision_of_the_negatives(average):
    theirs = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    y, p = rng.random((2, 40, 4)) < 0.6
    options = {"average": average, "sample_weight": rng.random(40), "zero_division": 1}
    for ours, mirror in ("specificity_score", "recall_score"), ("npv_score", "precision_score"):
        expected = getattr(theirs, mirror)(~y, ~p, **options)
        assert getattr(metrics, ours)(y, p, **options) == pytest.approx(expected, rel=1e-12)


def test_specificity_and_npv_by_class_are_those_of_the_core():
    y, p = np.random.default_rng(0).integers(0, 4, (2, 50))
    expected = ff.confusion(y, p).weighted
    assert metrics.specificity_score(y, p, average="weighted") == pytest.approx(
        expected.specificity
    )
    assert metrics.npv_score(y, p, average="weighted") == pytest.approx(expected.npv)


def test_sparse_input_is_tidied_on_a_copy():
    sparse = pytest.importorskip("scipy.sparse")
    untidy = sparse.csr_array(([1, 0, 1, 1], [2, 1, 0, 1], [0, 3, 4]), shape=(2, 3))
    assert metrics.accuracy_score(untidy, Y[:2]) == 1
    assert (untidy.data.tolist(), untidy.indices.tolist()) == ([1, 0, 1, 1], [2, 1, 0, 1])


def test_rounding_leaves_no_true_negatives_in_a_full_sparse_column():
    sparse = pytest.importorskip("scipy.sparse")
    rng = np.random.default_rng(0)
    y, p = sparse.csr_array(np.ones((999, 8))), sparse.csr_array(rng.random((999, 8)) < 0.5)
    cells = metrics.multilabel_confusion_matrix(y, p, sample_weight=rng.random(999))
    assert not cells[:, 0].any()


def test_huge_whole_weights_are_exact_or_warn():
    assert metrics.confusion_matrix([0, 1], [0, 1], sample_weight=[2**62 + 1, 1])[0, 0] == 2**62 + 1
    with pytest.warns(UserWarning, match="limit of int64"):
        metrics.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**62, 2**62, 1])


MASKED = np.ma.array([1, 0, 1], mask=[0, 0, 1])


@pytest.mark.parametrize(
    ("name", "inputs", "options", "message"),
    [
        ("accuracy_score", (["a", "b", np.nan], ["a", "b", "b"]), {}, "y_true .* missing .* row 2"),
        ("roc_auc_score", (["a", "a", np.nan], [1, 2, 3]), {}, "y_true .* missing .* row 2"),
        ("accuracy_score", ([0, "a"], ["0", "a"]), {}, "never match"),
        ("f1_score", ([1, 0, 1], MASKED), {}, "y_pred .* missing .* row 2"),
        ("roc_auc_score", ([1, 0, 1], MASKED), {}, "y_score .* missing .* row 2"),
        ("f1_score", ([1, 0, 1],) * 2, {"sample_weight": MASKED}, "weight .* missing .* row 2"),
        ("metric_at_thresholds", (MASKED, [1, 2, 3], np.dot), {}, "y_true .* missing .* row 2"),
        ("hamming_loss", (np.ma.array(Y, mask=P), P), {}, r"missing .* row \(0, 0\)"),
        ("f1_score", ([0, 1], [0.2, 0.9]), {}, "y_pred has 0.2 at row 0, .* roc_auc_score"),
        ("f1_score", (2 * Y - 1, P), {"average": "macro"}, r"y_true has -1 at row \(0, 1\)"),
        ("f1_score", (Y + 1, P + 1), {"average": "macro"}, "holds 0 and 1"),
        ("f1_score", (Y, P), {"average": None, "labels": [0.5]}, "positions of columns"),
        ("roc_auc_score", (2 * Y - 1, P), {"average": "weighted"}, "holds 0 and 1"),
        ("average_precision_score", (2 * Y, P), {}, "holds 0 and 1"),
        ("matthews_corrcoef", ([0, 1, 1], [0, 1, 0]), {"sample_weight": [4, 1, -2]}, "less than 0"),
        ("det_curve", ([0, 2], [1, 2]), {"pos_label": 1}, "needs two classes"),
        ("det_curve", ([0, 1], [1, 2]), {"sample_weight": [1, 0]}, "needs two classes"),
        (
            "roc_auc_score",
            ([0, 1, 0], [1, 2, 3]),
            {"sample_weight": [-1, 1, 2], "max_fpr": 0.5},
            "turns back",
        ),
        (
            "confusion_matrix",
            ([0, 0, 1], [0, 1, 1]),
            {"sample_weight": [1, -1, 1], "normalize": "true"},
            "add up to 0",
        ),
    ],
)
def test_what_would_be_a_wrong_number_is_an_error(name, inputs, options, message):
    with pytest.raises(ValueError, match=message) as raised:
        getattr(metrics, name)(*inputs, **options)
    assert "missing=" not in str(raised.value)


def test_frames_and_series_in_another_order():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(Y, columns=list("abc"))
    for function in metrics.f1_score, metrics.roc_auc_score:
        with pytest.raises(ValueError, match="same order"):
            function(frame, frame[["c", "b", "a"]], average="macro")
    series = pd.Series([1, 0, 0], index=[7, 8, 9])
    with pytest.warns(UserWarning, match="different order"):
        assert metrics.accuracy_score(series, series[::-1]) == 1 / 3


def test_right_numbers_where_scikit_learn_slips():
    flags = [True, True, False]
    assert metrics.accuracy_score([0, 1, 2], [0, 1, 2], sample_weight=flags, normalize=False) == 2
    assert metrics.auc(np.uint8([2, 1]), [1, 2]) == 1.5
    assert metrics.accuracy_score(2 * Y, 3 * P) == metrics.accuracy_score(Y, P)
    assert metrics.confusion_matrix([0, 1], [0, 0], labels=["0", "1"]).tolist() == [[1, 0], [1, 0]]
    with pytest.warns(UserWarning, match="ROC AUC is nan"):
        assert np.isnan(metrics.roc_auc_score(0 * Y, P, average="weighted"))


class Size(enum.Enum):
    SMALL, MEDIUM, LARGE = "s", "m", "l"


Grade = enum.Enum("Grade", {"A": "a", "B": "b", "C": "c"}, type=str)
DAYS = [date(2020, 1, day) for day in (1, 2, 3)]


@pytest.mark.parametrize(
    "y",
    [list(Size), list(Grade), DAYS, np.array(DAYS, "M8[ns]"), np.array([1, 2, 2**63 + 1], object)],
)
def test_labels_that_are_objects(y):
    assert metrics.confusion_matrix(y, y, labels=y[::-1]).tolist() == np.eye(3).tolist()
    assert metrics.roc_auc_score(y, np.eye(3), multi_class="ovr") == 1
    assert metrics.roc_auc_score(y, np.eye(3), multi_class="ovo") == 1


def test_the_partial_area_and_the_weighted_kappas_are_those_of_the_verbs():
    rng = np.random.default_rng(0)
    (y, p), s = rng.integers(0, 5, (2, 200)), rng.random(200).round(1)
    assert metrics.roc_auc_score(y > 2, s, max_fpr=0.3) == ff.sweep(y > 2, s).partial_auc(0.3)
    assert metrics.cohen_kappa_score(y, p, weights="linear") == ff.confusion(y, p).linear_kappa
    assert (
        metrics.cohen_kappa_score(y, p, weights="quadratic") == ff.confusion(y, p).quadratic_kappa
    )


def test_metric_at_thresholds_keeps_the_rows_in_the_order_of_its_parameters():
    options = {"metric_params": {"sample_weight": [3, 1]}}
    values, _ = metrics.metric_at_thresholds([0, 1], [0.1, 0.9], metrics.accuracy_score, **options)
    assert values.tolist() == [1, 0.25]


def test_the_errors_of_kappa_name_its_own_arguments():
    with pytest.raises(ValueError, match="y2 has a missing value at row 1"):
        metrics.cohen_kappa_score([0, 1], [0, None])
