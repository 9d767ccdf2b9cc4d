"""CSV, TSV and workbooks as spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from pathlib import Path

from vivavoce.errors import InputError, excerpt
from vivavoce.files import NOT_TEXT, TYPED_MB, composed, read_bytes, read_lines, staged, write_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", *WORKBOOKS)

TITLE_ROWS = 20
"""The header is among this many rows at the top."""
SURPLUS = "more cells than the header; name every column, and quote cells that hold a comma"

_DELIMITERS = "\t;,|"
_MOST_COLUMNS = 500
# A spreadsheet would run it, unless an apostrophe leads.
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")
_FAILED_FORMULA = re.compile(r"#(N/A|NAME\?|REF!|VALUE!|ERROR!)")

Cells = tuple[int, list[str]]
"""The number of a row's first line, and its trimmed cells up to the last that is filled."""


@dataclass(frozen=True, slots=True)
class Record:
    """A row under its header. Empty cells are absent."""

    line: int
    cells: Mapping[str, str]
    surplus: bool = False  # it has more cells than the header, so some are probably misplaced


def read_cells(
    path: Path, is_heading: Callable[[str], bool] = lambda _: False, limit_mb: int = TYPED_MB
) -> list[Cells]:
    """Each row that holds anything. `is_heading` knows the name of a column when it sees one."""
    read = _workbook if path.suffix.lower() in WORKBOOKS else _csv
    rows = []
    for line, row in read(path, is_heading, limit_mb):
        while row and not row[-1].strip():
            row.pop()
        if len(row) > _MOST_COLUMNS:
            raise InputError(f"{path}, line {line}: over the limit of {_MOST_COLUMNS} columns")
        if row:
            rows.append((line, [_unguarded(cell.strip()) for cell in row]))
    return rows


def _workbook(path: Path, is_heading: Callable[[str], bool], limit_mb: int) -> Iterator[Cells]:
    """The rows of its first visible sheet with a heading, or else the first that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path, limit_mb)))
        shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        sheet = None
        for one in (one for one in sheets if one.start):
            top = (str(cell).strip() for row in islice(one.iter_rows(), TITLE_ROWS) for cell in row)
            if any(map(is_heading, filter(None, top))):
                sheet = one
                break
            sheet = one if sheet is None else sheet
    except CalamineError as error:
        raise InputError(f"cannot read the workbook {path}: {error}") from error
    for line, row in enumerate(sheet.iter_rows() if sheet else (), 1):
        texts = (str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row)
        yield line, [composed(NOT_TEXT.sub(" ", text)) for text in texts]


def _csv(path: Path, is_heading: Callable[[str], bool], limit_mb: int) -> Iterator[Cells]:
    text = "\n".join(read_lines(path, limit_mb)) + "\n"
    if declared := re.match(rf'"?sep=([{_DELIMITERS}])"?\n', text):
        text, delimiter = "\n" + text[declared.end() :], declared[1]
    else:
        usual = "\t" if path.suffix.lower() == ".tsv" else ","
        delimiter = _delimiter(text[:50_000], usual, is_heading)
    # Typed by hand, a TSV has bare quotation marks; saved by a spreadsheet, it has quoted cells.
    quoted = delimiter != "\t" or _quotes_whole_cells(text)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quotechar='"' if quoted else None,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "check its quotation marks"
        if "field limit" in str(error):
            cause = f"a cell is over the limit of {csv.field_size_limit():,} characters; {cause}"
        raise InputError(f"{path}, line {line}: {cause}") from error


def read_table(
    path: Path, columns: Sequence[str], limit_mb: int = TYPED_MB, *, bare: bool = False
) -> list[Record]:
    """The rows below the one that names most `columns`, in any case and with spaces for `_`.

    Other columns are kept too. If `bare`, a table without a header has `columns` in their order.
    """
    rows = read_cells(path, lambda cell: _name(cell) in columns, limit_mb)
    tops = [list(map(_name, cells)) for _, cells in rows[:TITLE_ROWS]]
    header = max(tops, key=lambda names: len(set(names).intersection(columns)), default=[])
    if set(header).isdisjoint(columns):
        if bare:
            return [_record(columns, row) for row in rows]
        raise InputError(f"{path} has no header row with any of the columns {', '.join(columns)}")
    (line, typed), *body = rows[tops.index(header) :]
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}, line {line}: two columns are named {excerpt(twice[0])!r}")
    return [_record(header, row) for row in body if row[1] != typed]  # joined tables repeat it


def damage(cell: str) -> str | None:
    """What a spreadsheet did to a cell that should hold words."""
    if _FAILED_FORMULA.fullmatch(cell):
        return f"{cell} is a formula's error, not text"
    if "??" in cell and cell.isascii() and not any(map(str.isalpha, cell)):
        return f'{excerpt(cell)!r} has lost its letters; save the sheet as "CSV UTF-8"'
    return None


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write rows, the header first: a TSV if the name says so, else a CSV. Text stays text."""
    tabs = path.suffix.lower() == ".tsv"
    text = io.StringIO()
    writer = csv.writer(
        text,
        "excel-tab" if tabs else "excel",
        lineterminator="\n",
        # A spreadsheet may cut an unquoted CSV cell at a semicolon, and run what follows.
        quoting=csv.QUOTE_MINIMAL if tabs else csv.QUOTE_NONNUMERIC,
    )
    writer.writerows([_guarded(cell) for cell in row] for row in rows)
    # Without a byte order mark, Excel reads it in the system's legacy encoding.
    write_text(path, "\ufeff" + text.getvalue())


def write_workbook(path: Path, rows: Iterable[Sequence[str]], widths: Sequence[int]) -> None:
    """Write rows as XLSX, the header first. Cells are typed as text, and stay so when edited."""
    from xlsxwriter import Workbook

    data = io.BytesIO()
    with Workbook(data, {"in_memory": True}) as book:
        sheet, style = book.add_worksheet(), {"num_format": "@", "valign": "top", "text_wrap": True}
        body, heading = book.add_format(style), book.add_format(style | {"bold": True})
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width, body)
        number = 0
        for number, row in enumerate(rows):
            for column, text in enumerate(row):
                sheet.write_string(number, column, text, body if number else heading)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, number, len(widths) - 1)
    with staged(path) as draft:
        draft.write_bytes(data.getvalue())


def _name(cell: str) -> str:
    return "_".join(cell.lower().split())


def _record(header: Sequence[str], row: Cells) -> Record:
    line, cells = row
    filled = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
    return Record(line, filled, surplus=len(cells) > len(header))


def _delimiter(sample: str, usual: str, is_heading: Callable[[str], bool]) -> str:
    """The one that cuts the most rows. A single column gets the tab, which leaves prose whole."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = list(filter(None, csv.reader(io.StringIO(sample), delimiter=delimiter)))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not any(map(_abuts, rows)):
            above = takewhile(lambda row: len(row) == 1, rows[:TITLE_ROWS])
            rare = delimiter != usual and widths.total() <= len(rows) / 2
            if rare or any(is_heading(row[0]) for row in above):
                return 0, 0
        return widths.total(), max(widths.values(), default=0)

    if usual == "\t" and (usual in sample or is_heading(sample.partition("\n")[0])):
        return usual
    return max(_DELIMITERS, key=merit)


def _abuts(row: list[str]) -> bool:
    """Whether a delimiter is unlike prose, where a space follows it or it is inside a number."""
    return any(not b.startswith(" ") and not (a[-1:] + b[:1]).isdecimal() for a, b in pairwise(row))


def _quotes_whole_cells(text: str) -> bool:
    unquoted = re.sub(r'(?:^|(?<=\t))"(?:[^"\t]++|"")*+"(?=\t|$)', "", text, flags=re.MULTILINE)
    return not re.search(r'(?:^|\t) *"', unquoted, flags=re.MULTILINE)


def _guarded(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub("[\t\r]", " ", cell.strip())
    return f"'{text}" if _FORMULA.match(text) else text


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
