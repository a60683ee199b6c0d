import json
import random

import numpy as np
import pandas as pd
import pytest
import tefspan
from tefspan.book.data.posts import ORIENTATIONS, SAMPLE, choices, load_posts, mind_pairs
from tefspan.engine.backend import Probabilities

POSTS = pd.concat([load_posts("sample_en")[0], load_posts("sample_zh")[0]], ignore_index=True)[["id", "text"]]


@pytest.fixture(scope="module")
def steps(defined_in):
    return defined_in("tef/construction")


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("Ask @jo_b.x or u/jo-b.", "Ask [user] or [user]."),
        ("转发@小明：同意", "转发[user]：同意"),
        ("Write to jo.b+x@mail.example.org.", "Write to [email]."),
        ("邮箱jo@example.cn谢谢", "邮箱[email]谢谢"),
        ("See https://example.org/a?b=1&c=@d, or WWW.example.org.", "See [link], or [link]."),
        ("详见https://example.org/a看看", "详见[link]看看"),
        ("(example.org/jo)", "([link])"),
        ("Ring +44 20 7946 0958 or (202) 555-0143.", "Ring [phone] or [phone]."),
        ("电话13800138000，或010-12345678，或１３８００１３８０００", "电话[phone]，或[phone]，或[phone]"),
        ("Ring 555-0143 or 202.555.0143", "Ring [phone] or [phone]"),
    ],
)
def test_identifiers_are_replaced(steps, raw, clean):
    assert steps.anonymise(raw) == clean


def test_dates_amounts_and_prose_stay(steps):
    text = "On 2024-01-15 or 15.01.2024, in 2020-2025, 1 000 000 or 1400000000 paid $12345678901 and/or 3.1415926 @ 9."
    assert steps.anonymise(text) == text


def test_exact_and_near_duplicates_are_found_in_both_languages(steps):
    en, zh = POSTS.text[0], POSTS.text[14]
    planted = [en.upper(), f"RT [user]: {en} So true!", zh, zh.replace("两百", "三百") + "转发"]
    assert steps.twins([*POSTS.text, *planted]) == [None] * len(POSTS) + [0, 0, 14, 14]


def test_twins_agree_with_comparing_all_pairs_and_compare_few(steps, monkeypatch):
    rng, texts, proposed = random.Random(0), [], []
    for _ in range(300):
        words = (
            rng.choice(texts).split() if texts and rng.random() < 0.4 else rng.choices("abcdefghijkl", k=40)
        )
        words[rng.randrange(40)] = "z"
        texts.append(" ".join(words))
    sets, plain = [steps.shingles(text) for text in texts], []
    for own in sets:
        kept = (j for j, twin in enumerate(plain) if twin is None)
        plain.append(next((j for j in kept if len(own & sets[j]) >= 0.7 * len(own | sets[j])), None))
    query = steps.MinHashLSH.query
    monkeypatch.setattr(
        steps.MinHashLSH, "query", lambda *given: proposed.append(query(*given)) or proposed[-1]
    )
    assert steps.twins(texts) == plain and plain.count(None) < 220
    assert sum(map(len, proposed)) < len(texts)


def test_filters(steps):
    assert steps.mentions("A CLIMATE march!", ["climate march"]) and steps.mentions(
        "那片湿地的去留", ["湿地"]
    )
    assert not steps.mentions("It is a warning.", ["war"]) and steps.mentions("Anything", [])
    assert (
        steps.quality(POSTS.text[0])
        > 0.9
        > 0.3
        > max(steps.quality("Buy now! " * 30), steps.quality("[link] lol"), steps.quality(""))
    )


@pytest.mark.parametrize(
    ("votes", "arbiters", "expected"),
    [
        ("aab", "b", ("a", "accepted")),
        ("abc", "b", ("b", "arbitrated")),
        ("abc", "ab", (None, "discarded")),
        ("abc", "d", (None, "discarded")),
        ("abc", "", (None, "awaiting arbitration")),
        ("aa", "", (None, "awaiting votes")),
    ],
)
def test_two_of_three_accept_and_disputes_go_to_arbitration(steps, votes, arbiters, expected):
    assert steps.settle(list(votes), list(arbiters)) == expected


def test_the_planted_disputes_are_settled(steps):
    kept, log = steps.annotate(POSTS, steps.TableVotes(SAMPLE / "votes.csv", POSTS.id))
    disputes = log[log.outcome != "accepted"].set_index("id").outcome.to_dict()
    assert disputes == {"en-5": "arbitrated", "zh-10": "arbitrated", "en-14": "discarded"}
    assert len(kept) == len(POSTS) - 1 and set(kept.labelled_by) == {"model"}
    assert kept.set_index("id").orientation["en-5"] == "Interventionist"


def test_votes_that_contradict_the_round_before_are_discarded(steps):
    votes = pd.DataFrame(
        [("en-1", level, who, label) for level, label in [("Dimension", "economy"), ("subcategory", "Climate Stances")]
         for who in "abc"],
        columns=["id", "round", "annotator", "label"],
    )  # fmt: skip
    kept, log = steps.annotate(POSTS[:1], steps.TableVotes(votes, POSTS.id))
    assert kept.empty and list(log.outcome) == ["accepted", "discarded"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("en-1,dimension,a,Economy", "row 3: 'a' has already voted"),
        ("en-1,dimension,b,Econmy", "row 3: unknown dimension 'Econmy'. Did you mean 'Economy'"),
        ("en-1,dimension,b,???", "one of: Politics, Economy, Culture, Society, Environment, Technology"),
        ("nobody,dimension,b,Economy", "row 3: unknown post 'nobody'"),
    ],
)
def test_a_bad_vote_names_its_row(steps, tmp_path, row, cause):
    (tmp_path / "votes.csv").write_text(f"id,round,annotator,label\nen-1,dimension,a,Economy\n{row}\n")
    with pytest.raises(tefspan.InputError, match=cause):
        steps.TableVotes(tmp_path / "votes.csv", POSTS.id)


def test_model_annotators_give_three_votes_and_are_named_as_a_model(steps, backbone):
    kept, log = steps.annotate(POSTS.iloc[[0, 1, 14]], steps.ModelVotes(backbone))
    assert set(log.votes.map(len)) == {3} and set(kept.labelled_by) == {"model"}
    assert [ORIENTATIONS[name].dimension for name in kept.orientation] == list(kept.dimension)


def test_each_orientation_gets_its_own_description():
    for name, each in ORIENTATIONS.items():
        assert each.view("en")[0].casefold() == name.casefold().replace("-", " ")
    assert len({each.view("zh") for each in ORIENTATIONS.values()}) == 24
    assert list(choices("orientation", ["Politics", "Diplomatic Strategies"], "zh").labels) == [
        "Globalism",
        "Isolationism",
    ]


class Agents:
    """Writes the texts that it is given. It reads an orientation's name in a text as sure, and `hmm` as doubt."""

    def __init__(self, *texts):
        self.texts = iter(texts)

    def generate(self, prompt, max_tokens, seed):
        return next(self.texts)

    def ask(self, prompts, answers, progress):
        rows = []
        for prompt in prompts:
            *lines, text = prompt.request.splitlines()
            names = [line[3 : line.index(")")] for line in lines if line[1:3] == " ("]
            rows.append([1 + (1 if "hmm" in text else 20) * (name in text) for name in names])
        return Probabilities(np.array(rows) / np.sum(rows, axis=1, keepdims=True), [""] * len(rows))


def saying(view, number):
    return f"{view} {POSTS.text[number]}"


@pytest.mark.filterwarnings("ignore:The answers")
def test_the_agents_keep_only_verified_posts_and_leave_the_test_split_alone(
    steps, tiny, tmp_path, book, run_cells
):
    evolve, thin = map(run_cells("tef/construction", {}, until="agents").get, ["evolve", "thin"])
    posts = steps.read_raw(pd.DataFrame({"text": [saying("hmm Revolutionism", i) for i in (0, 1)]}))
    posts = posts.assign(**vars(ORIENTATIONS["Revolutionism"]), labelled_by="people", split=["test", "train"])
    assert [name for _, name in thin(posts[1:], 4)] == [
        "Reformism",
        "Globalism",
        "Isolationism",
        "Revolutionism",
    ]
    agents = Agents(
        saying("Reformism @someone", 2),
        saying("Isolationism", 3),  # asked for Globalism: wrongly labelled
        saying("hmm Isolationism", 4),
        saying("Revolutionism", 0),  # a twin of the test post
        saying("Isolationism", 4),  # the editor's two
        saying("Revolutionism", 1),
    )
    evolved, log = evolve(posts, agents, new_posts=4, edits=5)
    assert list(log.outcome) == ["clear", "rejected", "edited", "duplicate", "edited"]
    assert list(evolved.origin) == ["collected", "synthetic", "synthetic", "edited"]
    assert list(evolved.labelled_by) == ["people", "model", "model", "people"]
    assert list(evolved.text[evolved.split == "test"]) == [posts.text[0]] and "[user]" in evolved.text[1]

    steps.write_mind(evolved, tmp_path / "built.jsonl")
    assert list(mind_pairs(tmp_path / "built.jsonl").label) == ["change", "stability", "stability", "change"]
    assert len(tefspan.measure(tmp_path / "built.jsonl", "mind", tiny, "direct").documents) == 4 * 6
    with pytest.raises(ValueError, match="test split"):
        steps.write_mind(evolved.assign(split="test"), tmp_path / "leaky.jsonl")


def test_gwsds_votes_settle_as_in_the_shipped_record(root, data, book, run_cells):
    [shipped] = (root / "book/results/tef_construction").glob("*.json")
    expected = json.loads(shipped.read_text(encoding="utf-8"))["summary"]["gwsd"]
    found = run_cells("tef/construction", {"gwsd": True})["gwsd_summary"]["gwsd"]
    assert sorted(map(str, found["counts"])) == sorted(map(str, expected["counts"]))
    assert found["alpha"] == pytest.approx(expected["alpha"])
