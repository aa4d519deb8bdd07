"""A copy of FiftyOne's labels.json for classification."""

from typing import Any

from annotator.formats.reading.cells import as_text
from annotator.formats.reading.text import TextFile
from annotator.formats.tables import literals
from annotator.tags import TagEdit
from annotator.utils.progress import say
from annotator.writeback.copy.layout import Layout


class FiftyOneLabels(Layout):
    """Classes keep their numbers, and new tags join the end of `classes`."""

    def plan(self) -> None:
        source, changes, tree = self.source, self.changes, self.tree
        tree.include_pictures(source)
        for part in source.origin.parts:
            file = TextFile(part.path, self.options.encoding)
            self._edit(document := literals.value_of(file.text), part.folder)
            if changes.edits:
                _give_one_form(document["labels"])
            text = literals.rewritten(
                file.text, document, literals.Style.of_json(file.text, file.codec)
            )
            tree.put(tree.places[part.path], file.encode(text))
        for image in changes.dropped:
            if (picture := source.files[source.row_of[image]]) in tree.places:
                tree.move(tree.places[picture], [])

    def _edit(self, document: dict[str, Any], folder: str) -> None:
        old = [as_text(one) for one in document.get("classes") or ()]
        classes = self.changes.renamed(old)
        classes += [
            tag
            for tag in self.changes.new_tags
            if old and self.source.tag_key(tag) not in self.source.tag_keys(classes)
        ]
        if classes != old:
            document["classes"] = classes
        for name, labels in list(document["labels"].items()):
            image = f"{folder}/{name}" if f"{folder}/{name}" in self.source.row_of else name
            if image in self.changes.dropped:
                del document["labels"][name]
            elif image in self.changes.edits:
                document["labels"][name] = _retagged(
                    labels, self.changes.edits[image], old, classes
                )


def _retagged(labels: Any, edit: TagEdit, old: list[str], classes: list[str]) -> Any:
    """An image's edited labels. One stays one, and several become a list. Attributes stay."""
    entries = labels if isinstance(labels, list) else [] if labels is None else [labels]
    targets = [one.get("label") if isinstance(one, dict) else one for one in entries]
    names = [old[one] if old and isinstance(one, int) else as_text(one) for one in targets]
    edit, keys = edit.in_list(names), list(map(edit.tag_key, classes))
    is_numbered = classes and not any(isinstance(one, str) for one in targets)
    blank: Any = {} if any(isinstance(one, dict) for one in entries) else None
    new = []
    for entry, tag in (
        *zip(entries, map(edit.new_name, names), strict=True),
        *((blank, tag) for tag in edit.added),
    ):
        if tag:
            target = keys.index(edit.tag_key(tag)) if is_numbered else tag
            new.append(entry | {"label": target} if isinstance(entry, dict) else target)
    return new if isinstance(labels, list) or len(new) > 1 else next(iter(new), None)


def _give_one_form(labels: dict[str, Any]) -> None:
    """FiftyOne loads single labels or lists of them, but no mixture."""
    single = [name for name, one in labels.items() if not (one is None or isinstance(one, list))]
    if single and any(isinstance(one, list) for one in labels.values()):
        labels.update({name: [labels[name]] for name in single})
        say("Every image's labels are now a list, since some images have several.")
