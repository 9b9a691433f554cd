"""The label functions against scikit-learn's: results, their types, warnings and errors."""

import numpy as np
import pytest
from test_sklearn_support import assert_same, pick, random_weights

pytest.importorskip("sklearn")
sparse = pytest.importorskip("scipy.sparse")

CLASSES = [
    [False, True],
    [0, 1],
    [0, 1],
    [0.0, 1.0],
    [-1, 1],
    [1, 2],
    ["no", "yes"],
    [0, 1, 2],
    [-7, 3, 10**12, 40, 1],
    [1.0, 2.0, 5.0],
    ["zebra", "Ant", "é", "ant"],
]
AVERAGES = ["binary", "micro", "macro", "weighted", "samples", None]
ZERO_DIVISIONS = ["warn", "warn", 0, 1.0, np.nan]
RATE_OPTIONS = ["labels", "pos_label", "average", "zero_division"]
OPTIONS = {
    "accuracy_score": ["normalize"],
    "balanced_accuracy_score": ["adjusted"],
    "class_likelihood_ratios": ["labels", "replace_ratios"],
    "classification_report": ["labels", "digits", "output_dict", "zero_division"],
    "cohen_kappa_score": ["labels", "weights", "replace_kappa"],
    "confusion_matrix": ["labels", "normalize_by"],
    "f1_score": RATE_OPTIONS,
    "fbeta_score": [*RATE_OPTIONS, "beta"],
    "hamming_loss": [],
    "jaccard_score": RATE_OPTIONS,
    "matthews_corrcoef": [],
    "multilabel_confusion_matrix": ["labels", "samplewise"],
    "precision_recall_fscore_support": [*RATE_OPTIONS, "beta", "warn_for"],
    "precision_score": RATE_OPTIONS,
    "recall_score": RATE_OPTIONS,
    "zero_one_loss": ["normalize"],
}


def random_options(rng, name, classes, rows):
    subset = rng.permutation(classes)[: rng.integers(1, len(classes) + 1)]
    ratios = pick(rng, np.nan, 1.0, {"LR+": np.inf, "LR-": 0.25})
    drawn = {
        "adjusted": {"adjusted": pick(rng, False, True)},
        "average": {"average": pick(rng, *AVERAGES)},
        "beta": {"beta": pick(rng, 0, 0.5, 1, 2.0, np.inf)},
        "digits": {"digits": pick(rng, 0, 2, 4, 9)},
        "labels": {"labels": pick(rng, None, None, subset, subset.tolist())},
        "normalize": {"normalize": pick(rng, False, True)},
        "normalize_by": {"normalize": pick(rng, None, None, "true", "pred", "all")},
        "output_dict": {"output_dict": pick(rng, False, True)},
        "pos_label": {"pos_label": pick(rng, 1, 1, *classes)},
        "replace_kappa": {"replace_undefined_by": pick(rng, np.nan, -0.5)},
        "replace_ratios": {"replace_undefined_by": ratios},
        "samplewise": {"samplewise": pick(rng, False, False, True)},
        "warn_for": {"warn_for": pick(rng, ("precision", "recall", "f-score"), ["recall"], set())},
        "weights": {"weights": pick(rng, None, "linear", "quadratic")},
        "zero_division": {"zero_division": pick(rng, *ZERO_DIVISIONS)},
    }
    options = {"sample_weight": random_weights(rng, rows)}
    for option in OPTIONS[name]:
        options |= drawn[option]
    if name == "classification_report" and options["sample_weight"] is not None:
        # scikit-learn's text has "-0.00" with negative weights, and "0" for an empty matrix.
        options["output_dict"] |= np.min(options["sample_weight"]) < 0 or type(classes) is range
    if name == "matthews_corrcoef" and options["sample_weight"] is not None:
        # A negative cell is an error here.
        options["sample_weight"] = np.abs(options["sample_weight"])
    if options.get("normalize") is False and options["sample_weight"] is not None:
        # scikit-learn adds boolean weights up to True.
        options["sample_weight"] = np.multiply(options["sample_weight"], 1)
    return options


@pytest.mark.parametrize("name", OPTIONS)
def test_one_label_a_row(name):
    rng = np.random.default_rng(list(name.encode()))
    results = 0
    for _ in range(120):
        classes, rows = pick(rng, *CLASSES), pick(rng, 1, 3, 8, 70)
        y_true, guess = rng.choice(classes, (2, rows))
        y_pred = np.where(rng.random(rows) < pick(rng, 0, 0.6), y_true, guess)
        inputs = pick(rng, (y_true, y_pred), (y_true.tolist(), y_pred[:, None]))
        results += assert_same(name, *inputs, **random_options(rng, name, classes, rows))
    assert results > 30


ONE_LABEL_A_ROW = {
    "balanced_accuracy_score",
    "class_likelihood_ratios",
    "cohen_kappa_score",
    "confusion_matrix",
    "matthews_corrcoef",
}


@pytest.mark.parametrize("name", OPTIONS)
def test_several_labels_a_row(name):
    rng = np.random.default_rng(list(name.encode()))
    layouts = [np.asarray, np.asfortranarray, np.ndarray.tolist, sparse.csr_array]
    layouts += [sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix]
    results = 0
    for _ in range(50):
        rows, columns = pick(rng, 1, 4, 30), pick(rng, 2, 5)
        flags = rng.random((2, rows, columns)) < pick(rng, 0.1, 0.5)
        y_true, y_pred = (
            pick(rng, *layouts)(side.astype(pick(rng, bool, np.int64, np.float64)))
            for side in flags
        )
        options = random_options(rng, name, range(columns), rows)
        results += assert_same(name, y_true, y_pred, **options)
    assert results == 0 if name in ONE_LABEL_A_ROW else results > 30


Y = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1]])
P = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1], [0, 0, 1]])
TWO, THREE = ([0, 1, 1, 0], [0, 1, 0, 0]), ([0, 1, 2, 2], [0, 2, 2, 1])

BAD_INPUTS = {
    "empty": ([], []),
    "scalars": (1, 1),
    "strings": ("ab", "ab"),
    "nothing": (None, [0]),
    "sets": ({0, 1}, {0, 1}),
    "dicts": ({0: 1}, {0: 1}),
    "no dimensions": (np.array(1), np.array(1)),
    "lengths": ([0, 1], [0, 1, 1]),
    "fractions": ([0, 1], [0.2, 0.9]),
    "nan": ([0, 1], [0, np.nan]),
    "infinity": ([0, np.inf], [0, 1]),
    "complex": ([0, 1j], [0, 1]),
    "text against numbers": ([0, 1], ["a", "b"]),
    "bytes": ([b"a", b"b"], np.array([b"a", b"b"])),
    "matrix against column": (Y, TWO[0]),
    "widths": (Y, P[:, :2]),
    "three dimensions": (Y[..., None], P[..., None]),
    "ragged": ([[0, 1], [1]], [[0, 1], [1]]),
    "many classes in a matrix": (Y * [1, 2, 3], P),
    "text in a matrix": (Y.astype(str), P.astype(str)),
    "fractions in a matrix": (Y, P / 2),
    "many classes in a sparse matrix": (sparse.csr_array(Y * [1, 2, 3]), P),
    "fractions in a sparse matrix": (Y, sparse.csr_array(P / 2)),
    "a sparse column": (sparse.csr_array(Y[:, :1]), sparse.csr_array(P[:, :1])),
}


@pytest.mark.parametrize("case", BAD_INPUTS)
def test_bad_input_raises_the_same_kind_of_error(case):
    for name in OPTIONS:
        options = {"beta": 2} if name == "fbeta_score" else {}
        assert not assert_same(name, *BAD_INPUTS[case], **options)
    assert not assert_same("f1_score", *BAD_INPUTS[case], average="macro")


@pytest.mark.parametrize("inputs", [TWO, THREE, (Y, P), (sparse.csr_array(Y), P)])
@pytest.mark.parametrize(
    "weights", [2, [1, 2], [0, 0, 0, 0], [1, np.nan, 1, 1], [1, -np.inf, 1, 1], np.ones((4, 3))]
)
def test_bad_weights(inputs, weights):
    for name in ["accuracy_score", "hamming_loss", "confusion_matrix", "classification_report"]:
        assert not assert_same(name, *inputs, sample_weight=weights)
    for average in AVERAGES:
        assert not assert_same("f1_score", *inputs, sample_weight=weights, average=average)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("accuracy_score", {"normalize": "yes"}),
        ("accuracy_score", {"sample_weight": [1, -1, 1, -1]}),
        ("balanced_accuracy_score", {"adjusted": 1}),
        ("class_likelihood_ratios", {"replace_undefined_by": 2.0}),
        ("class_likelihood_ratios", {"labels": [0, 1, 2]}),
        ("classification_report", {"digits": -1}),
        ("classification_report", {"digits": 2.0}),
        ("classification_report", {"labels": []}),
        ("classification_report", {"output_dict": None}),
        ("classification_report", {"target_names": "ab"}),
        ("classification_report", {"target_names": ["one"]}),
        ("cohen_kappa_score", {"weights": "cubic"}),
        ("cohen_kappa_score", {"replace_undefined_by": 2}),
        ("confusion_matrix", {"normalize": True}),
        ("confusion_matrix", {"labels": [7]}),
        ("f1_score", {"average": "mean"}),
        ("f1_score", {"average": ["macro"]}),
        ("f1_score", {"labels": 1}),
        ("f1_score", {"pos_label": [1]}),
        ("f1_score", {"pos_label": None}),
        ("f1_score", {"pos_label": "1"}),
        ("f1_score", {"zero_division": 0.5}),
        ("f1_score", {"zero_division": "nan"}),
        ("f1_score", {"zero_division": None}),
        ("fbeta_score", {"beta": -1}),
        ("fbeta_score", {"beta": np.nan}),
        ("hamming_loss", {"sample_weight": [1, -1, 1, -1]}),
        ("jaccard_score", {"zero_division": np.nan}),
        ("multilabel_confusion_matrix", {"samplewise": 1}),
        ("precision_recall_fscore_support", {"warn_for": "recall"}),
        ("precision_recall_fscore_support", {"labels": [[0, 1]]}),
        ("zero_one_loss", {"normalize": 1}),
    ],
)
def test_bad_options(name, options):
    assert not assert_same(name, *TWO, **options)


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        ("accuracy_score", (range(3), (0, 1, 1)), {}),
        ("accuracy_score", (2 * Y - 1, 2 * P - 1), {}),
        ("hamming_loss", (2 * Y - 1, 2 * P - 1), {"sample_weight": [1, 2, 3, 4]}),
        ("jaccard_score", (255 * Y, P > 0), {"average": "micro"}),
        ("f1_score", (sparse.csr_array(2 * Y), 3 * P), {"average": "samples"}),
        ("f1_score", ([0, 0], [0, 0]), {"pos_label": "a"}),
        ("matthews_corrcoef", TWO, {"sample_weight": [3, 2, 1, -1]}),
        ("f1_score", TWO, {"pos_label": None, "average": "macro"}),
        ("f1_score", TWO, {"pos_label": np.True_, "labels": [7]}),
        ("f1_score", THREE, {"labels": [], "average": "macro"}),
        ("f1_score", THREE, {"labels": [], "average": "micro"}),
        ("f1_score", THREE, {"labels": [2, 2, 0.5], "average": None}),
        ("f1_score", THREE, {"labels": ["2", "a"], "average": None}),
        ("f1_score", (["1", "2"], ["1", "1"]), {"labels": [1, 2], "average": None}),
        ("f1_score", (Y, P), {"labels": [2.0, 0.0, 0.0], "average": "samples"}),
        ("f1_score", (Y, P), {"labels": [], "average": None}),
        ("f1_score", (Y, P), {"sample_weight": [1, -1, 1, -1], "average": "samples"}),
        ("recall_score", THREE, {"labels": [7, 8], "average": "weighted", "zero_division": 1}),
        ("confusion_matrix", THREE, {"sample_weight": [2**53 + 1, 3, 2**62 + 5, -(2**60) - 1]}),
        ("confusion_matrix", THREE, {"sample_weight": np.float32([1, 2, 3, 4])}),
        ("classification_report", TWO, {"target_names": np.array(["ham", "spam" * 5])}),
        ("classification_report", TWO, {"labels": [0, 1.5]}),
        ("classification_report", TWO, {"labels": [False, True]}),
        ("classification_report", TWO, {"labels": [0, 1], "target_names": ["a"]}),
        ("classification_report", TWO, {"labels": [1], "target_names": ["a", "b" * 20]}),
        ("classification_report", TWO, {"digits": 15}),
        ("classification_report", ([True, False], [1, 0]), {}),
        ("classification_report", ([1, 0], [1.0, 0.0]), {}),
        ("classification_report", ([1.0, 0.0], [1, 0]), {}),
    ],
)
def test_unusual_calls(name, inputs, options):
    assert assert_same(name, *inputs, **options)
