"""Asks the library about all rows, or about one group's."""

import copy
import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from statistics import NormalDist
from typing import Any, Self

import numpy as np

import fourfold as ff
from fourfold._stats.metrics import MEASURES, denominators
from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked, Group
from fourfold.cli._requirements import is_compared
from fourfold.cli._scan import Entries

Figures = dict[str, Any]

#: An interval that no requirement is about gets few draws in a group, or with many clusters.
FEW_DRAWS = 1_000
DRAWS = 10_000
_MANY_CLUSTERS = 10_000
_ALPHA = 0.05
# With more groups, the corrected level lies too far out for the bootstrap's draws to show it. The
# interval for this many is then stretched as a normal one would be.
_MOST_GROUPS_DRAWN = 100
# For `--min-support`, each metric of a curve has the denominator of a metric of counts.
_DIVIDES_AS = {"roc_auc": "informedness", "ks": "informedness", "average_precision": "recall"}
# Among TN, FP, FN and TP, these mark the positive rows and the negative ones.
_TRUE_ROWS = (0, 0, 1, 1), (1, 1, 0, 0)


class Part:
    """Holds some entries, and keeps their results. A `model` is a role, such as "baseline"."""

    def __init__(self, entries: Entries, checked: Checked, options: Options) -> None:
        self._entries, self._checked, self._options = entries, checked, options
        self.rows = int(entries["frequency"].sum())
        self._label: str | None = None
        self._results: dict[tuple[object, ...], Any] = {}

    def groups(self) -> Iterator[tuple[Group, "Part"]]:
        if keys := self._checked.groups:
            codes = self._entries["by"].astype(np.min_scalar_type(len(keys)))
            ends = np.cumsum(np.bincount(codes, minlength=len(keys)))
            pieces = np.split(np.argsort(codes, kind="stable"), ends[:-1])
            for key, rows in zip(keys, pieces, strict=True):
                if len(rows):
                    entries = {role: column[rows] for role, column in self._entries.items()}
                    yield key, Part(entries, self._checked, self._options)

    def has_many_clusters(self) -> bool:
        clusters = np.sort(self._entries.get("cluster", []))
        return int(np.count_nonzero(np.diff(clusters))) > _MANY_CLUSTERS

    def of_class(self, label: str | None) -> Self:
        """Gives the same rows, whose metrics are now those of this class against the rest."""
        part = copy.copy(self)
        part._label = label
        return part

    def result(self, name: str, model: str | None = None, **more: object) -> Any:
        """Gives the result that has this metric, or None if the report has no such metric."""
        model = model or self._options.models[0]
        if (call := self._call(name, model)) is None:
            return None
        if (key := (call[0], model, *more)) not in self._results:
            (verb, given), entries = call, self._entries
            if verb is ff.confusion and entries is self._checked.entries and model != "baseline":
                # The library would sort the text 10 before 9.
                given = {"labels": self._checked.classes} | given
            if "weight" in entries:
                given["sample_weight"] = entries["weight"]
            else:
                given["frequency"] = entries["frequency"]
            self._results[key] = verb(entries["true"], entries[model], **given | more)
        result = self._results[key]
        if self._label is None:
            return result
        is_absent = self._label not in result
        return ff.Counts(tp=0, fp=0, fn=0, tn=result.total) if is_absent else result[self._label]

    def _call(self, name: str, model: str) -> tuple[Callable[..., object], Figures] | None:
        """Chooses the verb for a metric, and the options that it shares with `compare`."""
        options, checked, verb = self._options, self._checked, MEASURES[name].verb
        given = checked.named | ({"class_axis": 1} if options.matrices else {})
        of_scores = given | {"logits": True} if options.logits else given
        if verb == "sweep":
            return (ff.sweep, of_scores) if options.scored else None
        if verb == "calibration":
            return (ff.calibration, of_scores) if model in checked.probabilities else None
        if checked.positive is None:
            return ff.confusion, given
        threshold = checked.thresholds.get(model)
        return (
            None if options.scored and threshold is None else (ff.count, {"threshold": threshold})
        )

    def value(self, name: str, model: str | None = None) -> float:
        value: float = attrgetter(name)(self.result(name, model))
        return value

    def support(self, name: str, model: str) -> int:
        """Counts the rows in the metric's denominator or, if it has several, in the smallest."""
        metric = MEASURES[_DIVIDES_AS.get(name, name)].metric
        if metric.kind != "ratio" or (self._checked.positive or self._label) is None:
            return self.rows
        rows = {"sample_weight": None, "frequency": self._entries["frequency"]}
        cells = self.result(name, model, **rows)
        cells = cells.at(math.inf) if isinstance(cells, ff.Sweep) else cells
        marks = denominators(metric)
        # A model must not escape a bound on its MCC by flagging few rows.
        marks = _TRUE_ROWS if set(_TRUE_ROWS) <= set(marks) else marks
        return int(np.min(marks @ cells.matrix.ravel()))

    def interval(self, name: str, draws: int = DRAWS, *, among: int = 1) -> tuple[float, float]:
        """Gives a 95% interval, widened so that those of `among` groups all hold at that level."""
        measure = MEASURES[name]
        if "cluster" in self._entries:
            table = self.result(name, by=self._entries["cluster"])
            ends = partial(table.clustered_interval, name, draws=draws)
        else:
            ends = partial(self.result(name).interval, name)
            if among > 1 and measure.interval == "wilson" and not measure.average:
                # Wilson's interval is too short far out in the tails.
                ends = partial(ends, method="exact")
        return _widened(ends, self.value(name), among)

    def change(self, name: str, draws: int = DRAWS, *, among: int = 1) -> Figures:
        """Gives the model minus the baseline, under the keys of the JSON report."""
        ends, p_value = (math.nan, math.nan), math.nan
        if is_compared(name, self._label) and "weight" not in self._entries:
            compared = self._comparison(name, draws)
            value, before, p_value = compared.a, compared.b, compared.p_value
            ends = _widened(compared.interval, value - before, among)
        else:
            value, before = (self._comparable(name, model) for model in self._options.models)
        found = {"value": value, "baseline": before, "change": value - before}
        return found | {"interval": ends, "p_value": p_value}

    def _comparable(self, name: str, model: str) -> float:
        """Takes a macro average over the true classes, as `compare` does."""
        if (MEASURES[name].average, MEASURES[name].verb) != ("macro", "confusion"):
            return self.value(name, model)
        classes = self.result(name, model).per_class
        true = [classes.labels[at] for at in np.flatnonzero(classes.tp + classes.fn)]
        return float(attrgetter(name)(classes.select(true))) if true else math.nan

    def _comparison(self, name: str, draws: int) -> ff.Comparison:
        entries, models = self._entries, self._options.models
        if (name, draws) not in self._results:
            _, given = self._call(name, models[0]) or (None, {})
            if given.get("threshold") is not None:
                given["threshold"] = tuple(self._checked.thresholds.values())
            given |= {"frequency": entries["frequency"], "cluster": entries.get("cluster")}
            inputs = entries["true"], entries[models[0]], entries[models[1]]
            self._results[name, draws] = ff.compare(*inputs, name, draws=draws, **given)
        compared: ff.Comparison = self._results[name, draws]
        return compared


def _widened(
    ends: Callable[..., tuple[float, float]], value: float, among: int
) -> tuple[float, float]:
    """Applies Bonferroni's correction, which shares the chance of an error out among the groups."""
    drawn = min(among, _MOST_GROUPS_DRAWN)
    low, high = ends(level=1 - _ALPHA / drawn)
    if drawn == among or not math.isfinite(value):
        return low, high
    wanted, shown = (NormalDist().inv_cdf(_ALPHA / 2 / each) for each in (among, drawn))
    return value + (low - value) * wanted / shown, value + (high - value) * wanted / shown
