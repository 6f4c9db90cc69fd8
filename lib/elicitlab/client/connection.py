"""HTTP with the right token, with patience for a restart, and with errors that say what to do."""

import ipaddress
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from elicitlab.api import LONGEST_WAIT, Problem
from elicitlab.client.errors import ServiceError, TimedOut
from elicitlab.errors import Invalid, Refusal, fault
from elicitlab.settings import Settings, find_token

M = TypeVar("M", bound=BaseModel)

_TRY_AGAIN = (429, 502, 503, 504)
_BAD_INPUT = (400, 404, 409, 413, 422)
_FIRST_PATIENCE = 2.0  # a service that has never answered is more likely absent than restarting
_TIMEOUT = httpx.Timeout(LONGEST_WAIT + 30, connect=10)  # the longest poll, and time to reply


class Connection:
    """Any request may be sent twice, so each must be harmless to repeat."""

    def __init__(self, url: str | None, token: str | None, patience: float) -> None:
        settings = Settings()
        self.url, self.patience, self._has_answered = _parse(url or settings.url), patience, False
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {_token_for(self.url, token, settings)}"},
            timeout=_TIMEOUT,
            trust_env=not _is_loopback(self.url),  # a proxy would see a local token
        )

    def close(self) -> None:
        self._http.close()

    def fetch(self, model: type[M], method: str, path: str, **request: Any) -> M:
        reply = self.send(method, path, **request)
        try:
            return model.model_validate_json(reply.content)
        except ValidationError as error:
            raise ServiceError(
                f"the reply from {self.url} cannot be read; "
                "check that it is an Elicitlab service, of the client's version"
            ) from error

    def send(
        self, method: str, path: str, *, patience: float | None = None, **request: Any
    ) -> httpx.Response:
        patience = self.patience if patience is None else patience
        pause, started = 0.1, time.monotonic()
        while True:
            try:
                reply = self._http.request(method, f"/v1{path}", **request)
            except httpx.RequestError as error:
                kind = TimedOut if isinstance(error, httpx.ReadTimeout) else ServiceError
                failure: Exception = kind(
                    f"cannot reach {self.url} ({error or type(error).__name__}); "
                    "check ELICITLAB_URL, and that the service is running"
                )
                asked = 0.0
            else:
                if reply.is_success:
                    self._has_answered = True
                    return reply
                failure, asked = self._failure(reply), _retry_after(reply)
                if reply.status_code not in _TRY_AGAIN:
                    raise failure
                self._has_answered |= asked > 0 or reply.status_code == 429
            allowed = patience if self._has_answered else min(patience, _FIRST_PATIENCE)
            if time.monotonic() + max(pause, asked) > started + allowed:
                raise failure
            time.sleep(max(pause, asked))
            pause = min(2 * pause, 2)

    def _failure(self, reply: httpx.Response) -> Exception:
        status, said = reply.status_code, f"{self.url} answered {reply.status_code}"
        try:
            problem = Problem.model_validate_json(reply.content)
        except ValidationError:
            remedy = "check ELICITLAB_URL, and any proxy in front of the service"
            kind = TimedOut if status == 504 else ServiceError
            return kind(f"{said} {reply.reason_phrase}; {remedy}", status=status)
        if status in _BAD_INPUT and problem.errors:
            return Invalid([fault(each.field, each.detail) for each in problem.errors])
        if status in _BAD_INPUT:
            return Refusal(problem.detail, field=problem.field, line=problem.line)
        return ServiceError(f"{said}: {problem.detail}", status=status)


def _retry_after(reply: httpx.Response) -> float:
    """In seconds, or 0. A proxy may give a date."""
    given: str = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        if given.isdecimal():
            return float(given)
        return parsedate_to_datetime(given).timestamp() - time.time()
    return 0


def _parse(text: str | None) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL((text or "").strip().rstrip("/"))
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return url
    # The text is not shown, since it may hold a password.
    raise Refusal(
        "set ELICITLAB_URL, or pass `url`, in the form http://127.0.0.1:8000 or https://HOST/PATH"
    )


def _token_for(url: httpx.URL, given: str | None, settings: Settings) -> str:
    """ELICITLAB_TOKEN is for ELICITLAB_URL, if that is set, and a local token is for loopback."""
    token = given
    if not token and (settings.url is None or _parse(settings.url) == url):
        token = settings.token
    if not token and _is_loopback(url):
        token = find_token(settings.model_copy(update={"token": None}))
    if not token:
        raise Refusal(f"there is no token for {url}; set ELICITLAB_TOKEN, or pass `token`")
    if not re.fullmatch(r"[ -~]+", token := token.strip()):  # httpx would quote it in its error
        raise Refusal("the token holds a character that no token has; copy it again")
    return token


def _is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"
