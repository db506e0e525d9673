"""What `make demo` runs: wrap a language model, audit it, load it as a stranger would and ask it; then fill gaps."""

from pathlib import Path

import hf_sedd
import hub_audit
import system_one
from hub_audit.common.model_options import quieten_transformers
from hub_audit.common.terminal import hush_torchao, stdout
from system_one.commands.bars import answers_table
from system_one.questions.forms.files import read_questions

BACKBONE = "google/flan-t5-large"
CHECKOUT = Path(__file__).resolve().parents[1]
ARTIFACT = CHECKOUT / "build" / "demo"
WRITER = CHECKOUT / "build" / "demo-writer"
MASKED_LM = "answerdotai/ModernBERT-base"
GAPS = ("Dear Maria, thank you for <mask:4>. Your refund <mask:5> within five days.",)
TICKET = "Hi, this is Maria Lopez. You charged my card $49.90 twice on 13/04/2026. I am furious and I want a refund!"


def main() -> None:
    hush_torchao()
    from transformers import AutoModel

    quieten_transformers()
    stdout.print(f"Wrapping {BACKBONE}. The first run downloads 3 GB.")
    system_one.wrap(BACKBONE, ARTIFACT, overwrite=True)
    audit = hub_audit.verify(ARTIFACT)
    stdout.print(f"Audited {audit.file_count} files. Manifest: {audit.manifest_sha256}\n", soft_wrap=True)

    model = AutoModel.from_pretrained(ARTIFACT, trust_remote_code=True)
    stdout.print(TICKET + "\n", style="italic")
    stdout.print(
        answers_table(model.system_one(TICKET, read_questions(CHECKOUT / "examples/questions.yaml"))["answers"])
    )

    stdout.print("\nThe small SEDD model in the package, trained on Shakespeare, fills a gap:\n")
    stdout.print(hf_sedd.load_demo().generate_text("ROMEO:\n<mask:90>, my lord.", seed=0)[0], style="italic")

    stdout.print(f"\nWrapping {MASKED_LM}, which fills gaps with no training. The first run downloads 0.6 GB.")
    hf_sedd.wrap(MASKED_LM, WRITER, overwrite=True)
    writer = AutoModel.from_pretrained(WRITER, trust_remote_code=True)
    for prompt, text in zip(GAPS, writer.generate_text(GAPS, seed=0), strict=True):
        stdout.print(f"\n{prompt}", style="dim")
        stdout.print(text, style="italic")


if __name__ == "__main__":
    main()
