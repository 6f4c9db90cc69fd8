import json
from pathlib import Path


def test_the_demo_ends_with_a_clear_recommendation_and_keeps_nothing(elicitlab):
    ran = elicitlab("demo")
    advice = json.loads(Path("elicitlab-demo/results.json").read_text())["recommendation"]
    assert (ran.code, advice["reason"]) == (0, "clear")
    assert f"Ship {advice['strategy']}." in ran.out
    assert "synthetic" in ran.err
    assert "synthetic" in Path("elicitlab-demo/report.html").read_text()
    assert not Path("data-folder").exists()
