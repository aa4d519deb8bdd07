"""The keywords that each photo should have after an export, with their hierarchies."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.photos import photo_keywords, xmp
from annotator.formats.photos.hierarchy import Hierarchy, Levels, edited, levels_of, without_stumps
from annotator.formats.photos.photo_keywords import Merged
from annotator.formats.tag_edits import Comparison, Edit
from annotator.formats.xmp_editing import NOT_IN_XML, with_keywords
from annotator.tags import tag_key, tag_keys
from annotator.utils.progress import track


class Holder(NamedTuple):
    """The files that hold an image's keywords; `was_read` if the collection came from them."""

    photo: Path | None
    sidecars: list[Path]
    was_read: bool


class Plan(NamedTuple):
    before: Merged
    edit: Edit
    paths: list[Levels]

    def sidecar(self, base: Path | None, embedded: list[Levels], lent: Sequence[str] = ()) -> bytes:
        """A sidecar with these keywords and all else that `base` holds.

        `lent` are the tags that come from another source, whose next export may take them back.
        """
        # A photo's own keyword that XMP cannot hold goes on being read from the photo.
        unwritable = tag_keys(filter(NOT_IN_XML.search, levels_of(self.before.embedded)))
        paths = [path for path in self.paths if not tag_keys(path) & unwritable]
        tags = levels_of(paths)
        added = self.before.added | xmp.digests(lent)
        seen = tag_keys(levels_of(embedded)) - (unwritable & tag_keys(levels_of(self.paths)))
        record = xmp.ExportRecord(xmp.digests(tags), xmp.digests(seen), added & xmp.digests(tags))
        removed = self.edit.removed | (self.before.gone - tag_keys(tags))
        packet = photo_keywords.packet_of(base) if base else b""
        return with_keywords(packet, base, Edit([], removed, self.edit.renamed), paths, record)


def photo_encoding(collection: Collection) -> str | None:
    """The encoding given for a tag file says nothing about the photos."""
    options = collection.origin.options
    return options.encoding if options and collection.format == "photos" else None


def plans(comparison: Comparison, holders: Sequence[Holder]) -> list[Plan]:
    encoding = photo_encoding(comparison.collection)
    found = [_read(holder, encoding) for holder in track(holders, "Reading keywords")]
    present = [one.tags for one in found]
    edits = []
    for row, (holder, merged) in enumerate(zip(holders, found, strict=True)):
        if holder.was_read:
            scope = comparison.decided(row, present[row])
        else:
            scope = _known(comparison, row, merged)
        edits.append(comparison.edit(row, present[row], scope))
    paths = list(dict.fromkeys(path for one in found for path in one.paths if len(path) > 1))
    earlier = Hierarchy(paths)
    was_read = all(holder.was_read for holder in holders)
    # Another source may simply disagree with the photos. A keyword that is merged into one with
    # a place of its own moves to that place.
    renames = {
        key: tag
        for key, tag in comparison.renames(present, edits).items()
        if (was_read or comparison.is_retired(key))
        and (key in earlier.parents or not earlier.has_parent(tag))
    }
    comparison.keep_places(edits, renames)
    hierarchy = Hierarchy(edited(path, Edit(renamed=renames)) for path in paths)
    return [
        Plan(merged, edit, _paths(comparison, row, merged, edit, hierarchy))
        for row, (merged, edit) in enumerate(zip(found, edits, strict=True))
    ]


def _read(holder: Holder, encoding: str | None) -> Merged:
    embedded = None
    with suppress(InputError):  # a sidecar can be written for a photo that is missing or damaged
        embedded = photo_keywords.in_photo(holder.photo, encoding) if holder.photo else None
    return photo_keywords.merge(list(map(photo_keywords.in_sidecar, holder.sidecars)), embedded)


def _known(comparison: Comparison, row: int, merged: Merged) -> set[str]:
    """The keys on which a collection from another source has a say."""
    wanted = tag_keys(comparison.collection.tags_of(row))
    known = {
        key
        for key in tag_keys(merged.tags) - wanted
        if xmp.digest(key) in merged.added or comparison.is_known(row, key)
    }
    # A table that lists only `Cat` does not dispute `Animals|Cat`.
    parents = {
        tag_key(level)
        for path in merged.paths
        for depth, level in enumerate(path)
        if tag_keys(path[depth + 1 :]) & wanted
    }
    return wanted | {key for key in known if key not in parents or _is_out(comparison, row, key)}


def _is_out(comparison: Comparison, row: int, key: str) -> bool:
    return comparison.is_ruled_out(row, key) or comparison.is_retired(key)


def _paths(
    comparison: Comparison, row: int, merged: Merged, edit: Edit, hierarchy: Hierarchy
) -> list[Levels]:
    if not edit:
        return merged.paths
    paths = [edited(path, edit) for path in merged.paths]
    had, wanted = tag_keys(levels_of(paths)), tag_keys(comparison.collection.tags_of(row))

    def may_stand(key: str) -> bool:
        return key in wanted or not (key in edit.removed or _is_out(comparison, row, key))

    places = [hierarchy.place(tag, had | wanted) for tag in edit.added if tag_key(tag) not in had]
    new = [
        tuple(comparison.respelled(level) for level in path if may_stand(tag_key(level)))
        for path in places
    ]
    return list(dict.fromkeys(filter(None, without_stumps(merged.paths, paths, new) + new)))
