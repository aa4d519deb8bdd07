"""The library's messages, as a page shows them."""

import re
from dataclasses import fields

from annotator.collection import ReadOptions
from annotator.ui.widgets.text import plain


def option_label(name: str) -> str:
    return name.replace("_", " ").capitalize()


_LABELS = {
    one.name.replace("_", "-"): f"the reading option “{option_label(one.name)}”"
    for one in fields(ReadOptions)
} | {"features": "“Features”"}
_FLAG = re.compile(rf"`?(?<![\w/-])--({'|'.join(_LABELS)})\b(?: ([^`]+)`|`)?")


def for_page(message: object) -> str:
    """Markdown that names the fields of Open a collection, where a message names flags."""

    def field(flag: re.Match[str]) -> str:
        return _LABELS[flag[1]] + (f" ({flag[2]})" if flag[2] else "")

    return plain(_FLAG.sub(field, str(message)))
