"""The stored fields of a `Counted`. `docs/storage.md` describes them."""

from __future__ import annotations

from typing import get_args

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.types import Array, Integers
from fourfold._core import Counted
from fourfold._counted import stored_curves
from fourfold._counted.groups import Groups, Kind
from fourfold._counted.options import REMEMBERED, Options, Verb
from fourfold._storage.state import Fields, Reader, damaged, portable_options

_TERMS = ("predicted", "observed", "log_loss", "brier")
#: What a calibration's bin holds beside its rows. A remainder is what rounding took, and makes a
#: sum of results that of their rows. Rows whose log loss is infinite are "impossible".
SUMS = (
    *_TERMS,
    *(f"{term}_remainder" for term in _TERMS),
    *("log_loss_squared", "brier_squared", "impossible"),
)
_CELLS = {"tp": 3, "fp": 1, "fn": 2, "tn": 0}


def write(counted: Counted) -> Fields:
    """Each part says which format it needs, and the result gets the latest of those."""
    verb, groups = counted.options.verb, counted.groups
    parts = [
        {"weighted": counted.cells.is_weighted},
        {} if groups is None else _write_groups(groups),
        _WRITERS[verb](counted),
        write_options(counted.options),
    ]
    fields = {key: value for part in parts for key, value in part.items()}
    return fields | {"format": max(part.get("format", 1) for part in parts)}


def read(verb: Verb, state: Reader, *, has_groups: bool) -> Counted:
    groups = read_groups(state) if has_groups else None
    return _READERS[verb](state, read_options(verb, state), groups)


def write_options(options: Options) -> Fields:
    remembered = portable_options({name: getattr(options, name) for name in REMEMBERED})
    fields: Fields = {"options": remembered} if remembered else {}
    if options.class_order:
        fields["class_order"] = options.class_order
    if options.shares_rows:
        fields |= {"format": 3, "shares_rows": True}
    return fields | ({"format": 3, "ignored": options.ignored} if options.ignored else {})


def read_options(verb: Verb, state: Reader) -> Options:
    ignored, order = state.values("ignored"), state.values("class_order") or None
    shares_rows = state.has("shares_rows") and state.flag("shares_rows")
    options = Options(verb, ignored=ignored, class_order=order, shares_rows=shares_rows)
    return options._replace(**state.options(REMEMBERED))  # type: ignore[arg-type]


def _write_groups(groups: Groups) -> Fields:
    fields: Fields = {"rows": groups.kind, "labels": groups.labels}
    if groups.names or None in groups.labels:
        fields |= {"format": 2 if groups.kind == "groups" else 3, "names": groups.names}
    return fields | ({"orders": tuple(groups.orders)} if any(groups.orders) else {})


def read_groups(state: Reader) -> Groups:
    kind, has_names = state.choice("rows", get_args(Kind)), state.has("names")
    names = state.labels("names") if has_names else ()
    labels, orders = state.labels(or_none=has_names), state.values("orders")
    fits = all(isinstance(each, tuple) and len(each) == len(names) for each in labels)
    state.require(len(names) < 2 or fits, "a label does not have one key for each name")
    are_orders = all(isinstance(each, tuple | None) for each in orders)
    state.require(are_orders and len(orders) in (0, max(len(names), 1)), "its orders do not fit")
    is_from_0_2 = not (state.has("orders") or state.has("options"))
    if is_from_0_2 and len(names) == 1 and labels != _labels.ordered(labels):
        # That version showed a declared order only by the order of the labels.
        orders = (tuple(label for label in labels if _labels.plain(label) is not None),)
    return Groups(kind, labels, names, orders)


def _size(groups: Groups | None) -> int:
    return 1 if groups is None else len(groups.labels)


def _table(
    shape: tuple[int, int, int],
    counts: Array,
    positions: tuple[Integers, Integers, Integers],
    sums: Array | None = None,
) -> _core.Table:
    try:
        table = _core.Table(shape, counts, positions, sums)
    except ValueError as error:
        raise damaged(str(error).rpartition(": ")[2]) from None
    table.total()
    return table


def _write_counts(counted: Counted) -> Fields:
    # Format 1 holds a table of classes only as its matrix.
    head = {"format": 2, "selected": True} if counted.groups.kind == "classes" else {}
    cells = counted.cells.dense().reshape(-1, 4)
    return head | {name: cells[:, cell] for name, cell in _CELLS.items()}


def _read_counts(state: Reader, options: Options, groups: Groups | None) -> Counted:
    names = sorted(_CELLS, key=_CELLS.__getitem__)
    cells = np.stack([state.counts(name, _size(groups)) for name in names], axis=1)
    _core.check_total(np.max(cells.astype(object).sum(axis=1), initial=0))
    return Counted(_core.Table((len(cells), 2, 2), cells, None), options, groups)


def _write_matrices(counted: Counted) -> Fields:
    columns = dict(
        zip(("group", "truth", "predicted", "counts"), counted.cells.occupied(), strict=True)
    )
    if counted.groups is not None:
        head = {"format": 2, "classes": counted.classes, "listed": counted.options.is_listed}
        # A class whose rows weigh nothing still occurs in its group.
        return head | columns
    del columns["group"]
    kept = columns["counts"] != 0
    return {"labels": counted.classes} | {name: each[kept] for name, each in columns.items()}


def _read_matrices(state: Reader, options: Options, groups: Groups | None) -> Counted:
    classes = state.labels("labels" if groups is None else "classes")
    truth, predicted = state.positions("truth"), state.positions("predicted")
    owners = np.zeros_like(truth) if groups is None else state.positions("group")
    shape = _size(groups), len(classes), len(classes)
    table = _table(shape, state.counts("counts"), (owners, truth, predicted))
    options = options._replace(is_listed=groups is None or state.flag("listed"))
    return Counted(table, options, groups, classes)


def _write_bins(counted: Counted) -> Fields:
    (owners, _, bins, rows), options = counted.cells.occupied(), counted.options
    fields = {"format": 2, "multiclass": options.is_multiclass, "edges": options.edges}
    sums = dict(zip(SUMS, counted.cells.extras().T, strict=False))
    return fields | {"group": owners, "bin": bins, "counts": rows} | sums


def _read_bins(state: Reader, options: Options, groups: Groups | None) -> Counted:
    edges, *columns = (state.array(key, np.dtype(np.float64)) for key in ("edges", *SUMS))
    owners, bins = state.positions("group"), state.positions("bin")
    rows = state.counts("counts", len(owners))
    is_ascending = len(edges) > 1 and np.all(np.diff(edges) > 0)
    state.require(is_ascending and (edges[0], edges[-1]) == (0, 1), "its edges are no bins")
    state.require({len(rows)} == set(map(len, columns)), "its arrays differ in length")
    sums = np.column_stack(columns)
    terms, remainders, others = np.split(sums, (len(_TERMS), 2 * len(_TERMS)), axis=1)
    # No row's probability or outcome is above 1, nor its squared error much above 2.
    most = np.outer(rows, (1, 1, 1, 2.1)) * (1 + 1e-9)
    most[rows > 0, SUMS.index("log_loss")] = np.inf
    is_sound = np.all((terms <= most) & (np.abs(remainders) <= terms * 1e-15))
    is_sound &= np.isfinite(remainders).all() and np.all(others >= 0)
    is_sound &= np.all(others[:, -1] <= most[:, 0])
    state.require(is_sound, "its sums and counts contradict each other")
    shape = _size(groups), 1, len(edges) - 1
    table = _table(shape, rows, (owners, np.zeros_like(owners), bins), sums)
    edges.setflags(write=False)
    options = options._replace(edges=edges, is_multiclass=state.flag("multiclass"))
    return Counted(table, options, groups)


_WRITERS = {
    "count": _write_counts,
    "confusion": _write_matrices,
    "sweep": stored_curves.write,
    "calibration": _write_bins,
}
_READERS = {
    "count": _read_counts,
    "confusion": _read_matrices,
    "sweep": stored_curves.read,
    "calibration": _read_bins,
}
