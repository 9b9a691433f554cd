"""Pickles name a class or a function by its module, and must outlive any private one."""

from typing import TypeVar

_T = TypeVar("_T")


def public(named: _T, module: str = "fourfold") -> _T:
    """Gives a function or a class the path by which users know it."""
    named.__module__ = module
    return named
