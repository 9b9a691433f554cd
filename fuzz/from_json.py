"""`ff.from_json` raises a `ValueError`, or gives a usable result with the document's counts."""

from __future__ import annotations

import json
import math
import pickle
import random
import sys
import warnings
from typing import Any

import atheris  # type: ignore[import-untyped]
import numpy as np
from changes import changed

with atheris.instrument_imports(include=["fourfold"]):
    import fourfold as ff

CELLS = ("tp", "fp", "fn", "tn")
RATES = ("precision", "recall", "specificity", "f1", "accuracy")


def mutate(text: bytes, most_bytes: int, seed: int) -> bytes:
    """Most changes of bytes give no JSON at all, so most changes are made to its values."""
    rng = random.Random(seed)
    try:
        if rng.random() < 0.8:
            return json.dumps(changed(json.loads(text), rng)).encode()[:most_bytes]
    except (RecursionError, ValueError):
        pass
    return bytes(atheris.Mutate(text, most_bytes))


def check_counts(result: Any, document: dict[str, Any]) -> None:
    number = float if document["weighted"] else int
    stored = CELLS[:2] if isinstance(result, ff.Sweep) and number is int else CELLS
    for cell in stored:
        found = np.asarray(getattr(result, cell), object).tolist()
        given = document[cell]
        assert found == (list(map(number, given)) if isinstance(given, list) else number(given))


def check_classes(table: ff.CountsTable, document: dict[str, Any]) -> None:
    pairs = list(zip(document["truth"], document["predicted"], document["counts"], strict=True))
    total = sum(document["counts"])
    for row in range(len(document["labels"])):
        expected = dict.fromkeys(CELLS, 0)
        for truth, predicted, count in pairs:
            expected[("tn", "fp", "fn", "tp")[2 * (truth == row) + (predicted == row)]] += count
        for cell, count in expected.items():
            slack = 1e-12 * total if document["weighted"] else 0
            assert abs(getattr(table, cell)[row].item() - count) <= slack


def check_rates(result: Any) -> None:
    for name in ("ece", "mce", "observed") if isinstance(result, ff.Calibration) else RATES:
        rate = np.asarray(getattr(result, name))
        assert not np.any((rate < 0) | (rate > 1 + 1e-8)), name


def check(text: bytes) -> None:
    try:
        result: Any = ff.from_json(text)
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        return
    document = json.loads(text)
    if isinstance(result, ff.ConfusionTable | ff.SweepTable | ff.CalibrationTable):
        rows = [result[label] for label in result]
    else:
        rows = [result]
    for row in rows:
        check_rates(row.per_class if isinstance(row, ff.Confusion) else row)
    if isinstance(result, ff.Confusion):
        check_classes(result.per_class, document)
    elif (
        isinstance(result, ff.CountsTable)
        and document["rows"] == "classes"
        and "selected" not in document
    ):
        check_classes(result, document)
    elif isinstance(result, ff.Sweep) and "log_odds" in document:
        # Log odds that round to one probability are shown as one threshold.
        assert set(result.tp.tolist()) <= set(map(type(result.total.sum().item()), document["tp"]))
    elif isinstance(result, ff.Counts | ff.CountsTable | ff.Sweep):
        check_counts(result, document)
    elif not isinstance(result, ff.SweepTable):
        assert math.isclose(sum(row.total for row in rows), sum(document["counts"]))
    if "highest" in document and isinstance(result, ff.Sweep):
        low, high = result.roc_auc_bounds
        assert not low > high
        if max(document["positives"], document["negatives"]) < 2**60:
            assert (result + result).at(-math.inf) == sum([result.at(-math.inf)] * 2)
    assert ff.from_json(result.to_json()) == result
    assert pickle.loads(pickle.dumps(result)) == result
    for shown in (repr(result), str(result), result._repr_html_()):
        assert shown


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", UserWarning)
    atheris.Setup(sys.argv, check, custom_mutator=mutate)
    atheris.Fuzz()
