"""Real predictions give the values that yardstick and pROC publish for them."""

import csv
import itertools
import statistics

import fourfold as ff
import numpy as np
import pytest
import reference
from checks import assert_averages, assert_confusion, assert_metrics, assert_table, cells


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return {name: np.array(values) for name, *values in zip(*csv.reader(file), strict=True)}


def assert_published(result, **figures):
    """Each value rounds to the figure as it was printed."""
    for name, figure in figures.items():
        assert f"{getattr(result, name):.{len(figure) - 2}f}" == figure, name


def assert_pathology(c):
    assert (c.recall, c.specificity, c.npv) == (231 / 258, 54 / 86, 2 / 3)
    assert c.mcc == pytest.approx(0.5340141408816783, rel=1e-15)
    assert_published(c.at_prevalence(0.5), precision="0.70642")


def test_pathology(shared_data):
    data = read(shared_data / "pathology.csv")
    assert_pathology(ff.count(data["pathology"], data["scan"], pos_label="abnorm"))


def test_pathology_on_the_vector_path(shared_data, instruction_set, threads):
    data = read(shared_data / "pathology.csv")
    truth, scan = (np.tile(data[name] == "abnorm", 1000) for name in ("pathology", "scan"))
    for dtype in ("?", "u1", "i4", "i8", "f4"):
        c = ff.count(truth.astype(dtype), scan.astype(dtype))
        assert cells(c) == (231_000, 32_000, 27_000, 54_000)
        assert_pathology(c)


def test_two_class_example(shared_data):
    data = read(shared_data / "two_class_example.csv")
    c = ff.count(data["truth"], data["predicted"], pos_label="Class1")
    assert_published(
        c, precision="0.8194946", recall="0.879845", f1="0.8485981", specificity="0.7933884"
    )
    s = ff.sweep(data["truth"], data["Class1"].astype(float), pos_label="Class1")
    assert_published(s, roc_auc="0.939", average_precision="0.947")
    assert s.at(0.5) == c


@pytest.fixture
def first_fold(shared_data):
    data = read(shared_data / "hpc_cv.csv")
    return {name: column[data["Resample"] == "Fold01"] for name, column in data.items()}


def test_hpc_cv(first_fold):
    m = ff.confusion(first_fold["obs"], first_fold["pred"])
    assert_published(m, accuracy="0.726", kappa="0.533", mcc="0.542")
    assert_published(m.macro, precision="0.637", recall="0.548", f1="0.563", specificity="0.886")


def test_hpc_cv_one_against_one(first_fold):
    truth, areas = first_fold["obs"], []
    for one, other in itertools.permutations(["VF", "F", "M", "L"], 2):
        rows = np.isin(truth, [one, other])
        scores = first_fold[one][rows].astype(float)
        areas.append(ff.sweep(truth[rows], scores, pos_label=one).roc_auc)
    assert f"{statistics.mean(areas):.3f}" == "0.813"


def test_hpc_cv_by_fold(shared_data):
    data = read(shared_data / "hpc_cv.csv")
    columns = data["obs"] == "VF", data["pred"] == "VF", data["Resample"]
    expected = reference.count_by(*(column.tolist() for column in columns))
    assert_table(ff.count(*columns[:2], by=columns[2]), expected)


def test_asah(shared_data):
    data = read(shared_data / "asah.csv")
    s = ff.sweep(data["outcome"], data["s100b"].astype(float), pos_label="Poor")
    assert_published(s, roc_auc="0.731368563685637")
    point = s.best("informedness")
    assert point.threshold == 0.22
    assert (point.counts.recall, point.counts.specificity) == (26 / 41, 58 / 72)


@pytest.mark.parametrize("name", ["cleanlab_cifar10.csv", "cleanlab_20news.csv"])
def test_many_text_classes_agree_with_the_reference(shared_data, name):
    data = read(shared_data / name)
    found = reference.pairs(data["truth"].tolist(), data["predicted"].tolist())
    m = ff.confusion(data["truth"], data["predicted"])
    assert_confusion(m, found)
    assert_metrics(m, reference.overall(found))
    assert_averages(m, [reference.against_the_rest(found, label) for label in m.labels])


def test_probabilities_of_two_classes(shared_data):
    data = read(shared_data / "two_class_example.csv")
    rows = data["truth"], data["Class1"].astype(float)
    assert_published(ff.calibration(*rows, pos_label="Class1"), brier="0.10561859")
    assert_published(
        ff.sweep(*rows, pos_label="Class1"), roc_auc="0.939", average_precision="0.947"
    )


def test_a_probability_for_each_class(shared_data):
    data, labels = read(shared_data / "hpc_cv.csv"), ["VF", "F", "M", "L"]
    truth, scores = data["obs"], np.column_stack([data[name].astype(float) for name in labels])
    options, first = {"class_axis": 1, "labels": labels}, data["Resample"] == "Fold01"
    # yardstick halves the sum over the classes.
    assert f"{ff.calibration(truth, scores, **options).brier / 2:.8f}" == "0.21083946"
    curves = ff.sweep(truth[first], scores[first], **options)
    assert_published(curves.macro, average_precision="0.617")
    assert_published(curves.weighted, roc_auc="0.880")
    folds = ff.confusion(truth, scores, by=data["Resample"], **options)
    assert_published(folds["Fold01"], accuracy="0.726", kappa="0.533", mcc="0.542")
