"""The page as a whole, and its server."""

import os
from pathlib import Path

import gradio as gr

from playground import markup
from playground.ask import ask_view
from playground.audit import audit_view
from playground.models import Hosted, host_models
from playground.table import table_view
from playground.teach import teach_view
from playground.uploads import MAX_MEGABYTES
from playground.write import write_view

FONTS: list[gr.themes.Font | str] = [
    gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)),
    "system-ui",
    "sans-serif",
]
CACHE_SECONDS = 3600  # uploads and downloads are deleted after it


def launch(
    *models: str | os.PathLike[str],
    host: str | None = "127.0.0.1",
    port: int | None = None,
    folder: str | os.PathLike[str] = "taught",
    shared: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    revision: str | None = None,
    manifest_sha256: str | None = None,
) -> None:
    """Audits and loads the models, and serves the page until it is interrupted.

    Args:
        *models: An artifact's folder or Hub repo id, or one of each family.
        host: The address to listen on. None leaves it to Gradio's environment variables.
        port: By default the first free one from 7860.
        folder: Where Teach keeps labels and calibrated artifacts, in a folder for each browser.
        shared: Whether visitors are strangers, who get an artifact as a download and are shown no path.
        device: By default a GPU, if there is one.
        dtype: The type to compute in.
        revision: The repo's branch, tag or commit.
        manifest_sha256: The digest that its manifest must have.

    Raises:
        ArtifactError: If a model fails its audit.
        ValueError: If a model is of neither family, or two are of the same.
    """
    hosted = host_models(models, device=device, dtype=dtype, revision=revision, manifest_sha256=manifest_sha256)
    page(hosted, Path(folder).expanduser().resolve(), shared).queue(default_concurrency_limit=None).launch(
        server_name=host,
        server_port=port,
        share=False,
        ssr_mode=False,
        run_history=False,
        enable_monitoring=False,
        footer_links=[],
        max_file_size=f"{10 * MAX_MEGABYTES}mb",  # past this, Gradio itself refuses a file, unsent
        theme=gr.themes.Default(primary_hue="indigo", neutral_hue="slate", font=FONTS),
        css_paths=Path(__file__).with_name("style.css"),
    )


def page(models: list[Hosted], folder: Path, shared: bool) -> gr.Blocks:
    title = " and ".join(each.name for each in models)
    with gr.Blocks(title=title, analytics_enabled=False, delete_cache=(CACHE_SECONDS, CACHE_SECONDS)) as blocks:
        gr.HTML(markup.heading(title))
        for each in models:
            if each.reads:
                with gr.Tab("Ask"):
                    form = ask_view(each)
                with gr.Tab("Table") as tab:
                    table_view(each, form, tab)
                with gr.Tab("Teach") as tab:
                    teach_view(each, form, tab, folder, shared)
            else:
                with gr.Tab("Write"):
                    write_view(each)
        with gr.Tab("Audit"):
            for each in models:
                audit_view(each)
    return blocks
