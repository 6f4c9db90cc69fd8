"""Ways in which a stored file goes bad."""

import os
from pathlib import Path


def empty(file):
    file.write_bytes(b"")


def cut(file):
    os.truncate(file, file.stat().st_size // 2)


def flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


CORRUPTIONS = (empty, cut, flip)
DAMAGES = (*CORRUPTIONS, Path.unlink)
