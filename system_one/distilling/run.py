"""A distillation: ask the teacher in rounds, train the student, and keep what the labels bear out."""

import json
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hub_audit.artifact.layout import MANIFEST
from hub_audit.common.training.checkpoints import RECORD
from hub_audit.hub.data_names import data_record, without_file_names
from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.calibration import Calibration
from system_one.data.labels import Example, check_examples
from system_one.data.requests import Rows
from system_one.distilling.report import QuestionReport, Replies, Share
from system_one.distilling.rows import Parted, part, shared_questions, with_text
from system_one.distilling.student import Student
from system_one.distilling.teacher import Teacher, as_slots
from system_one.engine import SystemOne, settings_for
from system_one.evaluation.calibrate import calibrate
from system_one.evaluation.cards import save_with_results
from system_one.fitting.observations import Progress, observe
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.base import QuestionError
from system_one.questions.noul import Noul
from system_one.questions.options import OptionQuestion
from system_one.questions.registry import in_words
from system_one.training.encoders import admit_yes_or_no
from system_one.training.lessons import label_slots
from system_one.training.recipe import Recipe
from system_one.training.run import TrainingJob, identity_of, origin_of, starting_model, train
from system_one.training.splitting import Split
from system_one.wrapping.loading import load_model

ROUNDS = 4
SCHEMA = "system_one_distillation_v1"

Bars = Callable[[str, str], AbstractContextManager[Progress]]
"""From what is being done, and its unit, to where its progress is reported."""


@dataclass(frozen=True)
class DistillationJob:
    student: str | SystemOneModel
    rows: Rows
    out: Path
    calls: int
    recipe: Recipe
    windows: bool | None = None
    device: str | None = None
    dataset: str | None = None
    overwrite: bool = False

    @property
    def folder(self) -> Path:
        """It holds the teacher's answers and the checkpoints, until `out` is written."""
        return self.out.absolute().with_name(f"{self.out.absolute().name}.progress")


@dataclass(frozen=True)
class DistillationResult:
    manifest_sha256: str
    calls: int
    questions: dict[str, QuestionReport]
    notes: list[str]


class Distillation:
    """Making one refuses whatever is wrong with the rows, the questions or the student, before any call is made."""

    def __init__(self, job: DistillationJob, bars: Bars) -> None:
        self.job, self.bars = job, bars
        self.model = starting_model(job.student, job.device)
        backend = self.model.engine.backend
        if not (isinstance(backend, EmbeddingBackend) and backend.learns):
            raise ValueError(
                f"The student is {backend.description}. It must be a sentence encoder or a plain BERT, such as "
                "sentence-transformers/all-MiniLM-L6-v2."
            )
        self.model.config.settings = settings_for(self.model, windows=job.windows).to_dict()
        self.model.calibration = Calibration(seen=self.model.calibration.seen)
        self.examples, self.empty_rows = with_text(job.rows, backend.settings.state_style)
        for name, question in self.examples[0].questions.items():
            if not isinstance(question, backend.learns):
                raise QuestionError(name, f"a student learns only {in_words(backend.learns)} questions. Leave it out.")
        self.questions = shared_questions(self.examples)
        self.admitted = [
            name for name, each in self.questions.items() if isinstance(each, Noul) and not backend.is_trained_on(each)
        ]
        admit_yes_or_no(self.model, self.questions.values())
        check_examples(self.model.engine, self.examples)
        self.parted: Parted = part(self.examples, job.calls, job.recipe.seed)
        if all(len(row.labels) == len(row.questions) for row in self.parted.pool.values()):
            raise ValueError(f"{job.rows.name} has no unlabelled rows to ask a teacher about. Use `system-one train`.")

    def ask(self, teacher: SystemOneModel) -> None:
        teacher.engine.check(self.examples[0].fields or self.questions)
        self.record = {"teacher": identity_of(teacher), "calls": self.job.calls}
        self._begin()
        with self.bars("Reading", "row") as count:
            self.student = Student(self.model.engine, self.parted.pool, self.admitted, count)
        asking = Teacher(teacher.engine, self.questions, self.job.folder / "answers.jsonl", self.job.windows)
        with self.bars("Asking the teacher", "row") as count:
            asking.ask(self.parted.compared, lambda done: count(done, self.job.calls))
            for left in range(ROUNDS, 0, -1):
                rows = self.student.next_rows(asking.answers, (self.job.calls - len(asking.answers)) // left, left)
                asking.ask(rows, lambda done: count(done, self.job.calls))
                if asking.answers and not any(asking.answers.values()):
                    raise ValueError(f"The teacher answered none of {len(asking.answers):,} rows. {asking.problem}")
        self.answers, self.problem = asking.answers, asking.problem

    def finish(self) -> DistillationResult:
        truths = {name: self._labels(name) for name in self.questions}

        def accuracies(replies: Mapping[str, Replies]) -> dict[str, Share | None]:
            return {name: Share.alike(replies.get(name, {}), truths[name]) for name in self.questions}

        own = self._replies(self.model.engine, self.student.calibration)
        untaught = accuracies({name: own[name] for name in self.student.judges})
        model = self._trained("taught")
        written = self._replies(model.engine.uncalibrated, Calibration())
        taught = accuracies(written)
        harmed = [name for name in self.questions if _is_no_better(taught[name], untaught[name])]
        if len(harmed) == len(self.questions):
            model, written = self._untaught(), own
        elif harmed:  # the questions share one body, so it is trained again
            model = self._trained("partly-taught", harmed)
            written = self._replies(model.engine.uncalibrated, Calibration())

        heard = {name: self._heard(name) for name in self.questions}
        kept, teachers = accuracies(written), accuracies(heard)
        reports = {}
        for name in self.questions:
            agreement = Share.alike(written[name], heard[name])
            figures = (kept[name], teachers[name], untaught[name], taught[name])
            reports[name] = QuestionReport(name not in harmed, agreement, *figures)
        manifest = save_with_results(model, self.job.out, None, "")
        shutil.rmtree(self.job.folder)
        return DistillationResult(manifest.sha256, len(self.answers), reports, self._notes())

    def _begin(self) -> None:
        job, file = self.job, self.job.folder / "run.json"
        rows = {"rows": job.rows.sha256, "questions": job.rows.digest, "windows": job.windows}
        run = {"schema_version": SCHEMA, "student": identity_of(self.model), **self.record, **rows}
        run |= asdict(job.recipe) | {"dataset": job.dataset}
        if job.folder.exists() and not file.is_file() and any(job.folder.iterdir()):
            raise FileExistsError(f"{job.folder} holds other files, and the run needs that name. Move it.")
        before = json.loads(file.read_bytes() or "{}") if file.is_file() else {}
        changed = [name for name in run if before.get(name) != run[name]]
        if not changed:
            return
        if before and not job.overwrite:
            raise ValueError(
                f"{job.out} is unfinished, and was begun with other {' and '.join(changed)}. "
                "Repeat that command to finish it, or pass --overwrite to start again."
            )
        shutil.rmtree(job.folder, ignore_errors=True)
        job.folder.mkdir()
        file.write_text(json.dumps(run))

    def _trained(self, name: str, untaught: Collection[str] = ()) -> SystemOneModel:
        job, out = self.job, self.job.folder / name
        if not (out / MANIFEST).exists() or (out / RECORD).exists():
            lessons = self.student.lessons(self.answers, untaught)
            for question in self.questions.keys() - {name for row in lessons for name in row.labels}:
                raise QuestionError(question, f"the teacher answered it for no row. {self.problem}")
            parted = Split(lessons, list(self.parted.held_out.values()))
            run = TrainingJob(self.model, job.rows, out, job.recipe, resume=True, overwrite=True, dataset=job.dataset)
            with self.bars("Training", "step") as count:
                run = replace(run, device=job.device, parted=parted, record=self.record)
                train(run, lambda step, steps, loss: count(step, steps))
        model = load_model(str(out), self.job.device, "float32")
        model.provenance = model.provenance | self._origin()
        return model

    def _untaught(self) -> SystemOneModel:
        """Now the labels that checked it teach it too."""
        rows = [*self.parted.pool.values(), *self.parted.held_out.values()]
        with self.bars("Reading", "row") as count:
            calibrate(self.model, rows, progress=count)
        record = data_record(self.job.dataset, self.job.rows.sha256) | {"rows": len(rows)}
        self.model.provenance = self.model.provenance | self._origin() | {"calibration": record}
        return self.model

    def _origin(self) -> dict[str, Any]:
        origin = without_file_names(origin_of(self.job.student, self.model))
        return {key: value for key, value in origin.items() if key not in ("training", "calibration")}

    def _replies(self, engine: SystemOne, calibration: Calibration) -> dict[str, Replies]:
        """By question, to the held-out rows, of which the model and the calibration have seen none."""
        keys, rows = list(self.parted.held_out), list(self.parted.held_out.values())
        replies: dict[str, Any] = {name: {} for name in self.questions}
        for seen in observe(engine, rows):
            question: OptionQuestion = self.questions[seen.name]
            if not seen.gaps:
                probabilities = question.in_order(seen.answer(engine, calibration))
                replies[seen.name][keys[seen.row]] = as_slots(question, probabilities)
        return replies

    def _heard(self, name: str) -> Replies:
        return {key: self.answers[key][name] for key in self.parted.compared if name in self.answers[key]}

    def _labels(self, name: str) -> Replies:
        labelled: dict[str, Example] = {key: row for key, row in self.parted.checked.items() if name in row.labels}
        return {key: label_slots(self.questions[name], row.labels[name]) for key, row in labelled.items()}

    def _notes(self) -> list[str]:
        notes = [f"The teacher was asked about {len(self.answers):,} rows, of a budget of {self.job.calls:,}."]
        unanswered = sum(len(answers) < len(self.questions) for answers in self.answers.values())
        if unanswered:
            notes.append(f"It left {unanswered:,} of them without an answer. The first: {self.problem}")
        if self.empty_rows:
            notes.append(f"There is no text in {self.empty_rows:,} of the rows, so they are skipped.")
        unread = len(self.parted.pool) - len(self.student.rows)
        if unread:
            notes.append(f"The student cannot read the language or script of {unread:,} of the rows, and skips them.")
        return notes


def _is_no_better(taught: Share | None, untaught: Share | None) -> bool:
    return bool(taught and untaught and taught.figure.value <= untaught.figure.value)
