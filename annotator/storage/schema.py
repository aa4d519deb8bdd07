"""The store's tables, and the migrations from their earlier versions."""

import json
import os
import sqlite3
from collections import Counter, defaultdict

from annotator.storage.records import Records

VERSION = 3
# What a collection's review consists of; the modules of `annotator.review` say what a record holds.
REVIEW_TABLES = ("steps", "images", "listings", "splits")
_RECORD_TABLES = ("collections", "recent", *REVIEW_TABLES)


def create(db: sqlite3.Connection) -> None:
    for table in _RECORD_TABLES:
        db.execute(
            f"""CREATE TABLE {table} (id INTEGER PRIMARY KEY, collection INTEGER NOT NULL,
                record TEXT NOT NULL, checksum INTEGER NOT NULL)"""
        )
        db.execute(f"CREATE INDEX {table}_by_collection ON {table} (collection, id, checksum)")
    db.execute(
        """CREATE TABLE seals (name TEXT, collection INTEGER, seal INTEGER NOT NULL,
           PRIMARY KEY (name, collection)) WITHOUT ROWID"""
    )
    db.execute(
        "CREATE TABLE IF NOT EXISTS feature_files (digest TEXT PRIMARY KEY, images TEXT NOT NULL)"
    )
    db.execute(f"PRAGMA user_version = {VERSION}")


def migrate_from_1(db: sqlite3.Connection) -> None:
    """Carry every row over. `review.upgrade` completes a review once its source is at hand."""
    collections, steps, splits = {}, defaultdict(list), {}
    try:
        for number, source, sample, test_images, seen in db.execute("SELECT * FROM collections"):
            known = [[name, key, None, tags] for name, tags, key in json.loads(sample)]
            place = os.fsdecode(source)
            collections[number] = {
                "place": place,
                "sample": known,
                "v1_sample": known,
                "seen": seen,
            }
            splits[number] = [[name, None, None] for name in json.loads(test_images or "[]")]
        stored = db.execute("SELECT collection, action, step FROM steps ORDER BY id").fetchall()
        sizes = Counter(row[:2] for row in stored)
        for number, action, step in stored:
            # Only an import made several steps at once.
            name = f"imported {action}" if sizes[number, action] > 1 else action
            steps[number].append(json.loads(step) | {"action": name})
        recent = [
            [os.fsdecode(source), json.loads(options), json.loads(features)]
            for source, options, features in db.execute("SELECT * FROM recent ORDER BY rowid")
        ]
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError(error) from error
    for table in ("collections", "steps", "recent"):
        db.execute(f"DROP TABLE {table}")
    create(db)
    Records("collections").put(db, collections)
    Records("recent").add(db, recent)
    for number in collections:
        Records("steps", number).add(db, steps[number])
        Records("splits", number).add(db, filter(None, [splits[number]]))


def migrate_from_2(db: sqlite3.Connection) -> None:
    """Version 3 only gives records further fields, each of which has a default."""
    db.execute(f"PRAGMA user_version = {VERSION}")


MIGRATIONS = {1: migrate_from_1, 2: migrate_from_2}
