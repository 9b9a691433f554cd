"""Turns a call of a verb on Dask collections into a graph of tasks."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping
from contextlib import nullcontext
from functools import partial

import fourfold as ff
from fourfold._api.frames import delayed_on, in_column_order
from fourfold._api.parts import Inputs, Job
from fourfold._inputs.spec import Spec
from fourfold.dask._cutting import (
    Lazy,
    classes_last,
    collection,
    lazy,
    row_shape,
    split,
    with_whole_channels,
)


def deferred(verb: Callable[..., object], *sides: object, **given: object) -> Lazy[object]:
    """The options and their defaults are the verb's own, so Dask has every one of them."""
    call = inspect.signature(verb).bind(*sides, **given)
    call.apply_defaults()
    options, data = call.kwargs, call.kwargs["data"]
    weights, frequency, by, _ = map(options.pop, (*Inputs._fields[2:], "data"))
    if (axis := options.get("axis")) is not None and "threshold" in options:
        options["threshold"] = in_column_order(options["threshold"], *sides, axis=axis, data=data)
    spec = Spec(verb.__name__, **options)  # type: ignore[arg-type]
    if data is not None:
        total = delayed_on(data, spec, *sides, weights, frequency, by)
        return Lazy(total.key, total.dask)  # type: ignore[no-untyped-call]

    named = dict(zip(spec.names, sides, strict=True))
    others = {"sample_weight": weights, "frequency": frequency, "by": by}
    named |= {name: value for name, value in others.items() if value is not None}
    keys = None
    if isinstance(by, Mapping):
        del named["by"]
        keys = {key: f"by[{key!r}]" for key in by}
        named |= {name: by[key] for key, name in keys.items()}
    inputs, scores = {name: collection(name, value) for name, value in named.items()}, spec.names[1]
    if has_classes := spec.class_axis is not None:
        inputs[scores] = classes_last(scores, inputs[scores], spec.class_axis)
        spec = spec.replaced(class_axis=-1)
    wide = [name for name, value in inputs.items() if row_shape(value) not in ((), (1,))]
    job = Job(spec, partial(_read, tuple(inputs), keys), () if has_classes else wide)

    # Counting no rows refuses arguments that do not go together, before any work is done.
    with job.read([[]] * len(inputs)) as no_rows:
        ff.count(**no_rows._asdict())

    if spec.axis is not None:
        inputs = with_whole_channels(inputs, spec.axis)
    parts, sources = split(inputs, has_classes=has_classes)
    return lazy(*job.graph(parts), sources)


def _read(
    names: tuple[str, ...], keys: dict[Hashable, str] | None, blocks: list[object]
) -> nullcontext[Inputs]:
    """Sorts a part's blocks into arguments. If `by` is a mapping, `keys` names its blocks."""
    named = dict(zip(names, blocks, strict=True))
    if keys is not None:
        named["by"] = {key: named[name] for key, name in keys.items()}
    return nullcontext(Inputs(blocks[0], blocks[1], *map(named.get, Inputs._fields[2:])))
