"""`fourfold report` as a release gate: folders, baselines, groups, clusters and Markdown."""

import gzip
import json
import re
import shlex
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
from fourfold.cli import main
from test_cli import cells, report, table  # noqa: F401

# ruff: noqa: F811
duckdb = pytest.importorskip("duckdb")

RNG = np.random.default_rng(6)
ROWS = 3000
Y, USER = RNG.integers(0, 2, ROWS), RNG.integers(0, 150, ROWS)
REGION = RNG.choice(["north", "south", "west"], ROWS, p=[0.45, 0.4, 0.15])
DEVICE = RNG.choice(["ios", "web"], ROWS)
# The new model is better overall, and worse in the west.
OLD, NEW = (
    (1 / (1 + np.exp(RNG.normal(size=ROWS) - skill * (Y - 0.5)))).round(3)
    for skill in (1.5, np.where(REGION == "west", 0.3, 2.8))
)
COLUMNS = {"y": Y, "old": OLD, "new": NEW, "region": REGION, "device": DEVICE, "user": USER}
FILE = table(**COLUMNS)
SCORES = "--true y --score new --threshold 0.5"


def partitioned(folder, layout="parquet"):
    (folder.parent / "all.csv").write_text(FILE)
    duckdb.sql(
        f"COPY (FROM '{folder.parent / 'all.csv'}') TO '{folder}' "
        f"(FORMAT {layout}, PARTITION_BY (region, device))"
    )
    (folder / "_SUCCESS").touch()
    (folder / ".part-0.crc").write_text("not data")
    return folder


@pytest.mark.parametrize("layout", ["parquet", "csv"])
def test_a_partitioned_folder_is_its_rows(report, layout):
    options = f"{SCORES} --baseline old --by region --by device"
    found = report.json(partitioned(report.folder / "scored", layout), options)
    assert found == report.json(FILE, options)
    expected = ff.count(Y, NEW, threshold=0.5, by={"region": REGION, "device": DEVICE})
    assert [tuple(each["label"]) for each in found["groups"]] == list(expected.labels)
    assert [each["f1"] for each in found["groups"]] == expected.f1.tolist()


def test_files_are_read_by_name_whatever_their_order_and_types(report):
    folder = report.folder / "parts"
    folder.mkdir()
    duckdb.sql("SELECT true AS y, 1 AS p").write_parquet(str(folder / "a.parquet"))
    duckdb.sql("SELECT 'x' AS z, '0' AS p, 1.0 AS y").write_parquet(str(folder / "b.parquet"))
    (folder / "c.csv").write_text("P;Y\n1;0\n1;0\n")
    assert cells(report.json(folder, "--true y --pred p")) == [1, 2, 1, 0]
    others = [str(folder / name) for name in ("b.parquet", "c.csv")]
    assert main(["report", *others, "--true=y", "--pred=p", "--require=fp>=2"]) == 0
    report._capture.readouterr()
    duckdb.sql("SELECT 1 AS y, 1 AS q").write_parquet(str(folder / "d.parquet"))
    assert re.search("d.parquet.*no column 'p'", report.error(folder, "--true y --pred p"))
    duckdb.sql("SELECT 1 AS y, NULL::INT AS p").write_parquet(str(folder / "d.parquet"))
    assert re.search("row 0 .*d.parquet.*missing", report.error(folder, "--true y --pred p"))


def test_an_empty_folder_and_a_file_given_twice_are_refused(report):
    (folder := report.folder / "none").mkdir()
    (folder / "_SUCCESS").touch()
    assert "no data files" in report.error(folder, "--true y --pred p")
    (folder / "a.csv").write_text("y,p\n1,1\n")
    assert main(["report", str(folder), str(folder / "a.csv"), "--true=y", "--pred=p"]) == 2
    assert "twice" in report._capture.readouterr().err


@pytest.mark.parametrize("cluster", [False, True])
def test_changes_and_intervals_are_the_librarys(report, cluster):
    options = f"{SCORES} --baseline old --baseline-threshold 0.6" + " --cluster user" * cluster
    found = report.json(FILE, options)
    for name, change in found["changes"].items():
        cuts = (0.5, 0.6) if hasattr(ff.Counts, name) else None
        r = ff.compare(Y, NEW, OLD, name, threshold=cuts, cluster=USER if cluster else None)
        assert [change[key] for key in ("value", "baseline", "change")] == pytest.approx(
            [r.a, r.b, r.difference]
        )
        assert change["interval"] == pytest.approx(r.interval(), abs=0.003)
    counts = ff.count(Y, NEW, threshold=0.5, by=USER)
    ends = counts.clustered_interval("recall") if cluster else counts.overall.interval("recall")
    assert found["intervals"]["recall"] == pytest.approx(ends, abs=0.003)
    assert found["log_loss"] == pytest.approx(ff.calibration(Y, NEW).log_loss)


def test_frequencies_and_an_ignored_label(report):
    options = "--true y --pred p --by g"
    rows = report.json(table(y="111100", p="111001", g="aaabbb"), options)
    counted = table(y="1100x1", p="1001x1", g="abbbbc", n=[3, 1, 1, 1, 5, 0])
    assert report.json(counted, f"{options} --frequency n --ignore-label x") == rows
    for bad in "1.5", "-1":
        error = report.error(table(y="10", p="10", n=["1", bad]), "--true y --pred p --frequency n")
        assert "line 3" in error


def outcomes(report, file, options, *more):
    outcome = report.run(file, options, "--format=json", *more)
    found = json.loads(outcome.out)
    assert outcome.status == int(not all(each["met"] for each in found["requirements"]))
    return found


def test_each_kind_of_requirement(report):
    counts = ff.count(Y, NEW, threshold=0.5, by=REGION)
    change = ff.compare(Y, NEW, OLD, "accuracy", threshold=0.5)
    expected = {
        "recall.low": counts.overall.interval("recall")[0],
        "fpr.high": counts.overall.interval("fpr")[1],
        "fpr.gap": counts.gap("fpr").difference,
        "accuracy.change": change.difference,
        "accuracy.change.low": change.interval()[0],
        "flagged": counts.overall.flagged,
        "lift": counts.overall.lift,
        "ece": ff.calibration(Y, NEW).ece,
    }
    required = [f"--require={name}>0" for name in expected]
    found = outcomes(report, FILE, f"{SCORES} --baseline old --by region", *required)
    assert [each["value"] for each in found["requirements"]] == pytest.approx([*expected.values()])


def test_small_groups_are_listed_and_not_judged(report):
    file = table(y="1111110", p="1111000", g="aabbcdd")
    options = "--true y --pred p --by g --require-each recall>=0.8 --require recall.gap<=0.1"
    each, gap = outcomes(report, file, options)["requirements"]
    assert (each["failed"], gap["value"]) == (["c", "d"], 1)
    found = outcomes(report, file, f"{options} --min-support 2")
    assert found["too_small"] == ["c", "d"]
    assert [each["met"] for each in found["requirements"]] == [True, True]
    found = outcomes(report, file, f"{options} --min-support 3")
    assert [each["met"] for each in found["requirements"]] == [False, False]


def test_a_gate_never_passes_by_accident(report):
    file = table(y="1100", p="1100", g="aabb")
    for requirement in "--require-each recall>0", "--require recall.gap<1":
        assert report.run(file, f"--true y --pred p --by g {requirement}").status == 1
    for mistake in (
        "--require recal>0",
        "--require recall.lo>0",
        "--require f1.change>0",
        "--require f1.gap<1",
        "--require-each f1>0",
        "--require log_loss<=9",
        "--baseline q",
    ):
        report.error(file, f"--true y --pred p {mistake}")
    assert "0 to 1" in report.error(table(y="10", s="30"), "--true y --score s --require brier<1")


def test_dropped_rows_do_not_pass_a_gate_in_silence(report):
    file = "y,p,g\n1,1,a\n0,0,a\n,,\n1,,b\n1,,b\n"
    options = "--true y --pred p --by g --missing drop --require-each recall>=0.99"
    found = outcomes(report, file, options)
    assert found["requirements"][0]["failed"] == ["b"]
    assert "2 rows" in found["warnings"][0]
    assert outcomes(report, file, f"{options} --min-support 1")["too_small"] == ["b"]


def test_what_would_make_a_gate_meaningless_is_named(report):
    options = "--true y --pred p --require fpr<=0.05"
    assert "line 1 looks like a row" in report.error("1,0\ny,p\n1,1\n0,0\n", options)
    assert report.json("1,title\ny,p\n1,1\n0,0\n", options)["rows"] == 2
    assert "weight is 0" in report.error(table(y="10", p="01", w="00"), f"{options} --weight w")


@pytest.mark.parametrize(
    "option", ["--score old", "--true y", "--threshold 0.6", "--format text --format json"]
)
def test_an_option_with_one_value_is_given_once(report, option):
    assert "given twice" in report.error(FILE, f"{SCORES} {option}")


@pytest.mark.parametrize(
    "bound", ["fpr<=5", "fpr<=1", "mcc>-2", "recall.change>=-2", "fpr.gap>=0", "brier<1.5", "fp>=0"]
)
def test_a_bound_that_every_value_meets(report, bound):
    options = f"{SCORES} --baseline old --by region --require {bound}"
    assert "every value meets it" in report.error(FILE, options)


def test_a_value_within_rounding_of_its_bound_is_on_it(report):
    file = table(y="aabbcc", p="abbcca", n=[8, 2] * 3)
    options = "--true y --pred p --frequency n --require"
    assert [report.run(file, options, f"macro.recall{x}0.8").status for x in (">", "<=")] == [1, 0]
    file = table(y="111111", p="100100", o="110110", n=[7, 1, 2, 8, 1, 1], g="aaabbb")
    options = "--true y --pred p --baseline o --by g --frequency n"
    assert report.run(file, options, "--require-each=recall.change>=-0.1").status == 0
    assert report.run(file, options, "--require-each=recall.change>-0.1").status == 1
    assert report.run(file, options, "--require=recall.gap<=0.1").status == 0
    assert report.run(file, options, "--require=recall.gap<=0.099999999").status == 1


def test_an_average_of_very_many_classes_is_on_its_bound_too(report):
    y = np.arange(10_000)
    file = table(y=[*y, *y], p=[*y, *np.roll(y, 1)], w=np.repeat([8, 2], len(y)))
    bounds = (f"--require=macro.recall{x}0.8" for x in (">", ">=", "<", "<="))
    found = outcomes(report, file, "--true y --pred p --frequency w", *bounds)
    assert [each["met"] for each in found["requirements"]] == [False, True, False, True]


def test_a_gap_fails_where_a_group_has_no_value(report):
    file = table(y="111", p="110", g="abc")
    outcome = report.run(file, "--true y --pred p --by g --require precision.gap<=0.05")
    assert outcome.status == 1
    assert "nan in 'c'" in outcome.err


@pytest.mark.parametrize(
    ("bound", "status"),
    [("fpr<=0.05", 1), ("precision>0.5", 1), ("f1>0.5", 1), ("accuracy>0.5", 1), ("fnr<0.5", 0)],
)
def test_support_is_counted_in_the_metrics_own_denominator(report, bound, status):
    file = table(y="1010", p="1001", g="aabb", n=[50, 50, 5, 5000])
    file = file.replace("1,0,b", "1,1,b") if status else file
    options = f"--true y --pred p --by g --frequency n --min-support 30 --require-each {bound}"
    assert report.run(file, options).status == status


def test_flagging_few_rows_is_no_way_round_a_bound_on_mcc(report):
    file = table(y="10110", p="10100", g="aabbb", n=[50, 50, 1, 499, 500])
    options = "--true y --pred p --by g --frequency n --min-support 30 --require-each mcc>0.5"
    assert outcomes(report, file, options)["requirements"][0]["failed"] == ["b"]


def equal_models(seed, groups):
    y, *errors = np.random.default_rng(seed).random((3, groups * 200)) < [[0.5], [0.2], [0.2]]
    return table(y=y, p=y ^ errors[0], o=y ^ errors[1], g=np.arange(len(y)) % groups)


def test_equal_models_seldom_fail_in_one_of_many_groups(report):
    options = "--true y --pred p --baseline o --by g --require-each f1.change.high>=0"
    assert [report.run(equal_models(seed, 40), options).status for seed in range(3)] == [0] * 3
    worse = "".join(f"{y},{not y},{y},bad\n" for y in [True, False] * 20)
    assert outcomes(report, equal_models(0, 101) + worse, options)["requirements"][0]["failed"] == [
        "bad"
    ]


def test_only_an_end_that_needs_a_sure_failure_is_widened(report):
    counts = ff.count(Y, NEW, threshold=0.5, by=REGION)["west"]
    bounds = "--require-each recall.high>0 --require-each recall.low>0"
    high, low = outcomes(report, FILE, f"{SCORES} --by region {bounds}")["requirements"]
    assert high["value"] == counts.interval("recall", level=1 - 0.05 / 3, method="exact")[1]
    assert low["value"] == counts.interval("recall")[0]


@pytest.mark.parametrize("weight", ["--frequency", "--weight"])
def test_both_models_are_averaged_over_the_true_classes(report, weight):
    file = table(y="aaabbcc", p="aabbcca", o="azabbcc", n=[899, 1, 100, 900, 100, 900, 100])
    found = report.json(file, f"--true y --pred p --baseline o {weight} n")["changes"]["macro.f1"]
    assert (found["value"], found["baseline"]) == pytest.approx((0.9, (2 + 1998 / 1999) / 3))


def test_many_tiny_classes_get_the_macro_interval_that_is_required(report):
    y = np.arange(300).repeat(3)
    file = table(y=y, p=np.where(np.arange(900) % 4, y, y[::-1]))
    found = outcomes(report, file, "--true y --pred p --require macro.recall.low>0.75")
    (outcome,) = found["requirements"]
    assert not outcome["met"]
    assert 0.68 < outcome["value"] < found["macro"]["recall"] == pytest.approx(0.75)


def folder_of(report, files):
    for name, content in files.items():
        (path := report.folder / "t" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return report.folder / "t"


ONE_ROW, PLAIN = "y,p\n1,1\n", "--true y --pred p"


@pytest.mark.parametrize(
    "log", ["_delta_log/0.json", ".hoodie/a", "_spark_metadata/0", "metadata/v1.metadata.json"]
)
@pytest.mark.parametrize("given", ["", "data", "data/day=1/a.csv"])
def test_no_part_of_a_table_with_stale_rows_is_read(report, log, given):
    folder = folder_of(report, {log: "", "data/day=1/a.csv": ONE_ROW})
    assert "deleted or repeated rows" in report.error(folder / given, PLAIN)


def test_hives_transactions_are_refused(report):
    folder = folder_of(report, {"base_model/a.csv": ONE_ROW, "metadata/a.csv": ONE_ROW})
    assert report.json(folder, PLAIN)["rows"] == 2
    for name in "base_0000005_v0000012", "delta_0000006_0000006_0000":
        assert "Hive" in report.error(folder_of(report, {f"{name}/0_0": ONE_ROW}) / name, PLAIN)


@pytest.mark.parametrize("copy", ["p.csv.bak", "p.csv~", "p.parquet", "p.csv.gz", "p - Copy.csv"])
def test_a_copy_in_a_folder_is_refused(report, copy):
    folder = folder_of(report, {"p.csv": ONE_ROW, copy: ONE_ROW})
    assert "count twice" in report.error(folder, PLAIN)


def test_the_truth_in_the_name_of_a_folder(report):
    folder = folder_of(report, {"y=1/a.csv": "p\n1\n0\n", "y=0/a.csv": "p\n0\n0\n"})
    assert cells(report.json(folder, PLAIN)) == [1, 0, 1, 2]
    folder_of(report, {"y=1/b.csv": "p\n1\n\n1\n"})
    assert re.search("line 3 of .*b.csv.*missing", report.error(folder, PLAIN))


def test_sparks_json_leaves_out_nulls(report):
    parts = ['{"y":1,"p":1}\n', '{"y":0}\n', "", '{"P":0,"y":0}\n']
    files = {f"part-{at}.json.gz": gzip.compress(x.encode()) for at, x in enumerate(parts)}
    found = report.json(folder_of(report, files), f"{PLAIN} --missing drop")
    assert (cells(found), found["dropped_rows"]) == ([1, 0, 0, 1], 1)


def test_one_odd_file_among_many(report):
    files = {f"{at:02}.csv": "y,p,x\n1,1,a\n" for at in range(20)}
    files |= {"07.csv": 'y,p,x\n0,1,"a\nb"\n', "11.csv": "y,p,x\n0,0,a\r\n \n"}
    assert cells(report.json(folder := folder_of(report, files), PLAIN)) == [18, 1, 0, 1]
    folder_of(report, {"13.csv": "y,p,x\n1,1,a\n1,1\n"})
    assert re.search("13.csv.*Line: 3", report.error(folder, PLAIN))


@pytest.mark.parametrize("layout", ["text", "markdown", "json"])
def test_no_label_is_a_command_to_a_ci_service(report, layout):
    labels = ["::error::x", "##[error]y", "##vso[task.complete]"]
    options = f"{PLAIN} --by y --require-each accuracy>0.5 --format {layout}"
    outcome = report.run(table(y=labels, p=labels[::-1]), options, name="::error::z.csv")
    assert "error" in outcome.out
    assert not re.search(r"(?m)^\s*::|##(vso)?\[", outcome.out + outcome.err)


def test_a_column_named_class_gets_one_picture(report):
    pytest.importorskip("matplotlib")
    file = table(y="abc", p="abb", **{"class": "xxy"})
    assert report.text(file, f"{PLAIN} --by class --format html").count("of each group") == 1


def test_labels_stay_text_in_markdown(report):
    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    names = ["a|b", "<img src=x>", "[x](y)", "*b*", "`c`", "@team", "#1", "a\\|b"]
    file = table(y=[1] * 8, p=[0] * 8, old=[1] * 8, g=names)
    options = "--true y --pred p --baseline old --by g --format markdown --require-each recall>=1"
    tokens = [each for each in markdown.parse(report.run(file, options).out) if each.children]
    kinds = {child.type for each in tokens for child in each.children}
    assert not kinds & {"html_inline", "link_open", "image", "em_open"}
    texts = {"".join(child.content for child in each.children) for each in tokens}
    assert set(names) <= {text.replace("\u2060", "") for text in texts}


def test_html_has_the_group_and_reliability_plots(report):
    pytest.importorskip("matplotlib")
    page = report.text(FILE, f"{SCORES} --baseline old --by region --format html")
    assert {"Reliability curve", "recall of each group"} <= set(re.findall('alt="([^"]+)"', page))


def test_the_manuals_ci_job_blocks_a_model_that_is_worse_in_one_segment(report, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "gate.md").read_text(encoding="utf-8")
    command = re.search(r"(?s)```yaml.*?(fourfold report .*?) *>> ", page)[1].replace("\\\n", " ")
    partitioned(report.folder / "scored")
    monkeypatch.chdir(report.folder)
    assert main(shlex.split(command)[1:]) == 1
    out, err = report._capture.readouterr()
    assert re.findall(r"requirement failed: (.*)", err) == ["f1.change.high>=0 (in 'west')"]
    # NumPy may change its random streams, and with them the last digits of a bootstrap.
    drawn, shown = (
        re.compile(r"0\.\d{4,}|\S+ to \S+"),
        re.search(r"(?s)```markdown\n(.*?)```", page)[1],
    )
    assert set(drawn.sub("", shown).splitlines()) <= set(drawn.sub("", out).splitlines())


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--pred y --require f1>=0.9", 2),
        ("--score Y --require roc_auc>=0.9", 2),
        ("--score new --baseline new --require roc_auc.change>=0", 2),
        ("--score new --baseline new --threshold 0.5 --require f1.change>=0", 2),
        ("--score new --baseline new --threshold .4 --baseline-threshold .6 --require tp>0", 0),
        ("--pred y", 0),
    ],
)
def test_a_gate_compares_no_column_with_itself(tmp_path, capsys, options, status):
    (tmp_path / "p.csv").write_text("y,new\n1,0.5\n0,0.1\n")
    assert main(["report", str(tmp_path / "p.csv"), "--true", "y", *options.split()]) == status
    assert ("with itself" in capsys.readouterr().err) == bool(status)
