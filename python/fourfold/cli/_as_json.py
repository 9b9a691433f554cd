"""The report as strict JSON."""

import json
import math

from fourfold.cli._report import Report


def render(report: Report) -> str:
    return json.dumps(_finite(report.figures), indent=2, allow_nan=False) + "\n"


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
