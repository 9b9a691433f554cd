"""A table of the core, whole, as builtin values. A tally's pickle holds such."""

from typing import Any

import numpy as np

from fourfold import _core


def write(table: _core.Table) -> dict[str, Any]:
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


def read(fields: dict[str, Any]) -> _core.Table:
    def array(key: str, kind: str) -> Any:
        return np.frombuffer(fields[key], f"<{kind}8").astype(f"={kind}8")

    counts = array("counts", "f" if fields["weighted"] else "i")
    groups, truth, predicted = array("positions", "i").reshape(3, len(counts))
    extras = array("extras", "f").reshape(len(counts), fields["width"])
    return _core.Table(fields["shape"], counts, (groups, truth, predicted), extras)
