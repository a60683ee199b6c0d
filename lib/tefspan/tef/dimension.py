"""A dimension: one question about a text, and the labels that may answer it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

_BRACES = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


@dataclass(frozen=True)
class Dimension:
    """`labels` maps a name to its description. `letters`, if any, are what the model answers with.

    `examples` and `exclude` are by label, `neutral` included, and hold only the labels that have any.
    """

    question: str
    labels: dict[str, str]
    neutral: str = ""
    letters: tuple[str, ...] = ()
    instructions: str = ""
    examples: dict[str, tuple[str, ...]] = field(default_factory=dict)
    exclude: dict[str, str] = field(default_factory=dict)
    multiple: bool = False  # whether a post may have any number of the labels
    _is_filled: bool = field(default=False, repr=False, compare=False)  # then its braces are plain text

    def __hash__(self) -> int:
        return hash((self.question, self.instructions, *self.labels.values()))

    @property
    def options(self) -> dict[str, str]:
        """What a model chooses from: the labels, then `neutral` if there is one."""
        return self.labels | ({"neutral": self.neutral} if self.neutral else {})

    @property
    def language(self) -> str:
        """The language of its prompts where none is named, which follows that of its descriptions."""
        return language_of(" ".join(self.labels.values()))

    @property
    def placeholders(self) -> list[str]:
        """Each `{column}` in its texts, once. Doubled braces are no placeholder."""
        if self._is_filled:
            return []
        texts = [
            self.question,
            *self.labels.values(),
            self.neutral,
            self.instructions,
            *self.exclude.values(),
        ]
        for examples in self.examples.values():
            texts.extend(examples)
        names: list[str] = []
        for text in texts:
            names.extend(name for name in _BRACES.findall(text) if name)
        return list(dict.fromkeys(names))

    def reversed(self) -> "Dimension":
        """With its labels listed last to first. A letter of the codebook's own stays with its label."""
        count = len(self.labels)
        letters = self.letters[:count][::-1] + self.letters[count:]
        return replace(self, labels=dict(reversed(self.labels.items())), letters=letters)

    def filled(self, values: Mapping[str, str]) -> "Dimension":
        """With each `{column}` replaced by a post's value, and each doubled brace by a single one."""
        if self._is_filled:
            return self

        def replacement(braces: re.Match[str]) -> str:
            name = braces[1]
            return values[name] if name else braces[0][0]

        def fill(text: str) -> str:
            return _BRACES.sub(replacement, text)

        return replace(
            self,
            question=fill(self.question),
            labels={name: fill(text) for name, text in self.labels.items()},
            neutral=fill(self.neutral),
            instructions=fill(self.instructions),
            examples={name: tuple(map(fill, texts)) for name, texts in self.examples.items()},
            exclude={name: fill(text) for name, text in self.exclude.items()},
            _is_filled=True,
        )


def language_of(text: str) -> str:
    """`zh` where Chinese characters outnumber other words, else `en`. Japanese uses them too, among its kana."""
    characters = re.findall(r"[\u4e00-\u9fff]", text)
    words = re.findall(r"[A-Za-z]+", text)
    kana = re.findall(r"[\u3041-\u3096\u30a1-\u30fa]", text)
    return "zh" if len(characters) > len(words) + 10 * len(kana) else "en"
