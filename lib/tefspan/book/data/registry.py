"""The public files: from `TEFSPAN_DATA`, or downloaded from a pinned URL, and checked against their hash.

Some are the samples that our records were made on. Those are rebuilt from the files that they were drawn from.
"""

import csv
import json
import os
import random
import tarfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pooch

from tefspan.errors import InputError
from tefspan.storage import cache_dir, replacing


class Source(NamedTuple):
    """A row of `files.csv`. `rebuild` names the function that makes a sample."""

    file: str
    url: str
    sha256: str
    rebuild: str


with Path(__file__).with_name("files.csv").open(encoding="utf-8") as _rows:
    FILES = {row["file"]: Source(**row) for row in csv.DictReader(_rows)}


def fetch(name: str) -> Path:
    """The path of a checked copy of the file `name`, such as `imdb/test_sample.jsonl`."""
    source = FILES[name]
    folder = os.environ.get("TEFSPAN_DATA")
    cached = cache_dir() / "data" / name
    path = Path(folder, name) if folder and Path(folder, name).is_file() else cached
    if path.is_file():
        _check(source, path, str(path))
        return path
    try:
        with replacing(cached) as scratch:
            if source.rebuild:
                scratch.write_bytes(_REBUILDERS[source.rebuild](name))
            else:
                pooch.HTTPDownloader(timeout=30)(source.url, str(scratch), None)
            _check(source, scratch, f"{name}, as {'rebuilt' if source.rebuild else 'downloaded'}")
    except OSError as error:  # which a failed request is too
        place = Path(folder, name) if folder else f"<folder>/{name} and set TEFSPAN_DATA to that folder"
        raise InputError(
            f"Cannot download {name} ({type(error).__name__}) from {source.url}. Put the file at {place}."
        ) from error
    return cached


def _check(source: Source, path: Path, name: str) -> None:
    found = pooch.file_hash(str(path))
    if source.sha256 and found != source.sha256:
        raise InputError(f"{name}: its SHA-256 is {found}, not {source.sha256}. Delete it or replace it.")


def json_lines(path: Path) -> list[dict[str, Any]]:
    # Split as bytes: some texts hold U+0085, which str.splitlines takes for a line's end.
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def public_table(name: str, **options: Any) -> pd.DataFrame:
    """A public file of JSON lines; or one of separated values, with every cell as text."""
    if name.endswith(".jsonl"):
        return pd.DataFrame(json_lines(fetch(name)))
    return pd.read_csv(fetch(name), dtype=str, keep_default_na=False, **options)


def drawn_ids(file: str) -> dict[str, list[str]]:
    """Of our samples (`sample_ids`), or of the test of the default labels (`draws`)."""
    return json.loads(Path(__file__).with_name(f"{file}.json").read_bytes())


def _dump(items: Iterable[dict[Any, Any]]) -> bytes:
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items).encode()


def _part(url: str) -> Path:
    """One of the files behind a sample, kept so that a broken rebuild resumes. Only the sample has a hash."""
    pooch.get_logger().setLevel("WARNING")
    return Path(pooch.retrieve(url, None, path=cache_dir() / "data" / "parts"))


def _imdb(name: str) -> bytes:
    """An id is such as test/pos/8104_8, whose last part is the rating."""

    def review(key: str) -> dict[str, Any]:
        text = _part(FILES[name].url.replace("{id}", key)).read_bytes().decode()
        return {"id": key, "label": key.split("/")[1], "rating": int(key.rpartition("_")[2]), "text": text}

    ids = drawn_ids("sample_ids")[name]
    review(ids[0])  # alone, so that a machine with no network fails at once
    with ThreadPoolExecutor(8) as pool:
        return _dump(pool.map(review, ids))


def _mind(name: str) -> bytes:
    release = fetch(name.replace("sample_", "mind_"))
    posts = {post["id"]: post for post in json_lines(release)}
    ids = drawn_ids("sample_ids")[name]
    if missing := [key for key in ids if key not in posts]:
        raise InputError(f"{release}: it lacks {len(missing)} posts of the sample, the first {missing[0]}.")
    return _dump(posts[key] for key in ids)


def _ag_news(name: str) -> bytes:
    # The pinned sample was drawn from these first rows only.
    lines = fetch("ag_news/source/train.csv").read_bytes().splitlines(keepends=True)[:10429]
    rng = random.Random(0)
    drawn = []
    for topic in (b"1", b"2", b"3", b"4"):
        drawn += rng.sample([i for i, line in enumerate(lines) if line.lstrip(b'"').startswith(topic)], 1000)
    return b"".join(lines[i] for i in sorted(drawn))


def _piqa(name: str) -> bytes:
    lines = fetch(name.replace("train_sample", "source/train")).read_bytes().splitlines()
    return b"".join(lines[i] + b"\n" for i in sorted(random.Random(0).sample(range(4028), 4000)))


def _xstance(name: str) -> bytes:
    """Each export has a language's rows with their comments translated. Another file has the originals."""
    columns = ["id", "language", "question_id", "question", "comment", "label"]
    columns += ["numerical_label", "author", "topic"]
    originals = public_table("xstance/source/xstance_test_preds.csv")
    rng = random.Random(0)
    items = []
    for export in ["it2de"] if name.endswith("_it.jsonl") else ["de2fr", "fr2de"]:
        language = export[:2]
        questions = public_table(f"xstance/questions.{language}.jsonl").set_index("id").text
        rows = public_table(f"xstance/source/{export}.csv")
        rows = rows.astype({"id": int, "question_id": int, "numerical_label": int})
        rows["language"] = language
        rows["question"] = rows.question_id.map(questions)
        rows["comment"] = list(originals.comment[originals.language == language])
        if language != "it":
            rows = rows.iloc[sorted(rng.sample(range(len(rows)), 2000))]
        items += rows[columns].to_dict("records")
    return _dump(items)


def _convote(name: str) -> bytes:
    """A file's name, such as 052_400011_0327014_DON, says all that is known of a speech."""
    folder = "development_set" if name.endswith("dev.jsonl") else "training_set"
    speeches = []
    with tarfile.open(_part(FILES[name].url)) as archive:
        for member in archive:
            path = Path(member.name)
            if path.parent.parts[-2:] == ("congress-data", folder) and (file := archive.extractfile(member)):
                bill, speaker, _, letters = path.stem.split("_")
                party, mention, vote = tuple(letters)
                speech: dict[str, Any] = {"id": path.stem, "bill": bill, "speaker": speaker, "party": party}
                speech |= {"mentions_bill": mention == "M", "vote": vote, "text": file.read().decode()}
                speeches.append(speech)
    return _dump(sorted(speeches, key=lambda speech: speech["id"]))


_REBUILDERS = {
    "imdb": _imdb,
    "convote": _convote,
    "mind": _mind,
    "ag_news": _ag_news,
    "piqa": _piqa,
    "xstance": _xstance,
}
