"""Measure fourfold beside its peers and print Markdown. Exits with 1 if a target is missed."""

import argparse
import os
import platform
import re
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import fourfold as ff
from fourfold import _core

from . import (
    binary,
    classes,
    cliffs,
    compare,
    frames,
    groups,
    growth,
    honesty,
    logits,
    memory,
    report,
    services,
    small,
    startup,
    streams,
    sweep,
)
from .tables import MET, MISSED, NOT_JUDGED, print_tables

SUITES = {
    "binary": binary.TABLES,
    "classes": classes.TABLES,
    "sweep": sweep.TABLES,
    "groups": groups.TABLES,
    "logits": logits.TABLES,
    "torch": logits.TORCH_TABLES,
    "compare": compare.TABLES,
    "frames": frames.TABLES,
    "small": small.TABLES,
    "services": services.TABLES,
    "streams": streams.TABLES,
    "report": report.TABLES,
    "memory": memory.TABLES,
    "import": startup.TABLES,
    "cliffs": cliffs.TABLES,
    "growth": growth.TABLES,
    "honesty": honesty.TABLES,
}
PACKAGES = (
    "numpy scikit-learn numba pandas polars pyarrow rapidstats scors river fast-stats "
    "polarbearings polars-ds torchmetrics torch dask duckdb pyspark matplotlib"
)


def processor() -> str:
    with suppress(OSError):
        if name := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.machine()


def installed(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return f"{package} absent"


def print_machine() -> None:
    build = ff.build_info()
    print(f"{processor()}, {os.cpu_count()} CPUs, {platform.system()} {platform.machine()}.")
    print(f"fourfold {build['version']} ({build['instruction_set']}, {build['threads']} threads).")
    print(f"Python {platform.python_version()}, {', '.join(map(installed, PACKAGES.split()))}.")
    print("\nTimes are medians. A ratio is the peer's time over fourfold's: above 1x, we lead.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the rows whose name or table title holds TEXT"
    )
    parser.add_argument("--skip-slow", action="store_true", help="leave out the slow peers")
    sets = _core.instruction_sets()
    parser.add_argument("--instruction-set", choices=sets, default=sets[0], help="for fourfold")
    options = parser.parse_args()
    _core.use_instruction_set(options.instruction_set)
    if unknown := [name for name in options.suites if name not in SUITES]:
        parser.error(f"no suite {unknown[0]!r}: choose from {', '.join(SUITES)}")
    tables = [
        table.only(options.only) for name in options.suites or SUITES for table in SUITES[name]
    ]
    if not any(table.rows for table in tables):
        parser.error(f"no row's name or table title holds {options.only!r}")

    print_machine()
    verdicts = print_tables(tables, skip_slow=options.skip_slow)
    print(f"\nTargets: {', '.join(f'{verdicts[v]} {v}' for v in (MET, MISSED, NOT_JUDGED))}.")
    return 1 if verdicts[MISSED] else 0


if __name__ == "__main__":
    sys.exit(main())
