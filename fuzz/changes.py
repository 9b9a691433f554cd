"""Damages one part of a stored state."""

from __future__ import annotations

import copy
import math
import random
import struct
from typing import Any

ODD_NUMBERS: list[Any] = [
    *(0, 1, 2, -1, 255, 2**31, 2**53 + 1, 2**62, 2**63 - 1, 2**63, 2**64, 10**300, 10**400),
    *(0.5, -0.0, -1.0, 5e-324, 65520.0, 1e299, 1e308, math.inf, -math.inf, math.nan),
]
ODD_VALUES: list[Any] = [
    *(None, True, False, *ODD_NUMBERS),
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
    if isinstance(value, bytes) and len(value) >= 8 and rng.random() < 0.9:
        at, number = 8 * rng.randrange(len(value) // 8), rng.choice(ODD_NUMBERS)
        item = (
            struct.pack("<d", number)
            if type(number) is float
            else (number % 2**64).to_bytes(8, "little")
        )
        return value[:at] + item + value[at + 8 :]
    if type(value) in (int, float) and rng.random() < 0.4:
        return value + rng.choice((-1, 1))
    return copy.deepcopy(rng.choice(ODD_VALUES))
