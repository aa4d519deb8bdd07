"""When two spellings are one tag, and in which order tags are listed."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from annotator.wording import encodable

_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\0\u200b\ufeff")


def clean_tag(tag: str) -> str:
    """A tag as it is shown: in one Unicode form, with no invisible or surrounding space."""
    return unicodedata.normalize("NFC", encodable(tag).translate(_INVISIBLE)).strip()


@lru_cache(maxsize=2**16)
def tag_key(tag: str) -> str:
    """The identity of a tag: spellings with the same key are one tag.

    Sidecars store digests of these keys, so the rule cannot change.
    """
    return clean_tag(tag).lower()


def tag_keys(tags: Iterable[str] | None) -> set[str]:
    return set(map(tag_key, tags or ()))


def alphabetical(tag: str) -> tuple[str, str]:
    """The sort key of a vocabulary. Columns of stored models and scores follow it."""
    return tag.casefold(), tag
