"""What the backends share that read whole texts, or pairs of texts, and have one output for each."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING

from hub_audit.modeling.graphs import Graphs, Traced
from system_one.backends.base import Backend
from system_one.backends.encoder_graph import batches_of_one_length, graph_outputs, traced_encoder
from system_one.backends.job import Job, Readout
from system_one.prompting.states import State
from system_one.prompting.tokenizer import Encoded, Framed, Piece, Tokenizer
from system_one.runtime.batching import batches_by_length
from system_one.runtime.garbage import collecting_rarely
from system_one.runtime.modules import evaluating, is_compiled
from system_one.runtime.pauses import pause
from system_one.runtime.probing import agrees
from system_one.runtime.shapes import Shape
from system_one.runtime.transfers import Uploads, fetch_all, fetch_later
from system_one.settings import Settings

NO_LIMIT = 10**6  # a tokenizer without one records 1e30
BATCH_TOKENS_A_THREAD = 768  # the products reach their full rate, and the activations still fit the cache
PASS_TOKENS_A_THREAD = 32  # a further pass costs about as much as this many tokens of padding


@dataclass(eq=False)
class EncoderInput:
    """One row for the backbone, with its special tokens."""

    text: str
    tokens: list[int]
    token_types: list[int]
    last_start: int
    """The column at which its last text starts."""
    tokens_read: int = 0
    _output: Tensor | None = None

    @classmethod
    def of(cls, text: str, framed: Framed) -> "EncoderInput":
        return cls(text, framed.ids, framed.token_types, framed.last_start)

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def longest(self) -> int:
        return len(self)

    @property
    def output(self) -> Tensor:
        """This row of the backend's `outputs`, in float32 on the host. Columns past its own tokens are padding."""
        fetch_all()
        assert self._output is not None, "a readout must yield before it asks for an output"
        return self._output

    def receive(self, output: Tensor) -> None:
        self.tokens_read, self._output = len(self), output


class Inputs:
    """Adds rows to a job. Questions that need the same row share it."""

    def __init__(self, job: Job, tokenizer: Tokenizer) -> None:
        self.state, self._rows, self._tokenizer = job.state, job.inputs, tokenizer
        self._added: dict[tuple[str | Piece, ...], EncoderInput] = {}
        self._encoded: dict[str, Encoded] = {}

    def encoded(self, text: str) -> Encoded:
        if text not in self._encoded:
            self._encoded[text] = self._tokenizer(Piece(text))
        return self._encoded[text]

    def add(self, *texts: str) -> EncoderInput:
        """One text, or a pair."""
        row = self._added.get(texts)
        if row is None:
            framed = self._tokenizer.frame(*(self.encoded(text).ids for text in texts))
            row = self._new_row(texts, "\n".join(texts), framed)
        return row

    def add_pieces(self, pieces: tuple[Piece, ...], framed: bool) -> EncoderInput:
        """One text, with special tokens in its control pieces. Only if `framed` does the tokenizer add its own."""
        row = self._added.get(pieces)
        if row is None:
            ids = self._tokenizer.ids(*pieces)
            whole = self._tokenizer.frame(ids) if framed else Framed(list(ids), [0] * len(ids), 0)
            row = self._new_row(pieces, "".join([piece.text for piece in pieces]), whole)
        return row

    def _new_row(self, key: tuple[str | Piece, ...], text: str, framed: Framed) -> EncoderInput:
        self._tokenizer.require_room(len(framed.ids))
        row = self._added[key] = EncoderInput.of(text, framed)
        self._rows.append(row)
        return row


class EncoderBackend(Backend):
    """A subclass says which rows answer a question, in `readout`, and what the network makes of rows, in `outputs`."""

    exports = True
    reads_pairs: ClassVar[bool] = False
    """Whether a row may hold two texts."""

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        super().__init__(model, tokenizer, settings, token_budget)
        if self._first_position() is not None and (positions := self.positions()):
            self.tokenizer.context = min(self.tokenizer.context or positions, positions)

    @abstractmethod
    def readout(self, question: Any, inputs: Inputs) -> Readout:
        """Adds the rows that `question` needs, yields, and returns a reading made from their `output`."""

    def outputs(self, arguments: dict[str, Any], real: Tensor) -> Tensor:
        """[rows, ...]. `arguments` are the model's, and `real` has 1 at each token that is no padding."""
        return self.model(**arguments).logits

    def own_context(self) -> int | None:
        limits = (self.positions(), self.tokenizer.stock.model_max_length)
        return min((limit for limit in limits if limit and 0 < limit < NO_LIMIT), default=None)

    def positions(self) -> int | None:
        """How many tokens the network itself has places for."""
        positions = super().own_context()
        return positions and positions - (self._first_position() or 0)

    def traced(self) -> dict[str, Traced]:
        return traced_encoder(self.model, self.outputs, self.tokenizer, self.reads_pairs, self._takes_token_types)

    def graph_facts(self) -> dict[str, Any]:
        return {"first_position": self._first_position()}

    def lay_out(self, job: Job, media: Any, set_size: int | None) -> None:
        inputs = Inputs(job, self.tokenizer)
        for name, question in job.questions.items():
            job.start(name, self.readout(question, inputs))

    def holding_many_jobs(self) -> AbstractContextManager[None]:
        return collecting_rarely()

    def cost(self, job: Job) -> int:
        return sum(len(row) for row in job.inputs if not row.tokens_read)

    def run(self, inputs: Sequence[EncoderInput]) -> None:
        unread = [row for row in inputs if not row.tokens_read]
        if self.graphs:
            self._run_graph(self.graphs, unread)
        else:
            self._run(unread, self.pads)

    def read_apart(self, rows: Sequence[EncoderInput]) -> list[Tensor]:
        """The outputs of rows that belong to no request."""
        with evaluating(self.model):
            self.run(rows)
        return [row.output for row in rows]

    def inputs_apart(self) -> Inputs:
        return Inputs(Job(State(""), {}), self.tokenizer)

    @cached_property
    def pads(self) -> bool:
        """Whether a row's output is the same beside a longer row. Some networks read their padding."""

        def first_output(padded: bool) -> Tensor:
            ids = self.tokenizer(Piece("a")).ids
            row = EncoderInput.of("a", self.tokenizer.frame(ids))
            others = [EncoderInput.of("a a a", self.tokenizer.frame(ids * 3))] if padded else []
            self._plan([row, *others], Uploads(self.device), bucketed=False)()
            is_for_each_token = row.output.ndim > 1
            return row.output[: len(row)] if is_for_each_token else row.output

        return agrees(self.model, "in padded batches", lambda: first_output(True), lambda: first_output(False))

    def _first_position(self) -> int | None:
        """In its table of positions, if it has one. RoBERTa counts on from its padding token."""
        if self.graphs:
            return self.model.facts["first_position"]
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if table is None:
            return None
        padding = getattr(table, "padding_idx", None)
        return 0 if padding is None else padding + 1

    def _run_graph(self, graphs: Graphs, rows: Sequence[EncoderInput]) -> None:
        for batch in batches_of_one_length(rows, self.token_budget):
            for row, output in zip(batch, graph_outputs(graphs, batch), strict=True):
                row.receive(output)
            pause()

    def _run(self, rows: Sequence[EncoderInput], padded: bool) -> None:
        uploads, bucketed = Uploads(self.device), padded and is_compiled(self.model)
        for step in [self._plan(batch, uploads, bucketed) for batch in self._batches(rows, padded)]:
            step()
            pause()

    def _batches(self, rows: Sequence[EncoderInput], padded: bool) -> Iterator[list[EncoderInput]]:
        most_rows = None if padded else 1
        if self.device.type != "cpu":
            return batches_by_length(rows, self.batch_tokens, most_rows)
        threads = torch.get_num_threads()
        budget = min(self.batch_tokens, BATCH_TOKENS_A_THREAD * threads)
        return batches_by_length(rows, budget, most_rows, most_padding=PASS_TOKENS_A_THREAD * threads)

    def _plan(self, rows: Sequence[EncoderInput], uploads: Uploads, bucketed: bool) -> Callable[[], None]:
        """All passes are planned before any is run, so that one upload serves them all."""
        tokens, types = [row.tokens for row in rows], [row.token_types for row in rows]
        shape = Shape.around(tokens, bucketed, self.tokenizer.context)
        real = uploads.add(shape.mask(tokens))
        sent = {"input_ids": uploads.add(shape.pad(tokens, self._pad_token))}
        # Given a mask, transformers waits for the device to say whether it hides anything.
        if bucketed or min(map(len, tokens)) < shape.width:
            sent["attention_mask"] = real
        if self._takes_token_types and any(map(any, types)):
            sent["token_type_ids"] = uploads.add(shape.pad(types, 0))

        def share_out(outputs: Tensor) -> None:
            for row, output in zip(rows, outputs, strict=True):
                row._output = output

        def run() -> None:
            for row in rows:
                row.tokens_read = len(row)
            outputs = self.outputs({name: arrived() for name, arrived in sent.items()}, real())
            fetch_later(outputs[: len(rows)], share_out)

        return run

    @cached_property
    def _pad_token(self) -> int:
        own = getattr(self.model.config, "pad_token_id", None)  # a decoder's classifier looks for this very one
        return own if own is not None else self.tokenizer.stock.pad_token_id or 0

    @cached_property
    def _takes_token_types(self) -> bool:
        return "token_type_ids" in inspect.signature(self.model.base_model.forward).parameters


def require_sequence_classifier(config: Any) -> None:
    if type(config) not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING:
        raise ValueError(f"transformers has no sequence classifier for a {config.model_type} model.")
    if sorted(config.id2label) != list(range(len(config.id2label))):
        raise ValueError(f"The backbone's id2label must count from 0, and its keys are {sorted(config.id2label)}.")
