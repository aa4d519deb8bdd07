"""Telling the lists and reports that commands write from the files of a collection."""

import re

_START = re.compile(
    r"""image,tag,(score|kind,|change\r?\n) | tag,other,kind,
    | image,(other,group, | fault,score, | from,to, | copy_of)
    | image,score\r?\n(\Z|.*,\d[.e])  # Whole numbers would be somebody's ratings.
    | \{"format":\ "annotator-review" | <!doctype\ html><!--\ Annotator\ -->""",
    re.VERBOSE,
)


def is_own_output(start: str) -> bool:
    """Whether a file that starts so is one of them."""
    return bool(_START.match(start))
