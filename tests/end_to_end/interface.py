"""All that a program can be written against. `python tests/end_to_end/interface.py` prints it, to freeze a release."""

import inspect
import pkgutil
from importlib import import_module

import typer

PACKAGES = ("hf_sedd", "hub_audit", "system_one")


def parameters(function):
    """Those that can be given by position, then "*" and those that need their name. An optional one ends in "="."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    former = getattr(function.__init__ if inspect.isclass(function) else function, "former_names", {})
    spelt = {
        each: "**"
        if each.kind is each.VAR_KEYWORD
        else former.get(each.name, each.name) + "=" * (each.default is not each.empty)
        for each in found
        if each.kind is not each.VAR_POSITIONAL
    }
    by_name = [text for each, text in spelt.items() if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)]
    return [*(text for text in spelt.values() if text not in by_name), *["*"] * bool(by_name), *by_name]


def names():
    for package in map(import_module, PACKAGES):
        yield from (f"{package.__name__}:{name}" for name in package.__all__)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                yield from _defined_in(import_module(module.name))


def _defined_in(module):
    for name, value in vars(module).items():
        if not name.startswith("_") and callable(value) and getattr(value, "__module__", None) == module.__name__:
            yield " ".join([f"{module.__name__}:{name}", *parameters(value)])
            for member, held in vars(value).items() if inspect.isclass(value) else ():
                if not member.startswith("_") and isinstance(held, property):
                    yield f"{module.__name__}:{name}.{member}"
                elif not member.startswith("_") and inspect.isroutine(held) and callable(getattr(value, member)):
                    yield " ".join([f"{module.__name__}:{name}.{member}", *parameters(getattr(value, member))])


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


if __name__ == "__main__":
    print(*names(), *flags(), *routes(), sep="\n")
