"""Test reports as JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from xml.etree import ElementTree

from shadergen.diagnostics import printable
from shadergen.harness.testing import Report, Task


def junit_xml(
    results: Sequence[tuple[Task, Report]], explain: Callable[[Task, Report], str]
) -> bytes:
    root = ElementTree.Element("testsuites", name="shadergen")
    for op in dict.fromkeys(task.op for task, _ in results):
        own = [(task, report) for task, report in results if task.op == op]
        counts = Counter(report.status for _, report in own)
        totals = {"tests": len(own), "failures": counts["failed"], "skipped": counts["skipped"]}
        suite = ElementTree.SubElement(
            root, "testsuite", {k: str(n) for k, n in totals.items()}, name=op
        )
        for task, report in own:
            case = ElementTree.SubElement(
                suite,
                "testcase",
                classname=f"{op}.{task.backend}",
                name=task.variant,
                time=f"{report.seconds:.3f}",
            )
            if report.status != "passed":
                tag = "failure" if report.status == "failed" else "skipped"
                detail = ElementTree.SubElement(case, tag, message=printable(report.message))
                detail.text = printable(explain(task, report))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document
