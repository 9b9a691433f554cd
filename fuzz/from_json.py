"""`ff.from_json` raises a `ValueError`, or gives a usable result with the document's counts."""

from __future__ import annotations

import copy
import json
import math
import pickle
import random
import sys
import warnings
from typing import Any

import atheris  # type: ignore[import-untyped]
import numpy as np

with atheris.instrument_imports(include=["fourfold"]):
    import fourfold as ff
    import fourfold._api.short_cuts  # Loaded now, so that it is instrumented.
    import fourfold._api.stored

CELLS = ("tp", "fp", "fn", "tn")
RATES = ("precision", "recall", "specificity", "f1", "accuracy")
ODD_VALUES: list[Any] = [
    *(None, True, False, 0, 1, 2, -1, 255, 2**31, 2**53 + 1, 2**62, 2**63 - 1, 2**63, 2**64),
    *(10**300, 10**400, 0.5, -0.0, 5e-324, 65520.0, 1e299, 1e308, math.inf, math.nan),
    *("", "a", "\ud800", "inf", "-inf", "nan", "<b>", [], [[]], {}),
    *("Counts", "CountsTable", "Confusion", "Sweep", "groups", "columns", "classes"),
    *("ConfusionTable", "SweepTable", "Calibration", "CalibrationTable", "bfloat16"),
    *("bool", "int8", "int64", "uint64", "float16", "float32", "float64"),
    *({"float": "nan"}, {"float": "1"}, {"bytes": "61"}, {"tuple": [None]}, {"timedelta": [1]}),
    *({"time": "00:00+01:00"}, {"date": "0001-01-01"}, {"datetime": "0001-01-01T00:00+23:59"}),
]


def changed(value: Any, rng: random.Random) -> Any:
    """The value with one part replaced, dropped or repeated."""
    if isinstance(value, dict | list) and value and rng.random() < 0.93:
        key: Any = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.9:
            value[key] = changed(value[key], rng)
        elif isinstance(value, list) and rng.random() < 0.5:
            value.insert(key, value[key])
        else:
            del value[key]
        return value
    if type(value) in (int, float) and rng.random() < 0.4:
        return value + rng.choice((-1, 1))
    return copy.deepcopy(rng.choice(ODD_VALUES))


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
    elif isinstance(result, ff.Counts | ff.CountsTable | ff.Sweep):
        check_counts(result, document)
    elif not isinstance(result, ff.SweepTable):
        assert math.isclose(sum(row.total for row in rows), sum(document["counts"]))
    assert ff.from_json(result.to_json()) == result
    assert pickle.loads(pickle.dumps(result)) == result
    for shown in (repr(result), str(result), result._repr_html_()):
        assert shown


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", UserWarning)
    atheris.Setup(sys.argv, check, custom_mutator=mutate)
    atheris.Fuzz()
