import json
import subprocess
from pathlib import Path

import yaml

from elicitlab.data.sample import sample_frames
from tests.cases import run
from tests.client.fixtures import ROOT, code_blocks
from tests.servers import program

USER = """
import { readFileSync } from "node:fs";
const questionnaire = JSON.parse(readFileSync("study/questionnaire.json"));
const show = async (screen) => ({ [screen.shown[0]]: "liked" });
"""


def test_it_leads_to_a_questionnaire_that_runs_and_a_gate_that_fails(served_project):
    sample_frames(400, 500, 40)[0].write_csv("ratings.csv")
    pasted = "".join(code_blocks("guide.md", "sh")).replace("\nEOF", "\nrepeats: 1\nEOF")
    ran = subprocess.run(["bash", "-ec", pasted], capture_output=True, text=True, check=False)
    assert ran.returncode == 1, ran.stderr
    assert json.loads(Path("gate/results.json").read_text())["verdict"] == "fail"

    Path("questionnaire.mjs").write_bytes((ROOT / "examples/reader/questionnaire.mjs").read_bytes())
    script = USER + code_blocks("guide.md", "js")[0] + "console.log(JSON.stringify(firstItems));"
    Path("signup.mjs").write_text(script)
    assert len(set(json.loads(subprocess.check_output([program("node"), "signup.mjs"])))) == 10


def test_the_sign_up_example_compares_every_kind():
    spec = yaml.safe_load((ROOT / "examples/sign-up/experiment.yaml").read_text())
    results = run(**spec, repeats=1)
    assert {kind for arm in results.arms for kind in arm.kinds} == {"rate", "pick", "pair", "tags"}
    assert all(cost.answers > 0 for cost in results.costs)
