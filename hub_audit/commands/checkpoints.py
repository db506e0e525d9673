"""The `inspect`, `scan` and `convert` commands of `hub-audit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hub_audit.checkpoints.report import PROFILES, inspect_checkpoint
from hub_audit.checkpoints.scan import DEFAULT_DEPTH
from hub_audit.checkpoints.scan import scan as find_models
from hub_audit.checkpoints.sizes import DEFAULT_SHARD_SIZE
from hub_audit.commands import tables
from hub_audit.common.terminal import BAD_INPUT, JsonFlag, OverwriteFlag, print_json, printable, stderr

CHECKPOINT_HELP = "A safetensors, torch, TorchScript or NPZ file, a shard index, or a model's folder."


def inspect(
    file: Annotated[Path, typer.Argument(help=CHECKPOINT_HELP, readable=False)],
    profile: Annotated[str | None, typer.Option(help=f"Also judge it as: {' or '.join(PROFILES)}.")] = None,
    sha256: Annotated[bool, typer.Option("--sha256", help="Hash the file, which reads all of it.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List what a checkpoint holds, without loading it or running anything in it."""
    with _errors(as_json):
        report = inspect_checkpoint(file, sha256, profile=profile)
    if as_json:
        print_json(report)
    else:
        tables.show_report(report)


def scan(
    roots: Annotated[
        list[Path] | None, typer.Argument(help="Folders to search; by default the Hub cache.", readable=False)
    ] = None,
    depth: Annotated[int, typer.Option(help="Levels of folders to enter. A Hub cache is read whole.")] = DEFAULT_DEPTH,
    as_json: JsonFlag = False,
) -> None:
    """Find the models on this machine, and say what stops each one from running."""
    with _errors(as_json):
        models = find_models(*roots or (), depth=depth, warn=lambda text: _note(text, "yellow"))
    found = runnable = 0
    for found, model in enumerate(models, 1):
        runnable += model.runnable
        if as_json:
            print_json(asdict(model))
            continue
        if found == 1:
            tables.show_scan_heading()
        tables.show_model(model)
    if not as_json:
        _note(f"{found:,} found, {runnable:,} runnable." if found else f"No models found within {depth} levels.")


def convert(
    source: Annotated[Path, typer.Argument(help=CHECKPOINT_HELP, readable=False)],
    out: Annotated[Path, typer.Argument(help="A folder, or one file ending in .safetensors.", readable=False)],
    group: Annotated[str | None, typer.Option(help="The tensors to take, as inspect names them: model, ema.")] = None,
    max_shard_size: Annotated[str, typer.Option(help="The most that one file in a folder holds.")] = DEFAULT_SHARD_SIZE,
    raw_dtype: Annotated[str | None, typer.Option(help="What an NPZ's raw values are, such as bfloat16.")] = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a checkpoint's weights as safetensors, then read them back and compare."""
    from hub_audit.checkpoints.convert import convert_checkpoint  # numpy takes longer to import than `inspect` to run

    with _errors(as_json), stderr.status("Reading") as status:
        result = convert_checkpoint(
            source,
            out,
            group=group,
            max_shard_size=max_shard_size,
            raw_dtype=raw_dtype,
            overwrite=overwrite,
            on_progress=lambda done, total: status.update(
                f"Writing file {done + 1} of {total}" if done < total else "Reading back"
            ),
        )
    if as_json:
        print_json({"status": "OK", **asdict(result)})
    else:
        tables.show_conversion(result)


@contextmanager
def _errors(as_json: bool) -> Iterator[None]:
    """Messages quote files that nobody vouches for, so they are escaped like any other name."""
    try:
        yield
    except (ValueError, OSError) as error:
        message = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else str(error)
        )
        if as_json:
            print_json({"ok": False, "status": "ERROR", "error": message, "faults": []})
        else:
            _note(message, "red")
        raise typer.Exit(BAD_INPUT) from error


def _note(text: str, style: str | None = None) -> None:
    stderr.print(printable(text), style=style, soft_wrap=True)
