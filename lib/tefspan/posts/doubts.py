"""Signs that something is wrong: with the model's labels, with the coders, or with the draw of their posts."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from tefspan.errors import counted, listed
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.sheets import Draw
from tefspan.posts.table import Cuts
from tefspan.posts.validation import USELESS, Labelling
from tefspan.statistics import FEWEST

_SELDOM = 0.001  # of random draws
_TO_TELL_A_LEAN = 20  # posts
_USUAL_GAP = 0.1  # in mean confidence: a labelled post is judged by another fit than the rest


def with_draw_inferred(labelling: Labelling, cuts: Cuts) -> Labelling:
    """Labels that came with no word on their draw are a plain one, unless their posts show otherwise.

    They may be a draw within groups. Or they were picked, as the review queue is, and stand for no others.
    """
    task = labelling.task
    stated = [draw for draw in task.coders.draws if draw.is_stated]
    unstated = labelling.checked.index
    for draw in stated:
        unstated = unstated.difference(draw.stands_for.index)
    if unstated.empty or labelling.picked:
        return labelling

    judged = labelling.judged.index
    uneven = [name for name, groups in cuts.groups.items() if _is_lopsided(groups[judged], unstated)]
    within = uneven[0] if uneven else ""
    spread = f"On {task.name!r}, the labels of {counted(len(unstated), 'post')} are spread over"
    if kind := _picked_by(labelling, unstated, cuts, within):
        warnings.warn(
            f"{spread} {kind} as no random draw would be, so they do not correct the shares. "
            "Draw posts with `tefspan sample`.",
            stacklevel=2,
        )
        return replace(labelling, task=task.drawn_as(stated, {}), picked=frozenset(unstated))
    if not within:
        return labelling
    warnings.warn(
        f"{spread} {within!r} as no plain random draw would be. "
        "The shares take them as drawn at random within its groups.",
        stacklevel=2,
    )
    sheets = listed(draw.name for draw in task.coders.draws if not draw.is_stated)
    inferred = Draw(sheets, pd.Series(np.nan, unstated), within)
    return replace(labelling, task=task.drawn_as([*stated, inferred], cuts.groups))


def _picked_by(labelling: Labelling, drawn: pd.Index, cuts: Cuts, within: str) -> str:
    """Something in which the drawn posts are unlike the others of their groups, if there is any."""
    judged, checked = labelling.unseen, labelling.checked
    strata = cuts.groups[within][judged.index] if within else pd.Series("", judged.index)
    missed = strata.value_counts(normalize=True).drop(strata[drawn].unique())
    if ((1 - missed) ** len(drawn) < _SELDOM).any():  # and a draw within groups leaves out no large one
        return repr(within)

    kinds = {repr(column): periods[judged.index] for column, periods in cuts.periods.items()}
    kinds["the model's labels"] = judged.prediction
    confidence = judged.confidence.fillna(0)
    usual = np.average(confidence, weights=_chances(strata, drawn))
    if abs(confidence[drawn].mean() - usual) > _USUAL_GAP:
        quartiles = np.ceil(4 * confidence.rank(pct=True))
        kinds["the model's confidence"] = quartiles
    # Only labelled posts have these, so here the comparison is with any other draw.
    kinds["people's labels"] = checked.gold
    kinds["the model's errors"] = checked.gold != checked.prediction
    for kind, values in kinds.items():
        if _is_lopsided(values, drawn, _chances(strata[values.index], drawn)):
            return kind
    return ""


def _chances(strata: pd.Series, drawn: pd.Index) -> pd.Series:
    """For each post, the part of its stratum that was drawn."""
    is_drawn = pd.Series(strata.index.isin(drawn), strata.index)
    return is_drawn.groupby(strata).transform("mean")


def _is_lopsided(kinds: pd.Series, drawn: pd.Index, chances: pd.Series | float = 1.0) -> bool:
    """Whether some kind has more or fewer of the drawn posts than these chances could well give it."""
    expected = pd.Series(chances, kinds.index).groupby(kinds).sum()
    parts = expected / expected.sum()
    counts = kinds[drawn].value_counts().reindex(parts.index, fill_value=0)
    as_few = bdtr(counts, len(drawn), parts)
    as_many = bdtr(len(drawn) - counts, len(drawn), 1 - parts)
    return bool(2 * len(parts) * np.minimum(as_few, as_many).min() < _SELDOM)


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
