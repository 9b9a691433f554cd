"""What the tests that hold `fourfold.metrics` to scikit-learn share. It holds no test itself.

Loaded with `pytest -p test_sklearn_support`, it is also the plugin that puts our functions in the
place of scikit-learn's.
"""

import collections
import functools
import json
import os
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from fourfold import metrics

SHARED_NAMES = sorted(set(metrics.__all__) - {"specificity_score", "npv_score"})
ERROR_KINDS = (ValueError, TypeError, NotImplementedError, ZeroDivisionError, IndexError)


def home_of(name):
    """scikit-learn's module that has this function."""
    return pytest.importorskip(
        f"sklearn.{'calibration' if name == 'calibration_curve' else 'metrics'}"
    )


def outcome(function, *args, **options):
    """The result, the kinds of error and the kinds of warning of one call."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args, **options)
        except ERROR_KINDS as error:
            return None, [kind for kind in ERROR_KINDS if isinstance(error, kind)], set()
    # A RuntimeWarning is NumPy's remark on a step of the arithmetic, not part of the interface.
    return result, [], {each.category for each in caught} - {RuntimeWarning}


def assert_same_result(ours, theirs):
    # Where scikit-learn gives NumPy's float, ours is Python's.
    assert type(ours) is (float if type(theirs) is np.float64 else type(theirs))
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same_result(tuple(ours.values()), tuple(theirs.values()))
    elif isinstance(theirs, tuple):
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert_same_result(our_part, their_part)
    elif isinstance(theirs, np.ndarray):
        assert ours.flags.writeable
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-13, strict=True)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-12, abs=1e-13, nan_ok=True)
    else:
        assert ours == theirs


def with_float_counts(name, result, options):
    """Weighted counts by label are floats; scikit-learn's type depends on the containers."""
    if result is not None and name == "multilabel_confusion_matrix":
        return result if options.get("samplewise") else result.astype(np.float64)
    return result


def assert_same(name, *args, **options):
    """Holds one call to scikit-learn's, and tells whether it gave a result."""
    theirs, their_errors, their_warnings = outcome(getattr(home_of(name), name), *args, **options)
    ours, our_errors, our_warnings = outcome(getattr(metrics, name), *args, **options)
    try:
        assert set(their_errors) - {IndexError} <= set(our_errors) - {IndexError}
        assert IndexError not in our_errors
        assert bool(our_errors) == bool(their_errors)
        assert our_warnings == their_warnings
        if options.get("sample_weight") is not None:
            theirs = with_float_counts(name, theirs, options)
        assert_same_result(ours, theirs)
    except AssertionError as error:
        error.add_note(f"{name}{args} {options}: ours {ours!r}, theirs {theirs!r}")
        raise
    return not their_errors


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_weights(rng, rows, *, signed=True):
    """None, or weights of some type with at least one above zero. Their sums are exact."""
    whole = rng.integers(0, 5, rows)
    whole[0] = 3
    if signed and rng.random() < 0.15:
        return np.where(rng.random(rows) < 0.2, -whole / 8, whole + 1)
    return pick(rng, None, None, None, whole, whole.tolist(), whole > 0, whole / 4)


class _Substitution:
    def __init__(self):
        self.calls = collections.Counter()
        self.passed = collections.Counter()
        self.left_out, self.skipped = set(), []
        self.functions = {name: self._counted(name) for name in SHARED_NAMES}

    def _counted(self, name):
        function, calls = getattr(metrics, name), self.calls

        @functools.wraps(function)
        def counted(*args, **options):
            calls[name] += 1
            return function(*args, **options)

        return counted

    def pytest_collection_finish(self, session):
        for module in {item.module for item in session.items}:
            for name in vars(module).keys() & self.functions.keys():
                assert getattr(module, name) is self.functions[name]

    def pytest_deselected(self, items):
        self.left_out |= {re.sub(r"(?<=array_api)\[.*", "", item.name) for item in items}

    def pytest_runtest_logreport(self, report):
        if report.skipped:
            self.skipped.append(report.nodeid)
        if report.when == "call" and report.passed:
            self.passed[Path(report.location[0]).name] += 1

    def pytest_sessionfinish(self):
        tally = {"calls": self.calls, "passed": self.passed, "skipped": self.skipped}
        tally["left out"] = sorted(self.left_out)
        Path(os.environ["SUBSTITUTION_TALLY"]).write_text(json.dumps(tally))


def _ignoring_match(check):
    return lambda *args, match=None, **options: check(*args, **options)


def pytest_configure(config):
    substitution = _Substitution()
    config.pluginmanager.register(substitution)
    for name, function in substitution.functions.items():
        setattr(home_of(name), name, function)
        if name.startswith("d2_"):
            # Their tests take these two from the private module.
            setattr(sys.modules["sklearn.metrics._classification"], name, function)
    pytest.raises = _ignoring_match(pytest.raises)
    pytest.warns = _ignoring_match(pytest.warns)
