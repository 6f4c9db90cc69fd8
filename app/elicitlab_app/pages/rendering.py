"""Templates, with the report's look, and the headers that every page carries."""

import re
import secrets
from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader

from elicitlab.errors import Refusal
from elicitlab.report import charts, wording
from elicitlab.report.html import TEMPLATES
from elicitlab_app.prefix import path_without_prefix
from elicitlab_app.problems import HttpRefusal

router = APIRouter(prefix="/static")

# Inline styles size the bars, and the charting library writes some of its own. Firefox counts the
# framed report's download of a blob as a frame.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-src 'self' blob:; form-action 'self'; base-uri 'none'"
)
_STATIC = files("elicitlab_app.pages") / "static"
_CODE = re.compile("`([^`]+)`")
_SCRIPTS = "update", "live", "forms", "frame"


@cache
def _templates(prefix: str) -> Environment:
    """Links begin with `prefix`."""
    loaders = [PackageLoader("elicitlab_app.pages"), PackageLoader("elicitlab.report")]
    templates = TEMPLATES.overlay(loader=ChoiceLoader(loaders))
    filters = {"short": shortened, "split_code": _CODE.split}
    templates.filters = templates.filters | filters
    helpers = {"prefix": prefix, "wording": wording, "random_key": secrets.token_hex}
    templates.globals = {**templates.globals, **helpers}
    return templates


def shortened(name: str, most: int = 60) -> str:
    """A name that can be seen and clicked, and that leaves room for others.

    >>> shortened(" "), shortened("abcdefgh", 6)
    ('(blank name)', 'abc…gh')
    """
    if not any(letter.isprintable() and letter != " " for letter in name):
        return "(blank name)"
    return name if len(name) <= most else f"{name[: most - most // 3 - 1]}…{name[-(most // 3) :]}"


def headers(policy: str = _POLICY) -> dict[str, str]:
    return {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'self'",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }


def render(request: Request, name: str, refusal: Refusal | None = None, **context: Any) -> Response:
    """With a `refusal`, the page takes its status, and shows it on top unless `faults` place it."""
    context = {"form": {}, "faults": {"": refusal.message} if refusal else {}} | context
    caller = getattr(request.state, "caller", None)
    template = _templates(request.scope["root_path"]).get_template(name)
    text = template.render(
        context, right=caller and caller.right, path=path_without_prefix(request)
    )
    status = getattr(refusal, "status", HttpRefusal.status) if refusal else 200
    return HTMLResponse(text, status, headers())


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303, headers())


@router.get("/style.css")
def style() -> Response:
    text = charts.asset("style.css") + (_STATIC / "pages.css").read_text("utf-8")
    return Response(text, media_type="text/css")


@router.get("/pages.js")
def pages_script() -> Response:
    text = "".join((_STATIC / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return Response(text, media_type="text/javascript")


@router.get("/figures.js")
def figures_script() -> Response:
    return Response(charts.script(), media_type="text/javascript")
