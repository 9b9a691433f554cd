"""Each verb with seeded rows for it, and the containers that rows and keys come in."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import fourfold as ff
import numpy as np
import pytest
import samples


class Verb(NamedTuple):
    call: Callable
    rows: Callable
    table: str
    numbers: tuple[str, ...]
    """Named as the command names them. The first has an interval."""

    def sample(self, n, seed=0):
        return [side.tolist() for side in self.rows(n, seed=seed)]


TIED = partial(samples.scored, levels=8)
VERBS = {
    "count": Verb(ff.count, samples.labels, "CountsTable", ("recall", "f1", "mcc", "total")),
    "threshold": Verb(partial(ff.count, threshold=0.25), TIED, "CountsTable", ("fpr", "tp")),
    "confusion": Verb(
        ff.confusion,
        partial(samples.labels, classes=4),
        "ConfusionTable",
        ("accuracy", "macro.f1", "weighted.recall", "micro.f1", "kappa", "mcc", "total"),
    ),
    "exact": Verb(ff.sweep, TIED, "SweepTable", ("roc_auc", "average_precision", "ks")),
    # The scores lie on this grid, so that its estimates have nothing to warn of.
    "grid": Verb(partial(ff.sweep, thresholds=np.arange(-40, 41) / 8), TIED, "SweepTable", ()),
}

CONTAINERS = {
    "list": list,
    "NumPy": np.array,
    "pandas": lambda values: pytest.importorskip("pandas").Series(values),
    "Polars": lambda values: pytest.importorskip("polars").Series(values),
    "Arrow": lambda values: pytest.importorskip("pyarrow").chunked_array([values[:7], values[7:]]),
}
FRAMES = {
    "pandas": lambda columns: pytest.importorskip("pandas").DataFrame(columns),
    "Polars": lambda columns: pytest.importorskip("polars").DataFrame(columns),
    "Arrow": lambda columns: pytest.importorskip("pyarrow").table(columns),
}

every_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
every_container = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)


def keys(n, seed=0):
    """Three keys, some of whose combinations do not occur."""
    rng = np.random.default_rng([seed, 12])
    region = rng.choice(["south", "north", "süd", ""], n).tolist()
    device = rng.choice([7, -1, 2**40], n).tolist()
    paid = [bool(rng.integers(2)) and name != "north" for name in region]
    return {"region": region, "device": device, "paid": paid}


def take(column, rows):
    return [column[row] for row in rows]
