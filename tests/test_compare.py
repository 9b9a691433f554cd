"""Two models on the same rows: McNemar's test of accuracy, and DeLong's of the AUC."""

import math
import pickle
from statistics import NormalDist

import all_pairs
import fourfold as ff
import numpy as np
import pytest
import samples
from checks import refused
from fourfold._stats.proportions import sign_test

ROWS = 5000
TRUTH, SCORE_A = samples.scored(ROWS, levels=8)
SCORE_B = SCORE_A + np.random.default_rng(0).integers(-3, 4, ROWS) / 8
PRED_A, PRED_B = SCORE_A > 0.2, SCORE_B > 0.2
BOTH = pytest.mark.parametrize(
    ("compare", "a", "b"),
    [(ff.compare_accuracy, PRED_A, PRED_B), (ff.compare_auc, SCORE_A, SCORE_B)],
    ids=["accuracy", "auc"],
)


def figures(result):
    return result.difference, result.p_value, *result.interval()


def disagreeing(wins, losses, ties):
    a, b = (np.repeat(right, [wins, losses, ties]) for right in ([1, 0, 1], [0, 1, 1]))
    return ff.compare_accuracy(np.ones_like(a), a, b)


def test_mcnemar_agrees_with_statsmodels_for_many_classes():
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    for rows in 5, 40, 300, 20_000:
        y, a = samples.labels(rows, classes=5)
        b = np.random.default_rng(rows).integers(0, 5, rows)
        b = np.where(np.arange(rows) % 5 < 3, y, b)
        table = np.bincount(2 * (a == y) + (b == y), minlength=4).reshape(2, 2)
        result = ff.compare_accuracy(y, a, b)
        assert result.p_value == pytest.approx(tables.mcnemar(table).pvalue, rel=1e-10)
        assert result.difference == pytest.approx(np.mean(a == y) - np.mean(b == y))


def test_mcnemar_is_the_binomial_sum():
    for wins, losses in [(0, 0), (1, 0), (3, 3), (4, 3), (9, 1), (2, 14), (0, 900), (480, 530)]:
        tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1))
        expected = min(2 * tail / 2 ** (wins + losses), 1)
        assert disagreeing(wins, losses, 5).p_value == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize("rows", [10**6, 10**9, 10**12])
def test_the_binomial_tail_agrees_with_scipy_at_any_size(rows):
    binom = pytest.importorskip("scipy.stats").binom
    for deviations in 0.01, 1, 2, 5, 20:
        fewer = int((rows - deviations * math.sqrt(rows)) / 2)
        expected = pytest.approx(2 * binom.cdf(fewer, rows, 0.5), rel=1e-8, abs=0)
        assert sign_test(fewer, rows - fewer) == expected


def test_the_interval_of_accuracy_is_bonett_and_prices():
    wins, losses = 13 / 102, 5 / 102
    reach = NormalDist().inv_cdf(0.95) * math.sqrt((wins + losses - (wins - losses) ** 2) / 102)
    expected = pytest.approx((wins - losses - reach, wins - losses + reach))
    assert disagreeing(12, 4, 84).interval(level=0.9) == expected
    low, high = disagreeing(0, 0, 50).interval()
    assert -low == high > 0.05
    low, high = disagreeing(5, 0, 0).interval()
    assert low < 0.5
    assert high == 1


@pytest.mark.parametrize("rows", [20, 400])
def test_coverage_of_the_difference_in_accuracy(rows):
    drawn = np.random.default_rng(1).multinomial(rows, [0.1, 0.04, 0.86], 500)
    ends = np.array([disagreeing(*each).interval() for each in drawn])
    assert 0.92 <= np.mean((ends[:, 0] <= 0.06) & (ends[:, 1] >= 0.06)) <= 0.995


def test_delongs_published_p_value(shared_data):
    rows = np.genfromtxt(
        shared_data / "asah.csv", delimiter=",", names=True, dtype=None, encoding="utf-8"
    )
    result = ff.compare_auc(rows["outcome"], rows["wfns"], rows["s100b"], pos_label="Poor")
    assert result.p_value == pytest.approx(0.0271757822291882, rel=1e-12)
    assert result.difference > 0


@pytest.mark.parametrize("rows", [60, 90, 1000])
def test_delong_agrees_with_comparing_all_pairs(rows):
    y, a, b = TRUTH[:rows], SCORE_A[:rows], samples.scored(rows, seed=1)[1]
    gaps = all_pairs.credits(y, a) - all_pairs.credits(y, b)
    mean, error = gaps.mean(), all_pairs.standard_error(gaps)
    reach = NormalDist().inv_cdf(0.975) * error
    p_value = math.erfc(abs(mean) / error / math.sqrt(2))
    expected = mean, p_value, max(mean - reach, -1), min(mean + reach, 1)
    assert figures(ff.compare_auc(y, a, b)) == pytest.approx(expected, rel=1e-10, abs=0)


def test_a_rare_class_makes_delongs_test_more_cautious():
    y, a, b = TRUTH[:25], SCORE_A[:25], samples.scored(25, seed=1)[1]
    assert y.sum() == 3
    gaps = all_pairs.credits(y, a) - all_pairs.credits(y, b)
    plain = math.erfc(abs(gaps.mean()) / all_pairs.standard_error(gaps) / math.sqrt(2))
    assert ff.compare_auc(y, a, b).p_value > 2 * plain


def test_equally_good_scores_differ_one_time_in_twenty():
    rng, y = np.random.default_rng(2), np.arange(150) < 50
    results = [ff.compare_auc(y, *rng.normal(rng.normal(y), size=(2, 150))) for _ in range(600)]
    assert 0.025 <= np.mean([result.p_value < 0.05 for result in results]) <= 0.075
    for result in results:
        low, high = result.interval()
        assert (result.p_value < 0.05) == (not low <= 0 <= high)


def test_scores_without_spread_are_not_certain():
    y, scores = np.arange(16) >= 10, np.arange(16.0)
    unseen = 1 - 0.025 ** (1 / 6)
    same_order = ff.compare_auc(y, scores, np.exp(scores))
    assert figures(same_order) == pytest.approx((0, 1, -unseen, unseen))
    against_constant = ff.compare_auc(y, scores, scores * 0)
    assert figures(against_constant)[:2] == pytest.approx((0.5, 2 / 1.5**6))
    assert against_constant.interval(level=1 - against_constant.p_value)[0] == pytest.approx(0)
    assert figures(ff.compare_auc(scores == 15, scores, -scores)) == (1, 1, -1, 1)


def test_infinite_scores_and_both_zeros():
    a, b = [-1, -2, -np.inf, -np.inf], [0.0, -0.0, -0.0, 0.0]
    assert ff.compare_auc([1, 0, 1, 0], a, b).difference == 5 / 8 - 1 / 2
    with pytest.raises(ValueError, match=r"score_b has integers past 2\*\*53"):
        ff.compare_auc([1, 0, 1, 0], a, np.arange(4) + 2**60)


def test_an_undefined_metric_gives_nan():
    for result in [
        ff.compare_accuracy([], [], []),
        ff.compare_accuracy([1, 1], [None, 1], [1, None], missing="drop"),
        ff.compare_auc([], [], []),
        ff.compare_auc([1, 1], [1, 2], [2, 1]),
    ]:
        assert np.isnan(figures(result)).all()


@BOTH
def test_swapping_the_models_mirrors_the_result(compare, a, b):
    difference, p_value, low, high = found = figures(compare(TRUTH, a, b))
    assert {type(figure) for figure in found} == {float}
    assert figures(compare(TRUTH, b, a)) == pytest.approx((-difference, p_value, -high, -low))
    assert figures(pickle.loads(pickle.dumps(compare(TRUTH, a, b)))) == found


@BOTH
def test_rows_pair_in_any_layout(compare, a, b, threads):
    expected = pytest.approx(figures(compare(TRUTH, a, b)), rel=1e-12, abs=0)
    y, a, b = (rows.reshape(50, -1) for rows in (TRUTH, a, b))
    for layout in samples.LAYOUTS.values():
        assert figures(compare(layout(y), layout(a.astype("f4")), b)) == expected
    assert figures(compare(TRUTH[:, None], a.ravel(), b.reshape(-1, 1))) == expected


@BOTH
@pytest.mark.parametrize("library", ["builtins", "pandas", "polars", "pyarrow"])
def test_a_missing_value_drops_the_row_for_both(compare, a, b, library):
    name = {"builtins": "list", "pyarrow": "array"}.get(library, "Series")
    make = getattr(pytest.importorskip(library), name)
    holes = [3, 4500, 70]
    holed = [
        make(samples.with_value(rows.astype(object), hole, None).tolist())
        for rows, hole in zip((TRUTH, a, b), holes, strict=True)
    ]
    expected = compare(*(np.delete(rows, holes) for rows in (TRUTH, a, b)))
    assert figures(compare(*holed, missing="drop")) == figures(expected)
    second = "pred_b" if compare is ff.compare_accuracy else "score_b"
    with refused(ValueError, second, 'missing="drop"', row=70):
        compare(TRUTH, a, holed[2])


def test_labels_match_by_value():
    expected = figures(ff.compare_accuracy(TRUTH, PRED_A, PRED_B))
    y, a, b = (samples.named(rows * 1, ["não", "猫"]) for rows in (TRUTH, PRED_A, PRED_B))
    for make in samples.TEXTS.values():
        assert figures(ff.compare_accuracy(y, make(a), np.array(b))) == expected
    big = ff.compare_accuracy(np.uint64([2**63]), np.int64([-(2**63)]), [2.0**63])
    assert big.difference == -1


def test_bad_input():
    with refused(TypeError, "pred_b", "text"):
        ff.compare_accuracy([0, 1], [0, 1], ["0", "1"])
    with refused(ValueError, "pred_a", 0.7, row=1):
        ff.compare_accuracy([0, 1], [0, 0.7], [0, 1])
    with refused(ValueError, "pred_b", "(3,)"):
        ff.compare_accuracy([0, 1], [0, 1], [0, 1, 1])
    with refused(ValueError, "y_true", "pos_label=", row=0):
        ff.compare_auc(["a", "b"], [0, 1], [0, 1])
    with refused(ValueError, "score_b", "inf", row=1):
        ff.compare_auc([0, 1], [0, 1], [0, np.inf])
    with refused(ValueError, "missing"):
        ff.compare_auc([0, 1], [0, 1], [0, 1], missing="skip")
    with refused(ValueError, "level=95"):
        disagreeing(1, 2, 3).interval(level=95)
    with refused(TypeError, "compare_auc"):
        ff.Comparison()
