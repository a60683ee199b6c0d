"""Judgments on disk, so that a stopped run resumes."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing

from tefspan.storage import cache_dir


def _connect() -> sqlite3.Connection:
    # The format version is in the file's name.
    database = sqlite3.connect(cache_dir() / "judgments-1.sqlite", timeout=60)
    database.execute("CREATE TABLE IF NOT EXISTS judgments (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
    return database


def recall(keys: Iterable[str]) -> dict[str, list[float]]:
    """The stored values of those keys that have one."""
    with closing(_connect()) as database:
        rows = (database.execute("SELECT * FROM judgments WHERE key = ?", (key,)).fetchone() for key in keys)
        return {row[0]: json.loads(row[1]) for row in rows if row}


def remember(values: Mapping[str, list[float]]) -> None:
    rows = [(key, json.dumps(value)) for key, value in values.items()]
    with closing(_connect()) as database, database:
        database.executemany("INSERT OR REPLACE INTO judgments VALUES (?, ?)", rows)
