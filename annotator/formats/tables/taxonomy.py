"""Label Studio's taxonomies, in which an answer is a path with all the ancestors of its tag."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import as_text
from annotator.tags import TagEdit, tag_key, tag_keys
from annotator.wording import listing

Nodes = tuple[str, ...]


class Taxonomy:
    """The paths that a file's answers show. `renamed` gives their nodes the names that they get.

    Attributes
    ----------
    implied : the ancestors that `edited` wrote although the image was not to have them.
    unplaced : the tags that it wrote at the top, since no answer shows their place.
    """

    def __init__(self, renamed: Callable[[str], str] = str) -> None:
        self._renamed = renamed
        self._places: dict[str, dict[Nodes, None]] = defaultdict(dict)
        self.implied: set[str] = set()
        self.unplaced: set[str] = set()

    def learn(self, value: Any) -> None:
        """Take in the paths anywhere within a parsed result."""
        if isinstance(value, dict) and are_paths(paths := value.get("taxonomy", "")):
            for path in (tuple(self._renamed(as_text(node)) for node in one) for one in paths):
                for depth, node in enumerate(path, 1):
                    self._places[tag_key(node)][path[:depth]] = None
        elif isinstance(value, dict | list):
            for one in value.values() if isinstance(value, dict) else value:
                self.learn(one)

    def note_namesakes(self, into: Builder) -> None:
        if alike := [
            "/".join(one) for some in self._places.values() if len(some) > 1 for one in some
        ]:
            into.note(f"Nodes of the taxonomy that share a name are one tag: {listing(alike, 6)}.")

    def edited(self, old: Sequence[Sequence[Any]], edit: TagEdit) -> list[Any]:
        """Paths after an edit. A tag that goes stays as long as one below it does."""
        had = [as_text(node) for path in old for node in path]
        if (wanted := [*filter(None, map(edit.new_name, had)), *edit.added]) == had:
            return list(old)
        paths = []
        for nodes in ([*map(as_text, path)] for path in old):
            while nodes and not edit.new_name(nodes[-1]):
                nodes.pop()
            paths.append(
                tuple(dict.fromkeys(edit.new_name(one) or self._renamed(one) for one in nodes))
            )
        keys = tag_keys(wanted)
        for tag in (
            tag for tag in edit.added if not any(tag_key(tag) in tag_keys(one) for one in paths)
        ):
            if not (places := self._places.get(tag_key(tag))):
                self.unplaced.add(tag)
            paths.append(min(places or [(tag,)], key=lambda path: len(tag_keys(path) - keys)))
        self.implied |= {node for path in paths for node in path if tag_key(node) not in keys}
        # A path that another continues is dropped, unless it was an answer of its own.
        own = {tuple(map(as_text, path)) for path in old}
        return [
            list(path)
            for path in dict.fromkeys(filter(None, paths))
            if path in own or not any(one != path == one[: len(path)] for one in paths)
        ]


def are_paths(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(one, list) for one in value)
