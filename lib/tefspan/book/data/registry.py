"""The public files: from `TEFSPAN_DATA`, or downloaded from a pinned URL, and checked against their hash."""

import csv
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import pooch

from tefspan.book.data.rebuilds import REBUILDERS
from tefspan.errors import InputError, unknown
from tefspan.storage import cache_dir, replacing


@dataclass(frozen=True)
class Source:
    """A row of `files.csv`. `rebuild` names the function that makes a sample from public files."""

    file: str
    url: str
    sha256: str
    rebuild: str


with Path(__file__).with_name("files.csv").open(encoding="utf-8") as _rows:
    FILES = {row["file"]: Source(**row) for row in csv.DictReader(_rows)}


def fetch(name: str) -> Path:
    """The path of a checked copy of the file `name`, such as `imdb/test_sample.jsonl`."""
    if name not in FILES:
        raise unknown("data file", name, FILES)
    source, folder, cached = FILES[name], os.environ.get("TEFSPAN_DATA"), cache_dir() / "data" / name
    if folder and (given := Path(folder, name)).is_file():
        return _checked(source, given, str(given))
    if cached.is_file():
        return _checked(source, cached, str(cached))
    try:
        with replacing(cached) as scratch:
            if source.rebuild:
                scratch.write_bytes(REBUILDERS[source.rebuild](name, source.url, fetch, _download_part))
            else:
                pooch.HTTPDownloader(timeout=30)(source.url, str(scratch), None)
            _checked(source, scratch, f"{name}, as {'rebuilt' if source.rebuild else 'downloaded'}")
    except OSError as error:  # which a failed request is too
        origin = "Its parts come from" if source.rebuild else "It comes from"
        raise InputError(
            f"Cannot download {name} ({type(error).__name__}). {origin} {source.url}. Put the file at "
            f"{Path(folder or '<folder>', name)}"
            + ("." if folder else " and set TEFSPAN_DATA to that folder.")
        ) from error
    return cached


def _download_part(url: str) -> bytes:
    """One of many small files, kept so that a broken rebuild resumes. Their hash is checked together."""
    pooch.get_logger().setLevel("WARNING")
    return Path(pooch.retrieve(url, None, path=cache_dir() / "data" / "parts")).read_bytes()


def _checked(source: Source, path: Path, name: str) -> Path:
    found = hashlib.sha256(path.read_bytes()).hexdigest()
    if source.sha256 and found != source.sha256:
        raise InputError(f"{name}: its SHA-256 is {found}, not {source.sha256}. Delete it or replace it.")
    return path
