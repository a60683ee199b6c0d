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


def test_a_teacher_by_the_commands_that_each_job_prints(quiz, capsys):
    def run_the_next(more=""):
        run(capsys.readouterr().out.split("tefspan ")[-1] + more)

    truth, totals = quiz
    run("sample quiz.csv --rubrics rubrics.yaml --column 'student=Name' --n 150 --out 'my marks.xlsx'")
    mark("my marks.xlsx", truth)
    run_the_next()
    run_the_next("--gradebook gradebook.xlsx")
    review = pd.read_excel("review.xlsx")
    assert 2 < len(review) < 45
    for sitting in (2, len(review)):
        assert pd.read_excel("gradebook.xlsx").needs_a_person.sum() == review.score.isna().sum()
        review["score"] = review.answer.map(truth)[:sitting]
        review.to_excel("review.xlsx", index=False)
        run_the_next()
    assert pd.read_csv("scores.csv").scored_by.value_counts()["person"] == 150 + len(review)
    assert not capsys.readouterr().out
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


@pytest.mark.parametrize("sheet_is_elsewhere", [False, True])
def test_the_chapter_takes_an_unmarked_export_through_a_sample_a_review_and_a_rerun(
    quiz, run_cells, sheet_is_elsewhere
):
    truth, totals = quiz
    given = {"file": "quiz.csv", "rubrics": "rubrics.yaml", "out": ".", "method": "words"}
    first_sheet = "mine.xlsx" if sheet_is_elsewhere else "marks.xlsx"
    if sheet_is_elsewhere:
        tefspan.sample("quiz.csv", 150, first_sheet, rubrics="rubrics.yaml")
    else:
        assert run_cells("apply/answers", given)["scorer"] is None
    assert len(mark(first_sheet, truth)) == 150
    run_cells("apply/answers", given | {"marks": first_sheet * sheet_is_elsewhere})
    review = mark("review.xlsx", truth)
    assert pd.read_excel("gradebook.xlsx").needs_a_person.sum() == len(review) > 0

    scored = run_cells("apply/answers", given | {"marks": "review.xlsx" * sheet_is_elsewhere})["scored"]
    hers = scored[scored.scored_by == "person"]
    assert len(hers) == 150 + len(review) and list(hers.final_score) == list(hers.answer.map(truth))
    assert (pd.read_excel("gradebook.xlsx").total == totals).mean() > 0.9


def test_a_limit_does_not_cut_a_student_in_half(saying):
    tefspan.example(".")
    scored = saying().score("quiz.csv", "rubrics.yaml", limit=10, gradebook="g.csv")
    assert len(scored) == 12 and list(pd.read_csv("g.csv").total) == [7, 13]
