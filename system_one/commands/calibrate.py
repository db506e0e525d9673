"""`system-one calibrate`."""

from dataclasses import asdict
from typing import Annotated

import typer

from hub_audit.artifact.hashing import sha256_file
from hub_audit.model_options import Device, Encoding, Revision, counting, report_saved
from hub_audit.terminal import JsonFlag, OverwriteFlag, stderr, stdout
from system_one.commands.common import (
    Dtype,
    MediaFlag,
    Model,
    Out,
    QuestionsFile,
    Rows,
    StateColumns,
    load_examples,
    load_model,
)
from system_one.commands.tables import promise_lines, report_table


def calibrate(
    model: Model,
    rows: Rows,
    out: Out,
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    choose_readout: Annotated[bool, typer.Option(help="Try the other readouts on labelled rows.")] = True,
    max_error: Annotated[
        float | None, typer.Option(help="Abstain so that at most this share of the answers is wrong, such as 0.05.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(help="Give each choice a set of options that is right this often, such as 0.9.")
    ] = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    media: MediaFlag = True,
) -> None:
    """Fit priors from any rows, and from labelled ones also the readout, temperatures and tables."""
    from hub_audit.hub.provenance import derived_from
    from hub_audit.modeling.output import reserved_output
    from system_one.fitting import calibrate, results
    from system_one.fitting.promises import Targets

    targets = Targets(max_error, coverage)
    with reserved_output(out, overwrite):
        loaded, examples = load_examples(
            model, rows, questions, state_column, device, dtype, revision, encoding=encoding, media=media
        )
        promised_before = bool(loaded.calibration.promises)
        with counting("Reading") as count:
            fit = calibrate.calibrate(
                loaded, examples, choose_readout=choose_readout, progress=count, **asdict(targets)
            )

        stored = load_model(model, "cpu", "auto", revision, loaded.manifest_sha256)  # to keep its weights as they are
        stored.config.settings, stored.calibration = loaded.config.settings, loaded.calibration
        record = {"data": rows.name, "data_sha256": sha256_file(rows), "rows": len(examples)}
        stored.provenance = derived_from(model, stored, revision) | {"calibration": record}
        manifest = results.save_with_results(stored, out, fit.after, f"{rows.stem}, held out from the fit")
    if not as_json:
        if fit.before and fit.after:
            stdout.print(report_table("Before", fit.before))
            stdout.print(report_table("After, each row held out from its fit", fit.after))
        stdout.print(f"Readout: {fit.readout}. Questions with a prior of their own: {len(stored.calibration.priors)}.")
        for line in promise_lines(fit.promises, targets):
            stdout.print(line, soft_wrap=True)
    if targets != Targets() and not fit.promises:
        stderr.print("Nothing is promised: that takes labelled rows and, for --coverage, a choice or a score.")
    elif promised_before and targets == Targets():
        stderr.print("The earlier promises do not hold for the new fit. Renew them with --max-error or --coverage.")
    report_saved(out, manifest.sha256, as_json, **asdict(fit))
