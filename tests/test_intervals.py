"""Intervals agree with other libraries, cover what they claim, and are never falsely sure."""

import itertools
import math
import pickle
import tracemalloc
from statistics import NormalDist

import all_pairs
import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import CELLS, refused

TEXTBOOK = ff.Counts(tp=20, fp=80, fn=60, tn=840)
BOOTSTRAPPED = ["f1", "mcc", "kappa", "balanced_accuracy", "markedness", "lr_plus", "odds_ratio"]


def out_of(hits, rows, **options):
    return ff.Counts(tp=hits, fn=rows - hits, fp=3, tn=4).interval("recall", **options)


def counts_of(cells):
    return ff.Counts(**dict(zip(CELLS, cells, strict=True)))


def confusion_of(matrix):
    truth, predicted = np.indices(matrix.shape).reshape(2, -1)
    if matrix.dtype.kind == "f":
        return ff.confusion(truth, predicted, sample_weight=matrix.ravel())
    return ff.confusion(np.repeat(truth, matrix.ravel()), np.repeat(predicted, matrix.ravel()))


def coverage(intervals, value):
    defined = [(low, high) for low, high in intervals if not math.isnan(low)]
    assert len(defined) > 0.8 * len(intervals)
    return np.mean([low <= value <= high for low, high in defined])


def test_newcombes_published_values():
    assert out_of(15, 148) == pytest.approx((0.0624, 0.1605), abs=5e-5)
    assert out_of(15, 148, method="exact") == pytest.approx((0.0578, 0.1617), abs=5e-5)


@pytest.mark.parametrize(("method", "theirs"), [("wilson", "wilson"), ("exact", "beta")])
def test_proportions_agree_with_statsmodels(method, theirs):
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    for rows, level in itertools.product([1, 2, 9, 148, 10**4, 10**6], [0.5, 0.95, 0.999]):
        for hits in {0, 1, rows // 7, rows // 2, rows - 1, rows}:
            expected = proportion.proportion_confint(hits, rows, 1 - level, theirs)
            found = out_of(hits, rows, level=level, method=method)
            assert found == pytest.approx(expected, rel=1e-9, abs=1e-15)
            assert {type(end) for end in found} == {float}


@pytest.mark.parametrize("rows", [10**6, 10**9, 10**12])
def test_the_exact_ends_leave_the_right_tails_up_to_the_limit(rows):
    # SciPy's tails are the oracle, because its beta quantile is off at 1,000 of 1e9.
    binom = pytest.importorskip("scipy.stats").binom
    for hits, level in itertools.product([1, 40, 1000, rows // 1000, rows // 2], [0.95, 0.999999]):
        low, high = out_of(hits, rows, level=level, method="exact")
        tails = binom.sf(hits - 1, rows, low), binom.cdf(hits, rows, high)
        assert tails == pytest.approx([(1 - level) / 2] * 2, rel=1e-4, abs=0)
        mirrored = out_of(rows - hits, rows, level=level, method="exact")
        assert mirrored == pytest.approx((1 - high, 1 - low), rel=0, abs=1e-15)


def test_the_exact_method_has_a_limit_and_the_others_do_not():
    with refused(ValueError, 10**12, "wilson"):
        out_of(5, 10**12 + 1, method="exact")
    huge = counts_of([10**299] * 4)
    for metric in "recall", "f1", "balanced_accuracy":
        assert huge.interval(metric) == pytest.approx((0.5, 0.5))


def test_each_proportion_is_out_of_its_own_rows():
    c = ff.Counts(tp=2, fp=3, fn=7, tn=13)
    fractions = {
        "precision": (2, 5),
        "sensitivity": (2, 9),
        "specificity": (13, 16),
        "npv": (13, 20),
        "fpr": (3, 16),
        "fnr": (7, 9),
        "fdr": (3, 5),
        "false_omission_rate": (7, 20),
        "prevalence": (9, 25),
        "accuracy": (15, 25),
        "jaccard": (2, 12),
    }
    for metric, fraction in fractions.items():
        assert c.interval(metric) == out_of(*fraction, method="wilson")


def test_none_and_all_of_n():
    z = NormalDist().inv_cdf(0.975)
    for rows in 1, 20, 10**9:
        for method, reach in ("wilson", z**2 / (rows + z**2)), ("exact", 1 - 0.025 ** (1 / rows)):
            assert out_of(0, rows, method=method) == (0, pytest.approx(reach, rel=1e-7))
            assert out_of(rows, rows, method=method) == (pytest.approx(1 - reach), 1)


def test_every_small_table_has_a_wide_interval_around_its_value_or_none():
    for cells, metric in itertools.product(itertools.product([0, 3], repeat=4), reference.METRICS):
        c = counts_of(cells)
        value = getattr(c, metric)
        for method in None, "bootstrap":
            low, high = c.interval(metric, method=method, draws=200)
            if math.isnan(value):
                assert np.isnan([low, high]).all()
            else:
                assert low <= value <= high, (cells, metric)
                assert high - low > 0.1, (cells, metric)


def test_a_perfect_score_gets_surer_with_more_rows():
    ends = [ff.Counts(tp=n, fp=0, fn=0, tn=n).interval("f1") for n in (5, 50, 500)]
    assert ends[0][0] < 0.8 < ends[1][0] < ends[2][0] < 1
    assert [high for _, high in ends] == [1, 1, 1]


def test_the_bootstrap_agrees_with_scipy_resampling_rows():
    stats = pytest.importorskip("scipy.stats")
    y, p = samples.labels(1500)
    classes = samples.labels(1500, classes=5)
    for rows, measured, metric in [
        ((y, p), ff.count, "f1"),
        ((y, p), ff.count, "mcc"),
        (classes, lambda *sides: ff.confusion(*sides).macro, "f1"),
        (classes, lambda *sides: ff.confusion(*sides).weighted, "precision"),
        (classes, lambda *sides: ff.confusion(*sides).micro, "kappa"),
        ((y, p, classes[0]), lambda y, p, by: ff.count(y, p, by=by).macro, "specificity"),
    ]:
        low, high = stats.bootstrap(
            rows,
            lambda *drawn, of=measured, name=metric: getattr(of(*drawn), name),
            n_resamples=1500,
            paired=True,
            vectorized=False,
            rng=np.random.default_rng(0),
        ).confidence_interval
        expected = pytest.approx((low, high), abs=(high - low) / 12)
        assert measured(*rows).interval(metric, draws=4000) == expected


def test_a_seed_fixes_the_draws():
    assert TEXTBOOK.interval("mcc") == TEXTBOOK.interval("mcc", seed=np.int64(0), draws=10_000)
    assert TEXTBOOK.interval("mcc") != TEXTBOOK.interval("mcc", seed=1)
    assert TEXTBOOK.interval("mcc", seed=None) != TEXTBOOK.interval("mcc", seed=None)
    inner, outer = (TEXTBOOK.interval("mcc", level=level) for level in (0.5, 0.99))
    assert outer[0] < inner[0] < inner[1] < outer[1]


@pytest.mark.parametrize("method", [None, "wilson", "exact"])
def test_f1_follows_from_the_jaccard_index(method):
    expected = [2 * end / (1 + end) for end in TEXTBOOK.interval("iou", method=method)]
    assert TEXTBOOK.interval("dice", method=method, seed=None) == pytest.approx(expected)
    drawn = [TEXTBOOK.interval("f1", method="bootstrap", seed=seed) for seed in (0, 1)]
    assert drawn[0] != drawn[1]
    assert drawn[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("method", [None, "exact", "bootstrap"])
@pytest.mark.parametrize("metric", ["f1", "precision", "fpr"])
def test_a_table_gives_each_rows_own_interval(metric, method):
    y, p = samples.labels(90)
    table = ff.count(y, p, by=np.arange(90) ** 2 // 400)
    expected = [table[label].interval(metric, method=method, draws=200) for label in table]
    found = np.transpose(table.interval(metric, method=method, draws=200))
    np.testing.assert_array_equal(found, expected)


def test_a_micro_average_takes_the_method_that_is_asked_for():
    m = confusion_of(np.array([[30, 2, 1], [4, 20, 0], [5, 3, 35]]))
    methods = "wilson", "exact", "bootstrap"
    found = [m.interval("micro.f1", method=method) for method in methods]
    assert len(set(found)) == 3
    for ends, method in zip(found, methods, strict=True):
        assert ends == pytest.approx(m.interval("accuracy", method=method))
    for metric in "macro.recall", "balanced_accuracy", "kappa":
        with refused(ValueError, "'wilson'", metric):
            m.interval(metric, method="wilson")


def test_equal_results_have_equal_intervals_however_they_came():
    y, p = samples.labels(600, classes=8)
    m, halves = ff.confusion(y, p), [ff.confusion(y[at::2], p[at::2]) for at in (0, 1)]
    for average in [
        ff.confusion(y[::-1], p[::-1]).macro,
        sum(halves).macro,
        sum(half.per_class for half in halves).macro,
        ff.from_json(m.to_json()).macro,
        ff.from_json(m.per_class.to_json()).macro,
        pickle.loads(pickle.dumps(m.macro)),
    ]:
        assert average.interval("f1", draws=100) == m.macro.interval("f1", draws=100)


@pytest.mark.parametrize(
    ("rows", "shares"),
    [
        (30, (0.45, 0.02, 0.02, 0.51)),
        (200, (0.02, 0.08, 0.06, 0.84)),
        (10**9, (0.24, 0.07, 0.06, 0.63)),
    ],
)
def test_coverage_of_two_classes(rows, shares):
    drawn = [counts_of(each) for each in np.random.default_rng(1).multinomial(rows, shares, 300)]
    for metric in ["recall", *BOOTSTRAPPED]:
        found = [c.interval(metric, draws=300, seed=seed) for seed, c in enumerate(drawn)]
        assert 0.91 <= coverage(found, getattr(counts_of(shares), metric)) <= 0.995, metric


@pytest.mark.parametrize(("classes", "right", "rows"), [(3, 0.98, 60), (80, 0.75, 1600)])
def test_coverage_of_averages(classes, right, rows):
    same = np.eye(classes)
    shares = (right * same + (1 - right) * np.roll(same, 1, axis=1)) / classes
    drawn = np.random.default_rng(2).multinomial(rows, shares.ravel(), 150)
    matrices = [confusion_of(each.reshape(shares.shape)) for each in drawn]
    for kind in "macro", "micro":
        found = [
            getattr(m, kind).interval("f1", draws=120, seed=seed) for seed, m in enumerate(matrices)
        ]
        assert 0.9 <= coverage(found, getattr(confusion_of(shares), kind).f1) <= 0.995, kind


def test_the_micro_average_counts_each_row_once():
    m = confusion_of(np.array([[30, 2, 1], [4, 20, 0], [5, 3, 35]]))
    for metric in "precision", "recall", "f1":
        assert m.micro.interval(metric) == pytest.approx(out_of(85, 100))
    low, high = out_of(15, 100)
    assert m.micro.interval("fpr") == pytest.approx((low / 2, high / 2))
    y, p = samples.labels(200)
    groups = ff.count(y, p, by=np.arange(200) % 3)
    assert groups.micro.interval("mcc") == ff.count(y, p).interval("mcc")


@pytest.mark.parametrize("kind", ["macro", "micro", "weighted"])
def test_averages_at_the_edges(kind):
    y = np.arange(60) % 3
    perfect = getattr(ff.confusion(y, y), kind)
    low, high = perfect.interval("f1", draws=1000)
    assert 0.85 < low < 0.98
    assert high == 1
    unused = getattr(ff.confusion(y, y, labels=range(9)), kind)
    assert unused.interval("f1", draws=1000) == pytest.approx((low, high), abs=0.02)
    assert np.isnan(getattr(ff.confusion([], []), kind).interval("f1")).all()
    for m, metric in itertools.product(
        [ff.confusion(y, y), ff.confusion(y, y * 0), ff.confusion(y * 0, y * 0)], reference.METRICS
    ):
        average = getattr(m, kind)
        value, (low, high) = getattr(average, metric), average.interval(metric, draws=50)
        assert low <= value <= high or np.isnan([low, value, high]).all(), metric


def test_one_rare_class_keeps_a_macro_average_unsure():
    y = np.repeat(np.arange(10), [1000] * 9 + [2])
    # Two rows of two leave that class's recall in doubt, and it is a tenth of the average.
    assert ff.confusion(y, y).macro.interval("recall", draws=1000)[0] < 0.95


def test_many_tiny_classes_take_bounded_memory():
    y, p = samples.labels(20_000, classes=10_000)
    average = ff.confusion(y, p).macro
    tracemalloc.start()
    try:
        average.interval("f1", draws=200)
        assert tracemalloc.get_traced_memory()[1] < 8e6
    finally:
        tracemalloc.stop()


def test_an_infinite_average_leaves_every_value_possible():
    y = np.arange(900) % 3
    m = ff.confusion(y, np.where(np.arange(900) < 90, 0, y))
    assert (m.macro.lr_plus, m.macro.interval("lr_plus")) == (math.inf, (0, math.inf))


def images(pixels):
    """Five images have a Dice of 0.18, and five are flawless."""
    truth = np.ones((10, pixels), bool)
    found = np.arange(pixels) < np.repeat([pixels // 10, pixels], 5)[:, np.newaxis]
    return ff.count(truth, found, by=np.arange(10))


@pytest.mark.parametrize("pixels", [100, 10_000])
def test_a_mean_over_images_draws_the_images(pixels):
    table = images(pixels)
    for metric in "macro.dice", "weighted.dice":
        assert table.clustered_interval(metric) == pytest.approx((0.3, 0.9), abs=0.05)
    assert table.clustered_interval("micro.dice") == table.clustered_interval("dice")
    low, high = table.clustered_interval("macro.recall")
    assert table.clustered_interval("macro.fnr") == pytest.approx((1 - high, 1 - low), abs=0.02)
    assert np.isnan(table.clustered_interval("macro.specificity")).all()
    with refused(ValueError, "macro.lift", "upper limit", "'lift'"):
        table.clustered_interval("macro.lift")


def test_a_mean_of_areas_draws_the_groups():
    y, scores = samples.scored(2000)
    groups, chances = np.arange(2000) % 20, 1 / (1 + np.exp(-scores))
    table = ff.sweep(y, chances, by=groups)
    low, high = table.clustered_interval("macro.roc_auc")
    assert 0.55 < low < table.macro.roc_auc < high < 0.85
    coarse = ff.sweep(y, chances, by=groups, thresholds=3).clustered_interval("macro.roc_auc")
    assert coarse[0] < low < high < coarse[1]


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_a_clustered_area_on_a_grid_includes_the_grids_bounds(metric):
    y, scores = samples.scored(3000)
    chances, users = 1 / (1 + np.exp(2.5 - scores - y)), np.arange(3000) % 300
    exact = ff.sweep(y, chances, by=users).clustered_interval(metric)
    coarse, fine = (ff.sweep(y, chances, by=users, thresholds=n) for n in (3, 2001))
    (low, high), bounds = (
        coarse.clustered_interval(metric),
        getattr(coarse.overall, f"{metric}_bounds"),
    )
    assert low < bounds[0] < bounds[1] <= high
    assert low < exact[0] < exact[1] < high
    assert fine.clustered_interval(metric) == pytest.approx(exact, abs=0.005)


def test_what_is_not_observed_is_refused():
    y, p = samples.labels(40)
    ones = np.ones(40)
    for result, metric in [
        (ff.count(y, p, sample_weight=ones), "recall"),
        (TEXTBOOK.at_prevalence(0.5), "f1"),
        (ff.confusion(y, p, sample_weight=ones).macro, "f1"),
        (ff.sweep(y, p, sample_weight=ones), "roc_auc"),
    ]:
        with refused(ValueError, "not observations"):
            result.interval(metric)
    with refused(ValueError, "columns", "table[label]"):
        ff.sweep(*samples.labels((40, 3)), axis=0).micro.interval("roc_auc")
    with refused(ValueError, "columns", "table[label]"):
        ff.count(*samples.labels((40, 3)), axis=0).macro.interval("f1")


@pytest.mark.parametrize(
    ("error", "options", "facts"),
    [
        (ValueError, {"metric": "F1"}, ["'F1'", "f1"]),
        (ValueError, {"metric": "tp"}, ["'tp'"]),
        (TypeError, {"metric": ["f1"]}, ["metric"]),
        (ValueError, {"level": 95}, ["level=95", "0.95"]),
        (ValueError, {"level": 0}, ["level"]),
        (ValueError, {"level": 1}, ["level"]),
        (ValueError, {"level": math.nan}, ["level"]),
        (TypeError, {"level": "0.9"}, ["level"]),
        (ValueError, {"draws": 0}, ["draws=0"]),
        (ValueError, {"draws": 39}, ["draws=39", 40]),
        (ValueError, {"draws": 10**12}, ["draws", 10**7]),
        (TypeError, {"draws": 1e4}, ["draws"]),
        (ValueError, {"seed": -1}, ["seed=-1"]),
        (TypeError, {"seed": "a"}, ["seed"]),
    ],
)
def test_bad_options(error, options, facts):
    for result in TEXTBOOK, ff.confusion(*samples.labels(90, classes=3)).macro:
        with refused(error, *facts):
            result.interval(**{"metric": "mcc"} | options)


def test_bad_methods_and_metrics():
    with refused(ValueError, "'wald'", "wilson"):
        TEXTBOOK.interval("recall", method="wald")
    with refused(ValueError, "'exact'", "mcc", "bootstrap"):
        TEXTBOOK.interval("mcc", method="exact")
    with refused(ValueError, "'f1'", "roc_auc"):
        ff.sweep([0, 1], [0, 1]).interval("f1")


def test_delongs_published_interval(shared_data):
    rows = np.genfromtxt(
        shared_data / "asah.csv", delimiter=",", names=True, dtype=None, encoding="utf-8"
    )
    s = ff.sweep(rows["outcome"], rows["s100b"], pos_label="Poor")
    assert s.interval("roc_auc") == pytest.approx((0.6301, 0.8326), abs=5e-5)


@pytest.mark.parametrize("levels", [None, 1, 8])
def test_delong_agrees_with_comparing_all_pairs(levels):
    y, scores = samples.scored(300, levels)
    pairs = all_pairs.credits(y, scores)
    reach = NormalDist().inv_cdf(0.95) * all_pairs.standard_error(pairs)
    expected = pytest.approx((pairs.mean() - reach, pairs.mean() + reach), rel=1e-12)
    assert ff.sweep(y, scores).interval("roc_auc", level=0.9) == expected
    halves = ff.sweep(y[:99], scores[:99]) + ff.sweep(y[99:], scores[99:])
    assert halves.interval("roc_auc", level=0.9) == expected


def test_delong_at_the_edges():
    y, scores = np.arange(50) >= 30, np.arange(50)
    surest = 0.025 ** (1 / 20)
    assert ff.sweep(y, scores).interval("roc_auc") == pytest.approx((surest, 1))
    assert ff.sweep(y, -scores).interval("roc_auc") == pytest.approx((0, 1 - surest))
    assert ff.sweep(y, scores * 0).interval("roc_auc") == pytest.approx(
        (surest / 2, 1 - surest / 2)
    )
    one_swap = samples.with_value(scores, [29, 30], [30, 29])
    assert ff.sweep(y, one_swap).interval("roc_auc") == pytest.approx((surest, 1))
    assert ff.sweep(scores == 40, scores).interval("roc_auc") == (0, 1)
    for rows in 0, 10:
        assert np.isnan(ff.sweep(y[:rows], scores[:rows]).interval("roc_auc")).all()


@pytest.mark.parametrize(("each", "auc", "most"), [(100, 0.8, 0.97), (10, 0.95, 1), (100, 0.99, 1)])
def test_coverage_of_delong(each, auc, most):
    rng, y = np.random.default_rng(3), np.arange(2 * each) < each
    means = y * math.sqrt(2) * NormalDist().inv_cdf(auc)
    found = [ff.sweep(y, rng.normal(means)).interval("roc_auc") for _ in range(600)]
    assert 0.92 <= coverage(found, auc) <= most


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_an_area_on_a_grid_is_widened_by_its_bounds(metric):
    y, scores = samples.scored(3000)
    chances, groups = 1 / (1 + np.exp(2.5 - scores - y)), np.arange(3000) % 2
    exact = ff.sweep(y, chances).interval(metric)
    coarse, fine = (ff.sweep(y, chances, thresholds=n) for n in (3, 2001))
    (low, high), bounds = coarse.interval(metric), getattr(coarse, f"{metric}_bounds")
    assert low < bounds[0] < bounds[1] <= high
    assert low < exact[0] < exact[1] < high
    assert fine.interval(metric) == pytest.approx(exact, abs=0.005)
    table = ff.sweep(y, chances, thresholds=11, by=groups)
    assert np.transpose(table.interval(metric))[1].tolist() == [*table[1].interval(metric)]
    with refused(ValueError, "'bootstrap'", metric):
        fine.interval(metric, method="bootstrap")


def test_average_precision_is_as_sure_as_with_a_cluster_for_each_row():
    y, scores = samples.scored(2000, levels=50)
    expected = ff.sweep(y, scores, by=np.arange(2000)).clustered_interval("average_precision")
    assert ff.sweep(y, scores).interval("average_precision") == pytest.approx(expected, abs=1e-3)
    assert np.isnan(ff.sweep([0, 0], [1, 2]).interval("average_precision")).all()
    low, high = ff.sweep([0, 1, 1], [1, 2, 3]).interval("average_precision")
    assert low < 0.2 < high == 1


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("rows", [900, 60_000])
def test_an_auto_curve_is_as_sure_as_the_exact_one(metric, rows):
    rng = np.random.default_rng(0)
    y, users = rng.random(rows) < 0.05, rng.integers(0, 40, rows)
    scores, slack = 1 / (1 + np.exp(rng.normal(4 - 2 * y))), 1e-12 if rows < 1000 else 2e-3
    exact, auto = (ff.sweep(y, scores, thresholds=each, by=users) for each in (None, "auto"))
    expected = exact.overall.interval(metric), exact.clustered_interval(metric)
    found = auto.overall.interval(metric), auto.clustered_interval(metric)
    for ends, (low, high) in zip(found, expected, strict=True):
        assert ends == pytest.approx((low, high), abs=slack)
        assert ends[0] <= low + 1e-12 < high <= ends[1] + 1e-12
