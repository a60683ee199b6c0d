"""Put every post to the model: how each dimension is asked, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tefspan.engine.backend import Backend, is_heard
from tefspan.errors import InputError
from tefspan.posts.choice import Judgments
from tefspan.posts.method import Method
from tefspan.posts.table import Pair, Posts
from tefspan.tef.corrections import geometric_mean, remove_lean
from tefspan.tef.fusion import Array
from tefspan.tef.judge import LITTLE_MASS, Asked, Judge, judge_all, judge_reversed, lean_in
from tefspan.tef.prompts import options
from tefspan.tef.splitting import tidy


@dataclass(frozen=True, slots=True)
class Judged:
    """One pair's sentences."""

    judge: Judge
    both_orders: bool
    sentences: list[str]
    p: Array  # (sentences, options), as the model gave them
    counted: NDArray[np.bool_]  # (sentences,): whether each gives evidence
    lean: Array
    judgments: Judgments

    @property
    def flag(self) -> str:
        flags = self.judge.backend.flags
        if not flags:
            return ""
        judges = [self.judge, self.judge.reversed] if self.both_orders else [self.judge]
        prompts = [prompt for judge in judges for prompt in judge.prompts(self.sentences)]
        return "; ".join(sorted({flags[prompt] for prompt in prompts if prompt in flags}))


def judge_posts(posts: Posts, method: Method, backend: Backend, progress: bool) -> list[Judged]:
    """For each of `posts.pairs`."""
    judges, both_orders = _appoint(posts.pairs, method, backend)
    pieces = [method.pieces(text) for text in posts.texts]
    asked = []
    for pair in posts.pairs:
        sentences = pieces[pair.post]
        whole = [tidy(posts.texts[pair.post])] if sentences and method.asks_about_whole_posts else []
        asked.append((judges[id(pair.dimension)], sentences + whole))
    if is_heard():
        sample = [prompt for judge, texts in asked[:200] for prompt in judge.prompts(texts)]
        total = sum(len(texts) * (1 + (judge in both_orders)) for judge, texts in asked)
        backend.announce(f"Measuring {len(pieces):,} posts", sample, total)
    leans = _leans(list(judges.values()), both_orders, method.correction)

    found = []
    for pair, (judge, _), p in zip(posts.pairs, asked, _ask(asked, both_orders, progress), strict=True):
        labels = len(judge.dimension.labels)
        of_sentences, of_whole = np.vsplit(p, [len(pieces[pair.post])])
        # A sentence judged neutral gives no evidence, and nor does one that could not be judged.
        counted = np.isfinite(of_sentences[:, 0]) & (of_sentences.argmax(axis=1) < labels)
        sentences_shares = remove_lean(of_sentences[counted, :labels], leans[judge])
        has_whole = len(of_whole) and np.isfinite(of_whole).all()
        whole_shares = remove_lean(of_whole[0, :labels], leans[judge]) if has_whole else None
        judgments = Judgments(sentences_shares, whole_shares)
        found.append(
            Judged(
                judge, judge in both_orders, pieces[pair.post], of_sentences, counted, leans[judge], judgments
            )
        )
    return found


def _appoint(pairs: Sequence[Pair], method: Method, backend: Backend) -> tuple[dict[int, Judge], set[Judge]]:
    """A judge for each wording of a dimension, by that object's id; and those that ask in both orders."""
    judges: dict[int, Judge] = {}
    both_orders = set()
    # A dimension's first wording settles how all of them are asked.
    examples: dict[tuple[str, str], Judge] = {}
    for pair in pairs:
        if id(pair.dimension) in judges:
            continue
        judge = Judge(backend, pair.dimension, method.style)
        key = (pair.name, pair.dimension.language)
        if key not in examples:
            examples[key] = _by_names_or_letters(judge) if method.may_use_letters else judge
            examples[key].label_mass()
        judge = judges[id(pair.dimension)] = replace(examples[key], dimension=pair.dimension)
        if method.correction == "orders" or (method.may_use_letters and not _uses_names(judge)):
            both_orders.add(judge)  # a small model may like a letter for its place alone
    return judges, both_orders


def _uses_names(judge: Judge) -> bool:
    return list(judge.answers) == list(options(judge.dimension))


def _by_names_or_letters(judge: Judge) -> Judge:
    """The first way of asking whose answers the model would give by itself."""
    if judge.dimension.letters:
        return judge
    nameless = replace(judge, nameless=True)
    if not _uses_names(judge):
        return nameless
    for named in (judge, replace(judge, any_word=True)):
        if named.mass >= LITTLE_MASS:
            return named
    return nameless if nameless.mass > judge.mass else judge


def _ask(asked: Asked, both_orders: set[Judge], progress: bool = False) -> list[Array]:
    judged = judge_all(asked, progress)
    twice = [position for position, (judge, _) in enumerate(asked) if judge in both_orders]
    reversed_ = judge_reversed([asked[position] for position in twice], progress)
    for position, p in zip(twice, reversed_, strict=True):
        judged[position] = geometric_mean([judged[position], p])
    return judged


def _leans(judges: list[Judge], both_orders: set[Judge], correction: str) -> dict[Judge, Array]:
    if correction in ("none", "orders"):
        return dict.fromkeys(judges, np.ones(1))
    judged = _ask([(judge, judge.descriptions) for judge in judges], both_orders)
    if not all(np.isfinite(p).all() for p in judged):
        raise InputError("The model gave no judgment of a label's description. Use the correction `none`.")
    return dict(zip(judges, map(lean_in, judged), strict=True))
