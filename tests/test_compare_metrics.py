"""`compare` for any metric, by group and with clusters, and `clustered_interval`."""

import importlib
import itertools
import math
import pickle
from operator import attrgetter
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
from checks import refused

RNG = np.random.default_rng(15)
Y = RNG.random(600) < 0.4
A, B = ((Y * lead + RNG.random(600)).clip(0.01, 1.3) / 1.31 for lead in (0.5, 0.2))
CLASSES = RNG.integers(0, 4, 600)
GUESSES = [np.where(RNG.random(600) < p, CLASSES, RNG.integers(0, 4, 600)) for p in (0.7, 0.4)]
USERS = RNG.integers(0, 80, 600)

TWO = (Y, A, B), {"threshold": 0.5}, ff.count
MANY = (CLASSES, *GUESSES), {}, ff.confusion
METRICS = {
    **dict.fromkeys(("f1", "recall", "tp", "lift", "mcc", "accuracy"), TWO),
    **dict.fromkeys(("macro.f1", "weighted.precision", "kappa", "balanced_accuracy"), MANY),
    **dict.fromkeys(("roc_auc", "average_precision"), ((Y, A, B), {}, ff.sweep)),
    **dict.fromkeys(("log_loss", "brier"), ((Y, A, B), {}, ff.calibration)),
}
every_metric = pytest.mark.parametrize("metric", METRICS)
with_and_without_clusters = pytest.mark.parametrize("cluster", [None, USERS], ids=["rows", "users"])


def figures(r):
    return [r.a, r.b, r.difference, r.p_value, *r.interval()]


@every_metric
@with_and_without_clusters
def test_each_side_is_its_verbs_value_and_the_better_model_wins(metric, cluster):
    (y, a, b), options, verb = METRICS[metric]
    r = ff.compare(y, a, b, metric, cluster=cluster, draws=2000, **options)
    values = [attrgetter(metric)(verb(y, each, **options)) for each in (a, b)]
    assert figures(r)[:3] == pytest.approx([*values, values[0] - values[1]], rel=1e-12)
    low, high = r.interval()
    assert low < r.difference < high
    assert (low * high > 0, r.p_value < 0.01) == (True, True)
    assert ("cluster" in r.method or "Obuchowski" in r.method) == (cluster is not None)
    back = pickle.loads(pickle.dumps(r))
    assert (figures(back), back.method) == (figures(r), r.method)


@every_metric
@with_and_without_clusters
def test_a_model_is_no_better_than_itself_and_yet_not_known_to_be_equal(metric, cluster):
    (y, a, _), options, _ = METRICS[metric]
    r = ff.compare(y, a, a, metric, cluster=cluster, draws=400, **options)
    assert (r.difference, r.p_value) == (0, 1)
    assert r.interval()[0] < 0 < r.interval()[1]


@every_metric
def test_groups_frequencies_and_skipped_rows(metric):
    rows, options, _ = METRICS[metric]
    options = options | {"draws": 400}
    each = ff.compare(*rows, metric, by={"half": USERS % 2, "all": ["x"] * 600}, **options)
    assert list(each) == [(0, "x"), (1, "x")]
    alone = ff.compare(*(side[USERS % 2 == 1] for side in rows), metric, **options)
    assert figures(each[1, "x"]) == pytest.approx(figures(alone), rel=1e-9)
    times = USERS % 3
    expected = figures(ff.compare(*(side.repeat(times) for side in rows), metric, **options))
    assert figures(ff.compare(*rows, metric, frequency=times, **options)) == pytest.approx(expected)
    y, a, b = (side.astype(float) for side in rows)
    y[0], a[1], b[2] = -1, np.nan, np.nan
    skipping = ff.compare(y, a, b, metric, ignore_label=-1, missing="drop", **options)
    expected = figures(ff.compare(*(side[3:] for side in rows), metric, **options))
    assert figures(skipping) == pytest.approx(expected)
    with refused(ValueError, "b", row=2):
        ff.compare(y, rows[1], b, metric, ignore_label=-1, **options)


@every_metric
@pytest.mark.parametrize("skipped", [[], [3], [590], [250, 251, 599]])
def test_threads_change_no_figure(metric, skipped, on_threads):
    rows, options, _ = METRICS[metric]
    # Sorted, so that each thread meets other classes, groups and clusters.
    order = np.lexsort((USERS, rows[0]))[::-1]
    y, a, b, users = (side[order].astype(float) for side in (*rows, USERS))
    a[skipped], y[skipped[:1]] = np.nan, -1
    options = options | {"ignore_label": -1, "missing": "drop", "draws": 200}
    keys = {"by": {"half": users % 2, "all": np.full(600, "x")}, "cluster": users.astype(str)}

    def compared():
        each = ff.compare(y, a, b, metric, frequency=1 + users % 3, **keys, **options)
        return {group: figures(r) for group, r in each.items()}

    expected = compared()
    with on_threads(3):
        assert compared() == expected


def test_the_released_comparisons_are_cases_of_it():
    assert figures(ff.compare(Y, A, B, "roc_auc")) == figures(ff.compare_auc(Y, A, B))
    found = ff.compare(CLASSES, *GUESSES, "accuracy")
    assert figures(found) == figures(ff.compare_accuracy(CLASSES, *GUESSES))


def test_a_threshold_for_each_model():
    r = ff.compare(Y, A, A, "recall", threshold=(0.3, 0.6))
    assert [r.a, r.b] == [ff.count(Y, A, threshold=cut).recall for cut in (0.3, 0.6)]


def test_a_mean_loss_has_the_paired_t_test():
    test = pytest.importorskip("scipy.stats").ttest_rel((A - Y) ** 2, (B - Y) ** 2)
    expected = [test.pvalue, *test.confidence_interval()]
    assert figures(ff.compare(Y, A, B, "brier"))[3:] == pytest.approx(expected, rel=1e-6)


@every_metric
def test_copies_of_a_row_in_its_cluster_add_no_certainty(metric):
    rows, options, verb = METRICS[metric]
    copies, own = [side.repeat(9) for side in rows], np.arange(600).repeat(9)
    scale = 9 if metric == "tp" else 1
    width = np.ptp(ff.compare(*rows, metric, **options).interval()) * scale
    found = ff.compare(*copies, metric, cluster=own, draws=3000, **options)
    assert np.ptp(found.interval()) == pytest.approx(width, rel=0.15)
    if metric not in ("tp", "average_precision"):
        width = np.ptp(verb(*rows[:2], **options).interval(metric))
        ends = verb(*copies[:2], by=own, **options).clustered_interval(metric, draws=3000)
        assert np.ptp(ends) == pytest.approx(width, rel=0.15)


def test_a_clustered_area_has_delongs_width_in_log_odds():
    curves = ff.sweep(Y, A, by=np.arange(600))
    auc, width = curves.overall.roc_auc, np.ptp(curves.overall.interval("roc_auc"))
    low, high = curves.clustered_interval("roc_auc")
    reaches = np.diff([math.log(share / (1 - share)) for share in (low, auc, high)])
    assert reaches == pytest.approx([width / 2 / auc / (1 - auc)] * 2, rel=0.01)


@every_metric
def test_few_clusters_say_little_and_no_rows_give_nan(metric):
    rows, options, verb = METRICS[metric]
    options, widths = options | {"draws": 1000}, []
    for users in USERS, USERS % 3, USERS * 0:
        r = ff.compare(*rows, metric, cluster=users, **options)
        table = verb(*rows[:2], by=users, **METRICS[metric][1])
        widths.append([np.ptp(r.interval()), np.ptp(table.clustered_interval(metric, draws=1000))])
    assert np.all(np.array(widths[1:]) > widths[0])
    assert r.p_value > 0.9
    assert all(map(math.isnan, figures(ff.compare([], [], [], metric, **options))))
    assert ff.compare([], [], [], metric, by=[], **options) == {}


def test_bad_arguments():
    with refused(ValueError, "metric", "'f2'", "roc_auc"):
        ff.compare(Y, A, B, "f2")
    with refused(ValueError, "a", "threshold="):
        ff.compare(Y, A, B, "f1")
    with refused(ValueError, "roc_auc", "threshold"):
        ff.compare(Y, A, B, "roc_auc", threshold=0.5)
    with refused(ValueError, "cluster", "(599,)"):
        ff.compare(Y, A, B, "brier", cluster=USERS[1:])
    with refused(ValueError, "b", "'c'"):
        ff.compare(["x", "x"], ["x", "b"], ["x", "c"], "f1", pos_label="x")
    with refused(ValueError, "sample_weight"):
        ff.count(Y, Y, by=USERS, sample_weight=A).clustered_interval("f1")


@pytest.fixture
def honesty(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return importlib.import_module("benchmarks.honesty")


@pytest.mark.parametrize(
    ("design", "metric"),
    [
        *itertools.product(
            ["independent rows", "100 clusters", "10 clusters"],
            ["f1", "macro.f1", "roc_auc", "average_precision", "log_loss"],
        ),
        ("300 classes, exactly 3 rows each", "macro.f1"),
        ("300 classes, about 3 rows each", "weighted.f1"),
        ("300 classes, exactly 1 rows each", "balanced_accuracy"),
        *itertools.product(
            ["3 positives in 2,000"], ["f1", "roc_auc", "average_precision", "log_loss", "brier"]
        ),
    ],
)
def test_the_simulation_in_small(honesty, design, metric):
    drawn = honesty.ORDINARY.get(design) or honesty.HARD[design][0]
    rates = honesty.rates(drawn, metric, samples=150, draws=120, scale=300)
    # These limits are three standard errors of 150 samples.
    assert rates["called different"] <= 0.11
    assert min(rates["difference held"], rates["value held"]) >= 0.89


def test_a_mean_over_images_leaves_room_for_failures_that_were_not_seen(honesty):
    assert honesty.mean_dice_held(20, 0.05, samples=150, draws=200) >= 0.92


def test_a_comparison_leaves_room_for_a_cluster_that_one_model_fails():
    users, y = np.arange(1500) // 50, np.ones(1500, bool)
    found = np.arange(1500) % 10 > 0
    # Of samples of 30 clusters, one in five has none of a kind that is 5% of all.
    assert ff.compare(y, found, found, "recall", cluster=users).interval()[1] > 0.05 * 0.9


@pytest.mark.parametrize("metric", ["macro.f1", "macro.iou", "macro.recall", "micro.fpr"])
def test_a_class_that_is_never_true_does_not_change_the_winner(metric):
    y = np.arange(3000) % 3
    model, baseline = np.where(np.arange(3000) < 300, (y + 1) % 3, y), np.append(3, y[1:])
    r = ff.compare(y, model, baseline, metric, draws=1000)
    expected = {
        "macro.f1": (0.9, (2 + 1998 / 1999) / 3),
        "macro.iou": (9 / 11, 2999 / 3000),
        "macro.recall": (0.9, 2999 / 3000),
        "micro.fpr": (300 / 9000, 1 / 9000),
    }
    assert (r.a, r.b) == pytest.approx(expected[metric])
    assert r.p_value < 0.01


@pytest.mark.parametrize("clusters", [1, 2, 3, 40])
def test_no_interval_passes_what_its_metric_can_be(clusters):
    users, chances = np.arange(600) % clusters, np.where(np.arange(600) % 40 == 0, 1 - Y, Y) * 1.0
    for model in chances, 1 - chances:
        low, high = ff.calibration(Y, model, by=users).clustered_interval("brier")
        assert 0 <= low < high <= 1
    for metric, most in ("brier", 1), ("roc_auc", 1), ("tp", 600):
        options = {"threshold": 0.5} if metric == "tp" else {}
        for a, b in (chances, 1 - chances), (A, A):
            low, high = ff.compare(Y, a, b, metric, cluster=users, **options).interval()
            assert -most <= low < high <= most
    wrong = np.column_stack([Y, ~Y]) * 1.0
    table = ff.calibration(Y * 1, wrong, class_axis=1, by=users)
    assert table.clustered_interval("brier")[1] == 2


LABELS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]])
ONE_FOUND = np.array([[1, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]])


def test_labels_in_columns_need_their_axis():
    for options in {}, {"threshold": 0.5}, {"pos_label": 1}:
        with refused(ValueError, "micro.f1", "axis=0", "ravel"):
            ff.compare(LABELS, ONE_FOUND, LABELS, "micro.f1", **options)
        for metric, value in ("micro.f1", 0.4), ("macro.f1", 2 / 9), ("weighted.f1", 1 / 3):
            r = ff.compare(LABELS, ONE_FOUND, LABELS, metric, axis=0, **options)
            assert (r.a, r.b) == pytest.approx((value, 1))
    assert ff.compare(LABELS, ONE_FOUND, LABELS, "f1").a == pytest.approx(0.4)
    masks = CLASSES.reshape(20, 30)
    assert ff.compare(masks, masks, masks, "macro.iou").a == 1
    with refused(ValueError, "axis=0", "'f1'", "micro.f1"):
        ff.compare(LABELS, ONE_FOUND, LABELS, "f1", axis=0)
    with refused(ValueError, "axis=0", "2-D"):
        ff.compare(Y, Y, Y, "micro.f1", axis=0)
    with refused(ValueError, "axis=1"):
        ff.compare(LABELS, LABELS, LABELS, "micro.f1", axis=1)
    assert math.isnan(ff.compare(*[LABELS[:0]] * 3, "micro.f1", axis=0).a)


@pytest.mark.parametrize("metric", ["micro.f1", "macro.f1"])
@with_and_without_clusters
def test_copies_of_a_label_add_no_certainty(metric, cluster):
    options = {"threshold": 0.5, "cluster": cluster, "draws": 4000}
    copies = (np.column_stack([side] * 6) for side in (Y, A, B))
    found = figures(ff.compare(*copies, metric, axis=0, **options))
    assert found == pytest.approx(figures(ff.compare(Y, A, B, "f1", **options)), abs=0.01)


def test_labels_with_groups_frequencies_and_missing_elements():
    y, a, b = (np.asfortranarray(side.reshape(200, 3), float) for side in (Y, A > 0.5, B > 0.5))
    a[::7, 1], half, times = np.nan, np.arange(200) % 2, np.arange(200) % 3
    options = {"axis": 0, "missing": "drop"}
    each = ff.compare(y, a, b, "macro.f1", by=half, frequency=times, **options)
    for group, r in each.items():
        own = half == group
        sides = (side[own] for side in (a, np.where(np.isnan(a), np.nan, b)))
        tables = (ff.count(y[own], side, frequency=times[own], **options) for side in sides)
        assert [r.a, r.b] == pytest.approx([table.macro.f1 for table in tables])
    assert list(each) == [0, 1]


class Stream:
    """Gives its rows once, as a reader of a file or a query does."""

    def __init__(self, rows):
        self._rows = pytest.importorskip("pyarrow").chunked_array([rows])

    def __arrow_c_stream__(self, requested_schema=None):
        rows, self._rows = self._rows, self._rows[:0]
        return rows.__arrow_c_stream__(requested_schema)


@every_metric
def test_a_stream_that_both_models_share_is_read_once(metric):
    (y, a, _), options, _ = METRICS[metric]
    options, once = options | {"draws": 200}, Stream(a)
    expected = figures(ff.compare(y, a, a, metric, frequency=USERS, **options))
    found = ff.compare(Stream(y), once, once, metric, frequency=Stream(USERS), **options)
    assert figures(found) == expected
    assert figures(ff.compare_auc(Stream(Y), A, B)) == figures(ff.compare_auc(Y, A, B))


@pytest.mark.parametrize("copies", [1, 10, 1000])
def test_flawless_clusters_show_no_more_than_as_many_flawless_rows(copies):
    users, y = np.arange(30).repeat(copies), np.ones(30 * copies, int)
    for table, metric in (
        (ff.count(y, y, by=users), "recall"),
        (ff.confusion(y, y, by=users), "accuracy"),
    ):
        assert 0.88 < table.clustered_interval(metric)[0] < 0.93
    assert ff.compare(y, y, y, "recall", cluster=users).interval()[1] > 0.05


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "log_loss", "brier"])
def test_one_slip_makes_clusters_no_surer_than_flawless_ones(metric):
    truth, user = np.arange(600) % 2 == 0, np.arange(600) // 20
    chance = np.where(truth, 0.999, 0.001) + np.arange(600) / 1e6
    chance[0] = chance[-1]
    is_loss = metric in ("log_loss", "brier")
    table = (ff.calibration if is_loss else ff.sweep)(truth, chance, by=user)
    low, high = table.clustered_interval(metric)
    assert (1 - high if is_loss else low) == pytest.approx(0.025 ** (1 / 30))


@pytest.mark.parametrize("metric", ["log_loss", "brier"])
@pytest.mark.parametrize("cluster", [None, np.arange(210) // 7])
def test_rounding_is_no_spread(metric, cluster):
    truth = np.arange(210) % 2 == 0
    a, b = (np.where(truth, chance, 1 - chance) for chance in (0.9, 0.85))
    low, high = ff.compare(truth, a, b, metric, cluster=cluster).interval()
    assert high - low > 0.03


@pytest.mark.parametrize("metric", ["tp", "recall", "macro.f1", "roc_auc", "brier"])
def test_a_cluster_without_counted_rows_changes_nothing(metric):
    rng, user = np.random.default_rng(0), np.arange(4000) // 20
    truth, a, b = (1.0 * (rng.random(4000) < share) for share in (0.5, 0.9, 0.5))
    kept = user >= 160
    expected = ff.compare(truth[kept], a[kept], b[kept], metric, cluster=user[kept]).interval()
    dropped = ff.compare(truth, np.where(kept, a, np.nan), b, metric, cluster=user, missing="drop")
    never = ff.compare(truth, a, b, metric, cluster=user, frequency=1 * kept)
    assert dropped.interval() == pytest.approx(expected)
    assert never.interval() == pytest.approx(expected)


def test_many_classes_are_pointed_to_an_average():
    with pytest.raises(ValueError, match=r"macro\.f1"):
        ff.compare(CLASSES, *GUESSES, "f1")
