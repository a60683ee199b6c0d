"""Give checked posts their labels: choose the models, and put each dimension to its rule."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tefspan.defaults import Hardware
from tefspan.engine.backend import LOG, Backend, open_backend
from tefspan.errors import InputError
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.method import BRANCHES, FITTED, Labelled, Method
from tefspan.posts.sentence_rules import label_by_sentences, pieces_of
from tefspan.posts.table import Pair, Posts
from tefspan.statistics import FEWEST
from tefspan.tef.splitting import tidy

PILOT = 50  # posts, where none is labelled
NOT_IN_PILOT = "not in the pilot"
_LETTERS = 26
_CELLS = ["prediction", "confidence", "evidence", "flag"]

Rule = Callable[[Sequence[Pair]], Labelled]


@dataclass(frozen=True)
class Labelling:
    """`verdicts` has a row for each of `posts.pairs`: prediction, confidence, evidence, flag and each `p_<label>`."""

    verdicts: pd.DataFrame
    sentences: Callable[[Sequence[int] | None], pd.DataFrame]  # of the posts at these positions, or of all
    info: dict[str, Any]


def label_posts(
    posts: Posts,
    method: Method,
    hardware: Hardware,
    base_url: str | None = None,
    progress: bool = False,
    pilot: bool = False,
) -> Labelling:
    _check(posts, method, pilot)
    has_text = [bool(tidy(text)) for text in posts.texts]
    if method.rule == BRANCHES:
        rule, models = _by_branches(posts, method, hardware, base_url, progress, pilot)
    else:
        rule, models = _by_sentences(posts, method, hardware, base_url, progress)

    results = {}
    parts = []
    for name in posts.codebook:
        rows = [i for i, pair in enumerate(posts.pairs) if pair.name == name and has_text[pair.post]]
        if rows:
            results[name] = rule([posts.pairs[i] for i in rows])
            parts.append(results[name].verdicts.set_axis(rows))
            _warn_of_a_lean(name, parts[-1], [len(posts.texts[posts.pairs[i].post]) for i in rows], method)
    labels = dict.fromkeys(f"p_{label}" for each in posts.codebook.values() for label in each.labels)
    verdicts = pd.concat(parts) if parts else pd.DataFrame()
    verdicts = verdicts.reindex(index=range(len(posts.pairs)), columns=[*_CELLS, *labels])
    for column in ("prediction", "evidence", "flag"):
        verdicts[column] = verdicts[column].astype(object).where(verdicts[column].notna(), "").astype(str)

    def sentences(of: Sequence[int] | None) -> pd.DataFrame:
        if not results:
            return pd.DataFrame(columns=["post", "dimension", "sentence", "prompt", "evidence"])
        table = pd.concat([result.sentences(of) for result in results.values()])
        return table.sort_values("post", kind="stable", ignore_index=True)

    return Labelling(verdicts, sentences, models | _info(posts, method, results, pilot))


def _check(posts: Posts, method: Method, pilot: bool) -> None:
    """Refuse what a sentence rule cannot do, before a model loads."""
    if method.rule == BRANCHES:
        return
    if pilot:
        raise InputError(
            "A pilot compares the readings of the rule `branches`. Name no other rule or correction."
        )
    for name, dimension in posts.codebook.items():
        if dimension.multiple or len(dimension.options) > _LETTERS:
            raise InputError(
                f"The rule {method.rule} chooses one of at most {_LETTERS} labels, so it cannot take the "
                f"dimension {name!r}. Leave out the rule and the correction."
            )
        count = sum(pair.name == name and pair.gold in dimension.labels for pair in posts.pairs)
        if method.correction in FITTED and count < FEWEST:
            raise InputError(
                f"{posts.table.name}: a fit needs {FEWEST} posts with a `label_{name}`, not {count}."
            )


def _by_sentences(
    posts: Posts, method: Method, hardware: Hardware, base_url: str | None, progress: bool
) -> tuple[Rule, dict[str, str]]:
    if _names_an_encoder(hardware, base_url):
        raise InputError(f"{hardware.model} is a sentence encoder, which only the rule `branches` can use.")
    backend = _open(hardware, base_url, _language(posts, method))
    pieces = [pieces_of(text, method) for text in posts.texts]
    rule = partial(
        label_by_sentences,
        texts=posts.texts,
        pieces=pieces,
        method=method,
        backend=backend,
        progress=progress,
    )
    return rule, _named(backend.identity)


def _by_branches(
    posts: Posts, method: Method, hardware: Hardware, base_url: str | None, progress: bool, pilot: bool
) -> tuple[Rule, dict[str, str]]:
    from tefspan.engine.loading import TINY
    from tefspan.learn.embeddings import FOR_ENGLISH, MULTILINGUAL, load_encoder
    from tefspan.posts.branch_rule import label_by_branches, sentences_of
    from tefspan.posts.reading import Reader

    language = _language(posts, method)
    backend = encoder = None
    if _names_an_encoder(hardware, base_url):
        encoder = load_encoder(hardware.model, hardware.device)
        models = _named(encoder.identity)
    else:
        backend = _open(hardware, base_url, language)
        models = _named(backend.identity)
    if backend and hardware.model != TINY:  # which promises to download nothing
        try:
            encoder = load_encoder(FOR_ENGLISH if language == "en" else MULTILINGUAL, hardware.device)
            models |= {"encoder": encoder.identity["name"], "encoder_revision": encoder.identity["revision"]}
        except InputError as error:
            warnings.warn(f"Going on without embeddings, which costs some accuracy. {error}", stacklevel=2)
    reader = Reader(backend, encoder, progress)
    pieces = [sentences_of(text, method) for text in posts.texts]

    def rule(pairs: Sequence[Pair]) -> Labelled:
        only = _pilot_rows(pairs) if pilot else None
        result = label_by_branches(posts.codebook[pairs[0].name], pairs, pieces, method, reader, only)
        if only is not None:
            result.verdicts.loc[~result.verdicts.index.isin(only), "flag"] = NOT_IN_PILOT
        return result

    return rule, models


def _pilot_rows(pairs: Sequence[Pair]) -> list[int]:
    labelled = [i for i, pair in enumerate(pairs) if pair.gold]
    return labelled or sorted(np.random.default_rng(0).permutation(len(pairs))[:PILOT].tolist())


def _language(posts: Posts, method: Method) -> str:
    """The one named. Otherwise `en`, unless most of the writing is in some other alphabet."""
    if method.language:
        return method.language
    some = " ".join(posts.texts[:: 1 + len(posts.texts) // 1000])
    others = re.findall(r"[^\W\d_\x00-\u024f]", some)
    return "other" if len(others) > len(re.findall("[A-Za-z]+", some)) else "en"


def _names_an_encoder(hardware: Hardware, base_url: str | None) -> bool:
    if base_url or not hardware.model:
        return False
    from tefspan.learn.embeddings import is_encoder

    return is_encoder(hardware.model)


def _open(hardware: Hardware, base_url: str | None, language: str) -> Backend:
    model = hardware.model
    if not (model or base_url):
        from tefspan.engine.loading import model_to_measure

        model = model_to_measure(language, hardware.device, hardware.load_in_4bit)
    return open_backend(model, base_url, hardware.device, hardware.precision, hardware.load_in_4bit)


def _named(identity: dict[str, str]) -> dict[str, str]:
    return {"model": identity["name"], "revision": identity["revision"], "precision": identity["precision"]}


def _info(posts: Posts, method: Method, results: dict[str, Labelled], pilot: bool) -> dict[str, Any]:
    unread = {"rule": method.rule, "correction": method.correction, "prompt": "", "method": ""}
    unread["why"] = "no post has any text"
    dimensions = {name: dict(results[name].info) if results else unread for name in posts.codebook}
    info: dict[str, Any] = {"style": method.style, "splitter": method.splitter}
    info["language"] = method.language or "en"
    for key, between in [("rule", ", "), ("correction", ", "), ("prompt", "\n\n")]:
        info[key] = between.join(dict.fromkeys(each[key] for each in dimensions.values()))
    info["pilot"] = [row for each in dimensions.values() for row in each.pop("pilot", [])]
    if pilot and info["pilot"]:
        table = pd.DataFrame(info["pilot"]).replace({"chosen": {True: "yes", False: ""}})
        text = table.to_string(index=False, na_rep="", float_format="{:.2f}".format)
        LOG.info(f"Cross-validated on the labelled posts; minutes are for the whole table.\n{text}")
    return info | {"dimensions": dimensions}


def _warn_of_a_lean(name: str, verdicts: pd.DataFrame, lengths: Sequence[int], method: Method) -> None:
    judged = verdicts.assign(length=lengths)[verdicts.prediction != ""]
    sided = judged[judged.prediction != NOT_ADDRESSED]
    shares = sided.prediction.value_counts(normalize=True)
    if len(judged) and sided.empty:
        message = f"Every post came out `{NOT_ADDRESSED}` on {name!r}. Its labels may be worded too narrowly."
    elif len(sided) >= 20 and shares.iloc[0] >= 0.9:
        message = (
            f"{shares.iloc[0]:.0%} of the posts came out {shares.index[0]!r} on {name!r}. That may be true of "
            "your posts, or the model may lean to that label: labelling a sample will tell."
        )
    elif method.rule != BRANCHES and (label := _label_of_long_posts(sided)):
        message = (
            f"On {name!r}, the longer a post, the likelier it came out {label!r}. "
            "That may be true of your posts, or a lean that adds up: check some long ones."
        )
    else:
        return
    warnings.warn(message, stacklevel=2)


def _label_of_long_posts(sided: pd.DataFrame) -> str:
    """One whose rank correlation with length is above 0.3, and more than chance would give."""
    if len(sided) < 20 or sided.length.nunique() < 2:
        return ""
    ranks = sided.length.rank()
    for label in sided.prediction.unique():
        if ranks.corr(sided.prediction == label) > max(0.3, 2.6 / len(sided) ** 0.5):
            return label
    return ""
