"""The SQLite file that holds what cannot be computed again: decisions, splits, recent sources."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from annotator.errors import InputError
from annotator.storage.home import data_folder

SCHEMA_VERSION = 1
_SECONDS_TO_WAIT_FOR_A_WRITER = 30

_SCHEMA = (
    """CREATE TABLE collections (
        id INTEGER PRIMARY KEY,
        source BLOB NOT NULL,       -- where it was last seen
        fingerprint TEXT NOT NULL,  -- JSON: a sample of its images
        test_images TEXT,           -- JSON list, once a split has been made
        seen INTEGER NOT NULL)      -- of several at one source, the highest is there now""",
    """CREATE TABLE steps (
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, so the last one names a state
        collection INTEGER NOT NULL REFERENCES collections,
        action TEXT NOT NULL,       -- steps that share it are undone together
        step TEXT NOT NULL)         -- JSON, as in an exported review""",
    "CREATE INDEX steps_in_order ON steps (collection, id)",
    "CREATE TABLE feature_files (digest TEXT PRIMARY KEY, images TEXT NOT NULL)",
    "CREATE TABLE recent (source BLOB UNIQUE, options TEXT NOT NULL, features TEXT NOT NULL)",
)


def store_file() -> Path:
    return data_folder() / "reviews.sqlite"


@contextmanager
def transaction(*, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A consistent view of the store. What is written lands whole or not at all.

    Each use has its own connection, so any thread or process may call it.
    """
    file = store_file()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(
            sqlite3.connect(file, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None)
        ) as db:
            _check_schema(db, file)
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")
    except (OSError, sqlite3.OperationalError) as error:
        raise InputError(
            f"{file}: the review store cannot be used ({error}). Check its folder's free space "
            "and permissions, or set ANNOTATOR_HOME to another folder."
        ) from error
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise InputError(
            f"{file}: the review store is damaged ({error}) and was left as it is. "
            "Restore it from a backup, or move it aside to start without saved decisions."
        ) from error


def _check_schema(db: sqlite3.Connection, file: Path) -> None:
    if _version(db) == 0:
        db.execute("BEGIN IMMEDIATE")
        if _version(db) == 0:  # Another process may have got there first.
            if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it holds another program's tables")
            for statement in _SCHEMA:
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        db.execute("COMMIT")
    elif (version := _version(db)) > SCHEMA_VERSION:
        raise InputError(
            f"{file}: the review store has version {version}, and this Annotator reads up to "
            f"{SCHEMA_VERSION}. It was left as it is; upgrade Annotator to open it."
        )


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]
