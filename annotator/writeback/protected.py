"""Files that no export may replace, whatever the user asks."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.datasets import vectors
from annotator.images import IMAGE_SUFFIXES, is_package, undecoded
from annotator.utils.camera_raw import RAW_SUFFIXES

_UNDECODED = "bay dcm exr hdr ico j2k jpf jpx jxl mpo psb psd svg tga xcf"
_PICTURES = IMAGE_SUFFIXES | RAW_SUFFIXES | {f".{suffix}" for suffix in _UNDECODED.split()}
_FEATURES = (".npy", ".npz", *vectors.SUFFIXES)
# How pictures that are damaged, raw or of a kind that is not decoded begin.
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\xff\x0a|\x89PNG|GIF8[79]a|II[*+U]\0|MM\0[*+]|IIR[OS]\x08|II\x1a\0|\0MRM|FOVb"
    rb"|FUJIFILMCCD|8BPS\0|gimp xcf|\0\0..(ftyp|JXL )|RIFF....WEBP|.{128}DICM",
    re.DOTALL,
)


def check_replaceable(collection: Collection, paths: Sequence[Path]) -> None:
    """Raise an InputError if a path is, or is named like, an image or a file of features."""
    existing = {}
    for path in {path.parent: path for path in paths}.values():
        check_outside_packages(path)
    for path in paths:
        identity = _identity(path)
        real = Path(os.path.realpath(path)) if identity or path.is_symlink() else path
        suffixes = {path.suffix.lower(), real.suffix.lower()}
        if suffixes & _PICTURES or (identity and _is_picture(path)):
            raise _refusal(path, "an image")
        if identity:
            if not suffixes.isdisjoint(_FEATURES):
                raise _refusal(path, "features")
            existing[identity] = path
    for file in collection.files if existing else ():
        if file and (identity := _identity(file)) in existing:
            raise _refusal(existing[identity], "an image")
    # Other mappings load their arrays when asked for them, from files with the suffixes above.
    features = collection.features if isinstance(collection.features, dict) else {}
    for file in features.values():
        if isinstance(file, Path) and (identity := _identity(file)) in existing:
            raise _refusal(existing[identity], "features")


def package_of(path: Path) -> Path | None:
    """The library of another program that a path lies in, if any."""
    real = Path(os.path.realpath(path))
    return next(
        (one for one in (real, *real.parents) if is_package(one.name) and one.is_dir()), None
    )


def check_outside_packages(path: Path) -> None:
    if package := package_of(path):
        raise InputError(
            f"Cannot write {path}: {package.name} is another program's library, which a change "
            "could damage. Name a place outside it."
        )


def _refusal(path: Path, what: str) -> InputError:
    return InputError(
        f"Cannot write {path}: it names {what}, which an export never replaces. Name another file."
    )


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: links, and other letter case where the disk allows it."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _is_picture(path: Path) -> bool:
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as stream:
        if _SIGNATURE.match(stream.read(132)):
            return True
    with suppress(InputError), undecoded(path):
        return True
    return False
