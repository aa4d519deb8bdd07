"""Finding the file behind each image name, without opening it."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path
from urllib.parse import parse_qs, unquote

from annotator.errors import InputError
from annotator.formats.splits import split_within
from annotator.formats.text import counted
from annotator.images import has_image_suffix, walk

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]|\w+://")
_URL = re.compile(r"\w+://|/data/(upload|local-files)/")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio renames what is uploaded to it
_LABEL_FOLDER = re.compile(r"annot|label|meta|split|imagesets|tags$|csv$", re.IGNORECASE)
_IMAGE_FOLDERS = ("images", "Images", "JPEGImages", "img", "imgs", "photos")
_SEARCH_DEPTH = 3
_SEARCH_FOLDERS = 2_000  # a tag file may lie in the home folder, which is too large to search


def is_absolute(name: str) -> bool:
    return bool(_ABSOLUTE.match(name))


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def image_key(name: str) -> str:
    """One spelling for all the ways of writing the same path."""
    name = name.replace("\\", "/").removeprefix("./")
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def local_path(name: str) -> str:
    """The path within a name that may be a URL or be written for Windows."""
    if is_url(name):
        address, _, query = name.partition("?")
        path = unquote(re.sub(r"^\w+://[^/]*", "", address))
        name = parse_qs(query).get("d", [path])[0]
    return name.replace("\\", "/")


def locate(
    names: Sequence[str], source: Path, root: Path, given: Path | None, note: Callable[[str], None]
) -> list[Path]:
    """Each name's file, or where it should have been.

    A name is a path from the root. Only when nearly all fail as paths are other folders searched,
    so that one missing image is never replaced by a namesake.
    """
    if given and not given.is_dir():
        raise InputError(f"{given}: no such folder of images.")
    base = (given or root).absolute()
    folders: dict[str, _Folder] = {}
    files, lost = [], []
    for row, name in enumerate(names):
        head, slash, tail = local_path(name).rpartition("/")
        if (folder := folders.get(head + slash)) is None:
            folder = folders[head + slash] = _Folder(base / (head + slash))
        found = folder.find(tail)
        files.append(folder.path / (found or tail))
        if not found:
            lost.append(row)
    mostly_lost = len(lost) > 0.9 * len(names)
    if lost := [row for row in lost if mostly_lost or is_absolute(names[row])]:
        taken = set(files) - {files[row] for row in lost} if len(lost) < len(names) else set()
        nearby = walk(base) if given else _nearby(base)
        matches = _search({row: names[row] for row in lost}, nearby, taken, source, note)
        for row, file in matches.items():
            files[row] = file
    return files


def _loose(name: str) -> str:
    return image_key(name).lower()


def _aliases(file_name: str) -> tuple[str, str]:
    """A file answers to its name in any case or Unicode form, with or without its extension."""
    loose = _loose(file_name)
    return loose, loose.rpartition(".")[0]


class _Folder:
    """One listing answers for every name in a folder, which spares a system call a row."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._alias: dict[str, str] | None = None
        self._files: set[str] = set()
        try:
            self._files = {entry.name for entry in os.scandir(path) if not entry.is_dir()}
        except (OSError, ValueError):
            if not str(path).isascii() and path.name:
                self._take_other_spelling()

    def _take_other_spelling(self) -> None:
        for form in ("NFC", "NFD"):
            # Only the names under the deepest existing folder can be spelled wrongly.
            known = next(one for one in self.path.parents if os.path.isdir(one))  # noqa: PTH112
            other = known / unicodedata.normalize(form, str(self.path.relative_to(known)))
            if os.path.isdir(other):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
                self.path, self._files = other, set(next(walk(other, 0), (other, []))[1])
                return

    def find(self, name: str) -> str | None:
        if name in self._files:
            return name
        if self._alias is None:
            images = sorted(filter(has_image_suffix, self._files), reverse=True)
            self._alias = {alias: image for image in images for alias in _aliases(image)}
        return self._alias.get(_loose(name)) if self._alias else None


def _nearby(root: Path) -> Iterator[tuple[Path, list[str]]]:
    root = root.resolve()
    tops = [root, *(root.parent / name for name in _IMAGE_FOLDERS)]
    if _LABEL_FOLDER.match(root.name):
        tops = [root.parent]
    for top in dict.fromkeys(tops):
        yield from islice(walk(top, _SEARCH_DEPTH), _SEARCH_FOLDERS)


def _search(
    names: dict[int, str],
    folders: Iterator[tuple[Path, list[str]]],
    taken: set[Path],
    source: Path,
    note: Callable[[str], None],
) -> dict[int, Path]:
    """Match by file name. Among namesakes, the one whose folders agree best with the name wins."""
    index: dict[str, list[tuple[Path, str]]] = defaultdict(list)
    for folder, file_names in folders:
        for file_name in filter(has_image_suffix, file_names):
            for alias in _aliases(file_name):
                index[alias].append((folder, file_name))
    if not index:
        return {}
    pairs = []
    for row, name in names.items():
        *parents, last = _loose(local_path(name)).split("/")
        for folder, file_name in index.get(last) or index.get(_UPLOAD_PREFIX.sub("", last), []):
            agreement = _common_ending(parents, folder) if parents else 0
            pairs.append((agreement, folder, row, file_name))
    votes = Counter(folder for _, folder, _, _ in pairs)
    split = split_within(source.stem).lower()
    rank = {
        folder: (bool(split) and split in folder.name.lower(), count)
        for folder, count in votes.items()
    }
    pairs.sort(key=lambda pair: (pair[0], rank[pair[1]]), reverse=True)
    matches: dict[int, Path] = {}
    best: dict[int, int] = {}
    doubtful = set()
    for agreement, folder, row, file_name in pairs:
        if row in matches:
            if agreement == best[row]:
                doubtful.add(row)
        elif (file := folder / file_name) not in taken:
            matches[row], best[row] = file, agreement
            taken.add(file)
    if matches:
        common = os.path.commonpath({file.parent for file in matches.values()})
        note(f"Found {counted(len(matches), 'image')} under {common}.")
    if doubtful:
        row = min(doubtful)
        note(
            f"Several files match {counted(len(doubtful), 'name')}; '{names[row]}' was taken to "
            f"be {matches[row]}. Name the right folder with --images if that is wrong."
        )
    return matches


def _common_ending(parents: list[str], folder: Path) -> int:
    pairs = zip(reversed(parents), reversed(folder.parts), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == _loose(pair[1]), pairs))
