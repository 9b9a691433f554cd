"""Picks, pools and adds the groups of a `Counted`, whichever verb made it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.arrays import distinct
from fourfold._base.types import Integers, Labels
from fourfold._core import Counted
from fourfold._counted.groups import Groups, Outline, Spellings, joined, spellings, told_apart
from fourfold._counted.options import Options, agreed

#: The new position of each group, -1 for one that is left out; or None where they stay.
Places: TypeAlias = Integers | None

# A sum holds up to this many cells unadded, each part counting as at least the next.
_PENDING_CELLS = 1 << 18
_CELLS_A_PART = 256


def replaced(counted: Counted, **changes: Any) -> Counted:
    fields = ("cells", "options", "groups", "classes", "negative", "score_type")
    return Counted(**{name: getattr(counted, name) for name in fields} | changes)


def picked(counted: Counted, positions: Sequence[int], groups: Groups | None) -> Counted:
    """The groups at these positions, under new labels. It costs what their cells cost."""
    cells, options = counted.cells.picked(np.array(positions, np.int64)), counted.options
    rows = counted.groups.labels
    is_one = groups is None and len(positions) == 1
    if any(isinstance(each, tuple) for each in options.threshold):
        # Each row of the table had a threshold of its own, in the old order.
        own, *others = options.threshold
        is_known = is_one and not others and len(own) == len(rows)
        options = options._replace(threshold=(own[positions[0]],) if is_known else ())
    if is_one and counted.groups.kind == "classes":
        label = rows[positions[0]]
        options = options._replace(pos_label=(label[-1] if counted.groups.names else label,))
    part = Counted(cells, options, groups, counted.classes, None, counted.score_type)
    if options.verb != "confusion" or options.is_listed:
        return part
    _, truth, predicted, _ = cells.occupied()
    occurring = distinct(np.append(truth, predicted)).tolist()
    return with_classes(part, tuple([counted.classes[at] for at in occurring]))


def pooled(counted: Counted, places: Integers, groups: Groups | None) -> Counted:
    """Adds each group to the one at its place."""
    return _combined([counted], [places], groups, counted.options)


def with_classes(counted: Counted, classes: Labels) -> Counted:
    """A confusion with these classes in this order, which must include all that have rows."""
    found = _labels.positions(classes)
    moves = np.array([found.get(_labels.key(each), -1) for each in counted.classes], np.int64)
    shape = counted.cells.shape[0], len(classes), len(classes)
    cells = _core.Table.sum(shape, [(counted.cells, None, moves)])
    return replaced(counted, cells=cells, classes=classes)


def _combined(
    parts: Sequence[Counted], places: Sequence[Places], groups: Groups | None, options: Options
) -> Counted:
    size, classes = 1 if groups is None else len(groups.labels), parts[0].classes
    tables = [part.cells for part in parts]
    if options.verb == "sweep":
        # An empty batch says nothing about the scores' type.
        types = [part.score_type for part in parts if len(part.cells)] or [parts[0].score_type]
        known = [each for each in types if each is not None]
        score_type = _floats.common(known) if len(known) == len(types) else None
        curves = _core.Curves.sum(size, list(zip(tables, places, strict=True)), options.is_auto)
        return Counted(curves, options, groups, classes, None, score_type)
    lengths, moves = tables[0].shape[1:], [None] * len(parts)
    if options.verb == "confusion":
        classes, moves = _labels.joined([part.classes for part in parts], options.class_order)  # type: ignore[assignment]
        lengths = len(classes), len(classes)
    table = _core.Table.sum((size, *lengths), list(zip(tables, places, moves, strict=True)))
    return Counted(table, options, groups, classes)


def total(counted: Counted) -> float:
    """The rows, or their weight, that must stay within the limit."""
    cells = counted.cells
    # Classes and columns each count every row, so the largest is what matters.
    is_shared = counted.options.verb == "count"
    rows: float = cells.dense().sum((1, 2)).max(initial=0).item() if is_shared else cells.total()
    return rows


class Sum:
    """Checks its parts at once, but adds them later, so that `sum()` costs what the cells cost."""

    __slots__ = ("_class", "_groups", "_options", "_parts", "_room", "_size", "_texts", "_total")

    def __init__(self, counted: Counted) -> None:
        self._parts: Counted | tuple[Sum, Sum] = counted
        self._options, groups = counted.options, counted.groups
        self._groups = groups and Outline(groups)
        self._class = counted.classes[:1] if counted.options.verb == "confusion" else ()
        self._texts: Spellings | None = None
        self._total, self._room = total(counted), _PENDING_CELLS
        labels = len(counted.classes or ()) + len(groups.labels if groups else ())
        self._size = max(len(counted.cells) + labels, _CELLS_A_PART)

    def __add__(self, other: Sum) -> Sum:
        both = object.__new__(Sum)
        both._groups = self._groups and other._groups and self._groups.agreed(other._groups)
        both._options = agreed(self._options, other._options)
        _labels.check_one_family(self._class + other._class, "the two matrices' labels")
        both._class, both._total = self._class or other._class, self._total + other._total
        _core.check_total(both._total)
        both._texts = None
        if both._groups and both._groups.mixes_families:
            texts = (each._texts or spellings(each.counted().groups) for each in (self, other))
            both._texts = told_apart(*texts)
        both._parts, both._size = (self, other), self._size + other._size
        both._room = max(self._room, other._room)
        if both._size > both._room:
            pending, both._size = both._size, len(both.counted().cells)
            # Where adding saved little memory, the next time is far off.
            both._room = _PENDING_CELLS + both._size * (4 if 2 * both._size < pending else 64)
        return both

    def counted(self) -> Counted:
        parts, left = [], [self]
        while left:
            held = left.pop()._parts
            if isinstance(held, tuple):
                left += reversed(held)
            else:
                parts.append(held)
        if len(parts) == 1:
            return parts[0]
        groups, places = None, [None] * len(parts)
        if self._groups:
            groups, places = joined([part.groups for part in parts])  # type: ignore[assignment]
        self._parts = counted = _combined(parts, places, groups, self._options)
        return counted
