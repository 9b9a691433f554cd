"""Counts rows by their scores: `sweep`."""

from collections.abc import Hashable, Iterable
from typing import Any

from fourfold import _core, _dense, _rules, _thresholds
from fourfold._curve import FP, TP, Curve
from fourfold._request import Request
from fourfold._sweep import Sweep
from fourfold._types import Floats, FourArrays, Missing, Rows
from fourfold._warnings import warn


def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    sample_weight: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
) -> Sweep:
    """Count at every threshold: each distinct score, or each point of the grid `thresholds`.

    `thresholds=101` is the grid 0, 0.01, ... 1. A grid needs no sort, and its memory does not grow
    with the rows. The other options are those of `count`.

    >>> import fourfold as ff
    >>> s = ff.sweep([1, 1, 0, 1, 0], [0.9, 0.8, 0.6, 0.4, 0.1])
    >>> s.best("recall", at_least={"precision": 0.9})
    OperatingPoint(threshold=0.8, counts=Counts(tp=2, fp=0, fn=1, tn=2))
    """
    return sweep_and_negative(
        y_true,
        y_score,
        pos_label=pos_label,
        thresholds=thresholds,
        sample_weight=sample_weight,
        ignore_label=ignore_label,
        missing=missing,
    )[0]


def sweep_and_negative(
    y_true: object,
    y_score: object,
    *,
    thresholds: object = None,
    sample_weight: object = None,
    **options: Any,
) -> tuple[Sweep, Hashable]:
    """`sweep`, and the negative label that it met."""
    rules = _rules.checked(**options)
    request = Request(y_true, y_score, "score", rules, sample_weight, names=("y_true", "y_score"))
    if thresholds is not None:
        grid = _thresholds.grid(thresholds)
        cells, negative = grid_cells(request, grid)
        return on_grid(grid, cells), negative
    ranking, negative = request.run_two_classes(_core.rank)
    warn_if_rounded("y_score", request, ranking.score_range() or (0,))
    return Sweep._of(Curve(ranking.totals(), request.score_type, ranking), exact=True), negative


def warn_if_rounded(argument: str, request: Request, extremes: Iterable[float]) -> None:
    if max(map(abs, extremes)) >= _dense.LARGE_INTEGER and request.has_large_integer_scores():
        warn(
            f"{argument} has integers past 2**53, which compare as float64, so near neighbours "
            "tie; subtract the lowest score, or rank them first",
            RuntimeWarning,
        )


def grid_cells(request: Request, grid: Floats) -> tuple[FourArrays, Hashable]:
    """The cells at each point of the grid, and last with every row flagged."""
    return request.run_two_classes(_core.count_on_grid, _core.rounded(grid, request.score_type))


def on_grid(grid: Floats, cells: FourArrays) -> Sweep:
    totals = cells[FP][-1].item(), cells[TP][-1].item()
    curve = Curve.stored(grid, {cell: values[:-1] for cell, values in enumerate(cells)}, totals)
    return Sweep._of(curve, exact=False)
