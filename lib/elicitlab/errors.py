"""The one error that means "your input, not our fault"."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_FAULTS = 20

# By the types of pydantic's errors. A name in braces is filled in from the error's context.
_REMEDIES = {
    "missing": "this is required",
    "extra_forbidden": "this key is unknown; remove it",
    "int_type int_parsing int_from_float": "give a whole number",
    "int_parsing_size": "give a smaller number",
    "float_type float_parsing finite_number": "give a number",
    "bool_type bool_parsing": "give true or false",
    "string_type string_unicode invalid_key": "give text; put a number in quotes",
    "tuple_type list_type": "give a list, as in `[a, b]`, even of one entry",
    "dict_type model_type model_attributes_type": "give keys with values, as in `{{key: value}}`",
    "date_type date_parsing date_from_datetime_parsing date_from_datetime_inexact": (
        "give a date, as in 2024-01-31"
    ),
    "literal_error enum": "give {expected}",
    "greater_than": "give a number above {gt}",
    "greater_than_equal": "give {ge} or more",
    "less_than": "give a number below {lt}",
    "less_than_equal": "give {le} or less",
    "too_short": "list at least {min_length}",
    "too_long": "list at most {max_length}",
    "string_too_short": "this may not be empty",
    "string_too_long": "give at most {max_length} characters",
    "string_pattern_mismatch": "give text that matches `{pattern}`",
    "json_invalid": "this is not JSON: {error}",
    "value_error": "{error}",
}
_REMEDY = {kind: remedy for kinds, remedy in _REMEDIES.items() for kind in kinds.split()}
_FORM_TAG = re.compile(r"<[a-z]+>|[a-z-]*\[.*\]|constrained-[a-z]+|str|int|float|date")


class Refusal(Exception):
    """Input that cannot be used. The message gives the cause and the remedy.

    `field` is the option or the dotted path into the spec that is at fault, and `line` the line of
    an uploaded file.
    """

    def __init__(self, message: str, *, field: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.line = line


class Invalid(Refusal):
    """Pydantic's errors in plain words, without the input that they would quote.

    `faults` has the remedy for each field that is at fault, and `lines` the same as text.
    """

    def __init__(self, errors: Sequence[Mapping[str, Any]]) -> None:
        remedies: dict[str, list[str]] = {}
        ours = set()
        for error in errors[:_MOST_FAULTS]:
            if error["type"] != "default_factory_not_called":  # it follows from another error
                field = dotted(error["loc"])[:200]
                remedies.setdefault(field, []).append(_remedy(error))
                if error["type"] == "value_error":
                    ours.add(field)
        # An error inside a value says more than what pydantic adds about the value as a whole.
        self.faults = {
            field: ", or ".join(dict.fromkeys(said))
            for field, said in remedies.items()
            if field in ours or not any(other.startswith(f"{field}.") for other in remedies)
        }
        self.lines = [f"`{at}`: {text}" if at else text for at, text in self.faults.items()]
        super().__init__(_in_a_row(self.lines), field=next(iter(self.faults)) or None)


def fault(field: str | None, remedy: str) -> Any:
    """An error of our own, in the form of pydantic's."""
    place = (field,) if field else ()
    return {"type": "value_error", "loc": place, "input": None, "ctx": {"error": remedy}}


def with_known_keys(given: Any, valid: Collection[str], validate: Callable[[Any], T]) -> T:
    """Refuse a mapping's unknown keys, together with what `validate` finds in the others."""
    from pydantic_core import ValidationError  # the command line starts without it

    if not isinstance(given, dict) or not (strange := [key for key in given if key not in valid]):
        return validate(given)
    errors = [fault(None, _in_a_row(unknown("key", key, valid) for key in strange[:_MOST_FAULTS]))]
    try:
        validate({key: value for key, value in given.items() if key in valid})
    except ValidationError as error:
        errors += error.errors()
    raise ValidationError.from_exception_data("unknown keys", errors)


def unknown(kind: str, given: object, valid: Iterable[str]) -> str:
    """Say that a name is unknown, and offer the nearest valid one.

    >>> unknown("metric", "ndgc", ["precision", "ndcg"])
    "unknown metric 'ndgc'; did you mean 'ndcg'?"
    """
    names, shown = list(valid), str(given)[:80]
    if nearest := get_close_matches(shown.lower(), names, n=1):
        return f"unknown {kind} {shown!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {shown!r}; choose from {', '.join(names)}"


def dotted(location: Iterable[str | int]) -> str:
    """A place in a spec, without the tags by which pydantic tells the forms of a value apart.

    >>> dotted(("questions", "<several>", "sweep", 2)), dotted(("window", "literal['last']"))
    ('questions.sweep.2', 'window')
    """
    return ".".join(str(key) for key in location if not _FORM_TAG.fullmatch(str(key)))


def _in_a_row(parts: Iterable[str]) -> str:
    return "; ".join(parts).replace("?; ", "? ")


def _remedy(error: Mapping[str, Any]) -> str:
    if error["type"] not in _REMEDY:
        return str(error["msg"][:1].lower() + error["msg"][1:])
    context = {
        key: f"{value:g}" if isinstance(value, float) else value
        for key, value in error.get("ctx", {}).items()
    }
    if context.get("pattern", "").startswith(r"^[^\x00"):
        return "remove the control characters, such as line breaks"
    return _REMEDY[error["type"]].format_map(context)
