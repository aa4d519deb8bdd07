"""Sentences about the pictures of a folder that a collection does not hold."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path

from annotator.images import UNREADABLE_SUFFIXES, has_image_suffix
from annotator.utils import camera_raw
from annotator.wording import counted, listing

Tree = list[tuple[Path, list[str]]]


def unreadable(tree: Tree) -> str:
    """A raw file that lies beside its JPEG is no loss, and is not counted."""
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


def unlisted(tree: Tree, files: Iterable[Path | None], root: Path) -> str:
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
