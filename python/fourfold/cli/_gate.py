"""Tests the requirements, and compares the model with its baseline."""

import math

from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked, Group
from fourfold.cli._errors import listed
from fourfold.cli._figures import LOSSES, compared_metrics, gain
from fourfold.cli._parts import DRAWS, FEW_DRAWS, Figures, Part
from fourfold.cli._requirements import ROUNDING, Requirement


def key_texts(group: Group) -> list[str]:
    return [key or "(missing)" for key in (group if isinstance(group, tuple) else [group])]


def group_text(group: Group) -> str:
    return ", ".join(key_texts(group))


def failure(outcome: Figures) -> str:
    """Names a requirement that is not met, and says where or why."""
    why = f"it is {outcome['value']}"
    if groups := list(map(group_text, outcome.get("failed") or outcome.get("undefined", ()))):
        why = f"{'in' if 'failed' in outcome else 'the metric is nan in'} {listed(groups)}"
    elif "too_small" in outcome and math.isnan(outcome["value"]):
        why = "too few groups are large enough to judge"
    return f"{outcome['requirement']} ({why})"


class Gate:
    def __init__(self, checked: Checked, options: Options) -> None:
        self._checked, self._options = checked, options
        for each in options.require:
            each.check_report(
                checked.classes if checked.positive is None else None,
                has_probabilities=checked.probabilities.issuperset(self._models(each.is_change)),
            )
        self.whole = Part(checked.entries, checked, options)
        self.groups = dict(self.whole.groups())

    def _models(self, is_change: bool) -> list[str]:
        return self._options.models[: 2 if is_change else 1]

    def _is_too_small(self, group: Group, name: str, is_change: bool, label: str | None) -> bool:
        """A group whose every row is dropped has no part, and so no support."""
        least, part = self._options.min_support, self.groups.get(group)
        if not least or part is None:
            return bool(least)
        return all(part.of_class(label).support(name, x) < least for x in self._models(is_change))

    def too_small(self) -> list[Group]:
        """Lists the groups that a requirement leaves out. Without one, their positives decide."""
        asked = [(x.name, x.is_change, x.label) for x in self._options.require if x.is_on_groups]
        name = "recall" if self.whole.result("recall") is not None else "average_precision"
        return [
            group
            for group in self._checked.groups
            if any(self._is_too_small(group, *each) for each in asked or [(name, False, None)])
        ]

    def outcome(self, wanted: Requirement) -> Figures:
        found: Figures = {"requirement": wanted.text}
        if not wanted.is_on_groups:
            value = _figure(self.whole, wanted)
            return found | {"value": value, "met": wanted.is_met_by(value)}
        judged, found["too_small"] = list[Group](), []
        for group in self._checked.groups:
            is_small = self._is_too_small(group, wanted.name, wanted.is_change, wanted.label)
            (found["too_small"] if is_small else judged).append(group)
        among = len(judged) if wanted.fails_only_if_sure else 1
        values = [
            _figure(self.groups[group], wanted, among) if group in self.groups else math.nan
            for group in judged
        ]
        is_defined = len(values) > wanted.is_gap and not any(map(math.isnan, values))
        low, high = (min(values), max(values)) if is_defined else (math.nan, math.nan)
        pairs = zip(judged, values, strict=True)
        if wanted.is_gap:
            found["undefined"] = [group for group, value in pairs if math.isnan(value)]
            value = high - low
        else:
            found["failed"] = [group for group, value in pairs if not wanted.is_met_by(value)]
            value = low if ">" in wanted.comparison else high
        return found | {"value": value, "met": wanted.is_met_by(value)}

    def changes(self, part: Part) -> Figures:
        """Gives the change in each metric that is compared in this part."""
        usual = compared_metrics(part)
        asked = [each for each in self._options.require if each.is_change and not each.label]
        if part is self.whole:
            usual += LOSSES[:2] if len(self._checked.probabilities) == 2 else ()
            return {name: part.change(name) for name in [*usual, *(each.name for each in asked)]}
        draws = dict.fromkeys([each.name for each in asked] or usual[:1], FEW_DRAWS)
        draws |= {each.name: DRAWS for each in asked if each.in_each}
        return {name: part.change(name, each) for name, each in draws.items()}

    def worse(self, groups: list[Figures]) -> list[Figures]:
        """Lists each metric of a judged group that the baseline does better, the surest first."""
        found = []
        for own in groups:
            for name, change in own["changes"].items():
                is_worse = gain(name, change["change"]) < -ROUNDING
                if is_worse and not self._is_too_small(own["label"], name, True, None):
                    is_clear = all(gain(name, end) < 0 for end in change["interval"])
                    found.append(
                        {"label": own["label"], "metric": name, "clear": is_clear} | change
                    )
        return sorted(found, key=lambda each: (not each["clear"], -abs(each["change"])))


def _figure(part: Part, wanted: Requirement, among: int = 1) -> float:
    part, name, end = part.of_class(wanted.label), wanted.name, wanted.end == "high"
    if not wanted.is_change:
        return part.interval(name, among=among)[end] if wanted.end else part.value(name)
    change = part.change(name, among=among)
    return float(change["interval"][end] if wanted.end else change["change"])
