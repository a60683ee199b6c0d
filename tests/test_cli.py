import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from tefspan.book.data.posts import SAMPLE
from tefspan.cli import main

POSTS, ANSWERS, RUBRICS = (str(SAMPLE / name) for name in ("posts.csv", "answers.csv", "rubrics.yaml"))


def test_train_then_score(tiny, tmp_path, capsys):
    common, scorer = [ANSWERS, "--rubrics", RUBRICS, "--limit", "25"], str(tmp_path / "scorer")
    held = ["--hold-out", "questions", "--report", str(tmp_path / "held.html")]
    assert main(["train", *common, "--model", tiny, "--out", scorer, *held, "--epochs", "1"]) == 0
    err = capsys.readouterr().err
    count = re.search(r"all questions +(\d+)", err)[1]
    assert f"{count} marks can be compared" in (tmp_path / "held.html").read_text()
    assert re.search(f"Training on .* with {tiny} .*minute", err)
    report = ["--report", str(tmp_path / "r.html"), "--target-error", "0.1"]
    assert main(["score", *common, "--model", scorer, "--out", str(tmp_path / "o.xlsx"), *report]) == 0
    assert f"{count} marks can be compared" in (tmp_path / "r.html").read_text()
    assert list(pd.read_excel(tmp_path / "o.xlsx").filter(like="p_").sum(axis=1)) == pytest.approx([1] * 25)


@pytest.mark.filterwarnings("always")
def test_a_plain_model_scores_from_the_rubric_and_says_so(tiny, tmp_path, capsys):
    outputs = ["--out", str(tmp_path / "o.csv"), "--report", str(tmp_path / "r.html")]
    assert main(["score", ANSWERS, "--rubrics", RUBRICS, "--limit", "3", "--model", tiny, *outputs]) == 0
    assert "unvalidated" in capsys.readouterr().err and "unvalidated" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", POSTS, "--rubrics", RUBRICS, "--out", "scorer"], "no column `question_id`"),
        (
            ["score", ANSWERS, "--rubrics", RUBRICS, "--model", "absent", "--out", "o.csv"],
            "cannot read a scorer",
        ),
        (["book", "--only", "fusio", "--plan"], "Did you mean 'tef/fusion'"),
    ],
)
def test_a_mistake_prints_a_message_and_exits_with_2(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_the_program_quietly(tmp_path, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tefspan", "example", tmp_path / "mine"]
    variables = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=variables, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_fuse_does_not_load_torch():
    program = "import sys, tefspan; tefspan.fuse([[0.5, 0.5]]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_mistake_comes_back_before_the_slow_libraries_load(tmp_path):
    answers = [ANSWERS, "--rubrics", RUBRICS]
    mistakes = [
        ["train", *answers, "--out", "s", "--method", "wrods"],
        ["train", *answers, "--out", f"{ANSWERS}/s"],
        ["score", *answers, "--out", "o.csv", "--model", "absent"],
    ]
    program = f"""
import sys
from tefspan.cli import main
assert [main(each) for each in {mistakes}] == [2] * {len(mistakes)}
assert not {{"torch", "sklearn", "scipy.stats"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
