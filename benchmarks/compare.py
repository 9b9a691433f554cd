"""Two models on the same rows, in the library and in the command."""

import json
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import fourfold as ff
import numpy as np

from . import data, report, resident
from .harness import Peer, Race, timed
from .tables import Reading, duration, limit_table, speed_table

GATE = "--true y --pred new --baseline old --by region --by device --format json"
GROUP_BY = """
SELECT region, device, y, new, old, count(*) FROM read_parquet(?, hive_partitioning = true)
GROUP BY ALL
"""


def f1() -> Race:
    (y, a), (_, b) = data.labels(10**7, np.int64), data.labels(10**7, np.int64, seed=1)
    return Race(
        lambda: ff.compare(y, a, b, "f1").interval(),
        [Peer("one `count`", lambda: lambda: ff.count(y, a).f1, 1 / 10, answer=None)],
        budget=1,
    )


def auc() -> Race:
    y, a = data.scores(10**6)
    b = (a + data.weights(10**6)) / 2
    return Race(
        lambda: ff.compare(y, a, b, "roc_auc").difference,
        [Peer("one `np.argsort`", lambda: a.argsort, 1, answer=None)],
        expected=ff.sweep(y, a).roc_auc - ff.sweep(y, b).roc_auc,
        budget=1,
    )


def clustered(metric: str, classes: int = 0) -> list[Reading]:
    y, a = data.classes(10**5, classes) if classes else data.scores(10**5)
    b, cut = np.roll(a, 1), 0.5 if metric == "f1" else None
    call = partial(ff.compare, y, a, b, metric, threshold=cut, cluster=data.groups(10**5, 2000))
    return [Reading("time", timed(call)[1], duration, 10)]


def scored_folder(rows: int) -> Path:
    folder = Path(report.scratch().name, f"scored-{rows}")
    columns = ", ".join(
        f"(hash(i, '{name}') % {kinds})::INTEGER AS {name}"
        for name, kinds in {"y": 2, "new": 2, "old": 2, "region": 5, "device": 3}.items()
    )
    with import_module("duckdb").connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.execute(
            f"COPY (SELECT {columns} FROM range({rows}) AS rows(i)) TO '{folder}' "
            "(FORMAT parquet, PARTITION_BY region, OVERWRITE)"
        )
    return folder


def gate() -> Race:
    folder = scored_folder(10**7)

    def group_by() -> Any:
        with import_module("duckdb").connect() as database:
            return database.execute(GROUP_BY, [f"{folder}/*/*.parquet"]).fetchall()

    def true_positives(rows: Any) -> int:
        return sum(count for _, _, y, new, _, count in rows if y and new)

    return Race(
        partial(report.run_command, ["report", str(folder), *GATE.split()]),
        [Peer("DuckDB's `GROUP BY`", lambda: group_by, 1 / 2, answer=true_positives)],
        answer=lambda done: json.loads(done[0])["tp"],
        budget=4,
    )


def gate_peak(rows: int) -> int:
    arguments = ["report", str(scored_folder(rows)), *GATE.split()]
    peak: int = resident.in_new_process(report.run_command, arguments)[1]
    return peak


def intervals_of_groups() -> Race:
    table = ff.count(*data.labels(10**5), by=data.groups(10**5, 1000))
    rows = [table[label] for label in table]

    def one_by_one() -> list[tuple[float, float]]:
        return [row.interval("recall") for row in rows]

    return Race(
        lambda: table.interval("f1"),
        [Peer("their recall intervals, one by one", lambda: one_by_one, 0.2, answer=None)],
        expected=np.transpose([row.interval("f1") for row in rows]),
    )


TABLES = [
    speed_table("Intervals", {"F1 intervals of 1,000 groups": intervals_of_groups}),
    speed_table(
        "Two models",
        {
            "`compare` F1, 1e7 int64 rows, with its draws": f1,
            "`compare` ROC AUC, 1e6 rows": auc,
            "the gate on 1e7 rows of partitioned Parquet, after start-up": gate,
        },
    ),
    limit_table(
        "`compare` on 100,000 rows in 2,000 clusters",
        {name: partial(clustered, name) for name in ("f1", "roc_auc", "average_precision", "brier")}
        | {f"macro.f1, {n:,} classes": partial(clustered, "macro.f1", n) for n in (10, 1000)},
    ),
    limit_table(
        "Memory of the gate", {"1e7 rows": partial(report.command_memory, 10**7, gate_peak)}
    ),
]
