"""What must change in the tags that each image has on disk, for them to be the collection's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.photos.sidecars import name_key
from annotator.tags import clean_tag, tag_key, tag_keys
from annotator.utils.progress import listening


@dataclass
class Edit:
    """`removed` holds keys. `renamed` gives, by key, the tag that takes the same place."""

    added: list[str] = field(default_factory=list)
    removed: set[str] = field(default_factory=set)
    renamed: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.renamed)

    def spelled(self, tag: str) -> str | None:
        """What becomes of a tag; None if it goes."""
        return self.renamed.get(tag_key(tag), None if tag_key(tag) in self.removed else tag)


class Comparison:
    """A collection, set against the tags on disk."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.vocabulary = {tag_key(tag): tag for tag in collection.tags}

    @cached_property
    def source_vocabulary(self) -> dict[str, str]:
        """The tags as the source spells them, before any decision."""
        from annotator.formats.files import read_collection  # which imports the writers

        options = self.collection.origin.options
        options = replace(options, input_format=self.collection.format)
        try:
            with listening(None):
                return {
                    tag_key(one): one
                    for one in read_collection(self.collection.source, options).tags
                }
        except InputError:
            return {}

    def is_ruled_out(self, row: int, key: str) -> bool:
        return self.collection.verdicts.get(key, {}).get(self.collection.images[row]) is False

    def is_retired(self, key: str) -> bool:
        """Whether the source has this tag, and decisions took it from every image."""
        return key not in self.vocabulary and key in self.source_vocabulary

    def is_known(self, row: int, key: str) -> bool:
        return key in self.vocabulary or self.is_ruled_out(row, key) or self.is_retired(key)

    def decided(self, row: int, present: Iterable[str]) -> set[str]:
        """The keys that decisions changed since the image was read from these very files."""
        wanted = tag_keys(self.collection.tags_of(row))
        if (as_read := self.collection.origin.sidecar_tags) is not None:
            present = as_read.get(name_key(self.collection.images[row]), ())
        return wanted ^ tag_keys(present)

    def respelled(self, tag: str) -> str:
        """The tag as it is, unless a rename changed its letter case."""
        spelling = self.vocabulary.get(key := tag_key(tag), tag)
        if spelling in (tag, clean_tag(tag)):
            return tag
        return tag if self.source_vocabulary.get(key, spelling) == spelling else spelling

    def edit(self, row: int, present: Sequence[str], scope: set[str]) -> Edit:
        """Only the keys in `scope` are added or removed."""
        tags, had = self.collection.tags_of(row), tag_keys(present)
        removed = (had & scope) - tag_keys(tags)
        added = [tag for tag in tags if tag_key(tag) in scope and tag_key(tag) not in had]
        kept = (tag for tag in present if tag_key(tag) not in removed)
        renamed = {tag_key(tag): new for tag in kept if (new := self.respelled(tag)) != tag}
        return Edit(added, removed, renamed)

    def renames(self, present: Sequence[Sequence[str]], edits: Sequence[Edit]) -> dict[str, str]:
        """By key, the tag that replaced it on every image, where just one fits best."""
        kept: set[str] = set()
        lost: dict[str, list[int]] = defaultdict(list)
        for row, edit in enumerate(edits):
            kept |= tag_keys(present[row]) - edit.removed
            for key in edit.removed:
                if not self.is_ruled_out(row, key):
                    lost[key].append(row)
        gains = Counter(tag for edit in edits for tag in edit.added)
        overlap = {}
        for key in lost.keys() - kept:
            rows = lost[key]
            for tag, both in Counter(tag for row in rows for tag in edits[row].added).items():
                if all(self._has_or_had(row, tag) for row in rows):
                    overlap[key, tag] = both / (len(rows) + gains[tag] - both)
        by_key, by_tag = defaultdict(list), defaultdict(list)
        for (key, tag), share in overlap.items():
            by_key[key].append(share)
            by_tag[tag].append(share)
        return {
            key: tag
            for (key, tag), share in overlap.items()
            if sum(other >= share for other in by_key[key]) == 1
            and (by_tag[tag].count(share) == 1 or share < 1)
        }

    def _has_or_had(self, row: int, tag: str) -> bool:
        return tag in self.collection.tags_of(row) or self.is_ruled_out(row, tag_key(tag))

    def keep_places(self, edits: Sequence[Edit], renames: dict[str, str]) -> None:
        """Let each renamed tag stand where the old one stood."""
        for row, edit in enumerate(edits):
            for key in edit.removed & renames.keys():
                if renames[key] in self.collection.tags_of(row) and not self.is_ruled_out(row, key):
                    edit.renamed[key] = renames[key]
