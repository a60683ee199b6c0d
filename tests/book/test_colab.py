import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import nbformat
import pytest
from tefspan import InputError
from tefspan.book.chapter import check_parameters
from tefspan.book.colab import stamp

URL = "https://github.com/some-one/some.book"


@pytest.fixture
def chapter(root, tmp_path):
    """A chapter, alone in a book that has its repository."""
    (tmp_path / "notebooks/tef").mkdir(parents=True)
    (tmp_path / "_config.yml").write_text(f"repository: {{url: {URL}, branch: trunk}}")
    return Path(shutil.copy(root / "notebooks/tef/votes.ipynb", tmp_path / "notebooks/tef"))


def code_of(chapter):
    return [cell.source for cell in nbformat.read(chapter, 4).cells if cell.cell_type == "code"]


def test_every_chapter_has_its_set_up_cell_and_link(root):
    assert stamp(root, write=False) == [], "run `make colab`"


def test_the_link_and_the_cell_follow_the_setting(chapter, tmp_path):
    assert stamp(tmp_path) == [chapter] and stamp(tmp_path) == []
    nbformat.validate(nbformat.read(chapter, 4))
    assert "/github/some-one/some.book/blob/trunk/notebooks/tef/votes.ipynb)" in chapter.read_text()
    cells = len(code_of(chapter))
    (tmp_path / "_config.yml").write_text("repository: {url: ''}")
    assert stamp(tmp_path) == [chapter]
    assert "some-one" not in chapter.read_text() and len(code_of(chapter)) == cells
    (tmp_path / "_config.yml").write_text("repository: {url: some.book}")
    with pytest.raises(InputError, match="OWNER/NAME"):
        stamp(tmp_path)


@pytest.mark.parametrize("on_colab", [False, True])
def test_the_cell_sets_up_once_on_colab_and_leaves_the_parameters_alone(
    chapter, tmp_path, monkeypatch, on_colab
):
    commands = []

    def pretend(command):
        commands.append(command)
        (tmp_path / "tefspan-book").mkdir(exist_ok=True)
        (tmp_path / "tefspan-book/_toc.yml").touch()

    stamp(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "check_call", pretend)
    if on_colab:
        monkeypatch.setitem(sys.modules, "google.colab", ModuleType("google.colab"))
    setup, parameters = code_of(chapter)[:2]
    names = {}
    for source in (setup, setup, parameters):
        exec(source, names)
    assert "seed" in check_parameters(names)
    if on_colab:
        clone, install = commands
        assert clone[-3:] == ["trunk", URL, "tefspan-book"] and install[-1] == "./tefspan-book"
        assert Path.cwd().name == "tefspan-book"
    else:
        assert not commands and Path.cwd() == tmp_path
