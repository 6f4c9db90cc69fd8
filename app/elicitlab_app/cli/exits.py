"""How a command ends. Exit code 1 means a failed gate, so no error may end with it."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from elicitlab.errors import Invalid, Refusal
from elicitlab_app.cli.text import say

_WAKING_SIGNAL = getattr(signal, "SIGALRM", signal.SIGINT)
"""Sent at the time-out. Windows has no alarm, and there only SIGINT ends a sleep."""


class Exit(IntEnum):
    PASSED = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    SERVICE_ERROR = 3
    INCONCLUSIVE = 4


OF_VERDICT = {
    None: Exit.PASSED,
    "pass": Exit.PASSED,
    "fail": Exit.GATE_FAILED,
    "inconclusive": Exit.INCONCLUSIVE,
}


class Stopped(BaseException):
    """Not an `Exception`, so that a team's function cannot catch it by accident."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


@contextmanager
def exit_codes() -> Iterator[None]:
    try:
        yield
    except Stopped as stopped:
        say(str(stopped))
        sys.exit(stopped.code)
    except Refusal as refusal:
        from elicitlab.client import FunctionError

        if isinstance(refusal, FunctionError) and refusal.__cause__:
            _show_traceback(refusal.__cause__)
        first, *others = refusal.lines if isinstance(refusal, Invalid) else [refusal.message]
        for line in first + _flag_hint(refusal), *others:
            say(f"error: {line}")
        sys.exit(Exit.BAD_INPUT)
    except Exception as error:
        from elicitlab.client import ServiceError

        if not isinstance(error, ServiceError | OSError):
            _show_traceback(error)
        say(f"error: {error}")
        sys.exit(Exit.SERVICE_ERROR)


@contextmanager
def stoppable(timeout: float | None) -> Iterator[None]:
    """Raise `Stopped` on Ctrl-C, SIGTERM or the time-out, even inside a team's function."""
    late = f"error: no result after {timeout or 0:g} s; raise --timeout, or lower `repeats`"
    timed_out = threading.Event()

    def stop(number: int, _: object) -> None:
        if timed_out.is_set():
            raise Stopped(late, Exit.SERVICE_ERROR)
        raise Stopped(f"stopped by {signal.Signals(number).name}", 128 + number)

    def time_out() -> None:
        timed_out.set()
        if sys.platform == "win32":
            signal.raise_signal(_WAKING_SIGNAL)
        else:
            signal.pthread_kill(main_thread, _WAKING_SIGNAL)

    main_thread, timer = threading.get_ident(), threading.Timer(timeout or 0, time_out)
    numbers = {signal.SIGINT, signal.SIGTERM, *([_WAKING_SIGNAL] if timeout else [])}
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        if timeout:
            timer.start()
        yield
    finally:
        timer.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)


def _show_traceback(error: BaseException) -> None:
    sys.__excepthook__(type(error), error, error.__traceback__)


def _flag_hint(refusal: Refusal) -> str:
    """The reader names an option as a form field, which is spelled otherwise here."""
    from elicitlab.data.reading import ReadOptions

    if refusal.field and refusal.field in ReadOptions.model_fields:
        return f" (--{refusal.field.replace('_', '-')})"
    return ""
