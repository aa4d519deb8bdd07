"""Text, JSON and XML from disk, within the limits and with errors that name the place."""

import codecs
import json
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ExpatError, ParserCreate

from annotator.errors import InputError
from annotator.utils import limits
from annotator.wording import option

HEAD_CHARACTERS = 2**16
_MARK = "\ufeff"
_files_read: ContextVar[set[Path] | None] = ContextVar("files read", default=None)


class EncodingError(InputError):
    """A file is not in the encoding that it was read in. `place` is the file and its line."""

    def __init__(self, place: str, encoding: str | None) -> None:
        super().__init__(
            f"{place}: this is not {encoding or 'UTF-8'} text. Save the file as UTF-8, or name "
            f"its encoding, such as {option('encoding', 'cp1252')} or "
            f"{option('encoding', 'utf-16')}."
        )
        self.place = place


class TextFile:
    """A text file to change, and to write back in its own encoding with its byte-order mark."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        content = path.read_bytes()
        self.codec = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
        if self.codec in ("utf-16", "utf-32"):  # Python would write every file little-endian.
            self.codec += "-be" if content.startswith(_MARK.encode(f"{self.codec}-be")) else "-le"
        whole = content.decode(self.codec)
        self.text = whole.lstrip(_MARK)
        self._mark = whole[: len(whole) - len(self.text)]

    def encode(self, text: str) -> bytes:
        return (self._mark + text).encode(self.codec)


def head(file: Path, encoding: str | None = None) -> str:
    """The start of a file, to recognise it by."""
    if not file.is_file():
        return ""
    with file.open(encoding=encoding or "utf-8", errors="replace", newline="") as stream:
        return stream.read(HEAD_CHARACTERS).lstrip(_MARK)


def xml_root(file: Path) -> str:
    """The name of an XML file's outermost element; "" if it does not begin as XML."""
    parser, names = ParserCreate(), list[str]()
    parser.StartElementHandler = lambda name, _: names.append(name.rpartition(":")[2])
    with suppress(OSError, ExpatError, ValueError, LookupError), file.open("rb") as stream:
        parser.Parse(stream.read(2**12).lstrip())
    return next(iter(names), "")


def check_size(path: Path, limit: int) -> None:
    """Admit a file that is about to be read, unless it is too large."""
    limits.check(path.stat().st_size, limit, "bytes", path)
    if (files := _files_read.get()) is not None:
        files.add(path)


@contextmanager
def recording_reads(files: set[Path]) -> Iterator[None]:
    """Add each file that is read within the block to `files`."""
    token = _files_read.set(files)
    try:
        yield
    finally:
        _files_read.reset(token)


def check_encoding(encoding: str) -> None:
    try:
        b" ".decode(encoding, "ignore")
    except (LookupError, ValueError) as error:
        raise InputError(f"'{encoding}' is not a text encoding. Try cp1252 or utf-16.") from error


@contextmanager
def _opened(path: Path, encoding: str | None, limit: int) -> Iterator[TextIO]:
    check_size(path, limit)
    with path.open(encoding=encoding or "utf-8", newline="") as stream:
        try:
            yield stream
        except UnicodeError as error:
            place = str(path)
            if isinstance(error, UnicodeDecodeError):
                offset = cast(BinaryIO, stream.buffer).tell() - len(error.object) + error.start
                place += f", line {_count_line_ends(path, offset) + 1}"
            raise EncodingError(place, encoding) from error


def _count_line_ends(path: Path, stop: int) -> int:
    feeds = returns = 0
    with path.open("rb") as stream:
        while block := stream.read(min(2**20, stop - stream.tell())):
            feeds += block.count(b"\n")
            returns += 0 if feeds else block.count(b"\r")
    return feeds or returns


def read_text(path: Path, encoding: str | None, limit: int = limits.SIDECAR_BYTES) -> str:
    with _opened(path, encoding, limit) as stream:
        return stream.read().lstrip(_MARK)


def read_lines(path: Path, encoding: str | None) -> Generator[str, None, None]:
    """Each line with its line end. Joined files have byte-order marks in the middle too."""
    with _opened(path, encoding, limits.TAG_FILE_BYTES) as stream:
        if (size := path.stat().st_size) > limits.ROWS:
            limits.check(_count_line_ends(path, size) - 1, limits.ROWS, "rows", path)
        lines = iter(partial(stream.readline, limits.LINE_CHARACTERS + 1), "")
        for number, line in enumerate(lines, 1):
            if len(line) > limits.LINE_CHARACTERS:
                place = f"{path}, line {number}"
                limits.check(len(line), limits.LINE_CHARACTERS, "characters a line", place)
            if "\0" in line:
                raise InputError(
                    f"{path}, line {number}: this is not text. If it is UTF-16, add "
                    f"{option('encoding', 'utf-16-le')}; if it is another kind of file, add "
                    f"{option('input-format')}."
                )
            yield line.lstrip(_MARK)


def parse_json(text: str, path: Path, line: int = 1, object_hook: Any = None) -> Any:
    try:
        value = json.loads(text, object_hook=object_hook)
    except RecursionError as error:
        raise InputError(
            f"{path}: past the limit of {limits.NESTING} levels of nesting."
        ) from error
    except json.JSONDecodeError as error:
        place = f"{path}, line {line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}).") from error
    except ValueError as error:
        raise InputError(f"{path}: a number has too many digits.") from error
    if text.count("[") + text.count("{") > limits.NESTING:
        _check_nesting(value, _json_children, path)
    return value


def read_json(path: Path, encoding: str | None, object_hook: Any = None) -> Any:
    return parse_json(read_text(path, encoding, limits.DOCUMENT_BYTES), path, 1, object_hook)


def _json_children(value: Any) -> list[Any]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [item for item in items if isinstance(item, dict | list)]


def _check_nesting(root: Any, children: Callable[[Any], Iterable[Any]], place: object) -> None:
    level, depth = [root], 0
    while level:
        depth += 1
        limits.check(depth, limits.NESTING, "levels of nesting", place)
        level = [child for node in level for child in children(node)]


def parse_xml(content: bytes | str, place: object) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root: Element = ElementTree.fromstring(content)
    except DefusedXmlException as error:
        raise InputError(f"{place}: XML that declares entities is refused.") from error
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{place}: not valid XML ({error}).") from error
    _check_nesting(root, iter, place)
    return root


def read_xml(path: Path, encoding: str | None = None) -> Element:
    """Parse an XML file. `encoding` is for one whose own declaration is wrong."""
    check_size(path, limits.SIDECAR_BYTES)
    content = read_text(path, encoding) if encoding else path.read_bytes()
    return parse_xml(content.lstrip(), path)


def objects_in(parent: dict[str, Any], key: str, place: object) -> list[dict[str, Any]]:
    """The JSON objects listed under a key, which may be absent."""
    items = parent.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"{place}: '{key}' should be a list of objects.")
    return items
