"""`fourfold report` with named classes, a score for each class, logits and rare events."""

import json
import re

import fourfold as ff
import numpy as np
import pytest
from fourfold._stats.metrics import MEASURES
from fourfold.cli._arguments import parse
from fourfold.cli._errors import BadInputError
from test_cli import Page, cells, report, table  # noqa: F401

# ruff: noqa: F811
duckdb = pytest.importorskip("duckdb")

RNG = np.random.default_rng(3)
CLASSES = ["owl", "cat", "dog"]
CODES = RNG.integers(3, size=240)
Y, GROUP, USER = np.array(CLASSES)[CODES], RNG.choice(["a", "b"], 240), np.arange(240) // 6
LOGITS, OLD = (RNG.normal(size=(240, 3)) + skill * np.eye(3)[CODES] for skill in (2, 1))
P = np.exp(LOGITS) / np.exp(LOGITS).sum(axis=1, keepdims=True)
NAMED = "--label owl --label cat --label dog"
OF_CLASSES = {"class_axis": 1, "labels": CLASSES}


def columns(prefix, scores, names=CLASSES):
    return {f"{prefix}{name}": own for name, own in zip(names, scores.T, strict=True)}


FILE = table(
    y=Y, g=GROUP, u=USER, **columns("p_", P), **columns("z_", LOGITS), **columns("o_", OLD)
)


def check_scores(found, rows=slice(None)):
    y, p = Y[rows], P[rows]
    curves, losses = ff.sweep(y, p, **OF_CLASSES), ff.calibration(y, p, **OF_CLASSES)
    assert found["macro"]["f1"] == ff.confusion(y, p, **OF_CLASSES).macro.f1
    assert found["macro"]["roc_auc"] == pytest.approx(curves.macro.roc_auc)
    assert found["micro"]["average_precision"] == pytest.approx(curves.micro.average_precision)
    assert [found["log_loss"], found["brier"]] == pytest.approx([losses.log_loss, losses.brier])
    if "classes" in found:
        assert [each["label"] for each in found["classes"]] == CLASSES
        assert [each["roc_auc"] for each in found["classes"]] == pytest.approx(curves.roc_auc)


@pytest.mark.parametrize("scores", ["p_*", "z_* --logits", f"P_* {NAMED}"])
def test_a_column_for_each_class(report, scores):
    found = report.json(FILE, f"--true y --by g --scores {scores}")
    check_scores(found)
    check_scores(found["groups"][1], GROUP == "b")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_column_of_lists_and_columns_in_each_format(report, suffix):
    (source := report.folder / "all.csv").write_text(FILE)
    path = report.folder / f"lists.{suffix}"
    duckdb.sql(f"COPY (SELECT *, [p_owl, p_cat, p_dog] AS p FROM '{source}') TO '{path}'")
    check_scores(report.json(path, f"--true y --scores p {NAMED}"))
    check_scores(report.json(path, "--true y --scores p_*"))
    assert "none of '0', '1', '2'" in report.error(path, "--true y --scores p")
    assert "3 scores in a row" in report.error(path, "--true y --scores p --label a --label b")
    assert "not a list of numbers" in report.error(path, "--true y --scores p_cat")


def test_scores_are_matched_to_classes_by_name(report):
    (folder := report.folder / "parts").mkdir()
    (folder / "a.csv").write_text(table(y=Y[:99], **columns("p_", P[:99])))
    second = table(**columns("p_", P[99:, ::-1], CLASSES[::-1]), y=Y[99:])
    (folder / "b.csv").write_text(second.replace(",", ";").replace(".", ","))
    check_scores(report.json(folder, "--true y --scores p_*"))
    numbered = table(p_true=Y, **columns("p_", P[:, ::-1], "210"))
    check_scores(report.json(numbered, f"--true p_true --scores p_* {NAMED}"))
    check_scores(report.json(table(y=Y, g=GROUP, **columns("", P)), f"--true y --scores * {NAMED}"))
    both = table(y=Y, **columns("p_", P), **columns("p_old_", P[::-1]))
    check_scores(report.json(both, "--true y --scores p_* --baseline p_old_*"))
    (folder / "c.csv").write_text("y,p_owl,p_cat,p_eel\nowl,1,0,0\n")
    assert re.search("c.csv.*one column for each", report.error(folder, "--true y --scores p_*"))


def test_published_values_of_scores(report, shared_data):
    options = "--true obs --scores * --label VF --label F --label M --label L --by Resample"
    found = report.json(shared_data / "hpc_cv.csv", options)
    fold = found["groups"][0]
    assert found["brier"] / 2 == pytest.approx(0.21083946)
    values = fold["macro"]["average_precision"], fold["weighted"]["roc_auc"], fold["accuracy"]
    assert values == pytest.approx([0.617, 0.880, 0.726], abs=5e-4)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("a,2,-1", "", "line 3.*--logits"),
        ("a,0.5,0.4", "", "line 3.*add up to 1"),
        ("a,inf,0", "--logits", "line 3.*finite"),
        ("a,x,1", "", "line 3.*not a list of numbers"),
        ("a,,1", "", "line 3.*missing"),
        ("a,NA,1", "", "line 3.*missing"),
        ("a,-9,1", "--logits --null -9", "line 3.*missing"),
        ("c,0,1", "", "line 3.*'c', which is none of 'a', 'b'"),
        ("a,0,1", "--label a --label c", "one column for each class"),
        ("a,0,1", "--pos-label a", "goes in --score"),
        ("a,0,1", "--require roc_auc>0.5", "roc_auc/a, or an average such as macro.roc_auc"),
        ("a,0,1", "--require recall/c>0.5", "none of the classes"),
        ("a,0,1", "--require log_loss/a<1", "leave the class out"),
        ("a,0,1", "--require brier<=2", "every value meets it"),
    ],
)
def test_scores_that_cannot_be_right(report, row, options, message):
    file, options = f"y,p_a,p_b\nb,0.25,0.75\n{row}\n", f"--true y --scores p_* {options}"
    assert re.search(message, report.error(file, options))
    if "missing" in message:
        assert report.json(file, f"{options} --missing drop")["dropped_rows"] == 1


def test_an_ignored_class_is_in_no_average(report):
    file = table(y="0112", s0=[1, 1, 0, 0], s1=[0, 0, 1, 0], s2=[0, 0, 0, 1])
    found = report.json(file, "--true y --scores s* --ignore-label 0")
    assert (found["rows"], found["macro"]["jaccard"]) == (3, 0.75)


def required(report, file, options, names):
    outcome = report.run(file, options, "--format=json", *(f"--require={x}>0.001" for x in names))
    assert outcome.status < 2, outcome.err
    return [each["value"] for each in json.loads(outcome.out)["requirements"]]


def test_every_figure_of_scores_can_be_required(report):
    curves, matrix = ff.sweep(Y, P, **OF_CLASSES), ff.confusion(Y, P, **OF_CLASSES)
    before = ff.sweep(Y, OLD, logits=True, **OF_CLASSES)
    loss = ff.compare(Y, LOGITS, OLD, "log_loss", logits=True, **OF_CLASSES)
    expected = {
        "weighted.average_precision": curves.weighted.average_precision,
        "roc_auc/cat": curves["cat"].roc_auc,
        "roc_auc.low/cat": curves["cat"].interval("roc_auc")[0],
        "recall.low/dog": matrix["dog"].interval("recall")[0],
        "quadratic_kappa": matrix.quadratic_kappa,
        "ece": ff.calibration(Y, P, **OF_CLASSES).ece,
        "macro.roc_auc.change": curves.macro.roc_auc - before.macro.roc_auc,
        "ks.change/owl": curves["owl"].ks - before["owl"].ks,
        "log_loss.change.high": loss.interval()[1],
    }
    options = f"--true y --scores z_* --logits --baseline o_* {NAMED}"
    assert required(report, FILE, options, expected) == pytest.approx([*expected.values()])


@pytest.mark.parametrize("cluster", ["", "--cluster u"])
@pytest.mark.parametrize(
    "model",
    [
        f"--true y --scores z_* --baseline o_* {NAMED}",
        "--true g --score z_cat --baseline o_cat --pos-label a --threshold 0.5",
    ],
)
def test_each_requirement_is_refused_with_a_reason_or_has_a_value(report, model, cluster):
    options, names = f"{model} --logits {cluster}", []
    # Each kind of metric with each kind of interval and average stands for its like.
    kinds = {(x.average, x.metric.kind, x.interval): x.name for x in MEASURES.values()}
    for name in kinds.values():
        for suffix in "", ".low", ".change", ".change.low":
            try:
                parsed = parse(["report", "-", *options.split(), f"--require={name}{suffix}>0.001"])
                parsed.require[0].check_report(parsed.label or None, has_probabilities=True)
            except BadInputError:
                continue
            names.append(name + suffix)
    assert len(names) > 20
    assert None not in required(report, FILE, options, names)


def test_a_class_that_a_group_lacks_fails_or_is_too_small(report):
    file = table(y="abcabb", p="abcabb", g="xxxyyy")
    options = "--true y --pred p --by g --require-each recall/c>=0.9"
    assert "in 'y'" in report.run(file, options).err
    assert report.json(file, f"{options} --min-support 1")["too_small"] == ["y"]


@pytest.mark.parametrize("kind", ["DOUBLE", "FLOAT"])
def test_logits_of_two_classes(report, kind):
    (source := report.folder / "all.csv").write_text(FILE)
    rows = duckdb.sql(f"SELECT y = 'cat' AS y, z_cat::{kind} AS z, o_cat AS o FROM '{source}'")
    rows.write_parquet(str(path := report.folder / "a.parquet"))
    y, z, old = rows.fetchnumpy().values()
    options = "--true y --score z --logits"
    found = report.json(path, f"{options} --threshold 0.5 --baseline o")
    assert cells(found) == cells(ff.count(y, z, threshold=0).to_dict())
    assert found["log_loss"] == pytest.approx(ff.calibration(y, z, logits=True).log_loss)
    assert found["changes"]["f1"]["baseline"] == pytest.approx(ff.count(y, old, threshold=0).f1)
    printed = re.search(r"--threshold (\S+)", report.text(path, options))[1]
    assert cells(report.json(path, f"{options} --threshold {printed}")) == cells(found["best_f1"])
    assert "is a probability" in report.error(path, f"{options} --threshold 0")


def test_labels_give_the_classes_their_order(report):
    file = table(y=["low", "high", "None"], p=["low", "low", "None"])
    options = "--true y --pred p --label None --label low"
    found = report.json(file, f"{options} --label mid --label high")
    assert [each["label"] for each in found["classes"]] == ["None", "low", "mid", "high"]
    assert "line 3: column 'y' holds 'high', which is none of" in report.error(file, options)
    assert "named twice" in report.error(file, f"{options} --label low")
    assert "needs --label" in report.error(file, "--true y --pred p --require linear_kappa>0")


def test_any_other_prediction_is_a_mistake_and_in_no_average(report):
    answers = ["yes", "", "NA", "I cannot say", "no", "No."]
    file = table(y=["yes"] * 3 + ["no"] * 3, p=answers, o=["yes"] * 6, g="aaabbb")
    options = "--true y --pred p --label yes --label no"
    assert "--other" in report.error(file, options, "--null=", "--missing=drop")
    found = report.json(file, f"{options} --other invalid --baseline o --by g")
    assert [(each["label"], each["fp"]) for each in found["classes"]][1:] == [
        ("no", 0),
        ("invalid", 4),
    ]
    assert (found["rows"], found["accuracy"], found["macro"]["f1"]) == (6, 1 / 3, 0.5)
    assert found["changes"]["macro.f1"]["change"] == pytest.approx(0.5 - 1 / 3)
    assert found["groups"][0]["macro"]["f1"] == 0.5
    share = required(report, file, f"{options} --other invalid", ["selection_rate/invalid"])
    assert share == [4 / 6]
    assert found["warnings"] == ["'No.' counts as invalid, not as no"]


@pytest.mark.parametrize("layout", ["text", "markdown"])
def test_the_report_opens_with_its_verdict(report, layout):
    file, options = table(y="110", p="100"), f"--true y --pred p --format {layout} --require fp<1"
    assert report.text(file, options).lstrip("# ").startswith("PASSED: 1 of 1 requirement met")
    failed = report.run(file, f"{options} --require fn<1").out
    assert failed.lstrip("# ").startswith("FAILED: 1 of 2 requirements met")


def test_the_report_on_rare_events(report):
    rows = {"y": "110011", "s": [0.9, 0.01, 0.8, 0.001, 0.7, 0.6], "g": "aaaabb"}
    file = table(**rows, old=rows["s"][::-1], n=[30, 10, 200, 999_000, 5, 2])
    options = "--true y --score s --baseline old --frequency n --threshold 0.5 --by g"
    text = report.text(file, options)
    assert re.search(r"specificity +0\.999800 +0\.999770 to 0\.999826\n", text)
    assert re.search(r"group +rows +positives +average precision.*\n  a +999,240 +40 ", text)
    pytest.importorskip("matplotlib")
    _, roc, precision, _, reliability, *_ = Page(
        report.text(file, options, "--format=html")
    ).pictures
    for picture in roc, precision, reliability:
        assert "old (" in picture
        # A logarithmic axis is labelled with negative powers of ten.
        assert "10\u2212" in "".join(picture.split())


def test_a_thousand_classes(report):
    scores = np.eye(1000, dtype=int)[[0, 999, 5]]
    file = table(y=[0, 999, 7], **columns("p", scores, range(1000)))
    found = report.json(file, "--true y --scores p*")
    assert (len(found["classes"]), found["accuracy"]) == (1000, 2 / 3)
