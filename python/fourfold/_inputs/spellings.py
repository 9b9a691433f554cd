"""Tells which class the name of a column or of a row stands for."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from enum import Enum

from fourfold._base import labels as _labels


def places(names: Sequence[Hashable], labels: Sequence[Hashable]) -> list[int | None]:
    """For each name, the position of the label that it spells, if any.

    A file turns 1 into "1", and a person "cat" into "Cat" or "p_cat". Numbered names such as "p0"
    say only where a column stands.
    """
    exact = _labels.positions(labels)
    if all(_labels.key(name) in exact for name in names):
        return [exact[_labels.key(name)] for name in names]
    spelled = {each: at for at, label in enumerate(labels) for each in _spellings(label)}
    found = [exact.get(_labels.key(name), spelled.get(_spellings(name)[0])) for name in names]
    if found.count(None) == len(found):
        words = [re.split(r"[\W_]+", str(name).casefold()) for name in names]
        varying = [set(column) for column in zip(*words, strict=False)]
        for at, column in enumerate(varying):
            if len(column) == len(names) and column <= spelled.keys():
                return [spelled[each[at]] for each in words]
    return found


def _spellings(label: Hashable) -> list[Hashable]:
    """A number is spelled as a number, and so never equals a word."""
    if isinstance(label, Enum):
        return [label.name.casefold(), *_spellings(label.value)]
    text = str(_labels.key(label)).strip().casefold()
    for number in int, float:
        with suppress(ValueError):
            return [number({"false": "0", "true": "1"}.get(text, text))]
    return [text]


def disagree(found: Sequence[int | None]) -> bool:
    """Whether a name spells another label than the one in its own place."""
    return any(place not in (at, None) for at, place in enumerate(found))
