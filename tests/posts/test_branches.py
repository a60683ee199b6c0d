"""The rule `branches`, on tiny random models: what holds by construction, whatever a model knows."""

import gc
import logging
import pickle
import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tefspan
import torch
import transformers
from tefspan.engine.backend import Probabilities
from tefspan.engine.loading import shared_backbone
from tefspan.engine.models import byte_tokenizer
from tefspan.learn import embeddings
from tefspan.posts import deciding, models
from tefspan.posts.branches import Passage, Tree, word
from tefspan.posts.codebook import read_codebook
from tefspan.posts.reading import fuse_passages, in_passages

pytestmark = pytest.mark.filterwarnings("ignore:.*(The answers|came out|On the labelled)")
TOPICS = {"rain": "It is about rain.", "tax": "It is about tax.", "sport": "It is about games."}


def topics(labels=TOPICS, **more):
    return {"dimensions": {"topic": {"question": "What is it about?", "labels": labels, **more}}}


def table(count, labelled=0):
    names = [list(TOPICS)[i % 3] for i in range(count)]
    texts = [f"Note {i} is short. More {name} comes{'!' * (i % 4)}" for i, name in enumerate(names)]
    return pd.DataFrame({"text": texts, "label": names[:labelled] + [""] * (count - labelled)})


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = byte_tokenizer()
    tokenizer.pad_token = tokenizer.eos_token
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def tiny_encoders(encoder, monkeypatch):
    monkeypatch.setattr(embeddings, "FOR_ENGLISH", encoder)
    monkeypatch.setattr(embeddings, "MULTILINGUAL", encoder)


@pytest.fixture
def heard(monkeypatch):
    """The passages that the model has really read."""
    passages = []
    read = Tree._read

    def spy(self, missing):
        passages.extend(missing)
        return read(self, missing)

    monkeypatch.setattr(Tree, "_read", spy)
    return passages


def passages(*texts):
    wording = word(read_codebook(topics())["topic"], list(TOPICS), "en")
    return [Passage(wording, sentences, (0, 1, 2)) for sentences in texts]


def test_the_tree_equals_each_segment_read_apart(backbone, monkeypatch, tmp_path):
    some = passages(("It rained.", "Then 税 rose。", "好。"), ("Short.",), ("A <|end|> b.", "C."))
    found = list(Tree(backbone).hear(some))
    monkeypatch.setenv("TEFSPAN_CACHE", str(tmp_path / "other"))
    for packed, plain in zip(found, Tree(replace(backbone, packed=False)).hear(some), strict=True):
        np.testing.assert_allclose(packed.log_odds, plain.log_odds, atol=1e-4)
        np.testing.assert_allclose(packed.support, plain.support, atol=1e-4)
        np.testing.assert_allclose(packed.states, plain.states, atol=0.01, rtol=0.01)


def test_a_branch_is_the_prompt_that_a_server_would_get(backbone):
    [passage] = passages(("It rained.", "Tax <|end|> rose."))
    [found] = Tree(backbone).hear([passage])
    prompts = [passage.wording.prompt("It rained. Tax <|end|> rose.", option) for option in range(3)]
    p = backbone.ask(prompts, ["y", "n"]).p
    np.testing.assert_allclose(found.log_odds, np.log(p[:, 0] / p[:, 1]), atol=1e-4)


@pytest.mark.parametrize("labelled", [0, 12])
def test_renaming_and_reordering_the_labels_changes_nothing(tiny, labelled, monkeypatch, tmp_path):
    posts = table(24, labelled)
    expected = tefspan.measure(posts, topics(), tiny).documents
    monkeypatch.setenv("TEFSPAN_CACHE", str(tmp_path / "other"))
    new = {"sport": "a", "tax": "yes", "rain": "tax"}
    renamed = topics({new[name]: TOPICS[name] for name in new})
    found = tefspan.measure(posts.replace({"label": new}), renamed, tiny).documents
    assert list(found.prediction) == [new[name] for name in expected.prediction]
    assert list(found.p_yes) == list(expected.p_tax) and list(found.evidence) == list(expected.evidence)


def test_with_no_labels_a_post_fares_alike_alone_and_among_others(tiny, monkeypatch, tmp_path):
    posts = table(40)
    found = []
    for count in (1, 5, 40):
        monkeypatch.setenv("TEFSPAN_CACHE", str(tmp_path / str(count)))
        found.append(tefspan.measure(posts[:count], topics(), tiny).documents.filter(like="p_").iloc[0])
    np.testing.assert_allclose(found[1:], [found[0]] * 2, atol=2e-3)


def test_a_label_never_helps_to_judge_its_own_post_or_a_labelled_copy(tiny):
    posts = table(40, 30)
    posts.loc[3, "text"] = posts.text[0].upper()
    before = tefspan.measure(posts, topics(), tiny).documents.p_rain
    posts.loc[0, "label"] = "tax"
    after = tefspan.measure(posts, topics(), tiny).documents.p_rain
    assert list(after[[0, 3]]) == list(before[[0, 3]]) and after[39] != before[39]


@pytest.mark.parametrize("spelt", [str, str.upper, lambda text: text.replace(" ", "  ")])
def test_the_copies_of_a_labelled_post_are_not_corrected_twice(tiny, spelt):
    """A third of the table is one post, which looks like rain and which people call tax."""
    repeated = "Note 0 is short. More rain comes today"
    copies = pd.DataFrame(
        {"text": [repeated] * 45 + [spelt(repeated)] * 105, "label": ["tax"] * 45 + [""] * 105}
    )
    result = tefspan.measure(pd.concat([table(300, 90), copies], ignore_index=True), topics(), tiny)
    assert list(result.documents.prediction[[300, 449]]) == ["rain", "tax"]
    corrected = result.shares().set_index("label").corrected
    assert list(corrected[["rain", "tax", "sport"]]) == pytest.approx([2 / 9, 5 / 9, 2 / 9], abs=0.03)
    assert not any("no random draw" in each for each in result.info["warnings"])


@pytest.mark.parametrize("labelled", [1, 2, 9])
def test_any_number_of_labels_will_do(tiny, labelled):
    result = tefspan.measure(table(labelled, labelled), topics(), tiny)
    np.testing.assert_allclose(result.documents.filter(like="p_").sum(axis=1), 1, atol=1e-5)
    assert result.info["dimensions"]["topic"]["labelled"] == labelled


def test_adding_labels_reads_nothing_again_even_where_the_branches_are_dropped(tiny, heard, monkeypatch):
    tefspan.measure(table(130), topics(), tiny)
    assert len(heard) == 130
    monkeypatch.setattr(deciding, "DROP_FROM_POSTS", 30)
    monkeypatch.setattr(deciding, "quickest_that_suffices", lambda *_: "states")
    result = tefspan.measure(table(130, 100), topics(), tiny)
    assert result.info["dimensions"]["topic"]["reading"] == "states" and len(heard) == 130

    fresh = tefspan.measure(table(135, 100), topics(), tiny).documents
    assert [passage.asked for passage in heard[130:]] == [()] * 5
    np.testing.assert_allclose(fresh.p_rain[:130], result.documents.p_rain, atol=1e-5)


def test_the_language_model_is_dropped_where_words_suffice_on_a_large_table(tiny, heard, monkeypatch):
    assert (
        tefspan.measure(table(101, 100), topics(), tiny).info["dimensions"]["topic"]["reading"] == "branches"
    )
    monkeypatch.setattr(deciding, "DROP_FROM_POSTS", 30)
    result = tefspan.measure(table(130, 100), topics(), tiny)
    assert result.info["dimensions"]["topic"]["reading"] == "words" and len(heard) == 101
    assert list(result.documents.prediction) == list(table(130, 130).label)
    assert "runs of two to five characters" in result.info["methods"]


@pytest.mark.parametrize(("labelled", "judged"), [(0, 50), (15, 15)])
def test_a_pilot_judges_few_and_times_every_candidate(tiny, heard, caplog, labelled, judged):
    with caplog.at_level(logging.INFO, "tefspan"):
        result = tefspan.measure(table(70, labelled), topics(), tiny, pilot=True)
    assert len(heard) == (result.documents.prediction != "").sum() == judged
    assert (result.documents.flag == "not in the pilot").sum() == 70 - judged
    rows = pd.DataFrame(result.info["pilot"]).set_index("candidate")
    assert list(rows.index) == ["words", "embeddings", "states", "branches"] and (rows.minutes > 0).all()
    assert ("macro_f1" in rows) == bool(labelled) and "embeddings" in caplog.text


@pytest.mark.parametrize("word", ["It is {}. ", "w{} ", "雨{}"])
def test_a_post_far_beyond_the_models_length_is_read_whole(tiny, heard, word):
    text = "".join(map(word.format, range(1500)))
    [row] = tefspan.measure(pd.DataFrame({"text": [text]}), topics(), tiny).documents.itertuples()
    assert row.prediction in TOPICS and row.flag == "" and row.evidence in text
    read = "".join(sentence for passage in heard for sentence in passage.sentences)
    assert len(heard) > 3 and read.replace(" ", "") == text.replace(" ", "")


def test_a_codebook_that_fills_the_models_context_is_refused(tiny):
    with pytest.raises(tefspan.InputError, match="too little room"):
        tefspan.measure(table(1), topics(instructions="Take care. " * 150), tiny)


def test_a_quicker_candidate_must_be_near_the_best_on_both_counts():
    def chosen(embeddings, states):
        found = {"embeddings": embeddings, "states": states, "branches": (80, 0.5)}
        return deciding.quickest_that_suffices({name: deciding.Merits(*own) for name, own in found.items()})

    assert chosen((80, 0.5), (80, 0.5)) == "embeddings"
    assert chosen((79, 0.5), (79, 0.6)) == chosen((80, 0.51), (79, 0.6)) == "states"
    assert chosen((70, 0.9), (77, 0.5)) == chosen((70, 0.9), (80, 0.7)) == "branches"


def test_passages_keep_every_sentence_and_stay_within_their_limit():
    rng = np.random.default_rng(0)
    for _ in range(50):
        sentences = ["é" * size for size in rng.integers(1, 100, rng.integers(1, 60))]
        found = in_passages(sentences, 300)
        assert [each for passage in found for each in passage] == sentences
        assert max(len(" ".join(passage).encode()) for passage in found) <= 300


def test_a_sure_passage_counts_most_and_length_adds_nothing():
    sure, unsure = [3.0, 0.0], [0.0, 0.2]
    assert fuse_passages(np.array([sure] + [unsure] * 20)).argmax() == 0
    np.testing.assert_allclose(fuse_passages(np.array([unsure] * 20)), unsure)


def test_with_many_labels_only_a_shortlist_gets_branches(tiny, heard):
    many = topics({f"t{i}": f"It is about {'abcdefghijkl'[i] * 9}." for i in range(12)})
    documents = tefspan.measure(table(2), many, tiny).documents
    assert [len(passage.asked) for passage in heard] == [8, 8]
    assert documents.filter(like="p_").shape[1] == 12 and (documents.filter(like="p_") > 0).all(axis=None)


def test_sentences_are_judged_only_when_asked_for(tiny, heard):
    result = tefspan.measure(table(3), topics(neutral="It is about nothing."), tiny)
    assert len(heard) == 3
    sentences = result.sentences
    assert len(sentences) == 6 and len(heard) == 9
    assert list(sentences)[2:] == [
        "sentence",
        "prompt",
        "evidence",
        "p_rain",
        "p_tax",
        "p_sport",
        "p_neutral",
    ]
    np.testing.assert_allclose(sentences.filter(like="p_").sum(axis=1), 1)


@pytest.mark.parametrize("rule", ["branches", "tef"])
def test_a_result_does_not_hold_its_model_and_still_gives_its_sentences(tiny, model_of, rule):
    first = tefspan.measure(table(2), topics(), tiny, rule)
    weights = weakref.ref(shared_backbone(tiny).model)
    tefspan.measure(table(2), topics(), model_of("qwen2"), rule)
    gc.collect()
    assert weights() is None and first.sentences.p_tax.notna().sum() == 4


@pytest.mark.parametrize("rule", ["branches", "tef"])
def test_a_result_can_be_pickled_before_its_sentences_are_asked_for(tiny, rule, tmp_path):
    result = tefspan.measure(table(14, 12), topics(), tiny, rule)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.documents.equals(result.documents) and copy.shares().equals(result.shares())
    assert copy.sentences.equals(result.sentences) and len(copy.sentences) == 28
    copy.report(tmp_path / "report.html")


@pytest.mark.parametrize("labels", [3, 12])
def test_only_a_batch_of_embeddings_is_held_at_a_time(tiny, monkeypatch, labels):
    embed, alive, most = embeddings.Encoder.embed, [], []

    def watched(*arguments):
        for vector in embed(*arguments):
            alive.append(weakref.ref(vector))
            most.append(sum(each() is not None for each in alive))
            yield vector

    monkeypatch.setattr(embeddings.Encoder, "embed", watched)
    monkeypatch.setattr(deciding, "_BATCH", 5)
    tefspan.measure(table(60), topics({f"t{i}": f"It is about {i}." for i in range(labels)}), tiny)
    assert len(most) >= 180 and max(most) < 30


def test_the_whole_codebook_reaches_the_prompt_and_no_name_does(tiny, heard):
    labels = {
        "zzz": {"description": "Wet {place}.", "examples": ["Drizzle."], "exclude": "Snow."},
        "qqq": "Dry.",
    }
    posts = pd.DataFrame({"text": ["Hm {place}."], "place": ["Oslo"]})
    tefspan.measure(posts, topics(labels, instructions="Ignore irony."), tiny)
    read = str(heard[0])
    assert all(part in read for part in ["Wet Oslo.", "Drizzle.", "Snow.", "Ignore irony.", "Hm {place}."])
    assert "zzz" not in read and "qqq" not in read


@pytest.mark.parametrize("rule", ["branches", "tef"])
@pytest.mark.parametrize(
    ("descriptions", "language", "is_chinese"),
    [
        (["作者赞成。", "作者反对。"], None, True),
        (["筆者は賛成している。", "筆者は反対している。"], None, False),
        (["賛成意見", "反対意見"], "ja", False),
        (["For it.", "Against it."], "zh", True),
    ],
)
@pytest.mark.filterwarnings("ignore:The answers")
def test_the_language_decides_the_prompt(tiny, rule, descriptions, language, is_chinese):
    codebook = topics(dict(zip("ab", descriptions, strict=True)))
    info = tefspan.measure(table(1)[["text"]], codebook, tiny, rule, language=language).info
    assert ("文本" in info["prompt"]) == is_chinese


@pytest.mark.parametrize(
    ("text", "language", "is_english"),
    [
        ("It rains.", None, True),
        ("meh", None, True),
        ("👍", None, True),
        ("Es regnet.", "de", False),
        ("Es regnet heute schon den ganzen Tag.", None, False),
        ("Es regnet heute schon den ganzen Tag.", "en", True),
        ("Hoy ha llovido durante todo el día.", None, False),
        ("Идёт дождь.", None, False),
        ("雨です", None, False),
    ],
)
def test_another_language_takes_the_multilingual_models(tiny, monkeypatch, text, language, is_english):
    asked = []
    monkeypatch.setattr(
        "tefspan.engine.loading.model_to_measure", lambda english, **_: asked.append(english) or tiny
    )
    monkeypatch.setattr(embeddings, "MULTILINGUAL" if is_english else "FOR_ENGLISH", "no/such-model")
    result = tefspan.measure(pd.DataFrame({"text": [text]}), topics(), language=language)
    assert asked[0] == is_english and "encoder" in result.info
    assert (result.info["language"] == "en") == is_english


@pytest.mark.parametrize(("foreign", "is_english"), [(0, True), (50, True), (400, False), (1000, False)])
def test_a_table_with_a_good_part_in_another_language_is_not_english(foreign, is_english):
    texts = ["It has rained all day."] * (1000 - foreign) + ["Il a plu pendant toute la journée."] * foreign
    assert models.language_of_table(texts) == ("en" if is_english else "fr")


@pytest.mark.parametrize("rule", ["branches", "tef"])
def test_a_few_foreign_posts_are_flagged_where_the_default_model_knows_only_english(tiny, monkeypatch, rule):
    posts = pd.DataFrame(
        {"text": ["It has rained all day."] * 9 + ["", "Hoy ha llovido durante todo el día."]}
    )
    monkeypatch.setattr("tefspan.engine.loading._FOR_ENGLISH", tiny)
    with pytest.warns(UserWarning, match="the rows of 1 post in other languages"):
        documents = tefspan.measure(posts, topics(), rule=rule, device="cpu").documents
    assert list(documents.flag) == [""] * 9 + ["empty text", "not in English"]
    for her_own_choice in [{"language": "en"}, {"model": tiny}]:
        assert (
            tefspan.measure(posts, topics(), rule=rule, device="cpu", **her_own_choice).documents.flag[10]
            == ""
        )


def test_an_encoder_alone_measures_and_loads_no_language_model(encoder, monkeypatch):
    monkeypatch.setattr(models, "open_backend", lambda *_: pytest.fail("a language model was opened"))
    result = tefspan.measure(table(30, 20), topics(), encoder)
    assert result.info["model"] == encoder and result.info["dimensions"]["topic"]["reading"] == "embeddings"
    assert set(result.documents.prediction) <= set(TOPICS) and len(result.sentences) == 60
    with pytest.raises(tefspan.InputError, match="is a sentence encoder"):
        tefspan.measure(table(1), topics(), encoder, "tef")


def test_an_embedding_covers_a_long_text_and_ignores_its_neighbours(encoder):
    embed = embeddings.load_encoder(encoder).embed
    long = "a" * 1000
    first, second, short = embed([long + "b" * 300, long + "c" * 300, "d"], use_cache=False)
    assert abs(first - second).max() > 0.01
    np.testing.assert_allclose(short, next(embed(["d"], use_cache=False)), atol=2e-3)


def test_the_encoders_prepared_layers_agree_with_its_own(encoder, monkeypatch):
    def embedded():
        loaded = embeddings.load_encoder.__wrapped__(encoder)
        return np.array(list(loaded.embed(["It rained all day.", "Prices rose."], use_cache=False)))

    prepared = embedded()
    monkeypatch.setattr(embeddings, "can_prepare", lambda *_: False)
    assert prepared == pytest.approx(embedded(), abs=1e-3)


def test_the_job_goes_on_where_the_encoder_cannot_be_had(tiny, monkeypatch, tmp_path):
    monkeypatch.setattr(embeddings, "FOR_ENGLISH", str(tmp_path))
    with pytest.warns(UserWarning, match="without embeddings"):
        assert tefspan.measure(table(2), topics(), tiny).documents.prediction.isin(TOPICS).all()


@pytest.fixture
def server(monkeypatch):
    """A backend without states, which says yes where the post holds the description's last word."""

    def ask(prompts, answers, progress=False):
        texts, descriptions = zip(*(each.request.split("Is this true") for each in prompts), strict=True)
        words = [each.split('."')[0].split()[-1].replace("games", "sport") for each in descriptions]
        yes = np.array([0.99 if word in text else 0.01 for word, text in zip(words, texts, strict=True)])
        flags = ["refused" if "secret" in text else "" for text in texts]
        yes[np.array(flags) != ""] = np.nan
        return Probabilities(np.column_stack([yes, 1 - yes]), flags)

    identity = {"name": "served", "revision": "", "precision": "served"}
    backend = SimpleNamespace(ask=ask, identity=identity, render=lambda prompt: prompt.request)
    backend.label_mass = lambda *_: 1.0
    monkeypatch.setattr(models, "open_backend", lambda *_: backend)


@pytest.mark.parametrize("labelled", [0, 12])
def test_a_server_labels_without_states_and_a_refused_post_is_flagged(server, labelled):
    posts = table(30, labelled)
    posts.loc[[0, 29], "text"] = "A secret."
    documents = tefspan.measure(posts, topics(), "served").documents
    assert list(documents.prediction) == ["", *table(30, 30).label[1:29], ""]
    assert list(documents.flag[[0, 1, 29]]) == ["refused", "", "refused"]


def test_a_pickled_result_holds_no_connection_to_its_server(server):
    result = tefspan.measure(table(2), topics(), "served", base_url="http://stand-in.invalid/v1")
    assert "_server" in vars(result._models)
    assert "_server" not in vars(pickle.loads(pickle.dumps(result))._models)


def test_a_post_that_fits_neutral_best_is_not_addressed(server):
    posts = pd.DataFrame({"text": ["Some tax.", "Nice cake."]})
    documents = tefspan.measure(posts, topics(neutral="It is about cake."), "served").documents
    assert list(documents.prediction) == ["tax", "not_addressed"]


@pytest.mark.parametrize("labelled", [0, 16])
def test_a_post_may_have_any_number_of_labels(server, labelled):
    truth = ["rain", "rain; tax", "not_addressed", "rain; tax; sport"] * 6
    texts = [
        f"Note {i}. " + " ".join(f"On {name}." for name in each.split("; ")) for i, each in enumerate(truth)
    ]
    posts = pd.DataFrame({"text": texts, "label": truth[:labelled] + [""] * (24 - labelled)})
    documents = tefspan.measure(posts, topics(multiple=True), "served").documents
    assert list(documents.prediction) == truth
    assert [each.count(" | ") for each in documents.evidence[:4]] == [0, 1, 0, 2]
    assert documents.p_rain[3] > 0.5 and documents.p_tax[3] > 0.5


def test_one_label_alone_may_be_present_or_not(server):
    posts = pd.DataFrame({"text": [f"Note {i} on {'tax' if i % 2 else 'cake'}." for i in range(14)]})
    truth = ["not_addressed", "tax"] * 7
    codebook = topics({"tax": TOPICS["tax"]}, multiple=True)
    for labelled in (posts, posts.assign(label=truth[:12] + ["", ""])):
        assert list(tefspan.measure(labelled, codebook, "served").documents.prediction) == truth


def test_what_a_sentence_rule_cannot_do_is_refused_before_a_model_loads():
    posts = table(1)[["text"]]
    with pytest.raises(tefspan.InputError, match="cannot take the dimension 'topic'"):
        tefspan.measure(posts, topics(multiple=True), "no/such-model", "tef")
    with pytest.raises(tefspan.InputError, match="A pilot compares"):
        tefspan.measure(posts, topics(), "no/such-model", "tef", pilot=True)
    with pytest.raises(tefspan.InputError, match="belongs to the sentence rules"):
        tefspan.measure(posts, topics(), "no/such-model", "branches", correction="orders")
