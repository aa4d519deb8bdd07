"""A copy of a folder whose tags are in .txt or .xmp sidecars, or within the photos."""

from dataclasses import replace

from annotator.formats.in_place import SIDECAR_WRITERS
from annotator.formats.patching.edits import edits_between
from annotator.formats.photos import sidecars
from annotator.formats.reading.locate import image_key
from annotator.formats.reading.splits import folder_splits
from annotator.formats.registry import WRITERS
from annotator.formats.source_copy.layout import Layout
from annotator.formats.source_copy.split_folders import SplitPaths


class Sidecars(Layout):
    """The sidecars become what an export over the source would make of them."""

    def plan(self) -> None:
        read, wanted, tree = self.read, self.wanted, self.tree
        writer, edits = SIDECAR_WRITERS[read.format], edits_between(read, wanted)
        # Photo programs write keywords into the photos, and would reach the originals.
        tree.links_pictures = read.format != "photos"
        tree.include_pictures(read)
        splits = folder_splits(read.images)
        # Where folders tell the split, no manifest is wanted for it.
        written = replace(wanted, has_split=False) if any(splits) else wanted
        for path, content in WRITERS[writer].write(written, read.source):
            tree.include(path)
            tree.put(tree.places[path], content)
        pairs = sidecars.source_pairs(read, f".{writer}")
        paths = SplitPaths(zip(read.images, splits, strict=True))
        for image in sorted(range(len(read)), key=lambda image: image not in edits.dropped):
            name, split = read.images[image], edits.splits.get(image, read.split_of(image))
            pair = pairs[sidecars.name_key(name)]
            picture = tree.places[pair.image] if pair.image else name
            beside = tree.companions(picture)
            apart = [tree.places[one] for one in pair.sidecars if tree.places[one] not in beside]
            if image in edits.dropped:
                for place in (picture, *apart):
                    tree.move(place, [])
                continue
            if (moved := paths.moved(picture, splits[image], split or splits[image])) != picture:
                tree.move(picture, [name := tree.free(moved)])
                tree.note_name(moved, name)
            self.expected[image_key(name)] = edits.tags.get(image, read.tags_of(image)), split
