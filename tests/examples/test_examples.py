import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from tests.client.fixtures import ROOT, code_blocks
from tests.servers import program

EXAMPLES = ROOT / "examples"


def run_example(name, elicitlab):
    shutil.copytree(EXAMPLES / name, ".", dirs_exist_ok=True)
    spec = yaml.safe_load(Path("experiment.yaml").read_text())
    Path("experiment.yaml").write_text(yaml.safe_dump(spec | {"repeats": 2, "max_repeats": 2}))
    ran = elicitlab("run experiment.yaml --ratings ratings.csv --json")
    assert ran.out, ran.err
    return json.loads(ran.out)


def test_the_own_strategy_is_judged(served_project, elicitlab):
    results = run_example("own-strategy", elicitlab)
    assert results["gates"][0]["gain_pct"] is not None
    assert all(each["elicited"] > 0 for each in results["elicitation"])


def test_implicit_as_the_recommender_gives_both_effects(served_project, elicitlab):
    pytest.importorskip("implicit")
    rows = run_example("implicit", elicitlab)["rows"]
    assert {row["effect"] for row in rows if row["change_pct"]} == {"total", "learning"}


def test_curl_alone_serves_the_turns(served_project):
    program("curl"), program("jq")
    printed = subprocess.check_output(["bash", EXAMPLES / "curl/turns.sh", "ratings.csv"])
    elicitation = json.loads(printed)[0]
    assert elicitation["asked"] == 5 * elicitation["solicitees"]
    assert elicitation["elicited"] > 0


def test_the_guide_shows_the_examples_files():
    assert (
        code_blocks("ci.md", "python")[0] == (EXAMPLES / "own-strategy/onboarding.py").read_text()
    )
    assert code_blocks("ci.md", "yaml")[0] == (EXAMPLES / "ci/elicitlab.yaml").read_text()


@pytest.fixture
def repository(served_project, light, monkeypatch):
    """As the guide leaves it before its first commit."""
    shutil.copy(EXAMPLES / "own-strategy/onboarding.py", ".")
    for name in "gate.sh", "with-service.sh", "elicitlab.yaml":
        shutil.copy(EXAMPLES / "ci" / name, ".")
    Path("data").mkdir()
    shutil.copy("ratings.csv", "data")
    Path("gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(served_project / "gitconfig"))
    subprocess.run([program("git"), "init", "--quiet"], check=True)


def guides_commands():
    """Against the tests' service, as the guide has it for a shared one."""
    return code_blocks("ci.md", "sh")[0].replace("sh with-service.sh /tmp/service ", "")


def test_the_guides_script_passes_unchanged_code_and_blocks_a_broken_change(repository):
    commands = guides_commands()
    assert subprocess.run(["sh", "-ec", commands]).returncode == 0
    Path("onboarding.py").write_text("def ask(turn):\n    return {}\n")
    assert subprocess.run(["sh", "-ec", commands.splitlines()[-1]]).returncode == 1
    assert json.loads(Path("reference/results.json").read_text())["elicitation"][0]["elicited"] > 0


def test_the_guides_gate_catches_a_flipped_sign_that_still_gets_answers(repository, real_data):
    shutil.copy(real_data / "ml-100k/u.data", "data/ratings.csv")
    *commit, gate = guides_commands().splitlines()
    subprocess.run(["sh", "-ec", "\n".join(commit)], check=True)
    code = Path("onboarding.py")
    code.write_text(code.read_text().replace("agg(score", "agg(-score"))
    assert subprocess.run(["sh", "-ec", gate]).returncode == 1
    (judged,) = json.loads(Path("elicitlab-results/results.json").read_text())["gates"]
    assert judged["ci_high"] < judged["min_gain_pct"] < 0


def test_the_guides_script_does_not_compare_installed_code_with_itself(repository, monkeypatch):
    Path("lib").mkdir()
    shutil.move("onboarding.py", "lib")
    monkeypatch.setenv("PYTHONPATH", str(Path("lib").absolute()))
    commands = guides_commands().replace("onboarding.py", "lib")
    ran = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True)
    assert ran.returncode == 2
    assert "ran no code of HEAD" in ran.stderr


def test_the_guides_reference_by_labels_is_found(repository, elicitlab, dataset):
    spec = yaml.safe_load(Path("elicitlab.yaml").read_text()) | {"dataset": dataset.id}
    spec["gates"] = [
        gate | yaml.safe_load(code_blocks("ci.md", "yaml")[2]) for gate in spec["gates"]
    ]
    Path("elicitlab.yaml").write_text(yaml.safe_dump(spec))
    assert elicitlab("run elicitlab.yaml --no-gates --label branch=main").code == 0
    assert json.loads(elicitlab("run elicitlab.yaml --json").out)["verdict"] == "pass"


def test_the_guides_gate_for_mature_users_is_valid(repository, client, dataset):
    spec = yaml.safe_load(Path("elicitlab.yaml").read_text()) | {"dataset": dataset.id}
    valid = client.validate(spec | yaml.safe_load(code_blocks("ci.md", "yaml")[1])).spec
    assert (valid["protocol"]["active_fraction"], valid["update"]) == (1, "fold_in")


@pytest.mark.parametrize(("ending", "code"), [("exit 4", 4), ("kill -TERM $PPID", 143)])
def test_the_service_runs_from_its_own_environment_and_ends(repository, monkeypatch, ending, code):
    monkeypatch.delenv("ELICITLAB_URL")
    monkeypatch.delenv("ELICITLAB_TOKEN")
    script = f"echo $ELICITLAB_URL $ELICITLAB_DATA_DIR; elicitlab list --json; {ending}"
    ran = subprocess.run(
        ["sh", "with-service.sh", sys.prefix, "sh", "-c", script], stdout=subprocess.PIPE
    )
    url, folder, listed = ran.stdout.decode().split()
    assert (ran.returncode, listed, Path(folder).exists()) == (code, "[]", False)
    with pytest.raises(httpx.ConnectError):
        httpx.get(url, trust_env=False)


def test_a_service_that_cannot_start_exits_3():
    script = EXAMPLES / "ci/with-service.sh"
    assert subprocess.run(["sh", script, "absent", "true"]).returncode == 3


def test_the_github_workflow_passes_actionlint():
    subprocess.run([program("actionlint"), EXAMPLES / "ci/github-actions.yml"], check=True)
