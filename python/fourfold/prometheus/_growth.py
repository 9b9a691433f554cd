"""Follow a changing set of tallies, and tell how far each cell has grown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from fourfold import Confusion, Counts, Tally
from fourfold._api.tally import lifetime
from fourfold._stats.metrics import CELLS

# A time series, named by its (label, value) pairs.
Series: TypeAlias = tuple[tuple[str, str], ...]

_LISTING_ATTEMPTS = 100


class TallyGrowth:
    """Each event is reported once under its key, however the mapping changes between reads."""

    def __init__(self, tallies: Mapping[Any, Tally[Any]], label: str | None) -> None:
        self._tallies = tallies
        self._label = label
        self._listed: dict[tuple[Series, Tally[Any]], None] = {}
        # Outlives a tally's stay in the mapping, so that one put back is not counted again.
        self._seen: WeakKeyDictionary[Tally[Any], dict[Series, int]] = WeakKeyDictionary()

    def read(self) -> Counter[Series]:
        """The events since the last read, in every series that is current or that has grown."""
        listed = self._list()
        growth: Counter[Series] = Counter()
        for key, tally in self._listed | listed:
            seen = self._seen.setdefault(tally, {})
            now = {key + series: count for series, count in _cells(tally).items()}
            grown = {series: count - seen.get(series, 0) for series, count in now.items()}
            if (key, tally) in listed or any(grown.values()):
                growth.update(grown)
            seen.update(now)
        self._listed = listed
        return growth

    def _list(self) -> dict[tuple[Series, Tally[Any]], None]:
        listed: dict[tuple[Series, Tally[Any]], None] = {}
        for key, tally in _copy(self._tallies).items():
            if not isinstance(tally, Tally):
                raise TypeError(f"tallies[{key!r}] must be a Tally, not {type(tally).__name__}")
            listed[() if self._label is None else ((self._label, _text(key)),), tally] = None
        return listed


def _copy(tallies: Mapping[Any, Tally[Any]]) -> dict[Any, Tally[Any]]:
    # A dict is copied in one step. Another thread may change any other mapping part-way.
    for _ in range(_LISTING_ATTEMPTS - 1):
        try:
            return dict(tallies)
        except (RuntimeError, KeyError):
            continue
    return dict(tallies)


def _cells(tally: Tally[Any]) -> dict[Series, int]:
    result = lifetime(tally)
    if isinstance(result, Counts):
        return {(("cell", cell),): getattr(result, cell) for cell in CELLS}
    if isinstance(result, Confusion):
        label, values, table = "class", result.labels, result.per_class
    else:
        label, values, table = "threshold", result.thresholds.tolist(), result
    return {
        ((label, _text(value)), ("cell", cell)): count
        for cell in CELLS
        for value, count in zip(values, getattr(table, cell).tolist(), strict=True)
    }


def _text(value: object) -> str:
    # One value that is not valid UTF-8 would fail the whole scrape.
    raw = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return raw.decode(errors="backslashreplace")
