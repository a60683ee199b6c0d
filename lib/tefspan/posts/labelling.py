"""Give checked posts their labels: choose the models, and put each dimension to its rule."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import pandas as pd

from tefspan.defaults import Hardware
from tefspan.engine.backend import LOG
from tefspan.engine.opening import open_backend
from tefspan.errors import InputError
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.method import BRANCHES, FITTED, Labelling, Method
from tefspan.posts.sentence_rules import label_by_sentences, pieces_of
from tefspan.posts.table import Posts
from tefspan.statistics import FEWEST

_LETTERS = 26
_CELLS = ["prediction", "confidence", "evidence", "flag"]


def label_posts(
    posts: Posts,
    method: Method,
    hardware: Hardware,
    base_url: str | None = None,
    progress: bool = False,
    pilot: bool = False,
) -> Labelling:
    """For all of `posts.pairs`. One whose post has no text is left unjudged."""
    if method.rule != BRANCHES:
        _check(posts, method, pilot)
    open_model, encoder = _open(posts, method, hardware, base_url)
    if method.rule == BRANCHES:
        from tefspan.posts.deciding import Job
        from tefspan.posts.reading import sentences_of

        pieces = [sentences_of(text, method.language or "en") for text in posts.texts]
    else:
        pieces = [pieces_of(text, method) for text in posts.texts]

    results = {}
    parts = [pd.DataFrame(columns=_CELLS).astype({"confidence": float})]
    for name, dimension in posts.codebook.items():
        rows = [i for i, pair in enumerate(posts.pairs) if pair.name == name and any(pieces[pair.post])]
        pairs = [posts.pairs[i] for i in rows]
        if not pairs:
            continue
        texts = [posts.texts[pair.post] for pair in pairs]
        own = [pieces[pair.post] for pair in pairs]
        if method.rule == BRANCHES:
            result = Job(dimension, pairs, own, method, open_model, encoder, progress).run(pilot)
        else:
            result = label_by_sentences(pairs, texts, own, method, open_model, progress)
        results[name] = result
        parts.append(result.verdicts.set_axis(rows))
        _warn_of_a_lean(name, result.verdicts.assign(length=list(map(len, texts))), method)
    labels = dict.fromkeys(f"p_{label}" for each in posts.codebook.values() for label in each.labels)
    verdicts = pd.concat(parts).reindex(index=range(len(posts.pairs)), columns=[*_CELLS, *labels])
    words = ["prediction", "evidence", "flag"]
    verdicts[words] = verdicts[words].astype(object).fillna("").astype(str)

    def sentences(of: Sequence[int] | None) -> pd.DataFrame:
        tables = [result.sentences(of) for result in results.values()]
        table = pd.concat(tables or [pd.DataFrame(columns=["post", "dimension", "sentence", "evidence"])])
        return table.sort_values("post", kind="stable", ignore_index=True)

    identity = (open_model() or encoder).identity
    info = {"model": identity["name"], "revision": identity["revision"], "precision": identity["precision"]}
    if encoder:
        info |= {"encoder": encoder.identity["name"], "encoder_revision": encoder.identity["revision"]}
    return Labelling(verdicts, sentences, info | _info(posts, method, results, pilot))


def _check(posts: Posts, method: Method, pilot: bool) -> None:
    """Refuse what a sentence rule cannot do, before a model loads."""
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


def _open(
    posts: Posts, method: Method, hardware: Hardware, base_url: str | None
) -> tuple[Callable[[], Any], Any]:
    """What gives the language model, and the encoder. Either model may be None.

    A result keeps that function for its `.sentences`. Were it to keep the model, the next job's might not fit.
    """
    model = hardware.model
    options = hardware.device, hardware.precision, hardware.load_in_4bit
    open_model: Callable[[], Any] = cache(partial(open_backend, model, base_url, *options))
    if base_url and method.rule != BRANCHES:
        return open_model, None

    from tefspan.engine.loading import TINY, model_to_measure
    from tefspan.learn import embeddings

    language = _language(posts, method)
    if not base_url:
        if model and model != TINY and embeddings.is_encoder(model):
            if method.rule != BRANCHES:
                raise InputError(f"{model} is a sentence encoder, which only the rule `branches` can use.")
            return lambda: None, embeddings.load_encoder(model, hardware.device)
        model = model or model_to_measure(language, hardware.device, hardware.load_in_4bit)
        open_model = partial(open_backend, model, None, *options)
    open_model()  # so that its faults come before the encoder's download
    if method.rule != BRANCHES or model == TINY:  # which promises to download nothing
        return open_model, None
    try:
        name = embeddings.FOR_ENGLISH if language == "en" else embeddings.MULTILINGUAL
        return open_model, embeddings.load_encoder(name, hardware.device)
    except InputError as error:
        warnings.warn(f"Going on without embeddings, which costs some accuracy. {error}", stacklevel=2)
        return open_model, None


def _language(posts: Posts, method: Method) -> str:
    """The one named. Otherwise `en`, unless most of the writing is in some other alphabet."""
    if method.language:
        return method.language
    some = " ".join(posts.texts[:: 1 + len(posts.texts) // 1000])
    others = re.findall(r"[^\W\d_\x00-\u024f]", some)
    return "other" if len(others) > len(re.findall("[A-Za-z]+", some)) else "en"


def _info(posts: Posts, method: Method, results: dict[str, Labelling], pilot: bool) -> dict[str, Any]:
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
        LOG.info(
            f"The minutes are for the whole table. Ten labelled posts or more are cross-validated.\n{text}"
        )
    return info | {"dimensions": dimensions}


def _warn_of_a_lean(name: str, verdicts: pd.DataFrame, method: Method) -> None:
    judged = verdicts[verdicts.prediction.fillna("") != ""]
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
