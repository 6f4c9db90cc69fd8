"""The service's calls as methods."""

import io
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote
from zipfile import ZipFile

import polars as pl
from pydantic import BaseModel

from elicitlab.api import ENDED, Dataset, Experiment, Judgement, OpenTurn, Page, Status, Validation
from elicitlab.client import uploads
from elicitlab.client.connection import Connection
from elicitlab.client.errors import ServiceError, TimedOut
from elicitlab.client.specs import ResultsSource, SpecSource, as_json, load_reference, load_spec
from elicitlab.client.team import Function, Team, functions_of, in_turn
from elicitlab.errors import Refusal
from elicitlab.questionnaire import Questionnaire
from elicitlab.results import Results, Row, RunComparison
from elicitlab.turns import Answer, Failure, Turn, TurnInfo

M = TypeVar("M", bound=BaseModel)
File = Literal["results", "results.csv", "report.html", "report.md", "junit.xml"]
Progress = Callable[[Experiment], object]

_JSON = {"Content-Type": "application/json"}
_ONE_QUICK_TRY: dict[str, Any] = {"patience": 0, "timeout": 5}
_MOST_INTERVIEWS = 32
"""Adaptive interviews whose training data is kept. A service has about 16 turns open at once."""


class Client:
    """`url` and `token` default to ELICITLAB_URL and ELICITLAB_TOKEN.

    A service that goes away is waited for, up to `patience` seconds. Bad input raises `Refusal`,
    and all other trouble `ServiceError`.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = 120
    ) -> None:
        self._service = Connection(url, token, patience)
        self._training_files: dict[str, dict[str, bytes]] = {}
        """Of each adaptive interview under way, by the id of its first turn."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._service.close()

    def upload(
        self,
        ratings: uploads.Table,
        items: uploads.Table | None = None,
        *,
        users: uploads.Table | None = None,
        name: str | None = None,
        **reading: object,
    ) -> Dataset:
        """Send paths or frames, and wait until they are read. `reading` is as in `ReadOptions`."""
        form = uploads.form_fields(uploads.read_options(reading)) | ({"name": name} if name else {})
        with ExitStack() as stack:
            files = {
                kind: stack.enter_context(uploads.opened(kind, table))
                for kind, table in {"ratings": ratings, "items": items, "users": users}.items()
                if table is not None
            }
            dataset = self._service.fetch(Dataset, "POST", "/datasets", data=form, files=files)
        sent = {"name": dataset.name, "replaces": dataset.replaces}
        while dataset.status == "reading":
            dataset = self._service.fetch(Dataset, "GET", f"/datasets/{dataset.id}?wait=30")
        if dataset.status == "failed":
            raise Refusal(str(dataset.error))
        return dataset.model_copy(update=sent)

    def datasets(self) -> Iterator[Dataset]:
        """Newest first."""
        return self._listed(Page[Dataset], "/datasets")

    def validate(self, spec: SpecSource) -> Validation:
        """Refuse all that `submit` would, and store nothing."""
        return self._post(Validation, "/experiments/validate", load_spec(spec))

    def submit(self, spec: SpecSource) -> Experiment:
        """If it is interrupted, as by Ctrl-C, it leaves no experiment running."""
        headers = _JSON | {"Idempotency-Key": str(uuid.uuid4())}
        request: dict[str, Any] = {"content": as_json(load_spec(spec)), "headers": headers}
        send = partial(self._service.fetch, Experiment, "POST", "/experiments", **request)
        try:
            return send()
        except (Refusal, ServiceError):
            raise
        except BaseException:
            # The service may have accepted it, and only the same key can tell its id.
            with suppress(Refusal, ServiceError):
                self._abandon(send(**_ONE_QUICK_TRY).id)
            raise

    def run(
        self, spec: SpecSource, *, progress: Progress | None = None, timeout: float | None = None
    ) -> Experiment:
        """Submit, and answer the turns with each `call` until the experiment has succeeded.

        Whatever ends it early, Ctrl-C and the time-out included, ends the experiment too.
        """
        functions = functions_of(spec := load_spec(spec))
        id = self.submit(spec).id
        try:
            return self.wait(id, functions, progress=progress, timeout=timeout)
        except BaseException:
            self._abandon(id)
            raise

    def wait(
        self,
        id: str,
        functions: Mapping[str, Function] | None = None,
        *,
        progress: Progress | None = None,
        timeout: float | None = None,
    ) -> Experiment:
        """Until the experiment has succeeded, answer the turns of the names in `functions`.

        A function that raises, or whose answer is refused, fails the experiment with that error.
        """
        team, started = Team(functions or {}), time.monotonic()
        while True:
            experiment = self.experiment(id, wait=1)
            if progress:
                progress(experiment)
            if experiment.status in ENDED:
                return _if_succeeded(experiment)
            if timeout is not None and time.monotonic() - started > timeout:
                done = f"{experiment.progress:.0%} done"
                raise TimeoutError(f"experiment {id} is {done} after {timeout:g} s")
            if experiment.open_turns and not self._answer_some(id, team):
                time.sleep(0.2)  # the turns are another process's to answer

    def experiment(self, id: str, *, wait: float = 0) -> Experiment:
        """`wait` holds the reply for so many seconds, or until it ends or a turn opens."""
        return self._service.fetch(Experiment, "GET", _path(id), params={"wait": wait})

    def experiments(
        self, *, status: Status | None = None, labels: Mapping[str, str] | None = None
    ) -> Iterator[Experiment]:
        """Newest first."""
        label = [f"{key}={value}" for key, value in (labels or {}).items()]
        return self._listed(Page[Experiment], "/experiments", status=status, label=label)

    def cancel(self, id: str) -> Experiment:
        return self._service.fetch(Experiment, "POST", _path(id, "cancel"))

    def delete(self, id: str, *, with_experiments: bool = False) -> None:
        """An experiment, or a dataset. One that has experiments goes only `with_experiments`."""
        if id.startswith("exp_"):
            self._service.send("DELETE", _path(id))
        elif id.startswith("ds_"):
            query = {"with_experiments": with_experiments}
            self._service.send("DELETE", f"/datasets/{quote(id, safe='')}", params=query)
        else:
            raise Refusal(f"{id[:80]!r} is no id; give one that starts with exp_ or ds_")

    def results(self, id: str) -> Results:
        return self._service.fetch(Results, "GET", _path(id, "results"))

    def rows(self, id: str) -> pl.DataFrame:
        """The results' `rows` as a frame."""
        types = dict.fromkeys(Row.model_fields, pl.Float64) | {"round": pl.Int64}
        text = dict.fromkeys(("strategy", "group", "segment", "metric", "effect"), pl.String)
        return pl.DataFrame([dict(row) for row in self.results(id).rows], schema=types | text)

    def download(self, id: str, file: File) -> bytes:
        return self._file(id, file)

    def export(self, id: str, strategy: str) -> Questionnaire:
        """A strategy whose questions are a list or a tree, fitted on all of the data."""
        content = self._file(id, "questionnaires", f"{strategy}.json")
        return Questionnaire.model_validate_json(content)

    def audit(self, id: str, repeat: int) -> dict[str, pl.DataFrame]:
        """All that happened in one repeat, as tables by name."""
        with ZipFile(io.BytesIO(self._file(id, "audit", f"{repeat}.zip"))) as archive:
            return {
                name.removesuffix(".parquet"): pl.read_parquet(archive.read(name))
                for name in archive.namelist()
            }

    def judge(self, id: str, gates: Sequence[Mapping[str, Any]]) -> Judgement:
        """Apply gates to a finished experiment, which stays as it is."""
        return self._post(Judgement, _path(id, "gates"), {"gates": gates})

    def compare(self, a: ResultsSource, b: ResultsSource) -> RunComparison:
        """How `b` differs from `a`. Each is an experiment's id, its results, or their file."""
        pair = {
            key: one if is_experiment_id(one) else load_reference(one)
            for key, one in {"a": a, "b": b}.items()
        }
        return self._post(RunComparison, "/comparisons", pair)

    def open_turns(self, id: str) -> Iterator[OpenTurn]:
        return self._listed(Page[OpenTurn], _path(id, "turns"))

    def turn(self, id: str, turn: OpenTurn) -> Turn:
        """An adaptive interview's training data is fetched once, for all of its turns."""
        kept, first = self._training_files, turn.same_data_as or turn.id
        files = kept.pop(first, {})
        for name in set(Turn.TABLES) - files.keys():
            path = _path(id, "turns", turn.id, f"{name}.parquet")
            files[name] = self._service.send("GET", path).content
        if turn.screen != turn.screens:
            kept[first] = {name: files[name] for name in Turn.TRAINING_TABLES}
            if len(kept) > _MOST_INTERVIEWS:
                del kept[next(iter(kept))]
        return Turn.from_files(TurnInfo.model_validate(dict(turn)), files)

    def answer(self, id: str, turn: OpenTurn, answer: Answer) -> None:
        """If it is refused, the turn stays open."""
        path = _path(id, "turns", turn.id, "answer")
        body = answer.model_dump_json(exclude_none=True)
        self._service.send("PUT", path, content=body, headers=_JSON)

    def _answer_some(self, id: str, team: Team) -> bool:
        """One turn at a time, so that progress shows and a time-out holds between turns."""
        turn = next((turn for turn in self.open_turns(id) if turn.name in team.functions), None)
        if turn is None:
            return False
        try:
            answer = team.answer(whole := self.turn(id, turn))
            try:
                self.answer(id, turn, answer)
            except Refusal as refusal:
                raise in_turn(whole, refusal) from None
        except Refusal as refusal:
            # If the turn is gone, another process has answered it or the experiment has ended.
            if any(other.id == turn.id for other in self.open_turns(id)):
                self._fail(id, turn, Failure.of(refusal))
                raise
        return True

    def _fail(self, id: str, turn: OpenTurn, failure: Failure) -> None:
        path = _path(id, "turns", turn.id, "failure")
        with suppress(Refusal, ServiceError):  # they must not hide the function's own error
            self._service.send("PUT", path, json=failure.model_dump())

    def _abandon(self, id: str) -> None:
        """A failure here must not hide why the experiment is given up."""
        with suppress(Refusal, ServiceError):
            self._service.send("POST", _path(id, "cancel"), **_ONE_QUICK_TRY)

    def _file(self, id: str, *path: str) -> bytes:
        """The reply comes once a worker has made the file, which may outlast any time-out."""
        while True:
            with suppress(TimedOut):
                return self._service.send("GET", _path(id, *path)).content
            self.experiment(id)  # raises if the service itself is silent

    def _post(self, model: type[M], path: str, body: Mapping[str, Any]) -> M:
        return self._service.fetch(model, "POST", path, content=as_json(body), headers=_JSON)

    def _listed(self, model: type[Page[M]], path: str, **filters: Any) -> Iterator[M]:
        while True:
            given = {name: value for name, value in filters.items() if value}
            page = self._service.fetch(model, "GET", path, params=given)
            yield from page.items
            if page.next is None:
                return
            filters["cursor"] = page.next


def is_experiment_id(source: ResultsSource) -> bool:
    """A file such as `exp_1.json` is none."""
    return isinstance(source, str) and re.fullmatch(r"exp_\w+", source) is not None


def _path(id: str, *rest: str) -> str:
    return "/".join(["/experiments", *(quote(part, safe="") for part in (id, *rest))])


def _if_succeeded(experiment: Experiment) -> Experiment:
    if experiment.status == "succeeded":
        return experiment
    ending = f"failed: {experiment.error}" if experiment.status == "failed" else "was cancelled"
    raise (Refusal if experiment.refused else ServiceError)(f"experiment {experiment.id} {ending}")
