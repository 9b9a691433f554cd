"""Tests the requirements, and compares the model with its baseline."""

import math
from typing import Any

from fourfold._stats.metrics import MEASURES
from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked, Group
from fourfold.cli._figures import LOSSES, Figures, compared_metrics
from fourfold.cli._parts import DRAWS, FEW_DRAWS, Part
from fourfold.cli._requirements import ROUNDING, Requirement

_NO_KEY = "(missing)"


def label_of(group: Group) -> Any:
    """The group's key as the JSON report has it."""
    return group[0] if len(group) == 1 else list(group)


def key_texts(label: Any) -> list[str]:
    return [key or _NO_KEY for key in (label if isinstance(label, list) else [label])]


def group_text(label: Any) -> str:
    return ", ".join(key_texts(label))


class Gate:
    def __init__(self, checked: Checked, options: Options) -> None:
        self._checked, self._options = checked, options
        for each in options.require:
            models = {options.model, "baseline"} if each.is_change else {options.model}
            each.check_report(
                has_many_classes=checked.positive is None,
                has_probabilities=models <= checked.probabilities,
            )
        self.whole = Part(checked.entries, checked, options)
        self.groups = dict(self.whole.groups())

    def _is_too_small(self, group: Group, name: str, *, is_change: bool = False) -> bool:
        """A group whose every row is dropped has no part, and so no support."""
        least, part = self._options.min_support, self.groups.get(group)
        if not least or part is None:
            return bool(least)
        models = [self._options.model, "baseline"] if is_change else [self._options.model]
        return all(part.support(name, model) < least for model in models)

    def too_small(self) -> list[Any]:
        """The groups that some requirement leaves out. Without one, recall's support decides."""
        asked = [(each.name, each.is_change) for each in self._options.require if each.is_on_groups]
        return [
            label_of(group)
            for group in self._checked.groups
            if any(
                self._is_too_small(group, name, is_change=is_change)
                for name, is_change in asked or [("recall", False)]
            )
        ]

    def outcome(self, requirement: Requirement) -> Figures:
        found: Figures = {"requirement": requirement.text}
        if not requirement.is_on_groups:
            value = _figure(self.whole, requirement)
            return found | {"value": value, "met": requirement.is_met_by(value)}
        judged, found["too_small"] = [], []
        for group in self._checked.groups:
            if self._is_too_small(group, requirement.name, is_change=requirement.is_change):
                found["too_small"].append(label_of(group))
            else:
                judged.append(group)
        among = len(judged) if requirement.fails_only_if_sure else 1
        values = [
            _figure(self.groups[group], requirement, among) if group in self.groups else math.nan
            for group in judged
        ]
        is_defined = len(values) > requirement.is_gap and not any(map(math.isnan, values))
        low, high = (min(values), max(values)) if is_defined else (math.nan, math.nan)
        pairs = zip(map(label_of, judged), values, strict=True)
        if requirement.is_gap:
            found["undefined"] = [label for label, value in pairs if math.isnan(value)]
            value = high - low
        else:
            found["failed"] = [label for label, value in pairs if not requirement.is_met_by(value)]
            value = low if ">" in requirement.comparison else high
        return found | {"value": value, "met": requirement.is_met_by(value)}

    def changes(self, part: Part) -> Figures:
        """The change in each metric that is compared in this part."""
        usual = compared_metrics(part)
        asked = [each for each in self._options.require if each.is_change]
        if part is self.whole:
            usual += LOSSES[:2] if len(self._checked.probabilities) == 2 else ()
            return {name: part.change(name) for name in [*usual, *(each.name for each in asked)]}
        draws = dict.fromkeys([each.name for each in asked] or usual[:1], FEW_DRAWS)
        draws |= {each.name: DRAWS for each in asked if each.in_each}
        return {name: part.change(name, each) for name, each in draws.items()}

    def worse(self, figures: list[Figures]) -> list[Figures]:
        """Each metric of a judged group that the baseline does better, the surest first."""
        found = []
        for group, own in zip(self.groups, figures, strict=True):
            for name, change in own["changes"].items():
                sign = -1 if MEASURES[name].metric.lower_is_better else 1
                is_worse = sign * change["change"] < -ROUNDING
                if is_worse and not self._is_too_small(group, name, is_change=True):
                    is_clear = all(sign * end < 0 for end in change["interval"])
                    found.append(
                        {"label": own["label"], "metric": name, "clear": is_clear} | change
                    )
        return sorted(found, key=lambda each: (not each["clear"], -abs(each["change"])))


def _figure(part: Part, requirement: Requirement, among: int = 1) -> float:
    name, end = requirement.name, requirement.end == "high"
    if not requirement.is_change:
        return part.interval(name, among=among)[end] if requirement.end else part.value(name)
    change = part.change(name, among=among)
    return float(change["interval"][end] if requirement.end else change["change"])
