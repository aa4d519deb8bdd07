"""Importing SciPy and scikit-learn in one thread at a time.

Python begins a module while another thread is still importing its package. If the package needs
that module, as in both of these libraries, one of the two threads gets an ImportError.
"""

import threading
from importlib import import_module

_MODULES = (
    *("scipy.linalg", "scipy.cluster.hierarchy", "scipy.fft", "scipy.optimize"),
    *("sklearn", "sklearn.cluster", "sklearn.ensemble", "sklearn.multiclass", "sklearn.pipeline"),
)
_lock = threading.Lock()


def load() -> None:
    """Import the parts that Annotator uses. Call it before a page or a job imports any of them."""
    with _lock:
        for name in _MODULES:
            import_module(name)
