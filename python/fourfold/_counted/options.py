"""The options that decided a result's cells, and which of them must agree for results to add."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Floats, Labels, Order

Verb: TypeAlias = Literal["count", "confusion", "sweep", "calibration"]

#: These are tuples of the values that the rows were counted with. An empty one means that it is
#: not known, and a sum of results keeps two of them, which is enough to show that they differ.
REMEMBERED = ("threshold", "pos_label", "top_k", "classes")


class Options(NamedTuple):
    verb: Verb
    #: A sweep's descending grid, or the ascending edges of a calibration's bins.
    edges: Floats | None = None
    #: Whether a calibration is of each row's highest probability.
    is_multiclass: bool = False
    #: Whether a sweep has the bins that its scores chose.
    is_auto: bool = False
    #: Whether a sweep ranks log odds, and shows them as probabilities.
    are_log_odds: bool = False
    #: Whether each group of a confusion has every class, and not only those that occur in it.
    is_listed: bool = False
    #: The classes that cannot be true, and so are in no average.
    ignored: Labels = ()
    class_order: Order = None
    threshold: Labels = ()
    pos_label: Labels = ()
    top_k: Labels = ()
    #: The number of classes along `class_axis`.
    classes: Labels = ()
    #: Whether classes or columns were pooled, so that each row was counted several times.
    shares_rows: bool = False

    def at(self, threshold: float | tuple[float, ...]) -> Options:
        """The options of the counts that a sweep has at this threshold, or a table at one each."""
        return _of_counts(threshold, self.pos_label, self.ignored, self.shares_rows)


# Making a named tuple takes as long as finding a threshold's counts.
@lru_cache(maxsize=16)
def _of_counts(threshold: Hashable, pos_label: Labels, ignored: Labels, shares: bool) -> Options:
    cuts = (threshold,)
    return Options(
        "count", ignored=ignored, threshold=cuts, pos_label=pos_label, shares_rows=shares
    )


def agreed(first: Options, second: Options) -> Options:
    """The options of a sum of results. It is an error if they measure different things."""
    if first is second:
        return first
    _check_alike(first, second)
    known = {name: _distinct(getattr(first, name) + getattr(second, name)) for name in REMEMBERED}
    for name, what in ("top_k", "top_k"), ("classes", "numbers of classes along class_axis"):
        if len(known[name]) > 1:
            raise ValueError(
                f"results with different {what} ({_labels.listed(known[name])}) measure different "
                "things, and do not add; count every batch with the same"
            )
    changes: dict[str, object] = {name: values[:2] for name, values in known.items()} | {
        "is_listed": first.is_listed or second.is_listed,
        "shares_rows": first.shares_rows or second.shares_rows,
        "ignored": _distinct(first.ignored + second.ignored),
        "class_order": _labels.agreed_order(first.class_order, second.class_order),
    }
    is_same = all(getattr(second, name) == value for name, value in changes.items())
    return second if is_same else second._replace(**changes)  # type: ignore[arg-type]


def _distinct(labels: tuple[Hashable, ...]) -> Labels:
    return tuple({_labels.key(label): label for label in labels}.values())


def _check_alike(first: Options, second: Options) -> None:
    if first.is_multiclass != second.is_multiclass:
        raise ValueError(
            "a calibration with class_axis and one without measure different things, and do not "
            "add; give both a class_axis, or neither"
        )
    if first.is_auto != second.is_auto:
        raise ValueError(
            'a sweep with thresholds="auto" and one without do not add; give both the same '
            "thresholds="
        )
    if (first.edges is None) != (second.edges is None):
        raise ValueError(
            "an exact sweep and one on a grid do not add; give both the same thresholds=, or "
            "neither"
        )
    if first.are_log_odds != second.are_log_odds:
        raise ValueError(
            "a sweep with logits=True and one without rank on different scales, and do not add; "
            "give both the same kind of score"
        )
    if first.edges is not second.edges and not np.array_equal(first.edges, second.edges):  # type: ignore[arg-type]
        raise ValueError(
            "sweeps on different grids do not add; give both the same thresholds="
            if first.verb == "sweep"
            else "calibrations of different bins do not add; give both the same bins="
        )
