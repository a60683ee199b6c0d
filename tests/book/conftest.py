import json
import zipfile
from functools import cache
from types import SimpleNamespace

import nbformat
import pytest


@pytest.fixture
def stand_ins(data, tmp_path, monkeypatch):
    """The public data, with a model-written ALICE-LP in its described format."""
    folder = tmp_path / "data"
    (folder / "alice_lp").mkdir(parents=True)
    for source in data.iterdir():
        if not (link := folder / source.relative_to(data)).exists():
            link.symlink_to(source)
    monkeypatch.setenv("TEFSPAN_DATA", str(folder))

    files = {}
    names = {"0": "nicht richtig", "1": "teilweise richtig", "2": "richtig"}
    rubric = {key: {"rule": name, "description": f"Es ist {name}."} for key, name in names.items()}
    for subject in ("bio", "chemie", "math", "physik"):
        levels = {key: rubric[key] for key in ("02" if subject == "math" else "012")}
        entry = {"prompt": "Warum?", "solution": None, "learning_performance": levels}
        files[f"question_meta/{subject}"] = {f"{subject}_1": entry}
    for file in ("train", "test_ua", "test_uq"):
        scored = [("bio_1", "0"), ("bio_1", "1"), ("math_1", 2)]
        rows = [
            {
                "id": f"{file}_{i}",
                "question_id": key,
                "answer": f"Weil {file} {i} .\n",
                "learning_performance": level,
            }
            for i, (key, level) in enumerate(scored)
        ]
        files[file] = rows
    with zipfile.ZipFile(folder / "alice_lp/alice_data_public.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(f"alice_data_public/{name}.json", json.dumps(content))


@pytest.fixture(scope="session")
def defined_in(root):
    """What a chapter's cells with the tag `definitions` define. It runs none of the others."""

    @cache
    def defined(chapter):
        names = {}
        for cell in nbformat.read(root / f"notebooks/{chapter}.ipynb", 4).cells:
            if "definitions" in cell.metadata.get("tags", []):
                exec(cell.source, names)
        return SimpleNamespace(**names)

    return defined
