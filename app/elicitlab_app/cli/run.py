"""`run` and `validate`: from a spec file to a verdict."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from inspect import getmodule
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elicitlab.errors import Refusal
from elicitlab_app.cli.exits import OF_VERDICT, stoppable
from elicitlab_app.cli.install import require_engine
from elicitlab_app.cli.options import (
    AsJson,
    Files,
    Items,
    Ratings,
    ReadsFiles,
    SpecFile,
    Users,
    labels_of,
    reading_options,
)
from elicitlab_app.cli.service import announce_compiling, connected, is_remote, require_service
from elicitlab_app.cli.text import printable, say

if TYPE_CHECKING:
    from elicitlab.client import Client

commands = typer.Typer()


@commands.command(cls=ReadsFiles)
def run(
    context: typer.Context,
    spec_file: SpecFile,
    ratings: Ratings = None,
    items: Items = None,
    users: Users = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the files go.")] = Path(
        "elicitlab-results"
    ),
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Add to the spec's labels.")
    ] = None,
    no_gates: Annotated[
        bool, typer.Option("--no-gates", help="Leave out the gates, as in a run for reference.")
    ] = False,
    timeout: Annotated[
        float | None,
        typer.Option(min=0, max=1e8, metavar="SECONDS", help="Then cancel, and exit 3."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run an experiment, write its reports, and exit by its gates.

    It uses the service at ELICITLAB_URL, or else one of its own. Exit codes: 0 passed, 1 a gate
    failed, 2 bad input, 3 a service error or the time-out, 4 a gate was inconclusive.
    """
    with stoppable(timeout), _stdout_kept_clear():
        from elicitlab.client.team import functions_of
        from elicitlab_app.cli.outputs import Outputs, make_folder, protect_inputs
        from elicitlab_app.cli.progress import shown_progress

        spec = _load(context, spec_file, files := Files(ratings, items, users))
        if not (ratings or "dataset" in spec):
            raise Refusal("there is no data; give --ratings FILE, or name a `dataset` in the spec")
        if label and isinstance(own := spec.get("labels") or {}, dict):
            spec["labels"] = own | labels_of(label)
        if no_gates:
            spec.pop("gates", None)
        require_service()
        functions = functions_of(spec)  # a slip shows before a long upload
        for name, function in functions.items():
            say(f"Function {name!r} from {getattr(getmodule(function), '__file__', function)}")
        protect_inputs(spec, out)
        make_folder(out := out.absolute())
        if not is_remote():
            announce_compiling()
        with connected(beside_team_code=bool(functions)) as client, shown_progress() as progress:
            spec |= _uploaded(context, client, files)
            outputs = Outputs.fetch(client, client.run(spec, progress=progress).id)
    outputs.write(out)
    outputs.add_to_github_summary()
    outputs.print(as_json)
    raise typer.Exit(OF_VERDICT[outputs.results.verdict])


@commands.command(cls=ReadsFiles)
def validate(
    context: typer.Context,
    spec_file: SpecFile,
    ratings: Ratings = None,
    items: Items = None,
    users: Users = None,
) -> None:
    """Check a spec, its functions and its data, and run nothing.

    With neither --ratings nor a dataset in the spec, it checks what it can without a service.
    """
    from elicitlab.client.specs import as_json
    from elicitlab.client.team import functions_of

    spec = _load(context, spec_file, files := Files(ratings, items, users))
    functions_of(spec, need_all=False)
    if ratings or "dataset" in spec:
        with connected() as client:
            valid = client.validate(spec | _uploaded(context, client, files))
        seconds = math.ceil(valid.estimated_seconds or 0)
        estimate = f", roughly {seconds:,} s on one core" if seconds else ""
        work = f"{valid.units:,} units of work{estimate}"
        print(printable(f"{spec_file} is valid, and takes {work}."))
        return

    require_engine(
        "checking a spec without data", "give --ratings, or name a `dataset` in the spec"
    )
    from pydantic import ValidationError

    from elicitlab.client.errors import as_refusal
    from elicitlab.experiment.prepare import prepare_gates
    from elicitlab.metrics import METRICS
    from elicitlab.results import RATES
    from elicitlab.spec import Spec

    try:
        parsed = Spec.model_validate_json(as_json(spec | {"dataset": "unknown"}))
    except ValidationError as error:
        raise as_refusal(error) from None
    metrics = parsed.metrics or list(METRICS)  # the data decides which are measured by default
    prepare_gates(parsed.gates, parsed, metrics[0], [*metrics, *RATES])
    print(printable(f"{spec_file} is well formed. Give --ratings to check it against your data."))


def _load(context: typer.Context, spec_file: Path, files: Files) -> dict[str, Any]:
    from elicitlab.client import load_spec

    if not files.ratings and (any(files) or reading_options(context)):
        raise Refusal("--items, --users and the reading options need an upload; give --ratings too")
    return load_spec(spec_file)


def _uploaded(context: typer.Context, client: "Client", files: Files) -> dict[str, str]:
    """What the upload, if there is one, changes in the spec."""
    ratings, items, users = files
    if ratings is None:
        return {}
    dataset = client.upload(ratings, items, users=users, name=None, **reading_options(context))
    counts = f"{dataset.ratings:,} ratings, {dataset.users:,} users, {dataset.items:,} items"
    say(f"Dataset {dataset.id}: {counts}, {dataset.feedback} feedback")
    if dataset.replaces:
        say(f"  The name {dataset.name!r} now means this one; {dataset.replaces} is still stored.")
    for note in dataset.reading.notes if dataset.reading else ():
        say(f"  {note}")
    return {"dataset": dataset.id}


@contextmanager
def _stdout_kept_clear() -> Iterator[None]:
    """What a team's code prints goes to standard error, even from C or from a child process."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
