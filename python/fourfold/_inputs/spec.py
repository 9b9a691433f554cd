"""The checked options of a call."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple, TypeAlias

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.arguments import is_whole
from fourfold._base.labels import shown
from fourfold._base.types import Floats
from fourfold._inputs import thresholds as _thresholds

Verb: TypeAlias = Literal["count", "confusion", "sweep"]


class Spec(NamedTuple):
    """A call is a Spec and columns. `None` is an option left out."""

    verb: Verb
    threshold: float | None
    grid: Floats | None
    positive: Hashable
    negative: Hashable
    allowed: tuple[Hashable, ...] | None
    ignored: Hashable
    drop_missing: bool
    missing_key: str
    by_column: bool
    #: The same options, as the engine takes them.
    core: _core.Spec

    @property
    def takes_scores(self) -> bool:
        return self.verb == "sweep" or self.threshold is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return _compiled, self[:-1]


def _compiled(*options: Any) -> Spec:
    verb, threshold, grid, positive, negative, allowed, ignored, drop, missing_key, _ = options
    classes = None if verb != "confusion" else True if allowed is None else allowed
    # An exact sweep has no thresholds, but takes scores as if it had one.
    scores = threshold if verb != "sweep" else 0.0 if grid is None else grid
    rules = positive, negative, ignored, drop, missing_key
    return Spec._make((*options, _core.Spec(_labels.plain, classes, scores, *rules)))


def checked(
    verb: Verb,
    *,
    pos_label: object = None,
    neg_label: object = None,
    labels: object = None,
    threshold: object = None,
    thresholds: object = None,
    ignore_label: object = None,
    missing: object = "raise",
    missing_key: object = None,
    axis: object = None,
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
    cut = None if threshold is None else _thresholds.number(threshold, "threshold")
    grid = None if thresholds is None else _thresholds.grid(thresholds)
    rules = positive, negative, allowed, ignored, missing == "drop", missing_key
    return _compiled(verb, cut, grid, *rules, axis is not None)


def check_can_be_ignored(ignored: Hashable, classes: Sequence[Hashable], argument: str) -> None:
    """The classes are all of one family."""
    if classes and not _labels.can_match(ignored, classes[0]):
        raise TypeError(
            f"ignore_label={shown(ignored)} is {_labels.described(ignored)}, unlike the class "
            f"{shown(classes[0])} of {argument}, which is {_labels.described(classes[0])}; give "
            "both one type, or the rows that it means may be counted"
        )


def check_two_classes(spec: Spec, truth: str) -> None:
    if spec.ignored is not None and spec.positive is None and spec.verb != "confusion":
        check_can_be_ignored(spec.ignored, (1,), f"{truth} without pos_label")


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
