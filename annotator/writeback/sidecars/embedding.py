"""Writing keywords into the photos themselves, for programs that read no sidecar beside a JPEG.

exiftool only ever sees a numbered copy, which replaces the photo once it has been checked.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from PIL import ImageFile

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.photos import (
    exiftool,
    photo_keywords,
    photo_metadata,
    sidecars,
    xmp,
    xmp_editing,
)
from annotator.formats.photos.hierarchy import Levels, levels_of
from annotator.images import undecoded
from annotator.storage.home import cache_folder
from annotator.tags import TagEdit, tag_key, tag_keys
from annotator.utils import atomic, leftovers
from annotator.utils.camera_raw import is_raw
from annotator.utils.progress import say, track
from annotator.utils.resources import DEMO
from annotator.wording import counted, option
from annotator.writeback.changes import Changes
from annotator.writeback.outcome import say_guesses_withheld, tally
from annotator.writeback.protected import package_of
from annotator.writeback.sidecars import keyword_plan
from annotator.writeback.sidecars.keyword_plan import Holder, Plan, Vocabulary
from annotator.writeback.sidecars.slots import source_files

_WITH_IPTC = {"JPEG": ".jpg", "MPO": ".jpg", "TIFF": ".tif"}
_SUFFIXES = _WITH_IPTC | {"PNG": ".png", "WEBP": ".webp", "HEIF": ".heic", "AVIF": ".avif"}
_XMP_TAGS = [
    f"XMP-{field.prefix}:{'KeywordInfo' if field.prefix == 'mwg-kw' else field.name}"
    for field in (*xmp.FIELDS, *xmp_editing.MIRRORS, xmp.MACHINE)
]
_BATCH_BYTES = 2**29  # of copies in the temporary folder at a time
_FAILURES_NAMED = 20


class _Change(NamedTuple):
    """What is to change within one photo, whose file had this `stamp` when that was decided."""

    photo: Path
    stamp: tuple[int, int, int]
    edit: TagEdit
    paths: list[Levels]
    machine: set[str]


class _Copy(NamedTuple):
    file: Path
    command: list[str]
    picture: bytes
    tags: set[str]


def is_available() -> bool:
    """Whether exiftool is installed."""
    return exiftool.program() is not None


def embed_keywords(changes: Changes) -> str:
    """Write the tags into the photos whose own keywords differ, and say what that changed.

    A photo that is read-only, damaged or of another kind is only reported. If writing one fails,
    the others are still written, and an InputError follows.
    """
    collection, finder = changes.result, sidecars.Finder(".xmp")
    _check_embeddable(collection)
    review, encoding = Vocabulary(changes), keyword_plan.photo_options(collection).encoding
    waiting, passed, failed, raw = {}, dict[str, str](), dict[str, str](), 0
    try:
        holders = _holders(collection, finder)
        photos = {one.photo.parent: one.photo for one in holders if one.photo}.values()
        atomic.tidy_beside(one for one in photos if not _reason_to_leave(one, collection))
        leftovers.tidy([Path(tempfile.gettempdir())])
        stamps = [_stamp(holder.photo) for holder in holders]
        as_read = {file: atomic.fingerprint(file) for one in holders for file in one.sidecars}
        rows = list(
            zip(
                collection.images,
                holders,
                stamps,
                keyword_plan.plans(changes, holders),
                strict=True,
            )
        )
        for image, (photo, own, _), stamp, plan in rows:
            edit, paths = _within(review, image, plan)
            is_due = (
                bool(edit)
                or plan.machine & tag_keys(levels_of(paths)) != plan.before.embedded_machine
            )
            if is_due and (reason := _reason_to_leave(photo, collection)):
                passed[image] = reason
            elif photo and any(is_raw(one.name) for one in (photo, photo.resolve())):
                raw += bool(edit) and not own
            elif is_due and photo and stamp:
                waiting[image] = _Change(
                    photo, stamp, edit, paths, plan.machine & tag_keys(levels_of(paths))
                )
            elif edit:
                passed[image] = "the file is missing"
        with atomic.unwinding_when_terminated():
            _write(waiting, encoding, passed, failed)
        for image, holder, _, plan in rows:
            is_own = not _reason_to_leave(holder.photo, collection)
            if is_own and holder.sidecars and image not in passed and image not in failed:
                files = _sidecars_after(holder, plan, image in changes.reviewed, finder, encoding)
                atomic.write_all(files, as_read)
    except OSError as error:
        raise atomic.cannot_write(Path(error.filename or collection.source), error) from error
    written = {image: waiting[image].edit for image in waiting.keys() - {*passed, *failed}}
    xmp_editing.warn_of_separators(sorted(tag for one in written.values() for tag in one.added))
    if changes.withholds_guesses:
        say_guesses_withheld(changes)
    if raw:
        say(
            f"Camera raw files are never changed. For the keywords of {raw:,} of them, "
            "export sidecars into the photos' folder with --format xmp."
        )
    if passed:
        say(_not_written(passed))
    if failed:
        done = counted(len(written), "photo")
        raise InputError(f"{_not_written(failed)} Wrote {done}; run it again to complete the rest.")
    return f"Wrote keywords into {counted(len(written), 'photo')}: {tally(changes, written)}."


def _reason_to_leave(photo: Path | None, collection: Collection) -> str:
    """Why a photo may not be the user's own to change; "" if it is."""
    if photo in collection.origin.guessed_files:
        return (
            "it was only found by its name, outside the folder; name its own with "
            f"{option('images')}"
        )
    return "it belongs to another program's library" if photo and package_of(photo) else ""


def _check_embeddable(collection: Collection) -> None:
    if collection.source == DEMO:
        raise InputError("The demo's pictures are part of Annotator, and are left as they are.")
    cache = cache_folder().absolute()
    if any(file and file.is_relative_to(cache) for file in collection.files):
        raise InputError("Keywords cannot be written into pictures that a Parquet file holds.")
    if not is_available():
        raise InputError(
            "Writing keywords into photos needs exiftool. Install it with 'apt install "
            "libimage-exiftool-perl' or 'brew install exiftool', or from https://exiftool.org."
        )


def _not_written(reasons: dict[str, str]) -> str:
    named = [f"{image} ({why})" for image, why in sorted(reasons.items())]
    shown = "; ".join(named[:_FAILURES_NAMED]) + "; and more" * (len(named) > _FAILURES_NAMED)
    return f"Could not write keywords into {counted(len(named), 'photo')}: {shown}."


def _holders(collection: Collection, finder: sidecars.Finder) -> list[Holder]:
    origins = source_files(collection, ".xmp")
    holders = []
    for name, file in zip(collection.images, collection.files, strict=True):
        if (origin := origins.get(sidecars.name_key(name))) and origin.image:
            holders.append(Holder(origin.image, origin.sidecars, True))
        else:
            holders.append(Holder(file, finder.beside(file) if file else [], False))
    return holders


def _stamp(photo: Path | None) -> tuple[int, int, int] | None:
    if not (photo and photo.is_file()):
        return None
    status = photo.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _within(review: Vocabulary, image: str, plan: Plan) -> tuple[TagEdit, list[Levels]]:
    """The edit of the photo's own keywords, and the paths that it should then hold."""
    tags, own = review.changes.keywords_of(image), levels_of(plan.before.embedded)
    final = levels_of(plan.paths)
    # What a sidecar of version 1 hides may never have been removed, and nothing else holds it.
    doubtful = {key for key in plan.before.overridden if not review.is_known(image, key)}
    removed = tag_keys(own) - tag_keys(final) - doubtful
    added = [tag for tag in tags if tag_key(tag) in tag_keys(final) - tag_keys(own)]
    renamed = {key: tag for key, tag in plan.edit.renamed.items() if key in tag_keys(own)}
    for tag in set(tags).intersection(final).difference(own):
        if any(tag_key(one) == tag_key(tag) and one not in final for one in own):
            renamed[tag_key(tag)] = tag
    paths = [path for path in plan.paths if tag_keys(path) & tag_keys([*tags, *own])]
    paths += [(tag,) for tag in own if tag_key(tag) in doubtful]
    return TagEdit(added, removed, renamed), paths


def _write(
    changes: dict[str, _Change],
    encoding: str | None,
    passed: dict[str, str],
    failed: dict[str, str],
) -> None:
    """Write the photos in batches. Those that are `passed` over or `failed` get their reason."""
    waiting = iter(track(list(enumerate(changes.items())), "Writing photos"))
    for first in waiting:
        with leftovers.scratch_folder() as folder:
            copies, size = {}, 0
            for number, (image, change) in chain([first], waiting):
                try:
                    copies[image] = _copy(change, folder / str(number), encoding)
                except InputError as error:
                    passed[image] = _reason(error)
                except OSError as error:
                    failed[image] = _reason(error)
                if (size := size + change.stamp[0]) >= _BATCH_BYTES:
                    break
            errors = (
                exiftool.run([one.command for one in copies.values()], folder) if copies else []
            )
            for (image, copy), failure in zip(copies.items(), errors, strict=True):
                try:
                    if failure:
                        raise InputError(failure)
                    _replace(changes[image], copy, encoding)
                except InputError as error:
                    failed[image] = _reason(error)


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
        metadata.packet,
        "its XMP",
        change.edit,
        change.paths,
        xmp.ExportRecord(machine=xmp.digests(change.machine)),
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


def _windows_keywords(old: str, edit: TagEdit) -> list[str]:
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


def _paths_in(photo: Path, encoding: str | None) -> list[Levels]:
    return found.paths if (found := photo_keywords.in_photo(photo, encoding)) else []


def _replace(change: _Change, copy: _Copy, encoding: str | None) -> None:
    with undecoded(copy.file) as image:
        if exiftool.picture_digest(image) != copy.picture:
            raise InputError("exiftool would have changed the picture")
    if tag_keys(levels_of(_paths_in(copy.file, encoding))) != copy.tags:
        raise InputError("exiftool did not store the keywords as given")
    with atomic.replacing(change.photo) as temporary:
        shutil.copyfile(copy.file, temporary)
        # A scan's only date is its file's, and file managers keep their tags in its attributes.
        shutil.copystat(change.photo, temporary)
        with temporary.open("rb+") as stream:
            os.fsync(stream.fileno())
        if _stamp(change.photo) != change.stamp:
            raise InputError("another program changed it meanwhile")


def _sidecars_after(
    holder: Holder, plan: Plan, is_reviewed: bool, finder: sidecars.Finder, encoding: str | None
) -> Iterator[tuple[Path, bytes]]:
    """The sidecars with the same edit, and with their record of the photo's keywords renewed."""
    photo, existing, _ = holder
    if photo is None:
        return
    try:
        embedded = _paths_in(photo, encoding)
    except InputError:
        return
    found, seen = list(map(photo_keywords.in_sidecar, existing)), xmp.digests(levels_of(embedded))
    records = [one.record for one in found if not one.is_version_1]
    is_stale = any((one.written or one.embedded) and one.embedded != seen for one in records)
    # After a run that ended between a photo and its sidecar, the photo alone has the new tags.
    is_behind = is_reviewed and any(
        tag_keys(levels_of(plan.paths)) - tag_keys(one.tags) for one in found
    )
    for target in (
        finder.targets(photo, existing) if plan.changes_something or is_stale or is_behind else ()
    ):
        yield target, plan.sidecar(target if target in existing else existing[0], embedded)
