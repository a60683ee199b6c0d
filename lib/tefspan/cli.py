"""The `tefspan` command: argument parsing only."""

import argparse
import logging
import re
import shlex
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import tefspan
from tefspan.errors import InputError

_HARDWARE = ("device", "precision", "load_in_4bit")
_READING = ("file", "rubrics", "marks", "column", "encoding", "sheet")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number, 1 or more, not {text!r}")
    return int(text)


def _rate(text: str) -> float:
    if not re.fullmatch(r"0?\.\d+", text) or not float(text):
        raise argparse.ArgumentTypeError(f"expected a share between 0 and 1, such as 0.1, not {text!r}")
    return float(text)


def _column(text: str) -> tuple[str, str]:
    name, _, header = text.partition("=")
    if not (name.strip() and header.strip()):
        raise argparse.ArgumentTypeError(f"expected NAME=HEADER, such as text=Body, not {text!r}")
    return name, header


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _add_measure_flags(measure: argparse.ArgumentParser) -> None:
    add = measure.add_argument
    add("--codebook", required=True, help="a YAML file, a table with a row per label, or `mind`")
    add(
        "--rule",
        help="auto (default), branches, combined, tef, direct, soft_vote, majority_vote, or an ablation",
    )
    add(
        "--correction",
        help="for the model's lean: auto (default), none, descriptions, orders, threshold or labels",
    )
    add("--labels", action="append", type=Path, metavar="FILE", help="a sheet that people have labelled")
    add("--shares", type=Path, metavar="FILE", help="also write each label's share, with its correction")
    add(
        "--validation",
        type=Path,
        metavar="FILE",
        help="also write FILE_labels, FILE_confusion and FILE_agreement",
    )
    add("--time", metavar="COL", help="a column of dates, for shares over time")
    add("--cluster", metavar="COL", help="a column, such as the author, whose posts are not independent")
    add(
        "--pilot",
        action="store_true",
        default=None,
        help="judge only the labelled posts, and print each candidate's score and time",
    )
    add("--language", metavar="CODE", help="the posts' language, for cutting sentences; default: en")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server; key in TEFSPAN_API_KEY")


def _add_train_flags(train: argparse.ArgumentParser) -> None:
    add = train.add_argument
    add("--method", help="auto (default), words, frozen, or one of the book's, such as rim_reindexed")
    add("--folds", type=_count, metavar="N", help="of the cross-validation; default: 5")
    add("--hold-out", choices=["answers", "questions"], help="what is held out to validate the scorer")
    add("--epochs", type=_count, help="passes over the answers, for a method that trains adapters")
    add("--gradient-checkpointing", action="store_true", help="use less memory, and more time")


def _add_score_flags(score: argparse.ArgumentParser) -> None:
    add = score.add_argument
    add(
        "--model",
        required=True,
        metavar="DIR|NAME",
        help="what `tefspan train` wrote, or an instruction model",
    )
    add(
        "--target-error",
        type=_rate,
        metavar="RATE",
        help="promise that at most this share of the unflagged scores is wrong",
    )
    add(
        "--review",
        type=Path,
        metavar="FILE",
        help="a sheet of the flagged answers, to mark; the marks already in it are read",
    )
    add("--gradebook", type=Path, metavar="FILE", help="also write a row for each student, with a total")
    add("--upload", type=Path, metavar="FILE", help="also write the totals for Canvas or Moodle to import")
    add("--feedback", type=Path, metavar="FILE", help="also write what earned each student each mark")
    add(
        "--attempt",
        choices=["last", "first", "best"],
        help="the one that counts, of a student's several; default: a line for each",
    )
    add("--second-score", metavar="COL", help="a second rater's column, for the report")


def commands() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The whole parser, and each command's."""
    parser = argparse.ArgumentParser(prog="tefspan", description="Measure text with a language model.")
    parsers = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        # An abbreviation that works today would break when a later flag made it ambiguous.
        return parsers.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    book = command("book", "Execute the notebooks and build the site.")
    book.add_argument(
        "--profile", choices=["quick", "cpu", "gpu"], default="quick", help="the size of the runs"
    )
    book.add_argument("--only", metavar="CHAPTER", help="execute one chapter, such as tef/fusion")
    book.add_argument("--plan", action="store_true", help="show the runs by claim, with their cost, and stop")
    book.add_argument("--dir", type=Path, help="the book's folder: copied if new, brought up to date if old")
    book.add_argument("--claim", help="only the runs that one claim needs, such as T1")
    book.add_argument("--model", help="only the runs of one model, such as Qwen2.5-7B-Instruct")
    book.add_argument("--dataset", help="only the runs on one data set, such as beetle")
    book.add_argument("--card", help="the card that the plan is for, such as T4 (default), L4 or A100")
    book.add_argument("--load-in-4bit", action="store_true", help="quantise the model, where a chapter can")
    book.add_argument("--again", action="store_true", help="repeat the runs that have their records")

    example = command("example", "Write example files for both jobs, and print the commands to run on them.")
    example.add_argument("dir", type=Path, help="the folder to write them in")

    sample = command("sample", "Draw posts or answers at random, for a person to label or mark.")
    sample.add_argument("--n", required=True, type=_count, help="how many to draw")
    sample.add_argument("--codebook", help="for posts: puts a drop-down of the labels in an xlsx sheet")
    sample.add_argument("--rubrics", help="for answers: the same, and needed for a quiz tool's export")
    sample.add_argument(
        "--group", metavar="COL", help="draw from each group of this column, and more from small ones"
    )
    sample.add_argument("--seed", type=_seed, metavar="N", help="for the draw; default: 0")

    measure = command("measure", "Label each post on each dimension of a codebook.")
    _add_measure_flags(measure)
    train = command("train", "Train a scorer on scored answers.")
    _add_train_flags(train)
    score = command("score", "Score answers with a trained scorer, or from the rubric alone.")
    _add_score_flags(score)

    for job in (measure, score):
        job.add_argument(
            "--group", action="append", metavar="COL", help="a column to break the report down by"
        )
    for job in (measure, train):
        job.add_argument("--model", help="a Hugging Face name or a folder")
    for job in (train, score):
        job.add_argument("--rubrics", required=True, help="a YAML file, or a table with a row per level")
        job.add_argument(
            "--marks", action="append", type=Path, metavar="FILE", help="a sheet that a person has marked"
        )
    for job in (sample, measure, train, score):
        written = "the folder to save the scorer in" if job is train else "the table to write"
        job.add_argument("file", type=Path, help="a CSV, TSV, xlsx, JSON, JSONL or Parquet table")
        job.add_argument("--out", required=job is not measure, type=Path, help=written)
        job.add_argument(
            "--column",
            action="append",
            type=_column,
            metavar="NAME=HEADER",
            help="your header for a column, such as text=Body",
        )
        job.add_argument("--encoding", metavar="NAME", help="the table's, such as cp1252; default: detected")
        job.add_argument("--sheet", metavar="NAME", help="the workbook's sheet, where several hold a table")
    for job in (measure, train, score):
        job.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report")
        job.add_argument("--device", choices=["cpu", "cuda", "mps"], help="default: the fastest present")
        job.add_argument(
            "--precision", choices=["float32", "bfloat16", "float16", "int8"], help="default: by hardware"
        )
        job.add_argument("--load-in-4bit", action="store_true", help="quantise the model to save memory")
        job.add_argument("--limit", type=_count, metavar="N", help="use the first N rows only")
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
            return _run(given.pop("command"), given)
    except (InputError, OSError) as error:
        print(f"tefspan: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("tefspan: stopped. The job resumes when you run the same command.", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
