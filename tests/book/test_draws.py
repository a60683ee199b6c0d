import pytest
from tefspan.book.data.registry import drawn_ids

IDS = drawn_ids("draws")


def test_each_task_has_400_posts_and_a_codebook(defined_in):
    assert list(IDS) == list(defined_in("apply/both").CODEBOOKS)
    assert {len(set(each)) for each in IDS.values()} == {400}
    assert not set(IDS["schools"]) & set(IDS["policy"])


@pytest.mark.parametrize("task", IDS)
def test_a_draw_has_distinct_texts_and_its_codebooks_labels(data, defined_in, task):
    posts, dimension = defined_in("apply/both").load_draw(task)
    assert posts.text.nunique() == len(posts) == 400
    assert set(posts.label) <= set(dimension.labels)
    assert set(dimension.placeholders) <= set(posts.columns)
