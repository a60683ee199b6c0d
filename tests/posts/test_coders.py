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


def coders_of(codebook, labels, posts=POSTS):
    return list(read_posts(posts, codebook, labels).tasks[0].coders.labels)


@pytest.fixture
def binary(codebook):
    codebook["dimensions"]["stance"]["labels"] = {"1": "It does.", "0": "It does not."}
    return codebook


@pytest.fixture
def several(codebook):
    codebook["dimensions"]["stance"]["multiple"] = True
    return codebook


@pytest.mark.parametrize("change", ["spoilt ids", "a sorted table"])
def test_a_drawn_post_is_told_from_its_twins_by_its_id_or_else_its_place(codebook, change):
    posts = pd.DataFrame({"id": [f"17500000000000000{i:02}" for i in range(40)], "text": "No."})
    sheet = tefspan.sample(posts, 5).assign(label="against")
    drawn = set(sheet.id)
    if change == "spoilt ids":
        sheet["id"] = "1.75E+18"
    else:
        posts = posts[::-1]
    assert {
        name for name, label in zip(posts.id, gold(codebook, sheet, posts), strict=True) if label
    } == drawn


def test_a_dimension_that_the_codebook_has_lost_is_no_coder(codebook):
    sheet = POSTS.assign(label_tone="against", label_stance="favour")
    with pytest.raises(tefspan.InputError, match="'label_tone' names none of stance"):
        gold(codebook, sheet)
    with pytest.warns(UserWarning, match="'label_tone' names no dimension"):
        assert gold(codebook, None, sheet) == ["favour"] * 4


@pytest.mark.parametrize("header", ["label_final", "Adjudicated", "label_stance_consensus"])
def test_a_final_label_overrules_the_coders_and_is_none_of_them(codebook, header):
    sheet = POSTS.assign(label_ann="favour", label_bo="favour", **{header: ["against", "", "", ""]})
    assert gold(codebook, sheet) == ["against", "favour", "favour", "favour"]
    assert coders_of(codebook, sheet) == ["label_ann", "label_bo"]


def test_a_dimension_may_be_called_consensus(codebook):
    codebook["dimensions"] = {"consensus": codebook["dimensions"]["stance"]}
    sheet = POSTS.assign(label_consensus_ann="favour", label_consensus_bo="against")
    assert len(coders_of(codebook, sheet)) == 2


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_posts_labels_may_stand_in_numbered_columns_or_a_row_each(several):
    expected = ["favour; against", "against", "not_addressed", ""]
    columns = POSTS.assign(label1=["against", "against", "none", ""], label2=["favour", "", "none", ""])
    rows = POSTS.iloc[[0, 0, 1, 2]].assign(label=["favour", "against", "against", "none"])
    for sheet in (columns, rows):
        assert gold(several, sheet) == expected and len(coders_of(several, sheet)) == 1
    assert coders_of(several, columns.assign(label2=["favour", "against", "", ""])) == ["label1", "label2"]


def test_one_label_that_is_listed_twice_costs_no_other_post_its_second_label(several):
    posts = numbered(10)
    columns = posts.assign(label1="favour", label2=["favour"] + ["against"] * 9)
    rows = pd.concat([posts.assign(label=columns.label1), posts.assign(label=columns.label2)])
    for sheet in (columns, rows):
        assert gold(several, sheet, posts) == ["favour"] + ["favour; against"] * 9
    two_coders = posts.assign(label1="favour", label2=["favour"] * 4 + ["against"] * 6)
    assert coders_of(several, two_coders, posts) == ["label1", "label2"]


def test_among_several_labels_a_cell_without_one_is_not_dropped_in_silence(several):
    with pytest.raises(tefspan.InputError, match="row 1, 2: N/A may mean unread, or no label"):
        gold(several, POSTS.assign(label=["favour", "N/A", "n/a", "against"]))
    with pytest.warns(UserWarning, match="write `not_addressed`"):
        gold(several, None, POSTS.assign(label=[["favour"], [], [], ["against"]]))


def test_under_labels_such_as_0_and_1_a_column_of_notes_is_no_coder(binary):
    sheet = tefspan.sample(POSTS, 4).assign(
        label=["0", "", "", ""], unsure=[0, 1, 0, 0], coder2=["0", "", "", ""]
    )
    with pytest.warns(UserWarning, match="'unsure' seems to hold labels"):
        assert coders_of(binary, sheet) == ["label", "coder2"]
    assert coders_of(binary, sheet[["text", "drawn_chance"]].assign(ann="0")) == ["ann"]


def test_a_number_that_pandas_saved_with_a_point_is_its_label(binary):
    posts = POSTS.assign(coder1=["1", "0", "0", "1"], coder2=["1.0", "0.0", "", ""])
    assert coders_of(binary, None, posts) == ["coder1", "coder2"]
    assert tefspan.agreement(posts, ["coder1", "coder2"]).exact.tolist() == [1]
    lists = pd.DataFrame({"ann": ["tax; war", "tax"], "bo": ["War;tax", "tax"]})
    assert tefspan.agreement(lists, ["ann", "bo"]).exact.tolist() == [1]


def test_labels_that_are_given_twice_are_one_coders(codebook):
    sheet = POSTS.assign(label=["favour", "against", "against", "favour"])
    for labels, posts in [([sheet[:2], sheet], POSTS), (sheet, sheet), (pd.concat([sheet, sheet]), POSTS)]:
        assert len(coders_of(codebook, labels, posts)) == 1
        assert gold(codebook, labels, posts) == list(sheet.label)
    assert len(coders_of(codebook, sheet.assign(label_bo=sheet.label))) == 2
    assert len(coders_of(codebook, [sheet[:2], sheet[2:]])) == 2


def test_an_output_with_several_dimensions_is_no_table_of_posts(codebook):
    output = pd.DataFrame({"text": "No.", "dimension": ["stance", "tone"], "prediction": "", "evidence": ""})
    with pytest.raises(tefspan.InputError, match="each post once for each dimension"):
        gold(codebook, None, output)
    assert gold(codebook, None, output[:1]) == [""]


def weights(codebook, posts, sheets):
    return read_posts(posts, codebook, sheets).tasks[0].weights.weight


def numbered(count):
    return pd.DataFrame({"text": [f"Post {number}." for number in range(count)]})


def test_a_design_of_ones_own_may_stand_on_several_sheets(codebook):
    posts = numbered(100)
    hits = posts[:5].assign(label="favour", drawn_chance=0.5)
    rest = posts[50:55].assign(label="against", drawn_chance=5 / 90)
    both = pd.concat([hits, rest])
    shared = [both.assign(label=both.label.where(both.label == own)) for own in ("favour", "against")]
    sized = [hits.assign(drawn_from=100), rest.assign(drawn_from=100)]
    for sheets in ([hits, rest], both, [hits, rest, rest, hits], shared, sized):
        assert list(weights(codebook, posts, sheets)[[0, 50]]) == pytest.approx([2, 18])


def test_a_draw_that_two_coders_shared_stands_for_no_more_than_it_did(codebook):
    sheet = tefspan.sample(numbered(100), 20)
    halves = [sheet.assign(label=["favour", ""] * 10), sheet.assign(label=["", "against"] * 10)]
    assert set(weights(codebook, numbered(100), halves).round(6)) == {0, 5}
    with pytest.warns(UserWarning, match="drawn from 100 posts, and the table has 200"):
        weights(codebook, numbered(200), halves)


def test_draws_that_were_pasted_together_count_as_they_do_apart(codebook):
    posts = numbered(100)
    parts = pd.concat([tefspan.sample(posts[:10], 5), tefspan.sample(posts[10:], 5)]).assign(label="favour")
    assert set(weights(codebook, posts, parts).round(6)) == {0, 2, 18}
    grown = pd.concat([tefspan.sample(posts[:50], 10), tefspan.sample(posts, 20, seed=1)])
    with pytest.warns(UserWarning, match="drawn from 50 posts, and the table has 100"):
        assert set(weights(codebook, posts, grown.assign(label="favour")).round(6)) == {0, 5}


def test_a_sheet_that_settles_some_drawn_posts_changes_no_weight(codebook):
    posts = numbered(100).assign(site=["small"] * 10 + ["large"] * 90)
    sheet = tefspan.sample(posts, 30, group="site").assign(label="favour")
    settled = sheet[["text"]][:6].assign(label_final="against")
    assert weights(codebook, posts, [sheet, settled]).equals(weights(codebook, posts, sheet))


def test_coders_columns_that_were_pasted_beside_the_final_labels_count_once(codebook):
    ann, bo = POSTS.assign(label="favour"), POSTS.assign(label=["favour", "against"] * 2)
    merged = POSTS.assign(label_ann=ann.label, label_bo=bo.label, label_final="against")
    for shown in (merged, merged[1::2]):
        assert len(coders_of(codebook, [ann, bo, shown])) == 2


def test_final_labels_are_read_as_any_others(several):
    columns = POSTS.assign(label_ann="favour", label_final1="favour", label_final2="against")
    rows = pd.concat([POSTS.assign(label_final="favour"), POSTS.assign(label_final="against")])
    for sheets in (columns, [POSTS.assign(label="favour"), rows.assign(coder="Cy")]):
        assert gold(several, sheets) == ["favour; against"] * 4 and len(coders_of(several, sheets)) == 1
    assert len(coders_of(several, POSTS.assign(label_ann_final="favour", label_bo_final="against"))) == 2


def test_numbered_columns_are_joined_for_each_coder_and_numbered_coders_never(several):
    sheet = POSTS.assign(label1_ann="favour", label2_ann="against", label1_bo="against", label2_bo="favour")
    assert gold(several, sheet) == ["favour; against"] * 4
    assert coders_of(several, sheet) == ["label_ann", "label_bo"]
    rows = [
        POSTS.assign(label="favour", coder="labeller 1"),
        POSTS.assign(label="against", coder="labeller 2"),
    ]
    assert len(coders_of(several, pd.concat(rows))) == 2


@pytest.mark.parametrize("header", ["agreed", "consensus"])
def test_a_flag_for_the_coders_agreement_is_no_label(binary, header):
    sheet = POSTS.assign(label_ann="0", label_bo=["0", "0", "0", "1"], **{header: [1, 1, 1, 0]})
    with pytest.warns(UserWarning, match="seems to hold labels"):
        assert gold(binary, sheet) == ["0"] * 4
