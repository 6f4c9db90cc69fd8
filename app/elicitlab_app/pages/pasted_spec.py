"""A spec that was pasted as text: how it is read, and where in it a fault lies."""

from contextlib import suppress
from typing import Any

import yaml
from pydantic_core import from_json, to_json

from elicitlab.client.specs import parse_spec
from elicitlab.errors import Refusal
from elicitlab_app.limits import Limits
from elicitlab_app.pages import faults

_LONGEST = 50_000


def read(text: str, limits: Limits) -> dict[str, Any]:
    """As the command line reads a file and sends it: as JSON, which holds less than YAML."""
    _check_before_loading(text, limits)
    try:
        spec: dict[str, Any] = from_json(to_json(parse_spec(text, "the text"), bytes_mode="base64"))
    except ValueError:
        raise Refusal("the text has half of a Unicode character, or is nested too deeply") from None
    return spec


def located(refusal: Refusal, text: str) -> str:
    """The refusal of a spec that could be read, with a line for each fault."""
    root, said = None, []
    with suppress(yaml.YAMLError):  # not all JSON is YAML
        root = yaml.compose(text.replace("\t", " "), yaml.SafeLoader)
    for path, message in faults.by_path(refusal).items():
        line = _line(root, path.split(".") if path else [], message)
        place = [f"line {line}"] * bool(line) + [f"`{path}`"] * bool(path)
        said.append((line or 0, f"{', '.join(place)}: {message}" if place else message))
    return "\n".join(fault for _, fault in sorted(said))


def _line(node: yaml.Node | None, path: list[str], message: str) -> int | None:
    """Of the innermost part of the path that the text has, or of the unknown key in that part."""
    for key, (start, value) in _members(node).items():
        if path[:1] == [key]:
            return _line(value, path[1:], message) or int(start.start_mark.line) + 1
        if not path and message.startswith(f"unknown key {key!r}"):
            return int(start.start_mark.line) + 1
    return None


def _members(node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """By key or position: the node with which each member begins, and its value."""
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): (key, value) for key, value in node.value}
    values = node.value if isinstance(node, yaml.SequenceNode) else []
    return {str(n): (value, value) for n, value in enumerate(values)}


def _check_before_loading(text: str, limits: Limits) -> None:
    """YAML is slow to read, very slow when it is deep, and aliases can expand to any size."""
    if len(text) > _LONGEST:
        raise Refusal(f"the spec is over {_LONGEST:,} characters; use the command line")
    depth = 0
    with suppress(yaml.YAMLError, ValueError, OverflowError):  # `parse_spec` will say what is wrong
        for event in yaml.parse(text):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            limits.check_depth(depth)
            if isinstance(event, yaml.AliasEvent):
                raise Refusal("a pasted spec may hold no YAML alias; write it out in full")
