"""What a folder holds that its collection does not, in words."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path

from annotator.formats.reading.own_output import is_own_output
from annotator.formats.reading.text import head
from annotator.images import (
    UNREADABLE_SUFFIXES,
    VIDEO_SUFFIXES,
    has_image_suffix,
    is_package,
    is_passed_over,
    walk,
)
from annotator.utils import camera_raw
from annotator.wording import counted, listing

Tree = list[tuple[Path, list[str]]]
ABOUT_THE_SET = re.compile(
    r"(readme|licen[cs]e|creators|credits)([._-].*)?|data\.ya?ml|classes\.txt|dataset_infos?\.json",
    re.IGNORECASE,
)
_OF_DESKTOPS = re.compile(r"thumbs\.db|desktop\.ini|picasa\.ini|~\$.*", re.IGNORECASE)
_FEATURES = (".npy", ".npz", ".hvec", ".hvecs", ".hvec32", ".hvecs32", ".fvec", ".fvecs")
_KINDS_NAMED = 8
_LISTS_IN_JSON = re.compile(r'"(\w+)"\s*:\s*\[\s*["{]')


def unreadable_note(tree: Tree) -> str:
    """A note on the pictures that are not decoded. A raw file beside its JPEG is no loss."""
    kinds: Counter[str] = Counter()
    for _, names in tree:
        parts = (name.lower().rpartition(".") for name in filterfalse(has_image_suffix, names))
        if found := [
            (stem, f".{end}") for stem, _, end in parts if f".{end}" in UNREADABLE_SUFFIXES
        ]:
            read = {name.lower().rpartition(".")[0] for name in names if has_image_suffix(name)}
            kinds.update(suffix for stem, suffix in found if stem and stem not in read)
    if not kinds:
        return ""
    counts = ", ".join(f"{count:,} {suffix}" for suffix, count in kinds.most_common())
    note = f"Left out {counted(kinds.total(), 'picture')} of a kind that is not read: {counts}."
    return f"{note} {camera_raw.advice()}" if any(map(camera_raw.is_raw, kinds)) else note


def unlisted_note(tree: Tree, files: Iterable[Path | None], root: Path) -> str:
    """A note on the pictures under `root` that are none of the collection's `files`."""
    listed = set(map(str, files))

    def others() -> Iterator[str]:
        for folder, names in tree:
            start = f"{folder / '_'}"[:-1]
            for name in names:
                if start + name not in listed and has_image_suffix(name):
                    yield start + name

    found = list(others())
    # With none of them listed, the collection's pictures lie elsewhere.
    if len(found) in (0, sum(has_image_suffix(name) for _, names in tree for name in names)):
        return ""
    examples = listing((Path(one).relative_to(root).as_posix() for one in found), 3)
    return f"Left out {counted(len(found), 'picture')} that the tags do not mention: {examples}."


def survey(folder: Path) -> tuple[Tree, list[Path]]:
    """A folder's tree, and the packages of other programs that were passed over in it."""
    packages = []

    def skips(path: Path) -> bool:
        packages.extend([path] * is_package(path.name))
        return is_passed_over(path.name)

    return list(walk(folder, skips=skips)), packages


def other_files(tree: Tree, read: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    """By suffix, commonest first, the files that are no pictures and that nothing has read."""
    found = defaultdict(list)
    for folder, names in tree:
        for name in filterfalse(has_image_suffix, names):
            file, suffix = folder / name, os.path.splitext(name)[1].lower()  # noqa: PTH122
            is_known = file in read or suffix in UNREADABLE_SUFFIXES or suffix in _FEATURES
            if not (is_known or ABOUT_THE_SET.fullmatch(name) or _OF_DESKTOPS.fullmatch(name)):
                found["video" if suffix in VIDEO_SUFFIXES else suffix].append(file)
    for kind in sorted(found, key=lambda kind: -len(found[kind]))[:_KINDS_NAMED]:
        files = found.pop(kind)
        if len(files) <= 3:  # Few enough to look at.
            files = [one for one in files if not is_own_output(head(one))]
        if files:
            yield kind, files
    if found:
        yield "other", [file for files in found.values() for file in files]


def describe_files(kind: str, files: list[Path]) -> str:
    """A count and examples of some files of one kind, and for JSON what they hold."""
    noun = kind if kind == "video" else f"{kind} file".strip()
    text = f"{counted(len(files), noun)} ({listing((file.name for file in files), 3)})"
    sample = files[:: len(files) // 50 + 1] if kind == ".json" else ()
    keys = dict.fromkeys(key for file in sample for key in _LISTS_IN_JSON.findall(head(file)))
    return f"{text} with {listing(keys)}" if keys else text
