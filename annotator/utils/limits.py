"""How much input is accepted. Each limit is checked before the memory it guards is taken."""

from annotator.errors import InputError

PIXELS = 250_000_000
IMAGE_BYTES = 2**30
TAG_FILE_BYTES = 2**31
DOCUMENT_BYTES = 2**30  # JSON, which is parsed whole
SIDECAR_BYTES = 2**26  # XML and per-image text files
VECTOR_FILE_BYTES = 2**33
LINE_CHARACTERS = 2**24
ROWS = 10_000_000
TAGS = 100_000
TAG_CHARACTERS = 1_000
FEATURE_VALUES = 2**30
NESTING = 100


def check(amount: int, limit: int, unit: str, place: object) -> None:
    if amount > limit:
        raise InputError(f"{place}: past the limit of {limit:,} {unit}.")
