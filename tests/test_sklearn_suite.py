"""scikit-learn's own tests, run on our functions."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from test_sklearn_support import SHARED_NAMES

# These compare a warning with scikit-learn's exact words. Only their "warn" case is left out.
EXACT_WORDS = [
    "test_classification_report_zero_division_warning[warn]",
    "test_fscore_warnings[warn]",
    "test_precision_warnings[warn]",
    "test_prf_warnings",
    "test_recall_warnings[warn]",
]
CURVE_TESTS = [f"test_calibration_curve{end}" for end in ("", "_pos_label", "_pos_label_error_str")]


def test_their_tests_pass_with_our_functions(tmp_path):
    folder = Path(pytest.importorskip("sklearn.metrics").__file__).parent / "tests"
    settings, tally = tmp_path / "pytest.ini", tmp_path / "tally.json"
    settings.write_text("[pytest]\n")
    search_path = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    run = subprocess.run(
        [
            *(sys.executable, "-m", "pytest", "-q", "--tb=short", "--disable-warnings"),
            *("-c", settings, "--rootdir", folder, "--confcutdir", folder.parent.parent),
            *("-p", "test_sklearn_support", "-p", "no:cacheprovider"),
            *("-k", " and ".join(f"not {name}" for name in ["array_api", *EXACT_WORDS])),
            *(folder / "test_classification.py", folder / "test_ranking.py"),
            *(f"{folder.parent.parent}/tests/test_calibration.py::{name}" for name in CURVE_TESTS),
        ],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "SUBSTITUTION_TALLY": tally},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    seen = json.loads(tally.read_text())
    assert seen["left out"] == sorted([*EXACT_WORDS, "test_confusion_matrix_array_api"])
    assert not seen["skipped"]
    assert sorted(seen["calls"]) == SHARED_NAMES
    print(seen["passed"], run.stdout.splitlines()[-1])
    assert seen["passed"]["test_classification.py"] > 200
    assert seen["passed"]["test_ranking.py"] > 200
