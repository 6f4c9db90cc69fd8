import shutil
import subprocess
import sys
from pathlib import Path

import elicitlab

PROGRAM = """
from unittest.mock import patch
from elicitlab.kernels import is_compiled, total
from elicitlab.settings import Settings

with patch("pathlib.Path.home", side_effect=RuntimeError):  # as for a user id with no account
    Settings()
print(is_compiled(), total.total(1, 2))
"""


def test_a_read_only_install_with_no_home_compiles_without_a_cache(tmp_path):
    copy = tmp_path / "elicitlab"
    shutil.copytree(Path(elicitlab.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    (copy / "kernels/total.py").write_text(
        "from elicitlab.kernels import kernel\n@kernel\ndef total(a, b): return a + b"
    )
    # A file in a folder's place, since permissions would not stop root.
    (blocked := copy / "kernels/__pycache__").touch()
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=tmp_path,
        env={"HOME": str(blocked)},
        capture_output=True,
        text=True,
    )
    assert (ran.stdout, ran.stderr) == ("False 3\n", "")
