"""A reader's copy of the book: make one, and bring an older one up to date without losing her work.

A manifest gives the hash of each file as we shipped it. A file that still has that hash is ours to replace or
to withdraw. Any other is the reader's.
"""

import hashlib
import json
import shutil
from pathlib import Path

from tefspan.errors import InputError
from tefspan.storage import digest, replacing

PARTS = ("book", "notebooks", "CHANGELOG.md", "_config.yml", "_toc.yml")
MANIFEST = ".tefspan-manifest.json"
Manifest = dict[str, str]


def packaged() -> Path:
    """The book that came with this tefspan."""
    package = Path(__file__).parents[1]
    return package / "_source" if (package / "_source").is_dir() else package.parents[1]


def manifest_of(root: Path) -> Manifest:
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
        try:
            return digest(["".join(cell["source"]) for cell in json.loads(content)["cells"]])
        except (ValueError, KeyError, TypeError):
            pass  # not a notebook that we shipped, so any other hash will do
    return hashlib.sha256(content).hexdigest()[:24]


def copy_book(source: Path, root: Path) -> None:
    if root.is_file() or any((root / part).exists() for part in PARTS):
        raise InputError(f"{root}: copying the book here would overwrite other files. Choose another --dir.")
    shipped = manifest_of(source)
    for name in shipped:
        _copy(source / name, root / name)
    _write_manifest(root, shipped)


def is_out_of_date(source: Path, root: Path) -> bool:
    """Whether `root` is a copy of another version of the book. A checkout is git's to update, and never is."""
    before = _as_shipped(root)
    return before is not None and before != manifest_of(source)


def update_copy(source: Path, root: Path) -> None:
    before = _as_shipped(root) or {}
    shipped = manifest_of(source)
    present = manifest_of(root)
    updated, withdrawn, kept = [], [], []
    for name in sorted(before.keys() | shipped.keys()):
        hers = present.get(name)
        if hers not in (None, before.get(name), shipped.get(name)):
            kept.append(name)
        elif name not in shipped:
            if hers:
                (root / name).unlink()
                withdrawn.append(name)
        elif hers or not (_is_record(name) and name in before):  # a record that she deleted stays so
            _copy(source / name, root / name)  # even with the same cells, for its new outputs
            if hers != shipped[name]:
                updated.append(name)
    _write_manifest(root, shipped)

    own_records = [
        name for name in present if _is_record(name) and name not in before and name not in shipped
    ]
    own_records += filter(_is_record, kept)
    print(f"Brought {root} up to date. New or changed files: {len(updated)}.")
    print(f"Dropped the records that tefspan has withdrawn: {sum(map(_is_record, withdrawn))}.")
    print(f"Kept the records that are your own: {len(own_records)}.")
    for name in kept:
        if _is_record(name):
            continue
        print(f"Kept {name}, which you changed.")
        if name in shipped and shipped[name] != before.get(name):
            _copy(source / name, root / "_build" / "shipped" / name)
            print(f"  Its new version is _build/shipped/{name}.")


def _as_shipped(root: Path) -> Manifest | None:
    """The manifest of the book that `root` was copied from, or None if it is no copy."""
    if (root / "lib" / "tefspan").is_dir():
        return None
    path = root / MANIFEST
    if path.is_file():
        try:
            return dict(json.loads(path.read_text(encoding="utf-8")))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: it is damaged. Restore it, or choose another --dir.") from error
    return None


def _is_record(name: str) -> bool:
    return name.startswith("book/results/") and name.endswith(".json")


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)


def _write_manifest(root: Path, manifest: Manifest) -> None:
    with replacing(root / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest, indent=0) + "\n", encoding="utf-8")
