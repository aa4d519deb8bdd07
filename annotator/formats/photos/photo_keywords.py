"""The keywords of one photo: those within it, those of its sidecars, and which of them count."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from annotator.errors import InputError
from annotator.formats.photos import bookkeeping, photo_metadata, xmp
from annotator.formats.photos.hierarchy import Levels, levels_of
from annotator.formats.reading.cells import separator_named, split_text
from annotator.formats.reading.text import check_size
from annotator.images import undecoded
from annotator.tags import tag_key, tag_keys
from annotator.utils import camera_raw, limits
from annotator.wording import option

IPTC_KEYWORDS, _IPTC_CHARACTER_SET, _IPTC_UTF8 = (2, 25), (1, 90), b"\x1b%G"
_IPTC_KEYWORD_BYTES = 64

Note = Callable[[str], None]


def ignore(_: str) -> None:
    """A `Note` for when nobody is told."""


class Merged(NamedTuple):
    """A photo's keywords and its sidecars', taken together.

    `gone` are the keys that stand in the photo or a sidecar, but were removed in the other.
    `overridden` are those of the photo that a sidecar of version 1 hides, removed or not.
    `machine` are those of machine tags, and `embedded_machine` those that the photo marks itself.
    `joined` were cut into several keywords.
    """

    paths: list[Levels]
    gone: set[str]
    overridden: set[str]
    embedded: list[Levels]
    added: frozenset[str]
    machine: set[str]
    people: frozenset[str]
    joined: set[str]
    embedded_machine: set[str]

    @property
    def tags(self) -> list[str]:
        return levels_of(self.paths)


def packet_of(sidecar: Path) -> bytes:
    check_size(sidecar, limits.SIDECAR_BYTES)
    return sidecar.read_bytes()


def in_sidecar(sidecar: Path) -> xmp.Keywords:
    return xmp.read_keywords(packet_of(sidecar), sidecar)


def is_utf8(iptc: photo_metadata.Iptc) -> bool:
    return iptc.get(_IPTC_CHARACTER_SET) == [_IPTC_UTF8]


def cut_for_iptc(tag: str) -> str:
    return tag.encode()[:_IPTC_KEYWORD_BYTES].decode(errors="ignore")


def in_photo(file: Path, encoding: str | None, note: Note = ignore) -> xmp.Keywords | None:
    """The keywords within a photo; None if it has no XMP, IPTC or Windows block."""
    if camera_raw.is_raw(file.name):
        metadata = photo_metadata.Metadata(camera_raw.xmp_packet(file), {}, "")
        return in_metadata(metadata, encoding, note)[0]
    with undecoded(file) as image:
        return in_metadata(photo_metadata.read(image), encoding, note)[0]


def in_metadata(
    metadata: photo_metadata.Metadata, encoding: str | None, note: Note = ignore
) -> tuple[xmp.Keywords | None, list[str]]:
    """As `in_photo`, with the bookkeeping keywords of the IPTC block, which that leaves out."""
    packet, iptc, windows = metadata
    found = xmp.Keywords([])
    try:
        found = xmp.read_keywords(packet, "its XMP") if packet else found
    except InputError:
        note("Ignored damaged XMP data within some photos.")
        packet = b""
    tags = found.tags
    # Programs mirror XMP keywords in IPTC, which cuts them short, at times within a character,
    # or puts ? for the letters that its encoding lacks.
    mirrored = {tag.encode()[:_IPTC_KEYWORD_BYTES] for tag in tags}
    mirrored |= {cut_for_iptc(tag).encode() for tag in tags}
    mirrored |= {cut_for_iptc(tag).encode().ljust(_IPTC_KEYWORD_BYTES, b"?") for tag in tags}
    mirrored |= {
        tag.encode(codec, "replace") for tag in tags for codec in ("cp1252", "latin-1", "ascii")
    }
    in_iptc = []
    for raw in iptc.get(IPTC_KEYWORDS, ()):
        if (raw := raw.rstrip(b"\0")) and raw not in mirrored:
            # The Metadata Working Group's rule: undeclared text that is valid UTF-8 is UTF-8.
            is_unicode = is_utf8(iptc) or raw.decode(errors="ignore").encode() == raw
            tag = raw.decode("utf-8" if is_unicode else encoding or "cp1252", "replace")
            if not (is_unicode or encoding):
                note(
                    "IPTC keywords that name no encoding were read as cp1252; see "
                    f"{option('encoding')}."
                )
            in_iptc.append(tag)
    # Windows mirrors them too: a hierarchy as `Animals/Cat`, and `a;b` as two.
    known = {piece for key in tag_keys([*tags, *in_iptc]) for piece in (key, *_pieces(key))}
    in_windows = [one.strip() for one in windows.split(";") if not _pieces(one) <= known]
    hidden = found.hidden | bookkeeping.hidden_keys([*in_iptc, *in_windows], found.paths)
    if hidden:
        note(bookkeeping.NOTE)
    flat = [(tag,) for tag in (*in_iptc, *in_windows) if tag_key(tag) not in hidden]
    keywords = found._replace(paths=found.paths + flat) if packet or iptc or windows else None
    return keywords, [tag for tag in in_iptc if tag_key(tag) in hidden]


def _pieces(text: str) -> set[str]:
    return tag_keys(re.split(r"[;/|]", text)) - {""}


def merge(
    sidecars: Sequence[xmp.Keywords],
    photo: xmp.Keywords | None,
    separator: str | None,
    note: Note = ignore,
) -> Merged:
    """The keywords of both, less what has been removed from either since the last export.

    With the name of a `separator`, flat keywords are cut at it.
    """
    embedded, holders = photo.paths if photo else None, [*sidecars, *filter(None, [photo])]
    paths = [path for one in sidecars for path in one.paths]
    if any(one.hidden for one in sidecars):
        note(bookkeeping.NOTE)
    within, listed = tag_keys(levels_of(embedded or [])), tag_keys(levels_of(paths))
    seen = frozenset().union(*(one.record.embedded for one in sidecars))
    gone: set[str] = set().union(*(one.withdrawn for one in sidecars))
    if gone:
        note("A keyword that was taken out of one field of an exported sidecar counts as removed.")
    # A photo that was stripped of all metadata says nothing about its keywords.
    if embedded is not None and seen:
        written = seen & frozenset().union(*(one.record.written for one in sidecars))
        if deleted := {key for key in listed - within if xmp.digest(key) in written}:
            note("A keyword that was taken out of a photo after an export counts as removed.")
            gone |= deleted
    settled = {key for key in within if seen and xmp.digest(key) in seen}
    overridden = set()
    if any(one.is_version_1 for one in sidecars):
        settled, overridden = within, within - listed
        if overridden:
            note(
                "Sidecars that an earlier Annotator wrote hide some keywords within the photos, "
                "as they cannot tell a removed keyword from a later one. To bring one back, add it "
                "to the sidecar or in a review."
            )
    elif sidecars and all(one.has_only_tags_list for one in sidecars):
        settled = within
        if within - listed:
            note(
                "Sidecars with only a TagsList, as Immich writes them, hide the other keywords "
                "within their photos."
            )
    elif within - listed - settled and any(
        one.paths and not one.record.written for one in sidecars
    ):
        note("Some photos hold keywords that their sidecars lack. The keywords of both were read.")
    gone |= settled - listed
    paths += [path for path in embedded or () if not tag_keys(path) <= settled]
    if gone:
        paths = [tuple(level for level in path if tag_key(level) not in gone) for path in paths]
    paths = [path for path in dict.fromkeys(paths) if path and all(map(tag_key, path))]
    added = frozenset().union(*(one.record.added for one in sidecars))
    pieces = {path: _cut(path, separator) for path in paths}
    joined = tag_keys(path[0] for path in paths if pieces[path] != [path])
    paths = list(dict.fromkeys(one for path in paths for one in pieces[path]))
    # An exported sidecar has the last word on the keywords that it was written with.
    exported = frozenset().union(*(one.record.written for one in sidecars))
    marks = frozenset().union(*(one.record.machine for one in sidecars))
    marks |= photo.record.machine - exported if photo else frozenset()
    machine = tag_keys(tag for tag in levels_of(paths) if marks and xmp.digest(tag) in marks)
    own = {
        key
        for key in within
        if photo and photo.record.machine and xmp.digest(key) in photo.record.machine
    }
    people = frozenset().union(*(one.people for one in holders))
    return Merged(paths, gone, overridden, embedded or [], added, machine, people, joined, own)


def _cut(path: Levels, separator: str | None) -> list[Levels]:
    if separator is None or len(path) > 1:
        return [path]
    return [
        (one.strip(),) for one in split_text(path[0], separator_named(separator)) if one.strip()
    ]
