"""A copy of FiftyOne's labels.json for classification."""

import json
from typing import Any

from annotator.formats.in_place import found_in
from annotator.formats.patching import literals
from annotator.formats.patching.edits import Retagging, UnwritableError, edits_between
from annotator.formats.patching.tag_file import TagFile
from annotator.formats.reading.cells import as_text
from annotator.formats.reading.locate import image_key
from annotator.formats.source_copy.layout import Layout
from annotator.tags import tag_key


class FiftyOneLabels(Layout):
    """New tags join the end of `classes`, so that the old ones keep their numbers."""

    def plan(self) -> None:
        read, tree = self.read, self.tree
        tree.include_pictures(read)
        self._edits = edits = edits_between(read, self.wanted)
        for part in found_in(read).parts:
            file = TagFile(part.path, self.options.encoding)
            if '"bounding_box"' in file.text:
                raise UnwritableError("its tags label boxes, so they cannot be written back")
            if edits.tags or edits.dropped:
                tree.put(tree.places[part.path], file.encode(self._text(file, part.folder)))
        for image, name in enumerate(read.images):
            if image not in edits.dropped:
                tags = edits.tags.get(image, read.tags_of(image))
                self.expected[image_key(name)] = tags, edits.splits.get(image, "")
            elif (picture := read.files[image]) in tree.places:
                tree.move(tree.places[picture], [])

    def _text(self, file: TagFile, folder: str) -> str:
        edits, members, gap = self._edits, literals.members(file.text), literals.gap_in(file.text)
        classes = [as_text(one) for one in json.loads(members.get("classes", "null")) or ()]
        known, values = set(map(tag_key, classes)), {}
        if classes and (added := [one for one in self.wanted.tags if tag_key(one) not in known]):
            more = [literals.quoted(tag, ascii=file.wants_escapes) for tag in added]
            old = literals.elements(members["classes"])
            values["classes"] = literals.with_elements(members["classes"], old, more, gap)
            classes += added
        new: list[str | None] = []
        for member in literals.elements(members["labels"]):
            [(name, labels)] = json.loads(one := f"{{{member}}}").items()
            image = self.read.row_of.get(f"{folder}/{name}", self.read.row_of.get(name, -1))
            if image in edits.tags:
                labels = _retagged(labels, edits.tags[image], classes)
                text = json.dumps(labels, ensure_ascii=file.wants_escapes, separators=(gap, ": "))
                one = literals.with_members(one, {name: text})
            new.append(None if image in edits.dropped else one[1:-1])
        values["labels"] = literals.with_elements(members["labels"], new)
        return literals.with_members(file.text, values)


def _retagged(labels: Any, tags: list[str], classes: list[str]) -> Any:
    """One label stays one, and several become a list. A label that stays keeps its attributes."""
    old = labels if isinstance(labels, list) else [] if labels is None else [labels]
    targets = [one.get("label") if isinstance(one, dict) else one for one in old]
    names = [classes[one] if classes and isinstance(one, int) else as_text(one) for one in targets]
    change, keys = Retagging(names, tags, {}), list(map(tag_key, classes))
    is_numbered = classes and not any(isinstance(one, str) for one in targets)
    added = [keys.index(tag_key(tag)) if is_numbered else tag for tag in change.added]
    are_objects = any(isinstance(one, dict) for one in old)
    new = [one for one, name in zip(old, names, strict=True) if change.kept(name)]
    new += [{"label": one} if are_objects else one for one in added]
    return new if isinstance(labels, list) or len(new) > 1 else next(iter(new), None)
