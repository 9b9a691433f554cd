"""Parses `--require` and `--require-each`, which set a bound on one figure of the report."""

import math
import operator
import re
from collections.abc import Set
from typing import NoReturn

from fourfold._api.compare import COMPARED
from fourfold._stats.metrics import AVERAGES, MATRIX, MEASURES, METRICS
from fourfold.cli._errors import BadInputError, listed, quoted
from fourfold.cli._spelling import among

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SYNTAX = re.compile(
    r"\s*([\w.]+)(/.+?)?\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", re.ASCII
)
_NAME = re.compile(r"(.*?)(?:(\.gap)|(\.change)?(?:\.(low|high))?)$")
#: Floats that are equal on paper differ by less than this share of their size.
ROUNDING = 1e-13


def is_compared(name: str, label: str | None) -> bool:
    """Says whether a change in this metric, of all rows or of one class, has an interval."""
    return name in COMPARED and label is None


class Requirement:
    def __init__(self, text: str, *, in_each: bool = False) -> None:
        self.text, self.in_each = text, in_each
        if (match := _SYNTAX.fullmatch(text)) is None:
            self.refuse(
                "this is not a metric, then >=, <=, > or <, then a number. "
                "Write it in quotes, as in 'recall>=0.9', or the shell takes > for a redirection"
            )
        self.text, self.comparison = "".join(match.groups("")), match[3]
        #: A requirement such as "recall/cat>=0.9" is about that class against the rest.
        self.label, self.bound = match[2] and match[2][1:], float(match[4])
        #: The end is "low" or "high" for an end of the interval, and otherwise empty.
        name, gap, change, self.end = _NAME.findall(match[1].lower())[0]
        self.is_gap, self.is_change = bool(gap), bool(change)
        if name not in MEASURES:
            self.refuse(
                f"there is no such metric. The metrics are {', '.join(METRICS)}. Before a rate or "
                f"an area may stand an average ({', '.join(AVERAGES)}), and after any metric .low, "
                ".high, .change, .change.low, .change.high or .gap"
            )
        self.measure, self.name = MEASURES[name], MEASURES[name].name
        self.is_on_groups = in_each or self.is_gap
        #: Such a requirement fails only if the whole interval is on the wrong side of its bound.
        self.fails_only_if_sure = self.end == ("high" if ">" in self.comparison else "low")

    def check_against(self, given: Set[str]) -> None:
        """Refuses, before the file is read, what these flags can never report."""
        name, measure = self.name, self.measure
        is_of_scores = measure.verb in ("sweep", "calibration")
        if is_of_scores and "--pred" in given:
            self.refuse(f"{name} needs --score or --scores")
        if not is_of_scores and "--score" in given and "--threshold" not in given:
            self.refuse(f"{name} needs --threshold, to turn the scores into predictions")
        if measure.metric.kind == "ordinal" and "--label" not in given:
            self.refuse(f"{name} needs --label, to give the classes their order")
        if self.is_on_groups and "--by" not in given:
            self.refuse("it is about groups, so it needs --by")
        if self.in_each and self.is_gap:
            self.refuse("a gap is one figure for all groups, so it goes in --require")
        if self.is_change and "--baseline" not in given:
            self.refuse(".change needs --baseline")
        if self.end and "--weight" in given:
            self.refuse("with --weight there are no intervals")
        if self.end and not self._has_interval(is_clustered="--cluster" in given):
            self.refuse(f"this figure has no interval here; require it without .{self.end}")
        low, high = measure.metric.limits
        # With a probability for each class, the Brier score sums over them and reaches 2.
        high *= 2 if name == "brier" and "--scores" in given else 1
        if self.is_gap or self.is_change:
            low, high = 0 if self.is_gap else low - high, high - low
        if self.is_met_by(low) and self.is_met_by(high):
            self.refuse(
                f"every value meets it, as this figure lies from {low:g} to {high:g}. Write a "
                "share as a fraction, such as 0.05 for 5%"
            )

    def _has_interval(self, *, is_clustered: bool) -> bool:
        measure = self.measure
        if self.is_change:
            return is_compared(self.name, self.label)
        if measure.average and measure.verb == "sweep":
            return False
        if is_clustered and (self.label or measure.interval == "bins"):
            return False
        return measure.interval is not None or (is_clustered and measure.metric.kind == "count")

    def check_report(self, classes: list[str] | None, *, has_probabilities: bool) -> None:
        """Refuses what the file cannot give. The `classes` are those of a report on each class."""
        name, measure = self.name, self.measure
        is_of_two = measure.verb in ("count", "sweep") and not measure.average
        if classes is None and self.label:
            self.refuse(
                "a name after / is a class of a report on each class; for groups use "
                "--require-each, and for two classes require a metric of the positive one"
            )
        if classes is None and (measure.average or measure.verb == "confusion"):
            self.refuse("two classes have no average; require a metric of the positive class")
        if classes and self.label:
            if not (found := among(classes, [self.label])):
                self.refuse(f"{quoted(self.label)} is none of the classes {listed(classes)}")
            if not is_of_two:
                self.refuse(f"{name} is of all classes together, so leave the class out")
            self.label = found[self.label]
        elif classes and name == "predicted_over_observed":
            self.refuse(f"{name} needs --score")
        elif classes and is_of_two and name not in MATRIX:
            average = f", or an average such as macro.{name}" if f"macro.{name}" in MEASURES else ""
            self.refuse(f"each class has its own, so require such as {name}/{classes[0]}{average}")
        if measure.verb == "calibration" and not has_probabilities:
            self.refuse(f"{name} needs probabilities or --logits, and a score lies outside 0 to 1")

    def is_met_by(self, value: float) -> bool:
        # A difference keeps the rounding of its terms, however near to 0 it is.
        is_difference = self.is_gap or self.is_change or self.measure.metric.limits[0] < 0
        near = {"rel_tol": ROUNDING, "abs_tol": ROUNDING if is_difference else 0}
        if not isinstance(value, int) and math.isclose(value, self.bound, **near):
            value = self.bound
        # Every comparison with NaN is false, so an undefined metric meets no requirement.
        return bool(_COMPARISONS[self.comparison](value, self.bound))

    def refuse(self, reason: str) -> NoReturn:
        option = "--require-each" if self.in_each else "--require"
        raise BadInputError(f"{option} {quoted(self.text)}: {reason}")
