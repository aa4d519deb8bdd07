"""The `annotator` command."""

from annotator.cli.commands import main

__all__ = ["main"]
