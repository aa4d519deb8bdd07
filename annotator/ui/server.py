"""Starting the dashboard's server in this process."""

import gc
import runpy
import socket
import sys
import threading
import time
from importlib import import_module

from annotator.utils.resources import APP

_DEFAULT_PORT = 8501
_MOST_SECONDS_TO_START = 10
# A request needs Python's lock many times, and by default waits 5 ms for a busy job each time.
_SWITCH_SECONDS = 0.0005


def _wait_until_listening(address: str, port: int) -> None:
    deadline = time.monotonic() + _MOST_SECONDS_TO_START
    while time.monotonic() < deadline:
        try:
            socket.create_connection((address, port), timeout=1).close()
        except OSError:
            time.sleep(0.02)
        else:
            return


def _import_pages(address: str, port: int) -> None:
    """Import what every page needs while the browser loads, which delays neither."""
    try:
        _wait_until_listening(address, port)
        import_module("annotator.ui.frame")
    finally:
        gc.freeze()
        gc.enable()


def serve(address: str, port: int | None) -> None:
    """Run `python -m streamlit run app.py` in this process, until interrupted."""
    gc.disable()  # Imports make no garbage, and looking for it takes an eighth of their time.
    sys.setswitchinterval(_SWITCH_SECONDS)
    import_module("streamlit")  # Before the thread starts, so that only one of them imports it.
    threading.Thread(
        target=_import_pages, args=(address, port or _DEFAULT_PORT), daemon=True
    ).start()
    sys.argv = ["streamlit", "run", str(APP), "--server.address", address]
    sys.argv += ["--server.showEmailPrompt", "false", "--browser.gatherUsageStats", "false"]
    sys.argv += ["--server.port", str(port)] if port else []
    runpy.run_module("streamlit", run_name="__main__")
