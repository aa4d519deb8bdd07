"""Learn an image collection's own tags, tag new images, and find missing or wrong tags.

The names in `__init__.pyi`, and those that docs/library.md lists, are the stable interface.
"""

import os

import lazy_loader

__version__ = "0.2.0"

# After each product OpenBLAS's threads spin for a while, and take the cores from our own.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# Imported on first use, so that the command and the dashboard start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
