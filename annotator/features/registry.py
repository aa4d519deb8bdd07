"""The names that `--features` takes, and the extractors behind them."""

from collections.abc import Sequence
from pathlib import Path

from annotator.features import checkpoints, classic, deep, encoders
from annotator.features.extractor import Extractor
from annotator.features.named_models import NamedModel

NAMES = ("classic", *encoders.ENCODERS, *classic.NAMES)
DEFAULT = encoders.SIGLIP2.name
# The whole sets of features that a user is offered.
OFFERED = (DEFAULT, encoders.DINOV2.name, "classic")


def is_computed(spec: str) -> bool:
    """Whether this value of `--features` names an extractor, and not a file."""
    return spec in NAMES or checkpoints.names_model(spec)


def is_path(spec: str) -> bool:
    """Whether this value of `--features` means something else in another working folder."""
    if spec in NAMES or checkpoints.is_hub_name(spec):
        return False
    return bool(Path(spec).suffix) or Path(spec).expanduser().is_dir()


def is_encoder(name: str) -> bool:
    """Whether this name in a recipe stands for a network."""
    return name in encoders.ENCODERS or checkpoints.is_pinned(name)


def can_compute(name: str) -> bool:
    """Whether what is installed can describe new images by this name in a recipe."""
    return name in NAMES or (checkpoints.is_pinned(name) and deep.is_installed())


def extractors(names: Sequence[str]) -> list[Extractor]:
    """The extractors behind `names`. The classic descriptors become one, as they share work."""
    found: list[Extractor] = [one for name, one in encoders.ENCODERS.items() if name in names]
    named = [NamedModel.of(name) for name in names if name not in NAMES]
    found += {one.names: one for one in named}.values()
    if chosen := tuple(name for name in classic.NAMES if name in names or "classic" in names):
        found.append(classic.Classic(names=chosen))
    return found
