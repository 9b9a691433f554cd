"""The checked options of a call."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.arguments import flag, is_whole, whole
from fourfold._base.labels import shown
from fourfold._base.types import Floats
from fourfold._inputs import thresholds as _thresholds

Verb: TypeAlias = Literal["count", "confusion", "sweep", "calibration"]


class Spec(NamedTuple):
    """A call is a Spec and columns. Its fields are the options by their names, once checked."""

    verb: Verb
    threshold: float | Floats | None
    thresholds: Floats | None
    bins: Floats | None
    pos_label: Hashable
    neg_label: Hashable
    labels: tuple[Hashable, ...] | None
    ignore_label: Hashable
    missing: str
    missing_key: str
    axis: int | None
    class_axis: int | None
    top_k: int | None
    logits: bool
    #: The same options, as the engine takes them.
    core: _core.Spec

    @property
    def takes_scores(self) -> bool:
        is_given_scores = self.threshold is not None or self.class_axis is not None
        return is_given_scores or self.verb in ("sweep", "calibration")

    @property
    def is_exact(self) -> bool:
        return self.verb == "sweep" and self.thresholds is None

    @property
    def has_two_classes(self) -> bool:
        return self.verb != "confusion" and self.class_axis is None

    def options(self) -> dict[str, Any]:
        """What `checked` makes this Spec from, in builtin types."""
        given = zip(self._fields, self[:-1], strict=False)
        return {name: each.tolist() if type(each) is np.ndarray else each for name, each in given}

    def of_classes(self, found: int | tuple[Hashable, ...]) -> Spec:
        """With the classes along `class_axis`: these, or this many from 0 on."""
        labels = _numbered(found) if isinstance(found, int) else classes(found)
        if self.ignore_label is not None:
            check_can_be_ignored(self.ignore_label, labels, "the scores")
        return _compiled(*self._replace(labels=labels)[:-1], classes=found)

    def __reduce__(self) -> tuple[Any, ...]:
        return _compiled, self[:-1]


@lru_cache(maxsize=4)
def _numbered(classes: int) -> tuple[int, ...]:
    return tuple(range(classes))


def _compiled(*options: Any, classes: int | tuple[Hashable, ...] | None = None) -> Spec:
    verb, threshold, thresholds, bins, positive, negative, labels, ignored, *rest = options
    missing, missing_key, _, class_axis, top_k, logits = rest
    if verb == "count":
        kind, numbers = "two" if threshold is None else "thresholds", threshold
    elif verb == "confusion":
        kind, numbers = "classes" if class_axis is None else "highest", None
    elif verb == "sweep":
        kind, numbers = "grid", thresholds
    else:
        kind, numbers = "logits" if logits else "probabilities", bins[1:-1]
    # An array that a pickle brought may lie at any address.
    numbers = numbers.copy() if type(numbers) is np.ndarray else numbers
    predicts = kind, classes if type(classes) is int else labels, numbers, min(top_k or 1, 2**31)
    rules = positive, negative, ignored, missing == "drop", missing_key
    return Spec._make((*options, _core.Spec(_labels.plain, predicts, *rules)))


def checked(
    verb: Verb,
    *,
    threshold: object = None,
    thresholds: object = None,
    bins: object = None,
    pos_label: object = None,
    neg_label: object = None,
    labels: object = None,
    ignore_label: object = None,
    missing: object = "raise",
    missing_key: object = None,
    axis: object = None,
    class_axis: object = None,
    top_k: object = None,
    logits: object = False,
) -> Spec:
    if axis is not None and not (is_whole(axis) and axis == 0):
        raise ValueError(
            f"axis={axis!r} is not supported; pass 0 for one row a column, or transpose"
        )
    if not isinstance(missing, str) or missing not in ("raise", "drop"):
        raise ValueError(f'missing={shown(missing)} is not an option; pass "raise" or "drop"')
    missing_key = missing if missing_key is None else missing_key
    if not isinstance(missing_key, str) or missing_key not in ("raise", "drop", "keep"):
        raise ValueError(
            f'missing_key={shown(missing_key)} is not an option; pass "keep", "raise" or "drop"'
        )
    positive = None if pos_label is None else _class(pos_label, "pos_label")
    negative = None if neg_label is None else _class(neg_label, "neg_label")
    ignored = None if ignore_label is None else _label(ignore_label, "ignore_label")
    if positive is not None and (negative is not None or ignored is not None):
        named = {"pos_label": positive, "neg_label": negative, "ignore_label": ignored}
        named = {name: label for name, label in named.items() if label is not None}
        if len(_labels.positions(named.values())) < len(named):
            given = ", ".join(f"{name}={shown(label)}" for name, label in named.items())
            raise ValueError(f"{given} name one label twice; give each a label of its own")
        if negative is not None:
            _labels.check_one_family((positive, negative), "pos_label and neg_label")
    allowed = None if labels is None else classes(labels)
    if ignored is not None:
        check_can_be_ignored(ignored, () if positive is None else (positive,), "pos_label")
        check_can_be_ignored(ignored, allowed or (), "labels")
    if class_axis is not None:
        class_axis = whole(class_axis, "class_axis", "pass the axis that holds the classes")
        for name, other in ("pos_label", positive), ("axis", axis):
            if other is not None:
                raise ValueError(
                    f"class_axis={class_axis} and {name}={shown(other)} do not go together: the "
                    "first is for one true class among many; leave one out"
                )
    elif top_k is not None or (allowed is not None and verb != "confusion"):
        raise ValueError(
            f"{'labels' if top_k is None else 'top_k'} needs a score for each class; pass the "
            "axis that holds them as class_axis"
        )
    if top_k is not None:
        top_k = whole(top_k, "top_k", "pass how many of the highest scores count", least=1)
    if threshold is not None:
        read = _thresholds.number if axis is None else _thresholds.for_columns
        threshold = read(threshold, "threshold")
    grid = None if thresholds is None else _thresholds.grid(thresholds)
    edges = _thresholds.edges(bins) if verb == "calibration" else None
    rules = positive, negative, allowed, ignored, missing, missing_key
    axes = None if axis is None else 0, class_axis
    return _compiled(verb, threshold, grid, edges, *rules, *axes, top_k, flag(logits, "logits"))


def check_can_be_ignored(ignored: Hashable, classes: Sequence[Hashable], argument: str) -> None:
    """The classes are all of one family."""
    if classes and not _labels.can_match(ignored, classes[0]):
        raise TypeError(
            f"ignore_label={shown(ignored)} is {_labels.described(ignored)}, unlike the class "
            f"{shown(classes[0])} of {argument}, which is {_labels.described(classes[0])}; give "
            "both one type, or the rows that it means may be counted"
        )


def check_takes_keys(spec: Spec) -> None:
    if spec.axis == 0:
        raise ValueError("axis=0 and by= do not go together; count each column with by= on its own")
    if spec.verb == "sweep" and spec.class_axis is not None:
        raise ValueError(
            "class_axis and by= do not go together in a sweep; sweep each group's rows on their own"
        )


def check_two_classes(spec: Spec, truth: str) -> None:
    if spec.ignore_label is not None and spec.pos_label is None and spec.has_two_classes:
        check_can_be_ignored(spec.ignore_label, (1,), f"{truth} without pos_label")


def _label(value: object, argument: str) -> Hashable:
    try:
        label = _labels.plain(value)
    except _labels.NotALabelError:
        raise TypeError(f"{argument} has {shown(value)}, which is not one label") from None
    if _labels.is_too_large(label):
        raise _labels.NotALabelError(label, _labels.TOO_LARGE).within(argument)
    if label is None:
        raise ValueError(
            f"{argument} has {shown(value)}, which is a missing value and not a label; "
            'missing="drop" skips such rows'
        )
    return label


def _class(value: object, argument: str) -> Hashable:
    label = _label(value, argument)
    if _labels.is_score(label):
        raise ValueError(
            f"{argument} has {shown(label)}, which is a score and not a class; to turn scores into "
            "classes, use threshold="
        )
    return label


def classes(labels: object) -> tuple[Hashable, ...]:
    if isinstance(labels, str | bytes | Set | Mapping) or not isinstance(labels, Iterable):
        raise TypeError(
            f"labels={shown(labels)} is not a sequence; pass the classes in their order"
        )
    listed = tuple(_class(label, "labels") for label in labels)
    last = _labels.positions(listed)
    if len(last) < len(listed):
        twice = next(each for at, each in enumerate(listed) if last[_labels.key(each)] != at)
        raise ValueError(f"labels has {shown(twice)} more than once; list each class once")
    _labels.check_one_family(listed, "labels")
    return listed
