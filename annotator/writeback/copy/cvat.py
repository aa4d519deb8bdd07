"""A copy of CVAT's XML for images that have tags and no shapes."""

import html
import re
from xml.sax.saxutils import escape, quoteattr

from annotator.formats.datasets import cvat
from annotator.formats.reading.text import TextFile
from annotator.tags import TagEdit
from annotator.writeback.copy.layout import Layout

_ATTRIBUTES = r"""(?:[^>"'/]|"[^"]*"|'[^']*')*"""
_IMAGE = re.compile(
    rf"<!--.*?-->|(\s*)(<image\b{_ATTRIBUTES})(?:/>|>(.*?)(\s*)</image>)", re.DOTALL
)
_TAG = re.compile(rf"(\s*)<tag\b{_ATTRIBUTES}(?:/>|>.*?</tag>)", re.DOTALL)
_LABEL = re.compile(r"""(\slabel=)("[^"]*"|'[^']*')""")
_DECLARED = re.compile(r"(<label>\s*<name>)([^<]*)")


class CvatTags(Layout):
    """A new tag also joins the labels that the file declares."""

    def plan(self) -> None:
        source, tree = self.source, self.tree
        tree.include_pictures(source)
        rows = (row for trace in self.traces.values() for row in trace.images)
        self._images = map(source.images.__getitem__, rows)
        for path in cvat.files_of(source.source):
            file = TextFile(path, self.options.encoding)
            tree.put(
                tree.places[path],
                file.encode(self._with_labels(_IMAGE.sub(self._edited, file.text))),
            )
        for image in self.changes.dropped:
            if (picture := source.files[source.row_of[image]]) in tree.places:
                tree.move(tree.places[picture], [])

    def _edited(self, element: re.Match[str]) -> str:
        if element[2] is None:  # a comment
            return element[0]
        indent, start, content, end = (part or "" for part in element.groups())
        if (image := next(self._images)) in self.changes.dropped:
            return ""
        if image not in self.changes.edits:
            return element[0]
        had = [html.unescape(label[2][1:-1]) for label in _LABEL.finditer(content)]
        edit = self.changes.edits[image].in_list(had)
        inner = first[1] if (first := _TAG.search(content)) else indent and f"{indent}  "
        added = (f'{inner}<tag label={quoteattr(tag)} source="manual"></tag>' for tag in edit.added)
        content = _TAG.sub(lambda tag: _retagged(tag[0], edit), content) + "".join(added)
        return f"{indent}{start}>{content}{end or indent}</image>"

    def _with_labels(self, text: str) -> str:
        old = [html.unescape(label[2]) for label in _DECLARED.finditer(text)]
        names = dict(zip(old, self.changes.renamed(old), strict=True))
        known = self.source.tag_keys(names.values())
        new = [tag for tag in self.changes.new_tags if self.source.tag_key(tag) not in known]

        def declared(label: re.Match[str]) -> str:
            name = html.unescape(label[2])
            return label[0] if names[name] == name else label[1] + escape(names[name])

        def with_new(end: re.Match[str]) -> str:
            rest = "<type>tag</type><attributes></attributes></label>"
            return (
                "".join(f"{end[1]}  <label><name>{escape(tag)}</name>{rest}" for tag in new)
                + end[0]
            )

        return re.sub(r"(\s*)</labels>", with_new, _DECLARED.sub(declared, text))


def _retagged(element: str, edit: TagEdit) -> str:
    if not (label := _LABEL.search(element)):
        return element
    tag = html.unescape(label[2][1:-1])
    if (new := edit.new_name(tag)) is None:
        return ""
    return element if new == tag else element.replace(label[0], label[1] + quoteattr(new), 1)
