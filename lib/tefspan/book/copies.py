"""A reader's copy of the book: make one, and bring an older one up to date without losing her work.

A manifest gives the hash of each file as we shipped it. A file that still has that hash is ours to replace or
to withdraw. Any other is the reader's.
"""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path

from tefspan.errors import InputError, counted
from tefspan.storage import digest, replacing

PARTS = ("book", "notebooks", "CHANGELOG.md", "_config.yml", "_toc.yml")
MANIFEST = ".tefspan-manifest.json"
_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "_source" if (_PACKAGE / "_source").is_dir() else _PACKAGE.parents[1]


def manifest_of(root: Path) -> dict[str, str]:
    manifest = {}
    for part in PARTS:
        for path in sorted([root / part, *root.glob(f"{part}/**/*")]):
            name = path.relative_to(root).as_posix()
            is_hidden = "/." in name or "__pycache__" in name
            if path.is_file() and not is_hidden:
                manifest[name] = _hash(path)
    return manifest


def _hash(path: Path) -> str:
    """A chapter goes by its cells' source, since building the book rewrites its outputs."""
    content = path.read_bytes().replace(b"\r\n", b"\n")
    if path.suffix == ".ipynb":
        with suppress(ValueError, KeyError, TypeError):  # a broken one is not ours, so any hash will do
            return digest(["".join(cell["source"]) for cell in json.loads(content)["cells"]])
    return hashlib.sha256(content).hexdigest()[:24]


def is_behind(source: Path, root: Path) -> bool:
    """Whether `root` holds no book, or a copy of another version. A checkout is git's to update."""
    if not (root / "_toc.yml").exists():
        return True
    is_copy = (root / MANIFEST).is_file() and not (root / "lib" / "tefspan").is_dir()
    return is_copy and _as_shipped(root) != manifest_of(source)


def _as_shipped(root: Path) -> dict[str, str]:
    try:
        return dict(json.loads((root / MANIFEST).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{root / MANIFEST}: it is damaged. Restore it, or choose another --dir.") from error


def copy_book(source: Path, root: Path) -> None:
    """Into a new folder, or over an earlier copy."""
    is_copy = (root / MANIFEST).is_file()
    if not is_copy and (root.is_file() or any((root / part).exists() for part in PARTS)):
        raise InputError(f"{root}: copying the book here would overwrite other files. Choose another --dir.")
    before = _as_shipped(root) if is_copy else {}
    shipped = manifest_of(source)
    present = manifest_of(root)
    changed = 0
    for name in shipped | before:
        hers, old, new = present.get(name), before.get(name), shipped.get(name)
        is_deleted_record = old and not hers and name.startswith("book/results/") and name.endswith(".json")
        if hers not in (None, old, new):
            print(f"Kept {name}, which you changed.")
            if new not in (None, old):
                _copy(source / name, root / "_build" / "shipped" / name)
                print(f"  Its new version is _build/shipped/{name}.")
        elif hers and not new:
            (root / name).unlink()
            print(f"Dropped {name}, which tefspan has withdrawn.")
        elif new and not is_deleted_record:
            _copy(source / name, root / name)  # even with the same cells, for its new outputs
            changed += hers != new
    with replacing(root / MANIFEST) as scratch:
        scratch.write_text(json.dumps(shipped, indent=0) + "\n", encoding="utf-8")
    print(f"{root} is up to date, with {counted(changed, 'new or changed file')}.")


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)
