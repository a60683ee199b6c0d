import pandas as pd
import pytest
import tefspan
from tefspan.posts.table import read_posts

POSTS = pd.DataFrame({"id": ["007", "8", "9", "10"], "text": ["@Ann yes.", "No.", "No.", "Maybe."]})


def gold(codebook, labels, posts=POSTS):
    return [pair.gold for pair in read_posts(posts, codebook, labels).pairs]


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
    posts = read_posts(inputs / "label_lists.jsonl", inputs / "codebook_tone.yaml", None)
    assert [pair.gold for pair in posts.pairs] == ["positive", "negative"] * 6 + ["", ""]


def test_every_wrong_label_is_reported_at_once(codebook):
    with pytest.raises(
        tefspan.InputError, match="(?s)row 0: unknown label 'favor'.*row 3: unknown label 'x'"
    ):
        gold(codebook, POSTS.assign(label=["favor", "", "against", "x"]))
    with pytest.raises(tefspan.InputError, match="no column holds labels"):
        gold(codebook, POSTS.assign(label=""))
