"""The keywords that programs keep for themselves. They are no tags, and exports leave them be."""

import re
from collections.abc import Iterable, Sequence

from annotator.formats.photos.hierarchy import Levels
from annotator.images import UNREADABLE_SUFFIXES, has_image_suffix
from annotator.tags import tag_key

NOTE = "Left out keywords that programs keep for themselves, such as darktable's and geotags."

# In lower case, with `|` between levels.
_KEYWORD = re.compile(
    r"""(darktable | _digikam_internal_tags_ | aperture\ stacks) [|/] .*
    | (color|pick)\ label\ (none|rejected|pending|accepted)
    | color\ label\ (red|orange|yellow|green|blue|magenta|gray|black|white)
    | geotagged | iphoto\ (original|edited) | aperture\ stack\ \d+
    | (geo|exif|uploaded|flickr|checksum|file|filename|foursquare) : \w+ = .*""",
    re.VERBOSE,
)
_DARKTABLE = {"changed", "exported", "format", "printed", "local-copy"}


def is_bookkeeping(path: Levels) -> bool:
    return bool(_KEYWORD.fullmatch("|".join(map(tag_key, path))))


def hidden_keys(flat: Iterable[str], paths: Sequence[Levels] = ()) -> set[str]:
    """The keys of the flat keywords that are bookkeeping, or copies of its levels.

    A word that also stands in one of the owner's own hierarchical `paths` is the owner's.
    """
    keys = set(map(tag_key, flat))
    own = {tag_key(level) for path in paths if not is_bookkeeping(path) for level in path}
    hidden = {tag_key(level) for path in filter(is_bookkeeping, paths) for level in path}
    hidden.update(filter(_KEYWORD.fullmatch, keys))
    # An exported JPEG may have only the levels.
    if "darktable" in keys and keys & _DARKTABLE:
        hidden |= {"darktable", *_DARKTABLE, *filter(_is_file_format, keys)}
    return hidden - own


def _is_file_format(key: str) -> bool:
    return has_image_suffix(f"photo.{key}") or f".{key}" in UNREADABLE_SUFFIXES
