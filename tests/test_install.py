"""The package, installed outside the checkout. Its dependencies are borrowed from this environment."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_package_builds_the_book_and_labels_a_csv(root, tmp_path, monkeypatch, route):
    monkeypatch.delenv("PYTHONPATH", raising=False)  # it would hide the installed package

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True
        ).stdout.strip()

    source = f"git+{root.as_uri()}"
    if route == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, root)
        [source] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", with_pip=True)
    python, tefspan = tmp_path / "env/bin/python", tmp_path / "env/bin/tefspan"
    run(python, "-m", "pip", "install", "-q", "--no-deps", source)
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import tefspan; print(tefspan.__file__)").startswith(str(packages))

    (tmp_path / "posts.csv").write_text("text\nOpen the borders. Trade helps everyone.\n")
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    run(tefspan, "measure", "posts.csv", "--codebook", "mind", "--model", model, "--out", "labels.csv")
    assert pd.read_csv(tmp_path / "labels.csv").prediction.isin(["change", "stability"]).sum() == 6

    # Both routes ship the same chapters, so one executes them all. Each builds the whole site.
    run(tefspan, "book", "--dir", "copy", *(["--only", "fusion"] if route == "wheel" else []))
    executed = len(list(tmp_path.glob("copy/_build/runs/*/*.ipynb")))
    assert executed == (1 if route == "wheel" else len(list(root.glob("notebooks/*/*.ipynb"))))
    assert "IMDB test reviews" in (tmp_path / "copy/_build/html/notebooks/tef/results.html").read_text()
