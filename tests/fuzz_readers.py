"""Coverage-guided fuzzing of the readers, which may raise nothing but InputError.

    pip install atheris
    python tests/fuzz_readers.py tables 600

The targets are tables, codebooks, rubrics and scorer, and the number is seconds. An input's first byte
chooses the file's suffix, and the rest is the file. Each new kind of failure is printed and its file is kept in
a scratch folder, the run goes on, and the exit status is 1.
"""

import contextlib
import io
import os
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import atheris
import pandas as pd

with atheris.instrument_imports(include=["tefspan"]):
    from tefspan.answers.levels import level_values
    from tefspan.answers.reading import read_roll
    from tefspan.answers.rubrics import read_rubrics
    from tefspan.errors import InputError
    from tefspan.files.reading import read_table
    from tefspan.files.table import periods, plain_text
    from tefspan.files.writing import write_table
    from tefspan.posts.codebook import read_codebook
    from tefspan.tef.prompts import prompt_hash
    from tefspan.tef.splitting import split

    if sys.argv[1:2] == ["scorer"]:
        from tefspan.answers.stored import read_scorer

INPUTS = Path(__file__).parent / "files" / "inputs"
EXPORTS = Path(__file__).parent / "answers" / "exports"
QUESTIONS = (
    read_rubrics(EXPORTS / "ice.yaml")
    | read_rubrics(EXPORTS / "r2.yaml")
    | read_rubrics(INPUTS / "rubrics.yaml")
)
SHEET = "xl/worksheets/sheet1.xml"  # as a suffix, `.sheet` stands for this part of a sound workbook


def tables(path):
    with contextlib.suppress(InputError):
        posts = read_table(path, ["text"])
        posts.refuse_repeats()
        for text in posts.required("text"):
            split(plain_text(text), language="de")
        write_table(posts.frame, path.with_name("out.csv"))
        periods(posts, "date")
    read_roll(path, QUESTIONS).student_columns()


def codebooks(path):
    codebook = read_codebook(path)
    prompt_hash(codebook, "verbose")
    for dimension in codebook.values():
        dimension.filled(dict.fromkeys(dimension.placeholders, "x")).reversed()


def rubrics(path):
    for question in read_rubrics(path).values():
        level_values(question)


def scorer(path):
    read_scorer(path.parent)


TARGETS = {
    "tables": (tables, [".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".sheet", ".parquet", ".gz", ".zip"]),
    "codebooks": (codebooks, [".yaml", ".json", ".csv"]),
    "rubrics": (rubrics, [".yaml", ".json", ".csv"]),
    "scorer": (scorer, [".json"]),
}


def seed_files(target, folder):
    if target == "scorer":
        return sorted((Path(__file__).parent / "formats").glob("scorer-*/scorer.json"))
    files = sorted(path for path in (*INPUTS.iterdir(), *EXPORTS.iterdir()) if path.name != "far_cell.xlsx")
    if target != "tables":
        return [path for path in files if target.rstrip("s") in path.name]
    pd.read_csv(INPUTS / "posts.csv").to_parquet(folder / "posts.parquet")
    (folder / "part.sheet").write_bytes(zipfile.ZipFile(INPUTS / "question_1.10.xlsx").read(SHEET))
    return [*files, folder / "posts.parquet", folder / "part.sheet"]


def workbook_with(sheet):
    sound = zipfile.ZipFile(INPUTS / "question_1.10.xlsx")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as workbook:
        for name in sound.namelist():
            workbook.writestr(name, sheet if name == SHEET else sound.read(name))
    return packed.getvalue()


def main(target, seconds):
    read, suffixes = TARGETS[target]
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{target}-"))
    corpus = folder / "corpus"
    corpus.mkdir()
    for i, seed in enumerate(seed_files(target, folder)):
        if seed.suffix in suffixes:
            (corpus / str(i)).write_bytes(bytes([suffixes.index(seed.suffix)]) + seed.read_bytes())
    failures = set()
    deadline = time.monotonic() + float(seconds)

    def try_one(data):
        if time.monotonic() > deadline:
            print(f"{len(failures)} kinds of failure; see {folder}", flush=True)
            os._exit(bool(failures))  # libFuzzer would report SystemExit as a crash
        suffix = suffixes[data[0] % len(suffixes)] if data else suffixes[0]
        content = data[1:]
        if suffix == ".sheet":
            suffix = ".xlsx"
            content = workbook_with(content)
        path = folder / f"{target}{suffix}"
        path.write_bytes(content)
        try:
            read(path)
        except InputError as error:
            str(error).encode()  # a message must be printable
        except Exception as error:
            last_frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = (type(error), last_frame.filename, last_frame.lineno)
            if kind not in failures:
                failures.add(kind)
                kept = path.rename(folder / f"failure-{len(failures)}{suffix}")
                print(f"FAILED on {kept}\n{traceback.format_exc()}", flush=True)

    warnings.simplefilter("ignore")
    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={folder}/", "-timeout=30"], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
