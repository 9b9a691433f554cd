"""Reads two models' predictions of one truth, and keeps the rows that count for both."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold._inputs import faults as _faults
from fourfold._inputs.request import Request, check_labels, declared
from fourfold._inputs.spec import Spec

_CODES = Spec("confusion").core


class Paired(NamedTuple):
    """Classes, groups and clusters are codes. `None` is an option left out."""

    truth: Array
    a: Array
    b: Array
    repeats: Array | None
    groups: Array | None
    clusters: Array | None
    #: With `axis=0` an entry is one label of one row, and these are its row and its column.
    positions: Array | None = None

    def picked(self, rows: Any) -> Paired:
        return Paired._make(None if column is None else column[rows] for column in self)

    def joint_cells(self) -> Paired:
        """Keeps each distinct row once, with how often it occurs."""
        given = tuple(key for key in (self.groups, self.clusters, self.b) if key is not None)
        names = tuple(range(len(given)))
        counted = _CODES.count((self.truth, self.a, None, self.repeats, given), names)
        at, truth, a, repeats = counted.cells.occupied()
        codes = np.array(counted.classes, np.int64)
        keys = iter(np.array(counted.groups.labels, np.int64).reshape(-1, len(given))[at].T)
        groups, clusters = (None if key is None else next(keys) for key in self[4:6])
        return Paired(codes[truth], codes[a], next(keys), repeats, groups, clusters)

    def by_group(self) -> Iterator[tuple[int, Paired]]:
        assert self.groups is not None
        order = np.argsort(self.groups, kind="stable")
        groups, starts = np.unique(self.groups[order], return_index=True)
        for group, rows in zip(groups.tolist(), np.split(order, starts[1:]), strict=False):
            yield group, self.picked(rows)


class _Read(NamedTuple):
    truth: Array
    predicted: Array
    repeats: Array | None
    keys: Array | None
    skipped: Array | None
    labels: tuple[Hashable, ...]
    classes: tuple[Hashable, ...] | None
    negative: Hashable


def paired(
    first: Request, second: Request, term: int, *, has_labels: bool
) -> tuple[Paired, tuple[Hashable, ...]]:
    """Also gives the groups' labels. The first's keys are groups, and the second's clusters."""
    first.check_beside(second)
    a, b = _read(first, term), _read(second, term)
    if None not in (a.negative, b.negative) and not _labels.same([a.negative], [b.negative]):
        advice = _faults.diagnose("binary", "", 0, b.negative, a.negative, second.spec).advice
        raise ValueError(f"{second.names[1]} has {_labels.shown(b.negative)}{advice}")
    positions = np.indices(first.shape).reshape(2, -1).T if has_labels else None
    rows = Paired(a.truth, a.predicted, b.predicted, a.repeats, a.keys, b.keys, positions)
    skips = [each.skipped for each in (a, b) if each.skipped is not None]
    if skips := skips + ([a.repeats == 0] if has_labels and a.repeats is not None else []):
        rows = rows.picked(np.flatnonzero(~np.logical_or.reduce(skips)))
    if a.classes is not None and b.classes is not None and a.classes != b.classes:
        known = _labels.positions(a.classes)
        places = [known.setdefault(_labels.key(label), len(known)) for label in b.classes]
        rows = rows._replace(b=np.array(places, np.uint32)[rows.b])
    return rows, a.labels


def _read(request: Request, term: int) -> _Read:
    counted = request.read(partial(request.spec.core.rows, term=term))
    check_labels(counted, request.spec, request.names)
    truth, predicted, repeats, owners, skipped = map(request.in_order, counted.cells)
    if truth is None:
        truth, predicted = np.zeros(0, bool), np.zeros(0, float if request.spec.is_exact else bool)
        owners = np.zeros(0, np.uint32) if request.keys else None
    groups, orders = counted.groups, [column.order for _, column in request.keys]
    if groups is not None and groups.labels and (any(orders) or not counted.has_plain_labels):
        groups, places = declared(groups, orders).sorted()
        # A skipped row's code may be anything.
        owners = places.take(owners, mode="clip")
    labels = () if groups is None else groups.labels
    return _Read(
        truth, predicted, repeats, owners, skipped, labels, counted.classes, counted.negative
    )
