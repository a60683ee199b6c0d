"""A researcher and a teacher, from a raw export to the last file: through the commands, and through Python."""

import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import tefspan
import yaml
from tefspan.answers import frozen
from tefspan.cli import main
from tefspan.engine.backbone import Backbone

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
    monkeypatch.setattr("tefspan.engine.loading.model_to_measure", lambda *_: tiny)


def run(command):
    assert main(shlex.split(command)) == 0


@pytest.fixture
def export(codebook, model_that):
    """600 posts, of which 30% are in favour. The model reads one in six of the others as in favour too."""
    rng = np.random.default_rng(0)
    town = np.where(np.arange(600) < 500, "Ely", "Hull")
    favour = rng.random(600) < np.where(town == "Ely", 0.2, 0.8)
    heard = favour | (rng.random(600) < 1 / 6)
    texts = [
        f"Post {i} is {'for' if favour[i] else 'not'}, {'hot' if heard[i] else 'cold'}." for i in range(600)
    ]
    posts = pd.DataFrame(
        {"id": range(600), "text": texts, "town": town, "day": ["Mar 3, 2024", "Mar 4, 2024"] * 300}
    )
    posts.to_csv("posts.csv", index=False, sep=";")
    Path("codebook.yaml").write_text(yaml.safe_dump(codebook, sort_keys=False))
    model_that(lambda text: 3 if "hot" in text else -3 if "cold" in text else 0)
    return favour.mean()


def code(sheet):
    """Two coders, of whom the second stops early and slips once. Then the rows are sorted, and one is deleted."""
    first = np.where(sheet.text.str.contains("is for"), "favour", "against")
    second = ["Favour" if first[0] == "against" else "Against", *first[1:60]] + [""] * (len(first) - 60)
    return sheet.assign(label=first, bo=second)[:-1].sort_values("text")


def check_measurement(documents, shares, labels, agreement, truth):
    assert list(documents.p_favour + documents.p_against) == pytest.approx([1] * 600)
    overall = shares.query("town == 'all' and day == 'all' and label == 'favour'").iloc[0]
    assert overall.low < truth < overall.high < overall.share
    assert shares.query("town == 'Hull' and day == '2024-03-04'").corrected.notna().all()
    assert labels.set_index("label").recall["favour"] == 1 > labels.set_index("label").precision["favour"]
    assert list(agreement.n) == [60, 199, 60, 199] and 0.9 < agreement.alpha[0] < 1


def test_a_researcher_by_the_commands(export):
    run("sample posts.csv --n 200 --group town --codebook codebook.yaml --out mine.xlsx")
    [drop_down] = openpyxl.load_workbook("mine.xlsx").active.data_validations.dataValidation
    sheet = pd.read_excel("mine.xlsx")
    assert drop_down.type == "list" and list(sheet) == ["id", "text", "label", "drawn_within"]
    code(sheet).to_excel("mine.xlsx", index=False)
    run(
        "measure posts.csv --codebook codebook.yaml --labels mine.xlsx --out labels.csv --shares shares.csv "
        "--validation check.csv --report report.html --group town --time day"
    )
    names = ["labels", "shares", "check_labels", "check_agreement"]
    check_measurement(*(pd.read_csv(f"{name}.csv") for name in names), export)
    assert pd.read_csv("check_confusion.csv").filter(like="model_").sum(axis=None).sum() == 199
    assert "We labelled 600 posts" in Path("report.html").read_text()


def test_a_researcher_in_python(export):
    sheet = code(tefspan.sample("posts.csv", 200, group="town", codebook="codebook.yaml"))
    result = tefspan.measure("posts.csv", "codebook.yaml", labels=sheet, shares="shares.xlsx")
    checks = result.validation()
    check_measurement(
        result.documents, result.shares("town", "day"), checks["labels"], checks["agreement"], export
    )
    assert tefspan.agreement(sheet, ["label", "bo"]).alpha[0] == pytest.approx(checks["agreement"].alpha[0])
    assert pd.read_excel("shares.xlsx").corrected[0] == pytest.approx(result.shares("town").corrected[0])
    result.report("report.html")
    assert result.info["methods"][:40] in Path("report.html").read_text()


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
def test_the_examples_commands_run_as_printed_and_a_rerun_judges_nothing_twice(capsys, monkeypatch):
    run("example here")
    commands = [
        line.split("tefspan ")[1] for line in capsys.readouterr().out.splitlines() if "  tefspan" in line
    ]
    monkeypatch.chdir("here")
    first, draw, again, *teaching = commands
    run(first)
    run(draw)
    pd.read_excel("mine.xlsx").assign(label=["positive", "negative"] * 6).to_excel("mine.xlsx", index=False)
    read, lengths = Backbone.read, []
    with monkeypatch.context() as patch:
        patch.setattr(Backbone, "read", lambda self, asked: lengths.append(len(asked)) or read(self, asked))
        run(again)
    assert max(lengths) <= 2  # the labels' descriptions, to see that the model follows the prompt
    for command in teaching:
        run(command)
    assert len(pd.read_excel("gradebook.xlsx")) == 20
    assert main(["example", "."]) == main(shlex.split(draw)) == 2  # neither overwrites anything
