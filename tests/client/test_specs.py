import json
from pathlib import Path

import numpy as np
import pytest

from elicitlab.client import Refusal, load_spec
from elicitlab.client.specs import as_json, externals, parse_spec
from elicitlab.syntax import to_yaml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.yaml", "a: [1e-3, é]\r\nb: 2000-05-01"),
        ("s.json", '{\n\t"a": [1e-3, "é"], "b": "2000-05-01"}'),
    ],
)
def test_a_spec_reads_the_same_however_it_was_saved(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding)
    assert load_spec(tmp_path / name) == {"a": [0.001, "é"], "b": "2000-05-01"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"gates: [a]\nseed: 1\ngates: []", "line 3: `gates` is given twice"),
        (b"a: 1\n<<: {gates: [a], gates: []}", "line 2: `gates` is given twice"),
        (b"strategies: [a\nseed: 1", "line 2"),
        (b"", "holds no spec"),
        (b"\xff\x00\x80", "not YAML or JSON"),
        (b"a: !!python/name:os.getcwd", "line 1"),
        (b"a: 1\nseed: !!bool x", "line 2: 'x' is no bool"),
        (b"a: 1\nseed: !!int x", "line 2: 'x' is no int"),
        (b"a: 1\nseed: !!float ''", "line 2: '' is no float"),
        (b"a: 1\nseed: !!timestamp x", "line 2: 'x' is no timestamp"),
        (b"a: 1\nseed: !!map x", "line 2: expected a mapping"),
        (b"a: 1\nlabels: !!int [x]", "line 2: "),
        (b"a: 1\n[b]: 2", "line 2: found unhashable key"),
        (b'a: 1\nb: "\\U99999999"', "line 2: "),
        (b"a: 1\nb: \x07", "line 2: not YAML"),
        (b"a: 1\nb: caf\xe9", "line 2: .* UTF-8"),
        (b'{\n\t"a": 1\n\t"b": 2}', "line 3: not JSON"),
        pytest.param(b"a: 1\nb: " + b"9" * 5000, "line 2: '999.* is no int", id="digits"),
        pytest.param(b"a: 1\nb:\n" + b"- " * 2000, "line 3: the nesting", id="deep"),
        (b"a: &a [*a]", "over 100,000 values"),
        pytest.param(b"#" * 2**21, "is it the spec", id="long"),
    ],
)
def test_a_file_that_is_no_spec_is_refused(tmp_path, text, cause):
    (tmp_path / "s.yaml").write_bytes(text)
    with pytest.raises(Refusal, match=cause):
        as_json(load_spec(tmp_path / "s.yaml"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: [010, 0o10, 0x10, -3, 1.10, .5, 1e3]", {"a": [10, 8, 16, -3, 1.1, 0.5, 1000.0]}),
        ("a: [yes, no, on, 1:30, =, true, ~]", {"a": ["yes", "no", "on", "1:30", "=", True, None]}),
        ("labels: {v: 1.10, 7: no, b: true}", {"labels": {"v": "1.10", "7": "no", "b": "true"}}),
        ("against: {labels: {pr: 007}}", {"against": {"labels": {"pr": "007"}}}),
        ("{name: 1.10, items: [0345, 1e5]}", {"name": "1.10", "items": ["0345", "1e5"]}),
        ("{seed: &n 5, labels: {n: *n}, b: *n}", {"seed": 5, "labels": {"n": "5"}, "b": 5}),
        ("a: {<<: {name: 01, b: 1}, b: 2}", {"a": {"name": "01", "b": 2}}),
        ("{a: &a {<<: {b: 1}, b: 2}, c: {<<: *a}}", {"a": {"b": 2}, "c": {"b": 2}}),
        ("{a: [&a {<<: {b: 1}, b: 2}], c: {<<: *a}}", {"a": [{"b": 2}], "c": {"b": 2}}),
        ('\ufeff{\n\t"a": [\n\t\t1]}', {"a": [1]}),
        ("items: 500", {"items": 500}),
        ('{"a": b}', {"a": "b"}),
    ],
)
def test_values_mean_what_they_say(text, expected):
    assert repr(parse_spec(text, "the text")) == repr(expected)


def test_a_written_spec_reads_back_the_same():
    spec = {"ask": ["0345339681", "12e4", "0o7", "no", "1:30", "", "é"], "a": [1e-5, 8, None, True]}
    assert repr(parse_spec(to_yaml(spec), "the text")) == repr(spec)


def test_json_may_not_repeat_a_key_either():
    with pytest.raises(Refusal, match=r"s\.json: `gates` is given twice"):
        parse_spec('{"gates": [1], "gates": []}', "s.json")


def test_a_bare_external_member_is_found():
    spec = {"strategies": [{"type": "partially_random", "member": "external"}]}
    assert dict(externals(spec)) == {"external": None}


def test_members_and_the_recommender_are_found():
    member = {"type": "external", "call": "a:b"}
    spec = {"recommender": "external", "strategies": [{"type": "voting", "members": [member]}]}
    assert dict(externals(spec)) == {"recommender": None, "external": "a:b"}


def test_functions_and_numpy_values_become_json():
    sent = json.loads(as_json({"call": json.dumps, "tune": np.arange(2), "seed": np.int64(3)}))
    assert sent == {"call": "json:dumps", "tune": [0, 1], "seed": 3}


def test_a_reference_is_read_in_or_is_null(project):
    origin = {
        "id": "exp_1",
        "created_at": "2000-05-01T00:00:00Z",
        "dataset_name": "d",
        "labels": {},
    }
    reference = {"spec": {"seed": 1}, "samples": [], "origin": origin}
    Path("old.json").write_text(json.dumps(reference | {"rows": []}))
    gates = [{"against": {"results": path}} for path in ("old.json", "none.json")]
    sent = [gate["against"]["results"] for gate in json.loads(as_json({"gates": gates}))["gates"]]
    assert sent == [reference, None]


def test_a_reference_of_another_kind_is_refused(project):
    with pytest.raises(Refusal, match=r"ratings\.csv is not a `results\.json`"):
        as_json({"gates": [{"against": {"results": "ratings.csv"}}]})


def test_a_questionnaire_is_read_in_from_beside_the_spec(project):
    stage = {"ask": {"kind": "rate"}, "shown": 1, "screens": 1, "nodes": [{"ask": ["7"]}]}
    Path("specs").mkdir()
    Path("specs/q.json").write_text(json.dumps({"format": 1, "stages": [stage], "titles": {}}))
    Path("specs/s.yaml").write_text(
        "strategies: [&f {type: fixed, file: q.json}, {type: chain, members: [*f]}]"
    )
    alone, chain = json.loads(as_json(load_spec("specs/s.yaml")))["strategies"]
    assert chain["members"] == [alone]
    assert list(alone["file"]) == ["format", "stages", "subjects", "fitted_on"]
    assert alone["file"]["stages"][0]["nodes"][0]["ask"] == ["7"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [("absent.json", "cannot read absent.json"), ("ratings.csv", "is not a questionnaire")],
)
def test_a_questionnaire_of_another_kind_is_refused(project, file, cause):
    with pytest.raises(Refusal, match=cause):
        as_json({"strategies": [{"type": "fixed", "file": file}]})
