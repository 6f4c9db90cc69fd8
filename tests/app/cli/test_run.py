import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from junitparser import JUnitXml

from tests.client.fixtures import SMALL, code_blocks

FILES = {"results.json", "report.html", "report.md", "junit.xml"}
RUN = "run spec.yaml --ratings ratings.csv"
FUNCTIONS = """
import os, time

def good(turn):
    print("chatter")
    os.write(1, b"chatter from C")
    return turn.best(turn.matrix.getnnz(axis=0))

def silent(turn):
    return {}

def crashes(turn):
    return turn.knwon

def counts_threads(turn):
    from threadpoolctl import threadpool_info

    print("threads", max(each["num_threads"] for each in threadpool_info()), flush=True)
    hangs(turn)

def hangs(turn):
    print("hanging", flush=True)
    try:
        time.sleep(60)
    except Exception:
        return {}
"""


def write_spec(function="good", min_gain_pct=-50, **more):
    Path("asking.py").write_text(FUNCTIONS)
    spec = {
        "strategies": [{"type": "external", "name": "mine", "call": f"asking:{function}"}],
        "gates": [{"strategy": "mine", "group": "all", "min_gain_pct": min_gain_pct}],
        "labels": {"folder": Path.cwd().name},
    }
    Path("spec.yaml").write_text(yaml.safe_dump(SMALL | spec | more))


def status(client):
    (experiment,) = client.experiments(labels={"folder": Path.cwd().name})
    return experiment.status


@pytest.mark.parametrize(
    ("spec", "code", "verdict", "said"),
    [
        ({"repeats": 3}, 0, "pass", "-50"),
        ({"function": "silent"}, 1, "fail", "elicited no rating"),
        ({"repeats": 1, "max_repeats": 1}, 4, "inconclusive", "run more repeats"),
    ],
)
def test_the_exit_code_follows_the_verdict(served_project, elicitlab, spec, code, verdict, said):
    write_spec(**spec)
    ran, out = elicitlab(RUN), Path("elicitlab-results")
    assert (ran.code, json.loads((out / "results.json").read_text())["verdict"]) == (code, verdict)
    assert said in " ".join(ran.out.split())
    assert "\x1b" not in ran.out + ran.err
    assert {path.name for path in out.iterdir()} == FILES
    cases = [case for suite in JUnitXml.fromfile(str(out / "junit.xml")) for case in suite]
    assert all(case.is_passed for case in cases) == (code == 0)


def test_json_is_alone_on_standard_output(served_project, elicitlab):
    write_spec()
    ran = elicitlab(f"{RUN} --json --no-gates --label pr=1=2")
    results = json.loads(ran.out)
    assert (ran.code, results["verdict"], results["spec"]["labels"]["pr"]) == (0, None, "1=2")
    assert "chatter from C" in ran.err


def test_the_report_is_added_to_githubs_summary(served_project, elicitlab, monkeypatch):
    write_spec()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("before\n")
    elicitlab(f"{RUN} --out deep/er")
    assert Path("summary.md").read_text() == f"before\n{Path('deep/er/report.md').read_text()}\n"


@pytest.mark.parametrize(
    ("spec", "line", "said"),
    [
        ({"repeets": 3}, RUN, "did you mean 'repeats'"),
        ({"function": "absent"}, RUN, "has no function 'absent'"),
        ({}, "run absent.yaml", "cannot read the spec"),
        ({}, "run spec.yaml", "give --ratings FILE"),
        ({}, "run spec.yaml --scale 1,5", "give --ratings too"),
        ({}, f"{RUN} --label main", "KEY=VALUE"),
        ({}, f"{RUN} --out ratings.csv", "choose another --out"),
        ({}, f"{RUN} --user-column usr", "(--user-column)"),
        ({"repeets": 3}, "validate spec.yaml", "did you mean 'repeats'"),
        ({"sede": 1, "cutoff": 0}, "validate spec.yaml --ratings ratings.csv", "\nerror: `cutoff`"),
        ({"gates": [{"strategy": "mien"}]}, "validate spec.yaml", "unknown strategy 'mien'"),
        ({"metrics": ["mae"]}, "validate spec.yaml --ratings ratings.csv", "only ranks"),
    ],
)
def test_bad_input_exits_2_with_a_remedy(served_project, elicitlab, spec, line, said):
    write_spec(**spec)
    ran = elicitlab(line)
    assert (ran.code, ran.out) == (2, "")
    assert said in ran.err
    assert "Traceback" not in ran.err


def test_a_functions_exception_shows_its_own_traceback(served_project, elicitlab, client):
    write_spec("crashes")
    ran = elicitlab(RUN)
    assert (ran.code, status(client)) == (2, "failed")
    assert "return turn.knwon" in ran.err
    assert ran.err.count('File "') == 1


def test_a_dead_service_exits_3(elicitlab, dead_url, monkeypatch):
    write_spec()
    monkeypatch.setenv("ELICITLAB_URL", dead_url)
    monkeypatch.setenv("ELICITLAB_TOKEN", "secret")
    ran = elicitlab(RUN)
    assert ran.code == 3
    assert "check ELICITLAB_URL" in ran.err
    assert "secret" not in ran.err


def test_the_time_out_stops_a_function_that_hangs(served_project, elicitlab):
    write_spec("hangs")
    ran = elicitlab(f"{RUN} --timeout 1.5")
    assert ran.code == 3
    assert "raise --timeout" in ran.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_experiment(served_project, client, number):
    write_spec("hangs")
    with subprocess.Popen(
        ["elicitlab", *RUN.split()], stderr=subprocess.PIPE, text=True
    ) as process:
        assert "hanging\n" in iter(process.stderr.readline, "")
        time.sleep(0.5)  # Python handles a signal that comes just before a sleep only after it
        process.send_signal(number)
        assert process.wait(20) == 128 + number
    assert status(client) == "cancelled"


def statuses(elicitlab):
    return [one["status"] for one in json.loads(elicitlab("list --json").out)]


def test_the_next_command_cancels_the_experiment_of_a_killed_run(elicitlab):
    write_spec(
        strategies=["random"], gates=[], repeats=100, protocol={"type": "holdout", "rounds": 50}
    )
    with subprocess.Popen(["elicitlab", *RUN.split()], stderr=subprocess.PIPE, text=True) as run:
        assert any(line.startswith("Experiment") for line in run.stderr)
        while_alive = statuses(elicitlab)
        run.kill()
    assert while_alive in (["queued"], ["running"])
    assert statuses(elicitlab) == ["cancelled"]
    assert not list(Path("data-folder/locks").iterdir())


def test_a_runs_own_service_leaves_the_teams_blas_alone_and_ends_with_it(elicitlab):
    write_spec("counts_threads")
    Path("uvicorn.py").write_text("raise ImportError('a file of the team hides a library')")
    alone = subprocess.check_output(
        [sys.executable, "-c", "import asking, numpy; asking.hangs = id; asking.counts_threads(0)"],
        text=True,
    )
    with subprocess.Popen(["elicitlab", *RUN.split()], stderr=subprocess.PIPE, text=True) as run:
        counted = next(line for line in run.stderr if line.startswith("threads"))
        run.kill()
        run.communicate(timeout=60)  # the service shares this pipe, which closes when it has ended
    assert (counted, statuses(elicitlab)) == (alone, ["cancelled"])


def test_the_manuals_commands_run_without_a_service(elicitlab):
    Path("experiment.yaml").write_text(code_blocks("cli.md", "yaml")[0])
    for line in code_blocks("cli.md", "sh")[0].splitlines():
        ran = elicitlab(line.removeprefix("elicitlab "))
        assert ran.code == 0, ran.err
    assert "succeeded" in ran.out
