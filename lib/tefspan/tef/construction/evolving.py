"""The agents: one writes posts for thin orientations, a critic checks them, an editor clarifies."""

from collections import Counter
from typing import Any

import pandas as pd

from tefspan.engine.backend import Backend
from tefspan.engine.prompt import Prompt
from tefspan.tef.codebook import language_of
from tefspan.tef.construction.cleaning import anonymise, quality, twins
from tefspan.tef.construction.taxonomy import ORIENTATIONS, choices
from tefspan.tef.corrections import geometric_mean
from tefspan.tef.judging import Judge, judge_all, judge_reversed
from tefspan.tef.splitting import tidy

CLEAR, AMBIGUOUS = 0.5, 0.25  # the critic's probability of a post's orientation, among its dimension's four

_WRITE = {
    "en": "Write a social media post of three sentences, in the first person, by someone who thinks this: {}",
    "zh": "请以第一人称写一条三句话的社交媒体帖子，作者持有这样的看法：{}",
}
_EDIT = {
    "en": 'Reword this post so that its view is plain. Its view is this: {}\nGive the post alone.\n\n"{}"',
    "zh": "请改写下面的帖子，使它的看法更明确。它的看法是：{}\n只给出帖子。\n\n“{}”",
}


def criticise(backend: Backend, text: str, orientation: str) -> float:
    """The probability that the text holds this orientation, over both orders of the choices."""
    question = choices("orientation", [ORIENTATIONS[orientation].dimension], language_of(text))
    asked = [(Judge(backend, question), [text])]
    [p] = geometric_mean([*judge_all(asked), *judge_reversed(asked)])
    return float(p[list(question.labels).index(orientation)])


def thin(posts: pd.DataFrame, count: int) -> list[tuple[str, str]]:
    """(language, orientation) for each of `count` new posts: always one that has the fewest so far."""
    have = Counter(zip(map(language_of, posts.text), posts.orientation, strict=True))
    present = {(language, ORIENTATIONS[name].dimension) for language, name in have}
    cells = [
        (lang, name) for lang in _WRITE for name, o in ORIENTATIONS.items() if (lang, o.dimension) in present
    ]
    wanted = []
    for _ in range(count if cells else 0):
        wanted.append(min(cells, key=lambda cell: have[cell]))
        have[wanted[-1]] += 1
    return wanted


def evolve(
    posts: pd.DataFrame, backend: Backend, new_posts: int, edits: int, max_tokens: int = 200, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The posts afterwards, and what became of each that an agent saw. The test split is never touched.

    A written post stays only if the critic finds it clear. A collected post always stays: in the editor's words
    if those made it clear, and otherwise in its own. The editor works on at most `edits` posts.
    """

    def compose(request: str, number: int) -> str:
        return anonymise(tidy(backend.generate(Prompt(request), max_tokens, seed + number)).strip('"“”'))

    def is_clear(text: str, orientation: str) -> bool:
        return quality(text) >= 0.5 and criticise(backend, text, orientation) >= CLEAR

    written: list[dict[str, Any]] = []
    for number, (language, name) in enumerate(thin(posts[posts.split != "test"], new_posts)):
        text = compose(_WRITE[language].format(ORIENTATIONS[name].view(language)[1]), number)
        post = {"id": f"synthetic-{seed}-{number}", "event": "", "origin": "synthetic", "text": text}
        written.append(post | vars(ORIENTATIONS[name]) | {"labelled_by": "model", "split": "train"})

    kept, outcomes = {post["id"]: post for post in posts[posts.split == "test"].to_dict("records")}, {}
    for number, post in enumerate([*written, *posts[posts.split != "test"].to_dict("records")], len(written)):
        text, name, outcome = post["text"], post["orientation"], "clear"
        if not is_clear(text, name):
            outcome = "rejected" if post["origin"] == "synthetic" else "doubted"
            if edits and text and criticise(backend, text, name) >= AMBIGUOUS:
                language, edits = language_of(text), edits - 1
                edited = compose(_EDIT[language].format(ORIENTATIONS[name].view(language)[1], text), number)
                if is_clear(edited, name):
                    text, outcome = edited, "edited"
        outcomes[post["id"]] = [post["origin"], outcome]
        if outcome != "rejected":
            changed = outcome == "edited" and post["origin"] == "collected"
            kept[post["id"]] = post | {"text": text} | ({"origin": "edited"} if changed else {})

    # Collected posts go first, so that of two twins it is the model's that is dropped.
    ordered = sorted(kept.values(), key=lambda post: post["origin"] == "synthetic")
    for post, twin in zip(ordered, twins([post["text"] for post in ordered]), strict=True):
        if twin is not None and post["origin"] == "synthetic":
            outcomes[post["id"]][1] = "duplicate"
            del kept[post["id"]]
    log = pd.DataFrame([(key, *fate) for key, fate in outcomes.items()], columns=["id", "origin", "outcome"])
    return pd.DataFrame(list(kept.values()), columns=posts.columns), log
