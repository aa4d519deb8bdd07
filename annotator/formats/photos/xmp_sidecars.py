"""Photo folders: XMP and IPTC keywords within the photos, and XMP sidecars beside them."""

from contextlib import suppress
from pathlib import Path

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats import keyword_plan
from annotator.formats.exporting import Export
from annotator.formats.format import Format, Writer
from annotator.formats.keyword_plan import Holder
from annotator.formats.photos import photo_keywords, sidecars
from annotator.formats.photos.hierarchy import Levels, levels_of
from annotator.formats.reading.builder import Builder
from annotator.formats.tag_edits import Comparison
from annotator.formats.xmp_editing import warn_of_separators
from annotator.utils.progress import track


def read(path: Path, into: Builder) -> None:
    into.lists_folder = True
    for pair in track(sidecars.pairs(path, ".xmp", into.skip), "Reading keywords"):
        found, embedded, file = [], None, path
        try:
            for file in pair.sidecars:
                found.append(photo_keywords.in_sidecar(file))
        except (InputError, OSError) as error:
            sidecars.read_failed(pair, file, error, into)
            continue
        try:
            if pair.image:
                embedded = photo_keywords.in_photo(pair.image, into.options.encoding, into.note)
        except InputError as error:
            # An exported sidecar holds all the tags, so it can do without its photo.
            if not any(one.is_version_1 or one.record.written for one in found):
                sidecars.read_failed(pair, file, error, into)
                continue
        merged = photo_keywords.merge(found, embedded, into.note)
        into.add(pair.name, merged.tags, pair.split, pair.location)
        into.sidecar_tags[sidecars.name_key(pair.name)] = merged.tags
        if any(len(levels) > 1 for levels in merged.paths):
            into.note("Each level of a hierarchical keyword is a tag.")


def keywords_within(image: Path | None) -> list[Levels]:
    with suppress(InputError):
        return (photo_keywords.in_photo(image, None) if image else None) or []
    return []


def write(collection: Collection, out: Path) -> Export:
    """Update the sidecars whose keywords differ; name a new one `photo.jpg.xmp`."""
    slots = sidecars.slots(collection, out, ".xmp", sidecars.source_pairs(collection, ".xmp"))
    finder = sidecars.Finder(".xmp")
    holders = [_holder(*one, finder) for one in zip(slots, collection.files, strict=True)]
    plans = keyword_plan.plans(Comparison(collection), holders)
    files, written = [], []
    for row, slot in enumerate(track(slots, "Writing sidecars")):
        holder, plan = holders[row], plans[row]
        is_covered = slot.is_in_place or slot.existing or (not plan.paths and slot.place.is_file())
        if is_covered and not plan.edit:
            continue
        written += levels_of(plan.paths)
        lent = plan.edit.added
        if slot.origin:
            lent = [] if slot.is_in_place else collection.tags_of(row)
        for target in slot.targets:
            base = target if target in slot.existing else next(iter(holder.sidecars), None)
            files.append((target, plan.sidecar(base, plan.before.embedded, lent)))
    warn_of_separators(written)
    return files + sidecars.manifest(collection, out, ".xmp", slots)


def _holder(slot: sidecars.Slot, photo: Path | None, finder: sidecars.Finder) -> Holder:
    """A copy made elsewhere starts from the photo's own sidecar, with its rating and edits."""
    if slot.origin and (slot.is_in_place or not slot.existing):
        return Holder(slot.origin.image, slot.origin.sidecars, True)
    if slot.place.is_file():
        return Holder(slot.place, slot.existing, False)
    return Holder(photo, slot.existing or (finder.beside(photo) if photo else []), False)


FORMAT = Format(
    "photos",
    "Keywords in photos or their XMP sidecars.",
    read,
    writers=(
        Writer("xmp", write, "", "A folder of XMP sidecars for Lightroom, digiKam and Immich."),
    ),
)
