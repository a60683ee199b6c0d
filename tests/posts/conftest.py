import re
import shlex
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from tefspan.cli import main


@pytest.fixture
def labelled_by(monkeypatch, tmp_path):
    """Stand in for all the judging and deciding with a function from a text to its label. Returns the texts read."""
    monkeypatch.chdir(tmp_path)

    def install(label_of):
        read = []

        def label_posts(posts, *_, **__):
            texts = [posts.texts[pair.post] for pair in posts.pairs]
            read.extend(filter(None, texts))
            verdicts = pd.DataFrame({"prediction": [text and label_of(text) for text in texts], "flag": ""})
            verdicts = verdicts.assign(confidence=[0.8 if text else np.nan for text in texts], evidence=texts)
            rows = [(pair.post, pair.name, text, 1.0) for pair, text in zip(posts.pairs, texts, strict=True)]
            sentences = pd.DataFrame(rows, columns=["post", "dimension", "sentence", "evidence"])
            made = {"rule": "stand-in", "why": "this is a test", "prompt": "...", "method": "We read them."}
            info = {"model": "stand-in", "revision": "", "precision": "none"}
            return SimpleNamespace(
                verdicts=verdicts,
                sentences=lambda _: sentences,
                info=info | {"dimensions": dict.fromkeys(posts.codebook, made)},
            )

        monkeypatch.setattr("tefspan.posts.measure.label_posts", label_posts)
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
