"""Reading files again: the source before it is changed, and the result before it is kept."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from annotator.collection import TRAIN, Collection
from annotator.errors import InputError, UnwritableError
from annotator.formats.files import read_traced
from annotator.formats.reading.locate import image_key
from annotator.formats.reading.trace import Trace
from annotator.tags import tag_keys
from annotator.utils.atomic import ChangedError
from annotator.utils.progress import say
from annotator.wording import counted, listing

State = dict[str, tuple[list[str], str]]  # by image key, the tags and the split


def state_of(
    collection: Collection, names: Mapping[str, str] = {}, images: Iterable[str] | None = None
) -> State:
    """The tags and split of these images, by default all, under any new `names`."""
    rows = range(len(collection)) if images is None else map(collection.row_of.__getitem__, images)
    return {
        image_key(names.get(image, image)): (collection.tags_of(row), collection.split_of(row))
        for row in rows
        for image in [collection.images[row]]
    }


def traces_of(source: Collection) -> dict[Path, Trace]:
    """Trace the source's files, or raise a ChangedError unless they still read as `source`."""
    now, traces = read_traced(source.origin)
    if now.images != source.images or state_of(now) != state_of(source):
        raise ChangedError(source.source)
    return traces


@contextmanager
def rereading() -> Iterator[None]:
    """Refuse to write what cannot be read again."""
    try:
        yield
    except InputError as error:
        problem = str(error).rstrip(".")
        raise UnwritableError(f"the result could not be read again ({problem})") from error


def compare(expected: State, found: State, hint: str = "") -> None:
    """Raise an UnwritableError unless the images and tags agree, and report splits that do not."""
    if odd := sorted(expected.keys() ^ found.keys()):
        fate = "no longer" if odd[0] in expected else "still"
        raise UnwritableError(f"'{odd[0]}' would {fate} be listed{hint}")
    for name, (tags, _) in expected.items():
        if tag_keys(found[name][0]) != tag_keys(tags):
            raise UnwritableError(
                f"'{name}' would be read back with {listing(found[name][0]) or 'no tags'} "
                f"instead of {listing(tags) or 'none'}{hint}"
            )
    splits = ((name, split, found[name][1] or TRAIN) for name, (_, split) in expected.items())
    if names := [name for name, wanted, read in splits if wanted not in ("", read)]:
        say(
            f"Left the split of {counted(len(names), 'image')} unwritten, since the source as it "
            f"is read has no way to say it: {listing(names)}."
        )
