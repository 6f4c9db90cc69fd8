from pathlib import Path


def test_the_demo_says_that_it_is_synthetic_and_keeps_nothing(elicitlab):
    ran = elicitlab("demo")
    assert ran.code == 0
    assert "synthetic" in ran.err
    assert "adaptive" in ran.out
    assert "synthetic" in Path("elicitlab-demo/report.html").read_text()
    assert not Path("data-folder").exists()
