"""The collection, features and method, chosen once for every page."""

import os

import streamlit as st

from annotator.errors import InputError
from annotator.models import DEFAULT_METHOD, METHODS
from annotator.pipeline.user_methods.registry import short_name
from annotator.ui import user_methods
from annotator.ui.session import sources, state
from annotator.ui.session.shared import SharedCollection, Specs, open_shared
from annotator.ui.widgets import controls
from annotator.ui.widgets.waiting import wait


def choose(*, look_for_changes: bool) -> tuple[SharedCollection, Specs, str]:
    """Draw the choice of collection, features and method.

    The URL names all three, so that a bookmark never shows other results than it did.
    """
    first, original = sources.launch_arguments(os.environ.get("ANNOTATOR_APP"))
    asked = state.current().collection or first.source
    if (source := asked) not in (known := sources.known_collections(first, asked)):
        source = sources.by_short_name(asked) or asked
        known = sources.known_collections(first, source)
    names = sources.short_names(known)
    with st.sidebar:
        if source not in known:
            chosen = st.selectbox("Collection", known, None, names.__getitem__)
            if chosen:
                state.change(collection=chosen)
                st.rerun()
            raise InputError(
                f"The collection “{asked}” was not found among those opened here. Choose one in "
                "the sidebar, or go to Open a collection."
            )
        if source != asked:
            state.settle(collection=source)
        controls.select(
            "Collection", list(known), "collection", source, format_func=names.__getitem__
        )
    entry = known[source]
    shared = wait(open_shared(source, entry.options, original=original, look=look_for_changes))
    choices = sources.feature_choices(shared.source.collection, entry.features)
    with st.sidebar:
        features = controls.select(
            "Features",
            list(choices),
            "features",
            help="The numbers that stand for each picture. siglip2 and dinov2 are pretrained "
            "networks; classic is the papers' colour, texture and shape descriptors. Those that "
            "did not come with the collection are computed once, which can take minutes.",
        )
        last_source, last_features = st.session_state.get("features shown", ("", ""))
        if last_source == source and last_features != features:
            sources.remember_features(entry, shared.source.collection, choices[features])
        st.session_state["features shown"] = source, features
        own, named = user_methods.users_methods(shared), user_methods.named_methods()
        methods = [*user_methods.builtin_methods(), *own]
        method = controls.select(
            "Method",
            methods,
            "method",
            next((name for name in named if name in methods), DEFAULT_METHOD),
            format_func=short_name,
            help="\n".join(f"- **{name}**: {method.summary}" for name, method in METHODS.items()),
        )
        if method in own:
            st.caption(f"Shown on Predictions and Compare. Other pages use **{DEFAULT_METHOD}**.")
    state.settle(collection=source, features=features, method=method)
    return shared, choices[features], DEFAULT_METHOD if method in own else method
