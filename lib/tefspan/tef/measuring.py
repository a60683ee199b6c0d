"""Measure a table of posts against a codebook."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.data.tables import Table, read_table, refuse_repeats, required, where, with_columns
from tefspan.engine.labels import render
from tefspan.engine.loading import load_backbone
from tefspan.errors import InputError, unknown
from tefspan.tef.codebook import NOT_ADDRESSED, CodebookSource, Dimension, language_of, read_codebook
from tefspan.tef.fusion import RULES, Array, evidence, fuse, remove_lean
from tefspan.tef.judging import Judge
from tefspan.tef.prompts import STYLES, options
from tefspan.tef.splitting import SPLITTERS, split, tidy

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@dataclass(frozen=True)
class Measurement:
    """`documents` has a row for each post and dimension; `sentences` has one for each judgment behind them."""

    documents: pd.DataFrame
    sentences: pd.DataFrame


def measure(
    table: Table,
    codebook: CodebookSource,
    model: str | Path | None = None,
    rule: str = "tef",
    *,
    correction: str = "none",
    style: str = "original",
    splitter: str = "sentencex",
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    progress: bool = False,
) -> Measurement:
    """Label the `text` of each row on each dimension of `codebook`: a YAML file, a mapping, or "mind"."""
    for kind, name, known in [
        ("rule", rule, [*RULES, "direct"]),
        ("correction", correction, ["none", "descriptions"]),
        ("style", style, list(STYLES)),
        ("splitter", splitter, list(SPLITTERS)),
    ]:
        if name not in known:
            raise unknown(kind, name, known)
    posts = read_table(table, ["text"])
    refuse_repeats(posts)
    texts = list(required(posts, "text"))
    pairs = _pairs(posts, texts, codebook)
    pieces = [
        ([tidy(text)] if tidy(text) else []) if rule == "direct" else split(text, splitter) for text in texts
    ]
    backbone = load_backbone(model or DEFAULT_MODEL, device, precision, load_in_4bit)

    alike: dict[str, list[int]] = {}  # pairs that are asked the very same question share a judge
    for i, (_, _, dimension) in enumerate(pairs):
        alike.setdefault(repr(dimension), []).append(i)
    documents: dict[int, dict[str, Any]] = {}
    sentences: dict[int, list[dict[str, Any]]] = {}
    checked = set()
    for members in alike.values():
        _, name, dimension = pairs[members[0]]
        judge = Judge(backbone, dimension, style)
        if name not in checked:
            checked.add(name)
            judge.label_mass()
        lean = judge.lean() if correction == "descriptions" else np.ones(len(dimension.labels))
        for i, p in zip(members, judge([pieces[pairs[i][0]] for i in members], progress), strict=True):
            post, name, _ = pairs[i]
            verdict, strength = _decide(dimension, pieces[post], p, lean, rule)
            documents[i] = {"dimension": name} | verdict
            sentences[i] = [
                {"post": post, "dimension": name, "sentence": text, "prompt": render(backbone, prompt)}
                | {"evidence": weight}
                | {f"p_{option}": share for option, share in zip(options(dimension), row, strict=True)}
                for text, prompt, weight, row in zip(
                    pieces[post], judge.prompts(pieces[post]), strength, p, strict=True
                )
            ]
    columns = ["dimension", "prediction", "confidence", "evidence", "flag"]
    added = pd.DataFrame([documents[i] for i in range(len(pairs))], columns=columns)
    _warn_of_one_label(added)
    judged = [row for i in range(len(pairs)) for row in sentences[i]]
    return Measurement(
        with_columns(posts.iloc[[post for post, _, _ in pairs]], added),
        pd.DataFrame(
            judged, columns=None if judged else ["post", "dimension", "sentence", "prompt", "evidence"]
        ),
    )


def _pairs(posts: pd.DataFrame, texts: list[str], source: CodebookSource) -> list[tuple[int, str, Dimension]]:
    """(a post's position, a dimension's name, that dimension as it is put for this post), in output order."""
    codebooks = {language: read_codebook(source, language) for language in ("en", "zh")}
    names = {name for dimension in codebooks["en"].values() for name in dimension.placeholders}
    cells = {name: [tidy(cell) for cell in required(posts, name)] for name in names}
    pairs = []
    for post, text in enumerate(texts):
        values = {name: cells[name][post] for name in names}
        if text.strip() and (empty := [name for name in names if not values[name]]):
            raise InputError(
                f"{where(posts, posts.index[post])}: the codebook needs {empty[0]!r}, which is empty."
            )
        for name, dimension in codebooks[language_of(text)].items():
            pairs.append((post, name, dimension.filled(values) if names else dimension))
    return pairs


def _decide(
    dimension: Dimension, pieces: list[str], p: Array, lean: Array, rule: str
) -> tuple[dict[str, Any], Array]:
    """One post's output columns, and each sentence's evidence for its label."""
    labels, strength = list(dimension.labels), np.zeros(len(pieces))
    judged = ~np.isnan(p).any(axis=1)
    flag = "empty text" if not pieces else "" if judged.all() else "too long for the model, in part or whole"
    relevant = judged & (p.argmax(axis=1) < len(labels))  # a sentence judged neutral gives no evidence
    if not relevant.any():
        return {"prediction": "" if flag else NOT_ADDRESSED, "evidence": "", "flag": flag}, strength
    shares = remove_lean(p[relevant, : len(labels)], lean)
    fused = fuse(
        shares, "soft_vote" if rule == "direct" else rule
    )  # the mean of one judgment is that judgment
    strength[relevant] = evidence(shares)[:, fused.label]
    strongest = pieces[np.flatnonzero(relevant)[strength[relevant].argmax()]]
    return {
        "prediction": labels[fused.label],
        "confidence": fused.confidence,
        "evidence": strongest,
        "flag": flag,
    }, strength


def _warn_of_one_label(documents: pd.DataFrame) -> None:
    labelled = documents[~documents.prediction.isin(["", NOT_ADDRESSED])]
    for name, predictions in labelled.groupby("dimension").prediction:
        shares = predictions.value_counts(normalize=True)
        if len(predictions) >= 20 and shares.iloc[0] >= 0.95:
            warnings.warn(
                f"{shares.iloc[0]:.0%} of the posts came out {shares.index[0]!r} on {name!r}. The model may lean to "
                "that label: check some posts, and compare with the correction `descriptions`.",
                stacklevel=3,
            )
