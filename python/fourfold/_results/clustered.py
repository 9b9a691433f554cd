"""The interval of a table's overall value or its mean, where its groups are what is independent."""

from typing import Any

import numpy as np

from fourfold._results import checks
from fourfold._results.bins import Bins
from fourfold._results.body import Body
from fourfold._results.cells import Cells
from fourfold._results.curves import FP, TP, Curves
from fourfold._results.matrices import Matrices
from fourfold._stats import intervals
from fourfold._stats.influence import Scored
from fourfold._stats.level import Ends
from fourfold._stats.metrics import AVERAGED, COUNTS, CURVE, MATRIX, RATIOS

_AREAS, _LOSSES = ("roc_auc", "average_precision"), ("log_loss", "brier")
COMPARED = (*COUNTS, *RATIOS, *AVERAGED, *_AREAS, *_LOSSES)
_CHOICES = {
    Cells: (*COUNTS, *RATIOS, *AVERAGED),
    Matrices: MATRIX + AVERAGED,
    Curves: _AREAS + tuple(f"{kind}.{name}" for kind in ("macro", "weighted") for name in CURVE),
    Bins: _LOSSES,
}


def interval(
    table: Any, body: Body, metric: str, level: float, draws: int, seed: int | None
) -> Ends:
    choices = next(names for kind, names in _CHOICES.items() if isinstance(body, kind))
    measure, overall = checks.measure(metric, choices), table.overall
    name, method = measure.metric.name, None if measure.interval == "influence" else "bootstrap"
    asked = checks.question(
        measure, level, method, draws, seed, weighted=isinstance(body.total(), float)
    )
    if isinstance(body, Cells):
        return intervals.of_groups(asked, body.array, are_clusters=True)
    if isinstance(body, Matrices):
        groups, *occupied = body.occupied()
        return intervals.of_classes(asked, tuple(occupied), len(body.classes), groups)
    if isinstance(body, Bins):
        mean = getattr(overall, name)
        sums = body.rows, body.sums(name), body.sums(f"{name}_squared")
        return intervals.of_losses(asked, mean, sums, body.owners, is_multiclass=body.is_multiclass)
    assert isinstance(body, Curves)
    if measure.average is None:
        bounds = None if body.grid is None else getattr(overall, f"{name}_bounds")
        return intervals.of_curves(asked, steps(body, are_clusters=True), bounds)
    lowest, highest = body.bounds(name)
    weights = ~np.isnan(lowest) * (body.totals[:, 1] if measure.average == "weighted" else 1)
    low, high = (intervals.of_mean(asked, each, weights) for each in (lowest, highest))
    return low[0], high[1]


def steps(curves: Curves, *, are_clusters: bool = False) -> Scored:
    """Turns each step of each curve into a row that stands for the rows of that step."""
    starts, groups = curves.starts, np.arange(len(curves.totals))
    # Each curve gets a last step, for the rows below a grid.
    owners = np.insert(np.repeat(groups, np.diff(starts)), starts[1:], groups)
    order = np.arange(starts[-1])[::-1]
    if len(groups) > 1:
        order = np.unique(np.resize(curves.thresholds, starts[-1]), return_inverse=True)[1]
    ranks = np.insert(order, starts[1:], -1)
    reached = np.insert([curves.cell(FP), curves.cell(TP)], starts[1:], curves.totals.T, axis=1)
    rows = np.where(np.diff(owners, prepend=-1), reached, np.diff(reached, prepend=0))
    truth, at = np.nonzero(rows)
    clusters = owners[at] if are_clusters else None
    return Scored(truth > 0, [ranks[at].astype(np.float64)], rows[truth, at], clusters)
