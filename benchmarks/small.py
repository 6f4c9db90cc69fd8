"""What a user waits for on small jobs.

python -m benchmarks.small
"""

import itertools
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.measuring import Timed, apart, fastest
from elicitlab import Client
from elicitlab.data.sample import sample, sample_frames
from elicitlab.experiment import run_locally
from elicitlab_app.server import embedded_service


def command(*words, times=1, **env):
    line, env = [Path(sys.executable).with_name("elicitlab"), *words], os.environ | env
    return fastest(lambda: subprocess.run(line, env=env, capture_output=True, check=True), times)


def _first_run(protocol):
    spec = {"protocol": protocol, "strategies": ["popularity", "highest_predicted"], "repeats": 1}
    first, second = (fastest(lambda: run_locally(spec, sample(100, 100)), 1) for _ in "12")
    return Timed(first - second, second)


def compiling(protocol):
    """What the first experiment after an install takes more than the second."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        return apart(_first_run, protocol)


if __name__ == "__main__":
    print(f"elicitlab --help: {command('--help', times=5):.2f} s")
    with TemporaryDirectory() as folder:
        print(f"elicitlab demo: {command('demo', '--out', folder, times=2):.1f} s")
        with embedded_service(Path(folder, "data")) as service:
            client, seeds = Client(service.url, service.token), itertools.count()
            dataset = client.upload(*sample_frames(users=100, items=100, per_user=30)).id
            spec = {"dataset": dataset, "strategies": ["popularity", "random"], "repeats": 3}
            seconds = fastest(
                lambda: client.results(client.run(spec | {"seed": next(seeds)}).id), 5
            )
            print(f"2 strategies, 3 repeats and 100 users, from POST to results: {seconds:.2f} s")
