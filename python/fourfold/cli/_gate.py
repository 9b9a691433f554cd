"""Judges the requirements, and compares the model with its baseline."""

import math
from typing import Any

from fourfold._stats.metrics import METRICS
from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked, Group
from fourfold.cli._errors import listed
from fourfold.cli._figures import LOSSES, Figures, compared_metrics
from fourfold.cli._measure import DRAWS, FEW_DRAWS, Evaluation, Part
from fourfold.cli._requirements import Requirement

_NO_KEY = "(missing)"


def label_of(group: Group) -> Any:
    """As JSON has it."""
    return group[0] if len(group) == 1 else list(group)


def key_texts(label: Any) -> list[str]:
    return [key or _NO_KEY for key in (label if isinstance(label, list) else [label])]


def group_text(label: Any) -> str:
    return ", ".join(key_texts(label))


class Gate:
    def __init__(self, evaluation: Evaluation, checked: Checked, options: Options) -> None:
        self._evaluation, self._options = evaluation, options
        models = filter(None, (evaluation.model, evaluation.baseline))
        self._are_probabilities = all(model.has_probabilities for model in models)
        for each in options.require:
            each.check_report(
                has_many_classes=evaluation.whole.results.confusion is not None,
                has_probabilities=self._are_probabilities
                if each.is_change
                else evaluation.model.has_probabilities,
            )
        labelled = list(zip(map(label_of, checked.groups), evaluation.groups, strict=True))
        self._judged = [pair for pair in labelled if pair[1].support >= options.min_support]
        self.too_small = [label for label, part in labelled if part.support < options.min_support]
        # A group whose every row is dropped has no support, and no value.
        self._lost = list(map(label_of, checked.lost_groups))
        if options.min_support:
            self.too_small, self._lost = self.too_small + self._lost, []
        self.warnings = [
            f"{each.text} holds for any value that {each.name} can have"
            for each in options.require
            if each.is_vacuous
        ]

    def outcomes(self) -> list[Figures]:
        return list(map(self._judge, self._options.require))

    def _judge(self, requirement: Requirement) -> Figures:
        found: Figures = {"requirement": requirement.text}
        if not (requirement.in_each or requirement.is_gap):
            value = _figure(self._evaluation.whole, requirement)
            return found | {"value": value, "met": requirement.is_met_by(value)}
        values = [(label, _figure(part, requirement)) for label, part in self._judged]
        values += [(label, math.nan) for label in self._lost]
        if requirement.in_each:
            failed = [label for label, value in values if not requirement.is_met_by(value)]
            worst = requirement.worst([value for _, value in values])
            return found | {"value": worst, "met": bool(values) and not failed, "failed": failed}
        if undefined := [group_text(label) for label, value in values if math.isnan(value)]:
            self.warnings.append(
                f"{requirement.text} leaves out {listed(undefined)}, where the metric is nan"
            )
        defined = [value for _, value in values if not math.isnan(value)]
        gap = max(defined) - min(defined) if len(defined) > 1 else math.nan
        return found | {"value": gap, "met": requirement.is_met_by(gap)}

    def changes(self, part: Part) -> Figures:
        """By each metric that is compared there."""
        usual, asked = (
            compared_metrics(part.results),
            [each for each in self._options.require if each.is_change],
        )
        if part is self._evaluation.whole:
            usual += LOSSES[:2] * self._are_probabilities
            return {name: part.change(name) for name in [*usual, *(each.name for each in asked)]}
        draws = dict.fromkeys([*(each.name for each in asked)] or usual[:1], FEW_DRAWS)
        draws |= {each.name: DRAWS for each in asked if each.in_each}
        return {name: part.change(name, each) for name, each in draws.items()}

    def worse(self, groups: list[Figures]) -> list[Figures]:
        """Each metric of a judged group that the baseline does better, the surest first."""
        found = []
        for group in (each for each in groups if each["label"] not in self.too_small):
            for name, change in group["changes"].items():
                sign = -1 if METRICS[name.rpartition(".")[2]].lower_is_better else 1
                if sign * change["change"] < 0:
                    is_clear = all(sign * end < 0 for end in change["interval"])
                    found.append(
                        {"label": group["label"], "metric": name, "clear": is_clear, **change}
                    )
        return sorted(found, key=lambda each: (not each["clear"], -abs(each["change"])))


def _figure(part: Part, requirement: Requirement) -> float:
    name, end = requirement.name, requirement.end == "high"
    if not requirement.is_change:
        return part.interval(name)[end] if requirement.end else part.results.value(name)
    change = part.change(name)
    return float(change["interval"][end] if requirement.end else change["change"])
