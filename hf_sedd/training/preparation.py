"""From a job to a model and its tokens. The text itself is gone from memory once this is done."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import TrainerCallback, set_seed

from hf_sedd.corpus import Corpus, corpus_sha256, split_corpus
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.examples import Replies, Slices, Tokens, cut_examples, end_token_id, start_token_id, tokenize
from hf_sedd.network.tokenizer import text_vocabulary
from hf_sedd.scored_text import scored_bytes
from hf_sedd.training.held_out import EARLIER_RUNS, EarlierRun, choose_held_out, earlier_runs, thinned
from hf_sedd.training.hub_data import HubDataset
from hf_sedd.training.inputs import Tell, TrainingData, TrainingJob, read_inputs
from hf_sedd.training.start import (
    example_length,
    new_model,
    store_canvas,
    store_chat_layout,
    trained_model,
    with_licence,
)
from hf_sedd.vocabulary import load_tokenizer
from hub_audit.common.training.checkpoints import TOKENS, Checkpoints
from hub_audit.hub.data_names import data_record

CHARACTERS_PER_TOKEN = 8  # more than a tokenizer takes on average


@dataclass(frozen=True)
class Material:
    tokens: Tokens
    examples: Slices | Replies
    held_out: Slices | Replies | None
    held_out_bytes: int


@dataclass(frozen=True)
class Prepared:
    model: DiffusionModel
    checkpoints: Checkpoints
    record: dict[str, Any]  # what the manifest will say of the run
    files: list[str]  # that the training data was read from
    material: Material | None  # None if the run has finished


def prepare(job: TrainingJob, processes: int, tell: Tell) -> Prepared:
    recipe, inputs = job.recipe, read_inputs(job, tell)
    if inputs.validation is None:
        training, validation = split_corpus(inputs.data.corpus, recipe.validation_fraction)
    else:
        training, validation = inputs.data.corpus, inputs.validation.corpus

    set_seed(recipe.seed % 2**32)
    model: DiffusionModel
    runs: list[EarlierRun] = []
    if job.base is None:
        model, origin = new_model([training, validation], job.tokenizer, job.architecture), dict[str, Any]()
    else:
        model, origin = trained_model(job.base, job.revision, job.tokenizer, job.architecture)
        runs = earlier_runs(model.provenance)
    store_chat_layout(model.tokenizer, training)

    record = {
        "data_sha256": inputs.data.sha256,
        "validation_sha256": inputs.validation and inputs.validation.sha256,
        "processes": processes,
        **asdict(recipe),
    }
    start = {
        "base": model.manifest_sha256,
        "tokens": model.config.tokens,
        "architecture": job.architecture,
        "validation_file": job.validation is not None,
        "validation_tokens": job.validation_tokens,
        "text_sha256": corpus_sha256(training),
        "vocabulary_sha256": _vocabulary_sha256(model.tokenizer),
    }
    checkpoints = Checkpoints(job.out, record | start, job.resume, job.overwrite, job.keep_checkpoints)
    record |= _data_record(job, inputs, runs)
    if checkpoints.outcome() is not None:
        return Prepared(model, checkpoints, record, inputs.files, None)
    if not checkpoints.became_own_base():
        checkpoints.check()
    if job.resumes_first_format:
        _check_vocabulary(checkpoints, model.tokenizer)

    candidate = thinned(validation, CHARACTERS_PER_TOKEN * job.validation_tokens)
    held_out = choose_held_out(candidate, training, runs, inputs)
    if held_out.remark:
        tell(held_out.remark)
    material = _material(model, job, checkpoints, training, held_out.corpus, tell)
    store_canvas(model, material.examples)
    model.generation_config.single_spaces = False  # it writes the spaces that it has learnt
    model.provenance = with_licence(origin, job.license)
    if isinstance(material.examples, Replies):  # the held-out replies have a say in it
        checkpoints = replace(checkpoints, settings=checkpoints.settings | {"canvas": material.examples.canvas})
    return Prepared(model, checkpoints, record, inputs.files, material)


class TokenCache(TrainerCallback):
    """Stores the tokens beside the checkpoints. A resumed run has the same text and vocabulary, or is refused."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        file = Path(args.output_dir, TOKENS)
        if args.should_save and not self.read(file):
            try:
                save_file(vars(self.tokens), file)
            except (OSError, SafetensorError):  # the checkpoints need the room more
                file.unlink(missing_ok=True)

    @staticmethod
    def read(file: Path) -> Tokens | None:
        with suppress(OSError, SafetensorError):
            return Tokens(**load_file(file))
        return None


def _material(
    model: DiffusionModel, job: TrainingJob, checkpoints: Checkpoints, training: Corpus, held_out: Corpus, tell: Tell
) -> Material:
    tokenizer, start_id = model.tokenizer, start_token_id(model)
    length = example_length(model, training, job.architecture)
    cached = TokenCache.read(checkpoints.folder / TOKENS) if job.resume and checkpoints.record.is_file() else None
    tokens = cached or tokenize(training, tokenizer, length, start_id)
    if isinstance(training, list) and end_token_id(tokenizer) is None:
        tell("No bound is measured, since the tokenizer has no end token: the model cannot learn where a reply ends.")
        held_out = ""
    apart = tokenize(held_out, tokenizer, length, start_id) if held_out else None
    canvas = max(tokens.longest_reply, apart.longest_reply if apart else 0)
    return Material(
        tokens,
        cut_examples(tokens, tokenizer, length, overlapping=True, canvas=canvas, start_id=start_id),
        cut_examples(apart, tokenizer, length, canvas=canvas, start_id=start_id) if apart else None,
        scored_bytes(held_out),
    )


def _data_record(job: TrainingJob, inputs: TrainingData, runs: list[EarlierRun]) -> dict[str, Any]:
    record: dict[str, Any] = {EARLIER_RUNS: list(map(asdict, runs))}
    if job.validation is not None:
        record["validation_fraction"] = 0.0
    if isinstance(job.data, HubDataset):
        record |= job.data.record
    return record | data_record(job.data_name, inputs.data.sha256)


def _vocabulary_sha256(tokenizer: Any) -> str:
    return hashlib.sha256(
        json.dumps([tokenizer.get_vocab(), tokenizer.chat_template], sort_keys=True).encode()
    ).hexdigest()


def _check_vocabulary(checkpoints: Checkpoints, tokenizer: Any) -> None:
    """A record of the first format does not say what a new model's vocabulary was, but its checkpoints do."""
    latest = checkpoints.latest()
    if latest is None or not Path(latest, "tokenizer_config.json").is_file():
        return
    if text_vocabulary(load_tokenizer(latest)) != text_vocabulary(tokenizer):
        raise ValueError(
            f"The run in {checkpoints.out} had another vocabulary, so its validation text or tokenizer has changed. "
            "Restore it to resume the run."
        )
