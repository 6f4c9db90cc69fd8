"""What the client raises besides `Refusal`, and how a fault is put into words."""

from pydantic import ValidationError

from elicitlab.errors import Invalid, Refusal


class ServiceError(Exception):
    """The service cannot be reached, does not accept the token, or could not do the work.

    `status` is the HTTP status, if there was a reply.
    """

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class TimedOut(ServiceError):
    """The reply took too long for the client, or for a proxy. The work may still go on."""


class FunctionError(Refusal):
    """A team's own code raised an exception, which is this one's `__cause__`."""


def as_refusal(error: ValidationError) -> Refusal:
    """As the service would have refused it."""
    return Invalid(error.errors())
