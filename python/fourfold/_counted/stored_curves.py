"""The stored fields of a sweep, and of a table of them."""

from __future__ import annotations

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._base.types import Array, Floats, Integers
from fourfold._core import Counted
from fourfold._counted.groups import Groups
from fourfold._counted.options import Options
from fourfold._storage.state import Fields, Reader

_FLOAT = np.dtype(np.float64)
# A table of grids with more points than this keeps only those at which its cells change.
_MOST_DENSE_POINTS = 100_000


def _cells(*, weighted: bool) -> dict[str, int]:
    """With weights all four are kept, since a difference of floats would be inexact."""
    return {"tp": 3, "fp": 1} | ({"fn": 2, "tn": 0} if weighted else {})


def write(counted: Counted) -> Fields:
    curves, grid, has_groups = counted.cells, counted.options.edges, counted.groups is not None
    dtype, totals = _FLOAT if counted.score_type is None else counted.score_type, curves.totals()
    is_bfloat16 = dtype == _floats.BFLOAT16
    negatives, positives = totals.T if has_groups else totals[0].tolist()
    fields = {
        "format": 2 if is_bfloat16 or has_groups else 1,
        "exact": grid is None and not counted.options.is_auto,
        "positives": positives,
        "negatives": negatives,
        "dtype": _floats.stored_name(dtype),
        "thresholds": curves.thresholds().astype(_floats.holder(dtype), copy=False),
    }
    if counted.options.is_auto:
        fields |= {"format": 3, "highest": curves.highest().astype(_floats.holder(dtype))}
    if counted.options.are_log_odds:
        fields |= {"format": 3, "log_odds": True}
    elif grid is not None and has_groups and len(totals) * len(grid) > _MOST_DENSE_POINTS:
        fields |= {"format": 3, "grid": grid}
    elif grid is not None:
        curves, fields["thresholds"] = curves.on_grid(grid), grid
    cells = {name: curves.cell(cell) for name, cell in _cells(weighted=curves.is_weighted).items()}
    return fields | cells | ({"starts": curves.starts()} if has_groups else {})


def read(state: Reader, options: Options, groups: Groups | None) -> Counted:
    is_auto, is_weighted = state.has("highest"), state.flag("weighted")
    keeps_scores = state.flag("exact") or is_auto
    name = state.choice("dtype", tuple(_floats.STORED) if keeps_scores else ("float64",))
    dtype = _floats.STORED[name]
    stored = state.array("thresholds", _floats.holder(dtype))
    thresholds, sides = stored.astype(np.float64), ("negatives", "positives")
    if groups is None:
        sizes, starts = (
            [[state.count(side)] for side in sides],
            np.array([0, len(stored)], np.int64),
        )
    else:
        sizes = [state.counts(side, len(groups.labels)).tolist() for side in sides]
        starts = state.positions("starts")
    _core.check_total(sum(map(sum, sizes)))
    totals = np.array(sizes, np.float64 if is_weighted else np.int64).T.copy()
    grid, lengths = None, np.diff(starts)
    fits = len(lengths) == len(totals) and starts[0] == 0 and np.all(lengths >= 0)
    if not keeps_scores and state.has("grid"):
        grid = state.array("grid", _FLOAT) + 0.0
        fits = fits and set(thresholds.tolist()) <= set(grid.tolist())
    elif not keeps_scores:
        grid, fits = thresholds + 0.0, fits and np.all(lengths == len(thresholds))
        thresholds = np.tile(grid, len(totals) if fits else 0)
    state.require(fits and starts[-1] == len(thresholds), "its curves do not fit its arrays")
    cells = np.empty((len(thresholds), 4), totals.dtype)
    for key, cell in _cells(weighted=is_weighted).items():
        cells[:, cell] = state.counts(key, len(cells))
    if not is_weighted:
        cells[:, ::2] = totals.repeat(lengths, axis=0) - cells[:, 1::2]
    changes = _checked_changes(totals, starts, cells, is_complete=keeps_scores)
    has_scores = np.array_equal(_core.rounded(thresholds, dtype), thresholds)
    has_scores &= not (keeps_scores and np.isposinf(thresholds).any())
    highest = thresholds
    if is_auto:
        highest = state.array("highest", stored.dtype).astype(np.float64)
        has_scores &= _are_bins(thresholds, highest, starts)
        has_scores &= np.array_equal(_core.rounded(highest, dtype), highest)
    is_grid = grid is None or (len(grid) and _descends(grid, np.array([0, len(grid)])))
    is_sound = changes is not None and has_scores and is_grid and _descends(thresholds, starts)
    state.require(is_sound, "its counts and thresholds contradict each other")
    if grid is not None and changes is not None:
        grid.setflags(write=False)
        starts = np.append(0, np.cumsum(changes, dtype=np.int64))[starts]
        thresholds, highest, cells = thresholds[changes], highest[changes], cells[changes]
    are_log_odds = keeps_scores and state.has("log_odds") and state.flag("log_odds")
    options = options._replace(edges=grid, is_auto=is_auto, are_log_odds=are_log_odds)
    curves = _core.Curves(totals, starts, (thresholds + 0.0, highest + 0.0), cells)
    return Counted(curves, options, groups, None, None, dtype if keeps_scores else None)


def _descends(thresholds: Floats, starts: Integers) -> bool:
    descends = np.append(True, thresholds[:-1] > thresholds[1:])
    descends[starts[starts < len(thresholds)]] = True
    return bool(descends.all()) and not np.isnan(thresholds).any()


def _are_bins(lowest: Floats, highest: Floats, starts: Integers) -> bool:
    """Whether each bin's highest score lies from its own threshold up to the one before."""
    if len(highest) != len(lowest) or np.any(np.diff(starts) > _core.MOST_BINS):
        return False
    above = np.roll(lowest, 1)
    above[starts[starts < len(lowest)]] = np.inf
    return bool(np.all((lowest <= highest) & (highest < above)))


def _checked_changes(
    totals: Array, starts: Integers, cells: Array, *, is_complete: bool
) -> Array | None:
    """Whether each point differs from the one before. None if no rows could give these curves."""
    lengths = np.diff(starts)
    has_points, each_total = lengths > 0, totals.repeat(lengths, axis=0)
    before = np.roll(cells, 1, axis=0)
    before[starts[:-1][has_points]] = np.insert(totals[has_points], (1, 2), 0, axis=1)
    left = totals.copy()
    left[has_points] -= cells[starts[1:][has_points] - 1, 1::2]
    # Sums of weights are each rounded on their own.
    share = 1e-9 if totals.dtype.kind == "f" else 0
    is_sound = (
        np.all(cells[:, 1::2] - before[:, 1::2] >= -share * each_total)
        and np.all(np.abs(each_total - cells[:, 1::2] - cells[:, ::2]) <= share * each_total)
        and np.all((np.abs(left) if is_complete else -left) <= share * totals)
    )
    changes: Array = (cells != before).any(axis=1)
    return changes if is_sound else None
