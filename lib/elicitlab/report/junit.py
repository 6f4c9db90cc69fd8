"""The gates as JUnit XML, which most CI systems show as tests."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from elicitlab.report.index import ResultsIndex
from elicitlab.report.summary import gates
from elicitlab.results import GateResult, Results


def to_junit(results: Results) -> str:
    """A case for each gate. A failure or an error appears exactly when the verdict is no pass."""
    root, index = Element("testsuites"), ResultsIndex(results)
    suite = SubElement(root, "testsuite", name="elicitlab")
    for gate in results.gates:
        name, figures = "".join(gates.rule(index, gate)), "".join(gates.figures(index, gate))
        case = SubElement(suite, "testcase", classname="elicitlab.gates", name=name)
        if tag := _trouble(gate):
            SubElement(case, tag, type=gate.outcome, message=figures).text = figures
        else:
            SubElement(case, "system-out").text = figures
    if not results.gates:  # some systems take a file without cases for a broken build
        SubElement(suite, "testcase", classname="elicitlab", name="the experiment finished")
    tags = Counter(element.tag for element in suite.iter())
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, suite):
        element.attrib |= {total: str(tags[tag]) for total, tag in totals.items()}
    indent(root)
    return f"""<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n"""


def _trouble(gate: GateResult) -> str | None:
    if gate.outcome == "pass":
        return None
    return "skipped" if gate.informational else "failure" if gate.outcome == "fail" else "error"
