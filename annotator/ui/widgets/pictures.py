"""Thumbnails on their way to the browser. It keeps them, so each is sent to a tab once."""

from collections.abc import Iterable
from pathlib import Path
from threading import Thread
from typing import Any

import streamlit as st

from annotator.storage.chunks import file_stamp
from annotator.storage.thumbnails import data_url
from annotator.utils.parallel import plain_threads

Wanted = tuple[Path | None, int]  # a file, and the longest side to show it at
_MOST_REMEMBERED = 2000  # Fewer than the browser keeps; see assets/cards.js.


def deliver(
    wanted: Iterable[Wanted], lacking: Any
) -> tuple[dict[Wanted, str | None], dict[str, str]]:
    """The id of each picture that can be shown, and by id the data URLs that the tab does not have.

    A run may be cut short before they arrive. The tab then sends a new value of `lacking`.
    """
    sent: set[str] = st.session_state.setdefault("sent pictures", set())
    reports: set[Any] = st.session_state.setdefault("reports of lacking pictures", {None})
    if lacking not in reports or len(sent) > _MOST_REMEMBERED:
        reports.add(lacking)
        sent.clear()
    ids = {(file, side): _id(file, side) for file, side in wanted}
    new = [one for one, id in ids.items() if id and id not in sent]
    urls = {}
    for one, url in zip(new, _urls(new), strict=True):
        if url:
            urls[str(ids[one])] = url
        else:
            ids[one] = None
    sent.update(urls)
    return ids, urls


def prefetch(wanted: Iterable[Wanted]) -> None:
    """Make thumbnails that will be shown soon, in the background."""
    Thread(target=_urls, args=[list(wanted)], name="annotator job", daemon=True).start()


def _id(file: Path | None, side: int) -> str | None:
    stamp = file_stamp(file) if file else None
    return stamp and f"{stamp} {side}"


def _urls(wanted: list[Wanted]) -> list[str | None]:
    return list(plain_threads(lambda one: data_url(*one), wanted))
