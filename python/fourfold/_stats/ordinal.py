"""Cohen's weighted kappa, in which a mistake costs a power of the distance between two classes."""

from collections.abc import Sequence

import numpy as np

from fourfold._base.arrays import distinct
from fourfold._base.types import Array, Floats
from fourfold._stats.metrics import Metric, Numbers


def costs(metric: Metric, truth: Array, predicted: Array) -> Floats:
    """Gives the cost of a row in each cell, from the positions of the cell's two classes."""
    return np.abs(truth.astype(np.float64) - predicted) ** metric.power


def cost_by_chance(metric: Metric, positions: Array, truth: Floats, predicted: Floats) -> Numbers:
    """Gives the mean cost of a row if truth and prediction were independent.

    The last axis has each class's rising position, and its shares of the true and predicted rows.
    """
    if metric.power == 1:
        # A distance is the number of cuts between two classes, so each cut is summed on its own.
        below = [each[..., :-1].cumsum(axis=-1) for each in (truth, predicted)]
        above = [each[..., :0:-1].cumsum(axis=-1)[..., ::-1] for each in (truth, predicted)]
        return (np.diff(positions) * (below[0] * above[1] + below[1] * above[0])).sum(axis=-1)
    # The mean square of a difference is the two variances and the square of the means' gap.
    first, second = ((each * positions).sum(axis=-1, keepdims=True) for each in (truth, predicted))
    spread = truth * (positions - first) ** 2 + predicted * (positions - second) ** 2
    return spread.sum(axis=-1) + (first - second)[..., 0] ** 2


def kappas(
    metric: Metric, occupied: Sequence[Array], groups: int, classes: int, *, is_listed: bool
) -> Floats:
    """Gives each group's kappa, from the group, truth, prediction and count of each occupied cell.

    Unless the classes are listed, those of a group are the ones that occur in it.
    """
    owners, truth, predicted, counts = occupied
    keys, sides = np.unique(owners * classes + [truth, predicted], return_inverse=True)
    sides, sizes = sides.reshape(2, -1), np.bincount(keys // classes, minlength=groups)
    positions, starts = (
        keys % classes if is_listed else np.arange(len(keys)),
        sizes.cumsum() - sizes,
    )
    chance = np.zeros(groups)
    with np.errstate(all="ignore"):
        shares = counts / np.bincount(owners, counts, groups)[owners]
        margins = [np.bincount(side, shares, len(keys)) for side in sides]
        # Groups with equally many classes make one array, so that no array needs padding.
        for size in distinct(sizes[sizes > 1]):
            alike = np.flatnonzero(sizes == size)
            at = starts[alike, np.newaxis] + np.arange(size)
            own = positions[at] - positions[at[:, :1]]
            chance[alike] = cost_by_chance(metric, own, margins[0][at], margins[1][at])
        return 1 - np.bincount(owners, shares * costs(metric, *positions[sides]), groups) / chance
