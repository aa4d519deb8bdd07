"""TagProp's vector files: no header, and each row is its length followed by its values."""

from pathlib import Path

import numpy as np

from annotator.errors import InputError
from annotator.formats.reading.text import check_size
from annotator.utils import limits

# The types of the length and of the values, which are equally wide.
_TYPES = {
    **dict.fromkeys((".hvec", ".hvecs"), ("<u2", "<u2")),
    **dict.fromkeys((".hvec32", ".hvecs32"), ("<u4", "<u4")),
    **dict.fromkeys((".fvec", ".fvecs"), ("<u4", "<f4")),
}
SUFFIXES = tuple(_TYPES)


def vector_shape(path: Path) -> tuple[int, int]:
    """Rows and columns, from the first length and the file's size alone."""
    if path.suffix.lower() not in _TYPES:
        raise InputError(f"{path}: a vector file ends in one of {', '.join(SUFFIXES)}.")
    check_size(path, limits.VECTOR_FILE_BYTES)
    width = np.dtype(_TYPES[path.suffix.lower()][0]).itemsize
    with path.open("rb") as stream:
        columns = int.from_bytes(stream.read(width), "little")
    if columns == 0:
        raise InputError(f"{path}: the file is empty, or its first row has the length 0.")
    rows, left_over = divmod(path.stat().st_size, (columns + 1) * width)
    if left_over:
        raise InputError(
            f"{path}: the file ends within row {rows + 1:,}, which should have {columns:,} values. "
            "It is cut off, or its length field is wrong; fetch it again."
        )
    return rows, columns


def read_vectors(path: Path) -> np.ndarray:
    """One row a vector, in the file's own number type."""
    try:
        rows, columns = vector_shape(path)
        length_type, value_type = _TYPES[path.suffix.lower()]
        table = np.fromfile(path, length_type).reshape(rows, columns + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(wrong := np.flatnonzero(table[:, 0] != columns)):
        raise InputError(
            f"{path}: row {wrong[0] + 1:,} gives its length as {table[wrong[0], 0]:,}, "
            f"but the first has {columns:,} values. The file is damaged; fetch it again."
        )
    return table[:, 1:].view(value_type)
