"""A class: whose each answer is, the teacher's mark for it, and the sheets on which she marks."""

import logging
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.answers.exports import (
    LONG,
    Export,
    Questions,
    as_number,
    is_prose,
    is_unmarked,
    read_export,
    top_of,
)
from tefspan.answers.rubrics import RubricSource, level_key, level_values, read_rubrics
from tefspan.answers.students import WHO, Register, read_people
from tefspan.errors import InputError, Mistakes, counted, listed
from tefspan.files.reading import read_table
from tefspan.files.table import Table, TableSource, as_list, unguarded, with_columns
from tefspan.files.writing import write_table
from tefspan.ruspan.questions import Answer, Question

Sheets = TableSource | Sequence[TableSource] | None
WHY = "why"  # the column that makes a sheet one of answers under review, which are no random draw
_OUR_COLUMNS = re.compile(r"prediction|confidence|flag|final_score|scored_by|p_.+")
LOG = logging.getLogger("tefspan")


@dataclass(frozen=True)
class Roll:
    """All that a job reads, checked.

    `rows` has one for each answer to a question of the rubrics, and `others` for the quiz's other questions.
    A person's mark is in `points`, out of `out_of`, and also in `level` unless it lies between two.
    `people` has a row for each of the export's, which `place` names.
    """

    export: Export
    questions: dict[str, Question]
    people: pd.DataFrame
    rows: pd.DataFrame
    others: pd.DataFrame

    @cached_property
    def answers(self) -> list[Answer]:
        rows = self.rows
        return [
            Answer(key, text, level or None)
            for key, text, level in zip(rows.question_id, rows.text, rows.level, strict=True)
        ]

    @cached_property
    def table(self) -> Table:
        """The user's own columns, with a row for each answer."""
        table = self.export.table
        frame = table.frame.iloc[self.rows.place]
        if self.export.system != LONG:
            added = self.rows[["question_id", "answer"]].assign(score=self.rows.mark)
            frame = with_columns(frame, added).set_axis(frame.index)
        elif "scored_by" in self.export.keys:  # an output that comes back is scored afresh
            first = self.export.keys.index("prediction") if "prediction" in self.export.keys else 0
            keys = enumerate(self.export.keys)
            frame = frame.iloc[:, [at for at, key in keys if at < first or not _OUR_COLUMNS.fullmatch(key)]]
        return table.with_frame(frame)

    @property
    def students(self) -> list[str]:
        """For each answer, a name that no other student or attempt has."""
        return list(self.people.label.iloc[self.rows.place])

    def student_columns(self) -> pd.DataFrame:
        """The file's columns that tell of a student, and not of one answer."""
        export = self.export
        kept = []
        for at, key in enumerate(export.keys):
            is_same_throughout = export.table.at(at).groupby(self.people.line.to_numpy()).nunique().max() == 1
            is_of_answers = at in export.of_answers or _OUR_COLUMNS.fullmatch(key)
            if key in WHO or (is_same_throughout and not is_of_answers):
                kept.append(at)
        return export.table.frame.iloc[:, kept]

    def levels_in(self, column: str) -> list[str]:
        """Another rater's marks as levels, and "" where there is none."""
        cells = self.rows.assign(mark=list(self.table.required(column)))
        return list(_read_marks(cells, self.questions, self.export.table).level)

    def sheet(self, positions: Sequence[int]) -> pd.DataFrame:
        """These answers, question by question, with all that a person needs to mark them."""
        rows = self.rows.assign(student=self.students, score="").iloc[list(positions)]
        order = {key: place for place, key in enumerate(self.questions)}
        rows = rows.sort_values("question_id", key=lambda ids: ids.map(order), kind="stable")
        asked = [self.questions[key] for key in rows.question_id]
        sheet = rows[["student", "question_id", "text", "score"]].rename(columns={"text": "answer"})
        rubrics = ["\n".join(f"{level}: {text}" for level, text in each.levels.items()) for each in asked]
        return sheet.assign(rubric=rubrics, question=[each.question for each in asked])

    def write_sheet(self, sheet: pd.DataFrame, path: Path) -> None:
        levels = [list(self.questions[key].levels) for key in sheet.question_id]
        write_table(sheet, path, choices={"score": levels})


@dataclass(frozen=True)
class Reviews:
    """The review sheets under one name: `review.xlsx`, then `review-2.xlsx`.

    One that is `begun` holds marks, and is never written again. `free` takes the answers that none of them has.
    """

    begun: dict[Path, Table]
    free: Path | None

    @classmethod
    def at(cls, name: str | Path | None) -> "Reviews":
        if not name:
            return cls({}, None)
        paths = [Path(name)]
        while paths[-1].is_file() or len(paths) == 1:
            paths.append(paths[0].with_stem(f"{paths[0].stem}-{len(paths) + 1}"))
        needs = ["question_id", "answer", "score"]
        sheets = {path: read_table(path, needs, may_be_empty=True) for path in paths if path.is_file()}
        begun = {
            path: sheet for path, sheet in sheets.items() if any(map(str.strip, sheet.required("score")))
        }
        return cls(begun, next(path for path in paths if path not in begun))

    def with_marks(self, marks: Sheets) -> list[TableSource]:
        given = as_list(marks)
        named = {Path(each).resolve() for each in given if isinstance(each, str | Path)}
        return [*given, *(path for path in self.begun if path.resolve() not in named)]

    def write(self, roll: Roll, needed: pd.DataFrame) -> list[Path]:
        """Returns the sheets on which the `needed` answers stand."""
        holding = []
        for path, sheet in self.begun.items():
            theirs = set(
                zip(*(sheet.optional(name).map(unguarded) for name in needed.columns[:3]), strict=True)
            )
            is_there = [key in theirs for key in needed.iloc[:, :3].itertuples(index=False, name=None)]
            holding += [path] * any(is_there)
            needed = needed[~np.array(is_there, bool)]
        if self.free and (len(needed) or not self.begun):
            roll.write_sheet(needed, self.free)
            LOG.info(f"Wrote {self.free}: {counted(len(needed), 'row')}.")
            holding.append(self.free)
        return holding


def read_roll(
    source: TableSource,
    rubrics: RubricSource,
    marks: Sheets = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
) -> Roll:
    """`limit` keeps the first students, as many as it takes to have so many answers."""
    questions = read_rubrics(rubrics)
    roll = _roll_of(read_export(source, questions, columns, encoding, sheet), questions)
    roll = _with_sheets(roll, [_roll_of(read_export(each, questions), questions) for each in as_list(marks)])
    if limit:
        students = roll.people.student.to_numpy()
        sizes = roll.rows.groupby(students[roll.rows.place], sort=False).size()
        is_kept = np.isin(students, sizes.index[sizes.cumsum() - sizes < limit])
        rows = roll.rows[is_kept[roll.rows.place]].reset_index(drop=True)
        roll = replace(roll, rows=rows, others=roll.others[is_kept[roll.others.place]])
    LOG.info(_account(roll))
    return roll


def marking_sheet(
    roll: Roll, n: int, seed: int = 0, group: str | None = None, out: str | Path | None = None
) -> pd.DataFrame:
    """A random draw of unmarked answers, in which the questions or the groups take turns."""
    rows = roll.rows.assign(turn=roll.table.groups(group) if group else roll.rows.question_id)
    unmarked = rows[rows.points.isna() & (rows.text != "")]
    if unmarked.empty:
        raise InputError("There is nothing to draw: every answer is empty, or has its mark already.")
    shuffled = unmarked.iloc[np.random.default_rng(seed).permutation(len(unmarked))]
    turns = shuffled.groupby("turn").cumcount()
    sheet = roll.sheet(turns.sort_values(kind="stable").index[:n]).reset_index(drop=True)
    if out:
        roll.write_sheet(sheet, Path(out))
    return sheet


def _roll_of(export: Export, questions: dict[str, Question]) -> Roll:
    cells = export.cells
    cells = cells.assign(text=[" ".join(answer.split()) for answer in cells.answer.where(cells.is_asked, "")])
    is_ours = cells.question_id != ""
    rows = _with_scales(cells[is_ours].reset_index(drop=True), questions, export.table)
    rows = _read_marks(_without_unread_zeros(rows), questions, export.table)
    rows["is_reviewed"] = WHY in export.keys
    if export.system == LONG and {"prediction", "final_score", "scored_by"} <= set(export.keys):
        rows = _with_edited_finals(rows, questions, export)
    people = read_people(export, rows)
    return Roll(export, questions, people, rows, _other_marks(cells[~is_ours & cells.is_asked]))


def _with_scales(rows: pd.DataFrame, questions: Questions, table: Table) -> pd.DataFrame:
    """`scale` turns a level's value into points, for marked and unmarked answers alike."""
    stated = rows.out_of.where(rows.out_of > 0)
    by_question = stated.groupby(rows.question_id)
    is_unclear = stated.isna() & rows.is_asked & (by_question.transform("nunique") > 1)
    if is_unclear.any():
        row = rows[is_unclear].iloc[0]
        raise InputError(
            f"{table.where(table.rows[row.place])}: the marks of {row.question_id!r} are out of several numbers, "
            "and this row has none. Use one."
        )
    stated = stated.fillna(by_question.transform("max"))
    top = rows.question_id.map({key: top_of(each) for key, each in questions.items()})
    scale = (stated / top.where(top > 0)).fillna(1)
    return rows.assign(out_of=top * scale, scale=scale, has_points=stated.notna())


def _without_unread_zeros(rows: pd.DataFrame) -> pd.DataFrame:
    """Canvas and Google Forms give 0 to an answer that nobody has read.

    Where some answer to a question has no mark at all, the file tells the two apart. Where none has points,
    nobody has begun. Otherwise each 0 `may_be_unread`, and a person must decide.
    """
    marks = rows.mark.fillna("")
    numbers = marks.map(as_number)
    is_written = rows.text != ""
    tells_apart = (is_written & numbers.isna()).groupby(rows.question_id).transform("any")
    is_begun = (numbers > 0).groupby(rows.question_id).transform("any")
    is_filler = rows.fills_zero & (numbers == 0) & ~(tells_apart & is_written)
    return rows.assign(mark=marks.mask(is_filler, ""), may_be_unread=is_filler & is_written & is_begun)


def _read_marks(rows: pd.DataFrame, questions: Questions, table: Table) -> pd.DataFrame:
    found: dict[tuple[Any, ...], tuple[str, float]] = {}
    marks = []
    mistakes = Mistakes()
    for place, *given in zip(
        rows.place, rows.mark, rows.question_id, rows.scale, rows.has_points, strict=True
    ):
        cell, key, scale, has_points = given
        try:
            if tuple(given) not in found:
                found[tuple(given)] = _read_mark(unguarded(cell).strip(), questions[key], scale, has_points)
            marks.append(found[tuple(given)])
        except InputError as error:
            mistakes.add(f"{table.where(table.rows[place])}: for {key!r}, {error}")
    mistakes.check()
    return rows.assign(level=[level for level, _ in marks], points=[points for _, points in marks])


def _read_mark(cell: str, question: Question, scale: float, has_points: bool) -> tuple[str, float]:
    """Its level, and its points. A mark between two levels has only points."""
    points_of = dict(zip(question.levels, np.multiply(level_values(question), scale), strict=True))
    points = as_number(cell)
    is_points = has_points and not np.isnan(points)
    for level in points_of:
        if not is_points and level.casefold() == level_key(cell).casefold():
            return level, points_of[level]
    if is_unmarked(cell):
        return "", np.nan
    are_numbers = not np.isnan([as_number(level) for level in points_of]).any()
    lowest, *_, highest = points_of.values()
    if not ((has_points or are_numbers) and min(0, lowest) <= points <= highest + 0.005):
        raise InputError(
            f"the score {cell!r} is neither a level ({listed(points_of)}) nor a mark out of {highest:g}. If marks "
            "are out of another number, put it after their header, as in `score /10`."
        )
    nearest = min(points_of, key=lambda level: abs(points_of[level] - points))
    return nearest if abs(points_of[nearest] - points) < 0.0051 else "", points  # exports round to two places


def _with_edited_finals(rows: pd.DataFrame, questions: Questions, export: Export) -> pd.DataFrame:
    """In an output that comes back, a `final_score` that is not the scorer's is a person's mark."""
    table = export.table
    cells = {key: list(table.at(at)) for at, key in enumerate(export.keys) if _OUR_COLUMNS.fullmatch(key)}
    final = _read_marks(rows.assign(mark=cells["final_score"]), questions, table)
    by = pd.Series(cells["scored_by"])
    was_given = [
        _points(questions[key], level if who == "model" else None) * scale * (who != "export")
        for key, level, who, scale in zip(rows.question_id, cells["prediction"], by, rows.scale, strict=True)
    ]
    is_hers = final.points.notna() & ((by == "person") | (abs(final.points - was_given) > 0.0051))
    if (clash := is_hers & (abs(final.points - rows.points) > 0.0051)).any():
        raise InputError(
            f"{table.where(table.rows[clash.idxmax()])}: `score` and `final_score` differ. Keep one."
        )
    rows = rows.assign(is_asked=by != "", may_be_unread=(by == "export") & rows.points.isna() & ~is_hers)
    is_new = is_hers & rows.points.isna()
    level, points = rows.level.mask(is_new, final.level), rows.points.mask(is_new, final.points)
    return rows.assign(level=level, points=points, is_reviewed=is_new)


def _points(question: Question, level: str | None) -> float:
    values = dict(zip(question.levels, level_values(question), strict=True))
    return values.get(level_key(level or ""), min(values.values()))


def _other_marks(cells: pd.DataFrame) -> pd.DataFrame:
    """Questions outside the rubrics count as the file has them. One that nobody has marked `waits`."""
    points = cells.mark.fillna("").map(as_number).astype(float)
    is_unread = pd.Series(False, cells.index)
    for _, own in cells[cells.fills_zero.astype(bool)].groupby("title"):
        is_unread[own.index] = not (points[own.index] > 0).any() and is_prose(own.text)
    waits = cells.mark.notna() & (cells.text != "") & (points.isna() | is_unread) & (cells.out_of != 0)
    return cells.assign(points=points, waits=waits)


def _with_sheets(roll: Roll, sheets: list[Roll]) -> Roll:
    """A mark on a sheet goes to its student's answer or to nobody, and takes the place of one in the table."""
    if not sheets:
        return roll
    register = Register(roll.people, roll.rows, roll.export.table)
    given: dict[int, tuple[str, float, bool, str]] = {}
    mistakes = Mistakes()
    for sheet in sheets:
        table = sheet.export.table
        table.required("score")
        people = list(sheet.people.itertuples())
        strays = []
        for mark in sheet.rows[sheet.rows.points.notna()].itertuples():
            person = people[mark.place]
            where = table.where(person.row)
            value = mark.points / mark.scale
            with mistakes.collect():
                positions = register.find(person, mark.question_id, mark.text, where)
                strays += [] if positions else [person.row]
                for at in positions:
                    _, earlier, _, there = given.setdefault(at, (mark.level, value, mark.is_reviewed, where))
                    if abs(earlier - value) > 0.01:
                        raise InputError(f"{where}: this answer has another mark in {there}. Keep one.")
        if strays:
            cause = f"{roll.export.table.name} has no such student"
            warnings.warn(f"{table.where(listed(strays))}: left out, since {cause}.", stacklevel=3)
    mistakes.check()
    marks = pd.DataFrame(given.values(), list(given), ["level", "value", "is_reviewed", "where"])
    rows = roll.rows.copy()
    rows.update(marks.assign(points=marks.value * rows.scale, may_be_unread=False))
    return replace(roll, rows=rows)


def _account(roll: Roll) -> str:
    rows = roll.rows
    export, others = roll.export, roll.others
    out_of = rows.groupby("question_id", sort=False).out_of.max()
    people = roll.people.iloc[rows.place.unique()]
    counts = [
        counted(people.student.nunique(), "student"),
        counted(len(out_of), "question"),
        counted((rows.text != "").sum(), "answer"),
        counted(rows.points.notna().sum(), "mark"),
    ]
    lines = [
        f"Read {export.table.name} as {export.system}: {', '.join(counts)}.",
        f"Marks are out of: {listed(f'{key} {most:g}' for key, most in out_of.items())}.",
    ]
    notes = {
        "Students with several attempts": people.name[
            people.groupby("student").line.transform("nunique") > 1
        ],
        "Not attempted": people.label[~rows.is_asked.groupby(rows.place).any()[people.index]],
        "In the totals as the file marks them": others.title[others.mark.notna()],
        "Not in the totals, since the file has no marks for them": others.title[others.mark.isna()],
        "In the rubrics, but not in the file": [key for key in roll.questions if key not in out_of],
        "Columns left alone": [
            name for at, name in enumerate(export.table.headers) if at not in export.of_answers
        ],
    }
    lines += [f"{note}: {listed(dict.fromkeys(names))}." for note, names in notes.items() if len(names)]
    if zeros := rows.may_be_unread.sum():
        lines.append(
            f"{counted(zeros, 'zero')} may stand for answers that nobody has read, so they go to you. To settle "
            "that, empty the marks of the unread answers in the file."
        )
    return "\n  ".join(lines)
