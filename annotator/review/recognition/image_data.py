"""A digest of a picture's image data, which stays the same when its metadata is rewritten.

Nothing is decoded, as that is slow and its result varies with the decoder's version.
"""

import hashlib
import io
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

from annotator.errors import InputError
from annotator.images import undecoded
from annotator.storage.chunks import content_key
from annotator.utils import heif
from annotator.utils.camera_raw import first_directory, is_raw

# Stored digests depend on all that follows, so it cannot change.
_SAMPLED_BYTES = 2**15
Span = tuple[int, int]  # offset and length


def image_digest(file: Path) -> str | None:
    """Of the data's length, start, middle and end; None if there is no file to read."""
    try:
        if not file.is_file():
            return None
        with file.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            spans = _image_spans(stream, size, is_raw(file.name)) or [(0, size)]
            total = sum(length for _, length in spans)
            digest = hashlib.blake2b(str(total).encode(), digest_size=12)
            last = max(total - _SAMPLED_BYTES, 0)
            for start in sorted({0, last // 2, last}):
                digest.update(b"".join(_sample(stream, spans, start)))
    except (OSError, ValueError):
        return None
    return digest.hexdigest() if size else None


def picture_key(file: Path) -> str | None:
    """A digest of all that decides how the picture looks, but not of its keywords.

    Where the two cannot be told apart, it is of the whole file. None if that cannot be read.
    """
    if is_raw(file.name):
        return content_key(file)
    with suppress(InputError), undecoded(file) as image, file.open("rb") as stream:
        # Not the PNG plugin's method, which would decode the picture to look behind it.
        turn = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        looks = [image.info.get(one) for one in ("icc_profile", "transparency")]
        digest = hashlib.sha256(ascii([image.size, image.mode, turn, looks]).encode())
        size = stream.seek(0, os.SEEK_END)
        if spans := _image_spans(stream, size, False):
            for offset, length in spans:
                digest.update(_read(stream, offset, min(length, size)))
            return digest.hexdigest()[:32]
    return content_key(file)


def _read(stream: BinaryIO, offset: int, length: int) -> bytes:
    stream.seek(offset)
    return stream.read(length)


def _sample(stream: BinaryIO, spans: list[Span], start: int) -> Iterator[bytes]:
    for offset, length in spans:
        first, last = max(start, 0), min(start + _SAMPLED_BYTES, length)
        if first < last:
            yield _read(stream, offset + first, last - first)
        start -= length


def _image_spans(stream: BinaryIO, size: int, is_raw: bool) -> list[Span]:
    """Empty for a format that holds no keywords, or for a damaged file."""
    start = _read(stream, 0, 12)
    try:
        if start.startswith(b"\xff\xd8"):
            return list(_jpeg(stream, size))
        if start.startswith(b"\x89PNG"):
            return list(_png(stream, size))
        if start.startswith(b"RIFF"):
            return list(_webp(stream, size))
        if start.startswith((b"II", b"MM")):
            return _strips(first_directory(stream)) if is_raw else _tiff(stream)
        if start[4:8] == b"ftyp":
            return list(_heif(stream, size))
    except (struct.error, InputError, LookupError, TypeError):
        pass
    return []


def _jpeg(stream: BinaryIO, size: int) -> Iterator[Span]:
    at = 2
    while True:
        marker, length = struct.unpack(">xBH", _read(stream, at, 4))
        if marker == 0xDA:  # The scan, which runs to the end.
            yield at, size - at
            return
        if marker == 0xDB:  # Quantisation tables
            yield at, length + 2
        at += 1 if marker == 0xFF else length + 2


def _png(stream: BinaryIO, size: int) -> Iterator[Span]:
    at, kind = 8, b""
    while at < size and kind != b"IEND":
        length, kind = struct.unpack(">I4s", _read(stream, at, 8))
        if kind in (b"IHDR", b"PLTE", b"IDAT"):
            yield at + 8, length
        at += length + 12


def _webp(stream: BinaryIO, size: int) -> Iterator[Span]:
    at = 12
    while at < size:
        kind, length = struct.unpack("<4sI", _read(stream, at, 8))
        if kind in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF"):
            yield at + 8, length
        at += 8 + length + length % 2


def _tiff(stream: BinaryIO) -> list[Span]:
    with undecoded(stream) as image:
        return _strips(image.getexif())


def _strips(fields: Image.Exif) -> list[Span]:
    strips_or_tiles = (273, 279) if 273 in fields else (324, 325)
    offsets, lengths = (fields[one] for one in strips_or_tiles)
    if isinstance(offsets, int):
        return [(offsets, lengths)]
    return list(zip(offsets, lengths, strict=True))


def _heif(stream: BinaryIO, size: int) -> Iterator[Span]:
    """HEIC and AVIF keep metadata among the image data; a table says which item is where."""
    boxes = heif.meta_boxes(stream, size)
    start, end = boxes[b"iinf"]
    metadata = set()
    for _, at, _ in heif.boxes(stream, start + (8 if _read(stream, start, 1)[0] else 6), end):
        layout = ">4xH2x4s" if _read(stream, at, 1)[0] == 2 else ">4xI2x4s"
        item, kind = struct.unpack_from(layout, _read(stream, at, 14))
        if kind in (b"Exif", b"mime"):
            metadata.add(item)
    start, end = boxes[b"iloc"]
    table = io.BytesIO(_read(stream, start, min(end, size) - start))

    def number(width: int) -> int:
        if len(content := table.read(width)) < width:
            raise IndexError("the table is cut short")
        return int.from_bytes(content)

    version = number(4) >> 24
    (offset_width, length_width), (base_width, index_width) = (divmod(number(1), 16) for _ in "ab")
    for _ in range(number(4 if version == 2 else 2)):
        item = number(4 if version == 2 else 2)
        is_in_file = not (version and number(2) & 15)
        number(2)
        base = number(base_width)
        for _ in range(number(2)):
            number(index_width if version else 0)
            span = base + number(offset_width), number(length_width)
            if is_in_file and item not in metadata:
                yield span
