"""The course of a run: plan, tidy the output, write what is missing, and account for every file."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from hub_audit.artifact.errors import some_of
from hub_audit.artifact.writers import sole_writer
from system_one.batch.lake.parts import DRAFT, BadFile, Part, move
from system_one.batch.lake.plan import Plan, make_plan, versions
from system_one.batch.lake.runners import Outcomes, Runner
from system_one.batch.lake.sources import Folder, Listing
from system_one.batch.predictor import Predictor
from system_one.batch.summary import Summary

OUTDATED = ".outdated"


@dataclass(frozen=True)
class LakeResult:
    files: Mapping[str, Summary]
    """Of all the parts that are there now, by their file of rows."""
    parts_written: int
    parts_kept: int
    failed: Mapping[str, str]
    """Why, by file."""
    set_aside: list[str]


def run_lake(
    predictor: Predictor,
    listing: Listing,
    out: Folder,
    runner: Runner,
    *,
    keep_columns: bool,
    overwrite: bool,
    report: Callable[[int, int], object],
) -> LakeResult | None:
    """`report` is told the rows done and the rows in all, or 0 if that is not known. The leader gets the result."""
    with sole_writer(Path(out.root)) if out.is_local and runner.leads else nullcontext():
        plan = make_plan(predictor, listing, out, keep_columns, overwrite) if runner.leads else None
        set_aside = []
        if plan:
            if plan.to_write:
                runner.check(plan.job)
            set_aside = _tidy(plan)
        plan = runner.share(plan)
        assert plan
        outcomes = runner.write(plan.job, plan.to_write, _counter(plan, report)) if plan.to_write else {}
        if not runner.leads:
            return None
        _remove_drafts(out)
        return _result(plan, outcomes, set_aside)


def _tidy(plan: Plan) -> list[str]:
    """Answers whose rows are gone may be the only ones left, so they are hidden from readers and not deleted."""
    out, set_aside = plan.job.out, []
    for name in plan.to_delete:
        out.fs.rm_file(out.path(name))
    for name in plan.to_set_aside:
        folder, file = posixpath.split(name)
        set_aside.append(posixpath.join(folder, f"_{file}{OUTDATED}"))
        move(out.fs, out.path(name), out.path(set_aside[-1]))
    for part in plan.to_widen:
        plan.job.widen(part)
    return set_aside


def _remove_drafts(out: Folder) -> None:
    """Those that killed processes left."""
    for name in out.sizes():
        if name.endswith(DRAFT) and posixpath.basename(name).startswith("."):
            with suppress(FileNotFoundError):
                out.fs.rm_file(out.path(name))


def _counter(plan: Plan, report: Callable[[int, int], object]) -> Callable[[Part, int], None]:
    done = sum(summary.rows for summary in plan.finished.values())
    is_known = all(part.rows for part in plan.to_write)
    total = done + sum(part.rows or 0 for part in plan.to_write) if is_known else 0
    counts: dict[Part, int] = {}

    def count(part: Part, rows: int) -> None:
        nonlocal done
        more = max(rows - counts.get(part, 0), 0)  # a part that is tried again counts once
        counts[part], done = counts.get(part, 0) + more, done + more
        report(done, total)

    report(done, total)
    return count


def _result(plan: Plan, outcomes: Outcomes, set_aside: list[str]) -> LakeResult:
    job = plan.job
    written = {part: outcome for part, outcome in outcomes.items() if isinstance(outcome, Summary)}
    missing = set(map(job.name_of, written)) - job.out.sizes().keys()
    if missing:
        raise FileNotFoundError(
            f"{some_of(missing)} were written, but are not in {job.out.root} as this machine sees it. "
            "Give a folder or a URL that every worker shares."
        )
    failed = {name: source.problem for name, source in plan.sources.items() if source.problem}
    failed |= {part.source: str(outcome) for part, outcome in outcomes.items() if isinstance(outcome, BadFile)}
    for name, version in versions(job.rows, {part.source for part in outcomes}).items():
        if version != plan.sources[name].version:
            failed[name] = f"{name} changed while it was being answered."
    files = defaultdict[str, Summary](Summary)
    for part, summary in {**plan.finished, **written}.items():
        files[part.source] += summary
    return LakeResult(dict(files), len(written), len(plan.finished), dict(sorted(failed.items())), set_aside)
