"""Findings about images, each a box of cards with one-key actions; drawn by assets/triage.js."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotator.ui.widgets import events
from annotator.ui.widgets.gallery import Card, paginate, serialise_cards


class Choice(NamedTuple):
    """An action on a finding. `name` is the event's, and `outcome` is shown until it is saved."""

    name: str
    key: str
    label: str
    outcome: str


@dataclass
class Finding:
    """`cards` may show only the first of `images`. The user can choose among them.

    `offers` has the choices that apply, each with what it would do for each chosen card. `extras`
    go back with the event, likewise by card.
    """

    images: Sequence[str]
    cards: Sequence[Card]
    title: str = ""
    warning: str = ""
    status: str = ""
    offers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    extras: Sequence[Mapping[str, Any]] = ()


def triage(
    items: Sequence[Any],
    make_findings: Callable[[Sequence[Any]], list[Finding]],
    choices: Sequence[Choice],
    *,
    size: int,
    view: Hashable,
) -> None:
    """A page of `items`. A new `view` takes the keyboard back to the first."""

    def draw(shown: Sequence[Any], page: int, pages: int) -> None:
        findings = make_findings(shown)
        cards, urls = serialise_cards([card for one in findings for card in one.cards], "triage")
        drawn = iter(cards)
        data = {
            "findings": [
                vars(one) | {"cards": [next(drawn) for _ in one.cards]} for one in findings
            ],
            "choices": [choice._asdict() for choice in choices],
        }
        layout = {"urls": urls, "view": repr(view), "page": page, "pages": pages, "opens": True}
        events.mount("triage", "triage", data | layout, on_lacking_change=lambda: None)

    paginate(items, size, draw)
