"""`system_one.Predictor`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import pyarrow

from hub_audit.common.records.data_file import column_name
from system_one.batch.reference import ModelReference
from system_one.batch.summary import Summary
from system_one.calibration import Calibration
from system_one.data.arrow import ArrowRows, arrow_type
from system_one.data.chunks import check_batch_size, in_chunks
from system_one.data.opening import RowOptions, row_meaning
from system_one.data.requests import Row
from system_one.data.results import ResultTable, answer_rows, extra_columns, kept_names
from system_one.engine import NO_QUESTIONS, check_options
from system_one.questions.forms.any_form import Questions, as_questions
from system_one.questions.stored import default_questions
from system_one.questions.written import WrittenQuestion


@dataclass(frozen=True)
class Answered:
    """Some rows, with a batch of their answers."""

    rows: list[Row]
    answers: Any
    summary: Summary


class Predictor:
    """A small, picklable function from Arrow batches of rows to Arrow batches of answers, for any cluster.

    It holds the model's name, commit and digest, and no weights. The first call in each process loads and audits the
    model, on a GPU that no other worker has if there is one, and later calls reuse it.

    Args:
        model: An artifact's Hub repo id, a folder that every worker can read, or a model that was loaded from either.
        questions: In any form that `as_questions` takes. By default, those that the model was calibrated on.
        keep_columns: The rows' own columns that come first in the result: True for all, or their names.
        probabilities: Whether each option gets a column, `NAME.probability.OPTION`.
        abstain_below: The confidence below which `NAME.abstained` is true.
        calibrated: False answers as if the model had no calibration.
        windows: Whether to read a state past the context in overlapping windows. By default, as the model is set.
        score_readout: Which level a score reports: "median", "mean" or "argmax".
        batch_size: How many rows the model reads at once. By default as `predict` does.
        revision: The repo's branch, tag or commit. It is resolved now, so that every worker gets the same commit.
        manifest_sha256: The digest that the artifact must have. By default, the one that it has now.
        device: Where each worker runs it, such as "cpu".
        dtype: By default the one that it was calibrated in, or else the fast one for each worker's device.
        compile: Whether to use `torch.compile`.
        **options: What the columns mean, such as `text_column="body"`. See `RowOptions`.

    Raises:
        ArtifactError: Here for the artifact's small files, and from a call for a worker's copy of any file.
        ValueError: If a question is unfit, or the model is not saved.
    """

    def __init__(
        self,
        model: Any,
        questions: Questions | None = None,
        *,
        keep_columns: bool | Sequence[str] = False,
        probabilities: bool = False,
        abstain_below: float | None = None,
        calibrated: bool = True,
        windows: bool | None = None,
        score_readout: str = "median",
        batch_size: int | None = None,
        revision: str | None = None,
        manifest_sha256: str | None = None,
        device: str | None = None,
        dtype: str | None = None,
        compile: bool = False,
        **options: Unpack[RowOptions],
    ) -> None:
        check_options(score_readout, abstain_below)
        check_batch_size(batch_size)
        self.model = ModelReference.to(model, revision, manifest_sha256, device=device, dtype=dtype, compiled=compile)
        calibration = self.model.calibration()
        self.questions = default_questions(calibration) if questions is None else as_questions(questions)
        if not self.questions:
            raise ValueError(NO_QUESTIONS)
        extras = extra_columns(calibration if calibrated else Calibration(), abstain_below)
        self.table = ResultTable(WrittenQuestion.each(self.questions), extras, probabilities, score_readout == "mean")
        self.keep_columns = [keep_columns] if isinstance(keep_columns, str) else keep_columns
        self.calibrated, self.batch_size, self.options = calibrated, batch_size, options
        self.asking: dict[str, Any] = {
            "abstain_below": abstain_below,
            "score_readout": score_readout,
            "windows": windows,
        }
        self.meaning = row_meaning(self.questions, options)
        self._is_checked = False

    def schema(self, rows: Any = None) -> Any:
        """The `pyarrow.Schema` of its results. With `keep_columns` it needs `rows`, the schema of its input."""
        answers = [pyarrow.field(name, arrow_type(kind)) for name, kind in self.table.kinds.items()]
        if not self.keep_columns:
            return pyarrow.schema(answers)
        if rows is None:
            raise ValueError("The result keeps columns of the rows, so its schema needs theirs.")
        return pyarrow.schema([*(rows.field(name).with_name(new) for name, new in self._kept(rows).items()), *answers])

    def __call__(self, rows: Any) -> Any:
        """A `RecordBatch` for a `RecordBatch`, a `Table` for a `Table`, and an iterator for an iterator of either.

        The result has a row for each row, in their order. One that cannot be answered has an `error`.
        """
        if isinstance(rows, pyarrow.Table):
            return pyarrow.Table.from_batches(map(self, rows.to_batches()), self.schema(rows.schema))
        if isinstance(rows, Iterator | list | tuple | pyarrow.RecordBatchReader):
            return map(self, rows)
        if not isinstance(rows, pyarrow.RecordBatch):
            raise TypeError(f"A Predictor takes Arrow batches or tables, not {type(rows)}. `predict` takes other rows.")
        own = [rows[name] for name in self._kept(rows.schema)]
        answers = self.answers_to(ArrowRows(rows, self.questions, **self.meaning))
        return pyarrow.record_batch([*own, *answers.columns], schema=self.schema(rows.schema))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_is_checked": False}

    def check(self) -> None:
        """Loads the model in this process, and refuses what it could answer about no row at all."""
        if not self._is_checked:
            self.model.require_as_in_memory()
            with self.model.in_use() as model:
                model.engine.answering(self.calibrated).check(self.questions, self.asking["abstain_below"])
            self._is_checked = True

    def answers_to(self, rows: Iterable[Row]) -> Any:
        """One batch, with the columns of the answers alone."""
        batches = [each.answers for each in self.answer(rows)]
        return pyarrow.concat_batches(batches) if batches else self._batch([])

    def answer(self, rows: Iterable[Row]) -> Iterator[Answered]:
        """A chunk at a time. Other threads have the model between chunks."""
        self.check()
        chunks = None
        while True:
            with self.model.in_use() as model:
                engine = model.engine.answering(self.calibrated)
                chunks = chunks or in_chunks(
                    engine, map(self.table.checked, rows), self.batch_size, self.asking["windows"]
                )
                chunk = next(chunks, None)
                if chunk is None:
                    return
                results = answer_rows(engine, chunk, **self.asking)
            answers = self._batch(list(map(self.table.cells, results)))
            yield Answered(chunk, answers, Summary.of(self.table.asked, chunk, results))

    def _batch(self, cells: list[dict[str, Any]]) -> Any:
        types = {name: arrow_type(kind) for name, kind in self.table.kinds.items()}
        return pyarrow.RecordBatch.from_pylist(cells, pyarrow.schema(types))

    def _kept(self, schema: Any) -> dict[str, str]:
        names = schema.names if self.keep_columns is True else self.keep_columns or []
        written = {column_name(name): name for name in schema.names}
        for name in names:
            if column_name(name) not in written:
                raise ValueError(f"There is no column {name!r} to keep, only {', '.join(map(repr, schema.names))}.")
        return kept_names((written[column_name(name)] for name in names), self.table.kinds)
