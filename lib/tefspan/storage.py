"""Where files go, how they are written, and how their contents and their origin are named."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache
from importlib.metadata import version
from itertools import count
from pathlib import Path

from platformdirs import user_cache_dir

_PACKAGES = ("tefspan", "torch", "transformers", "sentencex", "scikit-learn")
_version_of = cache(version)  # looking one up searches every installed package


def cache_dir() -> Path:
    """The folder for downloads, judgments and checkpoints: `TEFSPAN_CACHE`, or the user's cache."""
    return Path(os.environ.get("TEFSPAN_CACHE") or user_cache_dir("tefspan"))


def digest(value: object) -> str:
    """A short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:24]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def provenance() -> dict[str, object]:
    """What a job notes so that its result can be cited."""
    return {"versions": {name: _version_of(name) for name in _PACKAGES}, "date": date.today().isoformat()}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def place_for_old(folder: Path, name: str, suffix: str = "") -> Path:
    """The first of `name.old-1`, `name.old-2` and so on that is free."""
    places = (folder / f"{name}.old-{number}{suffix}" for number in count(1))
    return next(place for place in places if not place.exists())


@contextmanager
def keeping_edits(path: Path) -> Iterator[None]:
    """For a block that writes `path`. If someone has changed it since the last such block, a copy is kept."""
    receipt = cache_dir() / "written" / digest(path.resolve())
    was_written = os.path.isfile(receipt) and path.is_file()
    if was_written and receipt.read_bytes() != checksum(path.read_bytes()).encode():
        kept = shutil.copy2(path, place_for_old(path.parent, path.stem, path.suffix))
        logging.getLogger("tefspan").warning(
            f"{path} was edited after tefspan wrote it, and the new one lacks those edits. They are kept in "
            f"{kept}. To use labels or marks from it, give it back with --labels or --marks."
        )
    yield
    with suppress(OSError), replacing(receipt) as scratch:  # a job goes on without its cache
        scratch.write_text(checksum(path.read_bytes()))
