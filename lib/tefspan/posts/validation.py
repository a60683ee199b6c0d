"""A dimension's labels and how far to trust them: how well the model agrees with people, and they with each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from tefspan.errors import InputError
from tefspan.files.reading import read_table
from tefspan.files.table import TableSource, means_nothing
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.coders import indicators
from tefspan.posts.label_columns import BETWEEN, as_written
from tefspan.posts.table import Task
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
    `picked` are the labelled posts that were found to be no random draw.
    """

    task: Task
    info: dict[str, Any]
    verdicts: pd.DataFrame
    sentences: pd.DataFrame
    judge_alone: Callable[[Any, Any], pd.DataFrame] | None = None
    picked: frozenset[int] = frozenset()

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
        return self.rows[self.rows.prediction != ""]

    @cached_property
    def unseen(self) -> pd.DataFrame:
        """Each judged post's verdict from a fit that had not seen its text. A labelled post speaks for its copies."""
        judged = self.judged
        posts = self.task.posts.loc[judged.index]
        copies = [posts.text.map(lambda text: tidy(text).casefold()), posts.asked]
        verdicts = judged[["prediction", "confidence"]]
        held_out = verdicts[judged.gold != ""].reindex(judged.index)
        of_a_copy = held_out.groupby(copies, sort=False).transform("first")
        return held_out.combine_first(of_a_copy).combine_first(verdicts)

    @cached_property
    def checked(self) -> pd.DataFrame:
        """The labelled posts. Picked ones count only where the others are too few."""
        labelled = self.judged[self.judged.gold != ""]
        drawn = labelled.drop(list(self.picked))
        return drawn if len(drawn) >= FEWEST else labelled

    @property
    def is_validated(self) -> bool:
        """Whether the checked posts can speak for the table."""
        return len(self.checked) >= FEWEST and self.picked.isdisjoint(self.checked.index)

    @cached_property
    def validation(self) -> Validation | None:
        return _validate(self.checked, self.task) if len(self.checked) else None

    @property
    def is_useless(self) -> bool:
        """Always giving the commonest label would be right as often, and the model agrees little beyond chance.

        Accuracy alone would condemn a model that finds every post of a rare label, and as many others.
        """
        found = self.validation
        if found is None or not self.is_validated or found.with_people >= _FAIR_ALPHA:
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
