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
def replacing_output(path: Path) -> Iterator[Path]:
    """As `replacing`. A file that is in the way is kept beside it, unless it is known to be our own, unedited."""
    with replacing(path) as scratch:
        yield scratch
        new = scratch.read_bytes()
        old = path.read_bytes() if path.is_file() else b""
        if old and old != new and not os.path.isfile(_receipt(old)):
            kept = shutil.copy2(path, place_for_old(path.parent, path.stem, path.suffix))
            logging.getLogger("tefspan").warning(
                f"{path} may hold someone's work, which is kept in {kept}. The labels or marks in an --out table "
                "count once you give it back with --labels or --marks."
            )
    with suppress(OSError), replacing(_receipt(new)) as receipt:  # a job goes on without its cache
        receipt.touch()


def _receipt(content: bytes) -> Path:
    return cache_dir() / "written" / checksum(content)
