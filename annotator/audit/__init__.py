"""Find missing tags, wrong tags, confusable pairs of tags and near-duplicate images."""

from annotator.audit.auditor import (
    Audit,
    find_confusable_pairs,
    find_duplicates,
    find_missing_tags,
    find_wrong_tags,
)

__all__ = [
    "Audit",
    "find_confusable_pairs",
    "find_duplicates",
    "find_missing_tags",
    "find_wrong_tags",
]
