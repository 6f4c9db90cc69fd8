"""`inspect`: how a file would be read, with no service."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from elicitlab_app.cli.options import AsJson, Items, ReadsFiles, Users, reading_options
from elicitlab_app.cli.text import printable, show, table

if TYPE_CHECKING:
    from elicitlab.data.reading.record import FileReading, Reading

commands = typer.Typer()

_LONGEST_BAR = 30


@commands.command(cls=ReadsFiles)
def inspect(
    context: typer.Context,
    ratings: Annotated[Path, typer.Argument(exists=True, metavar="FILE", help="The ratings.")],
    items: Items = None,
    users: Users = None,
    as_json: AsJson = False,
) -> None:
    """Show how a ratings file is read and what is in it."""
    from elicitlab.client.uploads import as_file, read_options
    from elicitlab.data.reading import read_dataset

    options = read_options(reading_options(context))
    with ExitStack() as stack:
        given = {"ratings": ratings, "items": items, "users": users}
        files = {k: stack.enter_context(as_file(k, path)) for k, path in given.items() if path}
        _, reading = read_dataset(
            files["ratings"], files.get("items"), options, users=files.get("users")
        )
    if as_json:
        typer.echo(reading.model_dump_json(indent=2).encode())
        return
    show(table(_facts(reading)), "", table(_histogram(reading), "value", "ratings", ""))
    for kind, file in ("Ratings", reading.ratings_file), ("Items", reading.items_file):
        if file:
            print(f"\n{kind} file: {printable(_form(file))}")
            roles = list(file.columns)
            rows = [["column", *file.columns.values()]]
            rows += [["", *(row.get(role) or "" for role in roles)] for row in file.first_rows]
            show(table(rows, "", *roles))
    if reading.users_file:
        print(f"\nUsers file: {printable(_form(reading.users_file))}")
        attributes = [dict(attribute).values() for attribute in reading.attributes]
        show(table(map(list, attributes), "attribute", "kind", "values", "missing"))
    if reading.notes:
        print("", *map(printable, reading.notes), sep="\n")


def _facts(reading: "Reading") -> Iterator[tuple[str, str]]:
    sizes, (low, high) = reading.profile_sizes, reading.scale
    yield "ratings", f"{reading.ratings:,}"
    yield "users", f"{reading.users:,}"
    yield "items", f"{reading.items:,}"
    yield "feedback", f"{reading.feedback}, from {low:g} to {high:g}"
    yield "ratings per user", f"{sizes.min:,} to {sizes.max:,}, median {sizes.median:g}"
    span = reading.time_span
    yield "times", f"{span[0]:%Y-%m-%d} to {span[1]:%Y-%m-%d}" if span else "none"
    yield "repeated pairs", f"{reading.repeats:,}"
    if reading.not_rated:
        yield "not rated", f"{reading.not_rated:,}"
    if reading.events:
        yield "events", ", ".join(f"{kind} {count:,}" for kind, count in reading.events.items())
    if reading.dropped:
        yield "dropped", f"{reading.dropped:,}"
    if reading.items_file:
        yield "features", f"{reading.features:,}, on {reading.share_with_features:.1%} of the items"


def _histogram(reading: "Reading") -> Iterator[tuple[str, str, str]]:
    most = max(each.count for each in reading.histogram)
    for each in reading.histogram:
        values = f"{each.low:g}" if each.low == each.high else f"{each.low:g} to {each.high:g}"
        count = f"{each.count:,}".rjust(len(f"{most:,}"))
        yield values, count, "#" * round(_LONGEST_BAR * each.count / most)


def _form(file: "FileReading") -> str:
    parts = [
        file.format,
        file.encoding,
        file.delimiter and f"delimiter {file.delimiter!r}",
        "with a header" if file.header else "no header",
        f"{file.rows:,} rows",
        file.skipped and f"{file.skipped:,} skipped",
    ]
    return ", ".join(str(part) for part in parts if part)
