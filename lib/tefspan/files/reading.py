"""Read a user's table, in any format. Every cell stays text."""

from collections.abc import Callable, Mapping, Sequence

from tefspan.files import tables
from tefspan.files.table import Table, TableSource, header_key


def read_table(
    source: TableSource,
    needs: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    heads: Callable[[str], bool] | None = None,
) -> Table:
    """A data frame as it is, or a CSV, TSV, xlsx, JSON, JSONL or Parquet file with the columns `needs`."""
    if not isinstance(source, Table):
        opened = tables.TableSource(source, columns, encoding, sheet)
        try:
            frame = opened.with_any(heads, "a question") if heads else opened.with_names(needs)
        except tables.InputError:
            if not heads:
                raise
            frame = opened.with_names(needs)
        own_headers = {header_key(name): header for name, header in (columns or {}).items()}
        source = Table(frame, tables.where(frame), own_headers)
    for name in needs:
        source.required(name)
    return source
