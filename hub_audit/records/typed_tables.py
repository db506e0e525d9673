"""Parquet files and workbooks, whose cells have types. They arrive as JSON's: a date is its ISO 8601 text."""

from itertools import islice

from hub_audit.records.cells import plain_cell
from hub_audit.records.source import Records, Source, require_tables
from hub_audit.records.table import HEADER_LINES, under_header

ROWS_AT_ONCE = 1024
PANDAS_INDEX = "__index_level_"  # it stores an index that has no name as a column
BUFFER_BYTES = 1 << 20  # without one, a row group's columns are read whole


def parquet_records(source: Source) -> Records:
    require_tables("pyarrow")
    from pyarrow import ArrowException, parquet

    with source.opened() as stream:
        try:
            file = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=BUFFER_BYTES)
            header = list(map(str.strip, file.schema_arrow.names))
            if not source.is_header(header):
                raise ValueError(f"its columns are {', '.join(header)}, and it needs {source.wanted}")
            batches = ([column.to_pylist() for column in each.columns] for each in file.iter_batches(ROWS_AT_ONCE))
            rows = (list(map(plain_cell, row)) for columns in batches for row in zip(*columns, strict=True))
            named = ["" if name.startswith(PANDAS_INDEX) else name for name in header]
            yield from under_header(named, enumerate(rows, 1), strip=False)
        except ArrowException as error:
            raise ValueError(f"it is not a whole Parquet file ({error})") from None


def workbook_records(source: Source) -> Records:
    """Of the one sheet that has the header."""
    require_tables("python_calamine")
    from python_calamine import CalamineError, CalamineWorkbook

    with source.opened() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
        except CalamineError as error:
            raise ValueError(f"it is not a whole workbook ({error})") from None
    tables = {}
    for name, sheet in sheets.items():
        rows = enumerate((list(map(plain_cell, row)) for row in sheet), 1)
        for _, cells in islice(rows, HEADER_LINES):
            if source.is_header(header := [str(cell).strip() for cell in cells]):
                tables[name] = under_header(header, rows, source.strip)
                break
    if not tables:
        raise ValueError(f"none of the first {HEADER_LINES} rows of any sheet is a header with {source.wanted}")
    if len(tables) > 1:
        raise ValueError(f"the sheets {' and '.join(map(repr, tables))} all hold rows. Save one as a file of its own")
    return tables.popitem()[1]
