"""The notebook view holds the right numbers, escapes labels, and stays small."""

from xml.etree import ElementTree

import numpy as np
import pytest

import fourfold as ff

MARKUP = ["<script>alert(1)</script>", "a & b", '"><img src=x>', "$1 to $2", "não"]


def view(result):
    """Parsed as XML, which fails on a tag left open or text left unescaped."""
    return ElementTree.fromstring(result._repr_html_())


def tables(result):
    return [
        [[cell.text for cell in row if cell.text] for row in table.iter("tr")]
        for table in view(result).iter("table")
    ]


def notes(result):
    return [note.text for note in view(result).iter("p")]


def test_counts():
    matrix, (names, values) = tables(ff.Counts(tp=20, fp=80, fn=60, tn=840))
    assert matrix == [
        ["truth \\ prediction", "negative", "positive"],
        ["negative", "840", "80"],
        ["positive", "60", "20"],
    ]
    assert names[:4] == ["precision", "recall", "F1", "specificity"]
    assert values[:4] == ["0.200", "0.250", "0.222", "0.913"]


def test_cells_are_exact_or_weighted():
    assert tables(ff.Counts(tp=2**62 + 1, fp=0, fn=0, tn=0))[0][2][2] == f"{2**62 + 1:,}"
    assert tables(ff.count([1, 1], [1, 0], sample_weight=[0.5, 2]))[0][2] == [
        "positive",
        "2",
        "0.5",
    ]


def test_confusion():
    matrix, report, overall = tables(ff.confusion(list("aaab"), list("aabb")))
    assert matrix[1:] == [["a", "2", "1"], ["b", "0", "1"]]
    assert report[1] == ["a", "2", "0", "1", "1", "1.000", "0.667", "0.800", "1.000"]
    assert report[3] == ["macro average", "0.750", "0.833", "0.733", "0.833"]
    assert (overall[0][0], overall[1][0]) == ("accuracy", "0.750")


def test_the_class_that_makes_an_average_nan_is_named():
    result = ff.confusion(["a", "<b>"], ["a", "a"], labels=["a", "<b>", "absent"])
    assert notes(result) == ["The average precision is nan because it is 0/0 for <b>."]


def test_sweep():
    summary, steps = tables(ff.sweep([1, 0, 1, 0], [-1, -2, -np.inf, -np.inf]))
    assert summary[1] == ["2", "2", "0.625", "0.750"]
    assert [row[:5] for row in steps[1:]] == [
        ["-1.0", "1", "0", "1", "2"],
        ["-2.0", "1", "1", "1", "1"],
        ["-inf", "2", "2", "0", "0"],
    ]


def test_a_coarse_grid_shows_the_range_of_its_auc_and_does_not_warn():
    summary, _ = tables(ff.sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], thresholds=[0.5]))
    assert summary == [["positives", "negatives", "ROC AUC"], ["2", "2", "0.500 to 1.000"]]


@pytest.mark.parametrize("fillers", [0, 30])
def test_labels_stay_text(fillers):
    labels = MARKUP + [f"z{number}" for number in range(fillers)]
    ones = [1] * len(labels)
    for result in ff.confusion(labels, labels[::-1]), ff.count(ones, ones, by=labels):
        page = view(result)
        assert set(MARKUP) - {"não"} <= {heading.text for heading in page.iter("th")}
        assert not {"script", "img"} & {element.tag for element in page.iter()}
        assert "mathjax_ignore" in page.get("class")


def test_the_size_is_bounded():
    many = np.arange(100_000)
    confusion = ff.confusion(many, many // 2)
    groups = ff.count(many % 2, many % 2, by=many)
    sweep = ff.sweep(many % 2, many / 10)
    long_labels = ff.confusion(["x" * 10**6, "y"], ["y", "y"])
    for result in confusion, groups, sweep, long_labels:
        assert len(result._repr_html_()) < 12_000
    assert notes(confusion)[0] == "100,000 classes, 100,000 rows."
    assert notes(confusion)[1].endswith("50004 and 49,995 more.")
    assert ["and 99,970 more"] in tables(groups)[0]
    steps = tables(sweep)[1]
    assert (len(steps), steps[1][0], steps[-1][0]) == (12, "9999.9", "0.0")


def test_empty_results():
    assert tables(ff.count([], []))[1][1][0] == "nan"
    assert notes(ff.confusion([], [])) == notes(ff.count([], [], by=[])) == ["No rows."]
    assert tables(ff.confusion([], [], labels=["a"]))[0][1] == ["a", "0"]
    assert [table[1] for table in tables(ff.sweep([], []))] == [["0", "0", "nan", "nan"]]
