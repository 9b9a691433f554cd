"""Words the error for a row that breaks a rule."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fourfold import _labels
from fourfold._labels import shown
from fourfold._rules import Rules

# What an input holds: one of two classes, any class, or a score, a weight or a group.
Role: TypeAlias = Literal["binary", "class", "score", "weight", "group"]
Kind: TypeAlias = Literal[
    "missing",
    "ignored",
    "not binary",
    "score as label",
    "wrong type",
    "third label",
    "unlisted",
    "infinite score",
    "bad weight",
    "not a number",
    "not a label",
]
Row: TypeAlias = int | tuple[int, ...]

_TYPE_ERRORS = ("wrong type", "not a number", "not a label")


class Fault(NamedTuple):
    """The facts of an error, which it carries as `.fault` for callers that word their own."""

    kind: Kind
    argument: str
    row: Row
    value: object
    advice: str
    negative: Hashable = None

    def error(self) -> Exception:
        value = "a missing value" if self.kind == "missing" else shown(self.value)
        message = f"{self.argument} has {value} at row {self.row}{self.advice}"
        error = TypeError(message) if self.kind in _TYPE_ERRORS else ValueError(message)
        vars(error)["fault"] = self
        return error


def row_at(position: int, shape: tuple[int, ...], *, by_columns: bool = False) -> Row:
    index = np.unravel_index(position, shape, order="F" if by_columns else "C")
    return position if shape[1:] in ((), (1,)) else tuple(map(int, index))


def not_a_number(argument: str, position: int, shape: tuple[int, ...], value: object) -> Exception:
    value = value.item() if isinstance(value, np.generic) else value
    advice = ", which is not a number that a float can hold; convert the values to numbers"
    return Fault("not a number", argument, row_at(position, shape), value, advice).error()


def not_a_label(argument: str, row: Row, value: object) -> Exception:
    advice = ", which cannot be a label; give each row one number, text or other hashable value"
    return Fault("not a label", argument, row, value, advice).error()


def diagnose(
    role: Role, argument: str, row: Row, value: Hashable, negative: Hashable, rules: Rules
) -> Fault:
    kind, advice = _problem(role, value, negative, rules)
    return Fault(kind, argument, row, value, advice, negative)


def _problem(role: Role, value: Hashable, negative: Hashable, rules: Rules) -> tuple[Kind, str]:
    if value is None:
        return "missing", '; fill it in, or pass missing="drop" to skip such rows'
    if role == "weight":
        return "bad weight", "; a weight must be finite, and 0 or more"
    if role == "score":
        return "infinite score", (
            "; a score must be below +inf, so that a threshold of inf flags nothing: "
            "clip it to a large number"
        )
    if rules.ignored is not None and _labels.key(value) == _labels.key(rules.ignored):
        return "ignored", (
            ", which is the ignore_label, on a row whose truth is not; only the truth can mark a "
            "row as ignored, so predict a real class there"
        )
    if role == "binary" and rules.positive is None:
        kind: Kind = "score as label" if _labels.is_score(value) else "not binary"
        return kind, (
            ", but without pos_label the values must be booleans, or 0 and 1; name the positive "
            "class with pos_label=, pass threshold= if the predictions are scores, or use "
            "ff.confusion for more than two classes"
        )
    if role == "binary" and _labels.family(value) != _labels.family(rules.positive):
        return "wrong type", (
            f", which is {_labels.family(value)} and can never equal "
            f"pos_label={shown(rules.positive)}, which is {_labels.family(rules.positive)}; "
            "convert the inputs and pos_label to one type"
        )
    if _labels.is_score(value):
        return "score as label", (
            ", which looks like a score and not a class; for scores use ff.count with threshold=, "
            "or ff.sweep"
        )
    if role == "binary":
        positive = shown(rules.positive)
        return "third label", (
            f", a third label beside the positive {positive} and the negative {shown(negative)}; "
            f"correct the label, or use ff.confusion(...)[{positive}] to count that class against "
            "all others"
        )
    allowed = rules.allowed or ()
    comparable = not allowed or _labels.family(value) == _labels.family(allowed[0])
    return "unlisted" if comparable else "wrong type", (
        f", which is not among labels=[{_labels.listed(allowed)}]; add it there, or skip the rows "
        "with that truth with ignore_label="
    )
