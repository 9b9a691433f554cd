"""What a tally takes beyond its verb's options: its window, its keys, and results to merge."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sized
from datetime import timedelta
from typing import Any

import numpy as np

from fourfold import _core
from fourfold._api.tally_groups import Groups
from fourfold._base import labels as _labels
from fourfold._base.arguments import whole
from fourfold._base.labels import shown
from fourfold._inputs.request import Single
from fourfold._inputs.spec import Spec, check_takes_keys
from fourfold._results.body import Body, body_of
from fourfold._results.cells import Cells
from fourfold._results.counts import Counts
from fourfold._results.matrices import Matrices
from fourfold._results.rows import Rows
from fourfold._results.table import Labelled

_MOST_GROUPS = 10_000


def slice_nanoseconds(window: timedelta | None) -> int:
    if window is None:
        return 0
    if not isinstance(window, timedelta):
        problem = "has no unit" if type(window) in (int, float) else "is not a datetime.timedelta"
        raise TypeError(f"window={window!r} {problem}; pass one such as timedelta(minutes=5)")
    microseconds = window // timedelta(microseconds=1)
    if microseconds <= 0:
        raise ValueError(f"window={window!r} could hold no event; pass a positive length of time")
    return min(microseconds * 1000 // _core.WINDOW_SLICES, 2**63)


def groups(spec: Spec, by: object, max_groups: object) -> Groups | None:
    if by is None:
        if max_groups is not None:
            raise ValueError(f"max_groups={shown(max_groups)} needs keys; name them with by=")
        if spec.verb == "sweep" and spec.class_axis is not None:
            classes = Groups("classes", (), None)
            classes.admit(classes.rows(spec.labels or ()))
            return classes
        return Groups("columns", (), None) if spec.axis == 0 else None
    check_takes_keys(spec)
    names = tuple(by) if isinstance(by, Iterable) and not isinstance(by, str) else (by,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f'by={shown(by)} is not the names of keys; pass such as ("model", "shop")')
    if not names or len(set(names)) < len(names):
        raise ValueError(f"by={shown(by)} names no key, or one twice; name each key once")
    most = _MOST_GROUPS if max_groups is None else max_groups
    return Groups("groups", names, whole(most, "max_groups", "pass how many to hold", least=1))


def check_columns(rows: Rows, known: Rows, thresholds: int) -> None:
    """Columns add by name, and meet a threshold each by position."""
    if rows.labels and (len(rows.labels) != thresholds or (known.labels and rows != known)):
        order = f", for {_labels.listed(known.labels)}" * bool(known.labels)
        raise ValueError(
            f"the columns are {_labels.listed(rows.labels)}, and this tally has {thresholds:,} "
            f"thresholds{order}; give every batch the same columns in the same order"
        )


def named_keys(names: tuple[Hashable, ...], by: Any, *, is_event: bool) -> dict[Any, Any] | None:
    """`by` as a verb takes it: a column or a single key for each name."""
    if not names:
        if by is not None:
            raise ValueError("by needs a tally that has keys; name them with by= when you make it")
        return None
    if hasattr(by, "columns") and not is_event:
        by = {name: by[name] for name in getattr(by, "column_names", by.columns)}
    elif _has_one_for_each(by, len(names), is_event):
        by = dict(zip(names, by, strict=True))
    elif len(names) == 1 and by is not None and not isinstance(by, Mapping):
        by = {names[0]: by}
    if not isinstance(by, Mapping) or set(by) != set(names):
        given = (
            f"names {_labels.listed(list(by))}" if isinstance(by, Mapping) else f"is {shown(by)}"
        )
        raise ValueError(
            f"by {given}, and this tally's keys are {_labels.listed(names)}; pass one for each: by "
            "name, or as a tuple in that order"
        )
    return {name: Single(by[name]) if is_event or _is_one(by[name]) else by[name] for name in names}


def _has_one_for_each(by: Any, names: int, is_event: bool) -> bool:
    if is_event:
        return isinstance(by, tuple | list) and len(by) == names
    # A list, or a tuple of tuples, may as well hold the keys of each row.
    return isinstance(by, tuple) and len(by) == names > 1 and tuple not in map(type, by)


def _is_one(key: object) -> bool:
    if isinstance(key, str | bytes) or getattr(key, "ndim", 1) == 0:
        return True
    return not (isinstance(key, Sized) or hasattr(key, "__arrow_c_stream__"))


def merged(result: Any, empty: Any, spec: Spec) -> tuple[_core.Table, Rows | None]:
    """The cells and the rows of a result, if the tally whose result is `empty` could make it."""
    if type(result) is not type(empty):
        way = "its snapshot()" if hasattr(result, "snapshot") else "a result with the same options"
        raise TypeError(
            f"result is a {type(result).__name__}, and this tally makes a {type(empty).__name__}; "
            f"pass {way}"
        )
    (body, rows), (own, own_rows) = _parts(result), _parts(empty)
    if rows is not None and own_rows is not None:
        own_rows.terms().agreed(rows.terms())
        if spec.missing_key != "keep" and any(None in key for key in rows.keys()):  # noqa: SIM118
            raise ValueError('result has a missing key; make the tally with missing_key="keep"')
    own.agreed(own.terms(), body.terms())
    if isinstance(body, Matrices):
        classes = spec.labels or ()
        if _labels.positions(body.classes).keys() != _labels.positions(classes).keys():
            raise ValueError(
                f"result has the classes {_labels.listed(body.classes)}, and this tally "
                f"{_labels.listed(classes)}; count it with the tally's labels="
            )
        body = body.reordered(classes, _labels.places(body.classes, classes))
    table = body.counted()
    if (is_weighted := isinstance(table.total(), float)) != isinstance(own.total(), float):
        raise ValueError(
            f"result is {'' if is_weighted else 'not '}weighted, unlike this tally; merge it into "
            f"one made with weighted={is_weighted}"
        )
    return table, rows


def _parts(result: Any) -> tuple[Body, Rows | None]:
    if isinstance(result, Counts):
        _core.check_total(result.total)
        return Cells(np.reshape(result.matrix, (1, 4))), None
    body = body_of(result)
    return (body.body, body.rows) if isinstance(body, Labelled) else (body, None)
