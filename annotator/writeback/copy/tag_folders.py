"""A copy of a collection that has one folder a tag."""

import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from annotator.errors import UnwritableError
from annotator.formats.datasets import folders
from annotator.formats.datasets.folders import FolderFile
from annotator.formats.reading.splits import split_within
from annotator.images import has_image_suffix
from annotator.utils.progress import say
from annotator.wording import listing
from annotator.writeback.copy.layout import Layout
from annotator.writeback.copy.tree import note_renaming, numbered
from annotator.writeback.tables.spelling import split_words

_UNTAGGED = "untagged"
_NO_FOLDER_NAME = re.compile(r"^\.|[/\\\x00-\x1f]")


def _split_folders(copies: list[FolderFile]) -> dict[str, str]:
    """The folder of each split. One that the tree lacks is named like the others."""
    paths = {one.split: "/".join(one.folders[one.split_levels]) for one in copies if one.split}
    words = split_words(map(split_within, paths.values()))
    model = next(iter(paths.values()), "")
    start, _, end = model.partition("/")[0].rpartition(split_within(model) or "/")
    return {split: f"{start}{word}{end}" for split, word in words.items()} | paths


class TagFolders(Layout):
    """A picture leaves the folders of the tags that it lost, and joins those of its new ones."""

    def plan(self) -> None:
        changes, by_image = self.changes, defaultdict(list)
        copies = list(folders.copies(self.source.source, lambda *_: None))
        self._learn(copies)
        for copy in copies:
            by_image[copy.image].append(copy)
        for image in changes.dropped:
            for copy in by_image.pop(image):
                self.tree.move(copy.name, [])
        # Two files with one name and content would be read as one image, whatever their folders.
        self._twins = Counter(self._likeness(some[0], some[0].split) for some in by_image.values())
        has_folders = not self.source.has_split or any(copy.split for copy in copies)
        for image, some in by_image.items():
            if image in changes.edits or image in changes.splits:
                split = changes.splits.get(image, some[0].split) if has_folders else ""
                self.names[image] = self._place(some, changes.tags_of(image), split)
        self._settle_folders(copies)

    def _settle_folders(self, copies: list[FolderFile]) -> None:
        """Keep emptied class folders, and say if loaders will number the classes anew."""
        tree, old = self.tree, set(self.tree.folders)
        emptied = {copy.name.rpartition("/")[0]: copy for copy in copies}
        used = {place.rpartition("/")[0] for place in filter(has_image_suffix, tree.files)}
        for place in used:
            emptied.pop(place, None)
        for place, copy in emptied.items():
            names = [*map(self._renamed, copy.tag_folders)]
            if names != copy.tag_folders:
                levels = place.split("/")
                for depth in range(len(levels) - len(names) + 1, len(levels) + 1):
                    tree.folders.pop("/".join(levels[:depth]), None)
                tree.folders.setdefault(str(self._path(names, copy.split)), tree.root / place)
        if new := sorted(used - old - {""}):
            say(
                f"The copy has new folders ({listing(new)}), so loaders that number classes by "
                "their folders may number them otherwise than in the source."
            )
        if empty := sorted(emptied.keys() & tree.folders.keys()):
            say(f"Left empty, so that the classes keep their numbers: {listing(empty)}.")

    def _path(self, names: list[str], split: str) -> PurePosixPath:
        level = self._split_level
        between = [self._split_folders[split]] if split else []
        return PurePosixPath(*self._wrapping, *names[:level], *between, *names[level:])

    def _learn(self, copies: list[FolderFile]) -> None:
        """How the tree spells its splits, and where it keeps each tag."""
        one = max(copies, key=lambda copy: copy.depth)
        self._wrapping = one.name.split("/")[: -1 - one.depth]
        self._split_folders = _split_folders(copies)
        self._split_level = next((copy.split_levels.start for copy in copies if copy.split), 0)
        self._homes: dict[str, list[str]] = {}
        self._untagged = [_UNTAGGED]
        for copy in sorted(copies, key=lambda copy: -copy.depth):
            if copy.tags:
                self._homes[self.source.tag_key(self._renamed(copy.tags[-1]))] = copy.tag_folders
            elif copy.tag_folders:
                self._untagged = copy.tag_folders

    def _likeness(self, copy: FolderFile, split: str, name: str = "") -> tuple[str, int, str]:
        size = (self.source.source / copy.name).stat().st_size
        return name or PurePosixPath(copy.name).name, size, split

    def _renamed(self, folder: str) -> str:
        return self.changes.renames.get(self.source.tag_key(folder), folder)

    def _folder_lists(self, copies: list[FolderFile], tags: list[str]) -> list[list[str]]:
        """The folders, below the split's, of each copy that the image needs."""
        wanted = {self.source.tag_key(tag): tag for tag in tags}

        def fitted(names: list[str]) -> list[str]:
            names = [self._renamed(one) for one in names]
            return [
                one
                for one in names
                if not folders.is_tag(one) or self.source.tag_key(one) in wanted
            ]

        def keys(names: list[str]) -> set[str]:
            return set(map(self.source.tag_key, filter(folders.is_tag, names)))

        lists = [names for copy in copies if keys(names := fitted(copy.tag_folders))]
        for key, tag in wanted.items():
            if not any(key in keys(names) for names in lists):
                home = fitted(self._homes.get(key, [tag]))
                lists = [names for names in lists if not keys(names) < keys(home)] + [home]
        for name in (name for names in lists for name in names if _NO_FOLDER_NAME.search(name)):
            raise UnwritableError(f"the tag '{name}' cannot be a folder's name")
        if not lists:
            return [self._untagged if copies[0].tags else copies[0].tag_folders]
        return [names for at, names in enumerate(lists) if names not in lists[:at]]

    def _place(self, copies: list[FolderFile], tags: list[str], split: str) -> str:
        """Move the image's files, and return the name that it will be read under."""
        tree, first, old = self.tree, copies[0], {copy.name for copy in copies}
        starts = [self._path(names, split) for names in self._folder_lists(copies, tags)]
        self._twins[self._likeness(first, first.split)] -= 1
        own = PurePosixPath(first.name).name
        for name in numbered(own):
            places = [str(start / name) for start in starts]
            is_twin = self._twins[self._likeness(first, split, name)] and split != first.split
            if not (is_twin or any(tree.has(place) and place not in old for place in places)):
                break
        self._twins[self._likeness(first, split, name)] += 1
        note_renaming(str(starts[0] / own), places[0])
        new = [place for place in places if place not in old]
        tree.move(first.name, [*new, *{first.name}.intersection(places)])
        for name in old - {first.name, *places}:
            tree.move(name, [])
        return min(places, key=Path)
