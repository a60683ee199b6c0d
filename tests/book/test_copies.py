"""Bringing a reader's copy of the book up to date."""

import nbformat
import pytest
from tefspan import InputError
from tefspan.book import copies, site
from tefspan.cli import main


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".ipynb"):
            nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(text)]), root / name)
        else:
            (root / name).write_text(text)


def read(root, name):
    return (
        nbformat.read(root / name, 4).cells[0].source
        if name.endswith(".ipynb")
        else (root / name).read_text()
    )


RECORDS = {f"book/results/tef/{name}.json": "ours" for name in ("stays", "withdrawn", "rerun", "deleted")}
PAGES = {"_toc.yml": "1", **{f"notebooks/tef/{name}.ipynb": "old" for name in ("built", "edited", "cut")}}


@pytest.fixture
def books(tmp_path):
    """A newer book, and a reader's copy of an older one, in which she has worked."""
    old, new, copy = (tmp_path / name for name in ("old", "new", "copy"))
    write(old, RECORDS | PAGES)
    copies.copy_book(old, copy)
    write(new, {f"book/results/tef/{name}.json": "ours" for name in ("stays", "deleted", "added")})
    write(new, {"_toc.yml": "2", **{f"notebooks/tef/{name}.ipynb": "new" for name in ("built", "edited")}})

    write(copy, {"book/results/tef/own.json": "hers", "book/results/tef/rerun.json": "hers"})
    write(copy, {"notebooks/tef/edited.ipynb": "hers", "notebooks/notes.txt": "hers"})
    (copy / "book/results/tef/deleted.json").unlink()
    built = nbformat.read(copy / "notebooks/tef/built.ipynb", 4)
    built.cells[0].outputs = [nbformat.v4.new_output("stream", text="an output of her build")]
    nbformat.write(built, copy / "notebooks/tef/built.ipynb")
    return new, copy


def test_what_is_ours_is_replaced_or_withdrawn_and_what_is_hers_is_kept(books, capsys):
    new, copy = books
    assert copies.is_behind(new, copy)
    copies.copy_book(new, copy)
    assert {name: read(copy, name) for name in copies.manifest_of(copy)} == {
        "_toc.yml": "2",
        "book/results/tef/added.json": "ours",
        "book/results/tef/own.json": "hers",
        "book/results/tef/rerun.json": "hers",
        "book/results/tef/stays.json": "ours",
        "notebooks/notes.txt": "hers",
        "notebooks/tef/built.ipynb": "new",
        "notebooks/tef/edited.ipynb": "hers",
    }
    assert read(copy, "_build/shipped/notebooks/tef/edited.ipynb") == "new"
    said = capsys.readouterr().out
    assert "Dropped book/results/tef/withdrawn.json" in said and "Kept notebooks/tef/edited.ipynb" in said
    assert not copies.is_behind(new, copy)


def test_it_works_again_at_the_next_release(books):
    new, copy = books
    copies.copy_book(new, copy)
    (new / "book/results/tef/added.json").unlink()
    write(new, {f"notebooks/tef/{name}.ipynb": "newer" for name in ("built", "edited")})
    copies.copy_book(new, copy)
    assert (
        not (copy / "book/results/tef/added.json").exists() and (copy / "book/results/tef/own.json").exists()
    )
    assert [read(copy, f"notebooks/tef/{name}.ipynb") for name in ("built", "edited")] == ["newer", "hers"]


def test_a_checkout_and_another_book_are_left_alone(books, tmp_path):
    new, copy = books
    (copy / "lib/tefspan").mkdir(parents=True)
    write(tmp_path / "other", {"_toc.yml": "another book"})
    assert not copies.is_behind(new, copy) and not copies.is_behind(new, tmp_path / "other")


def test_a_damaged_manifest_is_named(books):
    new, copy = books
    (copy / copies.MANIFEST).write_text("{")
    with pytest.raises(InputError, match="manifest.json: it is damaged"):
        copies.is_behind(new, copy)


def test_the_command_brings_a_copy_up_to_date_but_its_plan_changes_nothing(root, tmp_path, monkeypatch):
    old, copy = tmp_path / "old", tmp_path / "copy"
    write(old, RECORDS | PAGES)
    copies.copy_book(old, copy)
    before = copies.manifest_of(copy)
    assert main(["book", "--profile", "cpu", "--plan", "--dir", str(copy)]) == 0
    assert copies.manifest_of(copy) == before
    monkeypatch.setattr(site, "_run_and_publish", lambda *_: 0)
    assert main(["book", "--dir", str(copy)]) == 0
    assert copies.manifest_of(copy) == copies.manifest_of(root)
