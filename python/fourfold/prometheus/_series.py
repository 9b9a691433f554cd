"""Turns one result into time series."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import TypeAlias

import fourfold as ff
from fourfold._results.calibration import Bins
from fourfold._results.result import counted_of

CELLS = "tp", "fp", "fn", "tn"

_Single: TypeAlias = ff.Counts | ff.Confusion | ff.Sweep | ff.Calibration
_Table: TypeAlias = ff.CountsTable | ff.ConfusionTable | ff.SweepTable | ff.CalibrationTable
Result: TypeAlias = _Single | _Table
Labels: TypeAlias = tuple[tuple[str, str], ...]
#: A series is the end of a counter's name, and its (label, value) pairs.
Series: TypeAlias = tuple[str, Labels]
Values: TypeAlias = "Counter[Series]"

HELP = {
    "events": "Events in each cell of the confusion matrix, or in each bin.",
    "predicted": "The sum of the probabilities in each bin.",
    "observed": "Events in each bin that were positive, or predicted rightly.",
    "log_loss": "The sum of the finite log losses.",
    "brier": "The sum of the squared errors.",
    "impossible": "Events whose truth was given the probability 0, an infinite log loss.",
}
#: For each counter, this one counts what relabels have taken back from it.
_RETRACTED = {name: f"{name}_retracted".removeprefix("events_") for name in HELP}
HELP |= {back: f"What relabels took back from {name}_total." for name, back in _RETRACTED.items()}


def label_names(result: Result) -> list[str]:
    """Names the Prometheus labels that tell a table's rows apart."""
    if (rows := counted_of(result).groups) is None:
        return []
    return [str(name) for name in rows.names] or ["class" if rows.kind == "classes" else "column"]


def key_names(result: Result) -> Sequence[object]:
    """Gives those of the `label_names` that the user chose with a tally's `by`."""
    rows = counted_of(result).groups
    return () if rows is None else rows.names if rows.kind == "groups" else rows.names[:-1]


def values(events: Result, retracted: Result, keeps_time: bool) -> Values:
    """A relabelled event stays in its old cell's counter, so that the counter never falls.

    A tally that keeps time has its retracted series from the start, so that no rise is missed.
    """
    found, back = _values(events), _values(retracted)
    found.update(back)
    if keeps_time or any(back.values()):
        found.update({(_RETRACTED[name], labels): n for (name, labels), n in back.items()})
    return found


def _values(result: Result) -> Values:
    """Gives the value of each series. Keys that read the same as text share their series."""
    if not isinstance(result, _Table):
        return Counter(dict(_of_one(result)))
    found: Values = Counter()
    names = label_names(result)
    for label in result.labels:
        keys = (label,) if len(names) == 1 else label
        own = tuple(zip(names, ("" if key is None else text(key) for key in keys), strict=True))
        row = _of_one(result[label])
        found.update({(counter, own + labels): value for (counter, labels), value in row})
    return found


def _of_one(result: _Single) -> Iterator[tuple[Series, float]]:
    if isinstance(result, ff.Calibration):
        yield from _of_bins(Bins.of(counted_of(result)), result.edges.tolist())
    elif isinstance(result, ff.Counts):
        yield from ((("events", (("cell", cell),)), getattr(result, cell)) for cell in CELLS)
    elif isinstance(result, ff.Confusion):
        yield from _of_rows(result.per_class, "class", result.labels)
    else:
        yield from _of_rows(result, "threshold", result.thresholds.tolist())


def _of_rows(table: Result, label: str, rows: Sequence[Hashable]) -> Iterator[tuple[Series, float]]:
    texts = list(map(text, rows))
    for cell in CELLS:
        for row, count in zip(texts, getattr(table, cell).tolist(), strict=True):
            yield ("events", ((label, row), ("cell", cell))), count


def _of_bins(bins: Bins, edges: list[float]) -> Iterator[tuple[Series, float]]:
    for counter in "events", "predicted", "observed":
        sums = bins.dense(bins.rows if counter == "events" else bins.sums(counter), 0)[0]
        for edge, value in zip(edges[1:], sums.tolist(), strict=True):
            yield (counter, (("bin", text(edge)),)), value
    for counter in "log_loss", "brier", "impossible":
        yield (counter, ()), float(bins.sums(counter).sum())


def text(value: Hashable) -> str:
    # One value that is not valid UTF-8 would fail the whole scrape.
    raw = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return raw.decode(errors="backslashreplace")
