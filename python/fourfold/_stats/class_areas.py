"""The difference between two models in an average of the areas under each class's curve."""

import math

import numpy as np

from fourfold import _core
from fourfold._base.arrays import distinct
from fourfold._base.types import Array, Floats, Integers
from fourfold._stats import influence
from fourfold._stats.metrics import SIGNED, Measure


def estimate(
    measure: Measure, rows: influence.Scored
) -> tuple[list[float], influence.Estimate | None]:
    """The truth and each model's scores have a row for each class, and a column for each row.

    A row moves every class's area, so its influences are added up before they are squared.
    """
    positive, models, repeats, clusters = rows
    name, times = measure.metric.name, np.ones(positive.shape[1]) if repeats is None else repeats
    classes, length = positive.shape
    if measure.average == "micro":
        positive, models = positive.reshape(1, -1), [each.reshape(1, -1) for each in models]
    copies = None if repeats is None else np.tile(repeats, classes // len(positive))
    sizes = np.array([each.sum() if copies is None else copies @ each for each in positive])
    every = times.sum() * (classes // len(positive))
    kept = np.flatnonzero((sizes > 0) & ((sizes < every) | (name != "roc_auc")))
    if not len(kept):
        return [math.nan] * 2, None
    shares = sizes[kept] if measure.average == "weighted" else np.ones(len(kept))
    shares, sizes = shares / shares.sum(), sizes[kept]

    areas, moves = np.empty((len(kept), 2)), np.zeros(positive.shape[1])
    for at, label in enumerate(kept):
        own, scores = positive[label], [np.ascontiguousarray(each[label]) for each in models]
        areas[at], moved = _of_class(name, own, scores, copies)
        # The n positive rows of a class show only (n - 1) / n of their variance.
        moves += shares[at] * moved * np.where(own, math.sqrt(sizes[at] / max(sizes[at] - 1, 1)), 1)
    values, gaps = shares @ areas, areas[:, 0] - areas[:, 1]
    value, parts = float(shares @ gaps), np.zeros(positive.shape[1])
    for at, label in enumerate(kept):
        parts[positive[label]] = shares[at] / sizes[at]
        # One row shows no spread of its own, so its class is held against the others. A weighted
        # mean also moves with the sizes of the classes.
        if sizes[at] == 1 or measure.average == "weighted":
            moves[positive[label]] += (gaps[at] - value) * shares[at] / sizes[at]

    moves, parts = (each.reshape(-1, length).sum(axis=0) for each in (moves, parts))
    effective = parts / (times @ parts**2)
    variance, units = influence.spread(moves, repeats, clusters, [effective], values.max())
    if variance:
        # The sample may lack a row on which the models differ widely, so one is allowed for.
        variance += float(values @ (1 - values)) * float(np.max(shares / sizes)) ** 2
    if name != "roc_auc":
        # Averaging does not shrink the bias of small classes, so the interval reaches over it.
        a, b = (
            shares @ [_bias(positive[label], each[label], copies, mean) for label in kept]
            for each, mean in zip(models, values, strict=True)
        )
        variance = variance and (math.sqrt(variance) + abs(a - b) / 2) ** 2
    found = influence.Estimate(value, variance, round(units), SIGNED, max(units - 1, 1))
    return values.tolist(), found


def _of_class(
    name: str, positive: Array, models: list[Floats], repeats: Integers | None
) -> tuple[Array, Floats]:
    """Gives each model's area, and each row's influence on the first minus the second."""
    times = np.ones(len(positive)) if repeats is None else repeats.astype(np.float64)
    if name != "roc_auc":
        a, b = (influence.of_model(False, positive, each, times) for each in models)
        return np.array([a[0], b[0]]), a[1] - b[1]
    # A placement is twice the rows of the other class that score higher, and once those that tie.
    placed, positives = _core.placements(positive, models, repeats), times @ positive
    negatives, gaps = times.sum() - positives, placed[0] - placed[1]
    areas = placed @ (times * ~positive) / (2 * positives * negatives)
    gap = areas[0] - areas[1]
    of_positives, of_negatives = -gaps / (2 * negatives), gaps / (2 * positives)
    return areas, np.where(
        positive, (of_positives - gap) / positives, (of_negatives - gap) / negatives
    )


def _bias(positive: Array, scores: Floats, repeats: Integers | None, usual: float) -> float:
    """Estimates how much an average precision gains, because each positive row counts itself.

    Where few other rows are flagged, their precision is taken to be near the `usual` one.
    """
    steps = distinct(-scores[positive])
    among, times = np.searchsorted(steps, -scores), 1 if repeats is None else repeats
    found, rows = (
        np.bincount(among, times * each)[: len(steps)] for each in (positive, among >= 0)
    )
    flagged = rows.cumsum()
    of_others = (found.cumsum() - 1 + usual) / flagged
    return float(found @ ((1 - of_others) / flagged) / found.sum())
