"""What the three commands share: results on stdout, everything else on stderr, and the exit codes."""

import json
import logging
import sys
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from io import TextIOWrapper
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from rich.console import Console
from typer.core import TyperGroup

from hub_audit.artifact.errors import ArtifactError

AUDIT_FAILED = 1
BAD_INPUT = 2

# Users' text is printed as it is, never read as markup.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OverwriteFlag = Annotated[bool, typer.Option("--overwrite", help="Replace what is already at the output path.")]


class PlainErrors(TyperGroup):
    """Turns the errors that a user can mend into a sentence and an exit code, and with `--json` into JSON too."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        ctx.meta["json"] = "--json" in args  # known even if the other arguments turn out not to parse
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a result must not be lost to the terminal's encoding
        hush_torchao()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ArtifactError, ValueError, OSError, ImportError) as error:
            stderr.print(str(error), style="red", soft_wrap=True)
            if ctx.meta.get("json"):
                print_json(failure_report(error))
            raise typer.Exit(AUDIT_FAILED if isinstance(error, ArtifactError) else BAD_INPUT) from error
        except Exception as error:
            if ctx.meta.get("json") and not isinstance(error, typer.Exit):  # a wrong argument, or a bug
                print_json(failure_report(error))
            raise


def failure_report(error: Exception) -> dict[str, Any]:
    message = error.format_message() if hasattr(error, "format_message") else str(error)
    return {"ok": False, "error": message, "faults": [asdict(fault) for fault in getattr(error, "faults", ())]}


def hush_torchao() -> None:
    """transformers imports torchao wherever it is installed, which then warns of parts that we never use."""
    for name in ("torchao", "torch.utils._pytree"):
        logging.getLogger(name).setLevel(logging.ERROR)


def command_group(summary: str) -> typer.Typer:
    return typer.Typer(
        cls=PlainErrors, help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def add_commands(
    app: typer.Typer, program: str, examples: Mapping[Callable[..., None], str], panel: str | None = None
) -> None:
    """Each command comes with the arguments of the example that ends its help."""
    for command, arguments in examples.items():
        app.command(epilog=f"Example: {program} {command.__name__} {arguments}", rich_help_panel=panel)(command)


def declared_commands() -> list[Callable[..., None]]:
    """What packages that stand above the families, as the playground does, add to each family's command.

    They say so in a file and no entry point, so that it is found where the source is not installed.
    """
    paths = sorted(Path(__file__).parents[2].glob("*/hub_audit_commands.toml"))
    declarations = [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]
    return [resolve_name(name) for declaration in declarations for name in declaration["commands"]]


def print_json(value: Any) -> None:
    """In ASCII, since a name from a pickle or a disk need not be valid Unicode."""
    print(json.dumps(value, default=str), flush=True)


def printable(text: object) -> str:
    """Someone else's text with its control characters spelled out, so that it cannot steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in str(text))
