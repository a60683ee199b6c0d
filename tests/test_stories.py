"""A teacher, from a raw export to the last file: through the commands, and through Python."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tefspan
import yaml
from tefspan.answers import frozen
from tefspan.cli import main

WORDS = ["zebra", "quartz", "mango"]
RUBRICS = {
    "questions": {
        key: {"question": f"Why is {key}?", "levels": dict.fromkeys("012", "So.")} for key in ("this", "that")
    }
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch, tiny):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(frozen, "DEFAULT_MODEL", tiny)


def run(command):
    assert main(shlex.split(command)) == 0


@pytest.fixture
def quiz():
    """A form's export for 120 students, with no marks. Some answers give nothing away, and one is blank."""
    rng = np.random.default_rng(0)
    levels = rng.integers(3, size=(120, 2))
    table = pd.DataFrame({"Name": [f"Student {i}" for i in range(120)]})
    truth = {}
    for key, own in zip(RUBRICS["questions"], levels.T, strict=True):
        said = [
            f"{'hmm' if i % 8 == 0 else WORDS[level]} {rng.integers(10**6)}" for i, level in enumerate(own)
        ]
        table[f"Why is {key}?"] = said
        truth |= dict(zip(said, own, strict=True))
    table.iloc[1, 1] = ""
    levels[1, 0] = 0
    table.to_csv("quiz.csv", index=False)
    Path("rubrics.yaml").write_text(yaml.safe_dump(RUBRICS))
    return truth, levels.sum(axis=1)


def mark(path, truth):
    sheet = pd.read_excel(path)
    sheet.assign(score=sheet.answer.map(truth))[::-1].to_excel(path, index=False)
    return sheet


def check_gradebook(totals):
    book = pd.read_excel("gradebook.xlsx")
    assert list(book.Name) == [f"Student {i}" for i in range(120)]
    assert (book.total == totals).mean() > 0.95 and book.iloc[:, -1].sum() == 0


def test_a_teacher_by_the_commands(quiz):
    truth, totals = quiz
    run("sample quiz.csv --rubrics rubrics.yaml --n 150 --out marks.xlsx")
    mark("marks.xlsx", truth)
    given = "quiz.csv --rubrics rubrics.yaml --marks marks.xlsx"
    run(f"train {given} --out scorer")
    score = f"score {given} --model scorer --target-error 0.06 --out scores.csv --gradebook gradebook.xlsx"
    run(f"{score} --review review.xlsx --report report.html")
    review = mark("review.xlsx", truth)
    assert 0 < len(review) < 45 and review.answer[0] in Path("report.html").read_text()
    assert pd.read_excel("gradebook.xlsx").iloc[:, -1].sum() == len(review)
    run(f"{score} --marks review.xlsx")
    assert pd.read_csv("scores.csv").scored_by.value_counts()["person"] == 150 + len(review)
    check_gradebook(totals)


def test_a_teacher_in_python(quiz):
    truth, totals = quiz
    tefspan.sample("quiz.csv", 150, "marks.xlsx", rubrics="rubrics.yaml")
    mark("marks.xlsx", truth)
    scorer = tefspan.train("quiz.csv", "rubrics.yaml", marks="marks.xlsx")
    assert scorer.validation().answers.tolist() == [150, 75, 75]
    scorer.score("quiz.csv", "rubrics.yaml", marks="marks.xlsx", target_error=0.06, review="review.xlsx")
    mark("review.xlsx", truth)
    both = ["marks.xlsx", "review.xlsx"]
    scorer.score("quiz.csv", "rubrics.yaml", marks=both, target_error=0.06, gradebook="gradebook.xlsx")
    check_gradebook(totals)


@pytest.mark.filterwarnings("ignore")
def test_the_examples_commands_run_as_printed(capsys, monkeypatch):
    run("example here")
    lines = capsys.readouterr().out.splitlines()
    monkeypatch.chdir("here")
    for line in lines:
        if line.startswith("  tefspan") and "quiz" in line:
            run(line.removeprefix("  tefspan"))
    assert len(pd.read_excel("gradebook.xlsx")) == 20
