"""A spec as a team writes it, and as the service takes it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from elicitlab.client.errors import as_refusal
from elicitlab.errors import Refusal
from elicitlab.questionnaire import Questions
from elicitlab.results import Reference, Results
from elicitlab.syntax import Malformed, parse_json, parse_yaml

SpecSource: TypeAlias = Mapping[str, Any] | str | PathLike[str]
ResultsSource: TypeAlias = Results | str | PathLike[str]

MOST_BYTES = 2**20
MOST_VALUES = 100_000  # a few YAML aliases can stand for billions


def load_spec(source: SpecSource) -> dict[str, Any]:
    """A spec from a YAML or JSON file, or a shallow copy of one that is given as a mapping."""
    if isinstance(source, Mapping):
        return dict(source)
    path = Path(source)
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Refusal(f"cannot read the spec {path}: {error.strerror}") from None
    if len(text) > MOST_BYTES:
        raise Refusal(f"{path} is over {MOST_BYTES:,} bytes; is it the spec?")
    spec = parse_spec(text, str(path))
    for strategy in replays(spec):
        strategy["file"] = path.parent.absolute() / strategy["file"]
    return spec


def replays(spec: Mapping[str, Any]) -> Iterator[Any]:
    """The `fixed` strategies, members included, whose `file` is a path."""
    for value in _values(spec.get("strategies")):
        match value:
            case {"type": "fixed", "file": str() | Path()}:
                yield value


def parse_spec(text: str | bytes, source: str) -> dict[str, Any]:
    """JSON or YAML; only JSON if that is how `source` ends. Errors begin with the `source`."""
    try:
        spec = _parse(_decoded(text), only_json=source.endswith(".json"))
    except Malformed as error:
        where = f"{source}, line {error.line}" if error.line else source
        raise Refusal(f"{where}: {error}", line=error.line) from None
    if not isinstance(spec, dict):
        raise Refusal(f"{source} holds no spec; the least one is `strategies: [popularity]`")
    return spec


def externals(spec: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The name and the `call` of each external recommender and strategy, members included."""
    for key, default_name in ("recommender", "recommender"), ("strategies", "external"):
        for value in _values([spec.get(key)]):
            match value:
                case {"type": "external"}:
                    yield str(value.get("name") or default_name), value.get("call")
                case {"member": "external"}:
                    yield default_name, None
                case [*bare_names] if "external" in bare_names:
                    yield default_name, None


def as_json(spec: Mapping[str, Any]) -> bytes:
    """With the files that it names read in, and each function given by its name."""
    _values(spec)  # for its limit
    try:
        return json.dumps(to_jsonable_python(_with_files(spec), fallback=_plain)).encode()
    except (PydanticSerializationError, ValueError, RecursionError) as error:
        raise Refusal(f"the spec cannot be sent as JSON: {error}") from None


def load_reference(source: ResultsSource, field: str | None = None) -> Reference:
    """What a gate or a comparison needs of some results, a `results.json`, or its folder."""
    if isinstance(source, Results):
        return Reference(spec=source.spec, samples=source.samples, origin=source.origin)
    try:
        path = Path(source, "results.json") if Path(source).is_dir() else Path(source)
        return Reference.model_validate_json(path.read_bytes())
    except OSError as error:
        raise Refusal(f"cannot read {source}: {error.strerror}", field=field) from None
    except ValidationError:
        message = f"{source} is not a `results.json`; give the file that `elicitlab run` wrote"
        raise Refusal(message, field=field) from None


def _decoded(text: str | bytes) -> str:
    if isinstance(text, str):
        return text.removeprefix("\ufeff")
    try:
        return text.decode(json.detect_encoding(text))
    except UnicodeDecodeError as error:
        line = text.count(b"\n", 0, error.start) + 1
        raise Malformed("not YAML or JSON in UTF-8; save it so", line) from None


def _parse(text: str, only_json: bool) -> Any:
    """YAML takes most JSON, but none that is indented with tabs."""
    if not (only_json or re.match(r'\s*{\s*"', text)):
        return parse_yaml(text)
    try:
        return parse_json(text)
    except Malformed:
        if not only_json:
            with suppress(Malformed):
                return parse_yaml(text)
        raise


def _values(root: object) -> list[Any]:
    """The root and all that is nested in it."""
    values = [root]
    for value in values:
        if isinstance(value, Mapping | list | tuple):
            values += value.values() if isinstance(value, Mapping) else value
        if len(values) > MOST_VALUES:
            raise Refusal(f"the spec holds over {MOST_VALUES:,} values; use fewer aliases")
    return values


def _with_files(value: Any) -> Any:
    match value:
        case {"type": "fixed", "file": str() | PathLike() | Questions() as file}:
            return {**value, "file": _questions(file)}
        case {"against": {"results": str() | PathLike() | Results() as earlier} as against}:
            # Without the file the gate is inconclusive, and says why.
            exists = isinstance(earlier, Results) or Path(earlier).exists()
            reference = load_reference(earlier, "gates") if exists else None
            return {**value, "against": {**against, "results": reference}}
        case Mapping():
            return {key: _with_files(inner) for key, inner in value.items()}
        case list() | tuple():
            return [_with_files(inner) for inner in value]
    return value


def _questions(source: Questions | str | PathLike[str]) -> Questions:
    """An export without its recommender, which is large and which `fixed` does not use."""
    if isinstance(source, Questions):
        return Questions(**{name: getattr(source, name) for name in Questions.model_fields})
    try:
        return Questions.model_validate_json(Path(source).read_bytes())
    except OSError as error:
        raise Refusal(f"cannot read {source}: {error.strerror}", field="strategies") from None
    except ValidationError as error:
        raise Refusal(
            f"{source} is not a questionnaire ({as_refusal(error)}); "
            "give the file that `elicitlab export` wrote",
            field="strategies",
        ) from None


def _plain(value: Any) -> object:
    if callable(value):
        return f"{value.__module__}:{getattr(value, '__name__', type(value).__name__)}"
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"it holds {value!r:.80}")
