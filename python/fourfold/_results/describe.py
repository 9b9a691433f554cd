"""What each result shows of itself, as tables and notes. The size is bounded, whatever its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fourfold._display.parts import Block, Facts, Table
from fourfold._display.words import bounds_text, count_text, label_text, rate_text, unit
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import (
    CELLS,
    COUNTS,
    CURVE,
    MAIN,
    MATRIX,
    METRICS,
    OVERALL,
    PROBABILITY,
    title,
)

if TYPE_CHECKING:
    from fourfold import Calibration, Confusion, Counts, CountsTable, Sweep, SweepTable
    from fourfold._base.types import Array

_MOST_THRESHOLDS = 11
_MOST_NAMED = 10
_MOST_MISTAKES = 10
_LARGEST_MATRIX = 20


class View(NamedTuple):
    """How much there is room for, on a terminal or in a notebook."""

    digits: int
    most_rows: int
    longest_label: int
    columns: tuple[str, ...]
    has_shading: bool

    def label(self, label: object) -> str:
        return label_text(label, self.longest_label)

    def figure(self, name: str, value: float) -> str:
        return count_text(value) if name in COUNTS else rate_text(value, self.digits)

    def figures(self, result: object, names: Sequence[str]) -> Facts:
        return {title(name): self.figure(name, attrgetter(name)(result)) for name in names}


PRINT = View(4, 100, 40, MAIN + CELLS, has_shading=False)
NOTEBOOK = View(3, 30, 60, CELLS + MAIN, has_shading=True)


def counts(result: Counts, view: View) -> Iterator[Block]:
    if view.has_shading:
        yield _matrix(["negative", "positive"], result.matrix)
    else:
        cells = view.figures(result, CELLS)
        width = max(map(len, cells.values()))
        tp, fp, fn, tn = (f"{name} {text:>{width}}" for name, text in cells.items())
        rows = [["truly negative", tn, fp], ["truly positive", fn, tp]]
        yield Table(["", "predicted negative", "predicted positive"], rows)
    yield view.figures(result, MAIN + OVERALL)


def table(
    result: Any,
    keys: Sequence[str],
    metrics: Sequence[str],
    view: View,
    *,
    averaged: Sequence[str] = (),
    sizes: Mapping[str, Array] | None = None,
    read: Callable[[Any, str], Any] = lambda result, name: attrgetter(name)(result),
) -> Block:
    """Any result with `labels` and an array for each metric, such as "recall" or "macro.f1".

    `keys` head the key columns: with several, each label is a tuple. Each average in `averaged`
    ("macro") adds a row, and each entry of `sizes` a last column.
    """
    if not result.labels:
        return "No rows."
    labels, sizes = result.labels[: view.most_rows], sizes or {}
    rows = [list(map(view.label, label if len(keys) > 1 else [label])) for label in labels]
    for name in metrics:
        for row, value in zip(rows, read(result, name), strict=False):
            row.append(view.figure(name, value.item()))
    for column in sizes.values():
        for row, size in zip(rows, column, strict=False):
            row.append(count_text(size.item()))
    if hidden := len(result.labels) - len(labels):
        rows.append([f"and {hidden:,} more"])
    if averaged:
        rows.append([])
    for kind in averaged:
        average = getattr(result, kind)
        means = (
            "" if name in COUNTS else view.figure(name, read(average, name)) for name in metrics
        )
        rows.append([f"{kind} average", *[""] * (len(keys) - 1), *means])
    return Table([*map(view.label, keys), *map(title, metrics), *sizes], rows, len(keys))


def sized_table(
    result: object, keys: Sequence[str], metrics: Sequence[str], view: View, totals: Array
) -> Iterator[Block]:
    yield table(result, keys, metrics, view, sizes={unit(totals): totals})


def counts_table(result: CountsTable, keys: Sequence[str], view: View) -> Iterator[Block]:
    yield table(result, keys, view.columns, view, averaged=AVERAGES)
    yield from why_averages_are_nan(result)


def confusion(result: Confusion, view: View) -> Iterator[Block]:
    classes = result.per_class
    if not result.labels:
        yield "No rows."
        return
    if view.has_shading:
        yield from _matrix_or_mistakes(result, view)
        yield table(classes, ["class"], view.columns, view, averaged=AVERAGES)
    else:
        sizes = {f"true {unit(classes.tp)}": classes.tp + classes.fn}
        yield table(classes, ["class"], MAIN, view, averaged=AVERAGES, sizes=sizes)
    yield view.figures(result, MATRIX)
    yield from why_averages_are_nan(classes)


def _matrix_or_mistakes(result: Confusion, view: View) -> Iterator[Block]:
    if len(result.labels) <= _LARGEST_MATRIX:
        yield _matrix(list(map(view.label, result.labels)), result.matrix)
        return
    measure, total = unit(result.total), count_text(result.total)
    size = f"{total} rows" if measure == "rows" else f"a weight of {total}"
    yield f"{len(result.labels):,} classes, {size}."
    if mistakes := result.most_confused(_MOST_MISTAKES):
        rows = [[*map(view.label, pair), count_text(count)] for *pair, count in mistakes]
        yield Table(["truth", "prediction", measure], rows, 2, "The commonest mistakes")


def _matrix(names: list[str], matrix: Array) -> Table:
    cells = matrix.tolist()
    rows = [[name, *map(count_text, row)] for name, row in zip(names, cells, strict=True)]
    shades = (matrix / (matrix.max() or 1)).tolist()
    return Table(["truth \\ prediction", *names], rows, shades=shades)


def why_averages_are_nan(result: CountsTable) -> Iterator[str]:
    """A sentence for each main metric whose average is undefined, naming the rows at fault."""
    for name in MAIN:
        rows = np.flatnonzero(np.isnan(getattr(result, name)) & (result.tp + result.fn > 0))
        if len(rows):
            labels = ", ".join(PRINT.label(result.labels[row]) for row in rows[:_MOST_NAMED])
            more = f" and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else ""
            yield (
                f"Macro {title(name)} is nan because {title(name)} is 0/0 for {labels}{more} "
                f"({METRICS[name].undefined})."
            )


def sweep(
    result: Sweep, view: View, spelled: Callable[[float], str], *, exact: bool
) -> Iterator[Block]:
    negatives, positives = class_sizes(result)
    facts = {"positives": count_text(positives), "negatives": count_text(negatives)}
    facts[title("roc_auc")] = bounds_text(result.roc_auc_bounds)
    low, high = result.average_precision_bounds
    if exact or high - low < 0.01:
        facts[title("average_precision")] = bounds_text((low, high))
    yield facts
    if count := len(result.thresholds):
        places = np.linspace(0, count - 1, min(count, _MOST_THRESHOLDS)).round().astype(np.intp)
        rows = [
            [spelled(at), *view.figures(result.at(at), view.columns).values()]
            for at in result.thresholds[places].tolist()
        ]
        headings = ["threshold", *map(title, view.columns)]
        yield Table(headings, rows, title=f"{len(rows)} of {count:,} thresholds")


def sweep_table(
    result: SweepTable,
    keys: Sequence[str],
    view: View,
    read: Callable[[Any, str], Any],
    *,
    exact: bool,
) -> Iterator[Block]:
    """`read` gives an estimate without its warning, since a note here tells of the bounds."""
    sizes = {"positives": result.positives, "negatives": result.negatives}
    yield table(
        result, keys, CURVE[:2], view, averaged=("macro", "weighted"), sizes=sizes, read=read
    )
    for name in CURVE[:2]:
        low, high = getattr(result, f"{name}_bounds")
        if undefined := np.isnan(low).sum():
            yield (
                f"The averages of {title(name)} leave out {undefined:,} of {len(result):,} rows "
                f"({METRICS[name].undefined})."
            )
        if not exact and undefined < len(result):
            widest = np.nanmax(high - low)
            yield f"At these thresholds, {title(name)} may be off by up to {widest:.2g}."


def calibration(result: Calibration, view: View, *, is_multiclass: bool) -> Iterator[Block]:
    yield {unit(result.total): count_text(result.total)} | view.figures(result, PROBABILITY)
    edges, rows, curve = result.edges, result.rows, (result.predicted, result.observed)
    if len(occupied := np.flatnonzero(rows)):
        lines = [
            [
                f"{edges[at]:.4g} to {edges[at + 1]:.4g}",
                count_text(rows[at].item()),
                *(rate_text(side[at].item(), view.digits) for side in curve),
            ]
            for at in occupied[: view.most_rows]
        ]
        if hidden := len(occupied) - len(lines):
            lines.append([f"and {hidden:,} more"])
        heading = "highest probability" if is_multiclass else "probability"
        yield Table([heading, unit(rows), "predicted", "observed"], lines)


def class_sizes(result: Sweep) -> tuple[float, float]:
    """The negative rows and the positive ones, or their weights."""
    top = result.at(math.inf)
    return top.tn + top.fp, top.fn + top.tp
