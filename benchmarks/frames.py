"""Frames that are not in memory, beside the aggregation of their own engine."""

import os
import sys
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import fourfold as ff
import numpy as np

from . import data, report, resident
from .harness import Peer, Race
from .tables import Reading, figure, limit_table, megabytes, speed_table

ROWS = 10**8
SPARK_ROWS = 3 * 10**6


@cache
def parquet(rows: int) -> Path:
    """Writes a truth, a prediction, and one of 20 keys both as text and as a number."""
    pl, path = import_module("polars"), Path(report.scratch().name, f"keyed-{rows}.parquet")
    truth, predicted = data.labels(10**6)
    keys = data.groups(10**6, 20)
    block = pl.LazyFrame({"y": truth, "p": predicted, "number": keys}).with_columns(
        text=pl.format("region {}", pl.col("number").cast(pl.String).str.zfill(2))
    )
    pl.concat([block] * (rows // 10**6)).sink_parquet(path)
    return path


def f1_by_key(path: Path, key: str) -> Any:
    return ff.count("y", "p", by=key, data=import_module("polars").scan_parquet(path)).f1


def lazy_frame(key: str) -> Race:
    pl, path = import_module("polars"), parquet(ROWS)
    y, p = pl.col("y"), pl.col("p")
    query = pl.scan_parquet(path).group_by(key).agg(f1=2 * (y & p).sum() / (y.sum() + p.sum()))

    def group_by() -> Any:
        return query.collect(engine="streaming").sort(key)["f1"].to_numpy()

    peer = Peer("Polars' streaming `group_by`", lambda: group_by, 0.7)
    return Race(partial(f1_by_key, path, key), [peer], budget=2)


def peak_of(path: Path) -> int:
    f1_by_key(path, "text")
    return resident.peak()


def growth() -> list[Reading]:
    small, large = (resident.in_new_process(peak_of, parquet(n)) for n in (ROWS // 10, ROWS))
    return [
        Reading("peak at 1e7 rows", small, megabytes),
        Reading("peak at 1e8 rows", large, megabytes),
        Reading("the second over the first", large / small, figure, 1.25),
    ]


def local_spark(folder: object, **changes: str) -> Any:
    """Starts Spark on loopback alone, without its web pages."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder),
    } | changes
    return import_module("pyspark.sql").SparkSession.builder.config(map=settings).getOrCreate()


@cache
def scored_on_spark() -> Any:
    spark, folder = local_spark(report.scratch().name), Path(report.scratch().name, "scored")
    truth, score = data.scores(SPARK_ROWS)
    folder.mkdir()
    for part in range(2):
        rows = import_module("pyarrow").table(
            {"y": truth[part::2] * 1.0, "s": score[part::2].copy()}
        )
        import_module("pyarrow.parquet").write_table(rows, folder / f"{part}.parquet")
    return spark.read.parquet(str(folder))


def spark_auc(thresholds: str | None) -> Race:
    frame = scored_on_spark()
    evaluator = import_module("pyspark.ml.evaluation").BinaryClassificationEvaluator
    call = partial(evaluator(rawPredictionCol="s", labelCol="y").evaluate, frame)

    def ours() -> float:
        return ff.sweep("y", "s", thresholds=thresholds, data=frame).roc_auc

    # The first calls start Python's workers, and let Java compile.
    np.testing.assert_allclose([ours(), ours()], call(), atol=1e-4)
    peer = Peer("MLlib's `BinaryClassificationEvaluator`", lambda: call, 5, tolerance=1e-4)
    return Race(ours, [peer], budget=2)


TABLES = [
    speed_table(
        "Frames that are not in memory",
        {
            "F1 by a text key, a Parquet `LazyFrame` of 1e8 rows": partial(lazy_frame, "text"),
            "F1 by an integer key, the same `LazyFrame`": partial(lazy_frame, "number"),
            'ROC AUC of 3e6 rows on Spark, "auto"': partial(spark_auc, "auto"),
            "ROC AUC of 3e6 rows on Spark, exact": partial(spark_auc, None),
        },
    ),
    limit_table("Memory of a `LazyFrame`", {"F1 by a text key": growth}),
]
