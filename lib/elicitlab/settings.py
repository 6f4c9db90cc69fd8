"""The `ELICITLAB_*` environment variables, and the token that a data folder keeps."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from elicitlab.errors import Invalid, Refusal


def _default_data_dir() -> Path:
    try:
        home = Path.home()
    except RuntimeError:  # a user without a home can still be a client or a worker
        home = Path("/")
    return Path(os.environ.get("XDG_DATA_HOME") or home / ".local/share") / "elicitlab"


class FromEnvironment(BaseSettings):
    """A bad value is refused by its variable's name. The value is not shown: it may be a secret."""

    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            field, remedy = next(iter(Invalid(error.errors()).faults.items()))
            name = f"{self.model_config['env_prefix']}{field}".upper()
            raise Refusal(f"{name}: {remedy}") from None


class Settings(FromEnvironment):
    model_config = SettingsConfigDict(env_prefix="ELICITLAB_")

    url: str | None = Field(None, description="The service that clients talk to")
    token: str | None = Field(
        None, repr=False, description="The server's admin token, or the token that a client sends"
    )
    data_dir: Path = Field(
        default_factory=_default_data_dir, description="Holds all that no URL puts elsewhere"
    )
    database_url: str | None = Field(None, repr=False, description="PostgreSQL; default: SQLite")
    database_connections: int = Field(20, ge=1, description="The most that an API process opens")
    broker_url: str | None = Field(None, repr=False, description="Redis; default: none, embedded")
    storage_url: str | None = Field(None, repr=False, description="`s3://…` or `file://…`")
    path_prefix: str = Field(
        "", pattern=r"^(/[A-Za-z0-9_.~-]+)*/?$", description="Under which a proxy serves the API"
    )
    concurrency: int | None = Field(None, ge=1, description="Units at once; default: the cores")
    lease_seconds: float = Field(15, gt=0, description="How long a worker may be silent")
    retention_days: float | None = Field(None, gt=0, description="From an experiment's end")
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @property
    def token_file(self) -> Path:
        return self.data_dir / "token"

    def make_data_dir(self) -> Path:
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            cause = f"cannot make {self.data_dir}: {error.strerror}"
            raise Refusal(f"{cause}; set ELICITLAB_DATA_DIR to a writable folder") from None
        return self.data_dir.resolve()


def find_token(settings: Settings | None = None) -> str | None:
    """`ELICITLAB_TOKEN`, or else the data folder's token if there is one."""
    settings = settings or Settings()
    with suppress(FileNotFoundError, NotADirectoryError):
        return settings.token or settings.token_file.read_text().strip()
    return None


def admin_token(settings: Settings) -> str:
    """The server's token, which the first call makes, readable by its owner alone."""
    if token := find_token(settings):
        return token
    with NamedTemporaryFile("w", dir=settings.make_data_dir()) as draft:
        print(new_token(), file=draft, flush=True)
        os.fsync(draft)
        # A link appears whole and replaces nothing, so servers that start together agree.
        with suppress(FileExistsError):
            os.link(draft.name, settings.token_file)
    return settings.token_file.read_text().strip()


def new_token() -> str:
    """The prefix lets secret scanners know it."""
    return f"elab_{secrets.token_urlsafe(32)}"
