"""The variance of a metric of scores, from each row's influence: how far that row moves it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats, Integers
from fourfold._stats import delong
from fourfold._stats.clusters import Census

OF_SCORES = ("roc_auc", "average_precision", "log_loss", "brier")
# An error below this share of a metric is rounding, and no spread.
_ROUNDING = 1e-14


class Scored(NamedTuple):
    """Rows with a score, or a loss, from each model. Without `repeats` each counts once."""

    positive: Array
    models: Sequence[Floats]
    repeats: Integers | None
    clusters: Array | None


def estimate(
    name: str, rows: Scored, limits: tuple[float, float], census: Census
) -> tuple[list[float], delong.Estimate | None]:
    """Each model's metric; and the estimate of the first, minus the second if there is one."""
    positive, models, repeats, clusters = rows
    every = len(positive) if repeats is None else int(repeats.sum())
    positives = int(np.count_nonzero(positive) if repeats is None else repeats @ positive)
    sizes = every - positives, positives
    fewest = {"roc_auc": min(sizes), "average_precision": positives}.get(name, every)
    if not fewest:
        return [math.nan] * len(models), None
    if name == "roc_auc":
        placed = _core.placements(positive, list(models), repeats)
        # A negative row's placement counts the pairs that are in the right order.
        (*ordered, of_negatives), (*_, of_positives) = _core.spreads(positive, placed, repeats)
        pairs, ordered = float(2 * sizes[0] * sizes[1]), ordered[: len(models)]
        values, value = [each / pairs for each in ordered], _gap(ordered) / pairs
        if clusters is None:
            variance = delong.variance((of_negatives, of_positives), sizes)
            return values, delong.Estimate(value, variance, fewest, limits)
        gaps, right, wrong = _gap(placed), _gap(ordered), _gap(pairs - np.array(ordered))
        influence = np.where(positive, wrong / sizes[1] - gaps, gaps - right / sizes[0]) / pairs
        divisors = [positive, ~positive]
    else:
        weights = np.ones(len(positive)) if repeats is None else repeats.astype(np.float64)
        is_mean = name != "average_precision"
        with np.errstate(invalid="ignore"):
            found = [
                (_mean if is_mean else _average_precision)(positive, each, weights)
                for each in models
            ]
            values = [float(value) for value, _ in found]
            value, influence = _gap(values), _gap([each for _, each in found])
        divisors = [np.ones_like(positive) if is_mean else positive]
    if not math.isfinite(value):
        return values, None
    counted = influence if repeats is None else influence * repeats
    if clusters is None:
        units, squares = float(fewest), (counted * influence).sum()
    else:
        parts = (part if repeats is None else part * repeats for part in divisors)
        units = census.effective([np.bincount(clusters, part) for part in parts])
        squares = np.square(np.bincount(clusters, counted)).sum()
    if math.sqrt(squares) < _ROUNDING * max(values):
        squares = 0.0
    variance = float(squares) * units / (units - 1) if units > 1 else math.inf
    return values, delong.Estimate(value, variance, round(units), limits, max(units - 1, 1))


def _gap(models: Any) -> Any:
    return models[0] - models[1] if len(models) > 1 else models[0]


def _mean(_: Array, losses: Floats, weights: Floats) -> tuple[float, Floats]:
    mean = np.average(losses, weights=weights)
    return mean, (losses - mean) / weights.sum()


def _average_precision(positive: Array, scores: Floats, weights: Floats) -> tuple[float, Floats]:
    steps = np.unique(-scores, return_inverse=True)[1]
    found, flagged = np.bincount(steps, weights * positive), np.bincount(steps, weights).cumsum()
    precision = found.cumsum() / flagged
    value = (found * precision).sum() / found.sum()
    # A row is among the flagged at its own step and at every later one, and moves their precision.
    lost, gained = (
        (found * part / flagged)[::-1].cumsum()[::-1] for part in (precision, 1 - precision)
    )
    return value, np.where(
        positive, (precision - value + gained)[steps], -lost[steps]
    ) / found.sum()
