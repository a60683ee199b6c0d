"""The commands that the README, the tour and Part III print for the book's own folder, as printed.

They run in a clone of the last commit, which installs its own environment. tests/test_install.py has those for
a user's files.
"""

import json
import os
import signal
import socket
import subprocess

import pandas as pd
import pytest
import requests
from requests.adapters import HTTPAdapter, Retry

pytestmark = pytest.mark.slow
INHERITED = ("PYTEST", "PYTHONPATH", "MAKE", "MFLAGS", "OMP_")


def environment(**more):
    return {name: value for name, value in os.environ.items() if not name.startswith(INHERITED)} | more


def run(lines, where):
    command = ["bash", "-e", "-c", lines]
    done = subprocess.run(command, cwd=where, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, f"{lines}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


@pytest.fixture(scope="module")
def clone(root, printed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run(f"git clone -q '{root}' .", folder)
    install = printed("notebooks/start/tour.ipynb")[0]
    assert run(f"{install}command -v tefspan", folder).endswith(f"{folder}/.venv/bin/tefspan\n")
    return folder


@pytest.fixture
def readme(printed):
    """The line of the README's commands that begins with these words."""
    lines = "".join(printed("README.md")).splitlines()
    return lambda words: next(line for line in lines if line.startswith(words))


def test_the_example(clone, readme):
    run(readme("make example"), clone)
    assert set(pd.read_csv(clone / "mine/labels.csv").prediction) == {"positive", "negative"}
    assert (clone / "mine/posts.html").is_file()


def test_the_tests(clone, readme):
    assert run(readme("make test"), clone).count(" passed") >= 2  # pytest, and nbval


def test_the_book(clone, readme):
    run(readme("make book"), clone)
    assert "What we found" in (clone / "_build/html/notebooks/start/index.html").read_text(encoding="utf-8")


def test_the_lab(clone, readme, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"ip": "127.0.0.1", "port": port, "allow_root": True, "open_browser": False}
    config = {"ServerApp": settings, "LabApp": {"open_browser": False}}
    (tmp_path / "jupyter_server_config.json").write_text(json.dumps(config))
    variables = environment(JUPYTER_CONFIG_DIR=str(tmp_path), JUPYTER_TOKEN="test")
    session = requests.Session()
    session.mount("http://", HTTPAdapter(max_retries=Retry(connect=8, backoff_factor=0.5)))
    with subprocess.Popen(readme("make lab"), shell=True, cwd=clone, env=variables, process_group=0) as lab:
        try:
            for page in ("notebooks/start/index.ipynb", "book/manual/setup.md"):
                assert session.get(f"http://127.0.0.1:{port}/api/contents/{page}?token=test", timeout=60).ok
        finally:
            os.killpg(lab.pid, signal.SIGTERM)


def test_a_chapter_with_other_parameters(clone, readme, data):
    run(f"source .venv/bin/activate\n{readme('papermill')}", clone)
    assert "sentences of 50 posts" in (clone / "out.ipynb").read_text(encoding="utf-8")


@pytest.mark.parametrize(("chapter", "column"), [("both", "branches 100"), ("marks", "auto")])
def test_part_three_makes_a_shipped_record_again(clone, printed, data, chapter, column):
    """Another CPU rounds in another way, so a few predictions may differ."""
    [command] = printed(f"notebooks/apply/{chapter}.ipynb")
    records = list(clone.glob("book/results/*/*.json"))
    before = {path: (path.stat().st_mtime_ns, path.read_text(encoding="utf-8")) for path in records}
    run(f"source .venv/bin/activate\n{command}", clone)
    [again] = [path for path in records if path.stat().st_mtime_ns != before[path][0]]
    texts = before[again][1], again.read_text(encoding="utf-8")
    shipped, ours = (pd.DataFrame(json.loads(text)["items"])[column].explode() for text in texts)
    assert (shipped == ours).mean() > 0.9
