"""The tables that a teacher gets: sheets to mark, the scores, the gradebook, the upload and the feedback.

`rows` are those of a `Grading`, and `totals` are what `totals_of` makes of them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from tefspan.answers.exports import CANVAS, LONG, MOODLE, NEW_QUIZZES, as_number, stated_in
from tefspan.answers.levels import are_numbers, scale_of
from tefspan.answers.reading import Sheets
from tefspan.answers.roll import LOG, OUR_COLUMNS, WHY, Roll
from tefspan.answers.students import WHO, repeaters
from tefspan.errors import InputError, counted, listed
from tefspan.files.reading import read_table
from tefspan.files.table import Table, TableSource, as_list, unguarded, with_columns
from tefspan.files.writing import write_table

_NEAREST = 3  # marked answers, in the teacher's feedback
_SHOWN = ["student", "question_id", "answer"]


def _sheet(roll: Roll, rows: pd.DataFrame, **hints: object) -> pd.DataFrame:
    """These answers, question by question, with all that a person needs to mark them."""
    asked = [roll.questions[key] for key in rows.question_id]
    rubrics = ["\n".join(f"{level}: {text}" for level, text in each.levels.items()) for each in asked]
    sheet = rows[_SHOWN].assign(score="", **hints, rubric=rubrics, question=[each.question for each in asked])
    order = {key: place for place, key in enumerate(roll.questions)}
    return sheet.sort_values("question_id", key=lambda ids: ids.map(order), kind="stable", ignore_index=True)


def _write_sheet(roll: Roll, sheet: pd.DataFrame, path: Path) -> None:
    levels = [list(roll.questions[key].levels) for key in sheet.question_id]
    write_table(sheet, path, choices={"score": levels})


def marking_sheet(
    roll: Roll, n: int, seed: int = 0, group: str | None = None, out: str | Path | None = None
) -> pd.DataFrame:
    """A random draw of unmarked answers, in which the questions or the groups take turns."""
    rows = roll.rows.assign(turn=roll.table.groups(group) if group else roll.rows.question_id)
    unmarked = rows[[bool(each.text) and not each.is_marked for each in roll.responses]]
    if unmarked.empty:
        raise InputError("There is nothing to draw: every answer is empty, or has its mark already.")
    shuffled = unmarked.iloc[np.random.default_rng(seed).permutation(len(unmarked))]
    turns = shuffled.groupby("turn").cumcount()
    sheet = _sheet(roll, rows.loc[turns.sort_values(kind="stable").index[:n]])
    if out:
        _write_sheet(roll, sheet, Path(out))
    return sheet


def review_sheet(roll: Roll, rows: pd.DataFrame) -> pd.DataFrame:
    """With the scorer's two likeliest levels and the reason."""

    def ranked(p: dict[str, float], place: int) -> str:
        level = sorted(p, key=p.__getitem__, reverse=True)[place]
        return f"{level} ({p[level]:.0%})"

    first, second = ([ranked(p, place) for p in rows.p] for place in (0, 1))
    return _sheet(roll, rows, likeliest=first, next_likeliest=second, **{WHY: rows.why})


class Reviews:
    """The review sheets under one name: `review.xlsx`, then `review-2.xlsx`.

    One that is `begun` holds marks, and is never written again. `free` takes the answers that none of them has.
    """

    def __init__(self, name: Path) -> None:
        paths = [name]
        while paths[-1].is_file() or len(paths) == 1:
            paths.append(name.with_stem(f"{name.stem}-{len(paths) + 1}"))
        self.begun: dict[Path, Table] = {}
        for path in filter(Path.is_file, paths):
            sheet = read_table(path, ["question_id", "answer", "score"], may_be_empty=True)
            if any(map(str.strip, sheet.required("score"))):
                self.begun[path] = sheet
        self.free = next(path for path in paths if path not in self.begun)

    def with_marks(self, marks: Sheets) -> list[TableSource]:
        given = as_list(marks)
        named = {Path(each).resolve() for each in given if isinstance(each, str | Path)}
        return [*given, *(path for path in self.begun if path.resolve() not in named)]

    def write(self, roll: Roll, flagged: pd.DataFrame) -> list[Path]:
        """Returns the sheets on which these answers stand."""
        needed = review_sheet(roll, flagged)
        holding = []
        for path, sheet in self.begun.items():
            theirs = zip(*(sheet.optional(name).map(unguarded) for name in _SHOWN), strict=True)
            is_there = needed.set_index(_SHOWN).index.isin(list(theirs))
            if is_there.any():
                holding.append(path)
            needed = needed[~is_there]
        if len(needed) or not self.begun:
            _write_sheet(roll, needed, self.free)
            LOG.info(f"Wrote {self.free}: {counted(len(needed), 'row')}.")
            holding.append(self.free)
        return holding


def scores(roll: Roll, rows: pd.DataFrame) -> pd.DataFrame:
    shares = pd.DataFrame(list(rows.p), columns=scale_of(roll.answers, roll.questions), dtype=float)
    last = ["flag", "final_score", "scored_by"]
    worths = {each.worth for each in roll.responses if each.worth.is_stated}
    if roll.export.system != LONG and any(each.scale != 1 or each.has_names for each in worths):
        last.append("out_of")
        rows = rows.assign(out_of=rows.out_of.where([each.worth.is_stated for each in roll.responses]))
    added = pd.concat([rows[["prediction", "confidence"]], shares.add_prefix("p_"), rows[last]], axis=1)
    if any(each.mark is not None for each in roll.others):
        added["other_questions"] = rows.line.map(totals_of(roll, rows, takes_best=False).other_questions)
    return with_columns(roll.table.frame, added)


def check_totals(roll: Roll) -> None:
    """Marks can be added up only if the file says whose each answer is, and has all the questions."""
    if roll.export.is_output and "other_questions" in roll.export.keys:
        raise roll.export.stop(
            "it lacks the questions outside the rubrics. For totals, score the export, and give this with --marks."
        )
    nameless = [each for each in roll.attempts if not (each.name or each.id)]
    if not any(each.name for each in roll.attempts) and len(roll.attempts) == len(roll.responses):
        nameless = roll.attempts  # their ids only number the answers
    if roll.export.system == LONG and nameless and len(roll.by_question) > 1:
        raise InputError(
            f"{roll.table.where(listed(each.row for each in nameless))}: a total needs each answer's student. "
            "Fill her in, or name the column with --column student=HEADER."
        )
    roll.refuse_repeats(
        "To add up her marks, name the column that tells attempts apart with --column attempt=HEADER, or "
        "namesakes with --column student_id=HEADER."
    )


def totals_of(roll: Roll, rows: pd.DataFrame, takes_best: bool) -> pd.DataFrame:
    """By line, the attempt with the whole quiz's `total`. `rows` are those of the attempts that may count."""
    sums = ["total", "other_questions", "out_of", "needs_a_person"]
    parts = [
        (row.line, row.points, np.nan, row.out_of * row.is_asked, row.why != "") for row in rows.itertuples()
    ]
    for cell in roll.others:
        points = as_number(cell.mark)
        parts.append((roll.attempt_at[cell.place].place, points, points, cell.out_of, cell.waits))
    totals = pd.DataFrame(parts, columns=["line", *sums]).groupby("line").sum(min_count=1).round(4)
    attempts = pd.DataFrame(roll.attempts).set_index("place")
    totals = totals.join(attempts).loc[rows.line.unique()]
    if not takes_best:
        return totals
    # Which attempt is the best is open until all of them are marked.
    totals["needs_a_person"] = totals.groupby("student").needs_a_person.transform("sum")
    best_first = totals.sort_values("total", ascending=False, kind="stable")
    return best_first.drop_duplicates("student").sort_index()


def _counted(rows: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.is_asked & rows.line.isin(totals.index)].sort_values("line", kind="stable")


def gradebook(roll: Roll, rows: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """A row for each student: her own columns, each score, `total` and `needs_a_person`."""
    book = _counted(rows, totals).pivot(index="line", columns="question_id", values="final_score")
    book = book.reindex(index=totals.index, columns=list(roll.by_question))
    last = ["total", "needs_a_person"]
    if totals.other_questions.notna().any():
        last.append("other_questions")
    own = _of_students(roll).iloc[totals.index]
    if not (totals.name.any() or totals.id.any()):
        own = with_columns(totals.label.to_frame("student"), own)
    return with_columns(own, pd.concat([book, totals[last]], axis=1).convert_dtypes())


def _of_students(roll: Roll) -> pd.DataFrame:
    """The file's columns that tell of a student, and not of one answer."""
    export = roll.export
    kept = []
    for at in export.left_alone:
        cells = export.column(at)
        distinct = {(each.attempt, cells[each.place]) for each in roll.responses}
        is_constant = len(distinct) == len(roll.attempts)
        if export.keys[at] in WHO or (is_constant and not OUR_COLUMNS.fullmatch(export.keys[at])):
            kept.append(at)
    return export.table.frame.iloc[:, kept]


def check_upload(roll: Roll, attempt: str | None) -> None:
    """The importers need one row for each student, known by her id in Canvas and by her email in Moodle."""
    export = roll.export
    if export.system not in (CANVAS, NEW_QUIZZES, MOODLE):
        raise export.stop(f"--upload needs Canvas's or Moodle's export, and this is {export.system}.")
    key = "email" if export.system == MOODLE else "id"
    if unknown := [each.row for each in roll.attempts if not getattr(each, key)]:
        raise InputError(f"{export.table.where(listed(unknown))}: --upload needs each student's {key}.")
    if unmarked := {each.title: None for each in roll.others if each.mark is None}:
        raise export.stop(
            f"--upload needs the whole quiz's marks, and the file has none for {listed(unmarked)}. Add the "
            "columns such as `Q. 1 /1.00` from Moodle's report of grades."
        )
    if worthless := {each.title: None for each in roll.responses if each.out_of == 0}:
        raise export.stop(
            f"the quiz gives {listed(worthless)} no points, and the rubrics do. Put its points in the header of "
            "its marks, or take it out of the rubrics."
        )
    if not attempt and (names := repeaters(roll.attempts)):
        raise export.stop(
            f"there are several attempts by {listed(names)}. Say which counts, with --attempt last, first or best."
        )


def upload(roll: Roll, totals: pd.DataFrame, title: str) -> pd.DataFrame:
    """What Canvas's or Moodle's gradebook imports. A student who still needs a person has no total."""
    export = roll.export
    total = totals.total.where(totals.needs_a_person == 0)
    students = {"Student": totals.name, "ID": totals.id, "Section": totals.section}
    if export.system == MOODLE:
        students = {"Email address": totals.email}
        # Moodle scales the sum of the marks to the quiz's maximum grade.
        grade = export.find("grade|bewertung")
        most = np.nan if grade is None else stated_in(export.headers[grade])
        scale = most / totals.out_of
        needs_scaling = abs(scale - 1) > 0.01  # nearer than that, it has scaled and rounded each mark
        total *= scale.where(needs_scaling, 1)
    return with_columns(pd.DataFrame(students), total.round(2).to_frame(title).convert_dtypes())


def feedback(roll: Roll, rows: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """For each student's answer, the level that it met. No row holds anything of another student's."""
    rows = _counted(rows, totals)
    asked = [roll.questions[key] for key in rows.question_id]
    between = "Your teacher's mark lies between two levels."
    met = [question.levels.get(level, between) for question, level in zip(asked, rows.level, strict=True)]
    stands = rows.why == ""
    # Beside `out_of`, a level's number would pass for its points.
    is_numbered = [isinstance(score, str) and are_numbers([score]) for score in rows.final_score]
    shown = rows.final_score.mask(is_numbered, rows.points.map("{:g}".format))
    table = rows[_SHOWN].assign(score=shown.where(stands), out_of=rows.out_of)
    table["level_met"] = np.select([~stands, rows.answer == ""], ["Not marked yet.", "No answer."], met)
    table["scored_by"] = rows.scored_by.where(stands)
    table.insert(2, "question", [each.question for each in asked])
    if totals.email.any():
        table.insert(1, "email", rows.line.map(totals.email))
    return table.convert_dtypes()


def nearest(rows: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """For the teacher: beside each score of the scorer's, the answers most like it that she marked herself."""
    from tefspan.learn.features import count_runs, rarity_of, weigh_runs

    rows = rows.rename(columns={"final_score": "score"})
    table = _counted(rows[rows.scored_by == "model"], totals)[[*_SHOWN, "score", "scored_by", "flag"]]
    marked = rows[(rows.scored_by == "person") & (rows.answer != "")]
    found: dict[int, dict[str, object]] = {row: {} for row in table.index}
    for key, hers in marked.drop_duplicates(["question_id", "answer", "points"]).groupby("question_id"):
        own = table.answer[table.question_id == key]
        counts = count_runs([*hers.answer, *own])
        words = weigh_runs(counts, rarity_of(counts[: len(hers)]))
        likenesses = words[len(hers) :] @ words[: len(hers)].T
        for row, likeness in zip(own.index, likenesses, strict=True):
            nearest_first = np.argsort(-likeness.toarray().ravel(), kind="stable")
            for rank, at in enumerate(nearest_first[:_NEAREST], 1):
                found[row][f"nearest_{rank}"] = hers.answer.iat[at]
                found[row][f"your_mark_{rank}"] = hers.score.iat[at]
    return table.join(pd.DataFrame(list(found.values()), table.index)).convert_dtypes()
