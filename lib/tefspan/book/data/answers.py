"""The six benchmarks of scored answers, and seven other tasks that are recast as answers and rubrics.

The benchmarks' splits and rubrics come from the repository of RUSPAN's first author. The other tasks' rubrics
are model-written.
"""

import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from tefspan.answers.rubrics import read_rubrics
from tefspan.book.data.posts import SAMPLE
from tefspan.book.data.registry import FILES, fetch, public_table
from tefspan.errors import InputError, unknown
from tefspan.files.mappings import read_mapping
from tefspan.ruspan.questions import Answer, Question
from tefspan.storage import digest

Questions = dict[str, Question]
_Loaded = tuple[pd.DataFrame, dict[str, Any]]  # a table of _COLUMNS, and each question's entry
_COLUMNS = ["id", "question_id", "answer", "score", "split"]
_SPLITS = {"train": "train", "val": "dev", "test_ua": "UA", "test_uq": "UQ", "test_ud": "UD"}  # by file
_NAMED_LEVELS = ("beetle", "scientsbank", "istudio", "pt_asag", "alice_lp")
_ALICE = "alice_lp/alice_data_public.zip"
LANGUAGES = {"pt_asag": "pt", "alice_lp": "de"}  # the others are in English


def load_answers(name: str) -> _Loaded:
    """A benchmark as `train` takes it: a table whose `split` is train, dev, UA, UQ or UD, and its rubrics."""
    if name not in ANSWERS:
        raise unknown("set of answers", name, ANSWERS)
    table, questions = ANSWERS[name]()
    return table.reset_index(drop=True), {"questions": questions}


def load_set(name: str, rubrics: str = "own") -> tuple[pd.DataFrame, Questions]:
    """A benchmark or another task. `rubrics` is own, names (of the levels alone), or a rubric file."""
    if name in TASKS:
        table, questions = TASKS[name].load()
    elif name in ANSWERS:
        table, entries = load_answers(name)
        questions = read_rubrics(entries)
    else:
        raise unknown("data set", name, [*ANSWERS, *TASKS])
    if rubrics == "own":
        return table, questions
    if rubrics == "names":
        if name not in _NAMED_LEVELS:
            raise InputError(f"The levels of {name} have no names. Those of {', '.join(_NAMED_LEVELS)} have.")
        for key, question in questions.items():  # a rubric opens with its level's name, and a colon
            names = {level: rubric.partition(":")[0] for level, rubric in question.levels.items()}
            questions[key] = replace(question, levels=names)
        return table, questions
    given = read_rubrics(rubrics)
    for key, question in questions.items():
        other = given[key].levels if key in given else {}
        if missing := [level for level in question.levels if level not in other]:
            raise InputError(f"The rubrics {rubrics!r} lack level {missing[0]} of {name}'s question {key!r}.")
        levels = {level: other[level] for level in question.levels}
        questions[key] = replace(question, levels=levels, solution=given[key].solution or question.solution)
    return table, questions


def as_answers(rows: pd.DataFrame) -> list[Answer]:
    return list(map(Answer, rows.question_id, rows.answer.str.strip(), rows.score))


def rubric_hash(name: str) -> str:
    """Changes with a set's rubrics, and needs no download. ALICE-LP's file has only its pinned address."""
    if name in TASKS:
        return digest([TASKS[name].levels, TASKS[name].tags])
    if name == "sample":
        return digest(_sample()[1])
    if name == "alice_lp":
        return digest(FILES[_ALICE].url)
    return FILES[f"ruspan_authors/{name.removesuffix('_short')}/question_meta.json"].sha256[:24]


def _sample() -> _Loaded:
    table = pd.read_csv(SAMPLE / "answers.csv", dtype=str, keep_default_na=False)
    return table, read_mapping(SAMPLE / "rubrics.yaml", "questions")[0]


def _authors_questions(name: str) -> dict[str, Any]:
    """Of several sample solutions, the first is taken."""
    questions = {}
    for key, entry in json.loads(fetch(f"ruspan_authors/{name}/question_meta.json").read_bytes()).items():
        solution = entry["sample_solution"]
        questions[key] = {
            "question": entry["question"],
            "passage": entry.get("question_context", ""),
            "solution": solution if isinstance(solution, str) else solution[0],
            "language": LANGUAGES.get(name, "en"),
            "levels": dict(sorted(entry["rubrics"].items())),
        }
    return questions


def _authors_set(name: str) -> _Loaded:
    """An answer's id is its split and its row in that file, from 0: iStudio's own ids name respondents."""
    parts = []
    for file, split in _SPLITS.items():
        if (path := f"ruspan_authors/{name}/{file}.csv") in FILES:
            rows = public_table(path)
            parts.append(rows.assign(id=f"{split}-" + rows.index.astype(str), score=rows.level, split=split))
    return pd.concat(parts)[_COLUMNS], _authors_questions(name)


def _asap(prompts: Iterable[int]) -> _Loaded:
    """The competition's answers, with the authors' questions, rubrics and generated solutions."""
    keys = list(map(str, prompts))
    parts = [  # both files of a prompt are official training answers
        public_table(f"asap_sas/train_by_prompt/{key}_GOLD_{part}.csv").assign(EssaySet=key, split="train")
        for key in keys
        for part in ("train", "test")
    ]
    test = public_table("asap_sas/public_leaderboard_rel_2.tsv", sep="\t")
    scores = public_table("asap_sas/public_leaderboard_solution.csv").set_index("id").essay_score
    parts.append(test[test.EssaySet.isin(keys)].assign(Score1=test.Id.map(scores), split="UA"))
    table = pd.concat(parts)[["Id", "EssaySet", "EssayText", "Score1", "split"]].set_axis(_COLUMNS, axis=1)
    table["answer"] = table.answer.str.replace(r"\^[pP]", " ", regex=True)  # a paragraph break
    questions = _authors_questions("asap_sas")
    return table, {key: questions[key] for key in keys}


def _alice_file(name: str) -> Any:
    path = fetch(_ALICE)
    try:
        return json.loads(zipfile.Path(path, f"alice_data_public/{name}.json").read_bytes())
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{path}: this is not ALICE's archive ({error}). Replace it.") from error


def _alice_rubric(level: Mapping[str, str | None]) -> str:
    """`rule: description`, as the authors' own loader writes a level."""
    parts = [(level.get(field) or "").strip() for field in ("rule", "description")]
    return ": ".join(filter(None, parts))


def _alice() -> _Loaded:
    """Its learning performance scores."""
    rows = []
    for file in ("train", "test_ua", "test_uq"):
        for row in _alice_file(file):
            rows.append(row | {"score": str(row["learning_performance"]), "split": _SPLITS[file]})
    questions = {}
    for subject in ("bio", "chemie", "math", "physik"):
        for key, entry in _alice_file(f"question_meta/{subject}").items():
            rubric = entry["learning_performance"]
            questions[key] = {
                "question": entry["prompt"],
                "solution": entry["solution"],
                "language": LANGUAGES["alice_lp"],
                "levels": {level: _alice_rubric(rubric[level]) for level in sorted(rubric, key=float)},
            }
    return pd.DataFrame(rows, columns=_COLUMNS), questions


ANSWERS: dict[str, Callable[[], _Loaded]] = {
    "sample": _sample,
    "beetle": partial(_authors_set, "beetle"),
    "scientsbank": partial(_authors_set, "scientsbank"),
    "asap_sas": partial(_asap, range(1, 11)),
    "asap_sas_short": partial(_asap, [5, 6]),  # the prompts with the shortest answers, both on four levels
    "pt_asag": partial(_authors_set, "pt_asag"),
    "alice_lp": _alice,
    "istudio": partial(_authors_set, "istudio"),
}


@dataclass(frozen=True)
class Task:
    """`read` gives one file's rows, with `answer` and `score`, and any columns that the texts here name."""

    read: Callable[[str], pd.DataFrame]
    files: Mapping[str, str]  # by split
    tags: Mapping[str, str]  # its own names for our fields
    levels: Mapping[str, str]
    question: str = ""

    def load(self) -> tuple[pd.DataFrame, Questions]:
        """Rows whose texts come out the same are answers to one question."""
        rows, questions = [], {}
        keys: dict[tuple[str, ...], str] = {}
        for split, file in self.files.items():
            for i, row in enumerate(self.read(file).to_dict("records")):
                texts = [text.format_map(row) for text in (self.question, *self.levels.values())]
                asked, *rubrics = (" ".join(text.split()) for text in texts)
                key = keys.setdefault((asked, *rubrics), str(len(keys)))
                questions[key] = Question(asked, dict(zip(self.levels, rubrics, strict=True)), tags=self.tags)
                rows.append((f"{split}-{i}", key, row["answer"], row["score"], row.get("split", split)))
        return pd.DataFrame(rows, columns=_COLUMNS), questions


def _piqa(file: str) -> pd.DataFrame:
    rows = public_table(f"piqa/{file}.jsonl")
    return rows.assign(answer=rows.goal, score=fetch(f"piqa/{file}-labels.lst").read_text().split())


def _figqa(file: str) -> pd.DataFrame:
    return public_table(f"figqa/{file}.csv").rename(columns={"startphrase": "answer", "labels": "score"})


def _xstance(file: str) -> pd.DataFrame:
    rows = public_table(f"xstance/{file}.jsonl")
    return rows.assign(answer=rows.comment, score=rows.label.str.lower())


def _semeval2016(file: str) -> pd.DataFrame:
    rows = public_table(f"semeval2016_task6/{file}.csv", encoding="latin-1", lineterminator="\r")
    rows = rows.assign(answer=rows.Tweet.str.replace("#SemST", ""), score=rows.Stance.str.lower())
    unseen = (rows.Target == "Donald Trump").map({True: "UQ", False: "UA"})
    return rows.assign(split=unseen) if file == "test" else rows


def _imdb(file: str) -> pd.DataFrame:
    rows = public_table(f"imdb/{file}_sample.jsonl")
    return rows.assign(answer=rows.text.str.replace("<br />", " "), score=rows.label)


def _ag_news(file: str) -> pd.DataFrame:
    rows = public_table(f"ag_news/{file}.csv", names=["score", "title", "summary"])
    return rows.assign(answer=(rows.title + ". " + rows.summary).str.replace("\\", " "))


def _eic(file: str) -> pd.DataFrame:
    rows = public_table(f"eic/{file}.csv").replace("", "(none)")  # `text_src` is the new sentence
    return rows.assign(old=rows.text_tgt, answer=rows.text_src, score=rows.label)


TASKS = {
    "piqa": Task(
        _piqa, {"train": "train_sample", "UA": "valid"}, {"answer": "goal"}, {"0": "{sol1}", "1": "{sol2}"}
    ),
    "figqa": Task(
        _figqa, {"train": "train_xl", "UA": "dev"}, {"answer": "phrase"}, {"0": "{ending1}", "1": "{ending2}"}
    ),
    "xstance": Task(
        _xstance,
        {"train": "valid", "UA": "test_it"},
        {"answer": "comment"},
        {"against": "The writer answers no", "favor": "The writer answers yes"},
        "{question}",
    ),
    "semeval2016": Task(
        _semeval2016,
        {"train": "train", "UA": "test"},
        {"question": "target", "answer": "tweet"},
        {
            "against": "The writer is against",
            "none": "The writer is neutral",
            "favor": "The writer is in favour",
        },
        "{Target}",
    ),
    "imdb": Task(
        _imdb,
        {"train": "train", "UA": "test"},
        {"answer": "review"},
        {"neg": "The review is negative", "pos": "The review is positive"},
    ),
    "ag_news": Task(
        _ag_news,
        {"train": "train_sample", "UA": "test"},
        {"answer": "news"},
        {"1": "World affairs", "2": "Sport", "3": "Business", "4": "Science and technology"},
    ),
    "eic": Task(
        _eic,
        {"train": "train", "dev": "val", "UA": "test"},
        {"question": "old", "answer": "new"},
        {
            "Grammar": "Mends spelling or grammar",
            "Clarity": "Rewords for clarity",
            "Fact/Evidence": "Changes a fact",
            "Claim": "Changes a claim",
            "Other": "Does something else",
        },
        "{old}",
    ),
}
