"""Running exiftool over copies of photos, and checking that their pictures stay the same."""

import hashlib
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from PIL import ImageFile, ImageSequence

from annotator.errors import InputError
from annotator.formats.photos.xmp import MACHINE

_DONE = "{done}"
# It writes only the XMP fields that it knows, so it is told of the one that marks machine tags.
_CONFIG = f"""
%Image::ExifTool::UserDefined = ('Image::ExifTool::XMP::Main' =>
    {{{MACHINE.prefix} => {{SubDirectory =>
        {{TagTable => 'Image::ExifTool::UserDefined::ours'}}}}}});
%Image::ExifTool::UserDefined::ours = (GROUPS => {{0 => 'XMP', 1 => 'XMP-{MACHINE.prefix}'}},
    NAMESPACE => {{{MACHINE.prefix} => '{MACHINE.namespace}'}}, WRITABLE => 'string',
    {MACHINE.name} => {{}});
1;
"""


def program() -> str | None:
    return shutil.which("exiftool")


def assignment(tag: str, value: str) -> str:
    """The argument that gives a field a value.

    Character references keep a dash, a line end or a space from being read as syntax.
    """
    return f"-{tag}=" + "".join(f"&#{ord(character)};" for character in value)


def run(commands: Sequence[Sequence[str]], folder: Path) -> list[str]:
    """Run all the commands in one process. For each, give its error, or "" if there was none."""
    common = ["-E", "-overwrite_original", "-echo4", _DONE, "-execute"]
    script = "".join(f"{line}\n" for command in commands for line in (*command, *common))
    (folder / "annotator.config").write_text(_CONFIG)
    try:
        result = subprocess.run(
            [program() or "exiftool", "-config", "annotator.config", "-@", "-"],
            input=script.removesuffix("-execute\n").encode(),
            cwd=folder,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise InputError(f"Cannot run exiftool: {error.strerror}.") from error
    *reports, rest = result.stderr.decode(errors="replace").split(_DONE)
    errors = [
        next((line.rsplit(" - ", 1)[0] for line in one.splitlines() if line[:5] == "Error"), "")
        for one in reports
    ]
    unfinished = f"exiftool stopped early. {rest.strip()[:200]}".strip()
    return errors + [unfinished] * (len(commands) - len(errors))


def picture_digest(image: ImageFile.ImageFile) -> bytes:
    """A digest of the pixels of every frame, and of the colour profile."""
    digest = hashlib.sha256(image.info.get("icc_profile") or b"")
    for frame in ImageSequence.Iterator(image):
        digest.update(repr((frame.mode, frame.size, frame.getpalette())).encode())
        digest.update(frame.tobytes())
    return digest.digest()
