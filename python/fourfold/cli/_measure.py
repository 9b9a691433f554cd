"""Hand the checked entries to the library, and get its results for the file and for each group."""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np

import fourfold as ff
from fourfold._api.compare import COMPARED
from fourfold._stats.metrics import CURVE, PROBABILITY
from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked
from fourfold.cli._scan import Batch

#: For the intervals of groups that no requirement is about, as the groups may be thousands.
FEW_DRAWS = 1_000
DRAWS = 10_000


@dataclass(frozen=True)
class Results:
    """What is known of one model on some rows. Options and labels decide which results exist."""

    counts: ff.Counts | None
    confusion: ff.Confusion | None
    sweep: ff.Sweep | None
    calibration: ff.Calibration | None

    def holder(self, name: str) -> Any:
        if name in CURVE:
            return self.sweep
        return self.calibration if name in PROBABILITY else self.confusion or self.counts

    def value(self, name: str) -> float:
        value: float = attrgetter(name)(self.holder(name))
        return value


class Model:
    """The results of one column of predictions."""

    def __init__(
        self, role: str, threshold: float | None, checked: Checked, options: Options
    ) -> None:
        self.role, self.threshold, self._entries = role, threshold, checked.entries
        self._has_scores = options.score is not None
        given = checked.entries[role]
        self.has_probabilities = self._has_scores and given.min() >= 0 and given.max() <= 1
        self._has_many_classes = checked.positive is None
        self._classes = checked.classes if role != "baseline" else None
        self.whole = self._results(*self._verbs(checked.entries))

    @cached_property
    def groups(self) -> list[Results]:
        main, calibration = self._verbs(self._entries, by=self._entries["by"])
        return [self._results(main[at], calibration and calibration[at]) for at in main]

    def _verbs(self, entries: Batch, **options: Any) -> tuple[Any, Any]:
        main = "roc_auc" if self._has_scores else "accuracy"
        of_bins = self.counted("brier", entries, **options) if self.has_probabilities else None
        return self.counted(main, entries, **options), of_bins

    def counted(self, name: str, entries: Batch, **options: Any) -> Any:
        """By the verb that gives this metric."""
        verb: Any = partial(ff.count, threshold=self.threshold)
        if name in (*CURVE, *PROBABILITY):
            verb = ff.sweep if name in CURVE else ff.calibration
        elif self._has_many_classes:
            verb = partial(ff.confusion, labels=None if options else self._classes)
        if "weight" in entries:
            return verb(
                entries["true"], entries[self.role], sample_weight=entries["weight"], **options
            )
        return verb(entries["true"], entries[self.role], frequency=entries["frequency"], **options)

    def _results(self, main: Any, calibration: Any) -> Results:
        if isinstance(main, ff.Sweep):
            counts = None if self.threshold is None else main.at(self.threshold)
            return Results(counts, None, main, calibration)
        return (
            Results(main, None, None, None)
            if isinstance(main, ff.Counts)
            else Results(None, main, None, None)
        )


class Evaluation:
    """The model, its baseline if any, and the parts of the rows that a report is about."""

    def __init__(self, checked: Checked, options: Options) -> None:
        self.entries = entries = checked.entries
        self.has_intervals = options.weight is None
        self.model = Model(
            "pred" if options.score is None else "score", options.threshold, checked, options
        )
        self.baseline = None
        if options.baseline is not None:
            own = options.baseline_threshold
            self.baseline = Model(
                "baseline", options.threshold if own is None else own, checked, options
            )
        # With many classes, every row is some class's positive.
        positive = (
            entries["true"] if checked.positive is not None else np.ones(len(entries["true"]), bool)
        )
        sizes = partial(ff.count, positive, positive, frequency=entries["frequency"])
        self.whole = Part(self, None, sizes())
        table: Any = sizes(by=entries["by"]) if checked.groups else {}
        self.groups = [Part(self, at, table[at]) for at in table]
        self._compared: dict[tuple[str, bool, int], Any] = {}

    def compared(self, name: str, group: int | None, draws: int) -> ff.Comparison:
        assert self.baseline is not None
        entries, models, key = (
            self.entries,
            (self.model, self.baseline),
            (name, group is None, draws),
        )
        if key not in self._compared:
            cuts = (
                None
                if name in (*CURVE, *PROBABILITY)
                else (self.model.threshold, self.baseline.threshold)
            )
            options: Any = {
                "by": None if group is None else entries["by"],
                "cluster": entries.get("cluster"),
            }
            a, b = (entries[model.role] for model in models)
            self._compared[key] = ff.compare(
                entries["true"],
                a,
                b,
                name,
                threshold=cuts,
                frequency=entries["frequency"],
                draws=draws,
                **options,
            )
        comparison: ff.Comparison = (
            self._compared[key] if group is None else self._compared[key][group]
        )
        return comparison

    @cached_property
    def rows_of_groups(self) -> list[Any]:
        order = np.argsort(self.entries["by"], kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.entries["by"]))[:-1])


@dataclass
class Part:
    """All rows, or one group's."""

    _evaluation: Evaluation
    _group: int | None
    _sizes: ff.Counts
    _intervals: dict[tuple[str, int], tuple[float, float]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return int(self._sizes.total)

    @property
    def support(self) -> int:
        return int(self._sizes.tp)

    @property
    def is_clustered(self) -> bool:
        return "cluster" in self._evaluation.entries

    @property
    def results(self) -> Results:
        return self._of(self._evaluation.model)

    def _of(self, model: Model) -> Results:
        return model.whole if self._group is None else model.groups[self._group]

    def interval(self, name: str, draws: int = DRAWS) -> tuple[float, float]:
        if (name, draws) not in self._intervals:
            holder, entries = self.results.holder(name), self._evaluation.entries
            if not self.is_clustered:
                ends = holder.interval(name)
            else:
                if self._group is not None:
                    rows = self._evaluation.rows_of_groups[self._group]
                    entries = {role: column[rows] for role, column in entries.items()}
                table = self._evaluation.model.counted(name, entries, by=entries["cluster"])
                ends = table.clustered_interval(name, draws=draws)
            self._intervals[name, draws] = ends
        return self._intervals[name, draws]

    def change(self, name: str, draws: int = DRAWS) -> dict[str, Any]:
        """The model minus the baseline, under the keys of the JSON report."""
        evaluation = self._evaluation
        assert evaluation.baseline is not None
        value, before = self.results.value(name), self._of(evaluation.baseline).value(name)
        found = {"value": value, "baseline": before, "change": value - before}
        if not evaluation.has_intervals or name not in COMPARED:
            return found | {"interval": (math.nan, math.nan), "p_value": math.nan}
        comparison = evaluation.compared(name, self._group, draws)
        # That of accuracy is rounded once, which matters to a bound that it meets exactly.
        found["change"] = comparison.difference
        return found | {"interval": comparison.interval(), "p_value": comparison.p_value}
