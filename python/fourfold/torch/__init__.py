"""fourfold's metrics as a `torchmetrics.Metric`, for PyTorch and Lightning."""

from __future__ import annotations

import json
import math
import pickle
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

try:
    import torch
    import torch.distributed as dist
    from torch import Tensor
    from torchmetrics import Metric
    from torchmetrics.utilities.distributed import gather_all_tensors
except ModuleNotFoundError as error:
    error.add_note("fourfold.torch needs the `torch` extra: pip install torch torchmetrics")
    raise

from fourfold import from_json
from fourfold._base.arguments import whole
from fourfold.torch._reader import Reader, Results

__all__ = ["Metrics"]

_Gather: TypeAlias = Callable[..., list[Tensor]]


@dataclass
class _State:
    """Holds what a process has counted since the last reset."""

    results: Results = field(default_factory=dict)
    #: This is how many rows it was given, and how many of them it left out as repeats.
    given: int = 0
    repeats: int = 0

    def add(self, more: Results) -> None:
        held = self.results
        sums = {verb: held[verb] + each for verb, each in more.items() if verb in held}
        self.results = held | more | sums


class Metrics(Metric):
    """Several metrics of a classifier. Those of the same counts share one reading of each batch.

    Args:
        names: A list of names such as "accuracy", "macro.f1", "macro.roc_auc" or "ece", for which
            `compute` gives a dict of tensors. One name in place of the list gives a tensor.
        classes: How many classes have a score each. Without it there is one score a row.
        logits: `True` takes logits. By default the scores are probabilities, wherever that
            matters. `False` ranks scores, and compares them with `threshold`, as they are.
        threshold: Without `classes`, a row is predicted positive from this probability on. It is
            0.5 by default. With `axis`, it may be one for each column.
        thresholds: "auto" keeps curves in bounded memory. By default they keep every score.
        top_k: A row whose true class is among its k highest scores counts as predicted rightly.
        class_axis: The axis of the scores that holds the classes, as in PyTorch's losses.
        axis: 0 measures each column of several labels a row; (0, 2, 3) each channel of masks.
        ignore_label: Skips the rows with this truth.
        rows: The size of the data set. The rows that `DistributedSampler` repeats to even out the
            processes are then not counted.
        prefix: Stands before each key of the dict.
        undefined: Stands in place of `nan`, at which early stopping would end the training.
        **kwargs: The options of every `torchmetrics.Metric`, such as `process_group`.

    >>> metrics = Metrics(["accuracy", "macro.f1"], classes=3, prefix="val_")
    >>> metrics.update(torch.tensor([[2.0, 1, 0], [0, 3, 1]]), torch.tensor([0, 2]))
    >>> metrics.compute()
    {'val_accuracy': tensor(0.5000), 'val_macro.f1': tensor(0.3333)}
    """

    is_differentiable = False
    full_state_update = False
    _update_count: int
    _forward_cache: object

    def __init__(
        self,
        names: str | Iterable[str],
        *,
        classes: int | None = None,
        logits: bool | None = None,
        threshold: float | Sequence[float] | None = None,
        thresholds: Literal["auto"] | None = None,
        top_k: int | None = None,
        class_axis: int = 1,
        axis: int | tuple[int, ...] | None = None,
        ignore_label: int | None = None,
        rows: int | None = None,
        prefix: str = "",
        undefined: float = math.nan,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        listed = [names] if isinstance(names, str) else list(names)
        if not listed:
            raise ValueError('names is empty; pass some, such as ["accuracy"]')
        self._reader = Reader(
            listed, classes, logits, threshold, thresholds, top_k, class_axis, axis, ignore_label
        )
        self._rows = None if rows is None else whole(rows, "rows", "pass len(dataset)", least=0)
        self._prefix, self._undefined, self._is_single = prefix, undefined, isinstance(names, str)
        # The counts are not registered with `add_state`, because a MetricCollection would take
        # two Metrics with equal tensors for one, and update only the first.
        self._state, self._gathered, self._is_saved = _State(), _State(), False
        self._batch: Results = {}
        keys = list(self._reader.values(self._reader.empty, prefix, undefined))
        if self._is_single and keys != [f"{prefix}{names}"]:
            raise ValueError(
                f"{names!r} has a value for each class or column, and one name gives one tensor; "
                f"pass [{names!r}] for all of them, or an average such as 'macro.f1'"
            )

    def _place(self) -> tuple[int, int]:
        """Gives this process's rank, and the number of processes."""
        if not (dist.is_available() and dist.is_initialized()):
            return 0, 1
        return dist.get_rank(self.process_group), dist.get_world_size(self.process_group)

    def update(self, preds: Tensor, target: Tensor) -> None:
        """Count a batch of scores, or of predicted classes as integers, on any device."""
        if not (isinstance(preds, Tensor) and isinstance(target, Tensor)):
            raise TypeError(
                f"preds is a {type(preds).__name__} and target a {type(target).__name__}; pass "
                "two tensors, the model's output first"
            )
        if not target.ndim:
            # `squeeze()` leaves a last batch of one row without the axis of the rows.
            preds, target = preds.squeeze()[None], target[None]
        state, given = self._state, len(target)
        if repeats := 0 if self._rows is None else self._repeats(given, self._rows):
            preds, target = preds[:-repeats], target[:-repeats]
        try:
            self._batch = self._reader.read(preds, target)
        except (TypeError, ValueError) as error:
            error.add_note(
                "Metrics takes the model's output first and the truth second, unlike the rest of "
                "fourfold, and needs classes= for more than one score a row."
            )
            raise
        state.add(self._batch)
        state.given, state.repeats = state.given + given, state.repeats + repeats

    def _repeats(self, given: int, rows: int) -> int:
        """Counts the rows at the end of this batch that the sampler has dealt before.

        It deals the rows to the processes in turns, and starts them again to fill the last turn.
        """
        (rank, processes), seen = self._place(), self._state.given + given
        if seen > (most := -(-rows // processes)):
            raise ValueError(
                f"this process was given {seen:,} rows, and rows={rows} leaves it {most:,}; call "
                "reset() after each epoch, keep the data set's rows on the first axis, or correct "
                "rows"
            )
        return min(given, max(0, seen - len(range(rank, rows, processes))))

    def forward(self, preds: Tensor, target: Tensor) -> Any:
        """Count a batch as `update` does, and return the values of that batch alone."""
        self.update(preds, target)
        batch = _State(self._batch)
        if self.dist_sync_on_step and self.distributed_available_fn():
            batch = self._gather(batch, self.dist_sync_fn or gather_all_tensors, None)
        self._forward_cache = self._tensors(batch)
        return self._forward_cache

    def compute(self) -> Any:
        """The values of all rows since the last reset, on all processes."""
        state = self._gathered if self._is_synced else self._state
        if self.update_called and not state.results:
            raise RuntimeError(
                "this Metrics was updated and holds no batch: each was refused, or Running or a "
                "list of compute_groups tried to move its counts, which are not tensors; update it "
                "on its own"
            )
        return self._tensors(state)

    def _tensors(self, state: _State) -> Tensor | dict[str, Tensor]:
        results = state.results or self._reader.empty
        values = self._reader.values(results, self._prefix, self._undefined)
        tensors = torch.tensor(list(values.values()), dtype=torch.float32, device=self.device)
        return tensors[0] if self._is_single else dict(zip(values, tensors, strict=True))

    def reset(self) -> None:
        """Forget all rows."""
        super().reset()
        self._state, self._gathered, self._batch = _State(), _State(), {}

    def clone(self, prefix: str | None = None) -> Self:
        """A copy that counts on its own, with another prefix if one is given."""
        copy = deepcopy(self)
        copy._prefix, copy._computed = self._prefix if prefix is None else prefix, None
        return copy

    def merge_state(self, incoming_state: object) -> None:
        """Add the rows of another `Metrics` that has the same options."""
        if not isinstance(incoming_state, Metrics):
            raise TypeError(f"pass a Metrics, not a {type(incoming_state).__name__}")
        self._require_options(repr(incoming_state._reader.options))
        self._state.add(incoming_state._state.results)
        self._computed, self._update_count = None, self._update_count + incoming_state.update_count

    def _require_options(self, theirs: str) -> None:
        if theirs != (own := repr(self._reader.options)):
            raise ValueError(
                f"the rows were counted as {theirs}, and this Metrics counts as {own}; give both "
                "the same names and options"
            )

    def _gather(self, own: _State, gather: _Gather, group: object) -> _State:
        sent = _as_tensor(pickle.dumps(own)).to(self.device)
        received = gather(sent, group=group or self.process_group)
        states = [pickle.loads(_as_bytes(each)) for each in received]
        given = sorted({each.given for each in states})
        if len(given) > 1 and any(each.repeats for each in states):
            raise ValueError(
                f"the processes were given from {given[0]:,} to {given[-1]:,} rows, so no "
                f"DistributedSampler dealt them, and none are repeats; leave rows={self._rows} out"
            )
        total = _State(given=own.given, repeats=own.repeats)
        for each in states:
            total.add(each.results)
        return total

    def _sync_dist(
        self, dist_sync_fn: _Gather = gather_all_tensors, process_group: object = None
    ) -> None:
        self._gathered = self._gather(self._state, dist_sync_fn, process_group)

    def persistent(self, mode: bool = False) -> None:
        """Choose whether `state_dict` holds the counts, for a checkpoint within an epoch."""
        self._is_saved = mode

    def _save_to_state_dict(self, destination: dict[str, Tensor], prefix: str, *_: object) -> None:
        if self._is_saved:
            state = self._gathered if self._is_synced else self._state
            saved = {
                "options": repr(self._reader.options),
                "rank": 0 if self._is_synced else self._place()[0],
                "given": state.given,
                "updates": self._update_count,
                "results": {verb: each.to_json() for verb, each in state.results.items()},
            }
            destination[f"{prefix}counts"] = _as_tensor(json.dumps(saved).encode())

    def _load_from_state_dict(
        self, state_dict: dict[str, Tensor], prefix: str, *others: object, **named: object
    ) -> None:
        if (stored := state_dict.pop(f"{prefix}counts", None)) is not None:
            saved, (rank, processes) = json.loads(_as_bytes(stored)), self._place()
            self._require_options(saved["options"])
            # Every process loads the same checkpoint, and its rows must be counted once.
            texts = saved["results"] if saved["rank"] % processes == rank else {}
            results: Results = {verb: from_json(text) for verb, text in texts.items()}
            self.reset()
            self._state, self._update_count = _State(results, saved["given"]), saved["updates"]
        super()._load_from_state_dict(state_dict, prefix, *others, **named)

    def extra_repr(self) -> str:
        return ", ".join(self._reader.verbs)


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _as_bytes(tensor: Tensor) -> bytes:
    return bytes(tensor.cpu().numpy().data)
