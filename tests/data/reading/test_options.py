import subprocess
import sys

import pytest
from pydantic import ValidationError

from elicitlab.data.reading import ReadOptions


@pytest.mark.parametrize(
    "option",
    [
        {"scale": "5,1"},
        {"scale": "1,inf"},
        {"encoding": "hex"},
        {"not_rated": "\0"},
        {"sep": ","},
        {"events": "view"},
        {"events": "view=1,buy=lots"},
        {"likes_from": "nan"},
    ],
)
def test_unusable_option(option):
    with pytest.raises(ValidationError):
        ReadOptions(**option)


def test_options_load_no_polars_and_reading_loads_no_numba():
    script = """
import sys, elicitlab.data.reading.options
import elicitlab.data.reading.record
assert not {"polars", "numpy", "msgspec", "chardet"} & set(sys.modules)
from elicitlab.data.reading import read_dataset
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
