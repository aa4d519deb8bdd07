"""The user's own directories for Annotator; ANNOTATOR_HOME moves both."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The folder for what can be computed again."""
    if home := os.environ.get("ANNOTATOR_HOME"):
        return Path(home).expanduser() / "cache"
    return platformdirs.user_cache_path("annotator")


def data_folder() -> Path:
    """The folder for what cannot be computed again: review decisions and stored splits."""
    if home := os.environ.get("ANNOTATOR_HOME"):
        return Path(home).expanduser() / "data"
    return platformdirs.user_data_path("annotator")
