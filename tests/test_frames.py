"""With `data=`, every kind of frame gives what its columns give in memory, however it is cut."""

import math
import re
from itertools import pairwise
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
from checks import refused
from child import run_child
from fourfold._api import frames
from frames import CALLS, CUTS, ROWS, in_memory, table

pa = pytest.importorskip("pyarrow")


def pieces(rows):
    return [rows.slice(start, stop - start) for start, stop in pairwise(CUTS)]


def as_lazy_polars(rows, _):
    pl = pytest.importorskip("polars", "1.34")
    return pl.concat([pl.from_arrow(piece).lazy() for piece in pieces(rows)], rechunk=False)


def as_stream(rows, _):
    batches = (batch for piece in pieces(rows) for batch in piece.to_batches())
    return pa.RecordBatchReader.from_batches(rows.schema, batches)


class Exporter:
    def __init__(self, rows, _):
        self.__arrow_c_stream__ = as_stream(rows, _).__arrow_c_stream__


def as_dataset(rows, folder):
    parquet = pytest.importorskip("pyarrow.parquet")
    for number, piece in enumerate(pieces(rows)):
        parquet.write_table(piece, folder / f"{number}.parquet")
    return pytest.importorskip("pyarrow.dataset").dataset(folder)


def as_dask(rows, _):
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    parts = [piece.to_pandas() for piece in pieces(rows)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), meta=parts[0], verify_meta=False)


SOURCES = {
    "pandas": lambda rows, _: rows.to_pandas(),
    "Polars": lambda rows, _: pytest.importorskip("polars").from_arrow(rows),
    "Arrow": lambda rows, _: rows,
    "mapping": lambda rows, _: dict(zip(rows.column_names, rows.columns, strict=True)),
    "LazyFrame": as_lazy_polars,
    "DuckDB": lambda rows, _: pytest.importorskip("duckdb").connect().from_arrow(rows),
    "reader": as_stream,
    "stream": Exporter,
    "dataset": as_dataset,
    "Dask": as_dask,
}


@pytest.fixture(autouse=True)
def every_batch_alone(monkeypatch):
    monkeypatch.setattr(frames, "_BATCH_BYTES", 0)


@pytest.fixture(params=SOURCES)
def source(request, tmp_path):
    return lambda rows: SOURCES[request.param](rows, tmp_path)


def test_the_result_is_that_of_the_columns_in_memory(source):
    rows = table()
    data = source(rows)
    for name, (verb, arguments, options) in CALLS.items():
        is_read_once = isinstance(data, pa.RecordBatchReader | Exporter)
        found = verb(*arguments, **options, data=source(rows) if is_read_once else data)
        assert found == in_memory(rows, verb, arguments, options), name


def test_no_rows(source):
    empty = table().slice(0, 0)
    assert ff.count("bit", "flag", data=source(empty)) == ff.Counts(tp=0, fp=0, fn=0, tn=0)
    assert ff.sweep("bit", "score", by=["pet", "size"], data=source(empty)).names == ("pet", "size")
    found = ff.confusion("number", "scores", class_axis=1, labels=range(3), data=source(empty))
    assert (found.labels, found.total) == ((0, 1, 2), 0)


def test_compare(source):
    rows = table()
    options = {"by": ["pet"], "cluster": "size", "frequency": "times", "threshold": 0.5}
    arguments = "bit", "score", "cat", "f1"
    found = ff.compare(*arguments, **options, draws=200, data=source(rows))
    expected = in_memory(rows, ff.compare, arguments, options | {"draws": 200})
    assert list(found) == ["cat", "dog", "emu"]
    np.testing.assert_equal(
        *([(r.a, r.interval()) for r in each.values()] for each in (found, expected))
    )
    assert math.isnan(ff.compare("bit", "score", "cat", "roc_auc", data=source(rows[:0])).a)
    with refused(ValueError, "b", "'gaps'", row=7):
        ff.compare("bit", "score", "gaps", "roc_auc", data=source(rows))


def test_a_bad_value_names_its_column_and_its_row(source, request):
    def bad(row, *facts):
        is_partitioned = request.node.callspec.id == "Dask"
        return refused(
            ValueError, *facts, row=f"{row - 31} of partition 4" if is_partitioned else row
        )

    rows = table()
    rows = rows.append_column("late", pa.array(np.where(np.arange(ROWS) == 40, np.nan, 1)))
    with bad(40, "y_score", "the column 'late'"):
        ff.sweep("bit", "late", data=source(rows))
    with bad(40, "sample_weight", "the column 'late'"):
        ff.count("bit", "flag", sample_weight="late", data=source(rows))
    with bad(40, "by['key']", "the column 'late'"):
        ff.count("bit", "flag", by={"key": "late"}, data=source(rows))
    with bad(40, "y_pred", "the column 'late'"):
        ff.confusion(
            "number", ["cat", "late", "emu"], class_axis=1, labels=range(3), data=source(rows)
        )
    with refused(ValueError, "the column 'null scores'", "a missing value"):
        ff.confusion("number", "null scores", class_axis=1, data=source(rows))


def test_batches_are_judged_together(source):
    words = ["fraud", "ok"] * 10 + ["fraud"] * 11 + ["OK"] * (ROWS - 31)
    hot = np.eye(2, dtype=int)[np.arange(ROWS) % 2]
    nearly = np.append(hot[:-1, 1], 0)
    rows = pa.table({"y": words, "a": hot[:, 0], "b": hot[:, 1], "c": nearly})
    with refused(ValueError, "'OK'", "'ok'", "third label"):
        ff.sweep("y", "a", pos_label="fraud", data=source(rows))
    with refused(ValueError, "one-hot"):
        ff.confusion(["a", "b"], ["b", "a"], data=source(rows))
    assert ff.confusion(["a", "c"], ["b", "a"], data=source(rows)).total == 2 * ROWS


def test_any_name_is_a_name(source):
    names = ["*", "^a$", 'say "a.b"', "`x` y"]
    rows = table().select(["bit", "flag", "pet", "times", "score"]).rename_columns([*names, "a"])
    found = ff.count(*names[:2], by=names[2], frequency=names[3], data=source(rows))
    assert found == ff.count(rows[0], rows[1], by={names[2]: rows[2]}, frequency=rows[3])


def test_a_column_that_is_not_there_is_refused_before_any_row_is_read(source):
    data = source(table())
    with refused(ValueError, "y_pred", "'Flag'", "'bit'"):
        ff.count("bit", "Flag", data=data)
    with refused(ValueError, "cluster", "'user'"):
        ff.compare("bit", "flag", "flag", "f1", cluster="user", data=data)
    assert ff.count("bit", "flag", data=data).total == ROWS


def test_only_the_named_columns_are_computed():
    pl, duckdb = pytest.importorskip("polars", "1.34"), pytest.importorskip("duckdb")
    lazy = pl.LazyFrame({"y": [1], "text": ["x"]}).with_columns(pl.col("text").cast(int))
    relation = duckdb.connect().sql("SELECT 1 AS y, text::INTEGER AS n FROM (SELECT 'x' AS text)")
    assert [ff.count("y", "y", data=data).tp for data in (lazy, relation)] == [1, 1]


def test_small_batches_are_joined_and_keep_their_row_numbers(monkeypatch):
    monkeypatch.setattr(frames, "_BATCH_BYTES", 300)
    values = np.where(np.arange(200) == 177, 2, 1)

    def stream():
        batches = (pa.record_batch({"y": each.copy()}) for each in np.split(values, 20))
        return pa.RecordBatchReader.from_batches(pa.schema({"y": pa.int64()}), batches)

    assert ff.confusion("y", "y", data=stream()) == ff.confusion(values, values)
    with refused(ValueError, row=177):
        ff.count("y", "y", data=stream())


def test_ordered_categories_keep_their_order():
    pl = pytest.importorskip("polars", "1.34")
    heat = pl.Series(["hot"] * 30 + ["cold"] * 30, dtype=pl.Enum(["hot", "mild", "cold"]))
    lazy = pl.concat([pl.LazyFrame({"y": heat[at : at + 20]}) for at in (40, 20, 0)])
    found = ff.confusion("y", "y", by="y", data=lazy)
    assert found.labels == found.classes == ("hot", "cold")


def test_an_enum_of_duckdb_keeps_its_order():
    query = "SELECT unnest(['cold', 'hot'])::ENUM('hot', 'mild', 'cold') AS y"
    relation = pytest.importorskip("duckdb").connect().sql(query)
    assert ff.confusion("y", "y", data=relation).labels == ("hot", "cold")


def test_a_label_has_two_columns_and_is_named_by_its_truth():
    rows = {"a": [1, 0], "b": [1, 1], "p": [0.4, 0.1], "q": [0.4, 0.9]}
    for threshold in {"q": 0.5, "p": 0.3}, {"b": 0.5, "a": 0.3}, [0.3, 0.5]:
        found = ff.count(["a", "b"], ["p", "q"], axis=0, threshold=threshold, data=rows)
        assert (found.labels, found.recall.tolist()) == (("a", "b"), [1, 0.5])


def test_bad_arguments():
    pd = pytest.importorskip("pandas")
    rows = {"y": [1, 0], "p": pd.Series([1, 0]), "q": pd.Series([1, 0], [1, 0]), "long": [1, 1, 1]}
    with refused(TypeError, "data", "list", "mapping"):
        ff.count("y", "p", data=[1, 0])
    with refused(TypeError, "y_pred", "ndarray", "leave data out"):
        ff.count("y", np.ones(2), data=rows)
    with refused(TypeError, "y_true", "NoneType"):
        ff.count(None, "p", data=rows)
    for by in [], ["y", "y"]:
        with refused(ValueError, "by", "names no column"):
            ff.count("y", "p", by=by, data=rows)
    with refused(ValueError, "'y'", "2 times"):
        ff.count("y", "y", data=pd.DataFrame([[1, 0]], columns=["y", "y"]))
    with refused(ValueError, "indexes", "'p'", "'q'"):
        ff.confusion("y", ["p", "q"], class_axis=1, labels=[0, 1], data=rows)
    with refused(ValueError, "'long'", "length"):
        ff.confusion("y", ["p", "long"], class_axis=1, labels=[0, 1], data=rows)
    with pytest.raises(ValueError, match=r"(?s)shape.*y_pred: 'long'"):
        ff.count("y", "long", data=rows)
    with refused(TypeError, "data", "Series"):
        ff.count("y", "p", data=rows["p"])
    numbered = pd.DataFrame([[0.2, 0.8, 1]])
    assert ff.confusion(2, numbered.columns[[0, 1]], class_axis=1, data=numbered).accuracy == 1


def test_no_library_is_imported_for_the_frame_of_another():
    run_child("""
        import sys, fourfold as ff
        assert ff.count("y", "y", data={"y": [1]}).tp == 1
        assert not {"pandas", "polars", "pyarrow", "duckdb", "dask", "pyspark"} & {*sys.modules}
    """)


def test_the_manuals_query_is_right_on_rare_events():
    page = (Path(__file__).parents[1] / "docs" / "scaling.md").read_text(encoding="utf-8")
    query = re.search(r'(?s)query = """(.*?)"""', page)[1].replace("...", "")
    rng = np.random.default_rng(0)
    truth = rng.random(200_000) < 0.001
    score = 1 / (1 + np.exp(14 - 2 * truth - rng.normal(size=len(truth))))
    score[:2] = 0, 1
    database = pytest.importorskip("duckdb").connect()
    database.register("predictions", pa.table({"truth": truth, "score": score}))
    truths, scores, sizes = zip(*database.execute(query).fetchall(), strict=True)
    found, exact = ff.sweep(truths, scores, frequency=sizes), ff.sweep(truth, score)
    assert len(sizes) < 10_000
    assert found.roc_auc == pytest.approx(exact.roc_auc, abs=1e-4)
    assert found.average_precision == pytest.approx(exact.average_precision, abs=1e-3)
    assert found.at(found.thresholds[99]) == exact.at(found.thresholds[99])


def test_no_rows_keep_the_width_of_their_lists(source, request):
    if request.node.callspec.id in ("pandas", "Dask"):
        pytest.skip("pandas does not know the length of its lists")
    empty = pa.table({"y": pa.array([], "int64"), "p": pa.array([], pa.list_(pa.float64(), 3))})
    assert ff.confusion("y", "p", class_axis=1, data=source(empty)).labels == (0, 1, 2)


@pytest.mark.parametrize("truth", ["tags", "null tags"])
def test_a_part_with_only_null_lists_of_labels(source, truth):
    tags = [[row % 2, row % 3 // 2, 1] for row in range(ROWS)]
    nulls = [None if 7 <= row < 31 else each for row, each in enumerate(tags)]
    rows = table().append_column("tags", [tags]).append_column("null tags", [nulls])
    options = {"threshold": [0.2, 0.3, 0.4], "axis": 0}
    kept = pa.concat_tables([rows[:7], rows[31:]])
    expected = ff.count("tags", "scores", **options, data=kept)
    assert ff.count(truth, "null scores", **options, missing="drop", data=source(rows)) == expected
    with refused(ValueError, "the column 'null", "a missing value"):
        ff.count(truth, "null scores", **options, data=source(rows))


def test_a_column_may_be_named_as_an_attribute_of_arrow(source):
    assert ff.count("y", "y", data=source(pa.table({"y": [1], "column_names": [2]}))).tp == 1


def test_duckdb_tells_names_apart_by_their_case():
    relation = pytest.importorskip("duckdb").connect().sql('SELECT 1 AS y, 0 AS "Y"')
    assert [ff.count(truth, "Y", data=relation).fn for truth in "yY"] == [1, 0]


def test_a_bad_value_leaves_duckdb_free_for_the_next_query():
    database = pytest.importorskip("duckdb").connect()
    with pytest.raises(ValueError) as caught:
        ff.count("y", "y", data=database.sql("SELECT range AS y FROM range(10_000_000)"))
    assert database.sql("SELECT 1").fetchall() == [(1,)]
    assert caught.value.fault.row == 2
