"""`fourfold report`: its figures, its options and its three formats."""

import base64
import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import fourfold as ff
import numpy as np
import pytest
from fourfold.cli import main

duckdb = pytest.importorskip("duckdb")

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "breast_cancer.csv"
LABELS = "--true truth --pred label --pos-label malignant"
SCORES = "--true truth --score score --pos-label malignant"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Command:
    """Runs the command in this process. A file is a path, or the text or bytes to put in one."""

    def __init__(self, folder, capture):
        self.folder = folder
        self._capture = capture

    def run(self, file, options, *more, name="data.csv"):
        if not isinstance(file, Path):
            content = file.encode() if isinstance(file, str) else file
            file = self.folder / name
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
        status = main(["report", str(file), *options.split(), *more])
        outcome = Outcome(status, *self._capture.readouterr())
        assert "could not be finished" not in outcome.err
        return outcome

    def text(self, *arguments, **keywords):
        outcome = self.run(*arguments, **keywords)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def json(self, *arguments, **keywords):
        text = self.text(*arguments, "--format=json", **keywords)
        return json.loads(text, parse_constant=pytest.fail)

    def error(self, *arguments, **keywords):
        outcome = self.run(*arguments, **keywords)
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.count("\n") == 1
        return outcome.err


@pytest.fixture
def report(tmp_path, capfd):
    return Command(tmp_path, capfd)


def cells(found):
    return [found[cell] for cell in ("tp", "fp", "fn", "tn")]


def columns_of(path):
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def table(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_two_classes_give_the_keys_and_values_of_counts(report):
    data = columns_of(EXAMPLE)
    counts = ff.count(data["truth"], data["label"], pos_label="malignant")
    found = report.json(EXAMPLE, LABELS)
    assert {key: found[key] for key in counts.to_dict()} == counts.to_dict()
    assert all(type(cell) is int for cell in cells(found))
    assert found["intervals"]["recall"] == list(counts.interval("recall"))
    assert found["intervals"]["f1"] == list(counts.interval("f1", seed=0))
    assert (found["pos_label"], found["neg_label"], found["rows"]) == ("malignant", "benign", 569)


def test_the_json_keys_never_change(report):
    counts = set(ff.Counts(tp=1, fp=1, fn=1, tn=1).to_dict())
    always = {"format", "rows", "dropped_rows", "intervals", "requirements", "warnings"}
    two = {"pos_label", "neg_label"}
    curve = {"roc_auc", "average_precision", "ks", "best_f1", "log_loss", "brier", "ece"}
    many = {"accuracy", "balanced_accuracy", "mcc", "kappa", "macro", "weighted", "micro"}
    assert set(report.json(EXAMPLE, LABELS)) == always | two | counts
    assert set(report.json(EXAMPLE, SCORES)) == always | two | curve

    found = report.json(EXAMPLE, f"{SCORES} --threshold 0.5 --by label --require ks>0")
    assert set(found) == always | two | counts | curve | {"threshold", "groups", "too_small"}
    assert set(found["best_f1"]) == counts | {"threshold"}
    assert set(found["groups"][0]) == counts | curve | {"label", "rows", "intervals"}
    assert found["requirements"] == [{"requirement": "ks>0", "value": found["ks"], "met": True}]

    found = report.json(table(y="abc", p="abb", g="xxx"), "--true y --pred p --by g")
    assert set(found) == always | many | {"classes", "confusion", "groups", "too_small"}
    assert set(found["classes"][0]) == counts | {"label", "intervals"}
    assert set(found["groups"][0]) == many | {"label", "rows", "intervals"}
    assert found["confusion"][2] == {"truth": "c", "predicted": "b", "count": 1}


def test_values_that_are_not_finite_are_null(report):
    found = report.json(table(y="110", p="100"), "--true y --pred p")
    assert (found["lr_plus"], found["precision"]) == (None, 1)
    found = report.json(table(y="00", s=[0.1, 0.9]), "--true y --score s --threshold 0.5")
    assert [found[key] for key in ("recall", "roc_auc", "best_f1")] == [None] * 3
    assert found["intervals"]["recall"] == [None, None]


def test_published_values(report, shared_data):
    found = report.json(
        shared_data / "pathology.csv", "--true pathology --pred scan --pos-label abnorm"
    )
    assert cells(found) == [231, 32, 27, 54]
    assert found["mcc"] == pytest.approx(0.5340141408816783)

    found = report.json(shared_data / "asah.csv", "--true outcome --score s100b --pos-label Poor")
    assert found["roc_auc"] == pytest.approx(0.731368563685637)
    assert found["intervals"]["roc_auc"] == pytest.approx([0.6301, 0.8326], abs=5e-5)

    found = report.json(shared_data / "hpc_cv.csv", "--true obs --pred pred --by Resample")
    fold = found["groups"][0]
    assert (fold["label"], len(found["groups"]), found["rows"]) == ("Fold01", 10, 3467)
    values = [fold["accuracy"], fold["kappa"], fold["macro"]["precision"], fold["macro"]["f1"]]
    assert values == pytest.approx([0.726, 0.533, 0.637, 0.563], abs=5e-4)


def test_the_text_report(report):
    text = report.text(EXAMPLE, f"{SCORES} --threshold 0.5")
    data = columns_of(EXAMPLE)
    sweep = ff.sweep(data["truth"], data["score"].astype(float), pos_label="malignant")
    counts = sweep.at(0.5)
    low, high = counts.interval("recall")
    assert re.search(rf"truly malignant +{counts.fn} FN +{counts.tp} TP", text)
    assert re.search(rf"recall +{counts.recall:.3f} +{low:.3f} to {high:.3f}", text)
    assert re.search(rf"ROC AUC +{sweep.roc_auc:.3f}", text)
    assert counts.explain().splitlines()[0] in text
    assert f"--threshold {sweep.best('f1').threshold} " in text


def test_the_manual_shows_what_the_command_prints(report):
    page = (EXAMPLE.parent.parent / "docs" / "command.md").read_text(encoding="utf-8")
    options, shown = re.search(r"\$ fourfold report \S+ (.*)\n([^`]*)", page).groups()
    # NumPy may change its random streams, and with them the last digit of a bootstrap.
    interval = re.compile(r"\d\.\d{3} to \d\.\d{3}")
    assert interval.sub("", report.text(EXAMPLE, options)).startswith(interval.sub("", shown))


def test_many_classes_get_the_intervals_of_the_library(report):
    y, p = list("aaabbbccc" * 9), list("aabbbccca" * 9)
    confusion = ff.confusion(y, p)
    assert report.json(table(y=y, p=p), "--true y --pred p")["intervals"] == {
        "accuracy": pytest.approx(ff.Counts(tp=54, fn=27, fp=0, tn=0).interval("recall")),
        "balanced_accuracy": list(confusion.macro.interval("recall")),
        "macro.f1": list(confusion.macro.interval("f1")),
    }
    few = report.json(table(y=y[:9], p=p[:9]), "--true y --pred p")
    assert list(few["intervals"]) == ["accuracy", "balanced_accuracy", "macro.f1"]


def test_a_rate_near_one_is_not_shown_as_one(report):
    text = report.text(table(y="110", p="100", w=[99_999, 1, 5]), "--true y --pred p --weight w")
    assert re.search(r"recall +0\.99999\n", text)


def test_a_class_that_is_never_predicted_is_named(report):
    text = report.text(table(y="aabc", p="aabb"), "--true y --pred p")
    assert "Macro precision is nan because precision is 0/0 for c (never predicted)" in text
    assert "'c' is taken for 'b' in 1 of 1" in text


@pytest.mark.parametrize("score_type", ["DOUBLE", "FLOAT", "DECIMAL(18, 12)"])
@pytest.mark.parametrize("scale", [1, -1e-7])
def test_the_printed_threshold_gives_the_same_counts(report, score_type, scale):
    path = report.folder / "scores.parquet"
    duckdb.sql(
        f"SELECT (i % 7 + i / 20 > 6) = ({scale} > 0) AS y, "
        f"(({scale}) * (i + 1) / 151)::{score_type} AS s FROM range(150) AS rows(i)"
    ).write_parquet(str(path))
    printed = re.search(r"--threshold (\S+)", report.text(path, "--true y --score s"))[1]
    found = report.json(path, f"--true y --score s --threshold {printed}")
    assert cells(found) == cells(found["best_f1"])


@pytest.mark.parametrize("weighted", [False, True])
def test_groups_and_weights_agree_with_the_library(report, weighted):
    random = np.random.default_rng(0)
    y, p = random.integers(2, size=(2, 600))
    s, w = random.integers(40, size=(2, 600)) / 8
    g = np.sort(random.choice([2, 10, 33], 600))
    many = random.integers(4, size=600)
    file = table(y=y, p=p, s=s, w=w, g=g, many=many)
    option = " --by g" + " --weight w" * weighted
    labels = report.json(file, "--true y --pred p" + option)
    scores = report.json(file, "--true y --score s --threshold 2" + option)
    classes = report.json(file, "--true many --pred p" + option)
    assert [group["label"] for group in labels["groups"]] == ["2", "10", "33"]
    for at, rows in enumerate([g > 0, g == 2, g == 10, g == 33]):
        by_label, by_score, by_class = (
            [each, *each["groups"]][at] for each in (labels, scores, classes)
        )
        weights = w[rows] if weighted else None
        sweep = ff.sweep(y[rows], s[rows], sample_weight=weights)
        confusion = ff.confusion(many[rows], p[rows], sample_weight=weights)
        assert cells(by_label) == cells(ff.count(y[rows], p[rows], sample_weight=weights).to_dict())
        assert cells(by_score) == cells(sweep.at(2).to_dict())
        assert by_score["roc_auc"] == pytest.approx(sweep.roc_auc)
        assert by_class["macro"]["f1"] == pytest.approx(confusion.macro.f1)
        assert by_class["mcc"] == pytest.approx(confusion.mcc)
        for each in (by_label, by_score, by_class):
            assert each["rows"] == rows.sum()
            assert ("intervals" in each) != weighted


def test_whole_weights_are_not_observations(report):
    text = report.text(table(y="10", p="10", w=[5, 7]), "--true y --pred p --weight w")
    assert "95%" not in text
    assert "no intervals" in text


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        ("recall>=0.5", 0),
        ("recall>0.5", 1),
        (" Sensitivity <= .5 ", 0),
        ("recall<5e-1", 1),
        ("fn<=1", 0),
        ("mcc>-1", 0),
        ("lr_plus>100", 0),
    ],
)
def test_require(report, requirement, status):
    outcome = report.run(table(y="110", p="100"), "--true y --pred p --require", requirement)
    assert outcome.status == status
    assert "Confusion matrix" in outcome.out
    assert ("FAILED" in outcome.out) == ("requirement failed" in outcome.err) == bool(status)


@pytest.mark.parametrize("requirement", ["recall>0", "recall<1"])
def test_a_requirement_on_nan_fails(report, requirement):
    options = f"--true y --pred p --require accuracy>0 --require {requirement} --format json"
    outcome = report.run(table(y="00", p="01"), options)
    assert outcome.status == 1
    assert [each["met"] for each in json.loads(outcome.out)["requirements"]] == [True, False]


def test_require_with_many_classes(report):
    file, options = table(y="aabc", p="aabb"), "--true y --pred p --require"
    assert report.run(file, options, "macro.recall>0.66").status == 0
    assert report.run(file, options, "accuracy>0.75").status == 1
    assert "macro.recall" in report.error(file, options, "recall>0.5")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{SCORES} --require recall>=0.9", "needs --threshold"),
        (f"{LABELS} --require roc_auc>=0.9", "needs --score"),
        (f"{LABELS} --require recal>=0.9", "no such metric"),
        (f"{LABELS} --require macro.f1>=0.9", "two classes have no average"),
        (f"{LABELS} --require recall/west>=0.9", "for groups use --require-each"),
        (f"{LABELS} --require mean.f1>=0.9", "macro, weighted, micro"),
        (f"{LABELS} --require recall", "in quotes"),
        (f"{LABELS} --require recall>=nan", "then a number"),
        (f"{LABELS} --threshold 0.5", "goes with --score"),
        (f"{LABELS} --score score", "not allowed with"),
        (f"{LABELS} --encoding rot13", "not a text encoding"),
        (f"{SCORES} --threshold nan", "not a number"),
        ("--true truth", "--pred --score"),
        ("--true truth --pred label", "--pos-label. The file has 'benign', 'malignant'"),
        ("--true truth --pred label --pos-label Malignant", "'Malignant' is not in the file"),
        ("--true truth --pred score", "Scores go in --score"),
        ("--true truth --score label", "labels go in --pred"),
        ("--true truht --pred label", "The columns are 'truth', 'label', 'score'"),
    ],
)
def test_wrong_options(report, options, message):
    assert message in report.error(EXAMPLE, options)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert {name for name, _ in attributes}.isdisjoint({"href", "onerror"})
        if source := dict(attributes).get("src"):
            data = source.removeprefix("data:image/svg+xml;base64,")
            svg = ElementTree.fromstring(base64.b64decode(data, validate=True))
            self.pictures.append("".join(svg.itertext()))

    def handle_data(self, data):
        self.text += data


def test_html_is_one_page_with_the_plots(report):
    pytest.importorskip("matplotlib")
    page = Page(report.text(EXAMPLE, f"{SCORES} --threshold 0.5 --format html"))
    failed = report.run(EXAMPLE, f"{LABELS} --require recall>0.9 --format html")
    assert "Requirement failed: recall>0.9" in Page(failed.out).text
    assert len(page.pictures) == 5
    assert "malignant" in page.pictures[0]
    assert "threshold 0.5" in page.pictures[3]
    assert "Of every 100" in page.text


def test_users_text_stays_text_in_html(report):
    pytest.importorskip("matplotlib")
    labels = ["<script>a</script>", "$x^$ &amp;", "猫é"]
    file = table(**{"<i>": labels, "p": labels[::-1], "<u>": ["<b>", "<B>", "\x1b"]})
    html = report.text(file, "--true <i> --pred p --by <u> --format html", name="<em>.csv")
    page = Page(html)
    assert html.isascii()
    assert "\x1b" not in html
    assert page.tags.isdisjoint({"script", "i", "u", "b", "em"})
    for label in labels:
        assert label in page.text
        assert label in page.pictures[0]


def test_control_characters_do_not_reach_the_terminal(report):
    labels = ["a\x1b[2J", "b\x9b\x07", "c\u202e"]
    file = table(**{"y\x1b": labels, "p": labels[::-1]})
    for more in ([], ["--format=json"], ["--pos-label=x\x1b"], ["--by=\x1b"], ["--\x1b"]):
        outcome = report.run(file, "--true y\x1b --pred p", *more, name="\x1b.csv")
        assert (outcome.out + outcome.err).replace("\n", "").isprintable()
        assert "1b" in outcome.out + outcome.err


def test_wide_characters_keep_the_columns_in_line(report):
    text = report.text(table(y=["猫", "ab", "cd"], p=["猫", "ab", "cd"]), "--true y --pred p")
    assert "  truth \\ predicted  ab  cd  猫\n" in text
    assert "  猫                  .   .   1\n" in text
