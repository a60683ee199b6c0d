from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tefspan
import yaml
from scipy.stats import binomtest
from tefspan.posts.shares import corrected_shares
from tefspan.posts.sheets import Draw, draw, weigh

FORMATS = Path(__file__).parents[1] / "formats"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def groups_of(sizes):
    return pd.Series(np.repeat([f"g{i}" for i in range(len(sizes))], sizes), dtype=object)


ONE_LARGE = [1200] + [5] * 60
SIZES = {
    "two": [1250, 250],
    "ten": [700, 300, 200, 100, 80, 50, 30, 20, 12, 8],
    "one large and sixty small": ONE_LARGE,
    "a hundred and twenty": [1 + 270 // rank for rank in range(1, 121)],
}


# The draw


@pytest.mark.parametrize("n", [20, 150, 1400])
def test_a_row_is_drawn_as_often_as_its_chance_says(n):
    groups = groups_of([1000, 300, 100, 40] + [3] * 20)
    draws = [draw(groups, n, seed) for seed in range(400)]
    assert all(len(each) == n and each.index.is_unique for each in draws)
    chances = pd.concat(draws)
    by_size = chances.groupby(groups.map(groups.value_counts())[chances.index].to_numpy())
    rows = pd.Series({1000: 1000, 300: 300, 100: 100, 40: 40, 3: 60})
    assert (by_size.size() / rows / 400).to_dict() == pytest.approx(by_size.mean().to_dict(), rel=0.08)


def test_a_large_group_gets_its_due_and_a_larger_draw_holds_a_smaller_one():
    groups = groups_of(ONE_LARGE)
    small, large = draw(groups, 100, 0), draw(groups, 300, 0)
    assert 55 <= (groups[small.index] == "g0").sum() <= 80 and set(small.index) < set(large.index)
    assert groups[large.index].nunique() == 61
    assert list(draw(groups, 5000, 0)) == [1] * 1500


# The estimate


def laid_out(has_label, addresses=None):
    addresses = np.ones(len(has_label), bool) if addresses is None else addresses
    return np.column_stack([has_label & addresses, ~has_label & addresses, addresses]).astype(float)


def weighed(groups, *sheets):
    """Each sheet is its size, whether it is drawn within the groups, and its seed."""
    by_name = {"": pd.Series("", groups.index, dtype=object), "group": groups}
    draws = [Draw("sheet", 1 / draw(by_name[within], n, seed), within) for n, within, seed in sheets]
    return weigh(draws, groups.to_frame("group"))


def coverage(sizes, sheets, error=0.15, authors=None, silent=0.0, rates=None, trials=1500):
    """The groups differ widely, and the model leans to the first label. Half of an author's posts follow her."""
    rng = np.random.default_rng(0)
    groups = groups_of(sizes)
    rate = np.repeat(rates or [0.3, *rng.uniform(0.4, 0.9, len(sizes) - 1)], sizes)
    designs = [weighed(groups, *sheets(seed)) for seed in range(10)]
    covered = []
    for trial in range(trials):
        own, doubt, quiet, follows = rng.random((4, len(groups)))
        clusters = (
            None if authors is None else rng.choice(len(authors), len(groups), p=authors / authors.sum())
        )
        gold = (own if authors is None else np.where(follows < 0.5, own[clusters], own)) < rate
        model = laid_out(gold ^ (doubt < error * (1.5 - gold)), quiet > 1.2 * silent)
        _, low, high, _ = corrected_shares(
            model, laid_out(gold, quiet > silent), designs[trial % 10], clusters
        )[0]
        covered.append(low <= rate.mean() <= high)
    return np.mean(covered)


@pytest.mark.parametrize("within", ["", "group"])
@pytest.mark.parametrize("sizes", SIZES)
def test_the_intervals_cover_under_both_kinds_of_draw(sizes, within):
    assert 0.93 <= coverage(SIZES[sizes], lambda seed: [(100, within, seed)]) <= 0.97


@pytest.mark.parametrize(
    ("n", "how"),
    [(50, {}), (150, {"error": 0.45}), (200, {"silent": 0.3}), (100, {"rates": [0.08, 0.2]}), (1500, {})],
)
def test_the_intervals_cover_with_few_labels_a_poor_model_silent_posts_a_rare_label_and_all_labelled(n, how):
    assert 0.93 <= coverage(SIZES["two"], lambda seed: [(n, "group", seed)], **how) <= 0.97


@pytest.mark.parametrize("within", ["", "group"])
@pytest.mark.parametrize("authors", [np.ones(30), 1 / np.arange(3, 203)], ids=["equal", "unequal"])
def test_the_intervals_cover_with_clusters(authors, within):
    assert 0.93 <= coverage(SIZES["ten"], lambda seed: [(150, within, seed)], authors=authors) <= 0.97


@pytest.mark.parametrize(
    "sheets",
    [
        lambda seed: [(60, "", seed), (100, "group", seed)],
        lambda seed: [(100, "", seed), (60, "group", seed + 10)],
        lambda seed: [(20, "group", seed), (120, "group", seed + 10)],
        lambda seed: [(50, "group", seed), (120, "group", seed)],
    ],
)
def test_the_intervals_cover_with_several_sheets(sheets):
    assert 0.93 <= coverage(ONE_LARGE, sheets) <= 0.97


def test_a_model_that_says_nothing_leaves_wilsons_interval_and_a_good_one_narrows_it():
    rng = np.random.default_rng(0)
    gold = rng.random(20_000) < 0.3
    weights = weighed(groups_of([20_000]), (400, "", 0))
    wilson = binomtest(gold[weights.weight > 0].sum(), 400).proportion_ci(method="wilson")
    alone = corrected_shares(laid_out(np.ones(20_000, bool)), laid_out(gold), weights)[0]
    assert alone == pytest.approx([gold[weights.weight > 0].mean(), wilson.low, wilson.high, 0], abs=0.001)
    _, low, high, narrowed = corrected_shares(
        laid_out(gold ^ (rng.random(20_000) < 0.05)), laid_out(gold), weights
    )[0]
    assert narrowed == pytest.approx(1 - (high - low) / (alone[2] - alone[1])) and 0.4 < narrowed < 0.6


def test_a_share_of_nothing_is_undefined():
    nothing = laid_out(np.ones(20, bool), np.zeros(20, bool))
    assert np.isnan(
        corrected_shares(laid_out(np.ones(20, bool)), nothing, weighed(groups_of([20]), (10, "", 0)))
    ).all()


# From sheets to the table of shares


@pytest.fixture
def posts(labelled_by):
    """Ely, with four posts in five, is 30% in favour, and sixty villages 80%. The model says favour to half."""
    town = groups_of(ONE_LARGE).replace("g0", "Ely")
    number = np.arange(1500)
    favour = np.where(town == "Ely", number % 10 < 3, number % 5 > 0)
    labelled_by(lambda text: "favour" if int(text.split()[1]) // 10 % 2 else "against")
    return pd.DataFrame(
        {"text": [f"Post {i} is {'for' if favour[i] else 'not'}." for i in number], "town": town}
    )


def filled(sheet):
    return sheet.assign(label=np.where(sheet.text.str.contains("is for"), "favour", "against"))


def overall(posts, codebook, *sheets, **flags):
    result = tefspan.measure(posts, codebook, labels=[filled(sheet) for sheet in sheets], **flags)
    return result.shares().iloc[0], " ".join(result.info["warnings"])


def is_near_forty(row, width=0.15):
    return row.low < 0.4 < row.high < row.low + width


def test_one_large_group_and_sixty_small_ones_give_the_true_share(posts, codebook):
    sheet = tefspan.sample(posts, 300, group="town")
    assert (1 / sheet.drawn_chance).sum() == pytest.approx(1500, rel=0.02)
    for part in (sheet, sheet[:200], sheet.drop(columns="drawn_within")):
        assert is_near_forty(overall(posts, codebook, part)[0])


def test_a_plain_draw_is_not_changed_by_the_groups_that_are_shown(posts, codebook):
    for sheet in (tefspan.sample(posts, 200), tefspan.sample(posts, 200)[["text"]]):
        plain, by_town = (overall(posts, codebook, sheet, **flags)[0] for flags in ({}, {"group": "town"}))
        assert plain.equals(by_town.drop("town")) and is_near_forty(plain)


def test_it_does_not_matter_how_plain_draws_are_spread_over_sheets(posts, codebook):
    sheet = tefspan.sample(posts, 200)
    whole = overall(posts, codebook, sheet)[0]
    for sheets in ([sheet[:120], sheet[80:]], [tefspan.sample(posts, 20), sheet], [sheet, sheet[["text"]]]):
        assert list(overall(posts, codebook, *sheets)[0][2:]) == pytest.approx(list(whole[2:]))


def test_sheets_from_the_parts_of_a_table_are_weighted_by_those_parts(posts, codebook):
    ely, villages = tefspan.sample(posts[:1200], 150), tefspan.sample(posts[1200:], 150)
    assert is_near_forty(overall(posts, codebook, ely, villages)[0])
    assert "drawn from 300 posts, and the table has 1,500" in overall(posts, codebook, villages)[1]
    row, said = overall(posts, codebook, tefspan.sample(posts, 200), villages)
    assert is_near_forty(row) and row.labelled == 200 and "do not correct the shares" in said


def test_equal_numbers_from_each_group_are_noticed_on_a_sheet_that_does_not_say_so(posts, codebook):
    posts = posts.assign(town=posts.town.where(posts.town == "Ely", "village"))
    sheet = filled(posts.groupby("town").sample(150, random_state=0))
    in_each = (sheet.label == "favour").groupby(sheet.town).mean()
    row, said = overall(posts, codebook, sheet, group="town")
    assert row.corrected == pytest.approx(0.8 * in_each.Ely + 0.2 * in_each.village, abs=0.01)
    assert "drawn at random within its groups" in said


PICKS = {
    "the model's labels": lambda posts: posts[posts.index // 10 % 2 == 1][:60],
    "the model's confidence": lambda posts: posts[posts.index % 7 == 0][:60],
    "'month'": lambda posts: posts[:100],
    "people's labels": lambda posts: posts[posts.text.str.contains("is for")].sample(60, random_state=0),
    "the model's errors": lambda posts: posts[
        posts.text.str.contains("is for") != (posts.index // 10 % 2 == 1)
    ].sample(60, random_state=0),
}


@pytest.fixture
def dated(posts, labelled_by):
    """The model doubts every seventh post."""
    labelled_by(
        lambda text: "favour" if int(text.split()[1]) // 10 % 2 else "against",
        lambda text: 0.9 if int(text.split()[1]) % 7 else 0.55,
    )
    return posts.assign(month=[f"2026-0{1 + i // 500}" for i in posts.index])


@pytest.mark.parametrize("kind", PICKS)
def test_picked_posts_beside_a_draw_move_neither_the_shares_nor_the_validation(dated, codebook, kind):
    time = "month" if kind == "'month'" else None
    drawn = filled(tefspan.sample(dated, 200))
    alone = tefspan.measure(dated, codebook, labels=drawn, time=time)
    both = tefspan.measure(dated, codebook, labels=[drawn, filled(PICKS[kind](dated))], time=time)
    assert f"spread over {kind} as no random draw" in " ".join(both.info["warnings"])
    pd.testing.assert_frame_equal(both.shares(), alone.shares())
    pd.testing.assert_frame_equal(both.validation()["labels"], alone.validation()["labels"])
    assert (both.labels().label != "").sum() > 240


@pytest.mark.parametrize("kind", list(PICKS)[:3])
def test_picked_posts_alone_correct_no_share_and_vouch_for_nothing(dated, codebook, words_of, kind):
    picked = filled(PICKS[kind](dated))
    result = tefspan.measure(dated, codebook, labels=picked, time="month", report="r.html")
    assert result.shares().corrected.isna().all() and not result.labels().stands_for.any()
    assert "not validated" in result.info["methods"] and not result.documents.flag.any()
    assert result.validation()["labels"].n.sum() == len(picked)
    assert "Unvalidated: the labelled posts are no random draw" in words_of("r.html")
    vouched = tefspan.measure(dated, codebook, labels=picked.assign(drawn_chance=0.1), time="month")
    assert vouched.shares().labelled[0] == len(picked)


@pytest.mark.parametrize("kind", list(PICKS)[:2])
def test_picked_posts_do_not_pass_for_a_draw_within_groups(dated, codebook, kind):
    dated = dated.assign(town=dated.town.where(dated.town == "Ely", "village"))
    picked = pd.concat(PICKS[kind](own)[:40] for _, own in dated.groupby("town"))
    row, said = overall(dated, codebook, picked, group="town")
    assert np.isnan(row.corrected) and f"spread over {kind} as no random draw" in said
    assert "within its groups" not in said


def test_labels_from_one_group_do_not_stand_for_another_that_has_none(posts, codebook):
    posts = posts.assign(town=posts.town.where(posts.town == "Ely", "village"))
    row, said = overall(posts, codebook, posts[1200:].sample(100, random_state=0), group="town")
    assert np.isnan(row.corrected) and "spread over 'town' as no random draw" in said


def test_a_draw_within_groups_counts_though_the_model_sees_the_groups_differently(
    posts, codebook, labelled_by
):
    posts = posts.assign(town=posts.town.where(posts.town == "Ely", "village"))
    labelled_by(
        lambda text: "favour" if int(text.split()[1]) >= 1200 else "against",
        lambda text: 0.55 if int(text.split()[1]) >= 1200 else 0.95,
    )
    plain = tefspan.sample(posts, 100)
    for seed in range(5):
        sheet = posts.groupby("town").sample(120, random_state=seed)
        for others in ([], [plain]):
            row, said = overall(posts, codebook, sheet, *others, group="town")
            assert is_near_forty(row, width=0.18) and "drawn at random within its groups" in said


def test_a_second_look_at_one_groups_drawn_posts_is_no_draw_within_groups(posts, codebook):
    posts = posts.assign(town=posts.town.where(posts.town == "Ely", "village"))
    sheet = tefspan.sample(posts, 200)
    again = posts[1200:][posts.text[1200:].isin(sheet.text)]
    alone, both = (overall(posts, codebook, sheet, *more, group="town")[0] for more in ([], [again]))
    assert both.equals(alone)


@pytest.mark.parametrize("cut", [{"group": "town"}, {"time": "month"}])
def test_a_cut_shows_the_draw_whether_it_is_given_to_measure_or_to_shares(dated, codebook, cut):
    dated = dated.assign(town=dated.town.where(dated.town == "Ely", "village"))
    sheet = filled(dated.groupby("town").sample(150, random_state=0))
    later = tefspan.measure(dated, codebook, labels=sheet)
    at_once = tefspan.measure(dated, codebook, labels=sheet, **cut)
    pd.testing.assert_frame_equal(later.shares(**cut), at_once.shares())


def test_a_random_draw_counts_though_it_does_not_say_that_it_is_one(dated, codebook):
    drawn = tefspan.sample(dated, 100)
    for seed in range(10):
        unstated = dated.drop(dated.index[dated.text.isin(drawn.text)]).sample(150, random_state=seed)
        assert overall(dated, codebook, drawn, unstated, time="month")[0].labelled == 250


def test_a_sheet_of_the_first_format_has_no_chances_and_still_gives_the_true_share(posts, codebook):
    """It took the groups in turn, so Ely has 4 of its 240 rows."""
    old = pd.read_csv(FORMATS / "sheet-1.csv")
    row, said = overall(posts, codebook, old)
    assert row.labelled == 240 and row.low < 0.4 < row.high and "Label a plain draw as well" in said
    for more in (tefspan.sample(posts, 200), tefspan.sample(posts, 300, group="town")):
        assert is_near_forty(overall(posts, codebook, old, more)[0])


def test_a_sheet_of_the_second_format_gives_the_true_share(posts, codebook):
    assert is_near_forty(overall(posts, codebook, pd.read_csv(FORMATS / "sheet-2.csv"))[0], width=0.2)


def test_a_spoilt_chance_stops_the_job(posts, codebook):
    sheet = tefspan.sample(posts, 200, group="town")
    with_commas = sheet.assign(drawn_chance=sheet.drawn_chance.astype(str).str.replace(".", ","))
    assert overall(posts, codebook, with_commas)[0].equals(overall(posts, codebook, sheet)[0])
    with pytest.raises(tefspan.InputError, match="row 0: '12' cannot be a drawn_chance"):
        overall(posts, codebook, sheet.assign(drawn_chance=12))
    with pytest.raises(tefspan.InputError, match="drawn within 'town', no column"):
        overall(posts[["text"]], codebook, sheet)


def test_posts_by_one_author_widen_the_interval_and_unknown_authors_are_not_one(posts, codebook):
    sheet = tefspan.sample(posts, 200)
    plain = overall(posts, codebook, sheet)[0]
    alike = overall(posts.assign(author=posts.index % 10), codebook, sheet, cluster="author")[0]
    unknown = overall(posts.assign(author=["[deleted]", ""] * 750), codebook, sheet, cluster="author")[0]
    assert alike.corrected == plain.corrected and alike.high - alike.low > 2 * (plain.high - plain.low)
    assert (unknown.low, unknown.high) == pytest.approx((plain.low, plain.high), abs=0.001)


def test_several_labels_go_from_a_draw_to_corrected_shares(labelled_by, run, words_of):
    """Each topic is in a post by its own chance. The model takes `duty` for tax, and misses `battle`."""
    rng = np.random.default_rng(0)
    chances = {"tax": 0.5, "war": 0.3, "rent": 0.2, "duty": 0.3, "battle": 0.2}
    texts = [
        " ".join([f"Post {i}", *(word for word in chances if rng.random() < chances[word])])
        for i in range(2000)
    ]
    heard = {"tax": "tax duty", "war": "war", "rent": "rent"}
    meant = {"tax": "tax", "war": "war battle", "rent": "rent"}

    def topics(text, words, between="; "):
        return (
            between.join(name for name in words if set(words[name].split()) & set(text.split()))
            or "not_addressed"
        )

    labelled_by(lambda text: topics(text, heard))
    pd.DataFrame({"text": texts}).to_csv("posts.csv", index=False)
    dimension = {
        "question": "What is it about?",
        "multiple": True,
        "labels": {name: f"It is about {name}." for name in meant},
    }
    Path("topics.yaml").write_text(yaml.safe_dump({"dimensions": {"topic": dimension}}, sort_keys=False))
    run("sample posts.csv --codebook topics.yaml --n 400 --out mine.xlsx")
    sheet = pd.read_excel("mine.xlsx", engine="openpyxl")
    sheet.assign(label=[topics(text, meant, ", ") for text in sheet.text]).to_excel("mine.xlsx", index=False)
    run(
        "measure posts.csv --codebook topics.yaml --labels mine.xlsx --out o.csv --shares s.csv "
        "--validation v.csv --report r.html"
    )

    shares = pd.read_csv("s.csv").set_index("label")
    truth = pd.Series({name: np.mean([name in topics(text, meant) for text in texts]) for name in meant})
    assert ((shares.low < truth) & (truth < shares.high)).all() and set(shares.posts) == {2000}
    assert shares.share.tax > shares.high.tax and shares.share.war < shares.low.war
    labels = pd.read_csv("v_labels.csv").set_index("label")
    assert (
        labels.recall.tax
        == labels.precision.war
        == labels.f1.rent
        == 1
        > max(labels.precision.tax, labels.recall.war)
    )
    alphas = pd.read_csv("v_agreement.csv").set_index("label").alpha
    assert alphas.rent == 1 > alphas.tax > 0.5
    assert "need not add up to 100" in words_of("r.html") and "whole set of labels" in words_of("r.html")


def test_with_a_random_model_several_labels_still_get_their_true_shares(tiny):
    words = [" ".join(["Post", str(i), *["tax"] * (i % 2), *["war"] * (i % 5 == 0)]) for i in range(120)]
    labels = {"tax": "It is about tax.", "war": "It is about war."}
    codebook = {
        "dimensions": {"topic": {"question": "What is it about?", "multiple": True, "labels": labels}}
    }
    posts = pd.DataFrame({"text": words})
    sheet = tefspan.sample(posts, 60, codebook=codebook)
    sheet["label"] = [", ".join(text.split()[2:]) or "none" for text in sheet.text]
    shares = tefspan.measure(posts, codebook, tiny, labels=sheet).shares()
    assert (shares.low < [0.5, 0.2]).all() and (shares.high > [0.5, 0.2]).all()
    assert (shares.high - shares.low < 0.3).all() and set(shares.posts) == {120}
