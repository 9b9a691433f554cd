"""`fourfold report` on what Spark, R, pandas and spreadsheets write, and on each type of score."""

import gzip
import json
import os
from decimal import Decimal

import fourfold as ff
import numpy as np
import pytest
from test_cli import Command, cells, table

duckdb = pytest.importorskip("duckdb")

PLAIN = "--true y --pred p"


@pytest.fixture
def report(tmp_path, capfd):
    return Command(tmp_path, capfd)


@pytest.mark.parametrize(("separator", "rows_before"), [(",", 0), ("\t", 0), (",", 30_000)])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"she said \"no\", twice"', 'she said "no", twice'),
        (r'"5\""', '5"'),
        (r'"\"a\""', '"a"'),
        (r'"a\", b"', 'a", b'),
        (r'"C:\\ \"x\""', 'C:\\ "x"'),
        ('"two\n\\"lines\\""', 'two\n"lines"'),
        # These follow the standard, where a backslash is an ordinary character.
        (r'"C:\"', "C:\\"),
        (r'"a\""b"', r"a\"b"),
    ],
)
def test_quotes_in_a_cell(report, separator, rows_before, written, meant):
    rows = ["y|g|p", *["0|a|0"] * rows_before, f"1|{written}|1", f"1|{written}|0", '0|"a"|1']
    found = report.json("\n".join(rows).replace("|", separator), f"{PLAIN} --by g")
    assert cells(found) == [1, 1, 1, rows_before]
    assert {each["label"]: each["rows"] for each in found["groups"]} == {
        meant: 2,
        "a": rows_before + 1,
    }


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("note", ['"a b"', r'"a \"b\", c"', "NA"])
def test_the_row_names_of_r(report, separator, end, note):
    rows = ['"y"|"note"|"p"', f'"1"|1|{note}|0', '"2"|0|""|0', '"7"|NA|"c"|1', ""]
    file = end.join(rows).replace("|", separator)
    assert cells(report.json(file, f"{PLAIN} --missing drop")) == [0, 0, 1, 1]
    assert "line 4: the value in column 'y' is missing" in report.error(file, PLAIN)


def test_spaces_between_cells(report):
    assert cells(report.json("y p\n1 1\n0 1\n", PLAIN)) == [1, 1, 0, 0]
    assert cells(report.json("All y and p\ny,p\n1,1\n0,1\n", PLAIN)) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "rows", ["1,1,0,5\n0,1,1,5\n", '"1","1","2",\n"0","1","3",\n', '"1",1,2,a\n"1",0,3,b\n']
)
def test_an_extra_cell_that_may_be_no_row_name_shifts_no_column(report, rows):
    assert "has 3 names, but the rows have one cell more" in report.error("y,p,w\n" + rows, PLAIN)


def numbers(separator, *column):
    rows = [("y", "x"), *((1, f'"{cell}"') for cell in column)]
    return "".join(f"{y}{separator}{x}\n" for y, x in rows)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "column",
    [
        {"1,419.37": 1419.37, "2": 2},
        {"1.419,37": 1419.37, "2": 2},
        {"1 419,37": 1419.37, "1\xa0000": 1000, "2\u202f000,500": 2000.5},
        {"1'419.37": 1419.37, "0.5": 0.5},
        {"12,34,567.5": 1234567.5},
        {"1,419": 1419, "1,000,000": 1e6, "1.250": 1.25},
        {"1.419": 1419, "1.000.000": 1e6, "1,250": 1.25},
        {"1,001": 1001, "0.5": 0.5},
        {"1.001": 1001, "0,5": 0.5},
    ],
    ids=str,
)
def test_thousands_marks(report, separator, column):
    file = numbers(separator, *column)
    assert report.json(file, "--true y --pred y --weight x")["tp"] == sum(column.values())
    for value in column.values():
        found = report.json(file, f"--true y --score x --threshold {value}")
        assert found["tp"] == sum(other >= value for other in column.values())


@pytest.mark.parametrize(
    ("separator", "column", "message"),
    [
        (",", ["30", "1,419"], "line 3: column 'x' holds '1,419', which may mark decimals or"),
        (";", ["30", "1.419"], "line 3: column 'x' holds '1.419', which may mark decimals or"),
        ("\t", ["1.419", "1,419"], "decimals or thousands"),
        (",", ["1,419.37", "1.419,37"], "one decimal mark"),
        (",", ["1,419.37", "0,5"], "one decimal mark"),
        (",", ["14,19.37"], "not a number"),
        (",", ["1.2.3"], "not a number"),
        (",", ["1 2"], "not a number"),
    ],
)
def test_marks_that_leave_doubt(report, separator, column, message):
    for options in ("--pred y --weight x", "--score x"):
        assert message in report.error(numbers(separator, *column), f"--true y {options}")


RECORDS = [{"y": 1, "p": 1, "more": [1]}, {"y": 0, "p": 1}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("start", ["", "\n ", "\ufeff"])
def test_a_json_array_of_records(report, indent, start):
    file = start + json.dumps(RECORDS, indent=indent) + "\n"
    assert cells(report.json(file, PLAIN, name="a.json")) == [1, 1, 0, 0]
    assert cells(report.json(gzip.compress(file.encode()), PLAIN, name="a.json.gz")) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("[]", "is empty"),
        ('[{"y": 1, "p": 1},', "cut short"),
        ('[{"y": 1, "p": 1}, {"y": 1}]', "row 1 (counting from 0): the value in column 'p'"),
        ('[{"y": 1, "p": 1}]\n[{"y": 0, "p": 1}]', "cannot read the file"),
    ],
)
def test_broken_json_arrays(report, file, message):
    assert message in report.error(file, PLAIN, name="a.json")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", [None, "index", "split", "table", "values"])
def test_the_other_layouts_of_pandas_name_the_one_to_use(report, orient, indent):
    frame = pytest.importorskip("pandas").DataFrame({"y": [1, 0], "p": [1, 1]})
    file = frame.to_json(orient=orient, indent=indent)
    assert 'orient="records"' in report.error(file, PLAIN, name="a.json")
    file = frame.to_json(orient="records", indent=indent)
    assert cells(report.json(file, PLAIN, name="a.json")) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("scores", "threshold"),
    [
        *((np.array([0.9, 0.7, 0.1], kind), at) for kind in "efd" for at in (0.9, 0.7, 0.1)),
        (np.array([3, 2, 1], np.int64), 2.5),
        (np.array([3, 2, 1], np.int8), 2),
        (np.array([True, False, False]), 0.5),
    ],
)
def test_a_score_in_parquet_keeps_its_type(report, scores, threshold):
    if scores.itemsize == 2:
        pytest.importorskip("pyarrow", minversion="15", reason="writes no float16 to Parquet")
    pyarrow, path, y = pytest.importorskip("pyarrow"), report.folder / "a.parquet", [1, 0, 1]
    pytest.importorskip("pyarrow.parquet").write_table(pyarrow.table({"y": y, "s": scores}), path)
    found = report.json(path, f"--true y --score s --threshold {threshold}")
    assert cells(found) == cells(ff.count(y, scores, threshold=threshold).to_dict())
    assert found["roc_auc"] == ff.sweep(y, scores).roc_auc


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("kind", ["BIGINT", "DECIMAL(30, 0)"])
@pytest.mark.parametrize("sign", [1, -1])
def test_whole_scores_that_a_float_cannot_tell_apart_are_refused(report, suffix, kind, sign):
    def scores(first):
        query = f"SELECT i AS y, ({first} + i)::{kind} AS s FROM range(2) AS t(i)"
        duckdb.sql(f"COPY ({query}) TO '{report.folder}/a.{suffix}'")
        return report.folder / f"a.{suffix}", "--true y --score s"

    assert "2**53" in report.error(*scores(sign * 2**60))
    assert report.json(*scores(sign * (2**53 - 2)))["roc_auc"] == 1


def test_large_floats_are_scores(report):
    assert report.json(table(y="100", s=["1e300", "1E20", "-inf"]), "--true y --score s")["ks"] == 1


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
@pytest.mark.parametrize("name", ["p[1].csv", "p*.csv", "p.csv"])
def test_the_file_is_the_one_that_open_reads(report, name):
    (report.folder / "elsewhere" / "inner").mkdir(parents=True)
    (report.folder / "link").symlink_to(report.folder / "elsewhere" / "inner")
    (report.folder / "elsewhere" / name).write_text("y,p\n1,1\n")
    (report.folder / name).write_text("y,p\n0,0\n")
    assert cells(report.json(report.folder / "link" / ".." / name, PLAIN)) == [1, 0, 0, 0]
    assert "No such file" in report.error(report.folder / "absent" / ".." / name, PLAIN)


def test_rows_without_a_key_still_count_for_a_requirement(report):
    file = "y,p,g\n1,1,US\n0,0,US\n1,0,\n1,0,\n"
    options = f"{PLAIN} --by g --missing drop --require recall>=0.9"
    outcome = report.run(file, options, "--format=json")
    found = json.loads(outcome.out)
    assert (outcome.status, found["recall"], found["dropped_rows"]) == (1, 1 / 3, 0)
    assert [(each["label"], each["fn"]) for each in found["groups"]] == [("US", 0), (None, 2)]
    assert "(missing)" in report.run(file, options).out


@pytest.mark.parametrize("keys", [["1", "2", "", "NA"], ["a", " "], [""]], ids=str)
@pytest.mark.parametrize(
    "options", [PLAIN, "--true many --pred p", "--true y --score s --threshold 1"]
)
@pytest.mark.parametrize("weight", ["", "--weight s"])
def test_groups_change_no_figure_for_the_whole_file(report, monkeypatch, keys, options, weight):
    monkeypatch.setattr("fourfold.cli._figures._MOST_BOOTSTRAPPED_CLASSES", 0)
    random = np.random.default_rng(0)
    y, p = random.choice(["0", "1", ""], (2, 200))
    many, s = random.integers(12, size=(2, 200))
    file = table(y=y, p=p, many=many, s=s / 8, g=random.choice(keys, 200))
    whole = report.json(file, f"{options} {weight} --missing drop")
    grouped = report.json(file, f"{options} {weight} --missing drop --by g")
    groups = grouped.pop("groups")
    assert grouped == whole | {"too_small": []}
    assert (groups[-1]["label"], sum(each["rows"] for each in groups)) == (None, whole["rows"])


def test_rows_with_one_score_reach_python_as_one_entry(report, monkeypatch):
    path, lengths, sweep = report.folder / "a.parquet", [], ff.sweep
    duckdb.sql("SELECT i % 2 AS y, i % 100 / 100 AS s FROM range(50000) AS t(i)").to_parquet(
        str(path)
    )
    monkeypatch.setattr(ff, "sweep", lambda y, *a, **k: lengths.append(len(y)) or sweep(y, *a, **k))
    assert cells(report.json(path, "--true y --score s --threshold 0.5")) == [12_500] * 4
    assert lengths == [100]


@pytest.mark.parametrize(
    ("separator", "column", "rows"),
    [
        (",", ["1,639"], 1639),
        (",", ["1,000", "1,234,567", "2"], 1_235_569),
        ("\t", ["1,639", "2,000"], 3639),
        (";", ["1.639", "3"], 1642),
        (",", ["1.000", "3"], 4),
    ],
)
def test_thousands_marks_in_a_frequency(report, separator, column, rows):
    file = numbers(separator, *column)
    assert report.json(file, "--true y --pred y --frequency x")["tp"] == rows


@pytest.mark.parametrize(
    ("separator", "column"),
    [(",", ["1.639"]), (";", ["1,639"]), (",", ["1,639", "2,0"]), ("\t", ["3,000", "2,000"])],
)
def test_a_frequency_that_may_have_decimals(report, separator, column):
    assert "line 2" in report.error(numbers(separator, *column), "--true y --pred y --frequency x")


def test_binary_ids(report):
    ids = "unhex(printf('%02x', i // 2)) AS u, unhex(printf('%02x000000', i % 12)) AS g"
    query = f"SELECT encode(['a', 'b'][i % 2 + 1]) AS y, i // 2 AS n, {ids} FROM range(512) t(i)"
    duckdb.sql(query).write_parquet(str(path := report.folder / "a.parquet"))
    options = "--true y --pred y --pos-label a --null= --cluster"
    found, expected = (report.json(path, options, ids)["intervals"] for ids in "un")
    assert found["recall"] == pytest.approx(expected["recall"], abs=1e-3)
    assert len(report.json(path, "--true y --pred y --pos-label a --by g")["groups"]) == 12


def test_decimal_ids_too_long_for_duckdb(report):
    pyarrow, path = pytest.importorskip("pyarrow"), report.folder / "a.parquet"
    ids = pyarrow.array([Decimal(10**40), Decimal(10**40 + 1)], pyarrow.decimal256(41))
    pytest.importorskip("pyarrow.parquet").write_table(pyarrow.table({"y": [1, 0], "u": ids}), path)
    for option in ("--pred y --by u", "--pred y --cluster u", "--score u"):
        assert "41 digits" in report.error(path, f"--true y {option}")
