"""What every result with a row for each group, class or column can do."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.public import public
from fourfold._base.types import Array, Floats, Labels
from fourfold._counted import keys as _keys
from fourfold._counted.groups import Groups
from fourfold._counted.sums import picked, pooled
from fourfold._results import checks
from fourfold._results.label_column import label_column
from fourfold._results.result import Result, view
from fourfold._stats.intervals import Question

_Row = TypeVar("_Row")


@public
class Gap(NamedTuple):
    """How far apart a metric lies in a table's rows. `ratio` is the lowest over the highest."""

    lowest: Any
    highest: Any
    difference: float
    ratio: float
    undefined: Labels


class Table(Result, Generic[_Row]):
    __slots__ = ()
    _HAS_GROUPS = True
    #: The numbers that a row has, and those that have an interval with the groups as clusters.
    _NUMBERS: ClassVar[tuple[str, ...]]
    _CLUSTERED: ClassVar[tuple[str, ...]]

    @property
    def _groups(self) -> Groups:
        groups: Groups = self._counted.groups
        return groups

    def _row(self, position: int) -> _Row:
        row: _Row = view(picked(self._counted, [position], None))
        return row

    def _rows(self) -> Array:
        """Each group's number of rows, or their weight."""
        groups, _, _, counts = self._counted.cells.occupied()
        totals = np.zeros(len(self), counts.dtype)
        np.add.at(totals, groups, counts)
        return totals

    def _clustered_interval(self, asked: Question) -> tuple[float, float]:
        raise NotImplementedError

    @property
    def labels(self) -> Labels:
        """The classes, columns or groups, in the order of the arrays."""
        return self._groups.labels

    @property
    def names(self) -> Labels:
        """The names of the keys; none where `by` was one unnamed column."""
        return self._groups.names

    @property
    def overall(self) -> _Row:
        """The result of all rows, as if they were counted without `by`."""
        if self._groups.kind != "groups" and self.names:
            classes: _Row = self.rollup()
            return classes
        self._require_groups("overall")
        return self._pooled()

    def _require_groups(self, member: str) -> None:
        if (kind := self._groups.kind) != "groups":
            raise ValueError(
                f"{member} is for groups, and the rows of this table are {kind}, which share their "
                "input rows; use micro to pool them"
            )

    def _pooled(self) -> _Row:
        overall: _Row = view(pooled(self._counted, np.zeros(len(self), np.int64), None))
        return overall

    def rollup(self, *names: Hashable) -> Any:
        """The table by just these keys, in this order, with the rows added up over the others.

        Without names it is `overall`. Classes and columns are never added up.

        >>> import fourfold as ff
        >>> table = ff.count([1, 1, 0], [1, 0, 0], by={"shop": list("aab"), "day": [1, 2, 2]})
        >>> table.rollup("shop").total
        array([2, 1])
        """
        return view(_keys.rolled_up(self._counted, names))

    def where(self, /, **keys: object) -> Any:
        """The rows whose keys have these values, without those keys. A list keeps its key.

        With no key left, it is the result of those rows, and no table.

        >>> import fourfold as ff
        >>> table = ff.count([1, 1, 0], [1, 0, 0], by={"shop": list("aab"), "day": [1, 2, 2]})
        >>> table.where(shop="a").labels, table.where(shop="a", day=2)
        ((1, 2), Counts(tp=0, fp=0, fn=1, tn=0))
        """
        return view(_keys.matching(self._counted, keys))

    def select(
        self, labels: Iterable[Hashable] | None = None, *, exclude: Iterable[Hashable] | None = None
    ) -> Self:
        """The table of these rows in this order, or of all but those in `exclude`."""
        given, rows = exclude if labels is None else labels, self._groups
        if (labels is None) == (exclude is None) or isinstance(given, str | bytes):
            raise TypeError("select takes a list of labels, or exclude= a list of labels")
        wanted = list(() if given is None else given)
        is_mask = wanted and all(isinstance(each, bool | np.bool_) for each in wanted)
        if is_mask and not any(isinstance(label, bool) for label in rows.labels):
            raise TypeError(
                "select takes labels, not a mask; pass itertools.compress(table.labels, mask)"
            )
        kept = list(dict.fromkeys(map(rows.find, wanted)))
        if labels is None:
            kept = np.delete(np.arange(len(self)), kept).tolist()
        chosen = rows.with_labels([rows.labels[at] for at in kept])
        return self._of(picked(self._counted, kept, chosen))

    def gap(self, metric: str) -> Gap:
        """The rows with the lowest and the highest value of a metric, and how far apart they are.

        Rows whose value is `nan` are left out, and named in `undefined`. With fewer than two left,
        the gap is `nan`.
        """
        _, values = numbers_of(self, metric)
        undefined = tuple(self.labels[at] for at in np.flatnonzero(np.isnan(values)))
        if len(values) - len(undefined) < 2:
            return Gap(None, None, math.nan, math.nan, undefined)
        ends = np.nanargmin(values), np.nanargmax(values)
        low, high = values[list(ends)].astype(np.float64)
        with np.errstate(all="ignore"):
            spread = float(high - low), float(low / high)
        return Gap(self.labels[ends[0]], self.labels[ends[1]], *spread, undefined)

    def interval(self, metric: str, **options: Any) -> tuple[Floats, Floats]:
        """The low and the high end of each row's confidence interval, with its result's options."""
        rows: Iterator[Any] = map(self._row, range(len(self)))
        ends = np.array([row.interval(metric, **options) for row in rows], np.float64)
        low, high = ends.reshape(-1, 2).T
        return low.copy(), high.copy()

    def clustered_interval(
        self, metric: str, *, level: float = 0.95, draws: int = 10_000, seed: int | None = 0
    ) -> tuple[float, float]:
        """A confidence interval of the overall value, where the groups are what is independent.

        Args:
            metric: Such as "recall", "macro.f1", "roc_auc" or "log_loss". In a table of
                counts or of sweeps, an average such as "macro.dice" is the mean over the groups.
            level: The share of samples in which the interval should hold the truth.
            draws: How often the groups are drawn, for a metric of counts.
            seed: Of those draws; `None` gives new ones each time.
        """
        measure, weighted = checks.measure(metric, self._CLUSTERED), self._counted.cells.is_weighted
        self._require_groups("clustered_interval")
        method = None if measure.interval == "influence" else "bootstrap"
        asked = checks.question(measure, level, method, draws, seed, weighted=weighted)
        return self._clustered_interval(asked)

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame: one for each key, or else "label", and then every number."""
        names = [str(name) for name in self.names or ["label"]]
        if len({*names, *self._NUMBERS}) < len(names) + len(self._NUMBERS):
            raise ValueError(
                f"the keys {_labels.listed(names)} would share a column with a metric or with each "
                "other; give by= other names"
            )
        keys = dict(zip(names, map(label_column, self._groups.keys()), strict=True))
        return keys | {name: np.array(attrgetter(name)(self)) for name in self._NUMBERS}

    def __getitem__(self, label: Hashable) -> _Row:
        return self._row(self._groups.find(label))

    def __contains__(self, label: object) -> bool:
        return self._groups.position(label) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._groups.kind} [{_labels.listed(self.labels)}]>"

    def _headings(self) -> list[str]:
        one = {"classes": "class", "columns": "label", "groups": "group"}[self._groups.kind]
        return [str(name) for name in self.names or [one]]


def numbers_of(table: Table[Any], metric: str) -> tuple[str, Array]:
    """The metric's own name, and its value in each row."""
    name = checks.name(metric, table._NUMBERS)
    return name, attrgetter(name)(table)
