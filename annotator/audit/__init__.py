"""Find missing tags, wrong tags, confusable pairs of tags, near-duplicates and bad images.

The names that the manual lists here are defined in `annotator.api.audit`, above the report.
"""

from annotator.utils.exports import documented_names

_IN_API = (
    *("Audit", "duplicate_groups", "find_bad_images", "find_confusable_pairs"),
    *("find_duplicates", "find_missing_tags", "find_wrong_tags"),
)
__getattr__, __all__ = documented_names(
    __name__,
    dict.fromkeys(_IN_API, "api.audit")
    | dict.fromkeys(("Count", "Summary"), "audit.summary")
    | {"DuplicateGroup": "audit.images.groups"},
)
