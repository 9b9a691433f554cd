"""The verb for probabilities of two classes, and what its results can do."""

import copy
import json
import math
import pickle

import fourfold as ff
import numpy as np
import pytest
import reference
from checks import assert_calibration, refused
from verbs import every_container

NUMBERS = ("log_loss", "brier", "ece", "mce", "total", "rows", "predicted", "observed")


def forecasts(n, seed=0):
    rng = np.random.default_rng([seed, 13])
    p = rng.beta(0.7, 1.1, n).clip(1e-4, 0.99)
    return rng.random(n) < p**1.2, p


def expected(y, p, bins=15, *, logits=False, digits=40, **rows):
    found = reference.pairs(np.asarray(y).tolist(), p.tolist(), **rows)
    edges = [at / bins for at in range(bins + 1)] if isinstance(bins, int) else bins
    return reference.calibration(found, edges, logits=logits, bits=8 * p.itemsize, digits=digits)


def test_the_cases():
    assert ff.calibration([1, 0], np.float32([1, 0.5])).log_loss == pytest.approx(math.log(2) / 2)
    assert ff.calibration([0, 1], np.float32([1, 0.5])).log_loss == math.inf
    assert ff.calibration([1, 0, 1, 0], [0, 0.1, 0.9, 1], bins=5).ece == pytest.approx(0.45)
    assert repr(ff.calibration([1, 0], [1, 0]).log_loss) == "0.0"


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8"])
@pytest.mark.parametrize("bins", [1, 15, 200, [0, 0.01, 0.3, 1]], ids=str)
def test_against_the_reference(dtype, bins, instruction_set, threads):
    y, p = forecasts(203)
    p = p.astype(dtype)
    assert_calibration(ff.calibration(y, p, bins=bins), expected(y, p, bins))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_logits_against_the_reference(dtype, instruction_set):
    y, p = forecasts(203)
    z = (np.log(p / (1 - p)) * 3).astype(dtype)
    assert_calibration(ff.calibration(y, z, logits=True), expected(y, z, logits=True))


@pytest.mark.parametrize("truth", [0, 1])
def test_each_extreme_row_has_its_loss_to_twelve_digits(truth):
    small = [0, 5e-324, 1e-310, 1e-300, 1e-40, 1e-17, 2**-53, 1e-9, 0.29, 0.3, 0.5]
    large = [1e-300, 1e-9, 1, 17, 37, 88, 104, 700, 750, 1e30, 1e308]
    for logits, scores in (
        (False, small + [1 - each for each in small]),
        (True, [0, -math.inf, *large, *(-each for each in large)]),
    ):
        for score in np.array(scores)[:, None]:
            k = ff.calibration([truth], score, logits=logits)
            exact = expected([truth], score, logits=logits, digits=400)
            for name in "log_loss", "brier":
                assert getattr(k, name) == pytest.approx(exact[name], rel=1e-14, abs=0), score


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "bfloat16"])
@pytest.mark.parametrize("bins", [10, 100])
def test_a_bin_holds_its_upper_edge_in_the_scores_own_type(dtype, bins):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    edges = np.arange(bins + 1) / bins
    k = ff.calibration(np.ones(bins + 1, bool), edges.astype(dtype), bins=bins)
    assert k.rows.tolist() == [2] + [1] * (bins - 1)
    assert k.edges.tolist() == edges.tolist()


def test_the_same_bits_on_any_number_of_threads_and_any_cpu(on_threads, instruction_set):
    y, p = forecasts(1_500_000)
    texts = set()
    for count in 1, 2, 5:
        ff.set_threads(count)
        texts.add(ff.calibration(y, p).to_json())
    with on_threads(3):
        split = ff.calibration(y, p)
    assert len(texts) == 1
    assert split == ff.from_json(*texts)
    assert split.brier == pytest.approx(math.fsum((p - y) ** 2) / len(y), rel=1e-15)


@every_container
def test_labels_ignored_and_missing_rows(make):
    y, p = forecasts(60)
    words = np.where(y, "spam", "ham").tolist()
    padded = make(["?", *words, "ham"]), make([7.0, *p.tolist(), math.nan])
    k = ff.calibration(*padded, pos_label="spam", ignore_label="?", missing="drop")
    assert k == ff.calibration(y, p)


def test_weights_and_frequencies(threads, instruction_set):
    y, p = forecasts(300)
    times, weights = np.arange(300) % 7, np.random.default_rng(1).random(300)
    k = ff.calibration(y, p, frequency=times)
    assert k == ff.calibration(y.repeat(times), p.repeat(times))
    assert (type(k.total), k.rows.dtype) == (int, np.int64)
    k = ff.calibration(y, p, sample_weight=weights)
    assert_calibration(k, expected(y, p, sample_weight=weights.tolist()))
    assert (type(k.total), k.rows.dtype) == (float, np.float64)
    assert type((k + ff.calibration(y, p)).total) is float
    with refused(ValueError, "sample_weight"):
        k.interval("brier")


def test_a_row_of_no_weight_adds_nothing_and_huge_counts_stay_exact():
    assert ff.calibration([1, 1], [0, 0.5], sample_weight=[0, 1]) == ff.calibration([1], [0.5])
    k = ff.calibration([1, 0], [0.5, 0.5], frequency=[2**62, 1])
    assert (k.total, k.brier) == (2**62 + 1, 0.25)
    with refused(ValueError, "limit"):
        k + k


def test_batches_add_up_to_the_last_bit():
    y, p = forecasts(5000)
    parts = [ff.calibration(y[at : at + 37], p[at : at + 37]) for at in range(0, 5000, 37)]
    assert sum(parts) == sum(map(ff.from_json, (part.to_json() for part in parts[::-1])))
    assert sum(parts) == ff.calibration(y, p) != parts[0]
    assert (parts[0] + ff.calibration([1], [0.0])).log_loss == math.inf
    with refused(ValueError, "bins="):
        parts[0] + ff.calibration(y, p, bins=10)


@pytest.mark.parametrize("groups", [3, 900])
def test_each_group_is_the_verb_on_its_rows(groups, threads):
    y, p = forecasts(2000)
    g = np.random.default_rng(2).integers(0, groups, 2000)
    table = ff.calibration(y, p, by={"half": g % 2, "rest": g // 2})
    assert (table.names, table.overall) == (("half", "rest"), ff.calibration(y, p))
    arrays = {name: getattr(table, name) for name in NUMBERS}
    for at, (half, rest) in list(enumerate(table))[:: groups // 3]:
        own = ff.calibration(y[g == 2 * rest + half], p[g == 2 * rest + half])
        assert table[half, rest] == own
        for name, array in arrays.items():
            np.testing.assert_array_equal(array[at], getattr(own, name))
    halves = (ff.calibration(y[rows], p[rows], by=g[rows]) for rows in (p < 0.5, p >= 0.5))
    assert sum(halves) == ff.calibration(y, p, by=g)


def test_what_every_table_can_do():
    y, p, g = [1, 0, 1, 0, 1], [0.5, 0.5, 0.25, 0.25, 1], ["a", "a", "b", "b", None]
    table = ff.calibration(y, p, by=g, missing_key="keep")
    assert table.labels == ("a", "b", None)
    assert table.gap("brier")[:3] == (None, "b", 0.3125)
    assert table.select(["b", "a"]).ece.tolist() == [0.25, 0]
    assert table.select(exclude=[None]) == ff.calibration(y, p, by=g, missing="drop")
    assert [end[1] for end in table.interval("ece")] == list(table["b"].interval("ece"))
    assert list(table.to_dict())[:6] == ["label", "total", "log_loss", "brier", "ece", "mce"]
    assert table.rows.shape == (3, 15)


def test_no_rows():
    k, table = ff.calibration([], []), ff.calibration([], [], by=[])
    assert (k.total, k.rows.tolist(), len(table), table.overall) == (0, [0] * 15, 0, k)
    assert np.isnan([k.log_loss, k.brier, k.ece, k.mce, *k.interval("ece"), *k.observed]).all()
    assert "No rows" in str(table)


def samples():
    y, p = forecasts(50)
    yield ff.calibration(y, p)
    yield ff.calibration([1, 0], [0, 0.5], bins=[0, 0.1, 1])
    yield ff.calibration(y, p, sample_weight=p * y, by={"<b>": p > 0.5, "y": y})
    yield ff.calibration([], [], by=[])


def test_results_are_stored_whole():
    for k in samples():
        assert json.loads(k.to_json())["format"] == 2
        for back in ff.from_json(k.to_json()), pickle.loads(pickle.dumps(k)), copy.deepcopy(k):
            assert (type(back), back, back.to_json()) == (type(k), k, k.to_json())


@pytest.mark.parametrize(
    "damage",
    [
        {"edges": [0, 0.5]},
        {"edges": []},
        {"bin": [0, 3]},
        {"bin": [1, 1]},
        {"group": [0, 1]},
        {"group": [0, -1]},
        {"counts": [0, 1]},
        {"counts": [2**62, 2**62]},
        {"observed": [2.0, 0.0]},
        {"log_loss": [-1.0, 1.0]},
        {"brier": [0.0]},
        {"brier_remainder": [0.5, 0.0]},
        {"impossible": [2.0, 0.0]},
        {"multiclass": 1},
    ],
    ids=str,
)
def test_a_damaged_result_is_refused(damage):
    stored = json.loads(ff.calibration([0, 1], [0.25, 0.75], bins=2).to_json())
    with pytest.raises(ValueError, match=r"not a whole|damaged|limit"):
        ff.from_json(json.dumps(stored | damage))


def test_results_show_themselves_and_cannot_be_changed():
    k, _, table, _ = samples()
    assert f"{k.log_loss:.4f}" in str(k)
    assert f"{table.brier[-1]:.3f}" in table._repr_html_()
    assert "<b>" not in table._repr_html_()
    assert len(str(ff.calibration(*forecasts(9000), bins=5000)).splitlines()) < 120
    assert list(k.to_dict()) == ["low", "high", "rows", "predicted", "observed"]
    k.rows[:] = k.to_dict()["low"][:] = 0
    assert k == next(samples())
    with pytest.raises(ValueError, match="read-only"):
        k.edges[0] = 1


@pytest.mark.parametrize("power", [1, 1.5])
def test_intervals_hold_the_true_value(power):
    def sample(n, seed):
        rng = np.random.default_rng(seed)
        p = rng.beta(2, 3, n)
        return p, rng.random(n) < p**power

    p, y = sample(2_000_000, 0)
    large = ff.calibration(y, p, bins=5)
    results = [ff.calibration(*sample(500, seed)[::-1], bins=5) for seed in range(1, 401)]
    for name, most in {"log_loss": 0.98, "brier": 0.98, "ece": 1, "mce": 1}.items():
        low, high = np.transpose([k.interval(name) for k in results])
        value = 0 if power == 1 and name in ("ece", "mce") else getattr(large, name)
        assert 0.92 <= np.mean((low <= value) & (value <= high)) <= most, name
    assert np.ptp(large.interval("ece")) < 0.003


@pytest.mark.parametrize("value", [-0.001, 1.001, math.inf, -math.inf])
def test_a_value_that_is_no_probability(value, threads):
    y, p = forecasts(9000)
    p[[5000, 8000]] = value
    with refused(ValueError, "y_prob", "row 5000", str(value), "logits=True"):
        ff.calibration(y, p)


def test_other_bad_rows():
    with refused(ValueError, "y_prob", "row 1", 'missing="drop"'):
        ff.calibration([0, 1], [0.5, math.nan])
    with refused(ValueError, "y_prob", "row 1", "clip"):
        ff.calibration([0, 1], [0.5, math.inf], logits=True)
    with refused(ValueError, "y_true", "row 0", "swapped"):
        ff.calibration([0.5, 0.25], [0, 1])
    with refused(ValueError, "y_true", "row 2", "pos_label"):
        ff.calibration([0, 1, 2], [0.5] * 3)


@pytest.mark.parametrize(
    "option",
    [
        *({"bins": bins} for bins in (0, -1, 10**9, 2.5, True, None, "ten", [], [0, 0.5])),
        *({"bins": bins} for bins in ([1, 0], [0, 0.5, 0.5, 1], [0, math.nan, 1], [[0, 1]])),
        {"logits": "no"},
        {"labels": [0, 1]},
    ],
    ids=str,
)
def test_bad_options(option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        ff.calibration([0, 1], [0.5, 0.5], **option)


def test_logit_bins_part_rare_events_and_are_kept():
    rng = np.random.default_rng(0)
    chances = 1 / (1 + np.exp(rng.normal(7, 2, 20_000)))
    y = rng.random(20_000) < chances
    k = ff.calibration(y, chances, bins="logit")
    inner = k.edges[1:-1]
    assert np.diff(np.log(inner / (1 - inner))) == pytest.approx(math.log(2))
    assert k.rows.tolist() == np.histogram(chances, k.edges)[0].tolist()
    assert k.rows.max() < 0.2 * k.total
    tally = ff.Tally.calibration(bins="logit")
    tally.update(y, chances)
    assert pickle.loads(pickle.dumps(tally)).snapshot() == ff.from_json(k.to_json()) == k
    with refused(ValueError, "bins='log'", '"logit"'):
        ff.calibration(y, chances, bins="log")


def test_predicted_over_observed():
    y, chances, weights = [1, 0, 1, 0], [0.5, 0.25, 0.75, 1.0], [2, 4, 1, 1]
    assert ff.calibration(y, chances).predicted_over_observed == 1.25
    assert ff.calibration(y, chances, sample_weight=weights).predicted_over_observed == 1.25
    table = ff.calibration(y, chances, by=[0, 0, 1, 2], frequency=weights)
    assert table.to_dict()["predicted_over_observed"].tolist() == [1, 0.75, math.inf]
    assert math.isnan(ff.calibration([], []).predicted_over_observed)
    classes = ff.calibration([0, 0], [[0.75, 0.25], [0.25, 0.75]], class_axis=1)
    assert classes.predicted_over_observed == 1.5
