"""A question with its rubric, an answer to it, and the words that frame them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tefspan.errors import InputError

# The tags and the closing instructions, by language. A saved scorer has learnt these exact words.
TAGS: dict[str, dict[str, str]] = {
    "en": {},
    "de": {"passage": "Text", "question": "Frage", "sample solution": "Musterlösung", "answer": "Antwort"},
    "pt": {
        "passage": "texto",
        "question": "pergunta",
        "sample solution": "solução_exemplar",
        "answer": "resposta",
    },
}

INSTRUCTIONS = {
    "en": (
        "Which rubric fits the answer best?",
        "Pick the level that this answer reaches.",
        "Match the answer to one of the rubrics.",
        "Decide which description is true of the answer.",
        "Grade the answer by the levels above.",
        "Find the rubric that the student has met.",
        "Say how far the answer gets on this scale.",
        "Weigh the answer against each level and choose one.",
        "Under which rubric does the answer belong?",
        "Give the answer the level that it earns.",
    ),
    "de": (
        "Welche Stufe passt am besten zur Antwort?",
        "Wähle die Stufe, die diese Antwort erreicht.",
        "Ordne die Antwort einer der Beschreibungen zu.",
        "Entscheide, welche Beschreibung auf die Antwort zutrifft.",
        "Bewerte die Antwort nach den Stufen oben.",
        "Finde das Kriterium, das hier erfüllt ist.",
        "Gib an, wie weit die Antwort auf dieser Skala kommt.",
        "Prüfe die Antwort an jeder Stufe und wähle eine.",
        "Zu welcher Stufe gehört die Antwort?",
        "Gib der Antwort die Stufe, die sie verdient.",
    ),
    "pt": (
        "Qual critério combina melhor com a resposta?",
        "Escolha o nível que esta resposta alcança.",
        "Associe a resposta a um dos critérios.",
        "Decida qual descrição vale para a resposta.",
        "Avalie a resposta pelos níveis acima.",
        "Encontre o critério que o aluno cumpriu.",
        "Diga até onde a resposta chega nesta escala.",
        "Compare a resposta com cada nível e escolha um.",
        "A que nível pertence a resposta?",
        "Dê à resposta o nível que ela merece.",
    ),
}


@dataclass(frozen=True)
class Question:
    """`levels` maps each level to its rubric, lowest first. A level is a key, never a list position."""

    question: str
    levels: dict[str, str]
    solution: str = ""
    passage: str = ""
    language: str = "en"  # of the tags and instructions
    tags: Mapping[str, str] = field(default_factory=dict)  # another task's names for the fields
    points: Mapping[str, float] = field(default_factory=dict)  # of each level, where the rubric says

    def no_room(self, max_length: int) -> InputError:
        return InputError(
            f"The question {self.question[:40]!r} and its rubric leave no room for an answer in {max_length} tokens."
        )


@dataclass(frozen=True)
class Answer:
    """One row of an answers table. `level` is None where nobody has scored it."""

    question_id: str
    text: str
    level: str | None = None
