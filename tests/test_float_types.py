"""A threshold is rounded to the scores' float type, whatever holds them and however they come."""

import json
import pickle
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
import samples
from checks import cells, refused
from columns import assert_column_works, assert_threshold_is_rounded
from fourfold import metrics
from fourfold._inputs.containers import numbers_column

ml_dtypes = pytest.importorskip("ml_dtypes")
bfloat16 = ml_dtypes.bfloat16

STORED = Path(__file__).parent / "stored" / "format-2"
# Each threshold lies above its nearest value in the type, so a score of it fails in float64.
CASES = {"bfloat16": (bfloat16, 0.7), "float16": (np.float16, 0.9), "float32": (np.float32, 0.7)}


def at_and_below(dtype, threshold):
    at = np.array([threshold]).astype(dtype)
    assert float(at[0]) < threshold
    bits = at.view(f"u{at.itemsize}")
    return np.concatenate([bits, bits - 1]).view(dtype)


def library(name):
    return pytest.importorskip(name)


HOLDERS = {
    "array": lambda scores: scores,
    "strided": lambda scores: np.repeat(scores, 3)[::3],
    "masked": lambda scores: np.ma.array(scores, mask=[False, False]),
    "scalars": list,
    "objects": lambda scores: np.fromiter(scores, object),
    "0-d arrays": lambda scores: [np.array(score) for score in scores],
    "nested scalars": lambda scores: [[score] for score in scores],
    "rows": lambda scores: list(scores[:, None]),
    "masked rows": lambda scores: list(np.ma.array(scores[:, None])),
    "xarray": lambda scores: library("xarray").DataArray(scores),
    "pandas": lambda scores: library("pandas").Series(scores),
    "pandas frame": lambda scores: library("pandas").DataFrame({"score": scores}),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("case", CASES)
def test_one_rule_in_every_container(case, holder):
    scores = at_and_below(*CASES[case])
    scalars = [np.array(score) for score in scores] if holder == "0-d arrays" else list(scores)
    assert_threshold_is_rounded(HOLDERS[holder](scores), scalars, CASES[case][1])


@pytest.mark.parametrize("case", ["float16", "float32"])
def test_one_rule_in_arrow(case):
    pa = library("pyarrow")
    scores = pa.array(at_and_below(*CASES[case]))
    nested = pa.FixedSizeListArray.from_arrays(scores, 1)
    for rows in scores, list(scores), nested, pa.DictionaryArray.from_arrays([0, 1], scores):
        assert_threshold_is_rounded(rows, list(scores), CASES[case][1])


@pytest.mark.parametrize("case", CASES)
def test_one_rule_in_dask(case):
    da = library("dask.array")
    from fourfold import dask

    threshold, expected = CASES[case][1], ff.Counts(tp=1, fp=0, fn=1, tn=0)
    sides = da.ones(2, chunks=1), da.from_array(at_and_below(*CASES[case]), chunks=1)
    assert dask.count(*sides, threshold=threshold).compute() == expected
    for grid in None, [threshold]:
        assert dask.sweep(*sides, thresholds=grid).compute().at(threshold) == expected


@pytest.mark.parametrize("dtype", [bfloat16, np.float16], ids=["bfloat16", "float16"])
def test_every_half_float_compares_as_in_its_own_library(dtype, instruction_set, threads):
    with np.errstate(invalid="ignore"):
        scores = np.arange(2**16).astype(np.uint16).view(dtype)
        scores = scores[scores.astype(np.float32) < np.inf]
    truth = np.ones(len(scores), bool)
    exact = ff.sweep(truth, scores)
    # As float32 these are rounded once, by any library.
    for threshold in np.random.default_rng(0).normal(size=30).astype(np.float32):
        flagged = int(np.sum(scores >= threshold.astype(dtype)))
        assert ff.count(truth, scores, threshold=float(threshold)).tp == flagged
        assert exact.at(float(threshold)).tp == flagged


def test_bfloat16_can_be_any_argument():
    def make(values):
        return np.array([np.nan if value is None else value for value in values]).astype(bfloat16)

    assert_column_works(make, "number", nullable=True)
    assert_column_works(lambda values: list(make(values)), "number", nullable=True)


def test_bfloat16_is_read_in_place_in_any_layout():
    truth, scores = samples.labels((9, 4))
    narrow, weights = np.asfortranarray(scores.astype(bfloat16))[::-1], np.arange(9)
    assert np.shares_memory(numbers_column(narrow, "y_score").data, narrow)
    options = {"axis": 0, "threshold": 0.5}
    expected = ff.count(truth, scores[::-1], sample_weight=weights, **options)
    assert ff.count(truth, narrow, sample_weight=weights.astype(bfloat16), **options) == expected


def test_bfloat16_ranks_as_its_values_do():
    truth, scores = samples.scored(200, levels=64)
    narrow = scores.astype(bfloat16)
    wide, other = narrow.astype(np.float32), scores[::-1]
    assert ff.sweep(truth, narrow).thresholds.dtype == np.float32
    found, expected = (ff.compare_auc(truth, rows, other) for rows in (narrow, wide))
    assert (found.difference, found.p_value) == (expected.difference, expected.p_value)
    for rows in narrow, list(narrow):
        assert metrics.roc_auc_score(truth, rows) == metrics.roc_auc_score(truth, wide)
        assert metrics.f1_score(truth, truth[::-1], sample_weight=rows) == pytest.approx(
            metrics.f1_score(truth, truth[::-1], sample_weight=wide)
        )


def test_scores_of_two_types_compare_in_the_common_one():
    low, half, single = bfloat16(0.7), np.float16(0.1), np.float32(0.7)
    assert cells(ff.count([1, 1], [low, half], threshold=0.7)) == (0, 0, 2, 0)
    assert cells(ff.count([1, 1], [low, single], threshold=0.7)) == (1, 0, 1, 0)
    assert ff.count([1, 1], [np.array([low]), np.array([single])], threshold=0.7).tp == 1
    assert (ff.sweep([1], [low]) + ff.sweep([1], [single])).at(0.7).tp == 1
    assert ff.count([1, 1], [low, None], threshold=0.7, missing="drop").tp == 1


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_narrower_floats_are_refused_in_any_container(name):
    scores = np.array([0.7]).astype(getattr(ml_dtypes, name))
    for rows in scores, list(scores):
        with refused(TypeError, "y_pred", name):
            ff.count([1], rows, threshold=0.7)
    with refused(TypeError, "prediction", name):
        ff.Tally.binary(threshold=0.7).add(1, scores[0])


def test_only_an_exact_sweep_of_bfloat16_needs_format_2():
    truth, scores = [1, 0, 1], np.array([0.7, 0.3, -np.inf]).astype(bfloat16)
    for result in ff.sweep(truth, scores, thresholds=[0.7]), ff.count(truth, scores, threshold=0.7):
        assert json.loads(result.to_json())["format"] == 1
    exact, text = ff.sweep(truth, scores), (STORED / "exact-sweep-bfloat16.json").read_text()
    assert json.loads(exact.to_json()) == json.loads(text) | {"options": {"pos_label": [1]}}
    assert json.loads(text)["format"] == 2
    for opened in (
        ff.from_json(text),
        pickle.loads((STORED / "exact-sweep-bfloat16.pickle").read_bytes()),
    ):
        assert (opened, opened.at(0.7).tp) == (exact, 1)
    with refused(ValueError, "thresholds"):
        ff.from_json(text.replace("0.69921875", str(float(np.float32(0.7)))))
