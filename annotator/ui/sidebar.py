"""The collection, features and method, chosen once for every page."""

import os

import streamlit as st

from annotator.models import DEFAULT_METHOD, METHODS
from annotator.ui.session import sources
from annotator.ui.session.shared import SharedCollection, Specs, open_shared
from annotator.ui.waiting import wait


def forget_filters() -> None:
    """They name the tags and features of the collection that is being left."""
    for name in ("features", "tag", "tags", "pair", "other", "benchmark", "page", "skipped"):
        st.session_state.pop(name, None)


def choose_collection() -> tuple[SharedCollection, Specs]:
    first, original = sources.launched(os.environ.get("ANNOTATOR_APP"))
    known = sources.known_collections(first)
    source = st.sidebar.selectbox(
        "Collection",
        known,
        format_func=sources.short_names(known).__getitem__,
        key="collection",
        bind="query-params",
        on_change=forget_filters,
    )
    shared = wait(open_shared(source, known[source].options, original=original))
    choices = sources.feature_choices(shared.source.collection, known[source].features)
    features = st.sidebar.selectbox(
        "Features",
        choices,
        key="features",
        bind="query-params",
        help="The numbers that stand for each picture. dinov2 and siglip are pretrained networks; "
        "classic is the papers' colour, texture and shape descriptors. Those that did not come "
        "with the collection are computed once, which can take minutes.",
    )
    return shared, choices[features]


def choose_method() -> str:
    return st.sidebar.selectbox(
        "Method",
        METHODS,
        index=list(METHODS).index(DEFAULT_METHOD),
        key="method",
        bind="query-params",
        help="\n".join(f"- **{name}**: {method.summary}" for name, method in METHODS.items()),
    )
