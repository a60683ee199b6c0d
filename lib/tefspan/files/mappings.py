"""Read and check the YAML and JSON files that users write: codebooks and rubrics."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError, model_validator
from ruamel.yaml import YAML, ScalarToken
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from tefspan.errors import InputError, Mistakes, unknown
from tefspan.files.reading import decode, read_bytes
from tefspan.files.table import as_cell

_DEEPEST = 50
_MOST_REPEATED = 20_000_000  # characters that aliases may stand for
_VALUE_COST = 100  # characters that each value counts for, beside its own
_HASHTAG = re.compile(r" #[^\r\n]*|[ \t]+#\S[^\r\n]*")
_HINTS = {
    "mapping values": "Put quotes around a text that holds ': '.",
    "'\\t'": "Indent with spaces, not tabs.",
    "cannot start any token": "Put quotes around a text that begins with that character.",
    "expected <block end>": "Check the indentation, and put quotes around a text that begins with a quote or {.",
    "unhashable": "Put quotes around a text that begins with { or [.",
}


def read_mapping(
    source: Mapping[str, Any] | str | Path, top: str, encoding: str | None = None
) -> tuple[dict[str, Any], str]:
    """The entries under the key `top` of a YAML or JSON file or of a mapping, and a name for messages."""
    name = f"the {top}" if isinstance(source, Mapping) else str(source)
    content = source if isinstance(source, Mapping) else _load(Path(source), encoding)
    try:
        return by_name(_known_fields(content, [top]).get(top)), name
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error


def _load(path: Path, encoding: str | None) -> Any:
    data, suffix = read_bytes(path)
    text = decode(data, path, encoding)
    if suffix == ".json":
        text = text.replace("\t", " ")  # JSON may be indented with tabs; YAML may not
    loader = YAML(typ="base", pure=True)  # which keeps `no` and `007` as text
    loader.max_depth = _DEEPEST
    try:
        content = loader.load(text)
    except MarkedYAMLError as error:
        problem = " ".join(str(error.problem).split())
        hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "")
        raise InputError(f"{path}, line {error.problem_mark.line + 1}: {problem}. {hint}".strip()) from error
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(
            f"{path}, line {line}: delete the unseen character U+{error.character:04X}."
        ) from error
    except (ValueError, OverflowError, TypeError) as error:  # from a bad escape, or a list in place of a name
        raise InputError(f"{path}: this is not YAML that tefspan can read ({error}).") from error
    _refuse_runaway_aliases(path, content, len(text))
    if "#" in text:
        _warn_of_hashtags(path, text)
    return content


def _refuse_runaway_aliases(path: Path, content: Any, written: int) -> None:
    room = _MOST_REPEATED + written * _VALUE_COST
    waiting = [content]
    while waiting and room > 0:
        value = waiting.pop()
        room -= len(value or "") * (1 if isinstance(value, str) else _VALUE_COST)
        if isinstance(value, dict | list):
            waiting.extend(value.values() if isinstance(value, dict) else value)
    if room <= 0:
        raise InputError(f"{path}: its aliases repeat more than 200,000 values or 20 million characters.")


def _warn_of_hashtags(path: Path, text: str) -> None:
    """To YAML, `The writer backs #MeToo` ends at `backs`."""
    for token in YAML(typ="base", pure=True).scan(text):
        if (
            isinstance(token, ScalarToken)
            and token.plain
            and (rest := _HASHTAG.match(text, token.end_mark.index))
        ):
            warnings.warn(
                f"{path}, line {token.end_mark.line + 1}: the text is read as {token.value!r}, since "
                f"{rest[0].strip()!r} is a comment. If that belongs to the text, put quotes around it all.",
                stacklevel=2,
            )


def by_name(value: object) -> dict[str, Any]:
    """A mapping with at least one entry, its keys as text."""
    if not isinstance(value, Mapping) or not value:
        raise ValueError("expected one or more lines of the form `name: ...`.")
    if any(isinstance(key, tuple | Mapping) for key in value):
        raise ValueError(f"expected a name. {_HINTS['unhashable']}")
    entries = {as_cell(key).strip(): item for key, item in value.items()}
    if len(entries) < len(value) or "" in entries:
        raise ValueError("a name is empty or stands twice.")
    return entries


def _known_fields(value: object, known: list[str]) -> dict[str, Any]:
    fields = {}
    for spelling, item in by_name(value).items():
        if spelling.lower() not in known:
            raise unknown("field", spelling, known)
        if spelling.lower() in fields:
            warnings.warn(f"`{spelling}` stands twice, in two spellings. The later is used.", stacklevel=2)
        fields[spelling.lower()] = item
    return fields


def one_line(value: object) -> str:
    if isinstance(value, Mapping | list):
        raise ValueError(f"expected text. {_HINTS['unhashable']}")
    return "" if value in ("null", "~") else " ".join(as_cell(value).split())


def _filled(text: str) -> str:
    if not text:
        raise ValueError("the text is empty.")
    return text


OptionalText = Annotated[str, BeforeValidator(one_line)]
Text = Annotated[OptionalText, AfterValidator(_filled)]


class Entry(BaseModel, defer_build=True):
    """Part of a user's file. Its fields may be in any letter case, and a misspelt one is refused."""

    @model_validator(mode="before")
    @classmethod
    def _by_field(cls, value: object) -> dict[str, Any]:
        return _known_fields(value, list(cls.model_fields))


_Kind = TypeVar("_Kind", bound=Entry)


def checked(kind: type[_Kind], entries: Mapping[str, Any], place: str) -> dict[str, _Kind]:
    """Each entry as a `kind`, or one error with every mistake. `place` names the file and what an entry is."""
    result = {}
    mistakes = Mistakes()
    for name, entry in entries.items():
        try:
            result[name] = kind.model_validate(entry)
        except ValidationError as error:
            for each in error.errors():
                cause = "this is missing." if each["type"] == "missing" else each["msg"]
                path = ", ".join([f"{place} {name!r}", *map(str, each["loc"])])
                mistakes.add(f"{path}: {cause.removeprefix('Value error, ')}")
    mistakes.check()
    return result
