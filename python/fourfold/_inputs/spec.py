"""The checked options of a call."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.arguments import flag, is_whole, whole
from fourfold._base.labels import shown
from fourfold._base.types import Floats, Labels
from fourfold._counted.groups import Groups
from fourfold._counted.options import Options, Verb
from fourfold._inputs import thresholds as _thresholds

_PREDICTIONS = {"sweep": "y_score", "calibration": "y_prob"}
# A subclass of these could change, or call two different labels equal.
_IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes, range, np.str_, np.bool_})
# A longer list of labels or thresholds would take too much memory in the cache.
_MOST_CACHED_ITEMS = 4096
_MOST_CACHED_SPECS = 64
_CONTAINERS = frozenset({list, tuple, dict, np.ndarray})


class Spec:
    """A call is a Spec and columns. Its attributes are the options by their names, once checked."""

    def __init__(
        self,
        verb: Verb,
        *,
        threshold: object = None,
        thresholds: object = None,
        bins: object = None,
        pos_label: object = None,
        neg_label: object = None,
        labels: object = None,
        other: object = None,
        ignore_label: object = None,
        missing: object = "raise",
        missing_key: object = None,
        axis: object = None,
        class_axis: object = None,
        top_k: object = None,
        logits: object = None,
        is_tally: bool = False,
    ) -> None:
        self.verb, self.is_tally = verb, is_tally
        self.names = "y_true", _PREDICTIONS.get(verb, "y_pred")
        self.missing = _choice(missing, "missing", "raise", "drop")
        missing_key = missing if missing_key is None else missing_key
        self.missing_key = _choice(missing_key, "missing_key", "keep", "raise", "drop")
        self.pos_label = None if pos_label is None else _class(pos_label, "pos_label")
        self.neg_label = None if neg_label is None else _class(neg_label, "neg_label")
        self.ignore_label = None if ignore_label is None else _label(ignore_label, "ignore_label")
        self.labels = None if labels is None else classes(labels)
        self._read_axes(axis, class_axis, top_k)
        self._read_classes(labels, other)
        self.has_two_classes = verb != "confusion" and class_axis is None
        self._check_labels()
        self.logits = None if logits is None else flag(logits, "logits")
        self._read_cuts(threshold, thresholds, bins)
        is_given_scores = threshold is not None or class_axis is not None
        self.takes_scores = is_given_scores or verb in ("sweep", "calibration")
        #: Whether a sweep's thresholds are its scores: all of them, or those that "auto" picks.
        self.keeps_scores = verb == "sweep" and self.grid is None
        #: Whether rounding an integer score to a float could change a count.
        self.needs_exact_scores = self.keeps_scores or _thresholds.are_large(self.cuts)
        self.options = self._options()
        self.core = _core.Spec(self, _labels.plain, Groups)
        self._numbered: Spec | None = None

    def _read_axes(self, axis: object, class_axis: object, top_k: object) -> None:
        self.axis = None if axis is None else _pooled_axes(axis)
        self.class_axis = self.top_k = None
        if class_axis is not None:
            self.class_axis = whole(
                class_axis, "class_axis", "pass the axis that holds the classes"
            )
            for name, other in ("pos_label", self.pos_label), ("axis", axis):
                if other is not None:
                    raise ValueError(
                        f"class_axis={class_axis} and {name}={shown(other)} do not go together: "
                        "the first is for one true class among many; leave one out"
                    )
        elif top_k is not None or (self.labels is not None and self.verb != "confusion"):
            raise ValueError(
                f"{'labels' if top_k is None else 'top_k'} needs a score for each class; pass the "
                "axis that holds them as class_axis"
            )
        if top_k is not None:
            advice = "pass how many of the highest scores count"
            self.top_k = min(whole(top_k, "top_k", advice, least=1), 2**31)

    def _read_classes(self, labels: object, other: object) -> None:
        """The inputs hold `labels`, and the result shows `classes`."""
        self.classes, self.other = self.labels, None if other is None else _class(other, "other")
        if isinstance(labels, Mapping):
            self.classes, keys = classes(list(labels.values())), self.labels or ()
            positions = tuple(range(len(keys)))
            if self.class_axis is not None and keys != positions and set(keys) == set(positions):
                raise ValueError(
                    f"labels has the keys {_labels.listed(keys)}, so their order and their numbers "
                    "give the scores different classes; pass dict(sorted(labels.items()))"
                )
        if self.other is None:
            return
        if not self.classes or self.class_axis is not None:
            raise ValueError(
                f"other={shown(other)} is the class of predicted labels outside labels=; pass the "
                "classes as labels=, and no class_axis"
            )
        if _labels.key(self.other) in _labels.positions(self.classes):
            raise ValueError(
                f"other={shown(other)} is one of the labels; give it a name of its own"
            )
        self.classes = (*self.classes, self.other)

    def _check_labels(self) -> None:
        positive, negative, ignored = self.pos_label, self.neg_label, self.ignore_label
        named = {"pos_label": positive, "neg_label": negative, "ignore_label": ignored}
        named = {name: label for name, label in named.items() if label is not None}
        if len(_labels.positions(named.values())) < len(named):
            given = ", ".join(f"{name}={shown(label)}" for name, label in named.items())
            raise ValueError(f"{given} name one label twice; give each a label of its own")
        if negative is not None:
            _labels.check_one_family((positive, negative), "pos_label and neg_label")
        if ignored is not None and positive is not None:
            check_can_be_ignored(ignored, (positive,), "pos_label")
        elif ignored is not None and self.has_two_classes:
            truth = "a tally" if self.is_tally else "y_true"
            check_can_be_ignored(ignored, (1,), f"{truth} without pos_label")
        elif ignored is not None:
            check_can_be_ignored(ignored, self.labels or (), "labels")

    def _read_cuts(self, threshold: object, thresholds: object, bins: object) -> None:
        """`cuts` are the thresholds, or the edges between the bins, as the scores meet them."""
        self.threshold: float | Floats | None = None
        self.grid: Floats | None = None
        self.bins: Floats | None = None
        self.cuts: Floats | None = None
        self.has_unit_grid = is_whole(thresholds)
        self.is_auto = isinstance(thresholds, str) and thresholds == "auto"
        if threshold is not None:
            read = _thresholds.number if self.axis is None else _thresholds.for_columns
            self.threshold = read(threshold, "threshold")
            self.cuts = np.atleast_1d(self.threshold)
        elif thresholds is not None and not self.is_auto:
            self.grid = _thresholds.grid(thresholds)
            self.cuts = _thresholds.log_odds(self.grid) if self.logits else self.grid
        elif self.verb == "calibration":
            self.bins = _thresholds.edges(bins)
            self.cuts = self.bins[1:-1]

    def _options(self) -> Options:
        """What the result remembers of this call."""
        edges, labels = self.bins if self.grid is None else self.grid, self.labels or ()
        if edges is not None:
            edges.setflags(write=False)
        threshold = self.threshold
        each = tuple(threshold.tolist()) if isinstance(threshold, np.ndarray) else threshold
        pairs = zip(labels, self.classes or (), strict=False) if self.verb != "calibration" else ()
        ignored = [
            name for key, name in pairs if _labels.key(key) == _labels.key(self.ignore_label)
        ]
        positive = 1 if self.pos_label is None else self.pos_label
        return Options(
            self.verb,
            edges,
            is_multiclass=self.verb == "calibration" and self.class_axis is not None,
            is_auto=self.is_auto,
            are_log_odds=self.keeps_scores and bool(self.logits),
            is_listed=self.labels is not None,
            ignored=tuple(ignored if self.other is None else [*ignored, self.other]),
            threshold=() if each is None else (each,),
            pos_label=(positive,) if self.has_two_classes else (),
            top_k=(self.top_k or 1,) if self.verb == "confusion" else (),
            classes=(len(labels),) if labels and self.class_axis is not None else (),
        )

    def arguments(self) -> dict[str, Any]:
        """The options that make this Spec, in builtin types."""
        names = (
            "pos_label",
            "neg_label",
            "labels",
            "other",
            "ignore_label",
            "missing",
            "missing_key",
        )
        given = {name: getattr(self, name) for name in (*names, "axis", "class_axis", "top_k")}
        points = self.grid
        given |= {"logits": self.logits, "threshold": self.threshold, "bins": self.bins}
        given["thresholds"] = len(points) if points is not None and self.has_unit_grid else points
        given |= {"thresholds": "auto"} if self.is_auto else {}
        if self.labels and self.classes and self.classes[: len(self.labels)] != self.labels:
            given["labels"] = dict(zip(self.labels, self.classes, strict=False))
        return {
            name: each.tolist() if type(each) is np.ndarray else each
            for name, each in given.items()
        }

    def replaced(self, **changes: object) -> Spec:
        return Spec(self.verb, **self.arguments() | changes, is_tally=self.is_tally)

    def of_classes(self, found: int | Labels) -> Spec:
        """With the classes along `class_axis`: these, or this many from 0 on."""
        known = self._numbered
        if known is not None and len(known.labels or ()) == found:
            return known
        labels = range(found) if isinstance(found, int) else classes(found)
        if self.ignore_label is not None:
            check_can_be_ignored(self.ignore_label, labels, "the scores")
        spec = self.replaced(labels=labels)
        if isinstance(found, int):
            self._numbered = spec
        return spec

    def __reduce__(self) -> tuple[object, ...]:
        return partial(Spec, self.verb, **self.arguments()), ()


_CACHE: dict[object, Spec] = {}


def spec_of(verb: Verb, **options: Any) -> Spec:
    """The Spec of these options, which is made once if they cannot change.

    A verb always passes the same options in the same order.
    """
    # The types are part of the key, since 1, 1.0 and True are equal.
    values = options.values()
    types = (*map(type, values),)
    key = (verb, types, *(values if _CONTAINERS.isdisjoint(types) else map(_frozen, values)))
    try:
        return _CACHE[key]
    except Exception:
        # It is new, or one of its options has no hash.
        pass
    spec = Spec(verb, **options)
    if _is_immutable(key[2:]):
        if len(_CACHE) >= _MOST_CACHED_SPECS:
            _CACHE.clear()
        _CACHE[key] = spec
    return spec


def _frozen(given: Any) -> object:
    """A short list, dict or array as a tuple of its values and their types."""
    kind = type(given)
    if kind is np.ndarray:
        is_plain = given.dtype.kind in "biufU" and given.size <= _MOST_CACHED_ITEMS
        return (given.dtype.str, given.shape, given.tobytes()) if is_plain else given
    if kind not in _CONTAINERS:
        return given
    if len(given) > _MOST_CACHED_ITEMS:
        return object()
    items = (*given, *given.values()) if kind is dict else tuple(given)
    # A tuple among the items would hide the types of its own.
    return object() if tuple in (types := (*map(type, items),)) else (items, types)


def _is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_immutable, value))
    return type(value) in _IMMUTABLE or isinstance(value, type | Enum | np.number)


def _choice(value: object, argument: str, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        *others, last = (f'"{choice}"' for choice in choices)
        raise ValueError(
            f"{argument}={shown(value)} is not an option; pass {', '.join(others)} or {last}"
        )
    return value


def check_can_be_ignored(ignored: Hashable, classes: Sequence[Hashable], argument: str) -> None:
    """The classes are all of one family."""
    if classes and not _labels.can_match(ignored, classes[0]):
        raise TypeError(
            f"ignore_label={shown(ignored)} is {_labels.described(ignored)}, unlike the class "
            f"{shown(classes[0])} of {argument}, which is {_labels.described(classes[0])}; give "
            "both one type, or the rows that it means may be counted"
        )


def _pooled_axes(axis: object) -> tuple[int, ...]:
    """The axes whose rows are counted together."""
    axes = tuple(axis) if isinstance(axis, tuple | list) else (axis,)
    if axes and all(map(is_whole, axes)) and (isinstance(axis, tuple | list) or axis == 0):
        return tuple(map(int, axes))
    raise ValueError(
        f"axis={axis!r} is not supported; pass 0 for one row a column, or transpose. For a row "
        "for each channel, pass all the other axes, such as (0, 2, 3)"
    )


def kept_axis(axis: object) -> int:
    """The first axis that `axis` leaves out. Its entries are the rows of the table."""
    pooled = _pooled_axes(axis)
    axes = len(pooled) + 1
    return min(set(range(axes)) - {each % axes for each in pooled})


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
    if type(labels) is range:
        return tuple(labels)
    if isinstance(labels, str | bytes | Set) or not isinstance(labels, Iterable):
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
