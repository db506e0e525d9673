"""What the manual shows, and a program can therefore be written against, as lines that a release freezes."""

import inspect
from importlib import import_module

import typer

PACKAGES = ("hf_sedd", "hub_audit", "system_one")


def parameters(function):
    """Those that can be given by position, then "*" and those that need their name. An optional one ends in "="."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    spelt = {
        each: "**" if each.kind is each.VAR_KEYWORD else each.name + "=" * (each.default is not each.empty)
        for each in found
        if each.kind is not each.VAR_POSITIONAL
    }
    by_name = [text for each, text in spelt.items() if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)]
    return [*(text for text in spelt.values() if text not in by_name), *["*"] * bool(by_name), *by_name]


def names():
    """Each export, and the members of an exported class that the reference shows: those with a docstring."""
    for package in map(import_module, PACKAGES):
        for name in package._HOMES:
            value, path = getattr(package, name), f"{package.__name__}:{name}"
            yield " ".join([path, *parameters(value)]) if callable(value) else path
            for member, held in vars(value).items() if inspect.isclass(value) else ():
                if member.startswith("_") or not getattr(held, "__doc__", None):
                    continue
                if f"def {member}(" not in inspect.getsource(value):  # the reference is made from the source
                    continue
                if isinstance(held, property):
                    yield f"{path}.{member}"
                elif inspect.isroutine(held) and callable(getattr(value, member)):
                    yield " ".join([f"{path}.{member}", *parameters(getattr(value, member))])


def flags():
    for package in PACKAGES:
        for name, command in typer.main.get_command(import_module(f"{package}.cli").app).commands.items():
            arguments = [each for each in command.params if each.param_type_name == "argument"]
            yield from (f"$ {package} {name} argument {place}" for place in range(len(arguments)))
            options = (each for each in command.params if each not in arguments)
            yield from (f"$ {package} {name} {flag}" for each in options for flag in each.opts + each.secondary_opts)


def routes():
    from system_one.server.app import create_app
    from tests.system_one.tiny import tiny_model

    for route in create_app(tiny_model(), name="tiny").routes:
        yield from (f"$ {method} {route.path}" for method in sorted(route.methods))


def public_interface():
    return [*names(), *flags(), *routes()]
