"""A gallery's first page at each position of a slider, which the browser shows as it is dragged."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from annotator.storage.cache import digest
from annotator.ui.session import state
from annotator.ui.view import View
from annotator.ui.widgets import events
from annotator.ui.widgets.gallery import Card, Follows, serialise_cards

_KEY = "previews"


def follow_slider(view: View, slider: str, value: int, subject: Hashable) -> Follows:
    """Name the previews that a slider needs.

    `subject` is all that the cards depend on, beside the slider and the `view`.
    """
    parts = (
        events.tab().session,
        view.specs,
        view.trained.revision,
        view.now.revision,
        repr(subject),
    )
    return Follows(slider, value, digest(*parts))


def offer(follows: Follows, values: Sequence[int], cards_at: Callable[[int], list[Card]]) -> None:
    """Send the previews once the browser asks for them; see assets/previews.js."""
    data: dict[str, Any] = {"slider": follows.slider, "subject": follows.subject, "urls": {}}
    if events.reported_value(_KEY, "asked") == follows.subject:
        pages = state.remember(
            _KEY, follows.subject, lambda: {one: cards_at(one) for one in values}
        )
        cards, data["urls"] = serialise_cards(
            [card for page in pages.values() for card in page], _KEY
        )
        drawn = iter(cards)
        data["pages"] = {one: [next(drawn) for _ in page] for one, page in pages.items()}
    events.mount("previews", _KEY, data, on_asked_change=lambda: None)
