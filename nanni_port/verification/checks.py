"""What a verification finds, and its JUnit form."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

SAME, CLOSE, DIFFERS, NOT_CHECKED = "same", "within bounds", "DIFFERS", "not checked"


class Check(NamedTuple):
    stage: str  # figures, samples, folds, network, prototypes, space, head, scores or fusion
    subject: str  # such as a job's name
    verdict: str
    detail: str = ""


def judged(stage: str, subject: str, fault: str | None, detail: str = "") -> Check:
    """A check that demands equality. ``fault`` says what is unequal."""
    return Check(stage, subject, DIFFERS, fault) if fault else Check(stage, subject, SAME, detail)


def bounded(stage: str, subject: str, what: str, gap: float, bound: float) -> Check:
    """A check that ``what`` has moved by at most ``bound``."""
    if gap == 0:
        return Check(stage, subject, SAME, what)
    allowed = f", and {bound:.3g} is allowed" if bound else ""
    verdict = CLOSE if gap <= bound else DIFFERS
    return Check(stage, subject, verdict, f"{what} moved by {gap:.3g}{allowed}")


def junit(name: str, checks: Sequence[Check]) -> str:
    """One test case for each check. Its texts must hold no control characters."""
    verdicts = [check.verdict for check in checks]
    counts = {"tests": len(checks), "failures": verdicts.count(DIFFERS), "errors": 0}
    counts["skipped"] = verdicts.count(NOT_CHECKED)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {n: str(v) for n, v in counts.items()})
    suite.set("name", name)
    for stage, subject, verdict, detail in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=subject, name=stage)
        if tag := {DIFFERS: "failure", NOT_CHECKED: "skipped"}.get(verdict):
            ElementTree.SubElement(case, tag, message=detail)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"
