"""A spec's text as plain data: JSON, or YAML by the rules of version 1.2.

PyYAML follows version 1.1, in which `010` is 8, `no` is false and `1e-3` is text.
"""

import json
import re
from collections.abc import Callable, Hashable
from typing import Any, ClassVar

import yaml
from yaml.reader import ReaderError

_TAG = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?((\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))"
    r"|\.(nan|NaN|NAN)",
    "merge": "<<",
}
_TEXT_KEYS = "labels", "name", "dataset", "strategy", "against", "items", "attributes"
"""They hold names and ids, which keep their spelling: `1.10` is not `1.1`, nor `007` `7`."""


class Malformed(Exception):
    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise Malformed(f"not JSON: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError):
        raise Malformed("a number is too long, or the nesting too deep") from None


def parse_yaml(text: str) -> Any:
    try:
        loader = _Loader(text)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Malformed(f"not YAML or JSON: {error.reason}", line) from None
    try:
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        raise Malformed(str(error.problem), (error.problem_mark or loader).line + 1) from None
    except RecursionError:
        raise Malformed("the nesting is too deep", loader.line + 1) from None
    except (ValueError, OverflowError) as error:  # as from an escape that names no character
        raise Malformed(f"not YAML or JSON: {error}", loader.line + 1) from None


def to_yaml(spec: object) -> str:
    """Text that either version would read as a number, such as the id `0389`, is quoted."""
    return yaml.dump(
        spec, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )


def _without_repeats(
    pairs: list[tuple[str, Any]], line_of: Callable[[Any], int | None] = lambda _: None
) -> dict[str, Any]:
    """Both readers keep the last of two keys, which could drop a gate unnoticed."""
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise Malformed(f"`{key:.80}` is given twice; keep one", line_of(value))
        mapping[key] = value
    return mapping


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + kind, re.compile(rf"({form})\Z")) for kind, form in _PLAIN_SCALARS.items()]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Keys are checked here, before a merge (`<<`) adds those that they may override."""
        node = super().compose_mapping_node(anchor)
        _without_repeats([(str(key.value), key) for key, _ in node.value], _line)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):  # it does not fit its tag
            problem = f"{node.value!r:.80} is no {node.tag.removeprefix(_TAG)}"
            raise Malformed(problem, _line(node)) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        if isinstance(node, yaml.MappingNode):  # a tag can send any node here
            self.flatten_mapping(node)
            node.value = [
                (_as_text(key), _with_text(value, key.value) if key.value in _TEXT_KEYS else value)
                for key, value in node.value
            ]
        return super().construct_mapping(node, deep)

    def construct_yaml_int(self, node: yaml.ScalarNode) -> int:
        return int(node.value, 0 if node.value.startswith(("0o", "0x")) else 10)


_Loader.add_constructor(_TAG + "int", _Loader.construct_yaml_int)


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = (
        yaml.SafeDumper.yaml_implicit_resolvers | _Loader.yaml_implicit_resolvers
    )


def _with_text(node: yaml.Node, key: str) -> yaml.Node:
    """A copy, since an alias may use the same node as a number elsewhere."""
    if isinstance(node, yaml.SequenceNode):
        return yaml.SequenceNode(node.tag, list(map(_as_text, node.value)), node.start_mark)
    if isinstance(node, yaml.MappingNode) and key == "labels":
        pairs = [(name, _as_text(value)) for name, value in node.value]
        return yaml.MappingNode(node.tag, pairs, node.start_mark)
    return node if key == "items" else _as_text(node)  # a lone value there is a count


def _as_text(node: yaml.Node) -> yaml.Node:
    if node.tag.removeprefix(_TAG) in ("bool", "int", "float") and isinstance(node.value, str):
        return yaml.ScalarNode(_TAG + "str", node.value, node.start_mark)
    return node


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
