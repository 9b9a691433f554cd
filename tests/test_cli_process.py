"""`fourfold report` as a process: pipes, signals, terminals and absent libraries."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from fourfold.cli import _terminal, main

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "breast_cancer.csv"
OPTIONS = ["--true", "truth", "--pred", "label", "--pos-label", "malignant"]
COMMAND = [sys.executable, "-m", "fourfold", "report"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


@pytest.fixture
def duckdb():
    return pytest.importorskip("duckdb")


def test_without_duckdb_it_says_how_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert main(["report", str(EXAMPLE), *OPTIONS]) == 2
    assert 'pip install ".[cli]"' in capsys.readouterr().err


@pytest.mark.usefixtures("duckdb")
def test_it_needs_no_other_library_for_text():
    absent = ["pandas", "pyarrow", "polars", "matplotlib", "scipy", "fsspec"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}));"
        "from fourfold.cli import main; sys.exit(main())"
    )
    options = [*OPTIONS[:2], "--score=score", "--threshold=0.5", "--by=label", *OPTIONS[4:]]
    done = subprocess.run(
        [sys.executable, "-c", program, "report", EXAMPLE, *options], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "ROC AUC" in done.stdout


@posix_only
@pytest.mark.usefixtures("duckdb")
@pytest.mark.parametrize("name", ["/dev/stdin", "-"])
def test_a_pipe_as_the_file_and_an_ascii_terminal(tmp_path, name):
    done = subprocess.run(
        [*COMMAND, name, "--true=y", "--pred=p"],
        input="y,p\né,a\nb,b\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii", "TMPDIR": str(tmp_path)},
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"'\xe9' is taken for 'a'" in done.stdout
    assert not list(tmp_path.iterdir())


def test_redirected_markdown_is_utf_8_and_times_are_in_utc(tmp_path, duckdb):
    path = tmp_path / "a.parquet"
    query = "SELECT '猫' AS y, TIMESTAMPTZ '2024-01-01 23:30:00+00' AS t"
    duckdb.sql(query).write_parquet(str(path))
    done = subprocess.run(
        [*COMMAND, path, "--true=y", "--pred=y", "--pos-label=猫", "--by=t", "--format=markdown"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "TZ": "Asia/Tokyo"},
    )
    assert "truly 猫" in done.stdout.decode()
    assert "2024-01-01 23:30:00+00" in done.stdout.decode().replace("\\", "")


@posix_only
@pytest.mark.usefixtures("duckdb")
def test_a_closed_pipe_keeps_the_exit_status():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, EXAMPLE, *OPTIONS, "--require=tp<0"], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert done.returncode == 1
    assert done.stderr.startswith(b"fourfold: requirement failed: tp<0")
    assert done.stderr.count(b"\n") == 1


@posix_only
@pytest.mark.usefixtures("duckdb")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_stop_during_a_query_leaves_nothing_behind(tmp_path, name, status):
    file, scratch = tmp_path / "long.csv", tmp_path / "scratch"
    file.write_text("y,s\n" + "1,0.5\n0,0.25\n" * 5_000_000)
    scratch.mkdir()
    program = (
        "import sys; from fourfold.cli import _scan, main;"
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL);"
        "rows = _scan.Scan._rows; _scan.Scan._rows = lambda *a: print(flush=True) or rows(*a);"
        "sys.exit(main())"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, "report", file, "--true=y", "--score=s"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(0.05)
            process.send_signal(getattr(signal, name))
            assert process.communicate(timeout=30) == (b"", b"")
        finally:
            process.kill()
    assert process.returncode == status
    assert not list(scratch.iterdir())


@posix_only
@pytest.mark.usefixtures("duckdb")
@pytest.mark.parametrize(("script", "status"), [("", 143), ("trap '' TERM;", 0)])
def test_a_stop_while_a_pipe_is_copied_unless_it_is_ignored(tmp_path, script, status):
    with subprocess.Popen(
        ["sh", "-c", f'{script} exec "$@"', "sh", *COMMAND, "-", *OPTIONS],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("*/*.plain")):
            time.sleep(0.01)
        process.terminate()
        process.communicate(EXAMPLE.read_bytes(), timeout=30)
    assert process.returncode == status
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.usefixtures("duckdb")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("script", "status", "has_report"),
    [
        ('"$@" --require "recall>0" 2>&-', 0, True),
        ('"$@" --require "recall>1" 2>/dev/full', 1, True),
        ('"$@" --by absent 2>/dev/full', 2, False),
        ('"$@" --by absent 2>&-', 2, False),
        ('"$@" --require "recall>1" >/dev/full', 2, False),
        ('"$@" --help >/dev/full', 2, False),
        ('"$@" >&-', 2, False),
        ('ulimit -f 1; "$@" --format json --by truth >cut.json', 2, False),
    ],
)
def test_each_status_has_one_meaning(tmp_path, unbuffered, script, status, has_report):
    done = subprocess.run(
        ["sh", "-c", script, "sh", *COMMAND, EXAMPLE, *OPTIONS],
        capture_output=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    assert (done.returncode, b"Confusion matrix" in done.stdout) == (status, has_report)
    assert b"Traceback" not in done.stderr


@pytest.mark.usefixtures("duckdb")
def test_an_unforeseen_error_is_not_a_failed_requirement(monkeypatch, capsys):
    def run_out_of_memory(*arguments):
        raise MemoryError

    monkeypatch.setattr("fourfold.cli._report.Gate", run_out_of_memory)
    assert main(["report", str(EXAMPLE), *OPTIONS]) == 2
    assert "MemoryError" in capsys.readouterr().err


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_is_wiped(monkeypatch, capsys, on_terminal):
    monkeypatch.setattr(_terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    asked = []
    with _terminal.progress("a.csv", lambda: asked.append(1) or 42.0):
        time.sleep(0.05)
        while on_terminal and not asked:
            time.sleep(0.01)
    shown = capsys.readouterr().err
    assert ("a.csv: 42%" in shown) == shown.endswith(" \r") == on_terminal


@pytest.mark.usefixtures("duckdb")
def test_progress_stays_out_of_the_report(monkeypatch, capfd):
    monkeypatch.setattr(_terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["report", str(EXAMPLE), *OPTIONS, "--format=json"]) == 0
    assert json.loads(capfd.readouterr().out)["rows"] == 569
