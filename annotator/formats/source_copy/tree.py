"""The files that a copy is to hold, before any is written."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath

from annotator.collection import Collection
from annotator.formats.reading.locate import is_absolute
from annotator.images import has_image_suffix, walk
from annotator.utils.camera_raw import is_raw

# A file to copy or link, the bytes to write, or a function that writes to the path given.
Content = Path | bytes | Callable[[Path], None]

_ABOUT_THE_SET = re.compile(
    r"(readme|licen[cs]e|creators|credits)([._-].*)?|data\.ya?ml|classes\.txt|dataset_infos?\.json",
    re.I,
)


class Tree:
    """It starts as all of a source that is a folder, or as a tag file with what belongs to it.

    Attributes
    ----------
    files : by path from the top of the copy.
    places : where in the copy each file of the source started.
    empty_folders : those of the source.
    links_pictures : whether pictures may be hard links to the source's.
    notes : sentences for the user.
    """

    def __init__(self, read: Collection, name: str) -> None:
        """`name` is what to call a source that is a file."""
        self.root = read.source if read.source.is_dir() else read.source.parent
        self.files: dict[str, Content] = {}
        self.places: dict[Path, str] = {}
        self.empty_folders: list[str] = []
        self.links_pictures = True
        self.notes: list[str] = []
        self._taken: set[str] = set()
        if read.source.is_dir():
            self._add_folder()
        else:
            self.include(read.source, name)
            for file in read.features.values() if isinstance(read.features, dict) else ():
                if isinstance(file, Path):
                    self.include(file)

    def _add_folder(self) -> None:
        """Hidden files are part of it, but hidden folders such as .git are not."""
        for folder, _ in walk(self.root):
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            for entry in entries:
                if os.path.isfile(entry):  # noqa: PTH113 (unlike Path.is_file, it never raises)
                    self.include(folder / entry.name)
            if not entries:
                self.empty_folders.append(folder.relative_to(self.root).as_posix())

    def include(self, file: Path, place: str = "") -> None:
        if file not in self.places:
            self.places[file] = place or file.relative_to(self.root).as_posix()
            self.put(self.places[file], file)

    def include_descriptions(self) -> None:
        for file in sorted(self.root.iterdir()):
            if _ABOUT_THE_SET.fullmatch(file.name) and file.is_file():
                self.include(file)

    def include_pictures(self, read: Collection) -> None:
        """Those that lie outside the source's folder come inside, where opening finds them."""
        outside = []
        for name, file in zip(read.images, read.files, strict=True):
            if file is None or file in self.places or not os.path.isfile(file):  # noqa: PTH113
                continue
            if is_absolute(name) and Path(name) == file:
                continue  # it is found from anywhere
            plain = Path(os.path.normpath(file))
            if plain.is_relative_to(self.root):
                self.include(file, plain.relative_to(self.root).as_posix())
            else:
                outside.append((file, plain))
        if outside:
            top = Path(os.path.commonpath([plain.parent for _, plain in outside]))
            given = read.origin.options.images if read.origin.options else None
            top = given if given and top.is_relative_to(given) else top.parent
            for file, plain in outside:
                self.include(file, self.free(plain.relative_to(top).as_posix()))

    def put(self, place: str, content: Content) -> None:
        self.files[place] = content
        self._taken.add(place.lower())

    def free(self, place: str) -> str:
        """The place itself, or else `a-2.jpg` and so on."""
        return next(one for one in numbered(place) if not self.has(one))

    def note_name(self, wanted: str, given: str) -> None:
        if given != wanted:
            self.notes.append(f"{wanted} is another image, so the one that moved there is {given}.")

    def has(self, place: str) -> bool:
        """In any letter case, since some disks ignore it."""
        return place.lower() in self._taken

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for place in self.places.values():
            found[stem(place)].append(place)
        return found

    def companions(self, picture: str) -> dict[str, bool]:
        """The sidecars and raw files beside a picture, and whether each is this picture's alone."""
        namesakes = [one for one in self._by_stem[stem(picture)] if one != picture]
        pictures = [one for one in namesakes if has_image_suffix(one)]
        if not is_raw(picture) and any(map(is_raw, pictures)):  # `a.xmp` is the raw file's.
            namesakes = [one for one in namesakes if not one.lower().endswith(".xmp")]
        is_alone = not pictures
        short = {one: is_alone for one in namesakes if not has_image_suffix(one)}
        return short | dict.fromkeys(self._by_stem[picture], True)

    def move(self, picture: str, places: Iterable[str], keep: Iterable[str] = ()) -> None:
        """Put a picture and its companions at these places only. The files in `keep` stay."""
        places, start = list(places), len(stem(picture))
        group = {picture: True} | self.companions(picture)
        for old in group.keys() - set(keep):
            if (content := self.files.get(old)) is None:
                continue
            if group[old]:
                del self.files[old]
                self._taken.discard(old.lower())
            for place in places:
                self.put(stem(place) + old[start:], content)


def stem(place: str) -> str:
    return place.removesuffix(PurePosixPath(place).suffix)


def numbered(name: str) -> Iterator[str]:
    yield name
    start = stem(name) if has_image_suffix(name) else name
    for number in count(2):
        yield f"{start}-{number}{name[len(start) :]}"
