"""Pickles that the released version made of things other than results still open, and work.

Each file holds a dict. Many name private modules of that version.
"""

import inspect
import pickle
import pkgutil
import sys
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
from checks import cells
from fourfold import metrics

STORED = Path(__file__).parent / "stored" / "format-1" / "names"
TRUTH, PREDICTED = [1, 1, 1, 0, 0, 0, 0], [1, 0, 0, 1, 1, 1, 0]
SCORES = [0.9, 0.7, 0.1, 0.7, 0.3, 0.2, 0.0]
RESULTS = {
    "Counts": ff.count(TRUTH, PREDICTED),
    "CountsTable": ff.count(TRUTH, PREDICTED, by=list("aabbaab")),
    "Confusion": ff.confusion(TRUTH, PREDICTED),
    "Average": ff.confusion(TRUTH, PREDICTED).macro,
    "Sweep": ff.sweep(TRUTH, SCORES),
    "Comparison": ff.compare_accuracy(TRUTH, TRUTH, PREDICTED),
}
ARGUMENTS = {
    "at": [0.5],
    "at_prevalence": [0.1],
    "best": ["f1"],
    "fbeta": [2],
    "Average.interval": ["f1"],
    "Counts.interval": ["recall"],
    "Sweep.interval": ["roc_auc"],
}


def opened(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


def assert_acts_as(path, method, *instance):
    """`method` gives what the public method at `path` gives on that class's sample."""
    kind, name = path.split(".")
    arguments = ARGUMENTS.get(path, ARGUMENTS.get(name, []))
    options = {"fp": 1, "fn": 3} if name == "cheapest" else {}
    expected = getattr(RESULTS[kind], name)(*arguments, **options)
    np.testing.assert_equal(method(*instance, *arguments, **options), expected, path)


@pytest.mark.parametrize(
    ("file", "library", "size"),
    [
        ("fourfold", "numpy", 17),
        ("metrics", "numpy", 25),
        ("plot", "matplotlib", 4),
        ("dask", "dask", 3),
        ("prometheus", "prometheus_client", 1),
    ],
)
def test_functions_and_classes_are_the_public_ones(file, library, size):
    pytest.importorskip(library)
    stored = {path: each for path, each in opened(file).items() if path.split(".")[-2].islower()}
    assert len(stored) == size
    for path, each in stored.items():
        assert each is pkgutil.resolve_name(path), path


@pytest.mark.filterwarnings("ignore:.*fewer than 10:RuntimeWarning")
def test_methods_of_results():
    bound, unbound = opened("bound-methods"), opened("fourfold")
    assert len(bound) == 20
    for path, method in bound.items():
        assert_acts_as(path, method)
        assert_acts_as(path, unbound[f"fourfold.{path}"], RESULTS[path.split(".")[0]])


def test_methods_of_a_tally():
    stored = {path.removeprefix("fourfold.Tally."): f for path, f in opened("fourfold").items()}
    for tally, second, expected in [
        (stored["binary"](), PREDICTED, RESULTS["Counts"]),
        (stored["multiclass"]([0, 1]), PREDICTED, RESULTS["Confusion"]),
        (stored["scores"]([0.5]), SCORES, ff.sweep(TRUTH, SCORES, thresholds=[0.5])),
    ]:
        stored["add"](tally, TRUTH[0], second[0])
        stored["update"](tally, TRUTH[1:], second[1:])
        assert stored["snapshot"](tally) == stored["reset"](tally) == expected
        assert tally.snapshot() != expected


def test_methods_of_a_collector():
    pytest.importorskip("prometheus_client")
    methods = {path: each for path, each in opened("prometheus").items() if ".Collector." in path}
    assert len(methods) == 3
    for path, method in methods.items():
        assert method is pkgutil.resolve_name(path), path


def test_partial_functions():
    stored = opened("partials")
    assert cells(stored["count"](TRUTH, SCORES)) == (2, 1, 1, 3)
    assert stored["confusion"](TRUTH, PREDICTED).matrix.tolist() == [[1, 2], [3, 1]]
    assert stored["sweep"](TRUTH, SCORES).thresholds.tolist() == [0.5]
    assert stored["from_json"](RESULTS["Counts"].to_json()) == RESULTS["Counts"]
    assert cells(stored["Counts"](tp=1, fp=2)) == (1, 2, 0, 0)
    assert stored["fbeta_score"](TRUTH, PREDICTED) == pytest.approx(5 / 16)
    tally = stored["Tally.binary"]()
    tally.update(TRUTH, SCORES)
    assert cells(tally.snapshot()) == (2, 1, 1, 3)


def test_scorers_of_scikit_learn():
    neighbours = pytest.importorskip("sklearn.neighbors")
    features = np.arange(7)[:, None]
    model = neighbours.KNeighborsClassifier(1).fit(features, PREDICTED)
    scores = {name: scorer(model, features, TRUTH) for name, scorer in opened("scorers").items()}
    assert scores == pytest.approx({"fbeta": 5 / 16, "roc_auc": 7 / 24})


def test_results_of_the_metrics_module():
    stored = opened("metrics-results")
    report = stored.pop("classification_report as a dict")
    assert report == metrics.classification_report(TRUTH, PREDICTED, output_dict=True)
    assert stored.pop("auc") == metrics.auc([0, 0.5, 1], [0, 1, 1])
    assert stored.pop("classification_report") == metrics.classification_report(TRUTH, PREDICTED)
    assert len(stored) == 23
    for name, result in stored.items():
        function = getattr(metrics, name)
        second = SCORES if "y_score" in inspect.signature(function).parameters else PREDICTED
        now = function(TRUTH, second, **({"beta": 2} if name == "fbeta_score" else {}))
        assert type(result) is type(now), name
        pairs = zip(result, now, strict=True) if type(now) is tuple else [(result, now)]
        for before, after in pairs:
            np.testing.assert_allclose(before, after, rtol=1e-12, err_msg=name)


# The class of each error, and the argument, row and value that it names.
FAULTS = {
    "missing": (ValueError, "y_true", 1, None),
    "ignored": (ValueError, "y_pred", 1, 9),
    "not binary": (ValueError, "y_true", (0, 1), 2),
    "score as label": (ValueError, "y_pred", 1, 0.5),
    "wrong type": (TypeError, "y_pred", 0, 1),
    "third label": (ValueError, "y_true", 2, "c"),
    "unlisted": (ValueError, "y_pred", 1, 2),
    "infinite score": (ValueError, "y_score", 1, np.inf),
    "bad weight": (ValueError, "sample_weight", 1, -1),
    "not a number": (TypeError, "y_score", 1, "x"),
    "not a label": (TypeError, "y_true", 1, {1}),
    "tally": (ValueError, "truth", 0, 2),
    "dask": (ValueError, "y_true", 3, 2),
    "metrics row": (ValueError, "y_true", 1, None),
}


@pytest.mark.parametrize("name", FAULTS)
def test_errors_about_a_row(name):
    kind, argument, row, value = FAULTS[name]
    error = opened("errors")[name]
    assert type(error) is kind
    assert str(error).startswith(f"{argument} has ")
    assert f" at row {row}" in str(error)
    assert (error.fault.argument, error.fault.row, error.fault.value) == (argument, row, value)


def test_other_errors():
    errors = {name: error for name, error in opened("errors").items() if name not in FAULTS}
    with pytest.raises(ValueError, match="average") as now:
        metrics.f1_score([0], [0], average="mean")
    assert {name: (type(error), error.args[0].split()[0]) for name, error in errors.items()} == {
        "lengths": (ValueError, "y_true"),
        "option": (TypeError, "pos_label"),
        "metrics option": (now.type, "average"),
        "unknown label": (KeyError, "'x'"),
    }


def test_the_warning_for_an_undefined_metric(monkeypatch):
    # With scikit-learn imported, the warning is of its class.
    monkeypatch.delitem(sys.modules, "sklearn.exceptions", raising=False)
    stored = opened("warnings")
    assert type(stored["warning"]) is stored["class"]
    assert str(stored["warning"]).startswith("precision is 0/0")
    with pytest.warns(stored["class"], match="precision"):
        metrics.precision_score([1, 0], [0, 0])


def test_no_stored_file_goes_unopened():
    assert {path.stem for path in STORED.iterdir()} == {
        *("fourfold", "metrics", "plot", "dask", "prometheus", "bound-methods", "partials"),
        *("scorers", "metrics-results", "errors", "warnings"),
    }
