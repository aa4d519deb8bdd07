"""Findings as tables, each row with the images and tags behind it."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from annotator.audit.images.duplicates import Duplicates
from annotator.audit.images.groups import open_duplicates, spanning_pairs
from annotator.audit.ranking import NO_PARTNER, RankedPairs
from annotator.audit.tags.names import MEANING, SPELLING, STEM
from annotator.audit.tags.pairs import IMPLIES, SYNONYMS, TagPair
from annotator.collection import SPLITS, TEST, TRAIN, VALIDATION, Collection

TAG_COLUMNS = [
    *("image", "tag", "kind", "score", "similar_images", "supporting_tags", "reason"),
    *("flagged", "swap"),
]
PAIR_COLUMNS = [
    *("tag", "other", "kind", "score", "likeness", "both", "only_tag", "only_other"),
    *("tag_images", "other_images", "reason"),
]
DUPLICATE_COLUMNS = [
    *("image", "other", "group", "distance", "tags_differ", "straddles_split"),
    *("only_image", "only_other", "reason"),
]
_NAMES_AGREE = {
    SPELLING: "are two spellings of one word",
    STEM: "are forms of one word, and their images look alike",
    MEANING: "mean much the same, and their images look alike",
}
_SPLIT_USES = {TRAIN: "trained on", VALIDATION: "validated on", TEST: "tested"}
_NEAREST = 10
_SHOWN = 4


class Reasons:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    @cached_property
    def _together(self) -> Any:
        labels = self.collection.labels.astype(np.int32)
        return (labels.T @ labels).tocsr()

    def _names(self, rows: Iterable[int]) -> list[str]:
        return [self.collection.images[row] for row in rows]

    def tags(self, kind: str, suspects: RankedPairs, similar: np.ndarray) -> pd.DataFrame:
        collection, records = self.collection, []
        if not len(suspects.rows):
            return pd.DataFrame(columns=TAG_COLUMNS).astype({"score": float, "flagged": bool})
        near = similar[suspects.rows]
        asked = np.repeat(suspects.columns, near.shape[1])
        have_it = collection.labels[near.clip(0).ravel(), asked].reshape(near.shape)
        own_tags = collection.labels[suspects.rows].tocoo()
        shared = (
            self._together[own_tags.col, suspects.columns[own_tags.row]]
            if own_tags.nnz
            else own_tags.col
        )
        starts = np.searchsorted(own_tags.row, np.arange(len(near) + 1))
        for at, (row, column, score, flagged, partner) in enumerate(zip(*suspects, strict=True)):
            own, known = slice(starts[at], starts[at + 1]), near[at] >= 0
            images, reason = self._by_images(kind, column, near[at, known], have_it[at, known])
            if kind == "wrong":
                reason += self._rival(row, near[at, known][:_NEAREST])
            tags, by_tags = self._by_tags(kind, column, own_tags.col[own], shared[own])
            image, tag = collection.images[row], collection.tags[column]
            reason, swap = reason + by_tags, ""
            if partner != NO_PARTNER:
                swap = collection.tags[partner]
                given, meant = (tag, swap) if kind == "wrong" else (swap, tag)
                reason = f"“{given}” should be “{meant}”. {reason}"
            records.append((image, tag, kind, score, images, tags, reason, flagged, swap))
        return pd.DataFrame(records, columns=TAG_COLUMNS)

    def _rival(self, row: int, near: np.ndarray) -> str:
        """Names the tag that most of the similar images have and this one lacks, if any."""
        own = self.collection.tags_of(row)
        theirs = Counter(
            tag for one in near for tag in self.collection.tags_of(one) if tag not in own
        )
        for tag, count in theirs.most_common(1):
            if count > len(near) / 2:
                return f" {count} of the nearest {len(near)} have “{tag}” instead."
        return ""

    def _by_images(
        self, kind: str, column: int, near: np.ndarray, have_it: np.ndarray
    ) -> tuple[list[str], str]:
        backing = have_it if kind == "missing" else ~have_it
        looked_at = min(_NEAREST, len(near)) if backing[:_NEAREST].any() else len(near)
        sentence = (
            f"“{self.collection.tags[column]}” is on {have_it[:looked_at].sum() or 'none'} "
            f"of the {looked_at} most similar images."
        )
        return self._names(near[backing][:_SHOWN]), sentence

    def _by_tags(
        self, kind: str, column: int, own: np.ndarray, shared: np.ndarray
    ) -> tuple[list[str], str]:
        """The image's other tags that make this one likelier, or for a wrong tag less likely."""
        collection = self.collection
        if not len(own):
            return [], " The image has no tags yet."
        shared, others = shared - (kind == "wrong"), collection.tag_counts[own] - 1
        usual = collection.tag_counts[column] / collection.is_tagged.sum()
        if kind == "missing":
            strength = shared / (others + 2) - max(min(1.5 * usual, (1 + usual) / 2), 0.1)
        else:
            strength = usual * others - 2 * shared - 1
        order = [at for at in np.argsort(-strength) if strength[at] > 0 and own[at] != column]
        tags = [collection.tags[own[at]] for at in order[:_SHOWN]]
        if not tags:
            return [], ""
        count, total = shared[order[0]], others[order[0]]
        amount = f"only {count:,}" if kind == "wrong" else f"{count:,}"
        amount = amount if count else "none"
        tag = collection.tags[column]
        return tags, f" “{tag}” is on {amount} of the {total:,} other images tagged “{tags[0]}”."

    def pairs(self, pairs: list[TagPair]) -> pd.DataFrame:
        records = []
        for first, second, kind, score, likeness, *examples, names in pairs:
            tag, other = self.collection.tags[first], self.collection.tags[second]
            both = int(self._together[first, second])
            only_tag, only_other = (self.collection.tag_counts[[first, second]] - both).tolist()
            if kind == IMPLIES:
                reason = (
                    f"{both:,} images tagged “{tag}” also have “{other}”. "
                    f"The {only_tag:,} without it look much the same."
                )
            elif names:
                reason = f"“{tag}” and “{other}” {_NAMES_AGREE[names]}. Images with both: {both:,}."
            else:
                verdict = "cannot be told from" if kind == SYNONYMS else "resemble"
                reason = (
                    f"The {only_tag:,} images with only “{tag}” {verdict} the {only_other:,} "
                    f"with only “{other}”. Images with both: {both:,}."
                )
            counts = both, only_tag, only_other
            images = map(self._names, examples)
            records.append((tag, other, kind, score, likeness, *counts, *images, reason))
        return pd.DataFrame(records, columns=PAIR_COLUMNS)

    def duplicates(self, found: Duplicates) -> pd.DataFrame:
        collection, records = self.collection, []
        found = open_duplicates(collection, found)
        for at in spanning_pairs(found):
            a, b = found.pairs[at]
            tags_a, tags_b = set(collection.tags_of(a)), set(collection.tags_of(b))
            splits = {collection.split_of(a), collection.split_of(b)}
            straddles = len(splits) > 1
            reason = "The two look nearly the same."
            if differing := sorted(tags_a ^ tags_b):
                reason += f" Only one has {', '.join(f'“{tag}”' for tag in differing)}."
            if straddles:
                first, second = (_SPLIT_USES[split] for split in SPLITS if split in splits)
                reason += f" One is {first} and the other {second}, which flatters the results."
            place = *self._names((a, b)), int(found.groups[a]), float(found.distances[at])
            sides = sorted(tags_a - tags_b), sorted(tags_b - tags_a)
            records.append((*place, bool(differing), straddles, *sides, reason))
        records.sort(key=lambda record: not (record[4] or record[5]))
        flags = {"tags_differ": bool, "straddles_split": bool}
        return pd.DataFrame(records, columns=DUPLICATE_COLUMNS).astype(flags)
