"""One folder a tag, perhaps under train and test folders."""

import filecmp
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

from annotator.formats.builder import Builder
from annotator.formats.format import Format
from annotator.formats.splits import folder_splits, split_named
from annotator.formats.text import counted
from annotator.images import find_images

_NOT_TAGS = {"images", "untagged", "unlabeled", "unlabelled"}


def read(path: Path, into: Builder) -> None:
    files = find_images([path])
    names = [file.relative_to(path).as_posix() for file in files]
    splits = folder_splits(names)
    folders = [name.split("/")[:-1] for name in names]
    # Folders above the point where the tree branches are wrapping, not tags.
    nested = [one for one in folders if one]
    levels = zip(*(one[:-1] for one in nested), strict=False)
    wrapping = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    originals: dict[tuple[str, int], list[int]] = defaultdict(list)
    copies = 0
    for at, file in enumerate(files):
        if not file.is_file():
            into.skip(names[at], "the link leads to no file")
            continue
        tags = folders[at][wrapping:]
        if splits[at]:
            tags.remove(next(filter(split_named, tags)))
        # An image with several tags is copied or linked into the folder of each.
        alike = originals[file.name, file.stat().st_size]
        same = next((one for one in alike if filecmp.cmp(files[one], file, shallow=False)), at)
        if same == at:
            alike.append(at)
        copies += same != at
        into.add(names[same], (tag for tag in tags if tag.lower() not in _NOT_TAGS), splits[at])
    into.note("Each folder's name is a tag of the images under it.")
    if copies:
        into.note(f"Merged {counted(copies, 'file')} with the same name and content as another.")


FORMAT = Format("folders", "One folder a tag.", read)
