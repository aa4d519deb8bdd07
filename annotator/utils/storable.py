"""The classes that a model file may hold, under ids that never change."""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}
STORED_AS: dict[type, tuple[str, dict[str, str]]] = {}


def storable(id: str, **stored_names: str) -> Callable[[Class], Class]:
    """Register a class. After renaming an attribute, give `new_name="its name in files"`."""

    def register(cls: Class) -> Class:
        CLASSES[id], STORED_AS[cls] = cls, (id, stored_names)
        return cls

    return register
