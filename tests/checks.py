"""Assertions that hold a result to the reference, and an error to the facts it must name."""

import contextlib
import math
import re

import numpy as np
import pytest
import reference

CELLS = reference.Cells._fields


def cells(counts):
    return (counts.tp, counts.fp, counts.fn, counts.tn)


def cell_rows(table):
    """The cells of each row of a table, or of each threshold of a sweep."""
    return list(zip(*(getattr(table, name).tolist() for name in CELLS), strict=True))


def close(actual, expected):
    if math.isnan(expected):
        return math.isnan(actual)
    return math.isclose(actual, expected, rel_tol=1e-12, abs_tol=1e-14)


def assert_metrics(result, expected):
    for name, value in expected.items():
        assert close(getattr(result, name), value), (name, getattr(result, name), float(value))


def assert_metric_arrays(result, rows):
    expected = [reference.metrics(row) for row in rows]
    for name in reference.METRICS:
        actual = getattr(result, name)
        assert isinstance(actual, np.ndarray), name
        for value, row, values in zip(actual.tolist(), rows, expected, strict=True):
            assert close(value, values[name]), (name, row, value)


def assert_averages(result, rows):
    for kind, expected in reference.averages(rows).items():
        assert_metrics(getattr(result, kind), expected)


def as_text(labels):
    """Labels that came as bytes stay bytes, and the reference knows only text."""
    return tuple(label.decode() if isinstance(label, bytes) else label for label in labels)


def assert_table(table, expected):
    assert as_text(table.labels) == tuple(expected)
    assert cell_rows(table) == list(expected.values())


def assert_confusion(m, found, labels=None):
    labels = reference.labels_of(found) if labels is None else labels
    assert as_text(m.labels) == as_text(labels)
    assert m.matrix.tolist() == reference.matrix(found, labels)
    assert m.total == sum(found.values())


def assert_curve(s, curve):
    assert s.thresholds.tolist() == [threshold for threshold, _ in curve]
    assert cell_rows(s) == [point for _, point in curve]


def assert_calibration(k, expected, tolerance=1e-12):
    for name, value in expected.items():
        np.testing.assert_allclose(
            getattr(k, name), value, tolerance, tolerance / 100, err_msg=name
        )


@contextlib.contextmanager
def refused(kind, *facts, row=None):
    """The block raises `kind`, and the message holds each fact as a whole word or number."""
    with pytest.raises(kind) as caught:
        yield caught
    message = str(caught.value)
    for fact in (*facts, *(() if row is None else (f"row {row}",))):
        text = str(fact)
        start = r"(?<!\w)" if text[0].isalnum() else ""
        end = r"(?!\w)" if text[-1].isalnum() else ""
        # Long numbers may be written with commas between the thousands.
        plain = re.sub(r"(?<=\d),(?=\d{3})", "", message)
        assert re.search(start + re.escape(text) + end, plain), f"{text!r} not in {message!r}"
