"""Read and check codebooks and rubrics: entries by name, from YAML or JSON, or from a table."""

import json
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from tefspan.errors import InputError, Mistakes, unknown
from tefspan.files.reading import decode, read_bytes, read_table
from tefspan.files.table import Table, TableSource, as_cell, header_key

Entries: TypeAlias = dict[str, Any]  # by name, as they are written
_Source: TypeAlias = Mapping[str, Any] | TableSource
_Kind = TypeVar("_Kind", bound="Entry")

_DEEPEST = 50
_MOST_REPEATED = 20_000_000  # characters that aliases may stand for
_VALUE_COST = 100  # characters that each value counts for, beside its own
_HASHTAG = re.compile(r" #.*|[ \t]+#\S.*")
_ESCAPED_PAIR = re.compile(r"\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}", re.IGNORECASE)
_CAUSES = {"missing": "this is missing.", "string_too_short": "the text is empty."}
_ADVICE = "Indent evenly with spaces, and put quotes around a text that holds ': ' or begins with a sign."


def read_entries(
    source: _Source, top: str, kind: type[_Kind], needs: Sequence[str], from_table: Callable[[Table], Entries]
) -> dict[str, _Kind]:
    """Each entry under the key `top`, as a `kind`, or one error with every mistake.

    A table has the columns `needs`, and is known by the last. `from_table` gives it the shape of the YAML file.
    """
    if isinstance(source, Mapping) or (isinstance(source, str | Path) and _is_yaml(Path(source), top)):
        entries, file_name = read_mapping(source, top)
    else:
        table = read_table(source, heads=lambda cell: header_key(cell) == needs[-1])
        for name in needs:
            table.required(name)
        entries, file_name = from_table(table), table.name
    checked = {}
    mistakes = Mistakes()
    for name, entry in entries.items():
        try:
            checked[name] = kind.model_validate(entry)
        except ValidationError as error:
            for each in error.errors():
                cause = _CAUSES.get(each["type"], each["msg"]).removeprefix("Value error, ")
                place = ", ".join([file_name, f"{top.removesuffix('s')} {name!r}", *map(str, each["loc"])])
                mistakes.add(f"{place}: {cause}")
    mistakes.check()
    return checked


def _is_yaml(path: Path, top: str) -> bool:
    """JSON is YAML too. A `.txt` file may be either that or a table."""
    data, suffix = read_bytes(path)
    opens_with_top = re.search(rf'(?im)^[^\w\n]*{top}"?:'.encode(), data.replace(b"\0", b""))
    return suffix in (".yaml", ".yml", ".json") or (suffix not in (".csv", ".tsv") and bool(opens_with_top))


def read_mapping(source: Mapping[str, Any] | str | Path, top: str) -> tuple[Entries, str]:
    """The entries under the key `top` of a YAML or JSON file or of a mapping, and a name for messages."""
    name = f"the {top}" if isinstance(source, Mapping) else str(source)
    content = source if isinstance(source, Mapping) else _load(Path(source))
    try:
        return by_name(_known_fields(content, [top])[top]), name
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error


class _Loader(yaml.CBaseLoader):
    """Keeps `no` and `007` as text. Left to itself, it would take the later of two equal names in silence."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal("expected a name. Put quotes around a text that begins with { or [", key)
            if key.value in names:
                raise _refusal(f"{key.value!r} stands twice", key)
            names.add(key.value)
        return super().construct_mapping(node, deep)


def _refusal(problem: str, culprit: Any) -> yaml.MarkedYAMLError:
    return yaml.constructor.ConstructorError(problem=problem, problem_mark=culprit.start_mark)


def _load(path: Path) -> Any:
    text = decode(read_bytes(path)[0], path)
    text = _ESCAPED_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)  # an emoji, as JSON writes it
    try:
        _look_over(path, text)
        return yaml.load(text, _Loader)
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        cause = f"delete the unseen character U+{error.character:04X}."
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "" if isinstance(error, yaml.constructor.ConstructorError) else _ADVICE
        cause = f"{error.problem}. {advice}".strip()
    raise InputError(f"{path}, line {line}: {cause}")


def _look_over(path: Path, text: str) -> None:
    """Bound the nesting and the aliases before anything is built, and show where a `#` cuts a text short."""
    lines = text.splitlines()
    size = 0  # so far, with every alias written out
    sizes: dict[str | None, int] = {}  # by anchor
    opened = []  # the anchor of each list or mapping around this place, and the size at its start
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += _VALUE_COST
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent) and event.end_mark:
            sizes[event.anchor] = _VALUE_COST + len(event.value)
            size += sizes[event.anchor]
            end = event.end_mark
            if event.value and not event.style and (rest := _HASHTAG.match(lines[end.line], end.column)):
                warnings.warn(
                    f"{path}, line {end.line + 1}: the text is read as {event.value!r}, since "
                    f"{rest[0].strip()!r} is a comment. If that belongs to the text, put quotes around it all.",
                    stacklevel=2,
                )
        if len(opened) > _DEEPEST:
            raise _refusal(f"nested more than {_DEEPEST} deep, which is the limit", event)
        if size > _MOST_REPEATED + len(text) * _VALUE_COST:
            raise _refusal("its aliases repeat more than 200,000 values or 20 million characters", event)


def table_entries(
    table: Table,
    key: str,
    part: str,
    own: Sequence[str],
    shared: Sequence[str],
    spelling: Callable[[str], str],
    name: str = "",
) -> Entries:
    """The entries of a table with a row for each `part` of one, such as each level of a question.

    The column `key` names the entry. An empty cell there, as in merged cells, continues the entry above, or
    else `name`. An entry has its `shared` cells, and under `parts` the `own` cells of each, by its `spelling`.
    The first of those may not be empty.
    """
    columns = {column: table.optional(column).tolist() for column in (key, part, *own, *shared)}
    entries: dict[str, Any] = {}
    names: dict[str, str] = {}  # as each was first spelt
    mistakes = Mistakes()
    for at, row in enumerate(table.rows):
        cells = {column: " ".join(values[at].split()) for column, values in columns.items()}
        name = cells[key] = cells[key] or name
        entry = entries.setdefault(names.setdefault(name.casefold(), name), {"parts": {}})
        for column in filter(cells.get, shared):
            if entry.setdefault(column, cells[column]).casefold() != cells[column].casefold():
                mistakes.add(f"{table.where(row)}: `{column}` differs from an earlier row of its `{key}`.")
        if not any(cells[column] for column in (part, *own)):
            continue  # a row that only introduces its entry
        if empty := [column for column in (key, part, own[0]) if not cells[column]]:
            mistakes.add(f"{table.where(row)}: `{empty[0]}` must be filled in.")
        elif spelling(cells[part]) in entry["parts"]:
            mistakes.add(f"{table.where(row)}: {part} {cells[part]!r} stands twice in {name!r}.")
        entry["parts"][spelling(cells[part])] = {column: columns[column][at] for column in own}
    mistakes.check()
    return entries


def by_name(value: object) -> dict[str, Any]:
    """A mapping with at least one entry, its keys as text."""
    if not isinstance(value, Mapping) or not value:
        raise ValueError("expected one or more lines of the form `name: ...`.")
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
        raise ValueError("expected text. Put quotes around a text that begins with { or [.")
    return "" if value in ("null", "~") else " ".join(as_cell(value).split())


OptionalText = Annotated[str, BeforeValidator(one_line)]
Text = Annotated[str, Field(min_length=1), BeforeValidator(one_line)]


class Entry(BaseModel, defer_build=True):
    """Part of a user's file. Its fields may be in any letter case, and a misspelt one is refused."""

    @model_validator(mode="before")
    @classmethod
    def _by_field(cls, value: object) -> dict[str, Any]:
        return _known_fields(value, list(cls.model_fields))
