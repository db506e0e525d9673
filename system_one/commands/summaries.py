"""A batch's summary, worded for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from hub_audit.artifact.errors import some_of
from hub_audit.common.terminal import print_json, printable, stderr

SHOWN_ANSWERS = 8
SHOWN_FAILURES = 20


def print_summary(report: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        print("\n".join(map(printable, _lines(report))))
    for warning in _warnings(report):
        stderr.print(printable(warning), soft_wrap=True)


def _lines(report: Mapping[str, Any]) -> Iterator[str]:
    rows, path = report["rows"], report["path"]
    if "parts_written" in report:
        yield f"{path} holds {rows:,} rows. Parts written: {report['parts_written']:,}, kept: {report['parts_kept']:,}."
    else:
        yield f"Wrote {rows:,} rows to {path}."
    for name, each in report["questions"].items():
        shares = [f"{answer} {share:.1%}" for answer, share in each["shares"].items()]
        if len(shares) > SHOWN_ANSWERS:
            shares[SHOWN_ANSWERS:] = [f"and {len(shares) - SHOWN_ANSWERS} more"]
        abstained = f" Abstained: {each['abstained']:,} of {each['answered']:,}." if each["abstained"] else ""
        steady = " No drift." if each["drift"] and not each["drift"]["drifted"] and not each["drift"]["files"] else ""
        yield f"{name}: {', '.join(shares) or 'no answers'}.{abstained}{steady}"


def _warnings(report: Mapping[str, Any]) -> Iterator[str]:
    if report["errors"]:
        yield f"{report['errors']:,} of the rows could not be answered. Each has an 'error' or 'warnings' that say why."
    for name, each in report["questions"].items():
        if each["drift"]:
            yield from _drift_warnings(name, each["drift"])
    if report.get("passed_over"):
        yield f"These are not in the format of the rows, and were not read: {some_of(report['passed_over'])}."
    if report.get("set_aside"):
        yield f"The rows of these parts are gone or damaged, so they are now hidden: {some_of(report['set_aside'])}."
    failed = list(report.get("failed", {}).values())
    yield from failed[:SHOWN_FAILURES]
    if failed:
        yield f"Files that are not answered: {len(failed):,}. Mend them and repeat the command, which does only those."


def _drift_warnings(name: str, drift: Mapping[str, Any]) -> Iterator[str]:
    answers, confidence = drift["answers"], drift["confidence"]
    if drift["drifted"]:
        changes = []
        if answers["size"] > answers["limit"]:
            changes.append(f"the shares of its answers have moved by {answers['size']:.0%}")
        if confidence["size"] > confidence["limit"]:
            changes.append(f"{confidence['size']:.0%} more of its answers are unsure")
        where = f"{name} has drifted from the rows that the model was calibrated on: {', and '.join(changes)}."
    elif drift["files"]:
        where = f"{name} has drifted in {some_of(drift['files'])}, though not over all the rows."
    else:
        return
    yield f"{where} Its probabilities, and any promise, can no longer be expected to hold. Calibrate on such rows."
