"""The report on measured posts: what to do next, how far to trust the labels, their shares, and how to cite them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.errors import counted
from tefspan.files.writing import write_page
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.table import ALL, Posts
from tefspan.posts.validation import Validation
from tefspan.statistics import FEWEST, ece, reliability

Sentences = Callable[[Sequence[int] | None], pd.DataFrame]  # of the posts at these positions, or of all

# The most of each that a report shows.
QUEUE = 50
SUREST = 10
SENTENCES = 60
ENOUGH = 50  # labelled posts, for figures that are worth quoting


def write_report(
    path: Path,
    info: Mapping[str, Any],
    posts: Posts,
    verdicts: pd.DataFrame,
    validations: Mapping[str, Validation],
    shares: pd.DataFrame,
    sentences: Sentences,
) -> None:
    """`verdicts` is indexed by post, and has each one's dimension, verdict and gold label."""
    by_dimension = dict(list(verdicts.groupby("dimension", sort=False)))
    to_read = {name: _to_read(rows) for name, rows in by_dimension.items()}
    shown = {post for lists in to_read.values() for rows in lists.values() for post in rows.index}
    evidence = sentences(sorted(shown))
    names = [key or f"row {row}" for row, key in posts.table.optional("id").items()]
    sections = []
    for name, rows in by_dimension.items():
        validation = validations.get(name)
        own_evidence = evidence[evidence.dimension == name]
        own_shares = shares[shares.dimension == name]
        section = {
            "name": name,
            "multiple": posts.codebook[name].multiple,
            "counts": _counts(rows, posts.codebook[name].multiple),
            "checked": validation.posts if validation else 0,
            "validation": validation,
            "trust": _trust(validation, rows) if validation else {},
            "shares": _shares(own_shares),
            "narrowing": narrowing(own_shares.drop_duplicates("label")),  # the first rows are for all posts
            "contest": _contest([row for row in info.get("pilot", []) if row["dimension"] == name]),
        }
        for key, part in to_read[name].items():
            section[key] = [_shaded(post, own_evidence, names[post.Index]) for post in part.itertuples()]
        sections.append(section)
    title = f"Measurement of {Path(posts.table.name).name}"
    limits = {"fewest": FEWEST, "enough": ENOUGH}
    write_page(
        "posts", path, title=title, info=info, dimensions=sections, cluster=posts.cuts.cluster, **limits
    )


def _counts(rows: pd.DataFrame, multiple: bool) -> str:
    neutral = (rows.prediction == NOT_ADDRESSED).sum()
    reasons = rows.flag[rows.prediction == ""].value_counts()
    parts = [f"{len(rows) - neutral - reasons.sum():,} labelled by the model"]
    if neutral:
        parts.append(f"{neutral:,} {'with none of the labels' if multiple else 'not addressed'}")
    parts += [f"{count:,} not judged ({reason})" for reason, count in reasons.items()]
    return f"{counted(len(rows), 'post')}: {', '.join(parts)}."


def _trust(validation: Validation, rows: pd.DataFrame) -> dict[str, Any]:
    tables = validation.tables
    agreement = tables["agreement"]
    coders = agreement.label + ": " + agreement.coders if "label" in agreement else agreement.coders
    sure = rows[(rows.gold != "") & rows.confidence.notna()]
    right = sure.gold == sure.prediction
    bins = pd.DataFrame(
        reliability(sure.confidence, right), columns=["mean confidence", "share right", "posts"]
    )
    confusion = (
        tables["confusion"].set_index("people").rename(columns=lambda name: name.removeprefix("model_"))
    )
    return {
        "labels": tables["labels"].set_index("label").rename(columns={"f1": "F1", "n": "posts"}),
        "confusion": confusion,
        "agreement": agreement.set_index(coders.rename("coders"))
        .select_dtypes("number")
        .rename(columns={"n": "posts"}),
        "bins": bins.astype({"posts": int}).set_index("mean confidence").rename(index="{:.2f}".format),
        "calibration_error": ece(sure.confidence, right) if len(sure) else np.nan,
    }


def _contest(rows: list[dict[str, Any]]) -> pd.DataFrame:
    names = {
        "candidate": "reading",
        "macro_f1": "macro-F1",
        "minutes": "minutes for all posts",
        "chosen": "chosen",
    }
    table = pd.DataFrame(rows, columns=list(names)).astype({"macro_f1": float})
    table = table.assign(macro_f1=table.macro_f1 / 100, chosen=np.where(table.chosen, "yes", ""))
    return table.rename(columns=names).set_index("reading").dropna(axis=1, how="all")


def _shares(shares: pd.DataFrame) -> dict[str, dict[str, list[dict[str, Any]]]]:
    """For all posts and for each way of cutting them: the rows of each cut."""
    cuts = list(shares.columns[1 : shares.columns.get_loc("label")])
    tables: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for row in shares.to_dict("records"):
        cut_by = [name for name in cuts if row[name] != ALL]
        table = tables.setdefault(" and ".join(cut_by), {})
        known = {key: None if pd.isna(value) else value for key, value in row.items()}
        table.setdefault(", ".join(row[name] for name in cut_by) or "All posts", []).append(known)
    return tables


def narrowing(overall: pd.DataFrame) -> str:
    """What the model added to one dimension's corrected shares, or nothing if there are none."""
    gain = overall.narrowed.mean()
    if np.isnan(gain):
        return ""
    if gain < 0.005:
        return "People's labels alone would give intervals as narrow."
    return f"The model made the intervals {gain:.0%} narrower than people's labels alone would give."


def _to_read(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Flagged posts, then the least certain; and of the rest, the most certain."""
    judged = rows[rows.prediction != ""]
    doubtful = judged.assign(fine=judged.flag == "").sort_values(["fine", "confidence"], kind="stable")
    return {"queue": doubtful.iloc[:QUEUE], "surest": doubtful.iloc[QUEUE:].nlargest(SUREST, "confidence")}


def _shaded(post: Any, sentences: pd.DataFrame, name: str) -> dict[str, Any]:
    sentences = sentences[sentences.post == post.Index].reset_index(drop=True)
    amounts = sentences.evidence.astype(float).fillna(0)
    shown = amounts.abs().nlargest(SENTENCES).index.sort_values()
    confidence = "" if np.isnan(post.confidence) else f"confidence {post.confidence:.2f}"
    person = post.gold and f"people said {post.gold}"
    depths = (0.6 * np.tanh(amounts[shown].abs())).round(2)
    return {
        "name": name,
        "verdict": ", ".join(filter(None, [post.prediction, confidence, post.flag, person])),
        "sentences": list(zip(sentences.sentence[shown], amounts[shown], depths, strict=True)),
        "more": len(sentences) - len(shown),
    }


def methods_paragraph(info: Mapping[str, Any], posts: Posts, validations: Mapping[str, Validation]) -> str:
    """What was done and how well it worked, for a paper. Empty for a pilot, and where the labels should not be used."""
    if info["is_pilot"] or any(each.is_useless for each in validations.values()):
        return ""
    readings = {made.get("reading") for made in info["dimensions"].values()}
    model = f"{info['model']} (revision {info['revision'] or 'unknown'}, precision {info['precision']})"
    is_unused = readings == {"words"} or ("encoder" in info and readings <= {"words", "embeddings"})
    sentences = [
        f"We labelled {counted(info['judged'], 'post')} on {info['date']} with "
        f"{'tefspan' if is_unused else f'the model {model}'}, under our codebook (hash {info['codebook_hash']})."
    ]
    alike: dict[str, list[str]] = {}
    for name, made in info["dimensions"].items():
        steps = f"{made['method']} {_how_checked(validations.get(name), posts, name)}"
        alike.setdefault(steps, []).append(name)
    for steps, names in alike.items():
        sentences.append(f"For {', '.join(names)}: {steps}" if len(alike) > 1 else steps)
    versions = ", ".join(f"{name} {version}" for name, version in info["versions"].items())
    return " ".join([*sentences, f"Software: {versions}."])


def _how_checked(validation: Validation | None, posts: Posts, name: str) -> str:
    if not validation or validation.posts < FEWEST:
        return (
            "The labels were not validated against people's, and their shares are not corrected for errors."
        )
    accuracy = validation.accuracy
    matched = "matched their whole set of labels" if posts.codebook[name].multiple else "agreed with them"
    sentences = [
        f"People labelled {validation.posts:,} of the posts. "
        f"The model {matched} on {accuracy.value:.1f}% (95% interval {accuracy.low:.1f} to {accuracy.high:.1f}; "
        f"always giving the commonest would agree on {validation.commonest:.1f}%), with a macro-F1 of "
        f"{validation.macro_f1:.2f} and a Krippendorff's alpha of {validation.with_people:.2f}."
    ]
    if not np.isnan(validation.among_people):
        sentences.append(
            f"Alpha among the coders was {validation.among_people:.2f}, and their majority counted."
        )
    withins = sorted({each.within for each in posts.coders[name].draws} - {""})
    weighted = f", each weighted by the inverse of its chance in a draw within {' and '.join(withins)}"
    clustered = f", with 95% intervals clustered by {posts.cuts.cluster}"
    sentences.append(
        "Shares were corrected by prediction-powered inference (Angelopoulos et al., 2023), from the model's "
        f"errors on the labelled posts{weighted if withins else ''}{clustered if posts.cuts.cluster else ''}."
    )
    return " ".join(sentences)
