"""A table of the core, whole, as builtin values. A tally's pickle holds such."""

import numpy as np

from fourfold import _core
from fourfold._base.types import Array
from fourfold._storage.state import Fields


def write(table: _core.Table) -> Fields:
    *positions, counts = table.occupied()
    weighted, extras = counts.dtype.kind == "f", table.extras()
    return {
        "shape": table.shape,
        "weighted": weighted,
        "positions": np.array(positions, "<i8").tobytes(),
        "counts": counts.astype("<f8" if weighted else "<i8").tobytes(),
        "width": extras.shape[1],
        "extras": extras.astype("<f8").tobytes(),
    }


def read(fields: Fields) -> _core.Table:
    def array(key: str, kind: str) -> Array:
        return np.frombuffer(fields[key], f"<{kind}8").astype(f"={kind}8")

    counts = array("counts", "f" if fields["weighted"] else "i")
    groups, truth, predicted = array("positions", "i").reshape(3, len(counts))
    extras = array("extras", "f").reshape(len(counts), fields["width"])
    if np.isnan(extras).any():
        raise ValueError("a sum is nan")
    return _core.Table(fields["shape"], counts, (groups, truth, predicted), extras)
