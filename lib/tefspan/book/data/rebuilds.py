"""Rebuild, from public files, the samples that the book's records were made on."""

import io
import json
import random
import tarfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.errors import InputError

Fetch = Callable[[str], Path]
Download = Callable[[str], bytes]


def json_lines(path: Path) -> list[dict[str, Any]]:
    # Split as bytes: some texts hold U+0085, which str.splitlines takes for a line's end.
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def _dump(items: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items).encode()


def _ids(name: str) -> list[str]:
    return json.loads(Path(__file__).with_name("sample_ids.json").read_text(encoding="utf-8"))[name]


def _download_all(download: Download, urls: list[str]) -> list[bytes]:
    first = download(urls[0])  # alone, so that a machine with no network fails at once
    with ThreadPoolExecutor(8) as pool:
        return [first, *pool.map(download, urls[1:])]


def _imdb(name: str, url: str, fetch: Fetch, download: Download) -> bytes:
    ids = _ids(name)  # such as test/pos/8104_8, whose last part is the rating
    texts = _download_all(download, [url.replace("{id}", key) for key in ids])
    return _dump(
        {"id": key, "label": key.split("/")[1], "rating": int(key.rpartition("_")[2]), "text": text.decode()}
        for key, text in zip(ids, texts, strict=True)
    )


def _mind(name: str, url: str, fetch: Fetch, download: Download) -> bytes:
    release = fetch(name.replace("sample_", "mind_"))
    posts, ids = {post["id"]: post for post in json_lines(release)}, _ids(name)
    if missing := [key for key in ids if key not in posts]:
        raise InputError(
            f"{release}: {len(missing)} posts of the sample are missing, the first {missing[0]}."
        )
    return _dump(posts[key] for key in ids)


def _ag_news(name: str, url: str, fetch: Fetch, download: Download) -> bytes:
    # The pinned sample was drawn from these first rows only.
    lines = fetch("ag_news/source/train.csv").read_bytes().splitlines(keepends=True)[:10429]
    rng = random.Random(0)
    classes = [
        [i for i, line in enumerate(lines) if line.lstrip(b'"').startswith(b"%d" % k)] for k in (1, 2, 3, 4)
    ]
    return b"".join(lines[i] for i in sorted(i for members in classes for i in rng.sample(members, 1000)))


def _piqa(name: str, url: str, fetch: Fetch, download: Download) -> bytes:
    lines = fetch(name.replace("train_sample", "source/train")).read_bytes().splitlines()
    return b"".join(lines[i] + b"\n" for i in sorted(random.Random(0).sample(range(4028), 4000)))


def _xstance(name: str, url: str, fetch: Fetch, download: Download) -> bytes:
    def read(file: str) -> pd.DataFrame:
        return pd.read_csv(fetch(f"xstance/source/{file}.csv"), dtype=str, keep_default_na=False)

    comments, rng = read("xstance_test_preds"), random.Random(0)
    items = []
    for export in ["it2de"] if name.endswith("_it.jsonl") else ["de2fr", "fr2de"]:
        language = export[:2]
        questions = {q["id"]: q["text"] for q in json_lines(fetch(f"xstance/questions.{language}.jsonl"))}
        originals = comments.comment[comments.language == language]
        rows = [
            {
                "id": int(row.id),
                "language": language,
                "question_id": int(row.question_id),
                "question": questions[int(row.question_id)],
                "comment": comment,
                "label": row.label,
                "numerical_label": int(row.numerical_label),
                "author": row.author,
                "topic": row.topic,
            }
            for row, comment in zip(read(export).itertuples(), originals, strict=True)
        ]
        items += rows if language == "it" else [rows[i] for i in sorted(rng.sample(range(len(rows)), 2000))]
    return _dump(items)


def _convote(name: str, url: str, fetch: Fetch, download: Download) -> bytes:
    folder = "development_set" if name.endswith("dev.jsonl") else "training_set"
    texts = {}
    with tarfile.open(fileobj=io.BytesIO(download(url))) as archive:
        for member in archive:
            path = Path(member.name)
            if path.parent.parts[-2:] == ("congress-data", folder) and (file := archive.extractfile(member)):
                texts[path.stem] = file.read().decode()
    return _dump(_speech(key, texts[key]) for key in sorted(texts))


def _speech(key: str, text: str) -> dict[str, Any]:
    """A file's name, such as 052_400011_0327014_DON, says all that is known of a speech."""
    bill, speaker, _, letters = key.split("_")
    party, mention, vote = tuple(letters)
    known = {"bill": bill, "speaker": speaker, "party": party, "mentions_bill": mention == "M", "vote": vote}
    return {"id": key, **known, "text": text}


REBUILDERS: dict[str, Callable[[str, str, Fetch, Download], bytes]] = {
    "imdb": _imdb,
    "convote": _convote,
    "mind": _mind,
    "ag_news": _ag_news,
    "piqa": _piqa,
    "xstance": _xstance,
}
