"""`--require`: a bound on one figure of the report."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import ALIASES, COUNTS, CURVE, MATRIX, RATIOS
from fourfold.cli._errors import BadInputError, quoted

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SYNTAX = re.compile(
    r"\s*(?:(\w+)\.)?(\w+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.ASCII
)


@dataclass(frozen=True)
class Requirement:
    text: str
    average: str | None
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _SYNTAX.fullmatch(text.lower())
        if match is None:
            raise BadInputError(
                f"--require {quoted(text)} is not a metric, then >=, <=, > or <, then a number. "
                "Write it in quotes, as in 'recall>=0.9', or the shell takes > for a redirection"
            )
        average, metric, comparison, bound = match.groups()
        metric = ALIASES.get(metric, metric)
        requirement = cls("".join(text.split()), average, metric, comparison, float(bound))
        if average is not None and (average not in AVERAGES or metric not in RATIOS):
            requirement._refuse(
                f"the averages are {', '.join(AVERAGES)}, and their metrics {', '.join(RATIOS)}"
            )
        if metric not in (known := (*COUNTS, *RATIOS, *CURVE)):
            requirement._refuse(f"there is no such metric. The metrics are {', '.join(known)}")
        return requirement

    def check_against(self, has_scores: bool, has_threshold: bool) -> None:
        """Refuse, before the file is read, what these options can never report."""
        if self.metric in CURVE and not has_scores:
            self._refuse(f"{self.metric} needs --score")
        if self.metric not in CURVE and has_scores and not has_threshold:
            self._refuse(
                f"{self.metric} needs --threshold. Without it, only "
                f"{', '.join(CURVE)} can be required"
            )

    def judge(self, figures: Mapping[str, Any]) -> dict[str, Any]:
        if self.average is not None:
            if self.average not in figures:
                self._refuse(f"two classes have no average; require {self.metric} itself")
            figures = figures[self.average]
        if self.metric not in figures:
            self._refuse(
                f"with more than two classes, require {', '.join(MATRIX)} or an average "
                f"such as macro.{self.metric if self.metric in RATIOS else 'f1'}"
            )
        value = figures[self.metric]
        # Every comparison with NaN is false, so an undefined metric meets no requirement.
        met = bool(_COMPARISONS[self.comparison](value, self.bound))
        return {"requirement": self.text, "value": value, "met": met}

    def _refuse(self, reason: str) -> NoReturn:
        raise BadInputError(f"--require {quoted(self.text)}: {reason}")
