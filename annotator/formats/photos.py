"""Photo folders: XMP and IPTC keywords within the photos, and XMP sidecars beside them."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import IptcImagePlugin

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats import sidecars, xmp
from annotator.formats.builder import Builder, clean_tag
from annotator.formats.exporting import Export
from annotator.formats.format import Format, Writer
from annotator.formats.text import check_size
from annotator.images import undecoded
from annotator.utils import limits
from annotator.utils.progress import track

_IPTC_KEYWORDS, _IPTC_CHARACTER_SET, _IPTC_UTF8 = (2, 25), (1, 90), b"\x1b%G"
_IPTC_KEYWORD_BYTES = 64


def read(path: Path, into: Builder) -> None:
    for pair in track(sidecars.pairs(path, ".xmp", into), "Reading keywords"):
        found, file = [], path
        try:
            for file in pair.sidecars:
                found.append(xmp.read_keywords(_packet(file), file))
            if pair.image and all(keywords.exported is None for keywords in found):
                found.append(_embedded(pair.image, into.options.encoding, into.note))
        except (InputError, OSError) as error:
            sidecars.read_failed(pair, file, error, into)
            continue
        tags = [tag for keywords in found for tag in keywords.tags]
        into.add(pair.name, tags, pair.split, pair.location)
        if any(len(levels) > 1 for keywords in found for levels in keywords.paths):
            into.note("Each level of a hierarchical keyword is a tag.")


def keywords_within(image: Path | None) -> list[xmp.Levels]:
    with suppress(InputError):
        return _embedded(image, None, lambda _: None).paths if image else []
    return []


def _packet(sidecar: Path) -> bytes:
    check_size(sidecar, limits.SIDECAR_BYTES)
    return sidecar.read_bytes()


def _embedded(file: Path, encoding: str | None, note: Callable[[str], None]) -> xmp.Keywords:
    iptc: dict[Any, Any] = {}
    with undecoded(file) as image:
        packet = image.info.get("xmp") or b""
        with suppress(Exception):  # a damaged IPTC block spoils neither the XMP nor the pixels
            iptc = IptcImagePlugin.getiptcinfo(image) or {}
    found = xmp.Keywords([], None)
    try:
        if packet := packet.encode() if isinstance(packet, str) else bytes(packet):
            found = xmp.read_keywords(packet, "its XMP")
    except InputError:
        note("Ignored damaged XMP data within some photos.")
    keywords = iptc.get(_IPTC_KEYWORDS) or []
    # Programs mirror XMP keywords in IPTC, which cuts them short.
    mirrored = {tag.encode()[:_IPTC_KEYWORD_BYTES] for tag in found.tags}
    is_declared = iptc.get(_IPTC_CHARACTER_SET) == _IPTC_UTF8
    for raw in [keywords] if isinstance(keywords, bytes) else keywords:
        if (raw := (raw or b"").rstrip(b"\0")) and raw not in mirrored:
            tag = raw.decode("utf-8" if is_declared else encoding or "cp1252", "replace")
            if not (is_declared or encoding or raw.isascii() or tag in found.tags):
                note("IPTC keywords that name no encoding were read as cp1252; see --encoding.")
            found.paths.append((tag,))
    return found


def write(collection: Collection, out: Path) -> Export:
    """Update the sidecars that exist; name a new one `photo.jpg.xmp`."""
    places = sidecars.places(collection, out)
    shared = sidecars.shared_stems(places)
    vocabulary = {tag.lower() for tag in collection.tags}
    files, targets = [], []
    for row, place in enumerate(track(places, "Writing sidecars")):
        tags, photo = collection.tags_of(row), collection.files[row]
        existing = _existing(place)[: 1 if place in shared else 2]
        long = sidecars.spellings(place, ".xmp")[0]
        own = [long] if place in shared else existing or [long]
        targets.append(own[0])
        within = keywords_within(photo)
        if place.is_file() and not (tags or existing or within):
            continue
        for target in own:
            # A copy made elsewhere starts from the photo's own sidecar, with its rating and edits.
            earlier = [target] if target.is_file() else existing or _existing(photo)
            base = earlier[0] if earlier else None
            was_read = collection.format == "photos" and base in _existing(photo)
            keep = _keeper(tags, None if was_read else vocabulary)
            packet = _packet(base) if base else None
            files.append((target, xmp.with_keywords(packet, base, tags, keep, within)))
    return [*files, sidecars.manifest(collection, out, ".xmp", targets)]


def _existing(photo: Path | None) -> list[Path]:
    spellings = sidecars.spellings(photo, ".xmp") if photo else ()
    found = (next(filter(Path.is_file, (one, one.with_suffix(".XMP"))), None) for one in spellings)
    return list(dict.fromkeys(filter(None, found)))


def _keeper(tags: list[str], vocabulary: set[str] | None) -> Callable[[str], str | None]:
    """An earlier keyword goes only if the collection knows of it and the image lacks it.

    With no `vocabulary`, the collection was read from this very sidecar and knows of all of them.
    """
    spelling = {tag.lower(): tag for tag in tags}

    def keep(keyword: str) -> str | None:
        key = clean_tag(keyword).lower()
        is_unknown = vocabulary is not None and key not in vocabulary
        return spelling.get(key, keyword if is_unknown else None)

    return keep


FORMAT = Format(
    "photos",
    "Keywords in photos or their XMP sidecars.",
    read,
    writers=(
        Writer("xmp", write, "", "A folder of XMP sidecars for Lightroom, digiKam and Immich."),
    ),
)
