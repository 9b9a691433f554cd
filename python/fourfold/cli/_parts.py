"""All rows, or one group's, and what the library says of them."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from statistics import NormalDist
from typing import Any

import numpy as np

import fourfold as ff
from fourfold._stats.metrics import CURVE, MEASURES, PROBABILITY, denominators
from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked, Group
from fourfold.cli._requirements import NEVER_COMPARED
from fourfold.cli._scan import Entries

#: For the intervals of groups that no requirement is about, as the groups may be thousands.
FEW_DRAWS = 1_000
DRAWS = 10_000
_ALPHA = 0.05
# The draws show the tails that this many groups need. For more, the interval is stretched.
_MOST_GROUPS_DRAWN = 100
_NO_INTERVAL = math.nan, math.nan
# A curve has no formula of cells, and divides by the same rows as these metrics.
_DIVIDES_AS = {"roc_auc": "informedness", "ks": "informedness", "average_precision": "recall"}


class Part:
    """Some entries. A model goes by the role of its column: "pred", "score" or "baseline"."""

    def __init__(self, entries: Entries, checked: Checked, options: Options) -> None:
        self._entries, self._checked, self._options = entries, checked, options
        self.rows = int(entries["frequency"].sum())
        #: Why the library gives no interval, by a name such as "recall" or "f1.change".
        self.refusals: dict[str, str] = {}
        self._results: dict[tuple[object, ...], Any] = {}
        self._comparisons: dict[tuple[str, int], ff.Comparison] = {}

    def groups(self) -> Iterator[tuple[Group, "Part"]]:
        if keys := self._checked.groups:
            codes = self._entries["by"].astype(np.min_scalar_type(len(keys)))
            ends = np.cumsum(np.bincount(codes, minlength=len(keys)))
            pieces = np.split(np.argsort(codes, kind="stable"), ends[:-1])
            for key, rows in zip(keys, pieces, strict=True):
                if len(rows):
                    entries = {role: column[rows] for role, column in self._entries.items()}
                    yield key, Part(entries, self._checked, self._options)

    def result(self, name: str, model: str | None = None, by: str | None = None) -> Any:
        """The library's result that has this metric, or None if this report has no such one."""
        options, entries, model = self._options, self._entries, model or self._options.model
        verb: Callable[..., Any] = ff.count
        given: dict[str, Any] = {"threshold": options.threshold_of(model)}
        if name in CURVE:
            verb, given, exists = ff.sweep, {}, options.score is not None
        elif name in PROBABILITY:
            verb, given, exists = ff.calibration, {}, model in self._checked.probabilities
        elif self._checked.positive is None:
            is_whole = entries is self._checked.entries and model == options.model and not by
            verb, exists = ff.confusion, True
            given = {"labels": self._checked.classes if is_whole else None}
        else:
            exists = options.score is None or options.threshold is not None
        if exists and (verb, model, by) not in self._results:
            if "weight" in entries:
                given["sample_weight"] = entries["weight"]
            else:
                given["frequency"] = entries["frequency"]
            keys = None if by is None else entries[by]
            self._results[verb, model, by] = verb(entries["true"], entries[model], by=keys, **given)
        return self._results.get((verb, model, by))

    def value(self, name: str, model: str | None = None) -> float:
        value: float = attrgetter(name)(self.result(name, model))
        return value

    def support(self, name: str, model: str | None = None) -> int:
        """The rows in the metric's denominator or, if it has several, in the smallest."""
        metric = MEASURES[name].metric
        if metric.kind in ("count", "probability") or self._checked.positive is None:
            return self.rows
        entries, model = self._entries, model or self._options.model
        predicted, threshold = entries[model], self._options.threshold_of(model)
        # Scores without a threshold have only metrics that divide by true rows.
        if self._options.score is not None and threshold is None:
            predicted, threshold = entries["true"], None
        cells = ff.count(
            entries["true"], predicted, threshold=threshold, frequency=entries["frequency"]
        )
        metric = MEASURES[_DIVIDES_AS.get(name, name)].metric
        return int(np.min(denominators(metric) @ cells.matrix.ravel()))

    def interval(self, name: str, draws: int = DRAWS, *, among: int = 1) -> tuple[float, float]:
        """A 95% interval, widened so that those of `among` groups all hold at that level."""
        measure, value = MEASURES[name], self.value(name)
        if "cluster" in self._entries:
            table = self.result(name, by="cluster")
            ends = partial(table.clustered_interval, name, draws=draws)
        elif among > 1 and measure.interval == "wilson" and not measure.average:
            # Wilson's interval is too short far out in the tails.
            exact = partial(self.result(name).interval, name, method="exact")
            return self._unless_refused(name, value, exact, among, drawn=among)
        else:
            ends = partial(self.result(name).interval, name)
        return self._unless_refused(name, value, ends, among)

    def change(self, name: str, draws: int = DRAWS, *, among: int = 1) -> dict[str, Any]:
        """The model minus the baseline, under the keys of the JSON report."""
        value, before = (self._comparable(name, each) for each in (self._options.model, "baseline"))
        found: dict[str, Any] = {"value": value, "baseline": before, "change": value - before}
        found |= {"interval": _NO_INTERVAL, "p_value": math.nan}

        def ends(level: float) -> tuple[float, float]:
            comparison = self._comparison(name, draws)
            found["p_value"] = comparison.p_value
            return comparison.interval(level=level)

        if "weight" not in self._entries and name not in NEVER_COMPARED:
            found["interval"] = self._unless_refused(f"{name}.change", value - before, ends, among)
        return found

    def _comparable(self, name: str, model: str) -> float:
        """Both models' macro averages are over the true classes, and so over the same ones."""
        if MEASURES[name].average != "macro":
            return self.value(name, model)
        classes = self.result(name, model).per_class
        true = [classes.labels[at] for at in np.flatnonzero(classes.tp + classes.fn)]
        return float(attrgetter(name)(classes.select(true))) if true else math.nan

    def _comparison(self, name: str, draws: int) -> ff.Comparison:
        entries, models = self._entries, (self._options.model, "baseline")
        if (name, draws) not in self._comparisons:
            first, second = map(self._options.threshold_of, models)
            self._comparisons[name, draws] = ff.compare(
                entries["true"],
                entries[models[0]],
                entries[models[1]],
                name,
                threshold=None if name in (*CURVE, *PROBABILITY) else (first, second),
                frequency=entries["frequency"],
                cluster=entries.get("cluster"),
                draws=draws,
            )
        return self._comparisons[name, draws]

    def _unless_refused(
        self, name: str, value: float, ends: Callable[..., Any], among: int, drawn: int = 0
    ) -> tuple[float, float]:
        drawn = drawn or min(among, _MOST_GROUPS_DRAWN)
        try:
            # An interval that the library doubts must not decide a requirement either.
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                low, high = ends(level=1 - _ALPHA / drawn)
        except (ValueError, RuntimeWarning) as error:
            self.refusals[name] = str(error)
            return _NO_INTERVAL
        if drawn == among or not math.isfinite(value):
            return low, high
        wanted, shown = (NormalDist().inv_cdf(_ALPHA / 2 / each) for each in (among, drawn))
        return value + (low - value) * wanted / shown, value + (high - value) * wanted / shown
