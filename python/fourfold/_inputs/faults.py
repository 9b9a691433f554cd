"""Words the error for a row that breaks a rule."""

import math
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.labels import shown
from fourfold._inputs.spec import Spec

# What an input holds: one of two classes, any class, or a score, an amount or a group.
Role: TypeAlias = Literal["binary", "class", "score", "probability", "weight", "frequency", "group"]
Kind: TypeAlias = Literal[
    "missing",
    "ignored",
    "not binary",
    "score as label",
    "wrong type",
    "third label",
    "unlisted",
    "infinite score",
    "not a probability",
    "bad weight",
    "bad frequency",
    "not a number",
    "not a label",
]
Row: TypeAlias = int | tuple[int, ...]

_TYPE_ERRORS = ("wrong type", "not a number", "not a label")
# A probability that lies this little outside 0 to 1 was most likely rounded there.
_ROUNDING = 0.001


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
    advice = ", which is not a number that a float can hold; convert the values to numbers"
    if isinstance(value, list):
        advice = ", among rows of different lengths; give each row the same number of values"
    return Fault("not a number", argument, row_at(position, shape), value, advice).error()


def uncountable(argument: str, dtype: object) -> TypeError:
    return TypeError(
        f"{argument} holds {dtype}, which cannot be counted; convert it to bool, integers, "
        "float16, bfloat16, float32, float64 or text, for instance with astype()"
    )


def not_a_label(argument: str, row: Row, error: _labels.NotALabelError) -> Exception:
    advice = f", which cannot be a label; {error.advice}"
    return Fault("not a label", argument, row, error.value, advice).error()


class Caller(NamedTuple):
    """What decides which ways out there are."""

    # The argument that holds scores, if one does.
    scores: str | None = None
    is_tally: bool = False
    # Whether the caller named the classes with `labels`.
    has_labels: bool = True


def diagnose(
    role: Role,
    argument: str,
    row: Row,
    value: Hashable,
    negative: Hashable,
    spec: Spec,
    caller: Caller = Caller(),  # noqa: B008
) -> Fault:
    kind, advice = _problem(role, value, negative, spec, caller)
    return Fault(kind, argument, row, value, advice, negative)


def _problem(
    role: Role, value: Hashable, negative: Hashable, spec: Spec, caller: Caller
) -> tuple[Kind, str]:
    if value is None and role == "group":
        return "missing", (
            '; fill it in, pass missing_key="keep" to make such rows a group, or skip them with '
            + ('missing_key="drop"' if spec.missing == "drop" else 'missing="drop"')
        )
    if value is None:
        return "missing", '; fill it in, or pass missing="drop" to skip such rows'
    if role == "weight":
        return "bad weight", "; a weight must be finite, and 0 or more"
    if role == "frequency":
        return "bad frequency", (
            "; a frequency is a whole number of rows, from 0 to 2**63 - 1: pass other numbers as "
            "sample_weight"
        )
    if role == "probability" and (not spec.logits or value == -math.inf):
        return "not a probability", _not_a_probability(value, spec)
    if role == "score" and spec.has_unit_grid and value != math.inf and not spec.logits:
        return "not a probability", (
            f", and thresholds={spec.arguments()['thresholds']} spreads that many from 0 to 1; "
            'pass logits=True if these are logits, thresholds="auto", or the thresholds themselves'
        )
    if role in ("score", "probability"):
        has_cuts = role == "score" and (spec.verb == "sweep" or spec.threshold is not None)
        why = ", so that a threshold of inf flags nothing" if has_cuts else ""
        return "infinite score", f"; a score must be below +inf{why}: clip it to a large number"
    if spec.ignore_label is not None and _labels.key(value) == _labels.key(spec.ignore_label):
        return "ignored", (
            ", which is the ignore_label, on a row whose truth is not; only the truth can mark a "
            "row as ignored, so predict a real class there"
            + (", or list it among labels=" if spec.verb == "confusion" else "")
        )
    if _labels.is_too_large(value):
        return "not a label", f", which cannot be a label; {_labels.TOO_LARGE}"
    if _labels.is_score(value) and caller.scores:
        return "score as label", (
            f", which looks like a score and not a class; is it swapped with {caller.scores}? The "
            "true classes come first"
        )
    if role == "binary" and spec.pos_label is None:
        if value in (0, 1):
            # The core reads a refused value again for this message.
            return "not binary", ", but it changed while it was being counted; count a copy"
        return "score as label" if _labels.is_score(value) else "not binary", _not_binary(caller)
    if _labels.is_score(value):
        ways = "ff.count with threshold=, or ff.sweep"
        ways = "Tally.binary with threshold=, or Tally.scores" if caller.is_tally else ways
        return (
            "score as label",
            f", which looks like a score and not a class; for scores use {ways}",
        )
    if role == "binary":
        return _beside_two_classes(value, negative, spec, caller)
    allowed = spec.labels or ()
    if allowed and not _labels.can_match(value, allowed[0]) and caller.has_labels:
        return "wrong type", (
            f", which is {_labels.described(value)} and can never be among "
            f"labels=[{_labels.listed(allowed)}]; convert the inputs and labels to one type"
        )
    if spec.class_axis is not None:
        way = "add it to labels, with a score" if caller.has_labels else "name them with labels="
        return "unlisted" if _labels.can_match(value, allowed[0]) else "wrong type", (
            f", which is not among the {len(allowed):,} classes along class_axis="
            f"{spec.class_axis} ({_labels.listed(allowed)}); {way}, or skip the rows with that "
            "truth with ignore_label="
        )
    return "unlisted", (
        f", which is not among labels=[{_labels.listed(allowed)}]; add it there, or skip the rows "
        "with that truth with ignore_label="
    )


def _not_a_probability(value: Any, spec: Spec) -> str:
    if spec.logits:
        return " for every class, which gives no probabilities; give one class a finite score"
    way = "pass logits=True if these are logits"
    if spec.verb == "sweep":
        way += ", or logits=False to rank each class's column as it is"
    if -_ROUNDING < value < 0 or 1 < value < 1 + _ROUNDING:
        way = "it looks like a rounding error, so clip the probabilities to 0 and 1"
    if spec.class_axis is None or value < 0:
        return f", which is not a probability from 0 to 1; {way}"
    if abs(value - 1) <= _core.SUM_TOLERANCE:
        return f", which is above 1; {way}"
    return f" as the sum of its probabilities, which is not within 0.02 of 1; {way}"


def _not_binary(caller: Caller) -> str:
    rule = ", but without pos_label the values must be booleans, or 0 and 1; name the "
    rule += (
        "classes with pos_label= and neg_label="
        if caller.is_tally
        else "positive class with pos_label="
    )
    if caller.scores:
        return rule
    many = "Tally.multiclass" if caller.is_tally else "ff.confusion"
    return (
        f"{rule}, pass threshold= if the predictions are scores, or use {many} for more than two "
        "classes"
    )


def _beside_two_classes(
    value: Hashable, negative: Hashable, spec: Spec, caller: Caller
) -> tuple[Kind, str]:
    positive = shown(spec.pos_label)
    if not _labels.can_match(value, spec.pos_label):
        may_be_score = isinstance(value, float) and not caller.scores
        return "wrong type", (
            f", which is {_labels.described(value)} and can never equal pos_label={positive}, "
            f"which is {_labels.described(spec.pos_label)}; convert the inputs and pos_label to "
            "one type" + ", or pass threshold= if the predictions are scores" * may_be_score
        )
    if caller.scores:
        way = f"pass whether each truth equals {positive}, with no pos_label,"
    else:
        way = f"use {'Tally.multiclass' if caller.is_tally else f'ff.confusion(...)[{positive}]'}"
    return "third label", (
        f", a third label beside the positive {positive} and the negative {shown(negative)}; "
        f"correct the label, or {way} to count that class against all others"
    )
