import random

import pytest
from tefspan.tef.splitting import sentence_spans, split


@pytest.mark.parametrize(
    ("text", "splitter", "expected"),
    [
        ("It was long. No. Was it any good? Yes!", "paper", ["It was long.", "Was it any good?"]),
        ("Short. Yes.", "paper", ["Short. Yes."]),
        ("这项政策已经实行了很多年。我反对！", "paper", ["这项政策已经实行了很多年。"]),
        ("这项政策已经实行了很多年。我反对！", "sentencex", ["这项政策已经实行了很多年。", "我反对！"]),
        ("Dr. Li came. No!", "sentencex", ["Dr. Li came.", "No!"]),
        ("First part<br /><br />Second part", "sentencex", ["First part", "Second part"]),
        ("👍", "sentencex", ["👍"]),
        (" \n ", "sentencex", []),
        ("", "paper", []),
    ],
)
def test_sentences(text, splitter, expected):
    assert split(text, splitter) == expected


def test_a_chinese_quotation_stays_whole():
    assert any("“很好。我同意。”" in sentence for sentence in split("他说：“很好。我同意。”然后走了。"))


def random_text(seed):
    pieces = [
        "Word ",
        "end. ",
        "你好",
        "。",
        "“",
        "”",
        "\n\n",
        "\r\n",
        "<br />",
        "..[111 111 ",
        "♟",
        "😀",
        "\x85",
        "?! ",
    ]
    return "".join(random.Random(seed).choices(pieces, k=5 * 4 ** (seed % 6))) + "x"


@pytest.mark.parametrize(
    "text", [*map(random_text, range(18)), "很长的一句话。" * 20000, "a" * 9000], ids=len
)
def test_spans_cover_the_text_and_stay_bounded(text):
    spans = sentence_spans(text)
    assert "".join(text[start:end] for start, end in spans) == text
    assert all(0 < end - start <= 4000 for start, end in spans)
