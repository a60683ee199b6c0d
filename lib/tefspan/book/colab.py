"""Give every chapter its launch link and its set-up cell for Google Colab: `make colab`.

Both are made from `repository` in _config.yml. Run it again when that changes, or when a chapter is added.
"""

import re
from pathlib import Path
from typing import Any

import nbformat
import yaml

from tefspan.book.records import book_root
from tefspan.errors import InputError
from tefspan.storage import replacing

# Its names begin with an underscore, or `check_parameters` would take them for misspelt parameters.
_SETUP = """\
# On Google Colab, this fetches the book and installs tefspan. Anywhere else it does nothing.
import os
import subprocess
import sys

_repository = "{url}"
_branch = "{branch}"
if "google.colab" in sys.modules and not os.path.exists("_toc.yml"):
    if not os.path.exists("tefspan-book"):
        assert _repository, "Put the address of the book's repository in _repository."
        _clone = ["git", "clone", "--depth=1", "-b", _branch, _repository]
        subprocess.check_call([*_clone, "tefspan-book"])
    _install = [sys.executable, "-m", "pip", "install", "--quiet"]
    subprocess.check_call([*_install, "./tefspan-book"])
    os.chdir("tefspan-book")"""
_LINK = "[Open this chapter in Google Colab](https://colab.research.google.com/github/{project}/blob/{branch}/{path})"
_GITHUB = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def stamp(root: Path, write: bool = True) -> list[Path]:
    """Bring each chapter's link and cell up to date, and return the chapters that were not."""
    repository = yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8")).get("repository") or {}
    url = repository.get("url") or ""
    branch = repository.get("branch") or "main"
    project = _GITHUB.fullmatch(url)
    if url and not project:
        raise InputError(
            f"_config.yml: Colab needs a repository like https://github.com/OWNER/NAME, not {url}."
        )
    stale = []
    for path in sorted(root.glob("notebooks/*/*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        added = [_setup_cell(_SETUP.format(url=url, branch=branch))]
        if project:
            link = _LINK.format(project=project[1], branch=branch, path=path.relative_to(root).as_posix())
            added.insert(0, nbformat.v4.new_markdown_cell(link, id="launch", metadata={"tags": ["launch"]}))
        cells = [
            cell for cell in notebook.cells if not {"setup", "launch"} & set(cell.metadata.get("tags", []))
        ]
        first_code = [cell.cell_type for cell in cells].index("code")
        cells[first_code:first_code] = added
        if list(map(_content, cells)) == list(map(_content, notebook.cells)):
            continue
        stale.append(path)
        if write:
            notebook.cells = cells
            with replacing(path) as scratch:
                nbformat.write(notebook, scratch)
    return stale


def _setup_cell(source: str) -> Any:
    """It prints nothing, so it is stored as it would be after a run."""
    return nbformat.v4.new_code_cell(
        source, id="setup", execution_count=1, metadata={"tags": ["setup", "remove-cell"]}
    )


def _content(cell: Any) -> tuple[str, list[str]]:
    return cell.source, cell.metadata.get("tags", [])


if __name__ == "__main__":
    print(f"Chapters changed: {len(stamp(book_root()))}.")
