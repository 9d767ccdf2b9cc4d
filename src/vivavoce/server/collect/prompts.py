"""Lists of prompts, as people type them and as spreadsheets save them."""

import re
from pathlib import Path

from vivavoce.errors import InputError
from vivavoce.files import TYPED_MB, composed, read_text
from vivavoce.formats.table import TABLES, TITLE_ROWS, read_cells
from vivavoce.server.fields import cleaned
from vivavoce.text.marks import plain_line, strip_marks

_HEADINGS = ("prompt", "prompts")
_QUOTED_CELL = re.compile(r'^"((?:[^"]++|"")*+)"$', re.MULTILINE)


def read_prompts(path: Path) -> list[str]:
    """The lines of a text, or a column of a table."""
    if path.suffix.lower() in TABLES:
        prompts = _column(path)
    else:
        lines = cleaned(read_text(path, TYPED_MB)).replace("\ufeff", "").split("\n")
        text = composed("\n".join(map(str.strip, lines)))
        prompts = _column(path) if "\t" in text else _unquoted(text).split("\n")
    if not (prompts := [" ".join(prompt.split()) for prompt in prompts if prompt.strip()]):
        raise InputError(f"{path.name} has no prompts")
    return prompts


def marked_text(prompt: str, language: str) -> str:
    """A prompt as a corpus holds it. Asterisks that do not pair up are only characters."""
    try:
        strip_marks(prompt)
    except InputError:
        return plain_line(prompt, language).text
    return prompt


def _unquoted(text: str) -> str:
    """Without the quotation marks that a spreadsheet adds to a cell. A person's own stay.

    It quotes cells with a line break or a quotation mark, and may quote all those with a comma.
    """
    causes = '"\n' if "," in _QUOTED_CELL.sub("", text) else '"\n,'

    def cell(quoted: re.Match[str]) -> str:
        if any(cause in quoted[1] for cause in causes):
            return quoted[1].replace('""', '"').replace("\n", " ")
        return quoted[0]

    return _QUOTED_CELL.sub(cell, text)


def _column(path: Path) -> list[str]:
    """The column under the heading "prompt", or the only one that has words."""
    rows = [cells for _, cells in read_cells(path, lambda cell: cell.casefold() in _HEADINGS)]
    for top, cells in enumerate(rows[:TITLE_ROWS], 1):
        for column, cell in enumerate(cells):
            if cell.casefold() in _HEADINGS:
                return [row[column] for row in rows[top:] if len(row) > column]
    worded = {i for row in rows for i, cell in enumerate(row) if any(map(str.isalpha, cell))}
    if len(worded) > 1:
        advice = 'keep one, or put the heading "prompt" above the one to record'
        raise InputError(f"the prompts have {len(worded)} columns of text; {advice}")
    column = min(worded, default=max(map(len, rows), default=1) - 1)
    return [row[column] for row in rows if len(row) > column]
