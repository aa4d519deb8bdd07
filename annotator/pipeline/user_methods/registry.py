"""A user's own methods: estimators and files of scores that the command line has named.

Only the command line fills `NAMED`. Everything else looks names up in it, so that no URL,
collection or model file can have code imported.
"""

from pathlib import Path

from annotator.models import ALL_METHODS
from annotator.pipeline.user_methods.method import UserMethod

NAMED: dict[str, UserMethod] = {}
_SHORT_NAME = 20


def short_name(method: str) -> str:
    """What tables and figures call a method: the telling end of a long name, if that is unique."""

    def shortened(name: str) -> str:
        end = name if len(name) <= _SHORT_NAME else name.rpartition(":")[2]
        return end if len(end) <= _SHORT_NAME else f"{end[:9]}…{end[-10:]}"

    others = {shortened(name) for name in (*NAMED, *ALL_METHODS) if name != method}
    return method if shortened(method) in others else shortened(method)


def add_estimator(spec: str) -> str:
    """Import `package.module:Class`, and return its name as a method."""
    from annotator.pipeline.user_methods.estimator import UserEstimator

    NAMED[spec] = UserEstimator(spec)
    return spec


def add_predictions(path: Path, collection: Path) -> str:
    """Add a file of scores for the collection of that source, and return its name as a method."""
    from annotator.pipeline.user_methods.score_file import ScoreFile

    method = ScoreFile(path, collection)
    same = [name for name, other in NAMED.items() if other == method]
    free = [
        name for name in (path.name, str(path)) if name not in NAMED and name not in ALL_METHODS
    ]
    name = [*same, *free, str(method.path)][0]
    NAMED[name] = method
    return name
