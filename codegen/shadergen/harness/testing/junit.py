"""Test reports as JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree import ElementTree

from shadergen.diagnostics import printable
from shadergen.harness.tasks import SANITIZER
from shadergen.harness.testing.results import Repeat, Result, explained


def junit_xml(results: Sequence[Result], repeat: Repeat, left_out: Sequence[str]) -> bytes:
    """The report. Each suite's output has the lines `left_out`, which say what was not run."""
    root = ElementTree.Element("testsuites", name="shadergen")
    for op in dict.fromkeys(result.task.op for result in results):
        own = [case for result in results if result.task.op == op for case in _cases(result)]
        counts = Counter(result.status for result in own)
        totals = {"tests": len(own), "failures": counts["failed"], "skipped": counts["skipped"]}
        suite = ElementTree.SubElement(
            root, "testsuite", {k: str(n) for k, n in totals.items()}, name=op
        )
        for result in own:
            task = result.task
            language = f".{task.source_language}" if task.backend == SANITIZER else ""
            seconds = sum(each.seconds for each in (result.report, result.alongside) if each)
            case = ElementTree.SubElement(
                suite,
                "testcase",
                classname=f"{op}.{task.backend}{language}",
                name=task.variant,
                time=f"{seconds:.3f}",
            )
            if result.status != "passed":
                tag = "failure" if result.status == "failed" else "skipped"
                message = printable(result.message)
                detail = ElementTree.SubElement(case, tag, message=message)
                detail.text = explained(result, repeat).as_text()
            elif result.cached:
                ElementTree.SubElement(
                    case, "system-out"
                ).text = "cached: unchanged since it passed"
        if left_out:
            ElementTree.SubElement(suite, "system-out").text = "\n".join(left_out)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _cases(result: Result) -> Iterator[Result]:
    """A row's test case, and one more where the sanitizer had to skip it."""
    yield result
    if result.alongside and result.alongside.status == "skipped":
        yield Result(replace(result.task, backend=SANITIZER), result.alongside)
