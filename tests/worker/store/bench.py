"""A service without a server or a worker: tasks wait in a list until a test runs them."""

import asyncio
import io
from unittest.mock import patch

from elicitlab.data.reading import ReadOptions
from elicitlab_app.actions import datasets, downloads, experiments
from elicitlab_app.service import Service
from elicitlab_worker.store.downloads import Download
from elicitlab_worker.tasks import run_job
from tests.api import SPEC, sample_files
from tests.servers import TOKEN


class Bench:
    def __init__(self, settings):
        self.sent, self.folder, service = [], settings.data_dir / "files", Service(settings, TOKEN)
        self.caller = service.authenticate(TOKEN)
        self.store, service.broker.send = service.store, self.sent.append
        self._loop, files = asyncio.Runner(), {"ratings": io.BytesIO(sample_files()["ratings"])}
        with patch.object(datasets, "READING_SECONDS", 0):
            self._loop.run(
                datasets.upload(self.caller, files=files, name="ratings", options=ReadOptions())
            )
        self.finish()

    def submit(self, **spec):
        return experiments.submit(self.caller, spec=SPEC | spec).id

    def status(self, id):
        return experiments.get(self.caller, id=id)

    def download(self, id, **wanted):
        async def work_meanwhile():
            request = downloads.get(self.caller, id=id, wanted=Download(**wanted))
            waiting = asyncio.ensure_future(request)
            while not waiting.done():
                self.finish()
                await asyncio.sleep(0.01)
            return b"".join(waiting.result().content)

        return self._loop.run(work_meanwhile())

    def step(self):
        run_job(self.store, self.sent.pop(0), lambda: False)

    def finish(self):
        while self.sent:
            self.step()

    def files(self):
        return sorted(self.folder.glob("*/*/*"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._loop.close()
        self.store.engine.dispose()
