"""The prompt styles, in English and Chinese: three in our layout, and three in the authors'.

Ours ask before the text and open the reply. The authors' ask after it, for a letter, and open nothing.
All the wording is ours.
"""

from collections.abc import Sequence
from string import ascii_uppercase

from tefspan.engine.backend import Prompt
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension

OUR_STYLES = ("original", "verbose", "minimal")
AUTHORS_STYLES = ("authors", "authors_verbose", "authors_minimal")
STYLES = (*OUR_STYLES, *AUTHORS_STYLES)

_WORDS = {
    "en": {
        "role": "You are a careful content analyst.",
        "background": "You have spent years coding public discussion for social research, on many platforms "
        "and about many events, and you keep your own opinions out of the work.",
        "task": "Read the text and decide which position it expresses.",
        "question": "Question: {}",
        "instructions": "Instructions: {}",
        "example": '  Example: "{}"',
        "exclude": "  Does not cover: {}",
        "guidelines": "Guidelines: Go by what the writer holds, not by views that are only quoted or conceded. "
        "Take irony in the sense that is meant. Do not guess from the topic or from who is writing. "
        "Where the text is mixed, choose the position that it stresses most.",
        "word": "Answer with one word: {}.",
        "letter": "Answer with one letter: {}.",
        "or": " or ",
        "text": 'Text: "{}"',
        "word opening": "The text is",
        "letter opening": "Answer:",
        "support": "Say which of the positions below the text supports.",
        "dimension": "Dimension: {}",
    },
    "zh": {
        "role": "你是一名细致的内容分析员。",
        "background": "你多年为社会研究编码各个平台上关于各类事件的公共讨论，工作时不掺入个人看法。",
        "task": "请阅读文本，判断它表达的是哪一种立场。",
        "question": "问题：{}",
        "instructions": "说明：{}",
        "example": "  例子：“{}”",
        "exclude": "  不包括：{}",
        "guidelines": "准则：以作者本人的主张为准，不看仅被引用或让步承认的观点。反语按其本意理解。"
        "不要凭话题或作者身份猜测。文本立场不一时，选它最强调的一种。",
        "word": "只用一个词回答：{}。",
        "letter": "只用一个字母回答：{}。",
        "or": " 或 ",
        "text": "文本：“{}”",
        "word opening": "这段文本是",
        "letter opening": "答案：",
        "support": "请指出文本支持下列哪一种立场。",
        "dimension": "维度：{}",
    },
}


def letters(dimension: Dimension) -> list[str]:
    return list(dimension.letters or ascii_uppercase[: len(dimension.options)])


def parts(
    dimension: Dimension, answers: Sequence[str], style: str, language: str = ""
) -> tuple[str, str, str, str]:
    """The instruction, the request for an answer, the frame around the text, and the reply's opening."""
    words = _WORDS[language or dimension.language]
    are_names = list(answers) == list(dimension.options)
    lines = [words["question"].format(dimension.question)]
    lines += _codebook_lines(dimension, answers, words, bare=are_names)
    if style == "original":
        lines = [f"{words['role']} {words['task']}\n", *lines]
    elif style == "verbose":
        lines = [f"{words['role']} {words['background']} {words['task']}\n", *lines, words["guidelines"]]
    kind = "word" if are_names else "letter"
    request = words[kind].format(words["or"].join(answers))
    return "\n".join(lines), request, words["text"], words[f"{kind} opening"]


def _codebook_lines(
    dimension: Dimension, answers: Sequence[str], words: dict[str, str], bare: bool
) -> list[str]:
    """The instructions, then each option with its examples and what it excludes."""
    lines = []
    if dimension.instructions:
        lines.append(words["instructions"].format(dimension.instructions))
    for answer, (name, description) in zip(answers, dimension.options.items(), strict=True):
        heading = answer if bare else f"{answer} ({name})"
        lines.append(f"{heading}: {description}")
        for example in dimension.examples.get(name, ()):
            lines.append(words["example"].format(example))
        if name in dimension.exclude:
            lines.append(words["exclude"].format(dimension.exclude[name]))
    return lines


def build_prompts(
    dimension: Dimension,
    answers: Sequence[str],
    texts: Sequence[str],
    style: str,
    any_word: bool = False,
    language: str = "",
) -> list[Prompt]:
    """In our styles the text comes last, so that everything before it is read once for all texts.

    With `any_word`, the reply opens as it does for letters, which also suits a verb, a noun, or yes and no.
    """
    language = language or dimension.language
    if style in AUTHORS_STYLES:
        return _authors_prompts(dimension, answers, texts, style, language)
    instruction, request, frame, opening = parts(dimension, answers, style, language)
    if any_word:
        opening = _WORDS[language]["letter opening"]
    return [Prompt(f"{instruction}\n{request}\n\n{frame.format(text)}", opening) for text in texts]


def _authors_prompts(
    dimension: Dimension, answers: Sequence[str], texts: Sequence[str], style: str, language: str
) -> list[Prompt]:
    """Role, task, dimension, positions, the text, and then the request for one letter."""
    words = _WORDS[language]
    introductions = {
        "authors": [words["role"], words["support"]],
        "authors_verbose": [f"{words['role']} {words['background']}", words["guidelines"], words["support"]],
        "authors_minimal": [],
    }
    positions = [words["dimension"].format(dimension.question)]
    positions += _codebook_lines(dimension, answers, words, bare=True)
    before = "\n\n".join([*introductions[style], "\n".join(positions)])
    request = words["letter"].format(words["or"].join(answers))
    after = f"{request}\n{words['letter opening']}"
    return [Prompt(f"{before}\n\n{words['text'].format(text)}\n\n{after}") for text in texts]


def prompt_hash(codebook: dict[str, Dimension], style: str) -> str:
    """Changes when any word that a model is shown changes, other than those of the posts."""
    prompts = []
    for dimension in codebook.values():
        for answers in (list(dimension.options), letters(dimension)):
            prompts.append(build_prompts(dimension, answers, ["..."], style))
    return digest(prompts)
