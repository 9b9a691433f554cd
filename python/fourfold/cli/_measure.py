"""Hand the checked entries to the library, and get its results for the file and for each group."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import fourfold as ff
from fourfold.cli._checks import Checked
from fourfold.cli._scan import Batch


@dataclass(frozen=True)
class Results:
    """What is known of some rows. Which results exist depends on the options and the labels."""

    rows: int
    counts: ff.Counts | None = None
    confusion: ff.Confusion | None = None
    sweep: ff.Sweep | None = None


def measure(checked: Checked, threshold: float | None) -> tuple[Results, dict[str | None, Results]]:
    """The results for all rows, and for each group by its name. None is for rows without a key."""
    rows, whole, sizes, tables = 0, [], [], []
    for batch in checked.batches:
        rows += int(batch["frequency"].sum())
        whole.append(_count(batch, checked.classes))
        if "by" in batch:
            by: dict[str, Any] = {"by": batch["by"], "missing_key": "keep"}
            tables.append(_count(batch, None, **by))
            every = np.ones(len(batch["by"]), np.bool_)
            sizes.append(ff.count(every, every, frequency=batch["frequency"], **by))
    table, size = _added(tables), _added(sizes)
    names = [name for name in [*checked.groups, None] if tables and name in table]
    groups = {name: _results(size[name].total, table[name], threshold) for name in names}
    return _results(rows, _added(whole), threshold), groups


def _added(parts: list[Any]) -> Any:
    return sum(parts)


def _count(batch: Batch, classes: list[str] | None, **options: Any) -> Any:
    verb: Any = (
        ff.count if batch["true"].dtype == np.bool_ else partial(ff.confusion, labels=classes)
    )
    if "weight" in batch:
        options["sample_weight"] = batch["weight"]
    else:
        options["frequency"] = batch["frequency"]
    if "score" in batch:
        return ff.sweep(batch["true"], batch["score"], **options)
    return verb(batch["true"], batch["pred"], **options)


def _results(rows: int, result: Any, threshold: float | None) -> Results:
    if isinstance(result, ff.Sweep):
        return Results(rows, None if threshold is None else result.at(threshold), sweep=result)
    return Results(rows, result) if isinstance(result, ff.Counts) else Results(rows, None, result)
