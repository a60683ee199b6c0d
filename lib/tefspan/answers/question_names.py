"""Tell which question of the rubrics a column of a wide table holds."""

import html
import re
from collections.abc import Mapping

from tefspan.answers.rubrics import id_key, id_spellings
from tefspan.files.columns import as_cell, header_key
from tefspan.ruspan.questions import Question

NUMBERED = re.compile(r"(\S+?)[:.)]\s+(.+)", re.DOTALL)  # `4101: Why?` or `q1. Why?`
MOODLE_RESPONSE = re.compile(r"response_(\d+)")


class QuestionNames:
    """Finds the question that a header names: by its id, by its text, or as the user has said."""

    def __init__(self, questions: Mapping[str, Question], own_headers: Mapping[str, str]) -> None:
        self.questions = questions
        self._spellings = id_spellings(questions)
        self._by_text: dict[str, list[str]] = {}
        for key, question in questions.items():
            self._by_text.setdefault(_wording(question.question), []).append(key)
        self._by_own_header = {header_key(header): self.by_id(name) for name, header in own_headers.items()}

    def by_id(self, text: str) -> str | None:
        return text if text in self.questions else self._spellings.get(id_key(text))

    def by_text(self, text: str) -> str | None:
        keys = self._by_text.get(_wording(text), [])
        return keys[0] if len(keys) == 1 else None

    def by_header(self, header: str) -> str | None:
        header = as_cell(header).strip()
        key = self._by_own_header.get(header_key(header)) or self.by_id(header) or self.by_text(header)
        numbered = NUMBERED.fullmatch(header)
        if numbered and not key:
            return self.by_text(numbered[2]) or self.by_id(numbered[1])
        return key

    def heads_answers(self, header: str) -> bool:
        return bool(self.by_header(header) or MOODLE_RESPONSE.fullmatch(header_key(header)))


def _wording(text: str) -> str:
    """A question without what a quiz tool changes: markup, spacing, letter case, quotes and the last stop."""
    plain = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", text))
    return re.sub(r"""[\s"'‘’“”]""", "", plain).casefold().rstrip(".?!:*。？")
