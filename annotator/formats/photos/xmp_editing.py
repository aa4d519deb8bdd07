"""Changing the keywords of an XMP packet, in every field that holds them and nowhere else."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.parsers.expat import ExpatError

from annotator.errors import InputError
from annotator.formats.photos import xmp
from annotator.formats.photos.bookkeeping import is_bookkeeping
from annotator.formats.photos.hierarchy import (
    Levels,
    edited_path,
    levels_of,
    path_key,
    without_covered,
)
from annotator.formats.photos.xmp import RDF, Field
from annotator.tags import TagEdit, tag_key, tag_keys
from annotator.utils.progress import say
from annotator.wording import listing

_MICROSOFT, _ACDSEE = "http://ns.microsoft.com/photo/1.0/", "http://ns.acdsee.com/iptc/1.0/"
_MWG = "http://www.metadataworkinggroup.com/schemas/keywords/"
# Copies that other programs keep. They are never read or created. The prefixes are exiftool's.
_LISTS = (
    Field(_MICROSOFT, "microsoft", "LastKeywordXMP", "/"),
    Field(_MICROSOFT, "microsoft", "LastKeywordIPTC", "/"),
    Field("http://ns.iview-multimedia.com/mediapro/1.0/", "mediapro", "CatalogSets", "|"),
    Field("http://ns.microsoft.com/expressionmedia/1.0/", "expressionmedia", "CatalogSets", "|"),
    Field(xmp.LIGHTROOM.namespace, "lr", "weightedFlatSubject"),
    Field(_ACDSEE, "acdsee", "keywords", "|"),
)
_PDF = Field("http://ns.adobe.com/pdf/1.3/", "pdf", "Keywords")
_CATEGORIES = Field(_ACDSEE, "acdsee", "categories")
_TREE = Field(_MWG, "mwg-kw", "Keywords")
MIRRORS = (*_LISTS, _PDF, _CATEGORIES, _TREE)
NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def with_keywords(
    packet: bytes, place: object, edit: TagEdit, paths: list[Levels], record: xmp.ExportRecord
) -> bytes:
    """The packet with `edit` applied to its entries, and with those of `paths` that it lacks."""
    from defusedxml import minidom

    if unwritable := next(filter(NOT_IN_XML.search, levels_of(paths)), None):
        raise InputError(f"XMP cannot hold the control character in the tag {unwritable!r}.")
    whole = (
        tag_keys(xmp.read_keywords(packet, place).tags)
        | tag_keys(levels_of(paths))
        | {*edit.removed}
    )
    document = minidom.parseString(xmp.without_padding(packet) or xmp.EMPTY)
    graph = document.getElementsByTagNameNS(RDF, "RDF")[0]
    descriptions = _elements(graph) or [_new_description(graph)]
    for field in (*xmp.FIELDS, *_LISTS):
        _edit_list(descriptions, field, edit, paths, whole)
    for node in _properties(descriptions, _PDF):
        _set_text(node, edited_text(_text(node), edit))
    for node in _properties(descriptions, _CATEGORIES):
        _set_text(node, _edited_categories(_text(node), edit))
    for node in _properties(descriptions, _TREE):
        _edit_tree(node, edit)
    for field in (xmp.VERSION_1, *xmp.RECORD):
        for node in _properties(descriptions, field):
            _remove(node)
    _forget_our_namespace([document.documentElement, graph, *descriptions])
    for field, digests in zip(xmp.RECORD, record, strict=True):
        if digests:
            _set_text(_new_property(descriptions[0], field), " ".join(sorted(digests)))
    text = "".join(f"{node.toxml()}\n" for node in document.childNodes)
    return (text.replace("\n", "\r\n") if b"\r\n" in packet else text).encode()


def warn_of_separators(tags: Iterable[str]) -> None:
    tags = list(dict.fromkeys(tags))
    for field, readers in ((xmp.TAGS_LIST, "digiKam and Immich"), (xmp.LIGHTROOM, "Lightroom")):
        if clashing := [tag for tag in tags if field.levels in tag]:
            say(
                f"'{field.levels}' separates levels in {field.prefix}:{field.name}, so {readers} "
                f"will show {listing(clashing)} as a hierarchy. Rename such tags to avoid that."
            )


def edited_text(text: str, edit: TagEdit) -> str:
    """Keywords that are joined in one text, less the removed ones."""
    mark = re.search(r";\s*", text) or re.search(r",\s*", text)
    separator = mark[0] if mark and tag_key(text) not in edit.removed else ";"
    old = [piece.strip() for piece in text.split(separator.strip())]
    new = [edit.new_name(piece) for piece in old]
    return text if new == old else separator.join(dict.fromkeys(filter(None, new)))


def _edit_list(
    descriptions: list[Any], field: Field, edit: TagEdit, paths: list[Levels], whole: set[str]
) -> None:
    properties = _properties(descriptions, field)
    if not properties and field not in xmp.FIELDS:
        return
    lists = [_as_list(node, field) for node in properties]
    items, before = [], []
    for item in (item for one in lists for item in _elements(one) if _text(item)):
        path = xmp.split(_text(item), field.levels, lambda text: tag_key(text) in whole)
        if tag_keys(path) <= whole or not is_bookkeeping(path):
            items.append(item)
            before.append(path)
    after = without_covered(before, [edited_path(path, edit) for path in before], paths)
    for item, old, new in zip(items, before, after, strict=True):
        if new != old and new:
            _set_text(item, field.levels.join(new))
        elif new != old:
            _remove(item)
    if missing := _missing(after, paths if field.levels else [(one,) for one in levels_of(paths)]):
        lists = lists or [_as_list(_new_property(descriptions[0], field), field)]
        for path in missing:
            _set_text(_append_rdf(lists[0], "li"), field.levels.join(path))
    for one in lists:
        if not _elements(one):
            _remove(one.parentNode)


def _missing(present: list[Levels], paths: list[Levels]) -> list[Levels]:
    """The paths that no entry implies. A flat keyword is implied by any level of its name."""
    implied: set[Levels] = set()

    def imply(path: Levels) -> None:
        for depth, key in enumerate(path, 1):
            implied.update([path[:depth], (key,)])

    for path in present:
        imply(path_key(path))
    missing = set()
    for path in sorted(paths, key=len, reverse=True):
        if path_key(path) not in implied:
            missing.add(path)
            imply(path_key(path))
    return [path for path in dict.fromkeys(paths) if path in missing]


def _edited_categories(text: str, edit: TagEdit) -> str:
    """Edit ACDSee's tree of `<Category>name…</Category>`, which is XML within a text."""
    from defusedxml import DefusedXmlException, minidom

    try:
        root = minidom.parseString(text).documentElement
    except (ExpatError, DefusedXmlException):
        return text
    before = root.toxml()
    for category in root.getElementsByTagName("Category"):
        label = category.firstChild
        if label is None or label.nodeType != label.TEXT_NODE:
            continue
        if name := edit.new_name(label.data):
            label.data = name
        else:
            _replace(category, _elements(category))
    return text if root.toxml() == before else root.toxml()


def _edit_tree(tree: Any, edit: TagEdit) -> None:
    """Edit the Metadata Working Group's tree, whose items have a Keyword and maybe Children."""
    for item in reversed(tree.getElementsByTagNameNS(RDF, "li")):
        holders = [item, *(one for one in _elements(item) if one.namespaceURI == RDF)]
        branches = _properties(holders, Field(_MWG, "", "Children"))
        children = [child for one in branches for bag in _elements(one) for child in _elements(bag)]
        for label in _properties(holders, Field(_MWG, "", "Keyword")):
            if name := edit.new_name(_text(label)):
                _set_text(label, name)
            else:
                _replace(item, children)


def _elements(parent: Any) -> list[Any]:
    return [node for node in parent.childNodes if node.nodeType == node.ELEMENT_NODE]


def _properties(holders: list[Any], field: Field) -> list[Any]:
    """The attributes and child elements that are this field."""
    nodes = (node for one in holders for node in (*one.attributes.values(), *_elements(one)))
    return [node for node in nodes if field.is_called(node.namespaceURI, node.localName)]


def _texts(node: Any) -> Iterator[Any]:
    for child in node.childNodes:
        if child.nodeType in (child.TEXT_NODE, child.CDATA_SECTION_NODE):
            yield child
        else:
            yield from _texts(child)


def _text(node: Any) -> str:
    is_attribute = node.nodeType == node.ATTRIBUTE_NODE
    return (node.value if is_attribute else "".join(one.data for one in _texts(node))).strip()


def _set_text(node: Any, text: str) -> None:
    if text == _text(node):
        return
    if node.nodeType == node.ATTRIBUTE_NODE:
        node.value = text
        return
    for child in list(node.childNodes):
        node.removeChild(child)
    node.appendChild(node.ownerDocument.createTextNode(text))


def _as_list(node: Any, field: Field) -> Any:
    """The property's Bag or Seq. A single value is moved into a new one."""
    if node.nodeType == node.ELEMENT_NODE and _elements(node):
        return _elements(node)[0]
    text = _text(node)
    if node.nodeType == node.ATTRIBUTE_NODE:
        attribute, node = node, _append(node.ownerElement, node.namespaceURI, node.name)
        _remove(attribute)
    _set_text(node, "")
    container = _append_rdf(node, field.container)
    if text:
        _set_text(_append_rdf(container, "li"), text)
    return container


def _is_space(node: Any) -> bool:
    return node is not None and node.nodeType == node.TEXT_NODE and not node.data.strip()


def _indent(node: Any) -> str:
    return node.previousSibling.data if _is_space(node.previousSibling) else ""


def _append(parent: Any, namespace: str, name: str) -> Any:
    """A new last child, indented like its siblings."""
    document, siblings = parent.ownerDocument, _elements(parent)
    outer = _indent(parent) and "\n" + _indent(parent).rpartition("\n")[2]
    if not parent.childNodes and outer:
        parent.appendChild(document.createTextNode(outer))
    end = parent.lastChild if _is_space(parent.lastChild) else None
    if indent := _indent(siblings[-1]) if siblings else outer and f"{outer} ":
        parent.insertBefore(document.createTextNode(indent), end)
    return parent.insertBefore(document.createElementNS(namespace, name), end)


def _append_rdf(parent: Any, name: str) -> Any:
    """Append an RDF element, with the prefix that the packet uses for RDF."""
    prefix = parent.ownerDocument.getElementsByTagNameNS(RDF, "RDF")[0].prefix
    return _append(parent, RDF, f"{prefix}:{name}" if prefix else name)


def _new_description(graph: Any) -> Any:
    description = _append_rdf(graph, "Description")
    description.setAttribute(f"{graph.prefix}:about" if graph.prefix else "about", "")
    return description


def _new_property(description: Any, field: Field) -> Any:
    element = _append(description, field.namespace, f"{field.prefix}:{field.name}")
    element.setAttribute(f"xmlns:{field.prefix}", field.namespace)
    return element


def _forget_our_namespace(elements: list[Any]) -> None:
    """Drop our namespace's declarations, as one prefix for two versions confuses exiv2."""
    for element in elements:
        if element.getAttribute("xmlns:annotator").startswith(xmp.OURS):
            used = (
                node for one in elements for node in (*one.attributes.values(), *_elements(one))
            )
            if not any(node.prefix == "annotator" for node in used):
                element.removeAttribute("xmlns:annotator")


def _remove(node: Any) -> None:
    if node.nodeType == node.ATTRIBUTE_NODE:
        node.ownerElement.removeAttributeNode(node)
        return
    if _is_space(node.previousSibling):
        node.parentNode.removeChild(node.previousSibling)
    node.parentNode.removeChild(node)


def _replace(node: Any, others: list[Any]) -> None:
    for other in others:
        node.parentNode.insertBefore(other, node)
    _remove(node)
