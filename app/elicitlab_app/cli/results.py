"""`compare` and `export`: what to make of finished experiments."""

from pathlib import Path
from typing import Annotated

import typer

from elicitlab.errors import Refusal
from elicitlab_app.cli.install import has_engine
from elicitlab_app.cli.options import AsJson, ExperimentId
from elicitlab_app.cli.service import connected
from elicitlab_app.cli.text import say, show

commands = typer.Typer()


@commands.command()
def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="An experiment's id, or its results.json.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Likewise.")],
    as_json: AsJson = False,
) -> None:
    """Show how experiment B differs from A, in its figures and in its spec."""
    from elicitlab.client.client import is_experiment_id
    from elicitlab.client.specs import load_reference
    from elicitlab.report.comparison import comparison_to_terminal

    if has_engine() and not (is_experiment_id(a) or is_experiment_id(b)):
        from elicitlab.analysis import pairing

        comparison = pairing.compare(load_reference(a), load_reference(b))
    else:
        with connected() as client:
            comparison = client.compare(a, b)
    if as_json:
        typer.echo(comparison.model_dump_json().encode())
    else:
        show(comparison_to_terminal(comparison))


@commands.command()
def export(
    id: ExperimentId,
    strategy: Annotated[str, typer.Argument(metavar="STRATEGY", help="Its name in the results.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where it goes.")] = Path(
        "questionnaire.json"
    ),
) -> None:
    """Fit a strategy on all of the data, and write its questions as JSON."""
    from elicitlab_app.cli.outputs import make_folder, write_whole

    if out.exists() and not out.is_file():
        raise Refusal(f"{out} is not a file; give --out a file's name")
    make_folder(out.parent)
    with connected() as client:
        write_whole(out, client.export(id, strategy).model_dump_json().encode())
    say(f"Wrote the questions of {strategy!r} to {out}")
