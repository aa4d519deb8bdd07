"""Temporary files that name their writer, so that a dead writer's can be told from a live one's."""

import os
import re
import secrets
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_NAME = re.compile(r"\.([0-9a-f]{8})-(\d+)-[0-9a-f]{16}\.partial(\.[^.]*)?")
_HOST = f"{zlib.crc32(socket.gethostname().encode(errors='replace')):08x}"
_CLOCK_SLACK = 60.0
_ABANDONED_AFTER = 24 * 3600.0


def temporary_for(target: Path) -> Path:
    return target.with_name(f".{_HOST}-{os.getpid()}-{secrets.token_hex(8)}.partial{target.suffix}")


def tidy(folders: Iterable[Path]) -> int:
    """Delete what dead writers left in these folders, and return the number of files."""
    dead = [
        path for path, written in _temporaries(set(folders)).items() if not _is_live(path, written)
    ]
    removed = 0
    for path in dead:
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
            removed += 1
    return removed


def _temporaries(folders: Iterable[Path]) -> dict[Path, float]:
    """The temporary files in these folders, each with the time of its last change."""
    found = {}
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in (one for one in entries if _NAME.fullmatch(one.name)):
                with suppress(OSError):
                    found[folder / entry.name] = entry.stat().st_ctime
    return found


def _is_live(path: Path, written: float) -> bool:
    host, pid, _ = path.name[1:].split("-", 2)
    if host != _HOST:  # another machine's processes cannot be seen
        return time.time() - written < _ABANDONED_AFTER
    try:
        process = psutil.Process(int(pid))
        # A process that began after the file was written has only inherited the number.
        is_older = process.create_time() < written + _CLOCK_SLACK
        return is_older and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder, which `tidy` deletes should this process be killed."""
    (folder := temporary_for(Path(tempfile.gettempdir(), "scratch"))).mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
