"""Files as researchers' tools save them, each with the result that it must give."""

from pathlib import Path

import pandas as pd
import pytest
import tefspan

INPUTS = Path(__file__).with_name("inputs")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def read(labelled_by):
    return labelled_by(lambda text: "positive" if "loved" in text else "negative")


def measure(posts, labels=None, **flags):
    return tefspan.measure(
        INPUTS / posts, INPUTS / "codebook.yaml", labels=labels and INPUTS / labels, **flags
    )


def test_a_tools_own_ids_attach_no_label_to_another_text():
    result = measure("ls_posts.csv", "label_studio_ids.csv")
    assert list(result.labels().label) == [""] * 12 + ["negative", "positive"] * 6
    assert list(result.validation()["agreement"].n) == [12] * 4 and not result.info["warnings"]


def test_a_row_for_each_coder_gives_three_coders_and_their_majority():
    result = measure("ls_posts.csv", "label_studio.csv")
    agreement = result.validation()["agreement"]
    assert (agreement.coders[0], agreement.n[0]) == ("annotator 1, annotator 2, annotator 3", 12)
    given = pd.read_csv(INPUTS / "label_studio.csv").groupby("id").sentiment
    assert list(result.labels().label) == [each.mode()[0].lower() for _, each in given] + [""] * 12


@pytest.mark.parametrize("files", [("ls_posts.csv", "coder_abbrev.csv"), ("coder_abbrev.csv",)])
def test_a_column_of_abbreviations_stops_the_job_and_names_the_rows(files, read):
    with pytest.raises(
        tefspan.InputError, match=r"(?s)row 2: unknown label 'neg'.*row 3: unknown label 'pos'"
    ):
        measure(*files)
    assert not read


def test_one_misspelt_label_in_the_posts_own_table_stops_the_job():
    posts = pd.read_csv(INPUTS / "r_labels_na.csv", keep_default_na=False)
    posts.loc[3, "label"] = "postive"
    with pytest.raises(tefspan.InputError, match="row 3: unknown label 'postive'. Did you mean 'positive'"):
        tefspan.measure(posts, INPUTS / "codebook.yaml")


def test_two_coders_in_the_posts_own_table_are_used():
    result = measure("two_coders.csv")
    coders = pd.read_csv(INPUTS / "two_coders.csv")
    assert list(result.labels().label) == list(coders.label_ann.fillna(coders.label_bo).fillna(""))
    agreement = result.validation()["agreement"]
    assert (agreement.coders[0], agreement.n[0]) == ("label_ann, label_bo", len(coders.dropna()))


def test_codes_for_no_answer_stay_text_are_flagged_and_are_not_counted(read):
    result = measure("survey_missing.csv")
    assert list(result.documents.text[2:]) == ["NA", "-99", "NA", ".", "NA"]
    assert list(result.documents.flag) == [""] * 2 + ["a code for no answer"] * 5
    assert (
        len(read) == 2 and list(result.shares().posts) == [2, 2] and list(result.shares().share) == [0.5, 0.5]
    )


@pytest.mark.parametrize(
    ("texts", "flag"),
    [
        (
            ["N/A", "n/a", "#N/A", " NaN ", "NULL", "#NULL!", "-9", "-99.0", "999", "-", ".a"],
            "a code for no answer",
        ),
        (["[removed]", "[deleted]", "[ Removed by Reddit ]"], "removed by the platform"),
        (["", " \n", "<p><br></p>", "&lt;br&gt;"], "empty text"),
        (["None", "No", "10", "9", "Nana", "-5 stars", "?", "🙂"], ""),
    ],
)
def test_what_has_nothing_to_judge(texts, flag):
    posts = pd.DataFrame({"text": [*texts, "I loved it."]})
    assert list(tefspan.measure(posts, INPUTS / "codebook.yaml").documents.flag) == [flag] * len(texts) + [""]
    assert len(tefspan.sample(posts, 50)) == (1 if flag else len(posts))


def test_rs_na_is_no_label():
    assert list(measure("r_labels_na.csv").labels().label) == ["negative", "positive"] * 6 + [""] * 4


def test_a_group_is_one_in_any_letter_case_and_one_named_all_replaces_nothing(words_of):
    shares = measure("groups.csv", group="site", report="r.html").shares().query("label == 'positive'")
    found = shares.set_index(shares.site.str.lower())
    assert found.posts.to_dict() == {"all": 8, "all (the group)": 2, "blog": 6}
    assert found.share.to_dict() == pytest.approx({"all": 1 / 2, "all (the group)": 1, "blog": 1 / 3})
    assert "All posts 8 posts" in words_of("r.html") and "all (the group) 2 posts" in words_of("r.html")


def test_one_bare_year_leaves_the_months_and_is_named(words_of):
    shares = measure("one_month_only.csv", time="date", report="r.html").shares()
    assert list(shares.date.unique()) == ["all", "2026-01-05", "2026-02-05", "2026-03-05", "no date"]
    assert "row 8" in words_of("r.html")


@pytest.mark.parametrize(
    ("file", "columns", "texts"),
    [
        (
            "youtube.csv",
            {},
            ["I hated the start.\nI loved the end.\n\nIt's great & I loved it.", "0:37 I loved this"],
        ),
        ("takeout.csv", {"text": "Comment Text"}, ["I loved it. I hated the seats."]),
        (
            "bsky.jsonl",
            {"text": "record.text"},
            [f"I {('hated', 'loved')[i % 2]} film number {i}." for i in range(4)],
        ),
    ],
)
def test_the_model_and_the_coder_read_plain_text_and_her_labels_find_their_posts(read, file, columns, texts):
    sheet = tefspan.sample(INPUTS / file, 10, columns=columns).assign(label="positive")
    result = tefspan.measure(INPUTS / file, INPUTS / "codebook.yaml", labels=sheet, columns=columns)
    assert read == texts and sorted(sheet.text) == sorted(texts)
    assert set(result.labels().label) == {"positive"}


def test_the_output_keeps_the_markup():
    assert list(measure("youtube.csv").documents.text) == list(pd.read_csv(INPUTS / "youtube.csv").text)


@pytest.mark.parametrize(
    ("file", "days"),
    [
        ("nexis.csv", ["2026-03-02", "2026-03-03", "2026-03-04"]),
        ("nexis_de.csv", ["2026-01-03", "2026-03-02", "2026-04-04", "2026-10-13"]),
    ],
)
def test_a_news_archives_dates_are_read(file, days):
    assert list(measure(file, time="date").shares().date.unique()) == ["all", *days]


def test_a_sheet_of_notes_is_not_taken_for_the_posts(read):
    with pytest.raises(tefspan.InputError, match="(?s)Read me.*Comments.*--sheet"):
        measure("read_me_sheet.xlsx")
    measure("read_me_sheet.xlsx", sheet="Comments", columns={"text": "Comment"})
    assert read == ["A fine plan.", "A poor plan."]
