from importlib import import_module

from polars.testing import assert_frame_equal

from tests.cases import SIGNUP, audited


def test_an_audit_is_the_same_in_parts_of_any_size(monkeypatch):
    chain = {"type": "chain", "members": [{"type": "popularity", "ask": "pick"}, "random"]}
    spec = {"protocol": SIGNUP, "strategies": [chain], "questions": 2}
    _, whole = audited(**spec)
    monkeypatch.setattr(import_module("elicitlab.experiment.audit"), "ROWS_AT_ONCE", 200)
    _, in_parts = audited(**spec)
    for name, table in whole.items():
        assert_frame_equal(in_parts[name], table, check_row_order=False)
