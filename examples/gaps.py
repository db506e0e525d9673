"""Fill gaps with a pretrained BERT, and check the artifact: python examples/gaps.py"""

import hf_sedd
import hub_audit

manifest = hf_sedd.wrap("answerdotai/ModernBERT-base", "writer", overwrite=True)
print(hub_audit.verify("writer", manifest_sha256=manifest.sha256).file_count, "files passed the audit")

writer = hf_sedd.load("writer")
for text in writer.generate_text("Thank you for <mask:4>.", num_return_sequences=3, seed=0):
    print(text)
