"""`demo`: the whole main job, through a service that is gone afterwards."""

from pathlib import Path
from typing import Annotated

import typer

from elicitlab_app.cli.exits import stoppable
from elicitlab_app.cli.service import announce_compiling, embedded
from elicitlab_app.cli.text import say

commands = typer.Typer()

SPEC = {
    "dataset": "synthetic-sample",
    "labels": {"data": "synthetic"},
    "protocol": "signup",
    "questions": 8,
    "strategies": [
        "random",
        "popularity",
        "adaptive",
        {"type": "informative", "name": "grid", "ask": {"kind": "pick", "shown": 30}},
    ],
}


@commands.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the files go.")] = Path(
        "elicitlab-demo"
    ),
) -> None:
    """Compare four sign-up interviews on a synthetic sample, in seconds."""
    say("The demo's data is synthetic: its figures say nothing about real users.")
    from tempfile import TemporaryDirectory

    from elicitlab.data.sample import sample_frames
    from elicitlab_app.cli.outputs import Outputs, make_folder
    from elicitlab_app.cli.progress import shown_progress

    make_folder(out)
    announce_compiling()
    with (
        stoppable(None),
        TemporaryDirectory(prefix="elicitlab-") as folder,
        embedded(Path(folder)) as client,
        shown_progress() as progress,
    ):
        client.upload(*sample_frames(users=1000), name=str(SPEC["dataset"]))
        outputs = Outputs.fetch(client, client.run(SPEC, progress=progress).id)
    outputs.print(as_json=False)
    outputs.write(out)
    say(f"Open {out / 'report.html'} to see the curves and take the interview.")
    say("That was synthetic data. For your own, follow docs/guide.md.")
