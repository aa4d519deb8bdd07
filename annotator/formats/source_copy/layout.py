"""What each kind of source does to write the decisions into a copy of itself."""

from abc import ABC, abstractmethod
from pathlib import Path

from annotator.collection import Collection
from annotator.formats.files import read_collection
from annotator.formats.patching.source import Expected, compare, rereading
from annotator.formats.source_copy.tree import Tree


class Layout(ABC):
    """`read` is the source as it is now, and `wanted` what its copy is to be read as."""

    def __init__(self, tree: Tree, read: Collection, wanted: Collection) -> None:
        self.tree, self.read, self.wanted = tree, read, wanted
        self.options = read.origin.options
        self.expected: Expected = {}
        self.names: dict[str, str] = {}  # of the images whose tags are in their paths

    @abstractmethod
    def plan(self) -> None:
        """Change the tree, and fill in `expected`; or raise an UnwritableError."""

    def check(self, copy: Path) -> None:
        """Raise an UnwritableError unless the copy, which is now on disk, opens as it should."""
        with rereading():
            after = read_collection(copy, self.options, with_pictures=False)
        compare(self.expected, after)
