"""Learn an image collection's own tags, tag new images, and find missing or wrong tags.

The names here, and those that docs/library.md lists, are the stable interface.
"""

import os
from importlib import import_module
from typing import Any

# After each product OpenBLAS's threads spin for a while, and take the cores from our own.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# Imported on first use, so that the command and the dashboard start quickly.
_MODULE_OF = {
    "Collection": "collection",
    "Descriptor": "features.descriptor",
    "Features": "features.descriptor",
    "InputError": "errors",
    "ReadOptions": "formats",
    "learn": "workspace.tagging",
    "load_features": "workspace.extraction",
    "load_model": "workspace.model_file",
    "open_collection": "workspace.opening",
    "save_model": "workspace.model_file",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
