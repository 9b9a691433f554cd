"""The cost of importing."""

import os
import statistics
import subprocess
import sys
from functools import partial

from .tables import Reading, duration, limit_table


def python(*arguments: str) -> str:
    """Run a new interpreter that caches bytecode, as an installed package has it."""
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def after_numpy(statement: str, limit: float | None = None) -> list[Reading]:
    program = (
        "import numpy, time; start = time.perf_counter(); "
        f"{statement}; print(time.perf_counter() - start)"
    )
    seconds = statistics.median(float(python("-c", program)) for _ in range(31))
    return [Reading("time beyond NumPy's import", seconds, duration, limit)]


TABLES = [
    limit_table(
        "Import",
        {
            "`import fourfold`": partial(after_numpy, "import fourfold", 0.050),
            "`import fourfold.metrics`": partial(after_numpy, "import fourfold.metrics"),
        },
    )
]
