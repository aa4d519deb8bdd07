"""Offering names in the package where the manual lists them, whichever layer defines them."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any


def documented_names(
    package: str, modules: Mapping[str, str]
) -> tuple[Callable[[str], Any], list[str]]:
    """A package's `__getattr__` and `__all__`. Each name's module is imported on first use."""

    def lookup(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return resolve_name(f"annotator.{modules[name]}:{name}")

    return lookup, list(modules)
