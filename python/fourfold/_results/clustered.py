"""The interval of a table's overall value, where its groups are clusters."""

from __future__ import annotations

import math

import numpy as np

from fourfold._results import checks
from fourfold._results.bins import Bins
from fourfold._results.body import Body
from fourfold._results.cells import Cells
from fourfold._results.curves import FP, TP, Curves
from fourfold._results.matrices import Matrices
from fourfold._stats import influence, units
from fourfold._stats.averages import AVERAGED
from fourfold._stats.clusters import Census
from fourfold._stats.delong import Estimate
from fourfold._stats.intervals import UNDEFINED
from fourfold._stats.level import holding
from fourfold._stats.metrics import COUNTS, METRICS, RATIOS

COMPARED = (*COUNTS, *RATIOS, *AVERAGED, *influence.OF_SCORES)


def checked(
    metric: str, numbers: tuple[str, ...], level: float, draws: int, seed: int | None
) -> str:
    choices = tuple(name for name in numbers if name in COMPARED)
    name = checks.name(metric, choices)
    checks.draws(draws, seed, None if name in influence.OF_SCORES else checks.level(level))
    return name


def interval(
    body: Body, name: str, value: float, level: float, draws: int, seed: int | None
) -> tuple[float, float]:
    level, limits, census = checks.level(level), METRICS[name.split(".")[-1]].limits, Census()
    checks.observed(weighted=isinstance(body.total(), float))
    if not math.isfinite(value):
        return UNDEFINED
    evidence: units.Drawn | Estimate | None
    if isinstance(body, Curves):
        evidence = influence.estimate(name, _steps(body), limits, census)[1]
    elif isinstance(body, Bins):
        means = [body.losses(name) / body.rows]
        rows = influence.Scored(body.rows > 0, means, body.rows, body.owners)
        evidence = influence.estimate(name, rows, limits, census)[1]
    else:
        evidence = units.resampled([_model(body, name)], census, limits, draws, seed)
    census.warn()
    return UNDEFINED if evidence is None else holding(value, evidence.interval(level), limits)


def _model(body: Body, name: str) -> units.Model:
    if isinstance(body, Matrices):
        groups, truth, predicted, rows = body.occupied()
        return units.Model(name, groups, (truth, predicted, rows), of_classes=True)
    assert isinstance(body, Cells)
    groups, cell = np.nonzero(body.array)
    return units.Model(
        name, groups, (cell // 2, cell % 2, body.array[groups, cell]), of_classes=False
    )


def _steps(curves: Curves) -> influence.Scored:
    """Each step of each curve, as a row that stands for the rows of that step."""
    starts, groups = curves.starts, np.arange(len(curves.totals))
    # Each curve gets a last step, for the rows below a grid.
    owners = np.insert(np.repeat(groups, np.diff(starts)), starts[1:], groups)
    thresholds = np.resize(curves.thresholds.astype(np.float64), starts[-1])
    ranks = np.insert(np.unique(thresholds, return_inverse=True)[1], starts[1:], -1)
    reached = np.insert([curves.cell(FP), curves.cell(TP)], starts[1:], curves.totals.T, axis=1)
    steps = np.where(np.diff(owners, prepend=-1), reached, np.diff(reached, prepend=0))
    truth, at = np.nonzero(steps)
    return influence.Scored(truth > 0, [ranks[at].astype(np.float64)], steps[truth, at], owners[at])
