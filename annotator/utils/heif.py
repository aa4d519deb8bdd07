"""The boxes of a HEIC or AVIF file, and the small copies of its picture that cameras put there."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO


def boxes(stream: BinaryIO, at: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The kind of each ISO media box, and where its content starts and ends."""
    while at < end:
        stream.seek(at)
        length, kind = struct.unpack(">I4s", stream.read(8))
        if length < 8:  # It runs to the end, or is of a size that only the media data reaches.
            length = int.from_bytes(stream.read(8)) if length == 1 else end - at
        yield kind, at + 8, at + length
        at += max(length, 8)


def meta_boxes(stream: BinaryIO, size: int) -> dict[bytes, list[int]]:
    """Where the content of each box that describes the file's items starts and ends."""
    start, end = {kind: span for kind, *span in boxes(stream, 0, size)}[b"meta"]
    return {kind: span for kind, *span in boxes(stream, start + 4, end)}


def previews(content: bytes) -> Iterator[BinaryIO]:
    """For each thumbnail of the main picture, a copy of the file in which it is the main one.

    The decoder's wrapper gives no other way to them. A file that has none may raise any error.
    """
    stream = io.BytesIO(content)
    meta = meta_boxes(stream, len(content))
    (primary, primary_end), (start, end) = meta[b"pitm"], meta[b"iref"]
    main = content[primary + 4 : primary_end]
    for kind, at, stop in boxes(stream, start + 4, end):
        if kind == b"thmb" and content[at + len(main) + 2 : stop] == main:
            copy = bytearray(content)
            copy[primary + 4 : primary_end] = content[at : at + len(main)]
            copy[at - 4 : at] = b"free"
            yield io.BytesIO(copy)
