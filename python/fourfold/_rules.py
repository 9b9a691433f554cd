"""The options that say which labels are expected, and which rows are skipped."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from fourfold import _labels
from fourfold._labels import shown


class Rules(NamedTuple):
    """In the order that the core reads them. `None` is an option left out."""

    positive: Hashable = None
    negative: Hashable = None
    allowed: tuple[Hashable, ...] | None = None
    ignored: Hashable = None
    drop_missing: bool = False

    def are_plain(self) -> bool:
        """Whether each 1 is a positive row, and each 0 a negative one."""
        return self.ignored is None and (self.positive, self.negative) in ((None, None), (1, 0))


DEFAULT = Rules()


def checked(
    *,
    pos_label: object = None,
    neg_label: object = None,
    labels: object = None,
    ignore_label: object = None,
    missing: object = "raise",
) -> Rules:
    if not isinstance(missing, str) or missing not in ("raise", "drop"):
        raise ValueError(f'missing={shown(missing)} is not an option; pass "raise" or "drop"')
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
    allowed = None if labels is None else _classes(labels)
    if ignored is not None:
        check_can_be_ignored(ignored, () if positive is None else (positive,), "pos_label")
        check_can_be_ignored(ignored, allowed or (), "labels")
    return Rules(positive, negative, allowed, ignored, missing == "drop")


def check_can_be_ignored(ignored: Hashable, classes: Sequence[Hashable], argument: str) -> None:
    """The classes are all of one family."""
    if classes and not _labels.can_match(ignored, classes[0]):
        raise TypeError(
            f"ignore_label={shown(ignored)} is {_labels.described(ignored)}, unlike the class "
            f"{shown(classes[0])} of {argument}, which is {_labels.described(classes[0])}; give "
            "both one type, or the rows that it means may be counted"
        )


def check_two_classes(rules: Rules, truth: str) -> None:
    if rules.ignored is not None and rules.positive is None:
        check_can_be_ignored(rules.ignored, (1,), f"{truth} without pos_label")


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


def _classes(labels: object) -> tuple[Hashable, ...]:
    if isinstance(labels, str | bytes | Set | Mapping) or not isinstance(labels, Iterable):
        raise TypeError(
            f"labels={shown(labels)} is not a sequence; pass the classes in their order"
        )
    classes = tuple(_class(label, "labels") for label in labels)
    last = _labels.positions(classes)
    if len(last) < len(classes):
        twice = next(each for at, each in enumerate(classes) if last[_labels.key(each)] != at)
        raise ValueError(f"labels has {shown(twice)} more than once; list each class once")
    _labels.check_one_family(classes, "labels")
    return classes
