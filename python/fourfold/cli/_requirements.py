"""`--require` and `--require-each`: a bound on one figure of the report."""

import math
import operator
import re
from collections.abc import Set
from dataclasses import dataclass
from typing import NoReturn, Self

from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import ALIASES, COUNTS, CURVE, MATRIX, METRICS, PROBABILITY, RATIOS
from fourfold.cli._errors import BadInputError, quoted

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SYNTAX = re.compile(
    r"\s*([\w.]+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.ASCII
)
_NAME = re.compile(r"(?:(\w+)\.)??(\w+)(?:\.(gap)|(?:\.(change))?(?:\.(low|high))?)")
_OF_SCORES = (*CURVE, *PROBABILITY)
#: The library has no interval for a change in these.
NEVER_COMPARED = ("ks", "ece", "mce")
#: Floats that are equal on paper differ by less than this share of their size.
ROUNDING = 1e-13


@dataclass(frozen=True)
class Requirement:
    text: str
    in_each: bool
    average: str | None
    metric: str
    is_gap: bool
    is_change: bool
    #: "low" or "high", for an end of the interval.
    end: str | None
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str, *, in_each: bool = False) -> Self:
        given = f"--require{'-each' * in_each} {quoted(text)}"
        if (match := _SYNTAX.fullmatch(text.lower())) is None:
            raise BadInputError(
                f"{given} is not a metric, then >=, <=, > or <, then a number. "
                "Write it in quotes, as in 'recall>=0.9', or the shell takes > for a redirection"
            )
        name = _NAME.fullmatch(match[1])
        if name is None or (name[1] is not None and name[1] not in AVERAGES):
            raise BadInputError(
                f"{given}: before a metric may stand one of the averages ({', '.join(AVERAGES)}), "
                "and after it .low, .high, .change, .change.low, .change.high or .gap"
            )
        average, metric, gap, change, end = name.groups()
        parts = average, ALIASES.get(metric, metric), bool(gap), bool(change), end
        requirement = cls("".join(text.split()), in_each, *parts, match[2], float(match[3]))
        if average is not None and requirement.metric not in RATIOS:
            requirement.refuse(
                f"the averages are {', '.join(AVERAGES)}, and their metrics {', '.join(RATIOS)}"
            )
        if requirement.metric not in METRICS:
            requirement.refuse(f"there is no such metric. The metrics are {', '.join(METRICS)}")
        low, high = requirement.limits
        if requirement.is_met_by(low) and requirement.is_met_by(high):
            requirement.refuse(
                f"every value meets it, as this figure lies from {low:g} to {high:g}. Write a "
                "share as a fraction, such as 0.05 for 5%"
            )
        return requirement

    @property
    def name(self) -> str:
        return self.metric if self.average is None else f"{self.average}.{self.metric}"

    @property
    def is_on_groups(self) -> bool:
        return self.in_each or self.is_gap

    @property
    def fails_only_if_sure(self) -> bool:
        """Whether the whole interval must lie on the wrong side of the bound for it to fail."""
        return self.end == ("high" if ">" in self.comparison else "low")

    @property
    def limits(self) -> tuple[float, float]:
        # The command's scores are for two classes, whose Brier score is at most 1.
        low, high = (0, 1) if self.metric == "brier" else METRICS[self.metric].limits
        if self.is_gap or self.is_change:
            return 0 if self.is_gap else low - high, high - low
        return low, high

    def check_against(self, given: Set[str]) -> None:
        """Refuse, before the file is read, what these flags can never report."""
        if self.metric in _OF_SCORES and "--score" not in given:
            self.refuse(f"{self.metric} needs --score")
        if self.metric not in _OF_SCORES and "--score" in given and "--threshold" not in given:
            self.refuse(
                f"{self.metric} needs --threshold. Without it, only "
                f"{', '.join(_OF_SCORES)} can be required"
            )
        if self.is_on_groups and "--by" not in given:
            self.refuse("it is about groups, so it needs --by")
        if self.in_each and self.is_gap:
            self.refuse("a gap is one figure for all groups, so it goes in --require")
        if self.is_change and "--baseline" not in given:
            self.refuse(".change needs --baseline")
        if self.end and "--weight" in given:
            self.refuse("with --weight there are no intervals")
        if self.end and self.is_change and self.metric in NEVER_COMPARED:
            self.refuse(f"a change in {self.metric} has no interval; require the change itself")
        is_clustered = "--cluster" in given
        without = NEVER_COMPARED if is_clustered else (*COUNTS, "average_precision", "ks")
        if self.end and not self.is_change and self.metric in without:
            self.refuse(f"{self.metric} has no interval here; require its value")

    def check_report(self, *, has_many_classes: bool, has_probabilities: bool) -> None:
        if self.average is not None and not has_many_classes:
            self.refuse(f"two classes have no average; require {self.metric} itself")
        if self.average is None and has_many_classes and self.metric not in MATRIX:
            self.refuse(
                f"with more than two classes, require {', '.join(MATRIX)} or an average "
                f"such as macro.{self.metric if self.metric in RATIOS else 'f1'}"
            )
        if self.metric in PROBABILITY and not has_probabilities:
            self.refuse(f"{self.metric} needs probabilities, and a score lies outside 0 to 1")

    def is_met_by(self, value: float) -> bool:
        # A difference keeps the rounding of its terms, however near to 0 it is.
        near_zero = ROUNDING if self.is_gap or self.limits[0] < 0 else 0
        is_rounded = not isinstance(value, int)
        if is_rounded and math.isclose(value, self.bound, rel_tol=ROUNDING, abs_tol=near_zero):
            value = self.bound
        # Every comparison with NaN is false, so an undefined metric meets no requirement.
        return bool(_COMPARISONS[self.comparison](value, self.bound))

    def refuse(self, reason: str) -> NoReturn:
        raise BadInputError(f"--require{'-each' * self.in_each} {quoted(self.text)}: {reason}")
