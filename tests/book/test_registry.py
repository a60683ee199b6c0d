"""Downloads and rebuilds, against a server on localhost that holds what the public addresses do."""

import hashlib
import io
import json
import os
import random
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from tefspan import InputError
from tefspan.book.data import registry
from tefspan.book.data.answers import load_answers
from tefspan.book.data.posts import load_posts, mind_pairs
from tefspan.book.data.registry import FILES, fetch, json_lines

DATA = Path(os.environ.get("TEFSPAN_DATA", "absent")).resolve()
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs TEFSPAN_DATA")


@pytest.fixture
def public(monkeypatch):
    """Point every address at localhost. `public(name, data)` serves a file, or one part of it."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in served else 404)
            self.end_headers()
            self.wfile.write(served.get(self.path, b""))

        def log_message(self, *_):
            pass

    def publish(name, data, part="", stand_in=False):
        path = FILES[name].url.removeprefix(base)
        served[path.replace("{id}", part) if "{id}" in path else path + part] = data
        if stand_in:
            FILES[name] = FILES[name]._replace(sha256=hashlib.sha256(data).hexdigest())

    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        base = f"http://127.0.0.1:{server.server_port}"
        for name, source in FILES.items():
            monkeypatch.setitem(FILES, name, source._replace(url=source.url.replace("https:/", base)))
        monkeypatch.delenv("TEFSPAN_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield publish
        server.shutdown()


def test_a_file_is_downloaded_once(public):
    public("gwsd/GWSD.tsv", b"rows", stand_in=True)
    assert fetch("gwsd/GWSD.tsv").read_bytes() == b"rows"
    public("gwsd/GWSD.tsv", b"changed")
    assert fetch("gwsd/GWSD.tsv").read_bytes() == b"rows"


def test_a_wrong_download_is_refused_and_not_kept(public):
    public("gwsd/GWSD.tsv", b"tampered")
    with pytest.raises(InputError, match="SHA-256"):
        fetch("gwsd/GWSD.tsv")
    assert not [path for path in registry.cache_dir().rglob("*") if path.is_file()]


def test_a_wrong_local_copy_is_refused(public, tmp_path, monkeypatch):
    (tmp_path / "gwsd").mkdir()
    (tmp_path / "gwsd" / "GWSD.tsv").write_text("edited")
    monkeypatch.setenv("TEFSPAN_DATA", str(tmp_path))
    with pytest.raises(InputError, match="SHA-256"):
        fetch("gwsd/GWSD.tsv")


@pytest.mark.parametrize("name", ["gwsd/GWSD.tsv", "imdb/test_sample.jsonl"])
def test_with_no_source_it_says_which_file_to_put_where(public, name):
    with pytest.raises(InputError, match=f"Put the file at .*{name} and set TEFSPAN_DATA"):
        fetch(name)


def test_the_mind_release_is_checked_by_its_counts(public):
    sides = [("Culture", "change"), ("Culture", "stability"), ("Economy", "change"), ("Economy", "change")]
    post = {"id": "x", "text": "t", "labels": [{"dimension": d, "side": s} for d, s in sides]}
    public("mind/mind_en.jsonl", json.dumps(post).encode())
    assert mind_pairs(fetch("mind/mind_en.jsonl")).to_numpy().tolist() == [["x", "t", "Economy", "change"]]
    with pytest.raises(InputError, match="2884"):
        load_posts("mind_en")


def test_the_embedded_sample():
    assert [len(load_posts(f"sample_{name}")[0]) for name in ("film", "en", "zh")] == [14, 14, 12]
    answers, rubrics = load_answers("sample")
    assert len(answers) == 120 and set(answers.origin) == {"model-written"}
    assert sorted(len(question["levels"]) for question in rubrics["questions"].values()) == [2, 3, 3, 3, 3, 4]


@needs_data
def test_every_local_file_has_its_hash():
    present = [name for name in FILES if (DATA / name).exists()]
    assert present and all(fetch(name).samefile(DATA / name) for name in present)


# Below, each source is made from the sample, with filler where the draw skips a row. The rebuilt file must
# have the registry's own hash.


@needs_data
@pytest.mark.parametrize("name", ["imdb/train_sample.jsonl", "imdb/test_sample.jsonl"])
def test_imdb_is_rebuilt_from_a_file_for_each_review(public, name):
    for review in json_lines(DATA / name):
        public(name, review["text"].encode(), review["id"])
    assert fetch(name).read_bytes() == (DATA / name).read_bytes()


@needs_data
@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_mind_sample_is_rebuilt_from_the_release(public, language):
    posts = json_lines(DATA / f"mind/sample_{language}.jsonl")
    public(
        f"mind/mind_{language}.jsonl", "\n".join(map(json.dumps, [{"id": "other"}, *posts[::-1]])).encode()
    )
    assert json_lines(fetch(f"mind/sample_{language}.jsonl")) == posts


def spread(rows, total, rng, filler):
    at = dict(zip(sorted(rng.sample(range(total), len(rows))), rows, strict=True))
    return [at.get(i, filler) for i in range(total)]


@needs_data
@pytest.mark.parametrize("name", ["piqa/train_sample.jsonl", "piqa/train_sample-labels.lst"])
def test_piqa_is_drawn_again(public, name):
    lines = spread((DATA / name).read_bytes().splitlines(keepends=True), 4028, random.Random(0), b"filler\n")
    public(name.replace("train_sample", "source/train"), b"".join(lines), stand_in=True)
    assert fetch(name).read_bytes() == (DATA / name).read_bytes()


@needs_data
def test_ag_news_is_drawn_again(public):
    name, rng, totals = "ag_news/train_sample.csv", random.Random(0), {1: 2600, 2: 2500, 3: 2700, 4: 2629}
    lines = (DATA / name).read_bytes().splitlines(keepends=True)
    places = {k: iter(sorted(rng.sample(range(total), 1000))) for k, total in totals.items()}
    source, written = [], dict.fromkeys(totals, 0)
    for line in lines:
        k = int(line.lstrip(b'"')[:1])
        place = next(places[k])
        source += [b'"%d","filler"\n' % k] * (place - written[k]) + [line]
        written[k] = place + 1
    source += [b'"%d","filler"\n' % k for k, total in totals.items() for _ in range(total - written[k])]
    public("ag_news/source/train.csv", b"".join(source) + b'"1","cut of', stand_in=True)
    assert fetch(name).read_bytes() == (DATA / name).read_bytes()


@needs_data
def test_xstance_is_joined_again(public):
    names, rng = ["xstance/test_it.jsonl", "xstance/test_defr_sample.jsonl"], random.Random(0)
    rows, tables = [row for name in names for row in json_lines(DATA / name)], []
    for export, total in [("de2fr", 11891), ("fr2de", 4368), ("it2de", 1446)]:
        own = [row for row in rows if row["language"] == export[:2]]
        tables.append(pd.DataFrame(spread(own, total, rng, own[0] | {"comment": "filler"})))
        translated = tables[-1].assign(comment="translated").to_csv(index=False).encode()
        public(f"xstance/source/{export}.csv", translated, stand_in=True)
        questions = f"xstance/questions.{export[:2]}.jsonl"
        public(questions, (DATA / questions).read_bytes())
    comments = pd.concat(tables)[["language", "comment"]].to_csv(index=False, lineterminator="\r\n").encode()
    public("xstance/source/xstance_test_preds.csv", comments, stand_in=True)
    assert all(fetch(name).read_bytes() == (DATA / name).read_bytes() for name in names)


@needs_data
def test_the_speeches_are_taken_from_their_archive(public):
    name, packed = "convote/dev.jsonl", io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for speech in reversed(json_lines(DATA / name)):
            text = speech["text"].encode()
            member = tarfile.TarInfo(f"top/congress-data/development_set/{speech['id']}.txt")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    public(name, packed.getvalue())
    assert fetch(name).read_bytes() == (DATA / name).read_bytes()
