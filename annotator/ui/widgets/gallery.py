"""Pages of image cards, drawn by assets/gallery.js."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import streamlit as st

from annotator.review.renames import TagId
from annotator.ui.widgets import controls, events, pictures

PAGE_SIZE = 24
_MOST_CHIPS = 30
_MAIN_SIDE, _EVIDENCE_SIDE = 256, 112


class Thumbnail(NamedTuple):
    image: str
    file: Path | None


class Proposal(NamedTuple):
    """A change of tags that a card asks about.

    Accepting makes the tag `present` on the card's image; rejecting confirms the opposite. In a
    swap, the tag `swap` gets the other answer.
    """

    tag: TagId
    present: bool
    swap: TagId | None = None


class Tick(NamedTuple):
    """A box on a card. With a `tag`, unticking rules that out, and ticking undoes that `action`."""

    is_ticked: bool
    is_fixed: bool = False
    label: str = ""
    name: str = ""
    tag: TagId | None = None
    action: str = ""


class Outline(NamedTuple):
    """Where `label` seems to be: left, top, right and bottom, as shares of the picture."""

    label: str
    box: Sequence[float]


class Follows(NamedTuple):
    """The slider that a gallery follows.

    The slider of this label stands at `value`. The `subject` names its previews.
    """

    slider: str
    value: int
    subject: str


@dataclass
class Card:
    """One image in a gallery.

    `rows` maps a heading to chips, each a tag and its kind: focus, machine, correct, extra or
    missed.
    """

    picture: Thumbnail
    title: str = ""
    score: str = ""
    rows: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    bars: Mapping[str, float] = field(default_factory=dict)
    note: str = ""
    evidence: Sequence[Thumbnail] = ()
    proposal: Proposal | None = None
    status: str = ""
    ticks: Sequence[Tick] = ()
    outline: Outline | None = None


def _chips(kinds: Mapping[str, str]) -> list[dict[str, str]]:
    chips = [{"text": tag, "kind": kind} for tag, kind in kinds.items()]
    if len(chips) > _MOST_CHIPS:
        chips[_MOST_CHIPS:] = [{"text": f"and {len(chips) - _MOST_CHIPS} more", "kind": ""}]
    return chips


def _pictures_needed(cards: Sequence[Card]) -> set[pictures.Wanted]:
    wanted = {(card.picture.file, _MAIN_SIDE) for card in cards}
    return wanted | {(one.file, _EVIDENCE_SIDE) for card in cards for one in card.evidence}


def prefetch(cards: Iterable[Card]) -> None:
    pictures.prefetch(_pictures_needed(list(cards)))


def _as_json(cards: Sequence[Card], ids: Mapping[pictures.Wanted, str | None]) -> list[Any]:
    def picture(one: Thumbnail, side: int) -> dict[str, str | None]:
        return {"image": one.image, "picture": ids[one.file, side]}

    return [
        picture(card.picture, _MAIN_SIDE)
        | {
            "title": card.title,
            "score": card.score,
            "rows": [{"label": label, "chips": _chips(row)} for label, row in card.rows.items()],
            "bars": [{"label": label, "value": float(bar)} for label, bar in card.bars.items()],
            "note": card.note,
            "evidence": [picture(one, _EVIDENCE_SIDE) for one in card.evidence],
            "proposal": card.proposal and card.proposal._asdict(),
            "status": card.status,
            "outline": card.outline,
            "ticks": [one._asdict() for one in card.ticks],
        }
        for card in cards
    ]


def serialise_cards(cards: Sequence[Card], key: str) -> tuple[list[Any], dict[str, str]]:
    """The cards for the component of this key, and the pictures that its tab does not have."""
    ids, urls = pictures.deliver(_pictures_needed(cards), events.reported_value(key, "lacking"))
    return _as_json(cards, ids), urls


def gallery(
    cards: Iterable[Card],
    key: str,
    *,
    width: int = 190,
    opens: bool = True,
    page: int = 1,
    pages: int = 1,
    view: Hashable = None,
    follows: Follows | None = None,
) -> None:
    """Cards at least `width` pixels wide; with `opens`, a click opens the Image view.

    A new `view` takes the keyboard, even with the same cards.
    """
    layout = {"width": width, "opens": opens, "page": page, "pages": pages}
    drawn, urls = serialise_cards(list(cards), key)
    data: dict[str, Any] = {"cards": drawn, "urls": urls, "view": repr(view)}
    data["follows"] = follows and follows._asdict()
    events.mount("gallery", key, data | layout, on_lacking_change=lambda: None)


def paged_gallery(
    items: Sequence[Any] | np.ndarray,
    make_card: Callable[[Any], Card],
    *,
    view: Hashable,
    size: int = PAGE_SIZE,
    goes_on: bool = False,
    **options: Any,
) -> int:
    """A page of `items`, of which only those shown become cards.

    Returns how many items there are up to the end of this page. A list that `goes_on` is the
    start of a queue.
    """

    def draw(shown: Sequence[Any], page: int, pages: int) -> None:
        gallery(map(make_card, shown), "paged", page=page, pages=pages, view=view, **options)

    return paginate(items, size, draw, goes_on=goes_on)


def paginate(
    items: Sequence[Any] | np.ndarray,
    size: int,
    draw: Callable[[Any, int, int], None],
    *,
    goes_on: bool = False,
) -> int:
    """Draw the pagination, and have `draw(shown, page, pages)` fill the place above it."""
    pages = max(-(-len(items) // size), 1)
    above = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        page = controls.pagination(pages)
        shown = items[(page - 1) * size : page * size]
        first = (page - 1) * size + 1
        whole = "the queue" if goes_on else f"{len(items):,}"
        st.caption(f"{first:,}–{first + len(shown) - 1:,} of {whole}")
    with above:
        draw(shown, page, pages)
    return first + len(shown) - 1
