"""Files that come in through a page or leave through one."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.registry import WRITERS, format_of
from annotator.images import find_images
from annotator.review.log import ReviewLog
from annotator.storage.cache import digest
from annotator.utils.resources import DEMO, absolute
from annotator.writeback.exporting import ExportOptions, changes_to_write


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Lasts as long as the server."""
    return tempfile.TemporaryDirectory(prefix="annotator-")


def keep_uploads(uploads: Iterable[tuple[str, bytes]]) -> dict[Path, str]:
    """Each upload as a file, with the name that it came under."""
    names = {}
    for name, content in uploads:
        file = Path(_scratch().name) / digest(name, content)
        try:
            if not file.exists():
                file.write_bytes(content)
        except OSError as error:
            file.unlink(missing_ok=True)
            raise InputError(f"{name} could not be kept: {error.strerror}.") from error
        names[file] = name
    return names


def folder_images(typed: str) -> dict[Path, str]:
    """The images in a folder and below it, each with its path from there."""
    folder = Path(typed_path(typed))
    files = find_images([folder])
    if not files:
        raise InputError(f"{folder} holds no images.")
    return {
        file: file.relative_to(folder).as_posix() if file != folder else file.name for file in files
    }


def typed_path(typed: str) -> str:
    """An absolute path from one typed or pasted, perhaps with the quotes of "Copy as path"."""
    path = typed.strip()
    is_quoted = len(path) > 1 and path[0] == path[-1] == "'"
    return str(absolute(path[1:-1] if is_quoted else path.strip('"')))


def exported_text(log: ReviewLog, format: str, options: ExportOptions) -> str:
    """A one-file export to download. It names images as the source does, wherever it is put."""
    changes, write = changes_to_write(log, options, is_marked=True), WRITERS[format].write
    assert write
    with log.exporting(changes.new_tag_lists()):
        return write(replace(changes.result, files=(None,) * len(changes.result)), Path())


def suggested_path(collection: Collection, format: str) -> Path:
    """A path beside the source to export to. Photo managers want sidecars by the photos."""
    source, writer = collection.source, WRITERS.get(format)
    if writer and writer.sidecar == format_of(collection).sidecar == ".xmp":
        return source
    folder = Path.cwd() if source == DEMO else source.parent
    return folder / f"{source.stem}-corrected{writer.suffix if writer else ''}"
