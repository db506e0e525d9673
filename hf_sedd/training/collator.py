"""Pairs and chats for a Trainer of your own, laid out as `train` lays them out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from torch import Tensor

from hf_sedd.corpus import Corpus
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.examples import Replies, collate, end_token_id, start_token_id, to_examples
from hf_sedd.training.inputs import read_rows
from hf_sedd.training.start import store_canvas, store_chat_layout


class ReplyCollator:
    """Makes batches of rows that have a `prompt` and a `completion`, or `messages`. Only replies are noised and scored.

    A diffusion model sees how many places it has to fill. So that this tells it nothing, each reply is filled up with
    end tokens to one length, the canvas. A Trainer needs `remove_unused_columns=False` to hand the rows over.

    Args:
        model: The model to train. The canvas and the end token are stored in its `generation_config`.
        rows: All the rows that it will get, those for validation too. Their longest reply decides the canvas.

    Attributes:
        canvas: In tokens, with the end token.

    Raises:
        ValueError: If a row is plain text or past the context, or the tokenizer has no end token.
    """

    def __init__(self, model: DiffusionModel, rows: Iterable[Mapping[str, Any]]) -> None:
        self.tokenizer, self.context = model.require_tokenizer(), model.config.max_position_embeddings
        self.start_id, self.canvas = start_token_id(model), 0
        if end_token_id(self.tokenizer) is None:
            raise ValueError("The tokenizer has no end token, so the model could not learn where a reply ends.")
        corpus = read_rows(rows, "The data").corpus
        examples = self._examples(corpus)
        self.canvas = examples.canvas
        store_chat_layout(self.tokenizer, corpus)
        store_canvas(model, examples)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        """`input_ids`, `attention_mask` and `labels`, with a row for each reply."""
        if not all(rows):
            raise ValueError("The rows are empty. Set remove_unused_columns=False in the Trainer's arguments.")
        examples = self._examples(read_rows(rows, "The batch").corpus)
        if examples.canvas > self.canvas:
            raise ValueError(f"A reply is past the canvas of {self.canvas:,} tokens. Give the collator all the rows.")
        return collate([examples[index] for index in range(len(examples))])

    def _examples(self, corpus: Corpus) -> Replies:
        examples = to_examples(corpus, self.tokenizer, self.context, canvas=self.canvas, start_id=self.start_id)
        if not isinstance(examples, Replies):
            raise ValueError('The rows are plain text. They need a "prompt" and a "completion", or "messages".')
        return examples
