"""Reads two models' predictions of one truth, and keeps the rows that count for both."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fourfold._api.parts import check_same_negative
from fourfold._base import labels as _labels
from fourfold._base.types import Array, Labels
from fourfold._core import Counted
from fourfold._counted.sums import replaced
from fourfold._inputs.request import Request, check_labels, declared
from fourfold._inputs.spec import Spec

_CODES = Spec("confusion").core


class Paired(NamedTuple):
    """Each array has an entry for each row. Classes, groups and clusters are given by codes."""

    truth: Array
    #: A model has a class, a score or a loss for each row, or there a score for each class.
    a: Array
    b: Array
    repeats: Array | None
    groups: Array | None
    clusters: Array | None
    #: With `axis=0` an entry is one label of one row, and these are its row and its column.
    positions: Array | None = None

    def picked(self, rows: Array) -> Paired:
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


class Named(NamedTuple):
    """What the codes of a `Paired` stand for."""

    groups: Labels
    #: These are in their order. There are none for two classes.
    classes: Labels
    #: These are the codes of the classes that cannot be true, and so are in no average.
    left_out: list[int]


def paired(first: Request, second: Request, term: int, *, has_labels: bool) -> tuple[Paired, Named]:
    """The first request's keys are the groups, and the second's are the clusters.

    `term` is the position among `SUMS` of the loss to list, for probabilities.
    """
    first.check_beside(second)
    (rows, skipped, a), (other, also_skipped, b) = _read(first, term), _read(second, term)
    check_same_negative(a.negative, b.negative, second.names[1], second.spec)
    positions = np.indices(first.shape).reshape(2, -1).T if has_labels else None
    rows = rows._replace(b=other.a, clusters=other.groups, positions=positions)
    skips = [each for each in (skipped, also_skipped) if each is not None]
    if has_labels and rows.repeats is not None:
        skips.append(rows.repeats == 0)
    if skips:
        rows = rows.picked(np.flatnonzero(~np.logical_or.reduce(skips)))
    classes = a.classes or ()
    if first.spec.verb == "confusion":
        rows, classes = _with_common_classes(rows, first, a, b)
    elif rows.b.ndim > 1 and b.classes != classes:
        if _labels.positions(classes).keys() != _labels.positions(b.classes).keys():
            raise ValueError(
                f"a has scores for {_labels.listed(classes)} and b for {_labels.listed(b.classes)}"
                "; give both the same classes"
            )
        rows = rows._replace(b=rows.b[:, _labels.places(classes, b.classes)])
    left_out = _labels.places(a.options.ignored, classes).tolist()
    return rows, Named(a.groups.labels if a.groups else (), classes, left_out)


def _with_common_classes(
    rows: Paired, request: Request, a: Counted, b: Counted
) -> tuple[Paired, Labels]:
    """Each model's codes follow the classes that it was found with, which may differ."""
    order = request.truth.order or request.prediction.order or ()
    classes = _labels.ordered((*a.classes, *b.classes), a.classes if a.options.is_listed else order)

    def recoded(codes: Array, own: Labels) -> Array:
        is_same = _labels.same(own, classes[: len(own)])
        return codes if is_same else _labels.places(own, classes)[codes]

    truth, first = (recoded(each, a.classes) for each in (rows.truth, rows.a))
    return rows._replace(truth=truth, a=first, b=recoded(rows.b, b.classes)), classes


def _read(request: Request, term: int) -> tuple[Paired, Array | None, Counted]:
    """Gives the rows with this model as both, those to skip, and the labels that were found."""
    spec = request.spec
    # A sweep's table would have the class as one more key, which the rows do not have.
    keys = len(request.keys)
    counted = request.read(lambda sources, names: spec.core.rows(sources, names[:keys], term))
    check_labels(counted, spec, request.names)
    truth, predicted, *others = counted.cells
    repeats, owners, skipped = map(request.in_order, others)
    if truth is None:
        truth = np.zeros(0, bool if spec.has_two_classes else np.uint32)
        predicted = np.zeros(0, float if spec.keeps_scores else truth.dtype)
        owners = np.zeros(0, np.uint32) if request.keys else None
    if spec.keeps_scores and spec.labels:
        by_class = predicted.reshape(len(spec.labels), len(truth))
        predicted = np.array(list(map(request.in_order, by_class))).T
    else:
        predicted = request.in_order(predicted)
    groups, orders = (
        counted.groups if request.keys else None,
        [each.order for _, each in request.keys],
    )
    if groups is not None and groups.labels and (any(orders) or not counted.has_plain_labels):
        groups, places = declared(groups, orders).sorted()
        # A skipped row's code may be anything.
        owners = places.take(owners, mode="clip")
    rows = Paired(request.in_order(truth), predicted, predicted, repeats, owners, None)
    return rows, skipped, replaced(counted, groups=groups)
