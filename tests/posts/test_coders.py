import pandas as pd
import pytest
import tefspan
from tefspan.posts.table import read_posts

POSTS = pd.DataFrame({"id": ["007", "8", "9", "10"], "text": ["@Ann yes.", "No.", "No.", "Maybe."]})


def gold(codebook, labels, posts=POSTS, **reading):
    """Of each post on each dimension."""
    tasks = read_posts(posts, codebook, labels, **reading).tasks
    return [label for row in zip(*(task.posts.gold for task in tasks), strict=True) for label in row]


def test_a_sheet_matches_after_sorting_deleting_and_a_spoilt_id(codebook):
    sheet = pd.DataFrame({"id": ["9", "7"], "text": ["No.", "'@Ann yes."], "Label": ["Against", "favour"]})
    assert gold(codebook, sheet) == ["favour", "", "against", ""]


def test_without_ids_one_label_goes_to_one_of_two_equal_posts(codebook):
    sheet = pd.DataFrame({"text": ["No."], "label": ["against"]})
    assert gold(codebook, sheet, POSTS[["text"]]) == ["", "against", "", ""]


def test_a_post_that_is_gone_is_named(codebook):
    sheet = pd.DataFrame({"text": ["No.", "Gone."], "label": "against"})
    with pytest.warns(UserWarning, match="row 1: no post has the same text"):
        assert gold(codebook, sheet) == ["", "against", "", ""]


def test_several_coders_give_their_majority_and_a_tie_goes_to_the_first(codebook):
    sheet = POSTS.assign(ann=["favour", "favour", "", ""], bo=["against"] * 3 + [""], notes="looks odd")
    other = POSTS.assign(label=["against", "", "", ""])
    assert gold(codebook, [sheet, other]) == ["against", "favour", "against", ""]


def test_with_several_dimensions_a_header_names_its_own(codebook):
    codebook["dimensions"]["stance2"] = codebook["dimensions"]["stance"]
    assert (
        gold(codebook, POSTS.assign(label_stance="favour", bo_stance2="against")) == ["favour", "against"] * 4
    )


def test_a_list_of_one_label_is_that_label(codebook):
    posts = POSTS.assign(label=[["favour"], [], "against", ""])
    assert gold(codebook, None, posts) == ["favour", "", "against", ""]


def test_an_export_with_lists_of_labels_is_read(root):
    inputs = root / "tests" / "files" / "inputs"
    found = gold(inputs / "codebook_tone.yaml", None, inputs / "label_lists.jsonl")
    assert found == ["positive", "negative"] * 6 + ["", ""]


def test_every_wrong_label_is_reported_at_once(codebook):
    with pytest.raises(
        tefspan.InputError, match="(?s)row 0: unknown label 'favor'.*row 3: unknown label 'x'"
    ):
        gold(codebook, POSTS.assign(label=["favor", "", "against", "x"]))
    with pytest.raises(tefspan.InputError, match="no column holds labels"):
        gold(codebook, POSTS.assign(label=""))


def test_an_id_alone_attaches_no_label(codebook):
    sheet = pd.DataFrame({"id": ["8", "10"], "text": ["No!", "Maybe."], "label": "against"})
    with pytest.warns(UserWarning, match="row 0: no post has the same text"):
        assert gold(codebook, sheet) == ["", "", "", "against"]
    with pytest.raises(tefspan.InputError, match="none of its labelled texts"):
        gold(codebook, sheet[:1])


def test_a_label_for_one_topic_never_goes_to_the_same_text_under_another(codebook):
    codebook["dimensions"]["stance"]["question"] = "Support {topic}?"
    posts = pd.DataFrame({"text": ["No.", "No."], "topic": ["tax", "war"]})
    sheet = pd.DataFrame({"text": "No.", "topic": ["war", "rent"], "label": ["against", "favour"]})
    with pytest.warns(UserWarning, match="row 1: no post"):
        assert gold(codebook, sheet, posts) == ["", "against"]


@pytest.mark.parametrize("who", [{}, {"Coder": list("abc")}, {"rater": [1, 2, 3]}])
def test_a_posts_further_rows_are_further_coders_and_leave_its_twin_alone(codebook, who):
    sheet = pd.DataFrame({"id": "9", "text": "No.", "label": ["favour", "against", "against"], **who})
    assert gold(codebook, sheet) == ["", "", "against", ""]
    assert len(read_posts(POSTS, codebook, sheet).tasks[0].coders.labels) == 3


@pytest.mark.parametrize(
    "column",
    [
        {"bo": ["fav", "ag", "ag", ""]},
        {"bo": ["F", "A", "A", "F"]},
        {"bo": "favor"},
        {"label_bo": [1, 0, 0, 1]},
    ],
)
def test_a_coder_who_spells_the_labels_her_own_way_is_never_passed_over(codebook, column):
    with pytest.raises(tefspan.InputError, match="row 0: unknown label"):
        gold(codebook, POSTS.assign(label="favour", **column))


def test_a_label_column_with_another_use_is_named_and_left_alone(codebook):
    with pytest.warns(UserWarning, match="'label' holds no label of the codebook, but spam"):
        assert gold(codebook, None, POSTS.assign(label="spam", label_bo="against")) == ["against"] * 4
    with pytest.raises(tefspan.InputError, match="unknown label 'spam'"):
        gold(codebook, None, POSTS.assign(label_stance="spam"))


def test_a_column_that_names_no_dimension_is_not_dropped_in_silence(codebook):
    codebook["dimensions"]["tone"] = codebook["dimensions"]["stance"]
    with pytest.raises(tefspan.InputError, match="'label_stnce' names none of stance, tone"):
        gold(codebook, POSTS.assign(label_tone="favour", label_stnce="favour"))


def test_a_label_called_none_is_a_label(codebook):
    codebook["dimensions"]["stance"]["labels"]["none"] = "It takes no side."
    assert gold(codebook, POSTS.assign(label=["None", "NA", ".", "none"])) == ["none", "", "", "none"]
    assert gold(codebook, None, POSTS.assign(label="none")) == ["none"] * 4


def test_a_copy_of_the_posts_table_is_a_sheet_with_the_same_headers(codebook, tmp_path):
    posts = POSTS.rename(columns={"text": "Body", "id": "Key"})
    posts.assign(mine=["", "", "against", ""]).to_csv(tmp_path / "posts.csv", index=False)
    for source in (posts, tmp_path / "posts.csv"):
        found = gold(codebook, tmp_path / "posts.csv", source, columns={"text": "Body", "id": "Key"})
        assert found == ["", "", "against", ""]


def test_several_labels_are_read_however_they_are_listed(codebook):
    codebook["dimensions"]["stance"]["multiple"] = True
    for both in [
        "against; Favour",
        "favour,against",
        "favour | against",
        '{"choices": ["against", "favour"]}',
    ]:
        sheet = POSTS.assign(label=[both, "favour;", "none", ""])
        assert gold(codebook, sheet) == ["favour; against", "favour", "not_addressed", ""]
    codebook["dimensions"]["stance"]["multiple"] = False
    with pytest.raises(tefspan.InputError, match="row 0: a post has one label, unless"):
        gold(codebook, sheet)


def test_each_of_several_labels_has_its_own_majority(codebook):
    codebook["dimensions"]["stance"]["multiple"] = True
    sheet = POSTS.assign(
        label_a=["favour", "favour", "favour", ""],
        label_b=["favour; against", "against", "against", ""],
        label_c=["against", "", "none", ""],
    )
    assert gold(codebook, sheet) == ["favour; against", "favour", "not_addressed", ""]


def test_a_sheet_that_lost_its_emoji_still_finds_its_posts_by_their_ids(codebook):
    posts = pd.DataFrame({"id": [1, 2, 3], "text": ["Très bien 🙂", "Not for me 🙁", "应当开放"]})
    sheet = posts.assign(
        text=["TrÃ¨s bien ??", "Not for me ?", "????"], label=["favour", "against", "favour"]
    )
    with pytest.warns(UserWarning, match="row 2: no post"):
        assert gold(codebook, sheet, posts) == ["favour", "against", ""]


def test_without_ids_a_drawn_post_is_told_from_its_twins(codebook):
    posts = pd.DataFrame({"text": ["No."] * 40})
    sheet = tefspan.sample(posts, 5).assign(label="against")
    labelled = [place + 1 for place, label in enumerate(gold(codebook, sheet, posts)) if label]
    assert labelled == sorted(sheet.drawn_place) != [1, 2, 3, 4, 5]


def test_empty_cells_among_several_labels_are_not_taken_for_none_in_silence(codebook):
    codebook["dimensions"]["stance"]["multiple"] = True
    with pytest.warns(UserWarning, match="write `not_addressed`"):
        gold(codebook, tefspan.sample(POSTS, 4).assign(label=["favour", "", "", "against"]))


def test_in_the_posts_own_table_only_a_header_makes_a_column_a_coders(codebook):
    posts = POSTS.assign(
        gpt=["favour", "against"] * 2, Coder1=["against", "", "", ""], coder=["Fay", "Al"] * 2
    )
    with pytest.warns(UserWarning, match="'gpt' seems to hold labels, and is not used") as said:
        assert gold(codebook, None, posts) == ["against", "", "", ""]
    assert len(said) == 1


def test_a_sheet_needs_the_texts(codebook):
    with pytest.raises(tefspan.InputError, match="no column 'text'.*never by an id alone"):
        gold(codebook, POSTS[["id"]].assign(label="favour"))


def test_a_row_without_an_id_leaves_a_twin_to_the_row_that_names_it(codebook):
    sheet = pd.DataFrame({"id": ["", "8"], "text": "No.", "label": ["favour", "against"]})
    assert gold(codebook, sheet) == ["", "against", "favour", ""]


def test_a_copy_of_the_table_and_a_drawn_sheet_both_find_a_post_with_markup(codebook):
    posts = pd.DataFrame({"text": ["A &amp;amp; B", "<b>C</b>"]})
    for sheet in (posts, tefspan.sample(posts, 2)):
        assert gold(codebook, sheet.assign(label="favour"), posts) == ["favour"] * 2


def test_a_copy_of_the_table_tells_twins_apart_that_differ_only_in_markup(codebook):
    posts = pd.DataFrame({"text": ["A &amp; B", "A & B", "A &amp; B", "A & B"]})
    labels = ["favour", "against", "", "favour"]
    assert gold(codebook, posts.assign(label=labels), posts) == labels
