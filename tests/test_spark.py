"""`data=` on a real Spark, in one session on loopback."""

import re
from pathlib import Path

import fourfold as ff
import pytest
from checks import refused
from frames import CALLS, in_memory, table

from benchmarks.frames import local_spark

pyspark = pytest.importorskip("pyspark")
# PySpark leaves its sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:::pyspark")
PROJECT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        # A task may be tried twice.
        "spark.master": "local[2,2]",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "9",
        "spark.sql.unionOutputPartitioning": "false",
        # Java's optimising compiler costs a short session more than it saves.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with local_spark(tmp_path_factory.mktemp("spark"), **settings) as session:
        yield session


@pytest.fixture(scope="module")
def frame(spark):
    """It has an empty partition, and one that lacks all classes but one."""
    first, rest = (spark.createDataFrame(rows).coalesce(1) for rows in (table()[:7], table()[7:]))
    return first.union(first.localCheckpoint().where("size < 0")).union(rest).cache()


@pytest.mark.parametrize(("verb", "arguments", "options"), CALLS.values(), ids=CALLS)
def test_the_result_is_that_of_the_columns_in_memory(frame, verb, arguments, options):
    assert verb(*arguments, **options, data=frame) == in_memory(table(), verb, arguments, options)


def test_the_frame_has_an_empty_partition_and_no_rows_give_no_counts(frame):
    assert frame.rdd.glom().map(len).collect() == [7, 0, 53]
    assert ff.count("bit", "flag", by="pet", data=frame.limit(0)).labels == ()


def test_compare(frame):
    arguments = "bit", "score", "cat", "roc_auc"
    assert ff.compare(*arguments, data=frame) == in_memory(table(), ff.compare, arguments, {})


def test_a_vector_of_mllib_is_a_score_for_each_class(spark):
    from pyspark.ml.linalg import Vectors

    rows = [(0.0, Vectors.dense(0.6, 0.4)), (1.0, Vectors.sparse(2, {0: 1})), (1.0, None)]
    frame = spark.createDataFrame(rows, ["the.label", "a `vector`"])
    found = ff.confusion(*frame.columns, class_axis=1, missing="drop", data=frame)
    assert found.matrix.tolist() == [[1, 0], [1, 0]]


def test_a_task_that_fails_halfway_counts_once(frame, tmp_path):
    def failing_once(batches):
        context = pyspark.TaskContext.get()
        for number, batch in enumerate(batches):
            if number == 3 and not context.attemptNumber():
                (tmp_path / "failed").touch()
                raise OSError("the disk is gone")
            yield batch

    rows = frame.select("pet", "guess")
    found = ff.confusion("pet", "guess", data=rows.mapInArrow(failing_once, rows.schema))
    assert (tmp_path / "failed").exists()
    assert found == ff.confusion("pet", "guess", data=table())


def test_errors_arrive_as_they_were_raised(frame, spark):
    with refused(ValueError, "y_true", "the column 'gaps'", "255", row="0 of partition 0"):
        ff.count("gaps", "flag", data=frame)
    with refused(ValueError, "y_pred", "'Flag'"):
        ff.count("bit", "Flag", data=frame.where("raise_error('no row may be read') IS NULL"))
    words = spark.range(0, 2, 1, 2).selectExpr("if(id = 0, 'ok', 'OK') AS y")
    with refused(ValueError, "partition 1", "'OK'", "third label"):
        ff.count("y", "y", pos_label="fraud", data=words)


def test_the_recipe_of_the_manual(spark, monkeypatch):
    page = (PROJECT / "docs" / "scaling.md").read_text(encoding="utf-8")
    monkeypatch.chdir(PROJECT)
    names = {"spark": spark, "ff": ff}
    exec(re.search(r"(?s)Spark session -->\n```python\n(.*?)```", page)[1], names)
    rows = pytest.importorskip("pandas").read_csv("examples/breast_cancer.csv")
    expected = ff.sweep(rows.truth, rows.score, pos_label="malignant")
    assert names["curves"].roc_auc == pytest.approx(expected.roc_auc)


def test_names_are_told_apart_by_their_case(spark):
    assert ff.count("y", "Y", data=spark.range(1).selectExpr("1 AS y", "0 AS Y")).fn == 1
