"""The package, installed outside the checkout. Its dependencies are borrowed from this environment."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def install(root, tmp_path, monkeypatch):
    """Install by a route, and return a function that runs a shell's lines in that environment."""
    monkeypatch.delenv("PYTHONPATH", raising=False)  # it would hide the installed package
    programs = tmp_path / "env" / "bin"
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")

    def shell(lines, where=tmp_path):
        done = subprocess.run(["bash", "-e", "-c", lines], cwd=where, capture_output=True, text=True)
        assert done.returncode == 0, f"{lines}\n{done.stderr[-2000:]}"
        return done.stdout.strip()

    def by(route):
        source = f"git+{root.as_uri()}"
        if route == "wheel":
            shell(f"'{sys.executable}' -m build --outdir . '{root}'")
            [source] = tmp_path.glob("*.whl")
        venv.create(programs.parent, with_pip=True)
        shell(f"pip install -q --no-deps '{source}'")
        packages = Path(shell("python -c 'import sysconfig; print(sysconfig.get_path(\"purelib\"))'"))
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        (programs / "papermill").write_text('#!/bin/sh\nexec python -m papermill "$@"\n')
        (programs / "papermill").chmod(0o755)
        assert shell("python -c 'import tefspan; print(tefspan.__file__)'").startswith(str(packages))
        return shell

    return by


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_package_runs_both_jobs_and_builds_the_book(root, tmp_path, install, route):
    shell = install(route)
    small = "--model HuggingFaceTB/SmolLM2-135M-Instruct"
    shell("tefspan example .")
    shell(f"tefspan measure posts.csv --codebook mind {small} --limit 1 --out labels.csv --report posts.html")
    assert pd.read_csv(tmp_path / "labels.csv").prediction.isin(["change", "stability"]).sum() == 6
    shell(f"tefspan train quiz.csv --rubrics rubrics.yaml {small} --out scorer")
    shell("tefspan score quiz.csv --rubrics rubrics.yaml --model scorer --out scores.csv --report class.html")
    assert pd.read_csv(tmp_path / "scores.csv").prediction.notna().all()

    # Both routes ship the same chapters, so one executes them all. Each builds the whole site.
    shell("tefspan book --dir copy" + " --only fusion" * (route == "wheel"))
    executed = len(list(tmp_path.glob("copy/_build/runs/*/*.ipynb")))
    assert executed == (1 if route == "wheel" else len(list(root.glob("notebooks/*/*.ipynb"))))
    assert "IMDB test reviews" in (tmp_path / "copy/_build/html/notebooks/tef/results.html").read_text()


def test_the_commands_for_a_users_own_files_run_as_printed(root, tmp_path, install, printed):
    shell = install("wheel")
    tour = [block for block in printed("notebooks/start/tour.ipynb") if "tefspan " in block]
    shell("".join(tour))
    mine = tmp_path / "mine"
    labelled = pd.read_csv(mine / "labels.csv").merge(
        pd.read_csv(root / "lib/tefspan/embedded/posts.csv"), on="id"
    )
    assert (labelled.prediction == labelled.label).mean() >= 0.75
    assert (mine / "review.xlsx").is_file()

    described = {"yes": "The writer mentions the acting.", "no": "The writer does not mention the acting."}
    acting = {"question": "Does the writer mention the acting?", "labels": described}
    film = (mine / "codebook.yaml").read_text()
    (mine / "codebook.yaml").write_text(json.dumps({"dimensions": {"acting": acting}}))
    shell(next(line for line in "".join(tour).splitlines() if "tefspan measure" in line), where=mine)
    assert set(pd.read_csv(mine / "labels.csv").prediction) == set(described)  # the tour's exercise
    (mine / "codebook.yaml").write_text(film)

    [readme] = [block for block in printed("README.md") if "tefspan measure" in block]
    shell(readme.replace("source .venv/bin/activate", ""))
    assert (mine / "gradebook.xlsx").is_file() and (mine / "class.html").is_file()

    for chapter, result in [("posts", "labels.xlsx"), ("answers", "scores.xlsx")]:
        shell(printed(f"notebooks/apply/{chapter}.ipynb")[-1], where=mine)
        assert (mine / "results" / result).is_file()
