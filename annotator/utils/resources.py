"""Where things are: the bundled files, in a checkout or an installed copy, and users' paths."""

import os
import re
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent

APP = _ROOT / "app.py"
DATA = _ROOT / "data"
DEMO = DATA / "demo" / "tags.csv"

_CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"


def absolute(path: str | Path) -> Path:
    """The absolute path, with links unfollowed: a linked tag file's images lie beside the link."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def install_advice(extra: str) -> str:
    """How to get an extra into the running environment, which the shell's `pip` may not be of."""
    is_checkout = (_PACKAGE.parent / "pyproject.toml").is_file()
    commands = [_pip("-e", f"{_ROOT}[{extra}]") if is_checkout else _pip(*_requirements(extra))]
    if extra == "deep" and _would_get_unused_cuda():
        commands.insert(0, _pip("torch", "--index-url", _CPU_TORCH_INDEX))
    advice = f"`{' && '.join(commands)}`"
    is_made = is_checkout and Path(sys.prefix).resolve() == (_ROOT / ".venv").resolve()
    if is_made and os.name == "posix" and shutil.which("make"):
        return f"`make {extra}` in {_ROOT}, or {advice}"
    return advice


def _pip(*arguments: str) -> str:
    if not find_spec("pip") and shutil.which("uv"):
        words = ["uv", "pip", "install", "--python", sys.executable, *arguments]
    else:
        words = [sys.executable, "-m", "pip", "install", *arguments]
    if os.name == "nt":  # Its shell knows no single quotes.
        return " ".join(f'"{word}"' if re.search(r"[\s<>,]", word) else word for word in words)
    return shlex.join(words)


def _requirements(extra: str) -> list[str]:
    """An extra's requirements, since pip would look for `annotator[extra]` on the index."""
    from importlib.metadata import requires

    listed = (line.partition(";") for line in requires("annotator") or ())
    return [name.strip() for name, _, marker in listed if re.search(f"['\"]{extra}['\"]", marker)]


def _would_get_unused_cuda() -> bool:
    """Whether pip's torch would bring NVIDIA's libraries, as on Linux, for no GPU."""
    return sys.platform == "linux" and not (find_spec("torch") or shutil.which("nvidia-smi"))
