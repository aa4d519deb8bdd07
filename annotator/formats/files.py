"""Reading a collection in any format, and writing one."""

from dataclasses import replace
from pathlib import Path

from annotator.collection import Collection, ReadOptions
from annotator.errors import InputError
from annotator.formats.detect import detect
from annotator.formats.protected import check_replaceable
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.text import check_encoding
from annotator.formats.registry import READERS, reader_named, writer_named
from annotator.utils import atomic
from annotator.utils.collector import collector_paused
from annotator.utils.progress import say
from annotator.utils.resources import absolute
from annotator.wording import counted, listing

SOURCE = "source"

_DEFAULTS = ReadOptions()


class OutputExistsError(InputError):
    """An export would replace files. `conflict` says which, without saying what to do."""

    def __init__(self, conflict: str) -> None:
        super().__init__(f"{conflict} Use --overwrite to replace what is there.")
        self.conflict = conflict


def read_collection(
    path: Path | str, options: ReadOptions = _DEFAULTS, *, with_pictures: bool = True
) -> Collection:
    """Read a tag file or a folder. No pixels are decoded, and the images need not exist.

    Unless `with_pictures`, they are neither looked for nor unpacked.
    """
    source = absolute(path)
    if options.images:
        options = replace(options, images=absolute(options.images))
    if options.encoding:
        check_encoding(options.encoding)
    wanted = reader_named(options)
    try:
        if not source.is_dir() and not source.is_file():
            raise InputError(f"{path}: no such file or folder.")
        found = detect(source, wanted)
        into = Builder(source, found.format, options)
        into.has_pictures = with_pictures
        if len(found.parts) == 1 and found.parts[0].path.is_file():
            into.tag_file = found.parts[0].path
        if found.note:
            into.note(found.note)
        with collector_paused():
            for part in found.parts:
                into.part_folder, into.part_split = part.folder, part.split
                READERS[found.format].read(part.path, into)
            return into.finish()
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def write_collection(
    collection: Collection, format: str, out: Path | str, *, overwrite: bool = False
) -> None:
    """Write a file, or a folder of sidecars. No file takes its place until all are written.

    Over the collection's own tag file, or their folder, only what was decided changes. A file that
    would stay the same is not written, and an image or a feature file is never replaced.
    """
    from annotator.formats import in_place  # Every command would otherwise wait for it to load.

    if format.lower() == SOURCE:
        from annotator.formats.source_copy.writing import write_source

        return write_source(collection, absolute(out), overwrite=overwrite)
    writer, target = writer_named(format), absolute(out)
    notes: list[str] = []
    try:
        if writer.suffix and not target.is_dir():
            check_replaceable(collection, [target])
        if writer.suffix and (tag_files := in_place.tag_files_at(collection, target)):
            if not overwrite:
                raise _exists(tag_files, out)
            with collector_paused():
                files, notes = in_place.write_back(collection, writer, tag_files)
            if not target.is_dir():  # which may be another name of the tag file
                files = [(target, content) for _, content in files]
        else:
            files = writer.write(collection, target)
        changed = [(path, content) for path, content in files if not atomic.holds(path, content)]
        if not writer.suffix:
            check_replaceable(collection, [path for path, _ in changed])
        # What an interrupted export did write is no obstacle to completing it.
        if not overwrite and any(path.is_file() for path, _ in changed or files):
            raise _exists([path for path, _ in files if path.is_file()], out)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or out}: {error.strerror}.") from error
    except UnicodeEncodeError as error:
        raise InputError(
            f"Cannot write {out}: an image's file name is not Unicode. Rename it."
        ) from error
    # A writer may leave out the sidecars that stay the same, so every photo's folder is tidied.
    photos = {} if writer.suffix else {file.parent: file for file in collection.files if file}
    inside = [file for file in photos.values() if file.is_relative_to(target)]
    atomic.tidy_beside([*inside, *(path for path, _ in files)] or [target])
    atomic.write_all(changed)
    for note in notes:
        say(note)


def write_table(collection: Collection, content: bytes, out: Path, *, overwrite: bool) -> None:
    """Write a table about the collection, which must replace none of its own files."""
    from annotator.formats import in_place

    if not out.is_dir():
        check_replaceable(collection, [out])
        if in_place.tag_files_at(collection, out):
            raise InputError(f"{out} is the collection's source. Name another file.")
        if out.is_file() and not overwrite:
            raise _exists([out], out)
    atomic.write_all([(out, content)])


def _exists(existing: list[Path], out: Path | str) -> OutputExistsError:
    if len(existing) == 1:
        return OutputExistsError(f"{existing[0]} already exists.")
    return OutputExistsError(
        f"{out} already holds {counted(len(existing), 'file')} of this export "
        f"({listing((path.name for path in existing), 3)})."
    )
