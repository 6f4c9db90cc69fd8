"""Which quotes enclose a cell, and which are stray.

A CSV parser joins all lines from an opening quote to the next one. Where a title merely starts with
a quote, the rows in between would vanish, so this is settled before the parser sees the text.
"""

import re
from collections.abc import Iterator
from statistics import mode

import polars as pl

from elicitlab.data.reading.formats.text import Text
from elicitlab.data.reading.table import has_digit
from elicitlab.errors import Refusal

# `Text` leaves neither character in a block.
BREAK = "\r"  # stands for a line break inside a cell
STRAY = "\ufeff"  # stands for a quote that encloses nothing

_DOUBLED = r'[^"]*+(?:""[^"]*+)*+'
_ESCAPED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'  # as MySQL writes them
_ANY_CELL = re.compile(rf'(?s)"(?<![^\n,;\t| ]")(?:{_ESCAPED}|{_DOUBLED})"(?![^\n,;\t| ])')


def masked(text: str) -> str:
    """With only a few letters and digits left of each quoted cell, whatever the delimiter."""
    return _ANY_CELL.sub(lambda cell: re.sub(r"\W", "", cell[0][:40]) or "_", text)


class Quotes:
    """`sample` is some `masked` lines of the file, which show what a row looks like."""

    def __init__(self, delimiter: str, sample: list[str]) -> None:
        self.delimiter, self.splitter = delimiter, delimiter.strip(" ") or None
        rows = [line.split(self.splitter) for line in sample]
        self.width = mode([len(row) for row in rows if len(row) > 1] or [2])
        rows = [row for row in rows if len(row) == self.width]
        digits = (sum(map(bool, map(has_digit, column))) for column in zip(*rows, strict=True))
        self.figures = [i for i, count in enumerate(digits) if 2 * count >= len(rows)]
        self.spaced = mode([row[1].startswith(" ") for row in rows] or [False])

    def one_row_a_line(self, text: Text, size: int = 2**22) -> Iterator[tuple[int, str]]:
        """Blocks of whole rows, with their first line's number. Quotes in cells are doubled."""
        rest, line = "", 1
        for first, block in text.blocks(size):
            line, block = first - rest.count("\n"), rest + block
            rows = self._regular(line, block)
            if end := rows.rfind("\n") + 1:
                yield line, rows[:end]
            # A row with a cell that is still open goes on in the next block.
            kept = rows.count(BREAK, end)
            rest = "\n".join(block.rsplit("\n", kept + 1)[-kept - 1 :]) if kept else ""
            line += block.count("\n") - kept if rest else 0
            if len(rest) > text.line_length:
                raise Refusal(f"a quote on line {line} is not closed; close it", line=line)
        if rest:
            yield line, self._regular(line, rest, last=True)

    def _regular(self, line: int, block: str, last: bool = False) -> str:
        if self.delimiter == " " and ("  " in block or "\n " in block or block[0] == " "):
            block = pl.Series([block]).str.replace_all(r'(?m)("[^"\n]*")|^ +|( ) +', "$1$2")[0]
        if self.delimiter == "::" or '"' not in block:
            return block.replace('"', STRAY)
        ends = f"\\n{self.delimiter}"
        if pl.Series([block]).str.contains(rf'\A((("[^"\n]*")+|[^"{ends}]*)[{ends}])*\z').item():
            return block
        doubled = self._mended(block, _DOUBLED, last)
        if '\\"' not in block:
            return doubled
        # A cell may also end in a backslash, so the reading with less to explain is taken.
        ways = doubled, self._mended(block, _ESCAPED, last)
        if all(STRAY in way for way in ways) and len({way.count(BREAK) for way in ways}) > 1:
            line += block.count("\n", 0, block.index('\\"'))
            cause = f"line {line}: beside stray quotes, a backslash may or may not escape one"
            raise Refusal(f"{cause}; double all quotes in cells", line=line)
        # Of two equal ones, that with a cell still open leaves the choice to the next block.
        return min(ways, key=lambda way: (way.count(STRAY), way[-1] == "\n", way.count(BREAK)))

    def _mended(self, block: str, way: str, last: bool) -> str:
        """With each stray quote marked, and quoted cells on one line and spelled as usual."""
        ends, at = f"\\n{self.delimiter}", 0
        parts: list[str] = []
        cell = re.compile(rf'(?s)"({way})(?:(") *(?=[{ends}])|\Z)')
        plain_cells = re.compile(rf'(?:[^"]*+(?<![^{ends}])"[^"\n]*+(?<!\\)"(?=[{ends}]))*+[^"]*+"')
        while ahead := plain_cells.match(block, at):
            quote = ahead.end() - 1
            before = block[at:quote].rstrip(" " if self.splitter else "")
            opens = before.endswith((self.delimiter, "\n")) or not (before or at)
            match = opens and cell.match(block, quote)
            if not match or (last and not match[2]) or ("\n" in match[1] and self._joins(match)):
                parts += block[at:quote], STRAY
                at = quote + 1
            else:
                content = match[1].replace('\\"', '""') if way is _ESCAPED else match[1]
                parts += before, '"', content.replace("\n", BREAK), match[2] or ""
                at = match.end()
        return "".join(parts) + block[at:]

    def _joins(self, cell: re.Match[str]) -> bool:
        """Whether two of the lines that a quoted cell touches are rows by themselves."""
        if not self.spaced and not re.search(rf"[{self.delimiter}]\S", cell[0]):
            return False
        text, (start, end) = cell.string, cell.span()
        lines = text[text.rfind("\n", 0, start) + 1 : text.find("\n", end - 1)].split("\n")
        return sum(map(self._is_row, lines)) > 1

    def _is_row(self, line: str) -> bool:
        """Prose has a space after a comma, and no figures where the table has them."""
        cells = (masked(line) if line.count('"') > 1 else line).split(self.splitter)
        if len(cells) < self.width or cells[1].startswith(" ") != self.spaced:
            return False
        return 2 * sum(bool(has_digit(cells[i])) for i in self.figures) >= len(self.figures)
