"""The suite's result as a table, a page, JSON and JUnit XML."""

import json
import math
from collections import defaultdict
from dataclasses import asdict
from xml.etree import ElementTree

from jinja2 import Environment, PackageLoader

from nanni_port import __version__
from nanni_port.conformance.recordings import EVIDENCE
from nanni_port.conformance.suite import Results

HEADER = ("function", "evidence", "checks", "error", "bound", "result")


def table(results: Results) -> list[list[str]]:
    """A line for each function, evidence and bound: the comparison nearest to its limit."""
    groups = defaultdict(list)
    for _, row in results.rows:
        groups[row.function, EVIDENCE[row.source.evidence], row.bound.name].append(row)
    lines = []
    for (function, evidence, bound), group in sorted(
        groups.items(), key=lambda g: str(g[0]).lower()
    ):
        worst = max(group, key=lambda row: row.share)
        figures = [str(len(group)), f"{worst.error:.1e}", f"{worst.limit:.1e} ({bound})"]
        lines.append([function, evidence, *figures, "ok" if worst.passed else "FAILED"])
    return lines


def as_page(results: Results, device: str) -> str:
    """HTML, with every comparison, bound and source."""
    rows = [row for _, row in results.rows]
    templates = Environment(loader=PackageLoader("nanni_port.conformance", "."), autoescape=True)
    return templates.get_template("page.html.j2").render(
        version=__version__,
        device=device,
        header=HEADER,
        table=table(results),
        rows=rows,
        problems=results.failures,
        not_run=results.not_run,
        expected_failures=results.expected_failures,
        evidence=EVIDENCE,
        bounds=dict.fromkeys(row.bound for row in rows),
        sources=dict.fromkeys(row.source for row in rows),
    )


def as_json(results: Results, device: str) -> str:
    """Strict JSON: the error is null where the two sides cannot be subtracted."""
    comparisons = [
        {
            "case": case,
            "function": row.function,
            "label": row.label,
            "passed": row.passed,
            "error": row.error if math.isfinite(row.error) else None,
            "limit": row.limit if math.isfinite(row.limit) else None,
            "bound": row.bound.name,
            "mismatch": row.mismatch,
            "evidence": row.source.evidence,
            "source": row.source.file,
        }
        for case, row in results.rows
    ]
    content = {
        "passed": not results.failures,
        "version": __version__,
        "device": device,
        "failures": results.failures,
        "not_run": [{"case": case, "reason": reason} for case, reason in results.not_run],
        "expected_failures": [{"case": c, "reason": r} for c, r in results.expected_failures],
        "comparisons": comparisons,
        "sources": [asdict(each) for each in dict.fromkeys(row.source for _, row in results.rows)],
    }
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def as_junit(results: Results, device: str) -> str:
    """A test case for each comparison, each error, and each thing that was not run."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=f"nanni conformance on {device}")

    def add(group: str, name: str, outcome: str | None, message: str) -> None:
        test = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        if outcome:
            printable = "".join(c if c.isprintable() else " " for c in message)  # as XML requires
            ElementTree.SubElement(test, outcome, message=printable)

    for case, row in results.rows:
        add(row.function, f"{case}: {row.label}", None if row.passed else "failure", str(row))
    known = [(case, f"expected failure: {reason}") for case, reason in results.expected_failures]
    for outcome, findings in (("error", results.errors), ("skipped", results.not_run + known)):
        for case, message in findings:
            add("conformance", case, outcome, message)
    suite.set("tests", str(len(suite)))
    for count, outcome in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"*/{outcome}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
