"""Writing keywords into the photos themselves, for programs that read no sidecar beside a JPEG.

exiftool only ever sees a numbered copy, which replaces the photo once it has been checked.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import ImageFile

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats import exiftool, keyword_plan, xmp_editing
from annotator.formats.keyword_plan import Holder, Plan
from annotator.formats.photos import photo_keywords, photo_metadata, sidecars, xmp
from annotator.formats.photos.hierarchy import Levels, levels_of
from annotator.formats.tag_edits import Comparison, Edit
from annotator.images import undecoded
from annotator.tags import tag_key, tag_keys
from annotator.utils import atomic
from annotator.utils.camera_raw import is_raw
from annotator.utils.progress import say, track
from annotator.wording import counted

_WITH_IPTC = {"JPEG": ".jpg", "MPO": ".jpg", "TIFF": ".tif"}
_SUFFIXES = _WITH_IPTC | {"PNG": ".png", "WEBP": ".webp", "HEIF": ".heic", "AVIF": ".avif"}
_XMP_TAGS = [
    f"XMP-{field.prefix}:{'KeywordInfo' if field.prefix == 'mwg-kw' else field.name}"
    for field in (*xmp.FIELDS, *xmp_editing.MIRRORS)
]
_BATCH_BYTES = 2**29  # of copies in the temporary folder at a time
_FAILURES_NAMED = 20


class _Change(NamedTuple):
    """What is to change within one photo, whose file had this `stamp` when that was decided."""

    photo: Path
    stamp: tuple[int, int]
    edit: Edit
    paths: list[Levels]


class _Copy(NamedTuple):
    file: Path
    command: list[str]
    picture: bytes
    tags: set[str]


def is_available() -> bool:
    """Whether exiftool is installed."""
    return exiftool.program() is not None


def embed_keywords(collection: Collection) -> int:
    """Write the tags into the photos whose own keywords differ, and return how many changed.

    A photo that cannot be written stays as it was, and is reported through `progress.say`.
    """
    if not is_available():
        raise InputError(
            "Writing keywords into photos needs exiftool. Install it with 'apt install "
            "libimage-exiftool-perl' or 'brew install exiftool', or from https://exiftool.org."
        )
    finder, comparison = sidecars.Finder(".xmp"), Comparison(collection)
    encoding = keyword_plan.photo_encoding(collection)
    try:
        holders = _holders(collection, finder)
        stamps = [_stamp(holder.photo) for holder in holders]
        plans = keyword_plan.plans(comparison, holders)
        changes, failures, unwritten = {}, {}, 0
        for row, (holder, stamp, plan) in enumerate(zip(holders, stamps, plans, strict=True)):
            edit, paths = _within(comparison, row, plan)
            if holder.photo and any(
                is_raw(one.name) for one in (holder.photo, holder.photo.resolve())
            ):
                unwritten += bool(edit) and not holder.sidecars
            elif edit and holder.photo and stamp:
                changes[row] = _Change(holder.photo, stamp, edit, paths)
            elif edit:
                failures[row] = "the file is missing"
        for row, failure in track(_write(changes, encoding), "Writing photos", len(changes)):
            if failure:
                failures[row] = failure
        for row, (holder, plan) in enumerate(zip(holders, plans, strict=True)):
            if holder.photo and holder.sidecars and row not in failures:
                _update_sidecars(holder.photo, holder.sidecars, plan, finder, encoding)
    except OSError as error:
        raise InputError(f"Cannot write keywords: {error.filename}: {error.strerror}.") from error
    written = [change for row, change in changes.items() if row not in failures]
    xmp_editing.warn_of_separators(tag for change in written for tag in change.edit.added)
    if unwritten:
        say(
            f"Camera raw files are never changed. For the keywords of {unwritten:,} of them, "
            "export sidecars into the photos' folder with --format xmp."
        )
    if failures:
        named = [f"{collection.images[row]} ({why})" for row, why in sorted(failures.items())]
        more = "; and more" if len(named) > _FAILURES_NAMED else ""
        shown = "; ".join(named[:_FAILURES_NAMED]) + more
        say(f"Could not write keywords into {counted(len(named), 'photo')}: {shown}.")
    return len(written)


def _holders(collection: Collection, finder: sidecars.Finder) -> list[Holder]:
    origins = sidecars.source_pairs(collection, ".xmp")
    holders = []
    for name, file in zip(collection.images, collection.files, strict=True):
        if (origin := origins.get(sidecars.name_key(name))) and origin.image:
            holders.append(Holder(origin.image, origin.sidecars, True))
        else:
            holders.append(Holder(file, finder.beside(file) if file else [], False))
    return holders


def _stamp(photo: Path | None) -> tuple[int, int] | None:
    if not (photo and photo.is_file()):
        return None
    status = photo.stat()
    return status.st_size, status.st_mtime_ns


def _within(comparison: Comparison, row: int, plan: Plan) -> tuple[Edit, list[Levels]]:
    """The edit of the photo's own keywords, and the paths that it should then hold."""
    tags, own = comparison.collection.tags_of(row), levels_of(plan.before.embedded)
    final = levels_of(plan.paths)
    # What a sidecar of version 1 hides may never have been removed, and nothing else holds it.
    doubtful = {key for key in plan.before.overridden if not comparison.is_known(row, key)}
    removed = tag_keys(own) - tag_keys(final) - doubtful
    added = [tag for tag in tags if tag_key(tag) in tag_keys(final) - tag_keys(own)]
    renamed = {key: tag for key, tag in plan.edit.renamed.items() if key in tag_keys(own)}
    for tag in set(tags).intersection(final).difference(own):
        if any(tag_key(one) == tag_key(tag) and one not in final for one in own):
            renamed[tag_key(tag)] = tag
    paths = [path for path in plan.paths if tag_keys(path) & tag_keys([*tags, *own])]
    paths += [(tag,) for tag in own if tag_key(tag) in doubtful]
    return Edit(added, removed, renamed), paths


def _write(changes: dict[int, _Change], encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each row once it is done, with the reason if its photo was not written."""
    waiting = list(reversed(changes))
    while waiting:
        with tempfile.TemporaryDirectory(prefix="annotator-") as folder:
            copies, size = {}, 0
            while waiting and size < _BATCH_BYTES:
                row = waiting.pop()
                try:
                    copies[row] = _copy(changes[row], Path(folder, str(row)), encoding)
                    size += changes[row].stamp[0]
                except (InputError, OSError) as error:
                    yield row, _reason(error)
            commands = [copy.command for copy in copies.values()]
            errors = exiftool.run(commands, Path(folder)) if commands else []
            for (row, copy), failure in zip(copies.items(), errors, strict=True):
                try:
                    if not failure:
                        _replace(changes[row], copy, encoding)
                except (InputError, OSError) as error:
                    failure = _reason(error)
                yield row, failure


def _reason(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error).rstrip(".")


def _copy(change: _Change, stem: Path, encoding: str | None) -> _Copy:
    if not os.access(change.photo, os.W_OK) or not change.photo.stat().st_mode & 0o222:
        raise InputError("the file is read-only")
    with undecoded(change.photo) as image:
        if (kind := image.format or "") not in _SUFFIXES:
            raise InputError(f"keywords are not written into {kind} files")
        if kind == "PNG":
            image.load()  # its XMP may follow the pixels
        if _has_unread_keywords(image):
            raise InputError("its XMP is stored in a form that cannot be updated")
        metadata = photo_metadata.read(image)
        others = _windows_keywords(metadata.windows, change.edit)
        if kind in _WITH_IPTC:
            others += _iptc_keywords(metadata, change, encoding)
        picture = exiftool.picture_digest(image)
    packet = xmp_editing.with_keywords(
        metadata.packet, "its XMP", change.edit, change.paths, xmp.ExportRecord()
    )
    source, file = stem.with_suffix(".xmp"), stem.with_suffix(_SUFFIXES[kind])
    source.write_bytes(packet)
    shutil.copyfile(change.photo, file)
    command = [f"-{tag}=" for tag in _XMP_TAGS]
    command += ["-tagsFromFile", source.name, *(f"-{tag}" for tag in _XMP_TAGS), *others, file.name]
    return _Copy(file, command, picture, tag_keys(xmp.read_keywords(packet, "its XMP").tags))


def _has_unread_keywords(image: ImageFile.ImageFile) -> bool:
    """ImageMagick's PNG profiles and a JPEG's extended XMP, which writing would overwrite."""
    segments = (data for _, data in getattr(image, "applist", ()))
    extended = (one for one in segments if one.startswith(b"http://ns.adobe.com/xmp/extension/"))
    return "Raw profile type xmp" in image.info or any(
        f":{field.name}>".encode() in one for one in extended for field in xmp.FIELDS
    )


def _windows_keywords(old: str, edit: Edit) -> list[str]:
    new = xmp_editing.edited_text(old, edit)
    return [] if new == old else [exiftool.assignment("EXIF:XPKeywords", new)]


def _iptc_keywords(
    metadata: photo_metadata.Metadata, change: _Change, encoding: str | None
) -> list[str]:
    iptc, (_, bookkeeping) = metadata.iptc, photo_keywords.in_metadata(metadata, encoding)
    tags = list({tag_key(tag): tag for tag in (*bookkeeping, *levels_of(change.paths))}.values())
    command = ["-IPTCDigest-=old", "-IPTCDigest=new"]
    # Declaring UTF-8 would garble a caption in an older encoding. XMP holds what IPTC then cannot.
    others = (key for key in iptc if key[0] == 2 and key != photo_keywords.IPTC_KEYWORDS)
    if photo_keywords.is_utf8(iptc) or all(one.isascii() for key in others for one in iptc[key]):
        command += ["-IPTC:CodedCharacterSet=UTF8"] if tags else []
        tags = list(map(photo_keywords.cut_for_iptc, tags))
    else:
        codec = "ascii" if encoding else "cp1252"
        tags = [tag for tag in tags if tag.encode(codec, "replace").decode(codec) == tag]
        tags = [tag for tag in tags if photo_keywords.cut_for_iptc(tag) == tag]
    return command + [exiftool.assignment("IPTC:Keywords", tag) for tag in tags or [""]]


def _replace(change: _Change, copy: _Copy, encoding: str | None) -> None:
    with undecoded(copy.file) as image:
        if exiftool.picture_digest(image) != copy.picture:
            raise InputError("exiftool would have changed the picture")
    if tag_keys(levels_of(photo_keywords.in_photo(copy.file, encoding) or [])) != copy.tags:
        raise InputError("exiftool did not store the keywords as given")
    with atomic.replacing(change.photo) as temporary:
        shutil.copyfile(copy.file, temporary)
        with temporary.open("rb+") as stream:
            os.fsync(stream.fileno())
        if _stamp(change.photo) != change.stamp:
            raise InputError("another program changed it meanwhile")


def _update_sidecars(
    photo: Path, existing: list[Path], plan: Plan, finder: sidecars.Finder, encoding: str | None
) -> None:
    """They get the same edit, and their record of the photo's keywords is renewed."""
    try:
        embedded = photo_keywords.in_photo(photo, encoding) or []
    except InputError:
        return
    seen = xmp.digests(levels_of(embedded))
    records = [
        one.record for one in map(photo_keywords.in_sidecar, existing) if not one.is_version_1
    ]
    is_stale = any((one.written or one.embedded) and one.embedded != seen for one in records)
    if plan.edit or is_stale:
        atomic.write_all(
            (target, plan.sidecar(target if target in existing else existing[0], embedded))
            for target in finder.targets(photo, existing)
        )
