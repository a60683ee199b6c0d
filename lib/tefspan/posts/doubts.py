"""Signs that something is wrong: with the model's labels, with the coders, or with the draw of their posts."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from tefspan.errors import counted, listed
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.sheets import is_lopsided
from tefspan.posts.table import Cuts
from tefspan.posts.validation import USELESS, Labelling
from tefspan.statistics import FEWEST

_TO_TELL_A_LEAN = 20  # posts
_USUAL_GAP = 0.1  # in mean confidence: a labelled post is judged by another fit than the rest


def set_picked_aside(labelling: Labelling, cuts: Cuts) -> Labelling:
    """Labels that came with no word on their draw may be the first rows, the review queue or the model's errors.

    Where their posts show that, they stand for no others.
    """
    task = labelling.task
    stated = [draw for draw in task.coders.draws if draw.is_stated]
    unstated = labelling.checked.index
    for draw in stated:
        unstated = unstated.difference(draw.stands_for.index)
    if unstated.empty:
        return labelling
    for kind, values in _kinds(labelling, unstated, cuts).items():
        if is_lopsided(values, unstated):
            warnings.warn(
                f"On {task.name!r}, the labels of {counted(len(unstated), 'post')} are spread over {kind} as no "
                "random draw would be, so they do not correct the shares. Draw posts with `tefspan sample`.",
                stacklevel=2,
            )
            return replace(labelling, task=task.drawn_as(stated), picked=frozenset(unstated))
    return labelling


def _kinds(labelling: Labelling, unstated: pd.Index, cuts: Cuts) -> dict[str, pd.Series]:
    """In these a random draw is like the table, or where only labelled posts have them, like any other draw."""
    kinds = {repr(column): periods for column, periods in cuts.periods.items()}
    kinds["the model's labels"] = labelling.unseen.prediction
    confidence = labelling.unseen.confidence.fillna(0)
    if abs(confidence[unstated].mean() - confidence.mean()) > _USUAL_GAP:
        quartiles = np.ceil(4 * confidence.rank(pct=True))
        kinds["the model's confidence"] = quartiles
    checked = labelling.checked
    kinds["people's labels"] = checked.gold
    kinds["the model's errors"] = checked.gold != checked.prediction
    return kinds


def warn_of_doubts(labelling: Labelling, adds_up: bool) -> None:
    """`adds_up` says that the rule fuses sentences, so that a lean can grow with a post's length."""
    name, found = labelling.task.name, labelling.validation
    doubts = [_lean(labelling, adds_up)]
    if found and found.posts >= FEWEST and found.among_people <= 0:
        doubts.append(
            f"On {name!r}, the coders ({listed(labelling.task.coders.labels)}) agree no more than by chance. "
            "Check that each of those holds one person's labels on this dimension."
        )
    if found and labelling.is_useless:
        doubts.append(
            f"On the labelled posts, {name!r} does {USELESS}: the model is right on "
            f"{found.accuracy.value:.1f}%, and that label on {found.commonest:.1f}%. Its rows are flagged."
        )
    for doubt in filter(None, doubts):
        warnings.warn(doubt, stacklevel=2)


def _lean(labelling: Labelling, adds_up: bool) -> str:
    name, predictions = labelling.task.name, labelling.judged.prediction
    sided = predictions[predictions != NOT_ADDRESSED]
    if len(predictions) and sided.empty:
        return f"Every post came out `{NOT_ADDRESSED}` on {name!r}. Its labels may be worded too narrowly."
    if len(sided) < _TO_TELL_A_LEAN:
        return ""
    shares = sided.value_counts(normalize=True)
    if shares.iloc[0] >= 0.9:
        return (
            f"{shares.iloc[0]:.0%} of the posts came out {shares.index[0]!r} on {name!r}. That may be true of "
            "your posts, or the model may lean to that label: labelling a sample will tell."
        )
    ranks = labelling.task.posts.text[sided.index].map(len).rank()
    for label in sided.unique() if adds_up and np.ptp(ranks) else []:
        if ranks.corr(sided == label) > max(0.3, 2.6 / len(sided) ** 0.5):  # and more than chance would give
            return (
                f"On {name!r}, the longer a post, the likelier it came out {label!r}. "
                "That may be true of your posts, or a lean that adds up: check some long ones."
            )
    return ""
