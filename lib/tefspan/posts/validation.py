"""A dimension's labels and how far to trust them: how well the model agrees with people, and they with each other."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tefspan.errors import InputError, listed
from tefspan.files.reading import read_table
from tefspan.files.table import TableSource, means_nothing
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.coders import indicators
from tefspan.posts.label_columns import BETWEEN, as_written
from tefspan.posts.sheets import is_lopsided
from tefspan.posts.table import Cuts, Task
from tefspan.statistics import (
    FEWEST,
    MOST_PAIRED,
    Estimate,
    coder_agreement,
    exact_accuracy,
    f1_of_indicators,
)
from tefspan.tef.splitting import tidy

CELLS = ["prediction", "confidence", "evidence", "flag"]
TABLES = ("labels", "confusion", "agreement")
USELESS = "no better than the commonest label"
_TO_TELL_A_LEAN = 20  # posts
_FAIR_ALPHA = 0.4


class Validation(NamedTuple):
    """One dimension's labelled posts against the model's verdicts. Accuracy and `commonest` are percentages."""

    posts: int
    accuracy: Estimate
    commonest: float
    macro_f1: float
    among_people: float  # Krippendorff's alpha, or NaN for one coder
    with_people: float
    labels: pd.DataFrame
    confusion: pd.DataFrame
    agreement: pd.DataFrame


@dataclass(frozen=True)
class Labelling:
    """What a rule made of a task. `verdicts` has the `CELLS` and each `p_<label>` of the readable posts.

    `sentences` has each one's `post`, `sentence` and `evidence`. Given the language model and the encoder,
    `judge_alone` adds each one's `prompt` and its own `p_<label>`. It holds neither model, and can be pickled.
    """

    task: Task
    info: dict[str, Any]
    verdicts: pd.DataFrame
    sentences: pd.DataFrame
    judge_alone: Callable[[Any, Any], pd.DataFrame] | None = None

    @cached_property
    def rows(self) -> pd.DataFrame:
        """For every post: the `dimension`, its verdict, and people's `gold` label."""
        posts = self.task.posts
        columns = ["dimension", *CELLS, *(f"p_{label}" for label in self.task.dimension.labels), "gold"]
        rows = self.verdicts.reindex(index=posts.index, columns=columns)
        for name, otherwise in [("prediction", ""), ("evidence", ""), ("flag", posts.flag)]:
            rows[name] = rows[name].astype(object).fillna(otherwise).astype(str)
        return rows.assign(dimension=self.task.name, gold=posts.gold)

    @cached_property
    def judged(self) -> pd.DataFrame:
        """Those with a prediction. `unseen` is that of a fit which had seen the label of no copy of the post."""
        judged = self.rows[self.rows.prediction != ""]
        posts = self.task.posts.loc[judged.index]
        copies = [posts.text.map(lambda text: tidy(text).casefold()), posts.asked]
        held_out = judged.prediction.where(judged.gold != "")
        of_a_copy = held_out.groupby(copies, sort=False).transform("first")
        return judged.assign(unseen=held_out.fillna(of_a_copy).fillna(judged.prediction))

    @cached_property
    def checked(self) -> pd.DataFrame:
        return self.judged[self.judged.gold != ""]

    @cached_property
    def validation(self) -> Validation | None:
        return _validate(self.checked, self.task) if len(self.checked) else None

    @property
    def is_useless(self) -> bool:
        """Always giving the commonest label would be right as often, and the model agrees little beyond chance.

        Accuracy alone would condemn a model that finds every post of a rare label, and as many others.
        """
        found = self.validation
        if found is None or found.posts < FEWEST or found.with_people >= _FAIR_ALPHA:
            return False
        return found.accuracy.value <= found.commonest + 1e-9


def with_flag(flags: pd.Series, where: ArrayLike, flag: str) -> pd.Series:
    return flags.mask(where, (flags + f"; {flag}").str.removeprefix("; "))


def _validate(checked: pd.DataFrame, task: Task) -> Validation:
    labels, multiple = list(task.dimension.labels), task.dimension.multiple
    if NOT_ADDRESSED in {*checked.gold, *checked.prediction} and not multiple:
        labels.append(NOT_ADDRESSED)
    gold = indicators(checked.gold, labels, multiple).astype(int)
    predicted = indicators(checked.prediction, labels, multiple).astype(int)
    right = pd.Series((gold * predicted).sum(axis=0))
    by_label = pd.DataFrame({"label": labels, "precision": right / predicted.sum(axis=0)})
    by_label["recall"] = right / gold.sum(axis=0)
    by_label["f1"] = f1_of_indicators(gold, predicted) / 100
    by_label["n"] = gold.sum(axis=0)
    confusion = pd.DataFrame(gold.T @ predicted, labels, labels).add_prefix("model_")

    people = pd.DataFrame(task.coders.labels, checked.index, dtype=object)
    people = people.rename(columns={"model": "input_model"})
    everyone = people.assign(model=checked.prediction)
    are_several = people.shape[1] > 1
    if task.coders.final:
        everyone["people's final label"] = checked.gold
    elif are_several:
        everyone["people's majority"] = checked.gold
    if multiple:  # there is a table for each label's presence
        agreements = [
            _agreement(_presence(everyone, label), list(people)).assign(label=label) for label in labels
        ]
    else:
        agreements = [_agreement(everyone, list(people))]
    return Validation(
        posts=len(checked),
        accuracy=exact_accuracy(checked.gold, checked.prediction),
        commonest=100 * checked.gold.value_counts().max() / len(checked),
        macro_f1=by_label.f1.mean(),
        among_people=pd.Series([each.alpha.iloc[0] for each in agreements if are_several]).mean(),
        with_people=pd.Series([each.alpha.iloc[-1] for each in agreements]).mean(),
        labels=by_label,
        confusion=confusion.rename_axis("people").reset_index(),
        agreement=pd.concat(agreements, ignore_index=True),
    )


def _presence(everyone: pd.DataFrame, label: str) -> pd.DataFrame:
    return everyone.map(lambda given: label in given.split(BETWEEN), na_action="ignore")


def _agreement(everyone: pd.DataFrame, people: list[str]) -> pd.DataFrame:
    """Among people, then between the model and each of them, then between it and their majority."""
    among = [coder_agreement(everyone[people])] if len(people) > 1 else []
    others = everyone.columns.drop("model")
    if len(people) > MOST_PAIRED:
        others = others[-1:]
    against = [coder_agreement(everyone[["model", coder]]) for coder in others]
    return pd.concat([*among, *against], ignore_index=True)


def agreement(table: TableSource, columns: Sequence[str]) -> pd.DataFrame:
    """Krippendorff's alpha and Cohen's kappa between coders, people or models. Each has a column of labels.

    An empty cell or `NA` is no label, and letter case does not count. There is a row for each pair, after one for all.
    """
    if isinstance(columns, str) or len(set(columns)) < 2:
        raise InputError("Agreement needs two or more columns.")
    source = read_table(table, columns)
    labels = pd.DataFrame({name: source.required(name).map(_as_compared) for name in columns})
    is_missing = labels.map(means_nothing) & (labels != "none")  # which is many a codebook's label
    return coder_agreement(labels.mask(is_missing))


def _as_compared(cell: str) -> str:
    return ";".join(sorted(as_written(label.strip()) for label in cell.casefold().split(";")))


# Signs that something is wrong


def warn_of_doubts(labelling: Labelling, cuts: Cuts, adds_up: bool) -> None:
    """`adds_up` says that the rule fuses sentences, so that a lean can grow with a post's length."""
    name, found = labelling.task.name, labelling.validation
    doubts = [_lean(labelling, adds_up), *_spreads(labelling, cuts)]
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


def _spreads(labelling: Labelling, cuts: Cuts) -> list[str]:
    """Labels that came with no word on their draw may be the first rows, or posts that were picked out."""
    unstated = labelling.checked.index
    for draw in labelling.task.coders.draws:
        if draw.is_stated:
            unstated = unstated.difference(draw.stands_for.index)
    kinds = {"the model's labels": labelling.judged.unseen}
    kinds |= {repr(column): periods for column, periods in cuts.periods.items()}
    return [
        f"The posts labelled on {labelling.task.name!r} are spread over {kind} as no random draw would be, so "
        "their validation and corrected shares may be off. Draw them with `tefspan sample`."
        for kind, values in kinds.items()
        if len(unstated) and is_lopsided(values, unstated)
    ]
