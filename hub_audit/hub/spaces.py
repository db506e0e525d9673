"""A Space that runs the playground on one published artifact."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import requires
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, SpaceInfo
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from jinja2 import Environment, PackageLoader, StrictUndefined
from packaging.requirements import Requirement

from hub_audit.artifact.hub_errors import plain_hub_errors
from hub_audit.artifact.manifest import read_manifest
from hub_audit.hub.families import declared_families
from hub_audit.hub.publishing import Publication

# The Space carries this package's source: an index may lack the package, or hold another under its name.
SHARED_PACKAGES = ("hub_audit", "model_cards", "playground")
CARRIED = (".py", ".jinja", ".css", ".js", ".toml", ".zip")
OWN_MARK = "playground/page.py"
STOCK_FILES = {".gitattributes", "README.md"}


def check_space(folder: str | os.PathLike[str]) -> None:
    """Refuses, before anything is published, a model that the playground cannot show."""
    if read_manifest(Path(folder).expanduser()).is_sealed:
        raise ValueError("The playground shows System One and diffusion artifacts, and this is a sealed folder.")


def check_existing_space(planned: Publication, *, overwrite: bool = False, token: str | bool | None = None) -> None:
    """Refuses, before the model goes up, a Space that `publish_space` would refuse after it."""
    with plain_hub_errors(planned.repo_id), suppress(RepositoryNotFoundError):
        _require_fit(HfApi(token=token).space_info(planned.repo_id), planned, overwrite)


def publish_space(published: Publication, *, overwrite: bool = False, token: str | bool | None = None) -> str:
    """Create or update the Space of the same name as a published artifact, pinned to its commit and digest.

    A new Space is as private as the model. A private model's Space needs the secret `HF_TOKEN`, which is not set here.

    Args:
        published: What `publish` returned.
        overwrite: Whether to write into a Space that holds another app.
        token: By default the one that is logged in.

    Returns:
        The Space's URL.

    Raises:
        FileExistsError: If the Space holds another app.
        ValueError: If the artifact was not published, is a sealed folder, or is private while the Space is public.
        OSError: If the Hub refuses the Space, as it does without a paid plan.
    """
    if published.commit is None or published.sealed:
        raise ValueError("A Space needs a System One or diffusion artifact that has been published.")
    api, space, files = HfApi(token=token), published.repo_id, dict(_files(published))
    with _after_publishing(published):
        url = api.create_repo(space, repo_type="space", space_sdk="gradio", private=published.private, exist_ok=True)
        head = api.space_info(space)
        present = {each.rfilename for each in head.siblings or ()}
        _require_fit(head, published, overwrite)
        stale = sorted(name for name in present - files.keys() if name.partition("/")[0] in _packages())
        api.create_commit(
            space,
            [*(CommitOperationAdd(*each) for each in files.items()), *map(CommitOperationDelete, stale)],
            repo_type="space",
            commit_message=f"Show artifact {published.manifest_sha256[:12]}",
            parent_commit=head.sha,
        )
    return str(url)


def _require_fit(space: SpaceInfo, model: Publication, overwrite: bool) -> None:
    if model.private and not space.private:
        raise ValueError(
            f"The Space {model.repo_id} is public, and would let anyone use the private model. "
            "Make the Space private in its settings, or leave --space out."
        )
    present = {each.rfilename for each in space.siblings or ()}
    if OWN_MARK not in present and present - STOCK_FILES and not overwrite:
        raise FileExistsError(f"The Space {model.repo_id} holds another app. Pass --overwrite to replace it.")


@contextmanager
def _after_publishing(published: Publication) -> Iterator[None]:
    """A failure of the Space must not read as a failure of the model."""
    try:
        with plain_hub_errors(published.repo_id):
            yield
    except FileExistsError:
        raise
    except OSError as error:
        cause, reason = error.__cause__, str(error)
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code == 402:
            reason = "A Gradio Space needs a paid plan on the Hub. The `playground` command shows it locally."
        raise OSError(
            f"The model is published, at commit {published.commit}, but its Space is not. {reason}"
        ) from error


def _files(published: Publication) -> Iterator[tuple[str, bytes]]:
    templates = Environment(loader=PackageLoader("model_cards", "space"), undefined=StrictUndefined)
    for name in ("README.md", "app.py"):
        text = templates.get_template(f"{name}.jinja").render(published=published)
        yield name, f"{text}\n".encode()
    yield "requirements.txt", "".join(f"{each}\n" for each in _requirements()).encode()
    root = Path(__file__).parents[2]
    for path in sorted(
        path for package in _packages() for path in (root / package).rglob("*") if path.suffix in CARRIED
    ):
        yield path.relative_to(root).as_posix(), path.read_bytes()


def _packages() -> set[str]:
    """Another distribution's family stays at home: the playground cannot show it, and its source may be private."""
    return {*SHARED_PACKAGES, *(each.package for each in declared_families() if each.distribution == "hf-sedd")}


def _requirements() -> Iterator[str]:
    for each in map(Requirement, requires("hf-sedd") or ()):
        wanted = not each.marker or any(each.marker.evaluate({"extra": name}) for name in ("playground", "quantize"))
        if wanted:
            yield f"{each.name}{each.specifier}"
