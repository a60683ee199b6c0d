"""TEF's parts, as Part I shows them at work."""

from tefspan.book.tef_runs import BASELINES, Run, default_labels_hashes, judge_pairs, read_joined, read_runs
from tefspan.tef.choice import combine, typical
from tefspan.tef.codebook import built_in, language_of, read_codebook
from tefspan.tef.corrections import fit, geometric_mean, held_out, midpoint, remove_lean
from tefspan.tef.fusion import RULES, Array, evidence, fusion_of, information_gain, log_odds, scores_of
from tefspan.tef.judge import Judge, judge_all, judge_reversed, leans
from tefspan.tef.prompts import STYLES, build_prompts, options, parts, prompt_hash
from tefspan.tef.splitting import split, tidy

__all__ = [
    "Array",
    "BASELINES",
    "Judge",
    "RULES",
    "Run",
    "STYLES",
    "build_prompts",
    "built_in",
    "combine",
    "default_labels_hashes",
    "evidence",
    "fit",
    "fusion_of",
    "geometric_mean",
    "held_out",
    "information_gain",
    "judge_all",
    "judge_pairs",
    "judge_reversed",
    "language_of",
    "leans",
    "log_odds",
    "midpoint",
    "options",
    "parts",
    "prompt_hash",
    "read_codebook",
    "read_joined",
    "read_runs",
    "remove_lean",
    "scores_of",
    "split",
    "tidy",
    "typical",
]
