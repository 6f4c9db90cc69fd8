"""Which distribution is installed. `elicitlab-client` lacks the libraries of the engine."""

from importlib.metadata import distributions, version

from elicitlab.errors import Refusal


def has_engine() -> bool:
    return any(distributions(name="elicitlab"))


def installed_version() -> str:
    return version("elicitlab" if has_engine() else "elicitlab-client")


def require_engine(what: str, instead: str = "run it where `elicitlab` is installed") -> None:
    if not has_engine():
        raise Refusal(f"{what} needs the engine, which `elicitlab-client` lacks; {instead}")
