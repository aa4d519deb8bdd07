"""What surrounds every page: the sidebar, the status, the Image view and error messages."""

import uuid

import streamlit as st
from streamlit.navigation.page import Page

from annotator.errors import InputError
from annotator.ui import editing, image_view, sidebar
from annotator.ui.gallery import ASSETS, asset
from annotator.ui.session.shared import OPENING
from annotator.ui.text import plain
from annotator.ui.view import View


def run(page: Page) -> None:
    st.logo(str(ASSETS / "logo.svg"), size="large")
    st.html(f"<style>{asset('page.css')}</style>")
    if st.session_state.get("visited") != page.url_path:
        st.session_state.update(visited=page.url_path, visit=uuid.uuid4())
    view = None
    try:
        # One container for all of it, so that the page's own elements never change places.
        with st.container(key="frame", gap=None):
            script = asset("deep_link.js") if page.url_path else ""
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
            shared, specs = sidebar.choose_collection()
            method = sidebar.choose_method()
            editing.handle_events(shared)
            view = st.session_state["view"] = View(
                shared, specs, method, shared.now, shared.trained
            )
            editing.status(view)
            image_view.show_if_asked(view)
        page.run()
    except InputError as error:
        st.error(plain(error), icon=":material/error:")
        jobs = view.shared.jobs if view else OPENING
        if jobs.has_failures:
            st.button("Try again", on_click=jobs.forget_failures)
        if view is None and page.url_path == "open":
            page.run()
