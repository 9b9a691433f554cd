"""The score functions against scikit-learn's: results, their types, warnings and errors."""

import numpy as np
import pytest
from test_sklearn_support import assert_same, pick, random_weights

pytest.importorskip("sklearn")

CURVES = ["confusion_matrix_at_thresholds", "det_curve", "precision_recall_curve", "roc_curve"]
AREAS = ["average_precision_score", "roc_auc_score"]
AVERAGES = ["micro", "macro", "weighted", "samples", None]
CLASSES = [[False, True], [0, 1], [0.0, 1.0], [-1, 1], [1, 2], ["no", "yes"], [0, 1, 2]]


def random_scores(rng, shape):
    distinct, tied = rng.normal(size=shape), rng.integers(0, 4, shape)
    return pick(rng, distinct, distinct.astype(np.float32), tied, tied / 4, tied.astype(np.uint8))


def weights_for_two_classes(rng, y_true):
    """Weights that leave each class above zero; docs/scikit-learn.md has the other cases."""
    weights = random_weights(rng, len(y_true))
    if weights is None or all(np.sum(weights, where=y_true == y) > 0 for y in set(y_true)):
        return weights
    return None


@pytest.mark.parametrize("name", CURVES + AREAS)
def test_one_score_a_row(name):
    rng = np.random.default_rng(list(name.encode()))
    results = 0
    for _ in range(200):
        classes, rows = pick(rng, *CLASSES), pick(rng, 1, 2, 6, 50)
        y_true, y_score = rng.choice(classes, rows), random_scores(rng, rows)
        options = {"sample_weight": random_weights(rng, rows)}
        if name in ("det_curve", "roc_auc_score"):
            options["sample_weight"] = weights_for_two_classes(rng, y_true)
        # Where a curve turns back, the ends that scikit-learn cuts it to are arbitrary.
        is_signed = options["sample_weight"] is not None and min(options["sample_weight"]) < 0
        if name == "det_curve" and is_signed:
            options["sample_weight"] = np.abs(options["sample_weight"])
        if name == "roc_auc_score":
            options["max_fpr"] = 1 if is_signed else pick(rng, None, None, 0.5, 0.25, rng.random())
        elif rng.random() < 0.6:
            options["pos_label"] = pick(rng, *classes)
        if name.endswith("_curve"):
            options["drop_intermediate"] = pick(rng, False, True)
        inputs = pick(rng, (y_true, y_score), (y_true.tolist(), y_score[:, None]))
        results += assert_same(name, *inputs, **options)
    assert results > 70


@pytest.mark.parametrize("name", AREAS)
def test_many_classes(name):
    rng = np.random.default_rng(list(name.encode()))
    results = 0
    for _ in range(100):
        classes, rows = pick(rng, [0, 1, 2], [-4, 1, 9, 70], ["Z", "a", "é"]), pick(rng, 5, 16)
        y_true = rng.choice(classes, rows)
        y_true[:2] = classes[:2]
        y_score = rng.integers(1, pick(rng, 4, 1000), (rows, len(classes)))
        y_score = y_score / y_score.sum(axis=1, keepdims=True)
        options = {
            "average": pick(rng, *AVERAGES),
            "sample_weight": random_weights(rng, rows, signed=False),
        }
        if name == "roc_auc_score":
            options["multi_class"] = pick(rng, "ovr", "ovr", "ovo", "ovo", "raise")
            options["labels"] = pick(rng, None, classes, np.array(classes))
        results += assert_same(name, pick(rng, y_true, y_true.tolist()), y_score, **options)
    assert results > 30


@pytest.mark.parametrize("name", AREAS)
def test_several_labels_a_row(name):
    rng = np.random.default_rng(list(name.encode()))
    for _ in range(60):
        shape = pick(rng, 2, 12), pick(rng, 2, 4)
        flags = rng.random(shape) < 0.5
        flags[0, 0] = True
        options = {
            "average": pick(rng, *AVERAGES),
            "sample_weight": random_weights(rng, shape[0], signed=False),
        }
        if name == "roc_auc_score" and options["sample_weight"] is None:
            options["max_fpr"] = pick(rng, None, 0.4)
        signs = flags if options["average"] == "weighted" else flags * 2 - 1
        y_true = pick(rng, flags, (flags * 1).tolist(), np.asfortranarray(flags * 1.0), signs)
        assert assert_same(name, y_true, random_scores(rng, shape), **options)


def test_auc():
    rng = np.random.default_rng(0)
    for _ in range(30):
        x = np.cumsum(rng.integers(0, 3, pick(rng, 2, 9))) * pick(rng, 1, -1, 0.25)
        assert assert_same("auc", pick(rng, x, x.tolist(), x[:, None]), rng.normal(size=len(x)))


Y, S = [0, 1, 1, 0], [0.1, 0.4, 0.35, 0.8]
THREE = [0, 1, 2, 2]
FLAGS = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1]])
SHARES = np.array([[0.5, 0.2, 0.3], [0.1, 0.6, 0.3], [0.3, 0.3, 0.4], [0.2, 0.2, 0.6]])

BAD_CALLS = {
    "empty": ([], [], None),
    "scalars": (1, 0.5, None),
    "lengths": (Y, S[:3], None),
    "fractions": (S, S, None),
    "nan truth": ([0, 1, np.nan, 1], S, None),
    "nan score": (Y, [0, 1, np.nan, 1], None),
    "infinite score": (Y, [0, 1, np.inf, 1], None),
    "minus infinite score": (Y, [0, 1, -np.inf, 1], None),
    "minus infinite score in a matrix": (FLAGS, np.where(FLAGS, SHARES, -np.inf), None),
    "bytes": ([b"a", b"b", b"b", b"a"], S, None),
    "both columns of predict_proba": (Y, SHARES[:, :2], None),
    "three classes and one score": (THREE, np.array(S), None),
    "a matrix and one score": (FLAGS, S, None),
    "many classes in a matrix": (FLAGS * [1, 2, 3], SHARES, None),
    "three dimensions": (FLAGS[..., None], SHARES[..., None], None),
    "one weight": (Y, S, 2),
    "too few weights": (Y, S, [1, 2]),
    "zero weights": (Y, S, [0, 0, 0, 0]),
    "nan weight": (Y, S, [1, np.nan, 1, 1]),
}


@pytest.mark.parametrize("case", BAD_CALLS)
def test_bad_input_raises_the_same_kind_of_error(case):
    y_true, y_score, weights = BAD_CALLS[case]
    for name in CURVES + AREAS:
        assert not assert_same(name, y_true, y_score, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        ("auc", ([0], [1]), {}),
        ("auc", ([0, 1], [1, 2, 3]), {}),
        ("auc", ([0, 2, 1], [1, 2, 3]), {}),
        ("auc", (FLAGS, Y), {}),
        ("auc", (1, 2), {}),
        ("average_precision_score", (Y, S), {"pos_label": None}),
        ("average_precision_score", (Y, S), {"pos_label": 2}),
        ("average_precision_score", (Y, S), {"average": "binary"}),
        ("average_precision_score", (THREE, SHARES), {"pos_label": 2}),
        ("average_precision_score", (THREE, SHARES[:, :2]), {}),
        ("average_precision_score", (FLAGS, SHARES), {"pos_label": 0}),
        ("det_curve", (THREE, S), {"pos_label": 2}),
        ("roc_auc_score", (Y, S), {"max_fpr": 0}),
        ("roc_auc_score", (Y, S), {"max_fpr": "1"}),
        ("roc_auc_score", (Y, S), {"multi_class": None}),
        ("roc_auc_score", (Y, S), {"labels": 2}),
        ("roc_auc_score", (Y, list("1234")), {}),
        ("roc_auc_score", (Y, S), {"sample_weight": [-1, 1, 2, 3]}),
        ("roc_auc_score", (FLAGS * 2, SHARES), {}),
        ("roc_auc_score", (THREE, SHARES * (1 + 2e-5)), {"multi_class": "ovr"}),
        ("roc_auc_score", (THREE, SHARES), {"multi_class": "ovr", "max_fpr": 0.5}),
        ("roc_auc_score", (THREE, SHARES), {"multi_class": "ovr", "labels": [2, 1, 0]}),
        ("roc_auc_score", (THREE, SHARES), {"multi_class": "ovr", "labels": [0, 1, 3]}),
        ("roc_curve", (Y, S), {"drop_intermediate": 1}),
        ("roc_curve", (Y, S), {"pos_label": [1]}),
    ],
)
def test_bad_options(name, inputs, options):
    assert not assert_same(name, *inputs, **options)


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        ("auc", ([0, np.nan], [0, 1]), {}),
        ("average_precision_score", (Y, S), {"sample_weight": [1, 0, 0, 1]}),
        ("average_precision_score", (THREE, SHARES * 3), {"average": None}),
        ("average_precision_score", (FLAGS, SHARES), {"sample_weight": [3, -1, 2, 2]}),
        ("confusion_matrix_at_thresholds", (Y, S, 0, [1, 2, 3, 4]), {}),
        ("confusion_matrix_at_thresholds", (Y, S), {"pos_label": "a"}),
        ("confusion_matrix_at_thresholds", (Y, np.float16(S)), {}),
        ("det_curve", (Y, S, 0, [1, 2, 3, 4], True), {}),
        ("precision_recall_curve", (Y, [True, True, False, False]), {}),
        ("roc_auc_score", (Y, S), {"sample_weight": [0, 1, 1, 0]}),
        ("roc_auc_score", (Y, S), {"sample_weight": [1, 0, 0, 1], "max_fpr": 0.5}),
        ("roc_auc_score", (Y, S), {"average": None, "labels": [1, 0]}),
        ("roc_auc_score", (Y, np.array(S, dtype=object)), {}),
        ("roc_auc_score", (THREE, SHARES * (1 + 9e-6)), {"multi_class": "ovr", "max_fpr": 1}),
        ("roc_auc_score", (np.c_[THREE], SHARES), {"multi_class": "ovr"}),
        ("roc_curve", (Y, S), {"sample_weight": np.c_[[1, 2, 3, 4]]}),
        ("roc_curve", (Y, S), {"sample_weight": [1, -1, -2, 1]}),
    ],
)
def test_unusual_calls(name, inputs, options):
    assert assert_same(name, *inputs, **options)


def test_metric_at_thresholds():
    theirs, rng = pytest.importorskip("sklearn.metrics"), np.random.default_rng(0)

    def mistakes(y_true, y_pred, sample_weight=1):
        return np.sum((y_true != y_pred) * sample_weight), np.sum(y_pred * sample_weight)

    for _ in range(20):
        y_true, y_score = rng.integers(0, 2, 8), random_scores(rng, 8)
        function = pick(rng, mistakes, theirs.accuracy_score)
        weights = random_weights(rng, 8, signed=False)
        assert assert_same("metric_at_thresholds", y_true, y_score, function, sample_weight=weights)
    for bad in (Y, S, "f1"), (Y, S[:3], mistakes), (Y, [0, 1, np.inf, 1], mistakes):
        assert not assert_same("metric_at_thresholds", *bad)
