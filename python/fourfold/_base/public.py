"""Pickles name a class or a function by its module, and must outlive any private one."""

from types import FunctionType
from typing import Any, TypeVar

_T = TypeVar("_T")


def public(named: _T, module: str = "fourfold") -> _T:
    """Gives a function, or a class and its public methods, the path by which users know them."""
    each: Any = named
    for base in each.__mro__ if isinstance(each, type) else ():
        for name, method in vars(base).items():
            function = getattr(method, "__func__", method)
            is_ours = type(function) is FunctionType and function.__module__.startswith("fourfold.")
            if is_ours and name[0] != "_" and getattr(each, name) is function:
                function.__module__, function.__qualname__ = module, f"{each.__name__}.{name}"
    each.__module__ = module
    return named
