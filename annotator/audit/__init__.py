"""Find missing tags, wrong tags, confusable pairs of tags and near-duplicate images."""

from annotator.audit.auditor import (
    Audit,
    find_confusable_pairs,
    find_duplicates,
    find_missing_tags,
    find_wrong_tags,
)
from annotator.audit.summary import Count, Summary

__all__ = [
    "Audit",
    "Count",
    "Summary",
    "find_confusable_pairs",
    "find_duplicates",
    "find_missing_tags",
    "find_wrong_tags",
]
