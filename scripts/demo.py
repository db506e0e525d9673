"""What `make demo` runs: wrap a language model, audit it, load it as a stranger would and ask it; then sample SEDD."""

from pathlib import Path

from transformers import AutoModel

import hf_sedd
import hub_audit
import system_one
from hub_audit.model_options import quieten_transformers
from hub_audit.terminal import stdout
from system_one.commands.bars import answers_table
from system_one.files.questions import read_questions

BACKBONE = "google/flan-t5-large"
CHECKOUT = Path(__file__).resolve().parents[1]
ARTIFACT = CHECKOUT / "build" / "demo"
TICKET = "Hi, this is Maria Lopez. You charged my card $49.90 twice on 13/04/2026. I am furious and I want a refund!"


def main() -> None:
    quieten_transformers()
    stdout.print(f"Wrapping {BACKBONE}. The first run downloads 3 GB.")
    system_one.wrap(BACKBONE, ARTIFACT, overwrite=True)
    audit = hub_audit.verify(ARTIFACT)
    stdout.print(f"Audited {audit.file_count} files. Manifest: {audit.manifest_sha256}\n", soft_wrap=True)

    model = AutoModel.from_pretrained(ARTIFACT, trust_remote_code=True, dtype="float32")
    stdout.print(TICKET + "\n", style="italic")
    stdout.print(
        answers_table(model.system_one(TICKET, read_questions(CHECKOUT / "examples/questions.yaml"))["answers"])
    )

    stdout.print("\nThe small SEDD model in the package, trained on Shakespeare, fills a gap:\n")
    stdout.print(hf_sedd.load_demo().generate_text("ROMEO:\n<mask:90>, my lord.", seed=0)[0], style="italic")


if __name__ == "__main__":
    main()
