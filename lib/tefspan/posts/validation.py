"""How well the model agrees with people, and people with each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_fscore_support

from tefspan.errors import InputError
from tefspan.files.reading import read_table
from tefspan.files.table import TableSource, means_nothing
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.coders import BETWEEN
from tefspan.statistics import FEWEST, MOST_PAIRED, Estimate, coder_agreement, exact_accuracy
from tefspan.tef.dimension import Dimension


@dataclass(frozen=True)
class Validation:
    """One dimension's labelled posts against the model's verdicts. Accuracy and `commonest` are percentages."""

    posts: int
    accuracy: Estimate
    commonest: float
    among_people: float  # Krippendorff's alpha, or NaN for one coder
    with_people: float
    tables: dict[str, pd.DataFrame]

    @property
    def macro_f1(self) -> float:
        return float(self.tables["labels"].f1.mean())

    @property
    def is_useless(self) -> bool:
        """Enough posts are labelled to tell, and always giving the commonest label would be right as often."""
        return self.posts >= FEWEST and self.accuracy.value <= self.commonest + 1e-9


def indicators(verdicts: pd.Series, labels: Sequence[str]) -> NDArray[np.float64]:
    """(posts, labels): 1 where a post has the label."""
    kind, kinds = pd.factorize(verdicts)
    rows = [[label in (each, *each.split(BETWEEN)) for label in labels] for each in kinds]
    return np.array(rows, dtype=float).reshape(len(kinds), len(labels))[kind]


def validate(checked: pd.DataFrame, coders: Mapping[str, dict[int, str]], dimension: Dimension) -> Validation:
    """`checked` has the `gold` and `prediction` of the posts that have both, and `coders` each one's labels."""
    labels = list(dimension.labels)
    if NOT_ADDRESSED in {*checked.gold, *checked.prediction} and not dimension.multiple:
        labels.append(NOT_ADDRESSED)
    gold = indicators(checked.gold, labels).astype(int)
    predicted = indicators(checked.prediction, labels).astype(int)
    # With a spare column, since scikit-learn takes a single one for a list of classes.
    padded = (np.pad(each, [(0, 0), (0, 1)]) for each in (gold, predicted))
    found = precision_recall_fscore_support(*padded, labels=range(len(labels)), zero_division=np.nan)
    precision, recall, f1, n = found
    confusion = pd.DataFrame(gold.T @ predicted, labels, labels).add_prefix("model_")
    people = pd.DataFrame(coders, checked.index, dtype=object).rename(columns={"model": "input_model"})
    agreements = _agreements(checked, people, dimension)
    tables = {
        "labels": pd.DataFrame({"label": labels, "precision": precision, "recall": recall, "f1": f1, "n": n}),
        "confusion": confusion.rename_axis("people").reset_index(),
        "agreement": pd.concat(agreements, ignore_index=True),
    }
    return Validation(
        posts=len(checked),
        accuracy=exact_accuracy(checked.gold, checked.prediction),
        commonest=100 * checked.gold.value_counts().max() / len(checked),
        among_people=pd.Series([each.alpha.iloc[0] for each in agreements if people.shape[1] > 1]).mean(),
        with_people=pd.Series([each.alpha.iloc[-1] for each in agreements]).mean(),
        tables=tables,
    )


def _agreements(checked: pd.DataFrame, people: pd.DataFrame, dimension: Dimension) -> list[pd.DataFrame]:
    """Where a post may have several labels, there is a table for each label's presence."""
    everyone = people.assign(model=checked.prediction)
    if people.shape[1] > 1:
        everyone["people's majority"] = checked.gold
    if not dimension.multiple:
        return [_agreement(everyone, list(people))]
    tables = []
    for label in dimension.labels:
        has_label = everyone.map(lambda given, label=label: label in given.split(BETWEEN), na_action="ignore")
        tables.append(_agreement(has_label, list(people)).assign(label=label))
    return tables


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
    labels = pd.DataFrame({name: source.required(name).str.strip().str.casefold() for name in columns})
    is_missing = labels.map(means_nothing) & (labels != "none")  # which is many a codebook's label
    return coder_agreement(labels.mask(is_missing))
