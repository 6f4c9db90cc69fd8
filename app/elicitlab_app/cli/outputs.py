"""What a finished experiment leaves: its files, and a summary."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import typer

from elicitlab.client import Client, ServiceError
from elicitlab.client.specs import replays
from elicitlab.errors import Refusal
from elicitlab.questionnaire import Questionnaire
from elicitlab.report import to_terminal
from elicitlab.report.index import ResultsIndex
from elicitlab.results import Results
from elicitlab_app.cli.text import say, show

QUESTIONNAIRE = "questionnaire.json"


def make_folder(folder: Path) -> None:
    """Called before the work, so that no result is computed in vain."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"cannot make {folder}: {error.strerror}; choose another --out") from None
    if not os.access(folder, os.W_OK):
        raise Refusal(f"cannot write to {folder}; choose another --out")


def protect_inputs(spec: dict[str, Any], folder: Path) -> None:
    """The winner's questions must not take the place of those that a team has shipped."""
    written = folder / QUESTIONNAIRE
    for strategy in replays(spec):
        with suppress(OSError, ValueError):  # an unreadable file is refused when the spec is sent
            if written.samefile(strategy["file"]):
                raise Refusal(
                    f"the spec reads {written}, which this run would replace; choose another --out"
                )


def write_whole(path: Path, content: bytes) -> None:
    """A spec may name this very file, so none is left half done."""
    (draft := path.with_name(f".{path.name}.{os.getpid()}")).write_bytes(content)
    draft.replace(path)


def recommended(client: Client, id: str, results: Results) -> Questionnaire | None:
    if best := ResultsIndex(results).to_export:
        try:
            return client.export(id, best)
        except (Refusal, ServiceError) as error:  # the results and the verdict stand
            say(f"warning: cannot export {best!r}: {error}")
    return None


@dataclass(frozen=True)
class Outputs:
    files: dict[str, bytes]
    results: Results
    questionnaire: Questionnaire | None

    @classmethod
    def fetch(cls, client: Client, id: str) -> Self:
        files = {
            "results.json": client.download(id, "results"),
            "report.html": client.download(id, "report.html"),
            "report.md": client.download(id, "report.md"),
            "junit.xml": client.download(id, "junit.xml"),
        }
        results = Results.model_validate_json(files["results.json"])
        if questionnaire := recommended(client, id, results):
            files[QUESTIONNAIRE] = questionnaire.model_dump_json().encode()
        return cls(files, results, questionnaire)

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            write_whole(folder / name, content)
        say(f"Wrote {', '.join(self.files)} to {folder}")
        if QUESTIONNAIRE in self.files:
            best, *ties = ResultsIndex(self.results).to_ship
            others = " `elicitlab export` gives those that tie with it." * bool(ties)
            say(f"{QUESTIONNAIRE} holds the questions of {best!r}, which scored best.{others}")
        elif (folder / QUESTIONNAIRE).exists():  # it stays, since a team may have shipped it
            say(f"warning: the {QUESTIONNAIRE} there is an earlier one; this experiment has none")

    def add_to_github_summary(self) -> None:
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                with Path(path).open("ab") as summary:
                    summary.write(self.files["report.md"] + b"\n")
            except OSError as error:  # as in a container that lacks the file; the verdict stands
                say(f"warning: cannot add to GITHUB_STEP_SUMMARY: {error.strerror}")

    def print(self, as_json: bool) -> None:
        if as_json:
            typer.echo(self.files["results.json"])
        else:
            show(to_terminal(self.results, self.questionnaire))
