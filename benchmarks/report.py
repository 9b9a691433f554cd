"""Intervals, the command and pictures."""

import io
import json
import runpy
import statistics
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fourfold as ff
import numpy as np

from . import data, resident
from .harness import Call, Peer, Race, require_agreement, timed
from .startup import python
from .tables import Reading, duration, limit_table, megabytes, speed_table

BLOCK_ROWS = 10**6
GROUP_BY = """
import duckdb, json, sys
query = "SELECT count(*) FROM read_csv(?) GROUP BY truth, label ORDER BY truth, label"
print(json.dumps([count for count, in duckdb.execute(query, [sys.argv[1]]).fetchall()]))
"""


def bootstrap_at_any_size() -> Race:
    def interval(thousands: int) -> Call:
        tp, fp, fn, tn = (thousands * cell for cell in (240, 70, 60, 630))
        counts = ff.Counts(tp=tp, fp=fp, fn=fn, tn=tn)
        return partial(counts.interval, "f1", method="bootstrap", draws=10_000, seed=0)

    # "The same time" allows a fifth for noise.
    return Race(interval(10**6), [Peer("1e3 rows", partial(interval, 1), 0.8, answer=None)])


def bootstrap_from_rows(draws: int) -> Race:
    y, p = data.labels(10**6)

    def rapidstats() -> Call:
        bootstrap = import_module("rapidstats").Bootstrap(draws, seed=0)
        return lambda: bootstrap.confusion_matrix(y, p).fbeta[::2]

    # The draws differ, so the ends agree only to about a sixth of the interval's width.
    return Race(
        lambda: ff.count(y, p).interval("f1", method="bootstrap", draws=draws, seed=0),
        [Peer("`rapidstats.Bootstrap`", rapidstats, target=100, tolerance=8e-4)],
    )


@cache
def scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="fourfold-")


def predictions_file(rows: int) -> tuple[Path, data.Array]:
    """A CSV file, and its tn, fp, fn and tp."""
    y, p = data.labels(BLOCK_ROWS)
    codes = 2 * y + p
    lines = np.array([f"{truth},{label}\n" for truth in data.MAIL for label in data.MAIL])
    block = "".join(lines[codes].tolist())
    path = Path(scratch().name, f"{rows}.csv")
    with path.open("w") as file:
        file.write("truth,label\n")
        file.writelines([block] * (rows // BLOCK_ROWS))
    return path, np.bincount(codes) * (rows // BLOCK_ROWS)


def report_arguments(path: Path) -> list[str]:
    options = "--true truth --pred label --pos-label spam --format json"
    return ["report", str(path), *options.split()]


def reported_cells(output: str) -> list[int]:
    report = json.loads(output)
    return [report[cell] for cell in ("tn", "fp", "fn", "tp")]


def command(rows: int = 10**7) -> Race:
    import_module("duckdb")
    path, _ = predictions_file(rows)
    group_by = partial(python, "-c", GROUP_BY, str(path))
    return Race(
        partial(python, "-m", "fourfold", *report_arguments(path)),
        [Peer("DuckDB's `GROUP BY`", lambda: group_by, target=1 / 1.5, answer=json.loads)],
        answer=reported_cells,
        budget=12,
    )


def against_group_by(path: Path, pattern: str, keys: str, *options: str) -> list[Reading]:
    """The command may take three times as long as DuckDB, or 3 s if that is more."""
    query = f"SELECT {keys}, count(*) AS size FROM read_csv(?) GROUP BY ALL"
    program = f"import duckdb, sys; print(duckdb.execute({query!r}, sys.argv[1:])"
    theirs = partial(python, "-c", f"{program}.fetchnumpy()['size'].sum())", pattern)
    ours = partial(python, "-m", "fourfold", *report_arguments(path), *options)
    (rows, first), (output, second) = timed(theirs), timed(ours)
    require_agreement("DuckDB", int(rows), sum(reported_cells(output)))
    peer, own = min(first, timed(theirs)[1]), min(second, timed(ours)[1])
    return [
        Reading("DuckDB's `GROUP BY`", peer, duration),
        Reading("fourfold", own, duration, max(3 * peer, 3)),
    ]


def small_files(files: int = 3000, rows: int = 200) -> list[Reading]:
    import_module("duckdb")
    folder = Path(scratch().name, "parts")
    folder.mkdir(exist_ok=True)
    mail = np.array(data.MAIL)[np.array(data.labels(files * rows), int).T.reshape(files, rows, 2)]
    for number, part in enumerate(mail.tolist()):
        lines = ["truth,label", *map(",".join, part), ""]
        (folder / f"part-{number:05}.csv").write_text("\n".join(lines))
    return against_group_by(folder, f"{folder}/*.csv", "truth, label")


def clusters(rows: int = 2 * 10**6) -> list[Reading]:
    path = Path(scratch().name, "users.csv")
    with import_module("duckdb").connect() as database:
        database.execute("SET enable_progress_bar = false")
        columns = ", ".join(
            f"if(hash(i, '{name}') % 3 = 0, 'spam', 'ham') AS {name}" for name in ("truth", "label")
        )
        query = f"SELECT {columns}, 'u' || hash(i) % {rows // 4} AS id FROM range({rows}) AS t(i)"
        database.sql(query).write_csv(str(path))
    return against_group_by(path, str(path), "truth, label, id", "--cluster=id")


def run_command(arguments: list[str]) -> tuple[str, int]:
    sys.argv = ["fourfold", *arguments]
    with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        runpy.run_module("fourfold", run_name="__main__")
    return output.getvalue(), resident.peak()


def command_peak(rows: int) -> int:
    path, expected = predictions_file(rows)
    output, peak = resident.in_new_process(run_command, report_arguments(path))
    path.unlink()
    require_agreement("NumPy", expected, reported_cells(output))
    return peak


def scores_peak(rows: int) -> int:
    path = Path(scratch().name, f"{rows}.parquet")
    with import_module("duckdb").connect() as database:
        database.execute("SET enable_progress_bar = false")
        query = f"SELECT i % 2 AS y, i % 100 / 100 AS s FROM range({rows}) AS rows(i)"
        database.sql(query).write_parquet(str(path))
    options = ["--true=y", "--score=s", "--threshold=0.5", "--format=json"]
    output, peak = resident.in_new_process(run_command, ["report", str(path), *options])
    path.unlink()
    require_agreement("a quarter in each cell", [rows // 4] * 4, reported_cells(output))
    return peak


def distinct_scores(rows: int = 4 * 10**6) -> list[Reading]:
    peaks = []
    for path in (Path(scratch().name, f"distinct.{suffix}") for suffix in ("parquet", "csv")):
        with import_module("duckdb").connect() as database:
            database.execute("SET enable_progress_bar = false")
            query = f"SELECT i % 2 AS y, hash(i) / 2e19 AS s FROM range({rows}) AS rows(i)"
            database.execute(f"COPY ({query}) TO '{path}'")
        arguments = ["report", str(path), "--true=y", "--score=s", "--format=json"]
        output, peak = resident.in_new_process(run_command, arguments)
        require_agreement("the rows written", rows, json.loads(output)["rows"])
        peaks.append(peak)
        path.unlink()
    return [
        Reading("peak memory from Parquet", peaks[0], megabytes),
        Reading("from CSV", peaks[1], megabytes, 1.25 * peaks[0]),
    ]


def command_memory(rows: int = 10**7, peak: Callable[[int], int] = command_peak) -> list[Reading]:
    import_module("duckdb")
    small = peak(rows)
    return [
        Reading("peak memory", small, megabytes),
        Reading("at ten times the rows", peak(10 * rows), megabytes, 1.25 * small),
    ]


def drawing(name: str, rows: int = 10**7) -> list[Reading]:
    from fourfold import plot
    from matplotlib.figure import Figure

    def draw(curve: Any) -> None:
        figure = Figure()
        getattr(plot, name)(curve, ax=figure.subplots())
        figure.savefig(io.BytesIO(), format="png")

    y, s = data.scores(rows)
    # A new sweep each time, so that no drawing reuses arrays that an earlier one derived.
    seconds = statistics.median(timed(partial(draw, ff.sweep(y, s)))[1] for _ in range(3))
    return [Reading("from the sweep to a PNG", seconds, duration, 1.5)]


TABLES = [
    speed_table(
        "Bootstrap interval of F1",
        {
            "10,000 draws, 1e9 rows": bootstrap_at_any_size,
            # 10,000 draws would take rapidstats minutes. Fewer favour it, as we also count.
            "500 draws, 1e6 rows, with counting": partial(bootstrap_from_rows, 500),
        },
    ),
    speed_table("`fourfold report --pred`, from the start of Python", {"1e7-row CSV": command}),
    limit_table(
        "`fourfold report --pred` on other shapes, from the start of Python",
        {"3,000 small CSV files": small_files, "`--cluster` on 2e6 rows": clusters},
    ),
    limit_table("Memory of `fourfold report --pred`", {"1e7-row CSV": command_memory}),
    limit_table(
        "Memory of `fourfold report --score`",
        {
            "2e6-row Parquet, 100 distinct scores": partial(command_memory, 2 * 10**6, scores_peak),
            "4e6 distinct scores": distinct_scores,
        },
    ),
    limit_table(
        "Drawing a curve of 1e7 points",
        {
            f"`plot.{name}`": partial(drawing, name)
            for name in ("roc", "precision_recall", "tradeoff")
        },
    ),
]
