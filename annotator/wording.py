"""Pieces that messages to the user share."""

from collections.abc import Iterable
from itertools import islice


def listing(names: Iterable[object], most: int = 5) -> str:
    """A few names, quoted, for a message."""
    shown = [f"'{str(name)[:60]}'" for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def encodable(text: str) -> str:
    """Spell out a file name's stray bytes, which could be neither shown nor stored."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
