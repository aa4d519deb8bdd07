"""Hierarchical keywords, such as `Animals|Cat`: editing them, and placing a new one."""

from collections import defaultdict
from collections.abc import Iterable

from annotator.tags import TagEdit, tag_key

# A keyword's levels, from the broadest down. A flat keyword has one.
Levels = tuple[str, ...]


def levels_of(paths: Iterable[Levels]) -> list[str]:
    return list(dict.fromkeys(level for path in paths for level in path))


def path_key(path: Levels) -> Levels:
    return tuple(map(tag_key, path))


def is_within(path: Levels, other: Levels) -> bool:
    """Whether `other` has all the levels of `path`, in the same order."""
    rest = iter(path_key(other))
    return all(level in rest for level in path_key(path))


def edited_path(path: Levels, edit: TagEdit) -> Levels:
    levels = tuple(filter(None, map(edit.new_name, path)))
    # A level may have been merged into its parent.
    return path if levels == path else tuple(dict.fromkeys(levels))


def without_covered(before: list[Levels], after: list[Levels], more: list[Levels]) -> list[Levels]:
    """Blank out each changed path of `after` that another, or one of `more`, now covers."""
    result = list(after)
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        if path_key(new) == path_key(old):
            continue
        others = result[:index] + result[index + 1 :]
        if len(new) < len(old):
            others += [path for path in more if len(path) > len(new)]
            is_covered = any(is_within(new, other) for other in others)
        else:
            is_covered = path_key(new) in map(path_key, others)
        if is_covered:
            result[index] = ()
    return result


class Hierarchy:
    """The places of the keywords in a collection's hierarchical paths."""

    def __init__(self, paths: Iterable[Levels]) -> None:
        self._places: dict[str, dict[Levels, Levels]] = defaultdict(dict)
        self.parents: set[str] = set()
        for path in dict.fromkeys(paths):
            self.parents.update(path_key(path[:-1]))
            for depth in range(2, len(path) + 1):
                self._places[tag_key(path[depth - 1])].setdefault(
                    path_key(path[:depth]), path[:depth]
                )

    def has_parent(self, tag: str) -> bool:
        return tag_key(tag) in self._places

    def place(self, tag: str, beside: set[str]) -> Levels:
        """The tag's one place. Of several, the keys `beside` it on the image may single one out."""
        places = list(self._places.get(tag_key(tag), {}).values())
        # A place from which a level was removed is no other place.
        places = [
            one for one in places if not any(one != two and is_within(one, two) for two in places)
        ]
        if len(places) > 1:
            places = [path for path in places if tag_key(path[-2]) in beside]
        return places[0] if len(places) == 1 else (tag,)
