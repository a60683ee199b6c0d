"""Judgments on disk, so that a stopped job resumes and a second one judges nothing twice."""

import json
import sqlite3
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeAlias, TypeVar

from tqdm import tqdm

from tefspan.storage import cache_dir

Thing = TypeVar("Thing")
Item = TypeVar("Item")
Compute: TypeAlias = Callable[[list[Item]], Iterable[Sequence[Any]]]
WINDOW = 4096  # things prepared at a time, which keeps memory flat
STORE_EVERY = 2.0  # seconds
FILE = "judgments-1.sqlite"  # the format's version is in the name


def through_cache(
    things: Sequence[Thing],
    prepare: Callable[[Sequence[Thing]], Sequence[tuple[str | None, Item]]],
    compute: Compute[Item],
    progress: bool = False,
    unit: str = "it",
    use_cache: bool = True,
) -> Iterator[tuple[Item, Any]]:
    """Each thing's item and value, in order. `prepare` gives the keys and items of a window of things.

    An item without a key is not computed, and its value is None.
    """
    with tqdm(total=len(things), unit=unit, disable=not progress, leave=False) as bar:
        for start in range(0, len(things), WINDOW):
            prepared = prepare(things[start : start + WINDOW])
            items = {key: item for key, item in prepared if key is not None}
            bar.update(len(prepared) - len(items))
            known = recall_or_compute(items, compute, bar.update, use_cache)
            for key, item in prepared:
                yield item, None if key is None else known[key]


def recall_or_compute(
    items: Mapping[str, Item],
    compute: Compute[Item],
    advance: Callable[[int], object] = lambda count: None,
    use_cache: bool = True,
) -> dict[str, Any]:
    """Each item's value, by its key: from the cache, or else computed and stored.

    `compute` gets the missing items, and yields their values in order, a pass at a time. A value is a list of
    numbers, or bytes; or a text that says why there is none, which is not stored. `advance` hears each pass's size.
    """
    known = recall(items) if use_cache else {}
    missing = [key for key in items if key not in known]
    advance(len(known))
    if not missing:
        return known
    waiting = iter(missing)
    unstored: dict[str, Any] = {}
    stored_at = time.monotonic()
    try:
        for values in compute([items[key] for key in missing]):
            computed = {next(waiting): value for value in values}
            known |= computed
            if use_cache:
                unstored |= computed
            if time.monotonic() - stored_at >= STORE_EVERY:
                remember(unstored)
                unstored = {}
                stored_at = time.monotonic()
            advance(len(values))
    finally:
        remember(unstored)
    return known


def recall(keys: Iterable[str]) -> dict[str, Any]:
    """The stored values of those keys that have one."""
    query = "SELECT key, value FROM judgments WHERE key IN (SELECT value FROM json_each(?))"
    found = {}
    with _going_on_without_it(), closing(_connect()) as database:
        for key, value in database.execute(query, [json.dumps(list(keys))]):
            found[key] = value if isinstance(value, bytes) else json.loads(value)
    return found


def remember(values: Mapping[str, Any]) -> None:
    rows = []
    for key, value in values.items():
        if not isinstance(value, str):
            rows.append((key, value if isinstance(value, bytes) else json.dumps(value)))
    if not rows:
        return
    with _going_on_without_it(), closing(_connect()) as database, database:
        database.executemany("INSERT OR REPLACE INTO judgments VALUES (?, ?)", rows)


def _connect() -> sqlite3.Connection:
    cache_dir().mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(cache_dir() / FILE, timeout=60)
    database.execute("CREATE TABLE IF NOT EXISTS judgments (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
    return database


@contextmanager
def _going_on_without_it() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
        warnings.warn(
            f"The cache {cache_dir() / FILE} cannot be used ({error}). The job goes on without it, but cannot "
            "resume. Delete the file, or set TEFSPAN_CACHE to another folder.",
            stacklevel=1,
        )
