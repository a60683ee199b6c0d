"""The `tefspan` command: flags, and one call for each command."""

import argparse
import logging
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import tefspan
from tefspan.errors import InputError

_COMMANDS = {
    "book": "Execute the notebooks and build the site.",
    "example": "Write example files for both jobs, and print the commands to run on them.",
    "sample": "Draw posts or answers at random, for a person to label or mark.",
    "measure": "Label each post on each dimension of a codebook.",
    "train": "Train a scorer on scored answers.",
    "score": "Score answers with a trained scorer, or from the rubric alone.",
}
_HARDWARE = ("device", "precision", "load_in_4bit")
_READING = ("file", "rubrics", "marks", "column", "encoding", "sheet")


def _whole_number(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number, {least} or more, not {text!r}")
    return int(text)


def _column(text: str) -> tuple[str, str]:
    name, _, header = text.partition("=")
    if not (name.strip() and header.strip()):
        raise argparse.ArgumentTypeError(f"expected NAME=HEADER, such as text=Body, not {text!r}")
    return name, header


_TYPES = {"N": _whole_number, "RATE": float, "FILE": Path, "DIR": Path, "NAME=HEADER": _column}


def _add(parser: argparse.ArgumentParser, usage: str, purpose: str, **settings: Any) -> None:
    """A flag as its usage shows it: `--pilot`, `--limit N`, `--device cpu|cuda`, or `--group COL ...` to repeat."""
    flag, *values = usage.split()
    if not values:
        settings["action"] = "store_true"
    elif "|" in values[0]:
        settings["choices"] = values[0].split("|")
    else:
        settings = {"metavar": values[0], "type": _TYPES.get(values[0], str)} | settings
    if "..." in values:
        settings["action"] = "append"
    parser.add_argument(flag, help=purpose, **settings)


def commands() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The whole parser, and each command's."""
    parser = argparse.ArgumentParser(prog="tefspan", description="Measure text with a language model.")
    parsers = parser.add_subparsers(dest="command", required=True)
    # An abbreviation that works today would break when a later flag made it ambiguous.
    book, example, sample, measure, train, score = (
        parsers.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for name, purpose in _COMMANDS.items()
    )

    _add(book, "--profile quick|cpu|gpu", "the size of the runs", default="quick")
    _add(book, "--only CHAPTER", "execute one chapter, such as tef/fusion")
    _add(book, "--plan", "show the runs by claim, with their cost, and stop")
    _add(book, "--dir DIR", "the book's folder: copied if new, brought up to date if old")
    _add(book, "--claim NAME", "only the runs that one claim needs, such as T1")
    _add(book, "--model NAME", "only the runs of one model, such as Qwen2.5-7B-Instruct")
    _add(book, "--dataset NAME", "only the runs on one data set, such as beetle")
    _add(book, "--card NAME", "the card that the plan is for, such as T4 or L4; default: any measured")
    _add(book, "--load-in-4bit", "quantise the model, where a chapter can")
    _add(book, "--again", "repeat the runs that have their records")

    example.add_argument("dir", type=Path, help="the folder to write them in")

    _add(sample, "--n N", "how many to draw", required=True)
    _add(sample, "--codebook BOOK", "for posts: puts a drop-down of the labels in an xlsx sheet")
    _add(sample, "--rubrics FILE", "for answers: the same, and needed for a quiz tool's export")
    _add(sample, "--group COL", "draw from each group of this column, and more from small ones")
    _add(sample, "--seed N", "for the draw; default: 0", type=partial(_whole_number, least=0))

    _add(measure, "--codebook BOOK", "a YAML file, a table with a row per label, or `mind`", required=True)
    rules = "auto (default), branches, combined, tef, direct, soft_vote, majority_vote, or an ablation"
    _add(measure, "--rule NAME", rules)
    corrections = "descriptions (default), none, orders, threshold, labels or auto"
    _add(measure, "--correction NAME", f"for a sentence rule's lean: {corrections}")
    _add(measure, "--labels FILE ...", "a sheet that people have labelled")
    _add(measure, "--shares FILE", "also write each label's share, with its correction")
    _add(measure, "--validation FILE", "also write FILE_labels, FILE_confusion and FILE_agreement")
    _add(measure, "--time COL", "a column of dates, for shares over time")
    _add(measure, "--cluster COL", "a column, such as the author, whose posts are not independent")
    _add(measure, "--pilot", "judge only the labelled posts, and print each candidate's score and time")
    _add(measure, "--language CODE", "the posts' language, for the models, the prompt and the sentences")
    _add(measure, "--base-url URL", "an OpenAI-compatible server; key in TEFSPAN_API_KEY")

    _add(train, "--method NAME", "auto (default), words, frozen, or one of the book's, such as rim_reindexed")
    _add(train, "--folds N", "of the cross-validation; default: 5")
    _add(train, "--hold-out answers|questions", "what is held out to validate the scorer")
    _add(train, "--epochs N", "passes over the answers, for a method that trains adapters")
    _add(train, "--gradient-checkpointing", "use less memory, and more time")

    _add(score, "--model NAME", "the folder that `train` wrote, or an instruction model", required=True)
    _add(score, "--target-error RATE", "promise that at most this share of the unflagged scores is wrong")
    _add(score, "--review FILE", "a sheet of the flagged answers, to mark; the marks already in it are read")
    _add(score, "--gradebook FILE", "also write a row for each student, with a total")
    _add(score, "--upload FILE", "also write the totals for Canvas or Moodle to import")
    _add(score, "--feedback FILE", "also write what earned each student each mark")
    _add(score, "--attempt last|first|best", "which of a student's attempts counts; default: a line for each")
    _add(score, "--second-score COL", "a second rater's column, for the report")

    for job in (measure, score):
        _add(job, "--group COL ...", "a column to break the report down by")
    for job in (measure, train):
        _add(job, "--model NAME", "a Hugging Face name or a folder")
    for job in (train, score):
        _add(job, "--rubrics FILE", "a YAML file, or a table with a row per level", required=True)
        _add(job, "--marks FILE ...", "a sheet that a person has marked")
    _add(train, "--out DIR", "the folder to save the scorer in", required=True)
    for job in (sample, measure, score):
        _add(job, "--out FILE", "the table to write", required=job is not measure)
    for job in (sample, measure, train, score):
        job.add_argument("file", type=Path, help="a CSV, TSV, xlsx, JSON, JSONL or Parquet table")
        _add(job, "--column NAME=HEADER ...", "your header for a column, such as text=Body")
        _add(job, "--encoding NAME", "the table's, such as cp1252; default: detected")
        _add(job, "--sheet NAME", "the workbook's sheet, where several hold a table")
    for job in (measure, train, score):
        _add(job, "--report FILE", "also write a report, as .html")
        _add(job, "--device cpu|cuda|mps", "default: the fastest present")
        _add(job, "--precision float32|bfloat16|float16|int8", "default: by hardware")
        _add(job, "--load-in-4bit", "quantise the model to save memory")
        _add(job, "--limit N", "use the first N rows only")
    return parser, parsers.choices


def _run(command: str, flags: dict[str, Any]) -> int:
    """The job is imported late, so that a mistake in a flag comes back at once and no job loads the book."""
    if command == "book":
        return import_module("tefspan.book.site").build(**flags)
    if command == "example":
        tefspan.example(**flags)
        return 0
    given = {name: value for name, value in flags.items() if name not in ("file", "column")}
    given["columns"] = dict(flags.get("column", []))
    if command != "sample":
        given["progress"] = sys.stderr.isatty()
    if command == "score":
        hardware = {name: given.pop(name) for name in _HARDWARE if name in given}
        scored = tefspan.Scorer.named(given.pop("model"), **hardware).score(flags["file"], **given)
        if scored.flag.isin(["for a person to score", "shortened"]).any():
            _suggest("score", flags | {"review": flags.get("review", "review.xlsx")})
        return 0
    getattr(tefspan, command)(flags["file"], **given)
    reading = {name: value for name, value in flags.items() if name in _READING}
    if command == "sample" and "rubrics" in flags:
        _suggest("train", reading | {"marks": [flags["out"]], "out": "scorer"})
    elif command == "train":
        _suggest("score", reading | {"model": flags["out"], "out": "scores.csv", "review": "review.xlsx"})
    return 0


def _suggest(command: str, flags: dict[str, Any]) -> None:
    """Print the teacher's next command, ready to run."""
    words = ["tefspan", command, str(flags["file"])]
    for name, given in flags.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(given, bool):
            words += [flag] if given else []
        elif name != "file":
            for value in given if isinstance(given, list) else [given]:
                words += [flag, "=".join(value) if name == "column" else str(value)]
    print(f"Next:\n  {shlex.join(words)}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 2 bad input, 1 anything else."""
    parser, _ = commands()
    parsed = vars(parser.parse_args(arguments))
    if parsed["command"] == "measure" and not (parsed["out"] or parsed["pilot"]):
        parser.error("measure needs --out FILE, unless it is a --pilot")
    given: dict[str, Any] = {name: value for name, value in parsed.items() if value is not None}
    log = logging.getLogger("tefspan")
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            status = _run(given.pop("command"), given)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # its reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        return 1
    except (InputError, OSError) as error:
        print(f"tefspan: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("tefspan: stopped. The job resumes when you run the same command.", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
