"""What strategies, recommenders and protocols share: parameters, a name, and a registry.

A component is one class: its fields are its parameters and its docstring is its description. The
spec's schema, the catalogue and the reference docs are all derived from the registry.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from elicitlab.errors import Refusal, unknown, with_known_keys
from elicitlab.questionnaire import Subjects
from elicitlab.resources import Resources, Sizes

if TYPE_CHECKING:
    from elicitlab.data.population import Population

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
Call = Annotated[
    Name | None, Field(description="`module:function`. The client runs it; the service never does")
]

AttributeNames = Annotated[
    tuple[Name, ...],
    Field(max_length=10),
    AfterValidator(lambda names: tuple(dict.fromkeys(names))),
]

Need = Literal["features", "ratings", "predictions", "scores", "fold_in", "regression", "new_users"]
_WHEN_MISSING: dict[Need, str] = {
    "features": "item features, and the dataset has none; upload it with an item file",
    "ratings": "explicit ratings, and the dataset is implicit feedback",
    "predictions": "predicted ratings, and the recommender only ranks; use one such as `sgd`",
    "scores": "a score for every item, and the recommender sends lists; have it send factors",
    "fold_in": "responses to be folded in; set `update: fold_in`, with a recommender that can",
    "regression": "a recommender that learns from any response, such as `linear`, or another "
    "with `cold_start: prior`",
    "new_users": "users who begin with no known rating; use `protocol: signup`",
}


@dataclass(frozen=True)
class Capabilities:
    """What the data, the protocol and the recommender of an experiment provide."""

    offered: frozenset[Need]
    population: "Population"
    subjects: Subjects = "users"
    """Who is new. With `items`, the roles are swapped."""

    def require(self, who: str, *needs: Need) -> None:
        for need in needs:
            if need == "features" and self.subjects == "items":
                raise Refusal(f"{who} needs item features, and `new_items` asks and lists users")
            if need not in self.offered:
                raise Refusal(f"{who} needs {_WHEN_MISSING[need]}")

    def require_attributes(self, names: Iterable[str]) -> None:
        columns = self.population.users.columns[1:]
        for name in names:
            if not columns:
                raise Refusal("`attributes` need a users file; upload the dataset with one")
            if name not in columns:
                raise Refusal(unknown("attribute", name, columns))


class Parameters(BaseModel):
    """A part of a spec. It refuses a key that it does not know, and offers the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _known_keys_only(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        return with_known_keys(given, cls.model_fields, validate)

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        value = validate(given)
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError(f"give a number, not `{str(given).lower()}`")
        return value


class Component(Parameters):
    kind: ClassVar[str]
    """The name that it is registered under."""
    kind_key: ClassVar[str] = "type"
    """The key that gives that name in a spec."""
    needs: ClassVar[tuple[Need, ...]] = ()
    external: ClassVar[bool] = False

    def check(self, capabilities: Capabilities) -> None:
        """Refuse, at submission, an experiment that this component could not take part in."""
        capabilities.require(f"`{self.kind}`", *self.needs)

    def resources(self, sizes: Sizes) -> Resources:
        """What it needs for one fit, or in one round, with all that is nested in it."""
        return Resources()

    def parts(self) -> Iterator["Component"]:
        """This component and all that are nested in it."""
        yield self
        for member in self.nested():
            yield from member.parts()

    def nested(self) -> Iterator["Component"]:
        """The components among its parameters."""
        for _, value in self:
            for member in value if isinstance(value, tuple) else (value,):
                if isinstance(member, Component):
                    yield member

    @model_serializer(mode="wrap")
    def _with_type(self, parameters: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {self.kind_key: self.kind, **parameters(self)}

    def as_spec(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


C = TypeVar("C", bound=Component)
T = TypeVar("T", bound=Component)


class Registry(Generic[C]):
    """The components of one family. As the metadata of a field, it makes the field hold one."""

    def __init__(self, family: str, key: str = "type") -> None:
        self.family, self.key = family, key
        self.classes: dict[str, Any] = {}

    def register(self, kind: str) -> Callable[[type[T]], type[T]]:
        def add(component: type[T]) -> type[T]:
            component.kind, component.kind_key, self.classes[kind] = kind, self.key, component
            return component

        return add

    def parse(self, given: Any) -> C:
        """From a bare name, or from `{type, ...parameters}`."""
        if isinstance(given, Component):
            given = given.as_spec()
        parameters = dict(given) if isinstance(given, dict) else {self.key: given}
        kind = parameters.pop(self.key, None)
        if not isinstance(kind, str):
            raise ValueError(f"give a {self.family} as a name, or as a mapping with a `{self.key}`")
        if kind not in self.classes:
            raise ValueError(unknown(self.family, kind, sorted(self.classes)))
        component: C = self.classes[kind].model_validate(parameters)
        return component

    def describe(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Each component's name, its description, and the JSON schema of each parameter."""
        for kind, component in sorted(self.classes.items()):
            schema = component.model_json_schema()
            yield kind, inspect.cleandoc(component.__doc__), schema["properties"]

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        def dump(component: Component, info: SerializationInfo) -> dict[str, Any]:
            return component.model_dump(mode="json", exclude_defaults=info.exclude_defaults)

        as_spec = core_schema.plain_serializer_function_ser_schema(dump, info_arg=True)
        return core_schema.no_info_plain_validator_function(self.parse, serialization=as_spec)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, {"type": "object", "required": [self.key]}]}


def import_modules(package: str) -> None:
    """Import a package's modules, so that a new file registers what it holds by itself."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
