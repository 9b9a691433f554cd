"""Evaluates a metric's formula on numbers, or on arrays of any shape. 0/0 is nan, and x/0 inf."""

import math

import numpy as np

from fourfold import _core
from fourfold._base.types import Floats, FourArrays, FourCells
from fourfold._stats.metrics import Metric, Numbers, Pool

_FLOAT = np.dtype(np.float64)
WHOLE = np.dtype(np.int64)


def of_numbers(metric: Metric, cells: FourCells) -> float:
    if metric.multiplies and type(cells[0]) is float:
        cells = _as_whole_numbers(cells)
    numerator, denominator = metric.formula(*cells)
    try:
        value: float = numerator / denominator
    except (ZeroDivisionError, OverflowError):
        return math.inf if numerator else math.nan
    return math.copysign(math.sqrt(abs(value)), value) if metric.is_squared else value


def _as_whole_numbers(cells: FourCells) -> FourCells:
    """Gives the same proportions in Python's ints, whose products are exact."""
    fractions = [cell.as_integer_ratio() for cell in cells]
    scale = max(denominator for _, denominator in fractions)
    tn, fp, fn, tp = (numerator * (scale // denominator) for numerator, denominator in fractions)
    return tn, fp, fn, tp


def of_arrays(metric: Metric, cells: FourArrays) -> Floats:
    if metric.kind == "count":
        return np.asarray(metric.formula(*cells)[0], _FLOAT)
    if metric.terms and type(cells) is np.ndarray and cells.ndim == 2 and cells.dtype == WHOLE:
        return _core.ratios(cells, metric.terms)
    # Whole cells become floats, where no sum or product of theirs overflows.
    with np.errstate(all="ignore"):
        scaled = _rescaled(cells) if metric.multiplies else _floats(cells)
        return _divided(metric, *metric.formula(*scaled))


def of_classes(metric: Metric, cells: FourArrays, pool: Pool) -> Floats:
    """Evaluates a metric of a whole matrix from each class's cells."""
    assert metric.of_classes is not None
    with np.errstate(all="ignore"):
        return _divided(metric, *metric.of_classes(*_rescaled(cells, together=True), pool=pool))


def _floats(cells: FourArrays) -> list[Floats]:
    return [np.asarray(cell, _FLOAT) for cell in cells]


def _rescaled(cells: FourArrays, *, together: bool = False) -> list[Floats]:
    """Scales float cells by a power of two, which is exact. int64 cells are small enough."""
    if cells[3].dtype.kind != "f":
        return _floats(cells)
    total = np.abs(cells[0] + cells[1] + cells[2] + cells[3])
    if together:
        total = total.max(axis=-1, keepdims=True, initial=0)
    # Tiny cells keep the most room when the total's fourth power is just short of overflow.
    power = 200 - np.frexp(total)[1]
    return [np.ldexp(cell, power) for cell in cells]


def _divided(metric: Metric, numerator: Numbers, denominator: Numbers) -> Floats:
    quotient: Floats = numerator / denominator
    if metric.is_squared:
        quotient = np.copysign(np.sqrt(np.minimum(np.abs(quotient), 1)), quotient)
    return quotient
