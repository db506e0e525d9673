"""The parts of a model card that saving and publishing keep up to date. The rest of it is its author's."""

from hub_audit.artifact.manifest import Manifest

REPO_PLACEHOLDER = "your-name/your-model"
FILES_START = "<!-- hub-audit: files -->"
FILES_END = "<!-- hub-audit: end of files -->"


def files_section(manifest: Manifest) -> str:
    def table(names: list[str]) -> str:
        rows = (
            f"| `{name}` | {manifest.files[name].size_bytes:,} | `{manifest.files[name].sha256}` |" for name in names
        )
        return "\n".join(["| File | Bytes | SHA-256 |", "|---|---:|---|", *rows])

    code = [name for name in manifest.files if name.endswith(".py")]
    return "\n\n".join(
        [
            FILES_START,
            f"The manifest's SHA-256 is `{manifest.sha256}`.",
            table([name for name in manifest.files if name not in code]),
            *([f"<details><summary>{len(code)} code files</summary>", table(code), "</details>"] if code else []),
            FILES_END,
        ]
    )


def refresh_card(card: bytes, manifest: Manifest, repo_id: str = REPO_PLACEHOLDER) -> bytes:
    """The card with the manifest's hashes and the repo's name. In bytes, so that an editor's encoding survives."""
    before, _, rest = card.partition(FILES_START.encode())
    _, closed, after = rest.partition(FILES_END.encode())
    if closed:
        card = before + files_section(manifest).encode() + after
    return card.replace(REPO_PLACEHOLDER.encode(), repo_id.encode())
