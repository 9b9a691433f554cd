"""What every result with a row for each group, class or column can do."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, ClassVar, Generic, NamedTuple, NoReturn, Self, TypeVar

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.public import public
from fourfold._base.types import Array, Floats
from fourfold._results.body import Additive, Body, Places, body_of, made
from fourfold._results.rows import Rows, joined
from fourfold._storage.state import Reader

_Body = TypeVar("_Body", bound=Body)
_Row = TypeVar("_Row")
_Table = TypeVar("_Table", bound="Table[Any, Any]")


class Labelled(Body, Generic[_Body]):
    """A body, and the label of each of its groups."""

    __slots__ = ("body", "rows")

    def __init__(self, rows: Rows, body: _Body) -> None:
        self.rows, self.body = rows, body

    def size(self) -> int:
        return self.body.size() + len(self.rows.labels)

    def total(self) -> float:
        return self.body.total()

    def terms(self) -> Any:
        return self.rows.terms(), type(self.body), self.body.terms()

    @classmethod
    def agreed(cls, first: Any, second: Any) -> Any:
        return first[0].agreed(second[0]), first[1], first[1].agreed(first[2], second[2])

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Places]], groups: int) -> Self:
        rows, places = joined([part.rows for part, _ in parts])
        bodies = [(part.body, each) for (part, _), each in zip(parts, places, strict=True)]
        return cls(rows, parts[0][0].body.summed(bodies, len(rows.labels)))

    def moved(self, rows: Rows, places: Places) -> Labelled[_Body]:
        return Labelled(rows, self.body.summed([(self.body, places)], len(rows.labels)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labelled) and (self.rows, self.body) == (other.rows, other.body)


@public
class Gap(NamedTuple):
    """How far apart a metric lies in a table's rows. `ratio` is the lowest over the highest."""

    lowest: Any
    highest: Any
    difference: float
    ratio: float
    undefined: tuple[Any, ...]


class Table(Additive[Labelled[_Body]], Generic[_Row, _Body]):
    __slots__ = ()
    #: The numbers that a row has, by the names that the command gives them.
    _NUMBERS: ClassVar[tuple[str, ...]]
    _SOURCES: ClassVar[str]

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError(f"a {type(self).__name__} comes from {self._SOURCES}")

    def _row(self, body: _Body) -> _Row:
        """The result that holds a body of one group."""
        raise NotImplementedError

    def _read_body(self, state: Reader, groups: int) -> _Body:
        raise NotImplementedError

    @property
    def labels(self) -> tuple[Any, ...]:
        """The classes, columns or groups, in the order of the arrays."""
        return self._body.rows.labels

    @property
    def names(self) -> tuple[Any, ...]:
        """The names of the keys; none where `by` was one unnamed column."""
        return self._body.rows.names

    @property
    def overall(self) -> _Row:
        """The result of all rows, as the verb gives it without `by`."""
        if (kind := self._body.rows.kind) != "groups":
            raise ValueError(
                f"overall is for groups, and the rows of this table are {kind}, which share their "
                "input rows; use micro to pool them"
            )
        return self._pooled()

    def _pooled(self) -> _Row:
        body = self._body.body
        return self._row(body.summed([(body, np.zeros(len(self), np.int64))], 1))

    def select(
        self, labels: Iterable[Hashable] | None = None, *, exclude: Iterable[Hashable] | None = None
    ) -> Self:
        """The table of these rows in this order, or of all but those in `exclude`."""
        given, rows = exclude if labels is None else labels, self._body.rows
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
        places = np.full(len(self), -1, np.int64)
        places[kept] = np.arange(len(kept))
        chosen = Rows(rows.kind, tuple(rows.labels[at] for at in kept), rows.names)
        return made(type(self), self._body.moved(chosen, places))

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
        body = self._body.body
        rows: Iterator[Any] = (self._row(body.group(at)) for at in range(len(self)))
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
        from fourfold._results import clustered

        return clustered.interval(self, self._body.body, metric, level, draws, seed)

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame: one for each key, or else "label", and then every number."""
        from fourfold._results.label_column import label_column

        names = [str(name) for name in self.names or ["label"]]
        if len({*names, *self._NUMBERS}) < len(names) + len(self._NUMBERS):
            raise ValueError(
                f"the keys {_labels.listed(names)} would share a column with a metric or with each "
                "other; give by= other names"
            )
        keys = dict(zip(names, map(label_column, self._body.rows.keys()), strict=True))
        return keys | {name: np.array(attrgetter(name)(self)) for name in self._NUMBERS}

    def __getitem__(self, label: Hashable) -> _Row:
        held = self._body
        return self._row(held.body.group(held.rows.find(label)))

    def __contains__(self, label: object) -> bool:
        return self._body.rows.position(label) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._body.rows.kind} [{_labels.listed(self.labels)}]>"

    def _headings(self) -> list[str]:
        one = {"classes": "class", "columns": "label", "groups": "group"}[self._body.rows.kind]
        return [str(name) for name in self.names or [one]]

    def _read(self, state: Reader) -> None:
        rows = Rows.read(state)
        self._held = Labelled(rows, self._read_body(state, len(rows.labels)))


def table_of(kind: type[_Table], rows: Rows, body: Body) -> _Table:
    return made(kind, Labelled(rows, body))


def rows_of(table: Table[Any, Any]) -> Rows:
    return body_of(table).rows


def numbers_of(table: Table[Any, Any], metric: str) -> tuple[str, Array]:
    """The metric's own name, and its value in each row."""
    from fourfold._results import checks

    name = checks.name(metric, table._NUMBERS)
    return name, attrgetter(name)(table)
