"""Hands figures to the browser: their data, the controls and the script that draws them."""

import base64
import gzip
import hashlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from pydantic_core import to_json

from elicitlab.report.figures import Figure

# From Okabe and Ito's palette and Paul Tol's, apart under colour blindness. None is green or red,
# which would read as a verdict.
COLOURS = ("#0072b2", "#e69f00", "#aa4499", "#56b4e9", "#332288", "#8c6d31", "#cc79a7", "#222222")
# Seven shapes against eight colours, so that no pair repeats among 56 strategies.
SYMBOLS = ("circle", "square", "triangle", "diamond", "cross", "star", "wye")
_BASELINE = ("baseline", "#6b7280", "circle")

_ASSETS = files("elicitlab.report") / "assets"


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    meaning: str = ""


@dataclass(frozen=True)
class Selector:
    """One of the reader's controls."""

    name: str
    label: str
    choices: Sequence[Choice]
    chosen: str


def pack(figures: Sequence[Figure], selectors: Sequence[Selector], series: Iterable[str]) -> str:
    names = [name for name in dict.fromkeys(series) if name != _BASELINE[0]]
    looks = [*zip(names, itertools.cycle(COLOURS), itertools.cycle(SYMBOLS)), _BASELINE]
    return compressed({"figures": figures, "selectors": selectors, "looks": looks})


def compressed(data: object) -> str:
    """As gzip in Base64: a fifth of the size, and no user's text can end the element around it."""
    return base64.b64encode(gzip.compress(to_json(data), compresslevel=5, mtime=0)).decode()


@cache
def asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


@cache
def script() -> str:
    """The libraries, each after its licence, and then our own code."""
    parts = []
    for library, version in (("d3", "7.9.2"), ("plot", "0.6.19")):
        parts.append(f"/*\n{asset(f'vendor/{library}.LICENSE')}*/")
        parts.append(asset(f"vendor/{library}-{version}.min.js"))
    return "\n".join([*parts, asset("figures.js")])


@cache
def interview_script() -> str:
    """A module. The reader is the one that a team would ship."""
    return asset("questionnaire.mjs") + asset("interview.js")


@cache
def policy() -> str:
    """The content security policy of a report: its own scripts run, and nothing is fetched."""
    digests = (hashlib.sha256(text.encode()).digest() for text in (script(), interview_script()))
    allowed = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
