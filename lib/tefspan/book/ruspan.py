"""RUSPAN's parts, as Part II shows them at work."""

from tefspan.book.experiments import (
    VAGUE,
    Questions,
    default_scorer_hashes,
    layout_hash,
    load_set,
    paraphrased_rubrics,
    wording_hashes,
)
from tefspan.ruspan.adapters import backward, fit, plan_steps
from tefspan.ruspan.heads import ALIGNMENTS, AlignedHead
from tefspan.ruspan.layouts import Serialised, Serialiser, lay_out, lay_out_rubric_first
from tefspan.ruspan.model import Network
from tefspan.ruspan.roll import read_roll
from tefspan.ruspan.rubrics import Answer, Question, read_answers, read_rubrics, scale_of
from tefspan.ruspan.scorer import UNVALIDATED
from tefspan.ruspan.settings import METHODS, SMALL_BACKBONE, ZERO_SHOT, Settings, listwise, pairwise
from tefspan.ruspan.train import split_off
from tefspan.ruspan.wording import INSTRUCTIONS, TAGS

__all__ = [
    "ALIGNMENTS",
    "AlignedHead",
    "Answer",
    "INSTRUCTIONS",
    "METHODS",
    "Network",
    "Question",
    "Questions",
    "SMALL_BACKBONE",
    "Serialised",
    "Serialiser",
    "Settings",
    "TAGS",
    "UNVALIDATED",
    "VAGUE",
    "ZERO_SHOT",
    "backward",
    "default_scorer_hashes",
    "fit",
    "lay_out",
    "lay_out_rubric_first",
    "layout_hash",
    "listwise",
    "load_set",
    "pairwise",
    "paraphrased_rubrics",
    "plan_steps",
    "read_answers",
    "read_roll",
    "read_rubrics",
    "scale_of",
    "split_off",
    "wording_hashes",
]
