"""The templates, and what keeps their output small and the user's text inert."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from annotator.collection import Collection
from annotator.storage.thumbnails import data_url
from annotator.wording import counted

# With the number of cards that a page has, these two keep it under 10 MB.
_PICTURE_BYTES = 7_000_000
_LONGEST_TEXT = 400
_SIDE = 192


class Thumbnails:
    """A collection's pictures as data URLs, until the page has its fill of them."""

    def __init__(self, collection: Collection) -> None:
        self.collection, self._bytes_left = collection, _PICTURE_BYTES

    def __call__(self, image: str, side: int = _SIDE) -> Markup | None:
        row = self.collection.row_of.get(image)
        url = None if row is None else data_url(self.collection.files[row], side)
        if url is None or len(url) > self._bytes_left:
            return None
        self._bytes_left -= len(url)
        return Markup(url)


def _shortened(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup) and len(value) > _LONGEST_TEXT:
        return f"{value[:_LONGEST_TEXT]}…"
    return value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shortened,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "number": "{:,}".format}
    return environment


def render(template: str, collection: Collection, **values: Any) -> str:
    page = _environment().get_template(template)
    text = page.render(collection=collection, thumbnail=Thumbnails(collection), **values)
    # The path of a source may hold bytes that are no text.
    return text.encode(errors="backslashreplace").decode()
