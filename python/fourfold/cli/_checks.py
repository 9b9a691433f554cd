"""Judge what the file holds, and say which rows count, in which class and which group."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from fourfold.cli._arguments import Options
from fourfold.cli._errors import BadInputError, counted, listed, quoted
from fourfold.cli._formats import folded
from fourfold.cli._labels import Labels, find_labels, missing_cells
from fourfold.cli._scan import Combinations, Form, Scan
from fourfold.cli._spelling import (
    clean,
    identity,
    is_fraction,
    is_missing_marker,
    look_alikes,
    value_of,
)

MOST_CLASSES = 100_000
MOST_GROUPS = 10_000

_RANGES = {"score": "a score below infinity", "weight": "a finite weight of 0 or more"}


@dataclass(frozen=True)
class Checked:
    combinations: Combinations
    kept: NDArray[np.bool_]
    dropped_rows: int
    classes: Labels
    groups: Labels | None
    #: None for a report on many classes.
    positive: str | None
    warnings: list[str]


def check(scan: Scan, options: Options) -> Checked:
    return _Checker(scan, options).run()


class _Checker:
    def __init__(self, scan: Scan, options: Options) -> None:
        self._scan = scan
        self._options = options
        self._found = scan.combinations()
        self._class_roles = [role for role in ("true", "pred") if role in self._found.texts]
        self._warnings: list[str] = []

    def run(self) -> Checked:
        texts = self._found.texts
        self._refuse_too_many()
        labels = {clean(cell) for role in self._class_roles for cell in texts[role].cells}
        self._scan.source.refuse_hidden_rows(labels - {""})
        self._refuse_repeated_header()
        for role in self._found.forms:
            self._check_numbers(role)
        kept, dropped_rows = self._keep_complete_rows()
        classes = find_labels([texts[role] for role in self._class_roles], kept)
        self._refuse_scores(classes)
        self._check_spellings(classes)
        positive = self._positive(classes)
        self._warn_of_markers(classes, "class")
        groups = find_labels([texts["by"]], kept) if "by" in texts else None
        if groups is not None:
            self._warn_of_markers(groups, "group")
            for alike in look_alikes(groups.names):
                self._warnings.append(f"{listed(alike)} look alike but count as different groups")
        return Checked(self._found, kept, dropped_rows, classes, groups, positive, self._warnings)

    def _column(self, role: str) -> str:
        return f"column {quoted(self._scan.source.names[role])}"

    def _place(self, among: NDArray[np.bool_]) -> str:
        return self._scan.first_row(among).place

    def _refuse(self, among: NDArray[np.bool_], role: str, problem: str) -> NoReturn:
        row = self._scan.first_row(among)
        raise BadInputError(
            f"{row.place}: {self._column(role)} holds {quoted(clean(row.cells[role]))}, {problem}"
        )

    def _refuse_too_many(self) -> None:
        for role, column in self._found.texts.items():
            limit = MOST_GROUPS if role == "by" else MOST_CLASSES
            if len(column.cells) > limit:
                advice = " Scores go in --score." if role == "pred" else ""
                raise BadInputError(
                    f"{self._column(role)} has {len(column.cells):,} different values, such as "
                    f"{listed(column.cells[:3])}, and --{role} takes at most {limit:,}.{advice}"
                )

    def _refuse_repeated_header(self) -> None:
        source = self._scan.source
        if source.separator is None:
            return
        repeated = np.ones(len(self._found.rows), dtype=np.bool_)
        for role, column in self._found.texts.items():
            name = folded(source.names[role])
            repeated &= column.has({c for c in column.cells if folded(c.strip('\ufeff"')) == name})
        for forms in self._found.forms.values():
            repeated &= forms == Form.NOT_A_NUMBER
        if repeated.any():
            raise BadInputError(
                f"{self._place(repeated)} repeats the header, as when files are joined; remove it"
            )

    def _check_numbers(self, role: str) -> None:
        forms = self._found.forms[role]
        if (wrong := forms == Form.NOT_A_NUMBER).any():
            advice = ". Predicted labels go in --pred" if role == "score" and wrong.all() else ""
            self._refuse(wrong, role, f"which is not a number{advice}")
        if (wrong := forms == Form.OUT_OF_RANGE).any():
            self._refuse(wrong, role, f"and --{role} needs {_RANGES[role]}")
        commas, unclear = forms == Form.DECIMAL_COMMA, forms == Form.COMMA_OR_THOUSANDS
        if (commas | unclear).any() and (points := forms == Form.DECIMAL_POINT).any():
            self._refuse(
                commas | unclear,
                role,
                f"with a comma, but {self._place(points)} has a point there. "
                "Use one decimal mark, and no thousands separator",
            )
        if unclear.any() and not commas.any() and self._scan.source.separator != ";":
            self._refuse(
                unclear,
                role,
                "where the comma may mark decimals or thousands. "
                "Use a decimal point, and no thousands separator",
            )

    def _keep_complete_rows(self) -> tuple[NDArray[np.bool_], int]:
        found = self._found
        missing = {role: forms == Form.MISSING for role, forms in found.forms.items()}
        cells = missing_cells(
            [found.texts[role] for role in self._class_roles], self._options.pos_label
        )
        for role, column in found.texts.items():
            missing[role] = column.has(missing_cells([column]) if role == "by" else cells)
        incomplete = np.any(list(missing.values()), axis=0)
        dropped = int(found.rows[incomplete].sum())
        if np.all(list(missing.values()), axis=0).any():
            dropped -= self._scan.blank_rows()
        if dropped and self._options.missing == "raise":
            self._refuse_missing(missing, dropped)
        if incomplete.all():
            raise BadInputError(
                "every row has a missing value" if dropped else "the file has no rows of data"
            )
        return ~incomplete, dropped

    def _refuse_missing(self, missing: dict[str, NDArray[np.bool_]], rows: int) -> NoReturn:
        row = self._scan.first_row(np.any(list(missing.values()), axis=0))
        role = next(role for role in row.cells if missing[role][row.combination])
        shown = f" ({quoted(cell)})" if (cell := clean(row.cells[role])) else ""
        raise BadInputError(
            f"{row.place}: the value in {self._column(role)} is missing{shown}. "
            f"Pass --missing drop to leave out the {counted(rows, 'row')} with a missing value"
        )

    def _refuse_scores(self, classes: Labels) -> None:
        occurring = [classes.occurring(at) for at in range(len(self._class_roles))]
        shared = set.intersection(*occurring)
        for role, labels, indexes in zip(
            self._class_roles, occurring, classes.indexes, strict=True
        ):
            # Ratings such as 1.5 are labels. Fractions that only one side has are scores.
            if any(map(is_fraction, labels)) and not any(map(is_fraction, shared)):
                fractions = np.array([is_fraction(name) for name in classes.names])
                self._refuse(
                    fractions[indexes] & (indexes >= 0),
                    role,
                    "which looks like a score, not a label. Scores go in --score",
                )

    def _check_spellings(self, classes: Labels) -> None:
        occurring = [classes.occurring(at) for at in range(len(self._class_roles))]
        shared = set.intersection(*occurring)
        for alike in look_alikes(classes.names):
            # Letters to recognise, or spellings that truth and prediction both use, may be meant.
            meant = all(len(name) == 1 for name in alike) or shared.issuperset(alike)
            if meant and self._options.score is None:
                self._warnings.append(f"{listed(alike)} look alike but count as different classes")
                continue
            first, second = (
                f"{quoted(name)} on {self._place(classes.rows_of(name))}" for name in alike[:2]
            )
            raise BadInputError(
                f"{first} and {second} look like one label typed in two ways. Make them the same "
                "or, if they are two classes, give them clearly different names"
            )
        if not shared and all(len(labels) > 1 for labels in occurring):
            truth, predicted = (listed(sorted(labels), limit=5) for labels in occurring)
            raise BadInputError(
                f"{self._column('true')} ({truth}) and {self._column('pred')} ({predicted}) have "
                "no label in common. Both must name the classes in the same way"
            )

    def _positive(self, classes: Labels) -> str | None:
        names, chosen = classes.names, self._options.pos_label
        if len(names) > 2:
            if chosen is None and self._options.score is None:
                return None
            self._refuse_third_label(classes)
        if chosen is None:
            if not all(value_of(name) in (0, 1) for name in names):
                raise BadInputError(
                    f"say which label is positive with --pos-label. The file has {listed(names)}"
                )
            return next((name for name in names if value_of(name) == 1), "1")
        for name in names:
            if identity(name) == identity(chosen):
                return name
        if len(names) == 2 or look_alikes([chosen, *names]):
            raise BadInputError(
                f"--pos-label {quoted(chosen)} is not in the file, which has {listed(names)}"
            )
        self._warnings.append(f"no row has the positive label {quoted(chosen)}")
        return chosen

    def _refuse_third_label(self, classes: Labels) -> NoReturn:
        rows = sum(
            np.bincount(indexes + 1, self._found.rows, len(classes.names) + 1)[1:]
            for indexes in classes.indexes
        )
        rarest = classes.names[int(np.argmin(rows))]
        if self._options.score is None:
            advice = "--pos-label needs two; leave it out for a report on each class"
        else:
            advice = "--score needs two"
        raise BadInputError(
            f"the file has {len(classes.names):,} labels: {listed(classes.names)}. The rarest is "
            f"{quoted(rarest)}, on {self._place(classes.rows_of(rarest))}. {advice}"
        )

    def _warn_of_markers(self, labels: Labels, noun: str) -> None:
        for name in filter(is_missing_marker, labels.names):
            if name != self._options.pos_label:
                self._warnings.append(
                    f"{quoted(name)} counts as a {noun}. If it means a missing value, "
                    "empty those cells and pass --missing drop"
                )
