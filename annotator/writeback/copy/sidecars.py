"""A copy of a folder whose tags are in .txt or .xmp sidecars, or within the photos."""

from annotator.formats.photos.sidecars import name_key
from annotator.formats.reading.splits import folder_splits
from annotator.formats.registry import format_of
from annotator.writeback.copy.layout import Layout
from annotator.writeback.copy.split_folders import SplitPaths
from annotator.writeback.copy.tree import note_renaming
from annotator.writeback.sidecars.slots import source_files
from annotator.writeback.sidecars.writing import sidecar_files
from annotator.writeback.target import target_of


class Sidecars(Layout):
    """The sidecars become what an export over the source would make of them."""

    def plan(self) -> None:
        source, changes, tree = self.source, self.changes, self.tree
        suffix, splits = format_of(source).sidecar, folder_splits(source.images)
        tree.include_pictures(source)
        # Where folders tell the split, no manifest is wanted for it.
        written = changes.without_splits() if any(splits) else changes
        for path, content in sidecar_files(
            written, suffix, target_of(source, source.source)
        ).files.items():
            tree.include(path)
            tree.put(tree.places[path], content)
        files, old = source_files(source, suffix), dict(zip(source.images, splits, strict=True))
        paths = SplitPaths(old.items())
        for image in (*sorted(changes.dropped), *changes.splits):
            own = files[name_key(image)]
            picture = tree.places[own.image] if own.image else image
            if image in changes.dropped:
                beside = tree.companions(picture)
                for place in {picture, *map(tree.place_of, own.sidecars)} - beside.keys():
                    tree.move(place, [])
            elif (moved := paths.moved(picture, old[image], changes.splits[image])) != picture:
                self.names[image] = tree.free(moved)
                tree.move(picture, [self.names[image]])
                note_renaming(moved, self.names[image])
