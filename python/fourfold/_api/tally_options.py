"""What a tally takes beyond its verb's options: its keys, and results to merge."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sized
from typing import Any

import numpy as np

from fourfold._api.tally_groups import TallyGroups
from fourfold._base import labels as _labels
from fourfold._base.arguments import whole
from fourfold._base.labels import shown
from fourfold._base.types import Labels
from fourfold._core import Counted
from fourfold._counted.groups import LAST_KEYS, Groups, Kind, Outline
from fourfold._counted.options import agreed
from fourfold._counted.sums import replaced, with_classes
from fourfold._inputs.containers import labels_column, matrix_column, repeated_column
from fourfold._inputs.request import Single
from fourfold._inputs.spec import Spec
from fourfold._results.result import counted_of

_MOST_GROUPS = 10_000


def groups(spec: Spec, by: object, max_groups: object) -> TallyGroups | None:
    kind: Kind = "groups" if spec.axis is None else "columns"
    kind = "classes" if spec.verb == "sweep" and spec.class_axis is not None else kind
    if by is None:
        if max_groups is not None:
            raise ValueError(f"max_groups={shown(max_groups)} needs keys; name them with by=")
        return None if kind == "groups" else TallyGroups(Groups(kind, ()), None)
    names = tuple(by) if isinstance(by, Iterable) and not isinstance(by, str) else (by,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f'by={shown(by)} is not the names of keys; pass such as ("model", "shop")')
    every = names if kind == "groups" else (*names, LAST_KEYS[kind])
    if not names or len(set(every)) < len(every):
        raise ValueError(f"by={shown(by)} names no key, or one twice; name each key once")
    most = _MOST_GROUPS if max_groups is None else max_groups
    most = whole(most, "max_groups", "pass how many to hold", least=1)
    return TallyGroups(Groups(kind, (), every), most)


def check_columns(groups: Groups, known: Labels, spec: Spec) -> None:
    """Columns add by name, and meet a threshold each by position."""
    if not isinstance(spec.threshold, np.ndarray):
        return
    columns, thresholds = tuple(dict.fromkeys(groups.keys()[-1])), len(spec.threshold)
    if columns and (len(columns) != thresholds or (known and not _labels.same(columns, known))):
        order = f", for {_labels.listed(known)}" if known else ""
        raise ValueError(
            f"the columns are {_labels.listed(columns)}, and this tally has {thresholds:,} "
            f"thresholds{order}; give every batch the same columns in the same order"
        )


def named_keys(
    names: tuple[Hashable, ...], by: Any, *, is_event: bool
) -> dict[Hashable, object] | None:
    """`by` as a verb takes it: a column or a single key for each name."""
    if not names:
        if by is not None:
            raise ValueError("by needs a tally that has keys; name them with by= when you make it")
        return None
    if hasattr(by, "columns") and not is_event:
        by = {name: by[name] for name in getattr(by, "column_names", by.columns)}
    elif len(names) > 1 and (hasattr(by, "_asdict") or (is_event and hasattr(by, "to_dict"))):
        by = by._asdict() if hasattr(by, "_asdict") else by.to_dict()
    elif _has_one_for_each(by, len(names), is_event):
        _check_key_names(by, names)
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
    return {name: Single(by[name]) if is_event or is_one(by[name]) else by[name] for name in names}


def _has_one_for_each(by: object, names: int, is_event: bool) -> bool:
    if names == 1:
        return False
    if is_event:
        return isinstance(by, tuple | list) and len(by) == names
    # A list, or a tuple of tuples, may as well hold the keys of each row.
    return isinstance(by, tuple) and len(by) == names and tuple not in map(type, by)


def _check_key_names(columns: Iterable[object], names: tuple[Hashable, ...]) -> None:
    for column, name in zip(columns, names, strict=True):
        own = getattr(column, "name", name) if isinstance(column, Sized) else name
        if own != name and own in names:
            raise ValueError(
                f"by has the column {shown(own)} where this tally's keys, {_labels.listed(names)}, "
                f"have {shown(name)}; pass the columns in that order, or by name"
            )


def is_one(key: object) -> bool:
    """A tuple is one key, as it is in `add`."""
    if isinstance(key, str | bytes | tuple) or getattr(key, "ndim", 1) == 0:
        return True
    return not (isinstance(key, Sized) or hasattr(key, "__arrow_c_stream__"))


def is_event(prediction: Any, spec: Spec) -> bool:
    """Whether this is the prediction of one event, and not of a batch."""
    if spec.axis is None and spec.class_axis is None:
        holds_tuples = isinstance((spec.labels or [spec.pos_label])[0], tuple)
        return is_one(prediction) and (holds_tuples or not isinstance(prediction, tuple))
    shape = _shape(prediction, spec)
    return len(shape) == len(spec.axis or [0]) and shape != (0,)


def _shape(prediction: object, spec: Spec) -> tuple[int, ...]:
    if isinstance(prediction, Mapping):
        return (len(prediction),)
    read = labels_column if spec.class_axis is None else matrix_column
    return read(prediction, "prediction").shape


def for_each(truth: object, prediction: object, spec: Spec) -> object:
    """One truth may stand for every element of a batch."""
    if not is_one(truth) or isinstance(truth, tuple) or not isinstance(prediction, Sized):
        return truth
    shape = list(_shape(prediction, spec))
    if spec.class_axis is not None and len(shape) > max(spec.class_axis, -spec.class_axis - 1, 1):
        del shape[spec.class_axis]
    return repeated_column(truth, tuple(shape), "the truth")


def merged(result: Any, empty: Any, spec: Spec) -> Counted:
    """Turns a result into a batch, if the tally whose result is `empty` could have made it."""
    if type(result) is not type(empty):
        way = "its snapshot()" if hasattr(result, "snapshot") else "a result with the same options"
        raise TypeError(
            f"result is a {type(result).__name__}, and this tally makes a {type(empty).__name__}; "
            f"pass {way}"
        )
    counted, own = counted_of(result), counted_of(empty)
    if counted.groups is not None:
        Outline(own.groups).agreed(Outline(counted.groups))
        if spec.missing_key != "keep" and any(None in key for key in counted.groups.keys()):  # noqa: SIM118
            raise ValueError('result has a missing key; make the tally with missing_key="keep"')
    both = agreed(own.options, counted.options)
    for name in "threshold", "pos_label":
        if len(getattr(both, name)) > 1 and getattr(own.options, name):
            raise ValueError(
                f"result was counted with {name}={_labels.listed(getattr(counted.options, name))}, "
                f"and this tally has {name}={_labels.listed(getattr(own.options, name))}; count "
                "it with the tally's options"
            )
    if (is_weighted := counted.cells.is_weighted) != own.cells.is_weighted:
        raise ValueError(
            f"result is {'' if is_weighted else 'not '}weighted, unlike this tally; merge it into "
            f"one made with weighted={is_weighted}"
        )
    if spec.verb == "confusion":
        if _labels.positions(counted.classes).keys() != _labels.positions(own.classes).keys():
            raise ValueError(
                f"result has the classes {_labels.listed(counted.classes)}, and this tally "
                f"{_labels.listed(own.classes)}; count it with the tally's labels="
            )
        counted = with_classes(counted, own.classes)
    cells = counted.cells.to_table(spec.grid) if spec.verb == "sweep" else counted.cells
    return replaced(counted, cells=cells, options=own.options._replace(classes=both.classes))
