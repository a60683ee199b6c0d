import json
import os
from pathlib import Path

import pytest
from tefspan.book.data import draws
from tefspan.posts.codebook import built_in, read_codebook


def test_each_task_has_400_posts_and_a_codebook():
    ids = json.loads(Path(draws.__file__).with_name("draws.json").read_text())
    assert list(ids) == list(draws.TASKS) == list(read_codebook(built_in("draws")))
    assert {len(set(each)) for each in ids.values()} == {400}
    assert not set(ids["schools"]) & set(ids["policy"])


@pytest.mark.skipif(not os.environ.get("TEFSPAN_DATA"), reason="needs the public data sets")
@pytest.mark.parametrize("task", draws.TASKS)
def test_a_draw_has_distinct_texts_and_its_codebooks_labels(task):
    posts, dimension, _ = draws.load_draw(task)
    assert posts.text.nunique() == len(posts) == 400
    assert set(posts.label) <= set(dimension.labels)
    assert set(dimension.placeholders) <= set(posts.columns)
