"""Options that several commands share."""

from collections.abc import Sequence
from functools import cached_property
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

from elicitlab.errors import Refusal


def _file(help: str) -> Any:
    return typer.Option(exists=True, metavar="FILE", help=help)


SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The experiment, in YAML or JSON.")]
ExperimentId = Annotated[str, typer.Argument(metavar="ID", help="The experiment's id.")]
Ratings = Annotated[Path | None, _file("Upload these ratings, in place of the spec's dataset.")]
Items = Annotated[Path | None, _file("The items' titles and features.")]
Users = Annotated[Path | None, _file("The users' attributes, such as country or age.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


class Files(NamedTuple):
    """Each is a file, or a folder of Parquet parts."""

    ratings: Path | None
    items: Path | None
    users: Path | None


def labels_of(pairs: Sequence[str] | None) -> dict[str, str]:
    labels = {}
    for pair in pairs or ():
        key, _, labels[key] = pair.partition("=")
        if not (key and labels[key]):
            raise Refusal(f"write --label as KEY=VALUE, such as branch=main, not {pair!r}")
    return labels


def reading_options(context: typer.Context) -> dict[str, object]:
    """Those that were given to a `ReadsFiles` command."""
    given: dict[str, object] = context.meta.setdefault("reading options", {})
    return given


class ReadsFiles(TyperCommand):
    """A command with an option for each field of `ReadOptions`, which is loaded only if needed."""

    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), *self._reading_options]

    @cached_property
    def _reading_options(self) -> list[Any]:
        from elicitlab.data.reading import ReadOptions

        def stand_in() -> None: ...

        stand_in.__signature__ = Signature(  # type: ignore[attr-defined]
            [
                _parameter(name, field.annotation, field.description)
                for name, field in ReadOptions.model_fields.items()
            ]
        )
        (holder := typer.Typer(add_completion=False)).command()(stand_in)
        return typer.main.get_command(holder).params


def _parameter(name: str, annotation: object, help: str | None) -> Parameter:
    def keep(context: typer.Context, value: object) -> None:
        if value is not None:
            reading_options(context)[name] = value

    is_flag = annotation in (bool, bool | None)
    names = [f"--{name.replace('_', '-')}"] if annotation is bool else []  # no --no-… for these
    metavar = None if is_flag else "COLUMN" if name.endswith("_column") else "TEXT"
    option = typer.Option(
        None, *names, help=help, metavar=metavar, callback=keep, expose_value=False
    )
    kind = bool | None if is_flag else str | None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind)
