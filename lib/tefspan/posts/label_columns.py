"""Which of a table's columns hold people's labels, and what each cell says."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from tefspan.errors import InputError, Mistakes, listed, unknown
from tefspan.files.table import Table, as_cell, header_key, means_nothing, unguarded
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.sheets import DRAWN, WHO
from tefspan.tef.dimension import Dimension

Codebook = Mapping[str, Dimension]
BETWEEN = "; "  # stands between the labels of a post that has several

_LABEL_HEADER = re.compile(r"label([_.].+|\d+)?")
_CODER_HEADER = re.compile(r"coder|rater|annotator|human|manual")
_NO_CODERS = ("id", "text", "dimension", "prediction", "evidence", *DRAWN, *WHO)
_FINAL_HEADER = re.compile(r"(?:^|[_.])(?:final|adjudicated|consensus)(?:$|[_.\d])")
_ANY_ANSWER = re.compile(r"\d|yes|no|true|false", re.IGNORECASE)  # labels that a column of notes may hold too
_LOOKED_AT = 50  # values of a column, to tell whether it holds labels


def label_columns(
    table: Table, codebook: Codebook, is_sheet: bool, copied: Sequence[str] = ()
) -> dict[int, str]:
    """Each one's position, and the dimension that it labels.

    On a sheet, any column that mostly holds labels is a coder's, unless it is `copied` from the posts' table.
    Among that table's many columns, only a header can tell people's labels from some other tool's. So it is
    beside a filled `label`, if the labels are such as 0 and 1.
    """
    named = {table.position(f"label_{name}"): name for name in codebook}
    headed = {table.position("label"), *named}
    others = set(map(table.position, _NO_CODERS))
    headed |= {at for at, header in enumerate(table.headers) if _LABEL_HEADER.fullmatch(header_key(header))}
    has_label = any(_commonest(table, position) for position in headed if position is not None)
    labels_tell = not all(_ANY_ANSWER.fullmatch(label) for each in codebook.values() for label in each.labels)
    takes_any = is_sheet and (labels_tell or not has_label)
    columns = {}
    for position, header in enumerate(table.headers):
        key = header_key(header)
        name = named.get(position) or _dimension_in(key, codebook)
        is_foreign = key.startswith("label_") and header_key(name) not in key and not is_final(header, name)
        if is_foreign and None not in named and position not in named:
            name = ""  # it may label a dimension that the codebook has lost
        is_headed = position in headed
        is_other = position in others or not name or key in map(header_key, copied)
        if (is_other and not is_headed) or not (cells := _commonest(table, position)):
            continue
        labels = [cell for cell in cells if name and _is_like_a_label(cell, codebook[name])]
        is_mostly_labels = 2 * sum(cells[cell] for cell in labels) > sum(cells.values())
        column = f"{table.name}: the column {header!r}"
        if is_sheet and not name:
            raise InputError(f"{column} names none of {listed(codebook)}. Rename it, or delete it.")
        if is_headed and (is_sheet or labels or position in named):
            columns[position] = name
        elif is_headed:
            cause = f"holds no label of the codebook, but {listed(cells, most=3)}"
            cause = cause if name else "names no dimension of the codebook"
            warnings.warn(f"{column} {cause}. It is not used.", stacklevel=2)
        elif is_mostly_labels and (takes_any or _CODER_HEADER.search(key)):
            columns[position] = name
        elif is_mostly_labels and len(labels) > 1:
            advice = "If people gave them, begin its header with `label_`."
            warnings.warn(f"{column} seems to hold labels, and is not used. {advice}", stacklevel=2)
    if is_sheet and not columns:
        headers = "label" if len(codebook) == 1 else listed(f"label_{name}" for name in codebook)
        raise InputError(f"{table.name}: no column holds labels. Fill in {headers}.")
    return columns


def is_final(header: str, dimension: str) -> bool:
    """Whether it heads the labels that people have settled on, and not one coder's."""
    return bool(_FINAL_HEADER.search(header_key(header).replace(header_key(dimension), "")))


def _dimension_in(key: str, codebook: Codebook) -> str:
    """The only dimension, or the one that a header names."""
    names = [name for name in codebook if len(codebook) == 1 or header_key(name) in key.removeprefix("label")]
    return max(names, key=len, default="")


def _commonest(table: Table, position: int) -> dict[str, int]:
    """A column's commonest cells that say something, with their counts. `None` may be a label."""
    values = table.frame.iloc[:, position].dropna().astype(object)
    counts = Counter(map(as_cell, values)).most_common(_LOOKED_AT)
    filled = [(cell, n) for cell, n in counts if cell.strip() != "[]"]
    return {cell: n for cell, n in filled if cell.casefold() == "none" or not means_nothing(cell)}


def _is_like_a_label(cell: str, dimension: Dimension) -> bool:
    """Also if it is cut short or misspelt, so that such a column is refused and not passed over."""
    known = _spellings(dimension)
    for word in map(str.casefold, _items(cell, dimension)):
        is_cut_short = any(label.casefold().startswith(word) for label in dimension.labels)
        if is_cut_short or get_close_matches(word[:80], known, cutoff=0.75):
            return True
    return False


# What a cell says


def read_columns(sheet: Table, columns: Mapping[int, str], codebook: Codebook) -> dict[int, dict[int, str]]:
    """For each column's position, its labels by the position of their row."""
    given: dict[int, dict[int, str]] = {}
    mistakes = Mistakes()
    for position, name in columns.items():
        own = given[position] = {}
        for place, (row, cell) in enumerate(sheet.at(position).items()):
            with mistakes.collect():
                if cell and (label := _label(cell, codebook[name], sheet.where(row))):
                    own[place] = label
    mistakes.check()
    for name in dict.fromkeys(columns.values()):
        if codebook[name].multiple:
            _check_gaps(
                sheet, {position: given[position] for position in columns if columns[position] == name}
            )
    return given


def _check_gaps(sheet: Table, given: Mapping[int, Mapping[int, str]]) -> None:
    """Where a post may have no label, a cell without one may not mean that nobody has read it."""
    if any(NOT_ADDRESSED in own.values() for own in given.values()):
        return
    advice = f"Where no label applies, write `{NOT_ADDRESSED}`, or the shares come out too high."
    for position in given:
        cells = sheet.at(position)
        if rows := listed(cells.index[cells.str.strip().str.casefold() == "n/a"]):
            raise InputError(
                f"{sheet.where(rows)}: N/A may mean unread, or no label. Empty the unread. {advice}"
            )
    labelled = set().union(*given.values())
    if max(labelled, default=0) > len(labelled):
        cause = "a row with no label counts as a post that nobody has read"
        warnings.warn(f"{sheet.name}: {cause}. {advice}", stacklevel=2)


def as_written(cell: str) -> str:
    """pandas saves the label 1 as `1.0` in a column that has gaps."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", cell)


def _spellings(dimension: Dimension) -> dict[str, str]:
    nothing = ["neutral", "not addressed", NOT_ADDRESSED, *["none"] * dimension.multiple]
    return dict.fromkeys(nothing, NOT_ADDRESSED) | {label.casefold(): label for label in dimension.labels}


def _items(cell: str, dimension: Dimension) -> list[str]:
    """Annotation tools export a list, which Label Studio calls `choices`. People put a sign between labels."""
    cell = unguarded(cell).strip()
    known = _spellings(dimension)
    if cell.casefold() in known:
        return [cell]
    if (number := as_written(cell)) in known:
        return [number]
    if cell.startswith(("[", "{")):
        try:
            items = json.loads(cell)
            return [str(item).strip() for item in (items["choices"] if isinstance(items, dict) else items)]
        except (ValueError, RecursionError, KeyError, TypeError):
            return [cell]
    if not dimension.multiple:
        return [cell] if cell else []
    signs = [sign for sign in ";\n,|#" if not any(sign in label for label in known)]
    return [item.strip() for item in re.split(f"[{''.join(signs)}]", cell) if item.strip()]


def _label(cell: str, dimension: Dimension, place: str) -> str:
    """As the codebook spells it. R's `NA` and the like are no label."""
    known = _spellings(dimension)
    items = [item for item in _items(cell, dimension) if item.casefold() in known or not means_nothing(item)]
    for item in items:
        if item.casefold() not in known:
            raise unknown("label", item, [*dimension.labels, NOT_ADDRESSED], place)
    labels = {known[item.casefold()] for item in items}
    if len(labels) > 1 and not dimension.multiple:
        raise InputError(f"{place}: a post has one label, unless its dimension has `multiple: true`.")
    return joined(labels, dimension) if labels else ""


def joined(labels: Collection[str], dimension: Dimension) -> str:
    return BETWEEN.join(label for label in dimension.labels if label in labels) or NOT_ADDRESSED
