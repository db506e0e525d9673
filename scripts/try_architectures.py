"""Wraps a tiny random model of each architecture in transformers' causal mapping, and compares its answers with the
plain forward pass over whole prompts. Exits with 1 if any is wrong, crashes, or is refused though it is causal.

python -m scripts.try_architectures [MODEL_TYPE ...]
"""

import multiprocessing
import resource
import signal
import tempfile
import traceback
import warnings
from collections import defaultdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Annotated

import torch
import transformers
import typer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, MODEL_FOR_MASKED_LM_MAPPING_NAMES

from tests.system_one.architectures import shrunk, verdict

SECONDS = 120
MEMORY_BYTES = 8 * 2**30
AS_DECODER = "+is_decoder"  # BERT and its kin are tried both ways


def main(model_types: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    outcomes = defaultdict(list)
    for model_type in model_types or every_type():
        outcome, detail = in_own_process(model_type)
        outcomes[outcome].append(model_type)
        print(f"{model_type:34}{outcome:11}{' '.join(detail.split())[:240]}", flush=True)
    for outcome, names in outcomes.items():
        print(f"\n{outcome} ({len(names)}): {', '.join(names)}")
    raise typer.Exit("FAILED" in outcomes)


def every_type() -> list[str]:
    encoders = {*MODEL_FOR_CAUSAL_LM_MAPPING_NAMES} & {*MODEL_FOR_MASKED_LM_MAPPING_NAMES, "bert-generation"}
    return sorted([*MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, *(name + AS_DECODER for name in encoders)])


def in_own_process(model_type: str) -> tuple[str, str]:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=report, args=(model_type, sender))
    process.start()
    process.join()
    return receiver.recv() if receiver.poll() else ("FAILED", f"its process ended with {process.exitcode}")


def report(model_type: str, sender: Connection) -> None:
    signal.alarm(SECONDS)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    outcome = "not built"  # until transformers itself has run the tiny model
    try:
        changes = {"is_decoder": True} if model_type.endswith(AS_DECODER) else {}
        backbone = shrunk(model_type.removesuffix(AS_DECODER), **changes)
        outcome = "FAILED"
        with tempfile.TemporaryDirectory() as folder:
            sender.send(verdict(backbone, Path(folder)))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        sender.send((outcome, f"{Path(place.filename).name}:{place.lineno} {type(error).__name__}: {error}"[:1000]))


if __name__ == "__main__":
    typer.run(main)
