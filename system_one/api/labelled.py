"""`system_one.calibrate` and `system_one.evaluate`."""

import os
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from rich.table import Table

from hub_audit.common.progress import Progress, progress_bar
from hub_audit.common.terminal import printable
from hub_audit.hub.data_names import data_record, dataset_name, without_file_names
from hub_audit.hub.provenance import derived_from
from hub_audit.modeling.output import reserved_output
from system_one.api.defaults import open_with_questions, require_examples
from system_one.api.models import Model, engine_of, model_of, name_of, sharing_weights
from system_one.data.labels import Example, check_examples, mostly_picked, read_examples
from system_one.data.opening import Data, RowOptions
from system_one.data.requests import Rows
from system_one.engine import SystemOne, settings_for
from system_one.evaluation import calibrate as fitting
from system_one.evaluation.cards import save_with_results
from system_one.evaluation.display import Displayed
from system_one.evaluation.evaluate import evaluate as evaluate_examples
from system_one.evaluation.mistakes import Evaluation
from system_one.evaluation.report import Report, report_tables
from system_one.fitting.promises import Targets, promise_lines
from system_one.fitting.seen import seen_by
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.forms.any_form import Questions
from system_one.wrapping.loading import load_model


@dataclass(frozen=True, repr=False)
class Calibrated(Displayed):
    """What `calibrate` gives. It prints as tables."""

    model: SystemOneModel
    """It shares its weights with the one that was given."""
    fit: fitting.Fit
    """The readout that was chosen, and what became of each promise."""
    targets: Targets = field(default_factory=Targets)
    manifest_sha256: str | None = None
    """That of the artifact, if one was written."""
    caveat: str | None = None

    @property
    def before(self) -> Report | None:
        """The report on the labelled rows under the earlier calibration."""
        return self.fit.before

    @property
    def after(self) -> Report | None:
        """Each labelled row is judged under a calibration that it took no part in."""
        return self.fit.after

    def parts(self) -> list[Table | str]:
        reports = {"Before": self.before, "After, each row held out from its fit": self.after}
        return [
            *(table for title, report in reports.items() if report for table in report_tables(title, report)),
            f"Options are read by: {self.fit.readout}. Questions fitted: {len(self.model.calibration.priors)}.",
            *map(printable, self.fit.notes),
            *promise_lines(self.fit.promises, self.targets),
            *filter(None, [self.caveat]),
        ]

    def plot(self) -> Any:
        return self.after and self.after.plot()


def calibrate(
    model: Model,
    rows: Data,
    questions: Questions | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    max_error: float | None = None,
    coverage: float | None = None,
    choose_readout: bool = True,
    windows: bool | None = None,
    dataset: str | None = None,
    overwrite: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    revision: str | None = None,
    progress: Progress = True,
    **options: Unpack[RowOptions],
) -> Calibrated:
    """Fits a model's probabilities to your rows. Labels help most, and a sentence encoder learns from the rest too.

    Args:
        model: A loaded model, which stays as it is, or an artifact's folder or Hub repo id.
        rows: A frame, an iterable of records or a file's path. A question's labels are in the column of its name.
        questions: In any form that `as_questions` takes. Rows may bring their own instead. By default, the
            model's own. They are stored, without their examples, and become its own.
        out: A folder to write the calibrated artifact to.
        max_error: Abstain so that at most this share of the answers is wrong, such as 0.05.
        coverage: Give each choice and score a set of options that holds the truth this often, such as 0.9.
        choose_readout: Whether to try the other readouts on labelled rows.
        windows: Whether to read a state past the context in overlapping windows. That becomes the new model's default.
        dataset: The rows' name in the manifest and the card. By default they have none.
        overwrite: Whether to replace what is in `out`.
        device: Where to load a model that is given by name. By default on a GPU, if there is one.
        dtype: What to compute in, for such a model. `out` then runs in it, and keeps its weights as they are stored.
        revision: Its branch, tag or commit on the Hub.
        progress: Whether to show a bar, or a function of the rows done and the rows in all.
        **options: What the columns mean, such as `label_columns={"team": "department"}`. See `RowOptions`.

    Returns:
        The calibrated `model`, with reports from `before` and `after`. A notebook shows it as tables and a plot.

    Raises:
        ValueError: At the first row that cannot be used, before any is read by the model.
        FileExistsError: If `out` is not empty.
    """
    targets, name = Targets(max_error, coverage), name_of(model)
    with nullcontext() if out is None else reserved_output(out, overwrite):
        opened = open_with_questions(rows, questions, options, model, revision)
        given = model_of(model) if name is None else load_model(name, device, dtype, revision)
        fitted = sharing_weights(given)
        if windows is not None:
            fitted.config.settings = settings_for(given, windows=windows).to_dict()
        examples = _examples(given.engine.uncalibrated, opened, windows)
        require_examples(given.calibration, examples)
        if opened.sha256 == given.provenance.get("training", {}).get("data_sha256") and not given.calibration.seen:
            raise ValueError("The model was trained on these rows, so they cannot calibrate it. Give it others.")
        with progress_bar("Reading", progress) as count:
            fit = fitting.calibrate(fitted, examples, choose_readout=choose_readout, progress=count, **vars(targets))
        record = data_record(dataset, opened.sha256) | {"rows": len(examples)}
        fitted.provenance = without_file_names(derived_from(name, given, revision)) | {"calibration": record}
        fitted.manifest_sha256 = None
        result = Calibrated(fitted, fit, targets, caveat=_caveat(targets, fit, bool(given.calibration.promises)))
        if out is None:
            return result
        stored = fitted if name is None else load_model(name, "cpu", None, revision, given.manifest_sha256)
        stored.config.settings, stored.calibration = fitted.config.settings, fitted.calibration
        stored.provenance = fitted.provenance
        may_be_trained_on = "training" in seen_by(given.calibration, given.provenance).unrecorded
        figures = None if may_be_trained_on or mostly_picked(examples) else fit.after
        title = f"{dataset_name(dataset, opened.sha256)}, held out from the fit"
        manifest = save_with_results(stored, Path(out), figures, title)
    fitted.manifest_sha256 = manifest.sha256
    return replace(result, manifest_sha256=manifest.sha256)


def evaluate(
    model: Model | SystemOne,
    rows: Data,
    questions: Questions | None = None,
    *,
    calibrated: bool = True,
    windows: bool | None = None,
    progress: Progress = True,
    **options: Unpack[RowOptions],
) -> Evaluation:
    """Measures accuracy, F1, NLL and calibration on labelled rows, and finds the mistakes.

    Args:
        model: A loaded model or engine, or an artifact's folder or Hub repo id.
        rows: A frame, an iterable of records or a file's path. A question's labels are in the column of its name.
        questions: In any form that `as_questions` takes. Rows may bring their own instead. By default, the
            model's own.
        calibrated: False measures the model as if it had no calibration.
        windows: Whether to read a state past the context in overlapping windows. By default, as the model is set.
        progress: Whether to show a bar, or a function of the rows done and the rows in all.
        **options: What the columns mean, such as `text_column="body"`. See `RowOptions`.

    Returns:
        The figures, `overall` and by name in `questions`; every one of the `mistakes`, the most confident first; and
        each question's `confusion` matrix. `unseen` has the figures without the rows that the model may have been
        fitted on. A notebook shows it as tables and a plot.

    Raises:
        ValueError: At the first row that cannot be used, or if no row has a label.
    """
    opened, engine = open_with_questions(rows, questions, options, model), engine_of(model)
    answering = engine.answering(calibrated)
    examples = _examples(answering, opened, windows)
    with progress_bar("Evaluating", progress) as count:
        return evaluate_examples(answering, examples, count, windows, engine.calibration.seen)


def _examples(engine: SystemOne, rows: Rows, windows: bool | None) -> list[Example]:
    examples = read_examples(rows, engine.settings.state_style, engine.settings.locale)
    check_examples(engine, examples, windows)
    return examples


def _caveat(targets: Targets, fit: fitting.Fit, promised_before: bool) -> str | None:
    if targets != Targets() and not fit.promises:
        return "Nothing is promised: that takes labelled rows and, for --coverage, a choice or a score."
    if promised_before and targets == Targets():
        return "The earlier promises do not hold for the new fit. Renew them with --max-error or --coverage."
    return None
