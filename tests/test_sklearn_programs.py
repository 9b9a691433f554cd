"""`fourfold.metrics` in whole programs: scorers, warning filters, containers and type checks."""

import inspect
import pickle
import subprocess
import sys
import textwrap
import tracemalloc
import warnings

import numpy as np
import pytest
from fourfold import metrics
from test_sklearn_support import SHARED_NAMES, assert_same, home_of


def run(program):
    command = [sys.executable, "-c", textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def parameters(function):
    return [
        (p.name, p.kind, repr(p.default)) for p in inspect.signature(function).parameters.values()
    ]


def test_signatures():
    theirs = pytest.importorskip("sklearn.metrics")
    for name in SHARED_NAMES:
        assert parameters(getattr(metrics, name)) == parameters(getattr(home_of(name), name)), name
    for extra in metrics.specificity_score, metrics.npv_score:
        assert parameters(extra) == parameters(theirs.recall_score)


def test_functions_pickle_by_their_public_name():
    for name in metrics.__all__:
        stored = pickle.dumps(getattr(metrics, name))
        assert pickle.loads(stored) is getattr(metrics, name)
        assert b"fourfold.metrics._" not in stored


def scorers(module, classes):
    from sklearn.metrics import make_scorer

    by_label = {"pos_label": "no"} if classes == 2 else {"average": "macro"}
    by_score = {"response_method": "predict_proba"}
    return {
        "accuracy": make_scorer(module.accuracy_score),
        "mcc": make_scorer(module.matthews_corrcoef),
        "f2": make_scorer(module.fbeta_score, beta=2, **by_label),
        "auc": make_scorer(module.roc_auc_score, multi_class="ovr", **by_score),
        "ap": make_scorer(module.average_precision_score, **by_score, **by_label),
    }


@pytest.mark.parametrize("classes", [2, 3])
def test_cross_validation_and_parallel_search(classes):
    theirs = pytest.importorskip("sklearn.metrics")
    from sklearn.model_selection import GridSearchCV, cross_validate
    from sklearn.naive_bayes import GaussianNB

    rng = np.random.default_rng(classes)
    codes = rng.integers(0, classes, 300)
    x, y = rng.normal(codes[:, None], 1.5, (300, 3)), np.array(["no", "yes", "maybe"])[codes]

    def results(module, jobs):
        options = {"scoring": scorers(module, classes), "error_score": "raise"}
        grid = {"var_smoothing": [1e-9, 0.5, 20]}
        search = GridSearchCV(GaussianNB(), grid, refit="f2", n_jobs=jobs, **options).fit(x, y)
        folds = cross_validate(GaussianNB(), x, y, **options)
        return np.concatenate(
            [
                [*folds[f"test_{n}"], *search.cv_results_[f"mean_test_{n}"]]
                for n in options["scoring"]
            ]
        )

    np.testing.assert_allclose(results(metrics, 2), results(theirs, 1), rtol=1e-12, equal_nan=False)


def test_every_function_works_without_scikit_learn_and_scipy():
    run("""
        import sys, warnings
        sys.modules["sklearn"] = sys.modules["scipy"] = None
        from fourfold import metrics
        needs = {"fbeta_score": {"beta": 2}, "metric_at_thresholds": {"metric_func": metrics.auc}}
        for name in metrics.__all__:
            getattr(metrics, name)([0, 0, 1, 1], [0, 1, 0, 1], **needs.get(name, {}))
        assert metrics.f1_score([[1, 0], [1, 1]], [[1, 0], [1, 1]], average="samples") == 1
        with warnings.catch_warnings(record=True) as caught:
            assert metrics.precision_score([1, 0], [0, 0]) == 0
        assert [each.category.__name__ for each in caught] == ["UndefinedMetricWarning"]
    """)


def test_their_filter_catches_our_warning_even_if_imported_later():
    pytest.importorskip("sklearn")
    run("""
        import sys, warnings
        from fourfold.metrics import precision_score
        assert not {"sklearn", "scipy"} & set(sys.modules)
        from sklearn.exceptions import UndefinedMetricWarning
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        assert precision_score([1, 0], [0, 0]) == 0
    """)


def test_warnings_point_at_the_caller():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        metrics.precision_score([1, 0], [0, 0])
        metrics.roc_auc_score([1, 1], [0.1, 0.2])
        metrics.confusion_matrix_at_thresholds([1, 0], [0.1, 0.2], 1)
    assert [each.filename for each in caught] == [__file__] * 3


def columns_of(values):
    pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])
    backwards = pd.CategoricalDtype(sorted(set(values), reverse=True), ordered=True)
    series = pd.Series(values)
    return [
        *(tuple(values), np.ma.array(values), np.array(values, object), series, series.to_frame()),
        *(series.convert_dtypes(), series.convert_dtypes(dtype_backend="pyarrow")),
        *(series.astype(backwards), pl.Series(values), pl.DataFrame({"a": values})),
        pa.chunked_array([values[:2], values[2:]]),
    ]


@pytest.mark.parametrize("classes", [["b", "c", "é"], [-3, 0, 7]])
def test_every_container_gives_the_result_of_a_list(classes):
    y, p = ([classes[at] for at in codes] for codes in ([0, 1, 2, 2, 1, 0], [0, 2, 2, 1, 1, 1]))
    s, w = [0.3, 0.1, 0.8, 0.4, 0.5, 0.2], [1, 2, 3, 1, 2, 5]
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 6)

    def results(y, p, s, w):
        flat = w if len(np.shape(w)) == 1 else np.asarray(w)[:, 0]
        return [
            metrics.classification_report(y, p, sample_weight=flat),
            metrics.confusion_matrix(y, p, sample_weight=flat).tolist(),
            metrics.roc_auc_score(y, shares, multi_class="ovr", average=None).tolist(),
            metrics.roc_auc_score(y, shares, multi_class="ovo"),
            np.array(metrics.roc_curve(y, s, pos_label=classes[1], sample_weight=w)).tolist(),
        ]

    expected = results(y, p, s, w)
    for inputs in zip(*map(columns_of, (y, p, s, w)), strict=True):
        assert results(*inputs) == expected, type(inputs[0])


def test_data_frames_of_indicators():
    pd, pl = map(pytest.importorskip, ["pandas", "polars"])
    y, p = np.random.default_rng(0).integers(0, 2, (2, 20, 3))
    s = np.random.default_rng(1).random((20, 3))
    named = pd.DataFrame(y, columns=list("abc"))
    for truth in named, named.astype({"a": bool, "b": "Int8"}), pl.DataFrame(y):
        for name, other in ("f1_score", p), ("roc_auc_score", s):
            function = getattr(metrics, name)
            expected = function(y, other, average=None)
            assert function(truth, pd.DataFrame(other), average=None).tolist() == expected.tolist()
    assert assert_same("f1_score", named, pd.DataFrame(p), average="samples")


def test_the_area_alone_builds_no_curve():
    rng = np.random.default_rng(0)
    y, s = rng.random(200_000) < 0.3, rng.random(200_000)
    signs = np.where(y, 1, -1)

    def refuse(*_):
        raise AssertionError("the curve was built")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fourfold._results.curves.Curves.cell", refuse)
        patch.setattr("fourfold._results.curves.Curves.thresholds", property(refuse))
        tracemalloc.start()
        areas = metrics.roc_auc_score(y, s), metrics.roc_auc_score(signs, s)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert areas[0] == areas[1] == pytest.approx(0.5, abs=0.01)
    assert peak < len(y)


def test_what_the_verbs_match_by_name_or_refuse_keeps_the_rules_of_scikit_learn():
    pd = pytest.importorskip("pandas")
    truth, other = pd.Series([0, 1, 1], index=[1, 2, 4]), pd.Series([0, 1, 0], index=[1, 3, 4])
    classes, logits = [0, 1, 2, 2], np.array([[0, 1, 3], [5, 2, 9], [1, 0, 2], [7, 3, 4.0]])
    shares = pd.DataFrame(logits / logits.sum(axis=1, keepdims=True), columns=[2, 1, 0])
    assert assert_same("f1_score", truth, other)
    assert assert_same("roc_auc_score", truth, other / 2)
    assert assert_same("accuracy_score", np.eye(3), np.eye(3)[::-1])
    assert assert_same("average_precision_score", classes, logits, average=None)
    assert assert_same("roc_auc_score", classes, shares, multi_class="ovr")
    assert assert_same("top_k_accuracy_score", classes, shares, k=1)
    with pytest.raises(ValueError, match=r"2\*\*53"):
        metrics.roc_auc_score([0, 1], np.array([2**53, 2**53 + 1]))
