"""Writing that either finishes or leaves things as they were."""

import errno
import hashlib
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from annotator.errors import InputError
from annotator.utils import leftovers
from annotator.utils.progress import say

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


Fingerprints = Mapping[Path, bytes | None]


class ChangedError(InputError):
    """Another program changed a file between its being read and its being replaced."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is being changed by another program, and was left as that saved it. "
            "Export again once it has finished."
        )


def fingerprint(path: Path) -> bytes | None:
    """A digest of a file's content; None if there is no such file."""
    with suppress(OSError), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
    return None


def make_folders(folder: Path, undo: ExitStack) -> None:
    """Make a folder and those above it. `undo` removes the new ones again if they are empty."""
    for one in reversed([one for one in (folder, *folder.parents) if not one.exists()]):
        one.mkdir(exist_ok=True)
        undo.callback(remove_if_empty, one)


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
            make_folders(target.parent, undo)
            temporary = leftovers.temporary_for(target)
            undo.callback(temporary.unlink, missing_ok=True)
            yield temporary
            with suppress(OSError):  # there may be no earlier file, or no modes on this disk
                shutil.copymode(target, temporary)
            temporary.replace(target)
            undo.pop_all()
    except OSError as error:
        raise cannot_write(path, error) from error


def cannot_write(path: Path, error: OSError) -> InputError:
    cause = _CAUSES.get(error.errno or 0, error.strerror or error)
    return InputError(f"Cannot write {path}: {cause}.")


def write_all(
    files: Iterable[tuple[Path, bytes]], as_read: Mapping[Path, bytes | None] = {}
) -> None:
    """Write several files. None takes its place until all have been written.

    They then take their places in order. If that is cut short, the user is told how far it got.
    A file in `as_read` is replaced only while it has that fingerprint.
    """
    files = list(files)
    placed = 0
    try:
        with unwinding_when_terminated(), ExitStack() as everything:
            pending = []
            for path, content in files:
                pending.append(everything.enter_context(ExitStack()))
                pending[-1].enter_context(replacing(path)).write_bytes(content)
            for one, (path, _) in zip(pending, files, strict=True):
                if path in as_read and fingerprint(path) != as_read[path]:
                    raise ChangedError(path)
                placed += 1
                one.close()
    except BaseException as error:
        if placed and not holds(*files[placed - 1]):
            placed -= 1
        if not placed or len(files) == 1:
            raise
        report = f"Wrote {placed:,} of {len(files):,} files, up to {files[placed - 1][0]}."
        if placed < len(files):
            report += " The others are as they were; export again to complete them."
        if isinstance(error, InputError):
            error.args = (f"{error} {report}",)
        else:
            say(report)
        raise


def holds(path: Path, content: bytes) -> bool:
    with suppress(OSError):
        is_as_long = path.is_file() and path.stat().st_size == len(content)
        return is_as_long and path.read_bytes() == content
    return False


def tidy_beside(paths: Iterable[Path]) -> None:
    """Delete the temporary files that killed runs left in these paths' folders."""
    folders = {
        Path(os.path.realpath(one)).parent if one.is_symlink() else one.parent for one in paths
    }
    if removed := leftovers.tidy(Path(os.path.realpath(folder)) for folder in folders):
        files = "file" if removed == 1 else "files"
        say(f"Removed {removed:,} unfinished {files} that an interrupted export had left.")


@contextmanager
def unwinding_when_terminated() -> Iterator[None]:
    """Turn SIGTERM into an exception, so that there is a chance to clean up and report."""
    is_ours = threading.current_thread() is threading.main_thread()
    if not is_ours or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
