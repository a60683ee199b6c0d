"""The papers' own figures, for setting beside ours. They are the authors', and come from their tables."""

import numpy as np
import pandas as pd

from tefspan.book.records import read_published

TEF_MODEL = "Qwen2.5-7B"  # the nearest in size to our largest, and the one that has ablations and calibration
RUSPAN_MODEL = "Llama-3.2-1B-Instruct"  # the nearest in size to ours
ALIGNMENTS = ["ruspan_concat", "ruspan_diff", "ruspan_condiff", "ruspan_no_align"]
_OUR_RULES = {"without_entropy": "tef_no_entropy", "without_log_odds": "tef_no_log_odds"}
_OTHER_TASKS = {
    "semeval2016_seen": "semeval2016 UA",
    "semeval2016_trump": "semeval2016 UQ",
    "xstance_italian": "xstance",
}


def tef_cells() -> pd.DataFrame:
    """Accuracy and macro-F1 on MIND for each language, model, rule and dimension. Rules have our names."""
    return read_published("tef_mind").replace({"rule": _OUR_RULES})


def tef_scores(measure: str, language: str = "", dimension: str = "") -> pd.Series:
    """Each rule's score with `TEF_MODEL`, as the mean over the languages and dimensions that are not named."""
    cells = tef_cells().query("model == @TEF_MODEL")
    if language:
        cells = cells[cells.lang == language]
    if dimension:
        cells = cells[cells.dimension == dimension]
    return cells.groupby("rule")[measure].mean()


def ruspan_cells(table: str, tests: str = ".*") -> pd.DataFrame:
    """Macro-F1 for each backbone and test, with a column for each method: mono, transfer or other_tasks.

    A test is named as our records name it, such as `beetle UQ`. `tests` is a pattern for the names to keep.
    """
    cells = read_published(f"ruspan_{table}")
    if table == "other_tasks":
        cells["test"] = cells.benchmark.replace(_OTHER_TASKS)
    else:
        cells["test"] = cells.benchmark + " " + cells.split
    cells = cells[cells.test.str.match(tests)]
    return cells.pivot(index=["backbone", "test"], columns="method", values="macro_f1")


def as_one_family(cells: pd.DataFrame) -> pd.DataFrame:
    """The same cells under the names of our runs.

    The four alignments are one model, so their mean is the paper's best figure for the one that we run. Retrieval
    is reindexed RIM, and stands for it in a table that has only retrieval.
    """
    family = cells.filter(ALIGNMENTS).mean(axis=1)
    if "rim_reindexed" not in cells:
        cells = cells.rename(columns={"rubric_retrieval": "rim_reindexed"})
    return cells.drop(columns=ALIGNMENTS, errors="ignore").assign(ruspan_no_align=family)


def alignment_spread(table: str = "mono", tests: str = ".*") -> float:
    """The standard deviation of macro-F1 between the four alignments, pooled over those cells of a table.

    The table of transfer has only one alignment, so the main table stands for it.
    """
    cells = ruspan_cells("mono") if table == "transfer" else ruspan_cells(table, tests)
    variances = cells[ALIGNMENTS].dropna().var(axis=1)
    return float(np.sqrt(variances.mean()))


def noise(table: str = "mono", tests: str = ".*") -> float:
    """The gap in macro-F1 that two runs of one model stay within, 19 times in 20."""
    return 1.96 * np.sqrt(2) * alignment_spread(table, tests)
