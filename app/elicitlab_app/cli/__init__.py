"""The `elicitlab` command. Each command imports what it needs itself, so help comes at once."""

from typing import Annotated

import typer

from elicitlab_app.cli import demo, experiments, inspect, operate, results, run
from elicitlab_app.cli.exits import exit_codes
from elicitlab_app.cli.install import installed_version, require_engine
from elicitlab_app.cli.text import replace_unprintable_letters

_NEED_ENGINE = "demo", "inspect", "serve", "worker"

app = typer.Typer(
    name="elicitlab",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (demo, run, inspect, experiments, results, operate):
    app.add_typer(module.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(installed_version())
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find out offline which way of asking users for ratings improves recommendations."""
    if context.invoked_subcommand in _NEED_ENGINE:
        require_engine(f"`{context.invoked_subcommand}`")


def main() -> None:
    replace_unprintable_letters()
    with exit_codes():
        app(prog_name="elicitlab")
