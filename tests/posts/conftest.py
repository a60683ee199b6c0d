import re
import shlex
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from tefspan.cli import main
from tefspan.posts.models import Models
from tefspan.posts.validation import Labelling


@pytest.fixture
def labelled_by(monkeypatch, tmp_path):
    """Stand in for all the judging and deciding with a function from a text to its label. Returns the texts read."""
    monkeypatch.chdir(tmp_path)

    def install(label_of, confidence_of=lambda _: 0.8):
        read = []

        def label(task, *_):
            texts = task.readable.text
            read.extend(texts)
            verdicts = pd.DataFrame({"prediction": texts.map(label_of), "evidence": texts})
            verdicts["confidence"] = texts.map(confidence_of).astype(float)
            sentences = pd.DataFrame({"post": texts.index, "sentence": texts, "evidence": 1.0})
            info = {"rule": "stand-in", "correction": "none", "why": "this is a test", "prompt": "..."}
            return Labelling(task, info | {"method": "We read them."}, verdicts, sentences)

        model = SimpleNamespace(identity={"name": "stand-in", "revision": "", "precision": "none"})
        monkeypatch.setattr(Models, "with_defaults", lambda self, *_: self)
        monkeypatch.setattr(Models, "open", lambda _: (model, None))
        monkeypatch.setattr("tefspan.posts.measure._label", label)
        return read

    return install


@pytest.fixture
def run():
    def command(line, status=0):
        assert main(shlex.split(line)) == status

    return command


@pytest.fixture
def words_of():
    """What a reader sees of a page."""

    def words(path):
        page = re.sub(r"(?s)<style>.*?</style>|</?(b|code)>", "", Path(path).read_text(encoding="utf-8"))
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", page)).split())

    return words
