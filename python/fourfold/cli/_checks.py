"""Checks what the file holds, and says which rows count, in which class and which group."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

import fourfold as ff
from fourfold.cli._arguments import Options, flag
from fourfold.cli._errors import BadInputError, counted, listed, quoted
from fourfold.cli._labels import Labels, find_labels, identities, missing_cells
from fourfold.cli._opening import blaming, classes_of
from fourfold.cli._scan import Entries, Form, Scan
from fourfold.cli._source import folded
from fourfold.cli._spelling import (
    among,
    clean,
    identity,
    is_fraction,
    look_alikes,
    padded_value_of,
    value_of,
)

_MOST_CLASSES = 100_000

_RANGES = {
    "score": "a score below infinity, and a whole one below 2**53",
    "scores": "probabilities that add up to 1, or with --logits a finite highest logit",
    "weight": "a finite weight of 0 or more",
    "frequency": "a whole number of rows, 0 or more",
}
#: A group is its key, or a tuple of several keys. A missing key is None.
Group: TypeAlias = str | tuple[str | None, ...] | None
#: A mask chooses among the combinations.
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class Checked:
    #: With two classes the labels are booleans, true for the positive one. "by" indexes `groups`.
    entries: Entries
    dropped_rows: int
    #: These are the classes of the truth and the model.
    classes: list[str]
    #: These options tell the library the classes, if the user or the scores' columns named them.
    named: dict[str, object]
    #: A group whose every row is dropped is among them, and has no entries.
    groups: list[Group]
    #: The positive label is None for a report on each class.
    positive: str | None
    negative: str | None
    #: Each model of scores has the least score that is predicted positive, if one was given.
    thresholds: dict[str, float]
    #: These models have probabilities or logits.
    probabilities: set[str]
    warnings: list[str]


class Checker:
    def __init__(self, scan: Scan, options: Options) -> None:
        self._scan, self._options = scan, options
        self._class_roles = [role for role in scan.texts if role in ("true", *options.models)]
        #: In these roles any cell counts, since it is a class or else the class of --other.
        self._free_roles = [] if options.other is None else options.models
        self._warnings: list[str] = []

    def run(self) -> Checked:
        scan, options = self._scan, self._options
        columns = [scan.texts[role] for role in self._class_roles]
        self._refuse_one_column_twice()
        self._refuse_too_many()
        cells = {cell for column in columns for cell in column.cells}
        seen = set(map(clean, cells)) - {""}
        for source in scan.sources:
            with blaming(source.file, options):
                source.verify(seen)
        self._refuse_repeated_header()
        wanted, ignored = self._not_ignored()
        for role in scan.forms:
            self._check_numbers(role, wanted)
        listed_classes = self._listed_classes()
        spelled = among(listed_classes, cells)
        missing = self._missing(wanted, ignored | spelled.keys())
        kept, dropped = self._keep_complete_rows(missing, wanted)
        if listed_classes:
            classes = self._among_classes(listed_classes, spelled, kept)
        else:
            classes = find_labels(columns, kept)
            self._check_classes(classes, kept, ignored)
        positive = self._positive(classes)
        names = np.array(classes.names, dtype=object)
        values = names if positive is None else names == positive
        labels = dict(zip(self._class_roles, (values[at] for at in classes.indexes), strict=True))
        groups: list[Group] = []
        if options.keys:
            groups, labels["by"] = self._groups(wanted, missing, set(classes.names))
        if dropped and options.require:
            self._warnings.append(
                f"the requirements do not see {counted(dropped, 'row')} with a missing value"
            )
        roles = enumerate(self._class_roles)
        own = set().union(*(classes.occurring(at) for at, role in roles if role != "baseline"))
        entries = scan.entries(kept, labels, len(listed_classes))
        if options.require and "weight" in entries and not entries["weight"].any():
            raise BadInputError("every weight is 0, which leaves nothing to require anything of")
        named: dict[str, object] = {}
        if listed_classes and positive is None:
            ignored_class = among(listed_classes, [options.ignore_label or ""]).values()
            named = {"labels": listed_classes, "ignore_label": next(iter(ignored_class), None)}
            named |= {} if options.other is None else {"other": options.other}
        return Checked(
            entries=entries,
            dropped_rows=dropped,
            classes=[name for name in classes.names if listed_classes or name in own],
            named=named,
            groups=groups,
            positive=positive,
            negative=next((name for name in classes.names if name != positive), None),
            thresholds=dict(self._thresholds(entries)),
            probabilities={
                role
                for role in options.scored
                if options.logits or 0 <= entries[role].min() <= entries[role].max() <= 1
            },
            warnings=self._warnings,
        )

    def _thresholds(self, entries: Entries) -> Iterator[tuple[str, float]]:
        for model in self._options.scored:
            if (threshold := self._options.threshold_of(model)) is not None:
                if self._options.logits:
                    # Only the library's own sigmoid agrees with its curve to the last bit.
                    sweep = ff.sweep(entries["true"], entries[model], logits=True)
                    flagged = int(sweep.at(threshold).flagged)
                    threshold = float(np.sort(entries[model])[-flagged]) if flagged else np.inf
                yield model, threshold

    def _listed_classes(self) -> list[str]:
        """Gives the classes that --label or the scores name. Lists of scores only number them."""
        classes = classes_of(self._scan.sources, self._options)
        for role in self._options.matrices:
            for width in sorted(self._scan.widths(role)):
                classes = classes or list(map(str, range(width)))
                if width != len(classes) or width < 2:
                    raise BadInputError(
                        f"{self._column(role)} has {counted(width, 'score')} in a row, and the "
                        f"classes are {listed(classes)}. --scores needs one for each of two or "
                        "more classes, and a single score goes in --score"
                    )
        return classes

    def _among_classes(self, classes: list[str], spelled: dict[str, str], kept: Mask) -> Labels:
        """Refuses a label that is none of the classes, unless it counts as --other."""
        position, other = {name: at for at, name in enumerate(classes)}, self._options.other
        index_of = {cell: position[name] for cell, name in spelled.items()}
        indexes = [self._scan.texts[role].indexes(index_of, kept) for role in self._class_roles]
        for role, own in zip(self._class_roles, indexes, strict=True):
            if (outside := kept & (own < 0)).any() and role not in self._free_roles:
                advice = "Name every class with --label, in order"
                advice += ", and give each a score" if self._options.matrices else ""
                advice += "" if role == "true" else ", or count the rest as --other"
                self._refuse(outside, role, f"which is none of {listed(classes)}. {advice}")
            own[outside] = len(classes)
        answers = {clean(x) for role in self._free_roles for x in self._scan.texts[role].cells}
        for first, *others in look_alikes([*classes, *sorted(answers - set(map(clean, spelled)))]):
            if first in position and others[-1] not in position:
                self._warnings.append(f"{quoted(others[-1])} counts as {other}, not as {first}")
        return Labels(classes if other is None else [*classes, other], indexes)

    def _missing(self, wanted: Mask, meant: set[str]) -> dict[str, Mask]:
        """Marks the combinations that lack each role's value. The cells `meant` are classes."""
        texts, options = self._scan.texts, self._options
        missing = {role: forms == Form.MISSING for role, forms in self._scan.forms.items()}
        others = [[role] for role in texts if role not in self._class_roles]
        for roles in [[x for x in self._class_roles if x not in self._free_roles], *others]:
            cells = set().union(*(texts[role].among(wanted) for role in roles))
            positive = options.pos_label if "true" in roles else None
            surely, maybe = missing_cells(cells, options.null, positive)
            if "true" in roles:
                surely, maybe = surely - meant, maybe - meant
            for role in roles:
                missing[role] = texts[role].has(surely)
                if (doubtful := texts[role].has(maybe) & wanted).any():
                    advice = "Pass it to --null if it is missing, or --null '' if it is a label"
                    self._refuse(doubtful, role, f"which may mark a missing value. {advice}")
        return missing

    def _not_ignored(self) -> tuple[Mask, set[str]]:
        """Gives the combinations that count, and the cells that spell the label to ignore."""
        scan, label = self._scan, self._options.ignore_label
        ignored = set()
        if label is not None:
            cells = identities([set(scan.texts[role].cells) for role in self._class_roles])
            ignored = {cell for cell, own in cells.items() if own in (label, identity(label))}
            if not ignored and (near := [x for x in cells if look_alikes([label, clean(x)])]):
                raise BadInputError(
                    f"--ignore-label {quoted(label)} is not in the file, which has {listed(near)}"
                )
        skipped = scan.texts["true"].has(ignored)
        if label is not None and not skipped.any():
            self._warnings.append(f"no row has the truth {quoted(label)} (--ignore-label)")
        return ~skipped & (scan.forms.get("frequency") != Form.NO_ROWS), ignored

    def _groups(
        self, kept: Mask, missing: dict[str, Mask], classes: set[str]
    ) -> tuple[list[Group], NDArray[np.intp]]:
        """Gives the groups in order, and the position among them of each combination's."""
        names: list[list[str | None]] = []
        indexes, positions = [], np.zeros(len(kept), np.intp)
        for role in self._options.keys:
            key = find_labels([self._scan.texts[role]], kept & ~missing[role])
            for alike in look_alikes(key.names):
                are_meant = None not in map(value_of, alike) or classes.issuperset(alike)
                # A report shows both groups as they are. A gate would judge half of a group.
                is_gate = any(each.is_on_groups for each in self._options.require)
                self._check_alike(alike, key, "groups", are_meant or not is_gate)
            names.append([*key.names, None])
            indexes.append(key.indexes[0][kept] % len(names[-1]))
            pairs = positions[kept] * len(names[-1]) + indexes[-1]
            _, firsts, positions[kept] = np.unique(pairs, return_index=True, return_inverse=True)
        keys = ([own[at] for at in each[firsts]] for own, each in zip(names, indexes, strict=True))
        return [x if len(x) > 1 else x[0] for x in zip(*keys, strict=True)], positions

    def _column(self, role: str) -> str:
        return f"column {quoted(self._scan.names[role])}"

    def _place(self, rows: Mask) -> str:
        return self._scan.first_row(rows)[0]

    def _refuse(self, rows: Mask, role: str, problem: str) -> NoReturn:
        place, cells, _ = self._scan.first_row(rows)
        cell = quoted(clean(cells[role]))
        raise BadInputError(f"{place}: {self._column(role)} holds {cell}, {problem}")

    def _refuse_one_column_twice(self) -> None:
        """A column always agrees with itself, so a slip in copying a name would pass the gate."""
        options, names = self._options, self._scan.names
        for one, other in combinations(["true", *options.models] if options.require else [], 2):
            # One column of scores may be compared with itself at another threshold.
            is_cut_alike = options.threshold_of(one) == options.threshold_of(other)
            if names[one] == names[other] and (one == "true" or is_cut_alike):
                raise BadInputError(
                    f"{flag(one)} and {flag(other)} both name {self._column(one)}, so the "
                    "requirements would compare it with itself. Give each its own column"
                )

    def _refuse_too_many(self) -> None:
        for role in self._class_roles:
            cells = self._scan.texts[role].cells
            if len(cells) > _MOST_CLASSES and role not in self._free_roles:
                raise BadInputError(
                    f"{self._column(role)} has {len(cells):,} different values, such as "
                    f"{listed(cells[:3])}, and {flag(role)} takes at most {_MOST_CLASSES:,}. "
                    "Scores go in --score"
                )

    def _refuse_repeated_header(self) -> None:
        source = next((each for each in self._scan.sources if each.separator), None)
        if source is None:
            return
        repeated = np.ones(len(self._scan.rows), dtype=np.bool_)
        for role, column in self._scan.texts.items():
            if role not in source.positions or role == "cluster":
                continue
            name = folded(source.names[role])
            repeated &= column.has({c for c in column.cells if folded(c.strip('\ufeff"')) == name})
        for forms in self._scan.forms.values():
            repeated &= forms == Form.NOT_A_NUMBER
        if source.positions.keys() - {"cluster"} and repeated.any():
            raise BadInputError(
                f"{self._place(repeated)} repeats the header, as when files are joined; remove it"
            )

    def _check_numbers(self, role: str, wanted: Mask) -> None:
        has = {form: (self._scan.forms[role] == form) & wanted for form in Form}
        if (wrong := has[Form.NOT_A_NUMBER]).any():
            advice = ". Predicted labels go in --pred" if role == "score" and wrong.all() else ""
            noun = "a list of numbers" if role in self._options.matrices else "a number"
            self._refuse(wrong, role, f"which is not {noun}{advice}")
        if (wrong := has[Form.OUT_OF_RANGE]).any():
            needed = _RANGES.get(role) or _RANGES[self._options.models[0]]
            self._refuse(wrong, role, f"and {flag(role)} needs {needed}")
        points, commas = has[Form.DECIMAL_POINT], has[Form.DECIMAL_COMMA]
        if points.any() and commas.any():
            other = f"{self._place(points)} is written for decimal points. Use one decimal mark"
            self._refuse(commas, role, f"written for decimal commas, but {other}")
        # The other numbers tell the decimal mark. Failing that, semicolons go with commas.
        separators = {source.separator for source in self._scan.sources}
        by_comma = commas.any() or (";" in separators and not points.any())
        thousands = Form.POINT_OR_THOUSANDS if by_comma else Form.COMMA_OR_THOUSANDS
        is_shown, doubtful = (points | commas).any(), has[thousands]
        if role == "frequency":
            # Its cells are whole, so most often they show by themselves that they have no decimals.
            is_shown |= has[Form.PLAIN].any() or "," in separators or self._scan.has_fractions(role)
            if by_comma != (";" in separators) or len(separators) > 1:
                is_shown = False
                doubtful = has[Form.POINT_OR_THOUSANDS] | has[Form.COMMA_OR_THOUSANDS]
        if doubtful.any():
            if not is_shown or len(separators) > 1:
                advice = "Save the column without thousands marks, and not with three decimals"
                self._refuse(doubtful, role, f"which may mark decimals or thousands. {advice}")
            self._scan.take_for_thousands(role, thousands)

    def _keep_complete_rows(self, missing: dict[str, Mask], wanted: Mask) -> tuple[Mask, int]:
        drops = self._options.missing == "drop"
        # To leave out the rows without a key would change the figures for the whole file.
        needed = [where for role, where in missing.items() if flag(role) != "--by" or not drops]
        incomplete = np.any(needed, axis=0) & wanted
        dropped = int(self._scan.rows[incomplete].sum())
        if dropped and not drops:
            place, cells, combination = self._scan.first_row(incomplete)
            role = next(role for role in cells if role in missing and missing[role][combination])
            shown = f" ({quoted(cell)})" if (cell := clean(cells[role])) else ""
            raise BadInputError(
                f"{place}: the value in {self._column(role)} is missing{shown}. Pass --missing "
                f"drop to leave out the {counted(dropped, 'row')} with a missing value"
                + ("; any that lack only a key make a group instead" if self._options.by else "")
            )
        if not (kept := wanted & ~incomplete).any():
            none = "the file has no rows of data" if wanted.all() else "every row is left out"
            raise BadInputError("every row has a missing value" if dropped else none)
        return kept, dropped

    def _check_classes(self, classes: Labels, kept: Mask, ignored: set[str]) -> None:
        for role in self._class_roles[1:]:
            if (wrong := self._scan.texts[role].has(ignored) & kept).any():
                self._refuse(wrong, role, "which is --ignore-label, on a row whose truth is not")
        occurring = [classes.occurring(at) for at in range(len(self._class_roles))]
        shared = set.intersection(*occurring[:2])
        fractions = np.array([is_fraction(name) for name in classes.names])
        for role, indexes in zip(self._class_roles, classes.indexes, strict=True):
            scores = fractions[indexes] & (indexes >= 0)
            # Ratings such as 1.5 are labels. Fractions that only one side has are scores.
            if scores.any() and not any(map(is_fraction, shared)):
                self._refuse(scores, role, "which looks like a score. Scores go in --score")
        for alike in look_alikes(classes.names):
            are_codes = None not in map(padded_value_of, alike)
            self._check_alike(alike, classes, "classes", are_codes and shared.issuperset(alike))
        for role, own in zip(self._class_roles[1:], occurring[1:], strict=True):
            if own.isdisjoint(occurring[0]) and min(len(own), len(occurring[0])) > 1:
                truth, predicted = (listed(sorted(each), limit=5) for each in (occurring[0], own))
                raise BadInputError(
                    f"{self._column('true')} ({truth}) and {self._column(role)} ({predicted}) have "
                    "no label in common. Both must name the classes in the same way"
                )

    def _check_alike(self, alike: list[str], labels: Labels, noun: str, are_meant: bool) -> None:
        """Warns of labels that look alike, or refuses them. A and a may be letters to recognise."""
        is_binary = noun == "classes" and self._options.score is not None
        if (are_meant or all(len(name) == 1 for name in alike)) and not is_binary:
            self._warnings.append(f"{listed(alike)} look alike but count as different {noun}")
            return
        first, second = (f"{quoted(x)} on {self._place(labels.rows_of(x))}" for x in alike[:2])
        way = "name every class with --label" if noun == "classes" else "rename one"
        raise BadInputError(
            f"{first} and {second} look alike, as if one label were typed in two ways. Make them "
            f"the same or, if they are two {noun}, {way}"
        )

    def _positive(self, classes: Labels) -> str | None:
        names, chosen = classes.names, self._options.pos_label
        is_on_each = len(names) > 2 or self._options.label or self._options.matrices
        if is_on_each and chosen is None and self._options.score is None:
            return None
        if len(names) > 2:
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
            np.bincount(indexes + 1, self._scan.rows, len(classes.names) + 1)[1:]
            for indexes in classes.indexes
        )
        rarest = classes.names[int(np.argmin(rows))]
        if self._options.score is None:
            advice = "--pos-label needs two; leave it out for a report on each class"
        else:
            advice = "--score needs two; a score for each class goes in --scores"
        raise BadInputError(
            f"the file has {len(classes.names):,} labels: {listed(classes.names)}. The rarest is "
            f"{quoted(rarest)}, on {self._place(classes.rows_of(rarest))}. {advice}"
        )
