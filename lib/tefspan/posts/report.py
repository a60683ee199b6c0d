"""What a job says of its result: on the terminal, on a page that begins with what to do next, and for a paper."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.engine.backend import LOG, is_heard
from tefspan.errors import counted, listed
from tefspan.files.table import Table
from tefspan.files.writing import write_page
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.shares import share_table
from tefspan.posts.table import ALL, Cuts
from tefspan.posts.validation import Labelling, Validation
from tefspan.statistics import FEWEST, ece, reliability

Info = Mapping[str, Any]

# The most of each that a report shows.
QUEUE = 50
SUREST = 10
SENTENCES = 60
ENOUGH = 50  # labelled posts, for figures that are worth quoting


def say_findings(info: Info, labellings: Sequence[Labelling], cuts: Cuts) -> None:
    if not is_heard():
        return
    if info["is_pilot"]:
        table = pd.DataFrame(info["pilot"]).replace({"chosen": {True: "yes", False: ""}})
        text = table.to_string(index=False, na_rep="", float_format="{:.2f}".format)
        LOG.info(f"Minutes are for the whole table. Ten labelled posts or more are cross-validated.\n{text}")
        return
    for each in labellings:
        if not (found := each.validation):
            continue
        rows = share_table([each], cuts._replace(groups={}, periods={})).dropna(subset="corrected")
        shares = [f"{r.label} {r.corrected:.1%} ({r.low:.1%} to {r.high:.1%})" for r in rows.itertuples()]
        if shares:
            LOG.info(
                f"On {each.task.name}, the model agrees with people on {found.accuracy.value:.1f}% of "
                f"{found.posts:,} posts, and the commonest label on {found.commonest:.1f}%.\n"
                f"Corrected shares: {listed(shares)}. {_narrowing(rows)}"
            )


def write_report(path: Path, info: Info, table: Table, labellings: Sequence[Labelling], cuts: Cuts) -> None:
    names = [key or f"row {row}" for row, key in table.optional("id").items()]
    sections = []
    for each in labellings:
        shares = share_table([each], cuts)
        judged = each.judged.assign(is_fine=each.judged.flag == "")
        doubtful = judged.sort_values(["is_fine", "confidence"], kind="stable")
        section = {
            "name": each.task.name,
            "multiple": each.task.dimension.multiple,
            "counts": _counts(each.rows, each.task.dimension.multiple),
            "checked": len(each.checked),
            "is_validated": each.is_validated,
            "is_useless": each.is_useless,
            "validation": each.validation,
            "trust": each.validation and _trust(each.validation, each.checked),
            "shares": _shares(shares),
            "narrowing": _narrowing(shares.drop_duplicates("label")),  # the first rows are for all posts
            "contest": _contest(each.info.get("pilot", [])),
            "queue": _shaded(doubtful.iloc[:QUEUE], each.sentences, names),
            "surest": _shaded(doubtful.iloc[QUEUE:].nlargest(SUREST, "confidence"), each.sentences, names),
        }
        sections.append(section)
    title = f"Measurement of {Path(table.name).name}"
    constants = {"fewest": FEWEST, "enough": ENOUGH, "cluster": listed(cuts.clusters)}
    write_page("posts", path, title=title, info=info, dimensions=sections, **constants)


def _counts(rows: pd.DataFrame, multiple: bool) -> str:
    neutral = (rows.prediction == NOT_ADDRESSED).sum()
    reasons = rows.flag[rows.prediction == ""].value_counts()
    parts = [f"{len(rows) - neutral - reasons.sum():,} labelled by the model"]
    if neutral:
        parts.append(f"{neutral:,} {'with none of the labels' if multiple else 'not addressed'}")
    parts += [f"{count:,} not judged ({reason})" for reason, count in reasons.items()]
    return f"{counted(len(rows), 'post')}: {', '.join(parts)}."


def _trust(validation: Validation, checked: pd.DataFrame) -> dict[str, Any]:
    agreement = validation.agreement.rename(columns={"n": "posts"})
    if "label" in agreement:
        agreement["coders"] = agreement.pop("label") + ": " + agreement.coders
    confusion = validation.confusion.set_index("people")
    sure = checked.dropna(subset="confidence")
    right = sure.gold == sure.prediction
    bins = pd.DataFrame(reliability(sure.confidence, right))
    bins.columns = ["mean confidence", "share right", "posts"]
    return {
        "labels": validation.labels.set_index("label").rename(columns={"f1": "F1", "n": "posts"}),
        "confusion": confusion.set_axis(confusion.index, axis=1),
        "agreement": agreement.set_index("coders"),
        "bins": bins.astype({"posts": int}).set_index("mean confidence").rename(index="{:.2f}".format),
        "calibration_error": ece(sure.confidence, right) if len(sure) else np.nan,
    }


def _contest(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["candidate", "macro_f1", "minutes", "chosen"])
    table = table.assign(
        macro_f1=table.macro_f1.astype(float) / 100, chosen=np.where(table.chosen, "yes", "")
    )
    table.columns = ["reading", "macro-F1", "minutes for all posts", "chosen"]
    return table.set_index("reading").dropna(axis=1, how="all")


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


def _narrowing(overall: pd.DataFrame) -> str:
    """What the model added to one dimension's corrected shares, or nothing if there are none."""
    gain = overall.narrowed.mean()
    if np.isnan(gain):
        return ""
    if gain < 0.005:
        return "People's labels alone would give intervals as narrow."
    return f"The model made the intervals {gain:.0%} narrower than people's labels alone would give."


def _shaded(posts: pd.DataFrame, sentences: pd.DataFrame, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each post's strongest sentences, with their evidence and the depth of their colour."""
    shaded = []
    for post in posts.itertuples():
        own = sentences[sentences.post == post.Index]
        shown = own.loc[own.evidence.abs().nlargest(SENTENCES).index].sort_index()
        depths = (0.6 * np.tanh(shown.evidence.abs())).round(2)
        confidence = "" if np.isnan(post.confidence) else f"confidence {post.confidence:.2f}"
        verdict = [post.prediction, confidence, post.flag, post.gold and f"people said {post.gold}"]
        shaded.append(
            {
                "name": names[post.Index],
                "verdict": ", ".join(filter(None, verdict)),
                "sentences": list(zip(shown.sentence, shown.evidence, depths, strict=True)),
                "more": len(own) - len(shown),
            }
        )
    return shaded


def methods_paragraph(info: Info, labellings: Sequence[Labelling], cuts: Cuts) -> str:
    """What was done and how well it worked, for a paper. Empty for a pilot, and where the labels should not be used."""
    if info["is_pilot"] or any(each.is_useless for each in labellings):
        return ""
    readings = {each.info.get("reading") for each in labellings}
    model = f"{info['model']} (revision {info['revision'] or 'unknown'}, precision {info['precision']})"
    is_unused = readings == {"words"} or ("encoder" in info and readings <= {"words", "embeddings"})
    sentences = [
        f"We labelled {counted(info['judged'], 'post')} on {info['date']} with "
        f"{'tefspan' if is_unused else f'the model {model}'}, under our codebook (hash {info['codebook_hash']})."
    ]
    alike: dict[str, list[str]] = {}
    for each in labellings:
        steps = f"{each.info['method']} {_how_checked(each, listed(cuts.clusters))}"
        if not each.task.dimension.multiple and (left_out := (each.judged.prediction == NOT_ADDRESSED).sum()):
            steps += f" Shares are of the posts that address the question; the model found {left_out:,} that do not."
        alike.setdefault(steps, []).append(each.task.name)
    for steps, names in alike.items():
        sentences.append(f"For {', '.join(names)}: {steps}" if len(alike) > 1 else steps)
    versions = ", ".join(f"{name} {version}" for name, version in info["versions"].items())
    return " ".join([*sentences, f"Software: {versions}."])


def _how_checked(labelling: Labelling, cluster: str) -> str:
    task, validation = labelling.task, labelling.validation
    if not (validation and labelling.is_validated):
        return (
            "The labels were not validated against people's on a random sample, "
            "and their shares are not corrected for errors."
        )
    accuracy = validation.accuracy
    matched = "matched their whole set of labels" if task.dimension.multiple else "agreed with them"
    picked = f", besides {len(labelling.picked):,} that were no random draw and are left out of these figures"
    sentences = [
        f"People labelled {validation.posts:,} of the posts{picked if labelling.picked else ''}. "
        f"The model {matched} on {accuracy.value:.1f}% (95% interval {accuracy.low:.1f} to {accuracy.high:.1f}; "
        f"always giving the commonest would agree on {validation.commonest:.1f}%), with a macro-F1 of "
        f"{validation.macro_f1:.2f} and a Krippendorff's alpha of {validation.with_people:.2f}."
    ]
    if not np.isnan(validation.among_people):
        counts = "final label" if task.coders.final else "majority"
        sentences.append(f"The coders' {counts} counted, and their alpha was {validation.among_people:.2f}.")
    withins = sorted({each.within for each in task.coders.draws} - {""})
    weighted = f", each weighted by the inverse of its chance in a draw within {' and '.join(withins)}"
    clustered = f", with 95% intervals clustered by {cluster}"
    sentences.append(
        "Shares were corrected by prediction-powered inference (Angelopoulos et al., 2023), from the model's "
        f"errors on the labelled posts{weighted if withins else ''}{clustered if cluster else ''}."
    )
    return " ".join(sentences)
