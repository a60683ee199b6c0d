import warnings
from pathlib import Path

import pandas as pd
import pytest
import tefspan

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def measure(labelled_by, codebook):
    """With a model that reads `Yes` as favour, `No` as against and the rest as neutral."""
    labelled_by(lambda text: "favour" if "Yes" in text else "against" if "No" in text else "not_addressed")
    return lambda posts, **flags: tefspan.measure(pd.DataFrame(posts), codebook, report="r.html", **flags)


def labelled(texts, labels, times):
    """Half of the posts have people's labels."""
    return {"text": texts * 2 * times, "label": labels * times + [""] * len(labels) * times}


def test_shares_leave_out_posts_that_say_nothing_and_text_stays_text(measure, words_of):
    texts = ["Yes <xmp>alert(1)</xmp>.", "Yes.", "Yes.", "No.", "Rain.", ""]
    posts = {"Body": texts, "town": [*"aabb", "<b>", "c"], "day": ["2024-03-01"] * 5 + [""]}
    result = measure(posts, columns={"text": "Body"}, group="town", time="day")
    page = words_of("r.html")
    assert "6 posts: 4 labelled by the model, 1 not addressed, 1 not judged (empty text)." in page
    assert "All posts 4 posts by the model favour 75.0 against 25.0" in page
    assert "b 2 posts by the model favour 50.0" in page and "<b> 0 posts by the model favour none" in page
    assert "2024-03-01 4 posts" in page and "Unvalidated" in page
    assert "<xmp>" not in Path("r.html").read_text()
    assert "We labelled 5 posts" in result.info["methods"] and "not validated" in result.info["methods"]


def test_useless_labels_are_flagged_in_the_table_and_get_no_methods_paragraph(measure, words_of):
    result = measure(labelled(["Yes.", "Yes.", "Yes.", "No."], ["favour"] + ["against"] * 3, 10))
    page = words_of("r.html")
    assert set(result.documents.flag) == {"no better than the commonest label"}
    assert "Do not use these labels" in page and "right on 50.0%, and that label on 75.0%" in page
    assert result.info["methods"] == "" and "methods" not in page.lower()
    assert "favour 75.0 25.0 (" in page


def test_a_model_that_finds_a_rare_label_is_not_called_useless(measure, words_of):
    result = measure(labelled(["Yes."] * 2 + ["No."] * 18, ["favour"] + ["against"] * 19, 5))
    assert set(result.documents.flag) == {""}
    assert "agreed with them on 95.0%" in result.info["methods"]
    assert "commonest would agree on 95.0%" in result.info["methods"]
    assert "Do not use these labels" not in words_of("r.html")


def test_the_methods_paragraph_gives_the_validation_and_the_correction(measure, words_of):
    posts = labelled(["Yes.", "Yes.", "No.", "No.", "Yes."], ["favour"] * 2 + ["against"] * 3, 12)
    result = measure(posts | {"author": list(range(40)) * 3}, cluster="author")
    methods = result.info["methods"]
    assert (
        "agreed with them on 80.0% (95% interval 68.2 to 88.2; always giving the commonest would agree on 60.0%)"
        in methods
    )
    assert (
        "macro-F1 of 0.80" in methods and "prediction-powered" in methods and "clustered by author" in methods
    )
    page = words_of("r.html")
    assert methods in page and "Quote the corrected shares with their intervals, and the agreement" in page
    assert f"{result.shares().narrowed[0]:.0%} narrower" in page and set(result.documents.flag) == {""}


def test_a_lead_that_may_be_chance_is_not_trusted(measure, words_of):
    measure(labelled(["Yes."] * 9 + ["No."], ["favour"] * 5 + ["against"] * 5, 6))
    assert "Do not yet rely on a single post's label" in words_of("r.html")


def test_twelve_labels_that_are_all_right_get_an_honest_interval(measure, words_of):
    measure({"text": ["Yes.", "No."] * 6, "label": ["favour", "against"] * 6})
    page = words_of("r.html")
    assert "100.0% of 12 posts (95% interval 75.8 to 100.0)" in page and "are rough" in page
    assert "Label at least" not in page  # there are no more


def test_a_table_of_empty_posts_still_gets_its_report(measure, words_of):
    measure({"id": ["a"], "text": [""]})
    assert "1 post: 0 labelled by the model, 1 not judged (empty text)." in words_of("r.html")


def test_every_warning_reaches_the_report_though_the_caller_silenced_it(labelled_by, codebook, words_of):
    labelled_by(lambda text: warnings.warn("The cache is full.", stacklevel=1) or "favour")
    sheet = pd.DataFrame({"text": ["Yes.", "Gone."], "label": "favour"})
    for _ in range(2):
        result = tefspan.measure(pd.DataFrame({"text": ["Yes.", "No."]}), codebook, labels=sheet)
        result.report("r.html")
        assert len(result.info["warnings"]) == 2
        assert "The cache is full." in words_of("r.html")
        assert "no post has the same text" in words_of("r.html")


def test_a_warning_reaches_the_caller_at_once_and_only_once(labelled_by, codebook):
    with pytest.warns(UserWarning) as shown:
        seen = []
        labelled_by(lambda text: warnings.warn("Slow.", stacklevel=1) or seen.append(len(shown)) or "favour")
        tefspan.measure(pd.DataFrame({"text": ["Yes.", "No."]}), codebook)
    assert seen == [1, 1]


def test_a_pilots_report_sets_the_readings_side_by_side_and_offers_nothing_to_quote(
    tiny, codebook, tmp_path, words_of
):
    posts = pd.DataFrame({"text": [f"{word} {i}." for i in range(15) for word in ("Yes", "No")]})
    posts["label"] = ["favour", "against"] * 6 + [""] * 18
    result = tefspan.measure(posts, codebook, tiny, pilot=True, report=tmp_path / "r.html")
    page = words_of(tmp_path / "r.html")
    assert "a pilot, which judged only 12 posts" in page and "18 not judged (not in the pilot)" in page
    assert "reading macro-F1 minutes for all posts chosen words" in page
    assert "Shares" not in page and "Quote" not in page and not result.info["methods"]


def test_the_terminal_gives_the_corrected_shares_and_what_the_model_added(measure, caplog):
    caplog.set_level("INFO", "tefspan")
    row = measure(labelled(["Yes.", "No."], ["favour", "against"], 30)).shares().iloc[0]
    assert f"favour 50.0% ({row.low:.1%} to {row.high:.1%})" in caplog.text
    assert f"The model made the intervals {row.narrowed:.0%} narrower" in caplog.text and row.narrowed > 0.2


def test_a_dimension_may_have_a_single_label_that_is_there_or_not(measure, codebook, words_of):
    codebook["dimensions"]["stance"] |= {"multiple": True, "labels": {"favour": "The writer supports it."}}
    result = measure(labelled(["Yes.", "Yes.", "Rain.", "Sun."], ["favour", "none", "none", "none"], 15))
    assert list(result.validation()["labels"].iloc[0]) == [
        "stance",
        "favour",
        0.5,
        1,
        pytest.approx(2 / 3),
        15,
    ]
    assert list(result.shares().iloc[0][["posts", "share", "corrected"]]) == [120, 0.5, 0.25]


def test_a_semicolon_in_the_name_of_a_posts_one_label_separates_nothing(labelled_by, codebook):
    codebook["dimensions"]["stance"]["labels"] = {"tax": "It is on tax.", "tax; trade": "It is on both."}
    labelled_by(lambda text: text)
    texts = ["tax", "tax; trade"] * 6
    result = tefspan.measure(pd.DataFrame({"text": texts, "label": texts}), codebook)
    assert list(result.shares().share) == [0.5, 0.5] and list(result.validation()["labels"].n) == [6, 6]
