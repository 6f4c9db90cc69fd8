"""`list`, `show`, `cancel` and `delete`: what a service holds."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from elicitlab.errors import Refusal
from elicitlab_app.cli import text
from elicitlab_app.cli.options import AsJson, ExperimentId, labels_of
from elicitlab_app.cli.service import connected

if TYPE_CHECKING:
    from elicitlab.api import Experiment

commands = typer.Typer()

_COLUMNS = ("id", "created (UTC)", "dataset", "status", "verdict", "labels")


@commands.command("list")
def list_experiments(
    status: Annotated[
        Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"] | None,
        typer.Option(metavar="STATUS", help="Such as running, waiting, succeeded or failed."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only those with this label.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List experiments, newest first."""
    labels = labels_of(label)
    with connected() as client:
        found = list(itertools.islice(client.experiments(status=status, labels=labels), limit))
    if as_json:
        typer.echo(f"[{','.join(each.model_dump_json() for each in found)}]".encode())
    elif found:
        text.show(text.table(map(_cells, found), *_COLUMNS))
    else:
        text.say("No experiment was found.")


@commands.command()
def show(
    id: ExperimentId,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the files that run writes.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show an experiment, and its results if it has succeeded."""
    from elicitlab.report import to_terminal
    from elicitlab_app.cli.outputs import Outputs, make_folder, recommended

    with connected() as client:
        experiment = client.experiment(id)
        results = client.results(id) if experiment.status == "succeeded" else None
        questionnaire = None
        if out:
            if results is None:
                raise Refusal(f"experiment {id} is {experiment.status}, and has no files for --out")
            make_folder(out)
            (outputs := Outputs.fetch(client, id)).write(out)
            questionnaire = outputs.questionnaire
        elif results and not as_json:
            questionnaire = recommended(client, id, results)
    if as_json:
        typer.echo(experiment.model_dump_json().encode())
        return
    facts = [*zip(_COLUMNS, _cells(experiment), strict=True), ("error", experiment.error)]
    text.show(text.table(fact for fact in facts if fact[1]))
    if results:
        text.show("", to_terminal(results, questionnaire))


@commands.command()
def cancel(id: ExperimentId) -> None:
    """Cancel an experiment."""
    with connected() as client:
        experiment = client.cancel(id)
    print(f"Experiment {experiment.id}: {experiment.status}")


@commands.command()
def delete(
    id: Annotated[str, typer.Argument(metavar="ID", help="It starts with exp_ or ds_.")],
    with_experiments: Annotated[
        bool, typer.Option("--with-experiments", help="Delete a dataset's experiments too.")
    ] = False,
) -> None:
    """Delete an experiment or a dataset, with its files."""
    with connected() as client:
        client.delete(id, with_experiments=with_experiments)
    print(f"Deleted {id}")


def _cells(experiment: "Experiment") -> list[str | None]:
    progress = "" if experiment.finished_at else f" {experiment.progress:.0%}"
    return [
        experiment.id,
        f"{experiment.created_at:%Y-%m-%d %H:%M}",
        experiment.spec["dataset"],
        experiment.status + progress,
        experiment.verdict,
        " ".join(map("=".join, experiment.labels.items())),
    ]
