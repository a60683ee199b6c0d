"""Each chapter's "Try this", done as a reader would: it runs to the chapter's end, and shows what it asks about."""

import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
import tefspan
from tefspan import InputError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def tried(root, book, run_cells, monkeypatch):
    """Run a whole chapter in a copy of the book, with some edits to its code and its parameters."""
    shutil.copytree(root / "notebooks", book / "notebooks", dirs_exist_ok=True)
    shutil.copy(root / "book/claims.yaml", book / "book")

    def draw():
        plt.gcf().canvas.draw()
        plt.close("all")

    monkeypatch.setattr(plt, "show", draw)
    return lambda chapter, edits=(), **given: run_cells(chapter, given, until=None, edits=edits)


def test_every_exercise_is_tried(root):
    """The tour's needs the default models, so tests/test_install.py has it."""
    tests = Path(__file__).read_text(encoding="utf-8")
    untried = []
    for path in root.glob("notebooks/*/*.ipynb"):
        chapter = f"{path.parent.name}/{path.stem}"
        has_one = any("**Try this.**" in cell.source for cell in nbformat.read(path, 4).cells)
        if has_one and f'tried("{chapter}"' not in tests:
            untried.append(chapter)
    assert untried == ["start/tour"]


def test_votes(tried):
    usual, unsure = tried("tef/votes"), tried("tef/votes", sure=0.7)
    lost = (usual["right"] - unsure["right"]).iloc[-1]
    assert lost["Majority Vote"] == 0 and lost.idxmax() == "TEF"
    assert usual["labels"]["TEF"] == "for"
    assert tried("tef/votes", {'first.": 0.95': 'first.": 0.7'})["labels"]["TEF"] == "against"


def test_derivation(tried):
    scores = tried("tef/derivation", {"takes_side, 1.2, 0.1": "takes_side, 0.4, 0.4"})["scores"]
    assert scores["Majority Vote"].high < scores["TEF"].value < scores["Soft Vote"].low
    at = tried("tef/derivation", {"strength < 1": "strength > 1"})["at"]
    noisy = at.loc["noise on background (log-odds)"]
    assert (noisy["TEF"] < noisy["TEF without entropy"]).all()


def test_fusion(tried):
    names = tried("tef/fusion")
    paddings = ["It runs for two hours.", "The cast includes two famous stage actors."]
    judged = names["judge"]([names["shown"][1] + [padding] * 3 for padding in paddings])
    assert [tefspan.fuse(p).label for p in judged] == [1, 0]


def test_prompts(tried):
    added = '"reversed": lambda text: judge.reversed.prompts([text])[0]'
    leans = tried("tef/prompts", {": reply_opened,": f": reply_opened, {added},"})["leans"]
    assert leans["before, and the reply opened"]["descriptions"].argmax() == 0
    assert leans["reversed"]["descriptions"].argmax() == 1


def test_corrections(tried):
    assert tried("tef/corrections", {"1.5, 0.8": "1.5, 0.3"})["longest"]["TEF"] > 85
    longest = tried("tef/corrections", {"1.5, 0.8": "1.5, 3"})["longest"]
    assert list(longest.index[longest > 55]) == ["combined, ten labels"]


def test_construction(tried):
    names = tried("tef/construction", keywords="wetland, 湿地")
    assert names["funnel"]["relevant"] == 3 and names["dropped"]["repost"] == "duplicate"
    comment = (
        "I could not agree more, and I hope that all of the council reads this before the vote next week"
    )
    reworded = tried("tef/construction", {"https://example.org/marsh": comment})
    assert reworded["dropped"]["repost"] == "awaiting votes (dimension)"


@pytest.mark.parametrize("kept", ["lang == 'en' or dimension != 'Economy'", "model == 'Qwen2.5-7B'"])
def test_mind(tried, kept):
    usual = tried("tef/mind")["gain"]
    fewer = tried("tef/mind", {'published("tef_mind")': f'published("tef_mind").query("{kept}")'})["gain"]
    assert (fewer > usual).all()


def test_results(tried):
    edit = {"lead_by_length(run) for": 'lead_by_length(run.corrected("descriptions")) for'}
    names = tried("tef/results", edit, metric="macro_f1")
    falls = {True: [], False: []}
    for run in names["runs"]:
        falls[bool(run.mind_language)].append(run.score("commonest") - names["guessing"][run.title])
    assert max(falls[True]) < min(falls[False])


def test_ablations(tried):
    edits = {
        '["soft_vote", *ABLATIONS': '["majority_vote", "soft_vote", *ABLATIONS',
        "0.99, 99": "0.99999, 99",
    }
    names = tried("tef/ablations", edits)
    assert (names["curves"]["Majority Vote"] == 1).all()
    sure, surer = names["push"]("tef_no_entropy", np.array([0.99999, 0.9999999]))
    assert sure == surer


def test_calibration(tried, capsys):
    edit = {
        "    others = outcomes.drop(seen)": '    print("T", fitted.temperature)\n    others = outcomes.drop(seen)'
    }
    names = tried("tef/calibration", edit, labelled=10)
    errors = pd.DataFrame(names["rows"]).T.xs("ECE", level=1)
    assert set(errors["fitted"] < errors["paper's rule"]) == {True, False}
    assert capsys.readouterr().out.count("\nT ") == names["draws"] * len(names["runs"])


def test_robustness(tried):
    names = tried("tef/robustness", codebook="mind_zh")
    assert not names["prompt"].request.isascii()
    before, after = names["pairs"][-1]
    assert 100 * (before.table.tef != after.table.tef).mean() > abs(before.score("tef") - after.score("tef"))


def test_efficiency(tried):
    def tokens(names):
        return pd.DataFrame(names["laps"]).set_index("contender").tokens

    usual = tokens(tried("tef/efficiency"))
    verbose = tokens(tried("tef/efficiency", {"codebook[name])": 'codebook[name], "verbose")'}))
    more = tokens(tried("tef/efficiency", limit=12))
    batches = "transformers, sorted batches"
    assert (verbose - usual)[batches] > 3 * (verbose - usual)["tefspan"]
    assert more[batches] / more["tefspan"] > usual[batches] / usual["tefspan"]


def test_inputs(tried):
    names = tried("ruspan/inputs")
    assert list(names["questions"]["survey"].levels)[-1] == "3"
    assert "3" not in "".join(names["sequence"]("An answer."))


def test_architecture(tried):
    edit = {"unit = torch.eye": 'ALIGNMENTS["product"] = lambda z, r: z * r\nunit = torch.eye'}
    names = tried("ruspan/architecture", edit, question_id="seasons")
    del names["ALIGNMENTS"]["product"]  # it is the library's own table
    assert names["r"].shape[1] == 4
    assert [name for name, column in names["same"].items() if len(set(column.values())) > 1] == ["product"]


def test_rim(tried):
    usual = tried("ruspan/rim")
    longer = tried("ruspan/rim", {'"Gives no cause.",': '"Gives no cause. " * 5,'})
    assert longer["largest"].loc["level 0 dropped", "RIM"] > usual["largest"].loc["level 0 dropped", "RIM"]
    moved = usual["moved"]("causal", [["0", "2", "1"]])
    assert [level for level, share in moved.items() if share < 1e-4] == ["0"]


def test_benchmarks(tried, data):
    stances = {"test_on": "semeval2016", "test_limit": 20}
    assert set(tried("ruspan/benchmarks", **stances)["items"].p[0]) == {"against", "none", "favor"}
    with pytest.raises(InputError, match="A fixed head would have no output"):
        tried("ruspan/benchmarks", **stances, method="sequence_classification")
    summaries = [tried("ruspan/benchmarks", seed=seed)["summary"] for seed in range(3)]
    assert len({tuple(summary["development_macro_f1"]) for summary in summaries}) == 3


def test_levels(tried):
    assert tried("ruspan/levels", middle_share=0.6, bins=10)["by_level"].F1.idxmax() == 1


def test_rubrics(tried):
    assert "what an answer at level 0 does" in tried("ruspan/rubrics")["shown"][1].request


def test_tasks(tried):
    usual, shown = tried("ruspan/tasks"), tried("ruspan/tasks", rival="sequence_classification")
    assert set(shown["dots"].test) - set(usual["dots"].test) == {"physical sense", "figures of speech"}


def test_transfer(tried):
    names = tried("ruspan/transfer", baseline="rubric_retrieval")
    assert (names["gains"]["RIM, reindexed"].abs() < names["noise"]).all()
    assert tried("ruspan/transfer", baseline="zero_shot_generation")["gains"].mean().min() > names["noise"]


def test_throughput(tried):
    usual = tried("ruspan/throughput", class_size=1)
    longer_rubric = tried("ruspan/throughput", {'"Gives no cause."': '"Gives no cause. " * 2'})
    longer_question = tried("ruspan/throughput", {'puddles dry?"': 'puddles dry? " * 2'})
    costs = [sum(names["lengths"][4:]) for names in (usual, longer_question, longer_rubric)]
    assert costs[0] == costs[1] < costs[2]
    assert len({lap["tokens"] for lap in usual["record"]["items"] if lap["job"] == "score"}) == 1


def test_both(tried):
    edits = {
        'the economy."}': 'the economy.", "art": "It is about art."}',
        "asked=(0, 1))))": "asked=(0, 1, 2))))",
        '"label: money"]': '"label: money", "label: art"]',
        "labelled = 100": "labelled = 30",
    }
    names = tried("apply/both", edits)
    assert list(names["lengths"])[-1] == "label: art"
    assert max(names["scores"]["schools", way, 30].value for way in names["WAYS"][1:]) > (
        names["scores"]["schools", "branches", 30].value
    )


def test_posts(tried):
    names = tried("apply/posts", {"np.where(favour, 0.03, 0.2)": "0.5"}, rule="tef", correction="none")
    assert names["result"].info["rule"] == "tef"
    assert names["covers"].sum() >= 36 and names["found"].narrowed.mean() < 1


def test_answers(tried):
    assert len(tried("apply/answers", hold_out="questions")["validation"]) == 7
    for target_error, some_stand in [(0.2, False), (0.5, True)]:
        scored = tried("apply/answers", target_error=target_error)["scored"]
        assert (scored[scored.scored_by == "model"].flag == "").any() == some_stand


def test_marks(tried):
    names = tried("apply/marks")
    few, many = names["curve"][-3], names["curve"][-1]
    assert [names["setting"](run) for run in (few, many)] == [("iStudio", 150), ("iStudio", 1000)]
    winners = [min(run["summary"]["comparisons"][0], key=lambda row: row["log loss"]) for run in (few, many)]
    assert [row["candidate"] for row in winners] == ["frozen", "frozen with words"]
    assert names["safety"](many, "words").stand.std() > 1


def test_hardware(tried, data, capsys):
    tried("manual/hardware", dataset="mind_en_sample", limit=1, model=SMALL)
    assert " of 1\n" in capsys.readouterr().out
    lean = {"dataset": "imdb_train", "limit": 1, "model": SMALL, "experiment": "lean"}
    assert any("verbose" in name for name in tried("manual/hardware", **lean, style="verbose")["drifts"])


@pytest.mark.parametrize(
    ("chapter", "given", "cause"),
    [
        ("tef/votes", {"sure": 0.2}, "between 0.5 and 1"),
        ("tef/robustness", {"codebook": "films"}, "Did you mean 'film'"),
        ("tef/efficiency", {"limit": 200}, "between 1 and 14"),
        ("ruspan/inputs", {"question_id": "spoons"}, "Did you mean 'spoon'"),
        ("apply/marks", {"hold_out": "question"}, "Did you mean 'questions'"),
        ("apply/posts", {"labels": "absent.csv"}, "absent.csv"),
        ("apply/answers", {"rubrics": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_a_wrong_value_gets_a_message(tried, chapter, given, cause):
    with pytest.raises(InputError, match=cause):
        tried(chapter, **given)
