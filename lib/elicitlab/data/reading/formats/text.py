"""A text file, read in blocks of whole lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

import chardet

from elicitlab.data.reading.table import within
from elicitlab.errors import Refusal

# Left to choose among all code pages, a detector takes MovieLens' Latin-1 for Baltic.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SAMPLE = 2**18


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str
    line_length: int

    @classmethod
    def open(cls, path: Path, encoding: str | None, line_length: int) -> Self:
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(_SAMPLE) + file.readline(_SAMPLE), b"")
            sample = next((block for block in blocks if not block.isascii() or 0 in block), b"")
        found = chardet.detect(sample, max_bytes=2 * _SAMPLE, include_encodings=_ENCODINGS)
        detected = (found["encoding"] or "utf-8").lower()
        # The option serves all files, so it yields to one that is plainly Unicode.
        plain = not sample or not found["encoding"] or not detected.startswith("utf")
        return cls(path, encoding if encoding and plain else detected, line_length)

    def start(self, characters: int) -> str:
        with self._opened() as file:
            return file.read(characters).lstrip("\ufeff")

    def blocks(self, size: int = 2**22) -> Iterator[tuple[int, str]]:
        """Each block with the number of its first line. Every line ends in one line feed."""
        line, limit = 1, self.line_length
        with self._opened() as file:
            while block := file.read(min(size, 4 * limit)):
                block = (block + file.readline(limit + 1)).replace("\ufeff", "")
                block += "\n" * (not block.endswith("\n"))
                for at in range(0, len(block), limit):  # a line that is too long covers one
                    if (length := block.find("\n", at) - block.rfind("\n", 0, at) - 1) > limit:
                        line += block.count("\n", 0, at)
                        within(limit, length, f"characters in a line, at line {line}", line)
                yield line, block
                line += block.count("\n")

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.encoding) as file:
                yield file
        except UnicodeError as error:
            message = f"it is not {self.encoding} text; send a table, or set encoding"
            raise Refusal(message, field="encoding") from error
