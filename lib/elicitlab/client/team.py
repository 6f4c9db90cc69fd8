"""A team's own functions: finding them, and answering turns with them."""

import importlib
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any, TypeAlias

from elicitlab.client.errors import FunctionError
from elicitlab.client.specs import externals
from elicitlab.errors import Refusal
from elicitlab.turns import Answer, Turn, as_answer, check_answer

Function: TypeAlias = Callable[[Turn], object]


@dataclass
class Team:
    """Functions by the `name` that they have in the spec."""

    functions: Mapping[str, Function]
    _repeatable: set[tuple[str, str]] = field(default_factory=set)

    def answer(self, turn: Turn) -> Answer:
        """A function's first turn is answered twice, and the two answers must be the same."""
        answer, role = self._call(turn), (turn.info.name, turn.info.wants)
        if role not in self._repeatable:
            try:
                check_answer(turn, answer)  # or a NaN, which equals nothing, would seem random
            except Refusal as refusal:
                raise in_turn(turn, refusal) from None
            if (again := self._call(turn)) != answer:
                raise Refusal(
                    f"{turn.info.name!r} gave two different answers to the same turn"
                    f"{_first_difference(answer, again)}; seed every random choice with "
                    "`turn.seed`, break ties in a fixed order, and keep nothing between turns"
                )
            self._repeatable.add(role)
        return answer

    def _call(self, turn: Turn) -> Answer:
        fresh = replace(turn)  # with its own matrix and lists, which the function may change
        try:
            return as_answer(turn, self.functions[turn.info.name](fresh))
        except Refusal as refusal:
            raise in_turn(turn, refusal) from None
        except (Exception, SystemExit) as error:  # `sys.exit(0)` must not pass for a verdict
            raise FunctionError(f"{turn.info} raised {_brief(error)}") from _in_own_code(error)


def in_turn(turn: Turn, refusal: Refusal) -> Refusal:
    return Refusal(f"{turn.info}: {refusal}", field=refusal.field)


def functions_of(spec: Mapping[str, Any], *, need_all: bool = True) -> dict[str, Function]:
    """What each `call` names. Only the caller's own spec is read, never one from the service."""
    calls: dict[str, Any] = {}
    for name, call in externals(spec):
        if call is None and need_all:
            raise Refusal(f"no function would answer for {name!r}; add `call: module:function`")
        if call is not None and calls.setdefault(name, call) != call:
            raise Refusal(f"two functions are called {name!r}; give each its own `name`")
    return {name: call if callable(call) else _imported(call) for name, call in calls.items()}


def _imported(call: object) -> Function:
    if not (parts := re.fullmatch(r"(\w[\w.]*):(\w[\w.]*)", str(call))):
        raise Refusal(f"write `call` as module:function, such as onboarding:ask, not {call!r}")
    module_name, function_name = parts.groups()
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and f"{module_name}.".startswith(f"{missing}."):
            raise Refusal(
                f"there is no module {module_name!r} in {folder}; "
                "run from the folder that holds it, or install it"
            ) from None
        message = f"importing {module_name!r} raised {_brief(error)}"
        raise FunctionError(message) from _in_own_code(error)
    with suppress(AttributeError):
        function: Any = reduce(getattr, function_name.split("."), module)
        if callable(function):
            return function  # type: ignore[no-any-return]
    raise Refusal(f"{module.__file__} has no function {function_name!r}; correct `call`")


def _brief(error: BaseException) -> str:
    """The rest of a long message is in the traceback."""
    return ": ".join([type(error).__name__, *str(error).splitlines()[:1]])


def _in_own_code(error: BaseException) -> BaseException:
    """The traceback then begins in the team's code, not in the frame that caught it."""
    return error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)


def _first_difference(one: Answer, other: Answer) -> str:
    for (_, first), (_, second) in zip(one, other, strict=True):
        for key in (first or {}) | (second or {}):
            if (first or {}).get(key) != (second or {}).get(key):
                return f", first for {key!r}"
    return ""
