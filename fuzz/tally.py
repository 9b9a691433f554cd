"""A tally's damaged state is refused, or gives a tally that can be read and pickled again."""

from __future__ import annotations

import copy
import pickle
import random
import sys
import warnings
from pathlib import Path

import atheris  # type: ignore[import-untyped]
from changes import changed

with atheris.instrument_imports(include=["fourfold"]):
    import fourfold as ff

STORED = sorted((Path(__file__).parent.parent / "tests" / "stored").glob("*/*tallies.pickle"))
STATES = [tally.__reduce__()[1][0] for path in STORED for tally in pickle.loads(path.read_bytes())]


def check(data: bytes) -> None:
    """The bytes only seed the changes, since a changed pickle could run any code."""
    rng = random.Random(data)
    state = copy.deepcopy(rng.choice(STATES))
    for _ in range(rng.randint(1, 3)):
        state = changed(state, rng)
    if not (isinstance(state, dict) and "format" in state):
        return
    try:
        tally: ff.Tally[object] = ff.Tally(state)
        snapshot = tally.snapshot()
        stored = pickle.dumps(tally)
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        return
    assert str(snapshot)
    if state["options"].get("window") is None or state["options"].get("step") is not None:
        assert pickle.loads(stored).reset() == snapshot


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", UserWarning)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
