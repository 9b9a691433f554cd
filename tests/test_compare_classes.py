"""`compare` of models that have a score for each class."""

import math
from operator import attrgetter

import fourfold as ff
import numpy as np
import pytest
from checks import refused


def sample(rng, truth, classes, skills=(1.5, 0.8)):
    """Gives each model's logits. The models share half of their noise."""
    shape, lead = (len(truth), classes), truth[:, np.newaxis] == np.arange(classes)
    shared = rng.normal(size=shape)
    return [skill * lead + (shared + rng.normal(size=shape)) / math.sqrt(2) for skill in skills]


RNG = np.random.default_rng(7)
# The last of the five classes is never true.
Y, USERS = RNG.choice(4, 400, p=[0.5, 0.3, 0.15, 0.05]), RNG.integers(0, 60, 400)
A, B = sample(RNG, Y, 5)
AREAS = [
    f"{kind}.{name}"
    for kind in ("macro", "weighted", "micro")
    for name in ("roc_auc", "average_precision")
]
OF_CELLS = ["accuracy", "macro.recall", "weighted.f1", "micro.fpr", "mcc", "quadratic_kappa"]
every_metric = pytest.mark.parametrize("metric", [*OF_CELLS, *AREAS, "log_loss", "brier"])
LOGITS = {"class_axis": 1, "logits": True, "draws": 300}


def value(metric, y, scores, **options):
    if metric in OF_CELLS or metric == "macro.f1":
        return attrgetter(metric)(ff.confusion(y, scores, class_axis=1, **options))
    verb = ff.sweep if metric in AREAS else ff.calibration
    return attrgetter(metric)(verb(y, scores, class_axis=1, **{"logits": True} | options))


def figures(r):
    return pytest.approx([r.a, r.b, r.difference, r.p_value, *r.interval()], rel=1e-9)


def assert_same(first, second):
    assert figures(first).expected == figures(second)


@every_metric
@pytest.mark.parametrize("cluster", [None, USERS], ids=["rows", "users"])
def test_each_side_is_its_verbs_value_and_the_better_model_wins(metric, cluster):
    r = ff.compare(Y, A, B, metric, cluster=cluster, **LOGITS)
    assert [r.a, r.b] == pytest.approx([value(metric, Y, each) for each in (A, B)], rel=1e-12)
    low, high = r.interval()
    assert (low < r.difference < high, low * high > 0, r.p_value < 0.02) == (True,) * 3
    same = ff.compare(Y, A, A, metric, cluster=cluster, **LOGITS)
    assert (same.difference, same.p_value) == (0, 1)
    assert same.interval()[0] < 0 < same.interval()[1]


@every_metric
def test_groups_frequencies_skipped_rows_and_layouts(metric):
    def compared(*rows, **options):
        return ff.compare(*rows, metric, **LOGITS | options)

    odd, times = USERS % 2 == 1, USERS % 3
    assert_same(compared(Y, A, B, by=USERS % 2)[1], compared(Y[odd], A[odd], B[odd]))
    repeated = (side.repeat(times, axis=0) for side in (Y, A, B))
    assert_same(compared(Y, A, B, frequency=times), compared(*repeated))
    y, a, b = Y.copy(), A.copy(), B.copy()
    y[0], a[1, 2], b[2, 0] = -1, np.nan, np.nan
    assert_same(compared(y, a, b, ignore_label=-1, missing="drop"), compared(Y[3:], A[3:], B[3:]))
    with refused(ValueError, "b", row=2):
        compared(y, A, b, ignore_label=-1)
    for order in "CF":
        masks = (
            np.asarray(each.reshape(20, 20, *each.shape[1:]), order=order) for each in (Y, A, B)
        )
        assert_same(compared(*masks, class_axis=-1), compared(Y, A, B))
    assert math.isnan(compared(Y[:0], A[:0], B[:0]).p_value)
    assert compared(Y[:0], A[:0], B[:0], by=[]) == {}


@every_metric
def test_named_columns_pair_by_name_and_an_ignored_class_is_in_no_average(metric):
    pd = pytest.importorskip("pandas")
    names = np.array(["e", "b", "a", "d", "c"])
    a, b = (pd.DataFrame(each, columns=names) for each in (A, B))
    found = ff.compare(names[Y], a, b[sorted(names)], metric, **LOGITS)
    assert_same(found, ff.compare(Y, A, B, metric, **LOGITS))
    r = ff.compare(Y, A, B, metric, ignore_label=1, **LOGITS)
    assert r.a == pytest.approx(value(metric, Y, A, ignore_label=1))


def test_top_k():
    r = ff.compare(Y, A, B, "accuracy", class_axis=1, top_k=2)
    assert [r.a, r.b] == [value("accuracy", Y, each, top_k=2) for each in (A, B)]
    assert "McNemar" in r.method


def test_scores_are_ranked_as_a_sweep_ranks_them():
    for scale, logits in (1000, True), (1, False):
        a, b = (np.round(each) * scale for each in (A, B))
        r = ff.compare(Y, a, b, "macro.roc_auc", class_axis=1, logits=logits)
        assert r.a == pytest.approx(value("macro.roc_auc", Y, a, logits=logits), rel=1e-12)
    with refused(ValueError, "a", "logits=True"):
        ff.compare(Y, A, B, "macro.roc_auc", class_axis=1)
    r = ff.compare(Y == 0, A[:, 0], B[:, 0], "log_loss", logits=True)
    assert r.a == pytest.approx(ff.calibration(Y == 0, A[:, 0], logits=True).log_loss)


def test_the_mean_area_of_two_classes_has_delongs_error():
    y = Y == 0
    mirrored = (np.column_stack([-each[:, 0], each[:, 0]]) for each in (A, B))
    found = ff.compare(y * 1, *mirrored, "macro.roc_auc", **LOGITS)
    assert found.interval() == pytest.approx(
        ff.compare_auc(y, A[:, 0], B[:, 0]).interval(), rel=0.02
    )


@pytest.mark.parametrize("labels", [None, ["low", "unseen", "mid", "high"]])
def test_weighted_kappas_follow_the_order_of_the_classes(labels):
    pd = pytest.importorskip("pandas")
    kind = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    y, a, b = (pd.Categorical.from_codes(each % 3, dtype=kind) for each in (Y, USERS, Y % 2 * 2))
    r = ff.compare(y, a, b, "linear_kappa", labels=labels, draws=100)
    kappas = [ff.confusion(y, each, labels=labels).linear_kappa for each in (a, b)]
    assert [r.a, r.b] == pytest.approx(kappas)


@pytest.mark.parametrize(
    "metric", ["accuracy", "macro.f1", "micro.precision", "micro.fpr", "kappa"]
)
def test_a_prediction_outside_the_labels_is_a_mistake(metric):
    options = {"labels": dict(enumerate("wxyz")), "other": "invalid"}
    a, b = [None, *A.argmax(1)[1:]], B.argmax(1)
    r = ff.compare(Y, a, b, metric, draws=100, **options)
    values = [attrgetter(metric)(ff.confusion(Y, each, **options)) for each in (a, b)]
    assert [r.a, r.b] == pytest.approx(values)


@pytest.mark.parametrize("metric", ["accuracy", "mcc", "macro.f1"])
def test_one_hot_rows_and_columns_of_scores_get_advice_that_compare_takes(metric):
    truth, predicted = np.eye(5, dtype=int)[[Y, A.argmax(1)]]
    for models in (predicted, predicted), (A, B):
        with refused(ValueError, "axis=0", "ravel()") as caught:
            ff.compare(truth, *models, metric)
        assert "ff.count" not in str(caught.value)


def test_options_that_do_not_fit_the_metric():
    for metric, options, facts in (
        ("roc_auc", {"class_axis": 1}, ["macro.roc_auc"]),
        ("macro.roc_auc", {}, ["class_axis"]),
        ("f1", {"class_axis": 1}, ["class_axis", "macro.f1"]),
        ("macro.f1", {"class_axis": 1, "threshold": 0.5}, ["class_axis", "threshold"]),
        ("log_loss", {"class_axis": 1, "top_k": 2}, ["top_k"]),
        ("f1", {"logits": True, "threshold": 0.5}, ["logits=True", "threshold"]),
    ):
        with refused(ValueError, *facts):
            ff.compare(Y, A, B, metric, **options)


def rates(metric, sizes, samples, scale):
    """Gives how often equal models are called different, and how often a true gap is held."""
    rng, classes, skills = np.random.default_rng(1), len(sizes), (1.5, 1.5, 1.0)
    shares, rows = np.divide(sizes, sum(sizes)), sum(sizes)
    y = rng.choice(classes, rows * scale, p=shares)
    a, _, b = sample(rng, y, classes, skills)
    gap, found = value(metric, y, a) - value(metric, y, b), []
    for _ in range(samples):
        y = rng.choice(classes, rows, p=shares)
        a, equal, b = sample(rng, y, classes, skills)
        low, high = ff.compare(y, a, b, metric, **LOGITS).interval()
        found.append((ff.compare(y, a, equal, metric, **LOGITS).p_value < 0.05, low <= gap <= high))
    return np.mean(found, axis=0)


@pytest.mark.parametrize("metric", ["macro.roc_auc", "macro.average_precision", "log_loss"])
@pytest.mark.parametrize("sizes", [[100, 30, 4], [3] * 12], ids=["a rare class", "small classes"])
def test_the_simulation_in_small(metric, sizes):
    called_different, held = rates(metric, sizes, samples=150, scale=300)
    # These limits are three standard errors of 150 samples.
    assert called_different <= 0.11
    assert held >= 0.89
