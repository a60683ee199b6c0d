import random
import textwrap
from pathlib import Path

import pytest
from tefspan import InputError
from tefspan.files.reading import read_table
from tefspan.tef.splitting import check_language, sentence_spans, split

INPUTS = Path(__file__).parents[1] / "files" / "inputs"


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
        "\n- ",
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


def posts(name):
    return list(read_table(INPUTS / name, ["text"]).frame.text)


def test_a_line_of_a_list_is_a_sentence():
    for text in [
        *posts("one_point_per_line.csv"),
        "lovely beach\r\ndirty room\r\nrude staff",
        "My reasons:\n1. It is cheap\n2. It is near\n3) and it is quiet.",
        "The room was spacious and had a view of the harbour\nThe staff at the desk were rude to us every morning",
        "位置很好\n房间太小\n不会再来",
        "Good.\n✅ quiet\n❌ dear",
    ]:
        assert split(text) == text.splitlines()


@pytest.mark.parametrize("width", [20, 40, 60, 72])
def test_hard_wrapped_prose_stays_whole(width):
    sentences = [
        "We had been told that the new tram would run from the harbour to the old town by spring.",
        "It does not, and nobody at the council will say when the work on the bridge is to end.",
    ]
    assert split(textwrap.fill(" ".join(sentences), width)) == sentences


def test_a_wrapped_line_may_begin_with_a_name_or_belong_to_a_point():
    assert len(split("We were told that the new tram would soon run all the way to\nLondon by spring.")) == 1
    assert len(split("- the lid cracked in the first week of use and\n  nobody replied\n- quiet motor")) == 2


def test_an_emoji_ends_its_own_sentence():
    [text] = posts("emoji_after_full_stop.csv")
    assert split(text) == ["My parcel came a week late. 😡", "The shoes fit well. 😍"]
    assert split("Late again! 👎🏽👨‍👩‍👧 It fits. :) Thanks.") == [
        "Late again! 👎🏽👨‍👩‍👧",
        "It fits. :)",
        "Thanks.",
    ]
    assert split("太慢了。😡鞋子不错。") == ["太慢了。😡", "鞋子不错。"]


def test_the_splitter_takes_the_language():
    [text] = posts("german_ordinals.csv")
    assert split(text, language=check_language("DE-at")) == [
        "Seit dem 2. Mai fährt der Bus z. B. sonntags nicht mehr.",
        "Das ist schon die 4. Kürzung.",
    ]
    assert len(split("Wir waren 4. Das Essen war gut.", language="de")) == 2


@pytest.mark.parametrize("code", ["", "jp", "german", "deu"])
def test_an_unknown_language_is_refused(code):
    with pytest.raises(InputError, match="two-letter code"):
        check_language(code)
