"""Starting the dashboard's server in this process."""

import threading
from importlib import import_module

from annotator.utils.resources import APP


def serve(address: str, port: int | None) -> None:
    """Run until interrupted."""
    from streamlit.web import cli

    # The pages' imports then happen while the browser is still opening, not after it asks.
    threading.Timer(0.5, import_module, ["annotator.ui.frame"]).start()
    arguments = ["run", str(APP), "--server.address", address]
    arguments += ["--server.showEmailPrompt", "false", "--browser.gatherUsageStats", "false"]
    cli.main([*arguments, *(["--server.port", str(port)] if port else [])], prog_name="streamlit")
