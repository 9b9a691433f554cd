"""Runs code in a new interpreter, where a crash, a hang or a limit cannot hurt the test run."""

import os
import subprocess
import sys
import textwrap

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS")

PRELUDE = """
import contextlib

import numpy as np

import fourfold as ff


def megabytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


@contextlib.contextmanager
def room_for(extra_megabytes):
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    limit = int((megabytes("VmSize") + extra_megabytes) * 2**20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
"""


def run_child(code, **environment):
    """What the code printed. `with room_for(8):` in it allows 8 MB more address space."""
    inherited = {key: value for key, value in os.environ.items() if key != "FOURFOLD_THREADS"}
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", PRELUDE + textwrap.dedent(code)],
        # Threads of NumPy's BLAS would reserve address space of their own.
        env={**inherited, "OPENBLAS_NUM_THREADS": "1", **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "panicked" not in done.stderr, done.stderr
    return done.stdout.strip()
