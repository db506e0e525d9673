"""Audit: what was checked when the model was loaded."""

import gradio as gr

from playground import markup
from playground.events import on
from playground.models import Hosted

CHECKS = (
    "Every file has the size and SHA-256 that the manifest lists.",
    "No unlisted file stands where a loader would read it.",
    "Every weight is finite, and no tensor is missing, unexpected or misshapen.",
    "The page runs hf-sedd's installed code, and none of the artifact's.",
)


def audit_view(hosted: Hosted) -> None:
    manifest, code = hosted.description.manifest, hosted.description.code
    files = ((name, f"{each.size_bytes:,}", each.sha256) for name, each in manifest.files.items())
    gr.HTML(
        markup.tag("h2", hosted.name)
        + f'<ul class="checks">{"".join(markup.tag("li", check) for check in CHECKS)}</ul>'
        + markup.facts(
            Manifest_digest=manifest.sha256,
            Commit=hosted.description.commit,
            Made_from=manifest.provenance.get("source"),
            Licence=manifest.provenance.get("license_name") or manifest.provenance.get("license"),
            Written_by=", ".join(f"{name} {version}" for name, version in manifest.written_by.items()),
        )
        + markup.table(("File", "Bytes", "SHA-256"), files),
        elem_classes="audit",
    )
    if not code:
        return
    lines = sum(len(text.splitlines()) for text in code.values())
    with gr.Accordion(f"The code that it carries: {lines:,} lines", open=False) as carried:
        name = gr.Dropdown(list(code), label="File", filterable=False, visible=len(code) > 1)
        shown = gr.Code(language="python", interactive=False, max_lines=30, show_label=False)
    on([carried.expand, name.input], lambda values: {shown: code[values[name]]}, [name], [shown])
