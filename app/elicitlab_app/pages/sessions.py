"""Who is signed in to the pages.

A session is an empty file in the storage, so all API processes share it and it outlasts a restart.
The file's name hashes the cookie together with the token's digest. So the storage holds no secret,
and a session ends when its token is revoked or changed. The cookie does not hold the token, because
browsers send cookies to every port of a host.
"""

import re
import secrets
import time

from elicitlab_app.problems import Unauthorized
from elicitlab_app.service import Caller, Service, digest

SESSION_SECONDS = 12 * 3600
LINK_SECONDS = 600
MOST_FOR_A_TOKEN = 100

_COOKIE = re.compile(r"(?P<token>\w{1,40})\.(?P<end>\d{1,12})\.[\w-]+", re.ASCII)


class Sessions:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._links: dict[str, tuple[str, float]] = {}
        self.cookie_name = f"elicitlab_{service.id}"
        """Differs between services, so that two on one host do not sign each other out."""

    def begin(self, token: str) -> str:
        """Returns the cookie. A token with too many sessions loses its oldest."""
        token_id, files = self._service.authenticate(token).token_id, self._service.store.files
        cookie = f"{token_id}.{int(time.time()) + SESSION_SECONDS}.{secrets.token_urlsafe(32)}"
        files.put(self._path(cookie), b"")
        own = files.written_at(self._folder(token_id))
        files.delete(sorted(own, key=own.__getitem__)[:-MOST_FOR_A_TOKEN])
        return cookie

    def authenticate(self, cookie: str) -> Caller:
        if not self._service.store.files.exists(self._path(cookie)):
            raise Unauthorized("sign in first")
        token_id = cookie.partition(".")[0]
        return self._service.authenticate_digest(self._service.token_digest(token_id))

    def end(self, cookie: str) -> None:
        self._service.store.files.delete([self._path(cookie)])

    def new_link(self, token: str) -> str:
        """A code that stands for the token once, for a short time, and in this process alone."""
        self._links[code := secrets.token_urlsafe(32)] = token, time.monotonic() + LINK_SECONDS
        return code

    def use_link(self, code: str) -> str | None:
        token, end = self._links.pop(code, (None, 0))
        return token if time.monotonic() < end else None

    def _path(self, cookie: str) -> str:
        """Raises `Unauthorized` if the cookie is malformed or expired, or its token is gone."""
        parts = _COOKIE.fullmatch(cookie)
        if not parts or int(parts["end"]) <= time.time():
            raise Unauthorized("sign in first")
        name = digest(cookie + self._service.token_digest(parts["token"]))
        return f"{self._folder(parts['token'])}/{name}"

    def _folder(self, token_id: str) -> str:
        return f"sessions/{self._service.id}/{token_id}"
