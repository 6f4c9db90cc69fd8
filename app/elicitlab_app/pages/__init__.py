"""Pages for a browser, rendered on the server from the same `actions` as the API.

Call `install(app)` once `app.state.service` is set and the other middleware is added.
`sign_in_link(app, url, token)` then gives an address for `serve` to print.
"""

from fastapi import FastAPI

from elicitlab_app.pages import datasets, experiments, history, launch, rendering, sign_in
from elicitlab_app.pages.error_pages import ErrorPages
from elicitlab_app.pages.sessions import Sessions

__all__ = ["install", "sign_in_link"]


def install(app: FastAPI) -> None:
    app.state.sessions = Sessions(app.state.service)
    app.add_middleware(ErrorPages)
    for module in (rendering, sign_in, datasets, launch, experiments, history):
        app.include_router(module.router, include_in_schema=False)


def sign_in_link(app: FastAPI, url: str, token: str) -> str:
    """An address under `url` that signs one browser in with `token`, within ten minutes.

    It does not hold the token, and only this process accepts it.
    """
    return f"{url}/sign-in?code={app.state.sessions.new_link(token)}"
