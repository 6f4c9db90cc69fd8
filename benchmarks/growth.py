"""How one worker's time and memory grow with the users and with the items, on generated data.

python -m benchmarks.growth
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Timed, apart
from elicitlab.data.dataset import Dataset
from elicitlab.data.sample import sample
from elicitlab.experiment import export, prepare, run_locally
from elicitlab.experiment.plan import plan
from elicitlab.spec import Spec

SHAPES = [(3_000, 3_000, 100), (30_000, 3_000, 100), (3_000, 30_000, 100)]
LARGE = 200_000, 85_000, 146
HOLDOUT = {"strategies": ["popularity"], "repeats": 1}
SIGNUP = HOLDOUT | {"protocol": "signup", "questions": 10}
JOBS = {"holdout": HOLDOUT, "signup": SIGNUP} | {
    kind: SIGNUP | {"strategies": [{"type": "informative", "ask": kind}]}
    for kind in ("rate", "pick", "pair", "tags")
}
JOBS["export"] = SIGNUP | {"strategies": ["adaptive"]}


def generate(folder, *shape):
    for name, content in sample(*shape).to_files().items():
        Path(folder, name).write_bytes(content)
    return Timed(0, 0)


def work(job, dataset):
    if job != "export":
        return run_locally(JOBS[job], dataset)
    spec = prepare(Spec.model_validate(JOBS[job] | {"dataset": "any"}), dataset)
    slots, _ = plan(spec, [0], run=None)
    return export("adaptive", [slots[0].unit], dataset).model_dump_json()


def one_repeat(folder, job):
    """From reading the stored dataset to the results."""
    work(job, sample(100, 100))  # loads the kernels
    started, files = time.perf_counter(), {name: Path(folder, name) for name in Dataset.FILES}
    dataset = Dataset.from_files(
        {name: path.read_bytes() for name, path in files.items()}, scale=(1, 5), feedback="explicit"
    )
    work(job, dataset)
    return Timed(time.perf_counter() - started, len(dataset.ratings))


def measured(shape, jobs):
    with TemporaryDirectory() as folder:
        apart(generate, folder, *shape)
        return [apart(one_repeat, folder, job) for job in jobs]


if __name__ == "__main__":
    columns = [measured(shape, JOBS) for shape in SHAPES]
    print("| |", " | ".join(f"{users:,} × {items:,}" for users, items, _ in SHAPES), "|")
    print(f"| --- |{' --- |' * len(SHAPES)}")
    for job, *cells in zip(JOBS, *columns, strict=True):
        print(f"| {job} |", " | ".join(map(str, cells)), "|")
