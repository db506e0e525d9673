"""A MkDocs hook that writes the reference from the packages' exports and the commands' own help."""

from collections.abc import Iterator
from html import escape
from importlib import import_module
from typing import Any, get_args

import typer
from mkdocs.structure.files import File, Files

PACKAGES = ("system_one", "hf_sedd", "hub_audit")
INHERITED = {"SystemOneModel", "DiffusionModel"}  # loading and saving are their base class's


def on_files(files: Files, config: Any) -> Files:
    pages = {"playground": ["# playground", "::: playground.page.launch"]}
    for package in PACKAGES:
        program = package.replace("_", "-")
        pages |= {package: list(_names(package)), f"{program}-command": list(_commands(package, program))}
    for name, parts in pages.items():
        files.append(File.generated(config, f"api/{name}.md", content="\n\n".join(parts)))
    return files


def _names(package: str) -> Iterator[str]:
    module = import_module(package)
    yield from (f"# {package}", str(module.__doc__))
    for name in sorted(module._HOMES, key=lambda name: (name[0].isupper(), name)):
        inherited = "\n    options: {inherited_members: [from_pretrained, save_pretrained, push_to_hub]}"
        yield f"::: {module._HOMES[name]}.{name}" + inherited * (name in INHERITED)


def _commands(package: str, program: str) -> Iterator[str]:
    group: Any = typer.main.get_command(import_module(f"{package}.cli").app)
    yield from (f"# The {program} command", group.help)
    for name, command in group.commands.items():
        yield from (f"## {name}", command.help, f"```sh\n{command.epilog.removeprefix('Example: ')}\n```")
        yield "\n".join(["| Argument | Default | Meaning |", "|---|---|---|", *map(_row, command.params)])


def _row(parameter: Any) -> str:
    is_argument = parameter.param_type_name == "argument"
    names = [parameter.name.upper()] if is_argument else parameter.opts + parameter.secondary_opts
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    shown = "required" if parameter.required else "" if default is None or default is False else escape(str(default))
    literals = (each for each in get_args(parameter.type_descriptor.annotation) if isinstance(each, str))
    choices = ", ".join(f"`{each}`" for each in literals)
    return f"| {', '.join(f'`{name}`' for name in names)} | {shown} | {escape(parameter.help)} {choices} |"
