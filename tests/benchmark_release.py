"""Time this checkout against another, in turns: under the same settings, and then each under its own defaults.

    git worktree add ../release 18d702a
    python tests/benchmark_release.py ../release [PATTERN OF A CASE'S NAME] [ROUNDS]

Each lap is a new process with an empty cache. A command's time includes starting Python and loading the model.
A call from Python is timed after a first, small one. With the model stubbed, what is left is the host's time.
The large inputs are public data: see book/manual/data.md.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
import yaml
from tefspan.book.data.answers import TASKS, load_answers
from tefspan.book.data.posts import load_posts

HERE = Path(__file__).parents[1]
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LABELS = {"positive": "The writer likes the film.", "negative": "The writer dislikes the film."}
CODEBOOK = {"dimensions": {"opinion": {"question": "Is the review positive or negative?", "labels": LABELS}}}
SECTIONS = {"1": "world affairs", "2": "sport", "3": "business", "4": "science"}
TOPICS = {name.split()[0]: f"The item is about {name}." for name in SECTIONS.values()}
NEWS = {"dimensions": {"section": {"question": "What is the item about?", "labels": TOPICS}}}
ADAPTERS = {
    "lora_rank": 16,
    "lora_alpha": 32,
    "lora_dropout": 0.0,
    "batch_size": 16,
    "group_size": 4,
    "epochs": 1,
}
TIMED = """
import gc, time, tefspan
{first}
gc.collect()  # the garbage of the imports is no cost of the call
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""
STUB = """
import types, torch
from transformers import LlamaModel
states = torch.randn(1, 20_000, 576)
LlamaModel.forward = lambda _, input_ids, **__: types.SimpleNamespace(last_hidden_state=states[:, :input_ids.shape[1]])
"""


def write_inputs(folder):
    reviews = load_posts("imdb_train")[0][["text"]]
    reviews.tail(1).to_csv(folder / "first.csv", index=False)
    for count in (2, 8, 20, 40, 1000):
        reviews.head(count).to_csv(folder / f"posts{count}.csv", index=False)
    news = TASKS["ag_news"].read("train_sample").sample(1100, random_state=0)
    labels = news.score.head(100).map(lambda key: SECTIONS[key].split()[0])
    pd.DataFrame({"text": news.answer, "label": labels}).to_csv(folder / "news.csv", index=False)
    (folder / "news.yaml").write_text(yaml.safe_dump(NEWS))
    answers, rubrics = load_answers("beetle")
    answers = answers[["question_id", "answer", "score"]]
    for count, questions in [(40, 2), (200, 4), (4000, 100)]:
        some = answers[answers.question_id.isin(answers.question_id.unique()[:questions])]
        some.sample(count, random_state=0).to_csv(folder / f"answers{count}.csv", index=False)
    (folder / "codebook.yaml").write_text(yaml.safe_dump(CODEBOOK))
    (folder / "rubrics.yaml").write_text(yaml.safe_dump(rubrics))


def cases():
    """Each name, with what is done before the clock starts, and what is timed: a command, or Python."""

    def measure(file, model=SMALL, rule="tef"):
        return (
            f"tefspan.measure('{file}.csv', 'codebook.yaml', '{model}', '{rule}', correction='descriptions')"
        )

    def train(count, method, **settings):
        return (
            f"scorer = tefspan.train('answers{count}.csv', 'rubrics.yaml', method='{method}', **{settings})"
        )

    def command(words):
        return ["-m", "tefspan", *words.split()]

    def python(first, call):
        return ["-c", TIMED.format(first=first, call=call)]

    for count in (2, 40):
        flags = f"--codebook codebook.yaml --model {SMALL} --rule tef --out labels.csv"
        yield f"measure {count} posts, 135M, command", None, command(f"measure posts{count}.csv {flags}")
        yield f"measure {count} posts, 135M, Python", None, python(measure("first"), measure(f"posts{count}"))
    combined = python(measure("first", LARGE, "combined"), measure("posts8", LARGE, "combined"))
    yield "measure 8 posts, 1.7B, combined, Python", None, combined
    yield "measure 1000 posts, stubbed, Python", None, python(measure("first") + STUB, measure("posts1000"))
    for method, count in [("words", 40), ("words", 4000), ("frozen", 200)]:
        model = f" --model {SMALL}" * (method == "frozen")
        training = command(
            f"train answers{count}.csv --rubrics rubrics.yaml --method {method} --out scorer{model}"
        )
        scoring = command(f"score answers{count}.csv --rubrics rubrics.yaml --model scorer --out scores.csv")
        yield f"train {count} answers, {method}, command", None, training
        yield f"score {count} answers, {method}, command", training, scoring
    for count in (40, 4000):
        scoring = f"scorer.score('answers{count}.csv', 'rubrics.yaml')"
        yield f"train {count} answers, words, Python", None, python(train(40, "words"), train(count, "words"))
        yield f"score {count} answers, words, Python", None, python(train(count, "words"), scoring)
    adapters = train(40, "rim_reindexed", model=SMALL, **ADAPTERS)
    scoring = "scorer.score('answers200.csv', 'rubrics.yaml')"
    yield "train 40 answers, rim_reindexed, Python", None, python("import torch, peft", adapters)
    yield "score 200 answers, rim_reindexed, Python", None, python(adapters, scoring)
    chapter = ["-m", "papermill", "{root}/notebooks/tef/fusion.ipynb", "out.ipynb", "--cwd", "{root}"]
    yield "the chapter tef/fusion", None, chapter
    first = "tefspan.measure('first.csv', 'codebook.yaml')"
    yield "defaults: 20 reviews, no labels", None, python(first, first.replace("first", "posts20"))
    yield (
        "defaults: 1,100 news items, 100 labels",
        None,
        python(first, "tefspan.measure('news.csv', 'news.yaml')"),
    )
    yield (
        "defaults: train 40 answers",
        None,
        command("train answers40.csv --rubrics rubrics.yaml --out scorer"),
    )


def lap(root, folder, before, timed):
    for arguments in filter(None, [before, timed]):
        with TemporaryDirectory() as cache:
            variables = os.environ | {"PYTHONPATH": str(root / "lib"), "TEFSPAN_CACHE": cache}
            words = [sys.executable, *(word.replace("{root}", str(root)) for word in arguments)]
            started = time.perf_counter()
            done = subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)
            seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(f"{root}: {done.stderr[-1000:]}")
    return float(done.stdout.split()[-1]) if timed[0] == "-c" else seconds


def main(other, only="", rounds="3"):
    roots = {"other": Path(other).resolve(), "this": HERE}
    inputs = TemporaryDirectory()
    write_inputs(Path(inputs.name))
    for name, before, timed in cases():
        if not re.search(only, name):
            continue
        laps = {side: [] for side in roots}
        for _ in range(int(rounds)):
            for side, root in roots.items():
                with TemporaryDirectory() as folder:
                    shutil.copytree(inputs.name, folder, dirs_exist_ok=True)
                    laps[side].append(lap(root, folder, before, timed))
        ratios = pd.Series(laps["other"]) / laps["this"]
        seconds = f"other {median(laps['other']):6.2f} s, this {median(laps['this']):6.2f} s"
        print(
            f"{name:45}{seconds}: {ratios.median():.2f} times as fast ({ratios.min():.2f} to {ratios.max():.2f})",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
