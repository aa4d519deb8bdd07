"""Keywords in an XMP packet, in the fields of Lightroom, digiKam and Immich."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from annotator.errors import InputError
from annotator.formats.text import parse_xml

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_OURS = "urn:annotator:xmp:1"

Levels = tuple[str, ...]


class _Field(NamedTuple):
    namespace: str
    prefix: str
    name: str
    container: str
    levels: str = ""  # what separates the levels of a hierarchy


_FIELDS = (
    _Field("http://purl.org/dc/elements/1.1/", "dc", "subject", "Bag"),
    _Field("http://ns.adobe.com/lightroom/1.0/", "lr", "hierarchicalSubject", "Bag", "|"),
    _Field("http://www.digikam.org/ns/1.0/", "digiKam", "TagsList", "Seq", "/"),
)
_EXPORTED = _Field(_OURS, "annotator", "Exported", "Bag")
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>""".encode()
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class Keywords(NamedTuple):
    """Each keyword as its levels, from the broadest down; a flat keyword has one.

    `exported` is what an earlier export wrote, or None. An export supersedes the keywords within
    the photo, which we never change, and the next export supersedes it in turn.
    """

    paths: list[Levels]
    exported: list[str] | None

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(level for path in self.paths for level in path))


def _trimmed(packet: bytes) -> bytes:
    """Writers pad packets with zeros. In UTF-16, which starts with a mark, zeros are text."""
    return packet if packet[:2] in (b"\xff\xfe", b"\xfe\xff") else packet.strip(b"\0 \t\r\n")


def read_keywords(packet: bytes, place: object) -> Keywords:
    root = parse_xml(_trimmed(packet) or _EMPTY, place)
    # Deeper down, the same fields describe placed pictures and earlier versions.
    graph = root if root.tag == f"{{{_RDF}}}RDF" else root.find(f".//{{{_RDF}}}RDF")
    if graph is None:
        raise InputError(f"{place}: not XMP, as it has no rdf:RDF.")
    paths: list[Levels] = []
    for field in _FIELDS:
        flat = {path[0] for path in paths if len(path) == 1}
        for description in graph:
            texts = _texts(description, f"{{{field.namespace}}}{field.name}")
            paths += filter(None, (_levels(text, field.levels, flat) for text in texts))
    exported = [
        _texts(one, f"{{{_OURS}}}Exported") for one in graph.iterfind(f"*[{{{_OURS}}}Exported]")
    ]
    return Keywords(list(dict.fromkeys(paths)), exported[0] if exported else None)


def _texts(description: Element, name: str) -> list[str]:
    """A property's values, whether written as an attribute, as text or as a list."""
    texts = [text for one in description.iterfind(name) for text in one.itertext()]
    return [text.strip() for text in (description.get(name, ""), *texts) if text.strip()]


def _levels(text: str, separator: str, whole: set[str]) -> Levels:
    """Cut at the separator, except within a flat keyword: `AC/DC` is no hierarchy."""
    if not separator or text in whole:
        return (text,)
    pieces = text.split(separator)
    levels: list[str] = []
    while pieces:
        longest = range(min(len(pieces), 10), 1, -1)
        size = next((n for n in longest if separator.join(pieces[:n]) in whole), 1)
        levels.append(separator.join(pieces[:size]).strip())
        del pieces[:size]
    return tuple(filter(None, levels))


def with_keywords(
    packet: bytes | None,
    place: object,
    tags: Sequence[str],
    keep: Callable[[str], str | None],
    outline: Sequence[Levels],
) -> bytes:
    """The packet, or a new one, with these tags. All else in it stays.

    `keep` gives the spelling under which an earlier keyword remains, or None to drop it.
    `outline` holds further hierarchies, which place the tags but add none.
    """
    from defusedxml import minidom

    if unwritable := next(filter(_NOT_IN_XML.search, tags), None):
        raise InputError(f"XMP cannot hold the control character in the tag {unwritable!r}.")
    earlier = read_keywords(packet, place) if packet else Keywords([], None)
    withdrawn = set(earlier.exported or ()) - set(tags)
    paths = [[level for level in path if level not in withdrawn] for path in earlier.paths]
    kept = [tuple(filter(None, map(keep, path))) for path in paths]
    flat = list(dict.fromkeys([*tags, *(level for path in kept for level in path)]))
    kept += [tuple(level for level in path if level in flat) for path in outline]
    trees = list(dict.fromkeys(path for path in kept if len(path) > 1))
    trees += [(tag,) for tag in flat if not any(tag in path for path in trees)]

    document = minidom.parseString(_trimmed(packet or b"") or _EMPTY)
    graph = document.getElementsByTagNameNS(_RDF, "RDF")[0]
    descriptions = [node for node in graph.childNodes if node.nodeType == node.ELEMENT_NODE]
    if not descriptions:
        return with_keywords(None, place, tags, keep, outline)
    entries = {field: [field.levels.join(path) for path in trees] for field in _FIELDS[1:]}
    for field, values in {_FIELDS[0]: flat, **entries, _EXPORTED: list(tags)}.items():
        for description in descriptions:
            _remove(description, field)
        _append(descriptions[0], field, values)
    return "".join(f"{node.toxml()}\n" for node in document.childNodes).encode()


def _remove(description: Any, field: _Field) -> None:
    if description.hasAttributeNS(field.namespace, field.name):
        description.removeAttributeNS(field.namespace, field.name)
    for node in list(description.childNodes):
        if (node.namespaceURI, node.localName) == (field.namespace, field.name):
            indent = node.previousSibling
            if indent and indent.nodeType == node.TEXT_NODE:
                description.removeChild(indent)
            description.removeChild(node)


def _append(description: Any, field: _Field, entries: Sequence[str]) -> None:
    document = description.ownerDocument

    def child(parent: Any, name: str, depth: int) -> Any:
        parent.appendChild(document.createTextNode("\n" + " " * depth))
        return parent.appendChild(document.createElement(name))

    element = child(description, f"{field.prefix}:{field.name}", 3)
    element.setAttribute(f"xmlns:{field.prefix}", field.namespace)
    if description.prefix != "rdf":
        element.setAttribute("xmlns:rdf", _RDF)
    container = child(element, f"rdf:{field.container}", 4)
    for entry in entries:
        child(container, "rdf:li", 5).appendChild(document.createTextNode(entry))
