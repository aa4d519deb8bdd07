import streamlit as st

from annotator import formats
from annotator.errors import InputError
from annotator.formats.files import OutputExistsError
from annotator.formats.text import counted
from annotator.review.edits import differences
from annotator.ui import widgets
from annotator.ui.editing import refusals_shown
from annotator.ui.session import transfer
from annotator.ui.text import plain
from annotator.ui.view import current

view = current()
collection, stem = view.now.collection, view.now.collection.source.stem


def import_review() -> None:
    if upload := st.session_state["review file"]:
        with refusals_shown():
            added = view.shared.log.import_text(upload.getvalue(), upload.name)
            st.toast(f"Imported {counted(added, 'new step')}.", icon=":material/check:")


def save(format: str) -> None:
    with widgets.toolbar():
        path = st.text_input(
            "Or save it on this computer", str(transfer.suggested_path(collection, format))
        )
        overwrite = st.checkbox("Overwrite")
        is_asked = st.button("Save", disabled=not path.strip())
    if is_asked:
        try:
            formats.write_collection(
                collection, format, transfer.typed_path(path), overwrite=overwrite
            )
        except OutputExistsError as error:
            st.error(plain(f"{error.conflict} Tick Overwrite to replace what is there."))
        except InputError as error:
            st.error(plain(error))
        else:
            st.success(
                plain(f"Saved {counted(len(collection), 'image')} to {transfer.typed_path(path)}")
            )


widgets.heading("Export", "Take the result away. The files you opened stay as they are.")
with st.card("The corrected collection"):
    with widgets.toolbar():
        format = st.selectbox(
            "Format", formats.WRITERS, key="format", bind="query-params", width=180
        )
        if formats.WRITERS[format].suffix:
            st.download_button(
                "Download the collection",
                lambda: transfer.collection_bytes(collection, format),
                transfer.suggested_path(collection, format).name,
                on_click="ignore",
                type="primary",
                icon=":material/download:",
            )
        st.caption(formats.WRITERS[format].help)
    save(format)

changes = differences(view.shared.source.collection, collection)
left, right = st.columns([3, 2])
with left.card("The list of changes"):
    if changes.empty:
        st.info("No tag differs from the file yet.")
        st.page_link("pages/fix/review.py", label="Review tags")
    else:
        with widgets.toolbar():
            for change in ("added", "removed"):
                st.metric(f"Tags {change}", f"{(changes['change'] == change).sum():,}")
            widgets.download("Download the changes", changes, f"{stem}-changes.csv")
        widgets.table(changes[["change", "tag", "image"]].head(1000), height=260)
with right.card("The decisions, for a colleague"):
    st.caption("Every step, rejections included, so that nobody is asked the same thing twice.")
    st.download_button(
        "Download the decisions",
        lambda: view.shared.log.export_text(),
        f"{stem}-decisions.json",
        "application/json",
        on_click="ignore",
        icon=":material/download:",
        disabled=not view.now.steps,
    )
    st.file_uploader("Import decisions", "json", key="review file", on_change=import_review)
