"""Writing that either finishes or leaves things as they were."""

import errno
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from annotator.errors import InputError

_FULL = "the disk is full. Free some space or write somewhere else"
_READ_ONLY = "the location is read-only. Choose a folder that you may write to"
_CAUSES = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EROFS: _READ_ONLY,
    errno.EACCES: _READ_ONLY,
    errno.EPERM: _READ_ONLY,
    errno.EEXIST: "a part of the path is a file, not a folder. Choose another path",
}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` if the block succeeds."""
    try:
        with ExitStack() as undo:
            target = path.resolve()
            if target.is_dir():
                raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
            if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
                yield path
                return
            for folder in reversed([one for one in target.parents if not one.exists()]):
                folder.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, folder)
            temporary = target.with_name(f".{secrets.token_hex(8)}.partial{target.suffix}")
            undo.callback(temporary.unlink, missing_ok=True)
            yield temporary
            with suppress(OSError):  # there may be no earlier file, or no modes on this disk
                shutil.copymode(target, temporary)
            temporary.replace(target)
            undo.pop_all()
    except OSError as error:
        cause = _CAUSES.get(error.errno or 0, error.strerror or error)
        raise InputError(f"Cannot write {path}: {cause}.") from error


def write_all(files: Iterable[tuple[Path, bytes]]) -> None:
    """Write several files. None takes its place until all have been written."""
    with ExitStack() as pending:
        for path, content in files:
            pending.enter_context(replacing(path)).write_bytes(content)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
