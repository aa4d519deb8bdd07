"""Where the dashboard's scripts and the bundled data are, in a checkout or an installed copy."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent

APP = _ROOT / "app.py"
DATA = _ROOT / "data"
DEMO = DATA / "demo" / "tags.csv"
