"""The docs' own examples run, and their links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.api import sample_files
from tests.cases import run
from tests.client.fixtures import ROOT, code_blocks
from tests.servers import environment, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readmes_calls_with_curl(service, tmp_path):
    program("curl"), program("jq")
    (tmp_path / "ratings.csv").write_bytes(sample_files()["ratings"])
    script = code_blocks("../README.md", "bash")[0].replace("http://127.0.0.1:8000", service.url)
    env = environment({"token": service.token}) | {"no_proxy": "*"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    printed = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, env=env, timeout=100)
    assert b'"change_pct"' in printed
    assert "highest_predicted" in (tmp_path / "report.html").read_text()


def test_the_reference_is_current():
    assert python("docs/reference.py") == (ROOT / "docs/reference.md").read_text(), (
        "run `make docs`"
    )


def test_the_spec_in_the_reference_runs():
    spec = yaml.safe_load(code_blocks("reference.md", "yaml")[0])
    del spec["dataset"]
    assert run(**spec, max_repeats=10).gates[0].gain_pct is not None


def test_the_strategy_and_the_metric_in_the_architecture_work_as_written():
    use = 'spec = {"strategies": ["long_tail"], "metrics": ["first_hit"], "repeats": 1}\n'
    use += "print(run_locally(spec, sample()).rows[0])"
    printed = python("-c", "\n".join([*code_blocks("architecture.md", "python"), use]))
    assert re.search("strategy='long_tail'.* metric='first_hit'", printed)
