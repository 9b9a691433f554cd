"""Hands a batch of tensors to the verbs that some metrics need."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor

import fourfold as ff
from fourfold._base.arguments import flag, whole
from fourfold._results.result import Result
from fourfold._stats.metrics import MATRIX, MEASURES, METRICS
from fourfold.torch._device import predicted

#: There is a result for each verb, under the verb's name.
Results: TypeAlias = dict[str, Result]

_OF_SCORES = "sweep", "calibration"


class Reader:
    """Knows which verb gives each name, and with which options."""

    def __init__(
        self,
        names: Sequence[str],
        classes: int | None,
        logits: bool | None,
        threshold: float | Sequence[float] | None,
        thresholds: Literal["auto"] | None,
        top_k: int | None,
        class_axis: int,
        axis: int | tuple[int, ...] | None,
        ignore_label: int | None,
    ) -> None:
        self.classes, self.class_axis, self.top_k = classes, class_axis, top_k or 1
        self.logits = None if logits is None else flag(logits, "logits")
        self.ignore_label = ignore_label
        self.verbs = {name: self._verb(name, axis) for name in names}
        shared: dict[str, object] = {"ignore_label": ignore_label}
        if classes is None:
            shared |= {} if axis is None else {"axis": axis}
            unfit: dict[str, object] = {"top_k": top_k}
        else:
            advice = "pass how many there are, or leave it out for one score a row"
            shared["labels"] = range(whole(classes, "classes", advice, least=2))
            shared["class_axis"] = whole(class_axis, "class_axis", "pass the axis of the classes")
            unfit = {"threshold": threshold, "axis": axis}
        for name, value in unfit.items():
            if value is not None:
                raise ValueError(f"{name}={value} does not go with classes={classes}; change one")
        own: dict[str, dict[str, object]] = {
            "count": {"threshold": 0.5 if threshold is None else threshold},
            "confusion": {"top_k": top_k},
            "sweep": {"logits": self.logits, "thresholds": thresholds},
            "calibration": {"logits": bool(logits)},
        }
        #: These are the keyword arguments of each verb that is needed.
        self.options = {verb: shared | own[verb] for verb in own if verb in self.verbs.values()}
        # Counting no rows finds a bad option now, and not after the first epoch.
        self.empty = self._count_nothing(axis, threshold)
        if "count" in self.options:
            self.options["count"]["threshold"] = self._cut(own["count"]["threshold"])

    def _verb(self, name: object, axis: object) -> str:
        if not isinstance(name, str) or name not in MEASURES:
            raise ValueError(
                f"names has {name!r}, which is not a metric; choose from {', '.join(METRICS)}, or "
                'an average such as "macro.f1"'
            )
        measure = MEASURES[name]
        if measure.average and self.classes is axis is None:
            raise ValueError(
                f"{name!r} is an average; pass the number of classes as classes, or axis=0 for "
                "several labels a row"
            )
        if measure.metric.kind == "ordinal" and self.classes is None:
            raise ValueError(f"{name!r} is for classes in an order; pass their number as classes")
        if measure.verb == "calibration" and axis is not None:
            raise ValueError(f"{name!r} takes no axis; measure it in a Metrics of its own")
        if measure.verb in _OF_SCORES:
            return measure.verb
        return "count" if self.classes is None else "confusion"

    def _count_nothing(self, axis: int | Sequence[int] | None, threshold: object) -> Results:
        if self.classes is not None:
            return self._count(np.empty(0, int), np.empty((0, self.classes)), class_axis=-1)
        shape = [0]
        if axis is not None:
            pooled, columns = np.ravel(axis).tolist(), np.asarray(threshold).size
            shape = [0] + [columns] * len(pooled)
            if 0 not in pooled and -len(shape) not in pooled:
                raise ValueError(
                    f"axis={axis} keeps the batch's own axis, so the first rows of all batches "
                    "would be measured as one; put 0 among the axes. For a mean over images, call "
                    "fourfold.count with each image's id as by="
                )
        return self._count(np.empty(shape, int), np.empty(shape))

    def _cut(self, threshold: object) -> object:
        """Gives the threshold on the scale of the model's scores."""
        cuts = torch.as_tensor(threshold, dtype=torch.float64, device="cpu")
        if self.logits is not False and not cuts.equal(cuts.clamp(0, 1)):
            raise ValueError(
                f"threshold={threshold} is not a probability; pass one from 0 to 1, or "
                "logits=False to compare the scores with it as they are"
            )
        return (cuts.logit() if self.logits else cuts).tolist()

    def _count(self, truth: object, scores: object, **changes: object) -> Results:
        return {
            verb: getattr(ff, verb)(truth, scores, **options | changes)
            for verb, options in self.options.items()
        }

    def read(self, preds: Tensor, target: Tensor) -> Results:
        truth = target.cpu()
        # Whole numbers are predicted classes, unless they are to meet a threshold as they are.
        if not (preds.is_floating_point() or (self.logits is False and self.classes is None)):
            for name, verb in self.verbs.items():
                if self.top_k > 1 or verb in _OF_SCORES:
                    raise TypeError(
                        f"preds is {preds.dtype}, and so holds predicted classes; pass the model's "
                        f"scores, which {'top_k' if self.top_k > 1 else name} needs"
                    )
            return self._of_labels(truth, preds.cpu())
        if not preds.is_cpu and self._needs_only_labels(preds.shape, truth.shape):
            labels = predicted(preds, target, self.class_axis, self.top_k).cpu()
            # Where a row has no prediction, the verb gets the scores and says what is wrong.
            if not self._is_any_counted(labels < 0, truth):
                return self._of_labels(truth, labels)
        scores = preds.cpu()
        results = self._count(truth, scores)
        # Logits that met a threshold of 0.5 would give plausible, wrong numbers.
        takes_probabilities = self.logits is None and "count" in results
        if takes_probabilities and self._is_any_counted(scores != scores.clamp(0, 1), truth):
            raise ValueError(
                "preds has values outside 0 to 1, which are not probabilities; pass logits=True "
                "for logits, or logits=False to compare the scores with threshold as they are"
            )
        return results

    def _needs_only_labels(self, scores: torch.Size, truth: torch.Size) -> bool:
        if list(self.options) != ["confusion"] or not -len(scores) <= self.class_axis < len(scores):
            return False
        rows = list(scores)
        return rows.pop(self.class_axis) == self.classes and rows == list(truth)

    def _of_labels(self, truth: Tensor, labels: Tensor) -> Results:
        unscored = ("threshold",) if self.classes is None else ("class_axis", "top_k")
        return self._count(truth, labels, **dict.fromkeys(unscored))

    def _is_any_counted(self, marked: Tensor, truth: Tensor) -> bool:
        if self.ignore_label is not None:
            marked = marked.flatten() & (truth.flatten().double() != self.ignore_label)
        return bool(marked.any())

    def values(self, results: Results, prefix: str, undefined: float) -> dict[str, float]:
        values: dict[str, float] = {}
        for name, verb in self.verbs.items():
            result, is_of_one = results[verb], MEASURES[name].verb == "count" and name not in MATRIX
            if isinstance(result, ff.Confusion) and is_of_one:
                result = result.per_class
            values |= result.summary([name], prefix=prefix, undefined=undefined)
        return values
