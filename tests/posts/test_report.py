import numpy as np
import pandas as pd
import pytest
import yaml
from tefspan.cli import main
from tefspan.engine import labels

pytestmark = pytest.mark.filterwarnings("ignore:The answers")


@pytest.fixture
def report(tmp_path, tiny, codebook, monkeypatch):
    """Run the command with a model that reads `Yes` as favour, `No` as against and the rest as neutral."""

    def judged(backbone, prompts, answers, progress):
        texts = [prompt.request.splitlines()[-1] for prompt in prompts]
        meant = ["F" if "Yes" in text else "A" if "No" in text else "N" for text in texts]
        return 0.1 + 0.7 * np.eye(3)[[answers.index(letter) for letter in meant]]

    def run(posts, *flags):
        posts.to_csv("p.csv", index=False)
        given = ["p.csv", "--codebook", "c.yaml", "--model", tiny, "--out", "o.csv", "--report", "r.html"]
        assert main(["measure", *given, *flags]) == 0
        return (tmp_path / "r.html").read_text()

    monkeypatch.setattr(labels, "label_probabilities", judged)
    monkeypatch.chdir(tmp_path)
    codebook["dimensions"]["stance"]["letters"] = ["F", "A", "N"]
    codebook["dimensions"]["stance"]["neutral"] = "It takes no side."
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(codebook, sort_keys=False))
    return run


def test_shares_leave_out_posts_that_say_nothing_and_text_stays_text(report):
    texts = ["Yes <script>alert(1)</script>.", "Yes.", "Yes.", "No.", "Rain.", ""]
    posts = pd.DataFrame(
        {"Body": texts, "town": list("aabb") + ["<b>", "c"], "day": ["2024-03-01"] * 5 + [""]}
    )
    page = report(posts, "--column", "text=Body", "--group", "town", "--time", "day")
    assert "6 posts: 4 labelled by the model, 1 not addressed, 1 not judged" in page and "Unvalidated" in page
    assert (
        "all posts</th><td>4</td><td>75.0</td><td>25.0</td>" in page
        and "b</th><td>2</td><td>50.0</td>" in page
    )
    assert "2024-03-01</th><td>4</td>" in page and "row 7: empty text" in page
    assert "<script>" not in page and "&lt;script&gt;" in page and "&lt;b&gt;</th>" in page


def test_peoples_labels_check_the_model_and_correct_the_shares(report, capsys):
    gold = (["favour", "against", "against", "against"] * 10) + [""] * 40
    page = report(
        pd.DataFrame({"text": ["Yes.", "Yes.", "Yes.", "No."] * 20, "label": gold}), "--rule", "tef"
    )
    assert "75.0; corrected 25.0 (" in page and "<td>40</td><td>50.0 (" in page
    assert "no better than always" in page and "no better than its commonest" in capsys.readouterr().err


def test_a_table_of_empty_posts_still_gets_its_report(report):
    assert "0 labelled" in report(pd.DataFrame({"id": ["a"], "text": [""]}))


def test_twelve_labels_that_are_all_right_get_an_honest_interval(report):
    page = report(pd.DataFrame({"text": ["Yes.", "No."] * 6, "label": ["favour", "against"] * 6}))
    assert "100.0 (75.8 to 100.0)" in page and "Label 38 more posts" in page


def test_a_report_says_when_no_post_addresses_the_dimension(report, capsys):
    assert "Every post came out <code>not_addressed" in report(pd.DataFrame({"text": ["Rain.", "Sun."]}))
    assert "warning: Every post came out" in capsys.readouterr().err


def test_removed_posts_stay_out_of_the_shares_and_each_group_gets_its_table(report):
    posts = pd.DataFrame({"text": ["[removed]", "[deleted]", "Yes."], "town": "Ely", "age": "old"})
    page = report(posts, "--group", "town", "--group", "age")
    assert "Ely</th><td>1</td><td>100.0" in page and "old</th><td>1</td><td>100.0" in page
    assert list(pd.read_csv("o.csv").flag.fillna("")) == ["removed by the platform"] * 2 + [""]
