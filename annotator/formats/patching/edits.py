"""What has to change in a source for it to read as a collection."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from annotator.collection import Collection
from annotator.formats.reading.locate import image_key
from annotator.tags import tag_key

if TYPE_CHECKING:
    from annotator.formats.patching.sheets import Sheet


class UnwritableError(Exception):
    """The file's form cannot hold a change. The message gives the cause and any way out."""


class NewImage(NamedTuple):
    """One that comes from another tag file brings its `rows`, which belong to that `sheet`."""

    name: str
    tags: list[str]
    split: str
    path: str
    sheet: "Sheet | None" = None
    rows: Sequence[str] = ()


@dataclass
class Edits:
    """Images are numbered by their rows in a fresh reading of the source.

    Attributes
    ----------
    tags : all the tags of each image whose tags change.
    renamed : by its key, the new name or spelling of a tag that changed on all of its images.
    shared : the keys of tags that are also on images which the collection lacks.
    splits : the split of every image, where the collection has one.
    moved : the images whose split changes.
    needs_split : whether a file that has no place for the split must be given one.
    names : what the file is to call each image whose picture moves.
    columns : tags that get a 0/1 column even if no image of this file has them.
    """

    tags: dict[int, list[str]] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)
    splits: dict[int, str] = field(default_factory=dict)
    moved: set[int] = field(default_factory=set)
    needs_split: bool = False
    dropped: set[int] = field(default_factory=set)
    new: list[NewImage] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)

    @property
    def images(self) -> set[int]:
        return self.tags.keys() | self.moved | self.dropped | self.names.keys()

    def restricted(self, images: set[int]) -> "Edits":
        return replace(
            self,
            tags={image: tags for image, tags in self.tags.items() if image in images},
            names={image: name for image, name in self.names.items() if image in images},
            moved=self.moved & images,
            dropped=self.dropped & images,
        )


def edits_between(source: Collection, wanted: Collection) -> Edits:
    edits = Edits()
    spelled = {tag.lower(): tag for tag in source.tags}
    key_of = {tag: tag_key(tag) for tag in wanted.tags}
    # Two spellings of one tag cannot be told apart in a file, so the source's own stands.
    known = {key_of[tag] for tag in wanted.tags if tag in source.column_of}
    respelled = {key: tag for tag, key in key_of.items() if key in spelled and key not in known}
    row_of = {image_key(image): row for row, image in enumerate(wanted.images)}
    excluded = set(map(image_key, wanted.excluded))
    unchanged: set[str] = set()
    for image, name in enumerate(source.images):
        had = {tag.lower() for tag in source.tags_of(image)}
        if (row := row_of.pop(image_key(name), None)) is None:
            if image_key(name) in excluded:
                edits.dropped.add(image)
            else:
                edits.shared |= had
            continue
        tags = wanted.tags_of(row)
        keys = {key_of[tag] for tag in tags}
        unchanged |= had & keys
        if had != keys or not keys.isdisjoint(respelled):
            edits.tags[image] = tags
        if split := wanted.split_of(row):
            edits.splits[image] = split
            if split != source.split_of(image):
                edits.moved.add(image)
    edits.renamed = _renames(source, wanted, edits.tags, unchanged) | respelled
    for row in row_of.values():
        path = str(wanted.files[row] or "")
        edits.new += [NewImage(wanted.images[row], wanted.tags_of(row), wanted.split_of(row), path)]
    return edits


def _renames(
    source: Collection, wanted: Collection, changed: dict[int, list[str]], kept: set[str]
) -> dict[str, str]:
    """A tag that left all its images was renamed to the one which they all have now, or have
    had ruled out.

    A lone image that swapped its tag for another known one was more likely corrected.
    """
    common: dict[str, set[str]] = {}
    gained: dict[str, Counter[str]] = {}
    ruled_out: dict[str, set[str]] = {}
    for tag in wanted.tags:
        for name, is_present in wanted.verdicts.get(tag_key(tag), {}).items():
            if not is_present:
                ruled_out.setdefault(name, set()).add(tag)
    for image, tags in changed.items():
        possible = ruled_out.get(source.images[image], set()).union(tags)
        had = {tag.lower() for tag in source.tags_of(image)}
        for key in had - kept:
            common[key] = common.get(key, possible) & possible
            gained.setdefault(key, Counter()).update(tag for tag in tags if tag_key(tag) not in had)
    renames = {}
    counts = {tag.lower(): n for tag, n in zip(source.tags, source.tag_counts, strict=True)}
    for key in sorted(common):
        heirs = [tag for tag, _ in gained[key].most_common() if tag in common[key]]
        if heirs := [tag for tag in heirs if counts[key] > 1 or tag_key(tag) not in counts]:
            renames[key] = heirs[0]
    return renames


class Retagging:
    """Takes an image from the tags that a file `has` for it to the `wanted` ones.

    `kept` says what becomes of each tag in the file, and `added` lists those still to be written.
    """

    def __init__(self, has: Iterable[str], wanted: list[str], renamed: Mapping[str, str]) -> None:
        present = dict.fromkeys(map(tag_key, has))
        self._wanted = {tag_key(tag): tag for tag in wanted}
        missing = {key: tag for key, tag in self._wanted.items() if key not in present}
        self._becomes = {}
        for key in present.keys() & renamed.keys():
            if tag_key(renamed[key]) == key and key in self._wanted:
                self._becomes[key] = renamed[key]
        for key in present:
            if key not in self._wanted and tag_key(renamed.get(key, "")) in missing:
                self._becomes[key] = missing.pop(tag_key(renamed[key]))
        self.added = list(missing.values())

    def kept(self, tag: str) -> str | None:
        key = tag_key(tag)
        if key in self._becomes:
            return self._becomes[key]
        return tag if key in self._wanted or not key else None
