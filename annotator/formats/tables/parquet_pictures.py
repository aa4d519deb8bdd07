"""Pictures stored within a Parquet file, unpacked into the cache to be files like others."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.images import undecoded
from annotator.utils import limits
from annotator.utils.atomic import replacing
from annotator.utils.progress import track

_BATCH_BYTES, _BATCH_ROWS = 2**24, 4096
_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg", "JPEG2000": "jp2"}

# For each row, the name and size of its picture's file. The name is a digest of the content.
Listing = list[tuple[str, int] | None]


def batches(file: Any, columns: list[str] | None = None, size: int = _BATCH_BYTES) -> Iterator[Any]:
    """The rows, about `size` bytes at a time however large the row groups are."""
    for at in range(file.metadata.num_row_groups):
        group = file.metadata.row_group(at)
        rows = max(size * group.num_rows // max(group.total_byte_size, 1), 1)
        # Repeated values take little room in the file, and much once they are read.
        yield from file.iter_batches(min(rows, _BATCH_ROWS), [at], columns, use_threads=False)


def _contents(file: Any, column: str) -> Iterator[bytes | None]:
    import pyarrow as pa

    is_struct = pa.types.is_struct(file.schema_arrow.field(column).type)
    for batch in batches(file, [f"{column}.bytes" if is_struct else column]):
        for value in batch.column(0).flatten()[0] if is_struct else batch.column(0):
            yield value.as_py()


def _suffix(content: bytes) -> str:
    with suppress(InputError), undecoded(io.BytesIO(content)) as image:
        return _SUFFIXES.get(str(image.format), str(image.format).lower())
    return ""


def holds_pictures(file: Any, column: str) -> bool:
    """Whether a column of bytes starts with a picture."""
    return bool(_suffix(next(filter(None, _contents(file, column)), b"")))


def listing(file: Any, path: Path, column: str, folder: Path | None = None) -> Listing:
    """Go through the pictures, and write those that `folder` lacks."""
    sizes = _sizes(folder) if folder else {}
    found: Listing = []
    contents = _contents(file, column)
    for content in track(contents, f"Reading the pictures in {path.name}", file.metadata.num_rows):
        if not content:
            found.append(None)
            continue
        limits.check(len(content), limits.IMAGE_BYTES, "bytes", f"{path}, row {len(found) + 1}")
        name = f"{hashlib.sha256(content).hexdigest()[:32]}.{_suffix(content) or 'jpg'}"
        if folder and sizes.get(name) != len(content):
            with replacing(folder / name) as temporary:
                temporary.write_bytes(content)
            sizes[name] = len(content)
        found.append((name, len(content)))
    return found


def unpacked(file: Any, path: Path, column: str) -> tuple[Listing, Path]:
    """The pictures and their folder. What the cache has lost is unpacked again."""
    from annotator.storage.cache import Cache, digest
    from annotator.storage.chunks import file_stamp

    cache, key = Cache(), digest("pictures", file_stamp(path), column)
    folder = cache.pictures(key, path.stat().st_size)
    found, sizes = cache.get(key), _sizes(folder)
    if found is None or any(sizes.get(name) != size for name, size in filter(None, found)):
        try:
            cache.put(key, found := listing(file, path, column, folder))
        except InputError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            raise InputError(
                f"Cannot unpack the pictures of {path} into {cache.folder}: "
                f"{error.__cause__.strerror}. Free some space, or set ANNOTATOR_HOME to a folder "
                "that can be written."
            ) from error
    return found, folder


def _sizes(folder: Path) -> dict[str, int]:
    with suppress(OSError):
        return {entry.name: entry.stat().st_size for entry in os.scandir(folder)}
    return {}
