"""Hand the checked entries to the library, and get its results for the file and for each group."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import fourfold as ff
from fourfold._results.curves import FP, TP, Curve
from fourfold.cli._checks import Checked
from fourfold.cli._scan import Batch


@dataclass(frozen=True)
class Results:
    """What is known of some rows. Which results exist depends on the options and the labels."""

    rows: int
    counts: ff.Counts | None = None
    confusion: ff.Confusion | None = None
    sweep: ff.Sweep | None = None


_WHOLE_FILE = -1


def measure(checked: Checked, threshold: float | None) -> tuple[Results, dict[str | None, Results]]:
    """The results for all rows, and for each group by its name. None is for rows without a key."""
    rows: Counter[int] = Counter()
    parts = defaultdict(list)
    for batch in checked.batches:
        for group, part in _groups(batch):
            rows[group] += int(part["frequency"].sum())
            parts[group].append(_result(part, checked.classes if group == _WHOLE_FILE else None))
    whole, *groups = (
        _results(rows[group], sum(parts[group][1:], parts[group][0]), threshold)
        for group in sorted(parts)
    )
    return whole, dict(zip([*checked.groups, None], groups, strict=False))


def _groups(batch: Batch) -> Iterator[tuple[int, Batch]]:
    yield _WHOLE_FILE, batch
    if (keys := batch.get("by")) is not None:
        order = np.argsort(keys, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            yield int(keys[members[0]]), {role: column[members] for role, column in batch.items()}


def _result(batch: Batch, labels: list[str] | None) -> Any:
    truth, weights = batch["true"], batch.get("weight", batch["frequency"])
    result: ff.Counts | ff.Confusion
    if "score" in batch:
        sweep = ff.sweep(truth, batch["score"], sample_weight=weights)
        return sweep if "weight" in batch else _as_observations(sweep)
    if truth.dtype == np.bool_:
        result = ff.count(truth, batch["pred"], sample_weight=weights)
    else:
        result = ff.confusion(truth, batch["pred"], labels=labels, sample_weight=weights)
    return result if "weight" in batch else result._as_observations()


def _as_observations(sweep: ff.Sweep) -> ff.Sweep:
    """For weights that were themselves counts of rows."""
    cells = {TP: sweep.tp.astype(np.int64), FP: sweep.fp.astype(np.int64)}
    totals = int(sweep._negatives), int(sweep._positives)
    return ff.Sweep._of(Curve.stored(sweep.thresholds, cells, totals), exact=True)


def _results(rows: int, result: Any, threshold: float | None) -> Results:
    if isinstance(result, ff.Sweep):
        return Results(rows, None if threshold is None else result.at(threshold), sweep=result)
    return Results(rows, result) if isinstance(result, ff.Counts) else Results(rows, None, result)
