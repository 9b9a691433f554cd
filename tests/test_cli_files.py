"""`fourfold report` on files as people really save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import re
import socket

import pytest
from fourfold.cli import main
from test_cli import Command, cells, table

duckdb = pytest.importorskip("duckdb")

ROWS = [
    ["id", "truth", "guess", "score"],
    ["1", "yes", "yes", "0.9"],
    ["2", "no", "yes", "0.75"],
    ["3", "yes", "yes", "0.5"],
    ["4", "no", "no", "0.25"],
    ["5", "no", "no", "0.125"],
    ["6", "no", "no", "0"],
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)
HEADER, BODY = CLEAN.split("\n", 1)
LINES = "".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) + "\n" for row in ROWS[1:])
LABELS = "--true truth --pred guess --pos-label yes"
SCORES = "--true truth --score score --threshold 0.5 --pos-label yes"
CELLS = [2, 1, 0, 3]
PLAIN = "--true y --pred p"


@pytest.fixture
def report(tmp_path, capfd):
    return Command(tmp_path, capfd)


def quote_all(separator):
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in ROWS)


def assert_clean(report, file, *more, **keywords):
    assert cells(report.json(file, LABELS, *more, **keywords)) == CELLS
    found = report.json(file, SCORES, *more, **keywords)
    assert (cells(found), found["roc_auc"], found["dropped_rows"]) == (CELLS, 7 / 8, 0)


ORDINARY = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": quote_all(",").replace(".", ","),
    "byte-order mark": "\ufeff" + quote_all(","),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "no last line end": CLEAN.rstrip(),
    "title": "Results; truth, and so on\n\n" + CLEAN,
    "title with a quote": '"Results\n' + CLEAN,
    "padded title": "Results,,,\r\n,,,\r\n" + CLEAN.replace("\n", "\r\n"),
    "line that names the separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("\n3", "\n  \n3"),
    "last line of spaces": CLEAN + "\t ",
    "rows of separators": CLEAN + ",,,\n , , ,\n",
    "spaces around cells": CLEAN.replace(",", " \xa0, "),
    "spaces before quotes": quote_all(",   "),
    "header in capitals": f"{HEADER.upper()}\n{BODY}",
    "line break in the header": CLEAN.replace("id", '"i\nd"'),
    "line break in a cell": CLEAN.replace("\n2,", '\n"2\n2,no,no,0\n",'),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "cells that look like comments": CLEAN.replace("\n2", "\n#2").replace("\n3", "\n#3"),
    "very long cell": CLEAN.replace("\n2", "\n" + "2" * 1_000_000),
    "exponents": CLEAN.replace("0.9", "9.0E-01"),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_files_give_the_clean_result(report, kind):
    assert_clean(report, ORDINARY[kind])


def test_gzip(report):
    packed = gzip.compress(CLEAN.encode())
    assert_clean(report, packed, name="data.CSV.GZ")
    assert "cut short" in report.error(packed[:-12], LABELS, name="data.csv.gz")
    assert "Not a gzipped file" in report.error(CLEAN, LABELS, name="data.csv.gz")
    assert "named *.parquet or *.gz" in report.error(packed, LABELS)


SAVED = {
    "semicolons": lambda text: re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";")),
    "tabs": lambda text: text.replace(",", "\t"),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Results, May\n\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n", 5).replace("\n", "\n \n", 3),
    "spaces": lambda text: text.replace(",", " , "),
    "capitals": lambda text: re.sub(".*", lambda header: header[0].upper(), text, count=1),
}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pathology", "--true pathology --pred scan --pos-label abnorm"),
        ("two_class_example", "--true truth --score Class1 --threshold 0.5 --pos-label Class1"),
        ("asah", "--true outcome --score s100b --pos-label Poor --by wfns"),
        ("hpc_cv", "--true obs --pred pred --by Resample"),
        ("cleanlab_cifar10", "--true truth --pred predicted"),
        ("cleanlab_20news", "--true truth --pred predicted"),
    ],
)
def test_real_predictions_however_saved(report, shared_data, monkeypatch, name, options):
    monkeypatch.setattr("fourfold.cli._figures._MOST_BOOTSTRAPPED_CLASSES", 0)
    path = shared_data / f"{name}.csv"
    clean = report.json(path, options)
    for way, save in SAVED.items():
        assert report.json(save(path.read_text()), options) == clean, way
    for suffix in ("csv.gz", "jsonl", "jsonl.gz", "parquet"):
        copy = report.folder / f"copy.{suffix}"
        duckdb.execute(f"COPY (FROM read_csv(?)) TO '{copy}'", [str(path)])
        assert report.json(copy, options) == clean, suffix


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.json", "\n" + LINES.replace("\n", "\r\n \r\n")),
        ("a.NDJSON", "\ufeff" + LINES.replace("truth", "Truth")),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
    ],
    ids=["plain", "blank lines", "byte-order mark", "gzip"],
)
def test_json_lines(report, name, content):
    assert_clean(report, content, name=name)


def parquet(report, query):
    path = report.folder / "data.parquet"
    duckdb.sql(query).write_parquet(str(path))
    return path


def test_parquet(report):
    values = ", ".join(f"('{y}', {{a: [1], b: 2}}, '{p}', {s}::FLOAT)" for _, y, p, s in ROWS[1:])
    path = parquet(report, f"FROM (VALUES {values}) AS rows(truth, nested, guess, score)")
    assert_clean(report, path)
    assert_clean(report, gzip.compress(path.read_bytes()), name="data.parquet.gz")
    assert "holds a struct" in report.error(path, "--true truth --pred nested")
    assert "cannot read" in report.error(path.read_bytes()[:-20], LABELS, name="cut.parquet")


def test_parquet_columns_of_different_types(report):
    path = parquet(
        report,
        "FROM (VALUES (true, 1.0::DOUBLE, 0.7::FLOAT), (false, 0, 0.1), (true, 'nan', NULL)) "
        "AS rows(y, p, s)",
    )
    assert "row 2 (counting from 0)" in report.error(path, PLAIN)
    assert cells(report.json(path, f"{PLAIN} --missing drop")) == [1, 0, 0, 1]
    found = report.json(path, "--true y --score s --threshold 0.7 --missing drop")
    assert (cells(found), found["dropped_rows"]) == ([1, 0, 0, 1], 1)


def test_parquet_columns_that_differ_only_in_case(report):
    pyarrow = pytest.importorskip("pyarrow")
    path = report.folder / "data.parquet"
    columns = pyarrow.table({"y": [1, 1], "Y": [0, 1]})
    pytest.importorskip("pyarrow.parquet").write_table(columns, path)
    assert cells(report.json(path, "--true y --pred Y")) == [1, 0, 1, 0]


@pytest.mark.parametrize(
    "name",
    ["a*.csv", "a[1].csv", "a?.csv", "a\\[1].csv", "c1=no/a.csv", "it's; --.CSV", "猫.csv"],
)
def test_a_file_name_is_only_a_name(report, name):
    (report.folder / "a1.csv").write_text(CLEAN + BODY)
    assert cells(report.json(CLEAN, LABELS, name=name)) == CELLS


@pytest.mark.parametrize("name", ["a\"); DROP TABLE x; --'", "$.a/b~0[*]", "*"])
def test_a_column_name_is_only_a_name(report, name):
    text = io.StringIO()
    csv.writer(text).writerows([[name, "p"], [1, 0]])
    path = parquet(report, 'SELECT 1 AS "{}", 0 AS p'.format(name.replace('"', '""')))
    for file, kind in (
        (text.getvalue(), "csv"),
        (json.dumps({name: 1, "p": 0}), "jsonl"),
        (path, ""),
    ):
        assert cells(report.json(file, "--pred p --true", name, name=f"a.{kind}")) == [0, 0, 1, 0]


def test_an_address_is_only_a_file_name(capfd):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.parquet"
        assert main(["report", address, *LABELS.split()]) == 2
        assert "No such file" in capfd.readouterr().err
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_duckdb_never_fetches_an_extension(tmp_path):
    from fourfold.cli._scan import connect

    query = "SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE '%known_extensions'"
    with connect(tmp_path) as database:
        assert database.execute(query).fetchall() == [("false",)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("rows_before", [0, 5000])
def test_other_encodings(report, encoding, rows_before):
    file = ("y,p\n" + "sim,sim\n" * rows_before + "não,sim\nnão,não\n").encode(encoding)
    options = f"{PLAIN} --pos-label não"
    assert "--encoding" in report.error(file, options)
    assert cells(report.json(file, options, "--encoding", encoding)) == [1, 0, 1, rows_before]
    assert "is not utf-32 text" in report.error(file, options, "--encoding=utf-32")


BROKEN = {
    "empty": ("", "is empty"),
    "header only": (HEADER, "no rows"),
    "spreadsheet": (b"PK\x03\x04\x14\x00\xff", "not text at all"),
    "short row": (
        CLEAN + "7,no,no\n",
        "Line: 8; Original Line: 7,no,no; Expected Number of Columns: 4",
    ),
    "long row": (CLEAN + "7,no,no,0,5\n", "Columns: 4 Found: 5"),
    "late ragged row": (CLEAN + BODY * 5000 + "7,no\n", "Line: 30008"),
    "code fence": (f"```csv\n{CLEAN}```\n", "Line: 9"),
    "open quote": (CLEAN.replace("\n2", '\n"2'), 'line 3 starts with a " that is never closed'),
    "joined files": (CLEAN + CLEAN, "line 8 repeats the header"),
    "totals": (CLEAN + "Total,,,2.5\n", "line 8: the value in column 'truth' is missing"),
    "units": (f"{HEADER}\n-,(label),(label),1\n{BODY}", "'(label)', on line 2"),
    "same name twice": (CLEAN.replace("id", "truth"), "matches 2 columns"),
    "no such column": (
        "Title\n" + CLEAN.replace(",", ";").replace("truth;guess;score", "a;b;c"),
        "The columns are 'id', 'a', 'b', 'c'",
    ),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_broken_files_get_their_cause(report, kind):
    file, message = BROKEN[kind]
    assert message in report.error(file, LABELS)
    assert message in report.error(file, SCORES)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("\n", "is empty"),
        (LINES + '\n{"truth": ', "line 8 is not one whole JSON object"),
        ('[{"truth": 1}]', "line 1 is not one whole JSON object"),
        (LINES + '\n{"truth": "no"}', "line 8: the value in column 'guess' is missing"),
        (LINES + '{"truth": null, "guess": null}', "line 7: the value in column 'truth'"),
        (LINES + '{"truth": ["no"], "guess": "no"}', "on line 7"),
        (LINES.replace("\n", "\r"), "line 1 is not one whole JSON object"),
        ('{"a": 1}\n{"b": 1}', "The columns are 'a', 'b'"),
    ],
    ids=["empty", "cut off", "array", "absent key", "nulls", "list", "CR", "no such key"],
)
def test_broken_json_lines_get_their_cause(report, file, message):
    assert message in report.error(file, LABELS, name="data.jsonl")


def test_what_is_not_a_file(report):
    assert "no data files" in report.error(report.folder, LABELS)
    assert "No such file" in report.error(report.folder / "absent.csv", LABELS)


@pytest.mark.parametrize(
    ("cell", "role", "message"),
    [
        ("about 3", "score", "'about 3', which is not a number"),
        ("#DIV/0!", "score", "not a number"),
        ("inf", "score", "below infinity"),
        ("-1", "weight", "0 or more"),
        ("NaN", "score", "is missing ('NaN')"),
        ("n/a", "weight", "--missing drop"),
        ('"0,5"', "score", "one decimal mark"),
    ],
)
def test_a_bad_number_names_its_line(report, cell, role, message):
    file = f'Title\n\ny,x,note\n1,0.5,"two\nlines"\n\n,,\n0,{cell},\n'
    options = "--true y --score x" if role == "score" else "--true y --pred y --weight x"
    error = report.error(file, options)
    assert "line 8: " in error
    assert message in error


def test_a_comma_that_may_mark_thousands_is_not_guessed(report):
    file, options = "y\tp\tw\n1\t1\t1,250\n0\t0\t30\n", f"{PLAIN} --weight w"
    assert "decimals or thousands" in report.error(file, options)
    assert report.json(file.replace("30", "0,5"), options)["tp"] == 1.25


@pytest.mark.parametrize("spaces", ["", "  \n"])
def test_missing_values_are_not_blank_rows(report, spaces):
    file = f"id,y,p,g\n1,1,1,a\n,,,\n{spaces}2,,,\n3,0,NA,a\n4,0,0,\n5,2,,b\n"
    assert "the 4 rows with a missing value" in report.error(file, f"{PLAIN} --by g")
    found = report.json(file, f"{PLAIN} --by g --missing drop")
    assert (cells(found), found["dropped_rows"], len(found["groups"])) == ([1, 0, 0, 1], 3, 2)
    assert "3 more rows with a missing value" in report.text(file, f"{PLAIN} --missing drop")
    assert "every row" in report.error("y,p\n1,\n", f"{PLAIN} --missing drop")


@pytest.mark.parametrize("marker", ["NA", "None", "?", r"\N"])
@pytest.mark.parametrize("role", ["--pred", "--baseline", "--by", "--cluster"])
def test_a_word_that_may_be_missing_or_a_label_needs_null(report, marker, role):
    file = table(y=["cat", "dog", "eel", "cat"], x=["cat", "cat", "eel", marker])
    options = f"--true y {role} x --missing drop" + ("" if role == "--pred" else " --pred y")
    assert re.search("line 5.*--null", report.error(file, options))
    assert report.json(file, options, "--null=")["rows"] == 4
    found = report.json(file, options, "--null", "other", "--null", marker)
    assert found["groups"][-1]["label"] is None if role == "--by" else found["rows"] == 3


def test_null_names_any_missing_value(report):
    file = table(y=["1", "0", "-1", "1", "0"], s=["0.9", "0.1", "0.5", "-999.0", "?"])
    options = "--true y --score s --null -1 --null -999"
    assert "line 4" in report.error(file, options)
    found = report.json(file, f"{options} --missing drop")
    assert (found["roc_auc"], found["dropped_rows"]) == (1, 3)
    file = table(y="1010", u=["7", "8", "-1.0", "NA"])
    assert report.json(file, "--true y --pred y --cluster u --null -1 --missing drop")["rows"] == 2


def test_a_marker_is_missing_where_it_cannot_be_a_label(report):
    found = report.json("y,p\n0,0\n1,1\n2,2\n?,1\n", f"{PLAIN} --missing drop")
    assert (len(found["classes"]), found["accuracy"], found["dropped_rows"]) == (3, 1, 1)

    file = table(y=["spam", "ham", "NA"], p=["spam", "ham", "ham"])
    assert "line 4" in report.error(file, f"{PLAIN} --pos-label spam")
    assert report.json(file, f"{PLAIN} --pos-label spam --missing drop")["dropped_rows"] == 1


@pytest.mark.parametrize(
    ("truth", "predicted", "option", "positive"),
    [
        (["1", "0"], ["1.0", "0.0"], "", "1"),
        (["1", "0"], ["1.000000e+00", "-0"], "--pos-label 1.0", "1"),
        (["TRUE", "FALSE"], ["True", "False"], "", "TRUE"),
        (["true", "false"], ["1", "0"], "--pos-label true", "1"),
        (["+1", "-1"], ["1", "-1"], "--pos-label 1", "1"),
        (["-ve", "+ve"], ["-ve", "+ve"], "--pos-label -ve", "-ve"),
        (["007", "010"], ["007", "010"], "--pos-label 007", "007"),
        (["2.5", "3"], ["2.5", "3.0"], "--pos-label 2.5", "2.5"),
        (["caf\xe9", "tea"], ["cafe\u0301", "tea"], "--pos-label cafe\u0301", "caf\xe9"),
        ([2**63 + 1, 2**63], [2**63 + 1, 2**63], f"--pos-label {2**63 + 1}", str(2**63 + 1)),
    ],
)
def test_spellings_of_one_label(report, truth, predicted, option, positive):
    found = report.json(table(y=truth, p=predicted), f"{PLAIN} {option}")
    assert (cells(found), found["pos_label"]) == ([1, 0, 0, 1], positive)


@pytest.mark.parametrize("other", ["Spam", "spam.", "'spam'", "spam\0", "\uff53pam", "sp\u200bam"])
def test_a_label_typed_in_two_ways_is_refused(report, other):
    error = report.error(table(y=["spam", "ham", "ham"], p=["spam", "ham", other]), PLAIN)
    assert "'spam' on line 2" in error
    assert f"{other!r} on line 4" in error


def test_look_alikes_that_may_be_meant_get_a_warning(report):
    for file in (table(y="aAb", p="aab"), table(y=["1.1", "1.10", "2"], p=["1.10", "1.1", "2"])):
        found = report.json(file, PLAIN)
        assert len(found["classes"]) == 3
        assert "look alike" in found["warnings"][0]
    file, options = table(y="11", p="11", g=["Ab", "ab"]), f"{PLAIN} --by g"
    assert "look alike" in report.json(file, options)["warnings"][0]
    assert "typed in two ways" in report.error(file, options, "--require-each=recall>0.5")
    words = ["Spam", "spam", "ham"]
    assert "--label" in report.error(table(y=words, p=words), PLAIN)
    named = report.json(table(y=words, p=words), PLAIN, *(f"--label={word}" for word in words))
    assert (len(named["classes"]), named["warnings"]) == (3, [])
    languages = ["C", "C++", "C#", "[UNK]", "[0; 1)"]
    assert report.json(table(y=languages, p=["C"] * 5), PLAIN)["warnings"] == []


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        (table(y=["yes", "no"], p="10"), PLAIN, "no label in common"),
        (table(y="10", p=["1", "0.7"]), PLAIN, "line 3: column 'p' holds '0.7'"),
        (table(y=[-1, 1], p=[1, 1]), PLAIN, "--pos-label"),
        (table(y=["07", "7", "8"], p="778"), PLAIN, "typed in two ways"),
        (table(y="aabbc", p="aabbb"), f"{PLAIN} --pos-label a", "'c', on line 6"),
        (table(y="012", s="123"), "--true y --score s", "--score needs two"),
        (table(y=["spam"], p=["spam"]), f"{PLAIN} --pos-label Spam", "is not in the file"),
        (table(y=["a", "b", "void"], p="aba"), f"{PLAIN} --ignore-label Void", "has 'void'"),
        (table(y=[1] * 100_001, p=range(100_001)), PLAIN, "at most 100,000"),
    ],
    ids=range(9),
)
def test_labels_that_cannot_be_right(report, file, options, message):
    assert message in report.error(file, options)


@pytest.mark.parametrize("end", ["\r\n", "\r", "\n \n"])
def test_an_untidy_line_far_into_the_file(report, end):
    file = "y,p\n" + "1,1\n" * 1_200_000 + f"0,1{end}0,0\n"
    assert cells(report.json(file, PLAIN)) == [1_200_000, 1, 0, 1]


@pytest.mark.parametrize("text", ['"Hi" she said', '"open', '"a"b"'])
def test_quotes_that_are_plain_text(report, text):
    file = f"text\ty\tp\nplain\t1\t1\n{text}\t0\t1\nplain\t0\t0\n"
    assert "--no-quotes" in report.error(file, PLAIN)
    assert cells(report.json(file, f"{PLAIN} --no-quotes")) == [1, 1, 0, 1]


def test_columns_of_one_name_are_read_if_they_are_equal(report):
    file, options = "decile,y,decile\n8,1,8\n3,1,3\n6,0,6\n1,0,1\n", "--true y --score decile"
    assert report.json(file, options)["roc_auc"] == 3 / 4
    assert "2 columns that differ" in report.error(file + "2,0,\n", options)


def test_codes_that_look_like_one_number_stay_apart(report):
    codes = ["250", "250.0", "250.00", "401.1"]
    found = report.json(table(y=codes, p=codes[::-1]), f"{PLAIN} --by y")
    assert [each["label"] for each in found["classes"]] == codes
    assert [each["label"] for each in found["groups"]] == codes
    assert report.json(table(y=codes, p=codes), f"{PLAIN} --ignore-label 250")["rows"] == 3


def test_clusters_are_spelled_as_labels_are(report):
    def interval(ids):
        file = table(y=[1] * 120, p=[0, 1, 1] * 40, u=ids)
        return report.json(file, f"{PLAIN} --cluster u")["intervals"]["recall"]

    whole, both = [*range(60)] * 2, [*range(60), *(f"{at}.0" for at in range(60))]
    assert interval(both) == interval(whole)
    assert interval([*both[:-1], "0.5"])[0] > interval(whole)[0] + 0.02


def test_months_are_in_order(report):
    found = report.json(table(y="1111", m=["10", "01", "12", "09"]), "--true y --pred y --by m")
    assert [each["label"] for each in found["groups"]] == ["01", "09", "10", "12"]


def test_clusters_do_not_count_towards_the_limit_of_combinations(report, monkeypatch):
    monkeypatch.setattr("fourfold.cli._scan._MOST_COMBINATIONS", 4)
    file = table(y="10" * 10, p="1100" * 5, u=range(20))
    assert cells(report.json(file, f"{PLAIN} --cluster u")) == [5] * 4
    assert "more than 4 different combinations" in report.error(file, f"{PLAIN} --by u")


def test_many_groups(report):
    found = report.json(table(y=[1] * 33_000, g=range(33_000)), "--true y --pred y --by g")
    assert len(found["groups"]) == 33_000


@pytest.mark.parametrize("name", ["000000_0", "a.parq", "a.parquet.gzip", "a.parquet.zst", "a.csv"])
def test_parquet_is_known_by_its_first_bytes(report, name):
    content = parquet(report, "SELECT 1 AS y, 0 AS p").read_bytes()
    assert cells(report.json(content, PLAIN, name=name)) == [0, 0, 1, 0]
    assert cells(report.json("PAR1,p\n1,0\n", "--true PAR1 --pred p")) == [0, 0, 1, 0]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl"])
def test_zstd(report, suffix):
    path, query = report.folder / f"a.{suffix}.zst", "SELECT i % 2 AS y, hash(i) % 2 AS p"
    layout = "json" if suffix == "jsonl" else "csv"
    rows = f"{query}, 'a, \"b\"' AS note FROM range(99999) AS t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{path}' (FORMAT {layout}, COMPRESSION zstd)")
    assert report.json(path, PLAIN) == report.json(parquet(report, rows), PLAIN)
    packed = path.read_bytes()
    for end in (len(packed) - 1, len(packed) - 30, len(packed) // 2, 9):
        report.error(packed[:end], PLAIN, name=f"cut.{suffix}.zst")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("000000_0", b"ORC\n\x0b", "ORC"),
        ("a.csv.bz2", bz2.compress(b"y,p\n1,1\n"), "bzip2"),
        ("a.csv.xz", lzma.compress(b"y,p\n1,1\n"), "xz"),
        ("part-0.csv.snappy", b"\0\0\0\x08", "snappy"),
    ],
    ids=range(4),
)
def test_other_formats_are_named(report, name, content, kind):
    assert re.search(f"the file is .*{kind}", report.error(content, PLAIN, name=name))


@pytest.mark.parametrize("value", [["a"], [], {"a": 1}])
def test_a_json_label_is_a_single_value(report, value):
    records = [{"y": "[a]", "p": "{b}"}, {"y": "[a]", "p": "c"}, {"y": value, "p": value}]
    lines = [json.dumps(record) + "\n" for record in records]
    assert report.json("".join(lines[:2]), PLAIN, name="a.jsonl")["rows"] == 2
    assert "single values" in report.error("".join(lines), PLAIN, name="a.jsonl")
    assert "single values" in report.error(json.dumps(records), PLAIN, name="a.json")


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("last", [3, 5])
def test_two_stray_quotes_hide_no_rows(report, separator, end, column, last):
    rows = [list(row) for row in ROWS]
    rows[2][column] = '"' + rows[2][column]
    rows[last][column] += '"'
    file = "".join(separator.join(row) + end for row in rows)
    assert f'on line 3 and runs to the " on line {last + 1}' in report.error(file, LABELS)


def test_text_on_two_lines_is_not_taken_for_two_rows(report):
    file = 'y,p,note\n1,1,"Dear all\nwell, well, well"\n0,0,"""like this"\n0,0,5" disk\n'
    assert cells(report.json(file, PLAIN)) == [1, 0, 0, 2]


def test_cells_of_many_lines_are_read_across_buffers(report):
    mail = "Hi, thanks, see you\n" * 24
    file = "y,p,mail\n" + f'1,1,"{mail}"\n0,1,"{mail}"\n' * 10_000
    assert cells(report.json(file, PLAIN)) == [10_000, 10_000, 0, 0]


@pytest.mark.parametrize(("before", "after"), [(0, 1), (300, 0), (690_000, 0), (300, 300)])
@pytest.mark.parametrize(
    "cell",
    [
        "x" * 2_000_000,
        "é" * 2_200_000,
        '"' + "a\n" * 2_200_000 + '"',
        '"' + "猫\n" * 600_000 + '"',
    ],
    ids=["just over", "past the buffer", "many lines", "many lines of wide text"],
)
def test_a_row_past_the_limit_is_named_and_never_dropped(report, before, cell, after):
    file = "y,p,x\n" + "1,0,a\n" * before + f"0,1,{cell}\n" + "1,0,a\n" * after
    assert f"line {before + 2} is longer than 2,000,000 bytes" in report.error(file, PLAIN)


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_rows_just_within_the_limit_are_counted(report, end):
    file = f"y,p,x{end}" + f"1,1,{'x' * 1_999_990}{end}" * 5
    assert cells(report.json(file, PLAIN)) == [5, 0, 0, 0]


def test_running_out_of_memory_is_named(report, monkeypatch):
    def connect(scratch):
        return duckdb.connect(config={"memory_limit": "1MB", "temp_directory": str(scratch)})

    monkeypatch.setattr("fourfold.cli._report.connect", connect)
    assert "not enough memory" in report.error(CLEAN, LABELS)


def test_a_file_without_the_positive_label(report):
    found = report.json(table(y=["no"], p=["no"]), f"{PLAIN} --pos-label yes")
    assert cells(found) == [0, 0, 0, 1]
    assert found["warnings"] == ["no row has the positive label 'yes'"]


@pytest.mark.parametrize("seed", range(20))
def test_no_row_is_lost_in_any_dialect(report, seed):
    pick = random.Random(seed).choice
    labels = ["a", "b,c", 'd"e', "f\ng", "#h", "i;j", "k\tl", "'m", "n\\"]
    notes = [*labels, "", '"', "\r\n", "x\n\ny"]
    rows = [[pick(notes), pick(labels), pick(labels), pick(notes)] for _ in range(60)]
    end = pick(["\n", "\r\n"])
    text = io.StringIO()
    text.write(pick(["", "\ufeff"]) + "".join(pick(["", "Title", "a,b;c"]) + end for _ in range(3)))
    writer = csv.writer(
        text, delimiter=pick(",;\t|"), lineterminator=end, quoting=pick([0, csv.QUOTE_ALL])
    )
    writer.writerows([["first", "y", "p", "last"], *rows])
    found = report.json(text.getvalue(), PLAIN)["confusion"]
    pairs = [[each["truth"], each["predicted"]] for each in found for _ in range(each["count"])]
    assert pairs == sorted(row[1:3] for row in rows)
