"""The report on measured posts: what to do next, how far to trust the labels, their shares, and which to read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.files.pages import counted, write_page
from tefspan.files.tables import optional, where
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.table import Posts
from tefspan.statistics import FEWEST, beats_commonest, ece, exact_accuracy, macro_f1, reliability

ALL = "all"  # in a table of shares, stands for every group or period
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
    sentences: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
) -> None:
    names = [key or f"row {row}" for row, key in optional(posts.table, "id").items()]
    sections = []
    for name in posts.codebook:
        rows = verdicts[verdicts.dimension == name].set_index("post")
        own = {key: table[table.dimension == name].drop(columns="dimension") for key, table in tables.items()}
        own_sentences = sentences.loc[sentences.dimension == name, ["post", "sentence", "evidence"]]
        section = {"name": name, "counts": _counts(rows), "shares": _shares(own.pop("shares"))}
        sections.append(section | _trust(rows, own) | _to_read(rows, own_sentences, names))
    title = f"Measurement of {Path(where(posts.table)).name}"
    write_page("posts", path, title=title, info=info, dimensions=sections, fewest=FEWEST, enough=ENOUGH)


def _counts(rows: pd.DataFrame) -> str:
    neutral = (rows.prediction == NOT_ADDRESSED).sum()
    unjudged = (rows.prediction == "").sum()
    labelled = len(rows) - neutral - unjudged
    parts = f"{labelled:,} labelled by the model, {neutral:,} not addressed, {unjudged:,} not judged"
    return f"{counted(len(rows), 'post')}: {parts}."


def _trust(rows: pd.DataFrame, validation: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    checked = rows[(rows.gold != "") & (rows.prediction != "")]
    if len(checked) < FEWEST:
        return {"checked": len(checked)}
    sure = checked[checked.confidence.notna()]
    right = sure.gold == sure.prediction
    figures = {
        "rows": len(checked),
        "accuracy, % (95% interval)": str(exact_accuracy(checked.gold, checked.prediction)),
        "commonest label, %": f"{100 * checked.gold.value_counts().max() / len(checked):.1f}",
        "macro-F1": macro_f1(list(checked.gold), list(checked.prediction)) / 100,
        "calibration error": ece(sure.confidence, right) if len(sure) else np.nan,
    }
    bins = pd.DataFrame(
        reliability(sure.confidence, right), columns=["mean confidence", "share right", "rows"]
    )
    counts = validation["confusion"].dropna(axis=1).set_index("people").astype(int)
    counts.columns = counts.columns.str.removeprefix("model_")
    return {
        "checked": len(checked),
        "beats": beats_commonest(checked.gold, checked.prediction),
        "figures": pd.DataFrame([figures], index=["against people's labels"]),
        "labels": validation["labels"].set_index("label"),
        "confusion": counts.rename_axis("people (rows), model (columns)"),
        "agreement": validation["agreement"].set_index("coders"),
        "bins": bins.astype({"rows": int}).set_index("mean confidence").rename(index="{:.2f}".format),
    }


def _shares(shares: pd.DataFrame) -> list[pd.DataFrame]:
    """A table for all posts, and one for each way of cutting them."""
    cuts = list(shares.columns[: shares.columns.get_loc("label")])
    tables: dict[str, dict[str, dict[str, Any]]] = {}
    for row in shares.to_dict("records"):
        cut_by = [name for name in cuts if row[name] != ALL]
        table = tables.setdefault(" and ".join(cut_by), {})
        cells = table.setdefault(
            ", ".join(row[name] for name in cut_by) or "all posts", {"posts": row["posts"]}
        )
        text = f"{100 * row['share']:.1f}" if row["posts"] else "none"
        if not np.isnan(row["corrected"]):
            text += f"; corrected {100 * row['corrected']:.1f} ({100 * row['low']:.1f} to {100 * row['high']:.1f})"
        cells[f"{row['label']}, %"] = text
    return [pd.DataFrame.from_dict(table, orient="index").rename_axis(name) for name, table in tables.items()]


def _to_read(rows: pd.DataFrame, sentences: pd.DataFrame, names: list[str]) -> dict[str, Any]:
    """Flagged posts, then the least certain; and of the rest, the most certain."""
    doubtful = rows[(rows.flag != "") | rows.confidence.notna()]
    doubtful = doubtful.assign(fine=doubtful.flag == "").sort_values(["fine", "confidence"], kind="stable")
    lists = {"queue": doubtful.iloc[:QUEUE], "surest": doubtful.iloc[QUEUE:][::-1].iloc[:SUREST]}
    shown = {}
    for key, part in lists.items():
        shown[key] = [_shaded(post, sentences, names[post.Index]) for post in part.itertuples()]
    return shown


def _shaded(post: Any, sentences: pd.DataFrame, name: str) -> dict[str, Any]:
    sentences = sentences[sentences.post == post.Index]
    strongest = sentences.evidence.astype(float).abs().nlargest(SENTENCES).index
    shown = sentences.loc[strongest.sort_values()]
    confidence = "" if np.isnan(post.confidence) else f"confidence {post.confidence:.2f}"
    person = post.gold and f"a person said {post.gold}"
    depths = (0.6 * np.tanh(shown.evidence.astype(float).abs())).round(2)
    return {
        "name": name,
        "verdict": ", ".join(filter(None, [post.prediction, confidence, post.flag, person])),
        "sentences": list(zip(shown.sentence, shown.evidence, depths, strict=True)),
        "more": len(sentences) - len(shown),
    }
