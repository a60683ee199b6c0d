from unittest.mock import Mock

import nbformat
import numpy as np
import pytest
import tefspan
from tefspan.book import records
from tefspan.book.data import SETS
from tefspan.book.data.posts import POSTS, load_posts
from tefspan.book.tef_runs import ENOUGH_MASS, Run, join_parts, judge_pairs, read_runs
from tefspan.engine.backend import Probabilities
from tefspan.posts.codebook import built_in


def record_of(items):
    return {"parameters": {"dataset": "x"}, "model": {"name": "a/b"}, "items": items}


@pytest.mark.filterwarnings("ignore:The answers")
@pytest.mark.parametrize("correction", ["none", "descriptions", "orders"])
def test_a_record_gives_what_measure_gives(tiny, backbone, correction):
    pairs = load_posts("sample_film")[0].head(3)
    _, items, _ = judge_pairs(backbone, pairs, "film", both_orders=True)
    run = Run(record_of([item | {"direct": item["direct"].tolist()} for item in items]), correction)
    for rule in ("tef", "direct"):
        options = {"correction": correction, "splitter": "paper", "precision": "float32", "device": "cpu"}
        measured = tefspan.measure(pairs, built_in("film"), tiny, rule, **options).documents
        np.testing.assert_allclose(run.table[f"{rule}_confidence"], measured.confidence, atol=1e-4)
        assert list(run.table[rule]) == list(measured.prediction == "negative")


@pytest.mark.parametrize(("any_word", "opening"), [(False, "The text is"), (True, "Answer:")])
def test_a_run_opens_every_reply_as_asked(any_word, opening):
    openings = set()

    def ask(prompts, answers, progress):
        openings.update(prompt.opening for prompt in prompts)
        return Probabilities(np.full((len(prompts), 2), 0.5), [""] * len(prompts))

    backend = Mock(ask=ask, label_mass=lambda *_: 1.0)
    judge_pairs(backend, load_posts("sample_film")[0].head(1), "film", any_word=any_word)
    assert openings == {opening}


@pytest.mark.filterwarnings("ignore:The answers")
def test_parts_join_into_the_run_that_one_pass_gives(book, root, tiny):
    cells = nbformat.read(root / "notebooks/tef/fusion.ipynb", 4).cells
    _, parameters, check, imports, *rest = (cell.source for cell in cells if cell.cell_type == "code")

    def recorded(**given):
        """The chapter's run, without its worked example, on sample reviews under another name."""
        names = {}
        exec(parameters, names)
        names |= {"dataset": "made_up", "model": tiny, "limit": 5, **given}
        exec(f"{check}\n{imports}", names)
        names["load_posts"] = lambda _: load_posts("sample_film")
        exec("\n".join(rest[-3:]), names)
        return next((run for run in read_runs() if run.dataset == "made_up"), None)

    assert recorded(part=2, part_size=3) is None
    joined = recorded(part=1, part_size=3)
    for path in book.glob("book/results/tef/made_up*"):
        path.unlink()
    whole = recorded()
    assert list(joined.table.id) == list(whole.table.id) and len(whole.items) == 5
    np.testing.assert_allclose(joined.table.tef_confidence, whole.table.tef_confidence, atol=1e-4)
    assert joined.label_mass == pytest.approx(whole.label_mass, abs=1e-4) and joined.label_mass < ENOUGH_MASS
    with pytest.raises(tefspan.InputError, match="part 3"):
        recorded(part=3, part_size=3)


def test_trouble_in_any_part_shows_in_the_joined_run():
    parts = [record_of([]) | {"summary": {"label_mass": {"stance": mass}}} for mass in (0.9, 0.1, 0.8)]
    assert join_parts(parts)["summary"]["label_mass"] == {"stance": 0.1}


def test_the_roc_area_ignores_a_lean_that_ruins_accuracy():
    items = [
        {"id": str(i), "dimension": "d", "gold": i % 2, "sentences": [[[0.9, 0.1]], [[0.7, 0.3]]][i % 2]}
        for i in range(20)
    ]
    run = Run(record_of(items))
    assert (run.score("tef"), run.roc_area("tef")) == (50, 1)


def write(count=4, weights="abc", **given):
    given = {"dataset": "mind_en_sample", "model": "a/b-1B", "limit": 0, "part": 0} | given
    items = [{"id": str(i), "dimension": "d", "gold": 0, "sentences": [[0.6, 0.4]]} for i in range(count)]
    records.write_record("tef", given, {"name": "a/b-1B", "revision": weights}, {}, items)


def titles():
    return [run.title for run in read_runs() if run.model == "b-1B"]


@pytest.mark.parametrize(("limit", "parts"), [(0, 6), (122, 2), (123, 3), (5000, 6)])
@pytest.mark.parametrize("last_to_come", [0, -1])
def test_a_run_is_read_only_when_it_has_every_part(book, limit, parts, last_to_come):
    numbers = list(range(1, parts + 1))
    numbers.append(numbers.pop(last_to_come))
    for part in numbers:
        assert not titles()
        write(limit=limit, part_size=61, part=part)
    assert len(titles()) == 1


def test_parts_from_different_weights_make_no_run(book):
    write(limit=8, part_size=4, part=1)
    write(limit=8, part_size=4, part=2, weights="def")
    assert not titles()


def test_runs_that_differ_in_more_than_size_are_told_apart(book):
    write(2, limit=2)
    write()
    assert titles() == ["b-1B on MIND's English sample, n = 4"]
    write(any_word=True)
    write(revision="def", weights="def")
    assert len(set(titles())) == 3


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(POSTS) & set(SETS.index) - {"mind_en", "mind_zh"}))
def test_a_set_has_the_size_by_which_its_runs_are_called_whole(data, name):
    """The whole of MIND checks its own size."""
    assert len(load_posts(name)[0]) == SETS.judged[name]
