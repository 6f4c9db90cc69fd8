"""Puts each part of a refusal at the field of a form that can mend it."""

from collections.abc import Mapping

from elicitlab.errors import Invalid, Refusal


def by_path(refusal: Refusal) -> dict[str, str]:
    """The messages by the dotted path at fault, which is empty for the input as a whole."""
    return (
        refusal.faults if isinstance(refusal, Invalid) else {refusal.field or "": refusal.message}
    )


def by_field(refusal: Refusal, fields: Mapping[str, str]) -> dict[str, str]:
    """`fields` gives the field for a path and all below it. What has no field is under `""`.

    >>> by_field(Refusal("too many", field="questions.sweep.2"), {"questions": "questions"})
    {'questions': 'too many'}
    """
    placed: dict[str, list[str]] = {}
    for path, message in by_path(refusal).items():
        above = [known for known in fields if f"{path}.".startswith(f"{known}.")]
        if above:
            placed.setdefault(fields[max(above, key=len)], []).append(message)
        else:
            is_bare = path and isinstance(refusal, Invalid)
            placed.setdefault("", []).append(f"`{path}`: {message}" if is_bare else message)
    return {field: "; ".join(dict.fromkeys(messages)) for field, messages in placed.items()}
