"""A researcher, from a raw export to the last file: through the commands, and through Python."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import tefspan
import yaml
from tefspan.book.data.posts import SAMPLE
from tefspan.engine.backbone import Backbone

POSTS, RUBRICS = (str(SAMPLE / name) for name in ("posts.csv", "rubrics.yaml"))


@pytest.fixture
def export(codebook, labelled_by):
    """600 posts, of which 30% are in favour. The model reads one in six of the others as in favour too."""
    rng = np.random.default_rng(0)
    town = np.where(np.arange(600) < 500, "Ely", "Hull")
    favour = rng.random(600) < np.where(town == "Ely", 0.2, 0.8)
    heard = favour | (rng.random(600) < 1 / 6)
    texts = [
        f"Post {i} is {'for' if favour[i] else 'not'}, {'hot' if heard[i] else 'cold'}." for i in range(600)
    ]
    days = ["Mar 3, 2024", "Mar 4, 2024"] * 300
    pd.DataFrame({"id": range(600), "text": texts, "town": town, "day": days}).to_csv(
        "posts.csv", index=False, sep=";"
    )
    Path("codebook.yaml").write_text(yaml.safe_dump(codebook, sort_keys=False))
    labelled_by(lambda text: "favour" if "hot" in text else "against")
    return favour.mean()


def code(sheet):
    """Two coders, of whom the second stops early and slips once. Then the rows are sorted, and one is deleted."""
    first = np.where(sheet.text.str.contains("is for"), "favour", "against")
    second = ["Favour" if first[0] == "against" else "Against", *first[1:60]] + [""] * (len(first) - 60)
    return sheet.assign(label=first, bo=second)[:-1].sort_values("text")


def check_measurement(shares, labels, agreement, truth):
    overall = shares.query("town == 'all' and day == 'all' and label == 'favour'").iloc[0]
    assert overall.low < truth < overall.high < overall.share and overall.narrowed > 0.1
    assert shares.query("town == 'Hull' and day == '2024-03-04'").corrected.notna().all()
    assert labels.set_index("label").recall["favour"] == 1 > labels.set_index("label").precision["favour"]
    assert list(agreement.n) == [60, 199, 60, 199] and 0.9 < agreement.alpha[0] < 1


def test_a_researcher_by_the_commands(export, run, words_of):
    run("sample posts.csv --n 200 --group town --codebook codebook.yaml --out mine.xlsx")
    [drop_down] = openpyxl.load_workbook("mine.xlsx").active.data_validations.dataValidation
    sheet = pd.read_excel("mine.xlsx", engine="openpyxl")
    assert drop_down.type == "list"
    assert list(sheet) == ["id", "text", "label", "drawn_within", "drawn_chance", "drawn_from"]
    code(sheet).to_excel("mine.xlsx", index=False)
    run(
        "measure posts.csv --codebook codebook.yaml --labels mine.xlsx --out labels.csv --shares shares.csv "
        "--validation check.csv --report report.html --group town --time day"
    )
    check_measurement(
        *(pd.read_csv(f"{name}.csv") for name in ["shares", "check_labels", "check_agreement"]), export
    )
    assert len(pd.read_csv("labels.csv")) == 600
    assert pd.read_csv("check_confusion.csv").filter(like="model_").sum(axis=None).sum() == 199
    assert "We labelled 600 posts" in words_of("report.html") and "a draw within town" in words_of(
        "report.html"
    )


def test_a_researcher_in_python(export, words_of):
    sheet = code(tefspan.sample("posts.csv", 200, group="town", codebook="codebook.yaml"))
    result = tefspan.measure("posts.csv", "codebook.yaml", labels=sheet, shares="shares.csv")
    checks = result.validation()
    check_measurement(result.shares("town", "day"), checks["labels"], checks["agreement"], export)
    assert tefspan.agreement(sheet, ["label", "bo"]).alpha[0] == pytest.approx(checks["agreement"].alpha[0])
    assert pd.read_csv("shares.csv").corrected[0] == pytest.approx(result.shares("town").corrected[0])
    assert (result.labels().label != "").sum() == 199 and result.labels().index.equals(result.documents.index)
    result.report("report.html")
    assert result.info["methods"] in words_of("report.html")


@pytest.mark.filterwarnings("ignore")
def test_the_examples_commands_run_as_printed_and_a_rerun_judges_nothing_twice(
    tmp_path, tiny, run, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    run("example here")
    first, draw, again = (
        line.split("tefspan ")[1]
        for line in capsys.readouterr().out.splitlines()
        if "  tefspan" in line and "posts" in line
    )
    monkeypatch.chdir("here")
    run(f"{first} --model {tiny}")
    run(draw)
    sheet = pd.read_excel("mine.xlsx", engine="openpyxl")
    sheet.assign(label=["positive", "negative"] * 6).to_excel("mine.xlsx", index=False)
    read, lengths = Backbone.read, []
    monkeypatch.setattr(
        Backbone, "read", lambda self, asked, **how: lengths.append(len(asked)) or read(self, asked, **how)
    )
    run(f"{again} --model {tiny}")
    assert max(lengths, default=0) <= 2  # the labels' descriptions, to see that the model follows the prompt
    run("example .", status=2)  # neither overwrites anything
    run(draw, status=2)


def test_the_limit_counts_posts_and_each_has_a_row_for_each_dimension(tiny, tmp_path, run):
    run(f"measure {POSTS} --codebook mind --model {tiny} --limit 2 --out {tmp_path}/o.csv")
    output = pd.read_csv(tmp_path / "o.csv")
    assert list(output.id) == ["film-1"] * 6 + ["film-2"] * 6
    assert set(output.prediction) <= {"change", "stability"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv --codebook mind --out o.csv", "absent.csv: No such file"),
        (f"{POSTS} --codebook mind --out {POSTS}", "replace an input"),
        (f"{POSTS} --codebook mind --out o.docx", "must end in"),
        (f"{POSTS} --codebook {RUBRICS} --out o.csv", "questions"),
        (f"{POSTS} --codebook mind --out o.csv --rule tfe", "Did you mean 'tef'"),
        (f"{POSTS} --codebook mind --out o.csv --group id", "add --report"),
        (f"{POSTS} --codebook mind --out o.csv --cluster author", "no column 'author'"),
        (f"{POSTS} --codebook mind --out o.csv --report r.pdf", "end in .html"),
        (f"{POSTS} --codebook mind --out o.csv --column lable=id", "mean 'label'"),
    ],
)
def test_a_mistake_prints_a_message_and_exits_with_2(tmp_path, monkeypatch, capsys, run, arguments, cause):
    monkeypatch.chdir(tmp_path)
    run(f"measure {arguments}", status=2)
    assert cause in capsys.readouterr().err


def test_a_draw_and_a_mistake_come_back_before_pytorch_loads(tmp_path):
    program = f"""
import sys
from tefspan.cli import main
assert main(["sample", {POSTS!r}, "--n", "5", "--out", "mine.csv"]) == 0
assert "sklearn" not in sys.modules
for mistake in (["--rule", "tfe"], ["--report", "r.html", "--group", "absent"], ["--labels", "absent.xlsx"]):
    assert main(["measure", {POSTS!r}, "--codebook", "mind", "--out", "o.csv", *mistake]) == 2
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_a_table_of_answers_is_drawn_from_without_rubrics_and_any_other_is_refused(tmp_path):
    path = tmp_path / "class.csv"
    path.write_text("A title\n\nstudent,question_id,Reply\nAda,q2,Yes\nBo,q1,No\nCy,q1,\n")
    drawn = tefspan.sample(path, 5, columns={"answer": "Reply"})
    assert drawn.to_numpy().tolist() == [["Bo", "q1", "No", ""], ["Ada", "q2", "Yes", ""]]
    with pytest.raises(tefspan.InputError, match="no column 'text'.*add --rubrics"):
        tefspan.sample(path, 5)


def test_a_data_frame_keeps_its_index_and_a_named_one_reaches_the_output(labelled_by, codebook):
    labelled_by(lambda text: text.split()[0])
    posts = pd.DataFrame({"id": list("abc"), "text": ["favour it", "against it", "favour that"]})
    some = posts[1:].copy()
    result = tefspan.measure(some, codebook)
    some["prediction"] = result.documents.prediction
    assert list(some.prediction) == ["against", "favour"] and result.labels().index.equals(some.index)
    assert list(tefspan.measure(posts.set_index("id"), codebook).documents.id) == list("abc")
    for index in (pd.Index([1, 2, 3], name="ID"), pd.Index([1, 1, 2], name="id")):
        assert list(tefspan.measure(posts.set_axis(index), codebook).documents.id) == list("abc")
    assert len(tefspan.measure(posts[["text"]].set_axis(index), codebook).documents) == 3


def test_periods_and_intervals_can_be_written(labelled_by, codebook):
    labelled_by(lambda text: "favour")
    posts = pd.DataFrame({"text": ["a", "b"], "month": pd.period_range("2026-01", periods=2, freq="M")})
    tefspan.measure(posts.assign(age=pd.cut([20, 60], 2)), codebook, out="out.parquet")
    assert list(pd.read_parquet("out.parquet", columns=["month"]).month.astype(str)) == ["2026-01", "2026-02"]
    tefspan.measure(posts.assign(day=pd.Timestamp("2026-03-04")), codebook, out="out.jsonl")
    first = pd.read_json("out.jsonl", lines=True, dtype=False).iloc[0]
    assert first.month == "2026-01" and first.day.startswith("2026-03-04")


def test_the_methods_say_whose_labels_counted_and_which_posts_the_shares_leave_out(labelled_by, codebook):
    labelled_by(lambda text: text.split()[0])
    truth = ["favour", "against", "against", "not_addressed"] * 5
    other = ["against", "favour", "favour", "favour"] * 5
    texts = [f"{label} {number}" for number, label in enumerate(truth)]
    posts = pd.DataFrame({"text": texts, "label_ann": other, "label_bo": truth, "label_final": truth})
    with pytest.warns(UserWarning, match=r"the coders \(label_ann, label_bo\) agree no more than by chance"):
        methods = tefspan.measure(posts, codebook).info["methods"]
    alpha = tefspan.agreement(posts, ["label_ann", "label_bo"]).alpha[0]
    assert f"final label counted, and their alpha was {alpha:.2f}" in methods
    assert "agreed with them on 100.0%" in methods and "the model found 5 that do not" in methods
    assert tefspan.measure(posts[["text", "label_final"]], codebook).validation()[
        "agreement"
    ].alpha.tolist() == [1]
