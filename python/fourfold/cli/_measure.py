"""Hand the checked rows to the library, and get its results for the file and for each group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fourfold as ff
from fourfold.cli._checks import Checked
from fourfold.cli._scan import Scan


@dataclass(frozen=True)
class Results:
    """What is known of some rows. Which results exist depends on the options and the labels."""

    rows: int
    counts: ff.Counts | None = None
    confusion: ff.Confusion | None = None
    sweep: ff.Sweep | None = None


def measure(
    scan: Scan, checked: Checked, threshold: float | None
) -> tuple[Results, dict[str, Results]]:
    """The results for all rows, and for each group by its name."""
    names = checked.groups.names if checked.groups else []
    parts = dict(_parts(checked, np.arange(len(checked.kept))))
    if "score" in checked.combinations.forms:
        results = {
            group: Results(
                rows=int(checked.combinations.rows[parts[group]].sum()),
                counts=None if threshold is None else sweep.at(threshold),
                sweep=sweep,
            )
            for group, sweep in _sweeps(scan, checked).items()
        }
    else:
        results = {group: _count(checked, members) for group, members in parts.items()}
    return results[None], {name: results[group] for group, name in enumerate(names)}


def _parts(
    checked: Checked, combinations: NDArray[np.integer[Any]]
) -> Iterator[tuple[int | None, NDArray[np.intp]]]:
    """The places in `combinations` of all that are kept (None), then those of each group."""
    kept = np.flatnonzero(checked.kept[combinations])
    yield None, kept
    if checked.groups is not None and len(kept):
        groups = checked.groups.indexes[0][combinations[kept]]
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order])) + 1
        for members in np.split(order, starts):
            yield int(groups[members[0]]), kept[members]


def _is_positive(checked: Checked) -> NDArray[np.bool_]:
    return np.array([name == checked.positive for name in checked.classes.names])


def _count(checked: Checked, members: NDArray[np.intp]) -> Results:
    found = checked.combinations
    rows = found.rows[members]
    weights = rows if found.weights is None else found.weights[members]
    truth, predicted = (indexes[members] for indexes in checked.classes.indexes)
    if checked.positive is not None:
        positive = _is_positive(checked)
        counts = ff.count(positive[truth], positive[predicted], sample_weight=weights)
        counts = counts._as_observations() if found.weights is None else counts
        return Results(int(rows.sum()), counts=counts)
    names = np.array(checked.classes.names, dtype=object)
    labels = names[np.union1d(truth, predicted)].tolist()
    confusion = ff.confusion(names[truth], names[predicted], labels=labels, sample_weight=weights)
    confusion = confusion._as_observations() if found.weights is None else confusion
    return Results(int(rows.sum()), confusion=confusion)


def _sweeps(scan: Scan, checked: Checked) -> dict[int | None, ff.Sweep]:
    positive = _is_positive(checked)[checked.classes.indexes[0]]
    sums: dict[int | None, _SweepSum] = {}
    for batch in scan.score_batches(int(checked.combinations.rows.sum())):
        for group, members in _parts(checked, batch.combinations):
            sweep = ff.sweep(
                positive[batch.combinations[members]],
                batch.scores[members],
                sample_weight=None if batch.weights is None else batch.weights[members],
            )
            sums.setdefault(group, _SweepSum()).add(sweep)
    return {group: running.total() for group, running in sums.items()}


class _SweepSum:
    """Adds sweeps of like size, as a merge sort does: adding each to one total is quadratic."""

    def __init__(self) -> None:
        self._by_level: dict[int, ff.Sweep] = {}

    def add(self, sweep: ff.Sweep) -> None:
        level = 0
        while level in self._by_level:
            sweep = self._by_level.pop(level) + sweep
            level += 1
        self._by_level[level] = sweep

    def total(self) -> ff.Sweep:
        first, *others = (self._by_level[level] for level in sorted(self._by_level))
        return sum(others, first)
