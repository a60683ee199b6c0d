import random

import pytest
from tefspan.engine.segments import Pack, Segment, make_packs, share_prefixes


def random_prompts(seed):
    rng = random.Random(seed)
    return [tuple(rng.choices(range(3), k=rng.randint(1, 8))) for _ in range(30)]


@pytest.mark.parametrize("seed", range(20))
def test_the_tree_keeps_every_prompt_and_holds_each_prefix_once(seed):
    prompts = random_prompts(seed)
    leaves = share_prefixes(prompts)
    for prompt, leaf in zip(prompts, leaves, strict=True):
        alone = Pack.of([leaf])
        assert (tuple(alone.tokens), alone.positions) == (prompt, list(range(len(prompt))))
    assert len(Pack.of(leaves).tokens) == len({p[:n] for p in prompts for n in range(1, len(p) + 1)})


@pytest.mark.parametrize("seed", range(20))
def test_carrying_reads_sorted_prompts_once_in_bounded_packs(seed):
    requests = [[leaf] for leaf in share_prefixes(sorted(set(random_prompts(seed))))]
    packs = list(make_packs(requests, 10, carry=True))
    assert [request for pack in packs for request in pack.requests] == requests
    assert max(len(pack.tokens) for pack in packs) <= 10
    assert sum(len(pack.tokens) for pack in packs) == len(Pack.of(*requests).tokens)


def test_without_carrying_a_pack_stands_alone_and_keeps_a_stem_together():
    requests = [[stem.then([2, 2])] for stem in (Segment((1,) * 6), Segment((3,) * 6)) for _ in range(3)]
    packs = list(make_packs(requests, 8, carry=False))
    assert [(len(pack.tokens), pack.carried) for pack in packs] == [(12, ()), (12, ())]


def test_branches_see_the_stem_and_not_each_other():
    stem = Segment((1,))
    pack = Pack.of([stem.then([2, 3]), stem.then([4])])
    assert pack.visible().astype(int).tolist() == [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 1]]
    assert (pack.positions, pack.read_at) == ([0, 1, 2, 1], [2, 3])


def test_a_pooled_segment_is_read_at_all_its_rows_and_another_at_its_last():
    pooled = Segment((1, 2)).then((3, 4, 5), is_pooled=True)
    rows, starts = Pack.of([pooled.then((6, 7)), pooled, pooled]).read_rows()
    assert (rows.tolist(), starts.tolist()) == ([6, 2, 3, 4, 2, 3, 4], [0, 1, 4])
